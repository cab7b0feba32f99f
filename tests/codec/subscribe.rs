//! SUBSCRIBE, UNSUBSCRIBE and their answers.

use QoS::*;
use ReasonCode::{GrantedQoS1, GrantedQoS2, NoSubscriptionExisted, Success, UnspecifiedError};

use crate::check::*;

/// A SUBSCRIBE to `t` with this options byte last.
fn with_options(version: Version, byte: u8) -> String {
    let head = if version == V5 { "82 07 00 01 00" } else { "82 06 00 01" };
    format!("{head} 00 01 74 {byte:02x}")
}

/// What a 5.0 options byte means, by §3.8.3.1.
fn meaning(byte: u8) -> Option<SubscriptionOptions> {
    use RetainHandling::*;
    Some(SubscriptionOptions {
        qos: *[AtMostOnce, AtLeastOnce, ExactlyOnce].get(usize::from(byte % 4))?,
        no_local: byte / 4 % 2 == 1,
        retain_as_published: byte / 8 % 2 == 1,
        retain_handling: *[Always, IfNew, Never].get(usize::from(byte / 16))?,
    })
}

#[test]
fn all_256_option_bytes_in_5_0() {
    for byte in 0..=255 {
        let (kind, rule, code) = match meaning(byte) {
            Some(options) => {
                assert_eq!(SubscriptionOptions::from_byte(byte, V5), Ok(options));
                exact(V5, &with_options(V5, byte), subscribe(1, "t", options));
                continue;
            }
            None if byte >= 0x40 => (ReservedBits(byte & 0xC0), "MQTT-3.8.3-5", MALFORMED),
            None if byte % 4 == 3 => (InvalidQoS(3), "§3.8.3.1", PROTOCOL_ERROR),
            None => (InvalidRetainHandling, "§3.8.3.1", PROTOCOL_ERROR),
        };
        refused(V5, &with_options(V5, byte), (kind, Field::Options, 8, rule, code));
        assert_eq!(SubscriptionOptions::from_byte(byte, V5).unwrap_err().rule(), Some(rule));
    }
}

#[test]
fn before_5_0_any_option_but_qos_is_refused_in_both_directions() {
    for (version, byte) in [V3_1, V3_1_1].into_iter().flat_map(|v| (0..=255).map(move |b| (v, b))) {
        let bytes = with_options(version, byte);
        let (kind, code) = match byte {
            0..=2 => {
                exact(version, &bytes, subscribe(1, "t", meaning(byte).unwrap()));
                continue;
            }
            3 => (InvalidQoS(3), PROTOCOL_ERROR),
            _ => (ReservedBits(byte & !3), MALFORMED),
        };
        refused(version, &bytes, (kind, Field::Options, 7, "MQTT-3.8.3-4", code));
        let alone = SubscriptionOptions::from_byte(byte, version).unwrap_err();
        assert_eq!(alone.rule(), Some("MQTT-3.8.3-4"));
        if let Some(options) = meaning(byte) {
            unwritable(version, subscribe(1, "t", options), NotInVersion(version), Field::Options);
        }
    }
}

#[test]
fn the_presets_fit_their_roles() {
    for (options, byte) in [
        (SubscriptionOptions::default(), 0b00_0000),
        (SubscriptionOptions::DASHBOARD, 0b00_0001),
        (SubscriptionOptions::CHAT, 0b00_0101),
        (SubscriptionOptions::ALERTING, 0b10_0001),
        (SubscriptionOptions::DEVICE, 0b01_0001),
        (SubscriptionOptions::BRIDGE, 0b00_1110),
    ] {
        assert_eq!((Some(options), options.to_byte()), (meaning(byte), byte));
    }
}

#[test]
fn each_filter_has_its_own_options_and_result_in_order() {
    let subscriptions = [
        Subscription::new("a", SubscriptionOptions::BRIDGE).unwrap(),
        Subscription::new("#", SubscriptionOptions::ALERTING).unwrap(),
    ];
    exact(V5, "82 0b 00 09 00 00 01 61 0e 00 01 23 21", Subscribe::new(id(9), &subscriptions));
    let suback = SubAck::new(id(9), &[GrantedQoS2, UnspecifiedError, Success, GrantedQoS1]);
    exact(V5, "90 07 00 09 00 02 80 00 01", Packet::SubAck(suback));
    exact(V3_1_1, "90 06 00 09 02 80 00 01", Packet::SubAck(suback));
    exact(V3_1_1, "82 06 00 04 00 01 74 01", subscribe(4, "t", AtLeastOnce));
}

#[test]
fn a_decoded_list_knows_its_length() {
    let packet = decode(V3_1_1, &hex("a2 08 00 01 00 01 61 00 01 62"));
    let Ok(Packet::Unsubscribe(Unsubscribe { filters, .. })) = packet else { panic!("{packet:?}") };
    let mut rest = filters.iter();
    assert_eq!((filters.len(), rest.next(), rest.len()), (2, Some(filter("a")), 1));
    assert_eq!((rest.next(), rest.next(), rest.len()), (Some(filter("b")), None, 0));
}

