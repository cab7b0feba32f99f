use alloc::boxed::Box;
use core::{fmt, mem};

use super::peer::{Peer, Phase};
use super::{CloseCause, Config, Event, Session};
use crate::Instant;
use crate::packet::{Disconnect, Frame, Packet, Properties, PropertiesBuf};
use crate::session::{
    AckError, ConfigError, Endpoint, Limits, Message, PeerLimits, PublishError, Receipt, Receiver,
    Ticket, Transmit,
};
use crate::store::Journal;
use crate::time::Clock;
use crate::wire::{Error, ErrorKind, PacketType, PropertyId, ReasonCode, SubscriptionId, Version};

/// The server side of one connection, with no routing. It is driven like a
/// [`Client`](crate::Client), and lasts as long as its transport.
pub struct Connection {
    pub(super) config: Config,
    pub(super) clock: Clock,
    pub(super) peer: Peer,
    pub(super) endpoint: Box<Endpoint<Event>>,
    pub(super) may_resume: bool,
    pub(super) needs_id: bool,
    pub(super) wants_response_information: bool,
    /// Whether the transport has ended, so that all that it brought is handled without pause.
    pub(super) at_end: bool,
    resumed: bool,
}

/// What a session takes while no client says otherwise.
const ANY_CLIENT: PeerLimits =
    PeerLimits { version: Version::V5, limits: Limits::NONE, converts: true };

impl Connection {
    /// A connection whose transport has just opened.
    ///
    /// # Errors
    /// As [`Config::validate`].
    pub fn new(now: Instant, config: Config) -> Result<Self, ConfigError> {
        config.validate()?;
        let mut clock = Clock::default();
        Ok(Self {
            peer: Peer::new(clock.advance(now), &config),
            endpoint: Box::new(Endpoint::new(ANY_CLIENT, config.queue, Journal::default())),
            may_resume: false,
            needs_id: false,
            wants_response_information: false,
            at_end: false,
            resumed: false,
            clock,
            config,
        })
    }

    /// Bytes arrived, cut anywhere.
    pub fn handle_input(&mut self, now: Instant, bytes: &[u8]) {
        self.clock.advance(now);
        self.feed(bytes);
    }

    /// A packet arrived, on a transport that does its own decoding.
    pub fn handle_packet(&mut self, now: Instant, packet: &Packet<'_>) {
        self.clock.advance(now);
        self.feed_packet(packet);
    }

    /// Like [`handle_packet`](Self::handle_packet).
    pub fn handle_frame(&mut self, now: Instant, frame: &Frame) {
        self.handle_packet(now, &frame.packet());
    }

    /// Time has passed. Calling it early or often does no harm.
    pub fn handle_timeout(&mut self, now: Instant) {
        let now = self.clock.advance(now);
        self.endpoint.expire(now);
        if !self.wants_input() {
            // The client's packets may be there unread.
            self.peer.restart_keep_alive(now);
        }
        match self.peer.phase {
            _ if !self.peer.deadline.is_due(now) => {}
            Phase::Closing => self.peer.link.control.clear(),
            _ => self.end(self.peer.timeout_cause()),
        }
    }

    /// The transport has ended. What it brought after an accepted login is still handled.
    pub fn handle_close(&mut self, now: Instant) {
        self.at_end = true;
        self.handle_input(now, &[]);
        self.end(CloseCause::TransportClosed);
        self.peer.link.control.clear();
    }

    /// The next thing to tell the host.
    #[inline]
    pub fn poll_event(&mut self) -> Option<Event> {
        if self.peer.inbox.is_empty() {
            self.endpoint.poll_event()
        } else {
            self.poll_event_with_input()
        }
    }

    /// Taking an event may end a pause.
    #[cold]
    fn poll_event_with_input(&mut self) -> Option<Event> {
        let was_paused = !self.wants_input();
        let event = self.endpoint.poll_event();
        if was_paused {
            self.feed(&[]);
        }
        event
    }

