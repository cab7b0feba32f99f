//! Topic aliases, in both directions.

use crate::harness::*;

fn taking(aliases: u16) -> Hello {
    hello(V5, "c").lasting().with(Property::TopicAliasMaximum(aliases))
}

#[test]
fn every_alias_up_to_the_maximum_can_be_set_used_and_set_again_and_is_not_forwarded() {
    let net = Net::with(|config| config.connection.limits.topic_alias_maximum = 300);
    let (watcher, peer) = (net.watcher(), net.connect(V5, "c"));
    for topic in ["61", "62"] {
        for alias in (1..=300).map(|it| format!("03 23 {:02x} {:02x}", it >> 8, it & 0xff)) {
            peer.say(&format!("30 00 01 {topic} {alias} 78"));
            peer.say(&format!("30 00 00 {alias} 79"));
            watcher.expect(&format!("30 05 00 01 {topic} 00 78 30 05 00 01 {topic} 00 79"));
        }
    }
}

#[test]
fn an_alias_of_zero_or_over_the_maximum_is_invalid_and_an_unset_one_a_protocol_error() {
    for (maximum, rest, code) in [
        (2, "01 74 03 23 00 00", 0x94),
        (2, "01 74 03 23 00 03", 0x94),
        (0, "01 74 03 23 00 01", 0x94),
        (2, "00 03 23 00 01", 0x82),
    ] {
        let net = Net::with(|config| config.connection.limits.topic_alias_maximum = maximum);
        let peer = net.connect(V5, "c");
        peer.say(&format!("30 00 {rest}"));
        peer.expect_closed(code);
    }
}

#[test]
fn a_clients_aliases_end_with_its_connection() {
    let net = Net::new();
    net.join(taking(0)).say("30 00 01 74 03 23 00 01");
    let peer = net.resume(taking(0));
    peer.say("30 00 00 03 23 00 01");
    peer.expect_closed(0x82);
}

#[test]
fn the_broker_assigns_aliases_up_to_the_clients_maximum() {
    let net = Net::new();
    let peer = net.subscriber(taking(1), "#", 0);
    ["aaaa x", "bbbb x", "aaaa y"].iter().for_each(|line| net.publish(line));
    peer.hear(["30 00 04 61×4 03 23 00 01 78", "30 00 04 62×4 00 78", "30 00 00 03 23 00 01 79"]);
}

#[test]
fn a_client_that_takes_no_aliases_gets_none() {
    for hello in [taking(0), hello(V5, "c")] {
        let net = Net::new();
        let peer = net.subscriber(hello, "#", 0);
        net.publish_series("aaaa {}", 0..2);
        peer.hear(["30 00 04 61×4 00 30", "30 00 04 61×4 00 31"]);
    }
}

#[test]
fn a_replay_names_its_topic_again() {
    let net = Net::new();
    let old = net.subscriber(taking(1), "#", 1);
    net.publish_series("aaaa {} q1", 0..2);
    assert_eq!(old.glance(), ["aaaa 0 q1", "1 q1"]);
    old.send("40 02 00 01");
    net.resume(taking(1)).hear(["3a 00 04 61×4 00 02 03 23 00 01 31"]);
}

#[test]
fn an_alias_never_pushes_a_packet_over_the_clients_size_limit() {
    let net = Net::new();
    let peer = net.subscriber(taking(1).max_packet_size(30), "#", 0);
    net.publish(&format!("aaaa {}", "x".repeat(21)));
    peer.expect("30 1c 00 04 61×4 00 78×21");
}
