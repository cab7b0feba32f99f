//! The stores in `testdata/store-v1/`, which every release must open. Each is the log of a story
//! here, as the first release wrote it. The present code's log of that story gets the same checks.

use mqtt_machine::client::{Config, Event, SessionMode};
use mqtt_machine::packet::{
    Ack, ConnAck, PropertiesBuf, Property, SubAck, Subscribe, Subscription,
};
use mqtt_machine::session::{Accepted, FailureCause};
use mqtt_machine::store::{Change, Saved};
use mqtt_machine::wire::Text;
use mqtt_machine::{Client, Instant, Message, Packet, QoS, ReasonCode, Version};

use crate::site::*;

pub(crate) const BROKER: &[u8] = include_bytes!("../../testdata/store-v1/broker.log");
pub(crate) const CLIENT: &[u8] = include_bytes!("../../testdata/store-v1/client.log");

fn with_properties(message: Message) -> Message {
    let content_type = Property::ContentType(Text::new("text").unwrap());
    message.with_expiry(secs(100)).with_property(content_type).unwrap()
}

fn subscription() -> Subscription<'static> {
    let mut subscription = Subscription::new("a/#", QoS::ExactlyOnce).unwrap();
    subscription.options.no_local = true;
    subscription
}

fn subscription_id() -> PropertiesBuf<[u8; 2]> {
    let mut properties = PropertiesBuf::new([0; 2]);
    properties.subscription_id(7).unwrap();
    properties
}

fn broker_story() -> Vec<u8> {
    let mut site = Site::new();
    let reader = site.join("reader", Login { user: Some("owner"), window: 3, ..LASTING });
    let (wanted, properties) = ([subscription()], subscription_id());
    let properties = properties.as_properties();
    site.send(reader, Subscribe { properties, ..Subscribe::new(id(1), &wanted) });
    site.absent_subscriber("worker", "$share/g/jobs", 1);
    site.join("visitor", Login { will: Some(("a/visitor", 0)), ..CLEAN });
    let writer = site.join("writer", Login { will: Some(("a/writer", 60)), ..LASTING });
    let messages = [
        message("a/1", "one", 1),
        message("a/2", "two", 2),
        message("a/3", "three", 2),
        with_properties(message("a/4", "four", 1)),
        message("jobs", "job", 1),
        message("r/1", "first", 1).with_retain(true),
        with_properties(message("r/2", "second", 1)).with_retain(true),
    ];
    for (id, message) in (1..).zip(&messages) {
        site.send(writer, publish(id, message));
        site.hear(reader);
    }
    site.send(writer, Packet::PubRel(ack(2)));
    site.send(reader, Packet::PubRec(ack(2)));
    site.cut(writer);
    let browser = site.join("browser", Login { window: 1, ..LASTING });
    site.ask_for(browser, "r/#", 1);
    site.hear(browser);
    site.wait(10);
    site.log
}

/// The kinds of entry in a log's final state.
fn kinds(log: &[u8]) -> Vec<u8> {
    let snapshot = Saved::from_log(log).unwrap().0.snapshot();
    let kind = |(Change::Put { key, .. } | Change::Delete { key }): Change<'_>| key[0];
    let mut kinds: Vec<_> = snapshot.changes().map(kind).collect();
    kinds.dedup();
    kinds
}

fn check_broker(log: &[u8]) {
    assert_eq!(kinds(log), [0, 1, 2, 3, 4, 5, 6, 8, 9, 10, 11]);
    let mut site = Site::open(config(), log, 30);
    let sessions = site.broker.sessions().map(|it| {
        let left = it.expires_at.unwrap().duration_since(site.now).as_secs();
        (it.who.client_id, it.who.user_name, left, it.queued, it.in_flight)
    });
    let mut sessions: Vec<_> = sessions.collect();
    sessions.sort();
    let expected = [
        ("browser", None, 3580, 0, 1),
        ("reader", Some("owner"), 3580, 2, 3),
        ("worker", None, 3560, 0, 0),
        ("writer", None, 3560, 0, 0),
    ];
    assert_eq!(sessions, expected);
    let subscriptions = site.broker.subscriptions("reader");
    let subscriptions: Vec<_> = subscriptions.map(|(it, id)| (it, id.unwrap().get())).collect();
    assert_eq!(subscriptions, [(subscription(), 7)]);
    let counters = site.broker.counters();
    assert_eq!((counters.subscriptions, counters.groups, counters.held_messages), (3, 1, 7));
    let retained = site.broker.retained(site.now).map(|(it, age)| (it.topic().as_str(), age));
    assert_eq!(retained.collect::<Vec<_>>(), [("r/1", secs(40)), ("r/2", secs(40))]);

    let (reader, replay) = site.resume("reader");
    let expected = [
        "PUBREL 2",
        "a/1 one q1 id=1 dup for=7",
        "a/3 three q2 id=3 dup for=7",
        "a/4 four q1 id=4 expiry=60 for=7 type=text",
        "a/visitor gone q1 id=5 for=7",
    ];
    assert_eq!(replay, expected);
    assert_eq!(site.resume("worker").1, ["jobs job q1 id=1"]);
    let expected =
        ["r/1 first q1 id=1 dup retain", "r/2 second q1 id=2 retain expiry=60 type=text"];
    assert_eq!(site.resume("browser").1, expected);
    site.wait(19);
    assert_eq!(site.hear(reader), NOTHING);
    site.wait(1);
    assert_eq!(site.hear(reader), ["a/writer gone q1 id=6 for=7"]);
    let (writer, _) = site.resume("writer");
    site.send(writer, Packet::PubRel(ack(2)));
    site.send(writer, Packet::PubRel(ack(3)));
    assert_eq!(site.hear(writer), ["PUBCOMP 2 0x92", "PUBCOMP 3"]);
}

