//! Reason codes, against each packet's own table, and who may send what.

use PacketType::*;

use crate::check::*;

/// Tables 3-1 and 3-4 to 3-11 of 5.0. DISCONNECT's 0x8C is listed in table 2-6 alone.
const TABLES: [(PacketType, &str, &str); 9] = [
    (ConnAck, "MQTT-3.2.2-8", "00 80 81 82 83 84 85 86 87 88 89 8a 8c 90 95 97 99 9a 9b 9c 9d 9f"),
    (PubAck, "MQTT-3.4.2-1", "00 10 80 83 87 90 91 97 99"),
    (PubRec, "MQTT-3.5.2-1", "00 10 80 83 87 90 91 97 99"),
    (PubRel, "MQTT-3.6.2-1", "00 92"),
    (PubComp, "MQTT-3.7.2-1", "00 92"),
    (SubAck, "MQTT-3.9.3-2", "00 01 02 80 83 87 8f 91 97 9e a1 a2"),
    (UnsubAck, "MQTT-3.11.3-2", "00 11 80 83 87 8f 91"),
    (
        Disconnect,
        "MQTT-3.14.2-1",
        "00 04 80 81 82 83 87 89 8b 8c 8d 8e 8f 90 93 94 95 96 97 98 99 9a 9b 9c 9d 9e 9f a0 a1 a2",
    ),
    (Auth, "MQTT-3.15.2-1", "00 18 19"),
];

/// A 5.0 packet with this code, and the code's offset.
fn bytes_with(packet: PacketType, code: u8) -> (Vec<u8>, usize) {
    let (before, after) = match packet {
        ConnAck => ("00", "00"),
        SubAck | UnsubAck => ("00 04 00", ""),
        Disconnect => ("", "00"),
        Auth => ("", "04 15 00 01 6d"),
        _ => ("00 04", "00"),
    };
    let first = (packet as u8) << 4 | if packet == PubRel { 2 } else { 0 };
    (framed(first, &[hex(before), vec![code], hex(after)].concat()), 2 + hex(before).len())
}

fn packet_with(packet: PacketType, reason: ReasonCode) -> Packet<'static> {
    use mqtt_machine::packet as body;
    let results = body::SubAck::new(id(4), vec![reason].leak());
    match packet {
        ConnAck => body::ConnAck::new(reason).into(),
        PubAck => Packet::PubAck(ack(4, reason)),
        PubRec => Packet::PubRec(ack(4, reason)),
        PubRel => Packet::PubRel(ack(4, reason)),
        PubComp => Packet::PubComp(ack(4, reason)),
        SubAck => Packet::SubAck(results),
        UnsubAck => Packet::UnsubAck(results),
        Disconnect => body::Disconnect::new(reason).into(),
        _ => body::Auth { reason, properties: properties(|p| p.authentication_method("m")) }.into(),
    }
}

fn all_reasons() -> impl Iterator<Item = ReasonCode> {
    (0..=255).filter_map(ReasonCode::from_code)
}

#[test]
fn each_packet_reads_the_codes_of_its_table_and_no_others() {
    for (packet, rule, listed) in TABLES {
        for code in 0..=255 {
            let (bytes, at) = bytes_with(packet, code);
            let expected = match hex(listed).contains(&code) {
                true => Ok(packet_with(packet, ReasonCode::from_code(code).unwrap())),
                false => Err((InvalidReason(code), Field::Reason, at, rule, PROTOCOL_ERROR)),
            };
            assert_eq!(decode(V5, &bytes).map_err(fault), expected);
        }
    }
}

#[test]
fn each_packet_writes_the_codes_of_its_table_and_no_others() {
    for (packet, _, listed) in TABLES {
        for reason in all_reasons() {
            let written = encode_every_way(&packet_with(packet, reason), V5);
            let is_listed = hex(listed).contains(&reason.code());
            assert_eq!(
                written.err().map(|e| e.kind()),
                (!is_listed).then_some(InvalidReason(reason.code()))
            );
            assert_eq!(reason.is_valid_in(packet, V5), is_listed);
        }
    }
}

#[test]
fn a_code_from_another_table_is_named_with_its_packet() {
    let fault = |code, at, rule| (InvalidReason(code), Field::Reason, at, rule, PROTOCOL_ERROR);
    refused(V5, "e0 01 f0", fault(0xF0, 2, "MQTT-3.14.2-1"));
    assert_eq!(
        refused(V5, "50 03 00 04 93", fault(0x93, 4, "MQTT-3.5.2-1")).to_string(),
        "PUBREC reason code at byte 4: 0x93 is not one of this packet's codes [MQTT-3.5.2-1]",
    );
}

#[test]
fn before_5_0_connack_has_six_return_codes_of_its_own() {
    use ReasonCode::*;
    let meanings = [
        Success,
        UnsupportedProtocolVersion,
        ClientIdNotValid,
        ServerUnavailable,
        BadUserNameOrPassword,
        NotAuthorized,
    ];
    for version in [V3_1, V3_1_1] {
        for code in 0..=255 {
            let bytes = format!("20 02 00 {code:02x}");
            match meanings.get(usize::from(code)) {
                Some(&reason) => exact(version, &bytes, packet_with(ConnAck, reason)),
                None => {
                    _ = refused(
                        version,
                        &bytes,
                        (InvalidReason(code), Field::Reason, 3, "§3.2.2.3", PROTOCOL_ERROR),
                    )
                }
            }
        }
        for reason in all_reasons().filter(|reason| !meanings.contains(reason)) {
            unwritable(
                version,
                packet_with(ConnAck, reason),
                InvalidReason(reason.code()),
                Field::Reason,
            );
        }
    }
}

