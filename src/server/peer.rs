//! The protocol on the server side of one connection, whoever holds the session.

use alloc::boxed::Box;
use alloc::vec::Vec;
use core::time::Duration;

use super::{CloseCause, Config};
use crate::Instant;
use crate::packet::{
    ConnAck, Connect, Disconnect, Frame, Packet, Place, Properties, PropertiesBuf, SubAck,
};
use crate::session::{AuthData, Authentication, Inbox, LINGER, Limits, Link, whole_seconds};
use crate::store::Journal;
use crate::wire::{Error, ErrorKind, Field, PacketId, PacketType, ReasonCode, Role, Version};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Phase {
    /// CONNECT has not come.
    New,
    /// CONNECT has come and has no answer yet.
    Login,
    Open,
    /// Closed, but its last packets may not have been taken.
    Closing,
}

/// What a packet asks of the connection's owner, once it has passed the protocol's checks.
pub(crate) enum Request {
    /// The packet itself says.
    AsSent,
    /// The next step of enhanced authentication.
    Authenticate(AuthData),
    Close(CloseCause),
}

pub(crate) struct Peer {
    pub(crate) phase: Phase,
    pub(crate) link: Link,
    pub(crate) inbox: Inbox,
    pub(crate) authentication: Option<Box<Authentication>>,
    /// The end of the wait for the login, for the next packet, or for the last ones to be taken.
    pub(crate) deadline: Instant,
    keep_alive: u16,
    keep_alive_is_capped: bool,
    /// Whether CONNECT asked for a session that outlives the connection.
    pub(crate) asked_to_last: bool,
}

impl Peer {
    pub(crate) fn new(now: Instant, config: &Config) -> Self {
        Self {
            phase: Phase::New,
            // A client of an unknown version is refused in the words of 3.1.1.
            link: Link::new(Role::Server, Version::V3_1_1, &config.limits),
            inbox: Inbox::default(),
            authentication: None,
            deadline: now + config.connect_timeout,
            keep_alive: 0,
            keep_alive_is_capped: false,
            asked_to_last: false,
        }
    }

    /// The version to decode, once it is known, and the size limit.
    #[inline]
    pub(crate) fn format(&self, config: &Config) -> (Option<Version>, u32) {
        let size = config.limits.max_packet_size;
        match self.phase {
            Phase::New => (None, size.min(config.max_connect_size)),
            Phase::Login => (Some(self.link.version), size.min(config.max_connect_size)),
            Phase::Open | Phase::Closing => (Some(self.link.version), size),
        }
    }

    #[inline]
    pub(crate) fn open_inbox(&mut self) -> Option<&mut Inbox> {
        (self.phase != Phase::Closing).then_some(&mut self.inbox)
    }

    /// The link, while messages flow on it.
    #[inline]
    pub(super) fn open_link(&mut self) -> Option<&mut Link> {
        (self.phase == Phase::Open).then_some(&mut self.link)
    }

    /// Whether the transport is no longer needed.
    #[inline]
    pub(crate) fn is_finished(&self) -> bool {
        self.phase == Phase::Closing && self.link.control.is_empty()
    }

    /// Starts the wait for the next packet.
    #[inline]
    pub(crate) fn restart_keep_alive(&mut self, now: Instant) {
        if self.phase == Phase::Open {
            let patience = Duration::from_millis(1500 * u64::from(self.keep_alive));
            self.deadline = if self.keep_alive == 0 { Instant::NEVER } else { now + patience };
        }
    }

    pub(crate) fn timeout_cause(&self) -> CloseCause {
        if self.phase == Phase::Open {
            CloseCause::KeepAliveTimeout
        } else {
            CloseCause::ConnectTimeout
        }
    }

