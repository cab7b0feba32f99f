//! Shared subscriptions.

use crate::harness::*;

const GROUP: &str = "$share/g/t";

fn member<'a>(net: &'a Net, client_id: &str, qos: u8) -> Peer<'a> {
    net.subscriber(hello(V5, client_id).lasting(), GROUP, qos)
}

#[test]
fn members_of_any_version_take_turns() {
    let net = Net::new();
    let members = VERSIONS.map(|it| net.subscriber(hello(it, &it.to_string()), "$share/g/a/+", 1));
    net.publish_series("a/b {} q1", 0..6);
    for (at, member) in members.iter().enumerate() {
        assert_eq!(member.messages(), series("a/b {} q1", [at, at + 3]));
    }
}

#[test]
fn each_group_and_each_plain_subscription_gets_its_own_copy() {
    let net = Net::new();
    let peer = net.connect(V5, "c");
    for (id, filter) in (1..).zip(["t", "$share/g/t", "$share/h/t", "$share/g/+"]) {
        peer.subscribe_with_id(filter, 0, Some(id));
    }
    net.publish("t x");
    let mut copies = peer.messages();
    copies.sort();
    assert_eq!(copies, series("t x ids={}", 1..5));
}

#[test]
fn each_member_gets_its_own_granted_qos_and_options() {
    let net = Net::new();
    let members = [member(&net, "a", 0), member(&net, "b", 1 | AS_PUBLISHED), member(&net, "c", 2)];
    net.publish_series("t {} q2 retain", 0..3);
    assert_eq!(members.map(|it| it.messages()), [["t 0"], ["t 1 q1 retain"], ["t 2 q2"]]);
}

#[test]
fn a_shared_subscription_gets_no_stored_values() {
    for version in BOTH {
        let net = Net::new();
        net.publish("t x retain");
        assert_eq!(net.subscriber(hello(version, "c"), GROUP, 0).messages(), NOTHING);
    }
}

#[test]
fn a_malformed_shared_filter_is_refused_before_5_0() {
    let net = Net::new();
    let peer = net.connect(V3_1_1, "c");
    peer.say("82 00 01 00 08 24 73 68 61 72 65 2f 67 00");
    peer.expect("90 03 00 01 80");
}

#[test]
fn members_that_are_away_or_have_no_room_are_passed_over() {
    let net = Net::new();
    member(&net, "away", 1).cut();
    let slow = net.subscriber(hello(V5, "slow").receive_maximum(1), GROUP, 1);
    let quick = member(&net, "quick", 1);
    net.publish_series("t {} q1", 0..100);
    assert_eq!(quick.messages(), series("t {} q1", 1..100));
    assert_eq!(slow.messages(), ["t 0 q1"]);
}

#[test]
fn messages_wait_for_the_group_and_go_to_whoever_comes_first() {
    for comes_back in [true, false] {
        let net = Net::new();
        member(&net, "a", 1).cut();
        net.publish("t lost");
        assert_eq!(net.connect(V5, "p").publish("t 0 q1"), Some(0));
        net.publish_series("t {} q1", 1..100);
        let first =
            if comes_back { net.resume(hello(V5, "a").lasting()) } else { member(&net, "b", 1) };
        assert_eq!(first.messages(), series("t {} q1", 0..100));
    }
}

#[test]
fn what_a_member_was_not_yet_sent_goes_to_another_when_its_link_is_cut() {
    let net = Net::new();
    let first = member(&net, "a", 2);
    net.publish_series("t {} q2", 0..3);
    let second = member(&net, "b", 2);
    first.cut();
    assert_eq!(second.messages(), series("t {} q2", 0..3));
}

#[test]
fn a_delivery_under_way_is_completed_with_the_same_member_when_it_reconnects() {
    let net = Net::new();
    let first = member(&net, "a", 2);
    net.publish("t x q2");
    assert_eq!(first.glance(), ["t x q2"]);
    let second = member(&net, "b", 2);
    first.cut();
    assert_eq!(second.messages(), NOTHING);
    assert_eq!(net.resume(hello(V5, "a").lasting()).messages(), ["t x q2 dup"]);
}

#[test]
fn when_a_members_session_ends_qos_1_goes_to_another_but_qos_2_under_way_does_not() {
    let net = Net::new();
    let first = net.subscriber(hello(V5, "a").expiry(10), GROUP, 2);
    ["t a q1", "t b q2", "t c q1"].iter().for_each(|line| net.publish(line));
    assert_eq!(first.glance().len(), 3);
    let second = member(&net, "b", 2);
    first.cut();
    net.wait(10);
    assert_eq!(second.messages(), ["t a q1", "t c q1"]);
}

