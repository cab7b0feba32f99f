//! How the crate fits with others. `cargo test --all-features` runs all of it.

#[cfg(feature = "defmt")]
mod defmt;
#[cfg(feature = "tokio-util")]
mod framed;
#[cfg(feature = "serde")]
mod serde;
mod traits;
