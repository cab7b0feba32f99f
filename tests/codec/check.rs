//! The assertions and the names that every module uses.

pub(crate) use mqtt_machine::Version::{V3_1, V3_1_1, V5};
pub(crate) use mqtt_machine::packet::*;
pub(crate) use mqtt_machine::wire::ErrorKind::*;
pub(crate) use mqtt_machine::wire::*;
pub(crate) use mqtt_machine::{TopicFilter, TopicName};

pub(crate) use crate::hex::hex;
pub(crate) use crate::invariants::*;
pub(crate) use crate::seeded::seeded;

pub(crate) const MALFORMED: u8 = 0x81;
pub(crate) const PROTOCOL_ERROR: u8 = 0x82;

/// An error's kind, field, offset, rule and reason code.
pub(crate) type Fault<'a> = (ErrorKind, Field, usize, &'a str, u8);

/// The one packet in `bytes`, or its error.
#[track_caller]
pub(crate) fn decode(version: Version, bytes: &[u8]) -> Result<Packet<'static>, Error> {
    let mut input = &*bytes.to_vec().leak();
    let packet = decode_every_way(&mut Decoder::new(version), &mut input)?.expect("incomplete");
    assert!(input.is_empty(), "more than one packet");
    Ok(packet)
}

/// The bytes decode to the packet, and the packet encodes to the bytes.
#[track_caller]
pub(crate) fn exact<'a>(version: Version, bytes: &str, packet: impl Into<Packet<'a>>) {
    let packet = packet.into();
    assert_eq!(decode(version, &hex(bytes)), Ok(packet));
    assert_eq!(encode_every_way(&packet, version), Ok(hex(bytes)));
}

/// The bytes are another legal form of the packet that is written as `usual`.
#[track_caller]
pub(crate) fn same_as(version: Version, bytes: &str, usual: &str) {
    exact(version, usual, decode(version, &hex(bytes)).unwrap());
}

/// The bytes are these packets, one after the other, in both directions.
#[track_caller]
pub(crate) fn stream(version: Version, bytes: &str, packets: &[Packet<'_>]) {
    let (frames, error) = read_frames(Decoder::new(version), [&hex(bytes)[..]]);
    assert_eq!((&frames.iter().map(Frame::packet).collect::<Vec<_>>()[..], error), (packets, None));
    let encoded = packets.iter().flat_map(|packet| encode_every_way(packet, version).unwrap());
    assert_eq!(encoded.collect::<Vec<_>>(), hex(bytes));
}

#[track_caller]
pub(crate) fn fault(error: Error) -> Fault<'static> {
    let (field, offset) = (error.field().unwrap(), error.offset().unwrap());
    (error.kind(), field, offset, error.rule().unwrap_or(""), error.reason_code().code())
}

#[track_caller]
pub(crate) fn refused(version: Version, bytes: &str, expected: Fault<'_>) -> Error {
    let bytes = hex(bytes);
    let error = decode(version, &bytes).unwrap_err();
    assert_eq!(fault(error), expected, "{bytes:02x?} in {version}");
    let named = PacketType::from_first_byte(bytes[0]);
    assert_eq!(error.packet_type(), named.filter(|_| !matches!(error.kind(), ReservedType(_))));
    error
}

/// The encoder refuses the packet, and writes nothing.
#[track_caller]
pub(crate) fn unwritable<'a>(
    version: Version,
    packet: impl Into<Packet<'a>>,
    kind: ErrorKind,
    field: Field,
) {
    let packet = packet.into();
    let error = encode_every_way(&packet, version).unwrap_err();
    assert_eq!((error.kind(), error.field()), (kind, Some(field)), "{packet} in {version}");
    assert_eq!((error.packet_type(), error.version()), (Some(packet.packet_type()), Some(version)));
}

pub(crate) fn truncated(needed: u32, left: u32) -> ErrorKind {
    Truncated { needed, left }
}

pub(crate) fn id(id: u16) -> PacketId {
    PacketId::new(id).unwrap()
}

pub(crate) fn text(text: &str) -> Text<'_> {
    Text::new(text).unwrap()
}

pub(crate) fn filter(filter: &str) -> TopicFilter<'_> {
    TopicFilter::new(filter).unwrap()
}

pub(crate) fn topic(topic: &str) -> TopicName<'_> {
    TopicName::new(topic).unwrap()
}

pub(crate) fn connect(version: Version, client_id: &str) -> Connect<'_> {
    Connect::new(version, client_id).unwrap()
}

pub(crate) fn publish<'a>(topic: &'a str, payload: &'a [u8]) -> Publish<'a> {
    Publish::new(topic, payload).unwrap()
}

/// A message to `t` at QoS 1 or 2.
pub(crate) fn publish_at(qos: u8, packet_id: u16, payload: &[u8]) -> Publish<'_> {
    let delivery = Delivery::new(qos.try_into().unwrap(), id(packet_id));
    Publish { delivery, ..publish("t", payload) }
}

pub(crate) fn ack(packet_id: u16, reason: ReasonCode) -> Ack<'static> {
    Ack { reason, ..Ack::new(id(packet_id)) }
}

/// A SUBSCRIBE with one filter.
pub(crate) fn subscribe(
    packet_id: u16,
    filter: &'static str,
    options: impl Into<SubscriptionOptions>,
) -> Subscribe<'static> {
    let subscription = Subscription { filter: self::filter(filter), options: options.into() };
    Subscribe::new(id(packet_id), vec![subscription].leak())
}

pub(crate) type Block = PropertiesBuf<Vec<u8>>;

#[track_caller]
pub(crate) fn properties(
    build: impl FnOnce(&mut Block) -> Result<&mut Block, Error>,
) -> Properties<'static> {
    build(Box::leak(Box::default())).unwrap().as_properties()
}
