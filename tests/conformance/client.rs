//! The client's rules that its own tests leave open, or try in one version alone.

use mqtt_machine::packet::Ack;

use crate::harness::{BOTH, packet};
use crate::story::*;

/// These [`packet`]s, one after the other.
fn wire<const N: usize>(version: Version, packets: [&str; N]) -> String {
    packets.map(|text| packet(version, text)).join(" ")
}

#[test]
fn connect_goes_first_and_only_connack_may_answer_it() {
    for (version, last) in [(V3_1_1, ""), (V5, "e0 02 82 00")] {
        let mut story = Story::offline(clean(version));
        story.publish(0, "A");
        let sent = story.open();
        assert_eq!((sent[0], sent.len()), (0x10, 2 + usize::from(sent[1])));
        story.hears("d0 00");
        assert_eq!(story.objects(last).kind(), ErrorKind::ExpectedConnAck);
    }
}

#[test]
fn a_second_connack_closes_the_connection() {
    for (version, last) in [(V3_1_1, ""), (V5, "e0 02 82 00")] {
        let mut story = Story::online(clean(version));
        story.hears(&wire(version, ["20 00 00 |"]));
        assert_eq!(story.objects(last).kind(), ErrorKind::OutOfTurn);
    }
}

#[test]
fn a_clean_start_takes_nothing_over_from_the_session_before() {
    for version in BOTH {
        let mut story = Story::online(clean(version));
        story.publish(1, "A");
        story.hears(&wire(version, ["34 00 01 74 00 07 | 78"]));
        assert_eq!(story.payloads(), ["x"]);
        story.output();
        story.cut();
        story.connect(false);
        story.is_silent();
        story.hears(&wire(version, ["34 00 01 74 00 07 | 79"]));
        assert_eq!(story.payloads(), ["y"]);
    }
}

#[test]
fn silence_for_one_keep_alive_brings_a_ping() {
    for version in BOTH {
        let mut story = Story::online(clean(version));
        story.wait(secs(60));
        story.says("c0 00");
    }
}

#[test]
fn a_sender_repeats_each_open_step_in_order_after_a_reconnect() {
    for version in BOTH {
        let mut story = Story::online(lasting(version));
        for qos in [2, 1, 2, 2] {
            story.publish(qos, "A");
        }
        story.says(&wire(
            version,
            [
                "34 00 01 74 00 01 | 41",
                "32 00 01 74 00 02 | 41",
                "34 00 01 74 00 03 | 41",
                "34 00 01 74 00 04 | 41",
            ],
        ));
        story.hears("50 02 00 04  50 02 00 03");
        story.says("62 02 00 04  62 02 00 03");
        story.resume();
        story.says(&wire(
            version,
            ["62 00 04", "62 00 03", "3c 00 01 74 00 01 | 41", "3a 00 01 74 00 02 | 41"],
        ));
        assert_eq!(story.outcomes(), []);
        story.hears("40 02 00 02  50 02 00 01  70 02 00 04  70 02 00 03");
        story.resume();
        story.says("62 02 00 01");
        assert_eq!(story.outcomes().len(), 3);
    }
}

#[test]
fn every_request_passes_over_the_packet_ids_that_are_open() {
    for version in BOTH {
        let (mut story, now) = (Story::online(clean(version)), Instant::ZERO);
        story.subscribe_to("t").unwrap();
        story.unsubscribe(&[TopicFilter::new("u").unwrap()]).unwrap();
        story.publish(1, "A");
        story.publish(2, "B");
        let open = std::iter::from_fn(|| story.poll_transmit(now)?.packet().id());
        assert_eq!(open.map(|id| id.get()).collect::<Vec<_>>(), [1, 2, 3, 4]);
        story.hears("50 02 00 04");
        story.output();
        assert!(story.spend_ids(65_530).iter().all(|&id| id > 4));
        for _ in 0..10 {
            story.publish(2, "C");
            let id = story.poll_transmit(now).unwrap().packet().id().unwrap();
            assert!(id.get() > 4);
            story.handle_packet(now, &Packet::PubRec(Ack::new(id)));
            story.output();
        }
    }
}

