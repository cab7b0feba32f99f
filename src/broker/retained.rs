//! The retained messages, in topic order, and the search that a new subscription makes in them.

use alloc::collections::BTreeMap;
use alloc::sync::Arc;
use alloc::vec::Vec;
use core::borrow::Borrow;
use core::cmp::Ordering;
use core::ops::Bound;

use super::arena::Key;
use super::timers::{Alarm, Timer};
use super::{Broker, Policy};
use crate::Instant;
use crate::session::Message;
use crate::store::{Kind, Put};
use crate::topic::{Levels, TopicFilter, TopicName};

pub(super) struct Retained {
    pub(super) held: Key,
    pub(super) since: Instant,
    /// The publisher's client id, for No Local.
    pub(super) publisher: Option<Arc<str>>,
    pub(super) alarm: Alarm,
}

/// A message that compares as its topic does, which spares a copy of the topic.
struct ByTopic(Message);

impl Borrow<[u8]> for ByTopic {
    #[inline]
    fn borrow(&self) -> &[u8] {
        self.0.topic().as_bytes()
    }
}

impl Ord for ByTopic {
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.topic().cmp(&other.0.topic())
    }
}

impl PartialOrd for ByTopic {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for ByTopic {
    fn eq(&self, other: &Self) -> bool {
        self.0.topic() == other.0.topic()
    }
}

impl Eq for ByTopic {}

#[derive(Default)]
pub(super) struct RetainedStore {
    values: BTreeMap<ByTopic, Retained>,
    pub(super) bytes: usize,
}

impl RetainedStore {
    pub(super) fn len(&self) -> usize {
        self.values.len()
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (&Message, &Retained)> {
        self.values.iter().map(|(key, value)| (&key.0, value))
    }

    /// Whether retaining `message` stays within the limits, or at least adds nothing.
    pub(super) fn has_room(
        &self,
        message: &Message,
        max_messages: usize,
        max_bytes: usize,
    ) -> bool {
        let is_within = |replaced: usize| self.bytes - replaced + message.size() <= max_bytes;
        if message.payload().is_empty() || (self.len() < max_messages && is_within(0)) {
            return true;
        }
        let old = self.values.get_key_value(message.topic().as_bytes());
        old.is_some_and(|(old, _)| is_within(old.0.size()) || message.size() <= old.0.size())
    }

    /// Adds a value for a topic that has none.
    pub(super) fn insert(&mut self, message: Message, value: Retained) {
        self.bytes += message.size();
        self.values.insert(ByTopic(message), value);
    }

    pub(super) fn remove(&mut self, topic: TopicName<'_>) -> Option<Retained> {
        let (key, value) = self.values.remove_entry(topic.as_bytes())?;
        self.bytes -= key.0.size();
        Some(value)
    }

    /// The first value at or after `from` that matches `filter`. It leaves `from` at that topic.
    pub(super) fn seek(
        &self,
        filter: TopicFilter<'_>,
        from: &mut Vec<u8>,
    ) -> Option<(&Message, &Retained)> {
        loop {
            let rest = (Bound::Included(&from[..]), Bound::Unbounded);
            let (key, value) = self.values.range::<[u8], _>(rest).next()?;
            from.clear();
            from.extend_from_slice(key.0.topic().as_bytes());
            if filter.matches(key.0.topic()) {
                return Some((&key.0, value));
            }
            skip_mismatches(filter, key.0.topic().as_bytes(), from)?;
        }
    }
}

/// Moves `from` just past itself. No topic contains a zero byte.
pub(super) fn step_past(from: &mut Vec<u8>) {
    from.push(0);
}

/// Moves `from`, a copy of `topic`, past all topics that fail to match as that one does.
/// It gives `None` if no later topic can match.
fn skip_mismatches(filter: TopicFilter<'_>, topic: &[u8], from: &mut Vec<u8>) -> Option<()> {
    // `matched` is the length of the levels that match, with the slash after them.
    let (mut levels, mut matched) = (Levels::of(topic), 0);
    for wanted in Levels::of(filter.as_bytes()) {
        let Some(level) = levels.next() else {
            step_past(from);
            return Some(());
        };
        if wanted == b"+" || wanted == b"#" {
            if matched == 0 && level.starts_with(b"$") {
                from.clear();
                from.push(b'$' + 1);
                return Some(());
            }
        } else if wanted != level {
            let rest = &topic[matched..];
            // "a-b" sorts between "a" and "a/b".
            let is_before_children =
                rest.strip_prefix(wanted).is_some_and(|after| after < b"/".as_slice());
            if rest >= wanted && !is_before_children {
                break;
            }
            from.truncate(matched);
            from.extend_from_slice(wanted);
            if is_before_children {
                from.push(b'/');
            }
            return Some(());
        }
        matched += level.len() + 1;
    }
    // Nothing more under the matching levels can match.
    from.truncate(matched.checked_sub(1)?);
    from.push(b'/' + 1);
    Some(())
}

impl<P: Policy> Broker<P> {
    /// Replaces a topic's retained value. An empty payload, or a will that does not fit, only
    /// removes the old one, which is no longer true.
    pub(super) fn retain(&mut self, held: Key, publisher: Option<Arc<str>>, fits: bool) {
        self.unretain(held);
        if fits && !self.held.get(held).message.payload().is_empty() {
            let now = self.clock.now();
            let serial = self.held.get(held).serial;
            self.held.add_recorded_user(held, &mut self.journal);
            self.journal.put(Kind::Retained.key(serial), |out| {
                out.put_instant(now);
                out.put_optional_text(publisher.as_deref());
            });
            self.keep_retained(Retained { held, since: now, publisher, alarm: Alarm::OFF });
        }
    }

    pub(super) fn keep_retained(&mut self, mut value: Retained) {
        self.held.pin(value.held);
        let held = self.held.get(value.held);
        self.timers.set(Timer::Retained(value.held), &mut value.alarm, held.expires);
        self.retained.insert(held.message.clone(), value);
    }

    /// Removes the retained value that has the topic of this held message.
    pub(super) fn unretain(&mut self, held: Key) {
        let Some(mut old) = self.retained.remove(self.held.get(held).message.topic()) else {
            return;
        };
        self.timers.cancel(Timer::Retained(old.held), &mut old.alarm);
        self.journal.delete(Kind::Retained.key(self.held.get(old.held).serial));
        self.held.remove_recorded_user(old.held, &mut self.journal);
        self.held.unpin(old.held);
    }
}
