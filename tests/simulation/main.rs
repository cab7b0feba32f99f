//! Clients and a broker on virtual time, under every fault, held against an independent model.
//!
//! `SEEDS=0..100000 cargo test --release --test simulation -- --nocapture` runs more seeds.

mod world;

use std::ops::Range;
use std::{env, panic};

use world::{Dice, Tally};

fn seeds() -> Range<u64> {
    let Ok(seeds) = env::var("SEEDS") else { return 0..200 };
    let range = seeds.split_once("..").and_then(|(a, b)| Some(a.parse().ok()?..b.parse().ok()?));
    range.expect("SEEDS is a range, such as 0..1000")
}

/// Tracing is slow, so only a run that failed is made again with it.
fn run(seed: u64) -> Tally {
    panic::catch_unwind(|| world::run(Dice::seeded(seed), false)).unwrap_or_else(|_| {
        let _ = panic::catch_unwind(|| world::run(Dice::seeded(seed), true));
        panic!("seed {seed} fails; repeat it with SEEDS={seed}..{}", seed + 1)
    })
}

#[test]
fn every_promise_holds_under_every_fault() {
    let (seeds, mut total) = (seeds(), Tally::default());
    seeds.clone().for_each(|seed| total.add(&run(seed)));
    println!("seeds {seeds:?} passed\n{total}");
    if seeds.count() >= 200 {
        assert_eq!(total.never_seen(), [], "the runs did not exercise everything");
    }
}

#[test]
fn a_seed_always_gives_the_same_run() {
    for seed in 0..5 {
        assert_eq!(run(seed), run(seed));
    }
    assert_ne!(run(0), run(1));
}
