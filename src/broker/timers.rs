use alloc::collections::BTreeSet;
use core::mem;

use super::arena::Key;
use super::groups::GroupId;
use crate::Instant;

/// Whose deadline it is. Each has at most one timer, and works out what is due when it fires.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Timer {
    Connection(Key),
    Session(Key),
    Group(GroupId),
    /// Names the retained message by its place among the held ones.
    Retained(Key),
    Heartbeat,
    Shutdown,
}

/// The time that a timer is set for, kept by its owner.
#[derive(Clone, Copy)]
pub(super) struct Alarm(Instant);

impl Alarm {
    pub(super) const OFF: Self = Self(Instant::NEVER);
}

#[derive(Default)]
pub(super) struct Timers(BTreeSet<(Instant, Timer)>);

impl Timers {
    pub(super) fn len(&self) -> usize {
        self.0.len()
    }

    pub(super) fn next(&self) -> Instant {
        self.0.first().map_or(Instant::NEVER, |&(at, _)| at)
    }

    /// Takes a timer that is due. Its owner must then [`set`](Self::set) it again.
    pub(super) fn pop_due(&mut self, now: Instant) -> Option<Timer> {
        if !self.next().is_due(now) {
            return None;
        }
        self.0.pop_first().map(|(_, timer)| timer)
    }

    pub(super) fn set(&mut self, timer: Timer, alarm: &mut Alarm, at: Instant) {
        let old = mem::replace(&mut alarm.0, at);
        if old != Instant::NEVER {
            self.0.remove(&(old, timer));
        }
        if at != Instant::NEVER {
            self.0.insert((at, timer));
        }
    }

    /// Moves a timer only if that makes it earlier. A deadline that recedes with every packet
    /// thus costs one early firing, not one move for each packet.
    #[inline]
    pub(super) fn advance(&mut self, timer: Timer, alarm: &mut Alarm, at: Instant) {
        if at < alarm.0 {
            self.set(timer, alarm, at);
        }
    }

    pub(super) fn cancel(&mut self, timer: Timer, alarm: &mut Alarm) {
        self.set(timer, alarm, Instant::NEVER);
    }
}
