use alloc::vec::Vec;

use super::outbox::{Outbox, Outgoing, PeerLimits};
use super::unread::Unread;
use super::{
    Accepted, AckError, Acked, Failure, FailureCause, Hop, Inbound, Link, Message, Outbound,
    Outcome, Pending, PublishError, Queue, QueueLimits, Queued, Receipt, Received, Source, Stage,
    SubscriptionIds, Ticket, Transmit, Window, outcome,
};
use crate::packet::{Ack, Delivery, Packet, Publish};
use crate::store::{Journal, Kind, Saved, StoreError};
use crate::wire::{Error, PacketId, PacketType, PropertyId, QoS, ReasonCode, SubscriptionId};
use crate::{Instant, Seed};

/// The serial number that an endpoint's session is recorded under.
pub(crate) const ONLY_SESSION: u64 = 1;

/// The events that an [`Endpoint`] raises, as its owner's event type has them.
pub(crate) trait EndpointEvent {
    const ROOM: Self;

    fn message(received: Received) -> Self;
    fn published(ticket: Ticket, outcome: Outcome) -> Self;
    fn spare_ack(packet: PacketType, id: PacketId) -> Self;
    fn outcome(&self) -> Option<(Ticket, &Outcome)>;
    /// The memory that the event keeps alive.
    fn heap_size(&self) -> usize;
}

/// A session with one peer and an application above it: the core of the client and of the
/// server-side connection. Messages go out with tickets and come in with receipts.
pub(crate) struct Endpoint<E> {
    queue: Queue<Outgoing>,
    /// The QoS 0 message that the last [`Transmit`] borrows.
    once: Option<Outgoing>,
    pub(crate) outbound: Outbound<Outgoing>,
    pub(crate) inbound: Inbound,
    pub(crate) events: Unread<E>,
    pub(crate) journal: Journal,
    pub(crate) stage: Stage,
    pub(crate) peer: PeerLimits,
    limits: QueueLimits,
    /// The size of the message that last found no room.
    turned_away: Option<usize>,
}

impl<E: EndpointEvent> Endpoint<E> {
    pub(crate) fn new(peer: PeerLimits, limits: QueueLimits, journal: Journal) -> Self {
        Self {
            queue: Queue::default(),
            once: None,
            outbound: Outbound::new(ONLY_SESSION),
            inbound: Inbound::default(),
            events: Unread::default(),
            journal,
            // Only the alias table is hashed, and it is too small for collisions to hurt.
            stage: Stage::new(Seed::new([0; 16])),
            peer,
            limits,
            turned_away: None,
        }
    }

    /// Whether every message has its outcome and every exchange is finished.
    pub(crate) fn is_drained(&self) -> bool {
        self.queue.is_empty() && self.outbound.len() == 0
    }

    /// The memory of the events that the peer caused and the caller has not taken.
    #[inline]
    pub(crate) fn unread_bytes(&self) -> usize {
        self.events.bytes
    }

    #[inline]
    fn has_room(&self, size: usize) -> bool {
        let most_outcomes = self.limits.messages.saturating_add(usize::from(u16::MAX));
        self.queue.has_room(size, self.limits)
            && self.events.outcomes < most_outcomes
            && !self.journal.is_congested()
    }

    #[inline(always)]
    pub(crate) fn publish(
        &mut self,
        now: Instant,
        message: Message,
        subscription_ids: &[SubscriptionId],
    ) -> Result<Ticket, PublishError> {
        if let Err(error) = self.peer.check(&message, subscription_ids) {
            return Err(PublishError::Invalid(message, error));
        }
        if !self.has_room(message.size()) {
            self.turned_away = Some(message.size());
            return Err(PublishError::Full(message));
        }
        let ticket = Ticket(self.journal.next_serial());
        let expires = Message::deadline(now, message.properties().message_expiry());
        if self.journal.is_on() && message.qos() != QoS::AtMostOnce {
            message.record(ticket.0, expires, &mut self.journal);
        }
        self.queue.push(Outgoing {
            ticket,
            message: Some(message),
            expires,
            subscription_ids: subscription_ids.into(),
        });
        Ok(ticket)
    }

