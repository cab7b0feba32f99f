use alloc::boxed::Box;
use core::{fmt, iter};

use super::Event;
use crate::Instant;
use crate::session::{AckError, Endpoint, Message, Pending, PublishError, Receipt, Ticket};
use crate::wire::{PacketType, ReasonCode, SubscriptionId, Version};

/// What outlasts a [`Connection`](super::Connection): its waiting messages and open exchanges.
///
/// Keep it under the client id for as long as the session lasts, and pass it to
/// [`resume`](super::Connection::resume). The subscriptions and the will are yours to keep.
pub struct Session(pub(super) Box<Endpoint<Event>>);

impl Session {
    /// Queues a message for when the client is back; see
    /// [`Connection::publish`](super::Connection::publish).
    ///
    /// # Errors
    /// If the queue is full.
    pub fn publish(
        &mut self,
        now: Instant,
        message: Message,
        ids: &[SubscriptionId],
    ) -> Result<Ticket, PublishError> {
        self.0.expire(now);
        self.0.publish(now, message, ids)
    }

    /// The publications that have no outcome yet: those in flight, then those queued.
    pub fn pending(&self) -> impl Iterator<Item = Pending<'_>> {
        self.0.pending()
    }

    /// The events that were not taken from the connection, then the outcomes since.
    pub fn poll_event(&mut self) -> Option<Event> {
        self.0.poll_event()
    }

    /// Acknowledges or refuses a QoS 2 message, for when the client repeats it; see
    /// [`Connection::ack`](super::Connection::ack).
    ///
    /// # Errors
    /// If the receipt is stale, as all at QoS 1 are by now, or the reason is not one of PUBACK's.
    pub fn ack(&mut self, receipt: Receipt, reason: ReasonCode) -> Result<(), AckError> {
        reason.check(PacketType::PubAck, Version::V5)?;
        self.0.ack(receipt, reason, None)
    }

    /// Ends the session, and gives the last events, with an outcome for every open ticket.
    pub fn end(mut self) -> impl Iterator<Item = Event> {
        self.0.lose_session();
        self.0.abandon_queue();
        iter::from_fn(move || self.0.events.pop())
    }
}

impl fmt::Debug for Session {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Session").finish_non_exhaustive()
    }
}
