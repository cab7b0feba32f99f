//! The broker from small to very large: `cargo bench --bench scale [-- PART_OF_A_ROW_NAME...]`.
//!
//! Each line has a row's name, a size, a figure and its unit, with tabs between them. Times are
//! this thread's CPU time, the least of several rounds. They include the clients' side of each
//! exchange, which is to encode what they send.

mod awkward;
mod durability;
mod memory;
mod operations;
#[path = "../../tests/support/rig/mod.rs"]
mod rig;

use cpu_time::ThreadTime;

struct Row {
    name: &'static str,
    unit: &'static str,
    sizes: &'static [usize],
    rounds: usize,
    /// Sets up, measures and checks one round at one size.
    round: fn(usize) -> f64,
}

fn main() {
    let wanted: Vec<_> = std::env::args().skip(1).filter(|it| !it.starts_with('-')).collect();
    // `cargo test --benches` only checks that each row works.
    let largest = if std::env::args().any(|it| it == "--bench") { usize::MAX } else { 1_000 };
    let rows = [memory::ROWS, operations::ROWS, awkward::ROWS, durability::ROWS];
    for Row { name, unit, sizes, rounds, round } in rows.into_iter().flatten() {
        if wanted.is_empty() || wanted.iter().any(|part| name.contains(part)) {
            for size in sizes.iter().map(|&size| size.min(largest)) {
                let least = (0..*rounds).map(|_| round(size)).fold(f64::INFINITY, f64::min);
                println!("{name}\t{size}\t{least:.1}\t{unit}");
            }
        }
    }
}

/// The nanoseconds that `work` takes for each of the `count` things that it does.
fn time_each(count: usize, work: impl FnOnce()) -> f64 {
    let start = ThreadTime::now();
    work();
    start.elapsed().as_nanos() as f64 / count as f64
}
