use alloc::vec::Vec;
use core::fmt;

use super::{Control, Link, Message};

use crate::packet::{Delivery, Frame, Growable, Packet, PropertiesBuf, Publish};
use crate::seed::{KeyedHash, Seed};
use crate::store::Journal;
use crate::wire::{PacketType, Version};

/// A packet to send. It is valid and within the peer's limits, and the machine counts it as sent.
#[derive(Clone, Copy)]
#[must_use = "the machine counts this packet as sent"]
pub struct Transmit<'a> {
    content: Content<'a>,
    version: Version,
}

/// Far smaller than a [`Packet`], which is only made where it is written.
#[derive(Clone, Copy)]
enum Content<'a> {
    Message(&'a Message, &'a Dressing),
    Control(&'a Control),
    Frame(&'a Frame),
}

impl<'a> Transmit<'a> {
    /// The packet, for a transport that takes packets. Encode it as [`version`](Self::version).
    #[inline(always)]
    pub fn packet(&self) -> Packet<'a> {
        match self.content {
            Content::Message(message, dressing) => Packet::Publish(dressing.publish(message)),
            Content::Control(control) => control.packet(),
            Content::Frame(frame) => frame.packet(),
        }
    }

    /// The message, if the packet is a PUBLISH. A clone shares its memory, so it keeps the payload
    /// from [`write_vectored`](Self::write_vectored) for a transport that is not ready for it.
    ///
    /// Only the payload is sure to be as in the packet, which has this hop's QoS, flags and expiry.
    #[inline]
    pub const fn message(&self) -> Option<&'a Message> {
        if let Content::Message(message, _) = self.content { Some(message) } else { None }
    }

    /// The connection's version.
    #[inline]
    pub const fn version(&self) -> Version {
        self.version
    }

    /// Appends the packet's bytes to a `Vec<u8>` or a `BytesMut`.
    #[inline]
    pub fn write(&self, buffer: &mut impl Growable) {
        let written = match self.content {
            Content::Message(message, dressing) => {
                Packet::Publish(dressing.publish(message)).append_to(self.version, buffer)
            }
            Content::Control(control) => control.packet().append_to(self.version, buffer),
            Content::Frame(frame) => return buffer.put_slice(frame.bytes()),
        };
        debug_assert!(written.is_ok(), "{written:?}");
    }

    /// Appends all but a message's payload, and returns that payload, uncopied, to be sent next.
    #[inline]
    #[must_use = "the payload must be sent too"]
    pub fn write_vectored(&self, head: &mut impl Growable) -> &'a [u8] {
        let Content::Message(message, dressing) = self.content else {
            self.write(head);
            return &[];
        };
        Packet::Publish(dressing.publish(message))
            .encode_vectored(self.version, head)
            .unwrap_or_default()
    }
}

impl fmt::Debug for Transmit<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Transmit").field(&self.version).field(&self.packet()).finish()
    }
}

impl fmt::Display for Transmit<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.packet().fmt(f)
    }
}

/// Holds what a [`Transmit`] borrows, until the next is asked for. A machine has one.
pub(crate) struct Stage {
    control: Control,
    frame: Option<Frame>,
    pub(crate) dressing: Dressing,
}

/// What one hop makes of a message. Between messages its buffer serves whoever needs one.
pub(crate) struct Dressing {
    pub(super) delivery: Delivery,
    pub(super) retain: bool,
    pub(super) has_topic: bool,
    /// Whether the message's own properties are sent, rather than `properties`.
    pub(super) has_own_properties: bool,
    properties: PropertiesBuf<Vec<u8>>,
    /// For topic aliases.
    pub(super) hash: KeyedHash,
}

impl Dressing {
    /// An empty buffer. One that an unusual message made large is not kept.
    #[inline]
    pub(crate) fn properties(&mut self) -> &mut PropertiesBuf<Vec<u8>> {
        const KEPT: usize = 16 << 10;
        if self.properties.as_properties().bytes.len() > KEPT {
            self.properties = PropertiesBuf::default();
        }
        self.properties.clear()
    }

    #[inline(always)]
    fn publish<'a>(&'a self, message: &'a Message) -> Publish<'a> {
        Publish {
            topic: self.has_topic.then(|| message.topic()),
            delivery: self.delivery,
            retain: self.retain,
            properties: if self.has_own_properties {
                message.properties()
            } else {
                self.properties.as_properties()
            },
            payload: message.payload(),
        }
    }

    #[inline]
    pub(super) fn transmit<'a>(&'a self, message: &'a Message, version: Version) -> Transmit<'a> {
        Transmit { content: Content::Message(message, self), version }
    }
}

impl Stage {
    pub(crate) fn new(seed: Seed) -> Self {
        let dressing = Dressing {
            delivery: Delivery::AT_MOST_ONCE,
            retain: false,
            has_topic: true,
            has_own_properties: true,
            properties: PropertiesBuf::default(),
            hash: KeyedHash::new(seed),
        };
        Self { control: Control::of(PacketType::PingReq), frame: None, dressing }
    }

    /// Takes the link's next control packet, if one may leave, and tells its type.
    #[inline(always)]
    pub(crate) fn take_control(
        &mut self,
        link: &mut Link,
        journal: &Journal,
    ) -> Option<PacketType> {
        if link.control.is_empty() {
            return None;
        }
        self.control = link.next_control(journal, &mut self.frame)?;
        Some(self.control.packet)
    }

    /// The control packet that was taken.
    #[inline]
    pub(crate) fn control(&self, version: Version) -> Transmit<'_> {
        let content = self.frame.as_ref().map_or(Content::Control(&self.control), Content::Frame);
        Transmit { content, version }
    }
}