    /// Checks that a packet may come from a client, now, and within the limits. Answers a ping.
    #[inline(always)]
    pub(crate) fn receive(
        &mut self,
        now: Instant,
        packet: &Packet<'_>,
        config: &Config,
    ) -> Result<Request, Error> {
        packet.check_sender(Role::Client, self.link.version)?;
        self.restart_keep_alive(now);
        match (self.phase, packet) {
            _ if self.link.is_flooded() => return Ok(Request::Close(CloseCause::Overrun)),
            (Phase::Open, Packet::Publish(publish)) => {
                config.limits.check_message(publish.delivery.qos(), publish.retain)?;
            }
            (Phase::New, Packet::Connect(connect)) => self.on_connect(connect, config)?,
            (_, Packet::Auth(auth)) => {
                return Authentication::receive(self.authentication.as_deref_mut(), auth)
                    .map(Request::Authenticate);
            }
            (_, Packet::Disconnect(disconnect)) => {
                return self.on_disconnect(disconnect).map(Request::Close);
            }
            (Phase::New | Phase::Login, _) | (_, Packet::Connect(_)) => {
                return Err(ErrorKind::OutOfTurn.into());
            }
            // An older client was not told the limits, so its filters are refused one by one.
            (_, Packet::Subscribe(subscribe)) if self.link.version.is_v5() => {
                config.limits.check_subscribe(subscribe)?
            }
            (_, Packet::PingReq) => self.link.control.push_ping(),
            _ => {}
        }
        Ok(Request::AsSent)
    }

    pub(crate) fn violation(&self, error: Error, packet: &Packet<'_>) -> CloseCause {
        CloseCause::Violation(error.in_packet(Some(packet.packet_type()), Some(self.link.version)))
    }

    fn on_connect(&mut self, connect: &Connect<'_>, config: &Config) -> Result<(), Error> {
        let (version, properties) = (connect.version, connect.properties);
        self.phase = Phase::Login;
        self.link = Link::new(Role::Server, version, &config.limits);
        let receive_maximum =
            if version.is_v5() { config.max_in_flight } else { config.max_in_flight_before_v5 };
        let most = Limits {
            receive_maximum,
            topic_alias_maximum: config.limits.topic_alias_maximum,
            ..Limits::NONE
        };
        self.link.obey(&most.within(properties))?;

        if version == Version::V3_1 && !config.serve_v3_1 {
            return Err(ErrorKind::UnsupportedLevel(version.level()).in_field(Field::ProtocolLevel));
        }
        let may_omit_id = version.is_v5() || (version == Version::V3_1_1 && connect.clean_start);
        if connect.client_id.is_empty() && !may_omit_id {
            return Err(ErrorKind::Empty.in_field(Field::ClientId));
        }
        if let Some(will) = connect.will {
            config.limits.check_message(will.qos, will.retain)?;
        }

        self.keep_alive = connect.keep_alive;
        // Only 5.0 can tell a client of the cap.
        if version.is_v5()
            && let Some(cap) = config.max_keep_alive
            && let Ok(cap) = u16::try_from(whole_seconds(cap))
            && (connect.keep_alive == 0 || connect.keep_alive > cap)
        {
            self.keep_alive = cap;
            self.keep_alive_is_capped = true;
        }
        self.asked_to_last = session_expiry(connect) > 0;
        self.authentication =
            properties.authentication_method().map(|it| Authentication::start(it.as_str(), true));
        Ok(())
    }

    fn on_disconnect(&self, disconnect: &Disconnect<'_>) -> Result<CloseCause, Error> {
        disconnect.check_session_expiry(self.asked_to_last)?;
        let session_expiry = disconnect.properties.session_expiry();
        Ok(CloseCause::Disconnected { reason: disconnect.reason, session_expiry })
    }

    /// The CONNACK that accepts the login: `properties`, and in 5.0 all that the server announces.
    pub(crate) fn connack(
        &self,
        session_present: bool,
        mut properties: PropertiesBuf<Vec<u8>>,
        config: &Config,
    ) -> Result<Frame, Error> {
        if self.link.version.is_v5() {
            config.limits.announce(&mut properties)?;
            if self.keep_alive_is_capped {
                properties.server_keep_alive(self.keep_alive)?;
            }
            if let Some(authentication) = &self.authentication {
                authentication.describe(&[], &mut properties)?;
            }
        }
        let properties = properties.as_properties();
        Authentication::check_method(self.authentication.as_deref(), properties)?;
        let session_present = session_present && self.link.version != Version::V3_1;
        let connack = ConnAck { session_present, reason: ReasonCode::Success, properties };
        self.link.frame(&connack.into())
    }

    pub(crate) fn accept(&mut self, now: Instant, connack: Frame) {
        self.phase = Phase::Open;
        self.keep_alive =
            connack.packet().properties().server_keep_alive().unwrap_or(self.keep_alive);
        self.link.control.push_frame(connack);
        // An AUTH may have left, but DISCONNECT can follow nothing less than this CONNACK.
        self.link.has_sent = false;
        self.restart_keep_alive(now);
        if let Some(authentication) = &mut self.authentication {
            authentication.running = false;
        }
    }

