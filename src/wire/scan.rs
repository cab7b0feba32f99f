//! Finds bytes of a class, sixteen at a time.

use wide::bytemuck::cast;
use wide::i8x16;

use super::cover::Cover;

/// A set of byte values, or of pairs of neighbours.
pub(crate) trait Class {
    /// How many bytes past its start a member reaches: 0, or 1 for a pair.
    const REACH: usize;

    /// All ones in each lane where a member starts. `next` is [`REACH`](Self::REACH) bytes on.
    fn lanes(bytes: i8x16, next: i8x16) -> i8x16;
}

macro_rules! classes {
    ($($(#[$doc:meta])* $name:ident = |$bytes:ident $(, $next:ident)?| $lanes:expr;)*) => {$(
        $(#[$doc])*
        pub(crate) struct $name;

        $(#[$doc])*
        impl Class for $name {
            const REACH: usize = <[&str]>::len(&[$(stringify!($next))?]);

            #[inline(always)]
            fn lanes($bytes: i8x16, _next: i8x16) -> i8x16 {
                $(let $next = _next;)?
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
    /// `+` and `#`.
    Wildcard = |bytes| is_wildcard(bytes);
    /// Neighbours of which one is a wildcard that is not a whole level, or a `#` that is not last.
    MisplacedWildcard = |bytes, next| {
        (is_wildcard(next) & !is(bytes, b'/'))
            | (is(bytes, b'+') & !is(next, b'/'))
            | is(bytes, b'#')
    };
    /// What text needs a closer look for: 0, and everything beyond ASCII.
    NotPlainText = |bytes| bytes.simd_lt(i8x16::splat(1));
    /// What a topic needs a closer look for.
    NotPlainTopic = |bytes| bytes.simd_lt(i8x16::splat(1)) | is_wildcard(bytes);
    /// Wildcards, control characters, and everything beyond ASCII.
    #[cfg(feature = "alloc")]
    NotPrintableTopic = |bytes| NotPrintableAscii::lanes(bytes, bytes) | is_wildcard(bytes);
    /// Control characters, and everything beyond ASCII.
    NotPrintableAscii = |bytes| bytes.simd_lt(i8x16::splat(0x20)) | is(bytes, 0x7F);
}

#[inline(always)]
fn is(bytes: i8x16, value: u8) -> i8x16 {
    bytes.simd_eq(i8x16::splat(value as i8))
}

/// The two wildcards differ in one bit.
#[inline(always)]
fn is_wildcard(bytes: i8x16) -> i8x16 {
    is(bytes | i8x16::splat(0x08), b'+')
}

/// The members that start in the sixteen bytes from `at`, if the bytes to tell are there.
#[inline(always)]
fn members<C: Class>(bytes: &[u8], at: usize) -> Option<i8x16> {
    let bytes = bytes.get(at..at + 16 + C::REACH)?;
    Some(C::lanes(cast(*bytes.first_chunk::<16>()?), cast(*bytes.last_chunk::<16>()?)))
}

/// Whether `bytes` are free of the class. `window` starts with them, and may go on past them.
///
/// Up to `CHUNKS` sixteens, a [`Cover`] makes this take the same steps for every length.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn is_free_of<C: Class, const CHUNKS: usize>(bytes: &[u8], window: &[u8]) -> bool {
    let starts = bytes.len().wrapping_sub(C::REACH);
    if starts <= 16 * CHUNKS {
        // `saturating_sub`, in a form that the optimiser does not turn into a branch.
        let past = starts.wrapping_sub(16);
        let last = past & !(past >> 8) & 0xFF;
        if let Some(window) = window.get(..last + 16 + C::REACH)
            && let Some(cover) = Cover::<16, CHUNKS>::of(last + 16)
        {
            let mut found = i8x16::default();
            cover.visit(
                window,
                C::REACH,
                #[inline(always)]
                |_, chunk| found |= members::<C>(chunk, 0).unwrap_or(found),
            );
            return (found.to_bitmask() | 1 << 16).trailing_zeros() as usize >= starts - last;
        }
    }
    is_free_of_any_length::<C>(bytes)
}

/// Whether there are 4 to 32 bytes and none is in the class, for bytes with nothing after them.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn is_short_and_free_of<C: Class>(bytes: &[u8]) -> bool {
    const { assert!(C::REACH == 0) };
    let Some(cover) = Cover::<4, 8>::of(bytes.len()) else { return false };
    let mut words = [0; 8];
    cover.visit(
        bytes,
        0,
        #[inline(always)]
        |index, chunk| {
            words[index] = chunk.first_chunk().map_or(0, |word| u32::from_ne_bytes(*word));
        },
    );
    let [low, high] = cast(words);
    (C::lanes(low, low) | C::lanes(high, high)).none()
}

/// How many bytes at the front of `window` are known to be free of the class, up to 32.
#[inline(always)]
pub(crate) fn free_prefix<C: Class>(window: &[u8]) -> usize {
    match (members::<C>(window, 16), members::<C>(window, 0)) {
        (Some(high), Some(low)) => {
            (low.to_bitmask() | high.to_bitmask() << 16).trailing_zeros() as usize
        }
        _ => 0,
    }
}

/// Goes 64 bytes at a step, so that there are few exits to mispredict.
#[inline(never)]
fn is_free_of_any_length<C: Class>(bytes: &[u8]) -> bool {
    let is_free = |block: &[u8]| {
        let members = |at| members::<C>(block, at).unwrap_or_default();
        (members(0) | members(16) | members(32) | members(48)).none()
    };
    let Some(last) = bytes.len().checked_sub(64 + C::REACH) else {
        return find::<C>(bytes).is_none();
    };
    is_free(&bytes[last..]) && bytes.windows(64 + C::REACH).step_by(64).all(is_free)
}

/// Where the first member of the class is in sixteen bytes, or 16.
#[cfg(feature = "alloc")]
#[inline(always)]
pub(crate) fn find_in<C: Class>(chunk: [u8; 16]) -> usize {
    (C::lanes(cast(chunk), cast(chunk)).to_bitmask() | 1 << 16).trailing_zeros() as usize
}

/// Where the first member of the class starts.
#[inline(always)]
pub(crate) fn find<C: Class>(bytes: &[u8]) -> Option<usize> {
    let starts = bytes.len().checked_sub(C::REACH)?;
    let first = |at, found: i8x16| at + found.to_bitmask().trailing_zeros() as usize;
    let Some(last) = starts.checked_sub(16) else {
        let found = C::lanes(cast(padded(&bytes[..starts])), cast(padded(&bytes[C::REACH..])));
        return Some(first(0, found)).filter(|&at| at < starts);
    };
    let mut at = 0;
    loop {
        let found = members::<C>(bytes, at)?;
        if found.any() {
            return Some(first(at, found));
        } else if at == last {
            return None;
        }
        at = last.min(at + 16);
    }
}

/// Fewer than sixteen bytes, followed by zeros. Overlapping loads spare a call to `memcpy`.
#[inline]
pub(crate) fn padded(bytes: &[u8]) -> [u8; 16] {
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
