//! What an operator can turn off: each is announced, and then enforced.

use mqtt_machine::session::Limits;

use crate::harness::*;

/// A broker with one thing turned off, whose CONNACK says so with this property alone.
#[track_caller]
fn without(turn_off: impl FnOnce(&mut Limits), announcement: &str) -> Net {
    let net = Net::with(|config| {
        config.connection.limits = Limits::NONE;
        config.connection.limits.topic_alias_maximum = 0;
        turn_off(&mut config.connection.limits);
    });
    net.knock(hello(V5, "first")).hear([&format!("20 00 00 02 {announcement}")]);
    net
}

/// The message is refused from a client of either version, as a will, and from the host.
#[track_caller]
fn refuses(net: &Net, line: &str, code: u8) {
    for version in BOTH {
        let peer = net.connect(version, "c");
        peer.post(line);
        peer.expect_closed(code);
    }
    net.knock(hello(V5, "c").will(line)).expect_refused(code);
    net.knock(hello(V3_1_1, "c").will(line)).expect_closed_silently();
    assert_eq!(net.broker().publish(net.now(), message(line)).unwrap_err().reason.code(), code);
    assert_eq!(net.counters().accepted, 0);
}

/// A 5.0 client was told, and so is closed. An older one has that one filter refused.
#[track_caller]
fn refuses_filter(net: &Net, filter: &str, code: u8) {
    let (old, new) = (net.connect(V3_1_1, "old"), net.connect(V5, "new"));
    assert_eq!(
        [old.subscribe(filter, 0), old.subscribe("t", 0), new.subscribe("t", 0)],
        [0x80, 0, 0]
    );
    let bytes: String = filter.bytes().map(|byte| format!("{byte:02x} ")).collect();
    new.say(&format!("82 00 09 00 00 {:02x} {bytes} 00", filter.len()));
    new.expect_closed(code);
}

#[test]
fn a_maximum_qos_refuses_higher_messages_and_wills() {
    refuses(&without(|it| it.max_qos = QoS::AtLeastOnce, "24 01"), "t x q2", 0x9b);
    refuses(&without(|it| it.max_qos = QoS::AtMostOnce, "24 00"), "t x q1", 0x9b);
}

#[test]
fn a_maximum_qos_still_accepts_subscriptions_at_any_qos() {
    let net = without(|it| it.max_qos = QoS::AtLeastOnce, "24 01");
    for version in BOTH {
        let peer = net.connect(version, "c");
        assert_eq!([0, 1, 2].map(|qos| peer.subscribe("t", qos)), [0, 1, 1]);
    }
}

#[test]
fn without_retain_retained_messages_and_wills_are_refused() {
    refuses(&without(|it| it.retain = false, "25 00"), "t x retain", 0x9a);
}

#[test]
fn without_wildcards_filters_that_have_them_are_refused() {
    for filter in ["#", "a/+", "$share/g/#"] {
        refuses_filter(&without(|it| it.wildcards = false, "28 00"), filter, 0xa2);
    }
}

#[test]
fn without_shared_subscriptions_shared_filters_are_refused() {
    refuses_filter(&without(|it| it.shared_subscriptions = false, "2a 00"), "$share/g/t", 0x9e);
}

#[test]
fn without_subscription_ids_a_subscribe_that_has_one_is_refused() {
    let net = without(|it| it.subscription_ids = false, "29 00");
    let peer = net.subscriber(hello(V5, "c"), "t", 0);
    peer.say("82 00 09 02 0b 01 00 01 74 00");
    peer.expect_closed(0xa1);
}
