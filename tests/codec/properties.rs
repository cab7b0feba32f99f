//! Properties, against table 2-4 of 5.0: where each may stand, how often, and with what values.

use crate::check::*;

const PLACES: &str = "CONNECT will CONNACK PUBLISH PUBACK PUBREC PUBREL PUBCOMP SUBSCRIBE SUBACK \
                      UNSUBSCRIBE UNSUBACK DISCONNECT AUTH";

struct Row {
    code: u8,
    /// A valid value, on the wire.
    value: &'static str,
    places: &'static str,
    set: fn(&mut Block) -> Result<&mut Block, Error>,
    /// Whether the getter gives that value, or `None` if it gives nothing.
    get: fn(Properties<'_>) -> Option<bool>,
}

macro_rules! rows {
    ($($code:literal $name:ident($plain:expr) $($unwrap:ident)? = $value:literal in $places:literal;)*) => {
        [$(Row {
            code: $code,
            value: $value,
            places: $places,
            set: |block| block.$name($plain),
            get: |properties| properties.$name().map(|value| value$(.$unwrap())? == $plain),
        },)* Row {
            code: 0x26,
            value: "00 01 6b 00 01 76",
            places: PLACES,
            set: |block| block.user_property("k", "v"),
            get: |properties| properties.user_properties().next().map(|(k, v)| k == "k" && v == "v"),
        }]
    };
}

const TABLE: [Row; 27] = rows! {
    0x01 payload_is_utf8(false) = "00" in "PUBLISH will";
    0x02 message_expiry(0x0102_0304) = "01 02 03 04" in "PUBLISH will";
    0x03 content_type("a") = "00 01 61" in "PUBLISH will";
    0x08 response_topic("b") = "00 01 62" in "PUBLISH will";
    0x09 correlation_data(b"\0\xff") as_bytes = "00 02 00 ff" in "PUBLISH will";
    0x0B subscription_id(200) get = "c8 01" in "PUBLISH SUBSCRIBE";
    0x11 session_expiry(u32::MAX) = "ff ff ff ff" in "CONNECT CONNACK DISCONNECT";
    0x12 assigned_client_id("c") = "00 01 63" in "CONNACK";
    0x13 server_keep_alive(0x0102) = "01 02" in "CONNACK";
    0x15 authentication_method("d") = "00 01 64" in "CONNECT CONNACK AUTH";
    0x16 authentication_data(b"\xfe\0") as_bytes = "00 02 fe 00" in "CONNECT CONNACK AUTH";
    0x17 request_problem_information(false) = "00" in "CONNECT";
    0x18 will_delay(0) = "00 00 00 00" in "will";
    0x19 request_response_information(true) = "01" in "CONNECT";
    0x1A response_information("e") = "00 01 65" in "CONNACK";
    0x1C server_reference("f") = "00 01 66" in "CONNACK DISCONNECT";
    0x1F reason_string("") = "00 00" in "CONNACK PUBACK PUBREC PUBREL PUBCOMP SUBACK UNSUBACK DISCONNECT AUTH";
    0x21 receive_maximum(0x0304) get = "03 04" in "CONNECT CONNACK";
    0x22 topic_alias_maximum(0) = "00 00" in "CONNECT CONNACK";
    0x23 topic_alias(0x0506) get = "05 06" in "PUBLISH";
    0x24 maximum_qos(QoS::AtLeastOnce) = "01" in "CONNACK";
    0x25 retain_available(false) = "00" in "CONNACK";
    0x27 maximum_packet_size(0x0506_0708) get = "05 06 07 08" in "CONNECT CONNACK";
    0x28 wildcards_available(true) = "01" in "CONNACK";
    0x29 subscription_ids_available(false) = "00" in "CONNACK";
    0x2A shared_subscriptions_available(true) = "01" in "CONNACK";
};

impl Row {
    fn bytes(&self) -> Vec<u8> {
        [vec![self.code], hex(self.value)].concat()
    }

