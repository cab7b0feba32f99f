//! Every control packet, in one model for all versions, and the codec for it.
//!
//! The model is shaped like 5.0. Packets borrow their content, so neither decoding nor encoding
//! needs an allocator. Content that a version cannot carry is an error, never left out.
//!
//! ```
//! use mqtt_machine::packet::{Decoder, Packet, Publish};
//! use mqtt_machine::Version;
//!
//! let mut buffer = [0; 64];
//! let len = Packet::from(Publish::new("a/b", b"ok")?).encode(Version::V3_1_1, &mut buffer)?;
//! assert_eq!(&buffer[..len], b"\x30\x07\x00\x03a/bok");
//!
//! let mut decoder = Decoder::new(Version::V3_1_1);
//! let mut input = &buffer[..len];
//! while let Some(packet) = decoder.decode(&mut input)? {
//!     assert_eq!(packet.to_string(), r#"PUBLISH topic="a/b" qos=0 payload=2B"#);
//! }
//! # Ok::<(), mqtt_machine::Error>(())
//! ```
//!
//! # A sensor without an allocator
//!
//! ```
//! use mqtt_machine::packet::{Connect, Packet, Publish};
//! use mqtt_machine::Version;
//!
//! let (version, mut buffer) = (Version::V3_1_1, [0; 64]);
//! let connect = Connect { keep_alive: 300, ..Connect::new(version, "s1")? };
//! let mut len = Packet::from(connect).encode(version, &mut buffer)?;
//! len += Packet::from(Publish::new("s1/t", b"21")?).encode(version, &mut buffer[len..])?;
//! assert_eq!(&buffer[..len], b"\x10\x0e\0\x04MQTT\x04\x02\x01\x2c\0\x02s1\x30\x08\0\x04s1/t21");
//! # Ok::<(), mqtt_machine::Error>(())
//! ```
//!
//! # A proxy that rewrites topics
//!
//! This moves what a client sends under `site/`. A whole proxy also takes the prefix off the
//! server's messages, moves response topics, and minds the server's maximum packet size.
//! Build topics from `as_str`, since `Display` escapes them.
//!
//! ```
//! use mqtt_machine::{packet::*, Error, TopicFilter, TopicName, Version};
//!
//! fn moved(filter: TopicFilter) -> String {
//!     let rest = filter.unshared().as_str();
//!     match filter.share_name() {
//!         Some(group) => format!("$share/{}/site/{rest}", group.as_str()),
//!         None => format!("site/{rest}"),
//!     }
//! }
//!
//! fn forward(packet: Packet, version: Version, out: &mut Vec<u8>) -> Result<usize, Error> {
//!     match packet {
//!         Packet::Publish(publish) => {
//!             // An alias alone has no topic: the server learnt the moved one when it was set.
//!             let topic = publish.topic.map(|topic| moved(topic.into()));
//!             let topic = topic.as_deref().map(TopicName::new).transpose()?;
//!             let mut properties = PropertiesBuf::new(Vec::new());
//!             if version == Version::V5 {
//!                 properties.copy_from(publish.properties)?.user_property("via", "proxy")?;
//!             }
//!             let properties = properties.as_properties();
//!             Packet::from(Publish { topic, properties, ..publish }).append_to(version, out)
//!         }
//!         Packet::Connect(connect @ Connect { will: Some(will), .. }) => {
//!             let topic = moved(will.topic.into());
//!             let will = Some(Will { topic: TopicName::new(&topic)?, ..will });
//!             Packet::from(Connect { will, ..connect }).append_to(version, out)
//!         }
//!         Packet::Subscribe(subscribe) => {
//!             let old = subscribe.subscriptions.iter();
//!             let owned: Vec<_> = old.map(|it| (moved(it.filter), it.options)).collect();
//!             let new = owned.iter().map(|(filter, options)| Subscription::new(filter, *options));
//!             let new = new.collect::<Result<Vec<_>, _>>()?;
//!             let subscriptions = List::from(&new);
//!             Packet::from(Subscribe { subscriptions, ..subscribe }).append_to(version, out)
//!         }
//!         Packet::Unsubscribe(unsubscribe) => {
//!             let owned: Vec<_> = unsubscribe.filters.iter().map(moved).collect();
//!             let new = owned.iter().map(|it| TopicFilter::new(it)).collect::<Result<Vec<_>, _>>()?;
//!             let filters = List::from(&new);
//!             Packet::from(Unsubscribe { filters, ..unsubscribe }).append_to(version, out)
//!         }
//!         other => other.append_to(version, out),
//!     }
//! }
//!
//! let (mut decoder, mut out) = (Decoder::detect(), Vec::new());
//! let mut input = &b"\x10\x0e\0\x04MQTT\x05\x02\0\0\0\0\x01c\x30\x05\0\x01a\0!"[..];
//! while let (Some(packet), Some(version)) = (decoder.decode(&mut input)?, decoder.version()) {
//!     forward(packet, version, &mut out)?;
//! }
//! assert!(out.ends_with(b"site/a\x0d\x26\0\x03via\0\x05proxy!"));
//! # Ok::<(), Error>(())
//! ```

mod ack;
#[cfg(feature = "alloc")]
mod append;
#[cfg(feature = "arbitrary")]
mod arbitrary;
mod auth;
mod connack;
mod connect;
mod decoder;
mod disconnect;
mod display;
mod encode;
#[cfg(feature = "alloc")]
mod frame;
mod header;
mod list;
mod options;
mod properties;
mod properties_buf;
mod property;
mod property_value;
mod publish;
mod sender;
mod suback;
mod subscribe;

