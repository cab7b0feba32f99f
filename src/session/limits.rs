use core::num::{NonZeroU16, NonZeroU32};

use super::{ConfigError, require};
use crate::packet::{MAX_PACKET_SIZE, Properties, PropertiesBuf, Storage, Subscribe};
use crate::topic::TopicFilter;
use crate::wire::{Error, ErrorKind, Field, PropertyId, QoS};

/// What a server takes. It announces these in CONNACK, and a client keeps within them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// How many QoS 1 and 2 messages may be unacknowledged at once. At least 1.
    pub receive_maximum: u16,
    /// The size of the largest packet, header included. At least 1.
    pub max_packet_size: u32,
    /// The highest topic alias, or 0 for none.
    pub topic_alias_maximum: u16,
    /// The highest QoS.
    pub max_qos: QoS,
    /// Whether messages can be retained.
    pub retain: bool,
    /// Whether filters can have wildcards.
    pub wildcards: bool,
    /// Whether subscriptions can be shared.
    pub shared_subscriptions: bool,
    /// Whether subscriptions can have ids.
    pub subscription_ids: bool,
}

impl Limits {
    /// All that the protocol allows.
    pub const NONE: Self = Self {
        receive_maximum: u16::MAX,
        max_packet_size: MAX_PACKET_SIZE,
        topic_alias_maximum: u16::MAX,
        max_qos: QoS::ExactlyOnce,
        retain: true,
        wildcards: true,
        shared_subscriptions: true,
        subscription_ids: true,
    };

    /// The properties that announce limits.
    pub(crate) const PROPERTIES: [PropertyId; 8] = [
        PropertyId::ReceiveMaximum,
        PropertyId::MaximumPacketSize,
        PropertyId::TopicAliasMaximum,
        PropertyId::MaximumQoS,
        PropertyId::RetainAvailable,
        PropertyId::WildcardsAvailable,
        PropertyId::SharedSubscriptionsAvailable,
        PropertyId::SubscriptionIdsAvailable,
    ];

    /// These limits, tightened by what a CONNECT or CONNACK announces.
    pub(crate) fn within(self, announced: Properties<'_>) -> Self {
        let receive_maximum = announced.receive_maximum().map_or(u16::MAX, NonZeroU16::get);
        let packet_size = announced.maximum_packet_size().map_or(MAX_PACKET_SIZE, NonZeroU32::get);
        let aliases = announced.topic_alias_maximum().unwrap_or(0);
        let qos = announced.maximum_qos().unwrap_or(QoS::ExactlyOnce);
        Self {
            receive_maximum: self.receive_maximum.min(receive_maximum),
            max_packet_size: self.max_packet_size.min(packet_size),
            topic_alias_maximum: self.topic_alias_maximum.min(aliases),
            max_qos: self.max_qos.min(qos),
            retain: self.retain && announced.retain_available() != Some(false),
            wildcards: self.wildcards && announced.wildcards_available() != Some(false),
            shared_subscriptions: self.shared_subscriptions
                && announced.shared_subscriptions_available() != Some(false),
            subscription_ids: self.subscription_ids
                && announced.subscription_ids_available() != Some(false),
        }
    }

    /// Adds a property for each limit that is not the default.
    pub(crate) fn announce(
        &self,
        properties: &mut PropertiesBuf<impl Storage>,
    ) -> Result<(), Error> {
        if self.receive_maximum < u16::MAX {
            properties.receive_maximum(self.receive_maximum)?;
        }
        if self.max_packet_size < MAX_PACKET_SIZE {
            properties.maximum_packet_size(self.max_packet_size)?;
        }
        if self.topic_alias_maximum > 0 {
            properties.topic_alias_maximum(self.topic_alias_maximum)?;
        }
        if self.max_qos < QoS::ExactlyOnce {
            properties.maximum_qos(self.max_qos)?;
        }
        if !self.retain {
            properties.retain_available(false)?;
        }
        if !self.wildcards {
            properties.wildcards_available(false)?;
        }
        if !self.shared_subscriptions {
            properties.shared_subscriptions_available(false)?;
        }
        if !self.subscription_ids {
            properties.subscription_ids_available(false)?;
        }
        Ok(())
    }

    pub(crate) fn validate(&self) -> Result<(), ConfigError> {
        require(self.receive_maximum > 0, "receive_maximum", "must be at least 1")?;
        require(self.max_packet_size > 0, "max_packet_size", "must be at least 1")
    }

    #[inline]
    pub(crate) fn check_message(&self, qos: QoS, retain: bool) -> Result<(), Error> {
        if qos > self.max_qos {
            Err(ErrorKind::QoSNotSupported(self.max_qos).into())
        } else if retain && !self.retain {
            Err(ErrorKind::RetainNotSupported.into())
        } else {
            Ok(())
        }
    }

    pub(crate) fn check_subscribe(&self, subscribe: &Subscribe<'_>) -> Result<(), Error> {
        if !self.subscription_ids && subscribe.properties.contains(PropertyId::SubscriptionId) {
            return Err(
                ErrorKind::SubscriptionIdsNotSupported.in_property(PropertyId::SubscriptionId)
            );
        }
        subscribe.subscriptions.iter().try_for_each(|wanted| self.check_filter(wanted.filter))
    }

    pub(crate) fn check_filter(&self, filter: TopicFilter<'_>) -> Result<(), Error> {
        if !self.shared_subscriptions && filter.share_name().is_some() {
            Err(ErrorKind::SharedSubscriptionsNotSupported.in_field(Field::Filter))
        } else if !self.wildcards && filter.has_wildcards() {
            Err(ErrorKind::WildcardsNotSupported.in_field(Field::Filter))
        } else {
            Ok(())
        }
    }
}

/// The bounds of a queue of messages waiting to be sent. The default is 100,000 and 64 MiB.
///
/// An empty queue takes one message of any size. Messages in flight have left the queue; no more
/// are sent while they add up to `bytes`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct QueueLimits {
    /// The most messages. At least 1.
    pub messages: usize,
    /// The most bytes, by [`Message::size`](super::Message::size). At least 1.
    pub bytes: usize,
}

impl Default for QueueLimits {
    fn default() -> Self {
        Self { messages: 100_000, bytes: 64 << 20 }
    }
}

impl QueueLimits {
    pub(crate) fn validate(&self, setting: &'static str) -> Result<(), ConfigError> {
        require(
            self.messages > 0 && self.bytes > 0,
            setting,
            "must allow at least one message and one byte",
        )
    }
}
