//! The client machine.
//!
//! This program queues the lines of its input, then delivers them at QoS 1 through any number of
//! outages. `examples/client` is a whole client on tokio, with TLS and a store.
//!
//! ```no_run
//! use std::io::{self, ErrorKind::*, Read, Write};
//! use std::{error::Error, mem, net::TcpStream, thread::sleep, time::Duration};
//! use mqtt_machine::{client::*, Instant, Message, QoS, ReasonCode, Version};
//!
//! fn main() -> Result<(), Box<dyn Error>> {
//!     let mut config = Config::new(Version::V5, "meter-12");
//!     config.session = SessionMode::Adopt(Duration::from_secs(3600));
//!     let mut client = Client::new(config)?;
//!     for line in io::stdin().lines() {
//!         let message = Message::new("meter/12", line?)?.with_qos(QoS::AtLeastOnce);
//!         client.publish(Instant::now(), message)?;
//!     }
//!     loop {
//!         if let Err(error) = run_one_connection(&mut client) { eprintln!("{error}") }
//!         while let Some(event) = client.poll_event() {
//!             if let Event::Published { outcome: Err(why), .. } = &event { eprintln!("{why}") }
//!             if let Event::Closed(why @ CloseCause::Refused { .. }) = event { Err(why)? }
//!         }
//!         if client.pending().next().is_none() { return Ok(()) }
//!         sleep(Duration::from_secs(1));
//!     }
//! }
//!
//! fn run_one_connection(client: &mut Client) -> Result<(), Box<dyn Error>> {
//!     let mut socket = TcpStream::connect("localhost:1883")?;
//!     socket.set_read_timeout(Some(Duration::from_secs(1)))?;
//!     client.handle_open(Instant::now());
//!     client.drain(Instant::now() + Duration::MAX, ReasonCode::Success)?; // leave when done
//!     let (mut input, mut output) = ([0; 4096], Vec::new());
//!     while client.is_open() {
//!         while let Some(out) = client.poll_transmit(Instant::now()) { out.write(&mut output) }
//!         socket.write_all(&mem::take(&mut output))?;
//!         match socket.read(&mut input).map_err(|error| error.kind()) {
//!             Ok(len @ 1..) => client.handle_input(Instant::now(), &input[..len]),
//!             Err(WouldBlock | TimedOut) => client.handle_timeout(Instant::now()),
//!             _ => client.handle_close(Instant::now()),
//!         }
//!     }
//!     Ok(())
//! }
//! ```
//!
//! # Answering requests
//!
//! This service acknowledges a request only once its answer has an outcome.
//!
//! ```
//! use std::collections::HashMap;
//! use mqtt_machine::{client::*, packet::Subscription, Instant, QoS, ReasonCode, Version};
//!
//! let mut config = Config::new(Version::V5, "echo");
//! config.manual_acks = true;
//! let (now, mut client) = (Instant::ZERO, Client::new(config)?);
//! client.subscribe(&[Subscription::new("ask", QoS::AtLeastOnce)?])?;
//! client.handle_open(now);
//!
//! let (mut receipts, mut sent) = (HashMap::new(), Vec::new());
//! # let from_server = [
//! #     &b""[..], b"\x20\x03\0\0\0", b"\x90\x04\0\x01\0\x01",
//! #     b"\x32\x0e\0\x03ask\0\x07\x04\x08\0\x01rhi", b"\x40\x02\0\x02",
//! # ];
//! for input in from_server {
//!     client.handle_input(now, input);
//!     while let Some(event) = client.poll_event() {
//!         let done = match event {
//!             Event::Message(request) => match request.message.response(b"pong") {
//!                 Some(answer) => {
//!                     receipts.insert(client.publish(now, answer)?, request.receipt);
//!                     None
//!                 }
//!                 None => request.receipt,
//!             },
//!             Event::Published { ticket, .. } => receipts.remove(&ticket).flatten(),
//!             _ => None,
//!         };
//!         if let Some(receipt) = done {
//!             // After a lost connection the receipt may be stale, which is no reason to stop.
//!             if let Err(why) = client.ack(receipt, ReasonCode::Success) { eprintln!("{why}") }
//!         }
//!     }
//!     while let Some(packet) = client.poll_transmit(now) { sent.push(packet.to_string()) }
//! }
//! assert_eq!(sent[2..], [r#"PUBLISH id=2 topic="r" qos=1 payload=4B"#, "PUBACK id=7"]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod blame;
mod config;
mod connection;
mod event;
mod identity;
mod input;
mod keep_alive;
mod requests;
mod subscriptions;

pub use config::{Config, Credentials, SessionMode};
pub use event::{CloseCause, Event, RequestError, SessionStatus};

use core::fmt;
use core::num::NonZeroU64;
use core::time::Duration;

