//! Drives a client with arbitrary calls and input. A property test and a fuzz target both run it.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::time::Duration;

use arbitrary::{Result, Unstructured};
use mqtt_machine::client::{Client, Config, Credentials, Event, SessionMode};
use mqtt_machine::packet::{ConnAck, Disconnect, PropertiesBuf, Subscription};
use mqtt_machine::session::{Receipt, Ticket};
use mqtt_machine::store::{Record, Saved};
use mqtt_machine::wire::Role;
use mqtt_machine::{Decoder, Instant, QoS, ReasonCode, TopicFilter, Version};

use super::input::{METHOD, message, small_limits};
use super::peer::Peer;

const FILTERS: [&str; 3] = ["t", "meter/#", "$share/g/status/gateway"];

/// Runs the calls that `data` stands for. Then a sound server must be able to finish all work.
pub fn drive_client(data: &[u8]) {
    let u = &mut Unstructured::new(data);
    let Ok(mut run) = Run::new(u) else { return };
    while !u.is_empty() && run.step(u).is_ok() {}
    run.finish();
}

struct Run {
    client: Client,
    config: Config,
    peer: Peer,
    now: Instant,
    /// What the disk holds, if the client is durable.
    saved: Option<Saved>,
    unstored: Vec<Record>,
    open: BTreeMap<Ticket, Keeping>,
    receipts: Vec<Receipt>,
    /// The calls of `handle_open` that have no close event yet.
    unclosed: usize,
}

/// How far a request is on its way to the disk.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Keeping {
    Never,
    Unsealed,
    In(u64),
    Stored,
}

fn config(u: &mut Unstructured<'_>) -> Result<Config> {
    let (mut config, hour) = (Config::new(u.arbitrary()?, "c"), Duration::from_secs(3600));
    let modes = [SessionMode::Lasting(hour), SessionMode::Adopt(hour), SessionMode::Clean];
    config.session = *u.choose(&modes)?;
    config.keep_alive = Duration::from_secs(*u.choose(&[60, 2, 0])?);
    config.manual_acks = u.arbitrary()?;
    config.queue.messages = *u.choose(&[100, 2])?;
    config.queue.bytes = *u.choose(&[10_000, 50])?;
    config.max_unread_bytes = *u.choose(&[1 << 20, 1 << 20, 300, 0])?;
    config.max_unstored_bytes = *u.choose(&[1 << 20, 1 << 20, 300, 0])?;
    config.give_up_after = NonZeroU32::new(u.int_in_range(0..=3)?);
    if config.version == Version::V5 {
        config.receive_maximum = *u.choose(&[u16::MAX, 3])?;
        match u.int_in_range(0..=7)? {
            5 => config.credentials = Credentials::enhanced(METHOD, None),
            6 => config.client_id.clear(),
            7 => config.session = SessionMode::Replace(hour),
            _ => {}
        }
    }
    Ok(config)
}

impl Run {
    fn new(u: &mut Unstructured<'_>) -> Result<Self> {
        let config = config(u)?;
        let mut run = Self {
            client: Client::new(config.clone()).unwrap(),
            peer: Peer::new(Role::Client, config.version),
            now: Instant::ZERO,
            saved: u.arbitrary::<bool>()?.then(Saved::new),
            unstored: Vec::new(),
            open: BTreeMap::new(),
            receipts: Vec::new(),
            unclosed: 0,
            config,
        };
        run.crash(Duration::ZERO);
        Ok(run)
    }

    fn step(&mut self, u: &mut Unstructured<'_>) -> Result<()> {
        self.peer.is_known |= self.client.is_connected();
        match u.int_in_range(0..=47)? {
            0..=9 if !self.client.is_connected() => {
                self.open();
                self.settle();
                self.accept(u.ratio(3, 4)?, self.limits(u)?);
            }
            0..=13 => {
                let bytes = self.peer.make_up(u)?;
                self.give(&bytes, u.int_in_range(0..=bytes.len())?);
            }
            14..=21 => {
                let message = message(u)?;
                let is_kept = message.qos() > QoS::AtMostOnce;
                let ticket = self.client.publish(self.now, message).ok();
                self.note(ticket, if is_kept { Keeping::Unsealed } else { Keeping::Never });
            }
            22..=26 => self.settle(),
            27..=29 => _ = self.transmit(),
            30..=31 => _ = self.take_event(),
            32 => _ = self.seal(),
            33 => self.store(u.int_in_range(0..=self.unstored.len())?),
            34..=35 => self.pass_time(u)?,
            36..=38 if !self.receipts.is_empty() => {
                let receipt = self.receipts.swap_remove(u.choose_index(self.receipts.len())?);
                let reason = *u.choose(&[ReasonCode::Success, ReasonCode::NotAuthorized])?;
                if self.client.ack(receipt, reason).is_err() || u.arbitrary()? {
                    self.receipts.push(receipt);
                }
            }
            36..=41 => self.request(u)?,
            42 => self.open(),
            43 => self.client.handle_close(self.now),
            44 => self.accept(u.arbitrary()?, self.limits(u)?),
            45 => self.crash(Duration::from_secs(u.int_in_range(0..=9)?)),
            _ => self.rare_call(u)?,
        }
        Ok(())
    }

