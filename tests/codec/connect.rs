//! CONNECT and CONNACK.

use crate::check::*;

const MQTT: &str = "00 04 4d 51 54 54";
const MQISDP: &str = "00 06 4d 51 49 73 64 70";

/// A CONNECT with these flags and this payload, and no properties.
fn with_payload(version: Version, flags: u8, payload: &str) -> Vec<u8> {
    let name = if version == V3_1 { MQISDP } else { MQTT };
    let (level, properties) = (version.level(), if version == V5 { "00" } else { "" });
    framed(0x10, &hex(&format!("{name} {level:02x} {flags:02x} 00 3c {properties} {payload}")))
}

#[track_caller]
fn payload_fault(version: Version, flags: u8, payload: &str) -> Fault<'static> {
    fault(decode(version, &with_payload(version, flags, payload)).unwrap_err())
}

/// A CONNECT whose payload is just what `flags` announce.
fn with_flags(version: Version, flags: u8) -> Vec<u8> {
    let will = if version == V5 { "00 00 01 77 00 01 78" } else { "00 01 77 00 01 78" };
    let field = |bit: u8, bytes| if flags & bit != 0 { bytes } else { "" };
    let fields = ["00 01 63", field(0x04, will), field(0x80, "00 01 75"), field(0x40, "00 01 70")];
    with_payload(version, flags, &fields.join(" "))
}

#[track_caller]
fn flags_refused(flags: u8, kind: ErrorKind, rules: [&str; 2]) {
    for (version, rule) in [V3_1_1, V5].into_iter().zip(rules) {
        let error = decode(version, &with_flags(version, flags)).unwrap_err();
        assert_eq!(fault(error), (kind, Field::ConnectFlags, 9, rule, MALFORMED));
    }
}

#[test]
fn a_clean_connect_and_one_with_a_login() {
    let (demo, name) = (connect(V3_1_1, "demo-a1b2"), "00 09 64 65 6D 6F 2D 61 31 62 32");
    exact(V3_1_1, &format!("10 15 {MQTT} 04 02 00 3C {name}"), demo);
    let login = Connect { user_name: Some(text("u")), password: Secret::new(b"p").ok(), ..demo };
    exact(V3_1_1, &format!("10 1b {MQTT} 04 C2 00 3C {name} 00 01 75 00 01 70"), login);
}

#[test]
fn all_256_connect_flags_announce_their_fields_in_order() {
    for (version, flags) in VERSIONS.into_iter().flat_map(|v| (0..=255u8).map(move |f| (v, f))) {
        let (bit, qos) = (|bit: u8| flags >> bit & 1 == 1, flags >> 3 & 3);
        let will_is_sound = if bit(2) { qos < 3 } else { qos == 0 && !bit(5) };
        let is_valid = !bit(0) && will_is_sound && (version == V5 || bit(7) || !bit(6));
        let bytes = with_flags(version, flags);
        if !is_valid {
            assert_eq!(decode(version, &bytes).unwrap_err().field(), Some(Field::ConnectFlags));
            continue;
        }
        let will =
            Will { qos: qos.try_into().unwrap(), retain: bit(5), ..Will::new("w", b"x").unwrap() };
        let expected = Packet::from(Connect {
            clean_start: bit(1),
            will: bit(2).then_some(will),
            password: bit(6).then_some(Secret::new(b"p").unwrap()),
            user_name: bit(7).then_some(text("u")),
            ..connect(version, "c")
        });
        assert_eq!(encode_every_way(&expected, version), Ok(bytes));
    }
}

#[test]
fn the_reserved_connect_flag_must_be_clear() {
    flags_refused(0x03, ReservedBits(1), ["MQTT-3.1.2-3"; 2]);
}

#[test]
fn will_qos_needs_a_will() {
    flags_refused(0x08, WillQoSWithoutWill, ["MQTT-3.1.2-13", "MQTT-3.1.2-11"]);
    flags_refused(0x10, WillQoSWithoutWill, ["MQTT-3.1.2-13", "MQTT-3.1.2-11"]);
}

