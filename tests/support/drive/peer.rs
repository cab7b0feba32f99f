//! The other end of one connection. It makes up input, and holds the machine's output to the rules.
//!
//! It learns the limits from the input alone, never from the machine.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use arbitrary::{Result, Unstructured};
use bytes::BytesMut;
use mqtt_machine::packet::{
    Ack, Auth, Delivery, Frame, Properties, PropertiesBuf, Publish, SubAck,
};
use mqtt_machine::session::Transmit;
use mqtt_machine::wire::{PacketId, PacketType, Role};
use mqtt_machine::{Decoder, Message, Packet, QoS, ReasonCode, Version};

const TOPICS: [&str; 4] = ["t", "meter/1", "meter/2", "status/gateway"];
pub const METHOD: &str = "m";

/// A message whose first byte says which topic it was published to.
pub fn message(u: &mut Unstructured<'_>) -> Result<Message> {
    let topic = u.choose_index(TOPICS.len())?;
    let message = Message::new(TOPICS[topic], vec![topic as u8; u.int_in_range(1..=40)?]).unwrap();
    let message = message.with_qos(u.arbitrary()?).with_retain(u.ratio(1, 8)?);
    Ok(match u.int_in_range(0..=15)? {
        secs @ 0..=2 => message.with_expiry(Duration::from_secs(5 * secs)),
        3 => message.with_user_property("k", "v").unwrap(),
        _ => message,
    })
}

/// Limits small enough to be reached, as CONNECT and CONNACK announce them.
pub fn small_limits(u: &mut Unstructured<'_>) -> Result<PropertiesBuf<Vec<u8>>> {
    let mut properties = PropertiesBuf::new(Vec::new());
    if u.arbitrary()? {
        properties.receive_maximum(u.int_in_range(1..=4)?).unwrap();
    }
    if u.ratio(1, 4)? {
        properties.maximum_packet_size(u.int_in_range(1..=90)?).unwrap();
    }
    properties.topic_alias_maximum(u.int_in_range(0..=3)?).unwrap();
    Ok(properties)
}

pub struct Peer {
    pub version: Version,
    /// The machine's role.
    role: Role,
    input: BytesMut,
    /// The CONNECT or successful CONNACK that the machine was given.
    greeting: Option<Frame>,
    /// Whether input had to wait, so that there is no telling when an ack took effect.
    pub was_held: bool,
    /// Whether the machine has read the greeting. A client may leave before it does.
    pub is_known: bool,
    has_greeted: bool,
    has_left: bool,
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

    /// The bytes of a packet, or none if the version cannot carry it.
    pub fn encode(&self, packet: Packet<'_>) -> Vec<u8> {
        Frame::new(&packet, self.version).map_or(Vec::new(), |frame| frame.bytes().to_vec())
    }

    /// Mostly what a sound peer might send, and now and then anything at all.
    pub fn make_up(&mut self, u: &mut Unstructured<'_>) -> Result<Vec<u8>> {
        let id = PacketId::new(u.int_in_range(1..=6)?).unwrap();
        let reason = *u.choose(&[ReasonCode::Success, ReasonCode::QuotaExceeded])?;
        let mut properties = PropertiesBuf::new(Vec::new());
        Ok(match u.int_in_range(0..=31)? {
            0..=15 if !self.owed.is_empty() => {
                let index = u.choose_index(self.owed.len())?;
                self.owed.remove(index).bytes().to_vec()
            }
            0..=24 => {
                let mut publish = Publish::new(u.choose(&TOPICS)?, b"x").unwrap();
                publish.delivery = Delivery::new(u.arbitrary()?, id).with_dup(u.arbitrary()?);
                if u.ratio(1, 8)? {
                    properties.topic_alias(u.int_in_range(1..=2)?).unwrap();
                    publish.topic = u.ratio(3, 4)?.then_some(publish.topic).flatten();
                }
                self.encode(Publish { properties: properties.as_properties(), ..publish }.into())
            }
            25 => self.encode(Packet::PubRel(Ack::new(id))),
            26..=28 => {
                let kind = u.choose(&[Packet::PubAck, Packet::PubRec, Packet::PubComp])?;
                self.encode(kind(Ack { reason, ..Ack::new(id) }))
            }
            29 => {
                use ReasonCode::{ContinueAuthentication, Reauthenticate, Success};
                let reason = *u.choose(&[ContinueAuthentication, Reauthenticate, Success])?;
                let properties = properties.authentication_method(METHOD).unwrap().as_properties();
                self.encode(Packet::Auth(Auth { reason, properties }))
            }
            30 => Frame::arbitrary_in(u, self.version)?.bytes().to_vec(),
            _ => {
                let len = u.int_in_range(0..=12)?.min(u.len());
                u.bytes(len)?.to_vec()
            }
        })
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
                assert!(!std::mem::replace(&mut self.has_greeted, true), "a second {packet}");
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
        let mut topic = publish.topic.map(|topic| topic.as_str().to_owned());
        if let Some(alias) = publish.properties.topic_alias().map(u16::from) {
            assert!(alias <= limits.topic_alias_maximum().unwrap_or(0), "alias {alias}");
            self.aliases.extend(topic.map(|topic| (alias, topic)));
            topic = self.aliases.get(&alias).cloned();
        }
        assert_eq!(topic.as_deref(), Some(TOPICS[usize::from(publish.payload[0])]));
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
