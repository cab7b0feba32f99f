//! Input: a byte that chooses the decoder, then a stream.

#![no_main]

use mqtt_machine_fuzz::{decoder, invariants};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    if let [choice, stream @ ..] = data {
        invariants::check_stream(decoder(*choice), stream);
    }
});
