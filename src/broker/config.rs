use core::time::Duration;

use crate::server;
use crate::session::{ConfigError, require};

/// What to do with a QoS 1 or 2 message for a subscriber whose queue is full. No choice suits
/// everyone, so there is no default. A QoS 0 message is dropped for that subscriber alone.
// The numbers are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum WhenFull {
    /// Refuse the whole publication with "quota exceeded"; a publisher before 5.0 is closed.
    /// Nothing acknowledged is lost.
    ///
    /// Before that, a connected subscriber whose queue is over half full slows its publishers by
    /// holding back their acknowledgements, and is closed if it takes nothing for the stall time.
    Refuse = 0,
    /// Drop the oldest messages in that queue, with an event for each.
    DropOldest = 1,
    /// Drop the new message for that subscriber, with an event.
    DropNewest = 2,
}

/// What a [`Broker`](super::Broker) is built from. Start with [`Config::new`] and set fields.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Config {
    /// What to do about a full queue, unless the policy chooses otherwise for a session.
    pub when_full: WhenFull,
    /// The limits of each connection, and the bounds of each session's and each group's queue.
    pub connection: server::Config,
    /// The most connections that are logged in. The default is 1,048,576.
    pub max_connections: usize,
    /// The most connections that are not: logging in, or closing. The default is 65,536.
    pub max_pending_connections: usize,
    /// The most sessions, connected or not. The default is 2,097,152.
    pub max_sessions: usize,
    /// The longest that a session outlives its connection. By default it is as long as its client
    /// asks, which before 5.0 is for ever.
    pub max_session_expiry: Option<Duration>,
    /// The most levels in a topic or a filter. The default is 128.
    pub max_topic_depth: usize,
    /// The most subscriptions of one session. The default is 65,536.
    pub max_subscriptions: usize,
    /// The most retained messages. The default is 1,048,576.
    pub max_retained_messages: usize,
    /// The most bytes of retained messages. The default is 512 MiB.
    pub max_retained_bytes: usize,
    /// The most bytes in all queues and windows together. A message counts once, plus 64 bytes
    /// for each subscriber that waits for it. The default is 1 GiB.
    pub max_queued_bytes: usize,
    /// Whether QoS 0 messages wait for subscribers that are offline. The default is no.
    pub queue_qos0: bool,
    /// How long a subscriber may hold back its publishers and take nothing. The default is 30 s.
    pub stall_time: Duration,
    /// How long a policy's "later" may take after the login. The default is 30 s.
    pub decision_timeout: Duration,
    /// The expiry of messages whose publisher sets none. By default they do not expire.
    pub default_message_expiry: Option<Duration>,
    /// The longest expiry of any message. By default there is no cap.
    pub max_message_expiry: Option<Duration>,
    /// The memory of unread events past which more are only counted. The default is 256 MiB.
    pub max_unread_bytes: usize,
    /// The bytes of unstored records at which a durable broker stops reading. The default is
    /// 64 MiB.
    pub max_unstored_bytes: usize,
    /// How often a durable broker with connections records that it is alive. After a crash their
    /// sessions and wills run at most this late, and never early. The default is 10 s.
    pub heartbeat: Duration,
}

impl Config {
    /// The defaults, with your choice for a full queue.
    pub fn new(when_full: WhenFull) -> Self {
        Self {
            when_full,
            connection: server::Config::default(),
            max_connections: 1 << 20,
            max_pending_connections: 1 << 16,
            max_sessions: 1 << 21,
            max_session_expiry: None,
            max_topic_depth: 128,
            max_subscriptions: 1 << 16,
            max_retained_messages: 1 << 20,
            max_retained_bytes: 512 << 20,
            max_queued_bytes: 1 << 30,
            queue_qos0: false,
            stall_time: Duration::from_secs(30),
            decision_timeout: Duration::from_secs(30),
            default_message_expiry: None,
            max_message_expiry: None,
            max_unread_bytes: 256 << 20,
            max_unstored_bytes: 64 << 20,
            heartbeat: Duration::from_secs(10),
        }
    }

    /// Checks the settings, as [`Broker::new`](super::Broker::new) does.
    ///
    /// # Errors
    /// If one is out of range.
    pub fn validate(&self) -> Result<(), ConfigError> {
        self.connection.validate()?;
        for (setting, count) in [
            ("max_connections", self.max_connections),
            ("max_pending_connections", self.max_pending_connections),
            ("max_sessions", self.max_sessions),
            ("max_topic_depth", self.max_topic_depth),
        ] {
            require((1..=1 << 30).contains(&count), setting, "must be from 1 to 1,073,741,824")?;
        }
        for (setting, time) in [
            ("stall_time", self.stall_time),
            ("decision_timeout", self.decision_timeout),
            ("heartbeat", self.heartbeat),
        ] {
            require(!time.is_zero(), setting, "must not be zero")?;
        }
        Ok(())
    }
}
