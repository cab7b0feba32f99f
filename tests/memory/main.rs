//! How often the machines allocate, and how much they keep.

mod footprint;
#[path = "../support/rig/mod.rs"]
mod rig;
mod steady_state;
