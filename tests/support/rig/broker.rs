use std::time::Duration;

use mqtt_machine::broker::{
    self, Config, ConnectionId, Counters, Policy, Question, Verdict, WhenFull, Who,
};
use mqtt_machine::packet::{Connect, PropertiesBuf, Publish, Subscribe, Subscription, Unsubscribe};
use mqtt_machine::store::Saved;
use mqtt_machine::wire::PacketId;
use mqtt_machine::{Broker, Instant, Message, Packet, QoS, Seed, TopicFilter, Version};

use super::{Batch, Remote, Way, publish};

pub(crate) fn device_id(number: usize) -> String {
    format!("device{number}")
}

pub(crate) fn device_filter(number: usize) -> String {
    format!("fleet/device{number}/command/#")
}

pub(crate) fn device_topic(number: usize) -> String {
    format!("fleet/device{number}/command/reboot")
}

/// What a client asks for in its CONNECT, besides a keep-alive of a minute.
#[derive(Clone, Copy)]
pub(crate) struct Login {
    /// The seconds that its session outlives the connection.
    pub(crate) lifetime: u32,
    pub(crate) aliases: u16,
}

impl Login {
    pub(crate) const CLEAN: Self = Self { lifetime: 0, aliases: 0 };
    pub(crate) const LASTING: Self = Self { lifetime: 3600, ..Self::CLEAN };
}

/// Allows everything. With a list for the questions, it puts off each publication first.
pub(crate) struct Lenient(Option<Vec<Question>>);

impl Policy for Lenient {
    fn login(&mut self, _: Question, _: &broker::Login<'_>) -> Verdict {
        Verdict::Allow
    }

    fn publish(&mut self, question: Question, _: Who<'_>, _: &Message) -> Verdict {
        let Some(put_off) = &mut self.0 else { return Verdict::Allow };
        put_off.push(question);
        Verdict::Later
    }

    fn subscribe(&mut self, _: Question, _: Who<'_>, _: Subscription<'_>) -> Verdict {
        Verdict::Allow
    }
}

/// A broker with all its clients.
pub(crate) struct BrokerRig {
    pub(crate) broker: Broker<Lenient>,
    pub(crate) remote: Remote,
    /// The records so far. Storing one is appending it here.
    pub(crate) log: Vec<u8>,
}

impl BrokerRig {
    pub(crate) fn new(way: Way) -> Self {
        Self::restored(way, &Saved::new())
    }

    /// It has the default limits, but for a full window and queues that hold back no publisher.
    pub(crate) fn restored(way: Way, saved: &Saved) -> Self {
        let (mut config, seed) = (Config::new(WhenFull::Refuse), Seed::new([7; 16]));
        config.connection.max_in_flight = u16::MAX;
        (config.connection.queue.messages, config.connection.queue.bytes) = (1 << 22, 1 << 30);
        let policy = Lenient((way == Way::Deferring).then(Vec::new));
        let broker = if way == Way::Durable {
            Broker::restore(config, policy, seed, saved, Instant::ZERO, Duration::ZERO).unwrap()
        } else {
            Broker::new(config, policy, seed).unwrap()
        };
        Self { broker, remote: Remote::new(way), log: Vec::new() }
    }

    pub(crate) fn connect(&mut self, client_id: &str, login: Login) -> ConnectionId {
        let (version, mut properties) = (self.remote.way.version(), PropertiesBuf::new([0; 8]));
        if version == Version::V5 {
            properties.session_expiry(login.lifetime).unwrap();
            properties.topic_alias_maximum(login.aliases).unwrap();
        }
        let connect = Connect {
            clean_start: login.lifetime == 0,
            keep_alive: 60,
            properties: properties.as_properties(),
            ..Connect::new(version, client_id).unwrap()
        };
        // No two deadlines are alike in real life.
        self.remote.now += Duration::from_micros(1);
        let connection = self.broker.handle_open(self.remote.now).unwrap();
        self.send(connection, connect);
        connection
    }