    pub(crate) fn pending(&self) -> impl Iterator<Item = Pending<'_>> {
        let in_flight = self.outbound.items().map(|(_, item, attempts)| (item, attempts));
        let all = in_flight.chain(self.queue.iter().map(|item| (item, 0)));
        all.map(|(item, attempts)| Pending {
            ticket: item.ticket,
            message: item.message.as_ref(),
            attempts,
        })
    }

    #[inline]
    pub(crate) fn ticket_of(&self, id: PacketId) -> Option<Ticket> {
        self.outbound.item(id).map(|item| item.ticket)
    }

    pub(crate) fn oldest_unanswered(&self) -> Option<Ticket> {
        self.outbound.oldest_unanswered().map(|item| item.ticket)
    }

    /// Whether the ticket was open.
    pub(crate) fn abandon(&mut self, ticket: Ticket, link: Option<&mut Link>) -> bool {
        let item = self.queue.remove(ticket, |item| item.ticket).or_else(|| {
            let id = self.outbound.find(|item| item.ticket == ticket)?;
            self.outbound.abandon(id, link, &mut self.journal)
        });
        let Some(item) = item else { return false };
        self.events.fail(item, FailureCause::Abandoned, &mut self.journal);
        true
    }

    pub(crate) fn abandon_queue(&mut self) {
        while let Some(item) = self.queue.pop() {
            self.events.fail(item, FailureCause::Abandoned, &mut self.journal);
        }
    }

    pub(crate) fn next_expiry(&self) -> Instant {
        self.queue.sweep_at()
    }

    pub(crate) fn expire(&mut self, now: Instant) {
        for item in self.queue.sweep(now) {
            self.events.fail(item, FailureCause::Expired, &mut self.journal);
        }
    }

    /// Starts on a new connection, whose peer's limits are in `self.peer`.
    pub(crate) fn resume(&mut self, now: Instant, link: &mut Link) {
        let Self { queue, once, outbound, events, journal, peer, .. } = self;
        let mut outbox = Outbox { queue, once, events, journal, peer, now };
        outbound.resume(&mut outbox, link);
        for item in outbox.queue.extract(|item| item.objection(peer).is_some()) {
            outbox.discard(item);
        }
    }

    /// The peer has no session. What was never sent can still go to the next.
    pub(crate) fn lose_session(&mut self) {
        self.inbound.clear(&mut self.journal);
        let in_flight = self.outbound.clear(&mut self.journal);
        let (sent, unsent): (Vec<_>, _) =
            in_flight.into_iter().partition(|&(_, attempts)| attempts > 0);
        for (item, _) in sent {
            self.events.fail(item, FailureCause::Unknown, &mut self.journal);
        }
        for (item, _) in unsent.into_iter().rev() {
            self.queue.push_front(item);
        }
    }

    /// Takes a PUBLISH or one of its four acknowledgements, and passes over other packets.
    #[inline(always)]
    pub(crate) fn on_packet(
        &mut self,
        packet: &Packet<'_>,
        bytes: &[u8],
        link: &mut Link,
    ) -> Result<(), Error> {
        match packet {
            Packet::Publish(publish) => self.on_publish(publish, bytes, link),
            Packet::PubAck(ack) | Packet::PubRec(ack) | Packet::PubComp(ack) => {
                self.on_ack(packet.packet_type(), ack, link)
            }
            Packet::PubRel(ack) => {
                self.inbound.release(ack.id, link, &mut self.journal);
                Ok(())
            }
            _ => Ok(()),
        }
    }

    #[inline(always)]
    fn on_publish(
        &mut self,
        publish: &Publish<'_>,
        bytes: &[u8],
        link: &mut Link,
    ) -> Result<(), Error> {
        let Self { inbound, stage, journal, events, .. } = self;
        if let Some(message) =
            link.receive(publish, bytes, inbound, &mut stage.dressing, journal)?
        {
            let subscription_ids = if publish.properties.contains(PropertyId::SubscriptionId) {
                publish.properties.subscription_ids().collect()
            } else {
                SubscriptionIds::new()
            };
            let receipt = inbound.defer(publish.delivery, link);
            let dup = publish.delivery.is_dup().into();
            events.push_message(Received { message, receipt, dup, subscription_ids });
        }
        Ok(())
    }

    #[inline(always)]
    fn on_ack(&mut self, packet: PacketType, ack: &Ack<'_>, link: &mut Link) -> Result<(), Error> {
        match self.outbound.acknowledge(packet, ack, link, &mut self.journal)? {
            Acked::Done(reason) if reason.is_failure() => self.on_refusal(ack),
            Acked::Done(reason) => {
                let ticket = self.ticket_of(ack.id);
                self.outbound.finish(ack.id, &mut self.journal);
                if let Some(ticket) = ticket {
                    self.events.succeed(ticket, Accepted::Acknowledged(reason), &mut self.journal);
                }
            }
            Acked::TakenOver => {
                if let Some(Some(item)) = self.outbound.item_mut(ack.id) {
                    item.message = None;
                }
            }
            Acked::Spare => self.events.push(E::spare_ack(packet, ack.id)),
        }
        Ok(())
    }

    #[cold]
    fn on_refusal(&mut self, ack: &Ack<'_>) {
        let Some(item) = self.outbound.remove(ack.id, &mut self.journal) else { return };
        let reason_string = ack.properties.reason_string().map(|words| words.as_str().into());
        let refusal = |message| {
            Err(Failure { cause: FailureCause::Refused(ack.reason), message, reason_string })
        };
        self.events.fail_with(item, &mut self.journal, refusal);
    }

    #[inline(always)]
    pub(crate) fn ack(
        &mut self,
        receipt: Receipt,
        reason: ReasonCode,
        link: Option<&mut Link>,
    ) -> Result<(), AckError> {
        // The application commits a message's effect with the next record, so the ack awaits one.
        self.journal.touch();
        self.inbound.decide(receipt, reason, link, &mut self.journal)
    }

    #[inline(always)]
    pub(crate) fn poll_event(&mut self) -> Option<E> {
        if self.journal.is_on() || self.turned_away.is_some() {
            self.prepare_event();
        }
        self.events.pop()
    }

    /// Erases the record of an outcome that is about to be taken, or tells of room once all other
    /// events have been.
    fn prepare_event(&mut self) {
        if let Some(ticket) = self.events.next_recorded_outcome() {
            self.journal.delete(Kind::Outcome.key(ticket.0));
            self.journal.delete(Kind::Message.key(ticket.0));
        } else if self.events.is_empty() && self.turned_away.is_some_and(|size| self.has_room(size))
        {
            self.turned_away = None;
            self.events.push(E::ROOM);
        }
    }

    /// Lets go of what the last [`Transmit`] borrowed.
    #[inline(always)]
    pub(crate) fn clear_stage(&mut self) {
        if self.once.is_some() {
            self.once = None;
        }
    }

    /// Chooses the next PUBLISH, for [`transmit`](Self::transmit).
    #[inline(always)]
    pub(crate) fn next_message(&mut self, now: Instant, link: &Link) -> Option<Delivery> {
        let Self { queue, once, outbound, events, journal, peer, limits, .. } = self;
        let window = Window { messages: link.window, bytes: limits.bytes };
        outbound.next(&mut Outbox { queue, once, events, journal, peer, now }, window)
    }

    #[inline(always)]
    pub(crate) fn transmit(
        &mut self,
        now: Instant,
        delivery: Delivery,
        link: &mut Link,
    ) -> Option<Transmit<'_>> {
        let item = delivery.id().map_or(self.once.as_ref(), |id| self.outbound.item(id))?;
        let message = item.message.as_ref()?;
        let expiry = message.time_left(item.expires, now);
        let hop = Hop {
            delivery,
            retain: message.retain(),
            expiry,
            subscription_ids: &item.subscription_ids,
        };
        Some(link.transmit(message, hop, &mut self.stage.dressing))
    }

    /// Puts back the messages, exchanges and unread outcomes of a store.
    pub(crate) fn restore(&mut self, saved: &Saved) -> Result<(), StoreError> {
        for (key, fields) in saved.all(Kind::Message) {
            let ticket = Ticket(key.serial());
            let (message, expires) = Message::load_recorded(fields)?;
            let item =
                Outgoing { ticket, message: Some(message), expires, subscription_ids: [].into() };
            if let Some(outcome) = saved.get(Kind::Outcome.key(ticket.0)) {
                self.events.push(E::published(ticket, outcome::load(outcome, item.message)?));
            } else if let Some(mut flight) = saved.get(Kind::Flight.key(ticket.0)) {
                let _owner = flight.u64()?;
                let size = item.size();
                if let Some(Some(item)) =
                    self.outbound.restore(ticket.0, flight, Some(item), size)?
                {
                    item.message = None;
                }
            } else {
                self.queue.push(item);
            }
        }
        for (key, mut flight) in saved.all(Kind::Flight) {
            let _owner = flight.u64()?;
            let has = |kind: Kind| saved.get(kind.key(key.serial())).is_some();
            if has(Kind::Outcome) || !has(Kind::Message) {
                self.outbound.restore(key.serial(), flight, None, 0)?;
            }
        }
        saved.all(Kind::Received).try_for_each(|(key, _)| self.inbound.restore(key))
    }
}