    fn field(&self) -> Field {
        Field::Property(PropertyId::from_code(self.code).unwrap())
    }

    fn places(&self) -> impl Iterator<Item = &'static str> {
        self.places.split(' ')
    }

    /// Whether, at `place`, this property wants an authentication method after it.
    fn needs_method(&self, place: &str) -> bool {
        self.code != 0x15 && (place == "AUTH" || (place, self.code) == ("CONNECT", 0x16))
    }

    fn method(&self, place: &str) -> Vec<u8> {
        hex(if self.needs_method(place) { "15 00 01 64" } else { "" })
    }
}

/// A packet with `block` as its properties at `place`, and the block's offset.
fn bytes_with(place: &str, block: &[u8]) -> (Vec<u8>, usize) {
    let (first, before, after) = match place {
        "CONNECT" => (0x10, "00 04 4d 51 54 54 05 02 00 3c", "00 01 63"),
        "will" => (0x10, "00 04 4d 51 54 54 05 06 00 3c 00 00 01 63", "00 01 77 00 00"),
        "CONNACK" => (0x20, "00 00", ""),
        "PUBLISH" => (0x30, "00 01 74", "78"),
        "PUBACK" => (0x40, "00 01 00", ""),
        "PUBREC" => (0x50, "00 01 00", ""),
        "PUBREL" => (0x62, "00 01 00", ""),
        "PUBCOMP" => (0x70, "00 01 00", ""),
        "SUBSCRIBE" => (0x82, "00 01", "00 01 74 00"),
        "SUBACK" => (0x90, "00 01", "00"),
        "UNSUBSCRIBE" => (0xA2, "00 01", "00 01 74"),
        "UNSUBACK" => (0xB0, "00 01", "00"),
        "DISCONNECT" => (0xE0, "00", ""),
        _ => (0xF0, "00", ""),
    };
    let body = [&hex(before), &[block.len() as u8][..], block, &hex(after)].concat();
    (framed(first, &body), 3 + hex(before).len())
}

