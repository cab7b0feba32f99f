//! How a message is sent over one hop, and whether a packet fits the peer's size limit.

use alloc::vec::Vec;

use super::Message;
use super::aliases::Alias;
use crate::packet::{Delivery, Frame, Packet, Properties, PropertiesBuf, Property, Publish};
use crate::wire::{Error, ErrorKind, PropertyId, SubscriptionId, Version};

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
    pub(super) fn size_bound(message: &Message, subscription_ids: usize) -> usize {
        message.size() + 32 + 5 * subscription_ids
    }

    /// Writes the message's properties with this hop's expiry, subscription ids and alias.
    #[inline]
    pub(super) fn write_properties(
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
            _ => _ = out.copy_from(own)?,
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
