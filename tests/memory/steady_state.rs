//! Once its buffers have grown, a machine allocates once for each message that it receives.

use std::time::Duration;

use mqtt_machine::packet::{Connect, Properties, PropertiesBuf, Publish, Subscribe, Subscription};
use mqtt_machine::wire::PacketId;
use mqtt_machine::{Instant, Message, QoS, ReasonCode, Version, server};

use crate::rig::{Batch, BrokerRig, ClientRig, Login, Remote, Way, device_id, publish, publishes};

const EVERY_QOS: [QoS; 3] = [QoS::AtMostOnce, QoS::AtLeastOnce, QoS::ExactlyOnce];
const TOPIC: &str = "meter/12/power";
const WINDOW: u16 = 32;
const WARM_UP: usize = 5;
const ROUNDS: usize = 10;
/// All that are sent, during the warm-up too.
const MESSAGES: usize = (WARM_UP + ROUNDS) * WINDOW as usize;

/// The allocations for each message, in rounds of one window.
fn allocations(mut round: impl FnMut()) -> f64 {
    (0..WARM_UP).for_each(|_| round());
    let counted = allocation_counter::measure(|| (0..ROUNDS).for_each(|_| round()));
    counted.count_total as f64 / (ROUNDS * usize::from(WINDOW)) as f64
}

fn window_of(way: Way, qos: QoS, properties: Properties<'_>) -> Batch<'_> {
    Batch::new(way, publishes(Publish { properties, ..publish(TOPIC, b"42", qos) }, WINDOW))
}

/// Properties of the message and of its hop, so that the receiver has to part them.
fn mixed_properties() -> PropertiesBuf<Vec<u8>> {
    let mut properties = PropertiesBuf::new(Vec::new());
    properties.topic_alias(3).unwrap().message_expiry(60).unwrap();
    properties.user_property("unit", "kW").unwrap();
    properties
}

fn routed(rig: &mut BrokerRig, qos: QoS, properties: Properties<'_>) -> f64 {
    let publisher = rig.connect("publisher", Login::LASTING);
    let batch = window_of(rig.remote.way, qos, properties);
    allocations(|| {
        rig.send_batch(publisher, &batch);
        rig.wait(1);
    })
}

#[test]
fn a_broker_allocates_once_per_message_however_many_subscribe() {
    for way in [Way::Bytes, Way::Frames, Way::Packets, Way::Vectored, Way::V311] {
        for (qos, subscribers) in EVERY_QOS.into_iter().flat_map(|qos| [(qos, 1), (qos, 100)]) {
            let mut rig = BrokerRig::new(way);
            for number in 0..subscribers {
                rig.subscriber(&device_id(number), Login::LASTING, "meter/#");
            }
            let counted = routed(&mut rig, qos, Properties::EMPTY);
            assert_eq!(counted, 1.0, "{way:?} {qos:?} to {subscribers}");
            assert_eq!(rig.remote.received, MESSAGES * subscribers);
        }
    }
}

#[test]
fn aliases_expiry_and_subscription_ids_cost_a_broker_no_allocation() {
    const SUBSCRIBERS: usize = 100;
    for qos in EVERY_QOS {
        let mut rig = BrokerRig::new(Way::Bytes);
        for number in 0..SUBSCRIBERS {
            let subscriber =
                rig.connect(&device_id(number), Login { aliases: 8, ..Login::LASTING });
            for (id, filter) in [(1, "meter/#"), (2, "meter/+/power")] {
                let (mut id_property, wanted) =
                    (PropertiesBuf::new([0; 8]), [Subscription::new(filter, qos).unwrap()]);
                let properties = id_property.subscription_id(id).unwrap().as_properties();
                rig.send(
                    subscriber,
                    Subscribe { properties, ..Subscribe::new(PacketId::MIN, &wanted) },
                );
            }
        }
        assert_eq!(routed(&mut rig, qos, mixed_properties().as_properties()), 1.0, "{qos:?}");
        assert_eq!(rig.remote.received, MESSAGES * SUBSCRIBERS);
    }
}

#[test]
fn durability_allocates_for_each_record_and_not_for_each_message() {
    let mut rig = BrokerRig::new(Way::Durable);
    rig.log.reserve(1 << 20);
    rig.subscriber("subscriber", Login::LASTING, "meter/#");
    let counted = routed(&mut rig, QoS::AtLeastOnce, Properties::EMPTY) * f64::from(WINDOW);
    assert!(counted <= f64::from(WINDOW + 4), "{counted} for a window of {WINDOW}");
    assert_eq!(rig.remote.received, MESSAGES);
}

#[test]
fn a_shared_group_costs_no_allocation() {
    for qos in EVERY_QOS {
        let mut rig = BrokerRig::new(Way::Bytes);
        for number in 0..16 {
            rig.subscriber(&device_id(number), Login::LASTING, "$share/workers/meter/#");
        }
        assert_eq!(routed(&mut rig, qos, Properties::EMPTY), 1.0, "{qos:?}");
        assert_eq!(rig.remote.received, MESSAGES);
    }
}

#[test]
fn a_client_allocates_once_per_message_received() {
    let properties = mixed_properties();
    for way in [Way::Bytes, Way::Frames, Way::Packets, Way::ManualAcks] {
        for qos in EVERY_QOS {
            let mut rig = ClientRig::new(way, WINDOW, 0);
            let batch = window_of(way, qos, properties.as_properties());
            assert_eq!(allocations(|| rig.send_batch(&batch)), 1.0, "{way:?} {qos:?}");
            assert_eq!(rig.taken, MESSAGES);
        }
    }
}

fn window_of_messages(qos: QoS) -> impl Iterator<Item = Message> + Clone {
    let message = Message::new(TOPIC, "42").unwrap().with_expiry(Duration::from_secs(60));
    std::iter::repeat_n(message.with_qos(qos), WINDOW.into())
}

#[test]
fn a_client_publishes_without_allocating() {
    for qos in EVERY_QOS {
        let (mut rig, messages) = (ClientRig::new(Way::Bytes, WINDOW, 8), window_of_messages(qos));
        assert_eq!(allocations(|| rig.publish(messages.clone())), 0.0, "{qos:?}");
        assert_eq!(rig.published, MESSAGES);
    }
}

#[test]
fn a_server_connection_allocates_once_per_message_that_it_echoes() {
    let (now, properties) = (Instant::ZERO, mixed_properties());
    for qos in EVERY_QOS {
        let mut remote = Remote::new(Way::Bytes);
        let mut connection = server::Connection::new(now, server::Config::default()).unwrap();
        remote.send(&mut connection, &Connect::new(Version::V5, "meter").unwrap().into());
        connection.accept(now, Properties::EMPTY).unwrap();
        let batch = window_of(Way::Bytes, qos, properties.as_properties());
        let counted = allocations(|| {
            remote.send_batch(&mut connection, &batch);
            while let Some(event) = connection.poll_event() {
                let server::Event::Message(received) = event else { continue };
                connection.publish(now, received.message, &[]).unwrap();
                if let Some(receipt) = received.receipt {
                    connection.ack(receipt, ReasonCode::Success).unwrap();
                }
            }
            while remote.answer(&mut connection) {}
        });
        assert_eq!(counted, 1.0, "{qos:?}");
        assert_eq!(remote.received, MESSAGES);
    }
}
