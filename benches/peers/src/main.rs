//! Races mqtt-machine against other Rust MQTT crates. `docs/performance.md` has the method.

mod codec;
mod machines;
mod race;
mod workload;

use std::process::ExitCode;

use argh::FromArgs;

/// Race mqtt-machine against other Rust MQTT crates.
#[derive(FromArgs)]
struct Arguments {
    #[argh(subcommand)]
    command: Command,
}

#[derive(FromArgs)]
#[argh(subcommand)]
enum Command {
    Codec(codec::Options),
    Machines(machines::Options),
}

fn main() -> ExitCode {
    let Arguments { command } = argh::from_env();
    let outcome = match command {
        Command::Codec(options) => codec::run(&options),
        Command::Machines(options) => machines::run(&options),
    };
    if let Err(problem) = outcome {
        eprintln!("{problem}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}
