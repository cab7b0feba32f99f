use mqtt_machine::Client;
use mqtt_machine::client::{self, Event, SessionStatus};
use mqtt_machine::session::{Accepted, FailureCause};

use super::*;

/// An application on a real [`Client`]. Each request runs until both ends are quiet.
pub(crate) struct App<'a> {
    net: &'a Net,
    client: Client,
    link: Peer<'a>,
    events: Vec<Event>,
}

impl<'a> App<'a> {
    pub(crate) fn start(net: &'a Net, version: Version, client_id: &str) -> Self {
        Self::start_with(net, client::Config::new(version, client_id))
    }

    pub(crate) fn start_with(net: &'a Net, config: client::Config) -> Self {
        let (link, mut client) = (net.open(config.version), Client::new(config).unwrap());
        client.handle_open(net.now());
        let mut app = Self { net, client, link, events: Vec::new() };
        app.run();
        assert!(app.client.is_connected());
        app
    }

    pub(crate) fn run(&mut self) {
        let now = self.net.now();
        loop {
            self.events.extend(std::iter::from_fn(|| self.client.poll_event()));
            while let Some(transmit) = self.client.poll_transmit(now) {
                let mut bytes = Vec::new();
                transmit.write(&mut bytes);
                self.link.send_bytes(&bytes);
            }
            let frames = self.net.output(self.link.id);
            if frames.is_empty() {
                return self.events.extend(std::iter::from_fn(|| self.client.poll_event()));
            }
            frames.iter().for_each(|frame| self.client.handle_input(now, frame.bytes()));
        }
    }

    /// Ends the transport, with whatever was on its way.
    pub(crate) fn cut(&mut self) {
        self.link.cut();
        self.client.handle_close(self.net.now());
    }

    pub(crate) fn stop(&mut self) {
        self.client.disconnect(self.net.now(), ReasonCode::Success).unwrap();
        self.run();
        self.cut();
    }

    pub(crate) fn reconnect(&mut self) -> SessionStatus {
        self.link = self.net.open(self.link.version);
        self.client.handle_open(self.net.now());
        self.run();
        let latest = self.events.iter().rev().find_map(|event| match event {
            Event::Connected { session, .. } => Some(*session),
            _ => None,
        });
        latest.unwrap()
    }

    pub(crate) fn subscribe(&mut self, filter: &str, options: impl Into<SubscriptionOptions>) {
        self.client.subscribe(&[Subscription::new(filter, options).unwrap()]).unwrap();
        self.run();
    }

    pub(crate) fn publish(&mut self, line: &str) {
        self.client.publish(self.net.now(), message(line)).unwrap();
        self.run();
    }

    /// Publishes, and loses the link once the broker has the message but before its answer is read.
    pub(crate) fn publish_and_cut(&mut self, line: &str) {
        let now = self.net.now();
        self.client.publish(now, message(line)).unwrap();
        let transmit = self.client.poll_transmit(now).unwrap();
        self.net.broker().handle_packet(now, self.link.id, &transmit.packet());
        self.cut();
    }

    /// The messages since the last call.
    pub(crate) fn messages(&mut self) -> Vec<String> {
        self.take(|event| match event {
            Event::Message(it) => Some(line(&to_publish(&it.message, PacketId::MIN))),
            _ => None,
        })
    }

    /// The outcomes of publications since the last call.
    pub(crate) fn outcomes(&mut self) -> Vec<Result<Accepted, FailureCause>> {
        self.take(|event| match event {
            Event::Published { outcome, .. } => Some(outcome.clone().map_err(|it| it.cause)),
            _ => None,
        })
    }

    fn take<T>(&mut self, pick: impl Fn(&Event) -> Option<T>) -> Vec<T> {
        self.run();
        self.events.extract_if(.., |event| pick(event).is_some()).flat_map(|it| pick(&it)).collect()
    }
}
