//! A packet that breaks the protocol closes its own connection, with the standard's code.

use crate::harness::*;

const MALFORMED: u8 = 0x81;
const PROTOCOL_ERROR: u8 = 0x82;

/// Each packet ends its connection, is reported, and affects nobody else.
#[track_caller]
fn closes(versions: &[Version], code: u8, packets: &[&str]) {
    for (&version, packet) in versions.iter().flat_map(|v| packets.iter().map(move |p| (v, p))) {
        println!("{packet}");
        let net = Net::new();
        let (watcher, peer) = (net.watcher(), net.join(hello(version, "c").lasting()));
        peer.say(packet);
        peer.say("30 00 01 74 | 78");
        peer.expect_closed(code);
        assert!(matches!(peer.cause(), Some(CloseCause::Violation(_))));
        watcher.expect_alive();
        assert_eq!(net.counters().subscriptions, 1);
    }
}

#[test]
fn reserved_flags_must_have_their_values() {
    closes(
        &BOTH,
        MALFORMED,
        &["42 00 01", "51 00 01", "60 00 01", "6a 00 01", "72 00 01", "c1", "e2"],
    );
    closes(
        &BOTH,
        MALFORMED,
        &["80 00 01 | 00 01 74 00", "8a 00 01 | 00 01 74 00", "a0 00 01 | 00 01 74"],
    );
    closes(&[V5], MALFORMED, &["f1"]);
}

#[test]
fn reserved_packet_types_are_malformed() {
    closes(&BOTH, MALFORMED, &["00"]);
    closes(&[V3_1_1], MALFORMED, &["f0"]);
}

#[test]
fn a_packet_with_bytes_missing_or_to_spare_is_malformed() {
    closes(&BOTH, MALFORMED, &["c0 00", "40 00", "30 00 05 74", "82 00 01 | 00 01 74"]);
}

#[test]
fn qos_3_is_malformed() {
    closes(&BOTH, MALFORMED, &["36 00 01 74 00 01 | 78"]);
}

#[test]
fn dup_at_qos_0_is_refused() {
    closes(&BOTH, MALFORMED, &["38 00 01 74 | 78"]);
}

#[test]
fn packet_id_zero_is_refused() {
    closes(
        &BOTH,
        PROTOCOL_ERROR,
        &["32 00 01 74 00 00 | 78", "82 00 00 | 00 01 74 00", "a2 00 00 | 00 01 74"],
    );
}

#[test]
fn text_must_be_utf_8_without_null_or_surrogates() {
    for text in ["00 02 61 ff", "00 02 61 00", "00 03 ed a0 80"] {
        let packets = [
            format!("30 {text} | 78"),
            format!("82 00 01 | {text} 00"),
            format!("a2 00 01 | {text}"),
        ];
        closes(&BOTH, MALFORMED, &packets.each_ref().map(String::as_str));
    }
    closes(
        &[V5],
        MALFORMED,
        &[
            "30 00 01 74 04 03 00 01 ff",
            "30 00 01 74 04 08 00 01 ff",
            "30 00 01 74 06 26 00 01 ff 00 00",
        ],
    );
}

#[test]
fn a_topic_must_not_be_empty_or_have_wildcards() {
    closes(&BOTH, PROTOCOL_ERROR, &["30 00 00 | 78", "30 00 03 61 2b 62 | 78", "30 00 01 23 | 78"]);
    closes(&[V5], PROTOCOL_ERROR, &["30 00 01 74 04 08 00 01 23"]);
}

#[test]
fn a_filter_must_not_be_empty_or_misplace_a_wildcard() {
    for filter in ["00 00", "00 02 61 23", "00 03 23 2f 61", "00 02 61 2b"] {
        let packets =
            [format!("82 00 01 | 00 01 74 00 {filter} 00"), format!("a2 00 01 | {filter}")];
        closes(&BOTH, PROTOCOL_ERROR, &packets.each_ref().map(String::as_str));
    }
}

