//! Counts what the runs went through, so that one that tests nothing does not pass for a proof.

use std::fmt;

macro_rules! seen {
    ($($name:ident)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum Seen { $($name),* }

        const ALL: &[Seen] = &[$(Seen::$name),*];
    };
}

seen! {
    Packet Alias Replay FullWindow SplitRead LateVerdict
    Cut HalfOpen StalledReader Takeover Intruder EndedByHost KeepAliveTimeout StalledOut
    BrokerCrash ClientCrash LostRecord TornRecord LogRestored TableRestored Snapshot Congestion
    Version3_1 Version3_1_1 Version5
    ReceivedQoS0 ReceivedQoS1 ReceivedQoS2 ReceivedRetained ReceivedShared ReceivedWill
    Refusal Abandoned ExpiredInClient ExpiredInBroker DroppedFull DroppedTooLarge
    SessionExpired WillDiscarded WillCancelled LossUnnoticed DebtChecked
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Tally([u64; ALL.len()]);

impl Default for Tally {
    fn default() -> Self {
        Self([0; ALL.len()])
    }
}

impl Tally {
    pub(super) fn count(&mut self, seen: Seen) {
        self.count_if(true, seen);
    }

    pub(super) fn count_if(&mut self, happened: bool, seen: Seen) {
        self.0[seen as usize] += u64::from(happened);
    }

    pub(crate) fn add(&mut self, other: &Self) {
        self.0.iter_mut().zip(other.0).for_each(|(sum, count)| *sum += count);
    }

    pub(crate) fn never_seen(&self) -> Vec<Seen> {
        ALL.iter().copied().filter(|&seen| self.0[seen as usize] == 0).collect()
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        ALL.iter().zip(self.0).try_for_each(|(seen, count)| writeln!(f, "{count:>12} {seen:?}"))
    }
}
