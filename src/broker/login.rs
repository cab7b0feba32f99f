//! From CONNECT to CONNACK: enhanced authentication, the login, the will, and then the session.

use alloc::boxed::Box;
use alloc::format;
use alloc::sync::Arc;

use super::arena::Key;
use super::hearing::{Subject, refusal};
use super::sessions::Will;
use super::timers::Timer;
use super::{
    AuthVerdict, Broker, ConnectionId, EndCause, Event, Login, Policy, Verdict, WhenFull, Who,
};
use crate::Instant;
use crate::packet::{Connect, Frame, Packet, PropertiesBuf};
use crate::server::{CloseCause, Phase, session_expiry};
use crate::session::{AuthData, Message};
use crate::wire::{Error, PacketType, ReasonCode, Text};

pub(super) struct PendingLogin {
    connect: Frame,
    client_id: Arc<str>,
    user_name: Option<Arc<str>>,
    will: Option<Box<Will>>,
    clean_start: bool,
    is_assigned: bool,
    asked_expiry: u32,
    /// Orders it among other logins with its client id.
    serial: u64,
    /// The user name of the session that the policy was told of, if it was told of one.
    owner_shown: Option<Option<Arc<str>>>,
    /// The last data of enhanced authentication, for the CONNACK.
    auth_data: AuthData,
}

impl PendingLogin {
    fn who(&self) -> Who<'_> {
        Who { client_id: &self.client_id, user_name: self.user_name.as_deref() }
    }
}

impl<P: Policy> Broker<P> {
    /// Sets the user name of a connection that is not logged in yet, in place of the one in its
    /// CONNECT. Use it for a name that a TLS certificate or enhanced authentication has proved.
    pub fn identify(&mut self, connection: ConnectionId, user_name: Text<'_>) {
        let Some(connection) = self.connections.get_mut(connection) else { return };
        match (&mut connection.login, connection.peer.phase) {
            (Some(login), _) => login.user_name = Some(user_name.as_str().into()),
            (None, Phase::New) => connection.user_name = Some(Box::new(user_name.as_str().into())),
            _ => {}
        }
    }

    pub(super) fn on_connect(&mut self, key: Key, connect: &Connect<'_>) -> Result<(), Error> {
        let will = connect.will.map(|will| {
            let payload = will.payload.as_bytes();
            let dressing = &mut self.stage.dressing;
            let message =
                Message::received(will.topic, will.properties, payload, || dressing.properties());
            let delay = will.properties.will_delay().unwrap_or(0);
            Box::new(Will { message: message.with_qos(will.qos).with_retain(will.retain), delay })
        });
        if let Some(will) = &will
            && let Some(reason) = self.objection_to_topic(&will.message)
        {
            self.close(key, CloseCause::Refused(reason));
            return Ok(());
        }
        let is_assigned = connect.client_id.is_empty();
        let client_id =
            if is_assigned { self.assign_client_id() } else { connect.client_id.as_str().into() };
        let connection = &mut self.connections[key];
        connection.is_bridge = connect.bridge;
        let user_name = match connection.user_name.take() {
            Some(proved) => Some(*proved),
            None => connect.user_name.map(|name| name.as_str().into()),
        };
        connection.login = Some(Box::new(PendingLogin {
            connect: Frame::new(&Packet::Connect(*connect), connect.version)?,
            client_id,
            user_name,
            will,
            clean_start: connect.clean_start,
            is_assigned,
            asked_expiry: session_expiry(connect),
            serial: self.journal.next_serial(),
            owner_shown: None,
            auth_data: AuthData::default(),
        }));
        match connection.peer.authentication {
            Some(_) => self.on_authentication(key, &AuthData::of(connect.properties)),
            None => self.ask_login(key),
        }
        Ok(())
    }

    /// 22 hexadecimal digits, which every server must take should the client move.
    fn assign_client_id(&mut self) -> Arc<str> {
        loop {
            let bits = self.seed.derive(&self.journal.next_serial().to_be_bytes());
            let id = format!("{:022x}", bits >> 40);
            if self.sessions.find(&id).is_none() {
                return id.into();
            }
        }
    }

