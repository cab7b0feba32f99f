//! Durability without I/O: the records that a machine emits, and the state that they add up to.
//!
//! A durable machine is made by `restore`, from an empty [`Saved`] the first time. Take each
//! [`Record`] from `poll_record`, store it, and report its number to `handle_stored`. Packets that
//! depend on a record wait until then, so one sync can release many acknowledgements.
//!
//! - **In a log,** append [`Record::as_bytes`]. Read it back with [`Saved::from_log`], and compact
//!   it by replacing it with [`Saved::snapshot`].
//! - **In a key-value store,** apply [`Record::changes`] in one transaction. Read it back with
//!   [`Saved::insert`]. The store then holds only what is live.
//!
//! ```
//! use std::time::Duration;
//! use mqtt_machine::client::{Client, Config};
//! use mqtt_machine::store::Saved;
//! use mqtt_machine::{Instant, Message, QoS, Version};
//!
//! let (config, now) = (Config::new(Version::V5, "gateway"), Instant::ZERO);
//! let mut log = Vec::new();
//!
//! let mut client = Client::restore(config.clone(), &Saved::new(), now, Duration::ZERO)?;
//! let ticket = client.publish(now, Message::new("meter/12", "42")?.with_qos(QoS::AtLeastOnce))?;
//! while let Some(record) = client.poll_record(now) {
//!     log.extend_from_slice(record.as_bytes());
//!     client.handle_stored(now, record.number());
//! }
//!
//! let (saved, _) = Saved::from_log(&log)?;
//! let client = Client::restore(config, &saved, now, Duration::from_secs(30))?;
//! assert_eq!(client.pending().next().unwrap().ticket, ticket);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod entry;
mod error;
mod journal;
mod record;
mod saved;

pub use error::StoreError;
pub use record::{Change, Record};
pub use saved::Saved;

pub(crate) use entry::{Fields, Key, Kind, Put};
pub(crate) use journal::{Journal, Machine};

/// The version of the stored format that this release writes, and the newest that it reads.
pub const FORMAT_VERSION: u8 = 1;
