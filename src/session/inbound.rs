//! The receiver's side of QoS 1 and 2, for client and broker alike.

use alloc::boxed::Box;
use alloc::collections::{BTreeMap, VecDeque};
use core::mem;
use core::num::NonZeroU64;

use super::control::{Control, ControlQueue};
use super::id_set::IdSet;
use super::{AckError, Link, Receipt, give_back_memory};
use crate::packet::Delivery;
use crate::store::{Fields, Journal, Key, Kind, StoreError};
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
    /// Made when first needed. Most connections of a broker never need it.
    open: Option<Box<OpenAcks>>,
    /// The messages that count against Receive Maximum.
    pub(super) unacknowledged: u32,
    held: bool,
}

#[derive(Default)]
struct OpenAcks {
    /// Acknowledgements that are undecided, held back, or behind one that is; in arrival order.
    slots: VecDeque<Slot>,
    undecided: IdSet,
    /// The accepted ids that count against Receive Maximum: those that came on this connection.
    counted: IdSet,
}

/// An acknowledgement in line. Until it is decided, only its packet type and id count.
#[derive(Clone, Copy)]
struct Slot(Control);

impl Slot {
    /// No record has this number.
    const UNDECIDED: u64 = u64::MAX;

    #[inline]
    fn is_decided(&self) -> bool {
        self.0.after != Self::UNDECIDED
    }
}

impl Acks {
    #[inline]
    pub(super) fn len(&self) -> usize {
        self.open.as_ref().map_or(0, |open| open.slots.len())
    }

    #[inline]
    fn open(&mut self) -> &mut OpenAcks {
        self.open.get_or_insert_default()
    }

    /// Holds back acknowledgements, or lets them go.
    pub(super) fn hold(&mut self, held: bool, control: &mut ControlQueue) {
        self.held = held;
        self.flush(control);
    }

    #[inline]
    fn flush(&mut self, control: &mut ControlQueue) {
        let Some(OpenAcks { slots, .. }) = self.open.as_deref_mut() else { return };
        while let Some(&Slot(ack)) = slots.front().filter(|slot| !self.held && slot.is_decided()) {
            control.push(ack);
            slots.pop_front();
        }
        give_back_memory(slots);
    }
}

#[inline]
fn answer_to(qos: QoS) -> PacketType {
    if qos == QoS::ExactlyOnce { PacketType::PubRec } else { PacketType::PubAck }
}

impl Inbound {
    /// Whether it remembers no message.
    #[inline]
    pub(crate) fn is_idle(&self) -> bool {
        self.accepted.is_empty() && self.carried.is_empty()
    }

    /// Counts a PUBLISH in, and tells whether its message is new. A repeat is dealt with here.
    #[inline(always)]
    pub(super) fn admit(
        &mut self,
        delivery: Delivery,
        link: &mut Link,
        journal: &mut Journal,
    ) -> Result<bool, Error> {
        let Some(id) = delivery.id() else { return Ok(true) };
        let exactly_once = delivery.qos() == QoS::ExactlyOnce;
        if exactly_once && self.accepted.contains(id) {
            let ack = Control::ack(PacketType::PubRec, id, ReasonCode::Success, journal.latest());
            self.queue(ack, link);
            return Ok(false);
        }
        if (exactly_once || delivery.is_dup())
            && link.acks.open.as_ref().is_some_and(|open| open.undecided.contains(id))
        {
            return Ok(false);
        }
        if link.version.is_v5() && link.acks.unacknowledged >= u32::from(link.receive_maximum) {
            return Err(ErrorKind::ReceiveMaximumExceeded(link.receive_maximum).into());
        }
        link.acks.unacknowledged += 1;
        if exactly_once && !self.carried.is_empty() {
            return Ok(self.admit_carried(id, delivery, link, journal));
        }
        Ok(true)
    }

