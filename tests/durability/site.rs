//! A durable broker whose records are stored only when a test says so.

use std::time::Duration;

use mqtt_machine::broker::{AllowEveryone, Config, ConnectionId, WhenFull};
use mqtt_machine::packet::{
    Ack, Connect, Delivery, Disconnect, PropertiesBuf, Publish, Subscribe, Subscription, Will,
};
use mqtt_machine::store::{Record, Saved};
use mqtt_machine::wire::{Binary, PacketId, Text};
use mqtt_machine::{Broker, Instant, Message, Packet, QoS, ReasonCode, Seed, TopicName, Version};

pub(crate) const NOTHING: [&str; 0] = [];

pub(crate) fn secs(secs: u64) -> Duration {
    Duration::from_secs(secs)
}

pub(crate) fn id(id: u16) -> PacketId {
    PacketId::new(id).unwrap()
}

pub(crate) fn ack(number: u16) -> Ack<'static> {
    Ack::new(id(number))
}

pub(crate) fn message(topic: &str, payload: &str, qos: u8) -> Message {
    Message::new(topic, payload).unwrap().with_qos(QoS::try_from(qos).unwrap())
}

pub(crate) fn publish(number: u16, message: &Message) -> Packet<'_> {
    Packet::Publish(Publish {
        topic: Some(message.topic()),
        delivery: Delivery::new(message.qos(), id(number)),
        retain: message.retain(),
        properties: message.properties(),
        payload: message.payload(),
    })
}

/// A packet in a few words.
pub(crate) fn describe(packet: &Packet<'_>) -> String {
    match packet {
        Packet::Connect(connect) => format!("CONNECT {}", connect.client_id.as_str()),
        Packet::ConnAck(connack) if connack.session_present => "CONNACK resumed".into(),
        Packet::PubAck(ack) | Packet::PubRec(ack) | Packet::PubRel(ack) | Packet::PubComp(ack) => {
            let reason = format!(" {:#04x}", ack.reason.code());
            let shown = if ack.reason.is_failure() { &reason } else { "" };
            format!("{} {}{shown}", packet.packet_type(), ack.id.get())
        }
        Packet::Publish(Publish { topic, delivery, retain, properties, payload }) => {
            let (topic, qos) = (topic.unwrap().as_str(), delivery.qos() as u8);
            let mut words = vec![format!("{topic} {} q{qos}", payload.escape_ascii())];
            words.extend(delivery.id().map(|id| format!("id={}", id.get())));
            words.extend(delivery.is_dup().then(|| "dup".into()));
            words.extend(retain.then(|| "retain".into()));
            words.extend(properties.message_expiry().map(|left| format!("expiry={left}")));
            words.extend(properties.subscription_ids().map(|id| format!("for={}", id.get())));
            words.extend(properties.content_type().map(|it| format!("type={}", it.as_str())));
            words.join(" ")
        }
        _ => packet.packet_type().to_string(),
    }
}

/// What a 5.0 CONNECT asks for.
#[derive(Clone, Copy)]
pub(crate) struct Login {
    pub(crate) clean_start: bool,
    pub(crate) lifetime: u32,
    pub(crate) window: u16,
    pub(crate) user: Option<&'static str>,
    /// The topic and delay of a will at QoS 1, whose payload is "gone".
    pub(crate) will: Option<(&'static str, u32)>,
}

pub(crate) const LASTING: Login =
    Login { clean_start: false, lifetime: 3600, window: 100, user: None, will: None };
pub(crate) const CLEAN: Login = Login { clean_start: true, lifetime: 0, ..LASTING };

pub(crate) fn config() -> Config {
    Config::new(WhenFull::Refuse)
}

pub(crate) struct Site {
    pub(crate) broker: Broker<AllowEveryone>,
    pub(crate) now: Instant,
    pub(crate) log: Vec<u8>,
    unstored: Vec<Record>,
}

impl Site {
    pub(crate) fn new() -> Self {
        Self::open(config(), &[], 0)
    }

    pub(crate) fn open(config: Config, log: &[u8], downtime: u64) -> Self {
        let ((saved, whole), now) = (Saved::from_log(log).unwrap(), Instant::from_secs(5));
        let seed = Seed::new([3; 16]);
        let broker = Broker::restore(config, AllowEveryone, seed, &saved, now, secs(downtime));
        Self { broker: broker.unwrap(), now, log: log[..whole].to_vec(), unstored: Vec::new() }
    }

    /// The broker that starts after a crash at this moment, and so many seconds down.
    pub(crate) fn crash(&self, downtime: u64) -> Self {
        Self::open(config(), &self.log, downtime)
    }

    pub(crate) fn saved(&self) -> Saved {
        Saved::from_log(&self.log).unwrap().0
    }

