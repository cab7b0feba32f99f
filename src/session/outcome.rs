use alloc::boxed::Box;
use alloc::vec::Vec;
use core::fmt;

use super::Message;
use crate::store::{Fields, StoreError};
use crate::wire::{Error, ReasonCode};

/// Names a request until its one outcome is reported. Tickets rise and are never reused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Ticket(pub(crate) u64);

impl Ticket {
    /// The ticket as a number, to keep in your own store.
    pub const fn get(self) -> u64 {
        self.0
    }
}

impl fmt::Display for Ticket {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "#{}", self.0)
    }
}

/// How a publication succeeded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Accepted {
    /// A QoS 0 message was handed to the transport.
    Sent,
    /// The peer took a QoS 1 or 2 message, with success or "no matching subscribers".
    Acknowledged(ReasonCode),
}

/// How a publication failed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub struct Failure {
    /// Why.
    pub cause: FailureCause,
    /// The message, to keep or to publish again. It is gone only if the peer had answered with
    /// PUBREC, and so had taken it over.
    pub message: Option<Message>,
    /// The peer's own words for a refusal.
    pub reason_string: Option<Box<str>>,
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.cause.fmt(f)?;
        if let Some(words) = &self.reason_string {
            write!(f, ": {words:?}")?;
        }
        Ok(())
    }
}

/// Why a request failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum FailureCause {
    /// The peer said no.
    #[error("refused: {0}")]
    Refused(ReasonCode),
    /// It is beyond what the present peer takes. An earlier attempt may have arrived.
    #[error("beyond the peer's limits: {0}")]
    Unsupported(ReasonCode),
    /// Its expiry passed before it was sent.
    #[error("expired before it was sent")]
    Expired,
    /// It was given up, by the caller or after too many attempts. It may have arrived.
    #[error("abandoned")]
    Abandoned,
    /// It was sent, and the session was lost before the answer came.
    #[error("unknown, because the session was lost")]
    Unknown,
}

pub(crate) type Outcome = Result<Accepted, Failure>;

impl FailureCause {
    pub(crate) fn with(self, message: Option<Message>) -> Outcome {
        Err(Failure { cause: self, message, reason_string: None })
    }
}

/// The numbers here are stored.
pub(super) fn save(outcome: &Outcome, out: &mut Vec<u8>) {
    let (tag, reason) = match outcome.as_ref().map_err(|failure| failure.cause) {
        Ok(Accepted::Sent) => (0, ReasonCode::Success),
        Ok(&Accepted::Acknowledged(reason)) => (0, reason),
        Err(FailureCause::Refused(reason)) => (1, reason),
        Err(FailureCause::Unsupported(reason)) => (2, reason),
        Err(FailureCause::Expired) => (3, ReasonCode::Success),
        Err(FailureCause::Abandoned) => (4, ReasonCode::Success),
        Err(FailureCause::Unknown) => (5, ReasonCode::Success),
    };
    out.extend([tag, reason.code()]);
}

pub(super) fn load(
    mut fields: Fields<'_>,
    message: Option<Message>,
) -> Result<Outcome, StoreError> {
    let cause = match (fields.u8()?, fields.reason()?) {
        (0, reason) => return Ok(Ok(Accepted::Acknowledged(reason))),
        (1, reason) => FailureCause::Refused(reason),
        (2, reason) => FailureCause::Unsupported(reason),
        (3, _) => FailureCause::Expired,
        (4, _) => FailureCause::Abandoned,
        (5, _) => FailureCause::Unknown,
        _ => return Err(StoreError::Damaged("an outcome is of no known kind")),
    };
    Ok(cause.with(message))
}

/// Why a message got no ticket. It is handed back.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum PublishError {
    /// There is no room now. An event says when there is.
    #[error("the queue is full")]
    Full(Message),
    /// The version or the peer's limits rule it out.
    #[error("{1}")]
    Invalid(Message, Error),
    /// A server-side connection has no session yet.
    #[error("the connection has not been accepted")]
    NotAccepted(Message),
}

impl PublishError {
    /// The message that was not taken.
    pub fn into_message(self) -> Message {
        let (Self::Full(message) | Self::Invalid(message, _) | Self::NotAccepted(message)) = self;
        message
    }
}

/// A publication that has no outcome yet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Pending<'a> {
    /// Its ticket.
    pub ticket: Ticket,
    /// The message, until the peer answers with PUBREC.
    pub message: Option<&'a Message>,
    /// How often it has been sent. A restart counts all attempts before it as one.
    pub attempts: u32,
}
