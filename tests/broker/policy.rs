//! Who may do what, decided at once or later.

use crate::harness::*;

const EAGER: &str =
    "10 0d 00 04 4d 51 54 54 04 02 00 3c 00 01 63 82 06 00 01 00 01 74 00 30 04 00 01 74 78";

#[test]
fn a_refused_login_gets_the_nearest_code_that_its_version_has() {
    use ReasonCode::*;
    for (reason, old, new) in [
        (ClientIdNotValid, Some(0x02), 0x85),
        (ServerUnavailable, Some(0x03), 0x88),
        (BadUserNameOrPassword, Some(0x04), 0x86),
        (NotAuthorized, Some(0x05), 0x87),
        (Banned, Some(0x05), 0x8a),
        (ServerMoved, Some(0x03), 0x9d),
        (ImplementationSpecificError, None, 0x83),
        (Success, Some(0x05), 0x87),
        (KeepAliveTimeout, Some(0x05), 0x87),
    ] {
        let net = Net::new();
        // A refusal says that no session is present, even if one is.
        net.join(hello(V5, "c").lasting()).cut();
        net.rule("c", Verdict::Deny(reason));
        net.knock(hello(V5, "c").lasting()).expect_refused(new);
        let peer = net.knock(hello(V3_1_1, "c").lasting());
        old.map_or_else(|| peer.expect_closed_silently(), |code| peer.expect_refused(code));
    }
}

#[test]
fn a_takeover_happens_only_once_the_login_and_its_will_are_accepted() {
    for subject in ["c", "w"] {
        let net = Net::new();
        let old = net.connect(V5, "c");
        net.rule(subject, Verdict::Later);
        let [refused, accepted] = [(); 2].map(|()| net.knock(hello(V5, "c").will("w x")));
        net.resolve(Verdict::DENY);
        refused.expect_refused(0x87);
        old.expect_alive();
        net.resolve(Verdict::Allow);
        accepted.expect_accepted(false);
        old.expect_closed(0x8e);
    }
}

#[test]
fn a_policy_can_keep_one_user_from_anothers_client_id() {
    let net = Net::new();
    net.rules().guards_sessions = true;
    let owner = net.join(hello(V5, "c").user("one").lasting());
    net.knock(hello(V5, "c").user("two")).expect_refused(0x85);
    owner.expect_alive();
    net.resume(hello(V5, "c").user("one").lasting());
}

#[test]
fn the_policy_is_asked_again_if_the_session_changed_hands_during_the_wait() {
    let net = Net::new();
    net.rules().guards_sessions = true;
    net.rule("c", Verdict::Later);
    let [first, second] = ["one", "two"].map(|user| net.knock(hello(V5, "c").user(user)));
    net.resolve(Verdict::Allow);
    net.resolve(Verdict::Allow);
    second.expect_refused(0x85);
    first.expect_accepted(false);
    first.expect_alive();
}

#[test]
fn a_login_that_is_decided_late_does_not_evict_a_newer_one() {
    let net = Net::new();
    net.rule("c", Verdict::Later);
    let stale = net.knock(hello(V5, "c"));
    net.rule("c", Verdict::Allow);
    let fresh = net.connect(V5, "c");
    net.resolve(Verdict::Allow);
    stale.expect_refused(0x80);
    fresh.expect_alive();
}

#[test]
fn the_policy_sees_the_user_name_or_the_one_that_the_host_gave() {
    let net = Net::new();
    let peer = net.subscriber(hello(V5, "a").user("said").will("w x"), "f", 0);
    peer.publish("t x");
    let proved = net.open(V3_1_1);
    net.broker().identify(proved.id, "proved".try_into().unwrap());
    proved.say("10 00 04 4d 51 54 54 04 82 00 00 00 01 62 00 01 75");
    assert_eq!(
        net.rules().asked,
        [
            "said logs in as a",
            "said publishes to w",
            "said subscribes to f",
            "said publishes to t",
            "proved logs in as b"
        ]
    );
}

#[test]
fn a_denied_message_gets_the_policys_code_if_an_acknowledgement_can_carry_it() {
    for (reason, code) in [
        (ReasonCode::PayloadFormatInvalid, 0x99),
        (ReasonCode::Banned, 0x87),
        (ReasonCode::NoMatchingSubscribers, 0x87),
    ] {
        let net = Net::new();
        let (watcher, peer) = (net.watcher(), net.connect(V5, "c"));
        net.rule("t", Verdict::Deny(reason));
        assert_eq!(
            ["t x retain", "t x q1", "t x q2"].map(|it| peer.publish(it)),
            [None, Some(code), Some(code)]
        );
        [peer, watcher].iter().for_each(Peer::expect_alive);
        assert_eq!((net.counters().refused, net.counters().retained_messages), (3, 0));
    }
}

#[test]
fn a_denied_publisher_before_5_0_is_closed() {
    for line in ["t x", "t x q1", "t x q2"] {
        let net = Net::new();
        let (watcher, peer) = (net.watcher(), net.connect(V3_1_1, "c"));
        net.rule("t", Verdict::DENY);
        peer.post(line);
        peer.expect_closed_silently();
        watcher.expect_alive();
    }
}

#[test]
fn a_denied_filter_gets_nothing_stored_or_live() {
    for (version, code) in [(V3_1_1, 0x80), (V5, 0x87)] {
        let net = Net::new();
        net.publish("t x retain");
        net.rule("t", Verdict::DENY);
        let peer = net.connect(version, "c");
        assert_eq!(peer.subscribe("t", 1), code);
        net.publish("t y");
        peer.expect_alive();
    }
}

