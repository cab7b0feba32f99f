use alloc::boxed::Box;
use alloc::collections::VecDeque;
use core::mem;

use super::give_back_memory;
use crate::packet::{Ack, Frame, Packet};
use crate::store::Journal;
use crate::wire::{PacketId, PacketType, ReasonCode, Version};

/// An acknowledgement of a PUBLISH, a ping, or the stand-in for any other packet's frame.
#[derive(Clone, Copy)]
pub(crate) struct Control {
    /// The record that must be stored first.
    pub(super) after: u64,
    pub(super) id: PacketId,
    pub(super) packet: PacketType,
    pub(super) reason: ReasonCode,
    /// Whether sending it gives the peer back a place in its window.
    pub(super) frees_quota: bool,
    is_frame: bool,
}

impl Control {
    #[inline]
    pub(super) const fn of(packet: PacketType) -> Self {
        Self::ack(packet, PacketId::MIN, ReasonCode::Success, 0)
    }

    #[inline]
    pub(super) const fn ack(
        packet: PacketType,
        id: PacketId,
        reason: ReasonCode,
        after: u64,
    ) -> Self {
        Self { after, id, packet, reason, frees_quota: false, is_frame: false }
    }

    #[inline]
    pub(super) const fn freeing_quota(self, frees_quota: bool) -> Self {
        Self { frees_quota, ..self }
    }

    #[inline(always)]
    pub(super) const fn packet(&self) -> Packet<'static> {
        match self.packet {
            PacketType::PingReq => Packet::PingReq,
            PacketType::PingResp => Packet::PingResp,
            packet => Packet::ack(packet, Ack { reason: self.reason, ..Ack::new(self.id) }),
        }
    }
}

/// The control packets that wait to be sent. They go before any message, and are never dropped
/// while the connection lasts.
pub(crate) struct ControlQueue {
    packets: VecDeque<Control>,
    frames: Option<Box<Frames>>,
    /// Pings are only counted, and pass packets that wait for a record.
    pings: u32,
    ping: PacketType,
    version: Version,
}

/// The frames of the stand-ins, in their order.
#[derive(Default)]
struct Frames {
    queue: VecDeque<Frame>,
    weight: usize,
}

fn weight_of(frame: &Frame) -> usize {
    (size_of::<Frame>() + frame.bytes().len()) / size_of::<Control>()
}

impl ControlQueue {
    pub(super) fn new(version: Version, ping: PacketType) -> Self {
        Self { packets: VecDeque::new(), frames: None, pings: 0, ping, version }
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.packets.is_empty() && self.pings == 0
    }

    /// Its memory, in units of one acknowledgement's.
    #[inline]
    pub(super) fn weight(&self) -> usize {
        self.packets.len() + self.frames.as_ref().map_or(0, |frames| frames.weight)
    }

    #[inline]
    pub(super) fn push(&mut self, packet: Control) {
        self.packets.push_back(packet);
    }

    pub(crate) fn push_frame(&mut self, frame: Frame) {
        self.push_frame_after(frame, 0);
    }

    /// Queues a frame that waits until the record `after` is stored.
    pub(crate) fn push_frame_after(&mut self, frame: Frame, after: u64) {
        let packet = PacketType::from_first_byte(frame.bytes()[0]).unwrap_or(PacketType::Auth);
        self.push(Control { after, is_frame: true, ..Control::of(packet) });
        let frames = self.frames.get_or_insert_default();
        frames.weight += weight_of(&frame);
        frames.queue.push_back(frame);
    }

    pub(crate) fn push_ping(&mut self) {
        self.pings = self.pings.saturating_add(1);
    }

    /// A PUBREL or PUBCOMP, which in 5.0 says whether its id was `known`.
    #[inline]
    pub(super) fn second_step(
        &self,
        packet: PacketType,
        id: PacketId,
        known: bool,
        after: u64,
    ) -> Control {
        let is_plain = known || !self.version.is_v5();
        let reason = if is_plain { ReasonCode::Success } else { ReasonCode::PacketIdNotFound };
        Control::ack(packet, id, reason, after)
    }

    #[inline]
    pub(super) fn push_release(&mut self, id: PacketId, known: bool, after: u64) {
        self.push(self.second_step(PacketType::PubRel, id, known, after));
    }

    /// The next packet that may leave. `frame` becomes its frame, or `None`.
    #[inline(always)]
    pub(super) fn pop(&mut self, journal: &Journal, frame: &mut Option<Frame>) -> Option<Control> {
        *frame = None;
        let Some(&packet) = self.packets.front().filter(|packet| journal.is_stored(packet.after))
        else {
            self.pings = self.pings.checked_sub(1)?;
            return Some(Control::of(self.ping));
        };
        self.packets.pop_front();
        give_back_memory(&mut self.packets);
        if packet.is_frame {
            *frame = self.pop_frame();
        }
        Some(packet)
    }

    fn pop_frame(&mut self) -> Option<Frame> {
        let frames = self.frames.as_mut()?;
        let frame = frames.queue.pop_front()?;
        frames.weight -= weight_of(&frame);
        if frames.queue.is_empty() {
            self.frames = None;
        }
        // Many connections never send more than their CONNACK and SUBACK.
        if self.packets.is_empty() {
            self.packets = VecDeque::new();
        }
        Some(frame)
    }

    pub(crate) fn clear(&mut self) {
        *self = Self::new(self.version, self.ping);
    }

    /// Keeps only what can leave at once, and puts the pings before whatever is queued next.
    pub(super) fn keep_ready(&mut self, journal: &Journal) {
        const MOST_PINGS: u32 = 64;
        let ready =
            self.packets.iter().take_while(|packet| journal.is_stored(packet.after)).count();
        self.packets.truncate(ready);
        if let Some(frames) = &mut self.frames {
            frames.queue.truncate(self.packets.iter().filter(|packet| packet.is_frame).count());
        }
        for _ in 0..mem::take(&mut self.pings).min(MOST_PINGS) {
            self.push(Control::of(self.ping));
        }
    }
}