#[test]
fn a_brokers_version_1_store_opens_with_all_its_content() {
    check_broker(BROKER);
    check_broker(Saved::from_log(BROKER).unwrap().0.snapshot().as_bytes());
    check_broker(&broker_story());
}

struct Gateway {
    client: Client,
    log: Vec<u8>,
}

const NOW: Instant = Instant::ZERO;

impl Gateway {
    fn open(log: &[u8], downtime: u64) -> Self {
        let mut config = Config::new(Version::V5, "");
        config.session = SessionMode::Lasting(secs(3600));
        let client = Client::restore(config, &Saved::from_log(log).unwrap().0, NOW, secs(downtime));
        Self { client: client.unwrap(), log: log.to_vec() }
    }

    /// Stores all records, and gives what is sent.
    fn flush(&mut self) -> Vec<String> {
        let mut sent = Vec::new();
        loop {
            while let Some(transmit) = self.client.poll_transmit(NOW) {
                sent.push(describe(&transmit.packet()));
            }
            let Some(record) = self.client.poll_record(NOW) else { return sent };
            self.log.extend(record.as_bytes());
            self.client.handle_stored(NOW, record.number());
        }
    }

    fn answer<'a>(&mut self, packet: impl Into<Packet<'a>>) -> Vec<String> {
        self.client.handle_packet(NOW, &packet.into());
        self.flush()
    }

    fn events(&mut self) -> Vec<Event> {
        std::iter::from_fn(|| self.client.poll_event()).collect()
    }
}

fn client_story() -> Vec<u8> {
    let mut gateway = Gateway::open(&[], 0);
    gateway.client.handle_open(NOW);
    gateway.flush();
    let mut properties = PropertiesBuf::new(Vec::new());
    properties.assigned_client_id("assigned").unwrap();
    let properties = properties.as_properties();
    gateway.answer(ConnAck { properties, ..ConnAck::new(ReasonCode::Success) });
    gateway.client.subscribe_with(&[subscription()], subscription_id().as_properties()).unwrap();
    gateway.flush();
    gateway.answer(Packet::SubAck(SubAck::new(id(1), &[ReasonCode::granted(QoS::ExactlyOnce)])));
    gateway.answer(publish(9, &message("a/in", "seen", 2)));
    gateway.events();
    for (payload, qos) in [("accepted", 1), ("refused", 1), ("taken", 2), ("open", 2), ("open", 1)]
    {
        gateway.client.publish(NOW, message("out", payload, qos)).unwrap();
    }
    gateway.flush();
    gateway.answer(Packet::PubAck(ack(2)));
    gateway.answer(Packet::PubAck(Ack { reason: ReasonCode::NotAuthorized, ..ack(3) }));
    gateway.answer(Packet::PubRec(ack(4)));
    gateway.client.handle_close(NOW);
    let queued = with_properties(message("out", "queued", 1)).with_retain(true);
    gateway.client.publish(NOW, queued).unwrap();
    gateway.flush();
    gateway.log
}

fn check_client(log: &[u8]) {
    assert_eq!(kinds(log), [0, 1, 2, 3, 5, 6, 7]);
    let mut gateway = Gateway::open(log, 30);
    assert_eq!(gateway.client.subscriptions().collect::<Vec<_>>(), [subscription()]);
    let outcomes = gateway.events().into_iter().map(|event| match event {
        Event::Published { ticket, outcome } => {
            (ticket.get(), outcome.map_err(|failure| (failure.cause, failure.message)))
        }
        _ => panic!("{event:?}"),
    });
    let refusal = FailureCause::Refused(ReasonCode::NotAuthorized);
    let expected = [
        (4, Ok(Accepted::Acknowledged(ReasonCode::Success))),
        (5, Err((refusal, Some(message("out", "refused", 1))))),
    ];
    assert_eq!(outcomes.collect::<Vec<_>>(), expected);
    let pending: Vec<_> = gateway.client.pending().map(|it| it.ticket.get()).collect();
    assert_eq!(pending, [7, 8, 6, 9]);

    gateway.client.handle_open(NOW);
    assert_eq!(gateway.flush(), ["CONNECT assigned"]);
    let expected = [
        "PUBREL 4",
        "out open q2 id=5 dup",
        "out open q1 id=6 dup",
        "out queued q1 id=7 retain expiry=70 type=text",
    ];
    let resumed = ConnAck { session_present: true, ..ConnAck::new(ReasonCode::Success) };
    assert_eq!(gateway.answer(resumed), expected);
    assert_eq!(gateway.answer(publish(9, &message("a/in", "seen", 2))), ["PUBREC 9"]);
    assert!(matches!(gateway.events()[..], [Event::Connected { .. }]));
    assert_eq!(gateway.client.publish(NOW, message("out", "next", 1)).unwrap().get(), 10);

    // A subscription's id shows when it is made again.
    gateway.client.handle_open(NOW);
    gateway.flush();
    gateway.client.handle_packet(NOW, &ConnAck::new(ReasonCode::Success).into());
    let record = gateway.client.poll_record(NOW).unwrap();
    gateway.client.handle_stored(NOW, record.number());
    let renewal = gateway.client.poll_transmit(NOW).unwrap().packet();
    assert_eq!(renewal.properties().subscription_id().unwrap().get(), 7);
}

#[test]
fn a_clients_version_1_store_opens_with_all_its_content() {
    check_client(CLIENT);
    check_client(&client_story());
}
