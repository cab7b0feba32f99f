//! Giving up on a request that makes the server close, connection after connection.

use super::Client;
use crate::session::Ticket;
use crate::wire::PacketId;

/// The points for one lost connection. One that brought messages counts a single point.
const POINTS_PER_CONNECTION: u64 = 32;

/// What may have made the server close.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Suspect {
    Request(Ticket),
    /// The PUBREL of an abandoned message. A server without QoS 2 closes on that too.
    Release(PacketId),
}

/// The lost connections in a row that ended with one suspect unanswered.
#[derive(Clone, Copy)]
pub(super) struct Blame {
    suspect: Suspect,
    points: u64,
}

impl Client {
    /// Counts a lost connection against the oldest request that it left unanswered.
    /// `subscription` is the oldest among its SUBSCRIBEs and UNSUBSCRIBEs.
    pub(super) fn blame(&mut self, subscription: Option<Ticket>, brought_messages: bool) {
        let Some(suspect) = self.suspect(subscription) else {
            self.blame = None;
            return;
        };
        let mut points = if brought_messages { 1 } else { POINTS_PER_CONNECTION };
        if let Some(earlier) = self.blame
            && earlier.suspect == suspect
        {
            points += earlier.points;
        }
        self.blame = Some(Blame { suspect, points });
        let connections = points / POINTS_PER_CONNECTION;
        if self.config.give_up_after.is_some_and(|most| connections >= most.get().into()) {
            match suspect {
                Suspect::Request(ticket) => _ = self.abandon(ticket),
                Suspect::Release(id) => self.endpoint.outbound.retire(id),
            }
        }
    }

    /// The first of what is unanswered, in the order that a new connection sends it.
    fn suspect(&self, subscription: Option<Ticket>) -> Option<Suspect> {
        if let Some(id) = self.endpoint.outbound.oldest_abandoned() {
            return Some(Suspect::Release(id));
        }
        subscription.or_else(|| self.endpoint.oldest_unanswered()).map(Suspect::Request)
    }
}