    pub(super) fn on_authentication(&mut self, key: Key, data: &AuthData) {
        let question = self.connections[key].next_question();
        let connection = &self.connections[key];
        let Some(authentication) = &connection.peer.authentication else { return };
        let who = match (&connection.login, connection.session) {
            (Some(login), _) => login.who(),
            (None, Some(session)) => self.sessions[session].who(),
            (None, None) => return,
        };
        let verdict = self.policy.authenticate(question, who, &authentication.method, data);
        self.conclude_authentication(key, verdict);
    }

    pub(super) fn conclude_authentication(&mut self, key: Key, verdict: AuthVerdict) {
        let connection = &mut self.connections[key];
        let sent = match (verdict, &mut connection.login) {
            (AuthVerdict::Later, _) => return self.adjourn(key, Subject::Authentication),
            (AuthVerdict::Accept(data), Some(login)) => {
                login.auth_data = data;
                return self.ask_login(key);
            }
            (AuthVerdict::Deny(reason), login) => {
                let packet =
                    if login.is_some() { PacketType::ConnAck } else { PacketType::Disconnect };
                return self.close(key, CloseCause::Refused(refusal(reason, packet)));
            }
            (AuthVerdict::Accept(data), None) => {
                connection.peer.send_auth(ReasonCode::Success, data.as_bytes())
            }
            (AuthVerdict::Challenge(data), _) => {
                connection.peer.send_auth(ReasonCode::ContinueAuthentication, data.as_bytes())
            }
        };
        if sent.is_err() {
            self.close(key, CloseCause::Refused(ReasonCode::PacketTooLarge));
        }
    }

    /// The session that has a login's client id, once whatever was due for it has happened.
    fn existing_session(&mut self, key: Key) -> Option<Key> {
        let client_id = self.connections[key].login.as_ref()?.client_id.clone();
        let session = self.sessions.find(&client_id)?;
        if self.sessions[session].connection.is_some() {
            return Some(session);
        }
        self.on_session_timer(session);
        self.sessions.find(&client_id)
    }

    fn ask_login(&mut self, key: Key) {
        let existing = self.existing_session(key).map(|session| &self.sessions[session]);
        let question = self.connections[key].next_question();
        let Some(login) = &mut self.connections[key].login else { return };
        login.owner_shown = existing.map(|session| session.user_name.clone());
        let Packet::Connect(connect) = &login.connect.packet() else { return };
        let asked = Login {
            who: login.who(),
            connect,
            session_owner: existing.map(|session| session.who()),
        };
        let verdict = self.policy.login(question, &asked);
        self.conclude_login(key, verdict);
    }

    pub(super) fn conclude_login(&mut self, key: Key, verdict: Verdict) {
        match verdict {
            Verdict::Later => self.adjourn(key, Subject::Login),
            Verdict::Deny(reason) => {
                self.close(key, CloseCause::Refused(refusal(reason, PacketType::ConnAck)))
            }
            Verdict::Allow => {
                let question = self.connections[key].next_question();
                let Some(login) = &self.connections[key].login else { return };
                let verdict = match &login.will {
                    Some(will) => self.policy.will(question, login.who(), &will.message),
                    None => Verdict::Allow,
                };
                self.conclude_will(key, verdict);
            }
        }
    }

    pub(super) fn conclude_will(&mut self, key: Key, verdict: Verdict) {
        match verdict {
            Verdict::Later => self.adjourn(key, Subject::Will),
            Verdict::Deny(_) => self.conclude_login(key, verdict),
            Verdict::Allow => {
                let existing = self.existing_session(key);
                let owner = existing.map(|session| &self.sessions[session].user_name);
                let Some(login) = &self.connections[key].login else { return };
                let has_changed_hands = owner.is_some() && owner != login.owner_shown.as_ref();
                if has_changed_hands {
                    self.ask_login(key);
                } else if let Some(login) = self.connections[key].login.take()
                    && let Err(cause) = self.admit(key, *login, existing)
                {
                    self.close(key, cause);
                }
            }
        }
    }

