//! What must be true, worked out from packets, events and time. It shares no logic with the crate.
//!
//! - `messages` knows every publication, and judges outcomes, refusals and drops.
//! - `sessions` follows sessions, subscriptions and wills, and goes back with the broker's store.
//! - `wire` judges each packet as it is sent.
//! - `debts` knows who is owed which message. An acknowledgement makes a debt that no crash undoes.

mod debts;
mod messages;
mod sessions;
mod wire;

pub(super) use debts::Effect;
pub(super) use messages::{MessageId, is_forbidden};
pub(super) use sessions::Checkpoint;

use super::Tally;
use super::plan::Plan;

/// Orders what happens within one millisecond. The tick of its first login also names a session.
type Tick = u64;

pub(super) struct Model<'a> {
    plan: &'a Plan,
    /// In milliseconds.
    pub(super) now: u64,
    pub(super) tick: Tick,
    pub(super) tally: Tally,
    /// The device that was last told of a new session or subscription.
    pub(super) just_begun: Option<usize>,
    messages: Vec<messages::Publication>,
    sessions: sessions::Sessions,
    links: Vec<wire::Conversation>,
    ledger: debts::Ledger,
}

impl<'a> Model<'a> {
    pub(super) fn new(plan: &'a Plan) -> Self {
        let (tally, messages, sessions, links, ledger) = Default::default();
        Self { plan, now: 0, tick: 0, tally, just_begun: None, messages, sessions, links, ledger }
    }

    fn next_tick(&mut self) -> Tick {
        self.tick += 1;
        self.tick
    }
}
