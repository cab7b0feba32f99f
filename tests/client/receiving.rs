//! Receiving: acknowledgements, exactly once, and back-pressure.

use crate::story::*;

fn manual(version: Version) -> Story {
    Story::online(with(lasting(version), |it| it.manual_acks = true))
}

#[test]
fn each_qos_gets_its_own_answer_and_only_once_the_message_is_taken() {
    let mut story = Story::online(clean(V3_1_1));
    story.hears("30 04 00 01 74 41  32 06 00 01 74 00 07 42  34 06 00 01 74 00 08 43");
    for (qos, payload, answer) in [(0, "A", ""), (1, "B", "40 02 00 07"), (2, "C", "50 02 00 08")] {
        story.is_silent();
        let Some(Event::Message(received)) = story.poll_event() else { panic!() };
        assert_eq!((received.message, received.receipt), (message(qos, payload), None));
        story.says(answer);
    }
    story.hears("62 02 00 08");
    story.says("70 02 00 08");
}

#[test]
fn a_message_that_no_subscription_asked_for_is_acknowledged_all_the_same() {
    let mut story = Story::online(clean(V3_1_1));
    story.hears("32 06 00 01 75 00 01 78");
    story.events();
    story.says("40 02 00 01");
}

#[test]
fn after_puback_the_same_id_is_a_new_message_whatever_its_dup_flag() {
    let mut story = Story::online(clean(V3_1_1));
    for (first_byte, dup) in [("32", false), ("3a", true), ("32", false)] {
        story.hears(&format!("{first_byte} 06 00 01 74 00 01 78"));
        assert_eq!(story.received().iter().map(|it| it.is_dup()).collect::<Vec<_>>(), [dup]);
        story.says("40 02 00 01");
    }
}

#[test]
fn until_pubrel_a_qos_2_repeat_gets_pubrec_and_is_not_delivered_even_after_a_reconnect() {
    let mut story = Story::online(lasting(V3_1_1));
    story.hears("34 06 00 01 74 00 01 78");
    assert_eq!(story.payloads(), ["x"]);
    story.hears("34 06 00 01 74 00 01 78");
    story.says("50 02 00 01  50 02 00 01");
    story.resume();
    story.hears("3c 06 00 01 74 00 01 78");
    assert_eq!(story.events(), []);
    story.says("50 02 00 01");
}

#[test]
fn after_pubcomp_the_same_id_is_a_new_message() {
    let mut story = Story::online(clean(V3_1_1));
    for (publish, payload) in [("34 06 00 01 74 00 01 78", "x"), ("3c 06 00 01 74 00 01 79", "y")] {
        story.hears(publish);
        assert_eq!(story.payloads(), [payload]);
        story.hears("62 02 00 01");
        story.says("50 02 00 01  70 02 00 01");
    }
}

#[test]
fn a_pubrel_for_an_unknown_id_still_gets_its_pubcomp() {
    for (version, pubcomp) in [(V3_1_1, "70 02 00 09"), (V5, "70 04 00 09 92 00")] {
        let mut story = Story::online(clean(version));
        story.hears("62 02 00 09");
        story.says(pubcomp);
    }
}

#[test]
fn qos_2_is_seen_through_even_if_the_message_has_expired() {
    let mut story = manual(V5);
    story.hears("34 0c 00 01 74 00 01 05 02 00 00 00 01 78");
    story.wait(secs(10));
    let [receipt] = story.receipts();
    story.accept(receipt);
    story.hears("62 02 00 01");
    story.says("50 02 00 01  70 02 00 01");
}

#[test]
fn a_qos_2_message_still_unread_at_a_reconnect_is_delivered_once() {
    let mut story = Story::online(lasting(V3_1_1));
    story.hears("34 06 00 01 74 00 01 78");
    story.open();
    story.hears("20 02 01 00  3c 06 00 01 74 00 01 78");
    story.is_silent();
    assert_eq!(story.payloads(), ["x"]);
    story.says("50 02 00 01");
}

#[test]
fn pubacks_leave_in_arrival_order() {
    let mut story = manual(V3_1_1);
    story.hears("32 06 00 01 74 00 01 41  32 06 00 01 74 00 02 42  32 06 00 01 74 00 03 43");
    let [a, b, c] = story.receipts();
    for (receipt, acks) in [(c, ""), (a, "40 02 00 01"), (b, "40 02 00 02  40 02 00 03")] {
        story.accept(receipt);
        story.says(acks);
    }
}

#[test]
fn pubrecs_leave_in_arrival_order() {
    let mut story = manual(V3_1_1);
    story.hears("34 06 00 01 74 00 09 41  34 06 00 01 74 00 02 42");
    let [a, b] = story.receipts();
    story.accept(b);
    story.is_silent();
    story.accept(a);
    story.says("50 02 00 09  50 02 00 02");
}

