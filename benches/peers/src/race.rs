//! The timing harness: interleaved rounds, of which each entrant's fastest counts.

use std::time::{Duration, Instant};

/// One library's way of doing a piece of work.
pub struct Entrant<'a> {
    name: &'static str,
    lap: Box<dyn FnMut() -> Duration + 'a>,
}

impl<'a> Entrant<'a> {
    /// `lap` does the work once and returns the time that counts, as measured by [`timed`].
    pub fn new(name: &'static str, lap: impl FnMut() -> Duration + 'a) -> Self {
        Self { name, lap: Box::new(lap) }
    }
}

/// How long `work` takes.
#[inline(never)]
pub fn timed(work: impl FnOnce()) -> Duration {
    let start = Instant::now();
    work();
    start.elapsed()
}

/// Nanoseconds per operation.
pub struct Standings {
    pub ours: f64,
    /// Fastest first.
    pub peers: Vec<(&'static str, f64)>,
}

/// Runs every entrant once a round, so that all meet the same noise. The first entrant is ours,
/// and a lap does `operations` operations.
pub fn race(mut entrants: Vec<Entrant<'_>>, operations: usize, rounds: u32) -> Standings {
    let mut best = vec![Duration::MAX; entrants.len()];
    for _ in 0..rounds {
        for (entrant, best) in entrants.iter_mut().zip(&mut best) {
            *best = (entrant.lap)().min(*best);
        }
    }
    let nanos = |lap: &Duration| lap.as_nanos() as f64 / operations as f64;
    let names = entrants.iter().map(|entrant| entrant.name);
    let mut peers: Vec<_> = names.zip(best.iter().map(nanos)).skip(1).collect();
    peers.sort_by(|a, b| a.1.total_cmp(&b.1));
    Standings { ours: nanos(&best[0]), peers }
}

impl Standings {
    /// How many times longer the fastest peer takes.
    pub fn ratio(&self) -> f64 {
        self.peers[0].1 / self.ours
    }

    /// Prints `name, our ns, peer, its ns, ratio` for the `peers` fastest peers.
    pub fn print(&self, name: &str, peers: usize) {
        let ours = self.ours;
        for (peer, theirs) in self.peers.iter().take(peers) {
            println!("{name}\t{ours:.1}\t{peer}\t{theirs:.1}\t{:.2}", theirs / ours);
        }
    }
}
