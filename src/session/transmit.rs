use alloc::vec::Vec;
use core::fmt;

use super::{Control, Message};
use crate::Seed;
use crate::packet::{Ack, Frame, Packet, PropertiesBuf};
use crate::seed::KeyedHash;
use crate::wire::{PacketType, Version};

/// A packet to send. It is valid and within the peer's limits, and the machine counts it as sent.
#[derive(Clone, Copy, Debug)]
#[must_use = "the machine counts this packet as sent"]
pub struct Transmit<'a> {
    pub(super) packet: Packet<'a>,
    pub(super) version: Version,
}

impl<'a> Transmit<'a> {
    /// The packet, for a transport that takes packets. Encode it as [`version`](Self::version).
    #[inline]
    pub const fn packet(&self) -> &Packet<'a> {
        &self.packet
    }

    /// The connection's version.
    #[inline]
    pub const fn version(&self) -> Version {
        self.version
    }

    /// Appends the packet's bytes to a `Vec<u8>` or a `BytesMut`.
    #[inline]
    pub fn write(&self, buffer: &mut impl Growable) {
        let written = self.packet.encode_to(self.version, buffer);
        debug_assert!(written.is_ok(), "{written:?}");
    }

    /// Appends all but a message's payload, and returns that payload, uncopied, to be sent next.
    #[inline]
    #[must_use = "the payload must be sent too"]
    pub fn write_vectored(&self, head: &mut impl Growable) -> &'a [u8] {
        self.packet.encode_vectored(self.version, head).unwrap_or_default()
    }
}

impl fmt::Display for Transmit<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.packet.fmt(f)
    }
}

/// A buffer that always has room, so that writing to it cannot fail: `Vec<u8>` or `BytesMut`.
pub trait Growable: bytes::BufMut + sealed::Sealed {}

impl Growable for Vec<u8> {}
impl Growable for bytes::BytesMut {}

mod sealed {
    pub trait Sealed {}

    impl Sealed for alloc::vec::Vec<u8> {}
    impl Sealed for bytes::BytesMut {}
}

/// Holds what a [`Transmit`] borrows, until the next is asked for. A machine has one.
pub(crate) struct Stage {
    frame: Option<Frame>,
    pub(crate) message: Option<Message>,
    pub(crate) scratch: Scratch,
}

/// Room to rebuild a message's properties in, and the hash for its topic alias.
pub(crate) struct Scratch {
    properties: PropertiesBuf<Vec<u8>>,
    pub(crate) hash: KeyedHash,
}

impl Scratch {
    /// An empty buffer. One that an unusual message made large is not kept.
    #[inline]
    pub(crate) fn properties(&mut self) -> &mut PropertiesBuf<Vec<u8>> {
        const KEPT: usize = 16 << 10;
        if self.properties.as_properties().bytes.len() > KEPT {
            self.properties = PropertiesBuf::default();
        }
        self.properties.clear()
    }
}

impl Stage {
    pub(crate) fn new(seed: Seed) -> Self {
        let scratch = Scratch { properties: PropertiesBuf::default(), hash: KeyedHash::new(seed) };
        Self { frame: None, message: None, scratch }
    }

    #[inline]
    pub(crate) fn clear(&mut self) {
        (self.frame, self.message) = (None, None);
        self.scratch.properties();
    }

    #[inline]
    pub(crate) fn control(&mut self, control: Control, version: Version) -> Transmit<'_> {
        let packet = match control {
            Control::Ack { packet, id, reason, .. } => {
                Packet::ack(packet, Ack { reason, ..Ack::new(id) })
            }
            Control::Ping(PacketType::PingReq) => Packet::PingReq,
            Control::Ping(_) => Packet::PingResp,
            Control::Frame(frame) => self.frame.insert(*frame).packet(),
        };
        Transmit { packet, version }
    }
}
