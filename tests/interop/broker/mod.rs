//! The `broker` example, run as its users run it.

mod clients;
mod driver;
mod store;

use std::net::SocketAddr;
use std::process::Command;

use mqtt_machine::packet::{Delivery, Publish};
use mqtt_machine::wire::PacketId;
use mqtt_machine::{QoS, Version};

use crate::connection::Connection;
use crate::example;
use crate::process::{Process, eventually};

const VERSIONS: [Version; 3] = [Version::V3_1, Version::V3_1_1, Version::V5];

/// The example, listening on a free loopback port. Dropping it kills it with SIGKILL.
pub(crate) struct ExampleBroker {
    pub(crate) process: Process,
    pub(crate) address: SocketAddr,
}

impl ExampleBroker {
    pub(crate) fn start(flags: &[&str]) -> Self {
        Self::start_after("true", flags)
    }

    /// Runs a shell command first, such as `ulimit`.
    fn start_after(setup: &str, flags: &[&str]) -> Self {
        let process = spawn(setup, flags);
        let address = eventually("the broker's address", || {
            process.stdout().strip_prefix("listening on ")?.strip_suffix('\n')?.parse().ok()
        });
        Self { process, address }
    }

    fn connect(&self, version: Version, client_id: &str) -> Connection {
        Connection::open(self.address, version, client_id)
    }

    fn await_log(&self, text: &str) {
        eventually(text, || self.process.stderr().contains(text).then_some(()));
    }
}

fn spawn(setup: &str, flags: &[&str]) -> Process {
    Process::start(
        Command::new("sh")
            .args(["-c", &format!(r#"{setup} && exec "$0" --listen 127.0.0.1:0 "$@""#)])
            .arg(example::binary("broker"))
            .args(flags),
    )
}

fn message<'a>(topic: &'a str, payload: &'a [u8], qos: QoS) -> Publish<'a> {
    Publish { delivery: Delivery::new(qos, PacketId::MIN), ..Publish::new(topic, payload).unwrap() }
}
