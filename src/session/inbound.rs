//! The receiver's side of QoS 1 and 2, for client and broker alike.

use alloc::collections::{BTreeMap, VecDeque};
use core::num::NonZeroU64;

use super::control::{Control, ControlQueue};
use super::id_set::IdSet;
use super::{AckError, Link, Receipt, give_back_memory};
use crate::packet::Delivery;
use crate::store::{Journal, Key, Kind, StoreError};
use crate::wire::{Error, ErrorKind, PacketId, PacketType, QoS, ReasonCode};

/// What a session remembers of the messages that it received.
#[derive(Default)]
pub(crate) struct Inbound {
    /// QoS 2 messages that were accepted and await their PUBREL. A repeat is not delivered.
    accepted: IdSet,
    /// QoS 2 messages whose receipt was still out when their connection ended.
    carried: BTreeMap<PacketId, Carried>,
    /// The serial number of the next [`Slot`].
    next_serial: u64,
    /// The serial number to record under, if the session is durable.
    pub(crate) key: Option<NonZeroU64>,
}

struct Carried {
    receipt: u64,
    /// The slot of its repeat on this connection.
    slot: Option<u64>,
    refusal: Option<ReasonCode>,
}

/// What a connection owes for the messages that it received.
#[derive(Default)]
pub(super) struct Acks {
    /// Acknowledgements that are undecided, held back, or behind one that is; in arrival order.
    slots: VecDeque<Slot>,
    undecided: IdSet,
    /// The accepted ids that count against Receive Maximum: those that came on this connection.
    counted: IdSet,
    /// The messages that count against Receive Maximum.
    pub(super) unacknowledged: u32,
    held: bool,
}

struct Slot {
    id: PacketId,
    packet: PacketType,
    /// The acknowledgement, and the record that it waits for.
    decision: Option<(Control, u64)>,
}

impl Acks {
    #[inline]
    pub(super) fn len(&self) -> usize {
        self.slots.len()
    }

    /// Holds back acknowledgements, or lets them go.
    pub(super) fn hold(&mut self, held: bool, control: &mut ControlQueue) {
        self.held = held;
        self.flush(control);
    }

    #[inline]
    fn flush(&mut self, control: &mut ControlQueue) {
        while !self.held
            && let Some((ack, after)) = self.slots.front_mut().and_then(|slot| slot.decision.take())
        {
            control.push(ack, after);
            self.slots.pop_front();
        }
        give_back_memory(&mut self.slots);
    }
}

#[inline]
fn answer_to(qos: QoS) -> PacketType {
    if qos == QoS::ExactlyOnce { PacketType::PubRec } else { PacketType::PubAck }
}

impl Inbound {
    /// Counts a PUBLISH in, and tells whether its message is new. A repeat is dealt with here.
    #[inline]
    pub(super) fn admit(
        &mut self,
        delivery: Delivery,
        link: &mut Link,
        journal: &mut Journal,
    ) -> Result<bool, Error> {
        let Some(id) = delivery.id() else { return Ok(true) };
        let exactly_once = delivery.qos() == QoS::ExactlyOnce;
        if exactly_once && self.accepted.contains(id) {
            let ack = Control::Ack {
                packet: PacketType::PubRec,
                id,
                reason: ReasonCode::Success,
                frees_quota: false,
            };
            self.queue(id, PacketType::PubRec, Some((ack, journal.latest())), link);
            return Ok(false);
        }
        if (exactly_once || delivery.is_dup()) && link.acks.undecided.contains(id) {
            return Ok(false);
        }
        if link.version.is_v5() && link.acks.unacknowledged >= u32::from(link.receive_maximum) {
            return Err(ErrorKind::ReceiveMaximumExceeded(link.receive_maximum).into());
        }
        link.acks.unacknowledged += 1;
        match self.carried.get_mut(&id).filter(|_| exactly_once) {
            None => return Ok(true),
            Some(Carried { refusal: Some(reason), .. }) => {
                let reason = *reason;
                self.carried.remove(&id);
                self.answer(delivery, reason, link, journal);
            }
            Some(carried) => {
                carried.slot = Some(self.next_serial);
                self.defer(delivery, link);
            }
        }
        Ok(false)
    }

    /// Acknowledges a new message now.
    #[inline]
    pub(crate) fn answer(
        &mut self,
        delivery: Delivery,
        reason: ReasonCode,
        link: &mut Link,
        journal: &mut Journal,
    ) {
        if let Some(id) = delivery.id() {
            let packet = answer_to(delivery.qos());
            let decision = self.conclude(id, packet, reason, &mut link.acks, journal);
            self.queue(id, packet, Some(decision), link);
        }
    }

    /// Keeps a new message's place in the order of acknowledgements.
    #[inline]
    pub(super) fn defer(&mut self, delivery: Delivery, link: &mut Link) -> Option<Receipt> {
        let receipt = Receipt { serial: self.next_serial, id: delivery.id()? };
        link.acks.undecided.insert(receipt.id);
        self.queue(receipt.id, answer_to(delivery.qos()), None, link);
        Some(receipt)
    }