#[test]
fn suback_has_one_failure_code_in_3_1_1_and_none_in_3_1() {
    for (version, listed) in [(V3_1, hex("00 01 02")), (V3_1_1, hex("00 01 02 80"))] {
        for code in 0..=255 {
            let bytes = format!("90 03 00 04 {code:02x}");
            let packet = ReasonCode::from_code(code).map(|reason| packet_with(SubAck, reason));
            if listed.contains(&code) {
                exact(version, &bytes, packet.unwrap());
                continue;
            }
            refused(
                version,
                &bytes,
                (InvalidReason(code), Field::Reason, 4, "MQTT-3.9.3-2", PROTOCOL_ERROR),
            );
            packet
                .inspect(|&packet| unwritable(version, packet, InvalidReason(code), Field::Reason));
        }
    }
}

#[test]
fn codes_below_0x80_are_successes() {
    let successes = all_reasons().filter(|reason| reason.is_success()).map(ReasonCode::code);
    assert_eq!(successes.collect::<Vec<_>>(), hex("00 01 02 04 10 11 18 19"));
    assert_eq!(all_reasons().filter(|reason| reason.is_failure()).count(), 35);
}

#[test]
fn a_suback_result_names_the_granted_qos() {
    for reason in all_reasons() {
        let granted = QoS::try_from(reason.code()).ok();
        assert_eq!(reason.granted_qos(), granted);
        assert!(granted.is_none_or(|qos| ReasonCode::granted(qos) == reason));
    }
}

/// Whether a client, and whether a server, may send the packet.
fn senders(packet: Packet<'_>, version: Version) -> [bool; 2] {
    [Role::Client, Role::Server].map(|role| {
        let refusal = packet.check_sender(role, version).err();
        assert!(refusal.is_none_or(
            |e| e.kind() == WrongSender(role) && e.reason_code().code() == PROTOCOL_ERROR
        ));
        refusal.is_none()
    })
}

const CLIENT: [bool; 2] = [true, false];
const SERVER: [bool; 2] = [false, true];
const BOTH: [bool; 2] = [true, true];

#[test]
fn each_packet_type_flows_in_its_own_direction() {
    let plain = |packet| packet_with(packet, ReasonCode::Success);
    let filters = [filter("t")];
    for version in VERSIONS {
        for (packet, expected) in [
            (connect(version, "c").into(), CLIENT),
            (plain(ConnAck), SERVER),
            (publish("t", b"").into(), BOTH),
            (plain(PubAck), BOTH),
            (plain(PubRec), BOTH),
            (plain(PubRel), BOTH),
            (plain(PubComp), BOTH),
            (subscribe(1, "t", QoS::AtMostOnce).into(), CLIENT),
            (plain(SubAck), SERVER),
            (mqtt_machine::packet::Unsubscribe::new(id(1), &filters).into(), CLIENT),
            (plain(UnsubAck), SERVER),
            (Packet::PingReq, CLIENT),
            (Packet::PingResp, SERVER),
            (plain(Disconnect), if version == V5 { BOTH } else { CLIENT }),
        ] {
            assert_eq!(senders(packet, version), expected, "{packet} in {version}");
        }
    }
}

#[test]
fn some_reasons_belong_to_one_end() {
    for (packet, _, listed) in TABLES {
        for code in hex(listed) {
            let expected = match (packet, code) {
                (ConnAck | SubAck | UnsubAck, _) | (PubAck | PubRec, 0x10) | (Auth, 0x00) => SERVER,
                (Disconnect, 0x04) | (Auth, 0x19) => CLIENT,
                // Table 3-10, but for 0x9B, which §3.3.4 has a client send too.
                (Disconnect, 0x87 | 0x89 | 0x8B | 0x8D..=0x8F | 0x9A | 0x9C..) => SERVER,
                _ => BOTH,
            };
            let packet = packet_with(packet, ReasonCode::from_code(code).unwrap());
            assert_eq!(senders(packet, V5), expected, "{packet}");
        }
    }
}

#[test]
fn a_clients_publish_has_no_subscription_id() {
    let packet = decode(V5, &hex("30 06 00 01 74 02 0b 01")).unwrap();
    assert_eq!(senders(packet, V5), SERVER);
    assert_eq!(packet.check_sender(Role::Client, V5).unwrap_err().rule(), Some("MQTT-3.3.4-6"));
}

#[test]
fn a_servers_disconnect_has_no_session_expiry() {
    let packet = decode(V5, &hex("e0 07 00 05 11 00 00 00 01")).unwrap();
    assert_eq!(senders(packet, V5), CLIENT);
    assert_eq!(packet.check_sender(Role::Server, V5).unwrap_err().rule(), Some("MQTT-3.14.2-2"));
}
