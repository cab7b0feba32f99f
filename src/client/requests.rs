//! What an application can ask of a client.

use core::time::Duration;

use super::connection::{connected, unclosed};
use super::{Client, CloseCause, Config, Credentials, RequestError};
use crate::Instant;
use crate::packet::{
    Ack, Disconnect, Frame, Packet, Properties, Subscribe, Subscription, Unsubscribe,
};
use crate::session::{
    AckError, Authentication, ConfigError, Message, PublishError, Receipt, Ticket, frame_within,
};
use crate::topic::TopicFilter;
use crate::wire::{Error, ErrorKind, PacketId, PacketType, ReasonCode, Role};

impl Client {
    /// Queues a message, connected or not. [`Event::Published`](super::Event::Published) gives its
    /// one outcome.
    ///
    /// # Errors
    /// If the queue is full, if the version or the server's limits rule the message out, or if
    /// its topic has control characters. The error holds the message.
    pub fn publish(&mut self, now: Instant, message: Message) -> Result<Ticket, PublishError> {
        let now = self.clock.advance(now);
        match message.check_characters() {
            Ok(()) => self.endpoint.publish(now, message, &[]),
            Err(error) => Err(PublishError::Invalid(message, error)),
        }
    }

    /// Subscribes, now or once connected. The request is sent on each connection until it is
    /// answered, and what is granted is asked for again whenever the session is lost.
    ///
    /// # Errors
    /// If there is no filter, if the version or the server's limits rule one out, or if too many
    /// requests are waiting.
    pub fn subscribe(
        &mut self,
        subscriptions: &[Subscription<'_>],
    ) -> Result<Ticket, RequestError> {
        self.subscribe_with(subscriptions, Properties::EMPTY)
    }

    /// Like [`subscribe`](Self::subscribe), with a subscription id or user properties. The id is
    /// kept for subscribing again; the user properties are not.
    ///
    /// # Errors
    /// As [`subscribe`](Self::subscribe).
    pub fn subscribe_with(
        &mut self,
        subscriptions: &[Subscription<'_>],
        properties: Properties<'_>,
    ) -> Result<Ticket, RequestError> {
        let subscribe = Subscribe { properties, ..Subscribe::new(PacketId::MIN, subscriptions) };
        self.request(&subscribe.into())
    }

    /// Ends subscriptions, now or once connected.
    ///
    /// # Errors
    /// As [`subscribe`](Self::subscribe).
    pub fn unsubscribe(&mut self, filters: &[TopicFilter<'_>]) -> Result<Ticket, RequestError> {
        self.request(&Unsubscribe::new(PacketId::MIN, filters).into())
    }

    fn request(&mut self, packet: &Packet<'_>) -> Result<Ticket, RequestError> {
        if self.subscriptions.open_requests() >= self.config.queue.messages.max(1024) {
            return Err(RequestError::Full);
        }
        Ok(self.subscriptions.request(packet, &mut self.endpoint)?)
    }

    /// Gives up a publication, or a subscription request that is waiting to be sent, and tells
    /// whether there was one. Its outcome is then `Abandoned`.
    ///
    /// A message that was sent may still arrive. Its packet id stays reserved until the server is
    /// done with it.
    pub fn abandon(&mut self, ticket: Ticket) -> bool {
        self.endpoint.abandon(ticket, connected(&mut self.connection))
            || self.subscriptions.abandon(ticket, &mut self.endpoint)
    }

    /// Acknowledges a message under [`Config::manual_acks`]. Receipts may come back in any order;
    /// the acknowledgements leave in the order that the messages arrived.
    ///
    /// # Errors
    /// If the receipt is stale, or a client cannot send this reason. Before 5.0 it can only send
    /// success.
    pub fn ack(&mut self, receipt: Receipt, reason: ReasonCode) -> Result<(), AckError> {
        reason.check(PacketType::PubAck, self.config.version)?;
        Packet::PubAck(Ack { reason, ..Ack::new(PacketId::MIN) })
            .check_sender(Role::Client, self.config.version)?;
        self.endpoint.ack(receipt, reason, connected(&mut self.connection))
    }

    /// Answers an [`Event::Challenge`](super::Event::Challenge).
    ///
    /// # Errors
    /// If no challenge is open, or the data is too long.
    pub fn authenticate(&mut self, data: &[u8]) -> Result<(), Error> {
        self.send_auth(ReasonCode::ContinueAuthentication, data)
    }

    /// Starts enhanced authentication again on this connection. Messages keep flowing meanwhile.
    ///
    /// # Errors
    /// If the connection did not use enhanced authentication or is in the middle of it, or the
    /// data is too long.
    pub fn reauthenticate(&mut self, data: &[u8]) -> Result<(), Error> {
        self.send_auth(ReasonCode::Reauthenticate, data)
    }

    fn send_auth(&mut self, reason: ReasonCode, data: &[u8]) -> Result<(), Error> {
        let sent = match unclosed(&mut self.connection) {
            Some(it) => {
                Authentication::send(it.authentication.as_deref_mut(), reason, data, &mut it.link)
            }
            None => Err(ErrorKind::OutOfTurn.into()),
        };
        sent.map_err(|error| error.in_packet(Some(PacketType::Auth), Some(self.config.version)))
    }

    /// Sets the credentials for the next connection.
    ///
    /// # Errors
    /// As [`Config::validate`]. The old ones then stay.
    pub fn set_credentials(&mut self, credentials: Credentials) -> Result<(), ConfigError> {
        self.reconfigure(Config { credentials, ..self.config.clone() })
    }

    /// Sets the will for the next connection.
    ///
    /// # Errors
    /// As [`Config::validate`]. The old one then stays.
    pub fn set_will(&mut self, will: Option<Message>) -> Result<(), ConfigError> {
        let will_delay = if will.is_some() { self.config.will_delay } else { Duration::ZERO };
        self.reconfigure(Config { will, will_delay, ..self.config.clone() })
    }

    fn reconfigure(&mut self, config: Config) -> Result<(), ConfigError> {
        config.validate()?;
        self.config = config;
        Ok(())
    }

    /// Closes the connection now, if there is one. Unfinished work waits for the next.
    ///
    /// Pass [`ReasonCode::Success`] to discard the will, or a whole [`Disconnect`].
    ///
    /// # Errors
    /// If a client cannot send this DISCONNECT. The connection then stays open.
    pub fn disconnect<'a>(
        &mut self,
        now: Instant,
        disconnect: impl Into<Disconnect<'a>>,
    ) -> Result<(), Error> {
        self.clock.advance(now);
        let disconnect = self.check_disconnect(disconnect.into())?;
        self.close(CloseCause::Requested, Some(disconnect));
        Ok(())
    }

    /// Like [`disconnect`](Self::disconnect), once every request has its outcome, or at `deadline`.
    ///
    /// # Errors
    /// As [`disconnect`](Self::disconnect).
    pub fn drain<'a>(
        &mut self,
        deadline: Instant,
        disconnect: impl Into<Disconnect<'a>>,
    ) -> Result<(), Error> {
        let disconnect = self.check_disconnect(disconnect.into())?;
        if let Some(connection) = unclosed(&mut self.connection) {
            connection.drain = Some((disconnect, self.clock.at(deadline)));
        }
        Ok(())
    }

    fn check_disconnect(&self, disconnect: Disconnect<'_>) -> Result<Frame, Error> {
        disconnect.check_session_expiry(self.config.session.lifetime().is_some())?;
        let packet = Packet::Disconnect(disconnect);
        packet.check_sender(Role::Client, self.config.version)?;
        frame_within(&packet, self.config.version, self.endpoint.peer.limits.max_packet_size)
    }
}
