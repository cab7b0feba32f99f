use crate::Instant;

/// When to ping, and when to give up on an answer.
///
/// Silence in either direction leads to a ping, and any byte received counts as its answer.
pub(super) struct KeepAlive {
    /// In seconds; 0 turns it all off.
    interval: u32,
    last_sent: Instant,
    /// The last byte received or ping sent, whichever is later.
    last_probed: Instant,
    /// When the first ping that has no answer was written.
    unanswered_since: Option<Instant>,
    /// When the ping that has not been written fell due.
    unwritten_since: Option<Instant>,
    /// While reading is paused, an answer may be there unseen.
    paused: bool,
}

/// How many intervals a transport may take to accept a ping, with nothing received meanwhile.
const UNWRITTEN_PATIENCE: u32 = 3;

impl KeepAlive {
    pub(super) fn new(interval: u16, now: Instant) -> Self {
        Self {
            interval: interval.into(),
            last_sent: now,
            last_probed: now,
            unanswered_since: None,
            unwritten_since: None,
            paused: false,
        }
    }

    pub(super) fn interval(&self) -> u32 {
        self.interval
    }

    pub(super) fn set_interval(&mut self, interval: u16) {
        self.interval = interval.into();
    }

    #[inline]
    pub(super) fn on_sent(&mut self, now: Instant) {
        self.last_sent = now;
    }

    pub(super) fn on_ping_sent(&mut self, now: Instant) {
        self.last_probed = now;
        self.unwritten_since = None;
        self.unanswered_since.get_or_insert(now);
    }

    #[inline]
    pub(super) fn on_received(&mut self, now: Instant) {
        self.last_probed = now;
        self.unanswered_since = None;
        self.unwritten_since = self.unwritten_since.map(|_| now);
    }

    /// The wait for an answer starts over when a pause begins, and when it ends.
    #[inline]
    pub(super) fn set_paused(&mut self, paused: bool, now: Instant) {
        if self.paused || paused {
            self.unanswered_since = self.unanswered_since.map(|_| now);
            self.unwritten_since = self.unwritten_since.map(|_| now);
        }
        self.paused = paused;
    }

    /// Whether a ping has just fallen due.
    pub(super) fn take_ping(&mut self, now: Instant) -> bool {
        let is_due = self.ping_at().is_due(now);
        if is_due {
            self.unwritten_since = Some(now);
        }
        is_due
    }

    pub(super) fn is_dead(&self, now: Instant) -> bool {
        self.dead_at().is_due(now)
    }

    pub(super) fn deadline(&self) -> Instant {
        self.ping_at().min(self.dead_at())
    }

    fn ping_at(&self) -> Instant {
        match self.unwritten_since {
            None => self.after(Some(self.last_sent.min(self.last_probed)), 1),
            Some(_) => Instant::NEVER,
        }
    }

    fn dead_at(&self) -> Instant {
        self.after(self.unanswered_since, 1)
            .min(self.after(self.unwritten_since, UNWRITTEN_PATIENCE))
    }

    fn after(&self, start: Option<Instant>, intervals: u32) -> Instant {
        match start {
            Some(start) if self.interval > 0 => start.plus_secs(intervals * self.interval),
            _ => Instant::NEVER,
        }
    }
}
