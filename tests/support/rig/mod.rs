//! Drives the machines in memory, against far ends that answer at once and cost next to nothing.
//! The benchmarks and the memory tests share it.

#![allow(dead_code, unused_imports, reason = "each binary uses a part")]

mod broker;
mod client;
mod remote;

pub(crate) use broker::{BrokerRig, Login, device_filter, device_id, device_topic};
pub(crate) use client::ClientRig;
pub(crate) use remote::{Batch, Remote, Way, publish, publishes};
