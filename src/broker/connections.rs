//! The broker's connections, and the one way that they end.

use alloc::boxed::Box;
use alloc::collections::VecDeque;
use alloc::sync::Arc;
use alloc::vec::Vec;
use core::ops::{Index, IndexMut};
use core::{fmt, mem};

use super::arena::{Arena, Key};
use super::hearing::Hearing;
use super::login::PendingLogin;
use super::timers::{Alarm, Timer};
use super::{Broker, Event, Policy, Question};
use crate::Instant;
use crate::packet::Properties;
use crate::server::{CloseCause, Peer, Phase};
use crate::session::give_back_memory;

/// Names one connection of a broker. It is never reused, so a call with an old one does nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ConnectionId {
    generation: u64,
    pub(super) key: Key,
}

impl ConnectionId {
    /// A small number to index your own table of transports with. It is free for another
    /// connection once you have called [`handle_close`](Broker::handle_close).
    pub const fn index(self) -> usize {
        self.key as usize
    }
}

impl fmt::Display for ConnectionId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "#{}", self.generation)
    }
}

pub(super) struct Connection {
    pub(super) id: ConnectionId,
    pub(super) peer: Peer,
    pub(super) session: Option<Key>,
    pub(super) login: Option<Box<PendingLogin>>,
    /// What the host says of a client that has not logged in yet.
    pub(super) user_name: Option<Box<Arc<str>>>,
    /// The packet that waits for the policy.
    pub(super) hearing: Option<Box<Hearing>>,
    /// Counts the packets that the policy was asked about.
    round: u64,
    pub(super) alarm: Alarm,
    /// How many subscribers hold back its acknowledgements.
    pub(super) holders: u32,
    pub(super) is_bridge: bool,
    /// Whether the transport has ended. What it brought may still wait for a decision.
    pub(super) at_end: bool,
    is_ready: bool,
    awaits_store: bool,
}

impl Connection {
    /// The first question about the next packet.
    #[inline]
    pub(super) fn next_question(&mut self) -> Question {
        self.round += 1;
        Question { connection: self.id, round: self.round, part: 0 }
    }

    /// Whether a question is about the latest packet that was asked about.
    pub(super) fn is_current(&self, question: Question) -> bool {
        self.round == question.round
    }

    fn deadline(&self) -> Instant {
        match (&self.hearing, self.peer.phase) {
            (Some(hearing), Phase::Open) => hearing.deadline,
            _ if self.peer.is_finished() => Instant::NEVER,
            _ => self.peer.deadline,
        }
    }
}

#[derive(Default)]
pub(super) struct Connections {
    all: Arena<Connection>,
    ready: VecDeque<ConnectionId>,
    awaiting_store: Vec<ConnectionId>,
    generation: u64,
    pub(super) logged_in: usize,
}

impl Connections {
    pub(super) fn len(&self) -> usize {
        self.all.len()
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &Connection> {
        self.all.iter().map(|(_, connection)| connection)
    }

    pub(super) fn insert(&mut self, peer: Peer) -> ConnectionId {
        self.generation += 1;
        let id = ConnectionId { generation: self.generation, key: self.all.next_key() };
        self.all.insert(Connection {
            id,
            peer,
            session: None,
            login: None,
            user_name: None,
            hearing: None,
            round: 0,
            alarm: Alarm::OFF,
            holders: 0,
            is_bridge: false,
            at_end: false,
            is_ready: false,
            awaits_store: false,
        });
        id
    }

    #[inline]
    pub(super) fn get(&self, id: ConnectionId) -> Option<&Connection> {
        self.all.get(id.key).filter(|it| it.id == id)
    }

    #[inline]
    pub(super) fn get_mut(&mut self, id: ConnectionId) -> Option<&mut Connection> {
        self.all.get_mut(id.key).filter(|it| it.id == id)
    }

    /// Tells the host to look at a connection.
    #[inline]
    pub(super) fn wake(&mut self, key: Key) {
        let connection = &mut self.all[key];
        if !connection.at_end && !mem::replace(&mut connection.is_ready, true) {
            self.ready.push_back(connection.id);
        }
    }

    #[inline]
    pub(super) fn pop_ready(&mut self) -> Option<ConnectionId> {
        loop {
            let id = self.ready.pop_front()?;
            give_back_memory(&mut self.ready);
            if let Some(connection) = self.get_mut(id).filter(|it| !it.at_end) {
                connection.is_ready = false;
                return Some(id);
            }
        }
    }

    pub(super) fn await_store(&mut self, key: Key) {
        let connection = &mut self.all[key];
        if !mem::replace(&mut connection.awaits_store, true) {
            self.awaiting_store.push(connection.id);
        }
    }

    pub(super) fn take_awaiting_store(&mut self) -> Vec<ConnectionId> {
        let mut ids = mem::take(&mut self.awaiting_store);
        ids.retain(|&id| self.get_mut(id).is_some_and(|it| mem::take(&mut it.awaits_store)));
        ids
    }

    /// Lets a publisher's acknowledgements go, unless another subscriber still holds them.
    pub(super) fn release(&mut self, id: ConnectionId) {
        let Some(connection) = self.get_mut(id).filter(|it| it.peer.phase == Phase::Open) else {
            return;
        };
        connection.holders -= 1;
        if connection.holders == 0 {
            connection.peer.link.hold_acks(false);
            self.wake(id.key);
        }
    }

    fn remove(&mut self, key: Key) {
        self.all.remove(key);
        // A host that does not ask which connections are ready must not make the list grow.
        if self.ready.len() > 2 * self.all.len() + 64 {
            self.ready.retain(|id| self.all.get(id.key).is_some_and(|it| it.id == *id));
        }
    }
}

impl Index<Key> for Connections {
    type Output = Connection;

