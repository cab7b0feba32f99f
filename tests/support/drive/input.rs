//! Made-up input for the client and the server-side connection.

use std::time::Duration;

use arbitrary::{Result, Unstructured};
use mqtt_machine::packet::{Ack, Auth, Delivery, Frame, PropertiesBuf, Publish};
use mqtt_machine::session::Transmit;
use mqtt_machine::wire::PacketId;
use mqtt_machine::{Message, Packet, ReasonCode};

use super::peer::Peer;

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

impl Peer {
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

    /// Like [`hear`](Self::hear), for a machine whose messages all came from [`message`].
    pub fn hear_made_up(&mut self, transmit: Transmit<'_>) {
        self.hear(transmit);
        if let Packet::Publish(publish) = transmit.packet() {
            assert_eq!(self.topic_of(&publish), Some(TOPICS[usize::from(publish.payload[0])]));
        }
    }
}
