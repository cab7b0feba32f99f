//! CONNECT, the wait for CONNACK, and what its answers mean.

use crate::story::*;

fn connect_frame(story: &mut Story, version: Version) -> Frame {
    let mut bytes = story.open().as_slice().into();
    mqtt_machine::Decoder::new(version).decode_frame(&mut bytes).unwrap().unwrap()
}

#[test]
fn connect_is_the_first_packet_and_nothing_follows_before_connack() {
    let mut story = Story::offline(Config::new(V3_1_1, "demo-a1b2"));
    story.try_publish(message_to("a/b", 0, "ok")).unwrap();
    story.is_silent();
    assert_bytes(
        &story.open(),
        "10 15 00 04 4D 51 54 54 04 02 00 3C 00 09 64 65 6D 6F 2D 61 31 62 32",
    );
    assert!(story.is_open() && !story.is_connected());
    story.hears("20 02 00 00");
    assert_eq!(story.session(), SessionStatus::New);
    story.says("30 07 00 03 61 2F 62 6F 6B");
}

#[test]
fn connect_is_sent_once_however_long_the_answer_takes() {
    let mut story = Story::offline(with(clean(V5), |it| it.keep_alive = secs(5)));
    story.open();
    story.wait(secs(29));
    story.is_silent();
}

#[test]
fn an_mqtt_3_1_client_names_its_own_protocol() {
    let connect = Story::offline(clean(V3_1)).open();
    assert_bytes(&connect, "10 0f 00 06 4d 51 49 73 64 70 03 02 00 3c 00 01 63");
}

#[test]
fn credentials_can_change_between_connections() {
    let login = Credentials::password("u", "p");
    let mut story = Story::offline(with(clean(V3_1_1), |it| it.credentials = login));
    assert_bytes(&story.open(), "10 13 00 04 4d 51 54 54 04 c2 00 3c 00 01 63 00 01 75 00 01 70");
    story.set_credentials(Credentials::password("u", "q")).unwrap();
    assert!(story.set_credentials(Credentials::enhanced("m", None)).is_err());
    assert_bytes(&story.open(), "10 13 00 04 4d 51 54 54 04 c2 00 3c 00 01 63 00 01 75 00 01 71");
}

#[test]
fn a_will_goes_out_with_its_qos_retain_flag_and_delay() {
    let mut story = Story::offline(with(clean(V5), |it| {
        it.will = Some(message_to("w", 1, "x").with_retain(true));
        (it.will_delay, it.topic_alias_maximum) = (secs(30), 0);
    }));
    let connect =
        "10 1a 00 04 4d 51 54 54 05 2e 00 3c 00 00 01 63 05 18 00 00 00 1e 00 01 77 00 01 78";
    assert_bytes(&story.open(), connect);
    story.set_will(None).unwrap();
    assert_bytes(&story.open(), "10 0e 00 04 4d 51 54 54 05 02 00 3c 00 00 01 63");
}

#[test]
fn a_lasting_session_states_its_lifetime_in_5_0() {
    let day = with(clean(V5), |it| it.session = SessionMode::Lasting(secs(86_400)));
    let connect = "10 16 00 04 4d 51 54 54 05 00 00 3c 08 11 00 01 51 80 22 00 40 00 01 63";
    assert_bytes(&Story::offline(day).open(), connect);

    let for_ever = with(clean(V5), |it| it.session = SessionMode::Lasting(Duration::MAX));
    let connect = connect_frame(&mut Story::offline(for_ever), V5);
    assert_eq!(connect.packet().properties().session_expiry(), Some(u32::MAX));

    let none = with(clean(V5), |it| it.session = SessionMode::Lasting(Duration::ZERO));
    assert!(matches!(Client::new(none), Err(ConfigError::Setting { setting: "session", .. })));
}

#[test]
fn options_that_need_5_0_are_an_error_before_it() {
    let changes: [fn(&mut Config); 9] = [
        |it| it.session = SessionMode::Replace(secs(1)),
        |it| (it.will, it.will_delay) = (Some(message(0, "")), secs(1)),
        |it| it.will = Some(message(0, "").with_expiry(secs(1))),
        |it| it.receive_maximum = 5,
        |it| it.topic_alias_maximum = 5,
        |it| it.request_response_information = true,
        |it| it.user_properties.push(("k".into(), "v".into())),
        |it| it.credentials = Credentials::enhanced("m", None),
        |it| it.credentials.password = Some(vec![0xff]),
    ];
    for (index, change) in changes.into_iter().enumerate() {
        assert!(Client::new(with(clean(V5), change)).is_ok(), "{index}");
        assert!(Client::new(with(clean(V3_1_1), change)).is_err(), "{index}");
    }
}

#[test]
fn settings_out_of_range_are_named() {
    let named = |change: fn(&mut Config)| match with(clean(V5), change).validate() {
        Err(ConfigError::Setting { setting, .. }) => setting,
        other => panic!("{other:?}"),
    };
    assert_eq!(named(|it| it.keep_alive = secs(65_536)), "keep_alive");
    assert_eq!(named(|it| it.connect_timeout = Duration::ZERO), "connect_timeout");
    assert_eq!(named(|it| it.receive_maximum = 0), "receive_maximum");
    assert_eq!(named(|it| it.max_packet_size = 0), "max_packet_size");
    assert_eq!(named(|it| it.queue.messages = 0), "queue");
    assert_eq!(named(|it| it.will_delay = secs(1)), "will_delay");
}

