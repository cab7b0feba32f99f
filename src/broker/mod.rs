//! The broker machine: many connections in, packets and events out, and one deadline for all.
//!
//! ```
//! use mqtt_machine::broker::{AllowEveryone, Broker, Config, WhenFull};
//! use mqtt_machine::{Instant, Message, Seed};
//!
//! let now = Instant::ZERO;
//! let mut broker = Broker::new(Config::new(WhenFull::Refuse), AllowEveryone, Seed::random())?;
//! let connection = broker.handle_open(now)?;
//! broker.handle_input(now, connection, b"\x10\x0d\x00\x04MQTT\x04\x02\x00\x3c\x00\x01c");
//! broker.handle_input(now, connection, b"\x82\x06\x00\x01\x00\x01#\x00");
//! broker.publish(now, Message::new("hello", "world")?)?;
//!
//! let mut sent = Vec::new();
//! while let Some(ready) = broker.poll_ready() {
//!     while let Some(packet) = broker.poll_transmit(now, ready) {
//!         sent.push(packet.to_string());
//!     }
//! }
//! assert_eq!(sent[2], r#"PUBLISH topic="hello" qos=0 payload=5B"#);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod arena;
mod backlog;
mod config;
mod connections;
mod cursor;
mod delivery;
mod entry;
mod event;
mod groups;
mod hearing;
mod held;
mod host;
mod input;
mod login;
mod machine;
mod policy;
mod restore;
mod retained;
mod routes;
mod routing;
mod sessions;
mod subscribe;
mod timers;
mod traffic;

pub use config::{Config, WhenFull};
pub use connections::ConnectionId;
pub use event::{Counters, DropCause, EndCause, Event, Recipient};
pub use host::{ConnectionInfo, Refused, SessionInfo};
pub use machine::{Broker, OpenError};
pub use policy::{AllowEveryone, AuthVerdict, Login, Policy, Question, Verdict, Who};
