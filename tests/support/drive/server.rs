//! Drives server-side connections, one after another on one session, with arbitrary calls and
//! input. A property test and a fuzz target both run it.

use std::collections::BTreeSet;
use std::time::Duration;

use arbitrary::{Result, Unstructured};
use mqtt_machine::packet::{Connect, Frame, Properties, PropertiesBuf, Subscribe, Subscription};
use mqtt_machine::server::{Config, Connection, Event, Session};
use mqtt_machine::session::{Receipt, Ticket};
use mqtt_machine::wire::{PacketId, Role, SubscriptionId};
use mqtt_machine::{Instant, Packet, QoS, ReasonCode, Version};

use super::input::{METHOD, message, small_limits};
use super::peer::Peer;

/// Runs the calls that `data` stands for. Then a sound client must be able to finish all work.
pub fn drive_server(data: &[u8]) {
    let u = &mut Unstructured::new(data);
    let Ok(mut run) = Run::new(u) else { return };
    while !u.is_empty() && run.step(u).is_ok() {}
    run.finish();
}

struct Run {
    connection: Connection,
    config: Config,
    /// The session, while the connection has not taken it on.
    parked: Option<Session>,
    peer: Peer,
    now: Instant,
    /// The open tickets of the connection's session, and of the parked one.
    open: BTreeSet<Ticket>,
    open_parked: BTreeSet<Ticket>,
    receipts: Vec<Receipt>,
    requests: Vec<Frame>,
    is_closed: bool,
}

fn settle_ticket(open: &mut BTreeSet<Ticket>, event: &Event) {
    if let Event::Published { ticket, .. } = event {
        assert!(open.remove(ticket), "a second outcome for {ticket}");
    }
}

fn end(session: Session, mut open: BTreeSet<Ticket>) {
    session.end().for_each(|event| settle_ticket(&mut open, &event));
    assert_eq!(open, BTreeSet::new());
}

impl Run {
    fn new(u: &mut Unstructured<'_>) -> Result<Self> {
        let mut config = Config::default();
        config.limits.receive_maximum = *u.choose(&[100, 3])?;
        config.max_in_flight_before_v5 = *u.choose(&[20, 1])?;
        config.max_held_bytes = *u.choose(&[1 << 20, 1 << 20, 200])?;
        config.max_keep_alive = u.arbitrary::<bool>()?.then_some(Duration::from_secs(3));
        config.queue.messages = *u.choose(&[100, 2])?;
        config.queue.bytes = *u.choose(&[10_000, 50])?;
        Ok(Self {
            connection: Connection::new(Instant::ZERO, config.clone()).unwrap(),
            parked: None,
            peer: Peer::new(Role::Server, Version::V5),
            now: Instant::ZERO,
            open: BTreeSet::new(),
            open_parked: BTreeSet::new(),
            receipts: Vec::new(),
            requests: Vec::new(),
            is_closed: false,
            config,
        })
    }

    fn step(&mut self, u: &mut Unstructured<'_>) -> Result<()> {
        match u.int_in_range(0..=39)? {
            0..=9 if self.is_closed => self.reconnect(u)?,
            0..=11 => {
                let bytes = self.peer.make_up(u)?;
                let (head, tail) = bytes.split_at(u.int_in_range(0..=bytes.len())?);
                self.give(head);
                self.give(tail);
            }
            12..=18 => {
                let ids = &[SubscriptionId::new(200).unwrap(); 2][..u.int_in_range(0..=2)?];
                let (ticket, open) = match &mut self.parked {
                    Some(it) => (it.publish(self.now, message(u)?, ids), &mut self.open_parked),
                    None => (self.connection.publish(self.now, message(u)?, ids), &mut self.open),
                };
                assert!(ticket.map_or(true, |ticket| open.insert(ticket)), "a ticket is in use");
            }
            19..=23 => self.settle(),
            24..=25 => _ = self.transmit(),
            26..=27 => _ = self.take_event(),
            28..=29 => {
                self.now += Duration::from_millis(u.int_in_range(0..=4000)?);
                self.connection.handle_timeout(self.now);
                assert!(self.connection.poll_timeout().is_none_or(|next| next > self.now));
            }
            30..=33 if !self.receipts.is_empty() => {
                let receipt = *u.choose(&self.receipts)?;
                let reason =
                    if u.ratio(3, 4)? { ReasonCode::Success } else { ReasonCode::NotAuthorized };
                if self.connection.ack(receipt, reason).is_ok() && u.ratio(3, 4)? {
                    self.receipts.retain(|&other| other != receipt);
                }
            }
            30..=34 => {
                let subscriptions = [Subscription::new("t", QoS::AtLeastOnce).unwrap()];
                let subscribe = Subscribe::new(PacketId::MIN, &subscriptions).into();
                self.give(&self.peer.encode(*u.choose(&[Packet::PingReq, subscribe])?));
            }
            35 => self.reconnect(u)?,
            _ => self.rare_call(u)?,
        }
        Ok(())
    }

