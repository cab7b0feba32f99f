//! The log, on standard error. Whatever a peer chose is printed with `{:?}`, which escapes it.

use std::fmt;
use std::io::{self, BufWriter, Stderr, Write};
use std::time::Duration;

use mqtt_machine::Instant;
use mqtt_machine::broker::Event;

/// A peer can cause an event with every packet, and must not fill the disk that way.
const LINES_PER_SECOND: u64 = 500;

/// A log that cannot be written is no reason to stop serving, so its errors are ignored.
pub(crate) struct Log {
    out: BufWriter<Stderr>,
    second_ends: Instant,
    lines: u64,
}

impl Log {
    pub(crate) fn new() -> Self {
        Self { out: BufWriter::new(io::stderr()), second_ends: Instant::ZERO, lines: 0 }
    }

    pub(crate) fn event(&mut self, event: &Event) {
        match event {
            Event::Connected { connection, client_id, resumed } => {
                let session = if *resumed { "resumed" } else { "new" };
                self.line(format_args!("{connection} is {client_id:?}, with a {session} session"));
            }
            Event::Closed { connection, cause, .. } => {
                self.line(format_args!("{connection} closed: {cause}"));
            }
            Event::Subscribed { client_id, filter, .. } => {
                self.line(format_args!("{client_id:?} subscribed to {filter:?}"));
            }
            Event::Unsubscribed { client_id, filter } => {
                self.line(format_args!("{client_id:?} unsubscribed from {filter:?}"));
            }
            Event::SessionEnded { undelivered: 0, .. } => {}
            Event::SessionEnded { client_id, cause, undelivered } => self.line(format_args!(
                "the session of {client_id:?} ended with {undelivered} undelivered: {cause:?}"
            )),
            Event::Refused { client_id, message, reason } => {
                let topic = message.topic();
                self.line(format_args!("refused {topic:?} from {client_id:?}: {reason}"));
            }
            Event::Dropped { recipient, message, cause } => {
                let topic = message.topic();
                self.line(format_args!("dropped {topic:?} for {recipient:?}: {cause:?}"));
            }
            other => self.line(format_args!("{other:?}")),
        }
    }

    pub(crate) fn line(&mut self, text: fmt::Arguments<'_>) {
        self.lines += 1;
        if self.lines <= LINES_PER_SECOND {
            let _ = writeln!(self.out, "{text}");
        }
    }

    pub(crate) fn flush(&mut self, now: Instant) {
        if self.second_ends <= now {
            self.second_ends = now + Duration::from_secs(1);
            self.count_omissions();
        }
        let _ = self.out.flush();
    }

    fn count_omissions(&mut self) {
        if let omitted @ 1.. = self.lines.saturating_sub(LINES_PER_SECOND) {
            let _ = writeln!(self.out, "{omitted} lines omitted");
        }
        self.lines = 0;
    }
}

impl Drop for Log {
    fn drop(&mut self) {
        self.count_omissions();
    }
}
