//! The exchanges with mosquitto that `testdata/traffic/record.py` recorded.

#[path = "support/hex.rs"]
mod hex;
#[path = "support/reencode.rs"]
mod reencode;

use std::collections::HashSet;
use std::fs;

use mqtt_machine::{Decoder, Version};

#[test]
fn recorded_packets_of_every_type_reencode_to_equal_packets() {
    let versions = [("v3_1", Version::V3_1), ("v3_1_1", Version::V3_1_1), ("v5", Version::V5)];
    for (prefix, version) in versions {
        let mut types = HashSet::new();
        for client in ["publisher", "publisher-qos2", "subscriber"] {
            let path = format!("testdata/traffic/{prefix}-{client}.hex");
            let text = fs::read_to_string(&path).unwrap();
            let lines = text.lines().filter_map(|line| line.split('#').next());
            let stream: Vec<_> = lines.flat_map(hex::hex).collect();
            types.extend(reencode::reencode(&path, Decoder::new(version), &stream));
        }
        assert_eq!(types.len(), 14, "every type but AUTH in {version}: {types:?}");
    }
}
