use super::{MAX_PACKET_SIZE, Packet};
use crate::wire::{Counter, Error, ErrorKind, PacketType, Sink, VarInt, Version, Writer};

/// What follows a packet's fixed header.
pub(super) trait Body {
    /// The bits of the first byte that vary.
    #[inline(always)]
    fn flags(&self) -> u8 {
        0
    }

    /// Refuses what the decoder would, and what `version` cannot carry.
    fn check(&self, packet: PacketType, version: Version) -> Result<(), Error>;

    /// Writes everything before the [`payload`](Self::payload).
    fn write(&self, version: Version, sink: &mut impl Sink);

    #[inline(always)]
    fn payload(&self) -> Option<&[u8]> {
        None
    }
}

/// The body of a ping.
impl Body for () {
    fn check(&self, _: PacketType, _: Version) -> Result<(), Error> {
        Ok(())
    }

    fn write(&self, _: Version, _: &mut impl Sink) {}
}

/// A body that passed its checks, and its size.
struct Measured<'b, B> {
    body: &'b B,
    packet: PacketType,
    version: Version,
    remaining: usize,
}

impl<'b, B: Body> Measured<'b, B> {
    #[inline(always)]
    fn new(body: &'b B, packet: PacketType, version: Version) -> Result<Self, Error> {
        body.check(packet, version)?;
        let mut size = Counter(body.payload().map_or(0, <[u8]>::len));
        body.write(version, &mut size);
        if size.0 > VarInt::MAX.get() as usize {
            return Err(ErrorKind::too_large(size.0.saturating_add(5), MAX_PACKET_SIZE).into());
        }
        Ok(Self { body, packet, version, remaining: size.0 })
    }

    #[inline(always)]
    fn len(&self) -> usize {
        1 + VarInt::width(self.remaining) + self.remaining
    }

    #[inline(always)]
    fn write_head(&self, sink: &mut impl Sink) {
        sink.u8(self.packet.first_byte() | self.body.flags());
        sink.varint(self.remaining);
        self.body.write(self.version, sink);
    }

    #[inline(always)]
    fn write(&self, sink: &mut impl Sink) {
        self.write_head(sink);
        if let Some(payload) = self.body.payload() {
            sink.block(payload);
        }
    }
}

/// What to do with a measured packet. It gives the packet's size.
trait Target {
    fn take(self, packet: Measured<'_, impl Body>) -> Result<usize, ErrorKind>;
}

struct SizeOnly;

impl Target for SizeOnly {
    #[inline(always)]
    fn take(self, packet: Measured<'_, impl Body>) -> Result<usize, ErrorKind> {
        Ok(packet.len())
    }
}

impl Target for &mut [u8] {
    #[inline(always)]
    fn take(self, packet: Measured<'_, impl Body>) -> Result<usize, ErrorKind> {
        let len = packet.len();
        packet
            .write(&mut Writer(self.get_mut(..len).ok_or(ErrorKind::BufferTooSmall(len as u32))?));
        Ok(len)
    }
}

#[cfg(feature = "alloc")]
struct Append<'b, B> {
    buffer: &'b mut B,
    /// How much of a payload to leave out: all of it, or none.
    omit: usize,
}

#[cfg(feature = "alloc")]
impl<B: bytes::BufMut> Target for Append<'_, B> {
    #[inline(always)]
    fn take(self, packet: Measured<'_, impl Body>) -> Result<usize, ErrorKind> {
        let needed = packet.len() - self.omit;
        if self.buffer.remaining_mut() < needed {
            return Err(ErrorKind::BufferTooSmall(needed as u32));
        }
        let mut sink = crate::wire::Appender(self.buffer);
        match self.omit {
            0 => packet.write(&mut sink),
            _ => packet.write_head(&mut sink),
        }
        Ok(packet.len())
    }
}

#[inline(always)]
fn emit(
    body: &impl Body,
    packet: PacketType,
    version: Version,
    target: impl Target,
) -> Result<usize, Error> {
    let result = match Measured::new(body, packet, version) {
        Ok(measured) => target.take(measured).map_err(Error::new),
        Err(error) => Err(error),
    };
    result.map_err(|error| error.in_packet(Some(packet), Some(version)))
}

impl<'a> Packet<'a> {
    /// The number of bytes that encoding writes.
    ///
    /// # Errors
    /// If the packet is one that the decoder would refuse, has content that `version` cannot
    /// carry, or is larger than [`MAX_PACKET_SIZE`].
    #[inline]
    pub fn encoded_len(&self, version: Version) -> Result<usize, Error> {
        self.emit(version, SizeOnly)
    }

    /// Writes the packet at the start of `buffer` and returns its length.
    ///
    /// # Errors
    /// As [`encoded_len`](Self::encoded_len), or [`ErrorKind::BufferTooSmall`]. Nothing is
    /// written then.
    #[inline]
    pub fn encode(&self, version: Version, buffer: &mut [u8]) -> Result<usize, Error> {
        self.emit(version, buffer)
    }

    /// Appends the packet to a `Vec<u8>`, a `BytesMut` or another buffer, and returns its length.
    ///
    /// # Errors
    /// As [`encode`](Self::encode).
    #[cfg(feature = "alloc")]
    #[inline]
    pub fn encode_to(
        &self,
        version: Version,
        buffer: &mut impl bytes::BufMut,
    ) -> Result<usize, Error> {
        self.emit(version, Append { buffer, omit: 0 })
    }

    /// Appends all but a PUBLISH's payload to `head` and returns that payload, uncopied, to be
    /// sent next. Any other packet is appended whole, and the slice is empty.
    ///
    /// # Errors
    /// As [`encode`](Self::encode).
    #[cfg(feature = "alloc")]
    #[inline]
    pub fn encode_vectored(
        &self,
        version: Version,
        head: &mut impl bytes::BufMut,
    ) -> Result<&'a [u8], Error> {
        let payload = match self {
            Self::Publish(publish) => publish.payload,
            _ => &[],
        };
        self.emit(version, Append { buffer: head, omit: payload.len() })?;
        Ok(payload)
    }

    #[inline(always)]
    fn emit(&self, version: Version, target: impl Target) -> Result<usize, Error> {
        match self {
            Self::Publish(publish) => emit(publish, PacketType::Publish, version, target),
            Self::PubAck(ack) | Self::PubRec(ack) | Self::PubRel(ack) | Self::PubComp(ack) => {
                emit(ack, self.packet_type(), version, target)
            }
            _ => self.emit_rare(version, target),
        }
    }

    /// Out of line, so that a caller's loop holds only messages and their acks.
    #[inline(never)]
    fn emit_rare(&self, version: Version, target: impl Target) -> Result<usize, Error> {
        let packet = self.packet_type();
        match self {
            Self::Connect(body) => emit(body, packet, version, target),
            Self::ConnAck(body) => emit(body, packet, version, target),
            Self::Subscribe(body) => emit(body, packet, version, target),
            Self::Unsubscribe(body) => emit(body, packet, version, target),
            Self::SubAck(body) | Self::UnsubAck(body) => emit(body, packet, version, target),
            Self::Disconnect(body) => emit(body, packet, version, target),
            Self::Auth(body) => emit(body, packet, version, target),
            _ => emit(&(), packet, version, target),
        }
    }
}
