//! Enhanced authentication and re-authentication.

use mqtt_machine::Broker;
use mqtt_machine::broker::AllowEveryone;
use mqtt_machine::broker::AuthVerdict::{self, Accept, Challenge, Deny, Later};

use crate::harness::*;

/// The method "m", as a property.
const METHOD: &str = "15 00 01 6d";

fn auth(reason: u8, data: char) -> String {
    format!("f0 {reason:02x} 08 {METHOD} 16 00 01 {:02x}", data as u8)
}

/// A peer that has sent a CONNECT with the method, to a policy that will give these verdicts.
fn knock<const N: usize>(net: &Net, verdicts: [AuthVerdict; N]) -> Peer<'_> {
    net.rules().auth.extend(verdicts);
    let peer = net.open(V5);
    peer.say(&format!("10 00 04 4d 51 54 54 05 02 00 00 08 {METHOD} 16 00 01 31 00 01 63"));
    peer
}

fn logged_in<const N: usize>(net: &Net, verdicts: [AuthVerdict; N]) -> Peer<'_> {
    let peer = knock(net, [Accept("".into())]);
    peer.expect_accepted(false);
    net.rules().auth.extend(verdicts);
    peer
}

#[test]
fn challenges_go_back_and_forth_until_a_connack_that_names_the_method() {
    let net = Net::new();
    let peer = knock(&net, [Challenge("a".into()), Challenge("b".into()), Accept("c".into())]);
    for (challenge, reply) in [('a', '2'), ('b', '3')] {
        peer.hear([&auth(0x18, challenge)]);
        peer.say(&auth(0x18, reply));
    }
    let connack = peer.expect_accepted(false);
    let properties = connack.packet().properties();
    assert_eq!(properties.authentication_method().unwrap(), "m");
    assert_eq!(properties.authentication_data().unwrap().as_bytes(), b"c");
    assert_eq!(net.rules().asked, ["m 1", "m 2", "m 3", "c logs in as c"]);
}

#[test]
fn by_default_no_method_is_known() {
    let (config, now) = (Config::new(WhenFull::Refuse), Instant::ZERO);
    let mut broker = Broker::new(config, AllowEveryone, Seed::new([0; 16])).unwrap();
    let (id, mut sent) = (broker.handle_open(now).unwrap(), Vec::new());
    broker.handle_input(
        now,
        id,
        &hex(&format!("10 12 00 04 4d 51 54 54 05 02 00 00 04 {METHOD} 00 01 63")),
    );
    broker.poll_transmit(now, id).unwrap().write(&mut sent);
    assert_eq!((sent, broker.is_open(id)), (hex("20 03 00 8c 00"), false));
}

#[test]
fn authentication_can_be_refused_at_any_step_and_the_login_after_it() {
    let net = Net::new();
    let owner = net.connect(V5, "c");
    let peer = knock(&net, [Challenge("a".into()), Deny(ReasonCode::BadUserNameOrPassword)]);
    peer.hear([&auth(0x18, 'a')]);
    peer.say(&auth(0x18, '2'));
    peer.expect_refused(0x86);
    net.rule("c", Verdict::DENY);
    knock(&net, [Accept("".into())]).expect_refused(0x87);
    owner.expect_alive();
}

#[test]
fn only_a_reply_with_the_same_method_may_follow_a_challenge() {
    for (reply, code) in [
        ("c0", 0x82),
        ("30 00 01 74 00", 0x82),
        (&auth(0x19, '2'), 0x82),
        (&auth(0x00, '2'), 0x82),
        ("f0", 0x82),
        ("f0 18 00", 0x82),
        ("f0 18 04 15 00 01 6e", 0x82),
    ] {
        println!("{reply}");
        let net = Net::new();
        let peer = knock(&net, [Challenge("a".into())]);
        peer.hear([&auth(0x18, 'a')]);
        peer.say(reply);
        peer.expect_refused(code);
    }
}

#[test]
fn a_client_may_give_up_and_must_finish_by_the_connect_deadline() {
    let net = Net::new();
    let [quitter, dawdler] = [(); 2].map(|()| knock(&net, [Challenge("a".into())]));
    [&quitter, &dawdler].iter().for_each(|peer| peer.hear([&auth(0x18, 'a')]));
    quitter.send("e0 00");
    quitter.expect_closed_silently();
    net.wait(10);
    dawdler.expect_closed_silently();
}

#[test]
fn a_step_can_be_decided_later_and_can_name_the_user() {
    let net = Net::new();
    let peer = knock(&net, [Later]);
    let question = net.rules().open[0];
    net.resolve(Verdict::Allow);
    peer.expect("");
    net.broker().identify(question.connection(), "proved".try_into().unwrap());
    net.broker().resolve_auth(net.now(), question, Accept("".into()));
    peer.expect_accepted(false);
    assert_eq!(net.rules().asked, ["m 1", "proved logs in as c"]);
}

#[test]
fn other_packets_go_on_during_a_re_authentication_and_it_can_be_repeated() {
    let net = Net::new();
    let peer = logged_in(&net, [Challenge("a".into()), Accept("b".into()), Accept("".into())]);
    peer.say(&auth(0x19, '2'));
    peer.hear([&auth(0x18, 'a')]);
    assert_eq!(peer.publish("t x q1"), Some(0x10));
    peer.say(&auth(0x18, '3'));
    peer.say(&auth(0x19, '4'));
    peer.hear([&auth(0x00, 'b'), &format!("f0 00 04 {METHOD}")]);
}

#[test]
fn a_failed_re_authentication_disconnects() {
    for reason in [ReasonCode::NotAuthorized, ReasonCode::BadUserNameOrPassword] {
        let net = Net::new();
        let peer = logged_in(&net, [Deny(reason)]);
        peer.say(&auth(0x19, '2'));
        peer.expect_closed(0x87);
    }
}

#[test]
fn a_re_authentication_starts_with_0x19_and_the_same_method() {
    for packet in [&auth(0x18, '2'), "f0 19 04 15 00 01 6e", "f0 19 00"] {
        println!("{packet}");
        let net = Net::new();
        let peer = logged_in(&net, []);
        peer.say(packet);
        peer.expect_closed(0x82);
    }
}

#[test]
fn a_challenge_too_large_for_the_client_is_not_sent() {
    let net = Net::new();
    net.rules().auth.push_back(Challenge([0; 30].into()));
    let method = Property::AuthenticationMethod("m".try_into().unwrap());
    net.knock(hello(V5, "c").max_packet_size(30).with(method)).expect_refused(0x95);
}
