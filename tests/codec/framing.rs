//! The fixed header, and the cutting of a stream into packets.

use bytes::{Bytes, BytesMut};

use crate::check::*;

#[test]
fn all_256_first_bytes_are_judged_at_once_in_each_version() {
    const PUBLISH: [u8; 10] = [0x30, 0x31, 0x32, 0x33, 0x34, 0x35, 0x3A, 0x3B, 0x3C, 0x3D];
    let common = hex("10 20 40 50 62 70 82 90 a2 b0 c0 d0 e0");
    for (version, own) in [(V3_1, "6a 8a aa"), (V3_1_1, ""), (V5, "f0")] {
        let valid = [&common[..], &PUBLISH, &hex(own)].concat();
        for byte in 0..=255 {
            let input = [byte];
            let found = decode_every_way(&mut Decoder::new(version), &mut &input[..]);
            let found = found.map_err(fault).map_err(|(_, field, at, _, code)| (field, at, code));
            let refusal = Err((Field::FirstByte, 0, MALFORMED));
            let expected = if valid.contains(&byte) { Ok(None) } else { refusal };
            assert_eq!(found, expected, "{byte:#04x} in {version}");
        }
    }
}

#[test]
fn packet_types_0_and_before_5_0_15_are_reserved() {
    refused(V5, "00 00", (ReservedType(0), Field::FirstByte, 0, "§2.1.2", MALFORMED));
    refused(V3_1_1, "00 00", (ReservedType(0), Field::FirstByte, 0, "§2.2.1", MALFORMED));
    refused(V3_1_1, "f0 00", (ReservedType(15), Field::FirstByte, 0, "§2.2.1", MALFORMED));
}

#[track_caller]
fn wrong_flags(version: Version, bytes: &str, expected: u8, rule: &str) -> Error {
    let kind = WrongFlags { found: hex(bytes)[0] & 0x0F, expected };
    refused(version, bytes, (kind, Field::FirstByte, 0, rule, MALFORMED))
}

#[test]
fn reserved_flags_on_an_ack_are_named_in_the_error() {
    wrong_flags(V3_1_1, "92 03 00 01 00", 0, "MQTT-2.2.2-1");
    wrong_flags(V5, "42 02 00 01", 0, "MQTT-2.1.3-1");
    assert_eq!(
        wrong_flags(V3_1_1, "42 02 00 01", 0, "MQTT-2.2.2-1").to_string(),
        "PUBACK type and flags at byte 0: the flags are 0010 but must be 0000 [MQTT-2.2.2-1]",
    );
}

#[test]
fn pubrel_subscribe_and_unsubscribe_have_the_flags_0010() {
    for version in VERSIONS {
        wrong_flags(version, "60 02 00 01", 2, "MQTT-3.6.1-1");
        wrong_flags(version, "80 06 00 01 00 01 74 00", 2, "MQTT-3.8.1-1");
        wrong_flags(version, "a0 05 00 01 00 01 74", 2, "MQTT-3.10.1-1");
    }
}

#[test]
fn disconnect_and_auth_have_no_flags() {
    wrong_flags(V3_1_1, "e1 00", 0, "MQTT-3.14.1-1");
    wrong_flags(V5, "e8 00", 0, "MQTT-3.14.1-1");
    wrong_flags(V5, "f2 00", 0, "MQTT-3.15.1-1");
}

#[test]
fn mqtt_3_1_lets_a_repeated_request_set_dup() {
    same_as(V3_1, "6a 02 00 01", "62 02 00 01");
    same_as(V3_1, "8a 06 00 01 00 01 74 00", "82 06 00 01 00 01 74 00");
    same_as(V3_1, "aa 05 00 01 00 01 74", "a2 05 00 01 00 01 74");
}

#[test]
fn variable_byte_integers_change_width_where_the_standard_says() {
    for (value, bytes) in [
        (0, "00"),
        (127, "7f"),
        (128, "80 01"),
        (321, "c1 02"),
        (16_383, "ff 7f"),
        (16_384, "80 80 01"),
        (2_097_151, "ff ff 7f"),
        (2_097_152, "80 80 80 01"),
        (268_435_455, "ff ff ff 7f"),
    ] {
        let (value, bytes) = (VarInt::new(value).unwrap(), hex(bytes));
        assert_eq!(value.encode(&mut [0; 4]), bytes);
        assert_eq!(VarInt::decode(&bytes), Ok(Some((value, bytes.len()))));
        assert_eq!(VarInt::decode(&bytes[..bytes.len() - 1]), Ok(None));
        let header = [&[0x30], &bytes[..]].concat();
        assert_eq!(Decoder::new(V5).missing(&header), value.get() as usize);
    }
    assert_eq!(VarInt::new(268_435_456).unwrap_err().kind(), OutOfRange(268_435_456));
}

