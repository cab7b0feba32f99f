//! The sender's side of QoS 1 and 2, for client and broker alike.

use super::flight::{Awaits, Flight};
use super::id_map::IdMap;
use super::{Cargo, Link, Source, give_back_memory};
use crate::packet::{Ack, Delivery};
use crate::store::{Fields, Journal, Kind, StoreError};
use crate::wire::{Error, ErrorKind, PacketId, PacketType, QoS, ReasonCode};
use alloc::collections::VecDeque;
use alloc::vec::Vec;

/// How much may be in flight.
#[derive(Clone, Copy)]
pub(crate) struct Window {
    pub(crate) messages: u16,
    pub(crate) bytes: usize,
}

/// What an acknowledgement means.
#[derive(Clone, Copy)]
pub(crate) enum Acked {
    /// The exchange is over, with the reason from its PUBACK or PUBREC: [`Outbound::remove`] it.
    Done(ReasonCode),
    /// PUBREC came, so the [message](Outbound::item_mut) need not be kept.
    TakenOver,
    /// Nothing awaited it.
    Spare,
}

/// A PUBLISH that has its id and waits for its turn, and for a record to be stored.
struct Turn {
    id: PacketId,
    order: u64,
    after: u64,
}

/// The messages in flight. Free ids, the send quota and the order of a replay all follow from it.
pub(crate) struct Outbound<T> {
    flights: IdMap<Flight<T>>,
    turns: VecDeque<Turn>,
    /// The serial number of the session, for the records.
    owner: u64,
    last_order: u64,
    bytes: usize,
    messages: u32,
    unsent: u32,
}

impl<T> Outbound<T> {
    pub(crate) fn new(owner: u64) -> Self {
        Self {
            flights: IdMap::default(),
            turns: VecDeque::new(),
            owner,
            last_order: 0,
            bytes: 0,
            messages: 0,
            unsent: 0,
        }
    }

    /// Passes a table with nothing in flight to another session, whose ids go on at `next_id`.
    #[inline]
    pub(crate) fn reassign(&mut self, owner: u64, next_id: PacketId) {
        self.owner = owner;
        self.flights.next = next_id;
        self.turns.clear();
    }

    #[inline]
    pub(crate) fn next_id(&self) -> PacketId {
        self.flights.next
    }

    #[inline]
    pub(crate) fn capacity(&self) -> usize {
        self.flights.capacity()
    }

