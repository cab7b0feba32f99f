//! What outlives a connection, for how long, and how it is taken up again.

use crate::harness::*;

fn ended(net: &Net) -> Vec<(EndCause, usize)> {
    let ends = net.events().into_iter().filter_map(|event| match event {
        Event::SessionEnded { cause, undelivered, .. } => Some((cause, undelivered)),
        _ => None,
    });
    ends.collect()
}

#[test]
fn a_lasting_session_keeps_its_subscriptions_and_queues_qos_1_and_2() {
    for version in BOTH {
        let net = Net::new();
        net.subscriber(hello(version, "c").lasting(), "t", 2).leave();
        ["t a q1", "t b", "t c q2"].iter().for_each(|line| net.publish(line));
        net.wait(86_399);
        let peer = net.resume(hello(version, "c").lasting());
        net.publish("t d");
        assert_eq!(peer.messages(), ["t a q1", "t c q2", "t d"]);
    }
}

#[test]
fn queuing_qos_0_is_the_operators_choice() {
    let net = Net::with(|config| config.queue_qos0 = true);
    net.subscriber(hello(V5, "c").lasting(), "t", 0).cut();
    net.publish("t a");
    net.publish("t b q1");
    assert_eq!(net.resume(hello(V5, "c").lasting()).messages(), ["t a", "t b"]);
}

#[test]
fn a_session_is_found_by_its_client_id_alone() {
    for version in BOTH {
        let net = Net::new();
        net.subscriber(hello(version, "c").user("one").lasting(), "t", 1).cut();
        net.publish("t x q1");
        assert_eq!(net.join(hello(version, "C").user("one").lasting()).messages(), NOTHING);
        assert_eq!(net.resume(hello(version, "c").user("two").lasting()).messages(), ["t x q1"]);
    }
}

#[test]
fn a_clean_start_discards_the_session_and_says_none_is_present() {
    for version in BOTH {
        let net = Net::new();
        let old = net.subscriber(hello(version, "c").lasting(), "t", 1);
        old.say("34 00 01 75 00 09 | 78");
        old.cut();
        net.publish("t queued q1");
        let (new, watcher) = (net.connect(version, "c"), net.watcher());
        net.publish("t live q1");
        assert_eq!(new.messages(), NOTHING);
        new.say("34 00 01 75 00 09 | 79");
        assert_eq!(watcher.messages(), ["t live q1", "u y q2"]);
        assert_eq!(ended(&net), [(EndCause::Replaced, 1)]);
    }
}

#[test]
fn a_clean_session_is_never_reused_even_by_a_takeover() {
    for (version, is_cut) in [(V3_1_1, true), (V3_1_1, false), (V5, true), (V5, false)] {
        let net = Net::new();
        let old = net.subscriber(hello(version, "c"), "t", 1);
        if is_cut {
            old.cut();
        }
        let new = net.join(hello(version, "c").lasting());
        net.publish("t x q1");
        assert_eq!(new.messages(), NOTHING);
    }
}

#[test]
fn in_5_0_only_the_expiry_makes_a_session_last() {
    let net = Net::new();
    for _ in 0..2 {
        let peer = net.open(V5);
        peer.send("10 0e 00 04 4d 51 54 54 05 00 00 3c 00 00 01 63");
        peer.expect_accepted(false);
        peer.subscribe("t", 1);
        peer.cut();
    }
    net.join(hello(V5, "c").expiry(10)).cut();
    net.resume(hello(V5, "c").clean_start(false)).cut();
    assert_eq!(net.counters().sessions, 0);
}

#[test]
fn a_session_ends_at_its_expiry_counted_from_the_close() {
    let net = Net::new();
    let peer = net.subscriber(hello(V5, "c").expiry(10), "t", 1);
    net.wait(100);
    net.publish("t x q1");
    assert_eq!(peer.glance(), ["t x q1"]);
    peer.cut();
    net.publish("t y q1");
    net.wait(9);
    assert_eq!(ended(&net), []);
    net.wait(1);
    assert_eq!(ended(&net), [(EndCause::Expired, 2)]);
    assert_eq!(net.join(hello(V5, "c").lasting()).messages(), NOTHING);
}

