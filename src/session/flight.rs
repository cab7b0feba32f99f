//! One outgoing QoS 1 or 2 exchange, and its stored form.

use core::num::NonZeroU64;

use bytes::BufMut;

use crate::store::{Fields, Journal, Kind, StoreError};
use crate::wire::{PacketId, ReasonCode};

/// The peer's next packet in an exchange.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Awaits {
    PubAck,
    PubRec,
    /// It keeps the reason from PUBREC.
    PubComp(ReasonCode),
    /// SUBACK, UNSUBACK or the session's end: the id is only reserved here.
    Other,
}

pub(super) struct Flight<T> {
    /// `None` once abandoned. The id stays taken until the peer has finished with it.
    pub(super) item: Option<T>,
    pub(super) key: Option<NonZeroU64>,
    /// Rises with each first PUBLISH and first PUBREL, and so gives the order of a replay.
    pub(super) order: u64,
    pub(super) size: u32,
    pub(super) attempts: u32,
    pub(super) awaits: Awaits,
    /// Whether its PUBLISH is yet to be sent on the latest connection.
    pub(super) unsent: bool,
}

/// An id that is only reserved.
impl<T> Default for Flight<T> {
    #[inline(always)]
    fn default() -> Self {
        Self {
            item: None,
            key: None,
            order: 0,
            size: 0,
            attempts: 1,
            awaits: Awaits::Other,
            unsent: false,
        }
    }
}

impl<T> Flight<T> {
    #[inline(always)]
    pub(super) fn save(&self, owner: u64, id: PacketId, journal: &mut Journal) {
        let Some(key) = self.key else { return };
        journal.put(Kind::Flight.key(key.get()), |out| {
            out.put_u64(owner);
            out.put_u16(id.get());
            out.put_u64(self.order);
            out.put_slice(&match self.awaits {
                Awaits::PubComp(reason) => [3, reason.code()],
                Awaits::PubRec => [2, 0],
                _ => [1, 0],
            });
        });
    }

    /// Reads what [`save`](Self::save) wrote after the owner. The message may have been sent, so
    /// its replay sets DUP.
    pub(super) fn load(
        key: u64,
        mut fields: Fields<'_>,
        item: Option<T>,
        size: usize,
    ) -> Result<(PacketId, Self), StoreError> {
        let id = Fields::valid(PacketId::new(fields.u16()?))?;
        let order = fields.counter()?;
        let (awaits, size) = match (fields.u8()?, fields.reason()?) {
            (1, _) => (Awaits::PubAck, size as u32),
            (2, _) => (Awaits::PubRec, size as u32),
            (3, reason) => (Awaits::PubComp(reason), 0),
            _ => return Err(StoreError::Damaged("an exchange is at no known step")),
        };
        let key = NonZeroU64::new(key);
        Ok((id, Self { item, key, order, size, attempts: 1, awaits, unsent: false }))
    }
}
