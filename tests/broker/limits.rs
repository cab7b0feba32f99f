//! Each limit: its default, and the refusal at its edge.

use mqtt_machine::broker::{AllowEveryone, Broker, OpenError};

use crate::harness::*;

#[test]
fn the_defaults_are_the_documented_ones() {
    let config = Config::new(WhenFull::Refuse);
    let (connection, queue) = (&config.connection, config.connection.queue);
    assert_eq!(
        (connection.limits.max_packet_size, connection.max_connect_size),
        (16 << 20, 256 << 10)
    );
    assert_eq!(
        (queue.messages, queue.bytes, config.max_queued_bytes),
        (100_000, 64 << 20, 1 << 30)
    );
    assert_eq!((config.max_connections, config.max_sessions), (1 << 20, 1 << 21));
    assert_eq!((config.max_retained_messages, config.max_retained_bytes), (1 << 20, 512 << 20));
    assert_eq!((config.max_topic_depth, config.max_subscriptions), (128, 65_536));
}

#[test]
fn a_setting_out_of_range_is_refused_by_name() {
    type Change = fn(&mut Config);
    let faults: [(&str, Change); 6] = [
        ("max_sessions", |it| it.max_sessions = 0),
        ("stall_time", |it| it.stall_time = Duration::ZERO),
        ("queue", |it| it.connection.queue.bytes = 0),
        ("receive_maximum", |it| it.connection.limits.receive_maximum = 0),
        ("max_in_flight", |it| it.connection.max_in_flight = 0),
        ("max_keep_alive", |it| it.connection.max_keep_alive = Some(secs(65_536))),
    ];
    for (name, change) in faults {
        let mut config = Config::new(WhenFull::Refuse);
        change(&mut config);
        let error = Broker::new(config, AllowEveryone, Seed::new([0; 16])).unwrap_err();
        assert!(error.to_string().starts_with(name), "{error}");
    }
}

#[test]
fn connections_are_limited_but_a_takeover_needs_no_room() {
    for (version, code) in [(V3_1_1, 0x03), (V5, 0x89)] {
        let net = Net::with(|config| config.max_connections = 1);
        net.connect(version, "a");
        net.knock(hello(version, "b")).expect_refused(code);
        net.connect(version, "a").cut();
        net.connect(version, "b");
    }
}

#[test]
fn connections_that_are_not_logged_in_have_a_limit_of_their_own() {
    let net = Net::with(|config| config.max_pending_connections = 1);
    net.connect(V5, "a");
    let silent = net.open(V5);
    assert_eq!(net.broker().handle_open(net.now()), Err(OpenError::Busy));
    silent.cut();
    net.connect(V5, "b");
}

#[test]
fn sessions_are_limited_but_resuming_or_replacing_one_needs_no_room() {
    for (version, code) in [(V3_1_1, 0x03), (V5, 0x97)] {
        let net = Net::with(|config| config.max_sessions = 1);
        net.join(hello(version, "a").lasting()).cut();
        net.knock(hello(version, "b")).expect_refused(code);
        net.resume(hello(version, "a").lasting());
        net.connect(version, "a").cut();
        net.connect(version, "b");
    }
}

#[test]
fn packets_are_far_smaller_before_the_login() {
    let net = Net::new();
    let (early, later) = (net.open(V3_1_1), net.connect(V3_1_1, "c"));
    early.send("10 80 80 10");
    early.expect_closed_silently();
    later.send("30 80 80 10");
    assert!(later.is_open());
}

#[test]
fn topics_filters_and_wills_have_a_greatest_depth() {
    let net = Net::with(|config| config.max_topic_depth = 2);
    let peer = net.connect(V5, "c");
    assert_eq!(
        ["a/b", "$share/g/a/#", "a/b/#", "//"].map(|it| peer.subscribe(it, 0)),
        [0, 0, 0x8f, 0x8f]
    );
    assert_eq!(
        ["a/b x q1", "a/b/ x q1", "// x q1"].map(|it| peer.publish(it)),
        [0, 0x90, 0x90].map(Some)
    );
    net.knock(hello(V5, "w").will("a/b/c x")).expect_refused(0x90);
}

#[test]
fn subscriptions_are_limited_for_each_session_but_replacing_one_needs_no_room() {
    for (version, code) in [(V3_1_1, 0x80), (V5, 0x97)] {
        let net = Net::with(|config| config.max_subscriptions = 2);
        let peer = net.connect(version, "c");
        assert_eq!(["a", "b", "c", "a"].map(|filter| peer.subscribe(filter, 0)), [0, 0, code, 0]);
        net.subscriber(hello(version, "other"), "c", 0);
        peer.unsubscribe("b");
        assert_eq!(peer.subscribe("c", 0), 0);
    }
}

