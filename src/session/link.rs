use alloc::vec::Vec;
use core::time::Duration;

use super::aliases::{Alias, OurAliases, TheirAliases};
use super::control::{Control, ControlQueue};
use super::inbound::Acks;
use super::transmit::Dressing;
use super::{Inbound, Limits, Message, Transmit};
use crate::packet::{
    Delivery, Frame, MAX_PACKET_SIZE, Packet, Properties, PropertiesBuf, Property, Publish,
};
use crate::store::Journal;
use crate::wire::{Error, ErrorKind, PacketType, PropertyId, Role, SubscriptionId, Version};

/// How long a closed connection keeps its last packets for a transport that does not take them.
pub(crate) const LINGER: Duration = Duration::from_secs(5);

/// The state that dies with a connection, at either end.
pub(crate) struct Link {
    pub(crate) version: Version,
    /// How many messages the peer takes unacknowledged.
    pub(crate) window: u16,
    /// The largest packet that the peer takes.
    pub(crate) max_packet_size: u32,
    /// How many messages this end takes unacknowledged.
    pub(super) receive_maximum: u16,
    /// The record that must be stored before anything is sent.
    pub(crate) gate: u64,
    /// Whether the packet that opens the conversation, CONNECT or CONNACK, may have left.
    pub(crate) has_sent: bool,
    pub(crate) control: ControlQueue,
    pub(super) acks: Acks,
    their_aliases: TheirAliases,
    our_aliases: OurAliases,
}

/// What is chosen anew each time that a message is sent.
#[derive(Clone, Copy)]
pub(crate) struct Hop<'a> {
    pub(crate) delivery: Delivery,
    pub(crate) retain: bool,
    pub(crate) expiry: Option<u32>,
    pub(crate) subscription_ids: &'a [SubscriptionId],
}

impl Hop<'_> {
    /// More than any PUBLISH of the message can take, with or without an alias.
    #[inline]
    fn size_bound(message: &Message, subscription_ids: usize) -> usize {
        message.size() + 32 + 5 * subscription_ids
    }

    /// Writes the message's properties with this hop's expiry, subscription ids and alias.
    #[inline]
    fn write_properties(
        &self,
        own: Properties<'_>,
        alias: Option<Alias>,
        out: &mut PropertiesBuf<Vec<u8>>,
    ) -> Result<(), Error> {
        match self.expiry {
            Some(left) if own.message_expiry() != Some(left) => {
                let others =
                    own.iter().filter(|property| property.id() != PropertyId::MessageExpiry);
                out.message_expiry(left)?.push_all(others)?;
            }
            _ if own.is_empty() => {}
            _ => drop(out.copy_from(own)?),
        }
        for &id in self.subscription_ids {
            out.push(Property::SubscriptionId(id))?;
        }
        if let Some(Alias::Known(number) | Alias::New(number)) = alias {
            out.push(Property::TopicAlias(number))?;
        }
        Ok(())
    }

    /// Whether the message, sent this way, is at most `limit` bytes.
    #[inline]
    pub(crate) fn check_size(
        &self,
        message: &Message,
        version: Version,
        limit: u32,
    ) -> Result<(), Error> {
        if Self::size_bound(message, self.subscription_ids.len()) <= limit as usize {
            return Ok(());
        }
        self.check_exact_size(message, version, limit)
    }

    #[cold]
    fn check_exact_size(
        &self,
        message: &Message,
        version: Version,
        limit: u32,
    ) -> Result<(), Error> {
        let mut properties = PropertiesBuf::default();
        if version.is_v5() {
            self.write_properties(message.properties(), None, &mut properties)?;
        }
        let publish = Publish {
            delivery: self.delivery,
            properties: properties.as_properties(),
            ..message.as_publish()
        };
        check_size(&Packet::Publish(publish), version, limit)
    }
}

fn check_size(packet: &Packet<'_>, version: Version, limit: u32) -> Result<(), Error> {
    match packet.encoded_len(version)? {
        size if size <= limit as usize => Ok(()),
        size => Err(Error::new(ErrorKind::too_large(size, limit))
            .in_packet(Some(packet.packet_type()), Some(version))),
    }
}

/// Encodes a packet, if it is valid and at most `limit` bytes.
pub(crate) fn frame_within(
    packet: &Packet<'_>,
    version: Version,
    limit: u32,
) -> Result<Frame, Error> {
    check_size(packet, version, limit)?;
    Frame::new(packet, version)
}

impl Link {
    /// A link for the end that has this `role` and announces the limits `own`.
    pub(crate) fn new(role: Role, version: Version, own: &Limits) -> Self {
        let mut their_aliases = TheirAliases::default();
        their_aliases.maximum = own.topic_alias_maximum;
        let ping = if role == Role::Client { PacketType::PingReq } else { PacketType::PingResp };
        Self {
            version,
            window: 1,
            max_packet_size: MAX_PACKET_SIZE,
            receive_maximum: own.receive_maximum,
            gate: 0,
            has_sent: false,
            control: ControlQueue::new(version, ping),
            acks: Acks::default(),
            their_aliases,
            our_aliases: OurAliases::default(),
        }
    }

