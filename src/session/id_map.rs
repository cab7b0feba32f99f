use alloc::vec::Vec;
use core::{iter, mem};

use crate::wire::PacketId;

/// The packet ids in use, each with its value.
///
/// An id's low bits are its slot, so a lookup is one load. Ids are given out in rising order,
/// skipping those whose slot is taken; a late or repeated ack thus rarely finds its id reused.
pub(super) struct IdMap<T> {
    /// A power of two of them, at most half taken until there is one for every id.
    slots: Vec<Option<(PacketId, T)>>,
    len: u32,
    pub(super) next: PacketId,
    last_freed: PacketId,
}

const ALL_IDS: usize = 1 << 16;

impl<T> Default for IdMap<T> {
    fn default() -> Self {
        Self { slots: Vec::new(), len: 0, next: PacketId::MIN, last_freed: PacketId::MIN }
    }
}

impl<T> IdMap<T> {
    #[inline]
    pub(super) fn is_full(&self) -> bool {
        self.len == u32::from(u16::MAX)
    }

    #[inline]
    pub(super) fn capacity(&self) -> usize {
        self.slots.len()
    }

    #[inline]
    fn slot(&self, id: PacketId) -> usize {
        usize::from(id.get()) & self.slots.len().wrapping_sub(1)
    }

    #[inline]
    fn is_vacant(&self, id: PacketId) -> bool {
        matches!(self.slots.get(self.slot(id)), Some(None))
    }

    #[inline]
    pub(super) fn get(&self, id: PacketId) -> Option<&T> {
        let (owner, value) = self.slots.get(self.slot(id))?.as_ref()?;
        (*owner == id).then_some(value)
    }

    #[inline]
    pub(super) fn get_mut(&mut self, id: PacketId) -> Option<&mut T> {
        let slot = self.slot(id);
        let (owner, value) = self.slots.get_mut(slot)?.as_mut()?;
        (*owner == id).then_some(value)
    }

    /// Takes an id, with a default value to fill in where it lies. The table must not be
    /// [full](Self::is_full).
    #[inline(always)]
    pub(super) fn insert(&mut self) -> (PacketId, &mut T)
    where
        T: Default,
    {
        if 2 * self.len as usize >= self.slots.len() {
            self.grow();
        }
        let id = if self.is_vacant(self.next) { self.next } else { self.find_vacant() };
        (id, self.place(id, T::default))
    }

    /// Adds `value` under the id that it had before a restart, unless that is in use.
    pub(super) fn insert_at(&mut self, id: PacketId, value: T) -> bool {
        if self.get(id).is_some() {
            return false;
        }
        while !self.is_vacant(id) {
            self.grow();
        }
        self.place(id, || value);
        true
    }

    /// Frees an id that is in use.
    #[inline(always)]
    pub(super) fn remove(&mut self, id: PacketId) {
        const KEPT: usize = 4096;
        let slot = self.slot(id);
        self.slots[slot] = None;
        self.len -= 1;
        self.last_freed = id;
        if self.len == 0 && self.slots.len() > KEPT {
            self.slots = Vec::new();
        }
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (PacketId, &T)> {
        self.slots.iter().flatten().map(|(id, value)| (*id, value))
    }

    #[inline(always)]
    fn place(&mut self, id: PacketId, value: impl FnOnce() -> T) -> &mut T {
        let slot = self.slot(id);
        self.len += 1;
        self.next = id.next();
        &mut self.slots[slot].get_or_insert_with(|| (id, value())).1
    }

    fn find_vacant(&self) -> PacketId {
        // In a crowded table the search could take a whole lap for every message.
        let crowded = self.len as usize > ALL_IDS / 2;
        if crowded && self.is_vacant(self.last_freed) {
            return self.last_freed;
        }
        let lap = iter::successors(Some(self.next), |id| Some(id.next()));
        lap.take(ALL_IDS).find(|&id| self.is_vacant(id)).unwrap_or(self.next)
    }

    /// Doubling only ever splits a slot, so no two ids meet.
    #[cold]
    fn grow(&mut self) {
        if self.slots.len() < ALL_IDS {
            let slots = iter::repeat_with(|| None).take((2 * self.slots.len()).max(2)).collect();
            for (id, value) in mem::replace(&mut self.slots, slots).into_iter().flatten() {
                let slot = self.slot(id);
                self.slots[slot] = Some((id, value));
            }
        }
    }
}
