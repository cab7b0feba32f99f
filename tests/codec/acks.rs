//! The acknowledgements of PUBLISH, and the packets that share their optional tail.

use ReasonCode::*;

use crate::check::*;

type Wrap = fn(Ack<'static>) -> Packet<'static>;

const ACKS: [(&str, Wrap, ReasonCode); 4] = [
    ("40", Packet::PubAck, NoMatchingSubscribers),
    ("50", Packet::PubRec, NotAuthorized),
    ("62", Packet::PubRel, PacketIdNotFound),
    ("70", Packet::PubComp, PacketIdNotFound),
];

#[test]
fn plain_success_is_the_id_alone_in_every_version() {
    for version in VERSIONS {
        for (first, wrap, _) in ACKS {
            for number in [1, 2, 3, 5, 7, 0x1234, 0xFFFF] {
                let bytes = format!("{first} 02 {:02x} {:02x}", number >> 8, number & 0xFF);
                exact(version, &bytes, wrap(ack(number, Success)));
            }
        }
    }
}

#[test]
fn acks_are_read_in_three_lengths_and_never_written_in_the_middle_one() {
    for (first, wrap, reason) in ACKS {
        let code = reason.code();
        let usual = format!("{first} 04 00 07 {code:02x} 00");
        exact(V5, &usual, wrap(ack(7, reason)));
        same_as(V5, &format!("{first} 03 00 07 {code:02x}"), &usual);
        same_as(V5, &format!("{first} 03 00 07 00"), &format!("{first} 02 00 07"));
        same_as(V5, &format!("{first} 04 00 07 00 00"), &format!("{first} 02 00 07"));
    }
}

#[test]
fn success_with_properties_keeps_its_reason_byte() {
    let ack = Ack { properties: properties(|p| p.reason_string("ok")), ..ack(7, Success) };
    exact(V5, "40 09 00 07 00 05 1f 00 02 6f 6b", Packet::PubAck(ack));
}

#[test]
fn a_refusal_is_a_valid_packet() {
    assert_eq!(decode(V5, &hex("50 03 00 05 87")), Ok(Packet::PubRec(ack(5, NotAuthorized))));
}

#[test]
fn acks_in_one_read_stay_apart() {
    let puback = |number| Packet::PubAck(ack(number, Success));
    stream(V3_1_1, "40 02 00 02 40 02 00 03", &[puback(2), puback(3)]);
    stream(V3_1_1, "40 02 00 07 40 02 00 07", &[puback(7), puback(7)]);
}

#[test]
fn an_ack_needs_a_whole_non_zero_id() {
    for (first, ..) in ACKS {
        let zero = format!("{first} 02 00 00");
        refused(V3_1_1, &zero, (Zero, Field::PacketId, 2, "MQTT-2.3.1-6", PROTOCOL_ERROR));
        refused(V5, &zero, (Zero, Field::PacketId, 2, "MQTT-2.2.1-5", PROTOCOL_ERROR));
        let short = format!("{first} 01 07");
        refused(V5, &short, (truncated(2, 1), Field::PacketId, 2, "§2.2.1", MALFORMED));
    }
}

#[test]
fn before_5_0_an_ack_has_no_reason() {
    for (first, wrap, reason) in ACKS {
        let bytes = format!("{first} 03 00 07 00");
        refused(V3_1_1, &bytes, (TrailingBytes(1), Field::End, 4, "§2.2.3", MALFORMED));
        unwritable(V3_1_1, wrap(ack(7, reason)), InvalidReason(reason.code()), Field::Reason);
    }
}

#[test]
fn disconnect_is_read_without_its_optional_tail() {
    for version in VERSIONS {
        exact(version, "e0 00", Disconnect::new(Success));
    }
    same_as(V5, "e0 01 00", "e0 00");
    same_as(V5, "e0 01 8b", "e0 02 8b 00");
    exact(V5, "e0 02 8b 00", Disconnect::new(ServerShuttingDown));
    exact(V5, "e0 02 97 00", Disconnect::new(QuotaExceeded));
    exact(V5, "e0 02 8e 00", Disconnect::new(SessionTakenOver));
}

#[test]
fn an_empty_auth_is_a_success() {
    exact(V5, "f0 00", Auth { reason: Success, properties: Properties::EMPTY });
    same_as(V5, "f0 02 00 00", "f0 00");
}

#[test]
fn any_other_auth_needs_a_method() {
    let method = Field::Property(PropertyId::AuthenticationMethod);
    let missing = (MissingProperty, method, 3, "§3.15.2.2.2", PROTOCOL_ERROR);
    refused(V5, "f0 02 18 00", missing);
    refused(V5, "f0 06 00 04 16 00 01 ff", missing);
    let bare = Auth { reason: ContinueAuthentication, properties: Properties::EMPTY };
    unwritable(V5, bare, MissingProperty, method);
    let properties = properties(|p| p.authentication_method("m"));
    exact(V5, "f0 06 18 04 15 00 01 6d", Auth { properties, ..bare });
}

#[test]
fn auth_has_no_form_with_a_reason_alone() {
    refused(V5, "f0 01 00", (truncated(1, 0), Field::PropertyLength, 3, "MQTT-2.2.2-1", MALFORMED));
}

#[test]
fn pings_are_two_bytes() {
    for version in VERSIONS {
        exact(version, "c0 00", Packet::PingReq);
        exact(version, "d0 00", Packet::PingResp);
    }
}
