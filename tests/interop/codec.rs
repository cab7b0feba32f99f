//! Talks to mosquitto with nothing but the codec and a `TcpStream`.

use std::io::{Read, Write};
use std::net::TcpStream;

use mqtt_machine::packet::{
    Ack, Connect, Delivery, Disconnect, PropertiesBuf, Publish, SubAck, Subscribe, Subscription,
    Unsubscribe,
};
use mqtt_machine::wire::PacketId;
use mqtt_machine::{Decoder, Packet, QoS, ReasonCode, Version};

use crate::mosquitto::{Mosquitto, PATIENCE};

struct Connection {
    stream: TcpStream,
    version: Version,
    buffer: Vec<u8>,
}

impl Connection {
    fn open(broker: &Mosquitto, version: Version, client_id: &str) -> Self {
        let stream = TcpStream::connect(broker.address()).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        let mut connection = Self { stream, version, buffer: Vec::new() };
        connection.send(Connect::new(version, client_id).unwrap());
        let Packet::ConnAck(ack) = connection.receive() else { panic!("expected CONNACK") };
        assert_eq!((ack.reason, ack.session_present), (ReasonCode::Success, false));
        connection
    }

    fn send<'a>(&mut self, packet: impl Into<Packet<'a>>) {
        let mut bytes = Vec::new();
        packet.into().encode_to(self.version, &mut bytes).unwrap();
        self.stream.write_all(&bytes).unwrap();
    }

    fn receive(&mut self) -> Packet<'_> {
        let mut decoder = Decoder::new(self.version);
        self.buffer.clear();
        while let missing @ 1.. = decoder.missing(&self.buffer) {
            let filled = self.buffer.len();
            self.buffer.resize(filled + missing, 0);
            self.stream.read_exact(&mut self.buffer[filled..]).unwrap();
        }
        decoder.decode(&mut &self.buffer[..]).unwrap().unwrap()
    }

    fn publish(&mut self, message: Publish<'_>) {
        self.send(message);
        let Some(ack) = message.delivery.id().map(Ack::new) else { return };
        if message.delivery.qos() == QoS::AtLeastOnce {
            assert_eq!(self.receive(), Packet::PubAck(ack));
        } else {
            assert_eq!(self.receive(), Packet::PubRec(ack));
            self.send(Packet::PubRel(ack));
            assert_eq!(self.receive(), Packet::PubComp(ack));
        }
    }

    fn expect_message(&mut self, sent: Publish<'_>) {
        let Packet::Publish(message) = self.receive() else { panic!("expected PUBLISH") };
        // The packet id belongs to one hop.
        let delivery = message.delivery;
        assert_eq!(message, Publish { delivery, ..sent });
        assert_eq!(delivery.qos(), sent.delivery.qos());
        let Some(ack) = delivery.id().map(Ack::new) else { return };
        if delivery.qos() == QoS::AtLeastOnce {
            self.send(Packet::PubAck(ack));
        } else {
            self.send(Packet::PubRec(ack));
            assert_eq!(self.receive(), Packet::PubRel(ack));
            self.send(Packet::PubComp(ack));
        }
    }

    /// The ping shows that the broker took all that came before it.
    fn close(mut self) {
        self.send(Packet::PingReq);
        assert_eq!(self.receive(), Packet::PingResp);
        self.send(Disconnect::new(ReasonCode::Success));
        assert_eq!(self.stream.read(&mut [0]).unwrap(), 0);
    }
}

fn exchange_messages(version: Version) {
    let broker = Mosquitto::start(&["set_tcp_nodelay true"]);
    let mut subscriber = Connection::open(&broker, version, "subscriber");
    let mut publisher = Connection::open(&broker, version, "publisher");
    let id = PacketId::new(0x1234).unwrap();

    let subscription = Subscription::new("café/+", QoS::ExactlyOnce).unwrap();
    subscriber.send(Subscribe::new(id, &[subscription]));
    let granted = [ReasonCode::granted(QoS::ExactlyOnce)];
    assert_eq!(subscriber.receive(), Packet::SubAck(SubAck::new(id, &granted)));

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

    subscriber.send(Unsubscribe::new(id, &[subscription.filter]));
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
