//! A broker in virtual time, and the peers that talk to it.
//!
//! A message is written as a line of words: its topic, its payload (`-` for none), and then any of
//! `q1`, `q2`, `retain`, `dup`, `expiry=SECONDS` and `ids=ID,ID`.

mod app;
mod hello;
mod net;
mod peer;
mod rules;

pub(crate) use std::time::Duration;

pub(crate) use app::App;
pub(crate) use hello::{Hello, hello};
pub(crate) use mqtt_machine::Version::{V3_1, V3_1_1, V5};
pub(crate) use mqtt_machine::broker::{Config, DropCause, EndCause, Event, Verdict, WhenFull};
pub(crate) use mqtt_machine::packet::*;
pub(crate) use mqtt_machine::server::CloseCause;
pub(crate) use mqtt_machine::wire::PacketId;
pub(crate) use mqtt_machine::{Instant, Message, QoS, ReasonCode, Seed, TopicFilter, Version};
pub(crate) use net::Net;
pub(crate) use peer::Peer;

pub(crate) use crate::hex::hex;

pub(crate) const VERSIONS: [Version; 3] = [V3_1, V3_1_1, V5];
/// The versions that have a standard.
pub(crate) const BOTH: [Version; 2] = [V3_1_1, V5];
pub(crate) const NOTHING: [&str; 0] = [];

// The bits of a subscription's options, above its QoS.
pub(crate) const NO_LOCAL: u8 = 0x04;
pub(crate) const AS_PUBLISHED: u8 = 0x08;
pub(crate) const RETAINED_IF_NEW: u8 = 0x10;
pub(crate) const RETAINED_NEVER: u8 = 0x20;

pub(crate) const fn secs(secs: u64) -> Duration {
    Duration::from_secs(secs)
}

/// The message that a line describes.
#[track_caller]
pub(crate) fn message(line: &str) -> Message {
    let mut words = line.split(' ');
    let (topic, payload) = (words.next().unwrap(), words.next().filter(|&word| word != "-"));
    words.fold(Message::new(topic, payload.unwrap_or("")).unwrap(), |message, word| match word {
        "q1" => message.with_qos(QoS::AtLeastOnce),
        "q2" => message.with_qos(QoS::ExactlyOnce),
        "retain" => message.with_retain(true),
        _ => message.with_expiry(secs(word.strip_prefix("expiry=").unwrap().parse().unwrap())),
    })
}

/// The line that describes a PUBLISH.
pub(crate) fn line(publish: &Publish<'_>) -> String {
    let Publish { topic, delivery, retain, properties, payload } = *publish;
    let mut ids: Vec<_> = properties.subscription_ids().map(|id| id.to_string()).collect();
    ids.sort();
    let words = [
        topic.map(|topic| topic.as_str().into()),
        Some(if payload.is_empty() { "-".into() } else { payload.escape_ascii().to_string() }),
        delivery.id().map(|_| format!("q{}", delivery.qos())),
        retain.then(|| "retain".into()),
        delivery.is_dup().then(|| "dup".into()),
        properties.message_expiry().map(|left| format!("expiry={left}")),
        (!ids.is_empty()).then(|| format!("ids={}", ids.join(","))),
    ];
    words.into_iter().flatten().collect::<Vec<String>>().join(" ")
}

pub(crate) fn to_publish(message: &Message, id: PacketId) -> Publish<'_> {
    Publish {
        topic: Some(message.topic()),
        delivery: Delivery::new(message.qos(), id),
        retain: message.retain(),
        properties: message.properties(),
        payload: message.payload(),
    }
}

/// A line for each number, which stands in for `{}`.
pub(crate) fn series(pattern: &str, numbers: impl IntoIterator<Item = usize>) -> Vec<String> {
    numbers.into_iter().map(|number| pattern.replace("{}", &number.to_string())).collect()
}

/// A packet in hex, with its remaining length put in after the first byte. A `|` stands where 5.0
/// has a property length, here of zero.
pub(crate) fn packet(version: Version, text: &str) -> String {
    let text = text.replace('|', if version == V5 { "00" } else { "" });
    let (first, body) = text.split_at(2);
    format!("{first} {:02x} {body}", hex(body).len())
}
