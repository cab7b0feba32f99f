//! Firmware in miniature. It does not build if `std` is linked, whose panic handler would clash
//! with its own, nor if `alloc` is linked without the `machines` feature, for want of a heap.

#![no_std]

use mqtt_machine::packet::Publish;
use mqtt_machine::{Decoder, Error, Packet, Version};

#[panic_handler]
fn halt(_: &core::panic::PanicInfo<'_>) -> ! {
    loop {}
}

pub fn encode_and_decode(buffer: &mut [u8]) -> Result<Option<Packet<'_>>, Error> {
    let len = Packet::from(Publish::new("a/b", b"ok")?).encode(Version::V5, buffer)?;
    Decoder::new(Version::V5).decode(&mut &buffer[..len])
}

#[cfg(feature = "machines")]
pub mod machines {
    use linked_list_allocator::LockedHeap;
    use mqtt_machine::broker::{self, AllowEveryone};
    use mqtt_machine::session::ConfigError;
    use mqtt_machine::{Broker, Client, Seed, client};

    #[global_allocator]
    static HEAP: LockedHeap = LockedHeap::empty();

    pub fn client(config: client::Config) -> Result<Client, ConfigError> {
        Client::new(config)
    }

    pub fn broker(
        config: broker::Config,
        seed: Seed,
    ) -> Result<Broker<AllowEveryone>, ConfigError> {
        Broker::new(config, AllowEveryone, seed)
    }
}