#[test]
fn will_qos_3_is_malformed() {
    flags_refused(0x1C, InvalidQoS(3), ["MQTT-3.1.2-14", "MQTT-3.1.2-12"]);
}

#[test]
fn will_retain_needs_a_will() {
    assert_eq!(with_flags(V3_1_1, 0x22), hex("10 0d 00 04 4d 51 54 54 04 22 00 3c 00 01 63"));
    flags_refused(0x22, WillRetainWithoutWill, ["MQTT-3.1.2-15", "MQTT-3.1.2-13"]);
}

#[test]
fn a_will_payload_may_be_empty_or_binary() {
    let with = |will| Connect { will: Some(will), ..connect(V3_1_1, "c") };
    let empty = with(Will { retain: true, ..Will::new("w", b"").unwrap() });
    exact(V3_1_1, &format!("10 12 {MQTT} 04 26 00 3c 00 01 63 00 01 77 00 00"), empty);
    let binary = with(Will::new("w", b"\n\0\xff").unwrap());
    exact(V3_1_1, &format!("10 15 {MQTT} 04 06 00 3c 00 01 63 00 01 77 00 03 0a 00 ff"), binary);
}

#[test]
fn a_will_topic_is_a_topic_name() {
    let wildcard = (WildcardInTopic, Field::WillTopic, 17, "MQTT-4.7.1-1", PROTOCOL_ERROR);
    assert_eq!(payload_fault(V3_1_1, 0x04, "00 01 63 00 01 23 00 00"), wildcard);
    let empty = (Empty, Field::WillTopic, 17, "MQTT-4.7.3-1", PROTOCOL_ERROR);
    assert_eq!(payload_fault(V5, 0x04, "00 01 63 00 00 00 00 00"), empty);
    assert_eq!(Will::new("a/+", b"").unwrap_err().field(), Some(Field::WillTopic));
}

#[test]
fn the_client_id_must_be_present() {
    let missing = |at| (truncated(2, 0), Field::ClientId, at, "MQTT-3.1.3-3", MALFORMED);
    assert_eq!(payload_fault(V3_1_1, 0x02, ""), missing(12));
    assert_eq!(payload_fault(V5, 0x02, ""), missing(13));
}

#[test]
fn a_field_whose_flag_is_set_must_be_present() {
    for (version, flags, payload, field, at, rule) in [
        (V3_1_1, 0x04, "00 00", Field::WillTopic, 14, "MQTT-3.1.2-9"),
        (V3_1_1, 0x04, "00 00 00 01 77", Field::WillPayload, 17, "MQTT-3.1.2-9"),
        (V3_1_1, 0x80, "00 00", Field::UserName, 14, "MQTT-3.1.2-19"),
        (V3_1_1, 0xC0, "00 00 00 00", Field::Password, 16, "MQTT-3.1.2-21"),
        (V5, 0x04, "00 00 00", Field::WillTopic, 16, "MQTT-3.1.2-9"),
        (V5, 0x04, "00 00 00 00 01 77", Field::WillPayload, 19, "MQTT-3.1.2-9"),
        (V5, 0x80, "00 00", Field::UserName, 15, "MQTT-3.1.2-17"),
        (V5, 0x40, "00 00", Field::Password, 15, "MQTT-3.1.2-19"),
    ] {
        assert_eq!(
            payload_fault(version, flags, payload),
            (truncated(2, 0), field, at, rule, MALFORMED)
        );
    }
}

#[test]
fn a_field_whose_flag_is_clear_must_be_absent() {
    for (version, end) in [(V3_1_1, 15), (V5, 16)] {
        let surplus = |len, at| (TrailingBytes(len), Field::End, at, "MQTT-3.1.4-1", MALFORMED);
        assert_eq!(payload_fault(version, 0, "00 01 63 00 01 77 00 00"), surplus(5, end));
        assert_eq!(payload_fault(version, 0, "00 01 63 00 01 75"), surplus(3, end));
        assert_eq!(payload_fault(version, 0x80, "00 01 63 00 00 00 01 70"), surplus(3, end + 2));
    }
}

