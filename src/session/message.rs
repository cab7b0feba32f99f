use alloc::vec::Vec;
use core::fmt;
use core::hash::{Hash, Hasher};
use core::time::Duration;

use triomphe::{Arc, ThinArc};

use crate::Instant;
use crate::packet::{Decoder, Delivery, Packet, Properties, PropertiesBuf, Property, Publish};
use crate::store::{Fields, Journal, Kind, Put, StoreError};
use crate::topic::TopicName;
use crate::wire::scan::{self, NotPrintableAscii, NotPrintableTopic};
use crate::wire::{
    Error, ErrorKind, Field, PacketId, PropertyId, QoS, Sink, Text, Version, Writer,
};

/// The properties that belong to a message, and not to one hop of its way.
const END_TO_END: u64 = PropertyId::PayloadIsUtf8.bit()
    | PropertyId::MessageExpiry.bit()
    | PropertyId::ContentType.bit()
    | PropertyId::ResponseTopic.bit()
    | PropertyId::CorrelationData.bit()
    | PropertyId::User.bit();

/// An application message. It is one allocation, which its clones share.
///
/// ```
/// use std::time::Duration;
/// use mqtt_machine::{Message, QoS};
///
/// let reading = Message::new("meter/12/power", "42")?
///     .with_qos(QoS::AtLeastOnce)
///     .with_retain(true)
///     .with_expiry(Duration::from_secs(180))
///     .with_user_property("unit", "kW")?;
/// assert_eq!(reading.properties().message_expiry(), Some(180));
/// # Ok::<(), mqtt_machine::Error>(())
/// ```
#[derive(Clone)]
pub struct Message {
    /// The topic, the properties and the payload, in that order.
    bytes: ThinArc<Layout, u8>,
    /// The QoS and the flags below. As a whole word they let a message travel in two registers.
    flags: usize,
}

const QOS: usize = 0b11;
const RETAIN: usize = 1 << 2;
/// The topic is known to have no control characters.
const PRINTABLE: usize = 1 << 3;

/// The topic comes first. A copy of a whole PUBLISH has a gap between it and the properties.
struct Layout {
    present: u64,
    payload_at: u32,
    topic_len: u16,
    gap: u8,
}

impl Message {
    /// A message at QoS 0, not retained and without properties.
    ///
    /// # Errors
    /// If the topic is not a [`TopicName`].
    #[inline]
    pub fn new(topic: &str, payload: impl AsRef<[u8]>) -> Result<Self, Error> {
        // One look serves for all the checks that the usual topic will meet.
        let bytes = topic.as_bytes();
        let is_usual = (1..=256).contains(&bytes.len())
            && scan::is_free_of::<NotPrintableTopic, 5>(bytes, bytes);
        let topic = if is_usual { TopicName(bytes) } else { TopicName::new(topic)? };
        let message = Self::assemble(topic, Properties::EMPTY, payload.as_ref());
        Ok(Self { flags: usize::from(is_usual) * PRINTABLE, ..message })
    }

    /// A message from checked parts, with all its properties in one step.
    ///
    /// # Errors
    /// For a property that a message cannot have. The machines choose topic aliases and
    /// subscription ids themselves.
    #[inline]
    pub fn from_parts(
        topic: TopicName<'_>,
        properties: Properties<'_>,
        payload: &[u8],
    ) -> Result<Self, Error> {
        if properties.present & !END_TO_END != 0
            && let Some(stray) = properties.iter().find(|property| !is_end_to_end(property))
        {
            return Err(ErrorKind::MisplacedProperty.in_property(stray.id()));
        }
        Ok(Self::assemble(topic, properties, payload))
    }

