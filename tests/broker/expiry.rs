//! Message expiry, on retained, queued and shared messages.

use crate::harness::*;

#[test]
fn a_retained_message_counts_down_and_is_freed_by_a_timer() {
    let net = Net::new();
    net.connect(V5, "p").send("31 0a 00 01 74 05 02 00 00 00 0a 78");
    net.wait(4);
    net.watcher().expect("31 0a 00 01 74 05 02 00 00 00 06 78");
    net.wait(6);
    assert_eq!((net.counters().retained_messages, net.counters().held_messages), (0, 0));
    assert_eq!(net.dropped(DropCause::Expired), ["x"]);
    net.wait(1);
    net.watcher().expect("");
}

#[test]
fn a_replaced_value_takes_its_expiry_with_it() {
    let net = Net::new();
    net.publish("t old retain expiry=5");
    net.publish("t new retain");
    net.wait(10);
    assert_eq!(net.watcher().messages(), ["t new retain"]);
}

#[test]
fn a_queued_message_counts_down_and_is_freed_by_a_timer_wherever_it_stands() {
    for (version, left) in [(V3_1_1, ""), (V5, " expiry=12")] {
        let net = Net::new();
        net.subscriber(hello(version, "c").lasting(), "t", 1).cut();
        for line in ["t a q1", "t b q1 expiry=20", "t c q1 expiry=8", "t d q1 expiry=3"] {
            net.publish(line);
        }
        net.wait(8);
        assert_eq!(net.dropped(DropCause::Expired), ["d", "c"]);
        let peer = net.resume(hello(version, "c").lasting());
        assert_eq!(peer.messages(), ["t a q1".into(), format!("t b q1{left}")]);
    }
}

#[test]
fn nothing_expired_is_sent_or_listed_when_the_timer_is_late() {
    let net = Net::new();
    let slow = net.subscriber(hello(V5, "slow"), "t", 1);
    net.subscriber(hello(V5, "member").lasting(), "$share/g/t", 1).cut();
    net.publish("t x q1 retain expiry=5");
    net.jump_to(5);
    for peer in [slow, net.resume(hello(V5, "member").lasting()), net.watcher()] {
        assert_eq!(peer.messages(), NOTHING);
    }
    assert_eq!(net.broker().retained(net.now()).count(), 0);
}

#[test]
fn expiry_stops_applying_once_delivery_has_begun() {
    let net = Net::new();
    let old = net.subscriber(hello(V5, "c").lasting(), "t", 2);
    ["t a q1 expiry=5", "t b q2 expiry=5"].iter().for_each(|line| net.publish(line));
    assert_eq!(old.glance().len(), 2);
    old.cut();
    net.wait(60);
    let new = net.resume(hello(V5, "c").lasting());
    assert_eq!(new.messages(), ["t a q1 dup expiry=0", "t b q2 dup expiry=0"]);
}

#[test]
fn a_publishers_qos_2_exchange_is_finished_after_its_message_has_expired() {
    let net = Net::new();
    net.subscriber(hello(V5, "away").lasting(), "t", 2).cut();
    let peer = net.connect(V5, "c");
    peer.post("t x q2 expiry=5");
    net.wait(60);
    peer.send("62 02 00 01");
    peer.expect("50 02 00 01 70 02 00 01");
    assert_eq!(net.dropped(DropCause::Expired), ["x"]);
}

#[test]
fn an_expiry_of_zero_reaches_only_those_who_take_it_at_once() {
    let net = Net::new();
    let (quick, slow) = (net.watcher(), net.subscriber(hello(V5, "slow"), "t", 0));
    net.publish("t x expiry=0");
    assert_eq!(quick.messages(), ["t x expiry=0"]);
    net.wait(1);
    assert_eq!(slow.messages(), NOTHING);
}

#[test]
fn the_operators_default_fills_in_and_the_cap_shortens() {
    for (default, cap, expected) in [
        (Some(30), None, [30, 10, 90]),
        (None, Some(60), [60, 10, 60]),
        (Some(70), Some(60), [60, 10, 60]),
    ] {
        let net = Net::with(|it| {
            (it.default_message_expiry, it.max_message_expiry) = (default.map(secs), cap.map(secs))
        });
        let watcher = net.watcher();
        ["t x", "t x expiry=10", "t x expiry=90"].iter().for_each(|line| net.publish(line));
        assert_eq!(watcher.messages(), series("t x expiry={}", expected));
    }
}

#[test]
fn a_message_that_stood_behind_an_expired_one_goes_at_once() {
    let net = Net::new();
    let peer = net.subscriber(hello(V5, "c").receive_maximum(1), "t", 1);
    ["t a q1", "t b q1 expiry=5", "t c"].iter().for_each(|line| net.publish(line));
    assert_eq!(peer.glance(), ["t a q1"]);
    net.wait(5);
    assert_eq!(peer.glance(), ["t c"]);
}
