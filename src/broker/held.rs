//! The messages that the broker holds, each once, and the entries by which queues refer to them.

use core::num::NonZeroU64;

use bytes::BufMut;

use super::arena::{Arena, Key};
use super::groups::GroupId;
use crate::Instant;
use crate::session::{Message, Queued, SubscriptionIds};
use crate::store::{Journal, Kind, Put};
use crate::wire::QoS;

/// What an entry counts for against the limit on all queues.
pub(super) const ENTRY_COST: usize = 64;

/// One message for one recipient.
pub(super) struct Entry {
    /// Rises from entry to entry. It names the entry in the records.
    pub(super) serial: u64,
    pub(super) held: Key,
    size: u32,
    pub(super) expires: Instant,
    pub(super) terms: Terms,
    pub(super) is_recorded: bool,
}

/// How a recipient gets a message.
#[derive(Clone, Default)]
pub(super) struct Terms {
    pub(super) qos: QoS,
    pub(super) retain: bool,
    pub(super) subscription_ids: SubscriptionIds,
    /// The group that chose this recipient, and takes the message back if it cannot have it.
    pub(super) group: Option<GroupId>,
}

impl Queued for Entry {
    #[inline]
    fn size(&self) -> usize {
        self.size as usize
    }

    #[inline]
    fn expires(&self) -> Instant {
        self.expires
    }
}

pub(super) struct Held {
    pub(super) message: Message,
    pub(super) expires: Instant,
    /// Its name in the records, which also gives the order of publication.
    pub(super) serial: u64,
    entries: u32,
    /// Other users: the retained store, and a publication while it is routed.
    pins: u8,
    /// The recorded entries and retained values that refer to it. It is recorded while there are any.
    recorded_users: u32,
}

#[derive(Default)]
pub(super) struct HeldMessages {
    messages: Arena<Held>,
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
    #[inline]
    pub(super) fn add_entry(
        &mut self,
        key: Key,
        terms: Terms,
        owner: Option<NonZeroU64>,
        journal: &mut Journal,
    ) -> Entry {
        let owner = owner.filter(|_| terms.qos != QoS::AtMostOnce);
        let mut entry = self.count_entry(key, journal.next_serial(), terms);
        if let Some(owner) = owner {
            self.record(&mut entry, owner, journal);
        }
        entry
    }

    #[inline]
    fn count_entry(&mut self, key: Key, serial: u64, terms: Terms) -> Entry {
        let held = &mut self.messages[key];
        let size = held.message.size();
        self.queued_bytes += ENTRY_COST + if held.entries == 0 { size } else { 0 };
        held.entries += 1;
        Entry {
            serial,
            held: key,
            size: size as u32,
            expires: held.expires,
            terms,
            is_recorded: false,
        }
    }

    fn record(&mut self, entry: &mut Entry, owner: NonZeroU64, journal: &mut Journal) {
        entry.is_recorded = true;
        self.add_recorded_user(entry.held, journal);
        let Terms { qos, retain, subscription_ids, group } = &entry.terms;
        journal.put(Kind::Queued.key(entry.serial), |out| {
            out.put_u64(owner.get());
            out.put_u64(self.messages[entry.held].serial);
            out.put_u64(group.map_or(0, NonZeroU64::get));
            out.put_slice(&[u8::from(*qos), u8::from(*retain)]);
            subscription_ids.iter().for_each(|&id| out.put_subscription_id(Some(id)));
        });
    }

    /// Makes an entry that the store has already.
    pub(super) fn restore_entry(&mut self, key: Key, serial: u64, terms: Terms) -> Entry {
        self.restore_recorded_user(key);
        Entry { is_recorded: true, ..self.count_entry(key, serial, terms) }
    }

    #[inline]
    pub(super) fn remove_entry(&mut self, entry: Entry, journal: &mut Journal) {
        if entry.is_recorded {
            journal.delete(Kind::Queued.key(entry.serial));
            self.remove_recorded_user(entry.held, journal);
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
            journal.put(Kind::Message.key(held.serial), |out| {
                out.put_instant(held.expires);
                held.message.save(out);
            });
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
