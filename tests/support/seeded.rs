//! The settings of every property test.

use proptest::test_runner::{Config, RngSeed};

/// The same cases on every run, so that a failure repeats.
pub(crate) fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1883), failure_persistence: None, ..Config::default() }
}