#[test]
fn a_full_retained_store_refuses_the_whole_message_but_can_be_changed_and_emptied() {
    let by_count = Net::with(|config| config.max_retained_messages = 2);
    for net in [by_count, Net::with(|config| config.max_retained_bytes = 4)] {
        let (watcher, peer) = (net.subscriber(hello(V5, "w"), "#", 0), net.connect(V5, "c"));
        let codes = ["a 1", "b 2", "c 3", "a 4", "b -", "c 5"]
            .map(|it| peer.publish(&format!("{it} q1 retain")));
        assert_eq!(codes, [0, 0, 0x97, 0, 0, 0].map(Some));
        assert_eq!(watcher.messages(), ["a 1", "b 2", "a 4", "b -", "c 5"]);
        assert_eq!(net.watcher().messages(), ["a 4 q1 retain", "c 5 q1 retain"]);
    }
}

#[test]
fn a_retained_will_is_delivered_even_past_the_stores_reserve() {
    let net = Net::with(|config| config.max_retained_messages = 1);
    let watcher = net.watcher();
    let wills = series("{} x retain", 0..3);
    wills.iter().for_each(|will| net.join(hello(V5, "c").will(will)).cut());
    assert_eq!(watcher.messages(), wills);
    assert_eq!((net.counters().retained_messages, net.dropped(DropCause::Full).len()), (2, 1));
}

#[test]
fn a_queue_is_limited_in_bytes_but_an_empty_one_takes_any_message() {
    for (lines, codes) in [
        (["t 1234", "t 1234", "t -"], [0, 0, 0x97]),
        (["t 1234567890", "t -", "t -"], [0, 0x97, 0x97]),
    ] {
        let net = Net::with(|config| config.connection.queue.bytes = 10);
        net.subscriber(hello(V5, "away").lasting(), "t", 1).cut();
        let peer = net.connect(V5, "c");
        assert_eq!(lines.map(|line| peer.publish(&format!("{line} q1"))), codes.map(Some));
    }
}

#[test]
fn all_queues_together_are_limited_and_count_a_message_once() {
    let line = format!("t {} q1", "x".repeat(999));
    let net = Net::with(|config| config.max_queued_bytes = 2 * (1000 + 3 * 64));
    for id in ["a", "b", "c"] {
        net.subscriber(hello(V5, id).lasting(), "t", 1).cut();
    }
    let peer = net.connect(V5, "p");
    assert_eq!([(); 3].map(|()| peer.publish(&line)), [0, 0, 0x97].map(Some));
    for id in ["a", "b", "c"] {
        assert_eq!(net.resume(hello(V5, id).lasting()).messages().len(), 2);
    }
    assert_eq!((net.counters().queued_bytes, peer.publish(&line)), (0, Some(0)));
}

#[test]
fn a_peer_that_sends_and_never_reads_is_closed() {
    for request in ["32 05 00 01 74 00 01", "62 02 00 01", "a2 05 00 01 00 01 74"] {
        let net = Net::new();
        let peer = net.connect(V3_1_1, "c");
        peer.send_bytes(&hex(request).repeat(200_000));
        assert_eq!(peer.cause(), Some(CloseCause::Overrun), "{request}");
        net.wait(5);
        assert!(!peer.is_open());
    }
}

#[test]
fn the_last_subscriptions_still_work_after_a_thousand_have_come_and_gone() {
    let net = Net::new();
    let crowd: Vec<_> = (0..1100)
        .map(|it| net.subscriber(hello(V5, &it.to_string()), &format!("t/{it}"), 0))
        .collect();
    let (plain, member) = (
        net.subscriber(hello(V5, "a"), "t/+", 0),
        net.subscriber(hello(V5, "b"), "$share/g/t/#", 0),
    );
    crowd.iter().for_each(Peer::cut);
    net.publish("t/7 x");
    assert_eq!([plain.messages(), member.messages()], [["t/7 x"]; 2]);
    [plain, member].iter().for_each(Peer::cut);
    assert_eq!((net.counters().filter_nodes, net.counters().sessions), (0, 0));
}

#[test]
fn searches_for_stored_values_cannot_pile_up() {
    let net = Net::with(|config| config.max_subscriptions = 2);
    net.publish_series("{} x q1 retain", 0..2);
    let peer = net.join(hello(V5, "c").receive_maximum(1));
    assert_eq!([(); 5].map(|()| peer.subscribe("#", 1)), [1, 1, 1, 1, 0x97]);
}

#[test]
fn events_that_are_not_taken_are_only_counted() {
    let net = Net::with(|config| config.max_unread_bytes = 0);
    net.subscriber(hello(V5, "c"), "t", 0).cut();
    assert!(matches!(net.events()[..], [Event::Connected { .. }, Event::Missed(3)]));
}
