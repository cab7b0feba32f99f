//! A mosquitto of a test's own.

use std::fs::{self, File};
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::path::PathBuf;
use std::process::{self, Child, Command};
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};
use std::{env, thread};

/// How long a test waits for anything before it fails.
pub(crate) const PATIENCE: Duration = Duration::from_secs(20);

/// A running broker. Dropping it stops it, and prints its log if the test has failed.
pub(crate) struct Mosquitto {
    process: Child,
    address: SocketAddr,
    folder: PathBuf,
}

impl Mosquitto {
    /// Starts a broker that admits anyone, on a free loopback port, with these further lines of
    /// `mosquitto.conf`. It is listening when this returns.
    pub(crate) fn start(config: &[&str]) -> Self {
        let deadline = Instant::now() + PATIENCE;
        let mut broker = Self::spawn(config);
        // The log tells, where a trial connection might reach whoever else took the port.
        while !broker.log().contains(" running") {
            assert!(Instant::now() < deadline, "mosquitto did not start in time");
            if let Some(status) = broker.process.try_wait().unwrap() {
                assert!(broker.log().contains("already in use"), "mosquitto ended: {status}");
                broker = Self::spawn(config);
            }
            thread::sleep(Duration::from_millis(10));
        }
        broker
    }

    pub(crate) fn address(&self) -> SocketAddr {
        self.address
    }

    pub(crate) fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(self.folder.join("log")).unwrap_or_default()).into()
    }

    fn spawn(config: &[&str]) -> Self {
        static COUNT: AtomicU32 = AtomicU32::new(0);
        let count = COUNT.fetch_add(1, Ordering::Relaxed);
        let folder = env::temp_dir().join(format!("mosquitto-{}-{count}", process::id()));
        fs::create_dir_all(&folder).unwrap();

        let address = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap().local_addr().unwrap();
        let listener = format!("listener {} {}", address.port(), address.ip());
        let lines = [&[&listener, "allow_anonymous true"], config, &[""]].concat();
        fs::write(folder.join("mosquitto.conf"), lines.join("\n")).unwrap();

        let process = Command::new("mosquitto")
            .arg("-c")
            .arg(folder.join("mosquitto.conf"))
            .stderr(File::create(folder.join("log")).unwrap())
            .spawn()
            .expect("mosquitto should be installed and on PATH (Debian puts it in /usr/sbin)");
        Self { process, address, folder }
    }
}

impl Drop for Mosquitto {
    fn drop(&mut self) {
        // These fail only if the process or the folder is gone already.
        let _ = self.process.kill();
        let _ = self.process.wait();
        if thread::panicking() {
            eprintln!("mosquitto's log:\n{}", self.log());
        }
        let _ = fs::remove_dir_all(&self.folder);
    }
}
