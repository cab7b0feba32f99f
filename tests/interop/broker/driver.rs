//! Flags, sockets and signals.

use std::io::Write;
use std::net::Shutdown;

use mqtt_machine::packet::{Ack, Connect, Disconnect};
use mqtt_machine::wire::PacketId;
use mqtt_machine::{Packet, QoS, ReasonCode, Version};

use super::{ExampleBroker, VERSIONS, message};
use crate::connection::Connection;

fn expect_disconnect(connection: &mut Connection, reason: ReasonCode) {
    let Packet::Disconnect(disconnect) = connection.receive() else {
        panic!("expected DISCONNECT")
    };
    assert_eq!(disconnect.reason, reason);
    connection.expect_end();
}

#[test]
fn a_denied_message_is_refused_and_reaches_nobody() {
    let broker = ExampleBroker::start(&["--deny", "secret/#", "--deny-code", "0x97"]);
    let mut subscriber = broker.connect(Version::V5, "subscriber");
    subscriber.subscribe("#", QoS::AtLeastOnce);
    let (denied, allowed) =
        (message("secret/a", b"1", QoS::AtLeastOnce), message("open/a", b"2", QoS::AtLeastOnce));

    let mut old = broker.connect(Version::V3_1_1, "old");
    old.send(denied);
    old.expect_end();

    let mut new = broker.connect(Version::V5, "new");
    new.send(denied);
    let refusal = Ack { reason: ReasonCode::QuotaExceeded, ..Ack::new(PacketId::MIN) };
    assert_eq!(new.receive(), Packet::PubAck(refusal));
    new.publish(allowed);
    subscriber.expect_message(allowed);
}

#[test]
fn a_silent_client_is_closed_by_the_capped_keep_alive() {
    let broker = ExampleBroker::start(&["--max-keep-alive", "1"]);
    let mut silent = broker.connect(Version::V5, "silent");
    expect_disconnect(&mut silent, ReasonCode::KeepAliveTimeout);
}

#[test]
fn a_subscriber_that_does_not_read_holds_up_nobody_and_misses_nothing() {
    let broker = ExampleBroker::start(&[]);
    let [mut slow, mut quick, mut publisher] =
        ["slow", "quick", "publisher"].map(|id| broker.connect(Version::V3_1_1, id));
    slow.subscribe("bulk", QoS::AtMostOnce);
    quick.subscribe("bulk", QoS::AtMostOnce);

    // Together these are far more than a socket holds.
    let mut random = fastrand::Rng::with_seed(1);
    let payloads: Vec<_> = (0..120).map(|n| vec![n; random.usize(..400_000)]).collect();
    for payload in &payloads {
        publisher.publish(message("bulk", payload, QoS::AtMostOnce));
        quick.expect_message(message("bulk", payload, QoS::AtMostOnce));
    }
    for payload in &payloads {
        slow.expect_message(message("bulk", payload, QoS::AtMostOnce));
    }
}

#[test]
fn subscribers_that_do_not_read_share_one_copy_of_a_large_payload() {
    // A copy for each would be 750 MiB.
    let broker = ExampleBroker::start_after("ulimit -d 200000", &[]);
    let mut subscribers: Vec<_> =
        (0..50).map(|n| broker.connect(Version::V5, &n.to_string())).collect();
    subscribers.iter_mut().for_each(|it| it.subscribe("firmware", QoS::AtLeastOnce));

    let payload: Vec<_> = (0..251).cycle().take(15 << 20).collect();
    let firmware = message("firmware", &payload, QoS::AtLeastOnce);
    broker.connect(Version::V5, "publisher").publish(firmware);
    subscribers[49].expect_message(firmware);
    subscribers[0].expect_message(firmware);
}

#[test]
fn the_reason_for_a_close_arrives_although_the_client_sends_on() {
    let broker = ExampleBroker::start(&[]);
    let mut client = broker.connect(Version::V5, "client");
    client.stream.write_all(&vec![0; 16 << 20]).unwrap();
    expect_disconnect(&mut client, ReasonCode::MalformedPacket);
}

#[test]
fn what_a_client_sends_just_before_it_hangs_up_is_delivered() {
    let broker = ExampleBroker::start(&[]);
    let mut subscriber = broker.connect(Version::V3_1_1, "subscriber");
    subscriber.subscribe("last", QoS::AtMostOnce);
    for version in VERSIONS {
        // Stopped, the broker finds the packets and the end of the stream together.
        broker.process.signal("STOP");
        let mut hasty = Connection::dial(broker.address, version);
        hasty.send(Connect::new(version, "hasty").unwrap());
        hasty.send(message("last", b"words", QoS::AtMostOnce));
        hasty.stream.shutdown(Shutdown::Write).unwrap();
        broker.process.signal("CONT");

        subscriber.expect_message(message("last", b"words", QoS::AtMostOnce));
        hasty.expect_accepted();
        hasty.expect_end();
    }
}

#[test]
fn clients_wait_their_turn_when_descriptors_run_out() {
    let broker = ExampleBroker::start_after("ulimit -n 24", &[]);
    let first = broker.connect(Version::V5, "first");
    let crowd: Vec<_> = (0..40).map(|_| Connection::dial(broker.address, Version::V5)).collect();
    let mut last = Connection::dial(broker.address, Version::V5);
    last.send(Connect::new(Version::V5, "last").unwrap());

    broker.await_log("cannot accept for now: Too many open files");
    first.close();
    drop(crowd);
    last.expect_accepted();
}

#[test]
fn a_signal_stops_the_broker_once_its_messages_are_acknowledged() {
    for signal in ["INT", "TERM"] {
        let mut broker = ExampleBroker::start(&[]);
        let [mut subscriber, mut publisher] =
            ["subscriber", "publisher"].map(|id| broker.connect(Version::V5, id));
        subscriber.subscribe("job", QoS::ExactlyOnce);
        publisher.publish(message("job", b"1", QoS::ExactlyOnce));

        broker.process.signal(signal);
        expect_disconnect(&mut publisher, ReasonCode::ServerShuttingDown);
        subscriber.expect_message(message("job", b"1", QoS::ExactlyOnce));
        expect_disconnect(&mut subscriber, ReasonCode::ServerShuttingDown);
        // The subscriber never closes its side, and the broker must not wait for ever.
        drop(publisher);
        assert_eq!(broker.process.wait().code(), Some(0));
    }
}

#[test]
fn a_clients_text_cannot_forge_a_line_of_the_log() {
    let broker = ExampleBroker::start(&["--deny", "#"]);
    let mut client = broker.connect(Version::V5, "a\nb\x1B[2J");
    client.subscribe("c\nd", QoS::AtMostOnce);
    client.send(message("e\nf", b"", QoS::AtMostOnce));
    client.send(Disconnect::new(ReasonCode::Success));
    broker.await_log("#1 closed");
    let log = broker.process.stderr();
    assert!(log.contains(r#""a\nb\u{1b}[2J" subscribed to "c\nd""#), "{log}");
    assert!(log.contains(r#"refused "e\nf""#) && !log.contains('\x1B'), "{log}");
}