    /// The answer to this request, or `None` if it has no response topic. The answer goes to that
    /// topic, with the request's QoS and correlation data.
    ///
    /// The requester chose the topic: check it if you may publish where they may not.
    ///
    /// ```
    /// use mqtt_machine::packet::{PropertiesBuf, Property};
    /// use mqtt_machine::{Message, TopicName};
    ///
    /// let mut properties = PropertiesBuf::new([0; 32]);
    /// properties.response_topic("answers")?.correlation_data(b"7")?.message_expiry(5)?;
    /// let request = Message::from_parts(TopicName::new("ask")?, properties.as_properties(), b"")?;
    ///
    /// let answer = request.response("42").unwrap();
    /// assert!(answer.topic() == "answers" && answer.payload() == b"42");
    /// let copied: Vec<_> = answer.properties().iter().collect();
    /// assert!(matches!(copied[..], [Property::CorrelationData(data)] if data.as_bytes() == b"7"));
    /// assert!(answer.response("").is_none());
    /// # Ok::<(), mqtt_machine::Error>(())
    /// ```
    #[must_use]
    pub fn response(&self, payload: impl AsRef<[u8]>) -> Option<Self> {
        let asked = self.properties();
        let mut properties = PropertiesBuf::new(Vec::new());
        properties.push_all(asked.correlation_data().map(Property::CorrelationData)).ok()?;
        let topic = asked.response_topic()?;
        let answer = Self::assemble(topic, properties.as_properties(), payload.as_ref());
        Some(answer.with_qos(self.qos()))
    }

    /// The same message at another QoS.
    #[inline]
    #[must_use]
    pub fn with_qos(self, qos: QoS) -> Self {
        Self { flags: (self.flags & !QOS) | qos as usize, ..self }
    }

    /// The same message, retained or not.
    #[inline]
    #[must_use]
    pub fn with_retain(self, retain: bool) -> Self {
        Self { flags: (self.flags & !RETAIN) | (usize::from(retain) * RETAIN), ..self }
    }

    /// A copy that expires after `lifetime`, rounded up to whole seconds. It needs 5.0.
    #[must_use]
    pub fn with_expiry(self, lifetime: Duration) -> Self {
        self.clone().with_property(Property::MessageExpiry(whole_seconds(lifetime))).unwrap_or(self)
    }

    /// A copy with one more user property. It needs 5.0.
    ///
    /// # Errors
    /// If either string is not [`Text`].
    pub fn with_user_property(self, name: &str, value: &str) -> Result<Self, Error> {
        self.with_property(Property::User(Text::new(name)?, Text::new(value)?))
    }

    /// A copy with this property, in place of any like it. A user property is added instead.
    ///
    /// # Errors
    /// As [`from_parts`](Self::from_parts).
    pub fn with_property(self, property: Property<'_>) -> Result<Self, Error> {
        let stays = |old: &Property<'_>| old.id() != property.id() || old.id() == PropertyId::User;
        let mut properties = PropertiesBuf::new(Vec::new());
        properties.push_all(self.properties().iter().filter(stays))?.push(property)?;
        let copy = Self::from_parts(self.topic(), properties.as_properties(), self.payload())?;
        Ok(Self { flags: self.flags, ..copy })
    }

