//! The forms that configurations, messages and small values take under serde.
//!
//! ```
//! let config: mqtt_machine::client::Config = toml::from_str(r#"
//!     version = "5.0"
//!     client_id = "meter-12"
//!     session = { lasting = "7d" }
//!     keep_alive = "30s"
//!     credentials = { user_name = "meter", password = "hunter2" }
//!     queue.messages = 500
//!
//!     [will]
//!     topic = "meter/12/status"
//!     payload = "gone"
//!     qos = 1
//!     properties = [{ message_expiry = "1h" }, { user = ["site", "north"] }]
//! "#)?;
//! assert_eq!(config.keep_alive.as_secs(), 30);
//! # Ok::<(), toml::de::Error>(())
//! ```
//!
//! Fields have their Rust names. An unknown one is an error, and one that is missing or null takes
//! its default. A client needs `version`, a broker `when_full`, and a message `topic`. What is
//! read has passed the checks of its `validate` or its constructor.
//!
//! | Value | In a text format |
//! |---|---|
//! | Duration | `"250ms"`, `"1h 30m"`, `"7d"`, `"forever"` or whole seconds |
//! | Version | `"3.1"`, `"3.1.1"`, `"5.0"` or `5` |
//! | QoS | `0`, `1` or `2` |
//! | Reason code | Its name, such as `"not authorized"`, or its number |
//! | Other enums | The variant in snake case, such as `"drop_oldest"` |
//! | Bytes | A string, or an array of numbers |
//! | `give_up_after` | A count, or `"never"` |
//! | A message's `properties` | A list in order, each named as its getter is, or `user` |
//!
//! A duration of more than 584 years, which no [`Instant`](crate::Instant) reaches, is written as
//! `"forever"`. Formats that do not describe themselves work too, but their layout follows the
//! fields of one release.
//!
//! **A password or authentication data is read, but never written.** Serialising credentials that
//! hold one is an error, so that it is neither logged nor silently lost. Take it out first.

mod config;
mod message;
mod values;

/// Implements both traits for a type by way of its form, which is checked as it is read.
macro_rules! by_form {
    ($type:ty, $form:ty, $write:expr, $read:expr) => {
        impl serde::Serialize for $type {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                let write: fn(&Self) -> $form = $write;
                serde::Serialize::serialize(&write(self), serializer)
            }
        }

        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                let read: fn($form) -> Result<Self, $crate::session::ConfigError> = $read;
                read(serde::Deserialize::deserialize(deserializer)?)
                    .map_err(serde::de::Error::custom)
            }
        }
    };
}
use by_form;
