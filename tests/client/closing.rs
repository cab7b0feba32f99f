//! The ways that a connection ends.

use mqtt_machine::packet::Disconnect;
use mqtt_machine::wire::PacketType;

use crate::story::*;

fn goodbye(properties: &PropertiesBuf<Vec<u8>>) -> Disconnect<'_> {
    Disconnect { reason: ReasonCode::Success, properties: properties.as_properties() }
}

#[test]
fn disconnect_is_the_last_packet_and_then_the_transport_is_given_up() {
    let mut story = Story::online(lasting(V3_1_1));
    story.publish(1, "A");
    story.disconnect(Instant::ZERO, ReasonCode::Success).unwrap();
    story.publish(0, "B");
    story.subscribe_to("t").unwrap();
    story.hears("62 02 00 01");
    assert!(story.is_open() && !story.is_connected());
    story.says("e0 00");
    assert!(!story.is_open());
    story.wait(secs(600));
    story.is_silent();
    assert_eq!(story.events(), [Event::Closed(CloseCause::Requested)]);
    assert_eq!(story.pending().count(), 2);
}

#[test]
fn acks_for_messages_already_taken_leave_before_disconnect() {
    let mut story = Story::online(lasting(V3_1_1));
    story.hears("32 06 00 01 74 00 01 78");
    story.received();
    story.disconnect(Instant::ZERO, ReasonCode::Success).unwrap();
    story.says("40 02 00 01  e0 00");
}

#[test]
fn a_transport_that_does_not_take_the_last_packet_is_given_up_after_a_while() {
    let mut story = Story::online(clean(V5));
    story.disconnect(Instant::ZERO, ReasonCode::Success).unwrap();
    story.wait(secs(5));
    assert_eq!((story.is_open(), story.poll_timeout()), (false, None));
}

#[test]
fn disconnect_carries_only_a_reason_that_a_client_may_send() {
    let mut story = Story::online(clean(V3_1_1));
    assert!(story.disconnect(Instant::ZERO, ReasonCode::DisconnectWithWill).is_err());
    let mut story = Story::online(clean(V5));
    for reason in [ReasonCode::SessionTakenOver, ReasonCode::GrantedQoS1] {
        assert!(story.disconnect(Instant::ZERO, reason).is_err());
    }
    story.disconnect(Instant::ZERO, ReasonCode::DisconnectWithWill).unwrap();
    story.says("e0 02 04 00");
}

#[test]
fn disconnect_can_change_the_lifetime_only_of_a_session_that_has_one() {
    let mut properties = PropertiesBuf::new(Vec::new());
    properties.session_expiry(9).unwrap();
    let refusal = Story::online(clean(V5)).disconnect(Instant::ZERO, goodbye(&properties));
    assert_eq!(refusal.unwrap_err().kind(), ErrorKind::SessionExtended);
    let mut story = Story::online(lasting(V5));
    story.disconnect(Instant::ZERO, goodbye(&properties)).unwrap();
    story.says("e0 07 00 05 11 00 00 00 09");
}

#[test]
fn disconnect_keeps_within_a_size_limit_even_one_announced_after_it_was_asked_for() {
    let mut properties = PropertiesBuf::new(Vec::new());
    properties.reason_string("a long farewell").unwrap().session_expiry(9).unwrap();
    properties.user_property("k", "v").unwrap();
    for (limit, last) in [("10", "e0 07 00 05 11 00 00 00 09"), ("08", "e0 00")] {
        let mut story = Story::announced(&format!("27 00 00 00 {limit}"));
        assert!(story.disconnect(Instant::ZERO, goodbye(&properties)).is_err());
        story.open();
        story.drain(Instant::from_secs(9), goodbye(&properties)).unwrap();
        story.hears(&format!("20 08 01 00 05 27 00 00 00 {limit}"));
        story.says(last);
    }
}

#[test]
fn draining_finishes_all_work_first() {
    let mut story = Story::online(clean(V3_1_1));
    story.subscribe_to("t").unwrap();
    let ticket = story.publish(2, "A");
    story.drain(Instant::from_secs(9), ReasonCode::Success).unwrap();
    story.says("82 06 00 01 00 01 74 01  34 06 00 01 74 00 02 41");
    for (answer, next) in
        [("50 02 00 02", "62 02 00 02"), ("70 02 00 02", ""), ("90 03 00 01 01", "e0 00")]
    {
        story.hears(answer);
        story.says(next);
    }
    assert_eq!(
        (story.outcomes(), story.closed()),
        (vec![(ticket, ACKNOWLEDGED)], CloseCause::Requested)
    );
}

#[test]
fn draining_ends_as_soon_as_the_last_message_turns_out_to_have_expired() {
    let mut story = Story::online(clean(V5));
    story.try_publish(message(1, "A").with_expiry(secs(1))).unwrap();
    story.drain(Instant::from_secs(9), ReasonCode::Success).unwrap();
    story.now += secs(2);
    story.says("e0 00");
}

#[test]
fn draining_stops_at_its_deadline_and_keeps_the_work_for_the_next_connection() {
    let mut story = Story::online(lasting(V3_1_1));
    story.publish(1, "A");
    story.drain(Instant::from_secs(9), ReasonCode::Success).unwrap();
    story.output();
    story.wait(secs(9));
    story.says("e0 00");
    assert_eq!(story.closed(), CloseCause::DrainTimedOut);
    story.connect(true);
    story.says("3a 06 00 01 74 00 01 41");
}

