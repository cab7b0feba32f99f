//! One message for one recipient, and the terms on which it gets it.

use core::num::NonZeroU64;

use super::arena::Key;
use super::groups::GroupId;
use super::routes::Wish;
use crate::Instant;
use crate::session::{Message, Queued, SubscriptionIds};
use crate::wire::QoS;

/// What an entry counts for against the limit on all queues.
pub(super) const ENTRY_COST: usize = 64;

/// How a recipient gets a message.
pub(super) struct Terms {
    pub(super) qos: QoS,
    pub(super) retain: bool,
    pub(super) details: Details,
}

/// The terms that most entries do without. They are kept beside the held messages.
#[derive(Clone)]
pub(super) struct Details {
    pub(super) subscription_ids: SubscriptionIds,
    /// The group that chose this recipient, and takes the message back if it cannot have it.
    pub(super) group: Option<GroupId>,
}

impl Terms {
    /// At QoS 0, with nothing added.
    pub(super) const PLAIN: Self =
        Self { qos: QoS::AtMostOnce, retain: false, details: Details::NONE };

    /// Widens the terms by one more subscription that matches `message`.
    #[inline]
    pub(super) fn include(&mut self, Wish { options, id }: Wish, message: &Message) {
        self.qos = self.qos.max(options.qos.min(message.qos()));
        self.retain |= options.retain_as_published & message.retain();
        if let Some(id) = id {
            self.details.subscription_ids.push(id);
        }
    }
}

impl Details {
    pub(super) const NONE: Self =
        Self { subscription_ids: SubscriptionIds::new_const(), group: None };

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.subscription_ids.is_empty() && self.group.is_none()
    }
}

/// It is four words with no padding, because it is moved several times for each delivery.
pub(super) struct Entry {
    /// Rises from entry to entry. It names the entry in the records.
    pub(super) serial: u64,
    pub(super) expires: Instant,
    pub(super) held: Key,
    pub(super) size: u32,
    pub(super) marks: Marks,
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

/// An entry's [`Terms`] in one word: flags in the low half, and the key of any details above.
#[derive(Clone, Copy)]
pub(super) struct Marks(NonZeroU64);

impl Marks {
    const QOS_SHIFT: u32 = 1;
    const RETAIN: u64 = 1 << 3;
    const RECORDED: u64 = 1 << 4;
    const HAS_DETAILS: u64 = 1 << 5;

    #[inline]
    pub(super) fn new(terms: &Terms, details: Option<Key>, is_recorded: bool) -> Self {
        Self(
            NonZeroU64::MIN
                | (u64::from(u8::from(terms.qos)) << Self::QOS_SHIFT)
                | if terms.retain { Self::RETAIN } else { 0 }
                | if is_recorded { Self::RECORDED } else { 0 }
                | details.map_or(0, |key| Self::HAS_DETAILS | (u64::from(key) << 32)),
        )
    }

    #[inline]
    pub(super) fn qos(self) -> QoS {
        match (self.0.get() >> Self::QOS_SHIFT) & 3 {
            0 => QoS::AtMostOnce,
            1 => QoS::AtLeastOnce,
            _ => QoS::ExactlyOnce,
        }
    }

    #[inline]
    pub(super) fn retain(self) -> bool {
        self.0.get() & Self::RETAIN != 0
    }

    #[inline]
    pub(super) fn is_recorded(self) -> bool {
        self.0.get() & Self::RECORDED != 0
    }

    #[inline]
    pub(super) fn details(self) -> Option<Key> {
        (self.0.get() & Self::HAS_DETAILS != 0).then_some((self.0.get() >> 32) as Key)
    }
}
