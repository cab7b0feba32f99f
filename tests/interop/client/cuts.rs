//! Publisher and subscriber each lose their connection again and again.

use std::collections::HashSet;
use std::thread::sleep;
use std::time::Duration;

use super::relay::Relay;
use super::*;

const COUNT: usize = 10_000;

/// Returns what the subscriber printed, once it has seen the last message.
fn through_cuts(flags: &str, seed: u64) -> String {
    let broker = mosquitto(&[]);
    let relays = [seed, seed + 100].map(|seed| Relay::start(broker.address(), seed, 1..8000));
    let subscriber = client(relays[0].address, &format!("sub -t cut -c -i in {flags}"));
    await_subscription(&broker, "cut");

    let mut publisher = client(relays[1].address, &format!("pub -t cut -l -c -i out {flags}"));
    publisher.write(numbered_lines(0..COUNT));
    await_most(&subscriber);
    publisher.succeeds();
    mosquitto_pub(broker.address(), "-t cut -q 2 -m end").succeeds();
    subscriber.await_line("end");
    assert!(relays.iter().all(|relay| relay.cuts() >= 10));
    subscriber.stdout().replace("end\n", "")
}

/// Waits in steps, as one wait for all would be too short on a busy machine.
fn await_most(subscriber: &Process) {
    for count in (0..COUNT).step_by(500) {
        wait_until("more messages", || {
            // Counting is costly, and would starve the programs under test.
            sleep(Duration::from_millis(50));
            subscriber.stdout().lines().collect::<HashSet<_>>().len() > count
        });
    }
}

fn assert_all_arrive(output: &str) {
    let arrived: HashSet<usize> = output.lines().map(|line| line.parse().unwrap()).collect();
    assert_eq!((0..COUNT).find(|number| !arrived.contains(number)), None);
    assert_eq!(arrived.len(), COUNT);
}

#[test]
fn at_qos_1_all_arrive_in_3_1_1() {
    assert_all_arrive(&through_cuts("-q 1 -V 311", 1));
}

#[test]
fn at_qos_1_all_arrive_in_5_0() {
    assert_all_arrive(&through_cuts("-q 1 -V 5", 2));
}

#[test]
fn at_qos_2_each_arrives_once_and_in_order_in_3_1_1() {
    assert_same_lines(&through_cuts("-q 2 -V 311", 3), &numbered_lines(0..COUNT));
}

#[test]
fn at_qos_2_each_arrives_once_and_in_order_in_5_0() {
    assert_same_lines(&through_cuts("-q 2 -V 5", 4), &numbered_lines(0..COUNT));
}

#[test]
fn at_qos_1_a_publisher_needs_no_lasting_session() {
    let broker = mosquitto(&[]);
    let relay = Relay::start(broker.address(), 5, 100..20_000);
    let subscriber = client(broker.address(), "sub -t cut -q 1");
    await_subscription(&broker, "cut");
    let mut publisher = client(relay.address, "pub -t cut -l -q 1");
    publisher.write(numbered_lines(0..COUNT));
    await_most(&subscriber);
    publisher.succeeds();
    mosquitto_pub(broker.address(), "-t cut -q 1 -m end").succeeds();
    subscriber.await_line("end");
    assert!(relay.cuts() >= 5);
    assert_all_arrive(&subscriber.stdout().replace("end\n", ""));
}
