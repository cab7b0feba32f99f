//! The three qualities of service, in both directions, and what a message keeps on its way.

use crate::harness::*;

#[test]
fn delivery_between_any_versions_is_at_the_lower_of_the_published_and_the_granted_qos() {
    const LINES: [&str; 3] = ["t x", "t x q1", "t x q2"];
    for (from, to) in VERSIONS.into_iter().flat_map(|from| VERSIONS.map(|to| (from, to))) {
        for (published, granted) in (0..3).flat_map(|qos| [(qos, 0), (qos, 1), (qos, 2)]) {
            let net = Net::new();
            let subscriber = net.subscriber(hello(to, "s"), "t", granted);
            let code = net.connect(from, "p").publish(LINES[usize::from(published)]);
            assert_eq!(code, (published > 0).then_some(0));
            assert_eq!(subscriber.messages(), [LINES[usize::from(granted.min(published))]]);
            assert_eq!(net.counters().held_messages, 0);
        }
    }
}

#[test]
fn each_qos_gets_its_own_answer_with_the_publishers_id_in_order() {
    for version in VERSIONS {
        let net = Net::new();
        let (_watcher, peer) = (net.watcher(), net.connect(version, "c"));
        for packet in [
            "32 00 01 74 12 34 |",
            "30 00 01 74 |",
            "34 00 01 74 00 09 |",
            "34 00 01 74 00 02 |",
            "32 00 01 74 00 01 |",
            "62 00 09",
        ] {
            peer.say(packet);
        }
        peer.expect("40 02 12 34  50 02 00 09  50 02 00 02  40 02 00 01  70 02 00 09");
    }
}

#[test]
fn a_5_0_publisher_is_told_when_nobody_matches() {
    for (version, code) in [(V3_1_1, 0x00), (V5, 0x10)] {
        let net = Net::new();
        let peer = net.connect(version, "c");
        assert_eq!([peer.publish("t x q1"), peer.publish("t x q2")], [Some(code); 2]);
    }
}

#[test]
fn dup_and_the_packet_id_are_not_forwarded() {
    for version in BOTH {
        let net = Net::new();
        let (full, least) = (
            net.subscriber(hello(version, "a"), "t", 2),
            net.subscriber(hello(version, "b"), "t", 0),
        );
        let publisher = net.connect(version, "p");
        publisher.say("3a 00 01 74 12 34 | 78");
        publisher.say("3c 00 01 74 12 35 | 79");
        full.hear(["32 00 01 74 00 01 | 78", "34 00 01 74 00 02 | 79"]);
        least.hear(["30 00 01 74 | 78", "30 00 01 74 | 79"]);
    }
}

#[test]
fn a_qos_1_id_is_new_again_after_its_puback_whatever_dup_says() {
    for version in BOTH {
        let net = Net::new();
        let (watcher, peer) = (net.watcher(), net.connect(version, "c"));
        for first in ["32", "3a", "32"] {
            peer.say(&format!("{first} 00 01 74 00 08 | 78"));
            peer.expect("40 02 00 08");
        }
        assert_eq!(watcher.messages(), ["t x q1"; 3]);
    }
}

#[test]
fn a_qos_2_id_is_a_repeat_until_its_pubrel_and_new_after_it() {
    for version in BOTH {
        let net = Net::new();
        let (watcher, peer) = (net.watcher(), net.connect(version, "c"));
        for first in ["34", "3c", "34"] {
            peer.say(&format!("{first} 00 01 74 00 08 | 78"));
            peer.expect("50 02 00 08");
        }
        peer.send("62 02 00 08");
        peer.say("3c 00 01 74 00 08 | 79");
        peer.expect("70 02 00 08 50 02 00 08");
        assert_eq!(watcher.messages(), ["t x q2", "t y q2"]);
    }
}

#[test]
fn a_qos_2_id_is_new_again_after_a_refusal() {
    let net = Net::new();
    let (watcher, peer) = (net.watcher(), net.connect(V5, "c"));
    net.rule("s", Verdict::DENY);
    peer.say("34 00 01 73 00 08 | 78");
    peer.expect("50 04 00 08 87 00");
    peer.say("34 00 01 74 00 08 | 79");
    peer.expect("50 02 00 08");
    assert_eq!(watcher.messages(), ["t y q2"]);
}

#[test]
fn pubrel_and_pubrec_for_unknown_ids_are_answered() {
    for (version, answers) in
        [(V3_1_1, "70 02 00 07 62 02 00 08"), (V5, "70 04 00 07 92 00 62 04 00 08 92 00")]
    {
        let net = Net::new();
        let peer = net.connect(version, "c");
        peer.send("62 02 00 07 50 02 00 08");
        peer.expect(answers);
    }
}

#[test]
fn an_outgoing_qos_2_message_is_in_flight_until_pubcomp() {
    for version in BOTH {
        let net = Net::new();
        let peer = net.subscriber(hello(version, "c"), "t", 2);
        let in_flight = || net.broker().session("c").unwrap().in_flight;
        net.publish("t x q2");
        peer.hear(["34 00 01 74 00 01 | 78"]);
        for _ in 0..2 {
            peer.send("50 02 00 01");
            peer.expect("62 02 00 01");
        }
        assert_eq!((in_flight(), net.counters().held_messages), (1, 0));
        peer.send("70 02 00 01");
        assert_eq!(in_flight(), 0);
    }
}

#[test]
fn nothing_is_resent_on_a_timer() {
    for version in BOTH {
        let net = Net::new();
        let peer = net.subscriber(hello(version, "c"), "t", 2);
        ["t a q1", "t b q2", "t c q2"].iter().for_each(|line| net.publish(line));
        assert_eq!(peer.glance().len(), 3);
        peer.send("50 02 00 02");
        peer.expect("62 02 00 02");
        net.wait(100_000);
        peer.expect_alive();
    }
}

