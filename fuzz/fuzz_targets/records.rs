//! Input: a log, or a series of entries that are then given valid checksums.

#![no_main]

#[path = "../../tests/support/drive/records.rs"]
mod records;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    records::run(data);
});