    /// Gives an allowed login its session. Whatever can refuse it comes before the takeover.
    fn admit(
        &mut self,
        key: Key,
        login: PendingLogin,
        existing: Option<Key>,
    ) -> Result<(), CloseCause> {
        let old = existing.map(|session| &self.sessions[session]);
        let old_connection = old.and_then(|session| session.connection);
        if old.is_some_and(|session| session.login_serial > login.serial) {
            // A later CONNECT got in while this one waited for the policy.
            return Err(CloseCause::TakenOver);
        } else if old_connection.is_none()
            && self.connections.logged_in >= self.config.max_connections
        {
            return Err(CloseCause::Refused(ReasonCode::ServerBusy));
        } else if old.is_none() && self.sessions.len() >= self.config.max_sessions {
            return Err(CloseCause::Refused(ReasonCode::QuotaExceeded));
        }
        let resumed = !login.clean_start && old.is_some_and(|session| session.expiry > 0);
        let expiry = self.cap_session_expiry(login.asked_expiry);
        let connack = self
            .connack(key, &login, resumed, expiry)
            .or(Err(CloseCause::Refused(ReasonCode::PacketTooLarge)))?;

        if let Some(old_connection) = old_connection {
            self.evict(old_connection, CloseCause::TakenOver);
        }
        let session = match self.sessions.find(&login.client_id) {
            Some(session) if resumed => session,
            survivor => {
                if let Some(session) = survivor {
                    self.end_session_for(session, EndCause::Replaced);
                }
                let is_durable = self.journal.is_on() && expiry > 0;
                let serial = self.journal.next_serial();
                self.sessions.insert(login.client_id.clone(), serial, is_durable)
            }
        };
        let must_be_stored = expiry > 0 || existing.is_some() || login.will.is_some();
        self.events.push(Event::Connected {
            connection: self.connections[key].id,
            client_id: login.client_id.clone(),
            resumed,
        });
        self.attach(key, session, login, expiry);

        let peer = &mut self.connections[key].peer;
        peer.accept(self.clock.now(), connack);
        peer.link.gate =
            if must_be_stored { self.journal.latest() } else { self.sessions.last_ended_in };
        self.set_connection_timer(key);
        if self.sessions[session].when_full == WhenFull::Refuse
            && let Some(traffic) = self.sessions.traffic_mut(session)
        {
            traffic.backlog.watch(self.clock.now(), &self.config, &mut self.connections);
        }
        self.set_session_timer(session);
        self.replay(key, session);
        self.rejoin_groups(session);
        Ok(())
    }

    fn connack(
        &self,
        key: Key,
        login: &PendingLogin,
        resumed: bool,
        expiry: u32,
    ) -> Result<Frame, Error> {
        let peer = &self.connections[key].peer;
        let mut properties = PropertiesBuf::default();
        if peer.link.version.is_v5() {
            if login.is_assigned {
                properties.assigned_client_id(&login.client_id)?;
            }
            if expiry != login.asked_expiry {
                properties.session_expiry(expiry)?;
            }
            if !login.auth_data.as_bytes().is_empty() {
                properties.authentication_data(login.auth_data.as_bytes())?;
            }
        }
        peer.connack(resumed, properties, &self.config.connection)
    }

    fn attach(&mut self, connection: Key, key: Key, login: PendingLogin, expiry: u32) {
        let session = &mut self.sessions[key];
        session.when_full = self.policy.when_full(login.who()).unwrap_or(self.config.when_full);
        session.connection = Some(connection);
        session.detached_at = Instant::NEVER;
        session.expiry = expiry;
        session.user_name = login.user_name;
        session.login_serial = login.serial;
        session.save(&mut self.journal);
        // This also cancels a will that was waiting for its delay.
        session.set_will(login.will, &mut self.journal);
        self.connections[connection].session = Some(key);
        self.connections.logged_in += 1;
        if self.journal.is_on() {
            let next_beat = self.clock.now() + self.config.heartbeat;
            self.timers.advance(Timer::Heartbeat, &mut self.heartbeat, next_beat);
        }
    }
}
