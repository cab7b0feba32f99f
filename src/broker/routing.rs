//! From one publication to the queues of all its recipients.

use alloc::sync::Arc;
use alloc::vec::Vec;
use core::mem;
use core::num::NonZeroU64;

use super::arena::Key;
use super::backlog::Backlog;
use super::entry::{ENTRY_COST, Entry, Terms};
use super::groups::GroupId;
use super::timers::{Alarm, Timer};
use super::{Broker, ConnectionId, DropCause, Policy, Recipient, WhenFull};
use crate::session::{Message, QueueLimits, whole_seconds};
use crate::topic::Levels;
use crate::wire::{QoS, ReasonCode};

/// Whose queue.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum QueueId {
    Session(Key),
    Group(GroupId),
}

/// Where a publication comes from. The default is the host.
#[derive(Clone, Default)]
pub(super) struct Origin {
    pub(super) session: Option<Key>,
    /// Needed only for a retained message.
    pub(super) client_id: Option<Arc<str>>,
    /// The connection to slow down, if it waits for an acknowledgement.
    pub(super) connection: Option<ConnectionId>,
    /// A will cannot be refused, and may use a reserve as large again as each limit.
    pub(super) is_will: bool,
}

impl Origin {
    pub(super) fn will(session: Option<Key>, client_id: &Arc<str>) -> Self {
        Self { session, client_id: Some(client_id.clone()), connection: None, is_will: true }
    }

    #[inline]
    fn scale(&self, limit: usize) -> usize {
        if self.is_will { limit.saturating_mul(2) } else { limit }
    }
}

pub(super) struct Target {
    queue: QueueId,
    terms: Terms,
}

/// The room that one publication has.
#[derive(Clone, Copy)]
struct Room {
    size: usize,
    queue: QueueLimits,
    /// What all queues together must first fall below, if they are too full for it.
    total: Option<usize>,
}

/// A session's or a group's queue, with what adding to it depends on.
struct Destination<'a> {
    backlog: &'a mut Backlog,
    alarm: &'a mut Alarm,
    when_full: WhenFull,
    is_connected: bool,
    /// A session's connection.
    connection: Option<Key>,
    record_key: Option<NonZeroU64>,
}

/// Borrows the sessions and groups alone, which a method could not.
macro_rules! destination {
    ($broker:ident, $queue:expr) => {
        match $queue {
            QueueId::Session(key) => {
                let (session, traffic) = $broker.sessions.active(key);
                Some(Destination {
                    backlog: &mut traffic.backlog,
                    when_full: session.when_full,
                    is_connected: session.connection.is_some(),
                    connection: session.connection,
                    record_key: session.record_key(),
                    alarm: &mut session.alarm,
                })
            }
            QueueId::Group(id) => $broker.groups.all.get_mut(&id).map(|group| Destination {
                backlog: &mut group.backlog,
                alarm: &mut group.alarm,
                when_full: $broker.config.when_full,
                is_connected: group.connected > 0,
                connection: None,
                record_key: Some(id).filter(|_| $broker.journal.is_on()),
            }),
        }
    };
}

impl Destination<'_> {
    #[inline]
    fn has_room(&self, room: &Room, queued_bytes: usize) -> bool {
        self.backlog.queue.has_room(room.size, room.queue)
            && room.total.is_none_or(|most| queued_bytes < most)
    }
}

impl<P: Policy> Broker<P> {
    #[inline]
    pub(super) fn is_too_deep(&self, path: &[u8]) -> bool {
        path.len() >= self.config.max_topic_depth
            && Levels::of(path).nth(self.config.max_topic_depth).is_some()
    }

    #[inline]
    pub(super) fn objection_to_topic(&self, message: &Message) -> Option<ReasonCode> {
        let is_bad =
            message.check_characters().is_err() || self.is_too_deep(message.topic().as_bytes());
        is_bad.then_some(ReasonCode::TopicNameInvalid)
    }

    pub(super) fn route_will(&mut self, will: Message, origin: Origin) {
        let routed = self.route(will, origin);
        debug_assert!(routed.is_ok(), "a will is never refused");
    }

