//! Finds bytes of a class, sixteen at a time.

use wide::i8x16;

/// A set of byte values.
pub(crate) trait Class {
    /// All ones in each lane whose byte is in the set.
    fn lanes(bytes: i8x16) -> i8x16;
}

macro_rules! classes {
    ($($(#[$doc:meta])* $name:ident = |$bytes:ident| $lanes:expr;)*) => {$(
        $(#[$doc])*
        pub(crate) struct $name;

        $(#[$doc])*
        impl Class for $name {
            #[inline(always)]
            fn lanes($bytes: i8x16) -> i8x16 {
                $lanes
            }
        }
    )*};
}

classes! {
    /// The byte 0.
    Null = |bytes| is(bytes, 0);
    /// `/`.
    Slash = |bytes| is(bytes, b'/');
    /// `+` and `#`, which differ in one bit.
    Wildcard = |bytes| is(bytes | i8x16::splat(0x08), b'+');
    /// What text needs a closer look for: 0, and everything beyond ASCII.
    NotPlainText = |bytes| bytes.simd_lt(i8x16::splat(1));
    /// What a topic needs a closer look for.
    NotPlainTopic = |bytes| NotPlainText::lanes(bytes) | Wildcard::lanes(bytes);
    /// Control characters, and everything beyond ASCII.
    NotPrintableAscii = |bytes| bytes.simd_lt(i8x16::splat(0x20)) | is(bytes, 0x7F);
}

#[inline(always)]
fn is(bytes: i8x16, value: u8) -> i8x16 {
    bytes.simd_eq(i8x16::splat(value as i8))
}

/// One bit for each byte of `chunk` that is in the class.
#[inline(always)]
fn hits<C: Class>(chunk: &[u8; 16]) -> u32 {
    C::lanes(wide::bytemuck::cast(*chunk)).to_bitmask()
}

/// Whether the first `len` bytes of `window` are free of the class.
///
/// Lengths vary, so a loop over the field mispredicts its exit. Where the input goes on, this
/// looks at `CHUNKS` sixteens regardless, and ignores what it finds past `len`.
#[inline(always)]
pub(crate) fn is_free_of<C: Class, const CHUNKS: usize>(window: &[u8], len: usize) -> bool {
    match window.as_chunks().0.first_chunk::<CHUNKS>() {
        Some(chunks) if len <= 16 * CHUNKS => {
            let mut found = 0u128;
            for (index, chunk) in chunks.iter().enumerate() {
                found |= u128::from(hits::<C>(chunk)) << (16 * index);
            }
            found.trailing_zeros() as usize >= len
        }
        _ => find::<C>(window.get(..len).unwrap_or(window)).is_none(),
    }
}

/// The position of the first byte in the class.
#[inline]
pub(crate) fn find<C: Class>(bytes: &[u8]) -> Option<usize> {
    let (start, found) = match bytes.last_chunk() {
        Some(last) => {
            for (index, chunk) in bytes.as_chunks().0.iter().enumerate() {
                let found = hits::<C>(chunk);
                if found != 0 {
                    return Some(16 * index + found.trailing_zeros() as usize);
                }
            }
            (bytes.len() - 16, hits::<C>(last))
        }
        None => (0, hits::<C>(&padded(bytes))),
    };
    Some(start + found.trailing_zeros() as usize).filter(|&at| at < bytes.len())
}

/// Fewer than sixteen bytes, followed by zeros. Overlapping loads spare a call to `memcpy`.
#[inline]
fn padded(bytes: &[u8]) -> [u8; 16] {
    let len = bytes.len();
    let word = if let (Some(head), Some(tail)) = (bytes.first_chunk(), bytes.last_chunk()) {
        u128::from(u64::from_le_bytes(*head))
            | (u128::from(u64::from_le_bytes(*tail)) << (8 * (len - 8)))
    } else if let (Some(head), Some(tail)) = (bytes.first_chunk(), bytes.last_chunk()) {
        u128::from(
            u64::from(u32::from_le_bytes(*head))
                | (u64::from(u32::from_le_bytes(*tail)) << (8 * (len - 4))),
        )
    } else {
        bytes.iter().rev().fold(0, |word, &byte| (word << 8) | u128::from(byte))
    };
    word.to_le_bytes()
}
