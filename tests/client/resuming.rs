//! Reconnecting: replay, both mismatches of Session Present, and giving up on a message.

use std::num::NonZeroU32;

use crate::story::*;

const CLEAN_START: u8 = 0x02;

#[test]
fn replay_keeps_the_first_order_and_ids_and_sets_dup_only_on_what_was_sent() {
    let mut story = Story::online(lasting(V3_1_1));
    story.spend_ids(65_534);
    story.publish(1, "A");
    story.publish(1, "B");
    story.output();
    story.cut();
    story.publish(1, "C");
    assert_eq!(story.connect(true), SessionStatus::Resumed);
    story.says("3a 06 00 01 74 ff ff 41  3a 06 00 01 74 00 01 42  32 06 00 01 74 00 02 43");
}

#[test]
fn qos_2_is_published_again_until_its_pubrec() {
    let mut story = Story::online(lasting(V3_1_1));
    story.publish(2, "A");
    story.output();
    story.resume();
    story.says("3c 06 00 01 74 00 01 41");
}

#[test]
fn after_pubrec_only_pubrel_is_repeated_until_its_pubcomp() {
    let mut story = Story::online(lasting(V3_1_1));
    story.spend_ids(4);
    let ticket = story.publish(2, "A");
    story.output();
    story.hears("50 02 00 05");
    for _ in 0..3 {
        story.says("62 02 00 05");
        story.resume();
    }
    story.output();
    story.hears("70 02 00 05");
    assert_eq!(story.outcomes(), [(ticket, ACKNOWLEDGED)]);
    story.resume();
    story.is_silent();
}

#[test]
fn replay_keeps_within_the_new_connections_window() {
    let mut story = Story::online(lasting(V5));
    for (qos, payload) in [(2, "A"), (1, "B"), (1, "C")] {
        story.publish(qos, payload);
    }
    story.output();
    story.hears("50 02 00 01");
    story.cut();
    story.publish(0, "D");
    story.connect_with(true, "21 00 01");
    story.says("62 02 00 01");
    story.hears("70 02 00 01");
    story.says("3a 07 00 01 74 00 02 00 42");
    story.hears("40 02 00 02");
    story.says("3a 07 00 01 74 00 03 00 43  30 05 00 01 74 00 44");
}

#[test]
fn a_message_in_flight_that_the_new_connection_does_not_take_fails() {
    let mut story = Story::online(lasting(V5));
    let large = story.publish(1, &"A".repeat(20));
    story.publish(1, "B");
    story.output();
    story.cut();
    story.connect_with(true, "27 00 00 00 10");
    story.says("3a 07 00 01 74 00 02 00 42");
    assert_eq!(story.outcomes(), [(large, Err(Unsupported(ReasonCode::PacketTooLarge)))]);
}

#[test]
fn a_lost_session_is_reported_discarded_and_subscribed_again() {
    let mut story = Story::online(lasting(V5));
    story.subscribe_to("t").unwrap();
    let sent = story.publish(1, "A");
    story.output();
    story.hears("90 04 00 01 00 01  34 07 00 01 74 00 01 00 78");
    story.events();
    story.cut();
    story.publish(1, "B");

    assert_eq!(story.connect(false), SessionStatus::Lost);
    let (ticket, failure) = story.failure();
    assert_eq!((ticket, failure.cause, failure.message), (sent, Unknown, Some(message(1, "A"))));
    story.says("82 07 00 03 00 00 01 74 01  32 07 00 01 74 00 04 00 42");
    story.hears("34 07 00 01 74 00 01 00 79  90 04 00 03 00 01");
    assert_eq!(story.payloads(), ["y"]);
    let renewed = Event::Resubscribed { filter: "t".into(), result: Ok(QoS::AtLeastOnce) };
    assert_eq!(story.events(), [renewed]);
}

#[test]
fn a_clean_session_ends_with_its_connection() {
    let mut story = Story::online(clean(V3_1_1));
    let (a, b) = (story.publish(1, "A"), story.publish(2, "B"));
    story.output();
    story.hears("50 02 00 02  34 06 00 01 74 00 07 78");
    story.payloads();
    story.publish(1, "C");
    story.cut();
    assert_eq!(story.outcomes(), [(a, Err(Unknown)), (b, Err(Unknown))]);
    assert_eq!(story.open()[9], CLEAN_START);
    story.hears("20 02 00 00  34 06 00 01 74 00 07 79");
    assert_eq!((story.session(), story.payloads()), (SessionStatus::New, vec!["y".into()]));
    story.says("50 02 00 07  32 06 00 01 74 00 03 43");
}

#[test]
fn a_session_that_the_client_has_no_state_for_closes_the_connection() {
    let mut story = Story::offline(lasting(V5));
    for _ in 0..2 {
        story.open();
        story.hears("20 03 01 00 00  32 07 00 01 74 00 01 00 78");
        assert_eq!(story.events(), [Event::Closed(CloseCause::UnexpectedSession)]);
        story.says("e0 00");
        assert!(!story.is_open());
    }
}

#[test]
fn a_transport_that_never_took_the_connect_is_no_reason_to_adopt_a_session() {
    let mut story = Story::offline(lasting(V5));
    story.handle_open(Instant::ZERO);
    story.cut();
    story.open();
    story.hears("20 03 01 00 00");
    assert_eq!(story.closed(), CloseCause::UnexpectedSession);
}

#[test]
fn adopting_the_servers_session_delivers_what_waits_there() {
    let mut story = Story::offline(with(clean(V5), |it| it.session = SessionMode::Adopt(secs(9))));
    story.open();
    story.hears("20 03 01 00 00  32 07 00 01 74 00 01 00 78  62 02 00 05");
    assert_eq!((story.session(), story.payloads()), (SessionStatus::Adopted, vec!["x".into()]));
    story.says("70 04 00 05 92 00  40 02 00 01");
}

