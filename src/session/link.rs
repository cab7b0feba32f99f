use core::mem;
use core::time::Duration;

use super::aliases::{Alias, OurAliases, TheirAliases};
use super::control::{Control, ControlQueue};
use super::inbound::Acks;
use super::transmit::Dressing;
use super::{Hop, Inbound, Limits, Message, Transmit, frame_within};
use crate::packet::{Frame, MAX_PACKET_SIZE, Packet, Publish};
use crate::store::Journal;
use crate::wire::{Error, ErrorKind, PacketType, Role, Version};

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

impl Link {
    /// A link for the end that has this `role` and announces the limits `own`.
    pub(crate) fn new(role: Role, version: Version, own: &Limits) -> Self {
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
            their_aliases: TheirAliases::new(own.topic_alias_maximum),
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
        dressing.delivery = hop.delivery;
        dressing.retain = hop.retain;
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
        let is_gated = !journal.is_stored(mem::take(&mut self.gate));
        if is_gated {
            self.control.clear();
        }
        // If the gate kept back CONNECT or CONNACK, nothing may take its place.
        if let Some(last) = last
            && (self.has_sent || !is_gated)
        {
            self.control.push_frame(last);
        }
    }
}
