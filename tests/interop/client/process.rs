//! Feeding a program, and judging how it ends.

use std::ffi::OsStr;
use std::io::Write;
use std::process::{Command, Stdio};

use crate::process::{Process, eventually};

/// Starts a program with its input open. The arguments are split at spaces.
pub(super) fn start(program: impl AsRef<OsStr>, arguments: &str, output: Option<Stdio>) -> Process {
    let mut command = Command::new(program);
    Process::start_with(command.args(arguments.split_whitespace()), Stdio::piped(), output)
}

pub(super) fn wait_until(what: &str, mut is_done: impl FnMut() -> bool) {
    eventually(what, || is_done().then_some(()));
}

impl Process {
    pub(super) fn write(&mut self, input: impl AsRef<[u8]>) -> &mut Self {
        self.child.stdin.as_mut().unwrap().write_all(input.as_ref()).unwrap();
        self
    }

    pub(super) fn has_printed(&self, line: &str) -> bool {
        self.stdout().split_inclusive('\n').any(|it| it.strip_suffix('\n') == Some(line))
    }

    pub(super) fn await_line(&self, line: &str) {
        wait_until(line, || self.has_printed(line));
    }

    /// Ends its input, and returns its output once it has succeeded.
    #[track_caller]
    pub(super) fn succeeds(&mut self) -> String {
        self.child.stdin = None;
        assert!(self.wait().success());
        self.stdout()
    }

    #[track_caller]
    pub(super) fn fails_with(&mut self, words: &str) {
        assert_eq!(self.wait().code(), Some(1));
        assert!(self.stderr().lines().last().unwrap().contains(words), "no {words:?}");
    }

    pub(super) fn has_ended(&mut self) -> bool {
        self.child.try_wait().unwrap().is_some()
    }

    /// Sends SIGKILL.
    pub(super) fn crash(&mut self) {
        assert!(!self.has_ended(), "it ended by itself");
        self.child.kill().unwrap();
        self.wait();
    }
}
