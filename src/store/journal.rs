use alloc::boxed::Box;
use alloc::collections::VecDeque;
use alloc::vec::Vec;
use core::mem;
use core::time::Duration;

use bytes::BufMut;

use super::record::HEADER_LEN;
use super::{Key, Kind, Put, Record, Saved, StoreError, entry};
use crate::Instant;
use crate::time::Clock;

/// Whose store this is. The numbers are stored.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Machine {
    Client = 1,
    Broker = 2,
}

/// Collects a machine's changes into records, and knows which of them are stored.
///
/// All changes between two calls of [`seal`](Self::seal) form one record. A record therefore
/// ends only where the machine is at rest, and every prefix of the records is a valid state.
#[derive(Default)]
pub(crate) struct Journal {
    /// The record that holds, or will hold, the latest change. Without durability it stays 0.
    latest: u64,
    stored: u64,
    /// The last serial number given out. Tickets and keys are made of them.
    serial: u64,
    log: Option<Box<Log>>,
}

struct Log {
    machine: Machine,
    /// The record being written, or nothing.
    open: Vec<u8>,
    /// The size of the last record, as a guess at the next one's.
    last_len: usize,
    /// The sizes of the sealed records that are not yet stored.
    unstored: VecDeque<usize>,
    unstored_bytes: usize,
    max_unstored_bytes: usize,
}

/// A journal that goes on where a store left off.
pub(crate) struct Resumed {
    pub(crate) journal: Journal,
    pub(crate) clock: Clock,
    /// The machine's time at its last record.
    pub(crate) last_record_at: Instant,
}

impl Journal {
    pub(crate) fn resume(
        machine: Machine,
        saved: &Saved,
        now: Instant,
        downtime: Duration,
        max_unstored_bytes: usize,
    ) -> Result<Resumed, StoreError> {
        let (number, serial, last_record_at) = match saved.get(Kind::Clock.key(0)) {
            None if saved.is_empty() => (0, 0, Instant::ZERO),
            None => return Err(StoreError::Damaged("its clock entry is missing")),
            Some(mut clock) => {
                let found = (clock.counter()?, clock.counter()?, clock.instant()?);
                if clock.u8()? != machine as u8 {
                    return Err(StoreError::Foreign(match machine {
                        Machine::Client => "a broker",
                        Machine::Broker => "a client",
                    }));
                }
                found
            }
        };
        if saved.last_serial() > serial {
            return Err(StoreError::Damaged("an entry is newer than its clock entry"));
        }
        let log = Log {
            machine,
            open: Vec::new(),
            last_len: 0,
            unstored: VecDeque::new(),
            unstored_bytes: 0,
            max_unstored_bytes,
        };
        let own_now = if saved.is_empty() { Instant::ZERO } else { last_record_at + downtime };
        Ok(Resumed {
            journal: Self { latest: number, stored: number, serial, log: Some(Box::new(log)) },
            clock: Clock::resumed(now, own_now),
            last_record_at,
        })
    }

    #[inline]
    pub(crate) fn is_on(&self) -> bool {
        self.log.is_some()
    }

    /// A number above all before it. The first is 1.
    #[inline]
    pub(crate) fn next_serial(&mut self) -> u64 {
        self.serial += 1;
        self.serial
    }

    /// What a packet must wait for if it depends on all changes so far.
    #[inline]
    pub(crate) fn latest(&self) -> u64 {
        self.latest
    }

    #[inline]
    pub(crate) fn is_stored(&self, record: u64) -> bool {
        record <= self.stored
    }

    /// Whether so much awaits storage that the machine should take no new work.
    #[inline]
    pub(crate) fn is_congested(&self) -> bool {
        self.log
            .as_ref()
            .is_some_and(|log| log.unstored_bytes + log.open.len() > log.max_unstored_bytes)
    }

    /// Makes sure that a record is coming, even one with no change but the clock's.
    #[inline]
    pub(crate) fn touch(&mut self) -> Option<&mut Vec<u8>> {
        const MOST_RESERVED: usize = 64 << 10;
        let Log { open, last_len, .. } = self.log.as_deref_mut()?;
        if open.is_empty() {
            open.reserve(MOST_RESERVED.min(*last_len));
            open.resize(HEADER_LEN, 0);
            self.latest += 1;
        }
        Some(open)
    }

    #[inline]
    pub(crate) fn put(&mut self, key: Key, body: impl FnOnce(&mut Vec<u8>)) {
        if let Some(open) = self.touch() {
            entry::write_change(open, key, true, body);
        }
    }

    #[inline]
    pub(crate) fn delete(&mut self, key: Key) {
        if let Some(open) = self.touch() {
            entry::write_change(open, key, false, |_| {});
        }
    }

    /// Ends the open record, if there is one.
    pub(crate) fn seal(&mut self, now: Instant) -> Option<Record> {
        let log = self.log.as_mut().filter(|log| !log.open.is_empty())?;
        let mut bytes = mem::take(&mut log.open);
        entry::write_change(&mut bytes, Kind::Clock.key(0), true, |out| {
            out.put_u64(self.latest);
            out.put_u64(self.serial);
            out.put_instant(now);
            out.put_u8(log.machine as u8);
        });
        log.last_len = bytes.len();
        log.unstored.push_back(bytes.len());
        log.unstored_bytes += bytes.len();
        Some(Record::seal(bytes, self.latest, false))
    }

    /// Notes that the records through `number` are stored. One not yet sealed cannot be.
    pub(crate) fn mark_stored(&mut self, number: u64) {
        let Some(log) = &mut self.log else { return };
        while self.stored < number
            && let Some(len) = log.unstored.pop_front()
        {
            log.unstored_bytes -= len;
            self.stored += 1;
        }
    }
}
