//! The broker's rules that its own tests leave open, or try in one version alone.

use mqtt_machine::Broker;
use mqtt_machine::broker::AuthVerdict;
use mqtt_machine::store::Saved;

use crate::harness::*;

#[test]
fn disconnect_never_takes_the_place_of_a_connack_that_waits_for_the_store() {
    let (now, mut rules) = (Instant::ZERO, std::mem::take(&mut *Net::new().rules()));
    rules.auth.extend([AuthVerdict::Challenge("".into()), AuthVerdict::Accept("".into())]);
    let (config, seed) = (Config::new(WhenFull::Refuse), Seed::new([0; 16]));
    let mut broker = Broker::restore(config, rules, seed, &Saved::new(), now, secs(0)).unwrap();
    let id = broker.handle_open(now).unwrap();
    let mut answer_to = |text: &str| {
        let mut sent = Vec::new();
        broker.handle_input(now, id, &hex(&packet(V5, text)));
        while let Some(transmit) = broker.poll_transmit(now, id) {
            transmit.write(&mut sent);
        }
        (sent, broker.is_open(id))
    };
    let lasting = "10 00 04 4d 51 54 54 05 00 00 00 09 11 00 00 00 09 15 00 01 6d 00 01 63";
    assert_eq!(answer_to(lasting), (hex("f0 06 18 04 15 00 01 6d"), true));
    assert_eq!(answer_to("f0 18 04 15 00 01 6d"), (vec![], true));
    assert_eq!(answer_to("c1"), (vec![], false));
}

#[test]
fn a_packet_id_in_flight_is_passed_over_and_so_is_zero() {
    for (version, line) in [(V3_1_1, "t x q2"), (V5, "t x q1"), (V5, "t x q2")] {
        let net = Net::new();
        let peer = net.subscriber(hello(version, "c"), "t", 2);
        net.publish(line);
        assert_eq!(peer.glance(), [line]);
        let (mut broker, message, now) = (net.broker(), message("t x q2"), net.now());
        for _ in 0..=u16::MAX {
            broker.publish(now, message.clone()).unwrap();
            let id = broker.poll_transmit(now, peer.id).unwrap().packet().id().unwrap();
            assert!(id.get() > 1);
            broker.handle_packet(now, peer.id, &Packet::PubRec(Ack::new(id)));
            let release = broker.poll_transmit(now, peer.id).unwrap();
            assert_eq!(release.packet(), Packet::PubRel(Ack::new(id)));
            broker.handle_packet(now, peer.id, &Packet::PubComp(Ack::new(id)));
        }
    }
}

#[test]
fn a_session_keeps_all_its_state_for_as_long_as_it_is_connected() {
    for version in BOTH {
        let net = Net::new();
        let peer = net.subscriber(hello(version, "c"), "t", 2);
        peer.say("34 00 01 74 00 07 | 78");
        peer.hear(["50 00 07", "34 00 01 74 00 01 | 78"]);
        net.wait(100_000_000);
        peer.say("3c 00 01 74 00 07 | 78");
        peer.say("50 00 01");
        net.publish("t y");
        peer.hear(["50 00 07", "62 00 01", "30 00 01 74 | 79"]);
    }
}

#[test]
fn reads_need_not_line_up_with_packets() {
    for version in BOTH {
        let stream = ["30 00 01 74 | 78", "c0", "32 00 01 74 00 07 | 79"];
        let bytes = hex(&stream.map(|text| packet(version, text)).join(" "));
        for size in 1..=bytes.len() {
            let net = Net::new();
            let (watcher, peer) = (net.watcher(), net.connect(version, "c"));
            bytes.chunks(size).for_each(|read| peer.send_bytes(read));
            assert_eq!(watcher.messages(), ["t x", "t y q1"]);
        }
    }
}

#[test]
fn pubrel_carries_no_reason_string_or_user_property() {
    let net = Net::new();
    let peer = net.subscriber(hello(V5, "c").max_packet_size(16), "t", 2);
    net.publish("t x q2");
    assert_eq!(peer.glance(), ["t x q2"]);
    for id in ["01", "09"] {
        peer.say(&format!("50 00 {id} 00 12 1f 00 09 61×9 26 00 01 6b 00 00"));
    }
    peer.hear(["62 00 01", "62 00 09 92 00"]);
}

#[test]
fn the_highest_qos_wins_whichever_overlapping_filter_has_it() {
    const FILTERS: [&str; 3] = ["a/#", "a/+", "a/b"];
    for (version, highest) in BOTH.into_iter().flat_map(|v| FILTERS.map(|filter| (v, filter))) {
        let net = Net::new();
        let peer = net.connect(version, "c");
        for filter in FILTERS {
            peer.subscribe(filter, if filter == highest { 2 } else { 1 });
        }
        net.publish("a/b x q2");
        assert_eq!(peer.messages(), ["a/b x q2"], "{highest} in {version}");
    }
}
