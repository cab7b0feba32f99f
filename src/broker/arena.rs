use alloc::collections::BinaryHeap;
use alloc::vec::Vec;
use core::cmp::Reverse;
use core::mem;
use core::ops::{Index, IndexMut};

use slab::Slab;

/// A place in an [`Arena`]. Whoever removes a value also removes the keys that lead to it.
pub(super) type Key = u32;

const PAGE_LEN: usize = 1024;

/// A slab in pages, with short keys. Growing never moves more than a page, and a page that empties
/// gives its memory back. The lowest pages are filled first, so that the others do empty.
pub(super) struct Arena<T> {
    pages: Vec<Slab<T>>,
    with_room: BinaryHeap<Reverse<usize>>,
    last_emptied: usize,
    len: usize,
}

impl<T> Default for Arena<T> {
    fn default() -> Self {
        Self { pages: Vec::new(), with_room: BinaryHeap::new(), last_emptied: 0, len: 0 }
    }
}

#[inline]
fn join(page: usize, place: usize) -> Key {
    (page * PAGE_LEN + place) as Key
}

#[inline]
fn split(key: Key) -> (usize, usize) {
    (key as usize / PAGE_LEN, key as usize % PAGE_LEN)
}

impl<T> Arena<T> {
    /// The first half a mebibyte is never given back, so steady traffic does not allocate.
    const KEPT_PAGES: usize = (512_usize << 10).div_ceil(PAGE_LEN * size_of::<T>());

    #[inline]
    pub(super) fn len(&self) -> usize {
        self.len
    }

    pub(super) fn next_key(&self) -> Key {
        let number = self.next_page();
        join(number, self.pages.get(number).map_or(0, Slab::vacant_key))
    }

    #[inline]
    pub(super) fn insert(&mut self, value: T) -> Key {
        let number = self.next_page();
        if self.pages.get(number).is_none_or(|page| page.capacity() == 0) {
            self.open_page(number);
        }
        let page = &mut self.pages[number];
        let place = page.insert(value);
        if page.len() == PAGE_LEN {
            self.with_room.pop();
        }
        self.len += 1;
        join(number, place)
    }

    #[inline]
    pub(super) fn remove(&mut self, key: Key) -> T {
        let (number, place) = split(key);
        let page = &mut self.pages[number];
        let value = page.remove(place);
        if page.len() == PAGE_LEN - 1 {
            self.with_room.push(Reverse(number));
        } else if number >= Self::KEPT_PAGES && page.is_empty() {
            self.close_page(number);
        }
        self.len -= 1;
        value
    }

    #[inline]
    pub(super) fn get(&self, key: Key) -> Option<&T> {
        let (number, place) = split(key);
        self.pages.get(number)?.get(place)
    }

    #[inline]
    pub(super) fn get_mut(&mut self, key: Key) -> Option<&mut T> {
        let (number, place) = split(key);
        self.pages.get_mut(number)?.get_mut(place)
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (Key, &T)> {
        self.pages.iter().enumerate().flat_map(|(number, page)| {
            page.iter().map(move |(place, value)| (join(number, place), value))
        })
    }

    #[inline]
    fn next_page(&self) -> usize {
        self.with_room.peek().map_or(self.pages.len(), |&Reverse(number)| number)
    }

    #[cold]
    fn open_page(&mut self, number: usize) {
        if number == self.pages.len() {
            self.pages.push(Slab::new());
            self.with_room.push(Reverse(number));
        }
        // The first grows by doubling, so that a small broker stays small.
        self.pages[number].reserve_exact(if number == 0 { 4 } else { PAGE_LEN });
    }

    /// The page that emptied last is kept, in case the length is going to and fro at its edge.
    #[cold]
    fn close_page(&mut self, number: usize) {
        let before = mem::replace(&mut self.last_emptied, number);
        if before != number && before >= Self::KEPT_PAGES && self.pages[before].is_empty() {
            self.pages[before] = Slab::new();
        }
    }
}

impl<T> Index<Key> for Arena<T> {
    type Output = T;

    #[inline]
    fn index(&self, key: Key) -> &T {
        let (number, place) = split(key);
        &self.pages[number][place]
    }
}

impl<T> IndexMut<Key> for Arena<T> {
    #[inline]
    fn index_mut(&mut self, key: Key) -> &mut T {
        let (number, place) = split(key);
        &mut self.pages[number][place]
    }
}
