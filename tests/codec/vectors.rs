//! Runs `testdata/vectors/`, whose format `docs/testing.md` describes.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use crate::check::*;

pub(crate) struct Vector {
    name: String,
    pub(crate) version: Version,
    pub(crate) bytes: Vec<u8>,
    /// The summary and the bytes that the packet is written as, or the error.
    expected: Result<(String, Vec<u8>), String>,
}

pub(crate) fn all() -> Vec<Vector> {
    let mut vectors = Vec::new();
    for entry in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/testdata/vectors")).unwrap() {
        let path = entry.unwrap().path();
        let content = fs::read_to_string(&path).unwrap().replace('\r', "");
        vectors.extend(content.split("\n\n").flat_map(parse));
    }
    vectors
}

fn parse(block: &str) -> Vec<Vector> {
    let mut lines = block.lines();
    let name = lines.next().and_then(|line| line.strip_prefix("# ")).expect(block);
    let mut keys = BTreeMap::<_, String>::new();
    for line in lines {
        let (key, value) = line.split_once(':').expect(line);
        assert!(["in", "bytes", "packet", "written", "error"].contains(&key), "{line}");
        let value = if key == "bytes" { value.split('#').next().unwrap() } else { value.trim() };
        keys.entry(key).or_default().push_str(value);
    }
    let bytes = hex(&keys["bytes"]);
    let expected = match (keys.get("packet"), keys.get("error")) {
        (Some(summary), None) => {
            Ok((summary.clone(), keys.get("written").map_or(bytes.clone(), |w| hex(w))))
        }
        (None, Some(error)) => Err(error.clone()),
        _ => panic!("{name} needs either a packet or an error"),
    };
    let versions = keys["in"]
        .split(' ')
        .map(|named| VERSIONS.into_iter().find(|v| v.to_string() == named).expect(named));
    versions
        .map(|version| Vector {
            name: name.into(),
            version,
            bytes: bytes.clone(),
            expected: expected.clone(),
        })
        .collect()
}

#[test]
fn every_vector_gives_its_packet_or_its_error() {
    for Vector { name, version, bytes, expected } in all() {
        let found = match decode(version, &bytes).map_err(fault) {
            Ok(packet) => Ok((packet.to_string(), encode_every_way(&packet, version).unwrap())),
            Err((kind, field, at, rule, code)) => {
                Err(format!("{kind:?} in {field} at {at}, {rule}, {code:#04X}"))
            }
        };
        assert_eq!(found, expected, "{name}, in {version}");
    }
}

#[test]
fn every_packet_type_has_valid_and_invalid_vectors_in_every_version() {
    let present: BTreeSet<_> =
        all().iter().map(|v| (v.version, v.bytes[0] >> 4, v.expected.is_ok())).collect();
    for (version, number) in VERSIONS.into_iter().flat_map(|v| (1..=15).map(move |n| (v, n))) {
        let exists = number < 15 || version == V5;
        assert_eq!(
            present.contains(&(version, number, true)),
            exists,
            "type {number} in {version}"
        );
        assert!(present.contains(&(version, number, false)), "type {number} in {version}");
    }
}

#[test]
fn damage_to_any_byte_of_a_vector_gives_a_packet_or_a_full_error() {
    for Vector { version, bytes, .. } in all().into_iter().filter(|vector| vector.expected.is_ok())
    {
        for at in 0..bytes.len() {
            for byte in [0, 0xFF, bytes[at] ^ 1, bytes[at] ^ 0x80] {
                let damaged = [&bytes[..at], &[byte], &bytes[at + 1..]].concat();
                check_stream(Decoder::new(version), &damaged);
            }
        }
    }
}
