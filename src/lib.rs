//! MQTT 3.1.1 and 5.0 (and 3.1) with no I/O in it: a strict codec, and client and broker state
//! machines that take bytes and time and give packets and events. You bring the transport.
//!
//! | To | Start at | Needs |
//! |---|---|---|
//! | Decode, encode or rewrite packets | [`packet`] | |
//! | Check and match topics | [`topic`] | `alloc` for the tree |
//! | Publish and subscribe | [`client`] | `alloc` |
//! | Run a whole broker | [`broker`] | `alloc` |
//! | Serve connections under your own routing | [`server`] | `alloc` |
//! | Survive a crash | [`store`] | `alloc` |
//!
//! The features `tokio-util` and `serde` add the modules `framed` and `serde`. With `defmt`, packets,
//! events and errors implement `Format` by way of `core::fmt`; with `arbitrary`, packets can be fuzzed.
//!
//! [`wire`] has the protocol's numbers, data types and errors, and [`session`] the messages and
//! outcomes that all machines share.
//!
//! The machines are driven alike: `handle_*` tells one what happened, and `poll_*` asks what it
//! has for you. Any order of calls is legal, and no input makes the crate panic.

#![no_std]
#![forbid(unsafe_code)]
#![cfg_attr(docsrs, feature(doc_cfg))]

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
#[cfg(feature = "defmt")]
mod defmt;
#[cfg(feature = "tokio-util")]
pub mod framed;
#[cfg(feature = "alloc")]
mod seed;
#[cfg(feature = "serde")]
pub mod serde;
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

/// The examples in the README and the manual run as tests.
#[cfg(doctest)]
#[doc = concat!(include_str!("../README.md"), include_str!("../docs/driving.md"))]
struct Manual;
