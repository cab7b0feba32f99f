//! Subscribing, unsubscribing, and subscribing again.

use mqtt_machine::packet::SubscriptionOptions as Options;

use crate::story::*;

fn filters(story: &Story) -> Vec<String> {
    story.subscriptions().map(|it| it.filter.as_str().into()).collect()
}

/// Subscribed to `t`, with packet id 1.
fn subscribed(config: Config) -> Story {
    let suback = if config.version == V5 { "90 04 00 01 00 01" } else { "90 03 00 01 01" };
    let mut story = Story::online(config);
    story.subscribe_to("t").unwrap();
    story.output();
    story.hears(suback);
    story.events();
    story
}

#[test]
fn each_filter_has_its_own_options_and_its_own_result() {
    let mut story = Story::online(clean(V5));
    let roles = [
        ("a", Options::DASHBOARD),
        ("b", Options::CHAT),
        ("c", Options::ALERTING),
        ("d", Options::DEVICE),
        ("e", Options::BRIDGE),
    ];
    let roles = roles.map(|(filter, options)| Subscription::new(filter, options).unwrap());
    let ticket = story.subscribe(&roles).unwrap();
    story.says("82 17 00 01 00  00 01 61 01  00 01 62 05  00 01 63 21  00 01 64 11  00 01 65 0e");
    story.hears("90 08 00 01 00  01 00 87 01 02");
    let [low, mid, high] = [QoS::AtMostOnce, QoS::AtLeastOnce, QoS::ExactlyOnce].map(Ok);
    let results = vec![mid, low, Err(Refused(ReasonCode::NotAuthorized)), mid, high];
    assert_eq!(story.events(), [Event::Subscribed { ticket, results }]);
    assert_eq!(filters(&story), ["a", "b", "d", "e"]);
    assert!(story.is_connected());
}

#[test]
fn a_3_1_1_failure_code_is_a_refusal() {
    let mut story = Story::online(clean(V3_1_1));
    let ticket = story.subscribe_to("t").unwrap();
    story.output();
    story.hears("90 03 00 01 80");
    let results = vec![Err(Refused(ReasonCode::UnspecifiedError))];
    assert_eq!(story.events(), [Event::Subscribed { ticket, results }]);
}

#[test]
fn options_beyond_qos_are_an_error_before_5_0_and_never_dropped() {
    let mut story = Story::online(clean(V3_1_1));
    for options in [Options::CHAT, Options::ALERTING, Options::DEVICE, Options::BRIDGE] {
        assert!(story.subscribe(&[Subscription::new("t", options).unwrap()]).is_err());
    }
    story.is_silent();
}

#[test]
fn an_empty_request_and_no_local_on_a_shared_filter_are_never_sent() {
    let mut story = Story::online(clean(V5));
    let filter = TopicFilter::new("$share/g/t").unwrap();
    assert!(story.subscribe(&[Subscription { filter, options: Options::CHAT }]).is_err());
    assert!(story.subscribe(&[]).is_err() && story.unsubscribe(&[]).is_err());
    story.is_silent();
}

#[test]
fn a_message_that_comes_before_the_suback_is_delivered() {
    let mut story = Story::online(clean(V3_1_1));
    story.subscribe_to("t").unwrap();
    story.output();
    story.hears("31 04 00 01 74 78  90 03 00 01 01");
    let [Event::Message(first), Event::Subscribed { .. }] = &story.events()[..] else { panic!() };
    assert_eq!(first.message, message(0, "x").with_retain(true));
}

#[test]
fn a_subscription_id_is_sent_and_kept_for_subscribing_again() {
    let (mut story, mut id) = (Story::online(clean(V5)), PropertiesBuf::new(Vec::new()));
    id.subscription_id(200).unwrap();
    let subscription = Subscription::new("t", Options::CHAT).unwrap();
    story.subscribe_with(&[subscription], id.as_properties()).unwrap();
    story.says("82 0a 00 01 03 0b c8 01 00 01 74 05");
    story.hears("90 04 00 01 00 00");
    story.cut();
    story.connect(false);
    story.says("82 0a 00 02 03 0b c8 01 00 01 74 05");
}

#[test]
fn subscribing_again_replaces_the_options() {
    let mut story = subscribed(clean(V5));
    let bridge = Subscription::new("t", Options::BRIDGE).unwrap();
    story.subscribe(&[bridge]).unwrap();
    story.output();
    story.hears("90 04 00 02 00 02");
    assert_eq!(story.subscriptions().collect::<Vec<_>>(), [bridge]);
}

