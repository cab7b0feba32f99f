//! mqtt-machine.

use std::hint::black_box;
use std::iter;

use argh::FromArgValue;
use bytes::BytesMut;
use mqtt_machine::packet::{
    Connect, Frame, Properties, PropertiesBuf, Property, Publish, Subscribe, Subscription,
};
use mqtt_machine::{Error, Packet, Version};

use super::lap::{self, Decoder, Output};
use super::stream::Stream;
use super::values::{Field, Values};
use crate::race::{Entrant, timed};
use crate::workload::{PUBLISH, SUBSCRIBE};

pub type V3 = Borrowed<4>;
pub type V5 = Borrowed<5>;

/// Packets that point into the buffer.
pub struct Borrowed<const LEVEL: u8>(mqtt_machine::Decoder);

impl<const LEVEL: u8> Borrowed<LEVEL> {
    /// A connection learns its version at run time, so the optimiser must not know it.
    fn version() -> Version {
        black_box(Version::from_level(LEVEL).unwrap())
    }
}

impl<const LEVEL: u8> Default for Borrowed<LEVEL> {
    fn default() -> Self {
        Self(mqtt_machine::Decoder::new(Self::version()))
    }
}

impl<const LEVEL: u8> Decoder for Borrowed<LEVEL> {
    const NAME: &str = "mqtt-machine";
    type Packet<'a> = Packet<'a>;

    fn decode<'a>(&mut self, input: &'a mut BytesMut, mut each: impl FnMut(&Packet<'a>)) -> usize {
        let input: &'a [u8] = input;
        let mut rest = input;
        loop {
            match &self.0.decode(&mut rest) {
                Ok(Some(packet)) => each(packet),
                Ok(None) => return input.len() - rest.len(),
                Err(error) => panic!("{error}"),
            }
        }
    }

    fn read(packet: &Packet<'_>, values: &mut impl Values) {
        match packet {
            Packet::Publish(p) => {
                values.packet(PUBLISH, p.delivery.id().map_or(0, |id| id.get()));
                let topic = p.topic.unwrap();
                let topic =
                    if values.wants_str() { topic.as_str().as_bytes() } else { topic.as_bytes() };
                values.message(topic, p.payload, p.delivery.qos().into(), p.retain);
                read_properties(p.properties, values);
            }
            Packet::Connect(p) => {
                values.connect(p.client_id.as_bytes(), p.keep_alive, p.clean_start);
                if let Some(will) = &p.will {
                    values.message(
                        will.topic,
                        will.payload.as_bytes(),
                        will.qos.into(),
                        will.retain,
                    );
                }
                values.credentials(p.user_name, p.password.map(|secret| secret.as_bytes()));
                read_properties(p.properties, values);
            }
            Packet::Subscribe(p) => {
                values.packet(SUBSCRIBE, p.id.get());
                for Subscription { filter, options } in p.subscriptions {
                    values.filter(filter.as_bytes(), options.qos.into());
                }
            }
            other => values.packet(other.packet_type() as u8, other.id().map_or(0, |id| id.get())),
        }
    }
}

fn read_properties(properties: Properties<'_>, values: &mut impl Values) {
    for property in properties {
        match property {
            Property::MessageExpiry(n) => values.number(Field::MessageExpiry, Some(n)),
            Property::TopicAlias(n) => values.number(Field::TopicAlias, Some(n.get())),
            Property::ContentType(text) => values.bytes(Field::ContentType, Some(text)),
            Property::ResponseTopic(topic) => values.bytes(Field::ResponseTopic, Some(topic)),
            Property::CorrelationData(data) => {
                values.bytes(Field::Correlation, Some(data.as_bytes()))
            }
            Property::User(name, value) => values.pairs([(name, value)]),
            Property::SessionExpiry(n) => values.number(Field::SessionExpiry, Some(n)),
            Property::ReceiveMaximum(n) => values.number(Field::ReceiveMaximum, Some(n.get())),
            Property::MaximumPacketSize(n) => {
                values.number(Field::MaximumPacketSize, Some(n.get()))
            }
            _ => unreachable!("no stream holds this property"),
        }
    }
}

/// Frames that own their bytes.
#[derive(Default)]
pub struct Owned<B>(B);

impl<const LEVEL: u8> Decoder for Owned<Borrowed<LEVEL>> {
    const NAME: &str = "mqtt-machine";
    type Packet<'a> = Frame;

    fn decode<'a>(
        &mut self,
        input: &'a mut BytesMut,
        mut each: impl FnMut(&Self::Packet<'a>),
    ) -> usize {
        loop {
            match &self.0.0.decode_frame(input) {
                Ok(Some(frame)) => each(frame),
                Ok(None) => return 0,
                Err(error) => panic!("{error}"),
            }
        }
    }

    fn read(frame: &Frame, values: &mut impl Values) {
        Borrowed::<LEVEL>::read(&frame.packet(), values);
    }
}

/// What our encoder starts from. Peers always start from a finished packet.
#[derive(Clone, Copy)]
pub enum Source {
    /// Decoded packets.
    Packets,
    /// Packets whose filters are a slice, and whose properties are yet to be checked and built
    /// from strings and numbers.
    Values,
}

