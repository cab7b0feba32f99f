//! A 5.0 client publishes to a server through bytes, a window at a time.
//!
//! Each message is built from a `&str` and a `&[u8]`, handed to the server's application as an
//! owned value, and acknowledged to its last step.

use super::{Options, ours, protocol_core, rumqttc};
use crate::race::{Entrant, Standings, race, timed};
use crate::workload::{Generator, Message, Protocol, Shape};

pub const WINDOW: u16 = 32;
const MESSAGES: usize = 16_384;

/// A connected client and server.
pub trait Pair {
    const NAME: &str;

    fn connect() -> Self;

    /// Publishes `window` and carries bytes both ways until all is quiet.
    fn exchange(&mut self, window: &[Message], qos: u8, tally: &mut Tally);
}

/// What the two applications saw.
#[derive(Debug, Default, PartialEq)]
pub struct Tally {
    digest: u64,
    /// Publications that the client was told are done.
    pub finished: usize,
}

impl Tally {
    #[inline]
    pub fn receive(&mut self, topic: &[u8], payload: &[u8]) {
        let ends = |bytes: &[u8]| bytes.len() + usize::from(bytes[bytes.len() - 1]);
        self.digest = self.digest.rotate_left(7) ^ ((ends(topic) << 16) + ends(payload)) as u64;
    }
}

pub fn run(qos: u8, options: &Options) -> Standings {
    let mut generator = Generator::new(options.seed, Protocol::V5, Shape::default());
    let mut messages: Vec<_> = (0..MESSAGES).map(|_| generator.message()).collect();
    if let Some(count) = options.topics {
        let topics: Vec<_> = (0..count.get()).map(|_| generator.topic()).collect();
        let mut rng = fastrand::Rng::with_seed(options.seed);
        messages.iter_mut().for_each(|it| it.topic.clone_from(&topics[rng.usize(..topics.len())]));
    }
    let entrants = vec![
        entrant::<ours::Pair>(&messages, qos),
        entrant::<rumqttc::Pair>(&messages, qos),
        entrant::<protocol_core::Pair>(&messages, qos),
    ];
    race(entrants, MESSAGES, options.rounds)
}

fn entrant<P: Pair + 'static>(messages: &[Message], qos: u8) -> Entrant<'_> {
    let mut expected = Tally { digest: 0, finished: messages.len() };
    messages.iter().for_each(|it| expected.receive(it.topic.as_bytes(), &it.payload));
    let mut pair = P::connect();
    Entrant::new(P::NAME, move || {
        let (mut tally, windows) = (Tally::default(), messages.chunks(WINDOW.into()));
        let time = timed(|| windows.for_each(|window| pair.exchange(window, qos, &mut tally)));
        assert_eq!(tally, expected, "{} did other work", P::NAME);
        time
    })
}
