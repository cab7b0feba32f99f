use alloc::vec::Vec;
use core::fmt;

use super::connections::Connections;
use super::entry::Entry;
use super::event::Events;
use super::groups::Groups;
use super::held::HeldMessages;
use super::retained::RetainedStore;
use super::routes::Routes;
use super::routing::Target;
use super::sessions::Sessions;
use super::timers::{Alarm, Timer, Timers};
use super::{Config, ConnectionId, Counters, DropCause, Event, Policy, Recipient};
use crate::packet::{Frame, Packet};
use crate::server::Peer;
use crate::session::{ConfigError, Receiver, Stage};
use crate::store::{Journal, Record};
use crate::time::Clock;
use crate::{Instant, Seed};

/// An MQTT broker with no I/O in it.
///
/// # Driving it
///
/// Tell it what happened with the `handle_*` methods. After any of them, or any request of the
/// host's, call these until none has anything more:
///
/// 1. [`poll_ready`](Self::poll_ready), and for each connection that it names
///    [`poll_transmit`](Self::poll_transmit), as far as the transport takes bytes. Once one is not
///    [`is_open`](Self::is_open), flush and close its transport, and call
///    [`handle_close`](Self::handle_close).
/// 2. [`poll_record`](Self::poll_record), if the broker is durable.
/// 3. [`poll_event`](Self::poll_event).
///
/// Then wait for input on the connections that [`wants_input`](Self::wants_input), or for
/// [`poll_timeout`](Self::poll_timeout).
///
/// Any order of calls is legal. Output that is not polled waits, and so is the back-pressure; a
/// connection is not named again for it, so poll it when its transport has room.
pub struct Broker<P> {
    pub(super) config: Config,
    pub(super) policy: P,
    pub(super) seed: Seed,
    pub(super) clock: Clock,
    pub(super) journal: Journal,
    pub(super) connections: Connections,
    pub(super) sessions: Sessions,
    pub(super) routes: Routes,
    pub(super) groups: Groups,
    pub(super) retained: RetainedStore,
    pub(super) held: HeldMessages,
    pub(super) timers: Timers,
    pub(super) events: Events,
    pub(super) counters: Counters,
    pub(super) heartbeat: Alarm,
    /// Present once a shutdown has begun.
    pub(super) shutdown: Option<Alarm>,
    pub(super) stage: Stage,
    /// The QoS 0 message that the last `Transmit` borrows.
    pub(super) sent_once: Option<Entry>,
    /// Kept between publications for its memory.
    pub(super) targets: Vec<Target>,
}

/// Why a broker takes no new connection. Close the transport.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum OpenError {
    /// [`Config::max_pending_connections`] is reached.
    #[error("too many connections are logging in or closing")]
    Busy,
    /// [`Broker::shut_down`] was called.
    #[error("the broker is shutting down")]
    ShuttingDown,
}

impl<P: Policy> Broker<P> {
    /// A broker that keeps its state in memory.
    ///
    /// # Errors
    /// As [`Config::validate`].
    pub fn new(config: Config, policy: P, seed: Seed) -> Result<Self, ConfigError> {
        config.validate()?;
        Ok(Self {
            policy,
            seed,
            clock: Clock::default(),
            journal: Journal::default(),
            connections: Connections::default(),
            sessions: Sessions::new(seed),
            routes: Routes::new(seed),
            groups: Groups::default(),
            retained: RetainedStore::default(),
            held: HeldMessages::default(),
            timers: Timers::default(),
            events: Events::new(config.max_unread_bytes),
            counters: Counters::default(),
            heartbeat: Alarm::OFF,
            shutdown: None,
            stage: Stage::new(seed),
            sent_once: None,
            targets: Vec::new(),
            config,
        })
    }

    /// A new transport is up. Call [`handle_close`](Self::handle_close) when it ends, whichever
    /// side ends it.
    ///
    /// # Errors
    /// If too many connections are not logged in, or the broker is shutting down.
    pub fn handle_open(&mut self, now: Instant) -> Result<ConnectionId, OpenError> {
        let now = self.clock.advance(now);
        if self.shutdown.is_some() {
            return Err(OpenError::ShuttingDown);
        }
        let pending = self.connections.len() - self.connections.logged_in;
        if pending >= self.config.max_pending_connections {
            return Err(OpenError::Busy);
        }
        let id = self.connections.insert(Peer::new(now, &self.config.connection));
        self.set_connection_timer(id.key);
        Ok(id)
    }

