//! Text fields, and the fast checks against the plain reference.

use proptest::prelude::*;

use crate::check::*;

/// Each text field outside the properties, as the bytes before and after its content.
const FIELDS: [(Field, u8, [&str; 2], &str); 6] = [
    (
        Field::ClientId,
        0x10,
        ["00 04 4d 51 54 54 04 02 00 3c", "00 04 4d 51 54 54 05 02 00 3c 00"],
        "",
    ),
    (
        Field::WillTopic,
        0x10,
        ["00 04 4d 51 54 54 04 06 00 3c 00 00", "00 04 4d 51 54 54 05 06 00 3c 00 00 00 00"],
        "00 00",
    ),
    (
        Field::UserName,
        0x10,
        ["00 04 4d 51 54 54 04 82 00 3c 00 00", "00 04 4d 51 54 54 05 82 00 3c 00 00 00"],
        "",
    ),
    (Field::Topic, 0x30, ["", ""], "00"),
    (Field::Filter, 0x82, ["00 01", "00 01 00"], "00"),
    (Field::Filter, 0xA2, ["00 01", "00 01 00"], ""),
];

#[track_caller]
fn refused_in_every_field(flaw: &str, kind: ErrorKind, rules: [&str; 2]) {
    let content = prefixed(&hex(&format!("61 {flaw}")));
    for (field, first, before, after) in FIELDS {
        for (index, version) in [V3_1_1, V5].into_iter().enumerate() {
            let before = hex(before[index]);
            let bytes = framed(first, &[&before[..], &content, &hex(after)].concat());
            let expected = (kind, field, 5 + before.len(), rules[index], MALFORMED);
            assert_eq!(decode(version, &bytes).map_err(fault), Err(expected));
        }
    }
}

const UTF8_RULES: [&str; 2] = ["MQTT-1.5.3-1", "MQTT-1.5.4-1"];

#[test]
fn every_text_field_is_well_formed_utf8() {
    for flaw in ["ff", "80", "c3", "c0 80", "e0 9f bf", "f0 8f bf bf", "f4 90 80 80", "e2 82 61"] {
        refused_in_every_field(flaw, InvalidUtf8, UTF8_RULES);
    }
    refused(
        V3_1_1,
        "30 05 00 02 61 ff 78",
        (InvalidUtf8, Field::Topic, 5, UTF8_RULES[0], MALFORMED),
    );
}

#[test]
fn no_text_field_holds_a_surrogate() {
    refused_in_every_field("ed a0 80", InvalidUtf8, UTF8_RULES);
    refused_in_every_field("ed bf bf", InvalidUtf8, UTF8_RULES);
}

#[test]
fn no_text_field_holds_nul() {
    refused_in_every_field("00", NullCharacter, ["MQTT-1.5.3-2", "MQTT-1.5.4-2"]);
    refused(
        V3_1_1,
        "30 05 00 02 61 00 78",
        (NullCharacter, Field::Topic, 5, "MQTT-1.5.3-2", MALFORMED),
    );
    assert_eq!(Publish::new("a\0", b"x").unwrap_err().kind(), NullCharacter);
}

#[test]
fn a_byte_order_mark_is_kept() {
    for (version, bytes) in
        [(V3_1_1, "30 06 00 04 ef bb bf 61"), (V5, "30 07 00 04 ef bb bf 61 00")]
    {
        exact(version, bytes, publish("\u{FEFF}a", b""));
    }
    assert_eq!(text("\u{FEFF}a").as_str(), "\u{FEFF}a");
    assert!(!filter("a").matches(topic("\u{FEFF}a")));
}

#[test]
fn control_characters_are_legal_and_can_be_asked_about() {
    exact(V3_1_1, "30 06 00 03 61 09 62 78", publish("a\tb", b"x"));
    for character in
        "\u{1}\u{1F}\u{7F}\u{80}\u{9F}\u{FDD0}\u{FDEF}\u{FFFE}\u{FFFF}\u{10FFFF}".chars()
    {
        assert!(topic(&format!("{}{character}", "a".repeat(20))).has_control_characters());
    }
    assert!(!topic(" ~\u{A0}\u{FDCF}\u{FDF0}\u{FEFF}\u{FFFD}😀").has_control_characters());
}

#[test]
fn a_length_counts_bytes_not_characters() {
    exact(V3_1_1, "30 07 00 05 41 f0 aa 9b 94", publish("A\u{2A6D4}", b""));
}

