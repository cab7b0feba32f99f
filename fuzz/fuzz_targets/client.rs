//! Input: bytes that choose a configuration, then calls and packets for a client.

#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| mqtt_machine_fuzz::client::drive_client(data));