use self::blame::Blame;
use self::connection::{Connection, Phase, connected};
use self::identity::Identity;
use self::subscriptions::Subscriptions;
use crate::Instant;
use crate::packet::{Frame, Packet, Subscription};
use crate::session::{
    ConfigError, Endpoint, Limits, ONLY_SESSION, PeerLimits, Pending, Receiver, RestoreError,
    Transmit,
};
use crate::store::{Journal, Kind, Machine, Record, Saved};
use crate::time::Clock;
use crate::wire::{PacketType, ReasonCode};

/// An MQTT client with no I/O in it. One value lives through any number of connections.
///
/// # Driving it
///
/// Tell it what happened with the `handle_*` methods and what you want with the others. After any
/// of them, call these in this order until a whole round gives nothing:
///
/// 1. [`poll_transmit`](Self::poll_transmit), as far as the transport takes bytes. It may leave an
///    event or a record even when it has no packet;
/// 2. [`poll_event`](Self::poll_event), for messages and outcomes;
/// 3. [`poll_record`](Self::poll_record), if the client is durable.
///
/// Then wait for input, if it [`wants_input`](Self::wants_input), or for
/// [`poll_timeout`](Self::poll_timeout). Once it is not [`is_open`](Self::is_open), flush and close
/// the transport.
///
/// Any order of calls is legal. Output that is not polled waits, and so is the back-pressure.
pub struct Client {
    config: Config,
    clock: Clock,
    identity: Identity,
    endpoint: Endpoint<Event>,
    subscriptions: Subscriptions,
    connection: Option<Connection>,
    blame: Option<Blame>,
}

impl Client {
    /// A client that keeps its session in memory.
    ///
    /// # Errors
    /// As [`Config::validate`].
    pub fn new(config: Config) -> Result<Self, ConfigError> {
        Self::build(config, Journal::default(), Clock::default())
    }

    /// A durable client, as `saved` left it; see [`store`](crate::store). `downtime` is the time
    /// since the last record was stored, by the wall clock.
    ///
    /// Messages at QoS 1 and 2 keep their tickets. An outcome that you had taken may be reported
    /// again. To receive exactly once across a crash, store what a message causes in the same
    /// transaction as the next record.
    ///
    /// # Errors
    /// As [`Config::validate`], or if the store is damaged or another machine's.
    pub fn restore(
        config: Config,
        saved: &Saved,
        now: Instant,
        downtime: Duration,
    ) -> Result<Self, RestoreError> {
        let resumed =
            Journal::resume(Machine::Client, saved, now, downtime, config.max_unstored_bytes)?;
        let mut client = Self::build(config, resumed.journal, resumed.clock)?;
        client.endpoint.inbound.key = NonZeroU64::new(ONLY_SESSION);
        match saved.get(Kind::Session.key(ONLY_SESSION)) {
            Some(fields) => client.identity = Identity::load(fields, &client.config.client_id)?,
            None => {
                client.endpoint.journal.next_serial();
                client.identity.save(&mut client.endpoint.journal);
            }
        }
        client.endpoint.restore(saved)?;
        client.subscriptions.restore(saved)?;
        Ok(client)
    }

    fn build(config: Config, journal: Journal, clock: Clock) -> Result<Self, ConfigError> {
        config.validate()?;
        let server =
            PeerLimits { version: config.version, limits: config.server_limits, converts: false };
        Ok(Self {
            clock,
            identity: Identity::new(config.client_id.clone()),
            endpoint: Endpoint::new(server, config.queue, journal),
            subscriptions: Subscriptions::default(),
            connection: None,
            blame: None,
            config,
        })
    }

    /// A new transport is up. Any earlier one counts as closed.
    pub fn handle_open(&mut self, now: Instant) {
        self.handle_close(now);
        self.open(self.clock.now());
    }

    /// Bytes arrived, cut anywhere.
    pub fn handle_input(&mut self, now: Instant, bytes: &[u8]) {
        if !bytes.is_empty() {
            self.on_input(now, |client| client.feed(bytes));
        }
    }

    /// A packet arrived, on a transport that does its own decoding.
    pub fn handle_packet(&mut self, now: Instant, packet: &Packet<'_>) {
        self.on_input(now, |client| client.feed_packet(packet));
    }

    /// Like [`handle_packet`](Self::handle_packet).
    pub fn handle_frame(&mut self, now: Instant, frame: &Frame) {
        self.handle_packet(now, &frame.packet());
    }

    #[inline]
    fn on_input(&mut self, now: Instant, feed: impl FnOnce(&mut Self)) {
        let now = self.clock.advance(now);
        feed(self);
        let is_paused = !self.wants_input();
        if let Some(connection) = &mut self.connection {
            connection.keep_alive.on_received(now);
            connection.keep_alive.set_paused(is_paused, now);
        }
    }

    /// Time has passed. Calling it early or often does no harm.
    pub fn handle_timeout(&mut self, now: Instant) {
        let now = self.clock.advance(now);
        self.endpoint.expire(now);
        self.run_timers(now);
    }

    /// The transport has ended. What it brought before is still handled.
    pub fn handle_close(&mut self, now: Instant) {
        self.clock.advance(now);
        if let Some(connection) = &mut self.connection {
            connection.at_end = true;
            self.feed(&[]);
            self.close(CloseCause::TransportClosed, None);
            self.connection = None;
        }
    }

