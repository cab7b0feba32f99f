//! Tests against a real mosquitto on loopback: `cargo test --test interop`.

mod codec;
mod mosquitto;
