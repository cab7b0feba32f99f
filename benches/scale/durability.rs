//! A queue that fills, is restored and drains, with and without durability. The log is in memory,
//! so these are the machine's own costs, and a disk's come on top.

use mqtt_machine::QoS;
use mqtt_machine::store::Saved;

use crate::rig::{Batch, BrokerRig, Login, Way, publish, publishes};
use crate::{Row, time_each};

const fn row(name: &'static str, round: fn(usize) -> f64) -> Row {
    Row { name, unit: "ns per message", sizes: &[100_000, 1_000_000], rounds: 3, round }
}

pub(crate) const ROWS: &[Row] = &[
    row("store-off-fill", |size| fill_queue(&mut BrokerRig::new(Way::Bytes), size)),
    row("store-on-fill", |size| fill_queue(&mut BrokerRig::new(Way::Durable), size)),
    row("store-off-drain", |size| drain_queue(&mut filled(Way::Bytes, size), size)),
    row("store-on-drain", |size| drain_queue(&mut filled(Way::Durable, size), size)),
    row("store-read-log", read_log),
    row("store-restore", restore),
];

const SUBSCRIBER: &str = "archive";

/// Queues messages of 64 bytes at QoS 1 for a subscriber that is offline, a hundred to a record.
pub(crate) fn fill_queue(rig: &mut BrokerRig, size: usize) -> f64 {
    const AT_ONCE: u16 = 100;
    let subscriber = rig.subscriber(SUBSCRIBER, Login::LASTING, "meter/#");
    rig.close(subscriber);
    let publisher = rig.connect("meter", Login::CLEAN);
    let reading = publish("meter/12/power", &[b'x'; 64], QoS::AtLeastOnce);
    let batch = Batch::new(rig.remote.way, publishes(reading, AT_ONCE));
    let batches = size / usize::from(AT_ONCE);
    let time = time_each(size, || (0..batches).for_each(|_| rig.send_batch(publisher, &batch)));
    assert_eq!(rig.broker.counters().held_messages, size);
    time
}

pub(crate) fn drain_queue(rig: &mut BrokerRig, size: usize) -> f64 {
    let time = time_each(size, || _ = rig.connect(SUBSCRIBER, Login::LASTING));
    assert_eq!((rig.remote.received, rig.broker.counters().held_messages), (size, 0));
    time
}

fn filled(way: Way, size: usize) -> BrokerRig {
    let mut rig = BrokerRig::new(way);
    fill_queue(&mut rig, size);
    rig
}

fn read_log(size: usize) -> f64 {
    let (log, mut saved) = (filled(Way::Durable, size).log, Saved::new());
    let time = time_each(size, || saved = Saved::from_log(&log).unwrap().0);
    assert!(saved.len() > size);
    time
}

fn restore(size: usize) -> f64 {
    let (saved, _) = Saved::from_log(&filled(Way::Durable, size).log).unwrap();
    let mut restored = None;
    let time = time_each(size, || restored = Some(BrokerRig::restored(Way::Durable, &saved)));
    assert_eq!(restored.unwrap().broker.session(SUBSCRIBER).unwrap().queued, size);
    time
}
