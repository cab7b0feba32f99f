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

    #[inline(always)]
    pub(super) fn run<'a, M: Mode<'a>>(&mut self, input: &mut &'a [u8], mode: M) -> Decoded<'a> {
        match input.first() {
            Some(0x30..0x40) => self.take(
                input,
                mode,
                #[inline(always)]
                |header, reader, _| Ok(Packet::Publish(Publish::read(header.first, reader)?)),
            ),
            Some(0x40..0x80) => self.take(
                input,
                mode,
                #[inline(always)]
                |header, reader, _| {
                    Ok(Packet::ack(header.packet, Ack::read(header.packet, reader)?))
                },
            ),
            _ => {
                // Lending copies lets the caller's own stay in registers.
                let (mut decoder, mut unread) = (*self, *input);
                let decoded = match unread.first() {
                    Some(0x10) => decoder.take_connect(&mut unread, mode),
                    _ => decoder.take_rare(&mut unread, mode),
                };
                (*self, *input) = (decoder, unread);
                decoded
            }
        }
    }

    #[inline(never)]
    fn take_connect<'a, M: Mode<'a>>(&mut self, input: &mut &'a [u8], mode: M) -> Decoded<'a> {
        self.take(
            input,
            mode,
            #[inline(always)]
            |header, reader, version| {
                let (named, bridge) = Connect::read_protocol(reader, *version)?;
                (reader.version, *version) = (named, Some(named));
                header.check_padding(*version)?;
                Ok(Packet::Connect(Connect::read(bridge, reader)?))
            },
        )
    }

    /// Out of line, so that a caller's loop holds only messages and their acks.
    #[inline(never)]
    fn take_rare<'a, M: Mode<'a>>(&mut self, input: &mut &'a [u8], mode: M) -> Decoded<'a> {
        self.take(
            input,
            mode,
            #[inline(always)]
            |Header { packet, .. }, reader, _| {
                Ok(match packet {
                    PacketType::ConnAck => Packet::ConnAck(ConnAck::read(reader)?),
                    PacketType::Subscribe => Packet::Subscribe(Subscribe::read(reader)?),
                    PacketType::SubAck => Packet::SubAck(SubAck::read(packet, reader)?),
                    PacketType::Unsubscribe => Packet::Unsubscribe(Unsubscribe::read(reader)?),
                    PacketType::UnsubAck => Packet::UnsubAck(SubAck::read(packet, reader)?),
                    PacketType::Disconnect => Packet::Disconnect(Disconnect::read(reader)?),
                    PacketType::Auth => Packet::Auth(Auth::read(reader)?),
                    PacketType::PingReq => Packet::PingReq,
                    _ => Packet::PingResp,
                })
            },
        )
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
        parse: impl FnOnce(
            Header,
            &mut Reader<'a, M>,
            &mut Option<Version>,
        ) -> Result<Packet<'a>, M::Error>,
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