#[test]
fn a_gateway_can_retain_its_own_status_before_a_planned_stop() {
    let status = |text| message(1, text).with_retain(true);
    let mut story = Story::online(with(clean(V3_1_1), |it| it.will = Some(status("off"))));
    story.try_publish(status("off")).unwrap();
    story.drain(Instant::from_secs(9), ReasonCode::Success).unwrap();
    story.says("33 08 00 01 74 00 01 6f 66 66");
    story.hears("40 02 00 01");
    story.says("e0 00");
}

#[test]
fn a_takeover_and_the_end_of_the_stream_are_one_close_that_says_taken_over() {
    let mut story = Story::online(clean(V5));
    story.hears("e0 02 8e 00  30 05 00 01 74 00 78");
    story.is_silent();
    story.handle_close(Instant::ZERO);
    let [Event::Closed(cause)] = &story.events()[..] else { panic!() };
    assert_eq!(cause.to_string(), "the server disconnected: session taken over (0x8E)");
}

#[test]
fn every_open_has_one_close_and_calls_in_between_connections_do_nothing() {
    let (mut story, now) = (Story::offline(clean(V5)), Instant::ZERO);
    story.handle_close(now);
    story.hears("20 03 00 00 00");
    story.disconnect(now, ReasonCode::Success).unwrap();
    story.drain(now, ReasonCode::Success).unwrap();
    story.is_silent();
    assert_eq!(story.events(), []);
    story.open();
    story.open();
    story.handle_close(now);
    story.handle_close(now);
    assert_eq!(story.events(), vec![Event::Closed(CloseCause::TransportClosed); 2]);
}

#[test]
fn a_violation_sends_its_reason_in_5_0_and_keeps_the_session() {
    for (packet, reason) in [
        ("36 07 00 01 74 00 01 00 78", "81"), // QoS 3
        ("38 05 00 01 74 00 78", "81"),       // DUP at QoS 0
        ("30 05 00 01 ff 00 78", "81"),       // not UTF-8
        ("30 05 00 01 00 00 78", "81"),       // U+0000
        ("60 02 00 01", "81"),                // PUBREL's flags
        ("e1 00", "81"),                      // DISCONNECT's flags
        ("f1 00", "81"),                      // AUTH's flags
        ("d0 01 00", "81"),                   // a surplus byte
        ("30 04 00 00 00 78", "82"),          // neither topic nor alias
        ("30 05 00 01 2b 00 78", "82"),       // a wildcard in a topic
        ("c0 00", "82"),                      // only clients ping
        ("82 07 00 01 00 00 01 74 00", "82"), // or subscribe
        ("e0 07 00 05 11 00 00 00 01", "82"), // or change the session's lifetime
    ] {
        let mut story = Story::online(lasting(V5));
        story.publish(1, "A");
        story.output();
        story.hears(packet);
        story.objects(&format!("e0 02 {reason} 00"));
        assert_eq!(story.connect(true), SessionStatus::Resumed);
        story.says("3a 07 00 01 74 00 01 00 41");
    }
}

#[test]
fn before_5_0_a_violation_closes_without_disconnect_so_the_will_stands() {
    let bad = [
        "36 06 00 01 74 00 01 78",
        "30 05 00 02 61 ff 78",
        "30 05 00 02 61 00 78",
        "e0 00",
        "f0 00",
    ];
    for packet in bad {
        let mut story = Story::online(clean(V3_1_1));
        story.hears(&format!("{packet}  30 04 00 01 74 78"));
        story.objects("");
        assert_eq!(story.events(), []);
    }
}

#[test]
fn a_violation_names_the_packet_and_the_fault() {
    let flags = ErrorKind::WrongFlags { found: 2, expected: 0 };
    for (version, bytes, packet, kind) in [
        (V3_1_1, "92 03 00 01 00", PacketType::SubAck, flags),
        (V3_1_1, "42 02 00 01", PacketType::PubAck, flags),
        (V3_1_1, "32 06 00 01 74 00 00 78", PacketType::Publish, ErrorKind::Zero),
        (V5, "50 03 00 04 93", PacketType::PubRec, ErrorKind::InvalidReason(0x93)),
        (V5, "e0 01 f0", PacketType::Disconnect, ErrorKind::InvalidReason(0xf0)),
    ] {
        let mut story = Story::online(clean(version));
        story.hears(bytes);
        let error = story.objects(if version == V5 { "e0 02 82 00" } else { "" });
        assert_eq!((error.packet_type(), error.kind()), (Some(packet), kind));
    }
}

#[test]
fn a_close_says_whether_to_come_back_and_quotes_the_server() {
    let closed_by = |disconnect| {
        let mut story = Story::online(lasting(V5));
        story.hears(disconnect);
        story.closed()
    };
    assert!(closed_by("e0 01 8b").is_transient());
    let taken_over = closed_by("e0 07 8e 05 1f 00 02 61 0a");
    assert!(!taken_over.is_transient());
    let words = r#"the server disconnected: session taken over (0x8E): "a\n""#;
    assert_eq!(taken_over.to_string(), words);
}
