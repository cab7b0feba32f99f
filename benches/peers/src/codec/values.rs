//! What a decoder read, in a form that all codecs can report.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::hint::black_box;

use crate::workload::CONNECT;

#[derive(Clone, Copy, Hash)]
pub enum Field {
    Kind,
    Id,
    Topic,
    Payload,
    Qos,
    Retain,
    ClientId,
    KeepAlive,
    Clean,
    UserName,
    Password,
    Filter,
    MessageExpiry,
    ContentType,
    ResponseTopic,
    Correlation,
    TopicAlias,
    UserKey,
    UserValue,
    SessionExpiry,
    ReceiveMaximum,
    MaximumPacketSize,
}

/// Takes the fields of one packet after another. A packet opens with `packet` or `connect`; its
/// other fields come in any order.
pub trait Values {
    /// Whether a topic name must be had as `&str`.
    fn wants_str(&self) -> bool {
        false
    }

    fn packet(&mut self, kind: u8, id: u16);
    /// An absent number and 0 are the same.
    fn number(&mut self, field: Field, value: Option<impl Into<u64>>);
    fn bytes(&mut self, field: Field, value: Option<impl AsRef<[u8]>>);

    #[inline(always)]
    fn message(&mut self, topic: impl AsRef<[u8]>, payload: &[u8], qos: u8, retain: bool) {
        self.bytes(Field::Topic, Some(topic));
        self.bytes(Field::Payload, Some(payload));
        self.number(Field::Qos, Some(qos));
        self.number(Field::Retain, Some(retain));
    }

    #[inline(always)]
    fn connect(&mut self, client_id: &[u8], keep_alive: u16, clean: bool) {
        self.packet(CONNECT, 0);
        self.bytes(Field::ClientId, Some(client_id));
        self.number(Field::KeepAlive, Some(keep_alive));
        self.number(Field::Clean, Some(clean));
    }

    #[inline(always)]
    fn credentials(&mut self, user: Option<impl AsRef<[u8]>>, password: Option<impl AsRef<[u8]>>) {
        self.bytes(Field::UserName, user);
        self.bytes(Field::Password, password);
    }

    #[inline(always)]
    fn filter(&mut self, filter: &[u8], qos: u8) {
        self.bytes(Field::Filter, Some(filter));
        self.number(Field::Qos, Some(qos));
    }

    #[inline(always)]
    fn pairs<T: AsRef<[u8]>>(&mut self, pairs: impl IntoIterator<Item = (T, T)>) {
        for (name, value) in pairs {
            self.bytes(Field::UserKey, Some(name));
            self.bytes(Field::UserValue, Some(value));
        }
    }
}

/// A hash of every value of every packet, to check a codec with.
#[derive(Debug, Default, PartialEq)]
pub struct Digest {
    packets: usize,
    sum: u64,
}

impl Digest {
    fn add(&mut self, field: Field, value: impl Hash) {
        let mut hasher = DefaultHasher::new();
        (self.packets, field, value).hash(&mut hasher);
        self.sum = self.sum.wrapping_add(hasher.finish());
    }
}

impl Values for Digest {
    fn packet(&mut self, kind: u8, id: u16) {
        self.packets += 1;
        self.add(Field::Kind, kind);
        self.add(Field::Id, id);
    }

    fn number(&mut self, field: Field, value: Option<impl Into<u64>>) {
        if let Some(value @ 1..) = value.map(Into::into) {
            self.add(field, value);
        }
    }

    fn bytes(&mut self, field: Field, value: Option<impl AsRef<[u8]>>) {
        if let Some(value) = value {
            self.add(field, value.as_ref());
        }
    }
}

/// Uses each value at the least cost that keeps the optimiser from skipping it, to time a codec with.
#[derive(Default)]
pub struct Tally<const STR: bool>(u64);

impl<const STR: bool> Values for Tally<STR> {
    #[inline(always)]
    fn wants_str(&self) -> bool {
        STR
    }

    #[inline(always)]
    fn packet(&mut self, kind: u8, id: u16) {
        self.number(Field::Kind, Some(kind));
        self.number(Field::Id, Some(id));
    }

    #[inline(always)]
    fn number(&mut self, _: Field, value: Option<impl Into<u64>>) {
        self.0 = self.0.wrapping_add(value.map_or(0, Into::into));
    }

    #[inline(always)]
    fn bytes(&mut self, _: Field, value: Option<impl AsRef<[u8]>>) {
        if let Some(value) = value {
            black_box(value.as_ref());
        }
    }
}
