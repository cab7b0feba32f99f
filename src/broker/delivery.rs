//! From a session's queue and cursors to the packets of its connection.

use alloc::sync::Arc;
use core::num::NonZeroU64;

use super::arena::Key;
use super::backlog::Backlog;
use super::entry::{Entry, Terms};
use super::event::Events;
use super::held::HeldMessages;
use super::retained::{RetainedStore, step_past};
use super::routes::{Routes, Wish};
use super::routing::QueueId;
use super::sessions::{Extras, Session};
use super::traffic::Traffic;
use super::{Broker, ConnectionId, DropCause, Policy, Recipient, Who};
use crate::Instant;
use crate::packet::{Ack, Delivery};
use crate::server::{CloseCause, Phase};
use crate::session::{
    Acked, Cargo, Hop, Link, Message, Outbound, Queued, Source, Transmit, Window,
};
use crate::store::Journal;
use crate::topic::TopicFilter;
use crate::wire::{Error, PacketId, PacketType, QoS, ReasonCode, SubscriptionId, Version};

/// A session's queue and cursors, as the source of its next PUBLISH.
struct Feed<'a, P> {
    key: Key,
    client_id: &'a Arc<str>,
    user_name: Option<&'a str>,
    backlog: &'a mut Backlog,
    extras: Option<&'a mut Extras>,
    client: ClientLimits,
    now: Instant,
    /// The retained message that `peek` found, if it found one.
    drawn: Option<(Key, Wish)>,
    once: &'a mut Option<Entry>,
    held: &'a mut HeldMessages,
    retained: &'a RetainedStore,
    routes: &'a Routes,
    events: &'a mut Events,
    journal: &'a mut Journal,
    policy: &'a mut P,
}

/// What the connected client takes.
#[derive(Clone, Copy)]
struct ClientLimits {
    version: Version,
    max_packet_size: u32,
}

impl ClientLimits {
    #[inline(always)]
    fn takes(self, message: &Message, expires: Instant, qos: QoS, ids: &[SubscriptionId]) -> bool {
        let delivery = Delivery::new(qos, PacketId::MIN);
        let expiry = (expires != Instant::NEVER).then_some(0);
        let hop = Hop { delivery, retain: false, expiry, subscription_ids: ids };
        hop.check_size(message, self.version, self.max_packet_size).is_ok()
    }
}

impl<P: Policy> Feed<'_, P> {
    #[inline(always)]
    fn fits(&self, entry: &Entry) -> bool {
        let message = self.held.message(entry);
        let ids = self.held.subscription_ids(entry);
        self.client.takes(message, entry.expires, entry.marks.qos(), ids)
    }

    #[cold]
    fn drop_entry(&mut self, entry: Entry, cause: DropCause) {
        let recipient = Recipient::Session(self.client_id.clone());
        self.events.push_drop(recipient, self.held.message(&entry), cause);
        self.held.remove_entry(entry, self.journal);
    }

    /// Finds the next retained message of a cursor that is older than the queue's first entry.
    #[inline(never)]
    fn draw(&mut self) -> Option<QoS> {
        let first_entry = self.backlog.queue.front().map_or(u64::MAX, |entry| entry.serial);
        let cursors = &mut self.extras.as_mut()?.cursors;
        while let Some(cursor) = cursors.front_mut().filter(|cursor| cursor.serial < first_entry) {
            let filter = TopicFilter(cursor.filter.as_bytes());
            let wish =
                self.routes.find(self.key, filter).map(|key| self.routes.subscriptions[key].wish);
            while let Some(wish) = wish
                && let Some((message, value)) = self.retained.seek(filter, &mut cursor.from)
            {
                let held = self.held.get(value.held);
                let qos = wish.options.qos.min(message.qos());
                let who = Who { client_id: self.client_id, user_name: self.user_name };
                let is_wanted = held.serial < cursor.serial
                    && !held.expires.is_due(self.now)
                    && !(wish.options.no_local && value.publisher.as_ref() == Some(self.client_id))
                    && self.policy.deliver(who, message);
                if is_wanted && self.client.takes(message, held.expires, qos, wish.id.as_slice()) {
                    self.drawn = Some((value.held, wish));
                    return Some(qos);
                } else if is_wanted {
                    let recipient = Recipient::Session(self.client_id.clone());
                    self.events.push_drop(recipient, message, DropCause::TooLarge);
                }
                step_past(&mut cursor.from);
            }
            cursors.pop_front()?.forget(self.journal);
        }
        cursors.shrink_to(2 * cursors.len());
        None
    }

    #[inline(never)]
    fn take_drawn(&mut self) -> Option<Entry> {
        let (held, wish) = self.drawn.take()?;
        let mut terms = Terms { retain: true, ..Terms::PLAIN };
        terms.include(wish, &self.held.get(held).message);
        let cursor = self.extras.as_mut()?.cursors.front_mut()?;
        step_past(&mut cursor.from);
        cursor.save(self.journal);
        Some(self.held.add_entry(held, &terms, cursor.owner, self.journal))
    }
}