    /// The next packet to send. Control packets come first.
    pub fn poll_transmit(&mut self, now: Instant) -> Option<Transmit<'_>> {
        let now = self.clock.advance(now);
        let link = &mut self.peer.link;
        self.endpoint.clear_stage();
        if self.endpoint.stage.take_control(link, &self.endpoint.journal).is_some() {
            return Some(self.endpoint.stage.control(link.version));
        }
        if self.peer.phase != Phase::Open {
            return None;
        }
        let next = self.endpoint.next_message(now, link)?;
        self.endpoint.transmit(now, next, link)
    }

    /// When to call [`handle_timeout`](Self::handle_timeout) next.
    pub fn poll_timeout(&self) -> Option<Instant> {
        let deadline = self.peer.deadline.min(self.endpoint.next_expiry());
        if self.is_open() { self.clock.to_caller(deadline) } else { None }
    }

    /// Whether to read from the transport. It is false while the login awaits your answer, while
    /// unread events take more than [`Config::max_held_bytes`], and after the close.
    #[inline]
    pub fn wants_input(&self) -> bool {
        match self.peer.phase {
            Phase::New => true,
            Phase::Login => !self.is_our_turn(),
            Phase::Open => self.endpoint.unread_bytes() <= self.config.max_held_bytes,
            Phase::Closing => false,
        }
    }

    /// Whether the connection still needs its transport. After a close it does until its last
    /// packet has been polled.
    pub fn is_open(&self) -> bool {
        !self.peer.is_finished()
    }

    /// Goes on with the session of an earlier connection. Call it before [`accept`](Self::accept).
    ///
    /// # Errors
    /// The session comes back if the client asked for a clean start, or no login is waiting.
    pub fn resume(&mut self, session: Session) -> Result<(), Session> {
        if !self.may_resume || self.peer.phase != Phase::Login || self.resumed {
            return Err(session);
        }
        self.resumed = true;
        let fresh = mem::replace(&mut self.endpoint, session.0);
        self.endpoint.events.append(fresh.events);
        Ok(())
    }

    /// Accepts the login. The limits and the authentication method are announced for you;
    /// `properties` adds to them, and must assign an id to a 5.0 client that sent none.
    ///
    /// # Errors
    /// If no login awaits an answer, or the CONNACK would be invalid, too large for the client,
    /// or have response information that it did not ask for. Limits belong in [`Config::limits`],
    /// which is what is enforced, and are refused here.
    pub fn accept(&mut self, now: Instant, properties: Properties<'_>) -> Result<(), Error> {
        if self.peer.phase != Phase::Login || !self.is_our_turn() {
            return Err(self.out_of_turn(PacketType::ConnAck));
        }
        if self.needs_id && properties.assigned_client_id().is_none_or(|id| id.is_empty()) {
            return Err(ErrorKind::MissingProperty.in_property(PropertyId::AssignedClientId));
        }
        if !self.wants_response_information && properties.response_information().is_some() {
            return Err(ErrorKind::MisplacedProperty.in_property(PropertyId::ResponseInformation));
        }
        if let Some(limit) = Limits::PROPERTIES.into_iter().find(|&id| properties.contains(id)) {
            return Err(ErrorKind::MisplacedProperty.in_property(limit));
        }
        let mut all = PropertiesBuf::default();
        all.copy_from(properties)?;
        let now = self.clock.advance(now);
        let connack = self.peer.connack(self.resumed, all, &self.config)?;
        self.peer.accept(now, connack);
        let link = &mut self.peer.link;
        self.endpoint.peer.version = link.version;
        self.endpoint.peer.limits.max_packet_size = link.max_packet_size;
        self.endpoint.resume(now, link);
        self.feed(&[]);
        Ok(())
    }

    /// Sends the next step of enhanced authentication.
    ///
    /// # Errors
    /// If it is not the server's turn in such an exchange, or the data is too long.
    pub fn challenge(&mut self, data: &[u8]) -> Result<(), Error> {
        self.send_auth(ReasonCode::ContinueAuthentication, data)
    }

    /// Accepts a re-authentication, with its last data.
    ///
    /// # Errors
    /// As [`challenge`](Self::challenge).
    pub fn reauthenticated(&mut self, data: &[u8]) -> Result<(), Error> {
        self.send_auth(ReasonCode::Success, data)
    }

    /// Queues a message at its own QoS, with the ids of the subscriptions that it matched. A client
    /// before 5.0 gets it without properties. [`Event::Published`] gives its one outcome.
    ///
    /// # Errors
    /// If the login is not accepted yet, the queue is full, or the client does not take the size.
    pub fn publish(
        &mut self,
        now: Instant,
        message: Message,
        ids: &[SubscriptionId],
    ) -> Result<Ticket, PublishError> {
        match self.peer.phase {
            Phase::New | Phase::Login => Err(PublishError::NotAccepted(message)),
            Phase::Open | Phase::Closing => {
                self.endpoint.publish(self.clock.advance(now), message, ids)
            }
        }
    }

    /// Acknowledges or refuses a message. Receipts may come back in any order. A client before
    /// 5.0 cannot be told of a refusal, so its connection is closed instead.
    ///
    /// # Errors
    /// If the receipt is stale, or the reason is not one of PUBACK's.
    pub fn ack(&mut self, receipt: Receipt, reason: ReasonCode) -> Result<(), AckError> {
        reason.check(PacketType::PubAck, Version::V5)?;
        let is_v5 = self.peer.link.version.is_v5();
        if !is_v5 && reason.is_failure() {
            self.endpoint.inbound.check_receipt(receipt, self.peer.open_link().as_deref())?;
            self.end(CloseCause::Refused(reason));
            self.endpoint.inbound.forget(receipt);
            return Ok(());
        }
        let reason = if is_v5 { reason } else { ReasonCode::Success };
        self.endpoint.ack(receipt, reason, self.peer.open_link())
    }

    /// Answers the SUBSCRIBE or UNSUBSCRIBE of an event. Give the results as 5.0 has them: they
    /// are converted for 3.1.1, and a refused 3.1 client is closed.
    ///
    /// # Errors
    /// If the connection is not open, there is not one valid result for each filter, one grants a
    /// filter that [`Config::limits`] rules out, or the answer is too large for the client.
    pub fn answer(&mut self, request: &Frame, results: &[ReasonCode]) -> Result<(), Error> {
        let request = request.packet();
        let (packet, id, filters) = match request {
            Packet::Subscribe(asked) => (PacketType::SubAck, asked.id, asked.subscriptions.len()),
            Packet::Unsubscribe(asked) => (PacketType::UnsubAck, asked.id, asked.filters.len()),
            other => return Err(self.out_of_turn(other.packet_type())),
        };
        if self.peer.phase != Phase::Open {
            return Err(ErrorKind::OutOfTurn.into());
        }
        if results.len() != filters {
            return Err(Error::new(ErrorKind::WrongAck(id.get())).in_packet(Some(packet), None));
        }
        if let Packet::Subscribe(asked) = request {
            for (wanted, result) in asked.subscriptions.iter().zip(results) {
                if result.is_success() {
                    self.config.limits.check_filter(wanted.filter)?;
                }
            }
        }
        match self.peer.unspeakable(packet, results) {
            Some(refusal) => self.end(CloseCause::Refused(refusal)),
            None => {
                let answer = self.peer.answer(packet, id, results)?;
                self.peer.link.control.push_frame(answer);
            }
        }
        Ok(())
    }

    /// Refuses the login or ends the connection, and tells the client as much as its version can
    /// carry. Pass a [`ReasonCode`], or a whole [`Disconnect`] with a server reference.
    pub fn close<'a>(&mut self, now: Instant, disconnect: impl Into<Disconnect<'a>>) {
        self.clock.advance(now);
        let Disconnect { reason, properties } = disconnect.into();
        let is_refusal = self.peer.phase == Phase::Login;
        let cause =
            if is_refusal { CloseCause::Refused(reason) } else { CloseCause::ByHost(reason) };
        self.end_with(cause, properties);
    }

    /// Gives up the transport and keeps the session, with the messages and outcomes not yet taken.
    pub fn into_session(mut self) -> Session {
        self.end(CloseCause::TransportClosed);
        self.endpoint.events.keep_lasting();
        Session(self.endpoint)
    }

    fn is_our_turn(&self) -> bool {
        self.peer.authentication.as_ref().is_none_or(|it| it.our_turn)
    }

    fn out_of_turn(&self, packet: PacketType) -> Error {
        Error::new(ErrorKind::OutOfTurn).in_packet(Some(packet), Some(self.peer.link.version))
    }

    fn send_auth(&mut self, reason: ReasonCode, data: &[u8]) -> Result<(), Error> {
        if !matches!(
            (self.peer.phase, reason),
            (Phase::Open, _) | (Phase::Login, ReasonCode::ContinueAuthentication)
        ) {
            return Err(self.out_of_turn(PacketType::Auth));
        }
        let sent = self.peer.send_auth(reason, data);
        sent.map_err(|error| {
            error.in_packet(Some(PacketType::Auth), Some(self.peer.link.version))
        })?;
        self.feed(&[]);
        Ok(())
    }

    pub(super) fn end(&mut self, cause: CloseCause) {
        self.end_with(cause, Properties::EMPTY);
    }

    fn end_with(&mut self, cause: CloseCause, properties: Properties<'_>) {
        if self.peer.phase != Phase::Closing {
            self.endpoint.inbound.disconnect(&mut self.peer.link);
            self.peer.close(self.clock.now(), &cause, properties, &self.endpoint.journal);
            self.endpoint.peer = ANY_CLIENT;
            self.endpoint.events.push(Event::Closed(cause));
        }
    }
}

impl fmt::Debug for Connection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Connection").field("open", &self.is_open()).finish_non_exhaustive()
    }
}
