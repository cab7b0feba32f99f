//! PUBLISH.

use crate::check::*;

#[test]
fn at_qos_0_there_is_no_packet_id() {
    exact(V3_1_1, "30 07 00 03 61 2F 62 6F 6B", publish("a/b", b"ok"));
    exact(V5, "30 08 00 03 61 2F 62 00 6F 6B", publish("a/b", b"ok"));
    exact(V3_1_1, "30 05 00 01 74 68 69", publish("t", b"hi"));
    assert_eq!(Delivery::new(QoS::AtMostOnce, id(7)), Delivery::AT_MOST_ONCE);
}

#[test]
fn above_qos_0_a_packet_id_follows_the_topic() {
    let name = "t".repeat(21);
    let reading = publish(&name, b"21.5");
    exact(V3_1_1, "30 1B 00 15 74×21 32 31 2e 35", reading);
    assert_eq!(Packet::from(reading).encoded_len(V3_1_1), Ok(29));
    let reading = Publish { delivery: Delivery::new(QoS::AtLeastOnce, id(0x0102)), ..reading };
    exact(V3_1_1, "32 1D 00 15 74×21 01 02 32 31 2e 35", reading);
    exact(V3_1_1, "34 06 00 01 74 00 03 78", publish_at(2, 3, b"x"));
}

#[test]
fn the_packet_id_is_never_zero() {
    let zero = |rule| (Zero, Field::PacketId, 5, rule, PROTOCOL_ERROR);
    refused(V3_1_1, "32 05 00 01 74 00 00", zero("MQTT-2.3.1-1"));
    refused(V5, "34 06 00 01 74 00 00 00", zero("MQTT-2.2.1-3"));
    assert_eq!(PacketId::new(0).unwrap_err().kind(), Zero);
    assert_eq!([id(1).next(), id(0xFFFF).next()], [id(2), id(1)]);
}

#[test]
fn a_missing_packet_id_is_not_taken_from_the_next_packet() {
    let short = |left| (truncated(2, left), Field::PacketId, 5, "MQTT-2.3.1-1", MALFORMED);
    refused(V3_1_1, "32 03 00 01 74 c0 00", short(0));
    refused(V3_1_1, "32 04 00 01 74 01 c0 00", short(1));
}

#[test]
fn dup_marks_a_repeat() {
    let again = |first: Publish<'static>| {
        Packet::from(Publish { delivery: first.delivery.with_dup(true), ..first })
    };
    exact(V3_1_1, "3a 06 00 01 74 00 08 78", again(publish_at(1, 8, b"x")));
    stream(
        V3_1_1,
        "3a 06 00 01 74 ff ff 41 3a 06 00 01 74 00 01 42 32 06 00 01 74 00 02 43",
        &[
            again(publish_at(1, 0xFFFF, b"A")),
            again(publish_at(1, 1, b"B")),
            publish_at(1, 2, b"C").into(),
        ],
    );
}

#[test]
fn dup_is_never_set_at_qos_0() {
    for version in VERSIONS {
        refused(
            version,
            "38 04 00 01 74 00",
            (DupAtQoS0, Field::FirstByte, 0, "MQTT-3.3.1-2", MALFORMED),
        );
    }
    assert!(!Delivery::AT_MOST_ONCE.with_dup(true).is_dup());
}

#[test]
fn qos_3_is_malformed() {
    for version in VERSIONS {
        let fault = (InvalidQoS(3), Field::FirstByte, 0, "MQTT-3.3.1-4", MALFORMED);
        refused(version, "36 06 00 01 74 00 01 00", fault);
    }
    assert_eq!(QoS::try_from(3).unwrap_err().kind(), InvalidQoS(3));
}

#[test]
fn a_retained_message_carries_its_expiry() {
    for seconds in [10, 6] {
        let properties = properties(|p| p.message_expiry(seconds));
        let retained = Publish { retain: true, properties, ..publish("t", b"x") };
        exact(V5, &format!("31 0a 00 01 74 05 02 00 00 00 {seconds:02x} 78"), retained);
    }
}

