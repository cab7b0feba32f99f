//! The part of a session that it needs only while messages are on their way.
//!
//! Most sessions of a large broker are idle at any moment. They lend this part to each other,
//! which halves their memory and keeps its buffers in the cache.

use alloc::boxed::Box;
use alloc::vec::Vec;

use super::backlog::Backlog;
use super::entry::Entry;
use super::sessions::Session;
use crate::session::{Inbound, Outbound};

pub(super) struct Traffic {
    pub(super) backlog: Backlog,
    pub(super) outbound: Outbound<Entry>,
    pub(super) inbound: Inbound,
}

impl Traffic {
    /// The messages that are queued or in flight.
    #[inline]
    pub(super) fn unfinished(&self) -> usize {
        self.backlog.queue.len() + self.outbound.len()
    }

    /// Whether a new one would do as well.
    #[inline]
    pub(super) fn is_idle(&self) -> bool {
        self.backlog.is_idle() && self.outbound.len() == 0 && self.inbound.is_idle()
    }

    /// Whether its buffers have not grown. A session that made them grow is likely to need them
    /// again, and the others are not.
    #[inline]
    pub(super) fn is_small(&self) -> bool {
        self.backlog.queue.capacity() + self.outbound.capacity() <= 12
    }
}

/// Those that no session has at present.
#[derive(Default)]
#[expect(clippy::vec_box, reason = "the boxes move in and out")]
pub(super) struct Spares(Vec<Box<Traffic>>);

impl Spares {
    pub(super) fn lend(&mut self, session: &Session) -> Box<Traffic> {
        let mut traffic = self.0.pop().unwrap_or_else(|| {
            Box::new(Traffic {
                backlog: Backlog::default(),
                outbound: Outbound::new(session.serial),
                inbound: Inbound::default(),
            })
        });
        traffic.outbound.reassign(session.serial, session.next_packet_id);
        traffic.inbound.key = session.record_key();
        traffic
    }

    #[inline]
    pub(super) fn take_back(&mut self, traffic: Box<Traffic>) {
        self.0.push(traffic);
    }

    pub(super) fn free_one(&mut self) {
        self.0.pop();
        if self.0.len() < self.0.capacity() / 8 {
            self.0.shrink_to(2 * self.0.len() + 8);
        }
    }
}
