//! SUBSCRIBE, UNSUBSCRIBE, and which filters match which topics.

use crate::harness::*;

#[test]
fn suback_has_the_requests_id_and_a_result_for_each_filter_in_order() {
    for (version, refusal) in [(V3_1_1, "80"), (V5, "87")] {
        let net = Net::new();
        net.rule("c", Verdict::DENY);
        let peer = net.connect(version, "s");
        peer.say("82 12 34 | 00 01 61 02  00 01 62 00  00 01 63 01  00 01 64 01");
        peer.hear([&format!("90 12 34 | 02 00 {refusal} 01")]);
        ["a x q2", "b x q2", "c x q2", "d x q2"].iter().for_each(|line| net.publish(line));
        assert_eq!(peer.messages(), ["a x q2", "b x", "d x q1"]);
    }
}

#[test]
fn the_filters_of_one_subscribe_act_as_a_sequence() {
    for version in BOTH {
        let net = Net::new();
        net.publish("t old retain");
        let peer = net.connect(version, "c");
        peer.say("82 00 01 | 00 01 74 02  00 01 74 01");
        peer.hear(["90 00 01 | 02 01", "31 00 01 74 | 6f 6c 64", "31 00 01 74 | 6f 6c 64"]);
        net.publish("t x q2");
        assert_eq!(peer.messages(), ["t x q1"]);
    }
}

#[test]
fn subscribing_again_replaces_the_subscription_and_loses_no_message() {
    for version in BOTH {
        let net = Net::new();
        let peer = net.subscriber(hello(version, "c"), "t", 2);
        net.publish("t before q2");
        peer.subscribe("t", 1);
        net.publish("t after q2");
        assert_eq!(peer.messages(), ["t before q2", "t after q1"]);
        assert_eq!(net.counters().subscriptions, 1);
    }
}

#[test]
fn subscribing_again_replaces_the_options_and_the_id() {
    let net = Net::new();
    let peer = net.connect(V5, "c");
    for (options, id, expected) in [
        (NO_LOCAL, Some(1), &[][..]),
        (AS_PUBLISHED, Some(268_435_455), &["t x retain ids=268435455"]),
        (0, None, &["t x"]),
    ] {
        peer.subscribe_with_id("t", options | RETAINED_NEVER, id);
        peer.publish("t x retain");
        assert_eq!(peer.messages(), expected);
    }
}

#[test]
fn overlapping_filters_give_one_copy_at_the_highest_qos() {
    for version in BOTH {
        let net = Net::new();
        let peer = net.subscriber(hello(version, "c"), "a/#", 0);
        peer.subscribe("a/+", 2);
        peer.subscribe("a/b", 1);
        net.publish("a/b x q2");
        assert_eq!(peer.messages(), ["a/b x q2"]);
    }
}

#[test]
fn the_one_copy_has_the_ids_of_all_matching_subscriptions() {
    let net = Net::new();
    let peer = net.connect(V5, "c");
    peer.subscribe_with_id("a/#", 0, Some(1));
    peer.subscribe_with_id("a/+", 1, Some(2));
    peer.subscribe_with_id("a/c", 1, Some(3));
    peer.subscribe("#", 0);
    net.publish("a/b x q1");
    peer.expect("32 0d 00 03 61 2f 62 00 01 04 0b 01 0b 02 78");
}

#[test]
fn a_no_local_subscription_adds_nothing_to_an_overlapping_one() {
    let net = Net::new();
    let peer = net.connect(V5, "c");
    peer.subscribe_with_id("#", 2 | NO_LOCAL | AS_PUBLISHED, Some(1));
    peer.subscribe_with_id("t", 0, Some(2));
    peer.publish("t x q2 retain");
    assert_eq!(peer.messages(), ["t x ids=2"]);
}

/// Whether a filter matches a topic, which must be the same for a stored and a live message.
fn matches(version: Version, filter: &str, topic: &str) -> bool {
    let net = Net::new();
    let publisher = net.connect(version, "p");
    publisher.publish(&format!("{topic} x retain"));
    let peer = net.subscriber(hello(version, "s"), filter, 0);
    publisher.publish(&format!("{topic} y"));
    let found = peer.messages();
    assert!(found.is_empty() || found == [format!("{topic} x retain"), format!("{topic} y")]);
    !found.is_empty()
}

#[test]
fn wildcards_match_whole_levels_and_hash_its_parent_too() {
    for version in BOTH {
        for (filter, topic) in
            [("a/#", "a"), ("a/#", "a/b/c"), ("+/+", "/a"), ("a/+", "a/"), ("#", "/")]
        {
            assert!(matches(version, filter, topic), "{filter} on {topic}");
        }
        for (filter, topic) in [("a/+", "a"), ("+", "/a"), ("a/+", "a/b/c"), ("a/#", "ab")] {
            assert!(!matches(version, filter, topic), "{filter} on {topic}");
        }
    }
}

#[test]
fn a_leading_wildcard_does_not_match_a_leading_dollar() {
    for version in BOTH {
        assert!(!matches(version, "#", "$s/x") && !matches(version, "+/x", "$s/x"));
        assert!(matches(version, "$s/#", "$s/x") && matches(version, "a/+", "a/$b"));
    }
}

#[test]
fn topics_are_matched_without_any_normalization() {
    for version in BOTH {
        for (one, other) in
            [("a", "A"), ("\u{e9}", "e\u{301}"), ("a", "a/"), ("a/b", "a//b"), ("a", "\u{feff}a")]
        {
            assert!(!matches(version, one, other) && !matches(version, other, one));
            assert!(matches(version, other, other));
        }
    }
}

#[test]
fn unsubscribe_removes_only_the_very_filter_and_stops_new_messages() {
    for version in BOTH {
        let net = Net::new();
        let peer = net.subscriber(hello(version, "c"), "a/+", 0);
        let other = net.subscriber(hello(version, "d"), "a/+", 0);
        ["a/b", "a/#", "A/+", "#"].iter().for_each(|filter| peer.unsubscribe(filter));
        net.publish("a/b 1");
        peer.unsubscribe("a/+");
        net.publish("a/b 2");
        assert_eq!(peer.messages(), ["a/b 1"]);
        assert_eq!(other.messages(), ["a/b 1", "a/b 2"]);
    }
}

#[test]
fn one_unsuback_answers_all_filters_in_order_even_if_none_existed() {
    for (version, first, second) in [(V3_1_1, "", ""), (V5, "11 00 11 00", "11")] {
        let net = Net::new();
        let peer = net.subscriber(hello(version, "c"), "a", 0);
        peer.subscribe("b", 0);
        peer.say("a2 12 34 | 00 01 78  00 01 61  00 01 61  00 01 62");
        peer.say("a2 00 05 | 00 01 61");
        peer.hear([&format!("b0 12 34 | {first}"), &format!("b0 00 05 | {second}")]);
        assert_eq!((net.counters().subscriptions, net.counters().filter_nodes), (0, 0));
    }
}

#[test]
fn deliveries_under_way_are_completed_after_unsubscribe() {
    for version in BOTH {
        let net = Net::new();
        let peer = net.subscriber(hello(version, "c").lasting(), "t", 2);
        net.publish("t a q1");
        net.publish("t b q2");
        assert_eq!(peer.glance().len(), 2);
        peer.unsubscribe("t");
        assert_eq!(
            net.resume(hello(version, "c").lasting()).messages(),
            ["t a q1 dup", "t b q2 dup"]
        );
        assert_eq!(net.counters().held_messages, 0);
    }
}
