//! Covers a short run of bytes with a fixed number of overlapping chunks.
//!
//! Lengths vary from packet to packet, so a loop over the bytes, or `memcpy`, mispredicts a branch
//! about once for each field. That costs more than going over some of the bytes twice.

/// Where chunk `index` of `COUNT` starts, when they are spread evenly from 0 to `last`.
#[inline(always)]
pub(super) fn start<const COUNT: usize>(index: usize, last: usize) -> usize {
    let in_256ths = &const {
        let (mut all, mut index) = ([0; COUNT], 0);
        while index < COUNT {
            all[index] = (256 * index).div_ceil(COUNT - 1);
            index += 1;
        }
        all
    };
    let at = (last * in_256ths[index]) >> 8;
    // Spares the bounds checks that would follow.
    assert!(at <= last);
    at
}

/// Where the last chunk starts, if `COUNT` chunks of `WIDTH` bytes fit in `len` and cover it.
#[inline(always)]
pub(super) fn last_start<const WIDTH: usize, const COUNT: usize>(len: usize) -> Option<usize> {
    (WIDTH..=WIDTH * COUNT).contains(&len).then(|| len - WIDTH)
}

/// Copies between slices of one length, with no branch on that length if the chunks cover it.
#[inline(always)]
pub(super) fn copy<const WIDTH: usize, const COUNT: usize>(from: &[u8], to: &mut [u8]) {
    let copied = try_copy::<WIDTH, COUNT>(from, to) || (WIDTH > 4 && try_copy::<4, 4>(from, to));
    if !copied {
        to.copy_from_slice(from);
    }
}

#[inline(always)]
fn try_copy<const WIDTH: usize, const COUNT: usize>(from: &[u8], to: &mut [u8]) -> bool {
    let Some(last) = last_start::<WIDTH, COUNT>(from.len()) else { return false };
    for index in 0..COUNT {
        let at = start::<COUNT>(index, last);
        to[at..at + WIDTH].copy_from_slice(&from[at..at + WIDTH]);
    }
    true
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
