use super::header::Header;
use super::{
    Ack, Auth, ConnAck, Connect, Disconnect, MAX_PACKET_SIZE, Packet, Publish, SubAck, Subscribe,
    Unsubscribe,
};
use crate::wire::{
    Annotating, Annotation, Checking, Error, ErrorKind, Field, Mode, PacketType, Reader, Value,
    Version,
};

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
    #[inline]
    pub fn decode<'a>(&mut self, input: &mut &'a [u8]) -> Result<Option<Packet<'a>>, Error> {
        self.run(input, Checking)
    }

    /// Like [`decode`](Self::decode), and reports each field as it is read, up to any error.
    ///
    /// # Errors
    /// As [`decode`](Self::decode).
    pub fn decode_annotated<'a>(
        &mut self,
        input: &mut &'a [u8],
        mut annotate: impl FnMut(Annotation<'a>),
    ) -> Result<Option<Packet<'a>>, Error> {
        self.run(input, Annotating(&mut annotate))
    }

    /// How many more bytes the first packet of `input` needs.
    ///
    /// This is exact once the header is there, and a lower bound until then, so reading that many
    /// never reads into the next packet. It is 0 when [`decode`](Self::decode) has an answer.
    #[inline]
    pub fn missing(&self, input: &[u8]) -> usize {
        match self.header(input, &mut Checking) {
            Ok(Some(header)) => header.size.saturating_sub(input.len()),
            Ok(None) if input.is_empty() => 2,
            Ok(None) => 1,
            Err(_) => 0,
        }
    }

    #[inline(always)]
    fn header<'a>(&self, input: &[u8], mode: &mut impl Mode<'a>) -> Result<Option<Header>, Error> {
        let mut note =
            |field, offset, len, value| mode.note(Annotation { field, offset, len, value });
        if let Some(&first) = input.first() {
            note(Field::FirstByte, 0, 1, Value::Number(first.into()));
        }
        let Some(header) = Header::read(input, self.version)? else { return Ok(None) };
        note(Field::RemainingLength, 1, header.len - 1, Value::Length(header.size - header.len));
        header.check_padding(input, self.version)?;
        header.check_size(self.max_packet_size)?;
        Ok(Some(header))
    }

    #[inline(always)]
    pub(super) fn run<'a>(
        &mut self,
        input: &mut &'a [u8],
        mut mode: impl Mode<'a>,
    ) -> Result<Option<Packet<'a>>, Error> {
        let bytes = *input;
        let header = match self.header(bytes, &mut mode) {
            Ok(Some(header)) => header,
            Ok(None) => return Ok(None),
            Err(error) => return Err(explain(error, bytes, self.version)),
        };
        let Some(rest) = bytes.get(header.size..) else { return Ok(None) };
        let mut version = self.version;
        match parse(header, bytes, &mut version, mode) {
            Ok(packet) => {
                (*input, self.version) = (rest, version);
                Ok(Some(packet))
            }
            Err(error) => Err(explain(error, bytes, version)),
        }
    }
}

/// Parses a whole frame. CONNECT sets `version` as soon as it has named it.
#[inline(always)]
fn parse<'a>(
    header: Header,
    input: &'a [u8],
    version: &mut Option<Version>,
    mode: impl Mode<'a>,
) -> Result<Packet<'a>, Error> {
    let mut reader =
        Reader::new(input, header.len, header.size, version.unwrap_or(Version::V5), mode);
    match header.packet {
        PacketType::Publish => Publish::read(header.first, &mut reader).map(Packet::Publish),
        PacketType::PubAck | PacketType::PubRec | PacketType::PubRel | PacketType::PubComp => {
            let ack = Ack::read(header.packet, &mut reader)?;
            reader.finish()?;
            Ok(Packet::ack(header.packet, ack))
        }
        _ => parse_rare(header, input, version, reader),
    }
}

/// Out of line, so that a caller's loop holds only messages and their acks.
#[inline(never)]
fn parse_rare<'a>(
    header: Header,
    input: &[u8],
    version: &mut Option<Version>,
    mut reader: Reader<'a, impl Mode<'a>>,
) -> Result<Packet<'a>, Error> {
    let reader = &mut reader;
    let packet = match header.packet {
        PacketType::Connect => {
            let (named, bridge) = Connect::read_protocol(reader, *version)?;
            (reader.version, *version) = (named, Some(named));
            header.check_padding(input, *version)?;
            Packet::Connect(Connect::read(bridge, reader)?)
        }
        PacketType::ConnAck => Packet::ConnAck(ConnAck::read(reader)?),
        PacketType::Subscribe => Packet::Subscribe(Subscribe::read(reader)?),
        PacketType::SubAck => Packet::SubAck(SubAck::read(header.packet, reader)?),
        PacketType::Unsubscribe => Packet::Unsubscribe(Unsubscribe::read(reader)?),
        PacketType::UnsubAck => Packet::UnsubAck(SubAck::read(header.packet, reader)?),
        PacketType::Disconnect => Packet::Disconnect(Disconnect::read(reader)?),
        PacketType::Auth => Packet::Auth(Auth::read(reader)?),
        PacketType::PingReq => Packet::PingReq,
        _ => Packet::PingResp,
    };
    reader.finish()?;
    Ok(packet)
}

/// Adds to an error what the parser leaves out to stay quick.
#[cold]
#[inline(never)]
fn explain(error: Error, input: &[u8], version: Option<Version>) -> Error {
    let packet = input.first().and_then(|&first| PacketType::from_first_byte(first));
    let packet = packet.filter(|_| !matches!(error.kind(), ErrorKind::ReservedType(_)));
    let in_body = !matches!(
        error.field(),
        Some(Field::FirstByte | Field::RemainingLength | Field::ProtocolLevel)
    );
    error
        .in_packet(packet, version)
        .valid_as_v3_1_1(version == Some(Version::V5) && in_body && is_v3_1_1(input))
}

fn is_v3_1_1(input: &[u8]) -> bool {
    let mut version = Some(Version::V3_1_1);
    let Ok(Some(header)) = Header::read(input, version) else { return false };
    if header.packet != PacketType::Connect {
        return parse(header, input, &mut version, Checking).is_ok();
    }
    let mut reader = Reader::new(input, header.len, header.size, Version::V3_1_1, Checking);
    Connect::read_protocol(&mut reader, None).is_ok()
        && Connect::read(false, &mut reader).is_ok()
        && reader.finish().is_ok()
}
