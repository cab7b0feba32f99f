//! Input: a seed of eight bytes, then a byte to steer each choice of the simulation in turn.
//! Set `TRACE` to see the packets of a run.

#![no_main]

#[allow(dead_code, reason = "only the test adds up what was seen")]
#[path = "../../tests/simulation/world/mod.rs"]
mod world;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let Some((seed, script)) = data.split_first_chunk() else { return };
    let dice = world::Dice::scripted(u64::from_le_bytes(*seed), script);
    world::run(dice, std::env::var_os("TRACE").is_some());
});