#[test]
fn unsubscribing_ends_a_subscription_for_good() {
    let mut story = subscribed(clean(V3_1_1));
    let ticket = story.unsubscribe(&[TopicFilter::new("t").unwrap()]).unwrap();
    story.says("a2 05 00 02 00 01 74");
    story.hears("b0 02 00 02");
    let results = vec![Ok(ReasonCode::Success)];
    assert_eq!(story.events(), [Event::Unsubscribed { ticket, results }]);
    story.cut();
    story.connect(false);
    story.is_silent();
}

#[test]
fn no_subscription_existed_is_a_success_and_a_refusal_keeps_the_subscription() {
    let mut story = subscribed(clean(V5));
    story.spend_ids(4);
    for (filter, unsuback, result) in [
        ("u", "b0 04 00 06 00 11", Ok(ReasonCode::NoSubscriptionExisted)),
        ("t", "b0 04 00 07 00 87", Err(Refused(ReasonCode::NotAuthorized))),
    ] {
        let ticket = story.unsubscribe(&[TopicFilter::new(filter).unwrap()]).unwrap();
        story.output();
        story.hears(unsuback);
        assert_eq!(story.events(), [Event::Unsubscribed { ticket, results: vec![result] }]);
    }
    assert_eq!(filters(&story), ["t"]);
}

#[test]
fn requests_that_are_open_when_the_link_drops_are_made_anew_in_order() {
    let mut story = Story::online(lasting(V3_1_1));
    story.spend_ids(3);
    let ticket = story.subscribe_to("t").unwrap();
    story.says("82 06 00 04 00 01 74 01");
    story.unsubscribe(&[TopicFilter::new("u").unwrap()]).unwrap();
    story.output();
    story.resume();
    story.says("82 06 00 06 00 01 74 01  a2 05 00 07 00 01 75");
    story.hears("90 03 00 06 01");
    assert_eq!(story.events(), [Event::Subscribed { ticket, results: vec![Ok(QoS::AtLeastOnce)] }]);
}

#[test]
fn a_resumed_session_is_not_subscribed_again() {
    let mut story = subscribed(lasting(V5));
    story.resume();
    story.is_silent();
}

#[test]
fn subscribing_again_goes_on_after_another_cut_until_it_is_answered() {
    let mut story = subscribed(lasting(V3_1_1));
    story.cut();
    story.connect(false);
    story.says("82 06 00 02 00 01 74 01");
    story.resume();
    story.says("82 06 00 03 00 01 74 01");
    story.hears("90 03 00 03 01");
    story.resume();
    story.is_silent();
}

#[test]
fn a_subscription_that_cannot_be_made_again_is_reported_and_forgotten() {
    let mut story = subscribed(lasting(V5));
    story.cut();
    story.connect(false);
    story.output();
    story.hears("90 04 00 02 00 87");
    let result = Err(Refused(ReasonCode::NotAuthorized));
    assert_eq!(story.events(), [Event::Resubscribed { filter: "t".into(), result }]);
    assert_eq!(story.subscriptions().count(), 0);
}

#[test]
fn a_subscription_that_ends_every_connection_is_given_up() {
    let mut story = Story::online(lasting(V3_1_1));
    let ticket = story.subscribe_to("t").unwrap();
    for _ in 0..32 {
        assert_eq!(story.output()[0], 0x82);
        story.resume();
    }
    story.is_silent();
    assert_eq!(story.events(), [Event::Subscribed { ticket, results: vec![Err(Abandoned)] }]);
}

#[test]
fn an_answer_that_does_not_fit_its_request_is_a_violation() {
    for answer in ["90 05 00 01 00 01 01", "b0 04 00 01 00 00", "40 02 00 01"] {
        let mut story = Story::online(lasting(V5));
        story.subscribe_to("t").unwrap();
        story.output();
        story.hears(answer);
        assert_eq!(story.objects("e0 02 82 00").kind(), ErrorKind::WrongAck(1));
        assert_eq!(story.events(), []);
    }
}

#[test]
fn waiting_requests_are_bounded() {
    let mut story = Story::offline(with(clean(V5), |it| it.queue.messages = 2000));
    let tickets: Vec<_> = (0..2000).map(|_| story.subscribe_to("t").unwrap()).collect();
    assert_eq!(story.subscribe_to("t"), Err(RequestError::Full));
    assert!(story.abandon(tickets[7]));
    assert!(story.subscribe_to("t").is_ok());
}

#[test]
fn a_subscription_that_the_new_connection_rules_out_is_reported_and_forgotten() {
    let mut story = Story::online(clean(V5));
    story.subscribe_to("#").unwrap();
    story.output();
    story.hears("90 04 00 01 00 01");
    story.events();
    story.cut();
    story.connect_with(false, "28 00");
    story.is_silent();
    let result = Err(Unsupported(ReasonCode::WildcardSubscriptionsNotSupported));
    assert_eq!(story.events(), [Event::Resubscribed { filter: "#".into(), result }]);
    assert_eq!(story.subscriptions().count(), 0);
}