    /// A call that may well be refused. What counts is that its output is valid if it is not.
    fn rare_call(&mut self, u: &mut Unstructured<'_>) -> Result<()> {
        let reason = ReasonCode::from_code(u.arbitrary()?).unwrap_or(ReasonCode::Success);
        match u.int_in_range(0..=7)? {
            0 => self.connection.handle_close(self.now),
            1 => self.connection.close(self.now, reason),
            2 => _ = self.connection.challenge(b"c"),
            3 => _ = self.connection.reauthenticated(b"r"),
            4 => self.accept(),
            _ => _ = self.requests.pop().map(|request| self.connection.answer(&request, &[reason])),
        }
        Ok(())
    }

    /// Starts a new connection, and parks the session for it.
    fn open(&mut self, version: Version) {
        self.connection.handle_close(self.now);
        while self.take_event() {}
        assert!(self.is_closed && !self.connection.is_open());
        let fresh = Connection::new(self.now, self.config.clone()).unwrap();
        let session = std::mem::replace(&mut self.connection, fresh).into_session();
        let open = std::mem::take(&mut self.open);
        match self.parked {
            Some(_) => end(session, open),
            None => (self.parked, self.open_parked) = (Some(session), open),
        }
        (self.peer, self.is_closed) = (Peer::new(Role::Server, version), false);
    }

    fn reconnect(&mut self, u: &mut Unstructured<'_>) -> Result<()> {
        let (version, mut properties) = (u.arbitrary::<Version>()?, small_limits(u)?);
        self.open(version);
        if version != Version::V5 {
            properties.clear();
        } else if u.ratio(1, 4)? {
            properties.authentication_method(METHOD).unwrap();
        }
        if u.ratio(15, 16)? {
            self.connect(u.ratio(1, 8)?, u.int_in_range(0..=9)?, properties.as_properties());
        }
        if u.ratio(7, 8)? {
            self.accept();
        }
        Ok(())
    }

    fn connect(&mut self, clean_start: bool, keep_alive: u16, properties: Properties<'_>) {
        let connect = Connect::new(self.peer.version, "c").unwrap();
        self.give(
            &self.peer.encode(Connect { clean_start, keep_alive, properties, ..connect }.into()),
        );
    }

    fn accept(&mut self) {
        if let Some(session) = self.parked.take() {
            self.parked = self.connection.resume(session).err();
            if self.parked.is_none() {
                self.open = std::mem::take(&mut self.open_parked);
            }
        }
        let mut id = PropertiesBuf::new(Vec::new());
        id.assigned_client_id("assigned").unwrap();
        _ = (self.connection.accept(self.now, Properties::EMPTY))
            .or_else(|_| self.connection.accept(self.now, id.as_properties()));
        self.peer.was_held |= !self.connection.wants_input();
    }

    fn give(&mut self, bytes: &[u8]) {
        self.peer.was_held |= !self.connection.wants_input();
        self.connection.handle_input(self.now, bytes);
        self.peer.said(bytes);
    }

    fn transmit(&mut self) -> bool {
        self.connection.poll_transmit(self.now).map(|it| self.peer.hear_made_up(it)).is_some()
    }

    fn take_event(&mut self) -> bool {
        let Some(event) = self.connection.poll_event() else { return false };
        settle_ticket(&mut self.open, &event);
        match event {
            Event::Message(received) => self.receipts.extend(received.receipt),
            Event::Subscribe(frame) | Event::Unsubscribe(frame) => self.requests.push(frame),
            Event::Closed(_) => assert!(!std::mem::replace(&mut self.is_closed, true)),
            _ => {}
        }
        true
    }

    fn settle(&mut self) {
        while self.transmit() | self.take_event() {}
    }

    fn finish(mut self) {
        self.open(Version::V5);
        self.connect(false, 0, Properties::EMPTY);
        self.accept();
        self.settle();
        while let Some(answer) = self.peer.owed.pop() {
            self.give(answer.bytes());
            self.settle();
        }
        assert!(!self.is_closed && self.parked.is_none());
        assert_eq!(
            (self.open, self.connection.into_session().pending().count()),
            (BTreeSet::new(), 0)
        );
    }
}