#[test]
fn a_receipt_works_once() {
    let mut story = manual(V3_1_1);
    story.hears("32 06 00 01 74 00 01 41  32 06 00 01 74 00 02 42");
    let [a, b] = story.receipts();
    for receipt in [b, a] {
        story.accept(receipt);
        assert_eq!(story.ack(receipt, ReasonCode::Success), Err(AckError::Stale));
    }
    story.says("40 02 00 01  40 02 00 02");
}

#[test]
fn after_a_refusing_pubrec_the_same_id_is_a_new_message() {
    let mut story = manual(V5);
    for _ in 0..2 {
        story.hears("3c 07 00 01 74 00 01 00 78");
        let [receipt] = story.receipts();
        story.ack(receipt, ReasonCode::QuotaExceeded).unwrap();
        story.says("50 04 00 01 97 00");
    }
}

#[test]
fn an_ack_carries_only_a_reason_that_a_client_may_send() {
    use ReasonCode::*;
    for (version, publish, reasons) in [
        (V5, "32 07 00 01 74 00 01 00 78", [NoMatchingSubscribers, ServerBusy]),
        (V3_1_1, "32 06 00 01 74 00 01 78", [NotAuthorized, UnspecifiedError]),
    ] {
        let mut story = manual(version);
        story.hears(publish);
        let [receipt] = story.receipts();
        for reason in reasons {
            assert!(matches!(story.ack(receipt, reason), Err(AckError::Invalid(_))));
        }
        story.accept(receipt);
        story.says("40 02 00 01");
    }
}

#[test]
fn a_receipt_from_a_lost_session_confirms_nothing_in_the_next() {
    for first_byte in ["32", "34"] {
        let mut story = manual(V3_1_1);
        story.hears(&format!("{first_byte} 06 00 01 74 00 01 41"));
        let [old] = story.receipts();
        story.cut();
        story.connect(false);
        story.hears(&format!("{first_byte} 06 00 01 74 00 01 42"));
        assert_eq!(story.payloads(), ["B"]);
        assert_eq!(story.ack(old, ReasonCode::Success), Err(AckError::Stale));
        story.is_silent();
    }
}

#[test]
fn a_qos_1_receipt_ends_with_its_connection_and_the_redelivery_gets_a_new_one() {
    let mut story = manual(V3_1_1);
    story.hears("32 06 00 01 74 00 01 41");
    story.resume();
    story.hears("3a 06 00 01 74 00 01 41");
    let [old, new] = story.receipts();
    assert_eq!(story.ack(old, ReasonCode::Success), Err(AckError::Stale));
    story.accept(new);
    story.says("40 02 00 01");
}

#[test]
fn a_qos_2_receipt_lasts_as_long_as_the_session() {
    let answers =
        [(ReasonCode::Success, "50 02 00 01"), (ReasonCode::NotAuthorized, "50 04 00 01 87 00")];
    for ((reason, pubrec), repeat_is_first) in
        answers.into_iter().flat_map(|it| [(it, true), (it, false)])
    {
        let mut story = manual(V5);
        story.hears("34 07 00 01 74 00 01 00 78");
        let [receipt] = story.receipts();
        story.resume();
        let repeat = "3c 07 00 01 74 00 01 00 78";
        story.hears(if repeat_is_first { repeat } else { "" });
        story.is_silent();
        story.ack(receipt, reason).unwrap();
        story.hears(if repeat_is_first { "" } else { repeat });
        story.says(pubrec);
        assert_eq!(story.events(), []);
    }
}

#[test]
fn a_repeat_that_awaits_its_ack_takes_no_second_place() {
    let mut story = manual(V3_1_1);
    story.hears("32 06 00 01 74 00 08 78  3a 06 00 01 74 00 08 78");
    let [receipt] = story.receipts();
    story.accept(receipt);
    story.says("40 02 00 08");
}

#[test]
fn a_server_that_exceeds_the_clients_receive_maximum_is_disconnected() {
    let mut story = Story::offline(with(clean(V5), |it| it.receive_maximum = 1));
    assert!(story.open().windows(3).any(|it| it == [0x21, 0, 1]));
    story.hears("20 03 00 00 00");
    for id in 1..=2 {
        story.hears(&format!("32 07 00 01 74 00 {id:02x} 00 78"));
        story.events();
        story.output();
    }
    story.hears("34 07 00 01 74 00 03 00 78");
    story.events();
    story.says("50 02 00 03");
    story.hears("32 07 00 01 74 00 04 00 78");
    assert_eq!(story.objects("e0 02 93 00").kind(), ErrorKind::ReceiveMaximumExceeded(1));
}

