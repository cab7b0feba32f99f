//! Input: bytes that choose a configuration, then calls and packets for the server side of a connection.

#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| mqtt_machine_fuzz::server::drive_server(data));
