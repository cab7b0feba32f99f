//! What the fuzz targets share. Their checks are those of the property tests.

#[path = "../../tests/support/drive/client.rs"]
pub mod client;
#[path = "../../tests/support/drive/input.rs"]
pub mod input;
#[path = "../../tests/support/invariants.rs"]
pub mod invariants;
#[path = "../../tests/support/peer.rs"]
pub mod peer;
#[path = "../../tests/support/reference.rs"]
pub mod reference;
#[path = "../../tests/support/drive/server.rs"]
pub mod server;
#[path = "../../tests/support/storm/mod.rs"]
pub mod storm;

use mqtt_machine::{Decoder, Version};

/// A decoder chosen by one byte. The low three bits are a protocol level, or anything else to
/// detect it. The high five are a size limit in sixteens, or 0 for none.
pub fn decoder(choice: u8) -> Decoder {
    let decoder = Version::from_level(choice & 7).map_or(Decoder::detect(), Decoder::new);
    match choice >> 3 {
        0 => decoder,
        limit => decoder.with_max_packet_size(16 * u32::from(limit)),
    }
}
