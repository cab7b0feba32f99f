//! Slow storage that loses, in a crash, any tail of what it has not confirmed.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use mqtt_machine::store::{Change, Record, Saved};

use super::tally::Seen;
use super::{Dice, Scene};

enum Medium {
    Log(Vec<u8>),
    Table(BTreeMap<Vec<u8>, Vec<u8>>),
}

/// Each record is written in one transaction with a `T`.
pub(super) struct Disk<T> {
    medium: Medium,
    /// With the time at which each was made.
    unwritten: VecDeque<(Record, u64, T)>,
    pub(super) last_record_at: u64,
}

impl<T> Disk<T> {
    pub(super) fn new(dice: &mut Dice) -> Self {
        let medium =
            if dice.one_in(2) { Medium::Log(Vec::new()) } else { Medium::Table(BTreeMap::new()) };
        Self { medium, unwritten: VecDeque::new(), last_record_at: 0 }
    }

    pub(super) fn is_idle(&self) -> bool {
        self.unwritten.is_empty()
    }

    pub(super) fn submit(&mut self, record: Record, now: u64, companion: T) {
        self.unwritten.push_back((record, now, companion));
    }

    pub(super) fn last_companion(&mut self) -> Option<&mut T> {
        self.unwritten.back_mut().map(|(.., companion)| companion)
    }

    /// Maybe writes some records. Gives the number of the last, and their companions.
    pub(super) fn sync(&mut self, scene: &mut Scene<'_>) -> Option<(u64, Vec<T>)> {
        if self.is_idle() || !(scene.is_calm || scene.dice.one_in(scene.plan.sync_odds)) {
            return None;
        }
        let all = self.unwritten.len();
        let count = if scene.dice.one_in(3) { 1 + scene.dice.below(all) } else { all };
        let written = (self.unwritten[count - 1].0.number(), self.write(count));
        if let Medium::Log(log) = &mut self.medium
            && scene.dice.one_in(100)
        {
            *log = Saved::from_log(log).unwrap().0.snapshot().as_bytes().to_vec();
            scene.model.tally.count(Seen::Snapshot);
        }
        Some(written)
    }

    /// Gives the companions of the records that were written just in time.
    pub(super) fn crash(&mut self, scene: &mut Scene<'_>) -> Vec<T> {
        let survivors = self.write(scene.dice.below(self.unwritten.len() + 1));
        if let (Medium::Log(log), Some((torn, ..))) = (&mut self.medium, self.unwritten.front()) {
            log.extend(&torn.as_bytes()[..scene.dice.below(torn.as_bytes().len())]);
            scene.model.tally.count(Seen::TornRecord);
        }
        scene.model.tally.count_if(!self.is_idle(), Seen::LostRecord);
        scene.model.tally.count(match self.medium {
            Medium::Log(_) => Seen::LogRestored,
            Medium::Table(_) => Seen::TableRestored,
        });
        self.unwritten.clear();
        survivors
    }

    pub(super) fn load(&mut self) -> Saved {
        match &mut self.medium {
            Medium::Log(log) => {
                let (saved, whole) = Saved::from_log(log).unwrap();
                log.truncate(whole);
                saved
            }
            Medium::Table(table) => {
                let mut saved = Saved::new();
                table.iter().for_each(|(key, value)| saved.insert(key, value).unwrap());
                saved
            }
        }
    }

    pub(super) fn downtime(&self, now: u64) -> Duration {
        Duration::from_millis(now - self.last_record_at)
    }

    fn write(&mut self, count: usize) -> Vec<T> {
        let written = self.unwritten.drain(..count).map(|(record, made_at, companion)| {
            self.last_record_at = made_at;
            match &mut self.medium {
                Medium::Log(log) => log.extend(record.as_bytes()),
                Medium::Table(table) => record.changes().for_each(|change| match change {
                    Change::Put { key, value } => drop(table.insert(key.into(), value.into())),
                    Change::Delete { key } => drop(table.remove(key)),
                }),
            }
            companion
        });
        written.collect()
    }
}
