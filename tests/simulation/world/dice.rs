/// The source of every choice in a run.
pub(crate) struct Dice {
    /// A fuzzer's bytes, last first. Each steers one choice, and the generator makes the rest.
    script: Vec<u8>,
    generator: fastrand::Rng,
}

impl Dice {
    pub(crate) fn seeded(seed: u64) -> Self {
        Self::scripted(seed, &[])
    }

    pub(crate) fn scripted(seed: u64, script: &[u8]) -> Self {
        let script = script.iter().rev().copied().collect();
        Self { script, generator: fastrand::Rng::with_seed(seed) }
    }

    /// A script could starve a machine for ever, so it ends when the faults do.
    pub(super) fn drop_script(&mut self) {
        self.script.clear();
    }

    pub(super) fn below(&mut self, bound: usize) -> usize {
        let roll = self.generator.u32(..bound as u32) as usize;
        (roll + usize::from(self.script.pop().unwrap_or(0))) % bound
    }

    pub(super) fn millis(&mut self, bound: usize) -> u64 {
        self.below(bound) as u64
    }

    pub(super) fn one_in(&mut self, times: usize) -> bool {
        self.below(times) == 0
    }

    pub(super) fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }
}
