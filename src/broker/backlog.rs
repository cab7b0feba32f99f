//! The queue of a session or a group: its limits, and the back-pressure that it exerts.

use alloc::boxed::Box;
use alloc::collections::BTreeSet;
use core::time::Duration;

use super::connections::Connections;
use super::entry::Entry;
use super::{Config, ConnectionId};
use crate::Instant;
use crate::session::{Queue, QueueLimits};

#[derive(Default)]
pub(super) struct Backlog {
    pub(super) queue: Queue<Entry>,
    /// Present while the queue is over its soft limit and someone should be draining it.
    congestion: Option<Box<Congestion>>,
}

struct Congestion {
    /// When the queue counts as stalled, unless it moves.
    stalls_at: Instant,
    /// The publishers whose acknowledgements are held back.
    waiters: BTreeSet<ConnectionId>,
}

impl Backlog {
    #[inline]
    pub(super) fn is_idle(&self) -> bool {
        self.queue.is_empty() && !self.is_congested()
    }

    #[inline]
    pub(super) fn is_congested(&self) -> bool {
        self.congestion.is_some()
    }

    #[inline]
    pub(super) fn is_over_soft_limit(&self, limits: QueueLimits) -> bool {
        self.queue.len() > limits.messages / 2 || self.queue.bytes() > limits.bytes / 2
    }

    /// Starts the stall time if it is not running, and holds back a publisher.
    pub(super) fn congest(
        &mut self,
        stalls_at: Instant,
        publisher: Option<ConnectionId>,
        connections: &mut Connections,
    ) {
        let congestion = self
            .congestion
            .get_or_insert_with(|| Box::new(Congestion { stalls_at, waiters: BTreeSet::new() }));
        if let Some(publisher) = publisher
            && congestion.waiters.insert(publisher)
            && let Some(connection) = connections.get_mut(publisher)
        {
            connection.holders += 1;
            connection.peer.link.hold_acks(true);
            // Publishers that come and go during one long congestion must not make the set grow.
            if congestion.waiters.len() > 2 * connections.len() {
                congestion.waiters.retain(|&id| connections.get(id).is_some());
            }
        }
    }

    /// Starts the stall time of a queue that grew while nobody was there to drain it.
    pub(super) fn watch(&mut self, now: Instant, config: &Config, connections: &mut Connections) {
        if self.is_over_soft_limit(config.connection.queue) {
            self.congest(now + config.stall_time, None, connections);
        }
    }

    /// Notes that the subscriber has taken something.
    #[inline]
    pub(super) fn on_progress(
        &mut self,
        now: Instant,
        stall_time: Duration,
        limits: QueueLimits,
        connections: &mut Connections,
    ) {
        if let Some(congestion) = &mut self.congestion {
            congestion.stalls_at = now + stall_time;
            self.relieve_if_short(limits, connections);
        }
    }

    pub(super) fn relieve_if_short(&mut self, limits: QueueLimits, connections: &mut Connections) {
        if !self.is_over_soft_limit(limits) {
            self.relieve(connections);
        }
    }

    /// Lets all publishers go.
    pub(super) fn relieve(&mut self, connections: &mut Connections) {
        let Some(congestion) = self.congestion.take() else { return };
        for publisher in congestion.waiters {
            connections.release(publisher);
        }
    }

    #[inline]
    pub(super) fn stalls_at(&self) -> Instant {
        self.congestion.as_ref().map_or(Instant::NEVER, |congestion| congestion.stalls_at)
    }

    #[inline]
    pub(super) fn deadline(&self) -> Instant {
        self.stalls_at().min(self.queue.sweep_at())
    }
}
