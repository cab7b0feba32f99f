use alloc::boxed::Box;
use alloc::vec;

use crate::wire::PacketId;

/// A set of packet ids, as a bitmap that is only partly there.
///
/// The peer chooses the ids. Mostly they are a short run, which two words hold with no search.
#[derive(Default)]
pub(super) struct IdSet {
    /// One word with an even number and one with an odd.
    near: [u64; 2],
    numbers: [u16; 2],
    /// All words, while an id is in neither of those.
    far: Option<Box<Far>>,
}

struct Far {
    words: Box<[u64]>,
    len: usize,
}

impl Far {
    #[cold]
    fn empty() -> Box<Self> {
        Box::new(Self { words: vec![0; 1024].into(), len: 0 })
    }
}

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
            || self.far.as_ref().is_some_and(|far| far.words[usize::from(number)] & bit != 0)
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
        let far = self.far.iter().flat_map(|far| (0..).zip(&far.words));
        let words = self.numbers.into_iter().zip(&self.near).chain(far);
        words.filter(|&(_, &word)| word != 0).flat_map(|(number, &word)| {
            (0..64)
                .filter(move |bit| word >> bit & 1 != 0)
                .filter_map(move |bit| PacketId::new(number * 64 + bit).ok())
        })
    }

    fn insert_far(&mut self, number: u16, bit: u64) {
        let far = self.far.get_or_insert_with(Far::empty);
        let word = &mut far.words[usize::from(number)];
        far.len += usize::from(*word & bit == 0);
        *word |= bit;
    }

    fn remove_far(&mut self, number: u16, bit: u64) -> bool {
        let number = usize::from(number);
        let Some(far) = self.far.as_mut().filter(|far| far.words[number] & bit != 0) else {
            return false;
        };
        far.words[number] ^= bit;
        far.len -= 1;
        if far.len == 0 {
            self.far = None;
        }
        true
    }
}
