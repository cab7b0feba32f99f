//! The cost of each operation as the broker grows. Devices are picked at random, so that the cache
//! helps no more than it would in real life.

use std::hint::black_box;

use mqtt_machine::QoS;
use mqtt_machine::broker::ConnectionId;

use crate::rig::{BrokerRig, Login, Way, device_filter, device_id, device_topic, publish};
use crate::{Row, time_each};

const fn row(name: &'static str, unit: &'static str, round: fn(usize) -> f64) -> Row {
    Row { name, unit, sizes: &[10_000, 100_000, 1_000_000], rounds: 2, round }
}

pub(crate) const ROWS: &[Row] = &[
    row("cache-miss", "ns per dependent load, in 1 KiB per session", cache_miss),
    row("connect", "ns per connection", connect),
    row("takeover", "ns per connection", takeover),
    row("subscribe", "ns per filter", subscribe),
    row("unsubscribe", "ns per filter", unsubscribe),
    row("publish-to-one", "ns per message", publish_to_one),
    row("fan-out", "ns per subscriber", fan_out),
    row("retained-exact", "ns per match", retained_exact),
    row("retained-wildcard", "ns per match", retained_wildcard),
    row("drain-queue", "ns per message", drain_queue),
    row("expiry", "ns per session", expiry),
    row("poll-timeout", "ns per call", poll_timeout),
];

const PAYLOAD: &[u8] = &[b'x'; 64];

fn shuffled(size: usize) -> Vec<usize> {
    let mut numbers = Vec::from_iter(0..size);
    fastrand::Rng::with_seed(1).shuffle(&mut numbers);
    numbers
}

/// Times `operation` once for each device, given its number and its name in some role.
fn time_devices(
    size: usize,
    name: fn(usize) -> String,
    mut operation: impl FnMut(usize, &str),
) -> f64 {
    let numbers = shuffled(size);
    let names = Vec::from_iter(numbers.iter().map(|&number| name(number))).join("\n");
    let names = Vec::from_iter(names.lines());
    time_each(size, || {
        numbers.iter().zip(names).for_each(|(&number, name)| operation(number, name))
    })
}

fn fleet(size: usize) -> (BrokerRig, Vec<ConnectionId>) {
    let mut rig = BrokerRig::new(Way::Bytes);
    let devices = rig.fleet(size);
    (rig, devices)
}

/// The yardstick for the other rows: what one load costs in as much memory as the broker takes.
fn cache_miss(size: usize) -> f64 {
    const WORDS_PER_LINE: usize = 8;
    const LOADS: usize = 1_000_000;
    let lines = shuffled(size * 16);
    let mut next = vec![0; lines.len() * WORDS_PER_LINE];
    for (line, following) in lines.iter().zip(lines.iter().cycle().skip(1)) {
        next[line * WORDS_PER_LINE] = following * WORDS_PER_LINE;
    }
    time_each(LOADS, || _ = black_box((0..LOADS).fold(0, |at, _| next[at])))
}

fn connect(size: usize) -> f64 {
    let mut rig = BrokerRig::new(Way::Bytes);
    let time = time_devices(size, device_id, |_, id| _ = rig.connect(id, Login::LASTING));
    assert_eq!(rig.broker.counters().sessions, size);
    time
}

fn takeover(size: usize) -> f64 {
    let (mut rig, devices) = fleet(size);
    let time = time_devices(size, device_id, |_, id| _ = rig.connect(id, Login::LASTING));
    assert!(!devices.iter().any(|&old| rig.broker.is_open(old)));
    assert_eq!(rig.broker.counters().subscriptions, size);
    time
}

fn subscribe(size: usize) -> f64 {
    let mut rig = BrokerRig::new(Way::Bytes);
    let devices = Vec::from_iter((0..size).map(|it| rig.connect(&device_id(it), Login::LASTING)));
    let time = time_devices(size, device_filter, |it, filter| rig.subscribe(devices[it], filter));
    assert_eq!(rig.broker.counters().subscriptions, size);
    time
}

fn unsubscribe(size: usize) -> f64 {
    let (mut rig, devices) = fleet(size);
    let time = time_devices(size, device_filter, |it, filter| rig.unsubscribe(devices[it], filter));
    assert_eq!(rig.broker.counters().filter_nodes, 0);
    time
}

/// At QoS 1, with both acknowledgements. The first lap gives each session its buffers.
fn publish_to_one(size: usize) -> f64 {
    let (mut rig, _) = fleet(size);
    let publisher = rig.connect("publisher", Login::CLEAN);
    let mut send = |_, topic: &str| rig.send(publisher, publish(topic, PAYLOAD, QoS::AtLeastOnce));
    let [_, time] = [(); 2].map(|()| time_devices(size, device_topic, &mut send));
    assert_eq!(rig.remote.received, 2 * size);
    time
}

fn fan_out(size: usize) -> f64 {
    let mut rig = BrokerRig::new(Way::Bytes);
    let devices = Vec::from_iter((0..size).map(|it| rig.connect(&device_id(it), Login::LASTING)));
    shuffled(size).into_iter().for_each(|it| rig.subscribe(devices[it], "fleet/all"));
    let mut send = || rig.send(devices[0], publish("fleet/all", PAYLOAD, QoS::AtLeastOnce));
    let [_, time] = [(); 2].map(|()| time_each(size, &mut send));
    assert_eq!(rig.remote.received, 2 * size);
    time
}

fn with_retained(size: usize) -> (BrokerRig, ConnectionId) {
    let mut rig = BrokerRig::new(Way::Bytes);
    let client = rig.connect("dashboard", Login::CLEAN);
    shuffled(size).into_iter().for_each(|it| rig.retain(client, &device_topic(it), PAYLOAD));
    (rig, client)
}

/// A SUBSCRIBE that matches one value, its delivery, and the UNSUBSCRIBE.
fn retained_exact(size: usize) -> f64 {
    let (mut rig, client) = with_retained(size);
    let time = time_devices(size, device_filter, |_, filter| {
        rig.subscribe(client, filter);
        rig.unsubscribe(client, filter);
    });
    assert_eq!(rig.remote.received, size);
    time
}

fn retained_wildcard(size: usize) -> f64 {
    let (mut rig, client) = with_retained(size);
    let time = time_each(size, || rig.subscribe(client, "fleet/+/command/#"));
    assert_eq!(rig.remote.received, size);
    time
}

fn drain_queue(size: usize) -> f64 {
    let mut rig = BrokerRig::new(Way::Bytes);
    crate::durability::fill_queue(&mut rig, size);
    crate::durability::drain_queue(&mut rig, size)
}

/// Sessions that were left in no order run out, each at its own time.
fn expiry(size: usize) -> f64 {
    let (mut rig, devices) = fleet(size);
    for number in shuffled(size) {
        rig.remote.now += std::time::Duration::from_micros(1);
        rig.close(devices[number]);
    }
    let time = time_each(size, || {
        while let Some(deadline) = rig.broker.poll_timeout() {
            rig.remote.now = deadline;
            rig.wait(0);
        }
    });
    assert_eq!(rig.broker.counters().sessions, 0);
    time
}

fn poll_timeout(size: usize) -> f64 {
    const CALLS: usize = 1_000_000;
    let (rig, _) = fleet(size);
    time_each(CALLS, || {
        (0..CALLS).for_each(|_| assert!(black_box(&rig.broker).poll_timeout().is_some()))
    })
}
