//! How often the machines allocate, and how much they keep.

#[path = "../support/rig/mod.rs"]
mod rig;
mod steady_state;
