//! Sans-IO MQTT 3.1.1 and 5.0.

#![no_std]
#![forbid(unsafe_code)]

#[cfg(feature = "alloc")]
extern crate alloc;
#[cfg(feature = "std")]
extern crate std;

pub mod packet;
pub mod topic;
pub mod wire;

#[cfg(feature = "alloc")]
pub mod broker;
#[cfg(feature = "alloc")]
pub mod client;
#[cfg(feature = "alloc")]
mod seed;
#[cfg(feature = "alloc")]
pub mod server;
#[cfg(feature = "alloc")]
pub mod session;
#[cfg(feature = "alloc")]
pub mod store;
#[cfg(feature = "alloc")]
mod time;

pub use packet::{Decoder, Packet};
pub use topic::{TopicFilter, TopicName};
pub use wire::{Error, ErrorKind, QoS, ReasonCode, Version};
#[cfg(feature = "alloc")]
pub use {broker::Broker, client::Client, seed::Seed, session::Message, time::Instant};
