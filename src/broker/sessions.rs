//! The broker's sessions, their wills, and the one way that they end.

use alloc::boxed::Box;
use alloc::collections::{BTreeSet, VecDeque};
use alloc::sync::Arc;
use core::mem;
use core::num::NonZeroU64;
use core::ops::{Index, IndexMut};

use bytes::BufMut;
use hashbrown::HashTable;

use super::arena::{Arena, Key};
use super::cursor::Cursor;
use super::groups::GroupId;
use super::routes::SubscriptionKeys;
use super::routing::{Origin, QueueId};
use super::timers::{Alarm, Timer};
use super::traffic::{Spares, Traffic};
use super::{Broker, DropCause, EndCause, Event, Policy, WhenFull, Who};
use crate::seed::{KeyedHash, ShortHash};
use crate::server::CloseCause;
use crate::session::{Message, whole_seconds};
use crate::store::{Journal, Kind, Put};
use crate::wire::{PacketId, QoS};
use crate::{Instant, Seed};

pub(super) struct Session {
    pub(super) connection: Option<Key>,
    /// Its place among the targets of the publication being routed, if it is one.
    pub(super) target: u32,
    pub(super) when_full: WhenFull,
    /// Whether its messages and subscriptions are recorded. Without that, only it and its will are.
    pub(super) is_durable: bool,
    /// Where its packet ids go on, while it has no [`Traffic`].
    pub(super) next_packet_id: PacketId,
    pub(super) subscriptions: SubscriptionKeys,
    pub(super) extras: Option<Box<Extras>>,
    pub(super) will: Option<Box<Will>>,
    pub(super) client_id: Arc<str>,
    pub(super) user_name: Option<Arc<str>>,
    /// Its name in the records.
    pub(super) serial: u64,
    /// When the CONNECT of its latest connection came, as a serial number.
    pub(super) login_serial: u64,
    /// The seconds that it outlives its connection; `u32::MAX` is for ever.
    pub(super) expiry: u32,
    /// `NEVER` while it is connected.
    pub(super) detached_at: Instant,
    pub(super) alarm: Alarm,
    hash: ShortHash,
}

/// What few sessions have.
#[derive(Default)]
pub(super) struct Extras {
    /// The searches for retained messages that are not finished, oldest first.
    pub(super) cursors: VecDeque<Cursor>,
    pub(super) groups: BTreeSet<GroupId>,
    /// The groups that pass it over until it has room again, each after the serial number of the
    /// entry that it had first in line. They take turns by that, or one would starve the others.
    pub(super) busy_in: BTreeSet<(u64, GroupId)>,
}

pub(super) struct Will {
    pub(super) message: Message,
    pub(super) delay: u32,
}

impl Session {
    #[inline]
    pub(super) fn who(&self) -> Who<'_> {
        Who { client_id: &self.client_id, user_name: self.user_name.as_deref() }
    }

    /// What its entries are recorded under, if they are.
    #[inline]
    pub(super) fn record_key(&self) -> Option<NonZeroU64> {
        NonZeroU64::new(self.serial).filter(|_| self.is_durable)
    }

    pub(super) fn expires_at(&self) -> Instant {
        if self.expiry == u32::MAX {
            Instant::NEVER
        } else {
            self.detached_at.plus_secs(self.expiry)
        }
    }

    fn will_due_at(&self) -> Instant {
        self.will.as_ref().map_or(Instant::NEVER, |will| self.detached_at.plus_secs(will.delay))
    }

    pub(super) fn save(&self, journal: &mut Journal) {
        journal.put(Kind::Session.key(self.serial), |out| {
            out.put_slice(&[self.is_durable.into(), self.when_full as u8]);
            out.put_u32(self.expiry);
            out.put_instant(self.detached_at);
            out.put_text(&*self.client_id);
            out.put_optional_text(self.user_name.as_deref());
        });
    }

    /// Replaces the will, and returns the old one.
    pub(super) fn set_will(
        &mut self,
        will: Option<Box<Will>>,
        journal: &mut Journal,
    ) -> Option<Box<Will>> {
        match &will {
            Some(will) => journal.put(Kind::Will.key(self.serial), |out| {
                out.put_u32(will.delay);
                will.message.save(out);
            }),
            None if self.will.is_some() => journal.delete(Kind::Will.key(self.serial)),
            None => {}
        }
        mem::replace(&mut self.will, will)
    }
}

pub(super) struct Sessions {
    all: Arena<(Session, Option<Box<Traffic>>)>,
    spares: Spares,
    /// The record in which a durable session last ended. A CONNACK that says there is no session
    /// waits for it, or a crash could bring one back.
    pub(super) last_ended_in: u64,
    by_client_id: HashTable<(ShortHash, Key)>,
    hash: KeyedHash,
}

