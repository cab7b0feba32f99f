//! The other end of one connection. It holds the machine's output to the rules.
//!
//! It learns the limits from the input alone, never from the machine.

use std::collections::{BTreeMap, BTreeSet};
use std::mem;

use bytes::BytesMut;
use mqtt_machine::packet::{Ack, Frame, Properties, Publish, SubAck};
use mqtt_machine::session::Transmit;
use mqtt_machine::wire::{PacketId, PacketType, Role};
use mqtt_machine::{Decoder, Packet, QoS, ReasonCode, Version};

pub struct Peer {
    pub version: Version,
    /// The machine's role.
    role: Role,
    input: BytesMut,
    /// The CONNECT or successful CONNACK that the machine was given.
    pub greeting: Option<Frame>,
    /// Whether input had to wait, so that there is no telling when an ack took effect.
    pub was_held: bool,
    /// Whether the machine has read the greeting. A client may leave before it does.
    pub is_known: bool,
    has_greeted: bool,
    /// Whether the machine has sent its last packet.
    pub has_left: bool,
    in_flight: BTreeSet<PacketId>,
    requests: BTreeSet<PacketId>,
    aliases: BTreeMap<u16, String>,
    /// The right answers to what the machine has sent.
    pub owed: Vec<Frame>,
}

impl Peer {
    pub fn new(role: Role, version: Version) -> Self {
        Self {
            version,
            role,
            input: BytesMut::new(),
            greeting: None,
            was_held: false,
            is_known: role == Role::Server,
            has_greeted: false,
            has_left: false,
            in_flight: BTreeSet::new(),
            requests: BTreeSet::new(),
            aliases: BTreeMap::new(),
            owed: Vec::new(),
        }
    }

    /// Notes bytes that the machine was given.
    pub fn said(&mut self, bytes: &[u8]) {
        self.input.extend_from_slice(bytes);
        loop {
            let is_first = self.role == Role::Server && self.greeting.is_none();
            let mut decoder = if is_first { Decoder::detect() } else { Decoder::new(self.version) };
            let Ok(Some(frame)) = decoder.decode_frame(&mut self.input) else { return };
            match frame.packet() {
                Packet::Connect(_) | Packet::ConnAck(_) if self.greeting.is_none() => {
                    (self.version, self.greeting) = (frame.version(), Some(frame));
                }
                Packet::PubRec(ack) if ack.reason.is_success() => {}
                Packet::PubAck(ack) | Packet::PubRec(ack) | Packet::PubComp(ack) => {
                    self.in_flight.remove(&ack.id);
                }
                Packet::SubAck(ack) | Packet::UnsubAck(ack) => _ = self.requests.remove(&ack.id),
                _ => {}
            }
        }
    }

    /// Checks a packet from the machine, and notes the answer that it is owed.
    pub fn hear(&mut self, transmit: Transmit<'_>) {
        let (mut bytes, packet) = (Vec::new(), transmit.packet());
        transmit.write(&mut bytes);
        let mut rest = &bytes[..];
        assert_eq!(Decoder::new(transmit.version()).decode(&mut rest), Ok(Some(packet)));
        assert!(rest.is_empty());
        packet.check_sender(self.role, transmit.version()).unwrap();
        assert!(self.greeting.is_none() || transmit.version() == self.version);
        self.check_turn(&packet);

        let greeting = self.greeting.clone();
        let limits = greeting.as_ref().map_or(Properties::EMPTY, |it| it.packet().properties());
        // A server that accepts out of turn may do so after these were made.
        let is_login = matches!(packet.packet_type(), PacketType::Connect | PacketType::Auth);
        if let Some(limit) = limits.maximum_packet_size()
            && self.is_known
            && !(is_login && self.role == Role::Client)
        {
            assert!(bytes.len() <= limit.get() as usize, "{packet} is over {limit} bytes");
        }
        match packet {
            Packet::Publish(publish) => self.check_publish(&publish, limits),
            Packet::Subscribe(_) | Packet::Unsubscribe(_) => {
                let id = packet.id().unwrap();
                let is_free = !self.in_flight.contains(&id) && self.requests.insert(id);
                assert!(is_free || self.was_held, "{packet} has an id that is in use");
            }
            _ => {}
        }
        self.owed.extend(self.answer_to(&packet));
    }

    fn check_turn(&mut self, packet: &Packet<'_>) {
        assert!(!self.has_left, "{packet} follows the last packet");
        match packet {
            Packet::Connect(_) | Packet::ConnAck(_) => {
                assert!(!mem::replace(&mut self.has_greeted, true), "a second {packet}");
                self.has_left = matches!(packet, Packet::ConnAck(it) if it.reason.is_failure());
            }
            Packet::Auth(_) => assert!(self.has_greeted || self.role == Role::Server),
            Packet::Disconnect(_) => {
                assert!(self.has_greeted, "DISCONNECT comes first");
                self.has_left = true;
            }
            _ => assert!(self.has_greeted && self.greeting.is_some(), "{packet} is too early"),
        }
    }

    fn check_publish(&mut self, publish: &Publish<'_>, limits: Properties<'_>) {
        assert!(publish.delivery.qos() <= limits.maximum_qos().unwrap_or(QoS::ExactlyOnce));
        assert!(!publish.retain || limits.retain_available() != Some(false));
        if let Some(id) = publish.delivery.id().filter(|_| !self.was_held) {
            assert!(!self.requests.contains(&id) && self.in_flight.insert(id), "{id} is in use");
            let window = limits.receive_maximum().map_or(u16::MAX, u16::from);
            assert!(self.in_flight.len() <= window.into(), "more than {window} are in flight");
        }
        if let Some(alias) = publish.properties.topic_alias().map(u16::from) {
            assert!(alias <= limits.topic_alias_maximum().unwrap_or(0), "alias {alias}");
            self.aliases.extend(publish.topic.map(|topic| (alias, topic.as_str().to_owned())));
        }
        assert!(self.topic_of(publish).is_some(), "an unknown alias");
    }

    /// The topic of a PUBLISH that was heard, whether it was sent or an alias stands for it.
    pub fn topic_of<'a>(&'a self, publish: &Publish<'a>) -> Option<&'a str> {
        match publish.properties.topic_alias() {
            Some(alias) => self.aliases.get(&alias.get()).map(String::as_str),
            None => publish.topic.map(|topic| topic.as_str()),
        }
    }

    fn answer_to(&self, packet: &Packet<'_>) -> Option<Frame> {
        let (id, results) = (packet.id()?, [ReasonCode::Success; 8]);
        let answer = match packet {
            Packet::Publish(it) if it.delivery.qos() == QoS::AtLeastOnce => {
                Packet::PubAck(Ack::new(id))
            }
            Packet::Publish(_) => Packet::PubRec(Ack::new(id)),
            Packet::PubRec(ack) if ack.reason.is_success() => Packet::PubRel(Ack::new(id)),
            Packet::PubRel(_) => Packet::PubComp(Ack::new(id)),
            Packet::Subscribe(it) => {
                Packet::SubAck(SubAck::new(id, &results[..it.subscriptions.len()]))
            }
            Packet::Unsubscribe(it) => {
                let len = if self.version == Version::V5 { it.filters.len() } else { 0 };
                Packet::UnsubAck(SubAck::new(id, &results[..len]))
            }
            _ => return None,
        };
        Some(Frame::new(&answer, self.version).unwrap())
    }
}
