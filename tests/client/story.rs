//! A client, a virtual clock and perhaps a disk. The test plays the server, in hex.

use std::ops::{Deref, DerefMut};
pub(crate) use std::time::Duration;

pub(crate) use mqtt_machine::Version::{V3_1, V3_1_1, V5};
pub(crate) use mqtt_machine::client::*;
pub(crate) use mqtt_machine::packet::{Frame, PropertiesBuf, Subscription};
pub(crate) use mqtt_machine::session::FailureCause::*;
pub(crate) use mqtt_machine::session::*;
pub(crate) use mqtt_machine::store::Saved;
pub(crate) use mqtt_machine::{ErrorKind, Instant, Packet, QoS, ReasonCode, TopicFilter, Version};

pub(crate) use crate::hex::hex;
pub(crate) use crate::messages::*;

pub(crate) const fn secs(secs: u64) -> Duration {
    Duration::from_secs(secs)
}

/// The client `c`, with a session that lasts an hour.
pub(crate) fn lasting(version: Version) -> Config {
    let mut config = clean(version);
    config.session = SessionMode::Lasting(secs(3600));
    config
}

pub(crate) fn clean(version: Version) -> Config {
    Config::new(version, "c")
}

pub(crate) fn with(mut config: Config, change: impl FnOnce(&mut Config)) -> Config {
    change(&mut config);
    config
}

pub(crate) struct Story {
    client: Client,
    config: Config,
    pub(crate) now: Instant,
    /// The records stored so far.
    pub(crate) log: Vec<u8>,
    /// Whether records wait for [`Story::store`]. Otherwise they are stored as they come.
    pub(crate) slow_disk: bool,
    /// Events that were taken while looking for another kind.
    events: Vec<Event>,
}

impl Deref for Story {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}

impl DerefMut for Story {
    fn deref_mut(&mut self) -> &mut Client {
        &mut self.client
    }
}

impl Story {
    pub(crate) fn offline(config: Config) -> Self {
        let client = Client::new(config.clone()).unwrap();
        Self { client, config, now: Instant::ZERO, log: vec![], slow_disk: false, events: vec![] }
    }

    pub(crate) fn durable(config: Config) -> Self {
        let mut story = Self::offline(config);
        story.crash(Duration::ZERO);
        story
    }

    /// Connected, with a new session.
    pub(crate) fn online(config: Config) -> Self {
        let mut story = Self::offline(config);
        assert_eq!(story.connect(false), SessionStatus::New);
        story
    }

    /// Connected in 5.0 to a server whose CONNACK has these properties.
    pub(crate) fn announced(properties: &str) -> Self {
        let mut story = Self::offline(lasting(V5));
        story.connect_with(false, properties);
        story
    }

    /// Opens a transport, and gives the CONNECT.
    pub(crate) fn open(&mut self) -> Vec<u8> {
        self.client.handle_open(self.now);
        self.output()
    }

    #[track_caller]
    pub(crate) fn connect(&mut self, session_present: bool) -> SessionStatus {
        self.connect_with(session_present, "")
    }

    #[track_caller]
    pub(crate) fn connect_with(&mut self, present: bool, properties: &str) -> SessionStatus {
        assert_eq!(self.open()[0], 0x10);
        let (present, len) = (u8::from(present), hex(properties).len());
        self.hears(&match self.config.version {
            V5 => format!("20 {:02x} {present:02x} 00 {len:02x} {properties}", len + 3),
            _ => format!("20 02 {present:02x} 00"),
        });
        self.session()
    }

    /// The link drops.
    #[track_caller]
    pub(crate) fn cut(&mut self) {
        self.client.handle_close(self.now);
        assert_eq!(self.closed(), CloseCause::TransportClosed);
    }

    /// The link drops, and the server has kept the session for the next.
    #[track_caller]
    pub(crate) fn resume(&mut self) {
        self.cut();
        assert_eq!(self.connect(true), SessionStatus::Resumed);
    }

    /// All but the log is lost, and the clock starts anew.
    pub(crate) fn crash(&mut self, downtime: Duration) {
        let (saved, _) = Saved::from_log(&self.log).unwrap();
        self.now = Instant::from_secs(5);
        self.client = Client::restore(self.config.clone(), &saved, self.now, downtime).unwrap();
        self.events.clear();
    }

    /// Stores the records so far, and tells whether there were any.
    pub(crate) fn store(&mut self) -> bool {
        let before = self.log.len();
        while let Some(record) = self.client.poll_record(self.now) {
            self.log.extend(record.as_bytes());
            self.client.handle_stored(self.now, record.number());
        }
        self.log.len() > before
    }

    /// Lets time pass, and wakes the client whenever it asks to be woken.
    pub(crate) fn wait(&mut self, time: Duration) {
        let end = self.now + time;
        while let Some(deadline) = self.poll_timeout().filter(|&deadline| deadline <= end) {
            self.now = self.now.max(deadline);
            self.client.handle_timeout(self.now);
            assert!(self.poll_timeout().is_none_or(|next| next > self.now), "woken in vain");
        }
        self.now = end;
    }

