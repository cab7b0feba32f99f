use alloc::sync::Arc;
use alloc::vec::Vec;
use core::num::NonZeroU64;

use bytes::BufMut;

use crate::store::{Journal, Kind, Put};

/// A new subscription's way through the retained messages. They are drawn one at a time, as the
/// subscriber has room, so no limit of a queue cuts them short.
///
/// It has a place in the order of its session's entries, and skips values newer than itself,
/// which come as live messages behind it. So an old value never follows a newer one.
pub(super) struct Cursor {
    pub(super) serial: u64,
    pub(super) filter: Arc<str>,
    /// No topic before this is left to send.
    pub(super) from: Vec<u8>,
    /// The session's serial number, if it is durable.
    pub(super) owner: Option<NonZeroU64>,
}

impl Cursor {
    pub(super) fn save(&self, journal: &mut Journal) {
        let Some(owner) = self.owner else { return };
        journal.put(Kind::Cursor.key(self.serial), |out| {
            out.put_u64(owner.get());
            out.put_text(&*self.filter);
            out.put_slice(&self.from);
        });
    }

    pub(super) fn forget(&self, journal: &mut Journal) {
        if self.owner.is_some() {
            journal.delete(Kind::Cursor.key(self.serial));
        }
    }
}