    /// The topic.
    #[inline]
    pub fn topic(&self) -> TopicName<'_> {
        TopicName(&self.bytes.slice[..usize::from(self.layout().topic_len)])
    }

    /// The payload.
    #[inline]
    pub fn payload(&self) -> &[u8] {
        &self.bytes.slice[self.layout().payload_at as usize..]
    }

    /// The properties. The expiry is the one the message was built or received with.
    #[inline]
    pub fn properties(&self) -> Properties<'_> {
        let Layout { present, payload_at, topic_len, gap } = *self.layout();
        let start = usize::from(topic_len) + usize::from(gap);
        Properties { bytes: &self.bytes.slice[start..payload_at as usize], present }
    }

    /// The QoS.
    #[inline]
    pub const fn qos(&self) -> QoS {
        QoS::from_bits(self.flags as u8)
    }

    /// The RETAIN flag.
    #[inline]
    pub const fn retain(&self) -> bool {
        self.flags & RETAIN != 0
    }

    /// The bytes of topic, properties and payload together, which is what queue limits count.
    #[inline]
    pub fn size(&self) -> usize {
        self.bytes.slice.len() - usize::from(self.layout().gap)
    }

    #[inline]
    fn layout(&self) -> &Layout {
        &self.bytes.header.header
    }

    #[inline(always)]
    fn assemble(topic: TopicName<'_>, properties: Properties<'_>, payload: &[u8]) -> Self {
        let (topic, topic_len) = (topic.as_bytes(), topic.as_bytes().len() as u16);
        let payload_at = (topic.len() + properties.bytes.len()) as u32;
        let layout = Layout { present: properties.present, payload_at, topic_len, gap: 0 };
        Self { bytes: concatenate(layout, topic, properties.bytes, payload), flags: 0 }
    }

    /// Copies a PUBLISH's message in one piece, if `packet` has its bytes and all of them are kept.
    #[inline(always)]
    pub(crate) fn cut_from(publish: &Publish<'_>, packet: &[u8]) -> Option<Self> {
        let (topic, properties) = (publish.topic?.as_bytes(), publish.properties);
        let bytes = packet.get(topic.as_ptr().addr().wrapping_sub(packet.as_ptr().addr())..)?;
        let payload_at = bytes.len().checked_sub(publish.payload.len())?;
        let gap = payload_at.checked_sub(topic.len() + properties.bytes.len())? as u8;
        let layout = Layout {
            present: properties.present,
            payload_at: payload_at as u32,
            topic_len: topic.len() as u16,
            gap,
        };
        (properties.present & !END_TO_END == 0)
            .then(|| Self { bytes: ThinArc::from_header_and_slice(layout, bytes), flags: 0 })
    }

    /// Copies what a peer sent, without the properties of that hop.
    #[inline(always)]
    pub(crate) fn received<'b>(
        topic: TopicName<'_>,
        properties: Properties<'_>,
        payload: &[u8],
        scratch: impl FnOnce() -> &'b mut PropertiesBuf<Vec<u8>>,
    ) -> Self {
        let properties = match (properties.present & END_TO_END, properties.present & !END_TO_END) {
            (_, 0) => properties,
            (0, _) => Properties::EMPTY,
            _ => keep_end_to_end(properties, scratch()),
        };
        Self::assemble(topic, properties, payload)
    }

    /// When a message with this lifetime expires. With 0 it may still leave at this very moment.
    #[inline]
    pub(crate) fn deadline(now: Instant, lifetime: Option<u32>) -> Instant {
        match lifetime {
            None => Instant::NEVER,
            Some(0) => now + Duration::from_nanos(1),
            Some(secs) => now.plus_secs(secs),
        }
    }

    /// The expiry to send: the lifetime less the whole seconds waited.
    #[inline]
    pub(crate) fn time_left(&self, expires: Instant, now: Instant) -> Option<u32> {
        (expires != Instant::NEVER).then(|| {
            whole_seconds(expires.duration_since(now))
                .min(self.properties().message_expiry().unwrap_or(u32::MAX))
        })
    }

    /// The message as a PUBLISH with nothing added.
    #[inline]
    pub(crate) fn as_publish(&self) -> Publish<'_> {
        Publish {
            topic: Some(self.topic()),
            delivery: Delivery::new(self.qos(), PacketId::MIN),
            retain: self.retain(),
            properties: self.properties(),
            payload: self.payload(),
        }
    }

    /// A topic with these is legal, but strict peers close on it, again at every resend.
    #[inline]
    pub(crate) fn check_characters(&self) -> Result<(), Error> {
        if self.flags & PRINTABLE != 0 { Ok(()) } else { self.scan_characters() }
    }

    fn scan_characters(&self) -> Result<(), Error> {
        let (topic, window) = (self.topic(), &self.bytes.slice);
        if !scan::is_free_of::<NotPrintableAscii, 5>(topic.as_bytes(), window)
            && topic.has_control_characters()
        {
            return Err(ErrorKind::ControlCharacter.in_field(Field::Topic));
        }
        Ok(())
    }

    pub(crate) fn shares_memory_with(&self, other: &Self) -> bool {
        self.bytes.heap_ptr() == other.bytes.heap_ptr()
    }

    /// Records the message under `serial`, with the time when it expires.
    pub(crate) fn record(&self, serial: u64, expires: Instant, journal: &mut Journal) {
        journal.put(Kind::Message.key(serial), |out| {
            out.put_instant(expires);
            self.save(out);
        });
    }

    /// Reads what [`record`](Self::record) wrote.
    pub(crate) fn load_recorded(mut fields: Fields<'_>) -> Result<(Self, Instant), StoreError> {
        let expires = fields.instant()?;
        Ok((Self::load(fields)?, expires))
    }

    /// Appends a 5.0 PUBLISH with no payload, for the one parser to read back, then the payload.
    pub(crate) fn save(&self, out: &mut Vec<u8>) {
        let head = Packet::Publish(Publish { payload: &[], ..self.as_publish() });
        if head.encode_to(Version::V5, out).is_ok() {
            out.extend_from_slice(self.payload());
        }
    }

    pub(crate) fn load(Fields(mut bytes): Fields<'_>) -> Result<Self, StoreError> {
        const UNDECODABLE: StoreError = StoreError::Damaged("a message does not decode");
        let Ok(Some(Packet::Publish(head))) = Decoder::new(Version::V5).decode(&mut bytes) else {
            return Err(UNDECODABLE);
        };
        let topic = head.topic.ok_or(UNDECODABLE)?;
        let message = Fields::valid(Self::from_parts(topic, head.properties, bytes))?;
        Ok(message.with_qos(head.delivery.qos()).with_retain(head.retain))
    }
}