    /// Gives a message to all its recipients, or hands it back with nothing changed.
    #[inline]
    pub(super) fn route(
        &mut self,
        message: Message,
        origin: Origin,
    ) -> Result<ReasonCode, Message> {
        let mut targets = mem::take(&mut self.targets);
        self.find_targets(&message, &origin, &mut targets);
        let routed = self.route_to(message, &origin, &targets);
        targets.clear();
        // A fan-out may be large once, and then never again.
        targets.shrink_to(self.routes.subscriptions.len().max(64));
        self.targets = targets;
        routed
    }

    /// One target for each group, and one for each session however many of its filters match.
    #[inline]
    fn find_targets(&mut self, message: &Message, origin: &Origin, targets: &mut Vec<Target>) {
        for route in self.routes.tree.matches(message.topic()) {
            for subscriber in &route.subscribers {
                let queue = QueueId::Session(subscriber.session);
                let session = &mut self.sessions[subscriber.session];
                if subscriber.wish.options.no_local && origin.session == Some(subscriber.session) {
                    continue;
                }
                if let Some(target) =
                    targets.get_mut(session.target as usize).filter(|it| it.queue == queue)
                {
                    target.terms.include(subscriber.wish, message);
                } else if self.policy.deliver(session.who(), message) {
                    session.target = targets.len() as u32;
                    // Filled in where it lies, which is much quicker than moving it there.
                    targets
                        .resize_with(targets.len() + 1, || Target { queue, terms: Terms::PLAIN });
                    targets[session.target as usize].terms.include(subscriber.wish, message);
                }
            }
            for &id in route.groups.iter().flat_map(|groups| groups.iter()) {
                targets.push(Target {
                    queue: QueueId::Group(id),
                    terms: Terms { qos: message.qos(), ..Terms::PLAIN },
                });
            }
        }
    }

    #[inline]
    fn route_to(
        &mut self,
        message: Message,
        origin: &Origin,
        targets: &[Target],
    ) -> Result<ReasonCode, Message> {
        let room = self.room_for(&message, origin, targets.len());
        let config = &self.config;
        let max_messages = origin.scale(config.max_retained_messages);
        let max_bytes = origin.scale(config.max_retained_bytes);
        let fits_retained =
            !message.retain() || self.retained.has_room(&message, max_messages, max_bytes);
        if !origin.is_will
            && (!fits_retained
                || (message.qos() != QoS::AtMostOnce && self.any_refuses(targets, &room)))
        {
            return Err(message);
        }
        self.counters.accepted += 1;
        let reason = if targets.is_empty() {
            ReasonCode::NoMatchingSubscribers
        } else {
            ReasonCode::Success
        };
        let retain = message.retain();
        let expires = Message::deadline(self.clock.now(), self.lifetime_of(&message));
        let held = self.held.insert(message, expires, self.journal.next_serial());
        for Target { queue, terms } in targets {
            self.enqueue(*queue, held, terms, &room, origin);
        }
        if !fits_retained {
            self.report_drop(Recipient::Retained, held, DropCause::Full);
        }
        if retain {
            self.retain(held, origin.client_id.clone(), fits_retained);
        }
        self.held.unpin(held);
        Ok(reason)
    }

    #[inline]
    fn room_for(&self, message: &Message, origin: &Origin, targets: usize) -> Room {
        let QueueLimits { messages, bytes } = self.config.connection.queue;
        let needed = message.size() + targets * ENTRY_COST;
        let total = origin.scale(self.config.max_queued_bytes).saturating_sub(needed - 1);
        Room {
            size: message.size(),
            queue: QueueLimits { messages: origin.scale(messages), bytes: origin.scale(bytes) },
            total: Some(total).filter(|&total| self.held.queued_bytes >= total),
        }
    }

    #[inline]
    fn lifetime_of(&self, message: &Message) -> Option<u32> {
        let own = message
            .properties()
            .message_expiry()
            .or(self.config.default_message_expiry.map(whole_seconds));
        own.into_iter().chain(self.config.max_message_expiry.map(whole_seconds)).min()
    }

