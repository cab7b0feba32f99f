//! A client that sends and expects one packet at a time.

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};

use mqtt_machine::packet::{Ack, Connect, Disconnect, Publish, SubAck, Subscribe, Subscription};
use mqtt_machine::wire::PacketId;
use mqtt_machine::{Decoder, Packet, QoS, ReasonCode, Version};

use crate::mosquitto::PATIENCE;

pub(crate) struct Connection {
    pub(crate) stream: TcpStream,
    version: Version,
    buffer: Vec<u8>,
}

impl Connection {
    /// A stream on which nothing has been sent.
    pub(crate) fn dial(address: SocketAddr, version: Version) -> Self {
        let stream = TcpStream::connect(address).unwrap();
        stream.set_nodelay(true).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        stream.set_write_timeout(Some(PATIENCE)).unwrap();
        Self { stream, version, buffer: Vec::new() }
    }

    /// A connection with a clean session.
    pub(crate) fn open(address: SocketAddr, version: Version, client_id: &str) -> Self {
        let mut connection = Self::dial(address, version);
        connection.send(Connect::new(version, client_id).unwrap());
        connection.expect_accepted();
        connection
    }

    pub(crate) fn expect_accepted(&mut self) {
        let Packet::ConnAck(ack) = self.receive() else { panic!("expected CONNACK") };
        assert_eq!((ack.reason, ack.session_present), (ReasonCode::Success, false));
    }

    pub(crate) fn subscribe(&mut self, filter: &str, qos: QoS) {
        self.send(Subscribe::new(PacketId::MIN, &[Subscription::new(filter, qos).unwrap()]));
        let granted = [ReasonCode::granted(qos)];
        assert_eq!(self.receive(), Packet::SubAck(SubAck::new(PacketId::MIN, &granted)));
    }

    /// Expects the end of the stream, and no reset.
    pub(crate) fn expect_end(&mut self) {
        assert_eq!(self.stream.read(&mut [0]).unwrap(), 0);
    }

    pub(crate) fn send<'a>(&mut self, packet: impl Into<Packet<'a>>) {
        let mut bytes = Vec::new();
        packet.into().encode_to(self.version, &mut bytes).unwrap();
        self.stream.write_all(&bytes).unwrap();
    }

    pub(crate) fn receive(&mut self) -> Packet<'_> {
        let mut decoder = Decoder::new(self.version);
        self.buffer.clear();
        while let missing @ 1.. = decoder.missing(&self.buffer) {
            let filled = self.buffer.len();
            self.buffer.resize(filled + missing, 0);
            self.stream.read_exact(&mut self.buffer[filled..]).unwrap();
        }
        decoder.decode(&mut &self.buffer[..]).unwrap().unwrap()
    }

    pub(crate) fn publish(&mut self, message: Publish<'_>) {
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

    pub(crate) fn expect_message(&mut self, sent: Publish<'_>) {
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
    pub(crate) fn close(mut self) {
        self.send(Packet::PingReq);
        assert_eq!(self.receive(), Packet::PingResp);
        self.send(Disconnect::new(ReasonCode::Success));
        self.expect_end();
    }
}
