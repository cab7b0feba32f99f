//! The ticketed messages that an [`Endpoint`](super::Endpoint) sends.

use alloc::boxed::Box;
use core::num::NonZeroU64;

use super::unread::Unread;
use super::{
    Accepted, Cargo, EndpointEvent, FailureCause, Hop, Limits, Message, Queue, Queued, Source,
    Ticket,
};
use crate::Instant;
use crate::packet::{Delivery, Place};
use crate::store::Journal;
use crate::wire::{Error, PacketId, QoS, ReasonCode, SubscriptionId, Version};

pub(crate) struct Outgoing {
    pub(super) ticket: Ticket,
    /// `None` once the peer has taken it over.
    pub(super) message: Option<Message>,
    pub(super) expires: Instant,
    pub(super) subscription_ids: Box<[SubscriptionId]>,
}

impl Queued for Outgoing {
    #[inline]
    fn size(&self) -> usize {
        self.message.as_ref().map_or(0, Message::size)
    }

    #[inline]
    fn expires(&self) -> Instant {
        self.expires
    }
}

impl Outgoing {
    /// QoS 0 promises nothing, so it is not recorded.
    #[inline]
    pub(super) fn is_recorded(&self, journal: &Journal) -> bool {
        journal.is_on()
            && self.message.as_ref().is_none_or(|message| message.qos() != QoS::AtMostOnce)
    }

    /// Why the peer would not take it.
    #[inline]
    pub(super) fn objection(&self, peer: &PeerLimits) -> Option<ReasonCode> {
        let error = peer.check(self.message.as_ref()?, &self.subscription_ids).err()?;
        Some(error.reason_code())
    }
}

/// What the peer takes.
#[derive(Clone, Copy)]
pub(crate) struct PeerLimits {
    pub(crate) version: Version,
    pub(crate) limits: Limits,
    /// Whether properties are left out before 5.0, as a server does, rather than refused.
    pub(crate) converts: bool,
}

impl PeerLimits {
    #[inline(always)]
    pub(super) fn check(
        &self,
        message: &Message,
        subscription_ids: &[SubscriptionId],
    ) -> Result<(), Error> {
        self.limits.check_message(message.qos(), message.retain())?;
        if !self.converts {
            message.properties().check(Place::Publish, self.version)?;
        }
        let delivery = Delivery::new(message.qos(), PacketId::MIN);
        let hop = Hop { delivery, retain: message.retain(), expiry: None, subscription_ids };
        hop.check_size(message, self.version, self.limits.max_packet_size)
    }
}

/// An endpoint's queue, as the source of its next PUBLISH.
pub(super) struct Outbox<'a, E> {
    pub(super) queue: &'a mut Queue<Outgoing>,
    pub(super) once: &'a mut Option<Outgoing>,
    pub(super) events: &'a mut Unread<E>,
    pub(super) journal: &'a mut Journal,
    pub(super) peer: &'a PeerLimits,
    pub(super) now: Instant,
}

impl<E: EndpointEvent> Source for Outbox<'_, E> {
    type Item = Outgoing;

    #[inline]
    fn journal(&mut self) -> &mut Journal {
        self.journal
    }

    /// The peer's limits were checked when a message was queued and when the peer was met.
    #[inline(always)]
    fn peek(&mut self) -> Option<QoS> {
        while self.queue.front()?.expires.is_due(self.now) {
            self.events.fail(self.queue.pop()?, FailureCause::Expired, self.journal);
        }
        self.queue.front()?.message.as_ref().map(Message::qos)
    }

    #[inline(always)]
    fn take(&mut self) -> Option<Cargo<Outgoing>> {
        let item = self.queue.pop()?;
        let key = NonZeroU64::new(item.ticket.0).filter(|_| self.journal.is_on());
        Some(Cargo { size: item.size(), key, item })
    }

    #[inline(always)]
    fn take_once(&mut self) {
        *self.once = self.queue.pop();
        if let Some(item) = self.once {
            self.events.push_accepted(item.ticket, Accepted::Sent);
        }
    }

    fn still_fits(&mut self, item: &Outgoing) -> bool {
        item.objection(self.peer).is_none()
    }

    fn has_expired(&self, item: &Outgoing) -> bool {
        item.expires.is_due(self.now)
    }

    fn discard(&mut self, item: Outgoing) {
        let cause =
            item.objection(self.peer).map_or(FailureCause::Expired, FailureCause::Unsupported);
        self.events.fail(item, cause, self.journal);
    }
}
