use core::cell::RefCell;

use super::header::Header;
use super::{
    Ack, Auth, ConnAck, Connect, Disconnect, MAX_PACKET_SIZE, Packet, Publish, SubAck, Subscribe,
    Unsubscribe,
};
use crate::wire::{
    Annotating, Annotation, Checking, Error, ErrorKind, Field, Mode, PacketType, Reader, Screening,
    Value, Version,
};

type Decoded<'a> = Result<Option<Packet<'a>>, Error>;

/// Reads the body of one kind of packet. It may set the version, as CONNECT does.
trait Parse<'a, M: Mode<'a>>:
    FnOnce(Header, &mut Reader<'a, M>, &mut Option<Version>) -> Result<Packet<'a>, M::Error>
{
}

impl<'a, M: Mode<'a>, F> Parse<'a, M> for F where
    F: FnOnce(Header, &mut Reader<'a, M>, &mut Option<Version>) -> Result<Packet<'a>, M::Error>
{
}

/// Turns bytes into packets. It holds no bytes itself, only a version and a size limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Decoder {
    version: Option<Version>,
    max_packet_size: u32,
}

impl Decoder {
    /// A decoder for one version, with no size limit but the protocol's.
    pub const fn new(version: Version) -> Self {
        Self { version: Some(version), max_packet_size: MAX_PACKET_SIZE }
    }

    /// A decoder for a client's stream: it wants CONNECT first and takes the version from it.
    pub const fn detect() -> Self {
        Self { version: None, max_packet_size: MAX_PACKET_SIZE }
    }

    /// Refuses packets of more than `size` bytes, header included, from their header alone.
    #[must_use]
    pub const fn with_max_packet_size(self, size: u32) -> Self {
        Self { max_packet_size: size, ..self }
    }

    #[cfg(feature = "tokio-util")]
    pub(crate) const fn with_version(self, version: Version) -> Self {
        Self { version: Some(version), ..self }
    }

    /// The version, once it is known.
    pub const fn version(&self) -> Option<Version> {
        self.version
    }

    /// Takes the first packet from `input`, without copying or allocating.
    ///
    /// If the packet is incomplete the result is `None` and `input` stays as it is: call again
    /// when [more](Self::missing) has arrived.
    ///
    /// # Errors
    /// If the packet breaks a rule or the size limit. `input` stays as it is; a stream cannot be
    /// read past a bad packet.
    #[inline(always)]
    pub fn decode<'a>(&mut self, input: &mut &'a [u8]) -> Result<Option<Packet<'a>>, Error> {
        self.run(input, Screening)
    }

    /// Like [`decode`](Self::decode), and reports each field as it is read, up to any error.
    ///
    /// # Errors
    /// As [`decode`](Self::decode).
    pub fn decode_annotated<'a>(
        &mut self,
        input: &mut &'a [u8],
        annotate: impl FnMut(Annotation<'a>),
    ) -> Result<Option<Packet<'a>>, Error> {
        let annotate = RefCell::new(annotate);
        self.run(input, Annotating(&|annotation| annotate.borrow_mut()(annotation)))
    }

    /// How many more bytes the first packet of `input` needs.
    ///
    /// This is exact once the header is there, and a lower bound until then, so reading that many
    /// never reads into the next packet. It is 0 when [`decode`](Self::decode) has an answer.
    #[inline]
    pub fn missing(&self, input: &[u8]) -> usize {
        match self.header(input, Screening) {
            Ok(Some(header)) => header.size().saturating_sub(input.len()),
            Ok(None) if input.is_empty() => 2,
            Ok(None) => 1,
            Err(_) => 0,
        }
    }

    #[inline(always)]
    fn header<'a, M: Mode<'a>>(self, input: &[u8], mode: M) -> Result<Option<Header>, M::Error> {
        let note = |field, offset, len, value| mode.note(Annotation { field, offset, len, value });
        if let Some(&first) = input.first() {
            note(Field::FirstByte, 0, 1, Value::Number(first.into()));
        }
        let Some(header) = Header::read::<M::Error>(input, self.version)? else { return Ok(None) };
        note(Field::RemainingLength, 1, header.len - 1, Value::Length(header.remaining));
        header.check_padding(self.version)?;
        header.check_size(self.max_packet_size)?;
        Ok(Some(header))
    }

    /// Messages and their acks are read in the caller's loop, and other packets out of line. It is
    /// one `match` for all, so that a packet's type costs one mispredicted branch at most.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn run<'a, M: Mode<'a>>(&mut self, input: &mut &'a [u8], mode: M) -> Decoded<'a> {
        macro_rules! inline {
            (|$header:pat_param, $reader:pat_param| $packet:expr) => {
                self.take(
                    input,
                    mode,
                    #[inline(always)]
                    |$header, $reader, _| Ok($packet),
                )
            };
        }
        macro_rules! apart {
            (|$header:pat_param, $reader:pat_param, $version:pat_param| $packet:expr) => {{
                // Lending copies lets the caller's own stay in registers.
                let (mut decoder, mut unread) = (*self, *input);
                let decoded = decoder.take_apart(
                    &mut unread,
                    mode,
                    #[inline(always)]
                    |$header, $reader, $version| Ok($packet),
                );
                (*self, *input) = (decoder, unread);
                decoded
            }};
        }
        let Some(&first) = input.first() else { return Ok(None) };
        match first >> 4 {
            1 => apart!(|header, reader, version| {
                let (named, bridge) = Connect::read_protocol(reader, *version)?;
                (reader.version, *version) = (named, Some(named));
                header.check_padding(*version)?;
                Packet::Connect(Connect::read(bridge, reader)?)
            }),
            2 => apart!(|_, reader, _| Packet::ConnAck(ConnAck::read(reader)?)),
            3 => inline!(|header, reader| Packet::Publish(Publish::read(header.first, reader)?)),
            4..=7 => inline!(|header, reader| Packet::ack(
                header.packet,
                Ack::read(header.packet, reader)?
            )),
            8 => apart!(|_, reader, _| Packet::Subscribe(Subscribe::read(reader)?)),
            9 => apart!(|_, reader, _| Packet::SubAck(SubAck::read(PacketType::SubAck, reader)?)),
            10 => apart!(|_, reader, _| Packet::Unsubscribe(Unsubscribe::read(reader)?)),
            11 => {
                apart!(|_, reader, _| Packet::UnsubAck(SubAck::read(PacketType::UnsubAck, reader)?))
            }
            12 => apart!(|_, _, _| Packet::PingReq),
            13 => apart!(|_, _, _| Packet::PingResp),
            14 => apart!(|_, reader, _| Packet::Disconnect(Disconnect::read(reader)?)),
            // The header refuses type 0.
            _ => apart!(|_, reader, _| Packet::Auth(Auth::read(reader)?)),
        }
    }

    #[inline(never)]
    fn take_apart<'a, M: Mode<'a>>(
        &mut self,
        input: &mut &'a [u8],
        mode: M,
        parse: impl Parse<'a, M>,
    ) -> Decoded<'a> {
        self.take(input, mode, parse)
    }

    /// Cuts a frame and has `parse` read all of its body. That may name the version, which then
    /// holds for an error's rule too.
    ///
    /// A packet is large. With a copy of this for each kind, it is built where it is returned.
    #[inline(always)]
    fn take<'a, M: Mode<'a>>(
        &mut self,
        input: &mut &'a [u8],
        mode: M,
        parse: impl Parse<'a, M>,
    ) -> Decoded<'a> {
        let (mut decoder, bytes) = (*self, *input);
        let error = match self.header(bytes, mode) {
            Ok(Some(header)) => {
                let (Some(mut reader), Some(rest)) =
                    (self.body(header, bytes, mode), bytes.get(header.size()..))
                else {
                    return Ok(None);
                };
                match (parse(header, &mut reader, &mut decoder.version), reader.finish()) {
                    (Ok(packet), Ok(())) => {
                        (*self, *input) = (decoder, rest);
                        return Ok(Some(packet));
                    }
                    (Err(error), _) | (_, Err(error)) => error,
                }
            }
            Ok(None) => return Ok(None),
            Err(error) => error,
        };
        Err(decoder.explain(error.into(), bytes))
    }

    #[inline(always)]
    fn body<'a, M: Mode<'a>>(
        self,
        header: Header,
        input: &'a [u8],
        mode: M,
    ) -> Option<Reader<'a, M>> {
        Reader::new(input, header.len, header.remaining, self.version.unwrap_or(Version::V5), mode)
    }

    #[inline(never)]
    fn check(mut self, mut input: &[u8]) -> Result<(), Error> {
        self.run(&mut input, Checking).map(drop)
    }

    /// Finds the error if the mode kept none, and adds what the parser leaves out to stay quick.
    #[cold]
    #[inline(never)]
    fn explain(self, error: Option<Error>, input: &[u8]) -> Error {
        let Some(error) = error else {
            return self.check(input).expect_err("every mode makes the same checks");
        };
        let packet = input.first().and_then(|&first| PacketType::from_first_byte(first));
        let packet = packet.filter(|_| !matches!(error.kind(), ErrorKind::ReservedType(_)));
        let in_body = !matches!(
            error.field(),
            Some(Field::FirstByte | Field::RemainingLength | Field::ProtocolLevel)
        );
        error
            .in_packet(packet, self.version)
            .valid_as_v3_1_1(self.version == Some(Version::V5) && in_body && is_v3_1_1(input))
    }
}

fn is_v3_1_1(input: &[u8]) -> bool {
    let decoder = Decoder::new(Version::V3_1_1);
    match decoder.header(input, Checking) {
        // Its protocol level says 5.0, which is the one thing to overlook.
        Ok(Some(header)) if header.packet == PacketType::Connect => {
            let Some(reader) = &mut decoder.body(header, input, Checking) else { return false };
            Connect::read_protocol(reader, None).is_ok()
                && Connect::read(false, reader).is_ok()
                && reader.finish().is_ok()
        }
        _ => decoder.check(input).is_ok(),
    }
}
