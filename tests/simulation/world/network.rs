//! Byte streams that split, stall, break off and fall silent.

use mqtt_machine::session::Transmit;

use super::Dice;

/// One direction of a link.
#[derive(Default)]
pub(super) struct Pipe {
    bytes: Vec<u8>,
    /// What is written vanishes.
    is_broken: bool,
    /// The reader sees the end once it has read the rest.
    is_ended: bool,
    pub(super) stalled_until: u64,
}

impl Pipe {
    pub(super) fn has_room(&self) -> bool {
        self.bytes.len() < 300
    }

    pub(super) fn is_empty(&self) -> bool {
        self.bytes.is_empty()
    }

    pub(super) fn is_at_end(&self) -> bool {
        self.is_ended && self.is_empty()
    }

    pub(super) fn write(&mut self, transmit: &Transmit<'_>) {
        if !self.is_broken {
            transmit.write(&mut self.bytes);
        }
    }

    /// All that has arrived or some of it, and whether that is only a part.
    pub(super) fn read(&mut self, now: u64, dice: &mut Dice) -> Option<(Vec<u8>, bool)> {
        if self.is_empty() || now < self.stalled_until {
            return None;
        }
        let len = if dice.one_in(4) { 1 + dice.below(self.bytes.len()) } else { self.bytes.len() };
        Some((self.bytes.drain(..len).collect(), !self.is_empty()))
    }

    pub(super) fn end(&mut self) {
        self.is_ended |= !self.is_broken;
        self.is_broken = true;
    }

    /// Loses what follows any one byte. The reader learns of it only if it is `noticed`.
    fn cut(&mut self, noticed: bool, dice: &mut Dice) {
        self.bytes.truncate(dice.below(self.bytes.len() + 1));
        self.is_broken = true;
        self.is_ended |= noticed;
    }
}

#[derive(Default)]
pub(super) struct Link {
    /// Towards the broker.
    pub(super) up: Pipe,
    pub(super) down: Pipe,
}

impl Link {
    /// A link whose client sends these bytes and leaves.
    pub(super) fn carrying(bytes: Vec<u8>) -> Self {
        let up = Pipe { bytes, is_broken: true, is_ended: true, stalled_until: 0 };
        Self { up, down: Pipe { is_broken: true, ..Pipe::default() } }
    }

    pub(super) fn is_sound(&self) -> bool {
        !self.up.is_broken && !self.down.is_broken
    }

    pub(super) fn cut(&mut self, broker_notices: bool, client_notices: bool, dice: &mut Dice) {
        self.up.cut(broker_notices, dice);
        self.down.cut(client_notices, dice);
    }
}