    fn request(&mut self, u: &mut Unstructured<'_>) -> Result<()> {
        let filter = TopicFilter::new(u.choose(&FILTERS)?).unwrap();
        let ticket = match u.int_in_range(0..=4)? {
            0..=1 => self.client.subscribe(&[Subscription { filter, options: u.arbitrary()? }]),
            2 => self
                .client
                .subscribe(&FILTERS.map(|it| Subscription::new(it, QoS::AtLeastOnce).unwrap())),
            3 => self.client.unsubscribe(&[filter]),
            _ => {
                if let Some(&ticket) = self.open.keys().nth(u.int_in_range(0..=3)?) {
                    self.client.abandon(ticket);
                }
                return Ok(());
            }
        };
        self.note(ticket.ok(), Keeping::Never);
        Ok(())
    }

    /// A call that may well be refused. What counts is that its output is valid if it is not.
    fn rare_call(&mut self, u: &mut Unstructured<'_>) -> Result<()> {
        let mut words = PropertiesBuf::new(Vec::new());
        if u.arbitrary()? {
            words.reason_string(&"bye".repeat(u.int_in_range(0..=20)?)).unwrap();
        }
        let goodbye = Disconnect { reason: ReasonCode::Success, properties: words.as_properties() };
        _ = match u.int_in_range(0..=3)? {
            0 => self.client.disconnect(self.now, goodbye),
            1 => self.client.drain(self.now + Duration::from_secs(u.int_in_range(0..=9)?), goodbye),
            2 => self.client.authenticate(b"a"),
            _ => self.client.reauthenticate(b"r"),
        };
        Ok(())
    }

    fn note(&mut self, ticket: Option<Ticket>, keeping: Keeping) {
        if let Some(ticket) = ticket {
            assert_eq!(self.open.insert(ticket, keeping), None, "{ticket} is in use");
        }
    }

    fn open(&mut self) {
        self.client.handle_open(self.now);
        self.peer = Peer::new(Role::Client, self.config.version);
        self.unclosed += 1;
    }

    fn limits(&self, u: &mut Unstructured<'_>) -> Result<PropertiesBuf<Vec<u8>>> {
        let mut limits = small_limits(u)?;
        _ = match u.int_in_range(0..=11)? {
            8 => limits.maximum_qos(*u.choose(&[QoS::AtMostOnce, QoS::AtLeastOnce])?),
            9 => limits.retain_available(false),
            10 => limits.wildcards_available(false),
            11 => limits.server_keep_alive(u.int_in_range(0..=3)?),
            _ => Ok(&mut limits),
        };
        Ok(limits)
    }

    fn accept(&mut self, has_session: bool, mut properties: PropertiesBuf<Vec<u8>>) {
        if self.config.version != Version::V5 {
            properties.clear();
        } else if self.config.credentials.auth_method.is_some() {
            properties.authentication_method(METHOD).unwrap();
        } else if self.client.client_id().is_empty() {
            properties.assigned_client_id("assigned").unwrap();
        }
        let can_have =
            self.config.session != SessionMode::Clean && self.config.version != Version::V3_1;
        let connack = ConnAck {
            session_present: has_session && can_have,
            reason: ReasonCode::Success,
            properties: properties.as_properties(),
        };
        self.give(&self.peer.encode(connack.into()), 0);
    }

    /// Hands over bytes in two reads, or as a packet if they are cut at 1 and make one.
    fn give(&mut self, bytes: &[u8], cut: usize) {
        let mut rest = bytes;
        match Decoder::new(self.config.version).decode(&mut rest) {
            Ok(Some(packet)) if cut == 1 && self.peer.encode(packet) == bytes => {
                self.client.handle_packet(self.now, &packet);
            }
            _ => {
                self.client.handle_input(self.now, &bytes[..cut]);
                self.client.handle_input(self.now, &bytes[cut..]);
            }
        }
        self.peer.was_held |= !self.client.wants_input();
        self.peer.said(bytes);
    }