/// Safe code fills an allocation from one slice, or clears it and writes into it. For a small
/// message it is quicker to make that one slice on the stack.
#[inline(always)]
fn concatenate(
    layout: Layout,
    topic: &[u8],
    properties: &[u8],
    payload: &[u8],
) -> ThinArc<Layout, u8> {
    let mut stage = [0; 256];
    let Some(stage) = stage.get_mut(..layout.payload_at as usize + payload.len()) else {
        return concatenate_large(layout, [topic, properties, payload]);
    };
    let mut writer = Writer(stage);
    writer.put_varied::<16, 5>(topic);
    if !properties.is_empty() {
        writer.block(properties);
    }
    writer.block(payload);
    ThinArc::from_header_and_slice(layout, stage)
}

fn concatenate_large(layout: Layout, parts: [&[u8]; 3]) -> ThinArc<Layout, u8> {
    let zeros = (0..parts.iter().map(|part| part.len()).sum()).map(|_| 0);
    let mut bytes = ThinArc::from_header_and_iter(layout, zeros);
    bytes.with_arc_mut(|bytes| {
        let mut writer = Writer(Arc::get_mut(bytes).expect("it is not shared yet").slice_mut());
        parts.iter().for_each(|part| writer.put(part));
    });
    bytes
}

fn keep_end_to_end<'a>(
    properties: Properties<'_>,
    scratch: &'a mut PropertiesBuf<Vec<u8>>,
) -> Properties<'a> {
    let kept = scratch.clear().push_all(properties.iter().filter(is_end_to_end));
    kept.map_or(Properties::EMPTY, |kept| kept.as_properties())
}

fn is_end_to_end(property: &Property<'_>) -> bool {
    property.id().bit() & END_TO_END != 0
}

/// Rounds up, and stops at the largest interval that MQTT can carry.
#[inline]
pub(crate) fn whole_seconds(duration: Duration) -> u32 {
    let secs = duration.as_secs().saturating_add(u64::from(duration.subsec_nanos() > 0));
    secs.try_into().unwrap_or(u32::MAX)
}

/// Copies a packet's message, leaving out its topic alias and subscription ids.
impl TryFrom<&Publish<'_>> for Message {
    type Error = Error;

    /// Fails if an alias stands for the topic.
    fn try_from(publish: &Publish<'_>) -> Result<Self, Error> {
        let topic = publish.topic.ok_or(ErrorKind::Empty.in_field(Field::Topic))?;
        let mut scratch = PropertiesBuf::default();
        let message = Self::received(topic, publish.properties, publish.payload, || &mut scratch);
        Ok(message.with_qos(publish.delivery.qos()).with_retain(publish.retain))
    }
}

impl PartialEq for Message {
    fn eq(&self, other: &Self) -> bool {
        self.as_publish() == other.as_publish()
    }
}

impl Eq for Message {}

impl Hash for Message {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.topic(), self.payload()).hash(state);
    }
}

impl fmt::Debug for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const SHOWN: usize = 64;
        let (shown, hidden) = self.payload().split_at(self.payload().len().min(SHOWN));
        let ellipsis = if hidden.is_empty() { "" } else { ".." };
        f.debug_struct("Message")
            .field("topic", &self.topic())
            .field("qos", &self.qos())
            .field("retain", &self.retain())
            .field("properties", &self.properties())
            .field("payload", &format_args!("b\"{}\"{ellipsis}", shown.escape_ascii()))
            .finish()
    }
}
