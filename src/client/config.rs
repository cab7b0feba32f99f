use alloc::string::String;
use alloc::vec::Vec;
use core::fmt;
use core::num::NonZeroU32;
use core::time::Duration;

use crate::packet::{Connect, Frame, MAX_PACKET_SIZE, Packet, PropertiesBuf, Will};
use crate::session::{ConfigError, Limits, Message, QueueLimits, require, whole_seconds};
use crate::wire::{Binary, Error, Field, Secret, Text, Version};

/// What a [`Client`](super::Client) is built from. Start with [`Config::new`] and set fields.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Config {
    /// The version to speak. There is no fallback to an older one.
    pub version: Version,
    /// The session's name. If it is empty the server chooses one, and 5.0 keeps it for next time.
    pub client_id: String,
    /// Whether the session outlives a connection. The default is [`SessionMode::Clean`].
    pub session: SessionMode,
    /// Who logs in. The default is nobody.
    pub credentials: Credentials,
    /// What the server publishes if the connection is lost.
    pub will: Option<Message>,
    /// How long the server waits before it does. The default is zero; more needs 5.0.
    pub will_delay: Duration,
    /// The longest silence before a ping, up to 65,535 s, or zero for none. The default is 60 s.
    pub keep_alive: Duration,
    /// How long to wait for CONNACK. The default is 30 s.
    pub connect_timeout: Duration,
    /// Whether you call [`Client::ack`](super::Client::ack). By default a message is acknowledged
    /// when you take it from `poll_event`.
    ///
    /// Acknowledge every receipt, even of a message that you ignore: acknowledgements leave in
    /// order, so a forgotten one holds back those behind it.
    pub manual_acks: bool,
    /// The bounds of the queue of messages to publish.
    pub queue: QueueLimits,
    /// The memory of unread events at which reading pauses. The default is 4 MiB.
    pub max_unread_bytes: usize,
    /// The bytes of unstored records at which a durable client takes no new work. The default is
    /// 16 MiB.
    pub max_unstored_bytes: usize,
    /// A request is abandoned when this many connections in a row have ended with it as the oldest
    /// one unanswered, since it is then the likely cause. So, in its turn, is the PUBREL of an
    /// abandoned message. The default is 32; `None` never gives up.
    ///
    /// A connection that brought messages counts only a 32nd, since the answer may have been
    /// behind them.
    pub give_up_after: Option<NonZeroU32>,
    /// The largest packet to take. 5.0 announces it. The default is the protocol's maximum.
    pub max_packet_size: u32,
    /// How many messages to take unacknowledged. The default is 65,535; less needs 5.0.
    pub receive_maximum: u16,
    /// How many topic aliases the server may set. The default is 64 in 5.0, and must be 0 before.
    pub topic_alias_maximum: u16,
    /// Limits to keep to even if the server does not announce them. By default these are 1,024
    /// topic aliases and, before 5.0, a window of 20 messages, which is what common servers take.
    pub server_limits: Limits,
    /// Whether to ask for response information in CONNACK. It needs 5.0.
    pub request_response_information: bool,
    /// User properties for CONNECT. They need 5.0.
    pub user_properties: Vec<(String, String)>,
}

/// Whether a session outlives its connection, and what to do about one that the server has.
///
/// A lifetime is rounded up to seconds, and [`Duration::MAX`] is for ever. Before 5.0 the server
/// is not told, and keeps the session as long as it likes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum SessionMode {
    /// Every connection has a session of its own. Messages in flight at its end are `Unknown`;
    /// those still queued go out on the next, and subscriptions are made again.
    #[default]
    Clean,
    /// The session lasts this long after each connection. If the server has one that this client
    /// knows nothing of, the connection is closed and that session is left alone.
    Lasting(Duration),
    /// Like `Lasting`, but takes on such a session, with its subscriptions and waiting messages.
    /// QoS 2 exchanges that it had open may lose or repeat a message.
    Adopt(Duration),
    /// Like `Lasting`, but the first connection discards such a session. It needs 5.0.
    Replace(Duration),
}

impl SessionMode {
    pub(super) fn lifetime(self) -> Option<Duration> {
        match self {
            Self::Clean => None,
            Self::Lasting(lifetime) | Self::Adopt(lifetime) | Self::Replace(lifetime) => {
                Some(lifetime)
            }
        }
    }
}

/// What a client logs in with. `Debug` hides the secrets.
#[derive(Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Credentials {
    /// The user name.
    pub user_name: Option<String>,
    /// The password. Before 5.0 it needs a user name.
    pub password: Option<Vec<u8>>,
    /// The name of a method of enhanced authentication. It needs 5.0.
    pub auth_method: Option<String>,
    /// The method's first data, if the client speaks first.
    pub auth_data: Option<Vec<u8>>,
}

impl Credentials {
    /// A user name and its password.
    pub fn password(user_name: impl Into<String>, password: impl Into<Vec<u8>>) -> Self {
        Self {
            user_name: Some(user_name.into()),
            password: Some(password.into()),
            ..Self::default()
        }
    }

    /// Enhanced authentication by `method`, starting with `data` if there is any.
    pub fn enhanced(method: impl Into<String>, data: Option<Vec<u8>>) -> Self {
        Self { auth_method: Some(method.into()), auth_data: data, ..Self::default() }
    }
}

impl fmt::Debug for Credentials {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Credentials")
            .field("user_name", &self.user_name)
            .field("password", &self.password.as_deref().map(Secret))
            .field("auth_method", &self.auth_method)
            .field("auth_data", &self.auth_data.as_deref().map(Secret))
            .finish()
    }
}

