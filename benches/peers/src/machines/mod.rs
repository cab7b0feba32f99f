//! The `machines` command: sessions and filter matching.

mod matching;
mod ours;
mod protocol_core;
mod rumqttc;
mod session;

use argh::FromArgs;

use crate::race::Standings;

/// Race the sessions and the filter trees. Prints: name, our ns, fastest peer, its ns, ratio.
#[derive(FromArgs)]
#[argh(subcommand, name = "machines")]
pub struct Options {
    /// the rows to run (default: all)
    #[argh(positional)]
    rows: Vec<String>,
    /// the seed of the messages and filters (default: 1)
    #[argh(option, default = "1")]
    seed: u64,
    /// how many rounds each library's best is taken from (default: 21)
    #[argh(option, default = "21")]
    rounds: u32,
    /// how many topics a session's messages share (default: each has its own)
    #[argh(option)]
    topics: Option<std::num::NonZeroUsize>,
    /// print every peer, not only the fastest
    #[argh(switch)]
    peers: bool,
}

type Row = (&'static str, fn(&Options) -> Standings);

const ROWS: &[Row] = &[
    ("session-qos0", |options| session::run(0, options)),
    ("session-qos1", |options| session::run(1, options)),
    ("session-qos2", |options| session::run(2, options)),
    ("match-1k", |options| matching::run(1_000, options)),
    ("match-100k", |options| matching::run(100_000, options)),
];

pub fn run(options: &Options) -> Result<(), String> {
    if let Some(unknown) = options.rows.iter().find(|name| ROWS.iter().all(|row| row.0 != *name)) {
        return Err(format!("there is no row {unknown:?}"));
    }
    for (name, race) in ROWS {
        if options.rows.is_empty() || options.rows.iter().any(|wanted| wanted == name) {
            race(options).print(name, if options.peers { usize::MAX } else { 1 });
        }
    }
    Ok(())
}