#[test]
fn a_denied_filter_closes_a_3_1_client_which_has_no_code_for_it() {
    let net = Net::new();
    net.rule("t", Verdict::DENY);
    let peer = net.connect(V3_1, "c");
    peer.say("82 00 01 00 01 74 00");
    peer.expect_closed_silently();
}

#[test]
fn the_policy_can_hide_stored_and_live_messages_from_one_subscriber() {
    let net = Net::new();
    net.rules().hidden.push(("c", "s"));
    ["s 1 retain", "t 2 retain"].iter().for_each(|line| net.publish(line));
    let (peer, watcher) = (net.subscriber(hello(V5, "c"), "#", 0), net.watcher());
    ["s 3", "t 4"].iter().for_each(|line| net.publish(line));
    assert_eq!(peer.messages(), ["t 2 retain", "t 4"]);
    assert_eq!(watcher.messages().len(), 4);
}

#[test]
fn packets_behind_an_undecided_login_wait_and_take_effect_only_if_it_is_accepted() {
    for (verdict, answers, published) in [
        (Verdict::Allow, "20 02 00 00 90 03 00 01 00 30 04 00 01 74 78", 1),
        (Verdict::DENY, "20 02 00 05", 0),
    ] {
        let net = Net::new();
        net.rule("c", Verdict::Later);
        let (watcher, peer) = (net.watcher(), net.open(V3_1_1));
        peer.send(EAGER);
        peer.expect("");
        watcher.expect_alive();
        assert!(!net.broker().wants_input(peer.id));
        net.resolve(verdict);
        peer.expect(answers);
        assert_eq!(watcher.messages().len(), published);
    }
}

#[test]
fn an_undecided_message_holds_back_its_own_connection_in_order_and_no_other() {
    let net = Net::new();
    net.rule("s", Verdict::Later);
    let (watcher, peer) = (net.watcher(), net.connect(V5, "c"));
    ["s a q1", "s b q2", "t c q1"].iter().for_each(|line| peer.post(line));
    net.connect(V5, "other").publish("t d");
    peer.expect("");
    net.resolve(Verdict::Allow);
    peer.expect("40 02 00 01");
    net.resolve(Verdict::DENY);
    peer.expect("50 04 00 02 87 00 40 02 00 03");
    assert_eq!(watcher.messages(), ["t d", "s a q1", "t c q1"]);
}

#[test]
fn suback_waits_for_the_last_filter_in_whatever_order_they_are_decided() {
    let net = Net::new();
    ["a", "c"].iter().for_each(|filter| net.rule(filter, Verdict::Later));
    let peer = net.connect(V5, "s");
    peer.say("82 00 01 00  00 01 61 01  00 01 62 01  00 01 63 01");
    let last = net.rules().open.pop_back().unwrap();
    for verdict in [Verdict::Later, Verdict::DENY, Verdict::Allow] {
        net.broker().resolve(net.now(), last, verdict);
    }
    peer.expect("");
    net.resolve(Verdict::Allow);
    peer.hear(["90 00 01 00 01 01 87"]);
}

#[test]
fn an_answer_counts_only_for_its_own_question() {
    let net = Net::new();
    net.rule("s", Verdict::Later);
    let (watcher, peer) = (net.watcher(), net.connect(V5, "c"));
    ["s a", "s b"].iter().for_each(|line| peer.post(line));
    let first = net.rules().open[0];
    net.resolve(Verdict::Allow);
    net.broker().resolve(net.now(), first, Verdict::Allow);
    net.connect(V5, "c");
    net.resolve(Verdict::Allow);
    assert_eq!(watcher.messages(), ["s a"]);
}

#[test]
fn what_a_client_sent_before_hanging_up_is_still_decided() {
    let net = Net::new();
    net.rule("c", Verdict::Later);
    let (watcher, peer) = (net.watcher(), net.knock(hello(V5, "c").will("w x")));
    peer.post("t x");
    peer.leave();
    net.resolve(Verdict::Allow);
    assert_eq!(watcher.messages(), ["t x"]);
    assert_eq!(net.counters().connections, 1);
}

#[test]
fn input_held_for_a_decision_is_bounded() {
    let net = Net::with(|config| config.connection.max_held_bytes = 4);
    net.rule("c", Verdict::Later);
    let peer = net.knock(hello(V5, "c"));
    peer.send("c0 00 c0 00");
    assert!(peer.is_open());
    peer.send("c0");
    peer.expect_refused(0x97);
}

#[test]
fn a_decision_has_a_deadline_and_the_keep_alive_rests_meanwhile() {
    let net = Net::new();
    ["late", "s"].iter().for_each(|subject| net.rule(subject, Verdict::Later));
    let login = net.knock(hello(V5, "late"));
    let [answered, forgotten] = ["a", "b"].map(|id| net.join(hello(V5, id).keep_alive(2)));
    [&answered, &forgotten].iter().for_each(|peer| peer.post("s x"));
    net.wait(10);
    login.expect_refused(0x89);
    net.wait(19);
    (0..2).for_each(|_| net.resolve(Verdict::Allow));
    net.wait(1);
    forgotten.expect_closed(0x89);
    assert_eq!(forgotten.cause(), Some(CloseCause::DecisionTimeout));
    assert!(answered.is_open());
    net.wait(2);
    answered.expect_closed(0x8d);
}