#[test]
fn the_payload_may_be_empty() {
    exact(V3_1_1, "31 03 00 01 74", Publish { retain: true, ..publish("t", b"") });
    exact(V5, "30 04 00 01 74 00", publish("t", b""));
}

#[test]
fn the_topic_must_be_present() {
    for version in VERSIONS {
        refused(version, "30 00", (truncated(2, 0), Field::Topic, 2, "MQTT-3.3.2-1", MALFORMED));
        refused(
            version,
            "30 03 00 02 74",
            (truncated(2, 1), Field::Topic, 4, "MQTT-3.3.2-1", MALFORMED),
        );
    }
}

#[test]
fn the_topic_has_no_wildcards() {
    for version in VERSIONS {
        let fault = (WildcardInTopic, Field::Topic, 5, "MQTT-3.3.2-2", PROTOCOL_ERROR);
        refused(version, "30 06 00 03 61 2b 62 78", fault);
        refused(version, "30 06 00 03 61 23 62 78", fault);
    }
    assert_eq!(Publish::new("a+b", b"x").unwrap_err().kind(), WildcardInTopic);
}

#[test]
fn the_topic_is_empty_only_beside_an_alias() {
    let bare = Publish { topic: None, ..publish("t", b"x") };
    for version in VERSIONS {
        refused(
            version,
            "30 04 00 00 00 78",
            (Empty, Field::Topic, 2, "MQTT-4.7.3-1", PROTOCOL_ERROR),
        );
        unwritable(version, bare, Empty, Field::Topic);
    }
    let properties = properties(|p| p.topic_alias(5));
    exact(V5, "30 07 00 00 03 23 00 05 78", Publish { properties, ..bare });
}

#[test]
fn a_topic_alias_is_never_zero() {
    let alias = Field::Property(PropertyId::TopicAlias);
    refused(V5, "30 07 00 01 74 03 23 00 00", (Zero, alias, 7, "MQTT-3.3.2-8", 0x94));
}

#[test]
fn a_response_topic_is_a_topic_name() {
    let field = Field::Property(PropertyId::ResponseTopic);
    let wildcard = (WildcardInTopic, field, 9, "MQTT-3.3.2-14", PROTOCOL_ERROR);
    refused(V5, "30 08 00 01 74 04 08 00 01 23", wildcard);
    refused(V5, "30 07 00 01 74 03 08 00 00", (Empty, field, 7, "MQTT-4.7.3-1", PROTOCOL_ERROR));
    assert_eq!(Block::default().response_topic("+").unwrap_err().rule(), Some("MQTT-3.3.2-14"));
}

#[test]
fn every_subscription_id_is_kept_in_order() {
    let properties = properties(|p| p.subscription_id(1)?.subscription_id(2));
    assert!(properties.subscription_ids().map(SubscriptionId::get).eq([1, 2]));
    exact(V5, "30 09 00 01 74 04 0b 01 0b 02 78", Publish { properties, ..publish("t", b"x") });
    let merged = Publish { topic: Some(topic("a/b")), properties, ..publish_at(1, 1, b"x") };
    exact(V5, "32 0d 00 03 61 2f 62 00 01 04 0b 01 0b 02 78", merged);
}

#[test]
fn every_user_property_is_kept_in_order() {
    let properties = properties(|p| p.user_property("k", "1")?.user_property("k", "2"));
    assert!(properties.user_properties().eq([(text("k"), text("1")), (text("k"), text("2"))]));
    let bytes = "30 13 00 01 74 0e 26 00 01 6b 00 01 31 26 00 01 6b 00 01 32 78";
    exact(V5, bytes, Publish { properties, ..publish("t", b"x") });
}

#[test]
fn a_second_content_type_is_a_protocol_error() {
    let field = Field::Property(PropertyId::ContentType);
    let fault = (RepeatedProperty, field, 10, "§3.1.3.2.5", PROTOCOL_ERROR);
    refused(V5, "30 0c 00 01 74 08 03 00 01 61 03 00 01 62", fault);
}

#[test]
fn a_payload_is_not_held_to_its_format_indicator() {
    let properties = properties(|p| p.payload_is_utf8(true));
    exact(V5, "30 07 00 01 74 02 01 01 ff", Publish { properties, ..publish("t", b"\xff") });
}
