use core::time::Duration;

use crate::session::{ConfigError, Limits, QueueLimits, require, whole_seconds};

/// How the server side treats each connection. Start with `Config::default()` and set fields.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Config {
    /// What is announced and enforced. By default everything is on, with packets of 16 MiB, a
    /// Receive Maximum of 1,024, and 64 topic aliases, which is also the most that are assigned.
    pub limits: Limits,
    /// The largest packet before the login is accepted. The default is 256 KiB.
    pub max_connect_size: u32,
    /// How long a client has from opening the transport to being accepted. The default is 10 s.
    pub connect_timeout: Duration,
    /// A keep-alive to impose on 5.0 clients that ask for more, or for none. Older clients cannot
    /// be told and so keep their own. The default is no cap.
    pub max_keep_alive: Option<Duration>,
    /// The most unacknowledged messages to send, whatever a client allows. The default is 1,024.
    pub max_in_flight: u16,
    /// The same for clients before 5.0, which cannot say what they take. The default is 20.
    pub max_in_flight_before_v5: u16,
    /// The bounds of each session's queue.
    pub queue: QueueLimits,
    /// How much input may pile up while `wants_input` is false. The default is 1 MiB.
    pub max_held_bytes: usize,
    /// Whether to serve MQTT 3.1. The default is yes.
    pub serve_v3_1: bool,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            limits: Limits {
                receive_maximum: 1024,
                max_packet_size: 16 << 20,
                topic_alias_maximum: 64,
                ..Limits::NONE
            },
            max_connect_size: 256 << 10,
            connect_timeout: Duration::from_secs(10),
            max_keep_alive: None,
            max_in_flight: 1024,
            max_in_flight_before_v5: 20,
            queue: QueueLimits::default(),
            max_held_bytes: 1 << 20,
            serve_v3_1: true,
        }
    }
}

impl Config {
    /// Checks the settings.
    ///
    /// # Errors
    /// If one is out of range.
    pub fn validate(&self) -> Result<(), ConfigError> {
        self.limits.validate()?;
        self.queue.validate("queue")?;
        require(
            self.max_connect_size >= 14,
            "max_connect_size",
            "must hold the shortest CONNECT, 14 bytes",
        )?;
        require(!self.connect_timeout.is_zero(), "connect_timeout", "must not be zero")?;
        require(self.max_in_flight > 0, "max_in_flight", "must be at least 1")?;
        require(self.max_in_flight_before_v5 > 0, "max_in_flight_before_v5", "must be at least 1")?;
        let cap = self.max_keep_alive.map_or(1, whole_seconds);
        require(
            (1..=u16::MAX.into()).contains(&cap),
            "max_keep_alive",
            "must be from 1 to 65,535 seconds",
        )
    }
}
