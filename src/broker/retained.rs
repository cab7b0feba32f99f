//! The retained messages, in topic order, and the search that a new subscription makes in them.

use alloc::collections::BTreeMap;
use alloc::sync::Arc;
use alloc::vec::Vec;
use core::borrow::Borrow;
use core::cmp::Ordering;
use core::ops::Bound;

use super::arena::Key;
use super::timers::Alarm;
use crate::Instant;
use crate::session::Message;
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
        message.payload().is_empty()
            || (self.len() < max_messages && is_within(0))
            || (self.values.get_key_value(message.topic().as_bytes()))
                .is_some_and(|(old, _)| is_within(old.0.size()) || message.size() <= old.0.size())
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
            let (key, value) = self
                .values
                .range::<[u8], _>((Bound::Included(&from[..]), Bound::Unbounded))
                .next()?;
            topic_into(key.0.topic(), from);
            if filter.matches(key.0.topic()) {
                return Some((&key.0, value));
            }
            skip_mismatches(filter, key.0.topic().as_bytes(), from)?;
        }
    }
}

fn topic_into(topic: TopicName<'_>, from: &mut Vec<u8>) {
    from.clear();
    from.extend_from_slice(topic.as_bytes());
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
            from.extend(is_before_children.then_some(b'/'));
            return Some(());
        }
        matched += level.len() + 1;
    }
    // Nothing more under the matching levels can match.
    from.truncate(matched.checked_sub(1)?);
    from.push(b'/' + 1);
    Some(())
}