#[test]
fn a_receiver_answers_in_arrival_order_with_each_messages_id() {
    for version in BOTH {
        let mut story = Story::online(with(clean(version), |it| it.manual_acks = true));
        for first_and_id in
            ["32 00 01 74 00 09", "34 00 01 74 00 08", "32 00 01 74 00 02", "34 00 01 74 00 01"]
        {
            story.hears(&packet(version, &format!("{first_and_id} |")));
        }
        story.receipts::<4>().into_iter().rev().for_each(|receipt| story.accept(receipt));
        story.hears("62 02 00 08");
        story.says("40 02 00 09  50 02 00 08  40 02 00 02  50 02 00 01  70 02 00 08");
    }
}

#[test]
fn an_id_marks_a_repeat_only_at_qos_2_and_only_until_pubrel() {
    for version in BOTH {
        let mut story = Story::online(clean(version));
        for (text, delivered, answer) in [
            ("30 00 01 74 |", 1, ""),
            ("32 00 01 74 00 07 |", 1, "40 02 00 07"),
            ("3a 00 01 74 00 07 |", 1, "40 02 00 07"),
            ("34 00 01 74 00 07 |", 1, "50 02 00 07"),
            ("3c 00 01 74 00 07 |", 0, "50 02 00 07"),
            ("62 00 07", 0, "70 02 00 07"),
            ("3c 00 01 74 00 07 |", 1, "50 02 00 07"),
        ] {
            story.hears(&packet(version, text));
            assert_eq!(story.received().len(), delivered, "{text} in {version}");
            story.says(answer);
        }
    }
}

#[test]
fn nothing_follows_disconnect_and_the_transport_is_given_up() {
    for version in BOTH {
        let mut story = Story::online(lasting(version));
        story.publish(1, "A");
        story.subscribe_to("t").unwrap();
        story.disconnect(Instant::ZERO, ReasonCode::Success).unwrap();
        story.hears("62 02 00 01");
        story.says("e0 00");
        assert!(!story.is_open());
        story.wait(secs(600));
        story.is_silent();
    }
}

#[test]
fn every_answer_fits_six_bytes_whatever_properties_came() {
    let mut story = Story::offline(with(clean(V5), |it| it.manual_acks = true));
    story.connect_with(false, "27 00 00 00 06");
    let user = "06 26 00 01 6b 00 00";
    story.hears(&packet(V5, &format!("32 00 01 74 00 01 {user}")));
    story.hears(&packet(V5, &format!("34 00 01 74 00 02 {user}")));
    for receipt in story.receipts::<2>() {
        story.ack(receipt, ReasonCode::QuotaExceeded).unwrap();
    }
    story.hears(&packet(V5, &format!("50 00 03 00 {user}")));
    story.hears(&packet(V5, &format!("62 00 04 00 {user}")));
    story.says("40 04 00 01 97 00  50 04 00 02 97 00  62 04 00 03 92 00  70 04 00 04 92 00");
}

#[test]
fn auth_has_only_its_method_and_data_and_keeps_within_the_size_limit() {
    let login = Credentials::enhanced("m", None);
    let mut story = Story::offline(with(clean(V5), |it| it.credentials = login));
    story.connect_with(false, "15 00 01 6d  27 00 00 00 0c");
    let refusal = story.reauthenticate(b"rr").unwrap_err();
    assert_eq!(refusal.kind(), ErrorKind::PacketTooLarge { size: 13, limit: 12 });
    story.reauthenticate(b"r").unwrap();
    story.says("f0 0a 19 08 15 00 01 6d 16 00 01 72");
}

#[test]
fn reads_need_not_line_up_with_packets() {
    for version in BOTH {
        let bytes = hex(&wire(version, ["30 00 01 74 | 78", "d0", "32 00 01 74 00 07 | 79"]));
        for size in 1..=bytes.len() {
            let mut story = Story::online(clean(version));
            bytes.chunks(size).for_each(|read| story.handle_input(Instant::ZERO, read));
            assert_eq!(story.payloads(), ["x", "y"]);
        }
    }
}