#[test]
fn subscribe_and_unsubscribe_need_a_filter() {
    closes(&BOTH, PROTOCOL_ERROR, &["82 00 01 |", "a2 00 01 |"]);
}

#[test]
fn subscription_options_must_be_in_range() {
    closes(&BOTH, MALFORMED, &["82 00 01 | 00 01 74 40", "82 00 01 | 00 01 74 80"]);
    closes(&[V3_1_1], MALFORMED, &["82 00 01 00 01 74 03", "82 00 01 00 01 74 04"]);
    closes(
        &[V5],
        PROTOCOL_ERROR,
        &["82 00 01 00 00 01 74 03", "82 00 01 00 00 01 74 30", "82 00 01 02 0b 00 00 01 74 00"],
    );
}

#[test]
fn a_shared_filter_needs_a_plain_name_and_a_filter_and_cannot_be_no_local() {
    let share = |rest: &str, options| {
        format!("82 00 01 00 00 {:02x} 24 73 68 61 72 65 2f {rest} {options}", 7 + hex(rest).len())
    };
    for rest in ["2f 74", "67", "67 2f", "2b 2f 74", "23 2f 74"] {
        closes(&[V5], PROTOCOL_ERROR, &[&share(rest, "00")]);
    }
    closes(&[V5], PROTOCOL_ERROR, &[&share("67 2f 74", "04")]);
}

#[test]
fn what_only_a_server_sends_is_a_protocol_error() {
    closes(&BOTH, PROTOCOL_ERROR, &["20 00 00 |", "90 00 01 | 00", "d0"]);
    closes(&[V3_1_1], PROTOCOL_ERROR, &["b0 00 01"]);
    closes(&[V5], PROTOCOL_ERROR, &["b0 00 01 00 00", "e0 8e"]);
}

#[test]
fn a_clients_publish_must_not_have_a_subscription_id() {
    closes(&[V5], PROTOCOL_ERROR, &["30 00 01 74 02 0b 01 78"]);
}

#[test]
fn a_property_must_be_in_its_place_and_there_once() {
    closes(&[V5], MALFORMED, &["30 00 01 74 03 21 00 01 78"]);
    closes(&[V5], PROTOCOL_ERROR, &["30 00 01 74 08 03 00 01 61 03 00 01 62"]);
}

#[test]
fn a_reason_code_must_be_in_its_packets_table() {
    closes(
        &[V5],
        PROTOCOL_ERROR,
        &["40 00 04 93", "50 00 04 93", "62 00 04 87", "70 00 04 87", "e0 f0", "f0 01 00"],
    );
}

#[test]
fn auth_without_a_method_in_connect_is_a_protocol_error() {
    closes(&[V5], PROTOCOL_ERROR, &["f0 19 04 15 00 01 6d", "f0 18 04 15 00 01 6d", "f0"]);
}

#[test]
fn what_came_before_a_fault_in_the_same_read_still_counts() {
    let net = Net::new();
    let (watcher, peer) = (net.watcher(), net.connect(V5, "c"));
    peer.send("32 07 00 01 74 00 01 00 78 c1 00");
    peer.expect("40 02 00 01 e0 02 81 00");
    assert_eq!(watcher.messages(), ["t x q1"]);
}

#[test]
fn a_topic_with_control_characters_is_refused_at_intake() {
    let net = Net::new();
    let watcher = net.watcher();
    assert_eq!(net.connect(V5, "new").publish("a\tb x q1 retain"), Some(0x90));
    let old = net.connect(V3_1_1, "old");
    old.send("30 06 00 03 61 09 62 78");
    old.expect_closed_silently();
    net.knock(hello(V5, "will").will("a\u{85}b x")).expect_refused(0x90);
    let refused = net.broker().publish(net.now(), message("a\u{7f}b x")).unwrap_err();
    assert_eq!(refused.reason, ReasonCode::TopicNameInvalid);
    watcher.expect_alive();
}
