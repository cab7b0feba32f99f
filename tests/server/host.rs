//! A connection and a virtual clock. The test plays the client, in hex, and makes the decisions.

use std::ops::{Deref, DerefMut};
pub(crate) use std::time::Duration;

pub(crate) use mqtt_machine::packet::{Properties, PropertiesBuf};
pub(crate) use mqtt_machine::server::*;
pub(crate) use mqtt_machine::session::{AckError, FailureCause, PublishError, Receipt, Ticket};
pub(crate) use mqtt_machine::{ErrorKind, Instant, QoS, ReasonCode};

use crate::hex::hex;
pub(crate) use crate::messages::*;

/// The client `c`, with a keep-alive of 60 s and without a clean start.
pub(crate) const V3_1: &str = "10 0f 00 06 4d 51 49 73 64 70 03 00 00 3c 00 01 63";
pub(crate) const V3_1_1: &str = "10 0d 00 04 4d 51 54 54 04 00 00 3c 00 01 63";
pub(crate) const V5: &str = "10 0e 00 04 4d 51 54 54 05 00 00 3c 00 00 01 63";

/// [`V5`] with these properties.
pub(crate) fn v5_with(properties: &str) -> String {
    let len = hex(properties).len();
    format!("10 {:02x} 00 04 4d 51 54 54 05 00 00 3c {len:02x} {properties} 00 01 63", 14 + len)
}

pub(crate) fn config(change: impl FnOnce(&mut Config)) -> Config {
    let mut config = Config::default();
    change(&mut config);
    config
}

pub(crate) struct Host {
    pub(crate) connection: Connection,
    pub(crate) now: Instant,
}

impl Deref for Host {
    type Target = Connection;

    fn deref(&self) -> &Connection {
        &self.connection
    }
}

impl DerefMut for Host {
    fn deref_mut(&mut self) -> &mut Connection {
        &mut self.connection
    }
}

impl Host {
    /// A connection that has received these bytes.
    pub(crate) fn after(config: Config, input: &str) -> Self {
        let connection = Connection::new(Instant::ZERO, config).unwrap();
        let mut host = Self { connection, now: Instant::ZERO };
        host.hears(input);
        host
    }

    /// A connection whose login awaits an answer.
    #[track_caller]
    pub(crate) fn asked(config: Config, connect: &str) -> Self {
        let mut host = Self::after(config, connect);
        assert!(matches!(host.poll_event(), Some(Event::Connect(_))));
        host
    }

    #[track_caller]
    pub(crate) fn serving(connect: &str) -> Self {
        Self::serving_with(Config::default(), connect)
    }

    #[track_caller]
    pub(crate) fn serving_with(config: Config, connect: &str) -> Self {
        let mut host = Self::asked(config, connect);
        host.admit();
        host.output();
        host
    }

    /// A new connection on an old session, whose CONNACK has been sent.
    #[track_caller]
    pub(crate) fn resuming(session: Session, connect: &str) -> Self {
        let mut host = Self::asked(Config::default(), connect);
        host.resume(session).unwrap();
        host.admit();
        let connack = host.poll_transmit(Instant::ZERO).unwrap().to_string();
        assert!(connack.contains("session-present"), "{connack}");
        host
    }

    #[track_caller]
    pub(crate) fn admit(&mut self) {
        self.connection.accept(self.now, Properties::EMPTY).unwrap();
    }

    pub(crate) fn hears(&mut self, bytes: &str) {
        self.connection.handle_input(self.now, &hex(bytes));
    }

    pub(crate) fn output(&mut self) -> Vec<u8> {
        let mut bytes = Vec::new();
        while let Some(packet) = self.connection.poll_transmit(self.now) {
            packet.write(&mut bytes);
        }
        bytes
    }

    /// The connection sends these bytes and no more.
    #[track_caller]
    pub(crate) fn says(&mut self, bytes: &str) {
        assert_bytes(&self.output(), bytes);
    }

    pub(crate) fn wait(&mut self, secs: u64) {
        self.now += Duration::from_secs(secs);
        if self.poll_timeout().is_some_and(|deadline| deadline <= self.now) {
            self.connection.handle_timeout(self.now);
        }
    }

    #[track_caller]
    pub(crate) fn send(&mut self, qos: u8, payload: &str) -> Ticket {
        self.connection.publish(self.now, message(qos, payload), &[]).unwrap()
    }

    pub(crate) fn events(&mut self) -> Vec<Event> {
        std::iter::from_fn(|| self.poll_event()).collect()
    }

    pub(crate) fn outcomes(&mut self) -> Vec<(Ticket, Outcome)> {
        outcomes(self.events())
    }

    /// The receipt of the one event, which is a message.
    #[track_caller]
    pub(crate) fn receipt(&mut self) -> Receipt {
        match &self.events()[..] {
            [Event::Message(received)] => received.receipt.unwrap(),
            events => panic!("{events:?}"),
        }
    }

    /// The connection ends with these last bytes, and this gives the cause.
    #[track_caller]
    pub(crate) fn ends(&mut self, last: &str) -> CloseCause {
        self.says(last);
        assert!(!self.is_open() && !self.wants_input() && self.poll_timeout().is_none());
        match self.events().pop() {
            Some(Event::Closed(cause)) => cause,
            other => panic!("{other:?}"),
        }
    }

    #[track_caller]
    pub(crate) fn objects(&mut self, last: &str) -> ErrorKind {
        match self.ends(last) {
            CloseCause::Violation(error) => error.kind(),
            other => panic!("closed by {other:?}"),
        }
    }
}

/// The outcomes in events that are all outcomes.
pub(crate) fn outcomes(events: impl IntoIterator<Item = Event>) -> Vec<(Ticket, Outcome)> {
    let outcome = |event| match event {
        Event::Published { ticket, outcome } => (ticket, outcome.map_err(|it| it.cause)),
        other => panic!("{other:?}"),
    };
    events.into_iter().map(outcome).collect()
}
