//! Valid values and packets made from a fuzzer's bytes. Any bytes will do, and so will none.

use alloc::string::String;
use alloc::vec::Vec;

use arbitrary::{Arbitrary, Result, Unstructured};

use super::{
    Ack, Auth, ConnAck, Connect, Delivery, Disconnect, Frame, Packet, Place, Properties,
    PropertiesBuf, Property, Publish, RetainHandling, SubAck, Subscribe, Subscription,
    SubscriptionOptions, Unsubscribe, Will,
};
use crate::topic::{TopicFilter, TopicName};
use crate::wire::{
    Binary, Error, PacketId, PacketType, PropertyId, QoS, ReasonCode, Secret, SubscriptionId, Text,
    VarInt, Version,
};

macro_rules! arbitrary {
    ($($type:ty => |$u:ident| $value:expr;)*) => {$(
        impl<'a> Arbitrary<'a> for $type {
            fn arbitrary($u: &mut Unstructured<'a>) -> Result<Self> {
                Ok($value)
            }
        }
    )*};
}

arbitrary! {
    Version => |u| *u.choose(&[Self::V5, Self::V3_1_1, Self::V3_1])?;
    PacketType => |u| packet_type(u, Version::V5)?;
    QoS => |u| *u.choose(&[Self::AtMostOnce, Self::AtLeastOnce, Self::ExactlyOnce])?;
    ReasonCode => |u| u.choose_iter(codes(Self::from_code).collect::<Vec<_>>())?;
    RetainHandling => |u| *u.choose(&[Self::Always, Self::IfNew, Self::Never])?;
    SubscriptionOptions => |u| Self {
        qos: u.arbitrary()?,
        no_local: u.arbitrary()?,
        retain_as_published: u.arbitrary()?,
        retain_handling: u.arbitrary()?,
    };
    // The shift makes every width as likely as the widest.
    VarInt => |u| valid(Self::new(u.int_in_range(0..=Self::MAX.get())? >> u.int_in_range(0..=27)?));
    PacketId => |u| valid(Self::new(u.int_in_range(1..=u16::MAX)?));
    SubscriptionId => |u| valid(Self::new(VarInt::arbitrary(u)?.get().max(1)));
    Delivery => |u| Self::new(u.arbitrary()?, u.arbitrary()?).with_dup(u.arbitrary()?);
    Binary<'a> => |u| valid(Self::new(bytes(u)?));
    Secret<'a> => |u| valid(Self::new(bytes(u)?));
    Text<'a> => |u| borrowed(u, Self::new, &[""])?;
    TopicName<'a> => |u| borrowed(u, Self::new, &["a", "a/b", "a/b/c", "b", "/", "$s/a"])?;
    TopicFilter<'a> => |u| {
        borrowed(u, Self::new, &["#", "a", "a/+", "+/b/#", "$s/#", "$share/g/a/#"])?
    };
    Frame => |u| {
        let version = u.arbitrary()?;
        Self::arbitrary_in(u, version)?
    };
}

impl Frame {
    /// A valid packet of any type that `version` has.
    ///
    /// ```
    /// use arbitrary::Unstructured;
    /// use mqtt_machine::{Decoder, Version, packet::Frame};
    ///
    /// let frame = Frame::arbitrary_in(&mut Unstructured::new(b"any bytes"), Version::V3_1_1)?;
    /// let decoded = Decoder::new(Version::V3_1_1).decode(&mut &frame.bytes()[..]);
    /// assert_eq!(decoded, Ok(Some(frame.packet())));
    /// # Ok::<(), arbitrary::Error>(())
    /// ```
    ///
    /// # Errors
    /// Only those of [`Unstructured`] itself. Running out of bytes is not one.
    pub fn arbitrary_in(u: &mut Unstructured<'_>, version: Version) -> Result<Self> {
        let packet = packet_type(u, version)?;
        Self::arbitrary_of(u, version, packet)
    }

