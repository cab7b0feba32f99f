use core::fmt;
use core::hash::Hasher;

use foldhash::SharedSeed;
use foldhash::fast::FoldHasher;
use siphasher::sip128::SipHasher24;

/// A secret that keys hash tables against crafted topics and makes assigned client ids
/// unguessable. The same seed and the same calls give the same run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Seed([u8; 16]);

impl Seed {
    /// A seed from your own random source, or a fixed one for a test.
    pub const fn new(bytes: [u8; 16]) -> Self {
        Self(bytes)
    }

    /// A seed drawn from the randomness that `std` keys its hash maps with.
    #[cfg(feature = "std")]
    pub fn random() -> Self {
        use std::hash::{BuildHasher, RandomState};
        let state = RandomState::new();
        Self(((u128::from(state.hash_one(0)) << 64) | u128::from(state.hash_one(1))).to_le_bytes())
    }

    /// A value that tells nothing about the seed or about the value for another `label`.
    pub(crate) fn derive(&self, label: &[u8]) -> u128 {
        SipHasher24::new_with_key(&self.0).hash(label).as_u128()
    }
}

impl fmt::Debug for Seed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Seed(<hidden>)")
    }
}

/// Hashes a peer's text under a seed.
#[derive(Clone)]
pub(crate) struct KeyedHash {
    shared: SharedSeed,
    own: u64,
}

impl KeyedHash {
    pub(crate) fn new(seed: Seed) -> Self {
        let key = seed.derive(b"hash");
        Self { shared: SharedSeed::from_u64(key as u64), own: (key >> 64) as u64 }
    }

    /// The hash of `bytes` within `scope`, such as the node or session that they belong to.
    #[inline]
    pub(crate) fn of(&self, scope: u32, bytes: &[u8]) -> ShortHash {
        self.hash(scope, |hasher| hasher.write(bytes))
    }

    /// The same for up to sixteen bytes that are already in a word.
    #[inline(always)]
    pub(crate) fn of_word(&self, scope: u32, word: u128) -> ShortHash {
        self.hash(scope, |hasher| hasher.write_u128(word))
    }

    #[inline(always)]
    fn hash(&self, scope: u32, write: impl FnOnce(&mut FoldHasher<'_>)) -> ShortHash {
        let mut hasher =
            FoldHasher::with_seed(self.own.wrapping_add(u64::from(scope) << 16), &self.shared);
        write(&mut hasher);
        let hash = hasher.finish();
        ShortHash((hash ^ (hash >> 32)) as u32)
    }
}

/// A hash small enough to keep beside its value, so that a growing table need not hash again.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct ShortHash(pub(crate) u32);

impl ShortHash {
    /// As a hash table wants it, with both ends well mixed.
    #[inline]
    pub(crate) fn wide(self) -> u64 {
        u64::from(self.0).wrapping_mul(0x9E37_79B9_7F4A_7C15)
    }
}
