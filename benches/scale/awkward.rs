//! Use that is legal but invites quadratic work. Each figure should be about the same at both sizes.

use mqtt_machine::packet::{Ack, PropertiesBuf, Publish, Subscribe, Subscription};
use mqtt_machine::wire::PacketId;
use mqtt_machine::{Message, Packet, QoS};

use crate::rig::{Batch, BrokerRig, Login, Way, device_filter, device_id, publish};
use crate::{Row, time_each};

const fn row(
    name: &'static str,
    unit: &'static str,
    sizes: &'static [usize],
    round: fn(usize) -> f64,
) -> Row {
    Row { name, unit, sizes, rounds: 3, round }
}

pub(crate) const ROWS: &[Row] = &[
    row("awkward-byte-at-a-time", "ns per byte", &[1 << 20, 16 << 20], byte_at_a_time),
    row("awkward-user-properties", "ns per property", &[1_000, 10_000], user_properties),
    row("awkward-many-filters", "ns per filter", &[1_000, 10_000], many_filters),
    row("awkward-reverse-acks", "ns per ack", &[4_096, 65_535], reverse_acks),
    row("awkward-deep-topic", "ns per level of each filter", &[16, 128], deep_topic),
    row("awkward-large-group", "ns per message", &[1_000, 10_000], large_group),
    row("awkward-many-groups", "ns per message", &[100, 1_000], many_groups),
    row("awkward-mass-expiry", "ns per session", &[100_000, 1_000_000], mass_expiry),
];

fn byte_at_a_time(size: usize) -> f64 {
    let mut rig = BrokerRig::new(Way::Bytes);
    let client = rig.subscriber("client", Login::CLEAN, "t");
    let payload = vec![0; size - 16];
    let bytes = Batch::new(Way::Bytes, [publish("t", &payload, QoS::AtLeastOnce).into()]).bytes;
    let time = time_each(size, || {
        bytes.chunks(1).for_each(|byte| rig.broker.handle_input(rig.remote.now, client, byte));
        rig.settle();
    });
    assert_eq!(rig.remote.received, 1);
    time
}

/// An alias on each hop makes the broker rebuild the properties on the way in and on the way out.
fn user_properties(size: usize) -> f64 {
    let mut rig = BrokerRig::new(Way::Bytes);
    let client = rig.subscriber("client", Login { aliases: 8, ..Login::CLEAN }, "meter");
    let mut properties = PropertiesBuf::new(Vec::new());
    properties.topic_alias(1).unwrap().message_expiry(60).unwrap();
    for number in 0..size {
        properties.user_property(&format!("name{number}"), "value").unwrap();
    }
    let properties = properties.as_properties();
    let packet = Publish { properties, ..publish("meter", b"", QoS::AtLeastOnce) };
    let time = time_each(size, || rig.send(client, packet));
    assert_eq!(rig.remote.received, 1);
    time
}

fn many_filters(size: usize) -> f64 {
    let mut rig = BrokerRig::new(Way::Bytes);
    let client = rig.connect("client", Login::CLEAN);
    let filters = Vec::from_iter((0..size).map(device_filter));
    let wanted =
        Vec::from_iter(filters.iter().map(|it| Subscription::new(it, QoS::AtLeastOnce).unwrap()));
    let time = time_each(size, || rig.send(client, Subscribe::new(PacketId::MIN, &wanted)));
    assert_eq!(rig.broker.counters().subscriptions, size);
    time
}

fn reverse_acks(size: usize) -> f64 {
    let mut rig = BrokerRig::new(Way::Bytes);
    let (client, now) = (rig.subscriber("client", Login::CLEAN, "t"), rig.remote.now);
    let mut acks = Vec::new();
    for _ in 0..size {
        rig.broker
            .publish(now, Message::new("t", "x").unwrap().with_qos(QoS::AtLeastOnce))
            .unwrap();
        let id = rig.broker.poll_transmit(now, client).and_then(|it| it.packet().id());
        acks.push(Packet::PubAck(Ack::new(id.unwrap())));
    }
    let batch = Batch::new(Way::Bytes, acks.into_iter().rev());
    let time = time_each(size, || rig.send_batch(client, &batch));
    assert_eq!(rig.broker.counters().held_messages, 0);
    time
}

/// A thousand filters match the topic, each with `+` at other levels.
fn deep_topic(depth: usize) -> f64 {
    const FILTERS: usize = 1_000;
    const MESSAGES: usize = 20;
    let mut rig = BrokerRig::new(Way::Bytes);
    let client = rig.connect("client", Login::CLEAN);
    for bits in 0..FILTERS {
        let level = |at: usize| if bits >> (at % 10) & 1 == 0 { "+" } else { "a" };
        rig.subscribe(client, &Vec::from_iter((0..depth).map(level)).join("/"));
    }
    let topic = vec!["a"; depth].join("/");
    let time = time_each(MESSAGES * FILTERS * depth, || {
        (0..MESSAGES).for_each(|_| rig.send(client, publish(&topic, b"", QoS::AtMostOnce)));
    });
    assert_eq!((rig.broker.counters().subscriptions, rig.remote.received), (FILTERS, MESSAGES));
    time
}

fn large_group(size: usize) -> f64 {
    const MESSAGES: usize = 100_000;
    let mut rig = BrokerRig::new(Way::Bytes);
    for number in 0..size {
        rig.subscriber(&device_id(number), Login::CLEAN, "$share/workers/jobs");
    }
    let publisher = rig.connect("publisher", Login::CLEAN);
    let job = publish("jobs", b"x", QoS::AtLeastOnce);
    let time = time_each(MESSAGES, || (0..MESSAGES).for_each(|_| rig.send(publisher, job)));
    assert_eq!(rig.remote.received, MESSAGES);
    time
}

/// One worker comes back to a backlog in each of its groups.
fn many_groups(size: usize) -> f64 {
    const EACH: usize = 20;
    let mut rig = BrokerRig::new(Way::Bytes);
    let worker = rig.connect("worker", Login::LASTING);
    (0..size).for_each(|number| rig.subscribe(worker, &format!("$share/group{number}/jobs")));
    rig.close(worker);
    let publisher = rig.connect("publisher", Login::CLEAN);
    (0..EACH).for_each(|_| rig.send(publisher, publish("jobs", b"x", QoS::AtLeastOnce)));
    let time = time_each(EACH * size, || _ = rig.connect("worker", Login::LASTING));
    assert_eq!(rig.remote.received, EACH * size);
    time
}

fn mass_expiry(size: usize) -> f64 {
    let mut rig = BrokerRig::new(Way::Bytes);
    rig.fleet(size).into_iter().for_each(|device| rig.close(device));
    let time = time_each(size, || rig.wait(Login::LASTING.lifetime));
    assert_eq!(rig.broker.counters().sessions, 0);
    time
}