#[test]
fn an_expired_session_is_not_resumed_when_the_timer_is_late() {
    let net = Net::new();
    net.join(hello(V5, "c").expiry(10)).cut();
    net.jump_to(10);
    net.join(hello(V5, "c").lasting());
}

#[test]
fn a_session_is_never_discarded_while_it_is_connected() {
    let net = Net::new();
    net.subscriber(hello(V5, "c").expiry(10), "t", 0).cut();
    net.wait(5);
    let peer = net.resume(hello(V5, "c").clean_start(false).expiry(10));
    net.wait(100);
    net.publish("t x");
    assert_eq!(peer.messages(), ["t x"]);
}

#[test]
fn some_sessions_never_expire() {
    let net = Net::new();
    net.join(hello(V5, "new").expiry(u32::MAX)).cut();
    net.join(hello(V3_1_1, "old").lasting()).cut();
    assert_eq!((net.counters().timers, net.counters().sessions), (0, 2));
}

#[test]
fn disconnect_can_lengthen_shorten_or_end_the_expiry() {
    for new in [0, 5, 50] {
        let net = Net::new();
        net.join(hello(V5, "c").expiry(10)).send(&format!("e0 07 00 05 11 00 00 00 {new:02x}"));
        let expires_at = net.broker().session("c").map(|session| session.expires_at);
        assert_eq!(expires_at, (new > 0).then_some(Some(Instant::from_secs(new))));
    }
}

#[test]
fn disconnect_cannot_make_a_session_last_that_was_not_to() {
    let net = Net::new();
    let (watcher, peer) = (net.watcher(), net.join(hello(V5, "c").will("w x")));
    peer.send("e0 07 00 05 11 00 00 00 0a");
    peer.expect_closed(0x82);
    assert_eq!(watcher.messages(), ["w x"]);
    assert!(net.broker().session("c").is_none());
}

#[test]
fn a_cap_on_session_expiry_is_announced_and_holds_for_everyone() {
    let net = Net::with(|config| config.max_session_expiry = Some(secs(60)));
    for (id, asked, told) in [("more", 61, Some(60)), ("same", 60, None)] {
        let peer = net.knock(hello(V5, id).expiry(asked));
        assert_eq!(peer.expect_accepted(false).packet().properties().session_expiry(), told);
        peer.cut();
    }
    net.join(hello(V5, "later").expiry(1)).send("e0 07 00 05 11 ff ff ff ff");
    net.join(hello(V3_1_1, "old").lasting()).cut();
    net.wait(59);
    assert_eq!(net.counters().sessions, 4);
    net.wait(1);
    assert_eq!(net.counters().sessions, 0);
}

#[test]
fn a_takeover_closes_the_old_connection_and_moves_the_session() {
    for (from, to) in [(V5, V5), (V3_1_1, V3_1_1), (V5, V3_1_1), (V3_1_1, V5)] {
        let net = Net::new();
        let old = net.subscriber(hello(from, "c").lasting(), "t", 1);
        net.publish("t a q1");
        assert_eq!(old.glance(), ["t a q1"]);
        let new = net.resume(hello(to, "c").lasting());
        net.publish("t b q1");
        old.expect_closed(0x8e);
        assert_eq!(old.cause(), Some(CloseCause::TakenOver));
        assert_eq!(new.messages(), ["t a q1 dup", "t b q1"]);
    }
}

#[test]
fn the_old_connections_input_close_and_timer_do_not_touch_the_new_one() {
    for version in BOTH {
        let net = Net::new();
        let old = net.join(hello(version, "c").keep_alive(10));
        let new = net.subscriber(hello(version, "c"), "t", 0);
        old.leave();
        let same_place = net.connect(version, "d");
        assert_eq!(same_place.id.index(), old.id.index());
        old.leave();
        net.wait(60);
        net.publish("t x");
        assert_eq!(new.messages(), ["t x"]);
        same_place.expect_alive();
        assert_eq!(old.cause(), Some(CloseCause::TakenOver));
    }
}

