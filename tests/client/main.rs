//! The client machine, tested through its public API on virtual time.

#[path = "../support/hex.rs"]
mod hex;
#[path = "../support/messages.rs"]
mod messages;

mod story;

mod aliases;
mod authentication;
mod closing;
mod connecting;
mod durability;
mod keep_alive;
mod limits;
mod publishing;
mod receiving;
mod resuming;
mod subscribing;
