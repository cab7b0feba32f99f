//! The messages that the broker holds, each once, however many entries refer to it.

use core::num::NonZeroU64;

use bytes::BufMut;

use super::arena::{Arena, Key};
use super::entry::{Details, ENTRY_COST, Entry, Marks, Terms};
use super::groups::GroupId;
use crate::Instant;
use crate::session::{Message, Queued};
use crate::store::{Journal, Kind, Put};
use crate::wire::{QoS, SubscriptionId};

pub(super) struct Held {
    pub(super) message: Message,
    pub(super) expires: Instant,
    /// Its name in the records, which also gives the order of publication.
    pub(super) serial: u64,
    entries: usize,
    /// Other users: the retained store, and a publication while it is routed.
    pins: u32,
    /// The recorded entries and retained values that refer to it. It is recorded while any do.
    recorded_users: u32,
}

#[derive(Default)]
pub(super) struct HeldMessages {
    messages: Arena<Held>,
    details: Arena<Details>,
    /// Of the messages that have entries, and of the entries.
    pub(super) queued_bytes: usize,
}

impl HeldMessages {
    pub(super) fn len(&self) -> usize {
        self.messages.len()
    }

    #[inline]
    pub(super) fn get(&self, key: Key) -> &Held {
        &self.messages[key]
    }

    #[inline]
    pub(super) fn message(&self, entry: &Entry) -> &Message {
        &self.messages[entry.held].message
    }

    #[inline]
    pub(super) fn subscription_ids(&self, entry: &Entry) -> &[SubscriptionId] {
        entry.marks.details().map_or(&[], |key| &self.details[key].subscription_ids)
    }

    /// The group that chose an entry's recipient.
    pub(super) fn group(&self, entry: &Entry) -> Option<GroupId> {
        self.details[entry.marks.details()?].group
    }

    /// Holds a message, pinned once.
    #[inline]
    pub(super) fn insert(&mut self, message: Message, expires: Instant, serial: u64) -> Key {
        self.messages.insert(Held {
            message,
            expires,
            serial,
            entries: 0,
            pins: 1,
            recorded_users: 0,
        })
    }

    pub(super) fn pin(&mut self, key: Key) {
        self.messages[key].pins += 1;
    }

    #[inline]
    pub(super) fn unpin(&mut self, key: Key) {
        let held = &mut self.messages[key];
        held.pins -= 1;
        if held.pins == 0 && held.entries == 0 {
            self.messages.remove(key);
        }
    }

    /// Makes an entry. It is recorded as waiting for `owner` if there is one, and QoS asks for it.
    #[inline(always)]
    pub(super) fn add_entry(
        &mut self,
        key: Key,
        terms: &Terms,
        owner: Option<NonZeroU64>,
        journal: &mut Journal,
    ) -> Entry {
        let serial = journal.next_serial();
        let owner = owner.filter(|_| terms.qos != QoS::AtMostOnce);
        if let Some(owner) = owner {
            self.record_entry(key, serial, terms, owner, journal);
        }
        self.count_entry(key, serial, terms, owner.is_some())
    }

    #[inline(always)]
    fn count_entry(&mut self, key: Key, serial: u64, terms: &Terms, is_recorded: bool) -> Entry {
        let details = (!terms.details.is_empty()).then(|| self.add_details(&terms.details));
        let held = &mut self.messages[key];
        let size = held.message.size();
        self.queued_bytes += ENTRY_COST + if held.entries == 0 { size } else { 0 };
        held.entries += 1;
        let marks = Marks::new(terms, details, is_recorded);
        Entry { serial, expires: held.expires, held: key, size: size as u32, marks }
    }

    #[inline(never)]
    fn add_details(&mut self, details: &Details) -> Key {
        self.details.insert(details.clone())
    }

    fn record_entry(
        &mut self,
        key: Key,
        serial: u64,
        terms: &Terms,
        owner: NonZeroU64,
        journal: &mut Journal,
    ) {
        self.add_recorded_user(key, journal);
        let Terms { qos, retain, details: Details { subscription_ids, group } } = terms;
        journal.put(Kind::Queued.key(serial), |out| {
            out.put_u64(owner.get());
            out.put_u64(self.messages[key].serial);
            out.put_u64(group.map_or(0, NonZeroU64::get));
            out.put_slice(&[u8::from(*qos), u8::from(*retain)]);
            subscription_ids.iter().for_each(|&id| out.put_subscription_id(Some(id)));
        });
    }

    /// Makes an entry that the store has already.
    pub(super) fn restore_entry(&mut self, key: Key, serial: u64, terms: &Terms) -> Entry {
        self.restore_recorded_user(key);
        self.count_entry(key, serial, terms, true)
    }

    #[inline(always)]
    pub(super) fn remove_entry(&mut self, entry: Entry, journal: &mut Journal) {
        if entry.marks.is_recorded() {
            journal.delete(Kind::Queued.key(entry.serial));
            self.remove_recorded_user(entry.held, journal);
        }
        if let Some(details) = entry.marks.details() {
            self.details.remove(details);
        }
        let held = &mut self.messages[entry.held];
        held.entries -= 1;
        self.queued_bytes -= ENTRY_COST + if held.entries == 0 { entry.size() } else { 0 };
        if held.entries == 0 && held.pins == 0 {
            self.messages.remove(entry.held);
        }
    }

    pub(super) fn add_recorded_user(&mut self, key: Key, journal: &mut Journal) {
        let held = &mut self.messages[key];
        held.recorded_users += 1;
        if held.recorded_users == 1 {
            held.message.record(held.serial, held.expires, journal);
        }
    }

    pub(super) fn restore_recorded_user(&mut self, key: Key) {
        self.messages[key].recorded_users += 1;
    }

    pub(super) fn remove_recorded_user(&mut self, key: Key, journal: &mut Journal) {
        let held = &mut self.messages[key];
        held.recorded_users -= 1;
        if held.recorded_users == 0 {
            journal.delete(Kind::Message.key(held.serial));
        }
    }
}
