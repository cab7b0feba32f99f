//! Explains MQTT bytes field by field, and points at the byte where a packet goes wrong.
//!
//! ```text
//! cargo run --example inspect -- testdata/traffic/v5-publisher.hex
//! echo 30 07 00 03 61 2F 62 6F 6B | cargo run --example inspect -- --protocol 3.1.1
//! ```
//!
//! Passwords and authentication data are shown as `**`, and so is all text of a bad packet that
//! could hold them. Its lengths and numbers are still shown, so a wrong length can put a few bytes
//! of a secret in their place.

mod hex_text;
mod hints;
mod json;
mod meaning;
mod reading;
mod table;
#[cfg(test)]
mod tests;

use std::error::Error;
use std::ffi::OsString;
use std::fs;
use std::io::{self, BufWriter, Read, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Arg, ArgMatches, Command, arg, value_parser};
use mqtt_machine::wire::PacketType;
use mqtt_machine::{Decoder, Version};

use reading::Readings;

const VALID: u8 = 0;
const BAD_PACKET: u8 = 1;
const BAD_USAGE: u8 = 2;

fn main() -> ExitCode {
    let mut output = BufWriter::new(io::stdout().lock());
    run(std::env::args_os(), io::stdin(), &mut output, &mut io::stderr()).into()
}

fn command() -> Command {
    Command::new("inspect")
        .about("Explains MQTT bytes field by field. Passwords and authentication data stay hidden.")
        .arg(
            arg!([FILE] "Hex, with # comments. Without a file, or with -, standard input")
                .value_parser(value_parser!(PathBuf)),
        )
        .arg(arg!(--raw "Read binary instead of hex"))
        .arg(arg!(--json "Print one JSON object a line"))
        .arg(
            Arg::new("protocol")
                .long("protocol")
                .value_name("VERSION")
                .help("3.1, 3.1.1 or 5.0. Needed unless the input opens with CONNECT")
                .value_parser(version),
        )
        .after_help("Exits with 0, with 1 for a bad or cut-off packet, or with 2 for bad usage.")
}

fn version(name: &str) -> Result<Version, &'static str> {
    match name {
        "3.1" => Ok(Version::V3_1),
        "3.1.1" => Ok(Version::V3_1_1),
        "5.0" | "5" => Ok(Version::V5),
        _ => Err("the versions are 3.1, 3.1.1 and 5.0"),
    }
}

/// The whole program, which returns its exit code.
fn run(
    arguments: impl IntoIterator<Item = impl Into<OsString> + Clone>,
    stdin: impl Read,
    stdout: &mut dyn Write,
    stderr: &mut dyn Write,
) -> u8 {
    // If one of these messages cannot be written, there is nowhere left to say so.
    match command().try_get_matches_from(arguments) {
        Ok(options) => inspect(&options, stdin, stdout).unwrap_or_else(|error| {
            let _ = writeln!(stderr, "error: {error}");
            BAD_USAGE
        }),
        Err(error) if error.use_stderr() => {
            let _ = write!(stderr, "{error}");
            BAD_USAGE
        }
        Err(help) => {
            let _ = write!(stdout, "{help}");
            VALID
        }
    }
}

fn inspect(
    options: &ArgMatches,
    stdin: impl Read,
    out: &mut dyn Write,
) -> Result<u8, Box<dyn Error>> {
    let input = read_input(options, stdin)?;
    let first = input.first().ok_or("the input holds no bytes")?;
    let decoder = match options.get_one("protocol") {
        Some(&version) => Decoder::new(version),
        None if PacketType::from_first_byte(*first) == Some(PacketType::Connect) => {
            Decoder::detect()
        }
        None => Err("the input does not open with CONNECT: add --protocol 3.1, 3.1.1 or 5.0")?,
    };

    let print = if options.get_flag("json") { json::print } else { table::print };
    let (mut code, mut printed) = (VALID, Ok(()));
    for reading in Readings::new(decoder, &input) {
        printed = printed.and_then(|()| print(&reading, out));
        if reading.outcome.is_err() {
            code = BAD_PACKET;
        }
    }
    match printed.and_then(|()| out.flush()) {
        // A reader that has seen enough, as `head` does, leaves the verdict as it is.
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(format!("cannot write the output: {error}"))?
        }
        _ => Ok(code),
    }
}

fn read_input(options: &ArgMatches, mut stdin: impl Read) -> Result<Vec<u8>, String> {
    let mut bytes = Vec::new();
    match options.get_one::<PathBuf>("FILE").filter(|path| path.as_os_str() != "-") {
        Some(path) => {
            bytes = fs::read(path).map_err(|error| format!("cannot read {path:?}: {error}"))?;
        }
        None => {
            stdin.read_to_end(&mut bytes).map_err(|error| format!("cannot read input: {error}"))?;
        }
    }
    if options.get_flag("raw") { Ok(bytes) } else { hex_text::parse(&bytes) }
}
