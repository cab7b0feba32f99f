use core::ops::{Add, AddAssign};
use core::time::Duration;

/// A point on the caller's monotonic clock, in nanoseconds from any origin.
///
/// Sums saturate, and a machine treats a step back as no time passing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Instant(u64);

impl Instant {
    /// The origin.
    pub const ZERO: Self = Self(0);
    /// Inside the machines, the deadline of what has none.
    pub(crate) const NEVER: Self = Self(u64::MAX);

    /// The time on the system's monotonic clock, counted from the first call.
    #[cfg(feature = "std")]
    pub fn now() -> Self {
        static ORIGIN: std::sync::OnceLock<std::time::Instant> = std::sync::OnceLock::new();
        Self::ZERO + ORIGIN.get_or_init(std::time::Instant::now).elapsed()
    }

    /// This many seconds after the origin.
    pub const fn from_secs(secs: u64) -> Self {
        Self(secs.saturating_mul(1_000_000_000))
    }

    /// This many milliseconds after the origin.
    pub const fn from_millis(millis: u64) -> Self {
        Self(millis.saturating_mul(1_000_000))
    }

    /// This many nanoseconds after the origin.
    pub const fn from_nanos(nanos: u64) -> Self {
        Self(nanos)
    }

    /// The nanoseconds since the origin.
    pub const fn as_nanos(self) -> u64 {
        self.0
    }

    /// The time from `earlier` to this one, or zero if `earlier` is later.
    #[inline]
    pub const fn duration_since(self, earlier: Self) -> Duration {
        Duration::from_nanos(self.0.saturating_sub(earlier.0))
    }

    #[inline]
    pub(crate) const fn plus_secs(self, secs: u32) -> Self {
        Self(self.0.saturating_add(secs as u64 * 1_000_000_000))
    }

    /// Whether this deadline has come.
    #[inline]
    pub(crate) const fn is_due(self, now: Self) -> bool {
        self.0 <= now.0 && self.0 != Self::NEVER.0
    }
}

impl Add<Duration> for Instant {
    type Output = Self;

    #[inline]
    fn add(self, duration: Duration) -> Self {
        Self(self.0.saturating_add(duration.as_nanos().try_into().unwrap_or(u64::MAX)))
    }
}

impl AddAssign<Duration> for Instant {
    fn add_assign(&mut self, duration: Duration) {
        *self = *self + duration;
    }
}

/// A machine's own time. It never steps back, and it goes on across a restart, which the
/// caller's clock does not.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Clock {
    now: Instant,
    last_given: Instant,
    /// One moment, as the caller and as the machine count it.
    caller_origin: u64,
    own_origin: u64,
}

impl Clock {
    pub(crate) fn resumed(caller: Instant, own: Instant) -> Self {
        Self { now: own, last_given: caller, caller_origin: caller.0, own_origin: own.0 }
    }

    #[inline]
    pub(crate) fn now(&self) -> Instant {
        self.now
    }

    /// The machine's time at the caller's `now`.
    #[inline]
    pub(crate) fn at(&self, now: Instant) -> Instant {
        self.now
            .max(Instant(now.0.saturating_sub(self.caller_origin).saturating_add(self.own_origin)))
    }

    #[inline]
    pub(crate) fn advance(&mut self, now: Instant) -> Instant {
        // A batch of calls mostly has one time.
        if now != self.last_given {
            self.last_given = now;
            self.now = self.at(now);
        }
        self.now
    }

    /// A deadline as the caller counts it.
    #[inline]
    pub(crate) fn to_caller(self, deadline: Instant) -> Option<Instant> {
        let caller = deadline.0.saturating_sub(self.own_origin).saturating_add(self.caller_origin);
        (deadline != Instant::NEVER).then_some(Instant(caller))
    }
}
