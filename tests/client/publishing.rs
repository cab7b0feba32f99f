//! Publishing: the three QoS levels, tickets, packet ids, the queue and expiry.

use mqtt_machine::wire::{PacketId, PacketType};

use crate::story::*;

#[test]
fn qos_0_is_sent_once_with_no_id_and_no_dup() {
    for (version, bytes) in
        [(V3_1_1, "30 07 00 03 61 2F 62 6F 6B"), (V5, "30 08 00 03 61 2F 62 00 6F 6B")]
    {
        let mut story = Story::online(lasting(version));
        let ticket = story.try_publish(message_to("a/b", 0, "ok")).unwrap();
        assert_eq!(story.outcomes(), []);
        story.says(bytes);
        assert_eq!(story.outcomes(), [(ticket, SENT)]);
        story.resume();
        story.is_silent();
    }
}

#[test]
fn a_reading_has_the_bytes_that_guides_show() {
    let (mut story, topic) = (Story::online(clean(V3_1_1)), "a".repeat(21));
    story.try_publish(message_to(&topic, 0, "21.5")).unwrap();
    story.says("30 1B 00 15 61×21 32 31 2e 35");
    story.try_publish(message_to(&topic, 0, "21.5").with_retain(true)).unwrap();
    story.says("31 1B 00 15 61×21 32 31 2e 35");
    story.try_publish(message_to(&topic, 1, "21.5")).unwrap();
    story.says("32 1D 00 15 61×21 00 01 32 31 2e 35");
}

#[test]
fn qos_1_starts_without_dup_and_is_open_until_its_puback() {
    let mut story = Story::online(clean(V3_1_1));
    let ticket = story.publish(1, "A");
    story.says("32 06 00 01 74 00 01 41");
    assert_eq!((story.outcomes(), story.pending().count()), (vec![], 1));
    story.hears("40 02 00 01");
    assert_eq!((story.outcomes(), story.pending().count()), (vec![(ticket, ACKNOWLEDGED)], 0));
}

#[test]
fn qos_2_answers_pubrec_with_pubrel_and_is_open_until_its_pubcomp() {
    let mut story = Story::online(clean(V3_1_1));
    let ticket = story.publish(2, "A");
    story.says("34 06 00 01 74 00 01 41");
    story.hears("50 02 00 01");
    story.says("62 02 00 01");
    assert_eq!(story.outcomes(), []);
    assert_eq!(story.pending().next().unwrap().message, None);
    story.hears("70 02 00 01");
    assert_eq!(story.outcomes(), [(ticket, ACKNOWLEDGED)]);
}

#[test]
fn pubrels_leave_in_the_order_of_their_pubrecs() {
    let mut story = Story::online(lasting(V3_1_1));
    for payload in ["A", "B", "C"] {
        story.publish(2, payload);
    }
    story.output();
    story.hears("50 02 00 03  50 02 00 01  50 02 00 02");
    story.says("62 02 00 03  62 02 00 01  62 02 00 02");
    story.resume();
    story.says("62 02 00 03  62 02 00 01  62 02 00 02");
}

#[test]
fn a_puback_is_not_always_a_yes() {
    let mut story = Story::online(clean(V5));
    let [a, b, c, d] = ["A", "B", "C", "D"].map(|payload| story.publish(1, payload));
    story.output();
    story.hears("40 03 00 01 00  40 03 00 02 10  40 03 00 03 87  40 03 00 04 97");
    let expected = [
        (a, ACKNOWLEDGED),
        (b, Ok(Accepted::Acknowledged(ReasonCode::NoMatchingSubscribers))),
        (c, Err(Refused(ReasonCode::NotAuthorized))),
        (d, Err(Refused(ReasonCode::QuotaExceeded))),
    ];
    assert_eq!(story.outcomes(), expected);
    assert!(story.is_connected());
}

