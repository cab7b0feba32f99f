//! The broker machine, tested through its public API in virtual time.

#[path = "../support/hex.rs"]
mod hex;
#[expect(unreachable_pub, reason = "the fuzz package exports it")]
#[path = "../support/peer.rs"]
mod peer;
#[expect(dead_code, unreachable_pub, reason = "it is shared, and only its matcher is needed")]
#[path = "../support/reference.rs"]
mod reference;
#[path = "../support/seeded.rs"]
mod seeded;
#[cfg(feature = "arbitrary")]
#[expect(unreachable_pub, reason = "the fuzz package exports it")]
#[path = "../support/storm/mod.rs"]
mod storm;

mod harness;

mod aliases;
mod authentication;
mod connect;
mod delivery;
mod expiry;
mod features;
mod flow;
mod host;
mod limits;
mod models;
mod overflow;
mod policy;
mod retained;
mod sessions;
mod shared;
mod stories;
mod subscriptions;
mod violations;
mod wills;
