//! The far end of one connection, which holds all that it is sent against what it announced.

use std::collections::{BTreeSet, VecDeque};

use bytes::BytesMut;
use mqtt_machine::broker::ConnectionId;
use mqtt_machine::packet::{Ack, Frame, Properties, Publish};
use mqtt_machine::wire::{PacketId, Role};
use mqtt_machine::{Decoder, Instant, Packet, QoS, ReasonCode, Version};

type Broker = mqtt_machine::Broker<super::Whims>;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Phase {
    Login,
    Open,
    Closed,
}

pub(super) struct Remote {
    pub(super) id: ConnectionId,
    pub(super) version: Version,
    /// Whether it sent bytes that may not be whole packets.
    pub(super) is_garbled: bool,
    /// Whether input had to wait, so that an early acknowledgement may have counted later.
    was_paused: bool,
    phase: Phase,
    /// Its own output, read back as the broker reads it.
    echo: (Decoder, BytesMut),
    connect: Option<Frame>,
    in_flight: BTreeSet<PacketId>,
    aliases: BTreeSet<u16>,
    owed: VecDeque<Packet<'static>>,
}

impl Remote {
    pub(super) fn new(id: ConnectionId, version: Version) -> Self {
        let (is_garbled, was_paused, connect, in_flight, aliases, owed) = Default::default();
        let (phase, echo) = (Phase::Login, (Decoder::detect(), BytesMut::new()));
        Self { id, version, is_garbled, was_paused, phase, echo, connect, in_flight, aliases, owed }
    }

    /// Sends a packet: decoded if `read_size` is odd, and else in reads of about that size.
    pub(super) fn send(&mut self, broker: &mut Broker, now: Instant, frame: &Frame, read_size: u8) {
        self.was_paused |= !broker.wants_input(self.id);
        if read_size % 2 == 1 && self.connect.is_some() && !self.is_garbled {
            broker.handle_frame(now, self.id, frame);
        } else {
            let reads = frame.bytes().chunks(usize::from(!read_size).max(1));
            reads.for_each(|read| broker.handle_input(now, self.id, read));
        }
        self.note_sent(frame.bytes());
    }

    pub(super) fn garble(&mut self, broker: &mut Broker, now: Instant, bytes: &[u8]) {
        self.was_paused |= !broker.wants_input(self.id);
        broker.handle_input(now, self.id, bytes);
        self.was_paused |= !broker.wants_input(self.id);
        self.is_garbled = true;
        self.note_sent(bytes);
    }

    /// Sends some of the acknowledgements that it owes.
    pub(super) fn answer(&mut self, broker: &mut Broker, now: Instant, most: usize) {
        for ack in self.owed.drain(..most.min(self.owed.len())).collect::<Vec<_>>() {
            self.send(broker, now, &Frame::new(&ack, self.version).unwrap(), 0);
        }
    }

    fn note_sent(&mut self, bytes: &[u8]) {
        let (decoder, unread) = &mut self.echo;
        unread.extend_from_slice(bytes);
        while let Ok(Some(frame)) = decoder.decode_frame(unread) {
            match frame.packet() {
                Packet::Connect(_) if self.connect.is_none() => {
                    (self.version, self.connect) = (frame.version(), Some(frame));
                }
                Packet::PubRec(ack) if ack.reason.is_success() => {}
                Packet::PubAck(ack) | Packet::PubRec(ack) | Packet::PubComp(ack) => {
                    self.in_flight.remove(&ack.id);
                }
                _ => {}
            }
        }
    }

    pub(super) fn read(&mut self, broker: &mut Broker, now: Instant, most: usize) {
        for _ in 0..most {
            let Some(transmit) = broker.poll_transmit(now, self.id) else { break };
            let (packet, version, mut bytes) = (transmit.packet(), transmit.version(), vec![]);
            transmit.write(&mut bytes);
            assert_eq!(Decoder::new(version).decode(&mut &bytes[..]), Ok(Some(packet)));
            assert_eq!(packet.check_sender(Role::Server, version), Ok(()));
            assert!(self.connect.is_none() || version == self.version);

            let connect = self.connect.clone();
            let asked = connect.as_ref().map_or(Properties::EMPTY, |it| it.packet().properties());
            assert!(asked.maximum_packet_size().is_none_or(|it| bytes.len() <= it.get() as usize));
            self.check(&packet, asked);
        }
        assert!(
            self.phase != Phase::Closed || !broker.is_open(self.id),
            "open after its last word"
        );
    }

    fn check(&mut self, packet: &Packet<'_>, asked: Properties<'_>) {
        match (self.phase, packet) {
            (Phase::Login, Packet::ConnAck(connack)) if connack.reason == ReasonCode::Success => {
                assert_eq!(
                    connack.properties.authentication_method(),
                    asked.authentication_method()
                );
                self.phase = Phase::Open;
            }
            (Phase::Login, Packet::ConnAck(_)) | (Phase::Open, Packet::Disconnect(_)) => {
                self.phase = Phase::Closed
            }
            (Phase::Login | Phase::Open, Packet::Auth(auth)) => {
                assert!(asked.authentication_method().is_some());
                assert_eq!(auth.properties.authentication_method(), asked.authentication_method());
            }
            (Phase::Login | Phase::Closed, _) | (_, Packet::ConnAck(_)) => {
                panic!("{packet} in {:?}", self.phase)
            }
            (_, Packet::Publish(publish)) => self.check_publish(publish, asked),
            (_, Packet::PubRel(ack)) => self.owed.push_back(Packet::PubComp(Ack::new(ack.id))),
            (_, Packet::PubRec(ack)) if ack.reason.is_success() => {
                self.owed.push_back(Packet::PubRel(Ack::new(ack.id)));
            }
            _ => {}
        }
    }

    fn check_publish(&mut self, publish: &Publish<'_>, asked: Properties<'_>) {
        if let Some(alias) = publish.properties.topic_alias().map(u16::from) {
            assert!(alias <= asked.topic_alias_maximum().unwrap_or(0));
            assert!(!self.aliases.insert(alias) || publish.topic.is_some(), "an unknown alias");
        }
        let Some(id) = publish.delivery.id() else { return };
        let is_new = self.in_flight.insert(id);
        let window = asked.receive_maximum().map_or(u16::MAX, u16::from);
        assert!(self.was_paused || (is_new && self.in_flight.len() <= window.into()));
        self.owed.push_back(match publish.delivery.qos() {
            QoS::ExactlyOnce => Packet::PubRec(Ack::new(id)),
            _ => Packet::PubAck(Ack::new(id)),
        });
    }
}
