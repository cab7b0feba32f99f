//! Whether to connect again, and when.

use std::time::{Duration, Instant};
use std::{io, mem};

use mqtt_machine::client::CloseCause;

use crate::Result;
use crate::trace::note;

const FIRST_PAUSE: Duration = Duration::from_millis(20);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);
/// A connection that lasts this long was a good one, even if it carried nothing.
const STEADY: Duration = Duration::from_secs(60);
/// So was one that brought more than a handshake takes, even if all of it was repeated.
const HANDSHAKE_BYTES: usize = 1024;
const MOST_HANG_UPS: u32 = 10;

#[derive(Default)]
pub(crate) struct Retry {
    /// Whether to wait for a server that is away. Before the first login, a wrong address is likelier.
    is_patient: bool,
    accepted_at: Option<Instant>,
    bytes_read: usize,
    failures: u32,
    /// How often in a row the server has hung up before any message got through. Before 5.0 that
    /// is all that a client sees of a takeover or a refused message.
    hang_ups: u32,
}

impl Retry {
    pub(crate) fn new(is_patient: bool) -> Self {
        Self { is_patient, ..Self::default() }
    }

    pub(crate) fn on_accepted(&mut self) {
        (self.is_patient, self.accepted_at) = (true, Some(Instant::now()));
    }

    pub(crate) fn on_input(&mut self, bytes: usize) {
        self.bytes_read = self.bytes_read.saturating_add(bytes);
    }

    pub(crate) fn on_progress(&mut self) {
        (self.failures, self.hang_ups) = (0, 0);
    }

    /// The pause after a failure to reach the server, or the error to end with.
    pub(crate) fn after_failure(&mut self, error: io::Error) -> Result<Duration> {
        let is_refused_by_tls = error.kind() == io::ErrorKind::InvalidData;
        if is_refused_by_tls || !self.is_patient {
            return Err(error.into());
        }
        self.hang_ups = 0;
        Ok(self.pause(&error.to_string()))
    }

    /// The pause after a connection has ended, or the error to end with.
    pub(crate) fn after_close(&mut self, cause: &CloseCause) -> Result<Duration> {
        let why = cause.to_string();
        if !cause.is_transient() {
            return Err(why.into());
        }
        let was_busy = mem::take(&mut self.bytes_read) > HANDSHAKE_BYTES;
        match self.accepted_at.take() {
            Some(time) if was_busy || time.elapsed() >= STEADY => self.on_progress(),
            None if self.is_patient => self.hang_ups = 0,
            _ => self.hang_ups += 1,
        }
        if self.hang_ups == MOST_HANG_UPS {
            let guess = match self.is_patient {
                true => "another client may have this id, or the server refuses a message",
                false => "the port may need TLS or another MQTT version",
            };
            return Err(format!("{why}, {MOST_HANG_UPS} times in a row: {guess}").into());
        }
        Ok(self.pause(&why))
    }

    /// Doubles each time. It is partly random, so that a fleet does not come back all at once.
    fn pause(&mut self, why: &str) -> Duration {
        let most = LONGEST_PAUSE.min(FIRST_PAUSE * 2u32.saturating_pow(self.failures));
        let pause = most.mul_f64(0.5 + fastrand::f64() / 2.0);
        self.failures += 1;
        note(format_args!("{why}; trying again in {pause:.0?}"));
        pause
    }
}
