//! The broker machine, tested through its public API in virtual time.

#[path = "../support/hex.rs"]
mod hex;

mod harness;

mod connect;
mod delivery;
mod retained;
mod sessions;
mod subscriptions;
mod wills;
