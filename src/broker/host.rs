//! What a broker's host can do and see.

use alloc::vec::Vec;
use core::time::Duration;

use super::arena::Key;
use super::routing::Origin;
use super::timers::{Alarm, Timer};
use super::{Broker, ConnectionId, Counters, EndCause, Policy, Who};
use crate::Instant;
use crate::packet::{Disconnect, Packet, Subscription};
use crate::server::{CloseCause, Phase};
use crate::session::Message;
use crate::wire::{ReasonCode, SubscriptionId, Version};

/// Why the broker did not take the host's message.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("refused: {reason}")]
#[non_exhaustive]
pub struct Refused {
    /// The message.
    pub message: Message,
    /// What a client would have been told.
    pub reason: ReasonCode,
}

/// A connection, as the host sees it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ConnectionInfo<'a> {
    /// Its handle.
    pub id: ConnectionId,
    /// Its version, while it is logged in.
    pub version: Option<Version>,
    /// Its client, while it is logged in.
    pub who: Option<Who<'a>>,
}

/// A session, as the host sees it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SessionInfo<'a> {
    /// Who last logged in to it.
    pub who: Who<'a>,
    /// Its connection, if it has one.
    pub connection: Option<ConnectionId>,
    /// When it ends, if it has no connection and a limited lifetime.
    pub expires_at: Option<Instant>,
    /// The messages in its queue.
    pub queued: usize,
    /// Their bytes.
    pub queued_bytes: usize,
    /// The messages that were sent and whose exchange is not finished.
    pub in_flight: usize,
}

impl<P: Policy> Broker<P> {
    /// Publishes a message of the host's own, without asking the policy whether it may. It gives
    /// success or "no matching subscribers". A durable broker has it once its next record is
    /// stored.
    ///
    /// # Errors
    /// If a queue or the retained store is full, or the message is beyond the broker's limits.
    /// While too many records are unstored, the reason is "server busy".
    pub fn publish(&mut self, now: Instant, message: Message) -> Result<ReasonCode, Refused> {
        self.clock.advance(now);
        let refused = match self.objection_to_own(&message) {
            Some(reason) => Refused { message, reason },
            None => match self.route(message, Origin::default()) {
                Ok(reason) => return Ok(reason),
                Err(message) => Refused { message, reason: ReasonCode::QuotaExceeded },
            },
        };
        self.counters.refused += 1;
        Err(refused)
    }

    /// Why the host's message is refused before it is routed.
    fn objection_to_own(&self, message: &Message) -> Option<ReasonCode> {
        let limits = &self.config.connection.limits;
        let size = Packet::Publish(message.as_publish()).encoded_len(Version::V5);
        if let Err(error) = limits.check_message(message.qos(), message.retain()) {
            Some(error.reason_code())
        } else if let Some(reason) = self.objection_to_topic(message) {
            Some(reason)
        } else if size.unwrap_or(usize::MAX) > limits.max_packet_size as usize {
            Some(ReasonCode::PacketTooLarge)
        } else {
            self.journal.is_congested().then_some(ReasonCode::ServerBusy)
        }
    }

