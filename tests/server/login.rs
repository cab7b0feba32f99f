//! CONNECT, CONNACK and enhanced authentication.

use mqtt_machine::packet::Disconnect;

use crate::host::*;

const BY_METHOD: &str = "15 00 01 6d";

fn properties(set: impl FnOnce(&mut PropertiesBuf<Vec<u8>>)) -> PropertiesBuf<Vec<u8>> {
    let mut properties = PropertiesBuf::new(Vec::new());
    set(&mut properties);
    properties
}

#[test]
fn each_version_is_accepted_in_its_own_words() {
    let announcing = "20 0e 00 00 0b  21 04 00  27 01 00 00 00  22 00 40";
    for (connect, connack) in [(V3_1, "20 02 00 00"), (V3_1_1, "20 02 00 00"), (V5, announcing)] {
        let mut host = Host::asked(Config::default(), connect);
        host.says("");
        host.admit();
        host.says(connack);
        assert_eq!(
            host.accept(Instant::ZERO, Properties::EMPTY).unwrap_err().kind(),
            ErrorKind::OutOfTurn
        );
    }
}

#[test]
fn features_that_are_turned_off_are_announced() {
    let mut host = Host::asked(
        config(|it| {
            it.limits = mqtt_machine::session::Limits::NONE;
            let it = &mut it.limits;
            (it.topic_alias_maximum, it.max_qos, it.retain) = (0, QoS::AtLeastOnce, false);
            (it.wildcards, it.shared_subscriptions, it.subscription_ids) = (false, false, false);
        }),
        V5,
    );
    host.admit();
    host.says("20 0d 00 00 0a  24 01  25 00  28 00  2a 00  29 00");
}

#[test]
fn the_first_packet_must_be_connect() {
    for packet in ["c0 00", "30 04 00 01 74 78", "e0 00"] {
        assert_eq!(Host::after(Config::default(), packet).objects(""), ErrorKind::ExpectedConnect);
    }
}

#[test]
fn a_second_connect_is_a_protocol_error() {
    for (connect, last) in [(V3_1_1, ""), (V5, "e0 02 82 00")] {
        let mut host = Host::serving(connect);
        host.hears(connect);
        assert_eq!(host.objects(last), ErrorKind::OutOfTurn);
    }
}

#[test]
fn an_unknown_level_gets_the_3_1_1_refusal_and_another_protocol_gets_nothing() {
    let mut host = Host::after(Config::default(), &V3_1_1.replace("54 04", "54 06"));
    assert_eq!(host.objects("20 02 00 01"), ErrorKind::UnsupportedLevel(6));
    let mut host = Host::after(config(|it| it.serve_v3_1 = false), V3_1);
    assert_eq!(host.objects("20 02 00 01"), ErrorKind::UnsupportedLevel(3));
    let mut host = Host::after(Config::default(), &V3_1_1.replace("4d", "4e"));
    assert_eq!(host.objects(""), ErrorKind::NotMqtt);
}

#[test]
fn a_malformed_connect_gets_a_connack_only_in_5_0() {
    for (connect, last) in [(V5, "20 03 00 81 00"), (V3_1_1, "")] {
        let reserved_flag = connect.replace("00 00 3c", "01 00 3c");
        assert_eq!(
            Host::after(Config::default(), &reserved_flag).objects(last),
            ErrorKind::ReservedBits(1)
        );
    }
}

#[test]
fn the_login_is_due_by_a_deadline_however_slowly_it_trickles_in() {
    for input in ["", "10 0d 00", V3_1_1] {
        let mut host = Host::after(Config::default(), "");
        host.wait(9);
        host.hears(input);
        host.wait(1);
        assert_eq!(host.ends(""), CloseCause::ConnectTimeout);
    }
}

#[test]
fn a_connect_over_its_own_size_limit_is_refused_from_its_header() {
    let kind = Host::after(Config::default(), "10 80 80 10").objects("");
    assert_eq!(kind, ErrorKind::PacketTooLarge { size: 262_148, limit: 262_144 });
}

