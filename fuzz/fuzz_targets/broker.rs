//! Input: a broker's limits, then what its peers, its policy, its host and its clock do.

#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    mqtt_machine_fuzz::storm::run(data);
});
