use alloc::collections::VecDeque;

use super::outbox::Outgoing;
use super::{
    Accepted, EndpointEvent, FailureCause, Message, Outcome, Receipt, Received, Ticket,
    give_back_memory, outcome,
};
use crate::store::{Journal, Kind};
use crate::wire::ReasonCode;

/// The events that the caller has not taken.
///
/// The two events of every message wait in a plain form, and become the owner's large enum only
/// in the caller's loop.
pub(crate) struct Unread<E> {
    order: VecDeque<Next>,
    messages: VecDeque<Received>,
    others: VecDeque<E>,
    /// The memory of those that are not outcomes.
    pub(super) bytes: usize,
    pub(super) outcomes: usize,
}

#[derive(Clone, Copy)]
enum Next {
    Sent(Ticket),
    Acknowledged(Ticket),
    /// Acknowledged with "no matching subscribers".
    Unheard(Ticket),
    /// The first of `messages`.
    Message,
    /// The first of `others`.
    Other,
}

impl<E> Default for Unread<E> {
    fn default() -> Self {
        Self {
            order: VecDeque::new(),
            messages: VecDeque::new(),
            others: VecDeque::new(),
            bytes: 0,
            outcomes: 0,
        }
    }
}

impl<E: EndpointEvent> Unread<E> {
    pub(crate) fn push(&mut self, event: E) {
        match event.outcome() {
            Some(_) => self.outcomes += 1,
            None => self.bytes += size_of::<E>() + event.heap_size(),
        }
        self.others.push_back(event);
        self.order.push_back(Next::Other);
    }

    #[inline(always)]
    pub(super) fn push_message(&mut self, received: Received) {
        self.bytes += size_of::<E>() + received.heap_size();
        self.messages.push_back(received);
        self.order.push_back(Next::Message);
    }

    #[inline(always)]
    pub(super) fn push_accepted(&mut self, ticket: Ticket, accepted: Accepted) {
        self.outcomes += 1;
        self.order.push_back(match accepted {
            Accepted::Sent => Next::Sent(ticket),
            Accepted::Acknowledged(ReasonCode::NoMatchingSubscribers) => Next::Unheard(ticket),
            Accepted::Acknowledged(_) => Next::Acknowledged(ticket),
        });
    }

    /// Puts the events of `later` after these.
    pub(crate) fn append(&mut self, mut later: Self) {
        self.order.append(&mut later.order);
        self.messages.append(&mut later.messages);
        self.others.append(&mut later.others);
        self.bytes += later.bytes;
        self.outcomes += later.outcomes;
    }

    /// Forgets all but the messages and outcomes, which do not end with their connection.
    pub(crate) fn keep_lasting(&mut self) {
        let mut lasts = self.others.iter().map(|event| event.outcome().is_some());
        self.order.retain(|next| !matches!(next, Next::Other) || lasts.next() == Some(true));
        self.others.retain(|event| event.outcome().is_some());
        self.bytes = self.messages.iter().map(|it| size_of::<E>() + it.heap_size()).sum();
    }

    /// The receipt of the next event, which then has none.
    #[inline]
    pub(crate) fn take_next_receipt(&mut self) -> Option<Receipt> {
        match self.order.front()? {
            Next::Message => self.messages.front_mut()?.receipt.take(),
            _ => None,
        }
    }

    /// The ticket of the next event, if that is an outcome that a durable endpoint records.
    pub(super) fn next_recorded_outcome(&self) -> Option<Ticket> {
        match *self.order.front()? {
            Next::Acknowledged(ticket) | Next::Unheard(ticket) => Some(ticket),
            Next::Other => self.others.front()?.outcome().map(|(ticket, _)| ticket),
            Next::Sent(_) | Next::Message => None,
        }
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.order.is_empty()
    }

    #[inline(always)]
    pub(crate) fn pop(&mut self) -> Option<E> {
        let (ticket, accepted) = match self.order.pop_front() {
            Some(Next::Sent(ticket)) => (ticket, Accepted::Sent),
            Some(Next::Acknowledged(ticket)) => {
                (ticket, Accepted::Acknowledged(ReasonCode::Success))
            }
            Some(Next::Unheard(ticket)) => {
                (ticket, Accepted::Acknowledged(ReasonCode::NoMatchingSubscribers))
            }
            Some(Next::Message) => {
                self.bytes -= size_of::<E>() + self.messages.front()?.heap_size();
                return self.messages.pop_front().map(E::message);
            }
            Some(Next::Other) | None => return self.pop_other(),
        };
        self.outcomes -= 1;
        Some(E::published(ticket, Ok(accepted)))
    }

    #[inline(never)]
    fn pop_other(&mut self) -> Option<E> {
        give_back_memory(&mut self.order);
        give_back_memory(&mut self.messages);
        give_back_memory(&mut self.others);
        let event = self.others.pop_front()?;
        match event.outcome() {
            Some(_) => self.outcomes -= 1,
            None => self.bytes -= size_of::<E>() + event.heap_size(),
        }
        Some(event)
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
