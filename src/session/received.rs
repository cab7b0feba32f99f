use core::num::NonZeroU64;

use smallvec::SmallVec;

use super::Message;
use crate::wire::{Error, PacketId, SubscriptionId};

pub(crate) type SubscriptionIds = SmallVec<[SubscriptionId; 4]>;

/// A message from the peer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Received {
    /// The message, with the QoS and RETAIN flag that it arrived with.
    pub message: Message,
    /// What to acknowledge it with. It is `None` at QoS 0 and under automatic acknowledgement.
    pub receipt: Option<Receipt>,
    /// A whole word, since padding would slow every move of an event.
    pub(super) dup: usize,
    pub(super) subscription_ids: SubscriptionIds,
}

impl Received {
    /// The DUP flag. At QoS 1 it warns that you may have seen the message before.
    pub const fn is_dup(&self) -> bool {
        self.dup != 0
    }

    /// The ids of the subscriptions that it matched.
    pub fn subscription_ids(&self) -> &[SubscriptionId] {
        &self.subscription_ids
    }

    #[inline]
    pub(crate) fn heap_size(&self) -> usize {
        self.message.size() + size_of_val(self.subscription_ids())
    }
}

/// The right to acknowledge one received message, once.
///
/// At QoS 1 it ends with its connection, and the message comes again with a new one. At QoS 2 it
/// lasts as long as the session.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[must_use = "the peer waits for the acknowledgement"]
pub struct Receipt(NonZeroU64);

impl Receipt {
    #[inline]
    pub(super) fn new(serial: u64, id: PacketId) -> Self {
        Self(NonZeroU64::new((serial << 16) | u64::from(id.get())).unwrap_or(NonZeroU64::MIN))
    }

    /// The message's place in the order of arrival.
    #[inline]
    pub(super) fn serial(self) -> u64 {
        self.0.get() >> 16
    }

    #[inline]
    pub(super) fn id(self) -> PacketId {
        PacketId::new(self.0.get() as u16).unwrap_or(PacketId::MIN)
    }
}

/// Why an acknowledgement was not sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum AckError {
    /// The receipt was used already, or its connection or session has ended.
    #[error("the receipt was used already, or has outlived its connection or session")]
    Stale,
    /// The acknowledgement cannot carry that reason. The receipt is still good.
    #[error(transparent)]
    Invalid(#[from] Error),
}
