//! Subscribers that cannot keep up.

use mqtt_machine::broker::Recipient;

use crate::harness::*;

fn away(net: &Net, client_id: &str) {
    net.subscriber(hello(V5, client_id).lasting(), "t", 1).cut();
}

fn back(net: &Net, client_id: &str) -> Vec<String> {
    net.resume(hello(V5, client_id).lasting()).messages()
}

/// A queue of four, whose subscriber takes one message at a time and has three waiting: one too many.
fn congested(net: &Net) -> (Peer<'_>, Peer<'_>) {
    let slow = net.subscriber(hello(V5, "slow").lasting().receive_maximum(1), "t", 1);
    let publisher = net.connect(V5, "p");
    let codes = [0, 1, 2].map(|it| publisher.publish(&format!("t {it} q1")));
    assert_eq!(codes, [Some(0), Some(0), None]);
    (slow, publisher)
}

#[test]
fn under_a_drop_policy_the_quick_get_everything_and_each_drop_is_reported() {
    for version in BOTH {
        for (when_full, kept, lost) in
            [(WhenFull::DropOldest, 90..100, 0..90), (WhenFull::DropNewest, 0..10, 10..100)]
        {
            let net = Net::with_queues(when_full, 10);
            let [quick, slow] =
                ["quick", "slow"].map(|id| net.subscriber(hello(version, id), "t", 1));
            let publisher = net.connect(version, "p");
            for line in series("t {} q1", 0..100) {
                assert_eq!(publisher.publish(&line), Some(0));
                assert_eq!(quick.messages(), [line]);
            }
            net.wait(60);
            slow.unsubscribe("t");
            assert_eq!(slow.messages(), series("t {} q1", kept));
            assert_eq!(net.dropped(DropCause::Full), series("{}", lost));
        }
    }
}

#[test]
fn under_refuse_both_get_every_message_that_was_accepted_and_no_other() {
    let net = Net::with_queues(WhenFull::Refuse, 10);
    let [quick, slow] = ["quick", "slow"].map(|id| net.subscriber(hello(V5, id), "t", 1));
    let (publisher, mut received) = (net.connect(V5, "p"), Vec::new());
    for line in series("t {} q1", 0..100) {
        publisher.post(&line);
        received.extend(quick.messages());
    }
    slow.unsubscribe("t");
    assert_eq!([received, slow.messages()], [(); 2].map(|()| series("t {} q1", 0..10)));
    let ack = |id| {
        if id <= 10 { format!("40 02 00 {id:02x} ") } else { format!("40 04 00 {id:02x} 97 00 ") }
    };
    publisher.expect(&(1..=100).map(ack).collect::<String>());
    assert_eq!((net.counters().dropped, net.counters().refused), (0, 90));
}

#[test]
fn a_refusal_changes_no_queue_and_no_retained_value() {
    let net = Net::with_queues(WhenFull::Refuse, 1);
    net.rules().when_full.insert("lossy", WhenFull::DropOldest);
    ["lossy", "strict"].iter().for_each(|id| away(&net, id));
    net.publish("t old q1 retain");
    let live = net.subscriber(hello(V5, "live"), "t", RETAINED_NEVER);
    assert_eq!(net.connect(V5, "p").publish("t new q2 retain"), Some(0x97));
    assert_eq!(live.messages(), NOTHING);
    assert_eq!([back(&net, "lossy"), back(&net, "strict")], [["t old q1"]; 2]);
    assert_eq!(net.watcher().messages(), ["t old q1 retain"]);
}

#[test]
fn a_refused_publisher_before_5_0_is_closed_without_an_acknowledgement() {
    let net = Net::with_queues(WhenFull::Refuse, 1);
    away(&net, "c");
    let publisher = net.connect(V3_1_1, "p");
    ["t a q1", "t b q1"].iter().for_each(|line| publisher.post(line));
    publisher.expect("40 02 00 01");
    assert_eq!(publisher.cause(), Some(CloseCause::Refused(ReasonCode::QuotaExceeded)));
}

#[test]
fn qos_0_is_dropped_for_the_full_subscriber_alone() {
    for sent in ["t b", "t b q1"] {
        let net = Net::with_queues(WhenFull::Refuse, 1);
        let full = net.subscriber(hello(V5, "full"), "t", 0);
        net.publish("t a");
        let other = net.subscriber(hello(V5, "other"), "t", 0);
        net.publish(sent);
        assert_eq!([full.messages(), other.messages()], [["t a"], ["t b"]]);
        let (recipient, message) = (Recipient::Session("full".into()), message(sent));
        assert!(net.events().contains(&Event::Dropped {
            recipient,
            message,
            cause: DropCause::Full
        }));
    }
}

#[test]
fn qos_0_displaces_no_message_that_was_promised_more() {
    let net = Net::with_queues(WhenFull::DropOldest, 1);
    let peer = net.subscriber(hello(V5, "c"), "t", 1);
    ["t a", "t b", "t c q1", "t d"].iter().for_each(|line| net.publish(line));
    assert_eq!(peer.messages(), ["t c q1"]);
    assert_eq!(net.dropped(DropCause::Full), ["a", "b", "d"]);
}

#[test]
fn a_policy_can_choose_otherwise_for_one_session() {
    let net = Net::with_queues(WhenFull::DropNewest, 1);
    net.rules().when_full.insert("latest", WhenFull::DropOldest);
    ["latest", "usual"].iter().for_each(|id| away(&net, id));
    net.publish_series("t {} q1", 0..3);
    assert_eq!([back(&net, "usual"), back(&net, "latest")], [["t 0 q1"], ["t 2 q1"]]);
}