#[test]
fn subscription_ids_are_reported_and_stay_behind_when_the_message_is_published_on() {
    let mut story = Story::online(clean(V5));
    story.hears("30 0d 00 01 74 08 0b 01 03 00 01 61 0b 02 78");
    let received = story.received().remove(0);
    assert_eq!(received.subscription_ids().iter().map(|id| id.get()).collect::<Vec<_>>(), [1, 2]);
    story.try_publish(received.message).unwrap();
    story.says("30 09 00 01 74 04 03 00 01 61 78");
}

#[test]
fn input_may_be_cut_anywhere() {
    let stream = hex("30 80 01 00 01 74 41×125  32 06 00 01 74 00 01 78  d0 00");
    for at in 0..=stream.len() {
        let mut story = Story::online(clean(V3_1_1));
        story.handle_input(Instant::ZERO, &stream[..at]);
        story.handle_input(Instant::ZERO, &stream[at..]);
        assert_eq!(story.payloads(), ["A".repeat(125), "x".into()]);
        story.says("40 02 00 01");
    }
}

#[test]
fn packets_and_frames_are_handled_like_their_bytes() {
    let mut story = Story::online(with(clean(V5), |it| it.max_packet_size = 16));
    let publish =
        |payload| Packet::Publish(mqtt_machine::packet::Publish::new("t", payload).unwrap());
    story.handle_packet(Instant::ZERO, &publish(b"A"));
    story.handle_frame(Instant::ZERO, &Frame::new(&publish(b"B"), V5).unwrap());
    story.handle_packet(Instant::ZERO, &publish(&[0; 16]));
    assert_eq!(story.payloads(), ["A", "B"]);
    story.objects("e0 02 95 00");
}

#[test]
fn by_default_a_large_message_is_taken_and_a_lower_limit_is_named_in_the_error() {
    let large = "31 83 80 01 00 01 74 41×16384";
    let mut story = Story::online(clean(V3_1_1));
    story.hears(large);
    assert_eq!(story.received()[0].message.payload().len(), 16_384);

    let mut story = Story::online(with(clean(V3_1_1), |it| it.max_packet_size = 10_240));
    story.hears("31 83 80 01");
    assert_eq!(story.objects("").kind(), ErrorKind::PacketTooLarge { size: 16_391, limit: 10_240 });
}

#[test]
fn a_lower_size_limit_is_announced_in_5_0() {
    let connect = Story::offline(with(clean(V5), |it| it.max_packet_size = 10_240)).open();
    assert!(connect.windows(5).any(|it| it == hex("27 00 00 28 00")));
}

#[test]
fn the_buffer_grows_only_as_bytes_arrive() {
    let (mut story, start) = (Story::online(clean(V3_1_1)), hex("30 ff ff ff 7f 00 01 74"));
    let used = allocation_counter::measure(|| story.handle_input(Instant::ZERO, &start));
    assert!(used.bytes_max < 1024 && story.is_connected(), "{used:?}");
}

#[test]
fn unread_events_pause_reading_and_nothing_is_lost() {
    let mut story = Story::online(with(clean(V3_1_1), |it| it.max_unread_bytes = 1000));
    let stream: Vec<_> = (0..100).flat_map(|n| [0x30, 4, 0, 1, b't', n]).collect();
    story.handle_input(Instant::ZERO, &stream);
    assert!(!story.wants_input());
    let payloads: Vec<_> = story.received().iter().map(|it| it.message.payload()[0]).collect();
    assert_eq!(payloads, (0..100).collect::<Vec<_>>());
    assert!(story.wants_input());
}

#[test]
fn what_came_during_a_pause_is_still_handled_when_the_transport_ends() {
    let mut story = Story::online(with(clean(V5), |it| it.max_unread_bytes = 0));
    story.hears("30 05 00 01 74 00 41  30 05 00 01 74 00 42  e0 01 8b");
    story.handle_close(Instant::ZERO);
    assert_eq!(story.payloads(), ["A", "B"]);
    assert!(matches!(story.closed(), CloseCause::Disconnected { .. }));
}

#[test]
fn a_caller_that_ignores_the_pause_cannot_grow_memory_without_bound() {
    let mut story = Story::online(with(clean(V5), |it| it.max_unread_bytes = 0));
    let publish = hex("30 80 80 01 00 01 74 00 41×16380");
    (0..100).for_each(|_| story.handle_input(Instant::ZERO, &publish));
    assert_eq!(story.closed(), CloseCause::Overrun);
    story.says("e0 02 97 00");
}

#[test]
fn a_server_that_never_reads_its_answers_cannot_grow_memory_without_bound() {
    let mut story = Story::online(clean(V3_1_1));
    story.handle_input(Instant::ZERO, &hex("62 02 00 01").repeat(200_000));
    assert_eq!(story.closed(), CloseCause::Overrun);
}