#[test]
fn a_message_that_a_member_refuses_goes_to_no_other() {
    let net = Net::new();
    let first = member(&net, "a", 2);
    ["t a q1", "t b q2"].iter().for_each(|line| net.publish(line));
    assert_eq!(first.glance().len(), 2);
    let second = member(&net, "b", 2);
    first.send("40 03 00 01 80 50 03 00 02 80");
    net.broker().end_session(net.now(), "a");
    assert_eq!(second.messages(), NOTHING);
}

#[test]
fn subscribing_twice_makes_one_member_and_unsubscribing_names_the_whole_filter() {
    let net = Net::new();
    let (first, second) = (member(&net, "a", 0), member(&net, "b", 0));
    first.subscribe(GROUP, 1);
    first.unsubscribe("t");
    net.publish_series("t {} q1", 0..4);
    assert_eq!(first.messages(), ["t 0 q1", "t 2 q1"]);
    first.unsubscribe(GROUP);
    net.publish_series("t {}", 4..6);
    assert_eq!(second.messages(), ["t 1", "t 3", "t 4", "t 5"]);
}

#[test]
fn a_group_ends_with_its_last_member_and_reports_what_waited() {
    let net = Net::new();
    net.subscriber(hello(V5, "a").expiry(10), GROUP, 1).cut();
    net.publish("t x q1");
    net.wait(10);
    assert_eq!(net.dropped(DropCause::GroupEnded), ["x"]);
    assert_eq!((net.counters().groups, net.counters().filter_nodes), (0, 0));
    assert_eq!(member(&net, "b", 1).messages(), NOTHING);
}

#[test]
fn a_message_waiting_for_a_group_expires() {
    let net = Net::new();
    member(&net, "a", 1).cut();
    ["t a q1 expiry=9", "t b q1 expiry=5"].iter().for_each(|line| net.publish(line));
    net.wait(5);
    assert_eq!(net.dropped(DropCause::Expired), ["b"]);
    assert_eq!(member(&net, "b", 1).messages(), ["t a q1 expiry=4"]);
}

#[test]
fn a_message_goes_to_a_member_that_may_see_it_or_is_reported() {
    let net = Net::new();
    let (first, second) = (member(&net, "a", 1), member(&net, "b", 1));
    net.rules().hidden.push(("a", "t"));
    net.publish_series("t {} q1", 0..2);
    net.rules().hidden.push(("b", "t"));
    net.publish("t 2 q1");
    assert_eq!((first.messages(), second.messages()), (vec![], series("t {} q1", 0..2)));
    assert_eq!(net.dropped(DropCause::Denied), ["2"]);
}

#[test]
fn a_groups_queue_overflows_as_the_broker_was_told() {
    for (when_full, code, kept) in [
        (WhenFull::Refuse, 0x97, 0..2),
        (WhenFull::DropNewest, 0, 0..2),
        (WhenFull::DropOldest, 0, 1..3),
    ] {
        let net = Net::with_queues(when_full, 2);
        member(&net, "a", 1).cut();
        net.publish_series("t {} q1", 0..2);
        assert_eq!(net.connect(V5, "p").publish("t 2 q1"), Some(code));
        assert_eq!(member(&net, "b", 1).messages(), series("t {} q1", kept));
    }
}

#[test]
fn a_group_that_takes_nothing_slows_its_publishers_and_then_loses_its_members() {
    let net = Net::with_queues(WhenFull::Refuse, 4);
    let stuck = net.subscriber(hello(V5, "a").lasting().receive_maximum(1), GROUP, 1);
    let publisher = net.connect(V5, "p");
    let codes = [(); 4].map(|()| publisher.publish("t x q1"));
    assert_eq!(codes, [Some(0), Some(0), Some(0), None]);
    net.wait(30);
    stuck.expect_closed(0x97);
    publisher.expect("40 02 00 04");
    assert_eq!(member(&net, "b", 1).messages(), ["t x q1"; 4]);
}

#[test]
fn a_busy_group_does_not_starve_another_of_a_common_member() {
    let net = Net::new();
    let peer = net.subscriber(hello(V5, "c").receive_maximum(1), "$share/g/a", 1);
    peer.subscribe("$share/g/b", 1);
    let lines = ["a 0 q1", "a 1 q1", "b 2 q1", "a 3 q1", "a 4 q1"];
    lines.iter().for_each(|line| net.publish(line));
    assert_eq!(peer.messages(), lines);
}
