//! Wills: whether, when and how they are published.

use crate::harness::*;

fn delayed(delay: u32, expiry: u32) -> Hello {
    hello(V5, "c").expiry(expiry).delayed_will(message("w x"), delay)
}

/// The seconds, from now to a minute on, at which the watcher gets a message.
fn arrivals(net: &Net, watcher: &Peer) -> Vec<u32> {
    let each_second = (0..60).flat_map(|second| {
        let count = watcher.messages().len();
        net.wait(1);
        vec![second; count]
    });
    each_second.collect()
}

#[test]
fn a_will_is_published_once_at_every_close_but_a_plain_disconnect() {
    let endings: [fn(&Net, &Peer); 6] = [
        |_, peer| peer.cut(),
        |net, _| net.wait(15),
        |_, peer| peer.send("00 00"),
        |_, peer| peer.send("e1 00"),
        |net, peer| net.broker().disconnect(net.now(), peer.id, ReasonCode::AdministrativeAction),
        |net, _| assert!(net.broker().end_session(net.now(), "c")),
    ];
    for version in VERSIONS {
        for end in endings {
            let net = Net::new();
            let watcher = net.watcher();
            let peer = net.join(hello(version, "c").lasting().keep_alive(10).will("w x"));
            assert_eq!(watcher.messages(), NOTHING);
            end(&net, &peer);
            assert_eq!(watcher.messages(), ["w x"]);
            peer.cut();
            net.connect(version, "c").cut();
            net.wait(100_000);
            assert_eq!(watcher.messages(), NOTHING);
        }
    }
}

#[test]
fn a_plain_disconnect_discards_the_will_for_good() {
    for version in VERSIONS {
        let net = Net::new();
        let watcher = net.watcher();
        net.join(hello(version, "c").lasting().will("w x")).leave();
        net.broker().end_session(net.now(), "c");
        assert_eq!(watcher.messages(), NOTHING);
    }
}

#[test]
fn a_disconnect_with_any_other_code_leaves_the_will_in_force() {
    for disconnect in ["e0 01 04", "e0 01 80", "e0 01 f0"] {
        let net = Net::new();
        let watcher = net.watcher();
        net.join(hello(V5, "c").will("w x")).send(disconnect);
        assert_eq!(watcher.messages(), ["w x"], "{disconnect}");
    }
}

#[test]
fn a_connection_without_a_will_leaves_none_even_if_its_session_had_one() {
    for version in BOTH {
        let net = Net::new();
        net.join(hello(version, "c").lasting().will("w x")).cut();
        let watcher = net.watcher();
        net.resume(hello(version, "c").lasting()).cut();
        assert_eq!(watcher.messages(), NOTHING);
    }
}

#[test]
fn a_refused_login_leaves_no_will() {
    let net = Net::new();
    let watcher = net.watcher();
    net.rule("c", Verdict::DENY);
    net.knock(hello(V5, "c").will("w x")).cut();
    assert_eq!(watcher.messages(), NOTHING);
}

#[test]
fn a_will_has_its_own_qos_and_is_retained_only_if_it_asks() {
    for version in VERSIONS {
        for will in ["w x", "w x q1", "w x q2", "w x retain", "w x q2 retain"] {
            let net = Net::new();
            let watcher = net.watcher();
            net.join(hello(version, "c").will(will)).cut();
            assert_eq!(watcher.messages(), [will]);
            let later = net.subscriber(hello(V5, "later"), "w", 2).messages();
            assert_eq!(later, Vec::from_iter(will.ends_with("retain").then_some(will)));
        }
    }
}

#[test]
fn a_will_may_be_binary_or_empty_and_an_empty_one_clears_the_retained_value() {
    let net = Net::new();
    let watcher = net.watcher();
    net.publish("w old retain");
    for connect in [
        "10 15 00 04 4d 51 54 54 04 06 00 3c 00 01 63 00 01 77 00 03 0a 00 ff",
        "10 12 00 04 4d 51 54 54 04 26 00 3c 00 01 63 00 01 77 00 00",
    ] {
        let peer = net.open(V3_1_1);
        peer.send(connect);
        peer.cut();
    }
    assert_eq!(watcher.messages(), ["w old retain", r"w \n\x00\xff", "w - retain"]);
    assert_eq!(net.counters().retained_messages, 0);
}

