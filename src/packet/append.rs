use super::Packet;
use crate::wire::{Error, Version};

impl Packet<'_> {
    /// Like [`encode_to`](Self::encode_to), and quicker for small packets, which it writes in
    /// place. It may reserve up to 256 bytes more than it uses.
    ///
    /// # Errors
    /// As [`encoded_len`](Self::encoded_len). Nothing is appended then.
    #[inline(always)]
    pub fn append_to(&self, version: Version, buffer: &mut impl Growable) -> Result<usize, Error> {
        let start = buffer.as_mut().len();
        // Growing by a fixed size takes no call.
        match self {
            Self::Publish(_) | Self::Connect(_) | Self::Subscribe(_) => buffer.grow(&[0; 256]),
            _ => buffer.grow(&[0; 16]),
        }
        let written = self.encode(version, &mut buffer.as_mut()[start..]);
        buffer.cut(start + written.unwrap_or(0));
        written.or_else(|_| append_large(*self, version, buffer))
    }
}

#[inline(never)]
fn append_large(
    packet: Packet<'_>,
    version: Version,
    buffer: &mut impl Growable,
) -> Result<usize, Error> {
    packet.encode_to(version, buffer)
}

/// A buffer that always has room, so that writing to it cannot fail: `Vec<u8>` or `BytesMut`.
pub trait Growable: sealed::Growable {}

impl<B: sealed::Growable> Growable for B {}

mod sealed {
    pub trait Growable: bytes::BufMut + AsMut<[u8]> {
        fn grow(&mut self, bytes: &[u8]);
        fn cut(&mut self, len: usize);
    }

    macro_rules! growable {
        ($($type:ty),*) => {$(
            impl Growable for $type {
                #[inline(always)]
                fn grow(&mut self, bytes: &[u8]) {
                    self.extend_from_slice(bytes);
                }

                #[inline(always)]
                fn cut(&mut self, len: usize) {
                    self.truncate(len);
                }
            }
        )*};
    }

    growable!(alloc::vec::Vec<u8>, bytes::BytesMut);
}