#[test]
fn the_remaining_length_is_written_in_its_shortest_form() {
    for (length, payload) in [
        ("7f", 124),
        ("80 01", 125),
        ("ff 7f", 16_380),
        ("80 80 01", 16_381),
        ("ff ff 7f", 2_097_148),
        ("80 80 80 01", 2_097_149),
    ] {
        let bytes = [hex(&format!("30 {length} 00 01 74")), vec![b'A'; payload]].concat();
        assert!(
            encode_every_way(&publish("t", &bytes[bytes.len() - payload..]).into(), V3_1_1)
                == Ok(bytes.clone())
        );
    }
}

#[test]
fn a_variable_byte_integer_has_at_most_four_bytes() {
    for (version, rule) in [(V3_1_1, "§2.2.3"), (V5, "§1.5.5")] {
        refused(
            version,
            "30 ff ff ff 80",
            (VarIntTooLong, Field::RemainingLength, 4, rule, MALFORMED),
        );
    }
    let fault = (VarIntTooLong, Field::PropertyLength, 3, "§1.5.5", MALFORMED);
    refused(V5, "e0 06 00 80 80 80 80 01", fault);
    assert_eq!(VarInt::decode(&[0x80; 4]).unwrap_err().kind(), VarIntTooLong);
}

#[test]
fn a_padded_integer_is_refused_only_in_5_0() {
    same_as(V3_1_1, "30 84 00 00 01 74 78", "30 04 00 01 74 78");
    same_as(V3_1, "c0 80 80 80 00", "c0 00");
    let padded = |field, at| (VarIntPadded, field, at, "MQTT-1.5.5-1", MALFORMED);
    refused(V5, "30 85 00 00 01 74 00 78", padded(Field::RemainingLength, 1));
    refused(V5, "40 82 00 00 01", padded(Field::RemainingLength, 1));
    refused(V5, "c0 80 80 80 00", padded(Field::RemainingLength, 1));
    refused(V5, "30 05 00 01 74 80 00", padded(Field::PropertyLength, 5));
    refused(
        V5,
        "30 07 00 01 74 03 0b 81 00",
        padded(Field::Property(PropertyId::SubscriptionId), 7),
    );
    assert_eq!(VarInt::decode(&[0x81, 0]).unwrap_err().kind(), VarIntPadded);

    let connect = hex("10 8d 00 00 04 4d 51 54 54 05 02 00 3c 00 00 00");
    let detected = decode_every_way(&mut Decoder::detect(), &mut &connect[..]);
    assert_eq!(detected.map_err(fault), Err(padded(Field::RemainingLength, 1)));
}

#[test]
fn an_optional_field_is_not_taken_from_the_next_packet() {
    let auth = Auth { reason: ReasonCode::Success, properties: Properties::EMPTY };
    stream(V5, "f0 00 d0 00", &[auth.into(), Packet::PingResp]);
}

#[test]
fn surplus_bytes_in_a_packet_are_malformed() {
    refused(V3_1_1, "b0 03 00 07 00", (TrailingBytes(1), Field::End, 4, "§2.2.3", MALFORMED));
    refused(V3_1_1, "e0 01 00", (TrailingBytes(1), Field::End, 2, "§2.2.3", MALFORMED));
    for bytes in
        ["d0 01 00", "c0 01 00", "20 04 00 00 00 00", "40 05 00 01 00 00 00", "e0 03 00 00 00"]
    {
        let last = hex(bytes).len() - 1;
        refused(V5, bytes, (TrailingBytes(1), Field::End, last, "§2.1.4", MALFORMED));
    }
}

#[test]
fn a_read_may_end_anywhere_even_inside_the_length() {
    let bytes = hex("30 80 01 00 01 74 41×125 d0 00");
    for at in 0..=bytes.len() {
        let (frames, error) = read_frames(Decoder::new(V3_1_1), [&bytes[..at], &bytes[at..]]);
        let packets: Vec<_> = frames.iter().map(Frame::packet).collect();
        assert_eq!(packets, [publish("t", &[b'A'; 125]).into(), Packet::PingResp]);
        assert_eq!(error, None);
    }
}