pub use ack::Ack;
#[cfg(feature = "alloc")]
pub use append::Growable;
pub use auth::Auth;
pub use connack::ConnAck;
pub use connect::{Connect, Will};
pub use decoder::Decoder;
pub use disconnect::Disconnect;
#[cfg(feature = "alloc")]
pub use frame::Frame;
pub use list::{List, ListItem, ListIter};
pub use options::{RetainHandling, SubscriptionOptions};
pub use properties::{Properties, PropertyIter};
pub use properties_buf::{PropertiesBuf, Storage};
pub use property::Property;
pub use publish::{Delivery, Publish};
pub use suback::SubAck;
pub use subscribe::{Subscribe, Subscription, Unsubscribe};

pub(crate) use property::Place;

use crate::wire::{PacketId, PacketType, VarInt};

/// The size of the largest packet that MQTT can express, header included: 268,435,460 bytes.
pub const MAX_PACKET_SIZE: u32 = VarInt::MAX.get() + 5;

/// A control packet. `Display` gives a one-line summary.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Packet<'a> {
    /// A client's first packet.
    Connect(Connect<'a>),
    /// The answer to CONNECT.
    ConnAck(ConnAck<'a>),
    /// A message.
    Publish(Publish<'a>),
    /// The answer to a QoS 1 PUBLISH.
    PubAck(Ack<'a>),
    /// The answer to a QoS 2 PUBLISH.
    PubRec(Ack<'a>),
    /// The answer to PUBREC.
    PubRel(Ack<'a>),
    /// The answer to PUBREL.
    PubComp(Ack<'a>),
    /// A request for messages.
    Subscribe(Subscribe<'a>),
    /// The answer to SUBSCRIBE.
    SubAck(SubAck<'a>),
    /// A request to end subscriptions.
    Unsubscribe(Unsubscribe<'a>),
    /// The answer to UNSUBSCRIBE. Before 5.0 it has no results.
    UnsubAck(SubAck<'a>),
    /// A client's sign of life.
    PingReq,
    /// The answer to PINGREQ.
    PingResp,
    /// The last packet on a connection.
    Disconnect(Disconnect<'a>),
    /// A step of enhanced authentication, in 5.0.
    Auth(Auth<'a>),
}

impl<'a> Packet<'a> {
    /// Which packet this is.
    #[inline]
    pub const fn packet_type(&self) -> PacketType {
        match self {
            Self::Connect(_) => PacketType::Connect,
            Self::ConnAck(_) => PacketType::ConnAck,
            Self::Publish(_) => PacketType::Publish,
            Self::PubAck(_) => PacketType::PubAck,
            Self::PubRec(_) => PacketType::PubRec,
            Self::PubRel(_) => PacketType::PubRel,
            Self::PubComp(_) => PacketType::PubComp,
            Self::Subscribe(_) => PacketType::Subscribe,
            Self::SubAck(_) => PacketType::SubAck,
            Self::Unsubscribe(_) => PacketType::Unsubscribe,
            Self::UnsubAck(_) => PacketType::UnsubAck,
            Self::PingReq => PacketType::PingReq,
            Self::PingResp => PacketType::PingResp,
            Self::Disconnect(_) => PacketType::Disconnect,
            Self::Auth(_) => PacketType::Auth,
        }
    }

    /// The packet id, if this packet has one.
    #[inline]
    pub const fn id(&self) -> Option<PacketId> {
        match self {
            Self::Publish(publish) => publish.delivery.id(),
            Self::PubAck(Ack { id, .. })
            | Self::PubRec(Ack { id, .. })
            | Self::PubRel(Ack { id, .. })
            | Self::PubComp(Ack { id, .. })
            | Self::Subscribe(Subscribe { id, .. })
            | Self::Unsubscribe(Unsubscribe { id, .. })
            | Self::SubAck(SubAck { id, .. })
            | Self::UnsubAck(SubAck { id, .. }) => Some(*id),
            _ => None,
        }
    }

    /// The packet's properties. Those of a will are in [`Will`].
    #[inline]
    pub const fn properties(&self) -> Properties<'a> {
        match self {
            Self::Connect(Connect { properties, .. })
            | Self::ConnAck(ConnAck { properties, .. })
            | Self::Publish(Publish { properties, .. })
            | Self::PubAck(Ack { properties, .. })
            | Self::PubRec(Ack { properties, .. })
            | Self::PubRel(Ack { properties, .. })
            | Self::PubComp(Ack { properties, .. })
            | Self::Subscribe(Subscribe { properties, .. })
            | Self::Unsubscribe(Unsubscribe { properties, .. })
            | Self::SubAck(SubAck { properties, .. })
            | Self::UnsubAck(SubAck { properties, .. })
            | Self::Disconnect(Disconnect { properties, .. })
            | Self::Auth(Auth { properties, .. }) => *properties,
            Self::PingReq | Self::PingResp => Properties::EMPTY,
        }
    }

    /// `ack` as the packet of this type, which is one of the four that it can be.
    #[inline(always)]
    pub(crate) const fn ack(packet: PacketType, ack: Ack<'a>) -> Self {
        match packet {
            PacketType::PubAck => Self::PubAck(ack),
            PacketType::PubRec => Self::PubRec(ack),
            PacketType::PubRel => Self::PubRel(ack),
            _ => Self::PubComp(ack),
        }
    }
}

macro_rules! into_packet {
    ($($name:ident)*) => {$(
        impl<'a> From<$name<'a>> for Packet<'a> {
            #[inline]
            fn from(packet: $name<'a>) -> Self {
                Self::$name(packet)
            }
        }
    )*};
}

into_packet!(Connect ConnAck Publish Subscribe Unsubscribe Disconnect Auth);