    pub(crate) fn subscriber(
        &mut self,
        client_id: &str,
        login: Login,
        filter: &str,
    ) -> ConnectionId {
        let connection = self.connect(client_id, login);
        self.subscribe(connection, filter);
        connection
    }

    /// Connects devices, each with a lasting session and a subscription of its own.
    pub(crate) fn fleet(&mut self, size: usize) -> Vec<ConnectionId> {
        let add = |it| self.subscriber(&device_id(it), Login::LASTING, &device_filter(it));
        (0..size).map(add).collect()
    }

    /// A fleet comes, retains a value for each device, clears it and expires. One client stays,
    /// with one subscription and one retained value.
    pub(crate) fn churn(&mut self, size: usize) {
        let stayer = self.subscriber("stayer", Login::CLEAN, "fleet/stayer");
        self.retain(stayer, "fleet/stayer", b"here");
        let before = self.broker.counters();
        let devices = self.fleet(size);
        for payload in [&b"on"[..], b""] {
            (0..size).for_each(|number| self.retain(stayer, &device_topic(number), payload));
        }
        devices.into_iter().for_each(|device| self.close(device));
        for _ in 0..Login::LASTING.lifetime / 60 {
            self.send(stayer, Packet::PingReq);
            self.wait(60);
        }
        let held = |it: Counters| [it.sessions, it.filter_nodes, it.timers, it.held_messages];
        assert_eq!(held(self.broker.counters()), held(before));
        assert_eq!(self.remote.received, 1 + 2 * size);
    }

    pub(crate) fn retain(&mut self, connection: ConnectionId, topic: &str, payload: &[u8]) {
        self.send(
            connection,
            Publish { retain: true, ..publish(topic, payload, QoS::AtLeastOnce) },
        );
    }

    pub(crate) fn subscribe(&mut self, connection: ConnectionId, filter: &str) {
        let wanted = [Subscription::new(filter, QoS::ExactlyOnce).unwrap()];
        self.send(connection, Subscribe::new(PacketId::MIN, &wanted));
    }

    pub(crate) fn unsubscribe(&mut self, connection: ConnectionId, filter: &str) {
        self.send(
            connection,
            Unsubscribe::new(PacketId::MIN, &[TopicFilter::new(filter).unwrap()]),
        );
    }

    pub(crate) fn send<'a>(&mut self, connection: ConnectionId, packet: impl Into<Packet<'a>>) {
        self.remote.send(&mut (&mut self.broker, connection), &packet.into());
        self.settle();
    }

    pub(crate) fn send_batch(&mut self, connection: ConnectionId, batch: &Batch<'_>) {
        self.remote.send_batch(&mut (&mut self.broker, connection), batch);
        self.settle();
    }

    pub(crate) fn close(&mut self, connection: ConnectionId) {
        self.broker.handle_close(self.remote.now, connection);
        self.settle();
    }

    pub(crate) fn wait(&mut self, seconds: u32) {
        self.remote.now += Duration::from_secs(seconds.into());
        self.broker.handle_timeout(self.remote.now);
        self.settle();
    }

    /// Drives the broker until it has nothing left to ask, send, store or tell.
    pub(crate) fn settle(&mut self) {
        let (broker, now) = (&mut self.broker, self.remote.now);
        loop {
            while let Some(question) = broker.policy_mut().0.as_mut().and_then(Vec::pop) {
                broker.resolve(now, question, Verdict::Allow);
            }
            while let Some(connection) = broker.poll_ready() {
                self.remote.answer(&mut (&mut *broker, connection));
                if !broker.is_open(connection) {
                    broker.handle_close(now, connection);
                }
            }
            let Some(record) = broker.poll_record(now) else { break };
            self.log.extend_from_slice(record.as_bytes());
            broker.handle_stored(now, record.number());
        }
        while broker.poll_event().is_some() {}
    }
}
