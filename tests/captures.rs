//! Re-encodes traffic from elsewhere: `MQTT_CAPTURES=FILE cargo test --test captures`.
//!
//! Each line of the file is a JSON object for one stream, with its `name`, its `protocol`
//! (`"3.1"`, `"3.1.1"` or `"5.0"`), its bytes as `hex`, and an array with an entry for each of its
//! `packets`.

#[path = "support/reencode.rs"]
mod reencode;

use std::{env, fs};

use mqtt_machine::{Decoder, Version};
use serde_json::Value;

#[test]
fn captured_packets_reencode_to_equal_packets() {
    let path = env::var("MQTT_CAPTURES").expect("MQTT_CAPTURES should name a file of captures");
    let text = fs::read_to_string(&path).unwrap_or_else(|error| panic!("{path}: {error}"));
    let mut total = 0;
    for line in text.lines() {
        let stream: Value = serde_json::from_str(line).unwrap();
        let [name, protocol, hex] =
            ["name", "protocol", "hex"].map(|k| stream[k].as_str().unwrap());
        let version = (3..=5).filter_map(Version::from_level).find(|v| v.to_string() == protocol);
        let decoder = Decoder::new(version.expect("a known protocol"));
        let count = reencode::reencode(name, decoder, &hex::decode(hex).unwrap()).len();
        assert_eq!(count, stream["packets"].as_array().unwrap().len(), "{name}");
        total += count;
    }
    assert!(total > 0, "{path} holds no packets");
    println!("{total} packets re-encoded");
}