#[test]
fn no_local_is_refused_on_a_shared_subscription() {
    let fault = (NoLocalOnShare, Field::Options, 17, "MQTT-3.8.3-4", PROTOCOL_ERROR);
    refused(V5, "82 10 00 01 00 00 0a 24 73 68 61 72 65 2f 67 2f 74 04", fault);
    let chat = SubscriptionOptions::CHAT;
    assert_eq!(Subscription::new("$share/g/t", chat).unwrap_err().kind(), NoLocalOnShare);
    unwritable(V5, subscribe(1, "$share/g/t", chat), NoLocalOnShare, Field::Options);
}

#[test]
fn a_broken_share_is_an_ordinary_filter_before_5_0() {
    for bytes in [
        "82 0d 00 01 00 08 24 73 68 61 72 65 2f 67 00",
        "a2 0c 00 01 00 08 24 73 68 61 72 65 2f 67",
    ] {
        let packet = decode(V3_1_1, &hex(bytes)).unwrap();
        exact(V3_1_1, bytes, packet);
        unwritable(V5, packet, InvalidShare, Field::Filter);
    }
}

#[test]
fn a_subscription_id_is_a_variable_byte_integer_from_1() {
    let with = |number| Subscribe {
        properties: properties(|p| p.subscription_id(number)),
        ..subscribe(1, "t", AtLeastOnce)
    };
    exact(V5, "82 0a 00 01 03 0b c8 01 00 01 74 01", with(200));
    exact(V5, "82 0c 00 01 05 0b ff ff ff 7f 00 01 74 01", with(268_435_455));
    let field = Field::Property(PropertyId::SubscriptionId);
    refused(V5, "82 09 00 02 02 0b 00 00 01 74 01", (Zero, field, 6, "§3.8.2.1.2", PROTOCOL_ERROR));
    assert_eq!(SubscriptionId::new(0).unwrap_err().kind(), Zero);
    assert_eq!(SubscriptionId::new(1 << 28).unwrap_err().kind(), OutOfRange(1 << 28));
}

#[test]
fn requests_and_their_answers_need_a_non_zero_id() {
    for (version, bytes, rule) in [
        (V3_1_1, "82 06 00 00 00 01 74 00", "MQTT-2.3.1-1"),
        (V3_1_1, "a2 05 00 00 00 01 74", "MQTT-2.3.1-1"),
        (V3_1_1, "90 03 00 00 00", "MQTT-2.3.1-7"),
        (V3_1_1, "b0 02 00 00", "MQTT-2.3.1-7"),
        (V5, "82 07 00 00 00 00 01 74 00", "MQTT-2.2.1-3"),
        (V5, "a2 06 00 00 00 00 01 74", "MQTT-2.2.1-3"),
        (V5, "90 04 00 00 00 00", "MQTT-2.2.1-6"),
        (V5, "b0 04 00 00 00 00", "MQTT-2.2.1-6"),
    ] {
        refused(version, bytes, (Zero, Field::PacketId, 2, rule, PROTOCOL_ERROR));
    }
}

#[track_caller]
fn empty_list_refused(version: Version, bytes: &str, packet: Packet<'_>, rule: &str) {
    refused(version, bytes, (Empty, Field::Payload, hex(bytes).len(), rule, PROTOCOL_ERROR));
    unwritable(version, packet, Empty, Field::Payload);
}

#[test]
fn subscribe_needs_at_least_one_filter() {
    let packet = Subscribe::new(id(1), &[]).into();
    empty_list_refused(V3_1_1, "82 02 00 01", packet, "MQTT-3.8.3-3");
    empty_list_refused(V5, "82 03 00 01 00", packet, "MQTT-3.8.3-2");
}

#[test]
fn unsubscribe_needs_at_least_one_filter() {
    let packet = Unsubscribe::new(id(1), &[]).into();
    empty_list_refused(V3_1_1, "a2 02 00 01", packet, "MQTT-3.10.3-2");
    empty_list_refused(V5, "a2 03 00 01 00", packet, "MQTT-3.10.3-2");
}

#[test]
fn an_answer_needs_at_least_one_result() {
    let none = SubAck::new(id(1), &[]);
    empty_list_refused(V3_1_1, "90 02 00 01", Packet::SubAck(none), "MQTT-3.8.4-5");
    empty_list_refused(V5, "90 03 00 01 00", Packet::SubAck(none), "MQTT-3.8.4-6");
    empty_list_refused(V5, "b0 03 00 01 00", Packet::UnsubAck(none), "MQTT-3.11.3-2");
}

#[test]
fn a_filter_is_followed_by_its_options() {
    refused(
        V3_1_1,
        "82 05 00 01 00 01 74",
        (truncated(1, 0), Field::Options, 7, "§2.2.3", MALFORMED),
    );
}

#[test]
fn unsuback_has_results_only_in_5_0() {
    let with_result = Packet::UnsubAck(SubAck::new(id(6), &[NoSubscriptionExisted]));
    exact(V5, "b0 04 00 06 00 11", with_result);
    exact(V3_1_1, "b0 02 00 06", Packet::UnsubAck(SubAck::new(id(6), &[])));
    unwritable(V3_1_1, with_result, NotInVersion(V3_1_1), Field::Reason);
}
