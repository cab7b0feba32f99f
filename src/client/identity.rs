use alloc::string::String;

use bytes::BufMut;

use super::{SessionMode, SessionStatus};
use crate::session::ONLY_SESSION;
use crate::store::{Fields, Journal, Kind, Put, StoreError};
use crate::wire::Version;

/// What a client knows about its session on the server.
#[derive(Default)]
pub(super) struct Identity {
    /// As configured, or as the server assigned it.
    pub(super) client_id: String,
    /// Whether a connection was ever accepted.
    established: bool,
    /// Whether a CONNECT has gone out and no CONNACK has been seen since.
    connecting: bool,
    /// Whether an earlier CONNECT got no answer. It may have made a session, or replaced one.
    in_doubt: bool,
    /// Whether the server may lack some of the subscriptions.
    pub(super) must_resubscribe: bool,
}

impl Identity {
    pub(super) fn new(client_id: String) -> Self {
        Self { client_id, ..Self::default() }
    }

    /// Notes an attempt to connect, and tells whether it asks for a clean start.
    pub(super) fn on_connect(&mut self, mode: SessionMode) -> bool {
        self.in_doubt |= self.connecting;
        self.connecting = true;
        self.starts_clean(mode)
    }

    pub(super) fn starts_clean(&self, mode: SessionMode) -> bool {
        mode == SessionMode::Clean || (matches!(mode, SessionMode::Replace(_)) && !self.established)
    }

    /// The CONNECT was refused, or never left.
    pub(super) fn on_no_session_made(&mut self) {
        self.connecting = false;
    }

    /// What an accepting CONNACK means, or `None` if its session must not be used.
    pub(super) fn on_accepted(
        &mut self,
        mode: SessionMode,
        version: Version,
        present: bool,
    ) -> Option<SessionStatus> {
        self.connecting = false;
        // 3.1 cannot say, so the session is taken to be there and the subscriptions are not.
        let is_silent = version == Version::V3_1 && !self.starts_clean(mode);
        let status = match (present || (is_silent && self.established), self.established) {
            (true, true) => SessionStatus::Resumed,
            (true, false) if self.in_doubt || matches!(mode, SessionMode::Adopt(_)) => {
                SessionStatus::Adopted
            }
            (true, false) => return None,
            (false, true) if mode != SessionMode::Clean => SessionStatus::Lost,
            (false, _) => SessionStatus::New,
        };
        self.must_resubscribe |= status != SessionStatus::Resumed || self.in_doubt || is_silent;
        self.established = true;
        self.in_doubt = false;
        Some(status)
    }

    pub(super) fn save(&self, journal: &mut Journal) {
        journal.put(Kind::Session.key(ONLY_SESSION), |out| {
            let flags = [self.established, self.connecting, self.in_doubt, self.must_resubscribe];
            out.put_slice(&flags.map(u8::from));
            out.put_text(&self.client_id);
        });
    }

    pub(super) fn load(mut fields: Fields<'_>, configured_id: &str) -> Result<Self, StoreError> {
        let identity = Self {
            established: fields.bool()?,
            connecting: fields.bool()?,
            in_doubt: fields.bool()?,
            must_resubscribe: fields.bool()?,
            client_id: fields.text()?.into(),
        };
        if !configured_id.is_empty() && identity.client_id != configured_id {
            return Err(StoreError::Foreign("another client id"));
        }
        Ok(identity)
    }
}