#[test]
fn a_message_that_the_subscriber_refuses_is_finished_and_reported() {
    let net = Net::new();
    let peer = net.subscriber(hello(V5, "c").lasting(), "t", 2);
    net.publish("t a q1");
    net.publish("t b q2");
    assert_eq!(peer.glance().len(), 2);
    peer.send("40 03 00 01 87 50 03 00 02 87");
    peer.expect_alive();
    net.resume(hello(V5, "c").lasting()).expect_alive();
    assert_eq!(net.dropped(DropCause::Refused(ReasonCode::NotAuthorized)), ["a", "b"]);
}

#[test]
fn the_wrong_kind_of_acknowledgement_is_a_protocol_error_and_loses_nothing() {
    for version in BOTH {
        for (line, ack) in [("t x q2", "40"), ("t x q2", "70"), ("t x q1", "50"), ("t x q1", "70")]
        {
            let net = Net::new();
            let peer = net.subscriber(hello(version, "c").lasting(), "t", 2);
            net.publish(line);
            assert_eq!(peer.glance(), [line]);
            peer.send(&format!("{ack} 02 00 01"));
            peer.expect_closed(0x82);
            assert_eq!(
                net.resume(hello(version, "c").lasting()).messages(),
                [format!("{line} dup")]
            );
        }
    }
}

#[test]
fn a_spare_acknowledgement_is_ignored_and_opens_no_window() {
    for version in BOTH {
        let net = Net::with(|config| {
            (config.connection.max_in_flight, config.connection.max_in_flight_before_v5) = (1, 1)
        });
        let peer = net.subscriber(hello(version, "c"), "t", 1);
        net.publish_series("t {} q1", 1..5);
        assert_eq!(peer.glance(), ["t 1 q1"]);
        peer.send("40 02 00 01 40 02 00 01 40 02 00 07 70 02 00 07");
        assert_eq!(peer.glance(), ["t 2 q1"]);
        peer.expect_alive();
    }
}

#[test]
fn a_packet_id_is_never_zero_and_never_reused_while_in_flight() {
    let net = Net::new();
    let peer = net.subscriber(hello(V3_1_1, "c"), "t", 1);
    net.publish("t held q1");
    peer.expect("32 09 00 01 74 00 01 68 65 6c 64");
    let (mut broker, message) = (net.broker(), message("t x q1"));
    for _ in 0..66_000 {
        broker.publish(Instant::ZERO, message.clone()).unwrap();
        let id = broker.poll_transmit(Instant::ZERO, peer.id).unwrap().packet().id().unwrap();
        assert!(id.get() > 1);
        broker.handle_packet(Instant::ZERO, peer.id, &Packet::PubAck(Ack::new(id)));
    }
}

#[test]
fn messages_arrive_in_the_order_published_through_a_small_window() {
    for version in BOTH {
        let net = Net::with(|config| config.connection.max_in_flight = 3);
        let (subscriber, publisher) =
            (net.subscriber(hello(version, "s"), "t", 2), net.connect(version, "p"));
        let lines: Vec<_> =
            (0..90).map(|it| format!("t {it}{}", ["", " q1", " q2"][it % 7 % 3])).collect();
        for line in &lines {
            publisher.publish(line);
        }
        assert_eq!(subscriber.messages(), lines);
    }
}

const PROPERTIES: &str = "26 00 01 6b 00 01 32  01 01  03 00 01 63  26 00 01 61 00 00  \
                          08 00 01 72  09 00 02 00 ff  26 00 01 6b 00 01 31";

#[test]
fn properties_reach_5_0_subscribers_unaltered_and_in_order_live_queued_or_retained() {
    let net = Net::new();
    let live = net.subscriber(hello(V5, "live"), "t", 0);
    net.subscriber(hello(V5, "away").lasting(), "t", 1).cut();
    net.connect(V5, "p").say(&format!("33 00 01 74 00 09 23 {PROPERTIES} 78"));
    live.hear([&format!("30 00 01 74 23 {PROPERTIES} 78")]);
    net.resume(hello(V5, "away").lasting())
        .hear([&format!("32 00 01 74 00 01 23 {PROPERTIES} 78")]);
    net.subscriber(hello(V5, "new"), "t", 0).hear([&format!("31 00 01 74 23 {PROPERTIES} 78")]);
}

#[test]
fn a_message_is_converted_for_each_subscribers_version() {
    let net = Net::new();
    let (old, new) = (
        net.subscriber(hello(V3_1_1, "old"), "a/b", 0),
        net.subscriber(hello(V5, "new"), "a/b", 0),
    );
    old.send("30 07 00 03 61 2F 62 6F 6B");
    new.expect("30 08 00 03 61 2F 62 00 6F 6B");
    new.say(&format!("30 00 03 61 2F 62 23 {PROPERTIES} 6F 6B"));
    old.expect("30 07 00 03 61 2F 62 6F 6B  30 07 00 03 61 2F 62 6F 6B");
}

#[test]
fn fan_out_shares_one_payload() {
    let net = Net::new();
    let peers: Vec<_> = (0..20)
        .map(|id| net.subscriber(hello(VERSIONS[id % 3], &id.to_string()), "t", 1))
        .collect();
    let message = message("t payload q1");
    net.broker().publish(net.now(), message.clone()).unwrap();
    assert_eq!(net.counters().held_messages, 1);
    for peer in peers {
        let sent = net
            .broker()
            .poll_transmit(net.now(), peer.id)
            .unwrap()
            .write_vectored(&mut vec![])
            .as_ptr();
        assert_eq!(sent, message.payload().as_ptr());
    }
}