/// What our encoder writes into.
#[derive(Clone, Copy, FromArgValue)]
pub enum Target {
    Slice,
    Vec,
    #[argh(name = "bytes-mut")]
    BytesMut,
}

trait Write {
    fn write(packet: &Packet<'_>, version: Version, out: &mut Output) -> Result<(), Error>;
}

macro_rules! writers {
    ($($name:ident: |$packet:ident, $version:ident, $out:ident| $write:expr;)*) => {$(
        struct $name;

        impl Write for $name {
            #[inline(always)]
            fn write($packet: &Packet<'_>, $version: Version, $out: &mut Output) -> Result<(), Error> {
                $write;
                Ok(())
            }
        }
    )*};
}

writers! {
    ToSlice: |packet, version, out| out.filled += packet.encode(version, &mut out.fixed[out.filled..])?;
    ToVec: |packet, version, out| packet.append_to(version, &mut out.vec)?;
    ToBytesMut: |packet, version, out| packet.append_to(version, &mut out.growing)?;
    Vectored: |packet, version, out| {
        let payload = packet.encode_vectored(version, &mut out.vec)?;
        out.hand_over(payload);
    };
}

impl<const LEVEL: u8> Borrowed<LEVEL> {
    pub fn encoding(stream: &Stream, source: Source, target: Target) -> Entrant<'_> {
        match target {
            Target::Slice => Self::enter::<ToSlice>(stream, source),
            Target::Vec => Self::enter::<ToVec>(stream, source),
            Target::BytesMut => Self::enter::<ToBytesMut>(stream, source),
        }
    }

    pub fn encoding_vectored(stream: &Stream) -> Entrant<'_> {
        Self::enter::<Vectored>(stream, Source::Packets)
    }

    fn enter<W: Write>(stream: &Stream, source: Source) -> Entrant<'_> {
        lap::encoding::<Self>(Self::NAME, stream, false, move |out| {
            let version = Self::version();
            let (mut input, mut packets) = (BytesMut::from(&stream.bytes[..]), Vec::new());
            Self::default().decode(&mut input, |packet| packets.push(*packet));
            if let Source::Packets = source {
                return timed(|| {
                    packets.iter().for_each(|packet| W::write(packet, version, out).unwrap())
                });
            }
            let parts: Vec<_> = packets.iter().map(Parts::of).collect();
            for (packet, parts) in iter::zip(&mut packets, &parts) {
                if let Packet::Subscribe(subscribe) = packet {
                    *subscribe = Subscribe::new(subscribe.id, &parts.subscriptions);
                }
            }
            let mut buffer = PropertiesBuf::new([0; 2048]);
            timed(|| {
                for (packet, parts) in iter::zip(&packets, &parts) {
                    let built;
                    let packet = match packet {
                        Packet::Publish(p) if !p.properties.is_empty() => {
                            built = Publish { properties: parts.build(&mut buffer).unwrap(), ..*p }
                                .into();
                            &built
                        }
                        Packet::Connect(p) if !p.properties.is_empty() => {
                            built = Connect { properties: parts.build(&mut buffer).unwrap(), ..*p }
                                .into();
                            &built
                        }
                        whole => whole,
                    };
                    W::write(packet, version, out).unwrap();
                }
            })
        })
    }
}

/// A packet's filters and properties as an application holds them, laid out as the peers do.
struct Parts<'a> {
    subscriptions: Vec<Subscription<'a>>,
    message_expiry: Option<u32>,
    topic_alias: Option<u16>,
    content_type: Option<&'a str>,
    response_topic: Option<&'a str>,
    correlation_data: Option<&'a [u8]>,
    session_expiry: Option<u32>,
    receive_maximum: Option<u16>,
    maximum_packet_size: Option<u32>,
    user: Vec<(&'a str, &'a str)>,
}

impl<'a> Parts<'a> {
    fn of(packet: &Packet<'a>) -> Self {
        let all = packet.properties();
        Self {
            subscriptions: match packet {
                Packet::Subscribe(subscribe) => subscribe.subscriptions.iter().collect(),
                _ => Vec::new(),
            },
            message_expiry: all.message_expiry(),
            topic_alias: all.topic_alias().map(Into::into),
            content_type: all.content_type().map(|text| text.as_str()),
            response_topic: all.response_topic().map(|topic| topic.as_str()),
            correlation_data: all.correlation_data().map(|data| data.as_bytes()),
            session_expiry: all.session_expiry(),
            receive_maximum: all.receive_maximum().map(Into::into),
            maximum_packet_size: all.maximum_packet_size().map(Into::into),
            user: all
                .user_properties()
                .map(|(name, value)| (name.as_str(), value.as_str()))
                .collect(),
        }
    }

    #[inline(always)]
    fn build<'b>(
        &self,
        buffer: &'b mut PropertiesBuf<[u8; 2048]>,
    ) -> Result<Properties<'b>, Error> {
        macro_rules! set {
            ($($name:ident)*) => {$(
                if let Some(value) = self.$name {
                    buffer.$name(value)?;
                }
            )*};
        }
        buffer.clear();
        set!(message_expiry topic_alias content_type response_topic correlation_data);
        set!(session_expiry receive_maximum maximum_packet_size);
        for (name, value) in &self.user {
            buffer.user_property(name, value)?;
        }
        Ok(buffer.as_properties())
    }
}
