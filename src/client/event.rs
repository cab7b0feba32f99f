use alloc::string::String;
use alloc::vec::Vec;
use core::fmt;

use crate::packet::Frame;
use crate::session::{
    Accepted, AuthData, EndpointEvent, Failure, FailureCause, Outcome, Received, Ticket,
};
use crate::wire::{Error, PacketId, PacketType, QoS, ReasonCode, Text};

/// What a [`Client`](super::Client) has to tell.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Event {
    /// The server accepted the connection.
    Connected {
        /// What became of the session.
        session: SessionStatus,
        /// The CONNACK, for its response information, authentication data and user properties.
        connack: Frame,
    },
    /// A message arrived.
    Message(Received),
    /// The one outcome of a publication.
    Published {
        /// What `publish` returned.
        ticket: Ticket,
        /// Whether the message got there.
        outcome: Result<Accepted, Failure>,
    },
    /// The one outcome of a call to `subscribe`.
    Subscribed {
        /// What `subscribe` returned.
        ticket: Ticket,
        /// For each filter in turn, the QoS granted or why there is no subscription.
        results: Vec<Result<QoS, FailureCause>>,
    },
    /// The one outcome of a call to `unsubscribe`.
    Unsubscribed {
        /// What `unsubscribe` returned.
        ticket: Ticket,
        /// For each filter in turn, success or "no subscription existed", or why it stays.
        results: Vec<Result<ReasonCode, FailureCause>>,
    },
    /// A subscription was made again, because the server may have lost it.
    Resubscribed {
        /// The filter.
        filter: String,
        /// The QoS granted. After a failure the client no longer has this subscription.
        result: Result<QoS, FailureCause>,
    },
    /// The server wants the next step of enhanced authentication: call `authenticate`.
    Challenge(AuthData),
    /// The server accepted a re-authentication, with this last data.
    Reauthenticated(AuthData),
    /// The message that `publish` last handed back would fit now.
    Room,
    /// The server acknowledged something that was not open. It was ignored.
    SpareAck {
        /// The acknowledgement.
        packet: PacketType,
        /// Its id.
        id: PacketId,
    },
    /// The connection is over. Every `handle_open` leads to exactly one of these.
    Closed(CloseCause),
}

/// What a CONNACK meant for the session.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SessionStatus {
    /// It starts here, as expected.
    New,
    /// It goes on where it stopped.
    Resumed,
    /// The server had one that this client has no state for, and it goes on.
    Adopted,
    /// The server no longer has it. Messages in flight are `Unknown`, what was waiting there is
    /// gone, and the subscriptions are being made again.
    Lost,
}

/// Why a client's connection ended.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum CloseCause {
    /// You asked for it.
    #[error("closed on request")]
    Requested,
    /// You asked for it, and the deadline came before all work was done.
    #[error("closed on request, with work unfinished at the deadline")]
    DrainTimedOut,
    /// The transport ended with no word from the server.
    #[error("the connection was lost")]
    TransportClosed,
    /// CONNACK did not come in time.
    #[error("the server did not answer CONNECT in time")]
    ConnectTimeout,
    /// A ping got no answer, or could not be written for three keep-alive intervals.
    #[error("the server did not answer a ping in time")]
    KeepAliveTimeout,
    /// The server refused the connection.
    #[error("the server refused the connection: {reason}{}", Remarks(.packet))]
    Refused {
        /// Its reason.
        reason: ReasonCode,
        /// The CONNACK.
        packet: Frame,
    },
    /// The server ended the connection. After "session taken over", reconnecting evicts the other
    /// client that has this id.
    #[error("the server disconnected: {reason}{}", Remarks(.packet))]
    Disconnected {
        /// Its reason.
        reason: ReasonCode,
        /// The DISCONNECT.
        packet: Frame,
    },
    /// The server answered a 5.0 CONNECT with an older version's CONNACK.
    #[error("the server speaks an older version of MQTT (it answered with code {code:#04X})")]
    OlderVersion {
        /// The code in that CONNACK, as it came.
        code: u8,
    },
    /// The server has a session that this client knows nothing of; see
    /// [`SessionMode`](super::SessionMode).
    #[error("the server has a session that this client has no state for; adopt or replace it")]
    UnexpectedSession,
    /// The server broke the protocol.
    #[error("the server broke the protocol: {error}")]
    Violation {
        /// How.
        error: Error,
        /// The publication that it answered wrongly, which you may want to abandon.
        ticket: Option<Ticket>,
    },
    /// Input kept coming while `wants_input` was false, or the server does not read its answers.
    #[error("the server sends much more than is being taken")]
    Overrun,
}

impl CloseCause {
    /// Whether connecting again, after a pause and with nothing changed, may go better. A refused
    /// login would be refused again, and coming back after a takeover starts a fight.
    pub fn is_transient(&self) -> bool {
        use ReasonCode::*;
        match self {
            Self::TransportClosed | Self::ConnectTimeout | Self::KeepAliveTimeout => true,
            Self::Refused { reason, .. } | Self::Disconnected { reason, .. } => matches!(
                reason,
                Success
                    | ServerUnavailable
                    | ServerBusy
                    | ServerShuttingDown
                    | KeepAliveTimeout
                    | QuotaExceeded
                    | MessageRateTooHigh
                    | ConnectionRateExceeded
                    | MaximumConnectTime
            ),
            _ => false,
        }
    }

    /// The servers to use instead, if this is a redirection.
    pub fn server_reference(&self) -> Option<Text<'_>> {
        match self {
            Self::Refused { packet, .. } | Self::Disconnected { packet, .. } => {
                packet.packet().properties().server_reference()
            }
            _ => None,
        }
    }
}

/// What a server's last packet says beyond its reason code.
struct Remarks<'a>(&'a Frame);

impl fmt::Display for Remarks<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let properties = self.0.packet().properties();
        if let Some(words) = properties.reason_string() {
            write!(f, ": {words:?}")?;
        }
        if let Some(servers) = properties.server_reference() {
            write!(f, "; it points to {servers:?}")?;
        }
        Ok(())
    }
}

/// Why a request was not taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum RequestError {
    /// As many requests wait as the queue may hold messages.
    #[error("too many requests are waiting")]
    Full,
    /// The version, the server's limits or the state of the connection rule it out.
    #[error(transparent)]
    Invalid(#[from] Error),
}

impl EndpointEvent for Event {
    const ROOM: Self = Self::Room;

    #[inline]
    fn message(received: Received) -> Self {
        Self::Message(received)
    }

    #[inline]
    fn published(ticket: Ticket, outcome: Outcome) -> Self {
        Self::Published { ticket, outcome }
    }

    fn spare_ack(packet: PacketType, id: PacketId) -> Self {
        Self::SpareAck { packet, id }
    }

    #[inline]
    fn outcome(&self) -> Option<(Ticket, &Outcome)> {
        if let Self::Published { ticket, outcome } = self { Some((*ticket, outcome)) } else { None }
    }

    #[inline]
    fn heap_size(&self) -> usize {
        match self {
            Self::Challenge(data) | Self::Reauthenticated(data) => data.as_bytes().len(),
            _ => 0,
        }
    }
}
