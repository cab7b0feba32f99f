use alloc::boxed::Box;
use alloc::collections::BTreeMap;
use alloc::vec;
use core::fmt;

use super::record::HEADER_LEN;
use super::{Change, Fields, Key, Kind, Record, StoreError, entry};

/// What a store holds, checked and ready for a machine's `restore`.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Saved {
    bodies: BTreeMap<Key, Box<[u8]>>,
}

impl Saved {
    /// An empty store.
    pub const fn new() -> Self {
        Self { bodies: BTreeMap::new() }
    }

    /// Replays a log. Also returns the length of its whole records: cut the file there before
    /// appending, since a crash may have left half a record.
    ///
    /// # Errors
    /// As [`Record::read`] and [`apply`](Self::apply).
    pub fn from_log(log: &[u8]) -> Result<(Self, usize), StoreError> {
        let (mut saved, mut rest) = (Self::new(), log);
        while let Some(record) = Record::read(&mut rest)? {
            saved.apply(&record)?;
        }
        Ok((saved, log.len() - rest.len()))
    }

    /// Applies the next record.
    ///
    /// # Errors
    /// [`StoreError::OutOfSequence`] if it is neither the next nor a snapshot.
    pub fn apply(&mut self, record: &Record) -> Result<(), StoreError> {
        let expected = self.last_record().saturating_add(1);
        let found = record.number();
        if record.is_snapshot() {
            self.bodies.clear();
        } else if found != expected {
            return Err(StoreError::OutOfSequence { expected, found });
        }
        for change in record.changes() {
            let (key, value) = match change {
                Change::Put { key, value } => (key, value),
                Change::Delete { key } => (key, &[][..]),
            };
            self.set(Key(Fields::valid(key.try_into())?), value);
        }
        Ok(())
    }

    /// Adds one entry of a key-value store. The order does not matter.
    ///
    /// # Errors
    /// If the entry is damaged or of a newer format.
    pub fn insert(&mut self, key: &[u8], value: &[u8]) -> Result<(), StoreError> {
        self.set(entry::check(key, value)?, value);
        Ok(())
    }

    /// One record that stands for all those applied. The machine's later records follow it.
    pub fn snapshot(&self) -> Record {
        let mut bytes = vec![0; HEADER_LEN];
        for (&key, body) in &self.bodies {
            entry::write_change(&mut bytes, key, true, |out| out.extend_from_slice(body));
        }
        Record::seal(bytes, self.last_record(), true)
    }

    /// The number of entries. A machine with no state left has one, its clock.
    pub fn len(&self) -> usize {
        self.bodies.len()
    }

    /// Whether nothing was ever stored.
    pub fn is_empty(&self) -> bool {
        self.bodies.is_empty()
    }

    fn set(&mut self, key: Key, value: &[u8]) {
        match entry::body(value) {
            Some(body) => self.bodies.insert(key, body.into()),
            None => self.bodies.remove(&key),
        };
    }

    fn last_record(&self) -> u64 {
        self.get(Kind::Clock.key(0)).and_then(|mut clock| clock.u64().ok()).unwrap_or(0)
    }

    pub(crate) fn get(&self, key: Key) -> Option<Fields<'_>> {
        self.bodies.get(&key).map(|body| Fields(body))
    }

    /// The entries of a kind, by serial number.
    pub(crate) fn all(&self, kind: Kind) -> impl Iterator<Item = (Key, Fields<'_>)> {
        self.bodies
            .range(kind.key(0)..=kind.key_with(u64::MAX, u16::MAX))
            .map(|(&key, body)| (key, Fields(body)))
    }

    /// The highest serial number in any key.
    pub(super) fn last_serial(&self) -> u64 {
        self.bodies.keys().map(|key| key.serial()).max().unwrap_or(0)
    }
}

impl fmt::Debug for Saved {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Saved")
            .field("last_record", &self.last_record())
            .field("entries", &self.len())
            .finish()
    }
}
