//! Which packets wait for which record.

use mqtt_machine::packet::Unsubscribe;
use mqtt_machine::{Packet, ReasonCode, TopicFilter};

use crate::site::*;

#[track_caller]
fn assert_waits(site: &mut Site, to: mqtt_machine::broker::ConnectionId, packet: &str) {
    assert_eq!(site.glance(to), NOTHING);
    site.seal();
    assert_eq!(site.glance(to), NOTHING);
    site.store();
    assert_eq!(site.glance(to), [packet]);
}

#[test]
fn a_lasting_sessions_connack_suback_and_unsuback_wait() {
    let mut site = Site::new();
    let client = site.knock("c", LASTING);
    assert_waits(&mut site, client, "CONNACK");
    site.ask_for(client, "t", 1);
    assert_waits(&mut site, client, "SUBACK");
    site.send(client, Unsubscribe::new(id(2), &[TopicFilter::new("t").unwrap()]));
    assert_waits(&mut site, client, "UNSUBACK");
}

#[test]
fn a_clean_session_waits_for_nothing_of_its_own() {
    let mut site = Site::new();
    let client = site.knock("c", CLEAN);
    site.ask_for(client, "t", 2);
    site.broker.publish(site.now, message("t", "x", 2)).unwrap();
    assert_eq!(site.glance(client), ["CONNACK", "SUBACK", "t x q2 id=1"]);
}

#[test]
fn a_connack_waits_for_its_will() {
    let mut site = Site::new();
    let client = site.knock("c", Login { will: Some(("w", 0)), ..CLEAN });
    assert_waits(&mut site, client, "CONNACK");
}

#[test]
fn a_connack_without_a_session_waits_until_the_old_one_cannot_come_back() {
    for is_ended_before in [false, true] {
        let mut site = Site::new();
        site.absent_subscriber("c", "t", 1);
        if is_ended_before {
            assert!(site.broker.end_session(site.now, "c"));
        }
        let client = site.knock("c", CLEAN);
        assert_waits(&mut site, client, "CONNACK");
        assert!(site.crash(0).broker.session("c").is_none());
    }
}

#[test]
fn every_acknowledgement_to_a_publisher_waits() {
    let mut site = Site::new();
    site.absent_subscriber("s", "t", 2);
    let publisher = site.join("p", LASTING);
    site.send(publisher, publish(1, &message("t", "x", 1)));
    assert_waits(&mut site, publisher, "PUBACK 1");
    site.send(publisher, publish(2, &message("t", "y", 2)));
    assert_waits(&mut site, publisher, "PUBREC 2");
    site.send(publisher, Packet::PubRel(ack(2)));
    assert_waits(&mut site, publisher, "PUBCOMP 2");
}

#[test]
fn the_ack_of_a_repeat_waits_for_the_record_of_the_first() {
    let mut site = Site::new();
    let publisher = site.join("p", LASTING);
    site.send(publisher, publish(1, &message("t", "x", 2)));
    site.send(publisher, publish(1, &message("t", "x", 2)));
    assert_eq!(site.glance(publisher), NOTHING);
    assert_eq!(site.hear(publisher), ["PUBREC 1", "PUBREC 1"]);
}

#[test]
fn a_publish_waits_only_at_qos_2_and_so_does_its_pubrel() {
    let mut site = Site::new();
    let subscriber = site.subscriber("s", "t", 2);
    for qos in 0..=2 {
        site.broker.publish(site.now, message("t", "x", qos)).unwrap();
    }
    assert_eq!(site.glance(subscriber), ["t x q0", "t x q1 id=1"]);
    assert_waits(&mut site, subscriber, "t x q2 id=2");
    site.send(subscriber, Packet::PubRec(ack(2)));
    assert_waits(&mut site, subscriber, "PUBREL 2");
}

#[test]
fn a_shared_message_that_expires_while_it_waits_makes_room_for_the_next() {
    let mut site = Site::new();
    let member = site.join("m", Login { window: 1, ..LASTING });
    site.ask_for(member, "$share/g/t", 2);
    site.post(message("t", "brief", 2).with_expiry(secs(1)));
    site.post(message("t", "next", 1));
    assert_eq!(site.glance(member), ["SUBACK"]);
    site.wait(1);
    assert_eq!(site.hear(member), ["t next q1 id=2"]);
}

#[test]
fn a_stored_record_releases_its_own_acks_and_no_later_ones() {
    let mut site = Site::new();
    site.absent_subscriber("s", "t", 1);
    let publisher = site.join("p", CLEAN);
    for ids in [1..=3, 4..=4] {
        ids.for_each(|id| site.send(publisher, publish(id, &message("t", "x", 1))));
        site.seal();
    }
    site.store_one();
    assert_eq!(site.glance(publisher), ["PUBACK 1", "PUBACK 2", "PUBACK 3"]);
    site.store_one();
    assert_eq!(site.glance(publisher), ["PUBACK 4"]);
}

#[test]
fn a_record_that_was_not_taken_cannot_be_reported_stored() {
    let mut site = Site::new();
    let client = site.knock("c", LASTING);
    site.broker.handle_stored(site.now, u64::MAX);
    assert_waits(&mut site, client, "CONNACK");
}

#[test]
fn a_ping_passes_what_waits() {
    let mut site = Site::new();
    let publisher = site.join("p", LASTING);
    site.send(publisher, publish(1, &message("t", "x", 2)));
    site.send(publisher, Packet::PingReq);
    assert_eq!(site.glance(publisher), ["PINGRESP"]);
}

#[test]
fn a_close_lets_out_no_ack_that_waits() {
    let mut site = Site::new();
    let publisher = site.join("p", LASTING);
    site.send(publisher, publish(1, &message("t", "x", 2)));
    site.broker.disconnect(site.now, publisher, ReasonCode::ServerBusy);
    assert_eq!(site.glance(publisher), ["DISCONNECT"]);
}

#[test]
fn unstored_records_stop_the_reading_until_they_are_stored() {
    let mut config = config();
    config.max_unstored_bytes = 2000;
    let mut site = Site::open(config, &[], 0);
    site.absent_subscriber("s", "t", 1);
    let (publisher, bystander) = (site.join("p", CLEAN), site.join("b", CLEAN));
    for id in 1..=10 {
        site.send(publisher, publish(id, &message("t", &"x".repeat(1000), 1)));
    }
    assert!(!site.broker.wants_input(publisher) && !site.broker.wants_input(bystander));
    assert_eq!(site.broker.session("s").unwrap().queued, 2);
    let refused = site.broker.publish(site.now, message("t", "the host's", 1)).unwrap_err();
    assert_eq!(refused.reason, ReasonCode::ServerBusy);

    let acks: Vec<_> = (1..=10).map(|id| format!("PUBACK {id}")).collect();
    assert_eq!(site.hear(publisher), acks);
    assert!(site.broker.wants_input(publisher) && site.broker.wants_input(bystander));
    assert_eq!(site.crash(0).broker.session("s").unwrap().queued, 10);
}