    /// Whether a QoS 2 message is new, rather than the repeat of one whose receipt is still out.
    #[cold]
    fn admit_carried(
        &mut self,
        id: PacketId,
        delivery: Delivery,
        link: &mut Link,
        journal: &mut Journal,
    ) -> bool {
        match self.carried.get_mut(&id) {
            None => return true,
            Some(Carried { refusal: Some(reason), .. }) => {
                let reason = *reason;
                self.carried.remove(&id);
                // The session may have moved to a version that has no refusal to send.
                if !link.version.is_v5() {
                    return true;
                }
                self.answer(delivery, reason, link, journal);
            }
            Some(carried) => {
                carried.slot = Some(self.next_serial);
                self.defer(delivery, link);
            }
        }
        false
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
            let ack = self.conclude(id, answer_to(delivery.qos()), reason, &mut link.acks, journal);
            self.queue(ack, link);
        }
    }

    /// Keeps a new message's place in the order of acknowledgements.
    #[inline(always)]
    pub(super) fn defer(&mut self, delivery: Delivery, link: &mut Link) -> Option<Receipt> {
        let (id, serial) = (delivery.id()?, self.next_serial);
        link.acks.open().undecided.insert(id);
        let ack = Control::ack(answer_to(delivery.qos()), id, ReasonCode::Success, Slot::UNDECIDED);
        self.line_up(ack, link);
        Some(Receipt::new(serial, id))
    }

    /// Acknowledges a message that was deferred.
    #[inline(always)]
    pub(super) fn decide(
        &mut self,
        mut receipt: Receipt,
        reason: ReasonCode,
        link: Option<&mut Link>,
        journal: &mut Journal,
    ) -> Result<(), AckError> {
        if !self.carried.is_empty() {
            let Some(current) = self.decide_carried(receipt, reason, journal) else {
                return Ok(());
            };
            receipt = current;
        }
        let Link { acks, control, .. } = link.ok_or(AckError::Stale)?;
        let (index, packet) = self.undecided_slot(receipt, acks).ok_or(AckError::Stale)?;
        acks.open().undecided.remove(receipt.id());
        let ack = self.conclude(receipt.id(), packet, reason, acks, journal);
        if index == 0 && !acks.held {
            acks.open().slots.pop_front();
            control.push(ack);
        } else {
            acks.open().slots[index] = Slot(ack);
        }
        acks.flush(control);
        Ok(())
    }

    /// Settles a receipt of an earlier connection, or gives the one that this connection has for
    /// the same message. Any other receipt is given back.
    #[cold]
    fn decide_carried(
        &mut self,
        receipt: Receipt,
        reason: ReasonCode,
        journal: &mut Journal,
    ) -> Option<Receipt> {
        let is_it = |it: &&mut Carried| it.receipt == receipt.serial() && it.refusal.is_none();
        let Some(carried) = self.carried.get_mut(&receipt.id()).filter(is_it) else {
            return Some(receipt);
        };
        let slot = carried.slot;
        match slot {
            None if reason.is_failure() => {
                carried.refusal = Some(reason);
                return None;
            }
            None => self.accept(receipt.id(), journal),
            Some(_) => {}
        }
        self.forget(receipt);
        slot.map(|serial| Receipt::new(serial, receipt.id()))
    }

    /// Where a receipt's slot is, and which packet it is for.
    #[inline]
    fn undecided_slot(&self, receipt: Receipt, acks: &Acks) -> Option<(usize, PacketType)> {
        let slots = &acks.open.as_ref()?.slots;
        let first = self.next_serial - slots.len() as u64;
        let index = usize::try_from(receipt.serial().checked_sub(first)?).ok()?;
        let Slot(ack) =
            slots.get(index).filter(|slot| slot.0.id == receipt.id() && !slot.is_decided())?;
        Some((index, ack.packet))
    }

    pub(crate) fn check_receipt(
        &self,
        receipt: Receipt,
        link: Option<&Link>,
    ) -> Result<(), AckError> {
        let is_carried =
            self.carried.get(&receipt.id()).is_some_and(|it| it.receipt == receipt.serial());
        let has_slot = link.is_some_and(|link| self.undecided_slot(receipt, &link.acks).is_some());
        if is_carried || has_slot { Ok(()) } else { Err(AckError::Stale) }
    }

    /// Voids the receipt of an ended connection, so that its message is new if it comes again.
    pub(crate) fn forget(&mut self, receipt: Receipt) {
        self.carried.remove(&receipt.id());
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
        let after = if self.key.is_some() { journal.latest() } else { 0 };
        let complete = link.control.second_step(PacketType::PubComp, id, known, after);
        link.control.push(complete.freeing_quota(link.acks.open().counted.remove(id)));
    }

    /// Keeps the QoS 2 receipts of a connection that is ending, and lets go of the others.
    pub(crate) fn disconnect(&mut self, link: &mut Link) {
        link.hold_acks(false);
        self.carried.values_mut().for_each(|carried| carried.slot = None);
        let Some(open) = &mut link.acks.open else { return };
        let first = self.next_serial - open.slots.len() as u64;
        for (receipt, slot) in (first..).zip(mem::take(&mut open.slots)) {
            let refusal = Some(slot.0.reason).filter(|reason| reason.is_failure());
            if slot.0.packet == PacketType::PubRec && (!slot.is_decided() || refusal.is_some()) {
                self.carried.entry(slot.0.id).or_insert(Carried { receipt, slot: None, refusal });
            }
        }
    }

    /// Ends the session.
    pub(crate) fn clear(&mut self, journal: &mut Journal) {
        self.carried.clear();
        for id in mem::take(&mut self.accepted).iter() {
            if let Some(key) = self.key_of(id) {
                journal.delete(key);
            }
        }
    }

    pub(crate) fn restore(&mut self, key: Key) -> Result<(), StoreError> {
        self.accepted.insert(Fields::valid(PacketId::new(key.part()))?);
        Ok(())
    }

    /// The acknowledgement of a decided message. An accepted one at QoS 2 now awaits its PUBREL.
    #[inline]
    fn conclude(
        &mut self,
        id: PacketId,
        packet: PacketType,
        reason: ReasonCode,
        acks: &mut Acks,
        journal: &mut Journal,
    ) -> Control {
        let goes_on = packet == PacketType::PubRec && reason.is_success();
        if goes_on {
            self.accept(id, journal);
            acks.open().counted.insert(id);
        }
        Control::ack(packet, id, reason, journal.latest()).freeing_quota(!goes_on)
    }

    #[inline]
    fn accept(&mut self, id: PacketId, journal: &mut Journal) {
        self.accepted.insert(id);
        if let Some(key) = self.key_of(id) {
            journal.put(key, |_| {});
        }
    }

    #[inline(always)]
    fn queue(&mut self, ack: Control, link: &mut Link) {
        if link.acks.len() == 0 && !link.acks.held {
            link.control.push(ack)
        } else {
            self.line_up(ack, link)
        }
    }

    #[inline(always)]
    fn line_up(&mut self, ack: Control, link: &mut Link) {
        link.acks.open().slots.push_back(Slot(ack));
        self.next_serial += 1;
    }

    #[inline]
    fn key_of(&self, id: PacketId) -> Option<Key> {
        self.key.map(|key| Kind::Received.key_with(key.get(), id.get()))
    }
}