    /// Takes on the limits that the peer announced, unless not even an acknowledgement fits them.
    pub(crate) fn obey(&mut self, peer: &Limits) -> Result<(), ErrorKind> {
        const LARGEST_ACK: u32 = 6;
        self.window = peer.receive_maximum;
        self.max_packet_size = peer.max_packet_size;
        self.our_aliases.maximum = peer.topic_alias_maximum;
        if self.max_packet_size < LARGEST_ACK {
            return Err(ErrorKind::PacketTooLarge {
                size: LARGEST_ACK,
                limit: self.max_packet_size,
            });
        }
        Ok(())
    }

    /// Encodes a control packet, if it is valid and the peer takes its size.
    pub(crate) fn frame(&self, packet: &Packet<'_>) -> Result<Frame, Error> {
        frame_within(packet, self.version, self.max_packet_size)
    }

    /// Whether the peer has asked for far more answers than it has read. One that keeps to the
    /// protocol has at most two for each packet id.
    #[inline]
    pub(crate) fn is_flooded(&self) -> bool {
        self.control.weight() + self.acks.len() > 3 << 16
    }

    /// Whether every message that came has been acknowledged to its last step, and nothing waits.
    pub(crate) fn is_settled(&self) -> bool {
        self.acks.unacknowledged == 0 && self.control.is_empty()
    }

    /// Whether acknowledgements are undecided or held back. The session's [`Inbound`] numbers them.
    #[inline]
    pub(crate) fn has_acks_in_line(&self) -> bool {
        self.acks.len() > 0
    }

    pub(crate) fn hold_acks(&mut self, held: bool) {
        self.acks.hold(held, &mut self.control);
    }

    /// Takes a PUBLISH, and gives its message unless that is a repeat. `bytes` are the packet's,
    /// or empty.
    #[inline(always)]
    pub(crate) fn receive(
        &mut self,
        publish: &Publish<'_>,
        bytes: &[u8],
        inbound: &mut Inbound,
        dressing: &mut Dressing,
        journal: &mut Journal,
    ) -> Result<Option<Message>, Error> {
        let message = match Message::cut_from(publish, bytes) {
            Some(message) => message,
            None => self.copy_message(publish, dressing)?,
        };
        let is_new = inbound.admit(publish.delivery, self, journal)?;
        Ok(is_new.then(|| message.with_qos(publish.delivery.qos()).with_retain(publish.retain)))
    }

    #[inline(never)]
    fn copy_message(
        &mut self,
        publish: &Publish<'_>,
        dressing: &mut Dressing,
    ) -> Result<Message, Error> {
        let topic = self.their_aliases.resolve(publish)?;
        Ok(Message::received(topic, publish.properties, publish.payload, || dressing.properties()))
    }

    /// The next control packet that may leave.
    #[inline(always)]
    pub(super) fn next_control(
        &mut self,
        journal: &Journal,
        frame: &mut Option<Frame>,
    ) -> Option<Control> {
        let control = self.control.pop(journal, frame)?;
        self.has_sent = true;
        self.acks.unacknowledged -= u32::from(control.frees_quota);
        Some(control)
    }

    /// The PUBLISH of a message that passed [`Hop::check_size`]. Before 5.0 it has no properties.
    #[inline(always)]
    pub(crate) fn transmit<'a>(
        &mut self,
        message: &'a Message,
        hop: Hop<'_>,
        dressing: &'a mut Dressing,
    ) -> Transmit<'a> {
        let is_v5 = self.version.is_v5();
        let has_room =
            Hop::size_bound(message, hop.subscription_ids.len()) <= self.max_packet_size as usize;
        let alias = if has_room { self.our_aliases.choose(message, &dressing.hash) } else { None };
        (dressing.delivery, dressing.retain) = (hop.delivery, hop.retain);
        dressing.has_topic = !matches!(alias, Some(Alias::Known(_)));
        dressing.has_own_properties =
            is_v5 && alias.is_none() && hop.expiry.is_none() && hop.subscription_ids.is_empty();
        if !dressing.has_own_properties {
            let properties = dressing.properties();
            if is_v5 {
                let written = hop.write_properties(message.properties(), alias, properties);
                debug_assert!(written.is_ok(), "{written:?}");
            }
        }
        dressing.transmit(message, self.version)
    }

    /// Leaves only what can be sent at once, followed by `last`.
    pub(crate) fn close(&mut self, last: Option<Frame>, journal: &Journal) {
        self.control.keep_ready(journal);
        let is_gated = !journal.is_stored(core::mem::take(&mut self.gate));
        if is_gated {
            self.control.clear();
        }
        // If the gate kept back CONNECT or CONNACK, nothing may take its place.
        if let Some(last) = last.filter(|_| self.has_sent || !is_gated) {
            self.control.push_frame(last, 0);
        }
    }
}