#[test]
fn missing_is_a_lower_bound_until_the_header_is_there_and_then_exact() {
    let bytes = hex("30 80 01 00 01 74 41×125 d0 00");
    let missing = |len| Decoder::new(V3_1_1).missing(&bytes[..len]);
    assert_eq!([0, 1, 2, 3, 4, 130, 131, 132].map(missing), [2, 1, 1, 128, 127, 1, 0, 0]);
}

#[test]
fn a_detecting_decoder_takes_the_version_from_connect() {
    let early =
        "10 0d 00 04 4d 51 54 54 04 02 00 3c 00 01 63 82 06 00 01 00 01 74 00 30 04 00 01 74 78";
    let packets = [
        connect(V3_1_1, "c").into(),
        subscribe(1, "t", QoS::AtMostOnce).into(),
        publish("t", b"x").into(),
    ];
    stream(V3_1_1, early, &packets);
    let read = |decoder| read_frames(decoder, [&hex(early)[..]]);
    assert_eq!(read(Decoder::detect()), read(Decoder::new(V3_1_1)));
    assert_eq!(Decoder::detect().version(), None);
}

#[test]
fn a_detecting_decoder_wants_connect_first() {
    for byte in (0..=255).filter(|&byte| byte != 0x10) {
        let error = decode_every_way(&mut Decoder::detect(), &mut &[byte][..]).unwrap_err();
        let expected = match byte {
            0x11..=0x1F => {
                (WrongFlags { found: byte & 15, expected: 0 }, "MQTT-2.1.3-1", MALFORMED)
            }
            _ => (ExpectedConnect, "MQTT-3.1.0-1", PROTOCOL_ERROR),
        };
        assert_eq!(fault(error), (expected.0, Field::FirstByte, 0, expected.1, expected.2));
    }
}

#[test]
fn the_size_limit_is_enforced_from_the_header_alone() {
    let bytes = hex("31 83 80 01 00 01 74 41×16384");
    exact(
        V3_1_1,
        "31 83 80 01 00 01 74 41×16384",
        Publish { retain: true, ..publish("t", &[b'A'; 16_384]) },
    );
    for (version, rule) in [(V3_1_1, ""), (V5, "§3.1.2.11.4")] {
        let mut decoder = Decoder::new(version).with_max_packet_size(10_240);
        let error = decode_every_way(&mut decoder, &mut &bytes[..4]).unwrap_err();
        let kind = PacketTooLarge { size: 16_391, limit: 10_240 };
        assert_eq!(fault(error), (kind, Field::RemainingLength, 1, rule, 0x95));
        assert!(error.to_string().contains("has 16391 bytes and the limit is 10240"));
    }
}

#[test]
fn the_size_limit_counts_the_header_and_is_inclusive() {
    for bytes in ["c0 00", "40 02 00 01", "30 80 01 00 01 74 00×125"].map(hex) {
        let passes = |limit| {
            let mut decoder = Decoder::new(V5).with_max_packet_size(limit as u32);
            decode_every_way(&mut decoder, &mut &bytes[..]).is_ok()
        };
        assert_eq!([bytes.len() - 1, bytes.len()].map(passes), [false, true]);
    }
    assert_eq!(Decoder::new(V5).decode(&mut &hex("30 ff ff ff 7f")[..]), Ok(None));
}

#[test]
fn a_frame_shares_the_buffers_bytes_and_can_cross_threads() {
    let mut buffer = BytesMut::from(&hex("30 05 00 01 74 68 69 c0")[..]);
    let start = buffer.as_ptr();
    let frame = Decoder::new(V3_1_1).decode_frame(&mut buffer).unwrap().unwrap();
    assert_eq!(
        (frame.bytes().as_ptr(), frame.version(), &buffer[..]),
        (start, V3_1_1, &[0xC0][..])
    );

    let frame = std::thread::spawn(move || frame).join().unwrap();
    let Packet::Publish(Publish { payload, .. }) = frame.packet() else { panic!("{frame}") };
    assert_eq!(frame.bytes().slice_ref(payload), "hi");
    assert_eq!(Bytes::from(frame).as_ptr(), start);
}