#[test]
fn a_password_needs_a_user_name_only_before_5_0() {
    let alone =
        |version| Connect { password: Secret::new(b"\xff\0").ok(), ..connect(version, "c") };
    exact(V5, &format!("10 12 {MQTT} 05 42 00 3c 00 00 01 63 00 02 ff 00"), alone(V5));
    let fault = (PasswordWithoutUserName, Field::ConnectFlags, 9, "MQTT-3.1.2-22", MALFORMED);
    refused(V3_1_1, &format!("10 11 {MQTT} 04 42 00 3c 00 01 63 00 02 ff 00"), fault);
    unwritable(V3_1_1, alone(V3_1_1), PasswordWithoutUserName, Field::ConnectFlags);
}

#[test]
fn authentication_data_needs_a_method() {
    let method = Field::Property(PropertyId::AuthenticationMethod);
    let fault = (MissingProperty, method, 12, "§3.1.2.11.10", PROTOCOL_ERROR);
    refused(V5, &format!("10 12 {MQTT} 05 02 00 3c 04 16 00 01 ff 00 01 63"), fault);
    let properties = properties(|p| p.authentication_data(b"\xff"));
    unwritable(V5, Connect { properties, ..connect(V5, "c") }, MissingProperty, method);
}

#[test]
fn an_empty_client_id_is_for_the_server_to_judge() {
    let lasting = |version, name| Connect { clean_start: false, ..connect(version, name) };
    exact(V3_1_1, &format!("10 0c {MQTT} 04 00 00 3c 00 00"), lasting(V3_1_1, ""));
    exact(V3_1_1, "20 02 00 02", ConnAck::new(ReasonCode::ClientIdNotValid));
    exact(V5, &format!("10 0d {MQTT} 05 00 00 3c 00 00 00"), lasting(V5, ""));
    exact(V5, &format!("10 0e {MQTT} 05 00 00 3c 00 00 01 63"), lasting(V5, "c"));
    let properties = properties(|p| p.assigned_client_id("a1"));
    let assigned = ConnAck { properties, ..ConnAck::new(ReasonCode::Success) };
    exact(V5, "20 08 00 00 05 12 00 02 61 31", assigned);
}

#[test]
fn keep_alive_may_be_zero() {
    let silent = Connect { keep_alive: 0, ..connect(V3_1_1, "c") };
    exact(V3_1_1, &format!("10 0d {MQTT} 04 02 00 00 00 01 63"), silent);
}

#[test]
fn mqtt_3_1_calls_itself_mqisdp() {
    exact(V3_1, &format!("10 0f {MQISDP} 03 02 00 3c 00 01 63"), connect(V3_1, "c"));
}

#[test]
fn any_other_protocol_name_is_refused() {
    for version in [V3_1_1, V5] {
        let lower_case = "10 0d 00 04 6d 71 74 74 04 02 00 3c 00 01 63";
        refused(version, lower_case, (NotMqtt, Field::ProtocolName, 2, "MQTT-3.1.2-1", 0x84));
    }
}

#[test]
fn of_all_256_levels_only_those_that_go_with_the_name_pass() {
    for (name, level) in [MQTT, MQISDP].into_iter().flat_map(|n| (0..=255u8).map(move |l| (n, l))) {
        let properties = if level & 0x7F == 5 { "00" } else { "" };
        let bytes = framed(0x10, &hex(&format!("{name} {level:02x} 02 00 3c {properties} 00 00")));
        let mut decoder = Decoder::detect();
        let found = decode_every_way(&mut decoder, &mut &bytes[..]).map(|_| decoder.version());
        let at = 2 + hex(name).len();
        let expected = match (name, level) {
            (MQISDP, 0x03 | 0x83) => Ok(Some(V3_1)),
            (MQTT, 0x04 | 0x84) => Ok(Some(V3_1_1)),
            (MQTT, 0x05) => Ok(Some(V5)),
            _ => Err((UnsupportedLevel(level), Field::ProtocolLevel, at, "MQTT-3.1.2-2", 0x84)),
        };
        assert_eq!(found.map_err(fault), expected);
    }
}