impl Config {
    /// The defaults, for this version and client id.
    pub fn new(version: Version, client_id: impl Into<String>) -> Self {
        let (receive_maximum, topic_alias_maximum) =
            if version.is_v5() { (u16::MAX, 64) } else { (20, 0) };
        Self {
            version,
            client_id: client_id.into(),
            session: SessionMode::Clean,
            credentials: Credentials::default(),
            will: None,
            will_delay: Duration::ZERO,
            keep_alive: Duration::from_secs(60),
            connect_timeout: Duration::from_secs(30),
            manual_acks: false,
            queue: QueueLimits::default(),
            max_unread_bytes: 4 << 20,
            max_unstored_bytes: 16 << 20,
            give_up_after: NonZeroU32::new(32),
            max_packet_size: MAX_PACKET_SIZE,
            receive_maximum: u16::MAX,
            topic_alias_maximum,
            server_limits: Limits { receive_maximum, topic_alias_maximum: 1024, ..Limits::NONE },
            request_response_information: false,
            user_properties: Vec::new(),
        }
    }

    /// Checks the settings, as [`Client::new`](super::Client::new) does.
    ///
    /// # Errors
    /// If one is out of range, or needs 5.0 under an older version.
    pub fn validate(&self) -> Result<(), ConfigError> {
        self.own_limits().validate()?;
        self.server_limits.validate()?;
        self.queue.validate("queue")?;
        require(
            whole_seconds(self.keep_alive) <= u16::MAX.into(),
            "keep_alive",
            "must be at most 65,535 seconds",
        )?;
        require(!self.connect_timeout.is_zero(), "connect_timeout", "must not be zero")?;
        require(
            self.session.lifetime() != Some(Duration::ZERO),
            "session",
            "needs a lifetime above zero to last",
        )?;
        require(self.will.is_some() || self.will_delay.is_zero(), "will_delay", "needs a will")?;
        if !self.version.is_v5() {
            require(
                !matches!(self.session, SessionMode::Replace(_)),
                "session",
                "can only be replaced in 5.0",
            )?;
            let may_be_empty = self.session == SessionMode::Clean && self.version != Version::V3_1;
            require(
                may_be_empty || !self.client_id.is_empty(),
                "client_id",
                "is needed here before 5.0",
            )?;
        }
        if let Some(will) = &self.will {
            will.check_characters()?;
            self.server_limits.check_message(will.qos(), will.retain())?;
        }
        self.connect(&self.client_id, false)?;
        Ok(())
    }

    pub(super) fn own_limits(&self) -> Limits {
        let Self { receive_maximum, max_packet_size, topic_alias_maximum, .. } = *self;
        Limits { receive_maximum, max_packet_size, topic_alias_maximum, ..Limits::NONE }
    }

    pub(super) fn keep_alive_secs(&self) -> u16 {
        whole_seconds(self.keep_alive).try_into().unwrap_or(u16::MAX)
    }

    pub(super) fn connect(&self, client_id: &str, clean_start: bool) -> Result<Frame, Error> {
        let properties = self.connect_properties()?;
        let mut will_properties = PropertiesBuf::default();
        let will = self.will(&mut will_properties)?;
        let Credentials { user_name, password, .. } = &self.credentials;
        let user_name = user_name.as_deref().map(Text::new).transpose();
        let password = password.as_deref().map(Secret::new).transpose();
        let connect = Connect {
            clean_start,
            keep_alive: self.keep_alive_secs(),
            properties: properties.as_properties(),
            will,
            user_name: user_name.map_err(|error| error.in_field(Field::UserName))?,
            password: password.map_err(|error| error.in_field(Field::Password))?,
            ..Connect::new(self.version, client_id)?
        };
        Frame::new(&Packet::Connect(connect), self.version)
    }

    /// The will as CONNECT carries it. Its properties are built in `properties`.
    fn will<'a>(
        &'a self,
        properties: &'a mut PropertiesBuf<Vec<u8>>,
    ) -> Result<Option<Will<'a>>, Error> {
        let Some(will) = &self.will else { return Ok(None) };
        properties.copy_from(will.properties())?;
        if !self.will_delay.is_zero() {
            properties.will_delay(whole_seconds(self.will_delay))?;
        }
        let payload = Binary::new(will.payload());
        Ok(Some(Will {
            topic: will.topic(),
            payload: payload.map_err(|error| error.in_field(Field::WillPayload))?,
            qos: will.qos(),
            retain: will.retain(),
            properties: properties.as_properties(),
        }))
    }

    /// Before 5.0 the encoder refuses all of these, so they hold only what was asked for.
    fn connect_properties(&self) -> Result<PropertiesBuf<Vec<u8>>, Error> {
        let mut properties = PropertiesBuf::new(Vec::new());
        let mut limits = self.own_limits();
        if !self.version.is_v5() {
            limits.max_packet_size = MAX_PACKET_SIZE;
        } else if let Some(lifetime) = self.session.lifetime() {
            properties.session_expiry(whole_seconds(lifetime))?;
        }
        limits.announce(&mut properties)?;
        if self.request_response_information {
            properties.request_response_information(true)?;
        }
        if let Some(method) = &self.credentials.auth_method {
            properties.authentication_method(method)?;
        }
        if let Some(data) = &self.credentials.auth_data {
            properties.authentication_data(data)?;
        }
        for (name, value) in &self.user_properties {
            properties.user_property(name, value)?;
        }
        Ok(properties)
    }
}