#[test]
fn held_acknowledgements_go_in_order_once_the_subscriber_catches_up() {
    let net = Net::with_queues(WhenFull::Refuse, 4);
    let (slow, publisher) = congested(&net);
    publisher.post("elsewhere x q2");
    publisher.expect_alive();
    assert_eq!(net.connect(V5, "unrelated").publish("elsewhere x q1"), Some(0x10));
    assert_eq!(slow.glance(), ["t 0 q1"]);
    publisher.expect("40 02 00 03 50 04 00 04 10 00");
}

#[test]
fn a_publisher_waits_for_the_last_of_its_slow_subscribers() {
    let net = Net::with_queues(WhenFull::Refuse, 4);
    let other = net.subscriber(hello(V5, "other"), "t", 1);
    let (slow, publisher) = congested(&net);
    slow.messages();
    publisher.expect("");
    other.messages();
    publisher.expect("40 02 00 03");
}

#[test]
fn a_client_subscribed_to_its_own_topic_does_not_deadlock() {
    let net = Net::with_queues(WhenFull::Refuse, 4);
    let peer = net.subscriber(hello(V5, "c").receive_maximum(1), "t", 1);
    series("t {} q1", 0..4).iter().for_each(|line| peer.post(line));
    assert_eq!(peer.messages(), series("t {} q1", 0..4));
    peer.expect("40 02 00 02 40 02 00 03 40 02 00 04 40 02 00 05");
}

#[test]
fn a_subscriber_that_takes_nothing_for_the_stall_time_is_closed_and_loses_nothing() {
    let net = Net::with_queues(WhenFull::Refuse, 4);
    let (slow, publisher) = congested(&net);
    net.wait(29);
    slow.send("40 02 00 09");
    publisher.expect("");
    net.wait(1);
    slow.expect_closed(0x97);
    assert_eq!(slow.cause(), Some(CloseCause::Stalled));
    publisher.expect("40 02 00 03");
    assert_eq!(back(&net, "slow"), series("t {} q1", 0..3));
}

#[test]
fn any_progress_starts_the_stall_time_again() {
    let net = Net::with_queues(WhenFull::Refuse, 4);
    let (slow, _publisher) = congested(&net);
    net.publish("t 3 q1");
    net.wait(29);
    assert_eq!(slow.glance(), ["t 0 q1"]);
    net.wait(29);
    assert!(slow.is_open());
    net.wait(1);
    slow.expect_closed(0x97);
}

#[test]
fn a_subscriber_that_resumes_a_full_queue_and_takes_nothing_is_closed_too() {
    for filter in ["t", "$share/g/t"] {
        let net = Net::with_queues(WhenFull::Refuse, 4);
        net.subscriber(hello(V5, "c").lasting(), filter, 1).cut();
        net.publish_series("t {} q1", 0..4);
        let peer = net.resume(hello(V5, "c").lasting().receive_maximum(1));
        assert_eq!(peer.glance(), ["t 0 q1"]);
        net.wait(30);
        peer.expect_closed(0x97);
    }
}

#[test]
fn a_subscriber_that_is_gone_holds_nobody_back() {
    let net = Net::with_queues(WhenFull::Refuse, 4);
    let (slow, publisher) = congested(&net);
    slow.cut();
    publisher.expect("40 02 00 03");
    assert_eq!(publisher.publish("t x q1"), Some(0));
}

#[test]
fn a_publisher_that_is_closed_still_gets_the_acknowledgements_that_were_held() {
    let net = Net::with_queues(WhenFull::Refuse, 4);
    let (slow, publisher) = congested(&net);
    net.connect(V5, "p");
    publisher.expect("40 02 00 03 e0 02 8e 00");
    assert_eq!(slow.messages().len(), 3);
}

#[test]
fn publishers_that_come_and_go_do_not_release_one_that_stays() {
    let net = Net::with_queues(WhenFull::Refuse, 100);
    let slow = net.subscriber(hello(V5, "slow"), "t", 1);
    net.publish_series("t {} q1", 0..50);
    let steady = net.connect(V5, "steady");
    steady.post("t x q1");
    for _ in 0..20 {
        let passing = net.connect(V5, "passing");
        passing.post("t x q1");
        passing.cut();
    }
    steady.expect("");
    assert_eq!(slow.messages().len(), 71);
    steady.expect("40 02 00 01");
}

#[test]
fn a_will_is_not_refused_but_uses_a_bounded_reserve() {
    let net = Net::with_queues(WhenFull::Refuse, 2);
    away(&net, "c");
    net.publish_series("t {} q1", 0..2);
    series("t {} q1", 2..5).iter().for_each(|will| net.join(hello(V5, "w").will(will)).cut());
    assert_eq!(back(&net, "c"), series("t {} q1", 0..4));
    assert_eq!(net.dropped(DropCause::Full), ["4"]);
}

#[test]
fn a_copy_from_a_group_does_not_take_the_room_of_an_accepted_message() {
    let net = Net::with_queues(WhenFull::Refuse, 1);
    let peer = net.subscriber(hello(V5, "c"), "$share/g/#", 1);
    peer.subscribe("t", 1);
    net.publish("t x q1");
    assert_eq!(peer.messages(), ["t x q1"; 2]);
}
