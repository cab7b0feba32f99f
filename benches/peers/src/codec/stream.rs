//! Samples as bytes, written without any of the codecs under test.

use bytes::BufMut;

use super::values::{Digest, Field, Values};
use crate::workload::*;

/// The input of one race, and what a codec must find in it.
pub struct Stream {
    pub protocol: Protocol,
    pub samples: Vec<Sample>,
    pub bytes: Vec<u8>,
    pub digest: Digest,
}

impl Stream {
    pub fn new(protocol: Protocol, samples: Vec<Sample>) -> Self {
        let mut bytes = Vec::new();
        let mut digest = Digest::default();
        for sample in &samples {
            let mut body = Body { protocol, bytes: Vec::new(), digest: &mut digest };
            bytes.push(body.packet(sample));
            put_sized(&mut bytes, &body.bytes);
        }
        Self { protocol, samples, bytes, digest }
    }
}

/// The sizes of the header and of the whole first packet, once all of it is there. For codecs that
/// leave framing to their caller; it checks nothing.
#[inline(always)]
pub fn frame(input: &[u8]) -> Option<(usize, usize)> {
    let mut remaining = 0;
    for at in 1..5 {
        let byte = *input.get(at)?;
        remaining |= usize::from(byte & 0x7F) << (7 * (at - 1));
        if byte < 0x80 {
            let size = at + 1 + remaining;
            return (size <= input.len()).then_some((at + 1, size));
        }
    }
    None
}

fn put_sized(out: &mut Vec<u8>, content: &[u8]) {
    let mut length = content.len();
    while length > 0x7F {
        out.push(length as u8 | 0x80);
        length >>= 7;
    }
    out.push(length as u8);
    out.put_slice(content);
}

/// Writes what follows the fixed header, and notes each value in the digest.
struct Body<'a> {
    protocol: Protocol,
    bytes: Vec<u8>,
    digest: &'a mut Digest,
}

impl Body<'_> {
    /// Returns the packet's first byte.
    fn packet(&mut self, sample: &Sample) -> u8 {
        match sample {
            Sample::Connect(login) => {
                self.connect(login);
                CONNECT << 4
            }
            Sample::Publish { id, message } => {
                self.digest.packet(PUBLISH, *id);
                self.message(message);
                self.prefixed(&message.topic);
                self.id(*id);
                self.properties(&message.properties);
                self.bytes.put_slice(&message.payload);
                PUBLISH << 4 | message.qos << 1 | u8::from(message.retain)
            }
            Sample::Subscribe { id, filters } => {
                self.digest.packet(SUBSCRIBE, *id);
                self.id(*id);
                self.properties(&[]);
                for (filter, qos) in filters {
                    self.digest.filter(filter.as_bytes(), *qos);
                    self.prefixed(filter);
                    self.bytes.push(*qos);
                }
                SUBSCRIBE << 4 | 2
            }
            Sample::Unsubscribe { id, filter } => {
                self.digest.packet(UNSUBSCRIBE, *id);
                self.id(*id);
                self.properties(&[]);
                self.prefixed(filter);
                UNSUBSCRIBE << 4 | 2
            }
            &Sample::Plain { kind, id } => {
                self.digest.packet(kind, id);
                self.id(id);
                self.bytes.put_slice(match kind {
                    CONNACK => b"\0\0\x03\x21\0\x20",
                    SUBACK | UNSUBACK | DISCONNECT => b"\0\0",
                    AUTH => b"\x18\x08\x15\0\x05SCRAM",
                    _ => b"",
                });
                kind << 4 | if kind == PUBREL { 2 } else { 0 }
            }
        }
    }

    fn connect(&mut self, login: &Login) {
        self.digest.connect(login.client_id.as_bytes(), login.keep_alive, login.clean);
        let will = |will: &Message| 4 | will.qos << 3 | u8::from(will.retain) << 5;
        self.prefixed("MQTT");
        self.bytes.push(if self.protocol == Protocol::V5 { 5 } else { 4 });
        self.bytes.push(
            u8::from(login.clean) << 1
                | login.will.as_ref().map_or(0, will)
                | login.credentials.as_ref().map_or(0, |_| 0xC0),
        );
        self.bytes.put_u16(login.keep_alive);
        self.properties(&login.properties);
        self.prefixed(&login.client_id);
        if let Some(will) = &login.will {
            self.message(will);
            self.properties(&will.properties);
            self.prefixed(&will.topic);
            self.prefixed(&will.payload);
        }
        if let Some((user, password)) = &login.credentials {
            self.text(Field::UserName, user);
            self.text(Field::Password, password);
        }
    }

    fn properties(&mut self, properties: &[Property]) {
        let before = std::mem::take(&mut self.bytes);
        for property in properties {
            match property {
                Property::MessageExpiry(n) => self.tag(0x02).u32(Field::MessageExpiry, *n),
                Property::ContentType(text) => self.tag(0x03).text(Field::ContentType, text),
                Property::ResponseTopic(text) => self.tag(0x08).text(Field::ResponseTopic, text),
                Property::CorrelationData(data) => self.tag(0x09).text(Field::Correlation, data),
                Property::SessionExpiry(n) => self.tag(0x11).u32(Field::SessionExpiry, *n),
                Property::ReceiveMaximum(n) => self.tag(0x21).u16(Field::ReceiveMaximum, *n),
                Property::TopicAlias(n) => self.tag(0x23).u16(Field::TopicAlias, *n),
                Property::MaximumPacketSize(n) => self.tag(0x27).u32(Field::MaximumPacketSize, *n),
                Property::User(name, value) => {
                    self.tag(0x26).text(Field::UserKey, name);
                    self.text(Field::UserValue, value);
                }
            }
        }
        let block = std::mem::replace(&mut self.bytes, before);
        if self.protocol == Protocol::V5 {
            put_sized(&mut self.bytes, &block);
        }
    }

    fn message(&mut self, message: &Message) {
        self.digest.message(&message.topic, &message.payload, message.qos, message.retain);
    }

    fn id(&mut self, id: u16) {
        if id != 0 {
            self.bytes.put_u16(id);
        }
    }

    fn tag(&mut self, identifier: u8) -> &mut Self {
        self.bytes.push(identifier);
        self
    }

    fn u16(&mut self, field: Field, value: u16) {
        self.digest.number(field, Some(value));
        self.bytes.put_u16(value);
    }

    fn u32(&mut self, field: Field, value: u32) {
        self.digest.number(field, Some(value));
        self.bytes.put_u32(value);
    }

    fn text(&mut self, field: Field, value: impl AsRef<[u8]>) {
        self.digest.bytes(field, Some(&value));
        self.prefixed(value);
    }

    fn prefixed(&mut self, value: impl AsRef<[u8]>) {
        self.bytes.put_u16(value.as_ref().len() as u16);
        self.bytes.put_slice(value.as_ref());
    }
}