#[test]
fn an_empty_client_id_needs_a_clean_session_in_3_1_1() {
    let connect = Story::offline(Config::new(V3_1_1, "")).open();
    assert_bytes(&connect, "10 0c 00 04 4d 51 54 54 04 02 00 3c 00 00");
    let refusal = Client::new(with(lasting(V3_1_1), |it| it.client_id.clear()));
    assert!(matches!(refusal, Err(ConfigError::Setting { setting: "client_id", .. })));
}

#[test]
fn an_assigned_client_id_is_kept_for_the_next_connect() {
    let mut story = Story::offline(with(lasting(V5), |it| it.client_id.clear()));
    assert!(story.open().ends_with(&[0, 0]));
    story.hears("20 08 00 00 05 12 00 02 61 31");
    assert_eq!(story.client_id(), "a1");
    assert!(story.open().ends_with(&hex("00 02 61 31")));
}

#[test]
fn a_5_0_server_that_assigns_no_id_breaks_the_protocol() {
    let mut story = Story::offline(Config::new(V5, ""));
    story.open();
    story.hears("20 03 00 00 00");
    assert_eq!(story.objects("e0 02 82 00").kind(), ErrorKind::MissingProperty);
}

#[test]
fn connack_is_due_by_a_deadline() {
    let mut story = Story::offline(clean(V5));
    story.wait(secs(100));
    story.open();
    assert_eq!(story.poll_timeout(), Some(Instant::from_secs(130)));
    story.wait(secs(30));
    assert_eq!(story.closed(), CloseCause::ConnectTimeout);
    assert_eq!((story.is_open(), story.poll_timeout()), (false, None));
}

#[test]
fn a_refusal_is_read_from_its_own_versions_table() {
    for (version, connack, expected) in [
        (V3_1_1, "20 02 00 05", ReasonCode::NotAuthorized),
        (V3_1_1, "20 02 00 02", ReasonCode::ClientIdNotValid),
        (V5, "20 03 00 86 00", ReasonCode::BadUserNameOrPassword),
    ] {
        let mut story = Story::offline(clean(version));
        story.publish(1, "A");
        story.open();
        story.hears(connack);
        assert!(matches!(story.closed(), CloseCause::Refused { reason, .. } if reason == expected));
        story.is_silent();
        assert_eq!((story.is_open(), story.pending().count()), (false, 1));
    }
}

#[test]
fn an_older_versions_connack_is_reported_as_that() {
    for code in [0x01, 0x84, 0x00] {
        let mut story = Story::offline(clean(V5));
        story.open();
        story.hears("20 02 00");
        story.hears(&format!("{code:02x}"));
        assert_eq!(story.closed(), CloseCause::OlderVersion { code });
        story.is_silent();
        assert_eq!(story.open()[8], 5, "no silent downgrade");
    }
}

#[test]
fn a_redirection_names_the_other_server() {
    let mut story = Story::offline(clean(V5));
    story.open();
    story.hears("20 07 00 9c 04 1c 00 01 62");
    assert_eq!(story.closed().server_reference().unwrap(), "b");
    story.connect(false);
    story.hears("e0 06 9d 04 1c 00 01 63");
    assert_eq!(story.closed().server_reference().unwrap(), "c");
}

#[test]
fn response_information_is_asked_for_and_handed_over() {
    let mut story = Story::offline(with(clean(V5), |it| it.request_response_information = true));
    let connect = connect_frame(&mut story, V5);
    assert_eq!(connect.packet().properties().request_response_information(), Some(true));
    story.hears("20 07 00 00 04 1a 00 01 72");
    let [Event::Connected { connack, .. }] = &story.events()[..] else { panic!() };
    assert_eq!(connack.packet().properties().response_information().unwrap(), "r");
}

#[test]
fn the_servers_first_packet_must_be_connack() {
    let mut story = Story::offline(clean(V5));
    story.open();
    story.hears("30 05 00 01 74 00 78");
    assert_eq!(story.objects("e0 02 82 00").kind(), ErrorKind::ExpectedConnAck);
    assert_eq!(story.events(), []);
}

#[test]
fn a_second_connack_is_a_protocol_error() {
    let mut story = Story::online(clean(V5));
    story.hears("20 03 00 00 00");
    assert_eq!(story.objects("e0 02 82 00").kind(), ErrorKind::OutOfTurn);
}

#[test]
fn half_a_packet_does_not_outlive_its_connection() {
    let mut story = Story::online(lasting(V3_1_1));
    story.hears("30 05 00 01");
    story.resume();
    story.hears("30 04 00 01 74 78");
    assert_eq!(story.payloads(), ["x"]);
}

#[test]
fn debug_output_shows_no_secret() {
    let mut config = with(clean(V5), |it| it.credentials = Credentials::password("u", "hunter2"));
    config.credentials.auth_method = Some("m".into());
    config.credentials.auth_data = Some("hunter2".into());
    let mut story = Story::offline(config.clone());
    let now = story.now;
    story.handle_open(now);
    let connect = format!("{:?}", story.poll_transmit(now).unwrap());
    story.hears("f0 10 18 0e 15 00 01 6d 16 00 07 68 75 6e 74 65 72 32");
    story.hears("20 11 00 00 0e 15 00 01 6d 16 00 07 68 75 6e 74 65 72 32");
    let shown = format!("{config:?} {connect} {:?} {:?}", story.events(), *story);
    assert!(shown.contains("Challenge") && shown.contains("Connected"), "{shown}");
    assert!(!shown.contains("hunter2") && !shown.contains("104, 117"), "{shown}");
}
