//! Retained messages, and the subscription options that bear on them.

use crate::harness::*;

#[test]
fn a_topic_keeps_its_latest_retained_value_and_qos_beyond_the_publishers_session() {
    for version in VERSIONS {
        let net = Net::new();
        let publisher = net.connect(version, "p");
        for line in ["a 1 q2 retain", "a 2 retain", "b 3 retain", "b 4 q1 retain"] {
            publisher.publish(line);
        }
        publisher.leave();
        net.connect(version, "p");
        let subscriber = net.subscriber(hello(version, "s"), "+", 2);
        assert_eq!(subscriber.messages(), ["a 2 retain", "b 4 q1 retain"]);
    }
}

#[test]
fn a_message_without_retain_neither_stores_replaces_nor_removes() {
    for version in BOTH {
        let net = Net::new();
        let publisher = net.connect(version, "p");
        for line in ["a kept retain", "a passing", "a -", "b passing"] {
            publisher.publish(line);
        }
        assert_eq!(net.watcher().messages(), ["a kept retain"]);
    }
}

#[test]
fn an_empty_retained_message_is_delivered_deletes_the_value_and_is_not_stored() {
    for version in BOTH {
        let net = Net::new();
        let peer = net.subscriber(hello(version, "c"), "t", 0);
        peer.publish("t x retain");
        peer.publish("t - retain");
        assert_eq!(peer.messages(), ["t x", "t -"]);
        assert_eq!(net.watcher().messages(), NOTHING);
        assert_eq!((net.counters().retained_messages, net.counters().retained_bytes), (0, 0));
    }
}

#[test]
fn a_stored_value_carries_retain_and_a_live_one_does_not() {
    for version in VERSIONS {
        let net = Net::new();
        net.publish("t x q2 retain");
        let peer = net.subscriber(hello(version, "c"), "t", 1);
        net.publish("t y retain");
        peer.hear(["33 00 01 74 00 01 | 78", "30 00 01 74 | 79"]);
    }
}

#[test]
fn subscribing_again_sends_stored_values_again() {
    for version in BOTH {
        let net = Net::new();
        net.publish("t x retain");
        let peer = net.subscriber(hello(version, "c"), "t", 0);
        peer.subscribe("t", 0);
        assert_eq!(peer.messages(), ["t x retain"; 2]);
    }
}

#[test]
fn retain_handling_decides_on_stored_values_and_never_on_later_ones() {
    for (handling, when_new, when_repeated) in
        [(0, 1, 1), (RETAINED_IF_NEW, 1, 0), (RETAINED_NEVER, 0, 0)]
    {
        let net = Net::new();
        net.publish("t stored retain");
        let peer = net.subscriber(hello(V5, "c"), "t", handling);
        assert_eq!(peer.messages(), vec!["t stored retain"; when_new]);
        peer.subscribe("t", handling);
        assert_eq!(peer.messages(), vec!["t stored retain"; when_repeated]);
        net.publish("t later retain");
        net.publish("t plain");
        assert_eq!(peer.messages(), ["t later", "t plain"]);
    }
}

#[test]
fn a_subscription_is_new_unless_the_session_has_that_very_filter() {
    let net = Net::new();
    net.publish("a/b x retain");
    let is_new = |peer: &Peer, filter| {
        peer.subscribe(filter, RETAINED_IF_NEW);
        peer.messages() == ["a/b x retain"]
    };
    let peer = net.join(hello(V5, "c").lasting());
    assert!(is_new(&peer, "a/#"));
    assert!(is_new(&peer, "a/b"), "a narrower filter");
    peer.unsubscribe("a/b");
    assert!(is_new(&peer, "a/b"), "after UNSUBSCRIBE");
    assert!(!is_new(&net.resume(hello(V5, "c").lasting()), "a/b"), "in a resumed session");
    assert!(is_new(&net.connect(V5, "c"), "a/b"), "in a new session");
}

#[test]
fn no_local_and_retain_as_published_hold_in_all_sixteen_mixes() {
    for mix in 0..16 {
        let [no_local, as_published, is_own, retain] = [1, 2, 4, 8].map(|bit| mix & bit != 0);
        let options = u8::from(no_local) * NO_LOCAL + u8::from(as_published) * AS_PUBLISHED;
        let net = Net::new();
        let subscriber = net.subscriber(hello(V5, "s").user("same"), "t", options);
        let other = net.join(hello(V5, "p").user("same"));
        let publisher = if is_own { &subscriber } else { &other };
        publisher.publish(if retain { "t x retain" } else { "t x" });
        subscriber.expect(match (no_local && is_own, as_published && retain) {
            (true, _) => "",
            (false, true) => "31 05 00 01 74 00 78",
            (false, false) => "30 05 00 01 74 00 78",
        });
    }
}

#[test]
fn no_local_hides_a_clients_own_stored_values_even_from_an_earlier_session() {
    let net = Net::new();
    net.connect(V5, "c").publish("own x retain");
    net.connect(V5, "d").publish("other y retain");
    assert_eq!(net.subscriber(hello(V5, "c"), "#", NO_LOCAL).messages(), ["other y retain"]);
}

#[test]
fn a_stored_value_carries_the_id_of_the_subscription_that_drew_it() {
    let net = Net::new();
    net.publish("t x retain");
    let peer = net.connect(V5, "c");
    peer.subscribe_with_id("#", 0, Some(1));
    peer.subscribe_with_id("t", 0, Some(2));
    assert_eq!(peer.messages(), ["t x retain ids=1", "t x retain ids=2"]);
}

#[test]
fn every_match_arrives_however_small_the_queue_and_an_old_value_never_follows_a_new_one() {
    for version in BOTH {
        let net = Net::with(|config| {
            (config.connection.queue.messages, config.connection.max_in_flight) = (100, 20);
        });
        net.publish_series("{} old q1 retain", 1000..6000);
        let peer = net.subscriber(hello(version, "c"), "#", 1);
        net.publish("1000 new q1 retain");
        net.publish("3000 new q1 retain");
        let mut expected = series("{} old q1 retain", (1000..6000).filter(|&it| it != 3000));
        expected.extend(["1000 new q1".into(), "3000 new q1".into()]);
        assert_eq!(peer.messages(), expected);
        assert_eq!(net.counters().dropped, 0);
    }
}

#[test]
fn the_search_for_stored_values_goes_on_after_a_resume_and_stops_at_unsubscribe() {
    let net = Net::new();
    net.publish_series("{} x q1 retain", 0..4);
    let lasting = || hello(V5, "c").lasting().receive_maximum(1);
    assert_eq!(net.subscriber(lasting(), "#", 1).glance(), ["0 x q1 retain"]);
    let peer = net.resume(lasting());
    assert_eq!(peer.glance(), ["0 x q1 retain dup"]);
    peer.send("40 02 00 01");
    assert_eq!(peer.glance(), ["1 x q1 retain"]);
    peer.unsubscribe("#");
    peer.send("40 02 00 02");
    assert_eq!(peer.messages(), NOTHING);
}

#[test]
fn a_stored_value_too_large_for_the_client_is_passed_over() {
    let (net, long) = (Net::new(), "x".repeat(40));
    net.publish(&format!("a {long} retain"));
    net.publish("b y retain");
    assert_eq!(
        net.subscriber(hello(V5, "c").max_packet_size(30), "#", 0).messages(),
        ["b y retain"]
    );
    assert_eq!(net.dropped(DropCause::TooLarge), [long]);
}
