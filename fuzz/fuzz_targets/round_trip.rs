//! Input: bytes from which `Arbitrary` makes a valid packet.

#![no_main]

use mqtt_machine::Decoder;
use mqtt_machine::packet::Frame;
use mqtt_machine_fuzz::invariants::{check_stream, encode_every_way};

libfuzzer_sys::fuzz_target!(|frame: Frame| {
    assert_eq!(*frame.bytes(), encode_every_way(&frame.packet(), frame.version()).unwrap());
    check_stream(Decoder::new(frame.version()), frame.bytes());
});
