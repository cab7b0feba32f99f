//! Messages in both directions, and the limits on them.

use mqtt_machine::wire::SubscriptionId;

use crate::host::*;

#[test]
fn a_message_is_acknowledged_only_when_the_host_has_taken_it_over() {
    let mut host = Host::serving(V3_1_1);
    host.hears("32 06 00 01 74 00 01 41");
    let first = host.receipt();
    host.hears("34 06 00 01 74 00 02 42");
    let second = host.receipt();
    host.ack(second, ReasonCode::Success).unwrap();
    host.says("");
    host.ack(first, ReasonCode::Success).unwrap();
    host.hears("3c 06 00 01 74 00 02 42  62 02 00 02");
    host.says("40 02 00 01  50 02 00 02  50 02 00 02  70 02 00 02");
    assert_eq!(host.events(), []);
    assert_eq!(host.ack(first, ReasonCode::Success), Err(AckError::Stale));
}

#[test]
fn a_5_0_publisher_is_told_the_reason() {
    let mut host = Host::serving(V5);
    for (reason, code) in
        [(ReasonCode::NoMatchingSubscribers, "10"), (ReasonCode::NotAuthorized, "87")]
    {
        host.hears("32 07 00 01 74 00 01 00 78");
        let receipt = host.receipt();
        assert!(matches!(host.ack(receipt, ReasonCode::ServerBusy), Err(AckError::Invalid(_))));
        host.ack(receipt, reason).unwrap();
        host.says(&format!("40 04 00 01 {code} 00"));
    }
}

#[test]
fn an_older_publisher_is_closed_so_that_nothing_refused_looks_accepted() {
    let mut host = Host::serving(V3_1_1);
    for (reason, puback) in
        [(ReasonCode::NoMatchingSubscribers, "40 02 00 01"), (ReasonCode::NotAuthorized, "")]
    {
        host.hears("32 06 00 01 74 00 01 78");
        let receipt = host.receipt();
        host.ack(receipt, reason).unwrap();
        host.says(puback);
    }
    assert_eq!(host.ends(""), CloseCause::Refused(ReasonCode::NotAuthorized));
}

#[test]
fn a_publish_beyond_a_limit_gets_that_limits_reason() {
    let tight = config(|it| {
        let it = &mut it.limits;
        (it.receive_maximum, it.max_packet_size, it.topic_alias_maximum) = (1, 32, 1);
        (it.max_qos, it.retain) = (QoS::AtLeastOnce, false);
    });
    for (packets, reason) in [
        ("32 06 00 01 74 00 01 00  32 06 00 01 74 00 02 00", "93"),
        ("30 07 00 01 74 03 23 00 02", "94"),
        ("30 07 00 01 74 03 23 00 00", "94"),
        ("30 1f", "95"),
        ("31 04 00 01 74 00", "9a"),
        ("34 06 00 01 74 00 01 00", "9b"),
        ("30 06 00 00 03 23 00 01", "82"), // an alias that was never set
        ("30 06 00 01 74 02 0b 01", "82"), // a subscription id
    ] {
        let mut host = Host::serving_with(tight.clone(), V5);
        host.hears(packets);
        host.objects(&format!("e0 02 {reason} 00"));
    }
}

#[test]
fn a_clients_alias_is_resolved_and_is_no_part_of_the_message() {
    let mut host = Host::serving(V5);
    host.hears("30 08 00 01 74 03 23 00 40 41  30 07 00 00 03 23 00 40 42");
    let [Event::Message(a), Event::Message(b)] = &host.events()[..] else { panic!() };
    assert_eq!((&a.message, payload_of(&b.message)), (&message(0, "A"), "B".into()));
    assert_eq!(b.message.topic(), "t");
}

#[test]
fn nothing_is_published_before_the_login_is_accepted() {
    let refusal = Host::asked(Config::default(), V5).publish(Instant::ZERO, message(0, "A"), &[]);
    assert_eq!(refusal, Err(PublishError::NotAccepted(message(0, "A"))));
}

