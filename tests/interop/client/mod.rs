//! The `client` example, run as a user would.

mod crashes;
mod cuts;
mod process;
mod refusals;
mod relay;
mod tls;
mod usage;

use std::ffi::OsStr;
use std::net::SocketAddr;
use std::ops::Range;
use std::process::Stdio;

use self::process::{start, wait_until};
use crate::example;
use crate::mosquitto::Mosquitto;
use crate::process::Process;

const VERSIONS: [&str; 2] = ["311", "5"];

/// A broker that drops nothing and logs subscriptions. As root it would give up the right to read
/// a test's files.
fn mosquitto(config: &[&str]) -> Mosquitto {
    let logs = ["error", "notice", "information", "subscribe"].map(|it| format!("log_type {it}"));
    let logs = logs.each_ref().map(String::as_str);
    let base = ["user root", "max_queued_messages 0", "set_tcp_nodelay true"];
    Mosquitto::start(&[&logs[..], &base, config].concat())
}

fn client(server: SocketAddr, arguments: &str) -> Process {
    tool(example::binary("client"), server, arguments, None)
}

fn mosquitto_pub(server: SocketAddr, arguments: &str) -> Process {
    tool("mosquitto_pub", server, arguments, None)
}

fn mosquitto_sub(server: SocketAddr, arguments: &str) -> Process {
    tool("mosquitto_sub", server, arguments, None)
}

fn tool(
    program: impl AsRef<OsStr>,
    server: SocketAddr,
    arguments: &str,
    output: Option<Stdio>,
) -> Process {
    start(program, &format!("{arguments} -h {} -p {}", server.ip(), server.port()), output)
}

fn await_subscription(broker: &Mosquitto, filter: &str) {
    wait_until("a subscription", || broker.log().contains(&format!(" {filter}\n")));
}

fn numbered_lines(numbers: Range<usize>) -> String {
    numbers.map(|number| format!("{number}\n")).collect()
}

/// Fails at the first difference, rather than print thousands of lines.
#[track_caller]
fn assert_same_lines(found: &str, expected: &str) {
    for (index, (found, expected)) in found.lines().zip(expected.lines()).enumerate() {
        assert_eq!(found, expected, "line {index}");
    }
    assert_eq!(found.lines().count(), expected.lines().count());
}