#[test]
fn a_field_holds_65535_bytes_and_no_more() {
    exact(V3_1_1, "30 81 80 04 ff ff 61×65535", publish(&"a".repeat(65_535), b""));
    let makers: [fn(&str) -> Option<Error>; 19] = [
        |s| Text::new(s).err(),
        |s| TopicName::new(s).err(),
        |s| TopicFilter::new(s).err(),
        |s| Binary::new(s.as_bytes()).err(),
        |s| Secret::new(s.as_bytes()).err(),
        |s| Connect::new(V5, s).err(),
        |s| Will::new(s, b"").err(),
        |s| Will::new("w", s.as_bytes()).err(),
        |s| Block::default().content_type(s).err(),
        |s| Block::default().response_topic(s).err(),
        |s| Block::default().correlation_data(s.as_bytes()).err(),
        |s| Block::default().assigned_client_id(s).err(),
        |s| Block::default().authentication_method(s).err(),
        |s| Block::default().authentication_data(s.as_bytes()).err(),
        |s| Block::default().response_information(s).err(),
        |s| Block::default().server_reference(s).err(),
        |s| Block::default().reason_string(s).err(),
        |s| Block::default().user_property("k", s).err(),
        |s| Block::default().user_property(s, "v").err(),
    ];
    let too_long = "a".repeat(65_536);
    for make in makers {
        assert_eq!(make(&too_long[1..]), None);
        assert_eq!(make(&too_long).map(|error| error.kind()), Some(TooLong));
    }
}

#[test]
fn every_utf8_lead_byte_is_judged_as_the_reference_does() {
    const EDGES: [u8; 8] = [0x7F, 0x80, 0x8F, 0x90, 0x9F, 0xA0, 0xBF, 0xC0];
    for lead in 0..=255 {
        check_string(&[lead], &[0x80; 96]);
        for second in EDGES.into_iter().filter(|_| lead >= 0x80) {
            for rest in [&[][..], &[0x80], &[0xBF, 0x80], &[0x80, 0xC0]] {
                check_string(&[&[lead, second], rest].concat(), &[]);
            }
        }
    }
}

/// What the buffer holds after the packet: nothing, clean bytes, or bytes that would be flaws.
const FOLLOWING: [&[u8]; 3] = [&[], &[b'a'; 160], &[0; 160]];

#[test]
fn plain_text_of_every_length_ignores_the_bytes_after_it() {
    for len in 0..=160 {
        for following in [&[][..], &[0; 7], &[0; 160], &[b'#'; 160], &[0xFF; 160]] {
            check_string(&vec![b'a'; len], following);
        }
    }
}

#[test]
fn a_flaw_is_found_at_every_position_around_the_scan_windows() {
    for len in (1..=9)
        .chain([16, 32, 48, 64, 80, 96, 128].into_iter().flat_map(|edge| edge - 1..=edge + 1))
    {
        for at in 0..len {
            for (index, flaw) in [0, 0xFF, b'+', b'#'].into_iter().enumerate() {
                let mut bytes = vec![b'a'; len];
                bytes[at] = flaw;
                // The last byte is where a mask would be off by one, so it gets every case.
                for following in FOLLOWING.iter().cycle().skip(at + index).take(if at + 1 == len {
                    3
                } else {
                    1
                }) {
                    check_string(&bytes, following);
                }
            }
        }
    }
}

#[test]
fn no_length_leaves_a_byte_unscanned() {
    for (len, at) in (1..=100).flat_map(|len| (0..len).map(move |at| (len, at))) {
        let mut bytes = vec![b'a'; len];
        bytes[at] = [0, b'+'][(len + at / 2) % 2];
        check_string(&bytes, FOLLOWING[1]);
    }
}

#[test]
fn a_wildcard_level_is_valid_at_every_position() {
    for len in 0..=100 {
        for filter in [format!("{:a<len$}/#", ""), format!("{:a<len$}/+/{:a<20}", "", "")] {
            FOLLOWING.iter().for_each(|following| check_string(filter.as_bytes(), following));
        }
    }
}

#[test]
fn a_character_may_straddle_any_window_but_not_the_end_of_its_field() {
    for (before, character) in (0..=100).flat_map(|before| ["é", "€", "😀"].map(|c| (before, c)))
    {
        let bytes = ("a".repeat(before) + character).into_bytes();
        for following in [&[][..], &[0x80; 160]] {
            check_string(&bytes, following);
            check_string(&bytes[..bytes.len() - 1], following);
        }
    }
}

fn piece() -> impl Strategy<Value = Vec<u8>> {
    prop_oneof![
        8 => (0..24usize).prop_map(|len| vec![b'a'; len]),
        8 => prop::sample::select(&["/", "/", "/+", "/+/", "/#", "+", "#", "$share/"][..]).prop_map(Vec::from),
        3 => any::<char>().prop_map(|character| character.to_string().into_bytes()),
        1 => any::<u8>().prop_map(|byte| vec![byte]),
    ]
}

proptest! {
    #![proptest_config(seeded(1000))]

    #[test]
    fn mixed_strings_are_judged_as_the_reference_does(
        pieces in prop::collection::vec(piece(), 0..12),
        (byte, len) in (any::<u8>(), 0..100usize),
    ) {
        check_string(&pieces.concat(), &vec![byte; len]);
    }
}
