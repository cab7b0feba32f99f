use alloc::vec::Vec;

use crate::wire::PacketId;

/// A set of packet ids: the words of a bitmap that are not zero, in order.
///
/// The peer chooses the ids. This needs no hash, and is one word long for the usual run of them.
#[derive(Default)]
pub(super) struct IdSet(Vec<(u16, u64)>);

impl IdSet {
    #[inline]
    fn locate(&self, id: PacketId) -> (Result<usize, usize>, u64) {
        (self.0.binary_search_by_key(&(id.get() / 64), |&(word, _)| word), 1 << (id.get() % 64))
    }

    #[inline]
    pub(super) fn contains(&self, id: PacketId) -> bool {
        matches!(self.locate(id), (Ok(at), bit) if self.0[at].1 & bit != 0)
    }

    #[inline]
    pub(super) fn insert(&mut self, id: PacketId) {
        match self.locate(id) {
            (Ok(at), bit) => self.0[at].1 |= bit,
            (Err(at), bit) => self.0.insert(at, (id.get() / 64, bit)),
        }
    }

    /// Whether the id was there.
    #[inline]
    pub(super) fn remove(&mut self, id: PacketId) -> bool {
        let (Ok(at), bit) = self.locate(id) else { return false };
        let bits = self.0[at].1;
        match bits & !bit {
            0 => drop(self.0.remove(at)),
            rest => self.0[at].1 = rest,
        }
        bits & bit != 0
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = PacketId> {
        self.0.iter().flat_map(|&(word, bits)| {
            (0..64)
                .filter(move |bit| bits >> bit & 1 != 0)
                .filter_map(move |bit| PacketId::new(word * 64 + bit).ok())
        })
    }
}
