use std::hint::black_box;
use std::time::Duration;

use mqtt_machine::client::{Config, Event, SessionMode};
use mqtt_machine::packet::{ConnAck, PropertiesBuf};
use mqtt_machine::store::Saved;
use mqtt_machine::{Client, Instant, Message, ReasonCode};

use super::{Batch, Remote, Way};

/// A connected client with its server.
pub(crate) struct ClientRig {
    pub(crate) client: Client,
    pub(crate) remote: Remote,
    /// The messages that the application has taken.
    pub(crate) taken: usize,
    /// The publications that it knows to have succeeded.
    pub(crate) published: usize,
}

impl ClientRig {
    /// The server takes `window` messages unacknowledged, and `aliases` topic aliases.
    pub(crate) fn new(way: Way, window: u16, aliases: u16) -> Self {
        let mut config = Config::new(way.version(), "meter");
        config.session = SessionMode::Lasting(Duration::from_secs(3600));
        config.manual_acks = way == Way::ManualAcks;
        config.server_limits.receive_maximum = window;
        let mut client = if way == Way::Durable {
            Client::restore(config, &Saved::new(), Instant::ZERO, Duration::ZERO).unwrap()
        } else {
            Client::new(config).unwrap()
        };
        client.handle_open(Instant::ZERO);
        let mut rig = Self { client, remote: Remote::new(way), taken: 0, published: 0 };
        rig.settle();
        let mut properties = PropertiesBuf::new([0; 3]);
        if way != Way::V311 {
            properties.topic_alias_maximum(aliases).unwrap();
        }
        let connack =
            ConnAck { properties: properties.as_properties(), ..ConnAck::new(ReasonCode::Success) };
        rig.send_batch(&Batch::new(way, [connack.into()]));
        assert!(rig.client.is_connected());
        rig
    }

    pub(crate) fn publish(&mut self, messages: impl IntoIterator<Item = Message>) {
        for message in messages {
            self.client.publish(self.remote.now, message).unwrap();
        }
        self.settle();
    }

    pub(crate) fn send_batch(&mut self, batch: &Batch<'_>) {
        self.remote.send_batch(&mut self.client, batch);
        self.settle();
    }

    /// Drives the client until it has nothing left to tell, store or send.
    pub(crate) fn settle(&mut self) {
        loop {
            while let Some(event) = self.client.poll_event() {
                match black_box(&event) {
                    Event::Message(received) => {
                        self.taken += 1;
                        if let Some(receipt) = received.receipt {
                            self.client.ack(receipt, ReasonCode::Success).unwrap();
                        }
                    }
                    Event::Published { outcome: Ok(_), .. } => self.published += 1,
                    _ => {}
                }
            }
            let has_output = self.remote.answer(&mut self.client);
            match self.client.poll_record(self.remote.now) {
                Some(record) => self.client.handle_stored(self.remote.now, record.number()),
                None if has_output => {}
                None => return,
            }
        }
    }
}