    /// A valid packet of one type. It need not pass [`Packet::check_sender`].
    ///
    /// # Errors
    /// [`arbitrary::Error::IncorrectFormat`] for AUTH before 5.0.
    pub fn arbitrary_of(
        u: &mut Unstructured<'_>,
        version: Version,
        packet: PacketType,
    ) -> Result<Self> {
        let mut maker = Maker { u, version, packet };
        match packet {
            PacketType::Connect => maker.connect(),
            PacketType::ConnAck => maker.connack(),
            PacketType::Publish => maker.publish(),
            PacketType::PubAck | PacketType::PubRec | PacketType::PubRel | PacketType::PubComp => {
                maker.ack()
            }
            PacketType::Subscribe | PacketType::Unsubscribe => maker.request(),
            PacketType::SubAck | PacketType::UnsubAck => maker.suback(),
            PacketType::PingReq => maker.frame(Packet::PingReq),
            PacketType::PingResp => maker.frame(Packet::PingResp),
            PacketType::Disconnect => maker.disconnect(),
            PacketType::Auth if version.is_v5() => maker.auth(),
            PacketType::Auth => Err(arbitrary::Error::IncorrectFormat),
        }
    }
}

/// A refusal here is a fault of the generator's. A fuzzer would never see it as a skipped input.
#[track_caller]
fn valid<T>(value: Result<T, Error>) -> T {
    value.expect("only valid values are generated")
}

fn codes<T>(from_code: fn(u8) -> Option<T>) -> impl Iterator<Item = T> {
    (0..=u8::MAX).filter_map(from_code)
}

fn packet_type(u: &mut Unstructured<'_>, version: Version) -> Result<PacketType> {
    let number = u.int_in_range(1..=14 + u8::from(version.is_v5()))?;
    PacketType::from_first_byte(number << 4).ok_or(arbitrary::Error::IncorrectFormat)
}

/// Mostly short, so that one field leaves input for the next.
fn length(u: &mut Unstructured<'_>) -> Result<usize> {
    let len = match u.arbitrary::<u8>()? {
        0xFF => u.arbitrary::<u16>()?.into(),
        long @ 0xE0.. => usize::from(long - 0xE0) * 8,
        short => usize::from(short % 16),
    };
    Ok(len.min(u.len()))
}

fn bytes<'a>(u: &mut Unstructured<'a>) -> Result<&'a [u8]> {
    let len = length(u)?;
    u.bytes(len)
}