impl Sessions {
    pub(super) fn new(seed: Seed) -> Self {
        Self {
            all: Arena::default(),
            spares: Spares::default(),
            last_ended_in: 0,
            by_client_id: HashTable::new(),
            hash: KeyedHash::new(seed),
        }
    }

    pub(super) fn len(&self) -> usize {
        self.all.len()
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (Key, &Session)> {
        self.all.iter().map(|(key, (session, _))| (key, session))
    }

    pub(super) fn find(&self, client_id: &str) -> Option<Key> {
        let hash = self.hash.of(0, client_id.as_bytes());
        let is_it =
            |&(other, key): &(ShortHash, Key)| other == hash && *self[key].client_id == *client_id;
        self.by_client_id.find(hash.wide(), is_it).map(|&(_, key)| key)
    }

    /// Adds a session for a client id that has none.
    pub(super) fn insert(&mut self, client_id: Arc<str>, serial: u64, is_durable: bool) -> Key {
        let hash = self.hash.of(0, client_id.as_bytes());
        let session = Session {
            connection: None,
            target: 0,
            when_full: WhenFull::Refuse,
            is_durable,
            next_packet_id: PacketId::MIN,
            subscriptions: SubscriptionKeys::new(),
            extras: None,
            will: None,
            client_id,
            user_name: None,
            serial,
            login_serial: 0,
            expiry: 0,
            detached_at: Instant::NEVER,
            alarm: Alarm::OFF,
            hash,
        };
        let key = self.all.insert((session, None));
        self.by_client_id.insert_unique(hash.wide(), (hash, key), |(hash, _)| hash.wide());
        key
    }

    /// `None` means that nothing is on its way.
    #[inline]
    pub(super) fn traffic(&self, key: Key) -> Option<&Traffic> {
        self.all[key].1.as_deref()
    }

    #[inline]
    pub(super) fn traffic_mut(&mut self, key: Key) -> Option<&mut Traffic> {
        self.all[key].1.as_deref_mut()
    }

    /// A session with its traffic, which it is lent if it has none.
    #[inline]
    pub(super) fn active(&mut self, key: Key) -> (&mut Session, &mut Traffic) {
        let (session, traffic) = &mut self.all[key];
        let traffic = traffic.get_or_insert_with(|| self.spares.lend(session));
        (session, traffic)
    }

    /// Like [`active`](Self::active), for the traffic alone.
    #[inline]
    pub(super) fn active_traffic(&mut self, key: Key) -> &mut Traffic {
        self.active(key).1
    }

    /// Lets others have a session's traffic, if it is idle. No acknowledgements may be in line.
    #[inline]
    pub(super) fn rest(&mut self, key: Key) {
        if let Some(traffic) = self.take_traffic_if(key, |it| it.is_small() && it.is_idle()) {
            self.spares.take_back(traffic);
        }
    }

    /// Like [`rest`](Self::rest), but frees it, or else a spare one. Since it is called for each
    /// session now and then, what a burst took comes back by and by.
    pub(super) fn trim(&mut self, key: Key) {
        if self.take_traffic_if(key, Traffic::is_idle).is_none() {
            self.spares.free_one();
        }
    }

    #[inline]
    fn take_traffic_if(
        &mut self,
        key: Key,
        is_wanted: impl FnOnce(&Traffic) -> bool,
    ) -> Option<Box<Traffic>> {
        let (session, traffic) = &mut self.all[key];
        let traffic = traffic.take_if(|it| is_wanted(it))?;
        session.next_packet_id = traffic.outbound.next_id();
        // Not before, since a group that it has left may still take a message back.
        session.extras.take_if(|it| it.cursors.is_empty() && it.groups.is_empty());
        Some(traffic)
    }

    fn remove(&mut self, key: Key) -> (Session, Option<Box<Traffic>>) {
        let (session, traffic) = self.all.remove(key);
        self.spares.free_one();
        if let Ok(entry) =
            self.by_client_id.find_entry(session.hash.wide(), |&(_, other)| other == key)
        {
            entry.remove();
        }
        if self.by_client_id.len() < self.by_client_id.capacity() / 8 {
            self.by_client_id.shrink_to(2 * self.all.len(), |(hash, _)| hash.wide());
        }
        (session, traffic)
    }
}

impl Index<Key> for Sessions {
    type Output = Session;

    #[inline]
    fn index(&self, key: Key) -> &Session {
        &self.all[key].0
    }
}

impl IndexMut<Key> for Sessions {
    #[inline]
    fn index_mut(&mut self, key: Key) -> &mut Session {
        &mut self.all[key].0
    }
}

impl<P: Policy> Broker<P> {
    pub(super) fn cap_session_expiry(&self, asked: u32) -> u32 {
        asked.min(self.config.max_session_expiry.map_or(u32::MAX, whole_seconds))
    }

