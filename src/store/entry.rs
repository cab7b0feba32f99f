//! One key and its value. `docs/durability.md` gives the layout of each kind.

use alloc::vec::Vec;

use bytes::{Buf, BufMut};

use super::{FORMAT_VERSION, StoreError};
use crate::Instant;
use crate::packet::SubscriptionOptions;
use crate::topic::TopicFilter;
use crate::wire::{QoS, ReasonCode, SubscriptionId, Text, Version};

/// What an entry describes. The numbers are stored, so they never change.
#[derive(Clone, Copy)]
pub(crate) enum Kind {
    Clock = 0,
    Session = 1,
    Subscription = 2,
    Message = 3,
    Queued = 4,
    Flight = 5,
    Received = 6,
    Outcome = 7,
    Retained = 8,
    Will = 9,
    Group = 10,
    Cursor = 11,
}

pub(super) const KEY_LEN: usize = 11;

/// A kind, a serial number and, for [`Kind::Received`], a packet id. Keys sort in that order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Key(pub(super) [u8; KEY_LEN]);

impl Kind {
    pub(crate) fn key(self, serial: u64) -> Key {
        self.key_with(serial, 0)
    }

    pub(crate) fn key_with(self, serial: u64, part: u16) -> Key {
        let mut key = [self as u8; KEY_LEN];
        key[1..9].copy_from_slice(&serial.to_be_bytes());
        key[9..].copy_from_slice(&part.to_be_bytes());
        Key(key)
    }
}

impl Key {
    pub(crate) fn serial(self) -> u64 {
        (&self.0[1..]).get_u64()
    }

    pub(crate) fn part(self) -> u16 {
        (&self.0[9..]).get_u16()
    }
}

/// Appends a change: the key, the value's length, and the value with its version and checksum.
pub(super) fn write_change(
    out: &mut Vec<u8>,
    key: Key,
    live: bool,
    body: impl FnOnce(&mut Vec<u8>),
) {
    out.put_slice(&key.0);
    out.put_u32(0);
    let start = out.len();
    out.put_slice(&[FORMAT_VERSION, live.into()]);
    body(out);
    let checksum = checksum(&key.0, &out[start..]);
    out.put_u32(checksum);
    let len = (out.len() - start) as u32;
    out[start - 4..start].copy_from_slice(&len.to_be_bytes());
}

/// Takes a change from the front of `bytes`: its key and its unchecked value.
pub(super) fn split_change<'a>(bytes: &mut &'a [u8]) -> Option<(&'a [u8], &'a [u8])> {
    let key = bytes.split_off(..KEY_LEN)?;
    let len = bytes.try_get_u32().ok()?;
    Some((key, bytes.split_off(..len as usize)?))
}

/// The body of a value that was checked, or `None` for a deletion.
pub(super) fn body(value: &[u8]) -> Option<&[u8]> {
    match value {
        [_, 1, body @ .., _, _, _, _] => Some(body),
        _ => None,
    }
}

/// Checks a stored key and value.
pub(super) fn check(key: &[u8], value: &[u8]) -> Result<Key, StoreError> {
    let (content, stored) =
        value.split_last_chunk().ok_or(StoreError::Damaged("a value is too short"))?;
    if checksum(key, content) != u32::from_be_bytes(*stored) {
        return Err(StoreError::Damaged("a checksum does not match"));
    }
    match content {
        [version, ..] if *version > FORMAT_VERSION => Err(StoreError::NewerFormat(*version)),
        [FORMAT_VERSION, 0 | 1, ..] => match <[u8; KEY_LEN]>::try_from(key) {
            Ok(key) if key[0] <= Kind::Cursor as u8 => Ok(Key(key)),
            _ => Err(StoreError::Damaged("a key is of no known kind")),
        },
        _ => Err(StoreError::Damaged("a value has no valid header")),
    }
}

fn checksum(key: &[u8], content: &[u8]) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(key);
    hasher.update(content);
    hasher.finalize()
}

/// Writes the fields that [`Fields`] reads.
pub(crate) trait Put: BufMut {
    fn put_instant(&mut self, instant: Instant) {
        self.put_u64(instant.as_nanos());
    }

    fn put_text(&mut self, text: impl AsRef<[u8]>) {
        self.put_u16(text.as_ref().len() as u16);
        self.put_slice(text.as_ref());
    }

    fn put_optional_text(&mut self, text: Option<&str>) {
        self.put_u8(text.is_some().into());
        self.put_text(text.unwrap_or_default());
    }

    fn put_subscription_id(&mut self, id: Option<SubscriptionId>) {
        self.put_u32(id.map_or(0, SubscriptionId::get));
    }
}

impl Put for Vec<u8> {}

/// Reads the body of an entry. A checksum is no proof of sense, so every field is validated.
pub(crate) struct Fields<'a>(pub(crate) &'a [u8]);

const INVALID: StoreError = StoreError::Damaged("an entry has an invalid field");

impl<'a> Fields<'a> {
    pub(crate) fn valid<T, E>(result: Result<T, E>) -> Result<T, StoreError> {
        result.map_err(|_| INVALID)
    }

    pub(crate) fn u8(&mut self) -> Result<u8, StoreError> {
        Ok(self.0.try_get_u8()?)
    }

    pub(crate) fn u16(&mut self) -> Result<u16, StoreError> {
        Ok(self.0.try_get_u16()?)
    }

    pub(crate) fn u32(&mut self) -> Result<u32, StoreError> {
        Ok(self.0.try_get_u32()?)
    }

    pub(crate) fn u64(&mut self) -> Result<u64, StoreError> {
        Ok(self.0.try_get_u64()?)
    }

    /// A number that the machine goes on counting from, so it must be far from overflowing.
    pub(crate) fn counter(&mut self) -> Result<u64, StoreError> {
        let count = self.u64()?;
        if count < 1 << 62 { Ok(count) } else { Err(INVALID) }
    }

    pub(crate) fn bool(&mut self) -> Result<bool, StoreError> {
        Ok(self.u8()? != 0)
    }

    pub(crate) fn instant(&mut self) -> Result<Instant, StoreError> {
        self.u64().map(Instant::from_nanos)
    }

    pub(crate) fn qos(&mut self) -> Result<QoS, StoreError> {
        Self::valid(self.u8()?.try_into())
    }

    pub(crate) fn reason(&mut self) -> Result<ReasonCode, StoreError> {
        ReasonCode::from_code(self.u8()?).ok_or(INVALID)
    }

    pub(crate) fn text(&mut self) -> Result<&'a str, StoreError> {
        let len = self.u16()?;
        let bytes = self.0.split_off(..usize::from(len)).ok_or(INVALID)?;
        let text = Self::valid(str::from_utf8(bytes))?;
        Self::valid(Text::new(text))?;
        Ok(text)
    }

    pub(crate) fn optional_text(&mut self) -> Result<Option<&'a str>, StoreError> {
        let present = self.bool()?;
        let text = self.text()?;
        Ok(present.then_some(text))
    }

    pub(crate) fn filter(&mut self) -> Result<TopicFilter<'a>, StoreError> {
        Self::valid(TopicFilter::new(self.text()?))
    }

    pub(crate) fn options(&mut self) -> Result<SubscriptionOptions, StoreError> {
        Self::valid(SubscriptionOptions::from_byte(self.u8()?, Version::V5))
    }

    pub(crate) fn subscription_id(&mut self) -> Result<Option<SubscriptionId>, StoreError> {
        match self.u32()? {
            0 => Ok(None),
            id => Self::valid(SubscriptionId::new(id)).map(Some),
        }
    }
}
