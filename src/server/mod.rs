//! The server side of one connection, for proxies, gateways and brokers with their own routing.
//!
//! A [`Connection`] checks the client's packets, runs the handshake, the keep-alive and the QoS
//! exchanges, and leaves every decision to you.
//!
//! ```
//! use mqtt_machine::packet::Properties;
//! use mqtt_machine::server::{Config, Connection, Event};
//! use mqtt_machine::{Instant, ReasonCode};
//!
//! let now = Instant::ZERO;
//! let mut connection = Connection::new(now, Config::default())?;
//! connection.handle_input(now, b"\x10\x0d\x00\x04MQTT\x04\x02\x00\x3c\x00\x01c");
//! connection.handle_input(now, b"\x32\x06\x00\x01t\x00\x07x");
//! while let Some(event) = connection.poll_event() {
//!     match event {
//!         Event::Connect(_) => connection.accept(now, Properties::EMPTY)?,
//!         Event::Message(received) => {
//!             assert_eq!(received.message.payload(), b"x");
//!             connection.ack(received.receipt.unwrap(), ReasonCode::Success)?;
//!         }
//!         _ => {}
//!     }
//! }
//!
//! let mut output = Vec::new();
//! while let Some(packet) = connection.poll_transmit(now) {
//!     packet.write(&mut output);
//! }
//! assert_eq!(output, b"\x20\x02\x00\x00\x40\x02\x00\x07");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod close;
mod config;
mod connection;
mod event;
mod input;
mod peer;
mod session;

pub use close::CloseCause;
pub use config::Config;
pub use connection::Connection;
pub use event::Event;
pub use session::Session;

pub(crate) use peer::{Peer, Phase, Request, session_expiry};
