//! The life of one connection: opening, the handshake, timers and the one way to end.

use alloc::boxed::Box;

use super::keep_alive::KeepAlive;
use super::{Client, CloseCause, Event, SessionMode, SessionStatus};
use crate::Instant;
use crate::packet::{ConnAck, Disconnect, Frame, Packet, Properties, PropertiesBuf};
use crate::session::{Authentication, Inbox, LINGER, Link};
use crate::wire::{Error, ErrorKind, Field, PacketId, PacketType, PropertyId, ReasonCode, Role};

pub(super) struct Connection {
    pub(super) phase: Phase,
    pub(super) link: Link,
    pub(super) inbox: Inbox,
    pub(super) keep_alive: KeepAlive,
    pub(super) authentication: Option<Box<Authentication>>,
    /// The end of the wait for CONNACK, or for the last packets to be taken.
    pub(super) deadline: Instant,
    /// The DISCONNECT to send once all work is done, and the time to send it regardless.
    pub(super) drain: Option<(Frame, Instant)>,
    /// Whether the transport has ended, so that all that it brought is handled without pause.
    pub(super) at_end: bool,
    /// Whether a live message came, so that an answer may merely have been behind others.
    pub(super) brought_messages: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Phase {
    Connecting,
    Connected,
    /// Closed, but its last packets have not been taken.
    Closing,
}

impl Connection {
    pub(super) fn next_deadline(&self) -> Instant {
        let keep_alive = match self.phase {
            Phase::Connected => self.keep_alive.deadline(),
            Phase::Connecting | Phase::Closing => Instant::NEVER,
        };
        self.deadline.min(keep_alive).min(self.drain_deadline())
    }

    fn drain_deadline(&self) -> Instant {
        self.drain.as_ref().map_or(Instant::NEVER, |&(_, deadline)| deadline)
    }
}

/// The connection, unless it has been closed.
#[inline]
pub(super) fn unclosed(connection: &mut Option<Connection>) -> Option<&mut Connection> {
    connection.as_mut().filter(|it| it.phase != Phase::Closing)
}

/// The link of a connection on which messages flow.
#[inline]
pub(super) fn connected(connection: &mut Option<Connection>) -> Option<&mut Link> {
    connection.as_mut().filter(|it| it.phase == Phase::Connected).map(|it| &mut it.link)
}

/// As much of a DISCONNECT as the server takes. Its limit may have come after the request.
fn fit(disconnect: Frame, link: &Link) -> Option<Frame> {
    let Packet::Disconnect(whole) = disconnect.packet() else { return None };
    let mut essential = PropertiesBuf::new([0; 5]);
    if let Some(secs) = whole.properties.session_expiry() {
        essential.session_expiry(secs).ok()?;
    }
    [whole.properties, essential.as_properties(), Properties::EMPTY]
        .into_iter()
        .find_map(|properties| link.frame(&Disconnect { properties, ..whole }.into()).ok())
}

impl Client {
    pub(super) fn open(&mut self, now: Instant) {
        let clean_start = self.identity.on_connect(self.config.session);
        let mut link = Link::new(Role::Client, self.config.version, &self.config.own_limits());
        // After a crash the client must know that this CONNECT may have made a session.
        self.identity.save(&mut self.endpoint.journal);
        link.gate = self.endpoint.journal.latest();
        if let Ok(connect) = self.config.connect(&self.identity.client_id, clean_start) {
            link.control.push_frame(connect);
        }
        let auth_method = self.config.credentials.auth_method.as_deref();
        self.connection = Some(Connection {
            phase: Phase::Connecting,
            link,
            inbox: Inbox::default(),
            keep_alive: KeepAlive::new(self.config.keep_alive_secs(), now),
            authentication: auth_method.map(|method| Authentication::start(method, false)),
            deadline: now + self.config.connect_timeout,
            drain: None,
            at_end: false,
            brought_messages: false,
        });
    }

    pub(super) fn on_connack(&mut self, connack: &ConnAck<'_>) -> Result<(), Error> {
        let Self { config, identity, endpoint, connection: Some(connection), .. } = self else {
            return Ok(());
        };
        let packet = Frame::new(&Packet::ConnAck(*connack), config.version)?;
        let properties = connack.properties;
        if connack.reason.is_failure() {
            identity.on_no_session_made();
            identity.save(&mut endpoint.journal);
            self.close(CloseCause::Refused { reason: connack.reason, packet }, None);
            return Ok(());
        }
        let limits = config.server_limits.within(properties);
        connection.link.obey(&limits)?;
        Authentication::check_method(connection.authentication.as_deref(), properties)?;
        if connack.session_present && identity.starts_clean(config.session) {
            return Err(ErrorKind::OutOfTurn.in_field(Field::ConnAckFlags));
        }
        if identity.client_id.is_empty() && config.version.is_v5() {
            let assigned = properties.assigned_client_id().filter(|id| !id.is_empty());
            let assigned = assigned
                .ok_or(ErrorKind::MissingProperty.in_property(PropertyId::AssignedClientId))?;
            identity.client_id = assigned.as_str().into();
        }
        let status = identity.on_accepted(config.session, config.version, connack.session_present);
        identity.save(&mut endpoint.journal);
        let Some(session) = status else {
            self.close(CloseCause::UnexpectedSession, self.farewell(ReasonCode::Success));
            return Ok(());
        };

        connection.phase = Phase::Connected;
        connection.deadline = Instant::NEVER;
        let keep_alive = properties.server_keep_alive().unwrap_or(config.keep_alive_secs());
        connection.keep_alive.set_interval(keep_alive);
        if let Some(authentication) = &mut connection.authentication {
            authentication.running = false;
        }
        endpoint.peer.limits = limits;
        endpoint.events.push(Event::Connected { session, connack: packet });
        if session != SessionStatus::Resumed {
            endpoint.lose_session();
        }
        // A crash must not bring an old session's packet ids into a new one. And a replay keeps
        // its order only if all of it waits for the same record.
        connection.link.gate = endpoint.journal.latest();
        endpoint.resume(self.clock.now(), &mut connection.link);
        if identity.must_resubscribe {
            self.subscriptions.renew(session == SessionStatus::Resumed, endpoint);
            self.note_renewals();
        }
        Ok(())
    }