#[test]
fn packets_behind_connect_wait_for_the_decision() {
    let early = format!("{V3_1_1}  c0 00  30 04 00 01 74 78");
    let mut host = Host::asked(Config::default(), &early);
    assert!(!host.wants_input() && host.events().is_empty());
    host.admit();
    host.says("20 02 00 00  d0 00");
    assert!(matches!(host.events()[..], [Event::Message(_)]));

    let mut host = Host::asked(Config::default(), &early);
    host.close(Instant::ZERO, ReasonCode::NotAuthorized);
    host.says("20 02 00 05");
    assert_eq!(host.events(), [Event::Closed(CloseCause::Refused(ReasonCode::NotAuthorized))]);
}

#[test]
fn input_that_waits_for_the_decision_is_bounded() {
    let mut host = Host::asked(config(|it| it.max_held_bytes = 100), V3_1_1);
    host.hears(&"c0 00 ".repeat(51));
    assert_eq!(host.ends("20 02 00 03"), CloseCause::Overrun);
}

#[test]
fn a_refusal_says_as_much_as_the_version_can() {
    use ReasonCode::*;
    for (connect, reason, connack) in [
        (V5, Banned, "20 03 00 8a 00"),
        (V5, Success, "20 03 00 80 00"),
        (V5, ServerShuttingDown, "20 03 00 88 00"),
        (V3_1_1, BadUserNameOrPassword, "20 02 00 04"),
        (V3_1_1, Banned, "20 02 00 05"),
        (V3_1_1, ServerBusy, "20 02 00 03"),
        (V3_1_1, UnspecifiedError, ""),
    ] {
        let mut host = Host::asked(Config::default(), connect);
        host.close(Instant::ZERO, reason);
        assert_eq!(host.ends(connack), CloseCause::Refused(reason));
    }
}

#[test]
fn a_redirection_names_the_other_server_if_the_client_takes_that_size() {
    let reference = properties(|it| _ = it.server_reference("b").unwrap());
    let moved =
        Disconnect { reason: ReasonCode::ServerMoved, properties: reference.as_properties() };
    for (limit, connack) in [("09", "20 07 00 9d 04 1c 00 01 62"), ("08", "20 03 00 9d 00")] {
        let mut host = Host::asked(Config::default(), &v5_with(&format!("27 00 00 00 {limit}")));
        host.close(Instant::ZERO, moved);
        host.ends(connack);
    }
}

#[test]
fn an_empty_client_id_needs_a_clean_session_in_3_1_1_and_an_assigned_id_in_5_0() {
    Host::serving("10 0c 00 04 4d 51 54 54 04 02 00 3c 00 00");
    Host::after(Config::default(), "10 0c 00 04 4d 51 54 54 04 00 00 3c 00 00")
        .objects("20 02 00 02");

    let unlimited = config(|it| {
        it.limits = mqtt_machine::session::Limits::NONE;
        it.limits.topic_alias_maximum = 0;
    });
    let mut host = Host::asked(unlimited, "10 0d 00 04 4d 51 54 54 05 00 00 3c 00 00 00");
    let refusal = host.accept(Instant::ZERO, Properties::EMPTY).unwrap_err();
    assert_eq!(refusal.kind(), ErrorKind::MissingProperty);
    let id = properties(|it| _ = it.assigned_client_id("a1").unwrap());
    host.accept(Instant::ZERO, id.as_properties()).unwrap();
    host.says("20 08 00 00 05 12 00 02 61 31");
}

#[test]
fn response_information_goes_only_to_a_client_that_asked_for_it() {
    let information = properties(|it| _ = it.response_information("r").unwrap());
    for (asked, is_sent) in [("", false), ("19 00", false), ("19 01", true)] {
        let mut host = Host::asked(Config::default(), &v5_with(asked));
        assert_eq!(host.accept(Instant::ZERO, information.as_properties()).is_ok(), is_sent);
    }
}

