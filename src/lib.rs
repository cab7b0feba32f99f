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

pub use packet::{Decoder, Packet};
pub use topic::{TopicFilter, TopicName};
pub use wire::{Error, ErrorKind, QoS, ReasonCode, Version};
