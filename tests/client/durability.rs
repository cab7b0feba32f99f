//! The durable client: what survives a crash, and which packets wait for which record.

use std::collections::BTreeMap;

use mqtt_machine::store::{Change, Record, StoreError};

use crate::story::*;

/// Connected, and from here on nothing is stored until the test says so.
fn with_slow_disk(config: Config) -> Story {
    let mut story = Story::durable(config);
    story.connect(false);
    story.store();
    story.slow_disk = true;
    story
}

/// The client sends these bytes, but not before its records are stored.
#[track_caller]
fn says_once_stored(story: &mut Story, bytes: &str) {
    story.is_silent();
    assert!(story.store());
    story.says(bytes);
}

/// One QoS 1 sent, one QoS 2 sent, one awaiting PUBCOMP, one inbound QoS 2 open, one queued.
fn busy(mut story: Story) -> Story {
    story.connect(false);
    for (qos, payload) in [(1, "A"), (2, "B"), (2, "C")] {
        story.publish(qos, payload);
    }
    story.output();
    story.hears("50 02 00 03  34 06 00 01 74 00 09 78");
    assert_eq!(story.payloads(), ["x"]);
    story.output();
    story.publish(1, "D");
    story.store();
    story
}

fn records(mut log: &[u8]) -> impl Iterator<Item = Record> {
    std::iter::from_fn(move || Record::read(&mut log).unwrap())
}

#[test]
fn a_restored_client_resumes_with_the_same_bytes_as_a_reconnect() {
    let (mut cut, mut crashed) =
        (busy(Story::offline(lasting(V3_1_1))), busy(Story::durable(lasting(V3_1_1))));
    let tickets: Vec<_> = crashed.pending().map(|it| it.ticket).collect();
    cut.cut();
    crashed.crash(secs(30));
    assert_eq!(crashed.pending().map(|it| it.ticket).collect::<Vec<_>>(), tickets);
    assert_eq!(cut.open(), crashed.open());
    for mut story in [cut, crashed] {
        story.hears("20 02 01 00");
        assert_eq!(story.session(), SessionStatus::Resumed);
        story.says("62 02 00 03  3a 06 00 01 74 00 01 41  3c 06 00 01 74 00 02 42  32 06 00 01 74 00 04 44");
        story.hears("3c 06 00 01 74 00 09 78");
        story.says("50 02 00 09");
        assert_eq!(story.events(), []);
    }
}

#[test]
fn a_restored_client_does_not_reuse_an_id_that_is_in_flight() {
    let mut story = Story::durable(lasting(V3_1_1));
    story.connect(false);
    story.publish(1, "A");
    story.publish(1, "B");
    story.output();
    story.hears("40 02 00 02");
    story.store();
    story.crash(secs(1));
    story.publish(1, "C");
    story.connect(true);
    let sent = story.output();
    assert_bytes(&sent[..8], "3a 06 00 01 74 00 01 41");
    assert!(sent[8] == 0x32 && sent[13..15] != [0, 1], "{sent:02x?}");
}

#[test]
fn a_log_a_snapshot_and_a_key_value_store_hold_the_same() {
    let story = busy(Story::durable(lasting(V3_1_1)));
    let (saved, _) = Saved::from_log(&story.log).unwrap();
    assert_eq!(Saved::from_log(saved.snapshot().as_bytes()).unwrap().0, saved);

    let (mut table, mut from_table) = (BTreeMap::new(), Saved::new());
    for record in records(&story.log) {
        for change in record.changes() {
            match change {
                Change::Put { key, value } => table.insert(key.to_vec(), value.to_vec()),
                Change::Delete { key } => table.remove(key),
            };
        }
    }
    table.iter().rev().for_each(|(key, value)| from_table.insert(key, value).unwrap());
    assert_eq!(from_table, saved);
}

#[test]
fn a_log_cut_at_any_byte_restores_to_its_last_whole_record() {
    let log = busy(Story::durable(lasting(V3_1_1))).log;
    let mut start = 0;
    for record in records(&log) {
        let end = start + record.as_bytes().len();
        (start..end).for_each(|len| assert_eq!(Saved::from_log(&log[..len]).unwrap().1, start));
        let saved = Saved::from_log(&log[..end]).unwrap().0;
        Client::restore(lasting(V3_1_1), &saved, Instant::ZERO, secs(1)).unwrap();
        start = end;
    }
    assert_eq!(start, log.len());
}