    fn any_refuses(&mut self, targets: &[Target], room: &Room) -> bool {
        targets.iter().filter(|target| target.terms.qos != QoS::AtMostOnce).any(|target| {
            let is_empty = match target.queue {
                QueueId::Session(key) => self.sessions.traffic(key).is_none(),
                QueueId::Group(_) => false,
            };
            (!is_empty || room.total.is_some())
                && destination!(self, target.queue).is_some_and(|it| {
                    it.when_full == WhenFull::Refuse && !it.has_room(room, self.held.queued_bytes)
                })
        })
    }

    #[inline]
    fn enqueue(&mut self, queue: QueueId, held: Key, terms: &Terms, room: &Room, origin: &Origin) {
        let qos = terms.qos;
        let Some(mut destination) = destination!(self, queue) else { return };
        if qos == QoS::AtMostOnce && !destination.is_connected && !self.config.queue_qos0 {
            if let QueueId::Session(key) = queue {
                self.sessions.rest(key);
            }
            return;
        }
        // Its room was found before anything changed, and a group's copy may have come since.
        let is_promised =
            destination.when_full == WhenFull::Refuse && qos != QoS::AtMostOnce && !origin.is_will;
        if !is_promised && !destination.has_room(room, self.held.queued_bytes) {
            if !self.make_room(queue, qos, room) {
                return self.report_drop(self.recipient(queue), held, DropCause::Full);
            }
            let Some(again) = destination!(self, queue) else { return };
            destination = again;
        }
        let Destination { backlog, alarm, when_full, is_connected, connection, record_key } =
            destination;
        backlog.queue.push(self.held.add_entry(held, terms, record_key, &mut self.journal));
        if when_full == WhenFull::Refuse
            && is_connected
            && backlog.is_over_soft_limit(self.config.connection.queue)
        {
            let publisher = origin.connection.filter(|_| qos != QoS::AtMostOnce);
            let stalls_at = self.clock.now() + self.config.stall_time;
            backlog.congest(stalls_at, publisher, &mut self.connections);
        }
        match queue {
            QueueId::Session(key) => {
                self.timers.advance(Timer::Session(key), alarm, backlog.deadline());
                if let Some(connection) = connection {
                    self.connections.wake(connection);
                }
            }
            QueueId::Group(id) => self.dispatch(id),
        }
    }

    /// Drops the oldest messages of a queue that allows it, and tells whether that made room.
    /// A QoS 0 message displaces none that was promised more.
    #[cold]
    fn make_room(&mut self, queue: QueueId, qos: QoS, room: &Room) -> bool {
        while let Some(destination) = destination!(self, queue) {
            if destination.has_room(room, self.held.queued_bytes) {
                return true;
            }
            let gives_way =
                |oldest: &Entry| qos != QoS::AtMostOnce || oldest.marks.qos() == QoS::AtMostOnce;
            let waiting = &mut destination.backlog.queue;
            let may_drop = destination.when_full == WhenFull::DropOldest
                && waiting.front().is_some_and(gives_way);
            if !may_drop {
                break;
            }
            let Some(oldest) = waiting.pop() else { break };
            let queued_before = self.held.queued_bytes;
            self.drop_entry(queue, oldest, DropCause::Full);
            // If others hold the same message, emptying this queue would not lower the total.
            if room.total.is_some() && queued_before - self.held.queued_bytes <= ENTRY_COST {
                return destination!(self, queue)
                    .is_some_and(|it| it.has_room(room, self.held.queued_bytes));
            }
        }
        false
    }

    fn recipient(&self, queue: QueueId) -> Recipient {
        match queue {
            QueueId::Session(key) => Recipient::Session(self.sessions[key].client_id.clone()),
            QueueId::Group(id) => Recipient::Group(
                self.groups.all.get(&id).map(|it| it.filter.clone()).unwrap_or_default(),
            ),
        }
    }

    pub(super) fn report_drop(&mut self, recipient: Recipient, held: Key, cause: DropCause) {
        self.events.push_drop(recipient, &self.held.get(held).message, cause);
    }

    pub(super) fn drop_entry(&mut self, queue: QueueId, entry: Entry, cause: DropCause) {
        self.report_drop(self.recipient(queue), entry.held, cause);
        self.held.remove_entry(entry, &mut self.journal);
    }
}
