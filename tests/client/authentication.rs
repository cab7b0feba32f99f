//! Enhanced authentication and re-authentication.

use crate::story::*;

const METHOD: &str = "15 00 01 6d";
/// AUTH "continue" by the method `m`, with the data `s`.
const CHALLENGE: &str = "f0 0a 18 08 15 00 01 6d 16 00 01 73";

fn enhanced() -> Story {
    let login = Credentials::enhanced("m", Some("a".into()));
    Story::offline(with(clean(V5), |it| (it.credentials, it.topic_alias_maximum) = (login, 0)))
}

fn logged_in() -> Story {
    let mut story = enhanced();
    story.connect_with(false, METHOD);
    story
}

#[test]
fn a_challenge_is_answered_with_continue_and_the_same_method() {
    let mut story = enhanced();
    let connect = "10 16 00 04 4d 51 54 54 05 02 00 3c 08 15 00 01 6d 16 00 01 61 00 01 63";
    assert_bytes(&story.open(), connect);
    story.hears(CHALLENGE);
    assert_eq!(story.events(), [Event::Challenge("s".into())]);
    story.authenticate(b"b").unwrap();
    story.says("f0 0a 18 08 15 00 01 6d 16 00 01 62");
    story.hears("20 07 00 00 04 15 00 01 6d");
    assert_eq!(story.session(), SessionStatus::New);
}

#[test]
fn only_auth_and_disconnect_are_sent_before_connack() {
    let mut story = enhanced();
    story.open();
    story.publish(0, "A");
    story.subscribe_to("t").unwrap();
    story.hears(CHALLENGE);
    story.authenticate(b"").unwrap();
    story.says("f0 06 18 04 15 00 01 6d");
    story.disconnect(Instant::ZERO, ReasonCode::Success).unwrap();
    story.says("e0 00");
}

#[test]
fn without_a_method_no_auth_is_sent_or_taken() {
    let mut story = Story::online(clean(V5));
    assert_eq!(story.authenticate(b"").unwrap_err().kind(), ErrorKind::OutOfTurn);
    assert_eq!(story.reauthenticate(b"").unwrap_err().kind(), ErrorKind::OutOfTurn);
    story.is_silent();
    story.hears(CHALLENGE);
    assert_eq!(story.objects("e0 02 82 00").kind(), ErrorKind::OutOfTurn);
}

#[test]
fn the_client_cannot_speak_out_of_turn() {
    let mut story = enhanced();
    story.open();
    assert!(story.authenticate(b"").is_err() && story.reauthenticate(b"").is_err());
    story.hears(CHALLENGE);
    assert!(story.authenticate(b"").is_ok() && story.authenticate(b"").is_err());
}

#[test]
fn the_server_must_keep_to_the_method_in_connect() {
    let (other_auth, other_connack) = ("f0 06 18 04 15 00 01 6e", "20 07 00 00 04 15 00 01 6e");
    for (mut story, answer) in [
        (enhanced(), other_auth),
        (enhanced(), other_connack),
        (enhanced(), "20 03 00 00 00"),
        (Story::offline(clean(V5)), other_connack),
    ] {
        story.open();
        story.hears(answer);
        assert!(!story.is_connected());
        let CloseCause::Violation { error, .. } = story.closed() else { panic!("{answer}") };
        assert_eq!(error.kind(), ErrorKind::WrongAuthenticationMethod);
    }
}

#[test]
fn only_connack_can_accept_a_login() {
    let mut story = enhanced();
    story.open();
    story.hears("f0 00");
    assert_eq!(story.objects("e0 02 82 00").kind(), ErrorKind::OutOfTurn);
}

#[test]
fn reauthentication_keeps_the_connections_method_while_messages_flow() {
    let mut story = logged_in();
    story.set_credentials(Credentials::enhanced("other", None)).unwrap();
    story.reauthenticate(b"r").unwrap();
    story.publish(0, "A");
    story.says("f0 0a 19 08 15 00 01 6d 16 00 01 72  30 05 00 01 74 00 41");
    story.outcomes();
    assert!(story.reauthenticate(b"r").is_err());
    story.hears(CHALLENGE);
    story.authenticate(b"b").unwrap();
    story.hears("f0 0a 00 08 15 00 01 6d 16 00 01 7a");
    assert_eq!(story.events(), [Event::Challenge("s".into()), Event::Reauthenticated("z".into())]);
    assert!(story.reauthenticate(b"again").is_ok());
}

#[test]
fn a_failed_reauthentication_closes_the_connection() {
    let mut story = logged_in();
    story.reauthenticate(b"r").unwrap();
    story.hears("e0 01 87");
    let cause = story.closed();
    assert!(matches!(cause, CloseCause::Disconnected { reason: ReasonCode::NotAuthorized, .. }));
    assert!(!story.is_open());
}

#[test]
fn a_server_cannot_start_a_reauthentication() {
    let mut story = logged_in();
    story.hears(CHALLENGE);
    assert_eq!(story.objects("e0 02 82 00").kind(), ErrorKind::OutOfTurn);
}