/// The input up to its first flaw, or else a sample, since a borrowed value cannot be mended.
fn borrowed<'a, T>(
    u: &mut Unstructured<'a>,
    new: fn(&'a str) -> Result<T, Error>,
    samples: &[&'static str],
) -> Result<T> {
    let text = bytes(u)?.utf8_chunks().next().map_or("", |chunk| chunk.valid());
    match new(text).or_else(|error| new(text.get(..error.offset().unwrap_or(0)).unwrap_or(""))) {
        Ok(value) => Ok(value),
        Err(_) => Ok(valid(new(u.choose(samples)?))),
    }
}

/// Text of at most `limit` bytes, mostly ASCII, without the `banned` characters.
fn text(u: &mut Unstructured<'_>, limit: usize, banned: &str) -> Result<String> {
    let mut text = String::new();
    for _ in 0..length(u)? {
        let character = match u.arbitrary::<u8>()? {
            0xF8.. => u.arbitrary()?,
            byte @ 0xF0.. => char::from(byte),
            byte => char::from(byte & 0x7F),
        };
        let fits = text.len() + character.len_utf8() <= limit;
        if fits && character != '\0' && !banned.contains(character) {
            text.push(character);
        }
    }
    Ok(text)
}

/// One to six levels. Most come from a few words, so that topics and filters meet.
fn path(u: &mut Unstructured<'_>, words: &[&str]) -> Result<String> {
    let mut levels = Vec::new();
    for _ in 0..u.int_in_range(1..=6)? {
        let is_word = u.ratio(3, 4)?;
        levels.push(if is_word {
            String::from(*u.choose(words)?)
        } else {
            text(u, 10_000, "/+#$")?
        });
    }
    let path = levels.join("/");
    Ok(if path.is_empty() { "/".into() } else { path })
}

fn topic(u: &mut Unstructured<'_>) -> Result<String> {
    path(u, &["a", "b", "", "$s"])
}

fn filter(u: &mut Unstructured<'_>) -> Result<String> {
    let share = *u.choose(&["", "", "$share/g/", "$share/h/"])?;
    Ok(match u.int_in_range(0..=4)? {
        0 => [share, "#"].concat(),
        1 => [share, &path(u, &["a", "+", "b", "", "$s"])?, "/#"].concat(),
        _ => [share, &path(u, &["a", "+", "b", "", "$s"])?].concat(),
    })
}

type Block = PropertiesBuf<Vec<u8>>;

struct Maker<'u, 'a> {
    u: &'u mut Unstructured<'a>,
    version: Version,
    packet: PacketType,
}

impl Maker<'_, '_> {
    fn frame<'p>(&self, packet: impl Into<Packet<'p>>) -> Result<Frame> {
        Ok(valid(Frame::new(&packet.into(), self.version)))
    }

    fn text(&mut self) -> Result<String> {
        text(self.u, u16::MAX.into(), "")
    }

    fn reason(&mut self) -> Result<ReasonCode> {
        let listed = codes(ReasonCode::from_code)
            .filter(|reason| reason.is_valid_in(self.packet, self.version));
        self.u.choose_iter(listed.collect::<Vec<_>>())
    }

    fn several<T>(&mut self, mut make: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        (0..self.u.int_in_range(1..=5)?).map(|_| make(self)).collect()
    }

    fn properties(&mut self, place: Place) -> Result<Block> {
        let mut block = Block::default();
        if !self.version.is_v5() || !self.u.arbitrary()? {
            return Ok(block);
        }
        let allowed: Vec<_> =
            codes(PropertyId::from_code).filter(|id| place.allowed() & id.bit() != 0).collect();
        for _ in 0..self.u.int_in_range(1..=allowed.len() + 2)? {
            let id = *self.u.choose(&allowed)?;
            self.add(&mut block, id, place)?;
        }
        if block.as_properties().contains(PropertyId::AuthenticationData) {
            self.add(&mut block, PropertyId::AuthenticationMethod, place)?;
        }
        Ok(block)
    }

    /// Adds a property, unless it is there and may not repeat.
    fn add(&mut self, block: &mut Block, id: PropertyId, place: Place) -> Result<()> {
        use PropertyId::*;
        if block.as_properties().contains(id) && place.repeatable() & id.bit() == 0 {
            return Ok(());
        }
        let u = &mut *self.u;
        let short = |u: &mut Unstructured<'_>| u.int_in_range(1..=u16::MAX);
        valid(match id {
            PayloadIsUtf8 => block.payload_is_utf8(u.arbitrary()?),
            MessageExpiry => block.message_expiry(u.arbitrary()?),
            ContentType => block.content_type(&self.text()?),
            ResponseTopic => block.response_topic(&topic(u)?),
            CorrelationData => block.correlation_data(bytes(u)?),
            SubscriptionId => block.push(Property::SubscriptionId(u.arbitrary()?)),
            SessionExpiry => block.session_expiry(u.arbitrary()?),
            AssignedClientId => block.assigned_client_id(&self.text()?),
            ServerKeepAlive => block.server_keep_alive(u.arbitrary()?),
            AuthenticationMethod => block.authentication_method(&self.text()?),
            AuthenticationData => block.authentication_data(bytes(u)?),
            RequestProblemInformation => block.request_problem_information(u.arbitrary()?),
            WillDelay => block.will_delay(u.arbitrary()?),
            RequestResponseInformation => block.request_response_information(u.arbitrary()?),
            ResponseInformation => block.response_information(&self.text()?),
            ServerReference => block.server_reference(&self.text()?),
            ReasonString => block.reason_string(&self.text()?),
            ReceiveMaximum => block.receive_maximum(short(u)?),
            TopicAliasMaximum => block.topic_alias_maximum(u.arbitrary()?),
            TopicAlias => block.topic_alias(short(u)?),
            MaximumQoS => block.maximum_qos(QoS::arbitrary(u)?.min(QoS::AtLeastOnce)),
            RetainAvailable => block.retain_available(u.arbitrary()?),
            User => block.user_property(&self.text()?, &self.text()?),
            MaximumPacketSize => block.maximum_packet_size(u.int_in_range(1..=u32::MAX)?),
            WildcardsAvailable => block.wildcards_available(u.arbitrary()?),
            SubscriptionIdsAvailable => block.subscription_ids_available(u.arbitrary()?),
            SharedSubscriptionsAvailable => block.shared_subscriptions_available(u.arbitrary()?),
        });
        Ok(())
    }

    /// A payload that is what its format indicator says.
    fn payload(&mut self, properties: Properties<'_>) -> Result<Vec<u8>> {
        Ok(match properties.payload_is_utf8() {
            Some(true) => self.text()?.into_bytes(),
            _ => bytes(self.u)?.to_vec(),
        })
    }

    fn connect(&mut self) -> Result<Frame> {
        let [has_will, has_user_name, has_password, clean_start] = self.u.arbitrary()?;
        let bridge = !self.version.is_v5() && !self.u.ratio(7, 8)?;
        let (client_id, user_name) = (self.text()?, self.text()?);
        let block = self.properties(Place::Connect)?;
        let will_block = self.properties(Place::Will)?;
        let will_topic = topic(self.u)?;
        let payload = self.payload(will_block.as_properties())?;
        let will = Will {
            qos: self.u.arbitrary()?,
            retain: self.u.arbitrary()?,
            properties: will_block.as_properties(),
            ..valid(Will::new(&will_topic, &payload))
        };
        let has_password = has_password && (has_user_name || self.version.is_v5());
        let connect = Connect {
            bridge,
            clean_start,
            keep_alive: self.u.arbitrary()?,
            properties: block.as_properties(),
            will: has_will.then_some(will),
            user_name: has_user_name.then(|| valid(Text::new(&user_name))),
            password: has_password.then_some(self.u.arbitrary()?),
            ..valid(Connect::new(self.version, &client_id))
        };
        self.frame(connect)
    }

    fn connack(&mut self) -> Result<Frame> {
        let reason = if self.u.arbitrary()? { self.reason()? } else { ReasonCode::Success };
        let session_present =
            reason.is_success() && self.version != Version::V3_1 && self.u.arbitrary()?;
        let block = self.properties(Place::ConnAck)?;
        self.frame(ConnAck { session_present, reason, properties: block.as_properties() })
    }

    fn publish(&mut self) -> Result<Frame> {
        let (delivery, retain, alias_alone): (_, _, bool) = self.u.arbitrary()?;
        let topic = topic(self.u)?;
        let block = self.properties(Place::Publish)?;
        let properties = block.as_properties();
        let payload = self.payload(properties)?;
        let omits_topic = alias_alone && properties.contains(PropertyId::TopicAlias);
        let topic = if omits_topic { None } else { Some(valid(TopicName::new(&topic))) };
        self.frame(Publish { topic, delivery, retain, properties, payload: &payload })
    }

    fn ack(&mut self) -> Result<Frame> {
        let (id, reason) = (self.u.arbitrary()?, self.reason()?);
        let block = self.properties(Place::Ack)?;
        self.frame(Packet::ack(self.packet, Ack { id, reason, properties: block.as_properties() }))
    }

    /// A SUBSCRIBE or an UNSUBSCRIBE.
    fn request(&mut self) -> Result<Frame> {
        let id = self.u.arbitrary()?;
        let paths = self.several(|maker| filter(maker.u))?;
        let filters: Vec<_> = paths.iter().map(|path| valid(TopicFilter::new(path))).collect();
        if self.packet == PacketType::Unsubscribe {
            let block = self.properties(Place::Unsubscribe)?;
            let properties = block.as_properties();
            return self.frame(Unsubscribe { properties, ..Unsubscribe::new(id, &filters) });
        }
        let mut subscriptions = Vec::new();
        for filter in filters {
            let mut options = match self.version {
                Version::V5 => self.u.arbitrary()?,
                _ => SubscriptionOptions::new(self.u.arbitrary()?),
            };
            options.no_local &= filter.share_name().is_none();
            subscriptions.push(Subscription { filter, options });
        }
        let block = self.properties(Place::Subscribe)?;
        let properties = block.as_properties();
        self.frame(Subscribe { properties, ..Subscribe::new(id, &subscriptions) })
    }

    /// A SUBACK or an UNSUBACK.
    fn suback(&mut self) -> Result<Frame> {
        let is_suback = self.packet == PacketType::SubAck;
        let has_results = is_suback || self.version.is_v5();
        let results = if has_results { self.several(Self::reason)? } else { Vec::new() };
        let (id, block) = (self.u.arbitrary()?, self.properties(Place::Ack)?);
        let ack = SubAck { properties: block.as_properties(), ..SubAck::new(id, &results) };
        self.frame(if is_suback { Packet::SubAck(ack) } else { Packet::UnsubAck(ack) })
    }

    fn disconnect(&mut self) -> Result<Frame> {
        let reason = self.reason()?;
        let block = self.properties(Place::Disconnect)?;
        self.frame(Disconnect { reason, properties: block.as_properties() })
    }

    fn auth(&mut self) -> Result<Frame> {
        let reason = self.reason()?;
        let mut block = self.properties(Place::Auth)?;
        if reason != ReasonCode::Success || !block.as_properties().is_empty() {
            self.add(&mut block, PropertyId::AuthenticationMethod, Place::Auth)?;
        }
        self.frame(Auth { reason, properties: block.as_properties() })
    }
}
