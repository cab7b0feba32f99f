//! The server's limits, announced or stated by the caller.

use crate::story::*;

#[track_caller]
fn objection(story: &mut Story, message: Message) -> ErrorKind {
    match story.try_publish(message.clone()) {
        Err(PublishError::Invalid(back, error)) if back == message => error.kind(),
        other => panic!("{other:?}"),
    }
}

#[test]
fn the_announced_limits_are_readable_and_end_with_their_connection() {
    let all = "21 00 05  27 00 00 01 00  22 00 07  24 00  25 00  28 00  29 00  2a 00  13 00 09";
    let mut story = Story::announced(all);
    let it = story.server_limits();
    assert_eq!((it.receive_maximum, it.max_packet_size, it.topic_alias_maximum), (5, 256, 7));
    assert_eq!((it.max_qos, story.keep_alive()), (QoS::AtMostOnce, secs(9)));
    assert!(!(it.retain || it.wildcards || it.subscription_ids || it.shared_subscriptions));
    story.cut();
    assert_eq!((story.server_limits(), story.keep_alive()), (clean(V5).server_limits, secs(60)));
}

#[test]
fn no_more_than_receive_maximum_messages_are_unacknowledged() {
    let mut story = Story::announced("21 00 02");
    for (qos, payload) in [(2, "A"), (1, "B"), (1, "C"), (1, "D")] {
        story.publish(qos, payload);
    }
    story.says("34 07 00 01 74 00 01 00 41  32 07 00 01 74 00 02 00 42");
    story.hears("50 02 00 01");
    story.says("62 02 00 01");
    story.hears("40 02 00 02");
    story.says("32 07 00 01 74 00 03 00 43");
    story.hears("70 03 00 01 92");
    story.says("32 07 00 01 74 00 04 00 44");
}

#[test]
fn a_full_window_delays_no_other_packet() {
    let mut story = Story::announced("21 00 01");
    story.publish(1, "A");
    story.publish(1, "B");
    story.output();
    story.subscribe_to("t").unwrap();
    story.says("82 07 00 02 00 00 01 74 01");
    story.hears("34 07 00 01 74 00 09 00 78");
    assert_eq!(story.payloads(), ["x"]);
    story.hears("62 02 00 09");
    story.wait(secs(60));
    story.says("50 02 00 09  70 02 00 09  c0 00");
}

#[test]
fn before_5_0_the_window_is_twenty() {
    let mut story = Story::online(clean(V3_1_1));
    (0..30).for_each(|_| _ = story.publish(1, "A"));
    assert_eq!(story.output().len(), 20 * 8);
}

#[test]
fn bytes_in_flight_are_bounded_like_the_queue() {
    let mut story = Story::online(with(clean(V3_1_1), |it| it.queue.bytes = 4));
    story.publish(1, "AAA");
    story.output();
    story.publish(1, "B");
    story.is_silent();
    story.hears("40 02 00 01");
    story.says("32 06 00 01 74 00 02 42");
}

#[test]
fn a_qos_above_the_servers_maximum_fails_locally() {
    let mut story = Story::announced("24 01 25 00");
    assert_eq!(
        objection(&mut story, message(2, "x")),
        ErrorKind::QoSNotSupported(QoS::AtLeastOnce)
    );
    story.publish(1, "x");
    story.says("32 07 00 01 74 00 01 00 78");
}

#[test]
fn retain_fails_locally_where_it_is_not_available() {
    let mut story = Story::announced("24 01 25 00");
    assert_eq!(
        objection(&mut story, message(0, "x").with_retain(true)),
        ErrorKind::RetainNotSupported
    );
    story.is_silent();
}