    fn pass_time(&mut self, u: &mut Unstructured<'_>) -> Result<()> {
        self.now = match (u.int_in_range(0..=3)?, self.client.poll_timeout()) {
            (0, Some(deadline)) => self.now.max(deadline).min(self.now + Duration::from_secs(999)),
            _ => self.now + Duration::from_millis(u.int_in_range(0..=3000)?),
        };
        if u.ratio(7, 8)? {
            self.client.handle_timeout(self.now);
            assert!(self.client.poll_timeout().is_none_or(|next| next > self.now));
        } else {
            self.client.handle_timeout(Instant::ZERO);
        }
        Ok(())
    }

    fn transmit(&mut self) -> bool {
        self.peer.is_known |= self.client.is_connected();
        let was_open = self.client.is_open();
        let sent =
            self.client.poll_transmit(self.now).map(|it| self.peer.hear_made_up(it)).is_some();
        assert!(was_open || !sent, "a packet with no transport");
        sent
    }

    fn take_event(&mut self) -> bool {
        let Some(event) = self.client.poll_event() else { return false };
        match event {
            Event::Published { ticket, .. }
            | Event::Subscribed { ticket, .. }
            | Event::Unsubscribed { ticket, .. } => {
                assert!(self.open.remove(&ticket).is_some(), "a second outcome for {ticket}");
            }
            Event::Message(received) => self.receipts.extend(received.receipt),
            Event::Closed(_) => {
                self.unclosed = self.unclosed.checked_sub(1).expect("a close with no open");
            }
            _ => {}
        }
        true
    }

    fn promote(&mut self, from: Keeping, to: Keeping) {
        self.open.values_mut().filter(|it| **it == from).for_each(|it| *it = to);
    }

    fn seal(&mut self) -> bool {
        let Some(record) = self.client.poll_record(self.now) else { return false };
        self.promote(Keeping::Unsealed, Keeping::In(record.number()));
        self.unstored.push(record);
        true
    }

    fn store(&mut self, count: usize) {
        for record in self.unstored.drain(..count).collect::<Vec<_>>() {
            self.saved.as_mut().expect("only a durable client records").apply(&record).unwrap();
            self.promote(Keeping::In(record.number()), Keeping::Stored);
            self.client.handle_stored(self.now, record.number());
        }
    }

    /// The loop that the client's documentation asks for.
    fn settle(&mut self) {
        self.store(self.unstored.len());
        while self.transmit() | self.take_event() | self.seal() {
            self.store(self.unstored.len());
        }
    }

    /// Every stored message must come back, either as pending or with its outcome.
    fn crash(&mut self, downtime: Duration) {
        let Some(saved) = &self.saved else { return };
        self.client = Client::restore(self.config.clone(), saved, self.now, downtime).unwrap();
        let before = std::mem::take(&mut self.open);
        (self.unstored, self.receipts, self.unclosed) = Default::default();
        for ticket in self.client.pending().map(|it| it.ticket).collect::<Vec<_>>() {
            self.note(Some(ticket), Keeping::Stored);
        }
        let mut back = self.open.clone();
        while let Some(event) = self.client.poll_event() {
            let Event::Published { ticket, .. } = event else { panic!("{event:?} after a crash") };
            assert_eq!(back.insert(ticket, Keeping::Stored), None, "{ticket} came back twice");
        }
        for (ticket, keeping) in before {
            assert!(keeping != Keeping::Stored || back.contains_key(&ticket), "{ticket} is lost");
        }
    }

    fn finish(mut self) {
        for has_session in [true, false] {
            if has_session || !self.client.is_connected() {
                self.open();
                self.settle();
                self.accept(has_session, PropertiesBuf::new(Vec::new()));
                self.settle();
            }
        }
        self.client.drain(self.now + Duration::from_secs(1), ReasonCode::Success).unwrap();
        while let Some(answer) = self.peer.owed.pop() {
            self.give(answer.bytes(), 0);
            self.settle();
        }
        self.settle();
        assert_eq!((self.open, self.client.pending().count()), (BTreeMap::new(), 0));
        assert_eq!((self.unclosed, self.client.is_open()), (0, false));
    }
}