    /// Ends a record, without storing it.
    pub(crate) fn seal(&mut self) {
        self.unstored.extend(self.broker.poll_record(self.now));
    }

    pub(crate) fn store_one(&mut self) {
        let record = self.unstored.remove(0);
        self.log.extend(record.as_bytes());
        self.broker.handle_stored(self.now, record.number());
    }

    /// Tells whether there was anything to store.
    pub(crate) fn store(&mut self) -> bool {
        self.seal();
        let count = self.unstored.len();
        (0..count).for_each(|_| self.store_one());
        count > 0
    }

    pub(crate) fn wait(&mut self, seconds: u64) {
        for _ in 0..seconds {
            self.now += secs(1);
            self.broker.handle_timeout(self.now);
            self.store();
        }
    }

    pub(crate) fn send<'a>(&mut self, from: ConnectionId, packet: impl Into<Packet<'a>>) {
        self.broker.handle_packet(self.now, from, &packet.into());
    }

    /// What the broker sends without another record stored.
    pub(crate) fn glance(&mut self, to: ConnectionId) -> Vec<String> {
        let next = || self.broker.poll_transmit(self.now, to).map(|it| describe(&it.packet()));
        std::iter::from_fn(next).collect()
    }

    /// What it sends once all is stored.
    pub(crate) fn hear(&mut self, to: ConnectionId) -> Vec<String> {
        let mut heard = self.glance(to);
        while self.store() {
            heard.extend(self.glance(to));
        }
        heard
    }

    /// Sends CONNECT.
    pub(crate) fn knock(&mut self, client_id: &str, login: Login) -> ConnectionId {
        let (mut own, mut of_will) = (PropertiesBuf::new([0; 8]), PropertiesBuf::new([0; 5]));
        own.session_expiry(login.lifetime).unwrap().receive_maximum(login.window).unwrap();
        of_will.will_delay(login.will.map_or(0, |(_, delay)| delay)).unwrap();
        let connect = Connect {
            clean_start: login.clean_start,
            keep_alive: 0,
            properties: own.as_properties(),
            user_name: login.user.map(|name| Text::new(name).unwrap()),
            will: login.will.map(|(topic, _)| Will {
                topic: TopicName::new(topic).unwrap(),
                payload: Binary::new(b"gone").unwrap(),
                qos: QoS::AtLeastOnce,
                retain: false,
                properties: of_will.as_properties(),
            }),
            ..Connect::new(Version::V5, client_id).unwrap()
        };
        let connection = self.broker.handle_open(self.now).unwrap();
        self.send(connection, connect);
        connection
    }

    /// Logs in to a new session.
    #[track_caller]
    pub(crate) fn join(&mut self, client_id: &str, login: Login) -> ConnectionId {
        let connection = self.knock(client_id, login);
        assert_eq!(self.hear(connection), ["CONNACK"]);
        connection
    }

    /// Logs in to a session that must be there, and gives what follows the CONNACK.
    #[track_caller]
    pub(crate) fn resume(&mut self, client_id: &str) -> (ConnectionId, Vec<String>) {
        let connection = self.knock(client_id, LASTING);
        let mut heard = self.hear(connection);
        assert_eq!(heard.remove(0), "CONNACK resumed");
        (connection, heard)
    }

    pub(crate) fn ask_for(&mut self, connection: ConnectionId, filter: &str, qos: u8) {
        let wanted = [Subscription::new(filter, QoS::try_from(qos).unwrap()).unwrap()];
        self.send(connection, Subscribe::new(id(1), &wanted));
    }

    /// A lasting session with one subscription.
    #[track_caller]
    pub(crate) fn subscriber(&mut self, client_id: &str, filter: &str, qos: u8) -> ConnectionId {
        let connection = self.join(client_id, LASTING);
        self.ask_for(connection, filter, qos);
        assert_eq!(self.hear(connection), ["SUBACK"]);
        connection
    }

    /// Like [`subscriber`](Self::subscriber), and it leaves.
    pub(crate) fn absent_subscriber(&mut self, client_id: &str, filter: &str, qos: u8) {
        let connection = self.subscriber(client_id, filter, qos);
        self.leave(connection);
    }

    pub(crate) fn leave(&mut self, connection: ConnectionId) {
        self.send(connection, Disconnect::new(ReasonCode::Success));
        self.cut(connection);
    }

    pub(crate) fn cut(&mut self, connection: ConnectionId) {
        self.broker.handle_close(self.now, connection);
        self.store();
    }

    /// Publishes as the host, and stores that.
    pub(crate) fn post(&mut self, message: Message) {
        self.broker.publish(self.now, message).unwrap();
        self.store();
    }
}
