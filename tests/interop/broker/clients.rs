//! Other people's clients. `.ci/run tools` installs them.

use std::path::Path;
use std::process::Command;

use mqtt_machine::{QoS, Version};

use super::{ExampleBroker, VERSIONS, message};
use crate::connection::Connection;
use crate::mosquitto::Mosquitto;
use crate::process::Process;

const CLIENTS: [&str; 3] = ["mosquitto", "paho", "mqttjs"];

fn mosquitto_name(version: Version) -> &'static str {
    match version {
        Version::V3_1 => "mqttv31",
        Version::V3_1_1 => "mqttv311",
        _ => "mqttv50",
    }
}

/// Runs `mosquitto_pub` or `mosquitto_sub`, with flags that have no spaces in them.
fn mosquitto(role: &str, broker: &ExampleBroker, version: Version, flags: &str) -> Process {
    Process::start(
        Command::new(format!("mosquitto_{role}"))
            .args(["-h", "127.0.0.1", "-p", &broker.address.port().to_string()])
            .args(["-V", mosquitto_name(version).trim_end_matches('0')])
            .args(flags.split_whitespace()),
    )
}

fn script(client: &str, broker: &ExampleBroker, version: Version, words: [&str; 2]) -> Process {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let (program, file) = match client {
        "paho" => ("python3", "paho_client.py"),
        _ => ("node", "mqttjs_client.cjs"),
    };
    Process::start(
        Command::new(program)
            .env("PYTHONPATH", root.join("target/clients/python"))
            .env("PYTHONUTF8", "1")
            .env("NODE_PATH", root.join("target/clients/node_modules"))
            .arg(root.join("tests/interop/broker").join(file))
            .args([broker.address.port().to_string(), version.level().to_string()])
            .args(words),
    )
}

fn subscribe(client: &str, broker: &ExampleBroker, version: Version, count: usize) -> Process {
    let id = format!("{client}-{}-sub", version.level());
    let subscriber = if client == "mosquitto" {
        let flags = format!("-i {id} -t # -q 2 -C {count} -F %t\\0%q\\0%p\\0%P");
        mosquitto("sub", broker, version, &flags)
    } else {
        script(client, broker, version, ["sub", &count.to_string()])
    };
    broker.await_log(&format!("{id:?} subscribed"));
    subscriber
}

fn publish_at_each_qos(client: &str, broker: &ExampleBroker, version: Version, topic: &str) {
    if client != "mosquitto" {
        script(client, broker, version, ["pub", topic]).finish();
        return;
    }
    let property = if version == Version::V5 { "-D publish user-property unit kW" } else { "" };
    for qos in 0..3 {
        let flags = format!("-t {topic} -q {qos} -m café{qos} {property}");
        mosquitto("pub", broker, version, &flags).finish();
    }
}

#[test]
fn every_client_hears_every_other_in_every_version() {
    let broker = ExampleBroker::start(&[]);
    let all: Vec<_> = CLIENTS.iter().flat_map(|&client| VERSIONS.map(|it| (client, it))).collect();
    let topic = |client: &str, version: Version| format!("温度/{client}/{version}");
    let subscribers: Vec<_> =
        all.iter().map(|&(client, it)| subscribe(client, &broker, it, 3 * all.len())).collect();
    for &(client, version) in &all {
        publish_at_each_qos(client, &broker, version, &topic(client, version));
    }

    for (subscriber, &(listener, listens_in)) in subscribers.into_iter().zip(&all) {
        let mut expected = Vec::new();
        for &(client, version) in &all {
            let property = if [version, listens_in] == [Version::V5; 2] { " unit:kW" } else { "" };
            let topic = topic(client, version);
            expected.extend((0..3).map(|qos| format!("{topic} {qos} café{qos}{property}")));
        }
        let output = subscriber.finish().replace('\0', " ");
        let mut heard: Vec<_> = output.lines().map(str::trim_end).collect();
        // Order holds only within one QoS.
        heard.sort_unstable();
        expected.sort_unstable();
        assert_eq!(heard, expected, "{listener} in {listens_in}");
    }
    assert!(!broker.process.stderr().contains("broke the protocol"));
}

#[test]
fn a_lasting_session_gets_a_retained_message_and_a_will_that_it_missed() {
    for version in VERSIONS {
        let broker = ExampleBroker::start(&[]);
        mosquitto("pub", &broker, version, "-t state -m on -r -q 1").finish();
        let lasting = "-i lasting -c -q 1 -v -C 1";
        let first = mosquitto("sub", &broker, version, &format!("{lasting} -t state -t wills"));
        assert_eq!(first.finish(), "state on\n");

        let flags = "-i mortal -t x --will-topic wills --will-payload gone --will-qos 1";
        let mortal = mosquitto("sub", &broker, version, flags);
        broker.await_log(r#""mortal" subscribed"#);
        drop(mortal);
        broker.await_log("#3 closed: the connection was lost");

        let second = mosquitto("sub", &broker, version, &format!("{lasting} -t other"));
        assert_eq!(second.finish(), "wills gone\n");
    }
}

#[test]
fn a_mosquitto_bridge_carries_messages_both_ways_without_an_echo() {
    for version in VERSIONS {
        let broker = ExampleBroker::start(&[]);
        let far = Mosquitto::start(&[
            "set_tcp_nodelay true",
            "connection bridge",
            &format!("address {}", broker.address),
            &format!("bridge_protocol_version {}", mosquitto_name(version)),
            "remote_clientid bridge",
            "topic both/# both 2",
        ]);
        broker.await_log(r#""bridge" subscribed"#);

        let addresses = [broker.address, far.address()];
        let open = |id| addresses.map(|address| Connection::open(address, Version::V3_1_1, id));
        let (mut publishers, mut subscribers) = (open("publisher"), open("subscriber"));
        subscribers.iter_mut().for_each(|it| it.subscribe("both/#", QoS::ExactlyOnce));
        // An echo would arrive in place of the next message.
        for qos in [QoS::ExactlyOnce, QoS::AtLeastOnce, QoS::AtMostOnce] {
            for (publisher, topic) in publishers.iter_mut().zip(["both/near", "both/far"]) {
                publisher.publish(message(topic, b"hello", qos));
                for subscriber in &mut subscribers {
                    subscriber.expect_message(message(topic, b"hello", qos));
                }
            }
        }
        subscribers.into_iter().for_each(Connection::close);
    }
}