#[test]
fn a_damaged_or_foreign_store_is_refused() {
    let log = busy(Story::durable(lasting(V3_1_1))).log;
    for at in 0..log.len() {
        let mut damaged = log.clone();
        damaged[at] ^= 0x10;
        assert!(matches!(Saved::from_log(&damaged), Err(StoreError::Damaged(_))), "byte {at}");
    }
    let second = records(&log).nth(1).unwrap();
    assert_eq!(
        Saved::new().apply(&second),
        Err(StoreError::OutOfSequence { expected: 1, found: 2 })
    );
    let saved = Saved::from_log(&log).unwrap().0;
    let other = Client::restore(Config::new(V3_1_1, "other"), &saved, Instant::ZERO, secs(1));
    assert!(matches!(other, Err(RestoreError::Store(StoreError::Foreign(_)))));
}

#[test]
fn finished_work_leaves_nothing_in_the_store() {
    let mut story = busy(Story::durable(lasting(V3_1_1)));
    story.output();
    story.hears("40 02 00 01  50 02 00 02  70 02 00 02  70 02 00 03  40 02 00 04  62 02 00 09");
    assert_eq!(story.outcomes().len(), 4);
    story.store();
    let idle = with_slow_disk(lasting(V3_1_1));
    assert_eq!(
        Saved::from_log(&story.log).unwrap().0.len(),
        Saved::from_log(&idle.log).unwrap().0.len()
    );
}

#[test]
fn a_client_that_is_not_durable_emits_no_records() {
    assert_eq!(busy(Story::offline(lasting(V3_1_1))).log.len(), 0);
}

#[test]
fn an_outcome_is_reported_again_until_its_taking_is_stored() {
    let mut story = with_slow_disk(lasting(V5));
    let sent = story.publish(1, "A");
    story.output();
    story.hears("40 03 00 01 87");
    story.store();
    for _ in 0..2 {
        story.crash(secs(1));
        let (ticket, failure) = story.failure();
        let refused = Refused(ReasonCode::NotAuthorized);
        assert_eq!(
            (ticket, failure.cause, failure.message),
            (sent, refused, Some(message(1, "A")))
        );
    }
    story.store();
    story.crash(secs(1));
    assert_eq!((story.events(), story.pending().count()), (vec![], 0));
    assert!(story.publish(1, "B") > sent);
}

#[test]
fn a_message_keeps_its_flags_and_properties_and_qos_0_is_not_kept() {
    let mut story = Story::durable(lasting(V5));
    let kept = message(2, "A").with_retain(true).with_user_property("k", "v").unwrap();
    story.try_publish(kept.clone()).unwrap();
    story.publish(0, "B");
    story.store();
    story.crash(secs(1));
    assert_eq!(story.pending().map(|it| it.message).collect::<Vec<_>>(), [Some(&kept)]);
}

#[test]
fn subscriptions_and_an_assigned_id_survive() {
    let mut story = Story::durable(with(lasting(V5), |it| it.client_id.clear()));
    story.connect_with(false, "12 00 02 61 31");
    story.subscribe_to("t").unwrap();
    story.output();
    story.hears("90 04 00 01 00 01");
    story.store();
    story.crash(secs(1));
    assert_eq!((story.connect(false), story.client_id()), (SessionStatus::Lost, "a1"));
    story.says("82 07 00 01 00 00 01 74 01");
}

#[test]
fn an_abandoned_qos_2_id_is_still_released_after_a_crash() {
    let mut story = Story::durable(lasting(V3_1_1));
    story.connect(false);
    let ticket = story.publish(2, "A");
    story.output();
    story.abandon(ticket);
    story.outcomes();
    story.store();
    story.crash(secs(1));
    story.connect(true);
    story.says("62 02 00 01");
    story.hears("70 02 00 01");
    assert_eq!(story.events(), []);
}

#[test]
fn connect_waits_for_the_record_that_it_may_have_made_a_session() {
    let mut story = Story::durable(lasting(V3_1_1));
    story.slow_disk = true;
    assert!(story.open().is_empty());
    says_once_stored(&mut story, "10 0d 00 04 4d 51 54 54 04 00 00 3c 00 01 63");
    story.slow_disk = false;
    story.crash(secs(1));
    assert_eq!(story.connect(true), SessionStatus::Adopted);
}

#[test]
fn disconnect_never_takes_the_place_of_a_connect_that_was_waiting() {
    let mut story = Story::durable(lasting(V5));
    story.handle_open(Instant::ZERO);
    story.disconnect(Instant::ZERO, ReasonCode::Success).unwrap();
    story.is_silent();
    assert!(!story.is_open());
}

#[test]
fn qos_0_and_1_do_not_wait_for_the_disk() {
    let mut story = with_slow_disk(lasting(V3_1_1));
    story.publish(1, "A");
    story.publish(0, "B");
    story.says("32 06 00 01 74 00 01 41  30 04 00 01 74 42");
}

