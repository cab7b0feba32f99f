//! A program that a test runs, and what it prints.

use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};
use std::{fs, thread};

use tempfile::NamedTempFile;

use crate::mosquitto::PATIENCE;

/// Dropping it kills it, and prints its standard error if the test has failed.
pub(crate) struct Process {
    pub(crate) child: Child,
    stdout: NamedTempFile,
    stderr: NamedTempFile,
}

impl Process {
    pub(crate) fn start(command: &mut Command) -> Self {
        Self::start_with(command, Stdio::null(), None)
    }

    /// Starts it with this input, and with `output` in place of the file that keeps what it prints.
    pub(crate) fn start_with(command: &mut Command, input: Stdio, output: Option<Stdio>) -> Self {
        let (stdout, stderr) = (NamedTempFile::new().unwrap(), NamedTempFile::new().unwrap());
        let child = command
            .stdin(input)
            .stdout(output.unwrap_or_else(|| stdout.reopen().unwrap().into()))
            .stderr(stderr.reopen().unwrap())
            .spawn()
            .unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
        Self { child, stdout, stderr }
    }

    pub(crate) fn stdout(&self) -> String {
        String::from_utf8_lossy(&self.stdout_bytes()).into()
    }

    pub(crate) fn stdout_bytes(&self) -> Vec<u8> {
        fs::read(&self.stdout).unwrap()
    }

    pub(crate) fn stderr(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.stderr).unwrap()).into()
    }

    /// Sends a signal such as `INT`.
    pub(crate) fn signal(&self, name: &str) {
        let line = format!("kill -s {name} {}", self.child.id());
        assert!(Command::new("sh").args(["-c", &line]).status().unwrap().success());
    }

    pub(crate) fn wait(&mut self) -> ExitStatus {
        eventually("the program's end", || self.child.try_wait().unwrap())
    }

    /// Waits for a successful end, and returns the standard output.
    pub(crate) fn finish(mut self) -> String {
        assert!(self.wait().success());
        self.stdout()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // These fail only if the process is gone already.
        let _ = self.child.kill();
        let _ = self.child.wait();
        if thread::panicking() {
            eprintln!("standard error of process {}:\n{}", self.child.id(), self.stderr());
        }
    }
}

/// Asks until there is an answer.
pub(crate) fn eventually<T>(what: &str, mut ask: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + PATIENCE;
    loop {
        if let Some(answer) = ask() {
            return answer;
        }
        assert!(Instant::now() < deadline, "waited in vain for {what}");
        thread::sleep(Duration::from_millis(5));
    }
}