#[test]
fn a_refusal_returns_the_message_with_the_servers_words_escaped() {
    let mut story = Story::online(lasting(V5));
    story.publish(1, "A");
    story.output();
    story.hears("40 09 00 01 87 05 1f 00 02 6e 0a");
    let (_, failure) = story.failure();
    assert_eq!(failure.message, Some(message(1, "A")));
    assert_eq!(failure.to_string(), r#"refused: not authorized (0x87): "n\n""#);
    story.resume();
    story.is_silent();
}

#[test]
fn a_refusing_pubrec_ends_the_exchange_and_frees_its_place_once() {
    let mut story = Story::announced("21 00 01");
    story.spend_ids(4);
    let [refused, ..] = ["A", "B", "C"].map(|payload| story.publish(2, payload));
    story.says("34 07 00 01 74 00 05 00 41");
    story.hears("50 03 00 05 87  50 03 00 05 87");
    story.says("34 07 00 01 74 00 06 00 42");
    assert_eq!(story.outcomes(), [(refused, Err(Refused(ReasonCode::NotAuthorized)))]);
    story.resume();
    story.says("3c 07 00 01 74 00 06 00 42  34 07 00 01 74 00 07 00 43");
}

#[test]
fn qos_2_reports_the_reason_of_its_pubrec() {
    let mut story = Story::online(clean(V5));
    let ticket = story.publish(2, "A");
    story.output();
    story.hears("50 03 00 01 10");
    story.says("62 02 00 01");
    story.hears("70 02 00 01");
    let nobody = Ok(Accepted::Acknowledged(ReasonCode::NoMatchingSubscribers));
    assert_eq!(story.outcomes(), [(ticket, nobody)]);
}

#[test]
fn tickets_tell_which_publication_was_acknowledged() {
    let mut story = Story::offline(lasting(V3_1_1));
    let (a, b) = (story.publish(1, "A"), story.publish(1, "B"));
    story.connect(false);
    story.says("32 06 00 01 74 00 01 41  32 06 00 01 74 00 02 42");
    story.hears("40 02 00 02");
    story.cut();
    story.connect(false);
    assert_eq!(story.outcomes(), [(b, ACKNOWLEDGED), (a, Err(Unknown))]);
    assert!(a < b && b < story.publish(1, "C"));
}

#[test]
fn an_open_packet_id_is_never_issued_again_nor_is_zero() {
    let mut story = Story::announced("21 00 03");
    let [stuck, ..] = ["A", "B", "C"].map(|payload| story.publish(1, payload));
    story.output();
    story.hears("40 02 00 02  40 02 00 03");
    story.outcomes();
    for _ in 0..35_000 {
        story.subscribe_to("t").unwrap();
        story.publish(1, "D");
        let sent = story.output();
        let (first, second) = ([sent[2], sent[3]], [sent[14], sent[15]]);
        assert!(first > [0, 1] && second > [0, 1] && first != second, "{sent:02x?}");
        let answers = [0x90, 4, first[0], first[1], 0, 1, 0x40, 2, second[0], second[1]];
        story.handle_input(Instant::ZERO, &answers);
        assert_eq!(std::iter::from_fn(|| story.poll_event()).count(), 2);
    }
    story.cut();
    story.connect(false);
    assert_eq!(story.outcomes(), [(stuck, Err(Unknown))]);
    story.publish(1, "E");
    assert!(story.output().ends_with(b"E"));
}

#[test]
fn with_every_packet_id_in_use_requests_wait_for_a_free_one() {
    let mut story = Story::online(clean(V5));
    let message = message(1, "");
    (0..65_536).for_each(|_| _ = story.try_publish(message.clone()).unwrap());
    assert_eq!(story.output().len(), 65_535 * 8);
    story.subscribe_to("t").unwrap();
    story.is_silent();
    story.hears("40 02 01 00");
    story.says("82 07 01 00 00 00 01 74 01");
    story.hears("90 04 01 00 00 01");
    story.says("32 06 00 01 74 01 00 00");
}

#[test]
fn a_spare_ack_is_reported_and_frees_no_place() {
    let mut story = Story::online(with(clean(V3_1_1), |it| it.server_limits.receive_maximum = 1));
    story.spend_ids(6);
    let [a, ..] = ["A", "B", "C"].map(|payload| story.publish(1, payload));
    story.output();
    story.hears("40 02 00 07  40 02 00 07");
    story.says("32 06 00 01 74 00 08 42");
    assert_eq!(story.outcomes(), [(a, ACKNOWLEDGED)]);
    let spare = Event::SpareAck { packet: PacketType::PubAck, id: PacketId::new(7).unwrap() };
    assert_eq!(story.events(), [spare]);
}

#[test]
fn a_pubrec_for_an_unknown_id_still_gets_its_pubrel() {
    for (version, pubrel) in [(V3_1_1, "62 02 00 09"), (V5, "62 04 00 09 92 00")] {
        let mut story = Story::online(clean(version));
        story.hears("50 02 00 09");
        story.says(pubrel);
    }
}

#[test]
fn nothing_is_resent_on_a_timer() {
    for version in [V3_1_1, V5] {
        let mut story = Story::online(with(lasting(version), |it| it.keep_alive = secs(0)));
        for qos in [1, 2, 2] {
            story.publish(qos, "A");
        }
        story.output();
        story.hears("50 02 00 03");
        story.output();
        story.wait(secs(1_000_000));
        story.handle_timeout(Instant::from_secs(1_000_000));
        story.is_silent();
    }
}

#[test]
fn a_puback_for_qos_2_is_a_violation_that_names_the_ticket() {
    let mut story = Story::online(lasting(V3_1_1));
    story.spend_ids(2);
    let sent = story.publish(2, "x");
    story.says("34 06 00 01 74 00 03 78");
    story.hears("40 02 00 03");
    let CloseCause::Violation { error, ticket } = story.closed() else { panic!() };
    assert_eq!((error.kind(), ticket), (ErrorKind::WrongAck(3), Some(sent)));
    assert_eq!(story.outcomes(), []);
    assert!(story.abandon(sent));
    assert_eq!(story.outcomes(), [(sent, Err(Abandoned))]);
}

#[test]
fn any_other_ack_of_the_wrong_kind_is_a_violation_too() {
    for (qos, ack) in
        [(1, "50 02 00 01"), (1, "70 02 00 01"), (2, "70 02 00 01"), (1, "90 04 00 01 00 00")]
    {
        let mut story = Story::online(lasting(V5));
        story.publish(qos, "A");
        story.output();
        story.hears(ack);
        assert_eq!(story.objects("e0 02 82 00").kind(), ErrorKind::WrongAck(1));
        assert_eq!(story.outcomes(), []);
    }
}

#[test]
fn a_topic_with_control_characters_is_taken_in_but_never_sent() {
    let mut story = Story::online(clean(V3_1_1));
    story.hears("30 06 00 03 61 09 62 78");
    let received = story.received().remove(0).message;
    assert_eq!(received.topic(), "a\tb");
    assert!(story.set_will(Some(received.clone())).is_err());
    let Err(PublishError::Invalid(_, error)) = story.try_publish(received) else { panic!() };
    assert_eq!(error.kind(), ErrorKind::ControlCharacter);
    assert!(Message::new("a+b", "").is_err() && Message::new("a\0", "").is_err());
}

#[test]
fn properties_go_out_in_order_in_5_0_and_are_an_error_before() {
    let tagged = message(0, "x").with_user_property("k", "2").unwrap();
    let tagged = tagged.with_user_property("k", "1").unwrap();
    let mut story = Story::online(clean(V5));
    story.try_publish(tagged.clone()).unwrap();
    story.says("30 13 00 01 74 0e 26 00 01 6b 00 01 32 26 00 01 6b 00 01 31 78");
    let refusal = Story::offline(clean(V3_1_1)).try_publish(tagged.clone()).unwrap_err();
    assert!(matches!(refusal, PublishError::Invalid(..)));
    assert_eq!(refusal.into_message(), tagged);
}

#[test]
fn a_full_queue_hands_the_message_back_and_holds_up_nothing_else() {
    let mut story = Story::online(with(clean(V3_1_1), |it| {
        (it.queue.messages, it.server_limits.receive_maximum, it.manual_acks) = (1, 1, true);
    }));
    story.publish(1, "A");
    story.output();
    story.publish(1, "B");
    story.hears("32 06 00 01 74 00 09 78");
    let [receipt] = story.receipts();
    assert_eq!(story.try_publish(message(1, "C")), Err(PublishError::Full(message(1, "C"))));
    story.accept(receipt);
    story.wait(secs(60));
    story.disconnect(Instant::from_secs(60), ReasonCode::Success).unwrap();
    story.says("40 02 00 09  c0 00  e0 00");
}

#[test]
fn room_is_signalled_once_when_the_message_handed_back_would_fit() {
    let mut story = Story::offline(with(clean(V3_1_1), |it| {
        (it.queue.bytes, it.server_limits.receive_maximum) = (8, 1);
    }));
    for payload in ["A", "BBB"] {
        story.publish(1, payload);
    }
    assert!(matches!(story.try_publish(message(1, "CCCCC")), Err(PublishError::Full(_))));
    story.connect(false);
    story.output();
    assert_eq!(story.events(), []);
    story.hears("40 02 00 01");
    story.output();
    story.outcomes();
    assert_eq!(story.events(), [Event::Room]);
    assert_eq!(story.events(), []);
    story.publish(1, "an empty queue takes any size");
}

#[test]
fn outcomes_that_nobody_reads_cannot_pile_up_without_bound() {
    let mut story = Story::online(with(clean(V3_1_1), |it| it.queue.messages = 1));
    let message = message(0, "");
    let taken = (0..100_000).take_while(|_| {
        story.try_publish(message.clone()).is_ok() && story.poll_transmit(Instant::ZERO).is_some()
    });
    assert_eq!(taken.count(), 65_536);
    assert_eq!(story.events().last(), Some(&Event::Room));
}

#[test]
fn waiting_time_comes_off_the_expiry() {
    let mut story = Story::offline(lasting(V5));
    story.try_publish(message(1, "x").with_expiry(secs(180))).unwrap();
    story.wait(secs(60));
    story.connect(false);
    story.says("32 0c 00 01 74 00 01 05 02 00 00 00 78 78");
    story.wait(secs(20));
    story.resume();
    story.says("3a 0c 00 01 74 00 01 05 02 00 00 00 64 78");
}

#[test]
fn a_queued_message_expires_on_time_wherever_it_stands() {
    let mut story = Story::offline(clean(V5));
    story.publish(0, "A");
    let command = message(1, "B").with_expiry(secs(10));
    let sent = story.try_publish(command.clone()).unwrap();
    assert_eq!(story.poll_timeout(), Some(Instant::from_secs(10)));
    story.wait(secs(10));
    let (ticket, failure) = story.failure();
    assert_eq!((ticket, failure.cause, failure.message), (sent, Expired, Some(command)));
    story.connect(false);
    story.says("30 05 00 01 74 00 41");
}

#[test]
fn an_expired_message_is_not_sent_even_if_the_timer_is_late() {
    let mut story = Story::online(clean(V5));
    let ticket = story.try_publish(message(1, "A").with_expiry(secs(10))).unwrap();
    story.now += secs(11);
    story.is_silent();
    assert_eq!(story.outcomes(), [(ticket, Err(Expired))]);
}

#[test]
fn expiry_no_longer_applies_once_the_publish_was_sent() {
    let mut story = Story::online(lasting(V5));
    story.try_publish(message(2, "x").with_expiry(secs(10))).unwrap();
    story.output();
    story.wait(secs(20));
    story.resume();
    story.says("3c 0c 00 01 74 00 01 05 02 00 00 00 00 78");
    assert_eq!(story.outcomes(), []);
}

#[test]
fn an_abandoned_message_leaves_the_queue_and_has_one_outcome() {
    let mut story = Story::offline(clean(V3_1_1));
    let [_, b, _] = ["A", "B", "C"].map(|payload| story.publish(1, payload));
    assert!(story.abandon(b) && !story.abandon(b));
    assert_eq!(story.failure().1.message, Some(message(1, "B")));
    story.connect(false);
    story.says("32 06 00 01 74 00 01 41  32 06 00 01 74 00 02 43");
}

#[test]
fn a_ping_never_lands_inside_a_half_written_packet() {
    let mut story = Story::online(clean(V3_1_1));
    story.publish(0, "hi");
    let mut unwritten = story.output();
    assert_bytes(&unwritten.drain(..3).collect::<Vec<_>>(), "30 05 00");
    story.wait(secs(60));
    story.poll_transmit(Instant::from_secs(60)).unwrap().write(&mut unwritten);
    assert_bytes(&unwritten, "01 74 68 69  c0 00");
}

#[test]
fn a_vectored_write_leaves_the_payload_where_it_is() {
    let (mut story, message, mut head) = (Story::online(clean(V3_1_1)), message(0, "hi"), vec![]);
    story.try_publish(message.clone()).unwrap();
    let payload = story.poll_transmit(Instant::ZERO).unwrap().write_vectored(&mut head);
    assert!(std::ptr::eq(payload, message.payload()));
    assert_bytes(&head, "30 05 00 01 74");
}
