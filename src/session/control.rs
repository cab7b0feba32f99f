use alloc::boxed::Box;
use alloc::collections::VecDeque;

use super::give_back_memory;
use crate::packet::Frame;
use crate::store::Journal;
use crate::wire::{PacketId, PacketType, ReasonCode, Version};

/// A packet that is not a PUBLISH.
pub(crate) enum Control {
    Ack {
        packet: PacketType,
        id: PacketId,
        reason: ReasonCode,
        /// Whether sending it gives the peer back a place in its window.
        frees_quota: bool,
    },
    Ping(PacketType),
    Frame(Box<Frame>),
}

impl Control {
    #[inline]
    fn weight(&self) -> usize {
        match self {
            Self::Frame(frame) => 4 + frame.bytes().len() / 24,
            _ => 1,
        }
    }
}

/// The control packets that wait to be sent. They go before any message, and are never dropped
/// while the connection lasts.
pub(crate) struct ControlQueue {
    /// Each with the record that must be stored first.
    packets: VecDeque<(Control, u64)>,
    weight: usize,
    /// Pings are only counted, and pass packets that wait for a record.
    pings: u32,
    ping: PacketType,
    version: Version,
}

impl ControlQueue {
    pub(super) fn new(version: Version, ping: PacketType) -> Self {
        Self { packets: VecDeque::new(), weight: 0, pings: 0, ping, version }
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.packets.is_empty() && self.pings == 0
    }

    /// Its memory, in units of one acknowledgement's.
    #[inline]
    pub(super) fn weight(&self) -> usize {
        self.weight
    }

    #[inline]
    pub(super) fn push(&mut self, packet: Control, after: u64) {
        self.weight += packet.weight();
        self.packets.push_back((packet, after));
    }

    pub(crate) fn push_frame(&mut self, frame: Frame, after: u64) {
        self.push(Control::Frame(Box::new(frame)), after);
    }

    pub(crate) fn push_ping(&mut self) {
        self.pings = self.pings.saturating_add(1);
    }

    /// Queues a PUBREL or PUBCOMP, which in 5.0 says whether its id was `known`.
    #[inline]
    pub(super) fn push_second_step(
        &mut self,
        packet: PacketType,
        id: PacketId,
        known: bool,
        after: u64,
    ) {
        self.push(
            Control::Ack { packet, id, reason: self.second_step_reason(known), frees_quota: false },
            after,
        );
    }

    #[inline]
    pub(super) fn second_step_reason(&self, known: bool) -> ReasonCode {
        if known || !self.version.is_v5() {
            ReasonCode::Success
        } else {
            ReasonCode::PacketIdNotFound
        }
    }

    #[inline]
    pub(super) fn pop(&mut self, journal: &Journal) -> Option<Control> {
        if self.packets.front().is_some_and(|&(_, after)| journal.is_stored(after)) {
            let (packet, _) = self.packets.pop_front()?;
            self.weight -= packet.weight();
            give_back_memory(&mut self.packets);
            // Many connections never send more than their CONNACK and SUBACK.
            if matches!(packet, Control::Frame(_)) && self.packets.is_empty() {
                self.packets = VecDeque::new();
            }
            return Some(packet);
        }
        self.pings = self.pings.checked_sub(1)?;
        Some(Control::Ping(self.ping))
    }

    pub(crate) fn clear(&mut self) {
        *self = Self::new(self.version, self.ping);
    }

    /// Keeps only what can leave at once, and puts the pings before whatever is queued next.
    pub(super) fn keep_ready(&mut self, journal: &Journal) {
        const MOST_PINGS: u32 = 64;
        let ready = self.packets.iter().take_while(|&&(_, after)| journal.is_stored(after)).count();
        self.packets.truncate(ready);
        for _ in 0..core::mem::take(&mut self.pings).min(MOST_PINGS) {
            self.push(Control::Ping(self.ping), 0);
        }
    }
}
