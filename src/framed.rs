//! A codec for `tokio_util`'s `Framed`, `FramedRead` and `FramedWrite`.
//!
//! ```
//! use mqtt_machine::Decoder;
//! use mqtt_machine::framed::Codec;
//! use tokio_util::codec::Framed;
//!
//! # let (socket, _) = tokio::io::duplex(64);
//! let codec = Codec::new(Decoder::detect().with_max_packet_size(1 << 20));
//! let frames = Framed::new(socket, codec);
//! ```

use std::io;

use bytes::BytesMut;
use tokio_util::codec;

use crate::packet::{Decoder, Frame, Packet};
use crate::wire::{Error, Version};

/// Reads [`Frame`]s, and writes those or [`Packet`]s.
///
/// The read buffer grows with the bytes that arrive, never by the length that a peer claims.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Codec(Decoder);

/// Why a [`Codec`] cannot read or write.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum CodecError {
    /// The transport failed.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// A packet breaks a rule or the size limit.
    #[error(transparent)]
    Packet(#[from] Error),
    /// The stream ended inside a packet.
    #[error("the stream ended after byte {received} of a packet, at least {missing} short")]
    #[non_exhaustive]
    CutOff {
        /// The bytes of it that came.
        received: usize,
        /// The fewest that did not.
        missing: usize,
    },
    /// There was a packet to write before any CONNECT had named the version.
    #[error("no CONNECT has named the version to write in")]
    UnknownVersion,
}

impl Codec {
    /// A codec with this decoder's version, and its size limit for reading.
    ///
    /// With [`Decoder::detect`], the version is that of the first CONNECT read or written.
    pub const fn new(decoder: Decoder) -> Self {
        Self(decoder)
    }

    /// The version, once it is known.
    pub const fn version(&self) -> Option<Version> {
        self.0.version()
    }
}

impl codec::Decoder for Codec {
    type Item = Frame;
    type Error = CodecError;

    fn decode(&mut self, buffer: &mut BytesMut) -> Result<Option<Frame>, CodecError> {
        Ok(self.0.decode_frame(buffer)?)
    }

    fn decode_eof(&mut self, buffer: &mut BytesMut) -> Result<Option<Frame>, CodecError> {
        match self.decode(buffer)? {
            None if !buffer.is_empty() => {
                Err(CodecError::CutOff { received: buffer.len(), missing: self.0.missing(buffer) })
            }
            frame => Ok(frame),
        }
    }
}

impl codec::Encoder<Packet<'_>> for Codec {
    type Error = CodecError;

    fn encode(&mut self, packet: Packet<'_>, buffer: &mut BytesMut) -> Result<(), CodecError> {
        let version = match (self.version(), &packet) {
            (Some(version), _) => version,
            (None, Packet::Connect(connect)) => connect.version,
            (None, _) => return Err(CodecError::UnknownVersion),
        };
        packet.append_to(version, buffer)?;
        self.0 = self.0.with_version(version);
        Ok(())
    }
}

/// A frame in the codec's version goes out byte for byte. Any other is encoded again.
impl codec::Encoder<Frame> for Codec {
    type Error = CodecError;

    fn encode(&mut self, frame: Frame, buffer: &mut BytesMut) -> Result<(), CodecError> {
        if self.version() != Some(frame.version()) {
            return self.encode(frame.packet(), buffer);
        }
        buffer.extend_from_slice(frame.bytes());
        Ok(())
    }
}