/// The same packet as [`bytes_with`] gives, as a value.
fn packet_with(place: &str, properties: Properties<'static>) -> Packet<'static> {
    let mut packet = decode(V5, &bytes_with(place, &[]).0).unwrap();
    match &mut packet {
        Packet::Connect(Connect { will: Some(will), .. }) => will.properties = properties,
        Packet::Connect(body) => body.properties = properties,
        Packet::ConnAck(body) => body.properties = properties,
        Packet::Publish(body) => body.properties = properties,
        Packet::PubAck(body)
        | Packet::PubRec(body)
        | Packet::PubRel(body)
        | Packet::PubComp(body) => body.properties = properties,
        Packet::Subscribe(body) => body.properties = properties,
        Packet::Unsubscribe(body) => body.properties = properties,
        Packet::SubAck(body) | Packet::UnsubAck(body) => body.properties = properties,
        Packet::Disconnect(body) => body.properties = properties,
        Packet::Auth(body) => body.properties = properties,
        Packet::PingReq | Packet::PingResp => unreachable!(),
    }
    packet
}

/// The kind, field, offset within the block, and reason code of the error that `block` causes.
#[track_caller]
fn block_fault(place: &str, block: &[u8]) -> (ErrorKind, Field, usize, u8) {
    let (bytes, start) = bytes_with(place, block);
    let (kind, field, at, _, code) = fault(decode(V5, &bytes).unwrap_err());
    (kind, field, at - start, code)
}

fn rows(codes: &'static [u8]) -> impl Iterator<Item = (&'static Row, &'static str)> {
    let rows = codes.iter().map(|&code| TABLE.iter().find(|row| row.code == code).unwrap());
    rows.flat_map(|row| row.places().map(move |place| (row, place)))
}

#[test]
fn each_property_is_read_and_written_wherever_the_table_allows_it() {
    for row in &TABLE {
        for place in row.places() {
            let built = properties(|block| match row.needs_method(place) {
                true => (row.set)(block)?.authentication_method("d"),
                false => (row.set)(block),
            });
            let (bytes, _) = bytes_with(place, &[row.bytes(), row.method(place)].concat());
            assert_eq!(encode_every_way(&packet_with(place, built), V5), Ok(bytes));
        }
    }
}

#[test]
fn a_property_anywhere_else_is_malformed_and_cannot_be_written() {
    for row in &TABLE {
        for place in PLACES.split(' ').filter(|place| row.places().all(|own| own != *place)) {
            assert_eq!(
                block_fault(place, &row.bytes()),
                (MisplacedProperty, row.field(), 0, MALFORMED)
            );
            unwritable(V5, packet_with(place, properties(row.set)), MisplacedProperty, row.field());
        }
    }
}

#[test]
fn no_property_can_be_written_before_5_0() {
    for (row, version) in TABLE.iter().flat_map(|row| [(row, V3_1), (row, V3_1_1)]) {
        for place in row.places().filter(|&place| place != "AUTH") {
            let mut packet = packet_with(place, properties(row.set));
            if let Packet::Connect(connect) = &mut packet {
                connect.version = version;
            }
            unwritable(version, packet, NotInVersion(version), row.field());
        }
    }
}

#[test]
fn any_other_identifier_is_malformed() {
    for code in (0..=255).filter(|&code| TABLE.iter().all(|row| row.code != code)) {
        for place in ["CONNECT", "PUBLISH", "PUBACK"] {
            let expected = (UnknownProperty(code), Field::PropertyId, 0, MALFORMED);
            assert_eq!(block_fault(place, &[code, 0, 0, 0, 0]), expected);
        }
    }
}

#[test]
fn only_user_properties_and_a_messages_subscription_ids_may_repeat() {
    for row in &TABLE {
        for place in row.places() {
            let twice = [row.bytes(), row.bytes(), row.method(place)].concat();
            if row.code == 0x26 || (row.code, place) == (0x0B, "PUBLISH") {
                assert!(decode(V5, &bytes_with(place, &twice).0).is_ok());
            } else {
                let expected = (RepeatedProperty, row.field(), row.bytes().len(), PROTOCOL_ERROR);
                assert_eq!(block_fault(place, &twice), expected);
            }
        }
        let again = (row.set)((row.set)(&mut Block::default()).unwrap()).err().map(|e| e.kind());
        assert_eq!(again, (![0x0B, 0x26].contains(&row.code)).then_some(RepeatedProperty));
    }
    let two = packet_with("SUBSCRIBE", properties(|p| p.subscription_id(1)?.subscription_id(2)));
    unwritable(V5, two, RepeatedProperty, Field::Property(PropertyId::SubscriptionId));
}

#[test]
fn a_byte_property_is_0_or_1() {
    for (row, place) in rows(&[0x01, 0x17, 0x19, 0x24, 0x25, 0x28, 0x29, 0x2A]) {
        for value in [0, 1] {
            assert!(decode(V5, &bytes_with(place, &[row.code, value]).0).is_ok());
        }
        for value in [2, 3, 0x80, 0xFF] {
            let expected = (OutOfRange(value.into()), row.field(), 1, PROTOCOL_ERROR);
            assert_eq!(block_fault(place, &[row.code, value]), expected);
        }
    }
    assert_eq!(Block::default().maximum_qos(QoS::ExactlyOnce).unwrap_err().kind(), OutOfRange(2));
}

#[test]
fn receive_maximum_and_maximum_packet_size_are_never_zero() {
    for (row, place) in rows(&[0x21, 0x27]) {
        let zero = [vec![row.code], vec![0; hex(row.value).len()]].concat();
        assert_eq!(block_fault(place, &zero), (Zero, row.field(), 1, PROTOCOL_ERROR));
    }
    let mut block = Block::default();
    for set in [Block::receive_maximum, Block::topic_alias] {
        assert_eq!(set(&mut block, 0).unwrap_err().kind(), Zero);
    }
    assert_eq!(block.maximum_packet_size(0).unwrap_err().kind(), Zero);
}

#[test]
fn every_text_property_is_utf8_without_nul() {
    for (row, place) in rows(&[0x03, 0x08, 0x12, 0x15, 0x1A, 0x1C, 0x1F, 0x26]) {
        for (byte, kind) in [(0xFF, InvalidUtf8), (0x00, NullCharacter)] {
            assert_eq!(
                block_fault(place, &[row.code, 0, 1, byte]),
                (kind, row.field(), 3, MALFORMED)
            );
        }
    }
}

#[test]
fn both_strings_of_a_user_property_are_checked() {
    let user = Field::Property(PropertyId::User);
    for (block, kind, at) in [
        ("26 00 01 ff 00 00", InvalidUtf8, 3),
        ("26 00 00 00 01 ff", InvalidUtf8, 5),
        ("26 00 00 00 01 00", NullCharacter, 5),
    ] {
        assert_eq!(block_fault("PUBLISH", &hex(block)), (kind, user, at, MALFORMED));
    }
    for (name, value) in [("\0", ""), ("", "\0")] {
        assert_eq!(Block::default().user_property(name, value).unwrap_err().kind(), NullCharacter);
    }
}

#[test]
fn a_value_cannot_run_past_the_property_length() {
    for row in &TABLE {
        for (place, len) in
            row.places().flat_map(|p| (1..row.bytes().len()).map(move |len| (p, len)))
        {
            let (kind, field, _, code) = block_fault(place, &row.bytes()[..len]);
            assert!(matches!(kind, Truncated { .. }), "{kind} in {place}");
            assert_eq!((field, code), (row.field(), MALFORMED));
        }
    }
}

#[test]
fn the_property_length_is_there_even_when_it_is_zero() {
    for bytes in [
        "10 0a 00 04 4d 51 54 54 05 02 00 3c",
        "20 02 00 00",
        "30 03 00 01 74",
        "82 02 00 01",
        "90 02 00 01",
        "a2 02 00 01",
        "b0 02 00 01",
    ] {
        let end = hex(bytes).len();
        refused(
            V5,
            bytes,
            (truncated(1, 0), Field::PropertyLength, end, "MQTT-2.2.2-1", MALFORMED),
        );
    }
}

#[test]
fn each_getter_finds_its_own_property_among_all_the_others() {
    let all = properties(|block| TABLE.iter().rev().try_fold(block, |block, row| (row.set)(block)));
    assert!(
        all.iter().map(|property| property.id().code()).eq(TABLE.iter().rev().map(|row| row.code))
    );
    for row in &TABLE {
        assert_eq!((row.get)(all), Some(true), "{}", row.field());
        let others = all.iter().filter(|property| property.id().code() != row.code);
        assert_eq!((row.get)(properties(|block| block.push_all(others))), None);
    }
}

#[test]
fn a_full_buffer_refuses_a_property_and_stays_as_it_was() {
    let mut buffer = PropertiesBuf::new([0xFF; 8]);
    buffer.message_expiry(1).unwrap();
    assert_eq!(buffer.content_type("a").unwrap_err().kind(), BufferTooSmall(9));
    assert_eq!(buffer.as_properties(), properties(|p| p.message_expiry(1)));
    buffer.content_type("").unwrap();
    assert_eq!(buffer.as_properties(), properties(|p| p.message_expiry(1)?.content_type("")));
    assert_eq!(buffer.clear().as_properties(), Properties::EMPTY);
}

#[test]
fn copy_from_replaces_the_content() {
    let source = properties(|p| p.subscription_id(1)?.subscription_id(2));
    assert_eq!(properties(|p| p.will_delay(9)?.copy_from(source)), source);
    let mut storage = [0; 3];
    let mut small = PropertiesBuf::new(&mut storage[..]);
    assert_eq!(
        small.topic_alias(1).unwrap().copy_from(source).unwrap_err().kind(),
        BufferTooSmall(4)
    );
    assert_eq!(small.as_properties(), Properties::EMPTY);
}