    /// Closes a connection, and tells the client as much as its version can carry. Its will is due.
    ///
    /// Pass a [`ReasonCode`], or a whole [`Disconnect`] with a server reference. A connection that
    /// is not logged in yet gets them in its CONNACK.
    pub fn disconnect<'a>(
        &mut self,
        now: Instant,
        connection: ConnectionId,
        disconnect: impl Into<Disconnect<'a>>,
    ) {
        self.clock.advance(now);
        let Disconnect { reason, properties } = disconnect.into();
        if self.connections.get(connection).is_some() {
            self.close_with(connection.key, CloseCause::ByHost(reason), properties);
            self.reap(connection);
        }
    }

    /// Ends a session and closes its connection, and tells whether there was such a session.
    pub fn end_session(&mut self, now: Instant, client_id: &str) -> bool {
        self.clock.advance(now);
        let Some(key) = self.sessions.find(client_id) else { return false };
        if let Some(connection) = self.sessions[key].connection {
            self.evict(connection, CloseCause::ByHost(ReasonCode::AdministrativeAction));
        }
        if let Some(key) = self.sessions.find(client_id) {
            self.end_session_for(key, EndCause::ByHost);
        }
        true
    }

    /// Takes no more connections, and closes each with "server shutting down" once its messages
    /// are delivered, or at `deadline`. Keep driving until [`Counters::connections`] is 0.
    pub fn shut_down(&mut self, deadline: Instant) {
        let alarm = self.shutdown.get_or_insert(Alarm::OFF);
        self.timers.advance(Timer::Shutdown, alarm, self.clock.at(deadline));
        let keys: Vec<_> = self.connections.iter().map(|connection| connection.id.key).collect();
        for key in keys {
            self.connections.wake(key);
        }
    }

    pub(super) fn on_shutdown_timer(&mut self) {
        let ids: Vec<_> = self.connections.iter().map(|connection| connection.id).collect();
        for id in ids {
            self.close(id.key, CloseCause::ByHost(ReasonCode::ServerShuttingDown));
            self.reap(id);
        }
    }

    /// The connections that are not closed.
    pub fn connections(&self) -> impl Iterator<Item = ConnectionInfo<'_>> {
        self.connections.iter().filter(|it| it.peer.phase != Phase::Closing).map(|connection| {
            ConnectionInfo {
                id: connection.id,
                version: connection.session.map(|_| connection.peer.link.version),
                who: connection.session.map(|key| self.sessions[key].who()),
            }
        })
    }

    /// All sessions.
    pub fn sessions(&self) -> impl Iterator<Item = SessionInfo<'_>> {
        self.sessions.iter().map(|(key, _)| self.describe(key))
    }

    /// The session with this client id.
    pub fn session(&self, client_id: &str) -> Option<SessionInfo<'_>> {
        self.sessions.find(client_id).map(|key| self.describe(key))
    }

    /// The subscriptions of the session with this client id, with the options in force.
    pub fn subscriptions(
        &self,
        client_id: &str,
    ) -> impl Iterator<Item = (Subscription<'_>, Option<SubscriptionId>)> + use<'_, P> {
        let session = self.sessions.find(client_id);
        let keys = session.into_iter().flat_map(|key| &self.sessions[key].subscriptions);
        keys.map(|&key| &self.routes.subscriptions[key])
            .map(|it| (Subscription { filter: it.filter(), options: it.wish.options }, it.wish.id))
    }

    /// The retained messages in topic order, each with its age.
    pub fn retained(&self, now: Instant) -> impl Iterator<Item = (&Message, Duration)> {
        let now = self.clock.at(now);
        let live = self
            .retained
            .iter()
            .filter(move |(_, value)| !self.held.get(value.held).expires.is_due(now));
        live.map(move |(message, value)| (message, now.duration_since(value.since)))
    }

    /// What the broker holds and has done.
    pub fn counters(&self) -> Counters {
        Counters {
            connections: self.connections.len(),
            sessions: self.sessions.len(),
            subscriptions: self.routes.subscriptions.len(),
            groups: self.groups.all.len(),
            filter_nodes: self.routes.tree.node_count(),
            timers: self.timers.len(),
            retained_messages: self.retained.len(),
            retained_bytes: self.retained.bytes,
            held_messages: self.held.len(),
            queued_bytes: self.held.queued_bytes,
            dropped: self.events.dropped,
            ..self.counters
        }
    }

    /// The policy.
    pub fn policy(&self) -> &P {
        &self.policy
    }

    /// The policy, to change it or to take the questions that it put off.
    pub fn policy_mut(&mut self) -> &mut P {
        &mut self.policy
    }

    fn describe(&self, key: Key) -> SessionInfo<'_> {
        let session = &self.sessions[key];
        let traffic = self.sessions.traffic(key);
        SessionInfo {
            who: session.who(),
            connection: session.connection.map(|key| self.connections[key].id),
            expires_at: self.clock.to_caller(session.expires_at()),
            queued: traffic.map_or(0, |it| it.backlog.queue.len()),
            queued_bytes: traffic.map_or(0, |it| it.backlog.queue.bytes()),
            in_flight: traffic.map_or(0, |it| it.outbound.len()),
        }
    }
}
