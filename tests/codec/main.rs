//! The codec, tested through its public API against the standards.

#[path = "../support/hex.rs"]
mod hex;
#[expect(unreachable_pub, reason = "the fuzz package exports it")]
#[path = "../support/invariants.rs"]
mod invariants;
#[expect(unreachable_pub, reason = "the fuzz package exports it")]
#[path = "../support/reference.rs"]
mod reference;
#[path = "../support/seeded.rs"]
mod seeded;

mod check;

mod acks;
mod allocation;
mod annotations;
mod connect;
mod display;
mod encoding;
mod framing;
#[cfg(feature = "arbitrary")]
mod generated;
mod layout;
mod properties;
mod publish;
mod reasons;
mod subscribe;
mod text;
mod topics;
mod vectors;
