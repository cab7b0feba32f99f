//! `--store`: crashes, a full disk, and files that cannot be restored.

use std::io::{ErrorKind, Read, Write};
use std::net::TcpStream;
use std::os::unix::fs::PermissionsExt;
use std::time::Duration;
use std::{fs, thread};

use mqtt_machine::client::{Config, Event, SessionMode, SessionStatus};
use mqtt_machine::packet::{Publish, Subscription};
use mqtt_machine::{Client, Instant, Message, Packet, QoS, Version};
use redb::{Database, ReadableTable, TableDefinition};
use tempfile::TempDir;

use super::{ExampleBroker, message, spawn};
use crate::mosquitto::PATIENCE;

struct StoreFile {
    path: String,
    _folder: TempDir,
}

impl StoreFile {
    fn new() -> Self {
        let folder = TempDir::new().unwrap();
        Self { path: folder.path().join("store").display().to_string(), _folder: folder }
    }

    fn flags(&self) -> [&str; 2] {
        ["--store", &self.path]
    }

    /// A store with one retained message, left by a broker that this signal ended.
    fn holding(retained: Publish<'_>, signal: &str) -> Self {
        let store = Self::new();
        let mut broker = ExampleBroker::start(&store.flags());
        let mut publisher = broker.connect(Version::V5, "publisher");
        publisher.send(Publish { retain: true, ..retained });
        assert!(matches!(publisher.receive(), Packet::PubAck(ack) if ack.reason.is_success()));
        broker.process.signal(signal);
        drop(publisher);
        broker.process.wait();
        store
    }

    fn assert_refused(&self, cause: &str) {
        let before = fs::read(&self.path).unwrap();
        let mut process = spawn("true", &self.flags());
        assert_eq!(process.wait().code(), Some(1));
        let said = process.stderr();
        assert!(said.starts_with(&format!("error: cannot open the store {}: ", self.path)));
        assert!(said.contains(cause));
        assert!(fs::read(&self.path).unwrap() == before, "the store was changed");
    }
}

/// A client with a lasting session, which outlives the brokers that it talks to.
struct Survivor {
    client: Client,
    stream: Option<TcpStream>,
    unsent: Vec<u8>,
    acknowledged: u32,
    received: Vec<u32>,
}

impl Survivor {
    fn new(version: Version, client_id: &str) -> Self {
        let mut config = Config::new(version, client_id);
        config.session = SessionMode::Lasting(Duration::from_secs(3600));
        let client = Client::new(config).unwrap();
        Self { client, stream: None, unsent: Vec::new(), acknowledged: 0, received: Vec::new() }
    }

    fn subscribed(version: Version, broker: &ExampleBroker) -> Self {
        let mut survivor = Self::new(version, &format!("subscriber-{version}"));
        survivor.connect(broker);
        survivor.client.subscribe(&[Subscription::new("n", QoS::ExactlyOnce).unwrap()]).unwrap();
        run([&mut survivor], |[it]| it.client.subscriptions().count() == 1);
        survivor
    }

    fn connect(&mut self, broker: &ExampleBroker) {
        let stream = TcpStream::connect(broker.address).unwrap();
        stream.set_nodelay(true).unwrap();
        stream.set_nonblocking(true).unwrap();
        (self.stream, self.unsent) = (Some(stream), Vec::new());
        self.client.handle_open(Instant::now());
    }

    fn publish(&mut self, number: u32, size: usize) {
        let message = Message::new("n", format!("{number:size$}")).unwrap();
        self.client.publish(Instant::now(), message.with_qos(QoS::ExactlyOnce)).unwrap();
    }

    fn step(&mut self) {
        let (now, mut input) = (Instant::now(), [0; 16 << 10]);
        let Some(stream) = &mut self.stream else { return };
        while let Some(packet) = self.client.poll_transmit(now) {
            packet.write(&mut self.unsent);
        }
        // After a failed write there may still be acknowledgements to read.
        self.unsent.drain(..stream.write(&self.unsent).unwrap_or(0));
        match stream.read(&mut input) {
            Ok(len @ 1..) => self.client.handle_input(now, &input[..len]),
            Err(error) if error.kind() == ErrorKind::WouldBlock => {}
            _ => {
                self.stream = None;
                self.client.handle_close(now);
            }
        }
        while let Some(event) = self.client.poll_event() {
            match event {
                Event::Connected { session, .. } => assert_ne!(session, SessionStatus::Lost),
                Event::Published { outcome, .. } => {
                    outcome.unwrap();
                    self.acknowledged += 1;
                }
                Event::Message(received) => {
                    let text = str::from_utf8(received.message.payload()).unwrap();
                    self.received.push(text.trim().parse().unwrap());
                }
                _ => {}
            }
        }
    }
}

fn run<const N: usize>(
    mut clients: [&mut Survivor; N],
    mut is_done: impl FnMut(&mut [&mut Survivor; N]) -> bool,
) {
    let deadline = Instant::now() + PATIENCE;
    while !is_done(&mut clients) {
        assert!(Instant::now() < deadline, "the clients did not get there in time");
        clients.iter_mut().for_each(|client| client.step());
        thread::sleep(Duration::from_micros(100));
    }
}

