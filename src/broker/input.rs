//! What the broker does with each packet from a client.

use super::arena::Key;
use super::hearing::{Subject, refusal};
use super::routing::Origin;
use super::{Broker, ConnectionId, Event, Policy, Verdict};
use crate::packet::{Delivery, Packet, Publish};
use crate::server::{CloseCause, Phase, Request};
use crate::session::{Inbox, Message, Receiver};
use crate::wire::{Error, PacketType, ReasonCode, Version};

/// One connection of a broker, while it takes input. Nothing frees it meanwhile.
pub(super) struct Input<'a, P> {
    broker: &'a mut Broker<P>,
    key: Key,
}

impl<P: Policy> Input<'_, P> {
    /// Goes on with what came during a pause.
    pub(super) fn resume(&mut self) {
        self.feed(&[]);
    }
}

impl<P: Policy> Receiver for Input<'_, P> {
    #[inline]
    fn inbox(&mut self) -> Option<&mut Inbox> {
        self.broker.connections[self.key].peer.open_inbox()
    }

    #[inline]
    fn format(&self) -> (Option<Version>, u32) {
        self.broker.connections[self.key].peer.format(&self.broker.config.connection)
    }

    #[inline]
    fn is_reading(&self) -> bool {
        self.broker.is_reading(self.key)
    }

    fn max_held_bytes(&self) -> usize {
        self.broker.config.connection.max_held_bytes
    }

    #[inline]
    fn on_packet(&mut self, packet: &Packet<'_>, bytes: &[u8]) {
        if let Err(error) = self.broker.receive(self.key, packet, bytes) {
            let cause = self.broker.connections[self.key].peer.violation(error, packet);
            self.broker.close(self.key, cause);
        }
    }

    fn on_error(&mut self, error: Error, _: &[u8]) {
        self.broker.close(self.key, CloseCause::Violation(error));
    }

    fn on_overrun(&mut self) {
        self.broker.close(self.key, CloseCause::Overrun);
    }
}

impl<P: Policy> Broker<P> {
    #[inline]
    pub(super) fn is_reading(&self, key: Key) -> bool {
        let connection = &self.connections[key];
        connection.peer.phase != Phase::Closing
            && connection.hearing.is_none()
            && !self.journal.is_congested()
    }

    /// Lets a connection take input, if it is still there, and sees to what follows from that.
    #[inline]
    pub(super) fn take_input(&mut self, id: ConnectionId, feed: impl FnOnce(&mut Input<'_, P>)) {
        if self.connections.get(id).is_some() {
            feed(&mut Input { broker: self, key: id.key });
            if self.journal.is_congested() {
                self.connections.await_store(id.key);
            }
            self.connections.wake(id.key);
            self.reap(id);
        }
    }

    /// Closes a connection other than the one that is taking input.
    pub(super) fn evict(&mut self, key: Key, cause: CloseCause) {
        self.close(key, cause);
        self.reap(self.connections[key].id);
    }

    #[inline]
    fn receive(&mut self, key: Key, packet: &Packet<'_>, bytes: &[u8]) -> Result<(), Error> {
        let connection = &mut self.connections[key];
        let request = connection.peer.receive(self.clock.now(), packet, &self.config.connection)?;
        match (request, packet, connection.session) {
            (Request::Close(cause), ..) => self.close(key, cause),
            (Request::Authenticate(data), ..) => self.on_authentication(key, &data),
            (_, Packet::Publish(publish), Some(session)) => {
                self.on_publish(key, session, publish, bytes)?
            }
            (
                _,
                Packet::PubAck(ack) | Packet::PubRec(ack) | Packet::PubComp(ack),
                Some(session),
            ) => {
                self.on_ack(key, session, packet.packet_type(), ack)?;
            }
            (_, Packet::PubRel(ack), Some(session)) => {
                let inbound = &mut self.sessions.active_traffic(session).inbound;
                inbound.release(ack.id, &mut connection.peer.link, &mut self.journal);
            }
            (_, Packet::Subscribe(subscribe), Some(session)) => {
                self.on_subscribe(key, session, subscribe)?
            }
            (_, Packet::Unsubscribe(unsubscribe), Some(session)) => {
                self.on_unsubscribe(key, session, unsubscribe)
            }
            (_, Packet::Connect(connect), _) => self.on_connect(key, connect)?,
            _ => {}
        }
        Ok(())
    }

    #[inline]
    fn on_publish(
        &mut self,
        key: Key,
        session: Key,
        publish: &Publish<'_>,
        bytes: &[u8],
    ) -> Result<(), Error> {
        let connection = &mut self.connections[key];
        let inbound = &mut self.sessions.active_traffic(session).inbound;
        let received = connection.peer.link.receive(
            publish,
            bytes,
            inbound,
            &mut self.stage.dressing,
            &mut self.journal,
        )?;
        let question = connection.next_question();
        let Some(message) = received else { return Ok(()) };
        let verdict = match self.objection_to_topic(&message) {
            Some(reason) => Verdict::Deny(reason),
            None => self.policy.publish(question, self.sessions[session].who(), &message),
        };
        self.conclude_publish(key, session, message, publish.delivery, verdict);
        Ok(())
    }

    #[inline]
    pub(super) fn conclude_publish(
        &mut self,
        key: Key,
        session: Key,
        message: Message,
        delivery: Delivery,
        verdict: Verdict,
    ) {
        let routed = match verdict {
            Verdict::Later => return self.adjourn(key, Subject::Publish(message, delivery)),
            Verdict::Deny(reason) => Err((message, refusal(reason, PacketType::PubAck))),
            Verdict::Allow => {
                let origin = Origin {
                    session: Some(session),
                    client_id: message.retain().then(|| self.sessions[session].client_id.clone()),
                    connection: delivery.id().map(|_| self.connections[key].id),
                    is_will: false,
                };
                self.route(message, origin).map_err(|message| (message, ReasonCode::QuotaExceeded))
            }
        };
        let reason = routed.unwrap_or_else(|(message, reason)| {
            self.counters.refused += 1;
            self.events.push(Event::Refused {
                client_id: self.sessions[session].client_id.clone(),
                message,
                reason,
            });
            reason
        });
        let link = &mut self.connections[key].peer.link;
        let reason = match reason {
            _ if link.version.is_v5() => reason,
            // Its version can only acknowledge or close, and nothing refused may look accepted.
            _ if reason.is_failure() => return self.close(key, CloseCause::Refused(reason)),
            _ => ReasonCode::Success,
        };
        let inbound = &mut self.sessions.active_traffic(session).inbound;
        inbound.answer(delivery, reason, link, &mut self.journal);
    }
}
