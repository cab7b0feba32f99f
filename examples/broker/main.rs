//! A TCP broker for MQTT 3.1, 3.1.1 and 5.0, on one thread.
//!
//! ```text
//! cargo run --release --example broker -- --listen 127.0.0.1:1883 --store broker.redb
//! ```
//!
//! It prints its address on standard output and its log on standard error. Ctrl-C stops it once
//! its messages are delivered, and a second one at once. It has no passwords and no TLS.
//!
//! All of MQTT is in [`Broker`]. To see how one is driven, read `driver.rs`.

mod driver;
mod log;
mod options;
mod socket;
#[path = "../support/store.rs"]
mod store;

use std::error::Error;
use std::io::{self, Write};
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use clap::Parser;
use mio::net::TcpListener;
use mqtt_machine::{Broker, Instant, Seed};
use signal_hook::consts::{SIGINT, SIGTERM};

use driver::Driver;
use options::Options;
use store::Store;

fn main() -> ExitCode {
    let options = Options::parse().checked().unwrap_or_else(|error| error.exit());
    match run(&options) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn run(options: &Options) -> Result<(), Box<dyn Error>> {
    let listener = TcpListener::bind(options.listen)
        .map_err(|error| format!("cannot listen on {}: {error}", options.listen))?;
    let address = listener.local_addr()?;

    let (config, policy, seed) = (options.config(), options.policy(), Seed::random());
    let (store, broker) = match &options.store {
        None => (None, Broker::new(config, policy, seed)?),
        Some(path) => {
            let (store, broker) = Store::open(path, |saved, downtime| {
                Broker::restore(config, policy, seed, saved, Instant::now(), downtime)
            })?;
            (Some(store), broker)
        }
    };

    let interrupted = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register_conditional_default(signal, interrupted.clone())?;
        signal_hook::flag::register(signal, interrupted.clone())?;
    }

    let mut driver = Driver::new(broker, listener, store)?;
    writeln!(io::stdout(), "listening on {address}")?;
    while !interrupted.load(Ordering::Relaxed) {
        driver.turn()?;
    }
    Ok(driver.shut_down()?)
}
