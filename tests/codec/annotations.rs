//! Annotations, and how they and the errors lead to the usual bugs of a home-made encoder.
//!
//! That they cover every byte is checked for each packet that any test decodes.

use crate::check::*;

fn annotate(version: Version, bytes: &str) -> Vec<(usize, Field, Value<'static>)> {
    let mut notes = Vec::new();
    _ = Decoder::new(version).decode_annotated(&mut &*hex(bytes).leak(), |note| {
        notes.push((note.offset, note.field, note.value));
    });
    notes
}

#[test]
fn each_field_is_reported_with_its_offset_and_value() {
    let expiry = Field::Property(PropertyId::MessageExpiry);
    assert_eq!(
        annotate(V5, "32 0c 00 01 74 00 07 05 02 00 00 00 0a 78"),
        [
            (0, Field::FirstByte, Value::Number(0x32)),
            (1, Field::RemainingLength, Value::Length(12)),
            (2, Field::Topic, Value::Length(1)),
            (4, Field::Topic, Value::Text(text("t"))),
            (5, Field::PacketId, Value::Number(7)),
            (7, Field::PropertyLength, Value::Length(5)),
            (8, Field::PropertyId, Value::Number(2)),
            (9, expiry, Value::Number(10)),
            (13, Field::Payload, Value::Binary(b"x")),
        ]
    );
}

#[test]
fn a_return_code_is_reported_by_its_meaning() {
    let refusal = (3, Field::Reason, Value::Reason(ReasonCode::NotAuthorized));
    assert_eq!(annotate(V3_1_1, "20 02 00 05").last(), Some(&refusal));
}

#[test]
fn secrets_are_reported_without_their_bytes() {
    let notes = annotate(
        V5,
        "10 18 00 04 4d 51 54 54 05 42 00 3c 08 15 00 01 6d 16 00 01 73 00 00 00 01 73",
    );
    assert!(notes.contains(&(20, Field::Property(PropertyId::AuthenticationData), Value::Secret)));
    assert!(notes.contains(&(25, Field::Password, Value::Secret)));
}

#[test]
fn a_fixed_two_byte_length_shows_as_an_empty_packet() {
    let bytes = "30 00 07 00 03 61 2f 62 6f 6b";
    assert_eq!(
        annotate(V3_1_1, bytes).last(),
        Some(&(1, Field::RemainingLength, Value::Length(0)))
    );
    refused(V3_1_1, bytes, (truncated(2, 0), Field::Topic, 2, "MQTT-3.3.2-1", MALFORMED));
}

#[test]
fn a_length_in_characters_shows_as_cut_text() {
    let bytes = "30 08 00 04 63 61 66 c3 a9 78";
    assert_eq!(annotate(V3_1_1, bytes).last(), Some(&(2, Field::Topic, Value::Length(4))));
    refused(V3_1_1, bytes, (InvalidUtf8, Field::Topic, 7, "MQTT-1.5.3-1", MALFORMED));
}

#[test]
fn a_forgotten_packet_id_shows_as_payload_read_as_the_id() {
    let notes = annotate(V3_1_1, "32 07 00 03 61 2f 62 6f 6b");
    assert_eq!(
        notes[4..],
        [(7, Field::PacketId, Value::Number(0x6F6B)), (9, Field::Payload, Value::Binary(b""))]
    );
}

#[test]
fn a_forgotten_property_length_is_named_when_the_bytes_are_valid_3_1_1() {
    let fault = (truncated(0x6F, 1), Field::PropertyLength, 8, "MQTT-2.2.2-1", MALFORMED);
    let error = refused(V5, "30 07 00 03 61 2f 62 6f 6b", fault);
    assert!(
        error.to_string().ends_with("valid as 3.1.1, so the 5.0 property length may be missing")
    );
    let hint = |bytes| decode(V5, &hex(bytes)).unwrap_err().is_valid_as_v3_1_1();
    assert!(hint("10 0d 00 04 4d 51 54 54 05 02 00 3c 00 01 63"));
    assert!(hint("82 06 00 01 00 01 74 00"));
    assert!(!hint("30 04 00 01 23 00"));
    assert!(!hint("30 85 00 00 01 74 00 78"));
}