#[test]
fn a_resume_resends_in_order_with_the_same_ids_and_dup_before_anything_new() {
    for version in BOTH {
        let net = Net::new();
        let old = net.subscriber(hello(version, "c").lasting(), "t", 2);
        ["t A q1", "t B q2", "t C q1", "t D q1"].iter().for_each(|line| net.publish(line));
        assert_eq!(old.glance().len(), 4);
        old.send("40 02 00 03");
        old.cut();
        net.publish("t E q1");
        net.resume(hello(version, "c").lasting()).hear([
            "3a 00 01 74 00 01 | 41",
            "3c 00 01 74 00 02 | 42",
            "3a 00 01 74 00 04 | 44",
            "32 00 01 74 00 05 | 45",
        ]);
    }
}

#[test]
fn after_pubrec_only_pubrel_is_resent_in_the_order_of_the_pubrecs_until_pubcomp() {
    for version in BOTH {
        let net = Net::new();
        let first = net.subscriber(hello(version, "c").lasting(), "t", 2);
        net.publish_series("t {} q2", 0..2);
        assert_eq!(first.glance().len(), 2);
        first.send("50 02 00 02 50 02 00 01");
        first.expect("62 02 00 02 62 02 00 01");
        let second = net.resume(hello(version, "c").lasting());
        second.expect("62 02 00 02 62 02 00 01");
        second.send("70 02 00 02");
        net.resume(hello(version, "c").lasting()).expect("62 02 00 01");
    }
}

#[test]
fn a_qos_2_message_repeated_after_a_resume_is_delivered_once() {
    for version in BOTH {
        let net = Net::new();
        let (watcher, old) = (net.watcher(), net.join(hello(version, "c").lasting()));
        old.say("34 00 01 74 00 07 | 78");
        old.cut();
        let new = net.resume(hello(version, "c").lasting());
        new.say("3c 00 01 74 00 07 | 78");
        new.send("62 02 00 07");
        new.expect("50 02 00 07 70 02 00 07");
        assert_eq!(watcher.messages(), ["t x q2"]);
    }
}

#[test]
fn a_replay_keeps_to_the_new_connections_receive_maximum() {
    let net = Net::new();
    let old = net.subscriber(hello(V5, "c").lasting(), "t", 1);
    net.publish_series("t {} q1", 1..4);
    assert_eq!(old.glance().len(), 3);
    let new = net.resume(hello(V5, "c").lasting().receive_maximum(1));
    net.publish("t 4 q1");
    for (id, line) in (1..).zip(["t 1 q1 dup", "t 2 q1 dup", "t 3 q1 dup", "t 4 q1"]) {
        assert_eq!(new.glance(), [line]);
        new.send(&format!("40 02 00 0{id}"));
    }
}

#[test]
fn a_replay_keeps_to_the_new_connections_packet_size() {
    let (net, long) = (Net::new(), "x".repeat(40));
    let old = net.subscriber(hello(V5, "c").lasting(), "t", 2);
    for line in [&format!("t {long} q1"), &format!("t {long} q2"), "t short q1"] {
        net.publish(line);
    }
    assert_eq!(old.glance().len(), 3);
    let new = net.resume(hello(V5, "c").lasting().max_packet_size(30));
    // The client may hold the id of the QoS 2 message, so that is released.
    new.hear(["62 00 02", "3a 00 01 74 00 03 | 73 68 6f 72 74"]);
    assert_eq!(net.dropped(DropCause::TooLarge), [long.as_str(); 2]);
}

#[test]
fn a_session_resumed_in_an_older_version_gets_its_messages_without_properties() {
    let net = Net::new();
    let old = net.join(hello(V5, "c").lasting());
    old.subscribe_with_id("t", 1, Some(9));
    old.cut();
    net.publish("t x q1 expiry=60");
    net.resume(hello(V3_1_1, "c").lasting()).expect("32 06 00 01 74 00 01 78");
}