    #[inline]
    fn index(&self, key: Key) -> &Connection {
        &self.all[key]
    }
}

impl IndexMut<Key> for Connections {
    #[inline]
    fn index_mut(&mut self, key: Key) -> &mut Connection {
        &mut self.all[key]
    }
}

impl<P: Policy> Broker<P> {
    pub(super) fn close(&mut self, key: Key, cause: CloseCause) {
        self.close_with(key, cause, Properties::EMPTY);
    }

    /// Ends a connection, whatever the cause. Its place stays taken until its transport has ended.
    pub(super) fn close_with(&mut self, key: Key, cause: CloseCause, properties: Properties<'_>) {
        let now = self.clock.now();
        let connection = &mut self.connections[key];
        if connection.peer.phase == Phase::Closing {
            return;
        }
        let session = connection.session.take();
        if let Some(traffic) = session.and_then(|session| self.sessions.traffic_mut(session)) {
            traffic.inbound.disconnect(&mut connection.peer.link);
        }
        connection.peer.close(now, &cause, properties, &self.journal);
        connection.login = None;
        connection.hearing = None;
        let client_id = session.map(|session| self.sessions[session].client_id.clone());
        self.events.push(Event::Closed { connection: connection.id, client_id, cause });
        self.set_connection_timer(key);
        self.connections.wake(key);
        if let Some(session) = session {
            self.connections.logged_in -= 1;
            self.detach(session, &cause, now);
        }
    }

    /// Frees a connection whose transport has ended, unless some of its input still waits.
    pub(super) fn reap(&mut self, id: ConnectionId) {
        let Some(connection) = self.connections.get(id).filter(|it| it.at_end) else { return };
        let is_paused = connection.hearing.is_some() || self.journal.is_congested();
        let has_work = !connection.peer.inbox.is_empty()
            || (connection.hearing.is_some() && connection.session.is_some());
        if !(is_paused && has_work) {
            self.close(id.key, CloseCause::TransportClosed);
            self.timers.cancel(Timer::Connection(id.key), &mut self.connections[id.key].alarm);
            self.connections.remove(id.key);
        }
    }

    pub(super) fn set_connection_timer(&mut self, key: Key) {
        let connection = &mut self.connections[key];
        let deadline = connection.deadline();
        self.timers.set(Timer::Connection(key), &mut connection.alarm, deadline);
    }

    pub(super) fn on_connection_timer(&mut self, key: Key) {
        let now = self.clock.now();
        let connection = &mut self.connections[key];
        let id = connection.id;
        if let Some(session) = connection.session
            && !connection.peer.link.has_acks_in_line()
        {
            self.sessions.trim(session);
        }
        if self.journal.is_congested() {
            // The client's packets may be there unread.
            connection.peer.restart_keep_alive(now);
        }
        let cause = if connection.hearing.is_some() {
            CloseCause::DecisionTimeout
        } else {
            connection.peer.timeout_cause()
        };
        match connection.peer.phase {
            _ if !connection.deadline().is_due(now) => {}
            Phase::Closing => {
                connection.peer.link.control.clear();
                self.connections.wake(key);
            }
            _ => self.close(key, cause),
        }
        self.set_connection_timer(key);
        self.reap(id);
    }
}