    /// The number of exchanges that are not finished.
    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.messages as usize
    }

    /// Whether a PUBLISH has its id but has not left.
    #[inline]
    pub(crate) fn has_unsent(&self) -> bool {
        self.unsent > 0
    }

    #[inline]
    pub(crate) fn item(&self, id: PacketId) -> Option<&T> {
        self.flights.get(id)?.item.as_ref()
    }

    #[inline]
    pub(crate) fn item_mut(&mut self, id: PacketId) -> Option<&mut Option<T>> {
        self.flights.get_mut(id).map(|flight| &mut flight.item)
    }

    /// The messages, oldest first, with their ids and how often each was sent.
    pub(crate) fn items(&self) -> impl Iterator<Item = (PacketId, &T, u32)> {
        self.ids_in_order().into_iter().filter_map(|id| {
            let flight = self.flights.get(id)?;
            Some((id, flight.item.as_ref()?, flight.attempts))
        })
    }

    pub(crate) fn find(&self, wanted: impl Fn(&T) -> bool) -> Option<PacketId> {
        self.flights
            .iter()
            .find(|(_, flight)| flight.item.as_ref().is_some_and(&wanted))
            .map(|(id, _)| id)
    }

    /// The oldest message that was sent on this connection and has no answer.
    pub(crate) fn oldest_unanswered(&self) -> Option<&T> {
        let sent = self.flights.iter().map(|(_, flight)| flight).filter(|flight| {
            !flight.unsent
                && flight.item.is_some()
                && matches!(flight.awaits, Awaits::PubAck | Awaits::PubRec)
        });
        sent.min_by_key(|flight| flight.order)?.item.as_ref()
    }

    /// Chooses the next PUBLISH. Replays go first, and by the same path.
    ///
    /// While one waits for its record, later ones get their ids too, so one sync releases them all.
    #[inline(always)]
    pub(crate) fn next(
        &mut self,
        source: &mut impl Source<Item = T>,
        window: Window,
    ) -> Option<Delivery> {
        if self.has_unsent()
            && let Some(next) = self.next_turn(source, window)
        {
            return Some(next);
        }
        loop {
            let qos = source.peek()?;
            if qos == QoS::AtMostOnce {
                if self.has_unsent() {
                    return None;
                }
                source.take_once();
                return Some(Delivery::AT_MOST_ONCE);
            }
            if self.messages >= u32::from(window.messages)
                || self.bytes >= window.bytes
                || self.flights.is_full()
            {
                return None;
            }
            let Cargo { item, size, key } = source.take()?;
            // If a crash lost a QoS 2 message's id, the peer would take the resend for a new one.
            let needs_record = key.is_some() && qos == QoS::ExactlyOnce;
            let unsent = needs_record || self.has_unsent();
            let order = self.last_order + 1;
            let (id, flight) = self.flights.insert();
            flight.item = Some(item);
            flight.key = key;
            flight.order = order;
            flight.size = size as u32;
            flight.attempts = u32::from(!unsent);
            flight.unsent = unsent;
            flight.awaits = if qos == QoS::AtLeastOnce { Awaits::PubAck } else { Awaits::PubRec };
            flight.save(self.owner, id, source.journal());
            self.last_order = order;
            self.messages += 1;
            self.bytes += size;
            if !unsent {
                return Some(Delivery::new(qos, id));
            }
            self.unsent += 1;
            let after = if needs_record { source.journal().latest() } else { 0 };
            self.turns.push_back(Turn { id, order, after });
        }
    }

    /// Chooses the first PUBLISH that has its id already, if it may leave.
    fn next_turn(
        &mut self,
        source: &mut impl Source<Item = T>,
        window: Window,
    ) -> Option<Delivery> {
        while let Some(&Turn { id, order, after }) = self.turns.front() {
            let Some(flight) =
                self.flights.get_mut(id).filter(|flight| flight.unsent && flight.order == order)
            else {
                self.turns.pop_front();
                continue;
            };
            // It got its id and then waited for a record, so its delivery has not begun.
            if flight.attempts == 0
                && flight.item.as_ref().is_some_and(|item| source.has_expired(item))
            {
                let item = self.remove(id, source.journal())?;
                source.discard(item);
                continue;
            }
            if self.messages - self.unsent >= u32::from(window.messages)
                || !source.journal().is_stored(after)
            {
                return None;
            }
            self.turns.pop_front();
            give_back_memory(&mut self.turns);
            flight.unsent = false;
            flight.attempts = flight.attempts.saturating_add(1);
            self.unsent -= 1;
            let qos =
                if flight.awaits == Awaits::PubAck { QoS::AtLeastOnce } else { QoS::ExactlyOnce };
            return Some(Delivery::new(qos, id).with_dup(flight.attempts > 1));
        }
        None
    }

    /// Takes a PUBACK, PUBREC or PUBCOMP.
    #[inline(always)]
    pub(crate) fn acknowledge(
        &mut self,
        packet: PacketType,
        &Ack { id, reason, .. }: &Ack<'_>,
        link: &mut Link,
        journal: &mut Journal,
    ) -> Result<Acked, Error> {
        let awaits =
            self.flights.get(id).filter(|flight| flight.attempts > 0).map(|flight| flight.awaits);
        match (packet, awaits) {
            (PacketType::PubAck, Some(Awaits::PubAck)) => Ok(Acked::Done(reason)),
            (PacketType::PubComp, Some(Awaits::PubComp(reason))) => Ok(Acked::Done(reason)),
            (PacketType::PubRec, Some(Awaits::PubRec)) if reason.is_failure() => {
                Ok(Acked::Done(reason))
            }
            (PacketType::PubRec, Some(Awaits::PubRec)) => {
                self.release(id, reason, link, journal);
                Ok(Acked::TakenOver)
            }
            (PacketType::PubRec, None | Some(Awaits::PubComp(_))) if reason.is_success() => {
                link.control.push_release(id, awaits.is_some(), journal.latest());
                Ok(Acked::Spare)
            }
            (PacketType::PubRec, Some(Awaits::PubComp(_))) | (_, None) => Ok(Acked::Spare),
            _ => Err(ErrorKind::WrongAck(id.get()).into()),
        }
    }

    /// Moves a QoS 2 exchange on to its PUBREL.
    #[inline]
    fn release(
        &mut self,
        id: PacketId,
        reason: ReasonCode,
        link: &mut Link,
        journal: &mut Journal,
    ) {
        let Some(flight) = self.flights.get_mut(id) else { return };
        self.last_order += 1;
        self.unsent -= u32::from(flight.unsent);
        self.bytes -= flight.size as usize;
        flight.awaits = Awaits::PubComp(reason);
        flight.order = self.last_order;
        flight.unsent = false;
        flight.size = 0;
        flight.save(self.owner, id, journal);
        let after = if flight.key.is_some() { journal.latest() } else { 0 };
        link.control.push_release(id, true, after);
    }

    /// Starts a new connection: every PUBREL again at once, and every PUBLISH as the window allows.
    pub(crate) fn resume(&mut self, source: &mut impl Source<Item = T>, link: &mut Link) {
        self.turns.clear();
        for id in self.ids_in_order() {
            let Some(flight) = self.flights.get_mut(id) else { continue };
            let after = if flight.key.is_some() { source.journal().latest() } else { 0 };
            if let Awaits::PubComp(_) = flight.awaits {
                link.control.push_release(id, true, after);
                continue;
            }
            self.unsent += u32::from(!flight.unsent);
            flight.unsent = true;
            if flight.item.as_ref().is_some_and(|item| source.still_fits(item)) {
                let after = if flight.awaits == Awaits::PubRec { after } else { 0 };
                self.turns.push_back(Turn { id, order: flight.order, after });
            } else if let Some(item) = self.abandon(id, Some(link), source.journal()) {
                source.discard(item);
            }
        }
    }

    /// Gives up a message. If the peer may hold its id, the exchange is seen through without it.
    pub(crate) fn abandon(
        &mut self,
        id: PacketId,
        link: Option<&mut Link>,
        journal: &mut Journal,
    ) -> Option<T> {
        let flight = self.flights.get_mut(id)?;
        match (flight.awaits, flight.unsent, link) {
            (Awaits::PubRec, true, Some(link)) if flight.attempts > 0 => {
                self.release(id, ReasonCode::Success, link, journal);
                self.item_mut(id)?.take()
            }
            (Awaits::PubRec, true, None) if flight.attempts > 0 => flight.item.take(),
            (_, true, _) => self.remove(id, journal),
            _ => flight.item.take(),
        }
    }

    /// The oldest abandoned exchange whose PUBREL has no answer.
    pub(crate) fn oldest_abandoned(&self) -> Option<PacketId> {
        let released = self.flights.iter().filter(|(_, flight)| {
            flight.item.is_none() && matches!(flight.awaits, Awaits::PubComp(_))
        });
        released.min_by_key(|(_, flight)| flight.order).map(|(id, _)| id)
    }

    /// Sends no more PUBREL for that exchange. Its id stays reserved until the session ends.
    pub(crate) fn retire(&mut self, id: PacketId) {
        if let Some(flight) = self.flights.get_mut(id) {
            flight.awaits = Awaits::Other;
            self.messages -= 1;
        }
    }

    /// Ends the session. Gives the messages, oldest first, with how often each was sent.
    pub(crate) fn clear(&mut self, journal: &mut Journal) -> Vec<(T, u32)> {
        let mut ids = self.ids_in_order();
        let reserved = self.flights.iter().filter(|(_, flight)| flight.awaits == Awaits::Other);
        ids.extend(reserved.map(|(id, _)| id));
        self.turns = VecDeque::new();
        ids.into_iter()
            .filter_map(|id| {
                let attempts = self.flights.get(id)?.attempts;
                Some((self.remove(id, journal)?, attempts))
            })
            .collect()
    }

    /// Takes an id for a SUBSCRIBE or UNSUBSCRIBE, until [`remove`](Self::remove).
    pub(crate) fn reserve_id(&mut self) -> Option<PacketId> {
        (!self.flights.is_full()).then(|| self.flights.insert().0)
    }

    pub(crate) fn is_in_use(&self, id: PacketId) -> bool {
        self.flights.get(id).is_some()
    }

    #[inline(always)]
    pub(crate) fn remove(&mut self, id: PacketId, journal: &mut Journal) -> Option<T> {
        let item = self.flights.get_mut(id)?.item.take();
        self.finish(id, journal);
        item
    }

    /// Frees an id, and drops its message where it lies.
    #[inline(always)]
    pub(crate) fn finish(&mut self, id: PacketId, journal: &mut Journal) {
        let Some(flight) = self.flights.get(id) else { return };
        self.messages -= u32::from(flight.awaits != Awaits::Other);
        self.unsent -= u32::from(flight.unsent);
        self.bytes -= flight.size as usize;
        if let Some(key) = flight.key {
            journal.delete(Kind::Flight.key(key.get()));
        }
        self.flights.remove(id);
    }

    /// Puts back a stored exchange, whose owner the caller has read.
    ///
    /// Gives the item if the peer has taken the message over, as [`Acked::TakenOver`] does.
    pub(crate) fn restore(
        &mut self,
        key: u64,
        fields: Fields<'_>,
        item: Option<T>,
        size: usize,
    ) -> Result<Option<&mut Option<T>>, StoreError> {
        let (id, flight) = Flight::load(key, fields, item, size)?;
        let Flight { order, size, awaits, .. } = flight;
        if !self.flights.insert_at(id, flight) {
            return Err(StoreError::Damaged("two messages have one packet id"));
        }
        self.messages += 1;
        self.bytes += size as usize;
        self.last_order = self.last_order.max(order);
        let is_taken_over = matches!(awaits, Awaits::PubComp(_));
        Ok(if is_taken_over { self.item_mut(id) } else { None })
    }

    fn ids_in_order(&self) -> Vec<PacketId> {
        let messages = self.flights.iter().filter(|(_, flight)| flight.awaits != Awaits::Other);
        let mut ids: Vec<_> = messages.map(|(id, flight)| (flight.order, id)).collect();
        ids.sort_unstable();
        ids.into_iter().map(|(_, id)| id).collect()
    }
}