    pub(crate) fn hears(&mut self, bytes: &str) {
        self.client.handle_input(self.now, &hex(bytes));
    }

    /// All that the client has to send.
    pub(crate) fn output(&mut self) -> Vec<u8> {
        let mut bytes = Vec::new();
        loop {
            while let Some(packet) = self.client.poll_transmit(self.now) {
                packet.write(&mut bytes);
            }
            if self.slow_disk || !self.store() {
                return bytes;
            }
        }
    }

    /// The client sends these bytes and no more.
    #[track_caller]
    pub(crate) fn says(&mut self, bytes: &str) {
        assert_bytes(&self.output(), bytes);
    }

    #[track_caller]
    pub(crate) fn is_silent(&mut self) {
        self.says("");
    }

    pub(crate) fn try_publish(&mut self, message: Message) -> Result<Ticket, PublishError> {
        self.client.publish(self.now, message)
    }

    #[track_caller]
    pub(crate) fn publish(&mut self, qos: u8, payload: &str) -> Ticket {
        self.try_publish(message(qos, payload)).unwrap()
    }

    /// Subscribes at QoS 1.
    pub(crate) fn subscribe_to(&mut self, filter: &str) -> Result<Ticket, RequestError> {
        self.client.subscribe(&[Subscription::new(filter, QoS::AtLeastOnce).unwrap()])
    }

    /// Uses `count` packet ids on messages that are acknowledged at once, and gives them.
    pub(crate) fn spend_ids(&mut self, count: usize) -> Vec<u16> {
        let (message, now) = (message(1, ""), self.now);
        let spend = |_| {
            self.client.publish(now, message.clone()).unwrap();
            let id = self.client.poll_transmit(now).unwrap().packet().id().unwrap();
            self.client.handle_packet(now, &Packet::PubAck(mqtt_machine::packet::Ack::new(id)));
            assert!(matches!(self.poll_event(), Some(Event::Published { outcome: Ok(_), .. })));
            id.get()
        };
        (0..count).map(spend).collect()
    }

    /// Takes all events, gives those that `pick` wants, and keeps the others for later.
    fn take<T>(&mut self, mut pick: impl FnMut(&Event) -> Option<T>) -> Vec<T> {
        self.events.extend(std::iter::from_fn(|| self.client.poll_event()));
        let mut picked = Vec::new();
        self.events.retain(|event| pick(event).map(|it| picked.push(it)).is_none());
        picked
    }

    #[track_caller]
    fn take_one<T: std::fmt::Debug>(&mut self, pick: impl FnMut(&Event) -> Option<T>) -> T {
        let mut picked = self.take(pick);
        assert_eq!(picked.len(), 1, "{picked:?} among {:?}", self.events);
        picked.remove(0)
    }

    pub(crate) fn events(&mut self) -> Vec<Event> {
        self.take(|event| Some(event.clone()))
    }

    #[track_caller]
    pub(crate) fn session(&mut self) -> SessionStatus {
        self.take_one(
            |it| if let Event::Connected { session, .. } = it { Some(*session) } else { None },
        )
    }

    pub(crate) fn outcomes(&mut self) -> Vec<(Ticket, Outcome)> {
        self.take(|event| match event {
            Event::Published { ticket, outcome } => {
                Some((*ticket, outcome.clone().map_err(|failure| failure.cause)))
            }
            _ => None,
        })
    }

    /// The one publication that has failed.
    #[track_caller]
    pub(crate) fn failure(&mut self) -> (Ticket, Failure) {
        self.take_one(|event| match event {
            Event::Published { ticket, outcome: Err(failure) } => Some((*ticket, failure.clone())),
            _ => None,
        })
    }

    pub(crate) fn received(&mut self) -> Vec<Received> {
        self.take(|event| if let Event::Message(it) = event { Some(it.clone()) } else { None })
    }

    pub(crate) fn payloads(&mut self) -> Vec<String> {
        self.received().iter().map(|it| payload_of(&it.message)).collect()
    }

    #[track_caller]
    pub(crate) fn receipts<const N: usize>(&mut self) -> [Receipt; N] {
        let receipts: Vec<_> = self.received().iter().map(|it| it.receipt.unwrap()).collect();
        receipts.try_into().unwrap()
    }

    #[track_caller]
    pub(crate) fn accept(&mut self, receipt: Receipt) {
        self.ack(receipt, ReasonCode::Success).unwrap();
    }

    /// The cause in the one close event.
    #[track_caller]
    pub(crate) fn closed(&mut self) -> CloseCause {
        self.take_one(|event| if let Event::Closed(it) = event { Some(it.clone()) } else { None })
    }

    /// The client closes on a violation, with these last bytes.
    #[track_caller]
    pub(crate) fn objects(&mut self, last: &str) -> mqtt_machine::Error {
        self.says(last);
        assert!(!self.is_open());
        match self.closed() {
            CloseCause::Violation { error, .. } => error,
            other => panic!("closed by {other:?}"),
        }
    }
}
