//! What an [`Outbound`](super::Outbound) asks of the queue that feeds it.

use core::num::NonZeroU64;

use crate::store::Journal;
use crate::wire::QoS;

/// Where the next message comes from.
pub(crate) trait Source {
    type Item;

    fn journal(&mut self) -> &mut Journal;

    /// The QoS of the next message, after getting rid of those that must not be sent.
    fn peek(&mut self) -> Option<QoS>;

    /// Takes the message that [`peek`](Self::peek) saw.
    fn take(&mut self) -> Option<Cargo<Self::Item>>;

    /// Takes it as one at QoS 0, which is in no table, and keeps it while it is written.
    fn take_once(&mut self);

    /// Whether the present peer takes a message that went in flight earlier.
    fn still_fits(&mut self, item: &Self::Item) -> bool;

    fn has_expired(&self, item: &Self::Item) -> bool;

    /// Gets rid of a message that does not fit, or has expired.
    fn discard(&mut self, item: Self::Item);
}

/// A message that is about to go in flight.
pub(crate) struct Cargo<T> {
    pub(crate) item: T,
    pub(crate) size: usize,
    /// The serial number to record its progress under, if it is durable.
    pub(crate) key: Option<NonZeroU64>,
}
