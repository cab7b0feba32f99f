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
    /// The DUP flag. At QoS 1 it warns that you may have seen the message before.
    pub dup: bool,
    pub(super) subscription_ids: SubscriptionIds,
}

impl Received {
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
pub struct Receipt {
    pub(super) serial: u64,
    pub(super) id: PacketId,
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
