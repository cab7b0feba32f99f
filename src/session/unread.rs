use alloc::boxed::Box;
use alloc::collections::VecDeque;

use super::outbox::Outgoing;
use super::{Accepted, EndpointEvent, FailureCause, Message, Outcome, Receipt, Received, Ticket};
use super::{give_back_memory, outcome};
use crate::store::{Journal, Kind};

/// The events that the caller has not taken.
pub(crate) struct Unread<E> {
    events: VecDeque<Waiting<E>>,
    /// The memory of those that are not outcomes.
    pub(super) bytes: usize,
    pub(super) outcomes: usize,
}

/// The two events of every message wait in a plain form. They become the owner's large enum only
/// in the caller's loop, where the optimiser takes it apart again.
#[repr(usize)]
enum Waiting<E> {
    Accepted(Ticket, Accepted),
    Message(Received),
    Other(Box<E>),
}

impl<E> Default for Unread<E> {
    fn default() -> Self {
        Self { events: VecDeque::new(), bytes: 0, outcomes: 0 }
    }
}

impl<E: EndpointEvent> Unread<E> {
    const OVERHEAD: usize = size_of::<Waiting<E>>();

    pub(crate) fn push(&mut self, event: E) {
        match event.outcome() {
            Some(_) => self.outcomes += 1,
            None => self.bytes += Self::OVERHEAD + event.heap_size(),
        }
        self.events.push_back(Waiting::Other(Box::new(event)));
    }

    #[inline(always)]
    pub(super) fn push_message(&mut self, received: Received) {
        self.bytes += Self::OVERHEAD + received.heap_size();
        self.events.push_back(Waiting::Message(received));
    }

    #[inline(always)]
    pub(super) fn push_accepted(&mut self, ticket: Ticket, accepted: Accepted) {
        self.outcomes += 1;
        self.events.push_back(Waiting::Accepted(ticket, accepted));
    }

    /// Puts the events of `later` after these.
    pub(crate) fn append(&mut self, mut later: Self) {
        self.events.append(&mut later.events);
        (self.bytes, self.outcomes) = (self.bytes + later.bytes, self.outcomes + later.outcomes);
    }

    /// Forgets all but the messages and outcomes, which do not end with their connection.
    pub(crate) fn keep_lasting(&mut self) {
        self.events.retain(|waiting| match waiting {
            Waiting::Other(event) if event.outcome().is_none() => {
                self.bytes -= Self::OVERHEAD + event.heap_size();
                false
            }
            _ => true,
        });
    }

    /// The receipt of the next event, which then has none.
    #[inline]
    pub(crate) fn take_next_receipt(&mut self) -> Option<Receipt> {
        match self.events.front_mut()? {
            Waiting::Message(received) => received.receipt.take(),
            _ => None,
        }
    }

    /// The ticket of the next event, if that is an outcome that a durable endpoint records.
    pub(super) fn next_recorded_outcome(&self) -> Option<Ticket> {
        match self.events.front()? {
            Waiting::Accepted(ticket, Accepted::Acknowledged(_)) => Some(*ticket),
            Waiting::Other(event) => event.outcome().map(|(ticket, _)| ticket),
            _ => None,
        }
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.events.is_empty()
    }

    #[inline(always)]
    pub(crate) fn pop(&mut self) -> Option<E> {
        give_back_memory(&mut self.events);
        Some(match self.events.pop_front()? {
            Waiting::Accepted(ticket, accepted) => {
                self.outcomes -= 1;
                E::published(ticket, Ok(accepted))
            }
            Waiting::Message(received) => {
                self.bytes -= Self::OVERHEAD + received.heap_size();
                E::message(received)
            }
            Waiting::Other(event) => {
                self.count_out(&event);
                *event
            }
        })
    }

    fn count_out(&mut self, event: &E) {
        match event.outcome() {
            Some(_) => self.outcomes -= 1,
            None => self.bytes -= Self::OVERHEAD + event.heap_size(),
        }
    }

    /// Reports that the peer took a message. Like a failure, that stays recorded until the caller
    /// has taken it.
    #[inline(always)]
    pub(super) fn succeed(&mut self, ticket: Ticket, accepted: Accepted, journal: &mut Journal) {
        journal.put(Kind::Outcome.key(ticket.0), |out| outcome::save(&Ok(accepted), out));
        self.push_accepted(ticket, accepted);
    }

    pub(super) fn fail(&mut self, item: Outgoing, cause: FailureCause, journal: &mut Journal) {
        self.fail_with(item, journal, |message| cause.with(message));
    }

    #[cold]
    pub(super) fn fail_with(
        &mut self,
        item: Outgoing,
        journal: &mut Journal,
        failure: impl FnOnce(Option<Message>) -> Outcome,
    ) {
        let is_recorded = item.is_recorded(journal);
        let outcome = failure(item.message);
        if is_recorded {
            journal.put(Kind::Outcome.key(item.ticket.0), |out| outcome::save(&outcome, out));
        }
        self.push(E::published(item.ticket, outcome));
    }
}