    pub(super) fn note_renewals(&mut self) {
        if self.identity.must_resubscribe && !self.subscriptions.is_renewing() {
            self.identity.must_resubscribe = false;
            self.identity.save(&mut self.endpoint.journal);
        }
    }

    pub(super) fn run_timers(&mut self, now: Instant) {
        let is_paused = !self.wants_input();
        let Some(connection) = &mut self.connection else { return };
        connection.keep_alive.set_paused(is_paused, now);
        match connection.phase {
            Phase::Closing if connection.deadline.is_due(now) => self.connection = None,
            Phase::Connecting if connection.deadline.is_due(now) => {
                self.close(CloseCause::ConnectTimeout, None)
            }
            Phase::Connected if connection.keep_alive.is_dead(now) => {
                self.close(CloseCause::KeepAliveTimeout, None)
            }
            _ if connection.drain_deadline().is_due(now) => {
                let last = connection.drain.take().map(|(disconnect, _)| disconnect);
                let cause = if self.is_drained() {
                    CloseCause::Requested
                } else {
                    CloseCause::DrainTimedOut
                };
                self.close(cause, last);
            }
            Phase::Connected if connection.keep_alive.take_ping(now) => {
                connection.link.control.push_ping()
            }
            _ => {}
        }
    }

    fn is_drained(&self) -> bool {
        self.endpoint.is_drained() && self.subscriptions.open_requests() == 0
    }

    /// Closes a draining connection that has no work left.
    pub(super) fn finish_draining(&mut self) {
        if self.is_connected()
            && self.is_drained()
            && let Some(connection) = &mut self.connection
            && connection.link.control.is_empty()
            && let Some((disconnect, _)) = connection.drain.take()
        {
            self.close(CloseCause::Requested, Some(disconnect));
        }
    }

    pub(super) fn violation(&mut self, error: Error) {
        let ticket = match error.kind() {
            ErrorKind::WrongAck(id) => {
                PacketId::new(id).ok().and_then(|id| self.endpoint.ticket_of(id))
            }
            _ => None,
        };
        let may_be_sent = error.reason_code().may_come_from(Role::Client, PacketType::Disconnect);
        let reason = if may_be_sent { error.reason_code() } else { ReasonCode::ProtocolError };
        self.close(CloseCause::Violation { error, ticket }, self.farewell(reason));
    }

    /// A DISCONNECT with this reason, where the version can carry it.
    pub(super) fn farewell(&self, reason: ReasonCode) -> Option<Frame> {
        self.connection.as_ref()?.link.frame(&Disconnect::new(reason).into()).ok()
    }

    /// Ends the connection, whatever the cause. `last` is the last packet to send.
    pub(super) fn close(&mut self, cause: CloseCause, last: Option<Frame>) {
        let Some(connection) = unclosed(&mut self.connection) else {
            return;
        };
        let was_connected = connection.phase == Phase::Connected;
        let was_busy = connection.brought_messages;
        self.endpoint.inbound.disconnect(&mut connection.link);
        let last = last.and_then(|disconnect| fit(disconnect, &connection.link));
        let has_last_word = last.is_some();
        connection.link.close(last, &self.endpoint.journal);
        connection.phase = Phase::Closing;
        connection.deadline = self.clock.now() + LINGER;
        connection.inbox = Inbox::default();
        connection.drain = None;
        if !has_last_word || connection.link.control.is_empty() {
            if !connection.link.has_sent {
                self.identity.on_no_session_made();
                self.identity.save(&mut self.endpoint.journal);
            }
            self.connection = None;
        }

        self.endpoint.peer.limits = self.config.server_limits;
        let request = self.subscriptions.disconnect(&mut self.endpoint);
        if was_connected && !matches!(cause, CloseCause::Requested | CloseCause::DrainTimedOut) {
            self.blame(request, was_busy);
        }
        self.subscriptions.cancel_renewals();
        if self.config.session == SessionMode::Clean {
            self.endpoint.lose_session();
        }
        self.endpoint.events.push(Event::Closed(cause));
    }
}
