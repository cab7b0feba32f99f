use alloc::vec::Vec;
use core::{fmt, iter};

use bytes::{Buf, BufMut};

use super::{FORMAT_VERSION, StoreError, entry};

/// The version, the snapshot flag, the number, the length of the changes, and a checksum.
pub(super) const HEADER_LEN: usize = 1 + 1 + 8 + 8 + 4;

/// Changes to a machine's lasting state, to be stored whole or not at all, and in order.
#[derive(Clone, PartialEq, Eq)]
pub struct Record {
    bytes: Vec<u8>,
}

/// One change of a [`Record`]. Keys and values are opaque, and values carry their own checksum.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change<'a> {
    /// Set this key.
    Put {
        /// The key.
        key: &'a [u8],
        /// Its new value.
        value: &'a [u8],
    },
    /// Remove this key.
    Delete {
        /// The key.
        key: &'a [u8],
    },
}

impl Record {
    /// Fills in the header of `bytes`, which start with room for it.
    pub(super) fn seal(mut bytes: Vec<u8>, number: u64, snapshot: bool) -> Self {
        let len = (bytes.len() - HEADER_LEN) as u64;
        let (header, checksum) = bytes[..HEADER_LEN].split_at_mut(HEADER_LEN - 4);
        let mut fields = &mut *header;
        fields.put_slice(&[FORMAT_VERSION, snapshot.into()]);
        fields.put_u64(number);
        fields.put_u64(len);
        checksum.copy_from_slice(&crc32fast::hash(header).to_be_bytes());
        Self { bytes }
    }

    /// Takes a record from the front of a log, or `None` if the log ends before the record does,
    /// as it may after a crash.
    ///
    /// # Errors
    /// If the record is damaged or of a newer format. `log` stays as it is.
    pub fn read(log: &mut &[u8]) -> Result<Option<Self>, StoreError> {
        let Some((header, rest)) = log.split_at_checked(HEADER_LEN) else { return Ok(None) };
        let (fields, mut checksum) = header.split_at(HEADER_LEN - 4);
        if crc32fast::hash(fields) != checksum.get_u32() {
            return Err(StoreError::Damaged("a record's header does not match its checksum"));
        }
        if fields[0] > FORMAT_VERSION {
            return Err(StoreError::NewerFormat(fields[0]));
        }
        let len = usize::try_from((&fields[10..]).get_u64()).unwrap_or(usize::MAX);
        let Some((mut changes, after)) = rest.split_at_checked(len) else { return Ok(None) };
        while !changes.is_empty() {
            let (key, value) = entry::split_change(&mut changes)
                .ok_or(StoreError::Damaged("a change is cut off"))?;
            entry::check(key, value)?;
        }
        let bytes = log[..HEADER_LEN + len].to_vec();
        *log = after;
        Ok(Some(Self { bytes }))
    }

    /// The number to report once this record and all before it are stored. The first is 1.
    pub fn number(&self) -> u64 {
        (&self.bytes[2..]).get_u64()
    }

    /// The record as an append-only log stores it.
    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The record as a key-value store applies it: in this order, in one transaction.
    pub fn changes(&self) -> impl Iterator<Item = Change<'_>> {
        let mut changes = &self.bytes[HEADER_LEN..];
        iter::from_fn(move || entry::split_change(&mut changes)).map(|(key, value)| {
            match entry::body(value) {
                Some(_) => Change::Put { key, value },
                None => Change::Delete { key },
            }
        })
    }

    pub(super) fn is_snapshot(&self) -> bool {
        self.bytes[1] != 0
    }
}

impl fmt::Debug for Record {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Record")
            .field("number", &self.number())
            .field("len", &self.bytes.len())
            .finish()
    }
}