impl<P: Policy> Source for Feed<'_, P> {
    type Item = Entry;

    #[inline]
    fn journal(&mut self) -> &mut Journal {
        self.journal
    }

    #[inline(always)]
    fn peek(&mut self) -> Option<QoS> {
        loop {
            if self.extras.as_ref().is_some_and(|extras| !extras.cursors.is_empty()) {
                self.drawn = None;
                if let Some(qos) = self.draw() {
                    return Some(qos);
                }
            }
            let entry = self.backlog.queue.front()?;
            let cause = if entry.expires.is_due(self.now) {
                DropCause::Expired
            } else if !self.fits(entry) {
                DropCause::TooLarge
            } else {
                return Some(entry.marks.qos());
            };
            let entry = self.backlog.queue.pop()?;
            self.drop_entry(entry, cause);
        }
    }

    #[inline(always)]
    fn take(&mut self) -> Option<Cargo<Entry>> {
        let item =
            if self.drawn.is_some() { self.take_drawn()? } else { self.backlog.queue.pop()? };
        let key = NonZeroU64::new(item.serial).filter(|_| item.marks.is_recorded());
        Some(Cargo { size: item.size(), key, item })
    }

    #[inline(always)]
    fn take_once(&mut self) {
        *self.once = self.take().map(|cargo| cargo.item);
    }

    fn still_fits(&mut self, entry: &Entry) -> bool {
        self.fits(entry)
    }

    fn has_expired(&self, entry: &Entry) -> bool {
        entry.expires.is_due(self.now)
    }

    fn discard(&mut self, entry: Entry) {
        let cause = if self.still_fits(&entry) { DropCause::Expired } else { DropCause::TooLarge };
        self.drop_entry(entry, cause);
    }
}

impl<P: Policy> Broker<P> {
    #[inline(always)]
    fn feed(
        &mut self,
        connection: Key,
        key: Key,
    ) -> (Feed<'_, P>, &mut Outbound<Entry>, &mut Link) {
        let link = &mut self.connections[connection].peer.link;
        let (Session { client_id, user_name, extras, .. }, Traffic { backlog, outbound, .. }) =
            self.sessions.active(key);
        let feed = Feed {
            key,
            client_id,
            user_name: user_name.as_deref(),
            backlog,
            extras: extras.as_deref_mut(),
            client: ClientLimits { version: link.version, max_packet_size: link.max_packet_size },
            now: self.clock.now(),
            drawn: None,
            once: &mut self.sent_once,
            held: &mut self.held,
            retained: &self.retained,
            routes: &self.routes,
            events: &mut self.events,
            journal: &mut self.journal,
            policy: &mut self.policy,
        };
        (feed, outbound, link)
    }

    /// Lines up what was in flight on a session's last connection, for its new one.
    pub(super) fn replay(&mut self, connection: Key, session: Key) {
        if self.sessions.traffic(session).is_some() {
            let (mut feed, outbound, link) = self.feed(connection, session);
            outbound.resume(&mut feed, link);
        }
    }

    /// Lets go of what the last [`Transmit`] borrowed.
    #[inline]
    pub(super) fn clear_stage(&mut self) {
        if let Some(entry) = self.sent_once.take() {
            self.held.remove_entry(entry, &mut self.journal);
        }
    }

