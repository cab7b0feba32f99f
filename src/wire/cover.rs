//! Covers a short run of bytes with a fixed number of overlapping chunks.
//!
//! Lengths vary from packet to packet, so a loop over the bytes, or `memcpy`, mispredicts a branch
//! about once for each field. That costs more than going over some of the bytes twice.

/// Where chunk `index` of `count` starts, when they are spread evenly from 0 to `last`.
#[inline(always)]
pub(super) const fn start(index: usize, count: usize, last: usize) -> usize {
    index * last / (count - 1)
}

/// Where the last chunk starts, if `COUNT` chunks of `WIDTH` bytes fit in `len` and cover it.
#[inline(always)]
pub(super) fn last_start<const WIDTH: usize, const COUNT: usize>(len: usize) -> Option<usize> {
    (WIDTH..=WIDTH * COUNT).contains(&len).then(|| len - WIDTH)
}

/// Copies between slices of one length, with no branch on that length if the chunks cover it.
#[inline(always)]
pub(super) fn copy<const WIDTH: usize, const COUNT: usize>(from: &[u8], to: &mut [u8]) {
    let Some(last) = last_start::<WIDTH, COUNT>(from.len()) else {
        return to.copy_from_slice(from);
    };
    for index in 0..COUNT {
        let at = start(index, COUNT, last);
        to[at..at + WIDTH].copy_from_slice(&from[at..at + WIDTH]);
    }
}
