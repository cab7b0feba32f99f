//! What a broker has after a crash. `fixture` has one store with all of it at once.

use mqtt_machine::Packet;
use mqtt_machine::packet::Unsubscribe;

use crate::site::*;

#[test]
fn a_lasting_session_keeps_its_owner_and_a_clean_one_ends() {
    let mut site = Site::new();
    site.join("lasting", Login { user: Some("owner"), ..LASTING });
    site.join("clean", CLEAN);
    let site = site.crash(0);
    let found: Vec<_> =
        site.broker.sessions().map(|it| (it.who.client_id, it.who.user_name)).collect();
    assert_eq!(found, [("lasting", Some("owner"))]);
}

#[test]
fn subscriptions_are_as_they_were_last_changed() {
    let mut site = Site::new();
    let client = site.subscriber("c", "kept", 1);
    site.ask_for(client, "kept", 2);
    site.ask_for(client, "ended", 2);
    site.send(client, Unsubscribe::new(id(2), &["ended".try_into().unwrap()]));
    site.store();
    let mut site = site.crash(0);
    site.post(message("ended", "x", 2));
    site.post(message("kept", "y", 2));
    assert_eq!(site.resume("c").1, ["kept y q2 id=1"]);
}

#[test]
fn a_queue_keeps_its_order_through_several_crashes() {
    let mut site = Site::new();
    site.absent_subscriber("c", "t", 2);
    for (payload, qos) in [("a", 2), ("b", 1), ("c", 2)] {
        site.post(message("t", payload, qos));
        site = site.crash(1);
    }
    assert_eq!(site.resume("c").1, ["t a q2 id=1", "t b q1 id=2", "t c q2 id=3"]);
}

#[test]
fn exchanges_go_on_from_their_step_with_their_ids() {
    let mut site = Site::new();
    let client = site.subscriber("c", "t", 2);
    for (payload, qos) in [("done", 1), ("open", 1), ("taken", 2), ("open", 2)] {
        site.post(message("t", payload, qos));
    }
    assert_eq!(site.hear(client).len(), 4);
    site.send(client, Packet::PubAck(ack(1)));
    site.send(client, Packet::PubRec(ack(3)));
    site.store();
    let replay = ["PUBREL 3", "t open q1 id=2 dup", "t open q2 id=4 dup"];
    assert_eq!(site.crash(0).resume("c").1, replay);
}

#[test]
fn a_repeated_qos_2_message_arrives_once_wherever_the_crash_falls() {
    for is_stored in [false, true] {
        let mut site = Site::new();
        site.absent_subscriber("s", "t", 2);
        let (publisher, once) = (site.join("p", LASTING), message("t", "x", 2));
        site.send(publisher, publish(7, &once));
        if is_stored {
            site.store();
        }
        let mut site = site.crash(0);
        let (publisher, _) = site.resume("p");
        site.send(publisher, publish(7, &once));
        assert_eq!(site.hear(publisher), ["PUBREC 7"]);
        assert_eq!(site.resume("s").1, ["t x q2 id=1"]);
    }
}

#[test]
fn a_released_id_is_free_after_a_crash() {
    let mut site = Site::new();
    site.absent_subscriber("s", "t", 2);
    let publisher = site.join("p", LASTING);
    site.send(publisher, publish(7, &message("t", "first", 2)));
    site.send(publisher, Packet::PubRel(ack(7)));
    site.store();
    let mut site = site.crash(0);
    let (publisher, _) = site.resume("p");
    site.send(publisher, publish(7, &message("t", "second", 2)));
    assert_eq!(site.resume("s").1, ["t first q2 id=1", "t second q2 id=2"]);
}

#[test]
fn a_group_keeps_its_queue_and_takes_back_what_a_clean_member_held() {
    let mut site = Site::new();
    site.absent_subscriber("lasting", "$share/g/jobs", 1);
    let clean = site.join("clean", Login { window: 1, ..CLEAN });
    site.ask_for(clean, "$share/g/jobs", 1);
    ["a", "b"].into_iter().for_each(|job| site.post(message("jobs", job, 1)));
    assert_eq!(site.hear(clean), ["SUBACK", "jobs a q1 id=1"]);
    assert_eq!(site.crash(0).resume("lasting").1, ["jobs a q1 id=1", "jobs b q1 id=2"]);
}

#[test]
fn only_the_last_retained_value_of_a_topic_is_there() {
    let mut site = Site::new();
    for (topic, payload) in [("a", "old"), ("b", "erased"), ("a", "new"), ("b", "")] {
        site.post(message(topic, payload, 0).with_retain(true));
    }
    let site = site.crash(9);
    let found: Vec<_> = site.broker.retained(site.now).collect();
    assert_eq!(found, [(&message("a", "new", 0).with_retain(true), secs(9))]);
}

#[test]
fn a_crash_makes_a_will_due_once_unless_it_was_discarded() {
    let mut site = Site::new();
    site.absent_subscriber("s", "w/#", 1);
    site.join("crashed", Login { will: Some(("w/crashed", 0)), ..CLEAN });
    let polite = site.join("polite", Login { will: Some(("w/polite", 0)), ..LASTING });
    site.leave(polite);
    let mut site = site.crash(0);
    site.store();
    assert_eq!(site.crash(0).resume("s").1, ["w/crashed gone q1 id=1"]);
}

#[test]
fn a_wills_delay_counts_the_downtime_and_a_return_cancels_it() {
    let mut site = Site::new();
    site.absent_subscriber("s", "w", 1);
    let client = site.join("c", Login { will: Some(("w", 60)), ..LASTING });
    site.cut(client);
    assert_eq!(site.crash(60).resume("s").1, ["w gone q1 id=1"]);
    let mut site = site.crash(59);
    site.resume("c");
    site.wait(5);
    assert_eq!(site.resume("s").1, NOTHING);
}

#[test]
fn a_sessions_lifetime_counts_the_downtime() {
    let mut site = Site::new();
    site.absent_subscriber("c", "t", 1);
    assert!(site.crash(3599).broker.session("c").is_some());
    assert!(site.crash(3600).broker.session("c").is_none());
}

#[test]
fn a_connected_sessions_lifetime_runs_from_the_heartbeat_that_was_missed() {
    let mut site = Site::new();
    site.join("c", Login { lifetime: 30, ..LASTING });
    site.wait(100);
    assert!(site.crash(39).broker.session("c").is_some());
    assert!(site.crash(40).broker.session("c").is_none());
}

#[test]
fn a_messages_expiry_counts_the_downtime() {
    let mut site = Site::new();
    site.absent_subscriber("c", "t", 1);
    site.post(message("t", "x", 1).with_retain(true).with_expiry(secs(100)));
    assert_eq!(site.crash(70).resume("c").1, ["t x q1 id=1 expiry=30"]);
    let mut site = site.crash(100);
    assert_eq!(site.broker.counters().held_messages, 0);
    assert_eq!(site.resume("c").1, NOTHING);
}