#[test]
fn ten_kills_under_qos_2_traffic_lose_and_repeat_nothing() {
    let (store, mut random) = (StoreFile::new(), fastrand::Rng::with_seed(1));
    let mut broker = ExampleBroker::start(&store.flags());
    let mut new = Survivor::subscribed(Version::V5, &broker);
    let mut old = Survivor::subscribed(Version::V3_1_1, &broker);
    let mut publisher = Survivor::new(Version::V5, "publisher");
    publisher.connect(&broker);

    let mut published = 0;
    for _ in 0..10 {
        let (goal, delay) = (publisher.acknowledged + 100, random.u64(..20_000));
        let mut kill_at = None;
        run([&mut publisher, &mut new, &mut old], |[publisher, ..]| {
            if published < publisher.acknowledged + 30 {
                publisher.publish(published, 8);
                published += 1;
            }
            publisher.acknowledged >= goal
                && *kill_at.get_or_insert(Instant::now() + Duration::from_micros(delay))
                    <= Instant::now()
        });
        drop(broker);
        run([&mut publisher, &mut new, &mut old], |all| all.iter().all(|it| it.stream.is_none()));
        broker = ExampleBroker::start(&store.flags());
        [&mut publisher, &mut new, &mut old].into_iter().for_each(|it| it.connect(&broker));
    }

    // A repeat of an earlier message would come before this one.
    publisher.publish(published, 8);
    run([&mut publisher, &mut new, &mut old], |[publisher, subscribers @ ..]| {
        publisher.acknowledged > published
            && subscribers.iter().all(|it| it.received.last() == Some(&published))
    });
    assert_eq!(new.received, Vec::from_iter(0..=published));
    assert_eq!(old.received, new.received);
}

#[test]
fn a_failed_write_ends_the_broker_and_what_it_acknowledged_is_kept() {
    let store = StoreFile::new();
    // With that signal ignored, a write past the limit fails as it would on a full disk.
    let mut broker = ExampleBroker::start_after("trap '' XFSZ && ulimit -f 4096", &store.flags());
    let mut subscriber = Survivor::subscribed(Version::V5, &broker);
    let mut publisher = Survivor::new(Version::V5, "publisher");
    publisher.connect(&broker);

    let mut published = 0;
    while publisher.stream.is_some() {
        assert!(published < 500, "the store never filled");
        publisher.publish(published, 30_000);
        published += 1;
        run([&mut publisher], |[it]| it.acknowledged == published || it.stream.is_none());
    }
    assert_eq!(broker.process.wait().code(), Some(1));
    let said = broker.process.stderr();
    assert!(said.contains("error: cannot write the store") && said.contains("File too large"));
    assert!(publisher.acknowledged > 0 && publisher.acknowledged == published - 1);

    let broker = ExampleBroker::start(&store.flags());
    [&mut publisher, &mut subscriber].into_iter().for_each(|it| it.connect(&broker));
    run([&mut publisher, &mut subscriber], |[_, it]| it.received.last() == Some(&(published - 1)));
    assert_eq!(subscriber.received, Vec::from_iter(0..published));
}

#[test]
fn a_retained_message_ages_while_the_broker_is_down() {
    let expiring = Message::new("power", "42").unwrap().with_expiry(Duration::from_secs(100));
    let properties = expiring.properties();
    let retained = Publish { properties, ..message("power", b"42", QoS::AtLeastOnce) };
    let store = StoreFile::holding(retained, "KILL");
    assert_eq!(fs::metadata(&store.path).unwrap().permissions().mode() & 0o777, 0o600);
    thread::sleep(Duration::from_secs(2));

    let broker = ExampleBroker::start(&store.flags());
    let mut subscriber = broker.connect(Version::V5, "subscriber");
    subscriber.subscribe("power", QoS::AtMostOnce);
    let Packet::Publish(found) = subscriber.receive() else { panic!("expected PUBLISH") };
    assert_eq!(found.payload, b"42");
    assert!(matches!(found.properties.message_expiry(), Some(1..=98)), "{found:?}");
}

#[test]
fn a_damaged_store_is_refused_and_left_untouched() {
    let payload = b"a payload that is easy to find";
    for signal in ["TERM", "KILL"] {
        let store = StoreFile::holding(message("a", payload, QoS::AtLeastOnce), signal);
        let mut bytes = fs::read(&store.path).unwrap();
        for at in 0..bytes.len() {
            bytes[at] ^= u8::from(bytes[at..].starts_with(payload));
        }
        fs::write(&store.path, &bytes).unwrap();
        store.assert_refused("orrupt");

        fs::write(&store.path, "some other file\n".repeat(100)).unwrap();
        store.assert_refused("ot a redb database");
    }
}

#[test]
fn a_newer_store_is_refused_and_left_untouched() {
    let store = StoreFile::holding(message("a", b"1", QoS::AtLeastOnce), "TERM");
    let database = Database::open(&store.path).unwrap();
    let transaction = database.begin_write().unwrap();
    {
        let table = TableDefinition::<&[u8], &[u8]>::new("entries");
        let mut entries = transaction.open_table(table).unwrap();
        let key = entries.first().unwrap().unwrap().0.value().to_vec();
        let checksum = crc32fast::hash(&[&key[..], &[200]].concat());
        entries.insert(&key[..], &[&[200], &checksum.to_be_bytes()[..]].concat()[..]).unwrap();
    }
    transaction.commit().unwrap();
    drop(database);
    store.assert_refused("format version 200");
}

#[test]
fn a_store_that_another_broker_has_open_is_refused() {
    let store = StoreFile::new();
    let broker = ExampleBroker::start(&store.flags());
    store.assert_refused("already open");
    broker.connect(Version::V5, "client").close();
}
