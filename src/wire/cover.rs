//! Covers a short run of bytes with a fixed number of overlapping chunks.
//!
//! Lengths vary from packet to packet, so a loop over the bytes, or `memcpy`, mispredicts a branch
//! about once for each field. That costs more than going over some of the bytes twice.

use core::ops::Range;

/// A loop over some of the listed values. As a real loop it would stay one at `opt-level = "s"`,
/// and take three times as long.
macro_rules! unroll {
    (for $index:ident in 0..$count:tt [$($value:literal)*] $body:block) => {$(
        let $index: usize = $value;
        if $index < $count $body
    )*};
}

/// Chunks that leave no gap in a run of bytes: half from its front, and half up to its end.
#[derive(Clone, Copy)]
pub(super) struct Cover<const WIDTH: usize, const COUNT: usize> {
    /// From one chunk of a half to the next. With equal steps, one bounds check does for a half.
    step: usize,
    /// Where the second half starts.
    back: usize,
}

impl<const WIDTH: usize, const COUNT: usize> Cover<WIDTH, COUNT> {
    /// The least step that closes the gap between the halves, by where the last chunk starts.
    const STEPS: &[u8; 129] = &{
        let (mut steps, mut last) = ([0; 129], WIDTH);
        while last <= WIDTH * (COUNT - 1) {
            steps[last] = (last - WIDTH).div_ceil(COUNT - 2) as u8;
            last += 1;
        }
        steps
    };

    /// The cover of `len` bytes, if that is from `WIDTH` to `WIDTH * COUNT`.
    #[inline(always)]
    pub(super) fn of(len: usize) -> Option<Self> {
        let last = len.wrapping_sub(WIDTH);
        let step = usize::from(*Self::STEPS[..=WIDTH * (COUNT - 1)].get(last)?);
        Some(Self { step, back: last - (COUNT / 2 - 1) * step })
    }

    /// Shows `visit` each chunk with `extra` more bytes, and its index.
    #[inline(always)]
    pub(super) fn visit(self, bytes: &[u8], extra: usize, mut visit: impl FnMut(usize, &[u8])) {
        unroll!(for half in 0..2 [0 1] {
            let (range, count) = self.half(half);
            let bytes = &bytes[range.start..range.end + extra];
            unroll!(for index in 0..count [0 1 2 3 4] {
                let at = index * self.step;
                visit(half * COUNT.div_ceil(2) + index, &bytes[at..at + WIDTH + extra]);
            });
        });
    }

    #[inline(always)]
    fn copy(self, from: &[u8], to: &mut [u8]) {
        unroll!(for half in 0..2 [0 1] {
            let (range, count) = self.half(half);
            let (from, to) = (&from[range.clone()], &mut to[range]);
            unroll!(for index in 0..count [0 1 2 3 4] {
                let at = index * self.step;
                to[at..at + WIDTH].copy_from_slice(&from[at..at + WIDTH]);
            });
        });
    }

    /// The bytes of half 0 or 1, and how many chunks it has.
    #[inline(always)]
    fn half(self, half: usize) -> (Range<usize>, usize) {
        const { assert!(COUNT <= 10, "a half is unrolled five times") };
        let (start, count) = (half * self.back, (COUNT + 1 - half) / 2);
        (start..start + (count - 1) * self.step + WIDTH, count)
    }
}

/// Copies between slices of one length, with no branch on that length if the chunks cover it.
///
/// Like the scans, it is not inlined in a debug build, where each copy would take stack of its own.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) fn copy<const WIDTH: usize, const COUNT: usize>(from: &[u8], to: &mut [u8]) {
    if let Some(cover) = Cover::<WIDTH, COUNT>::of(from.len()) {
        cover.copy(from, to);
    } else if let Some(cover) = Cover::<4, 4>::of(from.len()) {
        cover.copy(from, to);
    } else {
        to.copy_from_slice(from);
    }
}

#[cfg(test)]
mod tests {
    fn copies_every_length<const WIDTH: usize, const COUNT: usize>() {
        let from: [u8; 200] = core::array::from_fn(|at| at as u8 + 1);
        for len in 0..=from.len() {
            let mut to = [0; 200];
            super::copy::<WIDTH, COUNT>(&from[..len], &mut to[..len]);
            assert_eq!(to[..len], from[..len]);
        }
    }

    #[test]
    fn chunks_leave_no_gap() {
        copies_every_length::<4, 8>();
        copies_every_length::<4, 4>();
        copies_every_length::<16, 5>();
        copies_every_length::<16, 9>();
    }
}
