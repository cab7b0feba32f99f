//! Input: a byte that chooses the decoder, the sizes of two reads, then a stream.

#![no_main]

use mqtt_machine_fuzz::{decoder, invariants::read_frames};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let &[choice, first, later, ref stream @ ..] = data else { return };
    let (head, tail) = stream.split_at(stream.len().min(first.into()));
    let reads = [head].into_iter().chain(tail.chunks(usize::from(later) + 1));
    assert_eq!(read_frames(decoder(choice), reads), read_frames(decoder(choice), [stream]));
});
