use super::{MAX_PACKET_SIZE, Packet, ack};
#[cfg(feature = "alloc")]
use crate::wire::Appender;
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
        let mut size = Counter(body.payload().map_or(0, <[u8]>::len) as u64);
        body.write(version, &mut size);
        let remaining = usize::try_from(size.0).unwrap_or(usize::MAX);
        if remaining > VarInt::MAX.get() as usize {
            return Err(ErrorKind::too_large(remaining.saturating_add(5), MAX_PACKET_SIZE).into());
        }
        Ok(Self { body, packet, version, remaining })
    }

    #[inline(always)]
    fn len(&self) -> usize {
        1 + VarInt::width(self.remaining) + self.remaining
    }

    #[inline(always)]
    fn write(&self, with_payload: bool, sink: &mut impl Sink) {
        sink.u8(self.packet.first_byte() | self.body.flags());
        sink.varint(self.remaining);
        self.body.write(self.version, sink);
        if with_payload && let Some(payload) = self.body.payload() {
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
        let room = self.get_mut(..len).ok_or(ErrorKind::BufferTooSmall(len as u32))?;
        packet.write(true, &mut Writer(room));
        Ok(len)
    }
}

#[cfg(feature = "alloc")]
struct Append<'b, B> {
    buffer: &'b mut B,
    with_payload: bool,
}

#[cfg(feature = "alloc")]
impl<B: bytes::BufMut> Target for Append<'_, B> {
    #[inline(always)]
    fn take(self, packet: Measured<'_, impl Body>) -> Result<usize, ErrorKind> {
        let len = packet.len();
        let payload_len = packet.body.payload().map_or(0, <[u8]>::len);
        let needed = if self.with_payload { len } else { len - payload_len };
        if self.buffer.remaining_mut() < needed {
            return Err(ErrorKind::BufferTooSmall(needed as u32));
        }
        // A `BufMut` takes bytes only through `memcpy`, so the fields are put together first.
        let mut stage = [0; 256];
        match stage.get_mut(..needed) {
            Some(stage) => {
                packet.write(self.with_payload, &mut Writer(stage));
                self.buffer.put_slice(stage);
            }
            None => append_large(packet, self),
        }
        Ok(len)
    }
}

#[cfg(feature = "alloc")]
#[inline(never)]
fn append_large(packet: Measured<'_, impl Body>, target: Append<'_, impl bytes::BufMut>) {
    packet.write(target.with_payload, &mut Appender(target.buffer));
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

/// A function for each kind of body, so that none pays for the registers of another.
#[inline(never)]
fn emit_apart(
    body: &impl Body,
    packet: PacketType,
    version: Version,
    target: impl Target,
) -> Result<usize, Error> {
    emit(body, packet, version, target)
}

impl<'a> Packet<'a> {
    /// The number of bytes that encoding writes.
    ///
    /// # Errors
    /// If the packet is one that the decoder would refuse, has content that `version` cannot
    /// carry, or is larger than [`MAX_PACKET_SIZE`].
    #[inline(always)]
    pub fn encoded_len(&self, version: Version) -> Result<usize, Error> {
        self.emit(version, SizeOnly)
    }

    /// Writes the packet at the start of `buffer` and returns its length.
    ///
    /// # Errors
    /// As [`encoded_len`](Self::encoded_len), or [`ErrorKind::BufferTooSmall`]. Nothing is
    /// written then.
    #[inline(always)]
    pub fn encode(&self, version: Version, buffer: &mut [u8]) -> Result<usize, Error> {
        self.emit(version, buffer)
    }

    /// Appends the packet to a `Vec<u8>`, a `BytesMut` or another buffer, and returns its length.
    ///
    /// # Errors
    /// As [`encode`](Self::encode).
    #[cfg(feature = "alloc")]
    #[inline(always)]
    pub fn encode_to(
        &self,
        version: Version,
        buffer: &mut impl bytes::BufMut,
    ) -> Result<usize, Error> {
        self.emit(version, Append { buffer, with_payload: true })
    }

    /// Appends all but a PUBLISH's payload to `head` and returns that payload, uncopied, to be
    /// sent next. Any other packet is appended whole, and the slice is empty.
    ///
    /// # Errors
    /// As [`encode`](Self::encode).
    #[cfg(feature = "alloc")]
    #[inline(always)]
    pub fn encode_vectored(
        &self,
        version: Version,
        head: &mut impl bytes::BufMut,
    ) -> Result<&'a [u8], Error> {
        let payload = match self {
            Self::Publish(publish) => publish.payload,
            _ => &[],
        };
        self.emit(version, Append { buffer: head, with_payload: false })?;
        Ok(payload)
    }

    /// Messages and plain acks are written in the caller's loop, and other packets out of line.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn emit(&self, version: Version, target: impl Target) -> Result<usize, Error> {
        let packet = self.packet_type();
        match self {
            Self::Publish(publish) => emit(publish, PacketType::Publish, version, target),
            Self::PubAck(ack) | Self::PubRec(ack) | Self::PubRel(ack) | Self::PubComp(ack) => {
                if ack::is_plain(ack.reason, ack.properties) {
                    emit(&ack.id, packet, version, target)
                } else {
                    emit_apart(ack, packet, version, target)
                }
            }
            Self::Connect(body) => emit_apart(body, packet, version, target),
            Self::ConnAck(body) => emit_apart(body, packet, version, target),
            Self::Subscribe(body) => emit_apart(body, packet, version, target),
            Self::Unsubscribe(body) => emit_apart(body, packet, version, target),
            Self::SubAck(body) | Self::UnsubAck(body) => emit_apart(body, packet, version, target),
            Self::Disconnect(body) => emit_apart(body, packet, version, target),
            Self::Auth(body) => emit_apart(body, packet, version, target),
            Self::PingReq | Self::PingResp => emit_apart(&(), packet, version, target),
        }
    }
}
