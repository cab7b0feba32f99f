use core::ops::{Index, IndexMut};

use slab::Slab;

/// A place in an [`Arena`]. Whoever removes a value also removes the keys that lead to it.
pub(super) type Key = u32;

/// A slab with short keys, which gives its memory back when it empties.
pub(super) struct Arena<T>(Slab<T>);

impl<T> Default for Arena<T> {
    fn default() -> Self {
        Self(Slab::new())
    }
}

impl<T> Arena<T> {
    #[inline]
    pub(super) fn len(&self) -> usize {
        self.0.len()
    }

    pub(super) fn next_key(&self) -> Key {
        self.0.vacant_key() as Key
    }

    #[inline]
    pub(super) fn insert(&mut self, value: T) -> Key {
        self.0.insert(value) as Key
    }

    #[inline]
    pub(super) fn remove(&mut self, key: Key) -> T {
        const KEPT: usize = 4096;
        let value = self.0.remove(key as usize);
        if self.0.is_empty() && self.0.capacity() > KEPT {
            self.0 = Slab::new();
        }
        value
    }

    #[inline]
    pub(super) fn get(&self, key: Key) -> Option<&T> {
        self.0.get(key as usize)
    }

    #[inline]
    pub(super) fn get_mut(&mut self, key: Key) -> Option<&mut T> {
        self.0.get_mut(key as usize)
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (Key, &T)> {
        self.0.iter().map(|(key, value)| (key as Key, value))
    }
}

impl<T> Index<Key> for Arena<T> {
    type Output = T;

    #[inline]
    fn index(&self, key: Key) -> &T {
        &self.0[key as usize]
    }
}

impl<T> IndexMut<Key> for Arena<T> {
    #[inline]
    fn index_mut(&mut self, key: Key) -> &mut T {
        &mut self.0[key as usize]
    }
}
