//! Topic levels in the form that the filter tree compares and hashes.

use alloc::boxed::Box;
use core::iter;

use crate::seed::{KeyedHash, ShortHash};
use crate::wire::scan::{self, Slash};

/// One level. Most are shorter than sixteen bytes, and are then wholly in `head`.
#[derive(Clone, Copy)]
pub(super) struct Step<'a> {
    /// The first sixteen bytes. Text has no zero byte, so the padding is unambiguous.
    head: u128,
    pub(super) bytes: &'a [u8],
}

impl Step<'_> {
    #[inline(always)]
    fn is_long(&self) -> bool {
        self.bytes.len() >= 16
    }

    #[inline(always)]
    pub(super) fn hash(&self, parent: ShortHash, hash: &KeyedHash) -> ShortHash {
        if self.is_long() {
            hash.of(parent.0, self.bytes)
        } else {
            hash.of_word(parent.0, self.head)
        }
    }
}

/// A [`Step`] that a node keeps.
#[derive(Clone, Default)]
pub(super) struct Label {
    head: [u8; 16],
    long: Option<Box<Long>>,
}

/// Boxed again for a thin pointer in every node.
#[derive(Clone)]
struct Long(Box<[u8]>);

impl Label {
    pub(super) fn of(step: Step<'_>) -> Self {
        Self {
            head: step.head.to_le_bytes(),
            long: step.is_long().then(|| Box::new(Long(step.bytes.into()))),
        }
    }

    #[inline(always)]
    pub(super) fn is(&self, step: Step<'_>) -> bool {
        u128::from_le_bytes(self.head) == step.head
            && self.long.as_ref().is_none_or(|long| *long.0 == *step.bytes)
    }
}

/// The level of `path` that starts at `start`, or `None` past the last. A short one takes no
/// branch on its length.
#[inline(always)]
fn step_at(path: &[u8], start: usize) -> Option<Step<'_>> {
    let rest = path.get(start..)?;
    let window = match path.len().checked_sub(16) {
        Some(last) => {
            let from = start.min(last);
            u128::from_le_bytes(*path[from..].first_chunk()?)
                .unbounded_shr(8 * (start - from) as u32)
        }
        None => u128::from_le_bytes(scan::padded(rest)),
    };
    let len = scan::find_in::<Slash>(window.to_le_bytes()).min(rest.len());
    if len == 16 {
        let len = scan::find::<Slash>(rest).unwrap_or(rest.len());
        return Some(Step { head: window, bytes: &rest[..len] });
    }
    Some(Step { head: window & ((1 << (8 * len)) - 1), bytes: &rest[..len] })
}

#[inline(always)]
pub(super) fn steps(path: &[u8]) -> impl Iterator<Item = Step<'_>> {
    let mut start = 0;
    iter::from_fn(move || {
        let step = step_at(path, start)?;
        start += step.bytes.len() + 1;
        Some(step)
    })
}
