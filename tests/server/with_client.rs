//! A real client against a connection whose host echoes every message, joined in memory.

use mqtt_machine::client::{self, Client, Credentials, SessionMode};
use mqtt_machine::packet::Subscription;
use mqtt_machine::{Message, Version};

use crate::host::*;

struct Pair {
    client: Client,
    host: Host,
    config: Config,
    parked: Option<Session>,
    /// What the host took in, and what came back to the client.
    taken: Vec<Message>,
    echoed: Vec<Message>,
    client_events: Vec<client::Event>,
    close: Option<CloseCause>,
}

fn lasting(version: Version) -> client::Config {
    let mut config = client::Config::new(version, "c");
    config.session = SessionMode::Lasting(Duration::from_secs(60));
    config
}

impl Pair {
    fn new(client: client::Config, config: Config) -> Self {
        let (mut client, host) = (Client::new(client).unwrap(), Host::after(config.clone(), ""));
        client.handle_open(host.now);
        let (taken, echoed, client_events) = Default::default();
        Self { client, host, config, parked: None, taken, echoed, client_events, close: None }
    }

    /// Carries bytes until both ends are idle, or tells that `budget` of them were not enough.
    fn carry(&mut self, mut budget: usize) -> bool {
        loop {
            let (mut up, now) = (Vec::new(), self.host.now);
            while let Some(packet) = self.client.poll_transmit(now) {
                packet.write(&mut up);
            }
            self.host.handle_input(now, &up[..up.len().min(budget)]);
            self.decide();
            let down = self.host.output();
            self.client.handle_input(now, &down[..down.len().min(budget.saturating_sub(up.len()))]);
            self.listen();
            match budget.checked_sub(up.len() + down.len()) {
                None => return false,
                Some(left) if left == budget => return true,
                Some(left) => budget = left,
            }
        }
    }

    fn settle(&mut self) {
        assert!(self.carry(1 << 20));
    }

    fn decide(&mut self) {
        let (host, now) = (&mut self.host.connection, self.host.now);
        while let Some(event) = host.poll_event() {
            match event {
                Event::Connect(frame)
                    if frame.packet().properties().authentication_method().is_some() =>
                {
                    host.challenge(b"riddle").unwrap();
                }
                Event::Authenticate(data) if data.as_bytes() == b"again" => {
                    host.reauthenticated(b"welcome").unwrap();
                }
                Event::Connect(_) | Event::Authenticate(_) => {
                    self.parked.take().into_iter().for_each(|it| host.resume(it).unwrap());
                    host.accept(now, Properties::EMPTY).unwrap();
                }
                Event::Message(received) => {
                    host.publish(now, received.message.clone(), &[]).unwrap();
                    received.receipt.inspect(|&it| host.ack(it, ReasonCode::Success).unwrap());
                    self.taken.push(received.message);
                }
                Event::Subscribe(frame) => host.answer(&frame, &[ReasonCode::GrantedQoS1]).unwrap(),
                Event::Closed(cause) => self.close = Some(cause),
                Event::Published { outcome: Ok(_), .. } => {}
                other => panic!("{other:?}"),
            }
        }
    }

    fn listen(&mut self) {
        while let Some(event) = self.client.poll_event() {
            match event {
                client::Event::Message(received) => self.echoed.push(received.message),
                client::Event::Challenge(_) => self.client.authenticate(b"answer").unwrap(),
                other => self.client_events.push(other),
            }
        }
    }

    fn reconnect(&mut self) {
        let old = std::mem::replace(&mut self.host, Host::after(self.config.clone(), ""));
        self.parked.get_or_insert(old.connection.into_session());
        self.client.handle_open(Instant::ZERO);
    }
}

/// Sends 300 messages there and back over a link that is cut at random bytes.
fn through_cuts(version: Version, qos: u8) -> (Vec<Message>, Pair) {
    let mut pair = Pair::new(lasting(version), config(|it| it.limits.receive_maximum = 5));
    let sent: Vec<_> =
        (0..300).map(|n| message_to(&format!("meter/{}", n % 3), qos, &n.to_string())).collect();
    pair.settle();
    sent.iter().for_each(|it| _ = pair.client.publish(Instant::ZERO, it.clone()).unwrap());
    let mut random = fastrand::Rng::with_seed(1883);
    let cuts = (0..10_000).take_while(|_| {
        pair.reconnect();
        !pair.carry(random.usize(..1500))
    });
    assert!((10..10_000).contains(&cuts.count()));
    let is_success =
        |it: &&client::Event| matches!(it, client::Event::Published { outcome: Ok(_), .. });
    assert_eq!(pair.client_events.iter().filter(is_success).count(), sent.len());
    (sent, pair)
}

#[test]
fn across_cuts_every_qos_1_message_arrives_and_first_copies_are_in_order() {
    for version in [Version::V3_1_1, Version::V5] {
        let (sent, pair) = through_cuts(version, 1);
        for mut arrived in [pair.taken, pair.echoed] {
            let mut seen = std::collections::HashSet::new();
            arrived.retain(|it| seen.insert(payload_of(it)));
            assert_eq!(arrived, sent);
        }
    }
}

#[test]
fn across_cuts_every_qos_2_message_arrives_once_and_in_order() {
    for version in [Version::V3_1, Version::V3_1_1, Version::V5] {
        let (sent, pair) = through_cuts(version, 2);
        assert_eq!((&pair.taken, &pair.echoed), (&sent, &sent));
    }
}

#[test]
fn the_client_reads_the_limits_that_the_connection_announces() {
    let config = config(|it| (it.limits.max_qos, it.limits.retain) = (QoS::AtLeastOnce, false));
    let mut pair = Pair::new(lasting(Version::V5), config.clone());
    pair.settle();
    assert_eq!(pair.client.server_limits(), config.limits);
}

#[test]
fn an_idle_pair_stays_connected_under_a_capped_keep_alive() {
    let capped = config(|it| it.max_keep_alive = Some(Duration::from_secs(4)));
    let mut pair = Pair::new(lasting(Version::V5), capped);
    for _ in 0..100 {
        pair.settle();
        pair.host.wait(1);
        pair.client.handle_timeout(pair.host.now);
    }
    assert_eq!((pair.client.is_connected(), pair.close), (true, None));
}

#[test]
fn both_ends_agree_on_enhanced_authentication_and_reauthentication() {
    let mut config = lasting(Version::V5);
    config.credentials = Credentials::enhanced("m", None);
    let mut pair = Pair::new(config, Config::default());
    pair.settle();
    pair.client.reauthenticate(b"again").unwrap();
    pair.settle();
    assert_eq!(pair.client_events.pop(), Some(client::Event::Reauthenticated("welcome".into())));
}

#[test]
fn a_drained_client_leaves_with_its_work_done_and_its_will_discarded() {
    for version in [Version::V3_1, Version::V3_1_1, Version::V5] {
        let mut pair = Pair::new(lasting(version), Config::default());
        pair.client.subscribe(&[Subscription::new("t", QoS::AtLeastOnce).unwrap()]).unwrap();
        pair.client.publish(Instant::ZERO, message(2, "A")).unwrap();
        pair.client.drain(Instant::from_secs(1), ReasonCode::Success).unwrap();
        pair.settle();
        assert_eq!((pair.taken, pair.client.subscriptions().count()), (vec![message(2, "A")], 1));
        assert!(pair.close.unwrap().discards_will() && !pair.client.is_open());
    }
}
