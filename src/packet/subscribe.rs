use super::encode::Body;
use super::{List, Place, Properties, SubscriptionOptions};
use crate::topic::TopicFilter;
use crate::wire::{Error, ErrorKind, Field, Mode, PacketId, PacketType, Reader, Sink, Version};

/// One filter of a SUBSCRIBE, with its options.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Subscription<'a> {
    /// The topics wanted.
    pub filter: TopicFilter<'a>,
    /// How they are wanted.
    pub options: SubscriptionOptions,
}

impl<'a> Subscription<'a> {
    /// Checks a filter and pairs it with a [`QoS`](crate::QoS) or with full options.
    ///
    /// # Errors
    /// If [`TopicFilter::new`] refuses the filter, or for No Local on a shared one.
    #[inline]
    pub fn new(filter: &'a str, options: impl Into<SubscriptionOptions>) -> Result<Self, Error> {
        let subscription = Self { filter: TopicFilter::new(filter)?, options: options.into() };
        subscription.check_no_local()?;
        Ok(subscription)
    }

    #[inline]
    fn check_no_local(&self) -> Result<(), Error> {
        if self.options.no_local && self.filter.share_name().is_some() {
            return Err(ErrorKind::NoLocalOnShare.in_field(Field::Options));
        }
        Ok(())
    }

    #[inline(always)]
    pub(super) fn read<M: Mode<'a>>(reader: &mut Reader<'a, M>) -> Result<Self, M::Error> {
        let filter = TopicFilter::read(reader)?;
        let at = reader.offset();
        let options = SubscriptionOptions::from_byte(reader.u8(Field::Options)?, reader.version);
        let subscription = Self { filter, options: options.map_err(|error| error.at(at))? };
        subscription.check_no_local().map_err(|error| error.at(at))?;
        Ok(subscription)
    }
}

#[inline]
fn check_filter(filter: TopicFilter<'_>, version: Version) -> Result<(), Error> {
    filter.check_share(version).map_err(|flaw| flaw.kind.in_field(Field::Filter))
}

/// A SUBSCRIBE packet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Subscribe<'a> {
    /// The id that SUBACK repeats.
    pub id: PacketId,
    /// A subscription id and user properties.
    pub properties: Properties<'a>,
    /// At least one filter.
    pub subscriptions: List<'a, Subscription<'a>>,
}

impl<'a> Subscribe<'a> {
    /// A SUBSCRIBE without properties.
    #[inline]
    pub fn new(id: PacketId, subscriptions: &'a [Subscription<'a>]) -> Self {
        Self { id, properties: Properties::EMPTY, subscriptions: subscriptions.into() }
    }

    #[inline(always)]
    pub(super) fn read<M: Mode<'a>>(reader: &mut Reader<'a, M>) -> Result<Self, M::Error> {
        Ok(Self {
            id: reader.packet_id()?,
            properties: Properties::read(reader, Place::Subscribe)?,
            subscriptions: List::read(reader, Subscription::read)?,
        })
    }
}

impl Body for Subscribe<'_> {
    #[inline(always)]
    fn check(&self, _: PacketType, version: Version) -> Result<(), Error> {
        self.properties.check(Place::Subscribe, version)?;
        self.subscriptions.check(
            #[inline(always)]
            |subscription| {
                check_filter(subscription.filter, version)?;
                subscription.options.check(version)?;
                subscription.check_no_local()
            },
        )
    }

    #[inline(always)]
    fn write(&self, version: Version, sink: &mut impl Sink) {
        sink.u16(self.id.get());
        self.properties.write(version, sink);
        self.subscriptions.write(
            sink,
            #[inline(always)]
            |subscription, sink| {
                sink.topic(subscription.filter.as_bytes());
                sink.u8(subscription.options.to_byte());
            },
        );
    }
}

/// An UNSUBSCRIBE packet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Unsubscribe<'a> {
    /// The id that UNSUBACK repeats.
    pub id: PacketId,
    /// User properties.
    pub properties: Properties<'a>,
    /// At least one filter, spelled as it was subscribed.
    pub filters: List<'a, TopicFilter<'a>>,
}

impl<'a> Unsubscribe<'a> {
    /// An UNSUBSCRIBE without properties.
    #[inline]
    pub fn new(id: PacketId, filters: &'a [TopicFilter<'a>]) -> Self {
        Self { id, properties: Properties::EMPTY, filters: filters.into() }
    }

    #[inline(always)]
    pub(super) fn read<M: Mode<'a>>(reader: &mut Reader<'a, M>) -> Result<Self, M::Error> {
        Ok(Self {
            id: reader.packet_id()?,
            properties: Properties::read(reader, Place::Unsubscribe)?,
            filters: List::read(reader, TopicFilter::read)?,
        })
    }
}

impl Body for Unsubscribe<'_> {
    #[inline(always)]
    fn check(&self, _: PacketType, version: Version) -> Result<(), Error> {
        self.properties.check(Place::Unsubscribe, version)?;
        self.filters.check(|filter| check_filter(filter, version))
    }

    #[inline(always)]
    fn write(&self, version: Version, sink: &mut impl Sink) {
        sink.u16(self.id.get());
        self.properties.write(version, sink);
        self.filters.write(sink, |filter, sink| sink.topic(filter.as_bytes()));
    }
}
