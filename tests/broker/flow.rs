//! Receive Maximum and Maximum Packet Size, in both directions.

use crate::harness::*;

fn taking(messages: u16) -> Net {
    Net::with(|config| config.connection.limits.receive_maximum = messages)
}

#[test]
fn no_more_than_receive_maximum_are_sent_until_puback_pubcomp_or_a_refusal() {
    let net = Net::new();
    let peer = net.subscriber(hello(V5, "c").receive_maximum(2), "t", 2);
    net.publish("t 1 q1");
    net.publish_series("t {} q2", 2..7);
    assert_eq!(peer.glance(), ["t 1 q1", "t 2 q2"]);
    peer.send("50 02 00 02");
    peer.expect("62 02 00 02");
    for (answer, next) in
        [("70 02 00 02", "t 3 q2"), ("40 02 00 01", "t 4 q2"), ("50 03 00 03 80", "t 5 q2")]
    {
        peer.send(answer);
        assert_eq!(peer.glance(), [next]);
    }
}

#[test]
fn a_full_window_delays_no_other_packet() {
    let net = Net::new();
    let peer = net.subscriber(hello(V5, "c").receive_maximum(1), "t", 1);
    net.publish_series("t {} q1", 0..2);
    assert_eq!(peer.glance(), ["t 0 q1"]);
    assert_eq!(peer.subscribe("u", 0), 0);
    assert_eq!(peer.publish("v x q2"), Some(0x10));
    peer.unsubscribe("u");
    peer.expect_alive();
}

#[test]
fn qos_0_takes_no_place_in_the_window() {
    let net = Net::new();
    let peer = net.subscriber(hello(V5, "c").receive_maximum(1), "t", 1);
    ["t a q1", "t b", "t c"].iter().for_each(|line| net.publish(line));
    assert_eq!(peer.glance(), ["t a q1", "t b", "t c"]);
}

#[test]
fn the_broker_has_its_own_bound_on_messages_in_flight() {
    for (version, window) in [(V3_1_1, 20), (V5, 1024)] {
        let net = Net::new();
        let peer = net.subscriber(hello(version, "c"), "t", 1);
        net.publish_series("t {} q1", 0..1030);
        assert_eq!(peer.glance().len(), window);
    }
}

#[test]
fn a_publisher_past_receive_maximum_is_closed_with_0x93() {
    let net = taking(2);
    let (watcher, peer) = (net.watcher(), net.connect(V5, "c"));
    ["t a q2", "t b q2", "t c"].iter().for_each(|line| peer.post(line));
    peer.expect("50 02 00 01 50 02 00 02");
    peer.post("t d q1");
    peer.expect_closed(0x93);
    assert_eq!(watcher.messages(), ["t a q2", "t b q2", "t c"]);
}

#[test]
fn a_publishers_quota_comes_back_with_each_finished_exchange_and_a_repeat_takes_none() {
    let net = taking(1);
    net.rule("s", Verdict::DENY);
    let peer = net.connect(V5, "c");
    for line in ["t x q1", "t x q2", "s x q1", "s x q2"] {
        assert!(peer.publish(line).is_some());
    }
    peer.say("34 00 01 74 00 09 00");
    peer.say("3c 00 01 74 00 09 00");
    peer.expect("50 04 00 09 10 00 50 02 00 09");
}

#[test]
fn a_publisher_that_cannot_be_told_receive_maximum_is_not_held_to_it() {
    let net = taking(1);
    let peer = net.connect(V3_1_1, "c");
    ["t a q2", "t b q2"].iter().for_each(|line| peer.post(line));
    peer.expect("50 02 00 01 50 02 00 02");
}

#[test]
fn a_message_over_the_clients_packet_size_is_discarded_as_if_it_had_been_sent() {
    let net = Net::new();
    let (small, other) = (hello(V5, "c").max_packet_size(30).receive_maximum(1), net.watcher());
    let peer = net.subscriber(small, "t", 1);
    let [over, exact] = [23, 22].map(|len| "x".repeat(len));
    [&over, &exact].iter().for_each(|payload| net.publish(&format!("t {payload} q1")));
    peer.expect("32 1c 00 01 74 00 01 00 78×22");
    assert_eq!(net.dropped(DropCause::TooLarge), [over]);
    assert_eq!(other.messages().len(), 2);
}

#[test]
fn what_the_broker_adds_counts_towards_the_clients_packet_size() {
    let net = Net::with(|config| config.default_message_expiry = Some(secs(9)));
    let peer = net.join(hello(V5, "c").max_packet_size(30));
    peer.subscribe_with_id("t", 0, Some(1));
    [18, 17].iter().for_each(|&len| net.publish(&format!("t {}", "x".repeat(len))));
    peer.expect("30 1c 00 01 74 07 02 00 00 00 09 0b 01 78×17");
}

#[test]
fn a_client_too_small_for_an_answer_is_closed_and_never_sent_it() {
    let net = Net::new();
    net.knock(hello(V5, "c").max_packet_size(4)).expect_closed_silently();
    net.knock(hello(V5, "c").max_packet_size(15)).expect_refused(0x95);
    for (first, filter) in [("82", "00 01 74 00 "), ("a2", "00 01 74 ")] {
        let peer = net.join(hello(V5, "c").max_packet_size(16));
        peer.say(&format!("{first} 00 01 00 {}", filter.repeat(12)));
        peer.expect_closed(0x95);
    }
}

#[test]
fn a_reason_string_or_user_property_is_left_out_if_it_would_not_fit() {
    let mut properties = PropertiesBuf::new(vec![]);
    properties.reason_string("maintenance").unwrap().user_property("until", "noon").unwrap();
    let disconnect =
        Disconnect { reason: ReasonCode::ServerBusy, properties: properties.as_properties() };
    let net = Net::new();
    net.rule("waiting", Verdict::Later);
    let open = net.join(hello(V5, "open").max_packet_size(20));
    let waiting = net.knock(hello(V5, "waiting").max_packet_size(20));
    [&open, &waiting].iter().for_each(|it| net.broker().disconnect(net.now(), it.id, disconnect));
    open.expect_closed(0x89);
    waiting.expect_refused(0x89);
}

#[test]
fn no_answer_carries_a_reason_string_or_user_property() {
    let net = Net::new();
    net.rule("s", Verdict::DENY);
    let peer = net.join(hello(V5, "c").with(Property::RequestProblemInformation(false)));
    let user = "06 26 00 01 6b 00 00";
    for request in [
        format!("32 00 01 73 00 01 {user}"),
        format!("34 00 01 73 00 02 {user}"),
        format!("62 00 03 00 {user}"),
        format!("82 00 04 {user} 00 01 73 00"),
        format!("a2 00 05 {user} 00 01 73"),
    ] {
        peer.say(&request);
    }
    peer.hear([
        "40 00 01 87 00",
        "50 00 02 87 00",
        "70 00 03 92 00",
        "90 00 04 00 87",
        "b0 00 05 00 11",
    ]);
}

#[test]
fn a_packet_over_the_brokers_size_limit_is_refused_by_its_header() {
    for version in BOTH {
        let net = Net::with(|config| config.connection.limits.max_packet_size = 40);
        let peer = net.connect(version, "c");
        peer.send("30 26 00 01 74 00 78×34");
        peer.expect_alive();
        peer.send("30 27");
        peer.expect_closed(0x95);
    }
}
