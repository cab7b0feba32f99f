//! Tests against a real mosquitto on loopback: `cargo test --test interop`.

mod broker;
mod client;
mod codec;
mod connection;
mod example;
mod mosquitto;
mod process;