#[test]
fn no_packet_exceeds_the_servers_maximum_size() {
    let mut story = Story::announced("27 00 00 00 0c");
    let too_large = ErrorKind::PacketTooLarge { size: 13, limit: 12 };
    assert_eq!(objection(&mut story, message(1, "AAAAA")), too_large);
    assert!(
        matches!(story.subscribe_to("ttttt"), Err(RequestError::Invalid(it)) if it.kind() == too_large)
    );
    assert!(story.unsubscribe(&[TopicFilter::new("tttttt").unwrap()]).is_err());
    story.publish(1, "AAAA");
    story.says("32 0a 00 01 74 00 01 00 41×4");
}

#[test]
fn a_size_limit_that_no_acknowledgement_fits_ends_the_connection() {
    let mut story = Story::offline(clean(V5));
    story.open();
    story.hears("20 08 00 00 05 27 00 00 00 03");
    assert!(matches!(story.objects("").kind(), ErrorKind::PacketTooLarge { limit: 3, .. }));
}

#[test]
fn waiting_messages_are_checked_again_at_each_connack() {
    let mut story = Story::offline(clean(V5));
    let high = story.publish(2, "A");
    let retained = story.try_publish(message(0, "B").with_retain(true)).unwrap();
    let large = story.publish(0, &"C".repeat(20));
    story.publish(1, "D");
    story.connect_with(false, "24 01 25 00 27 00 00 00 10");
    let expected = [
        (high, Err(Unsupported(ReasonCode::QoSNotSupported))),
        (retained, Err(Unsupported(ReasonCode::RetainNotSupported))),
        (large, Err(Unsupported(ReasonCode::PacketTooLarge))),
    ];
    assert_eq!(story.outcomes(), expected);
    story.says("32 07 00 01 74 00 01 00 44");
}

#[test]
fn the_caller_can_state_limits_that_the_server_does_not_announce() {
    for version in [V3_1_1, V5] {
        let config = with(clean(version), |it| {
            (it.server_limits.max_qos, it.server_limits.max_packet_size) = (QoS::AtLeastOnce, 64);
        });
        assert!(Client::new(with(config.clone(), |it| it.will = Some(message(2, "")))).is_err());
        for mut story in [Story::offline(config.clone()), Story::online(config)] {
            assert!(matches!(objection(&mut story, message(2, "")), ErrorKind::QoSNotSupported(_)));
            let large = objection(&mut story, message(0, &"A".repeat(64)));
            assert!(matches!(large, ErrorKind::PacketTooLarge { limit: 64, .. }));
        }
    }
}

#[test]
fn the_tighter_of_a_stated_and_an_announced_limit_holds() {
    let mut story = Story::offline(with(clean(V5), |it| it.server_limits.receive_maximum = 5));
    for (announced, expected) in [("21 00 09", 5), ("21 00 02", 2)] {
        story.connect_with(false, announced);
        assert_eq!(story.server_limits().receive_maximum, expected);
    }
}

#[test]
fn subscription_features_that_the_server_lacks_fail_locally() {
    let mut story = Story::announced("28 00 29 00 2a 00");
    let mut id = PropertiesBuf::new(Vec::new());
    id.subscription_id(1).unwrap();
    let plain = [Subscription::new("t", QoS::AtMostOnce).unwrap()];
    for (request, expected) in [
        (story.subscribe_to("a/#"), ErrorKind::WildcardsNotSupported),
        (story.subscribe_to("$share/g/t"), ErrorKind::SharedSubscriptionsNotSupported),
        (story.subscribe_with(&plain, id.as_properties()), ErrorKind::SubscriptionIdsNotSupported),
    ] {
        assert!(matches!(request, Err(RequestError::Invalid(error)) if error.kind() == expected));
    }
    story.is_silent();
}

#[test]
fn a_waiting_subscription_is_checked_again_too() {
    let mut story = Story::offline(clean(V5));
    let ticket = story.subscribe_to("a/#").unwrap();
    story.connect_with(false, "28 00");
    story.is_silent();
    let results = vec![Err(Unsupported(ReasonCode::WildcardSubscriptionsNotSupported))];
    assert_eq!(story.events(), [Event::Subscribed { ticket, results }]);
}
