use alloc::boxed::Box;
use alloc::collections::BTreeMap;

use crate::wire::PacketId;

/// A set of packet ids, as the words of a bitmap that are not zero.
///
/// The peer chooses the ids. Mostly they are a short run, which two words hold with no search.
#[derive(Default)]
pub(super) struct IdSet {
    /// One word with an even number and one with an odd.
    near: [u64; 2],
    numbers: [u16; 2],
    /// The other words, by their numbers.
    far: Option<Box<Far>>,
}

#[derive(Default)]
struct Far(BTreeMap<u16, u64>);

/// An id's word, the place of that word if it is near, and the id's bit.
#[inline]
fn locate(id: PacketId) -> (u16, usize, u64) {
    let number = id.get() / 64;
    (number, usize::from(number % 2), 1 << (id.get() % 64))
}

impl IdSet {
    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.near == [0; 2] && self.far.is_none()
    }

    #[inline]
    pub(super) fn contains(&self, id: PacketId) -> bool {
        let (number, place, bit) = locate(id);
        (self.numbers[place] == number && self.near[place] & bit != 0)
            || self
                .far
                .as_ref()
                .is_some_and(|far| far.0.get(&number).is_some_and(|word| word & bit != 0))
    }

    #[inline]
    pub(super) fn insert(&mut self, id: PacketId) {
        let (number, place, bit) = locate(id);
        if (self.numbers[place] == number) | (self.near[place] == 0) {
            self.numbers[place] = number;
            self.near[place] |= bit;
        } else {
            self.insert_far(number, bit);
        }
    }

    /// Whether the id was there.
    #[inline]
    pub(super) fn remove(&mut self, id: PacketId) -> bool {
        let (number, place, bit) = locate(id);
        let near = if self.numbers[place] == number { self.near[place] & bit } else { 0 };
        self.near[place] ^= near;
        (self.far.is_some() && self.remove_far(number, bit)) || near != 0
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = PacketId> {
        let words =
            self.numbers.iter().zip(&self.near).chain(self.far.iter().flat_map(|far| &far.0));
        words.flat_map(|(&number, &word)| {
            (0..64)
                .filter(move |bit| word >> bit & 1 != 0)
                .filter_map(move |bit| PacketId::new(number * 64 + bit).ok())
        })
    }

    fn insert_far(&mut self, number: u16, bit: u64) {
        *self.far.get_or_insert_default().0.entry(number).or_default() |= bit;
    }

    fn remove_far(&mut self, number: u16, bit: u64) -> bool {
        let Some(Far(words)) = self.far.as_deref_mut() else { return false };
        let Some(word) = words.get_mut(&number).filter(|word| **word & bit != 0) else {
            return false;
        };
        *word ^= bit;
        if *word == 0 && words.remove(&number).is_some() && words.is_empty() {
            self.far = None;
        }
        true
    }
}
