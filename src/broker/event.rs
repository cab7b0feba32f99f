use alloc::collections::VecDeque;
use alloc::sync::Arc;
use core::mem;

use super::ConnectionId;
use crate::packet::SubscriptionOptions;
use crate::server::CloseCause;
use crate::session::{Message, give_back_memory};
use crate::wire::ReasonCode;

/// What a [`Broker`](super::Broker) has to tell its host. None of these needs an answer.
///
/// Client ids and filters are a peer's text: print them with `{:?}`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Event {
    /// A login was accepted.
    Connected {
        /// The connection.
        connection: ConnectionId,
        /// Its session.
        client_id: Arc<str>,
        /// Whether that session existed before.
        resumed: bool,
    },
    /// A connection ended. Every successful `handle_open` leads to exactly one of these.
    Closed {
        /// The connection.
        connection: ConnectionId,
        /// Its session, if its login was accepted.
        client_id: Option<Arc<str>>,
        /// Why.
        cause: CloseCause,
    },
    /// A subscription was made or replaced.
    Subscribed {
        /// The session.
        client_id: Arc<str>,
        /// The filter.
        filter: Arc<str>,
        /// The options in force.
        options: SubscriptionOptions,
    },
    /// A client ended a subscription.
    Unsubscribed {
        /// The session.
        client_id: Arc<str>,
        /// The filter.
        filter: Arc<str>,
    },
    /// A session ended, and its subscriptions with it.
    SessionEnded {
        /// The session.
        client_id: Arc<str>,
        /// Why.
        cause: EndCause,
        /// How many messages ended with it.
        undelivered: usize,
    },
    /// A client's message was refused, and reached nobody.
    Refused {
        /// The publisher.
        client_id: Arc<str>,
        /// The message.
        message: Message,
        /// Why.
        reason: ReasonCode,
    },
    /// An accepted message will not reach one of its recipients.
    Dropped {
        /// Which.
        recipient: Recipient,
        /// The message, as it was published.
        message: Message,
        /// Why.
        cause: DropCause,
    },
    /// This many events were discarded, because those before them were not taken.
    Missed(u64),
}

/// Why a session ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum EndCause {
    /// Its lifetime ran out. With none, that is when its connection ends.
    Expired,
    /// A client with its id asked for a clean start.
    Replaced,
    /// The host ended it.
    ByHost,
}

/// Where a message was bound.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Recipient {
    /// The session with this client id.
    Session(Arc<str>),
    /// The shared subscription with this filter.
    Group(Arc<str>),
    /// The store of retained messages.
    Retained,
}

/// Why a message was dropped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DropCause {
    /// There was no room.
    Full,
    /// Its expiry passed.
    Expired,
    /// It is over the client's Maximum Packet Size.
    TooLarge,
    /// The client answered it with this refusal.
    Refused(ReasonCode),
    /// The policy lets no member of the group see it.
    Denied,
    /// The last member left the group.
    GroupEnded,
}

/// What a broker holds now, and what it has done since it was made.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counters {
    /// Connections, at any stage.
    pub connections: usize,
    /// Sessions, connected or not.
    pub sessions: usize,
    /// Subscriptions of all sessions.
    pub subscriptions: usize,
    /// Shared subscriptions that have a member.
    pub groups: usize,
    /// Nodes in the tree of filters.
    pub filter_nodes: usize,
    /// Timers that are set.
    pub timers: usize,
    /// Retained messages.
    pub retained_messages: usize,
    /// Their bytes.
    pub retained_bytes: usize,
    /// Distinct messages that are queued, in flight or retained.
    pub held_messages: usize,
    /// The bytes that [`Config::max_queued_bytes`](super::Config::max_queued_bytes) limits.
    pub queued_bytes: usize,
    /// Publications accepted, wills and the host's included.
    pub accepted: u64,
    /// Publications refused.
    pub refused: u64,
    /// PUBLISH packets sent, replays included.
    pub sent: u64,
    /// Messages dropped, counted for each recipient.
    pub dropped: u64,
}

/// The events that the host has not taken, within a bound on their memory.
pub(super) struct Events {
    /// Each with the memory that it was charged.
    queue: VecDeque<(Event, usize)>,
    bytes: usize,
    max_bytes: usize,
    missed: u64,
    pub(super) dropped: u64,
}

impl Events {
    pub(super) fn new(max_bytes: usize) -> Self {
        Self { queue: VecDeque::new(), bytes: 0, max_bytes, missed: 0, dropped: 0 }
    }

    pub(super) fn push(&mut self, event: Event) {
        if self.bytes > self.max_bytes {
            self.missed += 1;
            return;
        }
        if self.missed > 0 {
            self.queue.push_back((Event::Missed(mem::take(&mut self.missed)), 0));
        }
        let kept_alive = match (&event, self.queue.back()) {
            (Event::Dropped { message, .. }, Some((Event::Dropped { message: last, .. }, _)))
                if message.shares_memory_with(last) =>
            {
                0
            }
            (Event::Dropped { message, .. } | Event::Refused { message, .. }, _) => message.size(),
            (Event::Subscribed { filter, .. } | Event::Unsubscribed { filter, .. }, _) => {
                filter.len()
            }
            (Event::Connected { client_id, .. }, _) => client_id.len(),
            _ => 0,
        };
        self.bytes += size_of::<Event>() + kept_alive;
        self.queue.push_back((event, size_of::<Event>() + kept_alive));
    }

    pub(super) fn push_drop(&mut self, recipient: Recipient, message: &Message, cause: DropCause) {
        self.dropped += 1;
        self.push(Event::Dropped { recipient, message: message.clone(), cause });
    }

    #[inline]
    pub(super) fn pop(&mut self) -> Option<Event> {
        let Some((event, bytes)) = self.queue.pop_front() else {
            return (self.missed > 0).then(|| Event::Missed(mem::take(&mut self.missed)));
        };
        self.bytes -= bytes;
        give_back_memory(&mut self.queue);
        Some(event)
    }
}
