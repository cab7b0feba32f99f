use alloc::vec::Vec;
use core::fmt;

use bytes::{Bytes, BytesMut};

use super::{Decoder, Packet};
use crate::wire::{Error, Trusting, Version};

/// One valid packet that owns its bytes. It is cheap to clone and can cross a channel.
///
/// ```
/// use bytes::BytesMut;
/// use mqtt_machine::{Decoder, Packet, Version};
///
/// let mut buffer = BytesMut::from(&b"\xC0\x00\x30"[..]);
/// let frame = Decoder::new(Version::V5).decode_frame(&mut buffer)?.unwrap();
/// assert_eq!(frame.packet(), Packet::PingReq);
/// assert_eq!(buffer, b"\x30"[..]);
/// # Ok::<(), mqtt_machine::Error>(())
/// ```
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Frame {
    bytes: Bytes,
    version: Version,
}

impl Frame {
    /// Encodes a packet into a frame of its own.
    ///
    /// # Errors
    /// As [`Packet::encoded_len`].
    pub fn new(packet: &Packet<'_>, version: Version) -> Result<Self, Error> {
        let mut bytes = Vec::with_capacity(packet.encoded_len(version)?);
        packet.encode_to(version, &mut bytes)?;
        Ok(Self { bytes: bytes.into(), version })
    }

    /// The packet. This finds its fields again, but does not validate its text again.
    #[inline]
    pub fn packet(&self) -> Packet<'_> {
        match Decoder::new(self.version).run(&mut &self.bytes[..], Trusting) {
            Ok(Some(packet)) => packet,
            _ => unreachable!("a frame is only made of a valid packet"),
        }
    }

    /// The version that the bytes are in.
    #[inline]
    pub const fn version(&self) -> Version {
        self.version
    }

    /// The packet's bytes, ready to forward. `slice_ref` on them gives an owned payload.
    #[inline]
    pub const fn bytes(&self) -> &Bytes {
        &self.bytes
    }
}

impl Decoder {
    /// Like [`decode`](Self::decode), and cuts the packet out of `buffer` without copying it.
    ///
    /// The frame keeps the buffer's whole allocation alive.
    ///
    /// # Errors
    /// As [`decode`](Self::decode).
    #[inline(always)]
    pub fn decode_frame(&mut self, buffer: &mut BytesMut) -> Result<Option<Frame>, Error> {
        let mut rest = &buffer[..];
        let (Some(_), Some(version)) = (self.decode(&mut rest)?, self.version()) else {
            return Ok(None);
        };
        let len = buffer.len() - rest.len();
        Ok(Some(Frame { bytes: buffer.split_to(len).freeze(), version }))
    }
}

impl From<Frame> for Bytes {
    fn from(frame: Frame) -> Self {
        frame.bytes
    }
}

impl fmt::Debug for Frame {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Frame").field(&self.version).field(&self.packet()).finish()
    }
}

impl fmt::Display for Frame {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.packet().fmt(f)
    }
}
