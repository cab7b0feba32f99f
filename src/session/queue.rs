use alloc::collections::VecDeque;
use alloc::vec::Vec;
use core::mem;
use core::time::Duration;

use super::QueueLimits;
use crate::Instant;

pub(crate) trait Queued {
    fn size(&self) -> usize;
    fn expires(&self) -> Instant;
}

/// Messages that wait to be sent, oldest first.
pub(crate) struct Queue<T> {
    items: VecDeque<T>,
    bytes: usize,
    /// When to look for expired items.
    sweep_at: Instant,
    /// Whether items expire in their order, as they do when all have the same lifetime.
    expires_in_order: bool,
}

impl<T> Default for Queue<T> {
    fn default() -> Self {
        Self { items: VecDeque::new(), bytes: 0, sweep_at: Instant::NEVER, expires_in_order: true }
    }
}

impl<T: Queued> Queue<T> {
    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.items.len()
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.items.is_empty()
    }

    #[inline]
    pub(crate) fn capacity(&self) -> usize {
        self.items.capacity()
    }

    #[inline]
    pub(crate) fn bytes(&self) -> usize {
        self.bytes
    }

    #[inline]
    pub(crate) fn front(&self) -> Option<&T> {
        self.items.front()
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &T> {
        self.items.iter()
    }

    #[inline]
    pub(crate) fn has_room(&self, size: usize, limits: QueueLimits) -> bool {
        self.is_empty() || (self.len() < limits.messages && self.bytes + size <= limits.bytes)
    }

    #[inline(always)]
    pub(crate) fn push(&mut self, item: T) {
        self.expires_in_order &=
            self.items.back().is_none_or(|last| last.expires() <= item.expires());
        self.count_in(&item);
        self.items.push_back(item);
    }

    /// Puts back an item that was taken from the front.
    pub(crate) fn push_front(&mut self, item: T) {
        self.expires_in_order &= self.front().is_none_or(|first| item.expires() <= first.expires());
        self.count_in(&item);
        self.items.push_front(item);
    }

    #[inline(always)]
    pub(crate) fn pop(&mut self) -> Option<T> {
        let item = self.items.pop_front()?;
        self.count_out(&item);
        Some(item)
    }

    /// Takes out the item with this key, from a queue that is sorted by it.
    pub(crate) fn remove<K: Ord>(&mut self, wanted: K, key: impl Fn(&T) -> K) -> Option<T> {
        let item = self.items.remove(self.items.binary_search_by_key(&wanted, key).ok()?)?;
        self.count_out(&item);
        Some(item)
    }

    /// Takes out all items that are `unwanted`, in order.
    pub(crate) fn extract(&mut self, mut unwanted: impl FnMut(&T) -> bool) -> Vec<T> {
        if !self.iter().any(&mut unwanted) {
            return Vec::new();
        }
        let mut taken = Vec::new();
        for item in mem::take(self).items {
            if unwanted(&item) { taken.push(item) } else { self.push(item) }
        }
        taken
    }

    #[inline]
    pub(crate) fn sweep_at(&self) -> Instant {
        self.sweep_at
    }

    /// Takes out what has expired, if it is time to look.
    pub(crate) fn sweep(&mut self, now: Instant) -> Vec<T> {
        let is_expired = |item: &T| item.expires().is_due(now);
        if !self.sweep_at.is_due(now) {
            return Vec::new();
        }
        if self.expires_in_order {
            let mut expired = Vec::new();
            while self.front().is_some_and(is_expired) {
                expired.extend(self.pop());
            }
            self.sweep_at = self.front().map_or(Instant::NEVER, T::expires);
            return expired;
        }
        let expired = self.extract(is_expired);
        // A pass costs in proportion to the queue, so a long queue waits longer for the next.
        let rest = now + Duration::from_micros(10 * self.len() as u64);
        self.sweep_at = self.iter().map(T::expires).min().unwrap_or(Instant::NEVER).max(rest);
        expired
    }

    #[inline]
    fn count_in(&mut self, item: &T) {
        self.bytes += item.size();
        self.sweep_at = self.sweep_at.min(item.expires());
    }

    #[inline]
    fn count_out(&mut self, item: &T) {
        self.bytes -= item.size();
        if self.is_empty() {
            self.sweep_at = Instant::NEVER;
            self.expires_in_order = true;
            give_back_memory(&mut self.items);
        }
    }
}

/// Frees what a burst made a queue take, once it is empty. Steady traffic keeps its buffer.
#[inline]
pub(crate) fn give_back_memory<T>(queue: &mut VecDeque<T>) {
    const KEPT: usize = 1024;
    if queue.capacity() > KEPT && queue.is_empty() {
        *queue = VecDeque::new();
    }
}
