//! Topic aliases. They last for one connection, and each direction has its own.

use alloc::borrow::ToOwned;
use alloc::boxed::Box;
use alloc::collections::BTreeMap;
use alloc::vec::Vec;
use core::mem;
use core::num::NonZeroU16;
use core::ops::RangeInclusive;

use hashbrown::HashTable;

use super::Message;
use crate::packet::Publish;
use crate::seed::{KeyedHash, ShortHash};
use crate::topic::TopicName;
use crate::wire::{Error, ErrorKind, Field, PropertyId};

/// The aliases that the peer has set.
pub(super) struct TheirAliases {
    topics: Option<Box<Topics>>,
    maximum: u16,
}

#[derive(Default)]
struct Topics {
    /// Those of the lowest aliases, which are the ones that peers use.
    low: Vec<Vec<u8>>,
    high: BTreeMap<u16, Vec<u8>>,
}

impl TheirAliases {
    const LOW: usize = 256;

    pub(super) fn new(maximum: u16) -> Self {
        Self { topics: None, maximum }
    }

    /// The topic of a PUBLISH. One that has both a topic and an alias sets that alias.
    #[inline(always)]
    pub(super) fn resolve<'a>(&'a mut self, publish: &Publish<'a>) -> Result<TopicName<'a>, Error> {
        let Some(alias) = publish.properties.topic_alias().map(NonZeroU16::get) else {
            return publish.topic.ok_or(ErrorKind::Empty.in_field(Field::Topic));
        };
        if alias > self.maximum {
            return Err(ErrorKind::AliasOutOfRange(alias).in_property(PropertyId::TopicAlias));
        }
        let known = self.entry(alias);
        match publish.topic {
            Some(topic) => {
                topic.as_bytes().clone_into(known);
                Ok(topic)
            }
            None if known.is_empty() => {
                Err(ErrorKind::UnknownAlias(alias).in_property(PropertyId::TopicAlias))
            }
            None => Ok(TopicName(known)),
        }
    }

    #[inline]
    fn entry(&mut self, alias: u16) -> &mut Vec<u8> {
        let topics = self.topics.get_or_insert_default();
        let index = usize::from(alias) - 1;
        if index >= Self::LOW {
            return topics.high.entry(alias).or_default();
        }
        if index >= topics.low.len() {
            topics.low.resize_with(index + 1, Vec::new);
        }
        &mut topics.low[index]
    }
}

/// The aliases that this end assigns.
#[derive(Default)]
pub(super) struct OurAliases {
    table: Option<Box<Table>>,
    pub(super) maximum: u16,
}

#[derive(Default)]
struct Table {
    entries: Vec<Entry>,
    by_topic: HashTable<u16>,
    misses: u64,
    misses_in_a_row: u64,
}

#[derive(Default)]
struct Entry {
    topic: Vec<u8>,
    hash: ShortHash,
    used: bool,
}

#[derive(Clone, Copy)]
pub(super) enum Alias {
    /// The peer knows it, so the topic can be left out.
    Known(NonZeroU16),
    /// Sending it with the topic sets it.
    New(NonZeroU16),
}

impl OurAliases {
    /// An alias takes three bytes, and a very long topic is not worth the memory.
    const WORTHWHILE: RangeInclusive<usize> = 4..=1024;
    /// A full table offers one alias for reuse per this many misses. More topics than aliases then
    /// cost little, and the table still follows a change in the traffic.
    const MISSES_PER_OFFER: u64 = 32;
    /// After this many misses in a row, a topic is looked up only when an alias is on offer.
    const PATIENCE: u64 = 256;

    #[inline(always)]
    pub(super) fn choose(&mut self, message: &Message, hash: &KeyedHash) -> Option<Alias> {
        if self.maximum == 0 {
            return None;
        }
        let table = self.table.get_or_insert_default();
        if table.misses_in_a_row >= Self::PATIENCE
            && !(table.misses + 1).is_multiple_of(Self::MISSES_PER_OFFER)
        {
            table.misses += 1;
            return None;
        }
        table.choose(message.topic().as_bytes(), hash, self.maximum)
    }
}

impl Table {
    #[inline]
    fn choose(&mut self, topic: &[u8], hash: &KeyedHash, maximum: u16) -> Option<Alias> {
        if !OurAliases::WORTHWHILE.contains(&topic.len()) {
            return None;
        }
        let hash = hash.of(0, topic);
        let alias = |index| NonZeroU16::MIN.saturating_add(index);
        if let Some(&index) =
            self.by_topic.find(hash.wide(), |&at| self.entries[usize::from(at)].topic == topic)
        {
            self.entries[usize::from(index)].used = true;
            self.misses_in_a_row = 0;
            return Some(Alias::Known(alias(index)));
        }
        let index = self.free_index(maximum)?;
        self.set(index, topic, hash);
        Some(Alias::New(alias(index)))
    }

    #[inline]
    fn free_index(&mut self, maximum: u16) -> Option<u16> {
        if self.entries.len() < usize::from(maximum) {
            self.entries.push(Entry::default());
            return Some(self.entries.len() as u16 - 1);
        }
        self.misses += 1;
        self.misses_in_a_row += 1;
        if !self.misses.is_multiple_of(OurAliases::MISSES_PER_OFFER) {
            return None;
        }
        let index = (self.misses / OurAliases::MISSES_PER_OFFER % u64::from(maximum)) as u16;
        let entry = &mut self.entries[usize::from(index)];
        if mem::take(&mut entry.used) {
            return None;
        }
        self.by_topic.find_entry(entry.hash.wide(), |&at| at == index).ok()?.remove();
        Some(index)
    }

    fn set(&mut self, index: u16, topic: &[u8], hash: ShortHash) {
        let entry = &mut self.entries[usize::from(index)];
        topic.clone_into(&mut entry.topic);
        entry.hash = hash;
        self.by_topic
            .insert_unique(hash.wide(), index, |&at| self.entries[usize::from(at)].hash.wide());
    }
}