    /// The next packet to send on a connection. Control packets come first.
    #[inline]
    pub fn poll_transmit(
        &mut self,
        now: Instant,
        connection: ConnectionId,
    ) -> Option<Transmit<'_>> {
        let now = self.clock.advance(now);
        let key = connection.key;
        self.clear_stage();
        if !self.has_transport(connection) {
            return None;
        }
        let connection = &mut self.connections[key];
        let (link, session) = (&mut connection.peer.link, connection.session);
        if self.journal.is_stored(link.gate) {
            if self.stage.take_control(link, &self.journal).is_some() {
                let version = link.version;
                if connection.peer.is_finished() {
                    self.set_connection_timer(key);
                }
                return Some(self.stage.control(version));
            }
            if let Some(session) = session
                && let Some(next) = self.next_message(key, session)
            {
                return self.transmit(now, key, session, next);
            }
        }
        if !self.journal.is_stored(self.journal.latest()) {
            self.connections.await_store(key);
        }
        if self.shutdown.is_some() {
            self.close_if_drained(key);
        }
        None
    }

    #[inline]
    fn next_message(&mut self, connection: Key, key: Key) -> Option<Delivery> {
        if self.sessions.traffic(key).is_none() && self.sessions[key].extras.is_none() {
            return None;
        }
        let bytes = self.config.connection.queue.bytes;
        let (mut feed, outbound, link) = self.feed(connection, key);
        let (queued, in_flight) = (feed.backlog.queue.len(), outbound.len());
        let next = outbound.next(&mut feed, Window { messages: link.window, bytes });
        // A message can also expire with its id, while it waits for a record.
        let has_moved =
            next.is_some() || feed.backlog.queue.len() < queued || outbound.len() < in_flight;
        if has_moved && (feed.backlog.is_congested() || feed.extras.is_some()) {
            self.on_progress(key);
        }
        if next.is_none() && !self.connections[connection].peer.link.has_acks_in_line() {
            self.sessions.rest(key);
        }
        next
    }

    #[inline]
    fn transmit(
        &mut self,
        now: Instant,
        connection: Key,
        session: Key,
        delivery: Delivery,
    ) -> Option<Transmit<'_>> {
        let entry = match delivery.id() {
            None => self.sent_once.as_ref()?,
            Some(id) => self.sessions.traffic(session)?.outbound.item(id)?,
        };
        self.counters.sent += 1;
        let message = self.held.message(entry);
        let hop = Hop {
            delivery,
            retain: entry.marks.retain(),
            expiry: message.time_left(entry.expires, now),
            subscription_ids: self.held.subscription_ids(entry),
        };
        let link = &mut self.connections[connection].peer.link;
        Some(link.transmit(message, hop, &mut self.stage.dressing))
    }

    /// Takes a subscriber's PUBACK, PUBREC or PUBCOMP.
    #[inline]
    pub(super) fn on_ack(
        &mut self,
        connection: Key,
        key: Key,
        packet: PacketType,
        ack: &Ack<'_>,
    ) -> Result<(), Error> {
        let link = &mut self.connections[connection].peer.link;
        let (session, Traffic { backlog, outbound, .. }) = self.sessions.active(key);
        let is_awaited = backlog.is_congested() || session.extras.is_some();
        let entry = match outbound.acknowledge(packet, ack, link, &mut self.journal)? {
            Acked::Done(_) => outbound.remove(ack.id, &mut self.journal),
            Acked::TakenOver => outbound.item_mut(ack.id).and_then(Option::take),
            Acked::Spare => return Ok(()),
        };
        match entry {
            Some(entry) if ack.reason.is_failure() => {
                self.drop_entry(QueueId::Session(key), entry, DropCause::Refused(ack.reason))
            }
            Some(entry) => self.held.remove_entry(entry, &mut self.journal),
            None => {}
        }
        if is_awaited {
            self.on_progress(key);
        }
        Ok(())
    }

    /// Tells the publishers and groups that wait for a session that it has taken something.
    #[inline(never)]
    fn on_progress(&mut self, key: Key) {
        let stall_time = self.config.stall_time;
        let limits = self.config.connection.queue;
        let backlog = &mut self.sessions.active_traffic(key).backlog;
        backlog.on_progress(self.clock.now(), stall_time, limits, &mut self.connections);
        self.offer_room(key);
    }

    /// During a shutdown, closes a connection that has been sent everything. It is asked only when
    /// there is nothing to send, since retained messages wait in no queue.
    fn close_if_drained(&mut self, key: Key) {
        let connection = &self.connections[key];
        let is_drained = connection.session.is_none_or(|session| {
            self.sessions.traffic(session).is_none_or(|it| it.unfinished() == 0)
                && connection.peer.link.is_settled()
        });
        if is_drained && connection.peer.phase != Phase::Closing {
            self.close(key, CloseCause::ByHost(ReasonCode::ServerShuttingDown));
        }
    }
}