#[test]
fn a_will_keeps_its_properties_in_order_but_not_its_delay() {
    let net = Net::new();
    let (watcher, peer) = (net.watcher(), net.open(V5));
    let before = "26 00 01 6b 00 01 32  01 01  03 00 01 63";
    let after = "08 00 01 72  09 00 01 ff  26 00 01 6b 00 01 31";
    peer.say(&format!(
        "10 00 04 4d 51 54 54 05 06 00 00 00 00 01 63 21 {before} 18 00 00 00 00 {after} 00 01 77 00 01 78"
    ));
    peer.cut();
    watcher.hear([&format!("30 00 01 77 1c {before} {after} 78")]);
}

#[test]
fn a_wills_expiry_starts_when_it_is_published() {
    let net = Net::new();
    let peer = net.join(hello(V5, "c").lasting().delayed_will(message("w x retain expiry=10"), 30));
    net.wait(100);
    peer.cut();
    net.wait(34);
    assert_eq!(net.watcher().messages(), ["w x retain expiry=6"]);
}

#[test]
fn a_will_goes_at_its_delay_or_the_sessions_end_whichever_is_first() {
    for (delay, expiry, at) in [
        (0, 0, 0),
        (0, 30, 0),
        (30, 0, 0),
        (10, 30, 10),
        (30, 10, 10),
        (30, 30, 30),
        (30, u32::MAX, 30),
    ] {
        let net = Net::new();
        let (watcher, peer) = (net.watcher(), net.join(delayed(delay, expiry)));
        net.wait(100);
        peer.cut();
        assert_eq!(arrivals(&net, &watcher), [at], "delay {delay}, expiry {expiry}");
    }
}

#[test]
fn only_resuming_the_session_within_the_delay_cancels_a_will() {
    // `None` is a takeover. Otherwise the link is cut, and the client is away for that long.
    for away in [None, Some(0), Some(9), Some(10), Some(20)] {
        for (delay, expiry) in [0, 10, 30].into_iter().flat_map(|it| [(it, 0), (it, 10), (it, 30)])
        {
            for clean_start in [false, true] {
                let net = Net::new();
                let (watcher, old) = (net.watcher(), net.join(delayed(delay, expiry)));
                if let Some(away) = away {
                    old.cut();
                    net.wait(away.into());
                }
                let resumes = !clean_start && away.unwrap_or(0) < expiry;
                net.knock(hello(V5, "c").clean_start(clean_start)).expect_accepted(resumes);
                let is_cancelled = resumes && away.unwrap_or(0) < delay;
                assert_eq!(
                    arrivals(&net, &watcher),
                    Vec::from_iter((!is_cancelled).then_some(0)),
                    "away {away:?}, delay {delay}, expiry {expiry}, clean start {clean_start}"
                );
            }
        }
    }
}

#[test]
fn a_takeover_publishes_the_will_before_5_0() {
    for clean_start in [false, true] {
        let net = Net::new();
        let watcher = net.watcher();
        net.join(hello(V3_1_1, "c").lasting().will("w old"));
        let new = net.knock(hello(V3_1_1, "c").clean_start(clean_start).will("w new"));
        assert_eq!(watcher.messages(), ["w old"]);
        new.cut();
        assert_eq!(watcher.messages(), ["w new"]);
    }
}

#[test]
fn a_will_that_is_overdue_is_not_cancelled_because_the_timer_is_late() {
    let net = Net::new();
    let watcher = net.watcher();
    net.join(delayed(10, 60)).cut();
    net.jump_to(10);
    net.resume(hello(V5, "c").lasting());
    assert_eq!(watcher.messages(), ["w x"]);
}

#[test]
fn a_refused_login_cancels_no_will() {
    let net = Net::new();
    let watcher = net.watcher();
    net.join(delayed(10, 60)).cut();
    net.rule("c", Verdict::DENY);
    net.knock(hello(V5, "c").lasting()).expect_refused(0x87);
    assert_eq!(arrivals(&net, &watcher), [10]);
}

#[test]
fn an_expiry_shortened_at_disconnect_brings_the_will_forward() {
    let net = Net::new();
    let watcher = net.watcher();
    net.join(delayed(30, 60)).send("e0 07 04 05 11 00 00 00 05");
    assert_eq!(arrivals(&net, &watcher), [5]);
}

#[test]
fn a_session_gets_its_own_will_unless_it_asked_for_no_local() {
    for (options, expected) in [(1, &["w x q1"][..]), (1 | NO_LOCAL, &[])] {
        let net = Net::new();
        net.subscriber(hello(V5, "c").lasting().will("w x q1"), "w", options).cut();
        assert_eq!(net.resume(hello(V5, "c").lasting()).messages(), expected);
    }
}
