use super::CloseCause;
use crate::packet::Frame;
use crate::session::{Accepted, AuthData, EndpointEvent, Failure, Outcome, Received, Ticket};
use crate::wire::{PacketId, PacketType};

/// What a [`Connection`](super::Connection) has to tell.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Event {
    /// The CONNECT. Call `accept`, `challenge` or `close`; further input waits until then.
    Connect(Frame),
    /// The client's next step of enhanced authentication, or its first of a re-authentication.
    /// Call `challenge` or `close`, or to succeed `accept` or `reauthenticated`.
    Authenticate(AuthData),
    /// A message arrived. If it has a receipt, call `ack` once you have taken it over.
    Message(Received),
    /// A SUBSCRIBE. Call `answer` with a result for each filter.
    Subscribe(Frame),
    /// An UNSUBSCRIBE. Call `answer` with a result for each filter.
    Unsubscribe(Frame),
    /// The one outcome of a publication.
    Published {
        /// What `publish` returned.
        ticket: Ticket,
        /// Whether the message got there.
        outcome: Result<Accepted, Failure>,
    },
    /// The message that `publish` last handed back would fit now.
    Room,
    /// The client acknowledged something that was not open. It was ignored.
    SpareAck {
        /// The acknowledgement.
        packet: PacketType,
        /// Its id.
        id: PacketId,
    },
    /// The connection is over. There is exactly one of these.
    Closed(CloseCause),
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
            Self::Subscribe(frame) | Self::Unsubscribe(frame) => frame.bytes().len(),
            Self::Authenticate(data) => data.as_bytes().len(),
            _ => 0,
        }
    }
}
