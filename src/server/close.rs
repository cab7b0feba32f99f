use crate::wire::{Error, ReasonCode};

/// Why a connection ended, as its server side saw it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum CloseCause {
    /// The client sent DISCONNECT.
    #[error("the client disconnected: {reason}")]
    Disconnected {
        /// Its reason. Only success discards the will.
        reason: ReasonCode,
        /// The session expiry, in seconds, that replaces the one in CONNECT.
        session_expiry: Option<u32>,
    },
    /// The transport ended with no word from the client.
    #[error("the connection was lost")]
    TransportClosed,
    /// The login was not complete in time.
    #[error("the login was not complete in time")]
    ConnectTimeout,
    /// No packet came for one and a half keep-alive intervals.
    #[error("the client was silent for one and a half keep-alive intervals")]
    KeepAliveTimeout,
    /// The client broke the protocol or an announced limit.
    #[error("the client broke the protocol: {0}")]
    Violation(Error),
    /// The login was refused, or a request that the client's version has no refusal for.
    #[error("refused: {0}")]
    Refused(ReasonCode),
    /// The host ended it.
    #[error("closed by the host: {0}")]
    ByHost(ReasonCode),
    /// A later connection has the same client id.
    #[error("another connection took the session over")]
    TakenOver,
    /// The client's queue was filling and it took nothing for the stall time.
    #[error("the client took no message for too long")]
    Stalled,
    /// The policy answered "later" and was not resolved in time.
    #[error("the policy's decision did not come in time")]
    DecisionTimeout,
    /// Input kept coming while `wants_input` was false, or the client does not read its answers.
    #[error("the client sends much more than is being taken")]
    Overrun,
}

impl CloseCause {
    /// Whether the client's will is now void. After any other close it is due.
    pub fn discards_will(&self) -> bool {
        matches!(self, Self::Disconnected { reason: ReasonCode::Success, .. })
    }

    /// What to tell the client, if anything.
    pub(super) fn reason(&self) -> Option<ReasonCode> {
        match *self {
            Self::Disconnected { .. } | Self::TransportClosed | Self::ConnectTimeout => None,
            Self::KeepAliveTimeout => Some(ReasonCode::KeepAliveTimeout),
            Self::Violation(error) => Some(error.reason_code()),
            Self::Refused(reason) | Self::ByHost(reason) => Some(reason),
            Self::TakenOver => Some(ReasonCode::SessionTakenOver),
            Self::Stalled | Self::Overrun => Some(ReasonCode::QuotaExceeded),
            Self::DecisionTimeout => Some(ReasonCode::ServerBusy),
        }
    }
}