#[test]
fn a_keep_alive_that_the_host_announces_is_the_one_in_force() {
    let mut host = Host::asked(Config::default(), V5);
    let longer = properties(|it| _ = it.server_keep_alive(300).unwrap());
    host.accept(Instant::ZERO, longer.as_properties()).unwrap();
    assert_eq!(host.poll_timeout(), Some(Instant::from_secs(450)));
}

#[test]
fn a_will_beyond_the_limits_is_refused() {
    let retained_at_qos_2 = "10 14 00 04 4d 51 54 54 05 36 00 3c 00 00 01 63 00 00 01 77 00 00";
    Host::after(config(|it| it.limits.max_qos = QoS::AtLeastOnce), retained_at_qos_2)
        .objects("20 03 00 9b 00");
    Host::after(config(|it| it.limits.retain = false), retained_at_qos_2).objects("20 03 00 9a 00");
}

#[test]
fn enhanced_authentication_takes_turns_and_its_connack_names_the_method() {
    let mut host = Host::asked(Config::default(), &v5_with(BY_METHOD));
    host.challenge(b"s").unwrap();
    host.says("f0 0a 18 08 15 00 01 6d 16 00 01 73");
    assert!(
        host.challenge(b"s").is_err() && host.accept(Instant::ZERO, Properties::EMPTY).is_err()
    );
    host.hears("f0 0a 18 08 15 00 01 6d 16 00 01 63");
    assert_eq!(host.events(), [Event::Authenticate("c".into())]);
    assert!(host.reauthenticated(b"").is_err());
    host.admit();
    assert!(host.output().ends_with(&[0x15, 0, 1, b'm']));
}

#[test]
fn during_authentication_only_auth_by_the_same_method_is_taken() {
    for (packet, kind) in [
        ("c0 00", ErrorKind::OutOfTurn),
        ("f0 06 19 04 15 00 01 6d", ErrorKind::OutOfTurn),
        ("f0 06 18 04 15 00 01 6e", ErrorKind::WrongAuthenticationMethod),
    ] {
        let mut host = Host::asked(Config::default(), &v5_with(BY_METHOD));
        host.challenge(b"").unwrap();
        host.output();
        host.hears(packet);
        let Some(Event::Closed(CloseCause::Violation(error))) = host.poll_event() else { panic!() };
        assert_eq!(error.kind(), kind);
        host.says(&format!("20 03 00 {:02x} 00", error.reason_code().code()));
    }
}

#[test]
fn without_a_method_in_connect_there_is_no_auth_and_none_in_connack() {
    let mut host = Host::asked(Config::default(), V5);
    let method = properties(|it| _ = it.authentication_method("m").unwrap());
    assert!(
        host.challenge(b"").is_err() && host.accept(Instant::ZERO, method.as_properties()).is_err()
    );
    let mut host = Host::serving(V5);
    host.hears("f0 06 19 04 15 00 01 6d");
    assert_eq!(host.objects("e0 02 82 00"), ErrorKind::OutOfTurn);
}

#[test]
fn only_the_client_starts_a_reauthentication_and_other_packets_flow_meanwhile() {
    let mut host = Host::serving(&v5_with(BY_METHOD));
    assert!(host.challenge(b"").is_err() && host.reauthenticated(b"").is_err());
    host.hears("f0 06 19 04 15 00 01 6d  c0 00");
    assert_eq!(host.events(), [Event::Authenticate("".into())]);
    host.says("d0 00");
    host.reauthenticated(b"z").unwrap();
    host.says("f0 0a 00 08 15 00 01 6d 16 00 01 7a");
}

#[test]
fn settings_out_of_range_are_refused() {
    let changes: [fn(&mut Config); 6] = [
        |it| it.limits.receive_maximum = 0,
        |it| it.max_connect_size = 13,
        |it| it.connect_timeout = Duration::ZERO,
        |it| it.max_in_flight = 0,
        |it| it.max_keep_alive = Some(Duration::ZERO),
        |it| it.queue.bytes = 0,
    ];
    for change in changes {
        assert!(Connection::new(Instant::ZERO, config(change)).is_err());
    }
}
