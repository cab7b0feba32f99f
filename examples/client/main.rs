//! An MQTT client on tokio, with TLS, that reconnects by itself and can keep its session in a file.
//!
//! ```text
//! cargo run --example client -- sub -t 'meter/#' -v
//! cargo run --example client -- pub -t meter/12 -m 42 -q 1
//! seq 1000 | cargo run --example client -- pub -t meter/12 -l -q 2 -i meter-12 --store meter.redb
//! cargo run --example client -- sub -t 'meter/#' -q 2 -i billing --store billing.redb
//! cargo run --example client -- stored --store billing.redb
//! ```
//!
//! To build your own, start with `driver.rs`, which runs one connection. `session.rs` adds
//! reconnecting and the store.

mod archive;
mod driver;
mod flags;
mod print;
mod publish;
mod retry;
mod server;
mod session;
#[path = "../support/store.rs"]
mod store;
mod subscribe;
mod trace;

use std::error::Error;
use std::{io, process};

use clap::Parser;
use mqtt_machine::QoS;
use tokio::signal::ctrl_c;

use flags::{Command, Flags};
use print::Format;
use session::Session;

type Result<T, E = Box<dyn Error>> = std::result::Result<T, E>;

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let result = run(Flags::parse().command).await;
    let code = result.map(|()| 0).unwrap_or_else(|error| {
        trace::note(format_args!("error: {error}"));
        1
    });
    // Returning would wait for a write to the standard output, which may be stuck.
    process::exit(code);
}

async fn run(command: Command) -> Result<()> {
    match command {
        Command::Pub(flags) => {
            let mut session = Session::new(&flags.common)?;
            let published = tokio::select! {
                result = publish::run(&mut session, &flags) => result,
                Ok(()) = ctrl_c() => Err("interrupted".into()),
            };
            let closed = session.close().await;
            // At QoS 0 nothing but the last write tells that the messages have left.
            published.and(if flags.common.qos == QoS::AtMostOnce { closed } else { Ok(()) })
        }
        Command::Sub(flags) => {
            let mut session = Session::new(&flags.common)?;
            let received = tokio::select! {
                result = subscribe::run(&mut session, &flags) => result,
                Ok(()) = ctrl_c() => Ok(()),
            };
            // If the last acknowledgements are lost, the server sends those messages again.
            let _ = session.close().await;
            allow_closed_stdout(received)
        }
        Command::Stored { store, verbose } => {
            allow_closed_stdout(archive::print(&store, Format::for_stdout(verbose)))
        }
    }
}

/// A reader that has seen enough, as `head` does, is no error.
fn allow_closed_stdout(result: Result<()>) -> Result<()> {
    result.or_else(|error| match error.downcast_ref::<io::Error>().map(io::Error::kind) {
        Some(io::ErrorKind::BrokenPipe) => Ok(()),
        _ => Err(error),
    })
}