#[test]
fn qos_2_waits_for_its_id_to_be_stored_and_one_sync_releases_all_in_order() {
    let mut story = with_slow_disk(lasting(V3_1_1));
    for (qos, payload) in [(2, "A"), (1, "B"), (2, "C"), (0, "D")] {
        story.publish(qos, payload);
    }
    let all = "34 06 00 01 74 00 01 41  32 06 00 01 74 00 02 42  34 06 00 01 74 00 03 43  30 04 00 01 74 44";
    says_once_stored(&mut story, all);
    story.hears("50 02 00 01");
    says_once_stored(&mut story, "62 02 00 01");
}

#[test]
fn puback_pubrec_and_pubcomp_wait_for_a_record() {
    let mut story = with_slow_disk(lasting(V3_1_1));
    for (packet, answer) in [
        ("32 06 00 01 74 00 01 78", "40 02 00 01"),
        ("34 06 00 01 74 00 02 78", "50 02 00 02"),
        ("62 02 00 02", "70 02 00 02"),
    ] {
        story.hears(packet);
        story.received();
        says_once_stored(&mut story, answer);
    }
}

#[test]
fn each_record_releases_only_its_own_packets_and_a_ping_passes_them_all() {
    let mut story = with_slow_disk(lasting(V3_1_1));
    let now = story.now;
    let [first, second] = ["01", "02"].map(|id| {
        story.hears(&format!("34 06 00 01 74 00 {id} 78"));
        story.received();
        story.poll_record(now).unwrap().number()
    });
    story.wait(secs(60));
    story.says("c0 00");
    story.handle_stored(now, first);
    story.says("50 02 00 01");
    story.hears("62 02 00 01");
    story.handle_stored(now, second + 100);
    story.says("50 02 00 02");
}

#[test]
fn nothing_is_sent_in_a_new_session_until_the_end_of_the_old_one_is_stored() {
    let mut story = busy(Story::durable(lasting(V3_1_1)));
    story.cut();
    story.connect(false);
    story.slow_disk = true;
    says_once_stored(&mut story, "32 06 00 01 74 00 04 44");
}

#[test]
fn a_qos_2_message_comes_again_after_a_crash_only_if_its_record_was_not_stored() {
    for (is_stored, again) in [(true, 0), (false, 1)] {
        let mut story = with_slow_disk(lasting(V3_1_1));
        story.hears("34 06 00 01 74 00 01 78");
        story.store();
        assert_eq!(story.payloads(), ["x"]);
        assert!(!is_stored || story.store());
        story.crash(secs(1));
        story.slow_disk = false;
        story.connect(true);
        story.hears("3c 06 00 01 74 00 01 78");
        assert_eq!(story.payloads().len(), again);
        story.says("50 02 00 01");
    }
}

#[test]
fn unstored_records_stop_new_work_until_the_disk_catches_up() {
    let mut story = with_slow_disk(with(lasting(V3_1_1), |it| it.max_unstored_bytes = 1000));
    story.publish(1, &"A".repeat(1000));
    assert!(matches!(story.try_publish(message(1, "B")), Err(PublishError::Full(_))));
    assert!(!story.wants_input());
    story.hears("30 04 00 01 74 78");
    assert_eq!(story.events(), []);
    story.wait(secs(600));
    story.store();
    assert_eq!((story.payloads(), story.events()), (vec!["x".into()], vec![Event::Room]));
    assert!(story.wants_input() && story.is_connected());
}

#[test]
fn downtime_counts_towards_expiry() {
    let mut story = Story::durable(lasting(V5));
    story.wait(secs(1000));
    let [short, _] =
        [100, 180].map(|it| story.try_publish(message(1, "x").with_expiry(secs(it))).unwrap());
    story.store();
    story.crash(secs(120));
    story.wait(Duration::ZERO);
    assert_eq!(story.outcomes(), [(short, Err(Expired))]);
    assert_eq!(story.poll_timeout(), Some(story.now + secs(60)));
    story.connect(false);
    story.says("32 0c 00 01 74 00 01 05 02 00 00 00 3c 78");
}

#[test]
fn a_message_that_expires_while_it_waits_for_the_disk_is_not_sent() {
    let mut story = with_slow_disk(lasting(V5));
    let ticket = story.try_publish(message(2, "A").with_expiry(secs(10))).unwrap();
    story.publish(1, "B");
    story.is_silent();
    story.wait(secs(20));
    story.store();
    story.says("32 07 00 01 74 00 02 00 42");
    assert_eq!(story.outcomes(), [(ticket, Err(Expired))]);
}

#[test]
fn a_message_that_had_its_id_but_never_left_is_no_repeat_and_outlives_its_session() {
    for (session_present, id) in [(true, "01"), (false, "02")] {
        let mut story = with_slow_disk(lasting(V3_1_1));
        story.publish(2, "A");
        story.is_silent();
        story.cut();
        story.slow_disk = false;
        story.connect(session_present);
        story.says(&format!("34 06 00 01 74 00 {id} 41"));
    }
}
