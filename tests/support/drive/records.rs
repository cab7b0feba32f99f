//! Reads any bytes as a store, restores from it, and drives what comes of that.

use std::time::Duration;

use mqtt_machine::broker::{self, AllowEveryone, WhenFull};
use mqtt_machine::client::{self, SessionMode};
use mqtt_machine::packet::{Ack, ConnAck, Connect, PropertiesBuf};
use mqtt_machine::store::{FORMAT_VERSION, Saved};
use mqtt_machine::{Broker, Client, Instant, Message, Packet, QoS, ReasonCode, Seed, Version};

/// A stored value with a valid checksum.
pub(crate) fn value(key: &[u8], version: u8, body: &[u8]) -> Vec<u8> {
    let content = [&[version, 1], body].concat();
    let checksum = crc32fast::hash(&[key, &content].concat());
    [&content[..], &checksum.to_be_bytes()].concat()
}

/// Takes the bytes as a log, and then as entries that are given valid checksums: a byte each of
/// kind, serial number, packet id and length, and a body. Gives what [`drive`] says of the entries.
pub(crate) fn run(mut data: &[u8]) -> [bool; 2] {
    if let Ok((saved, whole)) = Saved::from_log(data) {
        assert!(whole <= data.len());
        drive(&saved);
    }
    let mut saved = Saved::new();
    while let &[kind, serial, id, len, ref rest @ ..] = data
        && let Some((body, rest)) = rest.split_at_checked(len.into())
    {
        let key = [kind % 12, 0, 0, 0, 0, 0, 0, 0, serial, 0, id];
        saved.insert(&key, &value(&key, FORMAT_VERSION, body)).unwrap();
        data = rest;
    }
    assert_eq!(Saved::from_log(saved.snapshot().as_bytes()).unwrap().0, saved);
    drive(&saved)
}

/// Tells whether a broker, and whether a client, could be restored.
pub(crate) fn drive(saved: &Saved) -> [bool; 2] {
    [drive_broker(saved).is_some(), drive_client(saved).is_some()]
}

fn answer_to(packet: &Packet<'_>) -> Option<Packet<'static>> {
    match packet {
        Packet::Publish(publish) => {
            let ack = Ack::new(publish.delivery.id()?);
            let is_once = publish.delivery.qos() == QoS::ExactlyOnce;
            Some(if is_once { Packet::PubRec(ack) } else { Packet::PubAck(ack) })
        }
        Packet::PubRel(ack) => Some(Packet::PubComp(Ack::new(ack.id))),
        _ => None,
    }
}

fn news(topic: &str) -> Message {
    Message::new(topic, "news").unwrap().with_qos(QoS::ExactlyOnce)
}

fn drive_broker(saved: &Saved) -> Option<()> {
    let (config, seed) = (broker::Config::new(WhenFull::DropOldest), Seed::new([0; 16]));
    let (mut now, downtime) = (Instant::ZERO, Duration::from_secs(1));
    let mut broker = Broker::restore(config, AllowEveryone, seed, saved, now, downtime).ok()?;
    let names: Vec<String> = broker.sessions().map(|it| it.who.client_id.into()).collect();
    let mut properties = PropertiesBuf::new([0; 5]);
    let properties = properties.session_expiry(60).unwrap().as_properties();
    let mut connections = Vec::new();
    // Some sessions are left to end without a connection.
    for name in names.iter().filter(|name| !name.starts_with('w')) {
        let connect = Connect::new(Version::V5, name).unwrap();
        let connection = broker.handle_open(now).unwrap();
        let connect = Connect { clean_start: false, properties, ..connect };
        broker.handle_packet(now, connection, &connect.into());
        connections.push(connection);
    }
    for topic in ["a/1", "jobs", "r/1", "a/2"] {
        let _ = broker.publish(now, news(topic).with_retain(true));
        for &connection in &connections {
            let mut bytes = Vec::new();
            while let Some(transmit) = broker.poll_transmit(now, connection) {
                transmit.write(&mut bytes);
                if let Some(answer) = answer_to(&transmit.packet()) {
                    broker.handle_packet(now, connection, &answer);
                }
            }
        }
        if let Some(record) = broker.poll_record(now) {
            broker.handle_stored(now, record.number());
        }
    }
    connections.into_iter().for_each(|connection| broker.handle_close(now, connection));
    now += Duration::from_secs(100);
    broker.handle_timeout(now);
    names.iter().for_each(|name| _ = broker.end_session(now, name));
    assert_eq!(broker.counters().subscriptions, 0);
    Some(())
}

fn drive_client(saved: &Saved) -> Option<()> {
    let mut config = client::Config::new(Version::V5, "");
    config.session = SessionMode::Adopt(Duration::from_secs(60));
    let mut now = Instant::ZERO;
    let mut client = Client::restore(config, saved, now, Duration::from_secs(1)).ok()?;
    for session_present in [true, false] {
        client.handle_open(now);
        for round in 0..5 {
            if let Some(record) = client.poll_record(now) {
                client.handle_stored(now, record.number());
            }
            let mut bytes = Vec::new();
            while let Some(transmit) = client.poll_transmit(now) {
                transmit.write(&mut bytes);
                if let Some(answer) = answer_to(&transmit.packet()) {
                    client.handle_packet(now, &answer);
                }
            }
            if round == 0 {
                let connack = ConnAck { session_present, ..ConnAck::new(ReasonCode::Success) };
                client.handle_packet(now, &connack.into());
            }
            client.publish(now, news("out")).unwrap();
            while client.poll_event().is_some() {}
        }
        now += Duration::from_secs(100);
        client.handle_timeout(now);
    }
    let tickets: Vec<_> = client.pending().map(|it| it.ticket).collect();
    tickets.into_iter().for_each(|ticket| _ = client.abandon(ticket));
    Some(())
}