    /// A session has lost its connection, at the time `since`. That may end it.
    pub(super) fn detach(&mut self, key: Key, cause: &CloseCause, since: Instant) {
        if let CloseCause::Disconnected { session_expiry: Some(expiry), .. } = *cause {
            self.sessions[key].expiry = self.cap_session_expiry(expiry);
        }
        let session = &mut self.sessions[key];
        let was_connected = session.connection.take().is_some();
        session.detached_at = since;

        if cause.discards_will() {
            session.set_will(None, &mut self.journal);
        }
        if session.expiry > 0 {
            session.save(&mut self.journal);
        }
        if let Some(traffic) = self.sessions.traffic_mut(key) {
            traffic.backlog.relieve(&mut self.connections);
        }
        self.withdraw_from_groups(key, was_connected);
        self.on_session_timer(key);
    }

    /// Does whatever is due for a session, which may be to end it.
    pub(super) fn on_session_timer(&mut self, key: Key) {
        let now = self.clock.now();
        let session = &mut self.sessions[key];
        if session.expires_at().is_due(now) {
            return self.end_session_for(key, EndCause::Expired);
        }
        if session.will_due_at().is_due(now)
            && let Some(will) = session.set_will(None, &mut self.journal)
        {
            let client_id = session.client_id.clone();
            self.route_will(will.message, Origin::will(Some(key), &client_id));
        }
        let expired = self.sessions.traffic_mut(key).map(|it| it.backlog.queue.sweep(now));
        for entry in expired.into_iter().flatten() {
            self.drop_entry(QueueId::Session(key), entry, DropCause::Expired);
            // What stood behind it may need no place in the window.
            if let Some(connection) = self.sessions[key].connection {
                self.connections.wake(connection);
            }
        }
        let is_stalled =
            self.sessions.traffic_mut(key).is_some_and(|Traffic { backlog, .. }| {
                backlog.relieve_if_short(self.config.connection.queue, &mut self.connections);
                backlog.stalls_at().is_due(now)
            });
        match self.sessions[key].connection {
            Some(connection) if is_stalled => return self.evict(connection, CloseCause::Stalled),
            Some(_) => {}
            None => self.sessions.trim(key),
        }
        self.set_session_timer(key);
        self.offer_room(key);
    }

    pub(super) fn set_session_timer(&mut self, key: Key) {
        let backlog = self.sessions.traffic(key).map_or(Instant::NEVER, |it| it.backlog.deadline());
        let session = &mut self.sessions[key];
        let deadline = session.expires_at().min(session.will_due_at()).min(backlog);
        self.timers.set(Timer::Session(key), &mut session.alarm, deadline);
    }

    /// Ends a session that has no connection, whatever the cause, and publishes its will.
    pub(super) fn end_session_for(&mut self, key: Key, cause: EndCause) {
        while let Some(&subscription) = self.sessions[key].subscriptions.last() {
            self.remove_subscription(key, subscription);
        }
        let (mut session, traffic) = self.sessions.remove(key);
        self.timers.cancel(Timer::Session(key), &mut session.alarm);

        for cursor in session.extras.iter().flat_map(|extras| &extras.cursors) {
            cursor.forget(&mut self.journal);
        }
        let will = session.set_will(None, &mut self.journal);
        self.journal.delete(Kind::Session.key(session.serial));
        if session.is_durable {
            self.sessions.last_ended_in = self.journal.latest();
        }

        let undelivered = traffic.map_or(0, |mut traffic| self.give_up(&mut traffic));
        self.dispatch_returned();
        self.events.push(Event::SessionEnded {
            client_id: session.client_id.clone(),
            cause,
            undelivered,
        });
        if let Some(will) = will {
            self.route_will(will.message, Origin::will(None, &session.client_id));
        }
    }

    /// Lets go of an ended session's messages, and tells how many of them no group took back.
    fn give_up(&mut self, Traffic { backlog, outbound, inbound }: &mut Traffic) -> usize {
        inbound.clear(&mut self.journal);
        let mut undelivered = 0;
        let queued = backlog.queue.extract(|_| true).into_iter().map(|entry| (entry, 0));
        for (entry, attempts) in outbound.clear(&mut self.journal).into_iter().chain(queued).rev() {
            // A QoS 2 message that may have arrived must not go to a second member.
            let may_go_back = attempts == 0 || entry.marks.qos() != QoS::ExactlyOnce;
            undelivered += usize::from(!(may_go_back && self.return_to_group(&entry)));
            self.held.remove_entry(entry, &mut self.journal);
        }
        undelivered
    }
}