#[test]
fn each_qos_runs_its_exchange_and_has_one_outcome() {
    let mut host = Host::serving(V3_1_1);
    let [a, b, c] = [(0, "A"), (1, "B"), (2, "C")].map(|(qos, payload)| host.send(qos, payload));
    host.says("30 04 00 01 74 41  32 06 00 01 74 00 01 42  34 06 00 01 74 00 02 43");
    host.hears("40 02 00 01  50 02 00 02");
    host.says("62 02 00 02");
    host.hears("70 02 00 02");
    assert_eq!(host.outcomes(), [(a, SENT), (b, ACKNOWLEDGED), (c, ACKNOWLEDGED)]);
}

#[test]
fn properties_and_subscription_ids_go_only_to_a_5_0_client() {
    let ids = [1, 2].map(|id| SubscriptionId::new(id).unwrap());
    let reading = message(0, "x").with_expiry(Duration::from_secs(10));
    for (connect, publish) in
        [(V5, "30 0e 00 01 74 09 02 00 00 00 06 0b 01 0b 02 78"), (V3_1_1, "30 04 00 01 74 78")]
    {
        let mut host = Host::serving(connect);
        host.publish(Instant::ZERO, reading.clone(), &ids).unwrap();
        host.wait(4);
        host.says(publish);
    }
}

#[test]
fn the_window_is_the_smaller_of_the_clients_and_the_hosts() {
    let narrow = config(|it| (it.max_in_flight, it.max_in_flight_before_v5) = (3, 1));
    for (connect, window, size) in [(&*v5_with("21 00 02"), 2, 8), (V5, 3, 8), (V3_1_1, 1, 7)] {
        let mut host = Host::serving_with(narrow.clone(), connect);
        (0..5).for_each(|_| _ = host.send(1, ""));
        assert_eq!(host.output().len(), window * size);
        host.hears("c0 00");
        host.says("d0 00");
        host.hears("40 02 00 01");
        assert_eq!(host.output().len(), size);
    }
}

#[test]
fn a_message_over_the_clients_size_is_handed_back_counting_its_subscription_ids() {
    let mut host = Host::serving(&v5_with("27 00 00 00 10"));
    let (fits, id) = (message(0, &"A".repeat(10)), [SubscriptionId::new(1).unwrap()]);
    assert!(matches!(
        host.publish(Instant::ZERO, fits.clone(), &id),
        Err(PublishError::Invalid(..))
    ));
    host.publish(Instant::ZERO, fits, &[]).unwrap();
    host.says("30 0e 00 01 74 00 41×10");
}

#[test]
fn aliases_are_assigned_only_as_far_as_the_client_allows() {
    for (allowed, second) in [("", "30 07 00 04 61×4 00"), ("22 00 01", "30 06 00 00 03 23 00 01")]
    {
        let mut host = Host::serving(&v5_with(allowed));
        host.publish(Instant::ZERO, message_to("aaaa", 0, ""), &[]).unwrap();
        host.output();
        host.publish(Instant::ZERO, message_to("aaaa", 0, ""), &[]).unwrap();
        host.publish(Instant::ZERO, message_to("bbbb", 0, ""), &[]).unwrap();
        host.says(&format!("{second}  30 07 00 04 62×4 00"));
    }
}

#[test]
fn a_full_queue_hands_the_message_back_and_signals_room() {
    let mut host = Host::serving_with(config(|it| it.queue.messages = 1), V3_1_1);
    host.send(1, "A");
    assert_eq!(
        host.publish(Instant::ZERO, message(1, "B"), &[]),
        Err(PublishError::Full(message(1, "B")))
    );
    assert_eq!(host.events(), []);
    host.output();
    assert_eq!(host.events(), [Event::Room]);
}

#[test]
fn unread_events_pause_reading_and_the_keep_alive_with_it() {
    let mut host = Host::serving_with(config(|it| it.max_held_bytes = 200), V3_1_1);
    host.hears(&"30 04 00 01 74 78 ".repeat(20));
    assert!(!host.wants_input());
    host.wait(1000);
    assert_eq!(host.events().len(), 20);
    assert!(host.wants_input());
}