#[test]
fn replacing_starts_clean_only_until_a_connection_is_accepted() {
    let config = with(clean(V5), |it| it.session = SessionMode::Replace(secs(9)));
    let mut story = Story::offline(config);
    assert_eq!((story.open()[9], story.open()[9]), (CLEAN_START, CLEAN_START));
    story.hears("20 03 00 00 00");
    assert_eq!(story.open()[9], 0);
}

#[test]
fn session_present_after_a_clean_start_is_a_violation() {
    for (version, connack, last) in
        [(V3_1_1, "20 02 01 00", ""), (V5, "20 03 01 00 00", "e0 02 82 00")]
    {
        let mut story = Story::offline(clean(version));
        story.open();
        story.hears(connack);
        assert_eq!(story.objects(last).kind(), ErrorKind::OutOfTurn);
    }
}

#[test]
fn a_first_connect_whose_connack_was_lost_does_not_lock_the_client_out() {
    let mut story = Story::offline(lasting(V5));
    story.open();
    story.cut();
    assert_eq!(story.connect(true), SessionStatus::Adopted);
}

#[test]
fn a_lost_connack_may_hide_a_lost_session_so_subscriptions_are_made_again() {
    let mut story = Story::online(lasting(V5));
    story.subscribe_to("t").unwrap();
    story.output();
    story.hears("90 04 00 01 00 01");
    story.cut();
    story.open();
    story.resume();
    story.says("82 07 00 02 00 00 01 74 11");
}

#[test]
fn mqtt_3_1_cannot_say_so_it_replays_and_subscribes_again() {
    let mut story = Story::online(lasting(V3_1));
    story.subscribe_to("t").unwrap();
    story.publish(1, "A");
    story.output();
    story.hears("90 03 00 01 01");
    story.cut();
    assert_eq!(story.connect(false), SessionStatus::Resumed);
    story.says("82 06 00 03 00 01 74 01  3a 06 00 01 74 00 02 41");
}

#[test]
fn attempts_are_counted_and_a_message_that_ends_every_connection_is_given_up() {
    let mut story =
        Story::online(with(lasting(V3_1_1), |it| it.give_up_after = NonZeroU32::new(3)));
    let bad = story.publish(1, "A");
    story.publish(1, "B");
    for attempt in 1..=3 {
        story.output();
        assert_eq!(story.pending().map(|it| it.attempts).collect::<Vec<_>>(), [attempt; 2]);
        story.resume();
    }
    assert_eq!(story.outcomes(), [(bad, Err(Abandoned))]);
    story.says("3a 06 00 01 74 00 02 42");
}

#[test]
fn a_request_whose_answer_may_be_behind_messages_is_given_up_far_later() {
    let mut story =
        Story::online(with(lasting(V3_1_1), |it| it.give_up_after = NonZeroU32::new(1)));
    let ticket = story.publish(1, "A");
    for connection in 1..=32 {
        story.output();
        story.hears("30 04 00 01 74 78");
        story.resume();
        assert_eq!(story.pending().count(), usize::from(connection < 32));
    }
    assert_eq!(story.outcomes(), [(ticket, Err(Abandoned))]);
}

#[test]
fn failed_logins_and_requested_closes_count_against_no_message() {
    let mut story =
        Story::online(with(lasting(V3_1_1), |it| it.give_up_after = NonZeroU32::new(1)));
    story.publish(1, "A");
    story.output();
    story.disconnect(Instant::ZERO, ReasonCode::Success).unwrap();
    story.closed();
    story.open();
    story.resume();
    story.says("3a 06 00 01 74 00 01 41");
}

#[test]
fn an_abandoned_qos_2_exchange_keeps_its_id_and_place_until_pubcomp() {
    let mut story = Story::announced("21 00 01");
    let (abandoned, _) = (story.publish(2, "A"), story.publish(1, "B"));
    story.output();
    assert!(story.abandon(abandoned));
    story.is_silent();
    story.hears("50 02 00 01");
    story.says("62 02 00 01");
    story.hears("70 02 00 01");
    story.says("32 07 00 01 74 00 02 00 42");
    assert_eq!(story.outcomes(), [(abandoned, Err(Abandoned))]);
}

#[test]
fn an_abandoned_qos_2_message_is_released_and_not_published_again() {
    let mut story = Story::online(lasting(V3_1_1));
    let ticket = story.publish(2, "A");
    story.output();
    story.cut();
    story.abandon(ticket);
    story.connect(true);
    story.says("62 02 00 01");
    story.cut();
    story.connect(false);
    story.is_silent();
    assert_eq!(story.outcomes(), [(ticket, Err(Abandoned))]);
}

#[test]
fn a_server_that_closes_on_every_qos_2_packet_causes_no_endless_loop_and_costs_one_message() {
    let mut story =
        Story::online(with(lasting(V3_1_1), |it| it.give_up_after = NonZeroU32::new(2)));
    let (bad, good) = (story.publish(2, "A"), story.publish(1, "B"));
    for first_byte in [0x34, 0x3c, 0x62, 0x62] {
        assert_eq!(story.output()[0], first_byte);
        story.resume();
    }
    story.says("3a 06 00 01 74 00 02 42");
    story.hears("40 02 00 02");
    assert_eq!(story.outcomes(), [(bad, Err(Abandoned)), (good, ACKNOWLEDGED)]);

    let uses_id_1_in_a_lap = |story: &mut Story| story.spend_ids(65_535).contains(&1);
    assert!(!uses_id_1_in_a_lap(&mut story));
    story.cut();
    story.connect(false);
    assert!(uses_id_1_in_a_lap(&mut story));
}