    /// Bytes arrived, cut anywhere.
    #[inline]
    pub fn handle_input(&mut self, now: Instant, connection: ConnectionId, bytes: &[u8]) {
        self.clock.advance(now);
        if self.has_transport(connection) {
            self.take_input(connection, |input| input.feed(bytes));
        }
    }

    /// A packet arrived, on a transport that does its own decoding.
    #[inline]
    pub fn handle_packet(&mut self, now: Instant, connection: ConnectionId, packet: &Packet<'_>) {
        self.clock.advance(now);
        if self.has_transport(connection) {
            self.take_input(connection, |input| input.feed_packet(packet));
        }
    }

    /// Like [`handle_packet`](Self::handle_packet).
    pub fn handle_frame(&mut self, now: Instant, connection: ConnectionId, frame: &Frame) {
        self.handle_packet(now, connection, &frame.packet());
    }

    /// A transport has ended. What it brought is still handled, even if it waits for the policy.
    pub fn handle_close(&mut self, now: Instant, connection: ConnectionId) {
        self.clock.advance(now);
        if let Some(ended) = self.connections.get_mut(connection) {
            ended.at_end = true;
            self.take_input(connection, |input| input.resume());
        }
    }

    /// Time has passed. Calling it early or often does no harm.
    pub fn handle_timeout(&mut self, now: Instant) {
        let now = self.clock.advance(now);
        self.clear_stage();
        while let Some(timer) = self.timers.pop_due(now) {
            match timer {
                Timer::Connection(key) => self.on_connection_timer(key),
                Timer::Session(key) => self.on_session_timer(key),
                Timer::Group(id) => self.on_group_timer(id),
                Timer::Retained(held) => {
                    self.report_drop(Recipient::Retained, held, DropCause::Expired);
                    self.unretain(held);
                }
                Timer::Heartbeat => self.on_heartbeat(now),
                Timer::Shutdown => self.on_shutdown_timer(),
            }
        }
    }

    fn on_heartbeat(&mut self, now: Instant) {
        self.timers.cancel(Timer::Heartbeat, &mut self.heartbeat);
        if self.connections.logged_in > 0 {
            self.journal.touch();
            self.timers.set(Timer::Heartbeat, &mut self.heartbeat, now + self.config.heartbeat);
        }
    }

    /// The records through `number` are stored.
    pub fn handle_stored(&mut self, now: Instant, number: u64) {
        self.clock.advance(now);
        self.journal.mark_stored(number);
        for connection in self.connections.take_awaiting_store() {
            self.take_input(connection, |input| input.resume());
        }
    }

    /// The next connection to look at: it may have packets to send, be closed, or want input again.
    #[inline]
    pub fn poll_ready(&mut self) -> Option<ConnectionId> {
        self.connections.pop_ready()
    }

    /// The next thing to tell the host.
    #[inline]
    pub fn poll_event(&mut self) -> Option<Event> {
        self.events.pop()
    }

    /// The changes to store since the last call, if the broker is durable.
    pub fn poll_record(&mut self, now: Instant) -> Option<Record> {
        self.journal.seal(self.clock.advance(now))
    }

    /// When to call [`handle_timeout`](Self::handle_timeout) next.
    #[inline]
    pub fn poll_timeout(&self) -> Option<Instant> {
        self.clock.to_caller(self.timers.next())
    }

    /// Whether to read from a transport. It is false while that connection waits for the policy,
    /// after its close, and for all while too many records are unstored; ask again after
    /// [`resolve`](Self::resolve) and [`handle_stored`](Self::handle_stored).
    #[inline]
    pub fn wants_input(&self, connection: ConnectionId) -> bool {
        self.has_transport(connection) && self.is_reading(connection.key)
    }

    /// Whether the broker still needs a transport. After a close it does until the last packet
    /// has been polled, for at most five seconds.
    #[inline]
    pub fn is_open(&self, connection: ConnectionId) -> bool {
        self.connections.get(connection).is_some_and(|it| !it.at_end && !it.peer.is_finished())
    }

    #[inline]
    pub(super) fn has_transport(&self, connection: ConnectionId) -> bool {
        self.connections.get(connection).is_some_and(|it| !it.at_end)
    }
}

impl<P: Policy> fmt::Debug for Broker<P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Broker").field("counters", &self.counters()).finish_non_exhaustive()
    }
}