#[test]
fn a_connect_must_name_the_version_in_use() {
    let fault = (UnsupportedLevel(4), Field::ProtocolLevel, 8, "MQTT-3.1.2-2", 0x84);
    refused(V5, &format!("10 0d {MQTT} 04 02 00 3c 00 01 63"), fault);
    unwritable(V5, connect(V3_1_1, "c"), NotInVersion(V5), Field::ProtocolLevel);
}

#[test]
fn the_bridge_bit_is_kept_before_5_0() {
    let bridge = |version| Connect { bridge: true, clean_start: false, ..connect(version, "b") };
    exact(V3_1_1, &format!("10 0d {MQTT} 84 00 00 3c 00 01 62"), bridge(V3_1_1));
    exact(V3_1, &format!("10 0f {MQISDP} 83 00 00 3c 00 01 62"), bridge(V3_1));
    unwritable(V5, bridge(V5), NotInVersion(V5), Field::ProtocolLevel);
}

#[test]
fn connack_says_whether_a_session_is_present() {
    let fresh = ConnAck::new(ReasonCode::Success);
    let resumed = ConnAck { session_present: true, ..fresh };
    exact(V3_1_1, "20 02 00 00", fresh);
    exact(V3_1_1, "20 02 01 00", resumed);
    exact(V5, "20 03 00 00 00", fresh);
    let bytes = "20 03 01 00 00 32 07 00 01 74 00 01 00 78";
    stream(V5, bytes, &[resumed.into(), publish_at(1, 1, b"x").into()]);
    unwritable(V3_1, resumed, NotInVersion(V3_1), Field::ConnAckFlags);
}

#[test]
fn the_reserved_connack_flags_must_be_clear() {
    for flags in 1..=255u8 {
        let fault = |bits, rule| (ReservedBits(bits), Field::ConnAckFlags, 2, rule, MALFORMED);
        refused(V3_1, &format!("20 02 {flags:02x} 00"), fault(flags, "§3.2.2.1"));
        if flags > 1 {
            refused(V3_1_1, &format!("20 02 {flags:02x} 00"), fault(flags & !1, "§3.2.2.1"));
            refused(V5, &format!("20 03 {flags:02x} 00 00"), fault(flags & !1, "MQTT-3.2.2-1"));
        }
    }
}

#[test]
fn a_refusing_connack_has_no_session() {
    for (version, bytes, rule) in
        [(V3_1_1, "20 02 01 05", "MQTT-3.2.2-4"), (V5, "20 03 01 87 00", "MQTT-3.2.2-6")]
    {
        refused(
            version,
            bytes,
            (SessionPresentOnRefusal, Field::ConnAckFlags, 2, rule, PROTOCOL_ERROR),
        );
        let connack = ConnAck { session_present: true, ..ConnAck::new(ReasonCode::NotAuthorized) };
        unwritable(version, connack, SessionPresentOnRefusal, Field::ConnAckFlags);
    }
}

#[test]
fn connack_announces_the_servers_limits() {
    let properties = properties(|p| p.maximum_qos(QoS::AtLeastOnce)?.retain_available(false));
    let connack = ConnAck { properties, ..ConnAck::new(ReasonCode::Success) };
    exact(V5, "20 07 00 00 04 24 01 25 00", connack);
}

#[test]
fn an_older_servers_connack_is_recognisable_in_5_0() {
    exact(V3_1_1, "20 02 00 01", ConnAck::new(ReasonCode::UnsupportedProtocolVersion));
    let unlisted = (InvalidReason(1), Field::Reason, 3, "MQTT-3.2.2-8", PROTOCOL_ERROR);
    assert!(refused(V5, "20 02 00 01", unlisted).is_valid_as_v3_1_1());
    let short = (truncated(1, 0), Field::PropertyLength, 4, "MQTT-2.2.2-1", MALFORMED);
    assert!(refused(V5, "20 02 00 00", short).is_valid_as_v3_1_1());
    assert!(!refused(V5, "20 02 00 84", short).is_valid_as_v3_1_1());
}
