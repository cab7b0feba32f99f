//! Talks to mosquitto with nothing but the codec and a `TcpStream`.

use mqtt_machine::packet::{Delivery, PropertiesBuf, Publish, SubAck, Unsubscribe};
use mqtt_machine::wire::PacketId;
use mqtt_machine::{Packet, QoS, ReasonCode, TopicFilter, Version};

use crate::connection::Connection;
use crate::mosquitto::Mosquitto;

fn exchange_messages(version: Version) {
    let broker = Mosquitto::start(&["set_tcp_nodelay true"]);
    let mut subscriber = Connection::open(broker.address(), version, "subscriber");
    let mut publisher = Connection::open(broker.address(), version, "publisher");
    let id = PacketId::new(0x1234).unwrap();

    subscriber.subscribe("café/+", QoS::ExactlyOnce);

    let mut properties = PropertiesBuf::new([0; 64]);
    if version == Version::V5 {
        properties.content_type("text/plain").unwrap().correlation_data(b"\0\xFF").unwrap();
    }
    for qos in [QoS::AtMostOnce, QoS::AtLeastOnce, QoS::ExactlyOnce] {
        // These give remaining lengths of one, two and three bytes.
        for size in [0, 200, 20_000] {
            let payload: Vec<_> = (0..=u8::MAX).cycle().take(size).collect();
            let message = Publish {
                delivery: Delivery::new(qos, id),
                properties: properties.as_properties(),
                ..Publish::new("café/温度", &payload).unwrap()
            };
            publisher.publish(message);
            subscriber.expect_message(message);
        }
    }

    subscriber.send(Unsubscribe::new(id, &[TopicFilter::new("café/+").unwrap()]));
    let results: &[_] = if version == Version::V5 { &[ReasonCode::Success] } else { &[] };
    assert_eq!(subscriber.receive(), Packet::UnsubAck(SubAck::new(id, results)));
    subscriber.close();
    publisher.close();
}

#[test]
fn exchanges_messages_at_each_qos_in_3_1() {
    exchange_messages(Version::V3_1);
}

#[test]
fn exchanges_messages_at_each_qos_in_3_1_1() {
    exchange_messages(Version::V3_1_1);
}

#[test]
fn exchanges_messages_at_each_qos_in_5_0() {
    exchange_messages(Version::V5);
}