    /// Acknowledges a message that was deferred.
    #[inline]
    pub(super) fn decide(
        &mut self,
        Receipt { mut serial, id }: Receipt,
        reason: ReasonCode,
        link: Option<&mut Link>,
        journal: &mut Journal,
    ) -> Result<(), AckError> {
        if let Some(carried) =
            self.carried.get_mut(&id).filter(|it| it.receipt == serial && it.refusal.is_none())
        {
            match carried.slot {
                Some(slot) => serial = slot,
                None if reason.is_failure() => {
                    carried.refusal = Some(reason);
                    return Ok(());
                }
                None => {
                    self.carried.remove(&id);
                    self.accept(id, journal);
                    return Ok(());
                }
            }
            self.carried.remove(&id);
        }
        let Link { acks, control, .. } = link.ok_or(AckError::Stale)?;
        let index = self.undecided_slot(Receipt { serial, id }, acks).ok_or(AckError::Stale)?;
        let packet = acks.slots[index].packet;
        acks.undecided.remove(id);
        acks.slots[index].decision = Some(self.conclude(id, packet, reason, acks, journal));
        acks.flush(control);
        Ok(())
    }

    #[inline]
    fn undecided_slot(&self, Receipt { serial, id }: Receipt, acks: &Acks) -> Option<usize> {
        let index =
            usize::try_from(serial.checked_sub(self.next_serial - acks.slots.len() as u64)?)
                .ok()?;
        acks.slots.get(index).filter(|slot| slot.id == id && slot.decision.is_none()).map(|_| index)
    }

    pub(crate) fn check_receipt(
        &self,
        receipt: Receipt,
        link: Option<&Link>,
    ) -> Result<(), AckError> {
        let is_carried =
            self.carried.get(&receipt.id).is_some_and(|it| it.receipt == receipt.serial);
        let has_slot = link.is_some_and(|link| self.undecided_slot(receipt, &link.acks).is_some());
        if is_carried || has_slot { Ok(()) } else { Err(AckError::Stale) }
    }

    /// Voids the receipt of an ended connection, so that its message is new if it comes again.
    pub(crate) fn forget(&mut self, receipt: Receipt) {
        self.carried.remove(&receipt.id);
    }

    /// Takes a PUBREL.
    #[inline]
    pub(crate) fn release(&mut self, id: PacketId, link: &mut Link, journal: &mut Journal) {
        let known = self.accepted.remove(id);
        if !known {
            // The sender gave the message up, so no repeat is coming.
            self.carried.remove(&id);
        } else if let Some(key) = self.key_of(id) {
            journal.delete(key);
        }
        let (reason, frees_quota) =
            (link.control.second_step_reason(known), link.acks.counted.remove(id));
        let after = if self.key.is_some() { journal.latest() } else { 0 };
        link.control
            .push(Control::Ack { packet: PacketType::PubComp, id, reason, frees_quota }, after);
    }

    /// Keeps the QoS 2 receipts of a connection that is ending, and lets go of the others.
    pub(crate) fn disconnect(&mut self, link: &mut Link) {
        link.hold_acks(false);
        self.carried.values_mut().for_each(|carried| carried.slot = None);
        let first = self.next_serial - link.acks.slots.len() as u64;
        for (receipt, slot) in (first..).zip(core::mem::take(&mut link.acks.slots)) {
            let refusal = match slot.decision {
                None => None,
                Some((Control::Ack { reason, .. }, _)) if reason.is_failure() => Some(reason),
                Some(_) => continue,
            };
            if slot.packet == PacketType::PubRec {
                self.carried.entry(slot.id).or_insert(Carried { receipt, slot: None, refusal });
            }
        }
    }

    /// Ends the session.
    pub(crate) fn clear(&mut self, journal: &mut Journal) {
        self.carried.clear();
        let accepted = core::mem::take(&mut self.accepted);
        accepted.iter().filter_map(|id| self.key_of(id)).for_each(|key| journal.delete(key));
    }

    pub(crate) fn restore(&mut self, key: Key) -> Result<(), StoreError> {
        self.accepted.insert(crate::store::Fields::valid(PacketId::new(key.part()))?);
        Ok(())
    }

    #[inline]
    fn conclude(
        &mut self,
        id: PacketId,
        packet: PacketType,
        reason: ReasonCode,
        acks: &mut Acks,
        journal: &mut Journal,
    ) -> (Control, u64) {
        let goes_on = packet == PacketType::PubRec && reason.is_success();
        if goes_on {
            self.accept(id, journal);
            acks.counted.insert(id);
        }
        (Control::Ack { packet, id, reason, frees_quota: !goes_on }, journal.latest())
    }

    #[inline]
    fn accept(&mut self, id: PacketId, journal: &mut Journal) {
        self.accepted.insert(id);
        if let Some(key) = self.key_of(id) {
            journal.put(key, |_| {});
        }
    }

    #[inline]
    fn queue(
        &mut self,
        id: PacketId,
        packet: PacketType,
        decision: Option<(Control, u64)>,
        link: &mut Link,
    ) {
        match decision {
            Some((ack, after)) if link.acks.slots.is_empty() && !link.acks.held => {
                link.control.push(ack, after)
            }
            decision => {
                link.acks.slots.push_back(Slot { id, packet, decision });
                self.next_serial += 1;
            }
        }
    }

    #[inline]
    fn key_of(&self, id: PacketId) -> Option<Key> {
        self.key.map(|key| Kind::Received.key_with(key.get(), id.get()))
    }
}
