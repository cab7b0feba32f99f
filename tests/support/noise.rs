//! Seeded random bytes, for the drivers that the fuzz targets share.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::TestRunner;

use crate::seeded::seeded;

/// Runs `check` on this many inputs. A failure is shrunk, and repeats.
pub(crate) fn on_noise(cases: u32, check: fn(&[u8])) {
    let outcome = TestRunner::new(seeded(cases)).run(&vec(any::<u128>(), 0..64), |words| {
        check(&words.into_iter().flat_map(u128::to_le_bytes).collect::<Vec<_>>());
        Ok(())
    });
    outcome.unwrap();
}