    /// The records through `number` are stored.
    pub fn handle_stored(&mut self, now: Instant, number: u64) {
        let now = self.clock.advance(now);
        let was_paused = !self.wants_input();
        self.endpoint.journal.mark_stored(number);
        if was_paused && let Some(connection) = &mut self.connection {
            connection.keep_alive.set_paused(true, now);
        }
        self.feed(&[]);
    }

    /// The next thing to tell the application. Unless acks are manual, taking a message
    /// acknowledges it.
    #[inline]
    pub fn poll_event(&mut self) -> Option<Event> {
        let was_paused = !self.wants_input();
        if !self.config.manual_acks
            && let Some(receipt) = self.endpoint.events.take_next_receipt()
        {
            // The receipt is stale if the connection has ended, and then there is nothing to send.
            let _ =
                self.endpoint.ack(receipt, ReasonCode::Success, connected(&mut self.connection));
        }
        if was_paused {
            return self.poll_event_in_pause();
        }
        self.endpoint.poll_event()
    }

    /// Taking an event may end the pause.
    #[cold]
    fn poll_event_in_pause(&mut self) -> Option<Event> {
        let event = self.endpoint.poll_event();
        self.feed(&[]);
        event
    }

    /// The changes to store since the last call, if the client is durable.
    pub fn poll_record(&mut self, now: Instant) -> Option<Record> {
        self.endpoint.journal.seal(self.clock.advance(now))
    }

    /// The next packet to send. Control packets come first.
    pub fn poll_transmit(&mut self, now: Instant) -> Option<Transmit<'_>> {
        let now = self.clock.advance(now);
        self.endpoint.clear_stage();
        if self.subscriptions.has_waiting()
            && let Some(link) = connected(&mut self.connection)
        {
            self.subscriptions.send(link, &mut self.endpoint);
        }
        if self.connection.as_ref()?.drain.is_some() {
            self.endpoint.expire(now);
            self.finish_draining();
        }
        let connection =
            self.connection.as_mut().filter(|it| self.endpoint.journal.is_stored(it.link.gate))?;
        if let Some(packet) =
            self.endpoint.stage.take_control(&mut connection.link, &self.endpoint.journal)
        {
            connection.keep_alive.on_sent(now);
            if packet == PacketType::PingReq {
                connection.keep_alive.on_ping_sent(now);
            }
            if connection.phase == Phase::Closing && connection.link.control.is_empty() {
                self.connection = None;
            }
            return Some(self.endpoint.stage.control(self.config.version));
        }
        let connection = self.connection.as_mut().filter(|it| it.phase == Phase::Connected)?;
        let next = self.endpoint.next_message(now, &connection.link)?;
        connection.keep_alive.on_sent(now);
        self.endpoint.transmit(now, next, &mut connection.link)
    }

    /// When to call [`handle_timeout`](Self::handle_timeout) next.
    pub fn poll_timeout(&self) -> Option<Instant> {
        let connection = self.connection.as_ref().map_or(Instant::NEVER, Connection::next_deadline);
        self.clock.to_caller(connection.min(self.endpoint.next_expiry()))
    }

    /// Whether to read from the transport. It is false while too many events are unread or too
    /// many records unstored.
    #[inline]
    pub fn wants_input(&self) -> bool {
        self.endpoint.unread_bytes() <= self.config.max_unread_bytes
            && !self.endpoint.journal.is_congested()
    }

    /// Whether the client still needs its transport. After a close it does until its last packet
    /// has been polled.
    pub fn is_open(&self) -> bool {
        self.connection.is_some()
    }

    /// Whether the server has accepted the present connection.
    pub fn is_connected(&self) -> bool {
        self.connection.as_ref().is_some_and(|it| it.phase == Phase::Connected)
    }

    /// The client id, as configured or as the server assigned it.
    pub fn client_id(&self) -> &str {
        &self.identity.client_id
    }

    /// The limits in force: [`Config::server_limits`], and while connected the server's too.
    pub fn server_limits(&self) -> Limits {
        self.endpoint.peer.limits
    }

    /// The keep-alive in force, which the server may have chosen.
    pub fn keep_alive(&self) -> Duration {
        let secs = match &self.connection {
            Some(connection) => connection.keep_alive.interval(),
            None => self.config.keep_alive_secs().into(),
        };
        Duration::from_secs(secs.into())
    }

    /// The publications that have no outcome yet: those in flight, then those queued.
    pub fn pending(&self) -> impl Iterator<Item = Pending<'_>> {
        self.endpoint.pending()
    }

    /// The subscriptions that the server granted, with the options asked for.
    pub fn subscriptions(&self) -> impl Iterator<Item = Subscription<'_>> {
        self.subscriptions.iter()
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Client")
            .field("client_id", &self.client_id())
            .field("version", &self.config.version)
            .field("connected", &self.is_connected())
            .finish_non_exhaustive()
    }
}
