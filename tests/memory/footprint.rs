//! What the machines keep on the heap.

use mqtt_machine::{Packet, QoS};

use crate::rig::{
    Batch, BrokerRig, ClientRig, Login, Way, device_filter, device_topic, publish, publishes,
};

/// The bytes that `work` allocates and does not free.
fn kept(work: impl FnOnce()) -> i64 {
    allocation_counter::measure(work).bytes_current
}

#[test]
fn a_session_with_one_subscription_takes_well_under_a_kibibyte() {
    // Tables double, and this fills them as far as a million sessions do.
    const SESSIONS: usize = 1_000_000 / 128;
    let (mut rig, mut devices) = (BrokerRig::new(Way::Bytes), Vec::with_capacity(SESSIONS));
    let idle = kept(|| devices.extend(rig.fleet(SESSIONS))) / SESSIONS as i64;
    let buffers = kept(|| {
        for (number, &device) in devices.iter().enumerate() {
            rig.send(device, publish(&device_topic(number), b"now", QoS::AtLeastOnce));
        }
    }) / SESSIONS as i64;
    assert_eq!(rig.remote.received, SESSIONS);
    assert!(idle <= 850 && idle + buffers <= 950, "{idle} bytes, and {buffers} more after traffic");
}

#[test]
fn a_session_keeps_nothing_of_its_search_for_retained_messages() {
    let [without, with] = [&b""[..], b"x"].map(|value| {
        let mut rig = BrokerRig::new(Way::Bytes);
        let publisher = rig.connect("publisher", Login::CLEAN);
        (0..1_000).for_each(|number| rig.retain(publisher, &device_topic(number), value));
        let kept = kept(|| drop(rig.fleet(1_000)));
        assert_eq!(rig.remote.received, 1_000 * value.len());
        kept / 1_000
    });
    assert!(with <= without + 8, "{with} bytes, against {without}");
}

#[test]
fn memory_comes_back_after_churn() {
    let mut rig = BrokerRig::new(Way::Bytes);
    let kept = kept(|| rig.churn(30_000));
    assert!(kept < 4 << 20, "{kept} bytes");
}

#[test]
fn subscriptions_and_groups_outlast_the_shrinking_of_the_tree() {
    let mut rig = BrokerRig::new(Way::Bytes);
    let plain = rig.subscriber("plain", Login::CLEAN, "a/+");
    rig.subscriber("beside", Login::CLEAN, "$share/one/a/+");
    rig.subscriber("alone", Login::CLEAN, "$share/two/a/#");
    let filters = Vec::from_iter((0..2_000).map(device_filter));
    let taken = kept(|| filters.iter().for_each(|filter| rig.subscribe(plain, filter)));
    let returned = -kept(|| filters.iter().for_each(|filter| rig.unsubscribe(plain, filter)));
    assert!(returned > taken / 2, "{returned} of {taken} bytes");

    rig.send(plain, publish("a/b", b"x", QoS::AtLeastOnce));
    assert_eq!(rig.remote.received, 3);
    rig.unsubscribe(plain, "a/+");
    rig.send(plain, publish("a/b", b"x", QoS::AtLeastOnce));
    assert_eq!(rig.remote.received, 3 + 2);
}

#[test]
fn memory_comes_back_within_two_keep_alives_of_a_broadcast() {
    let mut rig = BrokerRig::new(Way::Bytes);
    let devices = rig.fleet(2_000);
    devices.iter().for_each(|&device| rig.subscribe(device, "all"));
    let taken = kept(|| rig.send(devices[0], publish("all", b"x", QoS::AtLeastOnce)));
    let returned = -kept(|| {
        for _ in 0..2 {
            devices.iter().for_each(|&device| rig.send(device, Packet::PingReq));
            rig.wait(60);
        }
    });
    assert_eq!((rig.remote.received, rig.broker.counters().connections), (2_000, 2_000));
    assert!(returned > taken * 3 / 4, "{returned} of {taken} bytes");
}

#[test]
fn memory_comes_back_after_a_long_queue() {
    let mut rig = BrokerRig::new(Way::Bytes);
    let subscriber = rig.subscriber("subscriber", Login::LASTING, "t");
    let publisher = rig.connect("publisher", Login::CLEAN);
    rig.retain(publisher, "stays", b"x");
    let batch = Batch::new(Way::Bytes, publishes(publish("t", b"x", QoS::AtLeastOnce), 1000));
    let kept = kept(|| {
        rig.close(subscriber);
        (0..50).for_each(|_| rig.send_batch(publisher, &batch));
        rig.connect("subscriber", Login::LASTING);
    });
    assert_eq!(rig.remote.received, 50_000);
    assert!(kept < 1 << 20, "{kept} bytes");
}

/// A PUBLISH of 4 MiB, which arrives in parts so that it has to be buffered.
fn large_packet() -> Vec<u8> {
    Batch::new(Way::Bytes, [publish("t", &vec![0; 4 << 20], QoS::AtMostOnce).into()]).bytes
}

#[test]
fn a_broker_does_not_keep_the_buffer_of_its_largest_packet() {
    // Vectored output leaves the payload out of the rig's own buffer.
    let (mut rig, packet) = (BrokerRig::new(Way::Vectored), large_packet());
    let client = rig.subscriber("client", Login::CLEAN, "t");
    // The start of a next packet comes with the end of the large one.
    let input = [&packet[..], &packet[..3]].concat();
    let kept = kept(|| {
        input.chunks(50_000).for_each(|part| rig.broker.handle_input(rig.remote.now, client, part));
        rig.settle();
    });
    assert_eq!(rig.remote.received, 1);
    assert!(kept < 8 << 10, "{kept} bytes");
}

#[test]
fn a_client_does_not_keep_the_buffer_of_its_largest_packet() {
    let (mut rig, packet) = (ClientRig::new(Way::Bytes, 1, 0), large_packet());
    let kept = kept(|| {
        packet.chunks(50_000).for_each(|part| rig.client.handle_input(rig.remote.now, part));
        rig.settle();
    });
    assert_eq!(rig.taken, 1);
    assert!(kept < 8 << 10, "{kept} bytes");
}
