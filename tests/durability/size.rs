//! What records hold, and what they do not.

use mqtt_machine::broker::{AuthVerdict, Login as Asked, Policy, Question, Verdict, Who};
use mqtt_machine::client::{self, Credentials, SessionMode};
use mqtt_machine::packet::Subscription;
use mqtt_machine::session::AuthData;
use mqtt_machine::store::Saved;
use mqtt_machine::{Broker, Client, Instant, Message, Packet, Seed, Version};

use crate::site::*;

fn occurrences(bytes: &[u8], text: &str) -> usize {
    bytes.windows(text.len()).filter(|window| *window == text.as_bytes()).count()
}

#[test]
fn a_payload_is_written_once_however_many_wait_for_it() {
    let mut site = Site::new();
    let clients: Vec<_> = (0..20).map(|n| site.subscriber(&format!("c{n}"), "t", 2)).collect();
    site.absent_subscriber("member", "$share/g/t", 1);
    site.post(message("t", "the-payload", 2).with_retain(true));
    for client in clients {
        assert_eq!(site.hear(client), ["t the-payload q2 id=1"]);
    }
    assert_eq!(site.resume("member").1, ["t the-payload q1 id=1"]);
    assert_eq!(occurrences(&site.log, "the-payload"), 1);
    assert_eq!(site.crash(0).broker.counters().held_messages, 1);
}

#[test]
fn a_store_follows_the_live_state_and_not_its_history() {
    let mut site = Site::new();
    let client = site.subscriber("c", "t", 2);
    let before = site.saved().snapshot().as_bytes().len();
    for id in 1..=200 {
        site.send(client, publish(id, &message("t", "x", 2)));
        site.send(client, Packet::PubRel(ack(id)));
        assert_eq!(site.hear(client).len(), 3);
        site.send(client, Packet::PubRec(ack(id)));
        site.send(client, Packet::PubComp(ack(id)));
        assert_eq!(site.hear(client).len(), 1);
    }
    assert_eq!(site.saved().snapshot().as_bytes().len(), before);
    site.broker.end_session(site.now, "c");
    site.store();
    assert_eq!(site.saved().len(), 1);
}

#[test]
fn qos_0_and_a_clean_sessions_messages_make_no_record() {
    let mut site = Site::new();
    let (lasting, clean) = (site.subscriber("l", "a", 1), site.join("c", CLEAN));
    site.ask_for(clean, "b", 1);
    site.send(clean, publish(1, &message("a", "x", 0)));
    site.send(clean, publish(2, &message("b", "y", 1)));
    assert_eq!(site.glance(lasting), ["a x q0"]);
    assert_eq!(site.glance(clean), ["SUBACK", "PUBACK 2", "b y q1 id=1"]);
    assert!(!site.store());
}

/// Takes any proof, and answers with it.
struct Trusting;

impl Policy for Trusting {
    fn login(&mut self, _: Question, _: &Asked<'_>) -> Verdict {
        Verdict::Allow
    }

    fn publish(&mut self, _: Question, _: Who<'_>, _: &Message) -> Verdict {
        Verdict::Allow
    }

    fn subscribe(&mut self, _: Question, _: Who<'_>, _: Subscription<'_>) -> Verdict {
        Verdict::Allow
    }

    fn authenticate(&mut self, _: Question, _: Who<'_>, _: &str, data: &AuthData) -> AuthVerdict {
        AuthVerdict::Accept(data.clone())
    }
}

#[test]
fn no_record_holds_a_password_or_authentication_data() {
    let mut own = client::Config::new(Version::V5, "c");
    own.session = SessionMode::Lasting(secs(60));
    own.will = Some(message("w", "gone", 1));
    own.credentials = Credentials::password("the-user", "secret-password");
    own.credentials.auth_method = Some("method".into());
    own.credentials.auth_data = Some("secret-proof".into());
    let (now, empty, seed) = (Instant::ZERO, Saved::new(), Seed::new([0; 16]));
    let mut client = Client::restore(own, &empty, now, secs(0)).unwrap();
    let mut broker = Broker::restore(config(), Trusting, seed, &empty, now, secs(0)).unwrap();
    let (connection, mut wire, mut records) = (broker.handle_open(now).unwrap(), vec![], vec![]);
    client.handle_open(now);
    for _ in 0..3 {
        if let Some(record) = client.poll_record(now) {
            records.extend(record.as_bytes());
            client.handle_stored(now, record.number());
        }
        while let Some(transmit) = client.poll_transmit(now) {
            transmit.write(&mut wire);
            broker.handle_packet(now, connection, &transmit.packet());
        }
        if let Some(record) = broker.poll_record(now) {
            records.extend(record.as_bytes());
            broker.handle_stored(now, record.number());
        }
        while let Some(transmit) = broker.poll_transmit(now, connection) {
            transmit.write(&mut wire);
            client.handle_packet(now, &transmit.packet());
        }
    }
    assert!(client.is_connected());
    assert_eq!(occurrences(&wire, "secret"), 3);
    assert_eq!((occurrences(&records, "the-user"), occurrences(&records, "secret")), (1, 0));
}