    pub(crate) fn send_auth(&mut self, reason: ReasonCode, data: &[u8]) -> Result<(), Error> {
        Authentication::send(self.authentication.as_deref_mut(), reason, data, &mut self.link)
    }

    /// A refusal among these results that the version cannot express, so that only a close can.
    pub(crate) fn unspeakable(
        &self,
        packet: PacketType,
        results: &[ReasonCode],
    ) -> Option<ReasonCode> {
        let has_no_code = !ReasonCode::UnspecifiedError.is_valid_in(packet, self.link.version);
        results.iter().copied().find(|result| has_no_code && result.is_failure())
    }

    /// The SUBACK or UNSUBACK with these results, in the words that the version has.
    pub(crate) fn answer(
        &self,
        packet: PacketType,
        id: PacketId,
        results: &[ReasonCode],
    ) -> Result<Frame, Error> {
        let older: Vec<_>;
        let answer = match (packet, self.link.version) {
            (PacketType::SubAck, Version::V5) => Packet::SubAck(SubAck::new(id, results)),
            (PacketType::SubAck, _) => {
                older = results.iter().map(|&result| before_v5(result)).collect();
                Packet::SubAck(SubAck::new(id, &older))
            }
            (_, Version::V5) => Packet::UnsubAck(SubAck::new(id, results)),
            _ => Packet::UnsubAck(SubAck::new(id, &[])),
        };
        self.link.frame(&answer)
    }

    /// Ends the connection, whatever the cause, and queues what the client can be told of it.
    pub(crate) fn close(
        &mut self,
        now: Instant,
        cause: &CloseCause,
        properties: Properties<'_>,
        journal: &Journal,
    ) {
        if let (Phase::New, CloseCause::Violation(error)) = (self.phase, cause) {
            self.link.version = error.version().unwrap_or(self.link.version);
        }
        let is_mqtt =
            !matches!(cause, CloseCause::Violation(error) if error.kind() == ErrorKind::NotMqtt);
        let has_spoken = self.phase != Phase::New || matches!(cause, CloseCause::Violation(_));
        let reason = cause.reason().filter(|_| is_mqtt && has_spoken);
        let last = reason.and_then(|it| {
            self.farewell(it, properties).or_else(|| self.farewell(it, Properties::EMPTY))
        });
        self.link.close(last, journal);
        self.phase = Phase::Closing;
        self.deadline = now + LINGER;
        self.inbox = Inbox::default();
    }

    fn farewell(&self, reason: ReasonCode, properties: Properties<'_>) -> Option<Frame> {
        use ReasonCode::*;
        let version = self.link.version;
        // A CONNACK could carry more, but only to a client that asked for it.
        properties.check(Place::Disconnect, version).ok()?;
        let packet = if self.phase == Phase::Open {
            let is_valid =
                reason.is_valid_in(PacketType::Disconnect, version) && reason != DisconnectWithWill;
            Packet::Disconnect(Disconnect {
                reason: if is_valid { reason } else { UnspecifiedError },
                properties,
            })
        } else {
            let reason = match reason {
                _ if reason.is_failure() && reason.is_valid_in(PacketType::ConnAck, version) => {
                    reason
                }
                Banned | BadAuthenticationMethod => NotAuthorized,
                ServerBusy
                | ServerShuttingDown
                | QuotaExceeded
                | ConnectionRateExceeded
                | UseAnotherServer
                | ServerMoved => ServerUnavailable,
                _ => UnspecifiedError,
            };
            Packet::ConnAck(ConnAck { properties, ..ConnAck::new(reason) })
        };
        packet.check_sender(Role::Server, version).and_then(|()| self.link.frame(&packet)).ok()
    }
}

/// A SUBACK's result as 3.1.1 has it, with one code for every refusal.
fn before_v5(result: ReasonCode) -> ReasonCode {
    if result.is_failure() { ReasonCode::UnspecifiedError } else { result }
}

/// The seconds for which a CONNECT wants its session kept, in any version.
pub(crate) fn session_expiry(connect: &Connect<'_>) -> u32 {
    match connect.version {
        Version::V5 => connect.properties.session_expiry().unwrap_or(0),
        _ if connect.clean_start => 0,
        _ => u32::MAX,
    }
}
