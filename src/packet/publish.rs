use super::encode::Body;
use super::{Place, Properties};
use crate::topic::TopicName;
use crate::wire::{
    Error, ErrorKind, Field, Mode, PacketId, PacketType, PropertyId, QoS, Reader, Sink, Version,
};

const RETAIN: u8 = 1;
const QOS_SHIFT: u8 = 1;
pub(super) const DUP: u8 = 1 << 3;

/// How a PUBLISH travels over one hop: its QoS and, above QoS 0, its packet id and DUP flag.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Delivery {
    id: Option<PacketId>,
    qos: QoS,
    dup: bool,
}

impl Delivery {
    /// QoS 0.
    pub const AT_MOST_ONCE: Self = Self { id: None, qos: QoS::AtMostOnce, dup: false };

    /// A first attempt at `qos`. QoS 0 has no use for the id.
    #[inline]
    pub const fn new(qos: QoS, id: PacketId) -> Self {
        let id = if matches!(qos, QoS::AtMostOnce) { None } else { Some(id) };
        Self { id, qos, dup: false }
    }

    /// The same with DUP set or cleared. QoS 0 is never repeated, so it stays clear there.
    #[inline]
    #[must_use]
    pub const fn with_dup(self, dup: bool) -> Self {
        Self { dup: dup & self.id.is_some(), ..self }
    }

    /// The QoS.
    #[inline]
    pub const fn qos(self) -> QoS {
        self.qos
    }

    /// The packet id, above QoS 0.
    #[inline]
    pub const fn id(self) -> Option<PacketId> {
        self.id
    }

    /// Whether this packet may have been sent before.
    #[inline]
    pub const fn is_dup(self) -> bool {
        self.dup
    }
}

/// A PUBLISH packet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Publish<'a> {
    /// The topic, or `None` where a topic alias stands for it.
    pub topic: Option<TopicName<'a>>,
    /// The QoS, packet id and DUP flag.
    pub delivery: Delivery,
    /// From a client, whether to keep the message for later subscribers. From a server, whether
    /// it was so kept.
    pub retain: bool,
    /// The message's properties, a topic alias, and subscription ids.
    pub properties: Properties<'a>,
    /// The application's bytes.
    pub payload: &'a [u8],
}

impl<'a> Publish<'a> {
    /// A message at QoS 0, not retained and without properties.
    ///
    /// # Errors
    /// If the topic is not a [`TopicName`].
    #[inline]
    pub fn new(topic: &'a str, payload: &'a [u8]) -> Result<Self, Error> {
        Ok(Self {
            topic: Some(TopicName::new(topic)?),
            delivery: Delivery::AT_MOST_ONCE,
            retain: false,
            properties: Properties::EMPTY,
            payload,
        })
    }

    pub(super) const fn check_flags(flags: u8) -> Result<(), ErrorKind> {
        match (flags >> QOS_SHIFT) & 3 {
            3 => Err(ErrorKind::InvalidQoS(3)),
            0 if flags & DUP != 0 => Err(ErrorKind::DupAtQoS0),
            _ => Ok(()),
        }
    }

    #[inline(always)]
    pub(super) fn read<M: Mode<'a>>(
        flags: u8,
        reader: &mut Reader<'a, M>,
    ) -> Result<Self, M::Error> {
        let start = reader.offset();
        let qos = QoS::from_bits(flags >> QOS_SHIFT);
        let publish = Self {
            topic: TopicName::read_optional(reader, Field::Topic)?,
            delivery: Delivery {
                id: reader.packet_id_if((flags >> QOS_SHIFT) & 3 != 0)?,
                qos,
                dup: flags & DUP != 0,
            },
            retain: flags & RETAIN != 0,
            properties: Properties::read(reader, Place::Publish)?,
            payload: reader.payload(),
        };
        publish.check_topic().map_err(|error| error.at(start))?;
        Ok(publish)
    }

    #[inline(always)]
    fn check_topic(&self) -> Result<(), Error> {
        if self.topic.is_none() && !self.properties.contains(PropertyId::TopicAlias) {
            return Err(ErrorKind::Empty.in_field(Field::Topic));
        }
        Ok(())
    }
}

impl Body for Publish<'_> {
    #[inline(always)]
    fn flags(&self) -> u8 {
        (u8::from(self.delivery.dup) * DUP)
            | (u8::from(self.delivery.qos) << QOS_SHIFT)
            | u8::from(self.retain)
    }

    #[inline(always)]
    fn check(&self, _: PacketType, version: Version) -> Result<(), Error> {
        self.properties.check(Place::Publish, version)?;
        self.check_topic()
    }

    #[inline(always)]
    fn write(&self, version: Version, sink: &mut impl Sink) {
        sink.topic(self.topic.map_or(&[], TopicName::as_bytes));
        sink.packet_id_if(self.delivery.id);
        self.properties.write(version, sink);
    }

    #[inline(always)]
    fn payload(&self) -> Option<&[u8]> {
        Some(self.payload)
    }
}
