//! mqtt-machine: a `Client` and a `server::Connection`, with default settings but for the window.

use std::time::Duration;

use mqtt_machine::packet::Properties;
use mqtt_machine::{Client, Instant, Message, QoS, ReasonCode, Version, client, server};

use super::session::{self, Tally, WINDOW};
use crate::workload;

pub struct Pair {
    client: Client,
    server: server::Connection,
    bytes: Vec<u8>,
    now: Instant,
}

impl session::Pair for Pair {
    const NAME: &str = "mqtt-machine";

    fn connect() -> Self {
        let (now, mut config) = (Instant::ZERO, server::Config::default());
        config.limits.receive_maximum = WINDOW;
        let server = server::Connection::new(now, config).unwrap();
        let mut client = Client::new(client::Config::new(Version::V5, "racer")).unwrap();
        client.handle_open(now);
        let mut pair = Self { client, server, bytes: Vec::new(), now };
        pair.exchange(&[], 0, &mut Tally::default());
        assert!(pair.client.is_connected());
        pair
    }

    fn exchange(&mut self, window: &[workload::Message], qos: u8, tally: &mut Tally) {
        self.now += Duration::from_micros(10);
        let (Self { client, server, bytes, now }, qos) = (self, QoS::try_from(qos).unwrap());
        let now = *now;
        for workload::Message { topic, payload, .. } in window {
            client.publish(now, Message::new(topic, payload).unwrap().with_qos(qos)).unwrap();
        }
        loop {
            bytes.clear();
            while let Some(packet) = client.poll_transmit(now) {
                packet.write(bytes);
            }
            while let Some(event) = client.poll_event() {
                tally.finished +=
                    usize::from(matches!(event, client::Event::Published { outcome: Ok(_), .. }));
            }
            if bytes.is_empty() {
                return;
            }
            server.handle_input(now, bytes);
            while let Some(event) = server.poll_event() {
                match event {
                    server::Event::Message(received) => {
                        tally.receive(
                            received.message.topic().as_bytes(),
                            received.message.payload(),
                        );
                        if let Some(receipt) = received.receipt {
                            server.ack(receipt, ReasonCode::Success).unwrap();
                        }
                    }
                    server::Event::Connect(_) => server.accept(now, Properties::EMPTY).unwrap(),
                    other => panic!("{other:?}"),
                }
            }
            bytes.clear();
            while let Some(packet) = server.poll_transmit(now) {
                packet.write(bytes);
            }
            client.handle_input(now, bytes);
        }
    }
}
