//! Finding the filters that match a topic, which starts as a `&str` and so is checked too.

use std::collections::BTreeSet;

use fastrand::Rng;
use mqtt_machine::topic::FilterTree;
use mqtt_machine::{Seed, TopicFilter, TopicName};
use mqtt_topic_engine::topic_matcher::{Len, TopicMatcherNode};
use mqtt_topic_engine::{CacheStrategy, TopicPath, TopicPatternPath};

use super::Options;
use crate::race::{Entrant, Standings, race, timed};

const TOPICS: usize = 16_384;

/// A filter's number. The peer wants a container, and this is the cheapest.
#[derive(Default)]
struct Number(u64);

impl Len for Number {
    fn len(&self) -> usize {
        usize::from(self.0 > 0)
    }
}

pub fn run(filters: usize, options: &Options) -> Standings {
    let (filters, topics) = workload(filters, options.seed);
    let (mut ours, mut theirs) =
        (FilterTree::new(Seed::random()), TopicMatcherNode::<Number>::new());
    for (number, filter) in (1..).zip(&filters) {
        ours.insert(TopicFilter::new(filter).unwrap(), number);
        let pattern = TopicPatternPath::new_from_string(filter, CacheStrategy::NoCache).unwrap();
        theirs.get_or_create_subscription_table(&pattern).0 = number;
    }
    let ours = |topic: &str| ours.matches(TopicName::new(topic).unwrap()).sum::<u64>();
    let theirs = |topic: &str| {
        theirs
            .find_by_path(&TopicPath::new(topic).unwrap())
            .iter()
            .map(|found| found.0)
            .sum::<u64>()
    };
    assert!(topics.iter().all(|topic| ours(topic) == theirs(topic)), "the matches differ");
    let entrants =
        vec![entrant("mqtt-machine", &topics, ours), entrant("mqtt-topic-engine", &topics, theirs)];
    race(entrants, TOPICS, options.rounds)
}

fn entrant<'a>(
    name: &'static str,
    topics: &'a [String],
    find: impl Fn(&str) -> u64 + 'a,
) -> Entrant<'a> {
    Entrant::new(name, move || {
        timed(|| topics.iter().for_each(|topic| _ = std::hint::black_box(find(topic))))
    })
}

/// Distinct filters of five levels, a fifth of them with a wildcard, and topics of which nine in
/// ten were made from one.
fn workload(filters: usize, seed: u64) -> (BTreeSet<String>, Vec<String>) {
    let mut rng = Rng::with_seed(seed);
    let mut words = |count| -> Vec<String> {
        (0..count).map(|_| (0..rng.usize(3..=10)).map(|_| rng.alphanumeric()).collect()).collect()
    };
    let levels = [4, 16, 32, filters / 10, 8].map(&mut words);
    let path = |rng: &mut Rng| levels.each_ref().map(|words| &*words[rng.usize(..words.len())]);
    let (mut distinct, mut sources) = (BTreeSet::new(), Vec::new());
    while distinct.len() < filters {
        sources.push(path(&mut rng));
        let mut filter = sources[sources.len() - 1].to_vec();
        match rng.u8(..15) {
            0 | 1 => filter[rng.usize(..5)] = "+",
            2 => drop(filter.splice(rng.usize(3..5).., ["#"])),
            _ => {}
        }
        distinct.insert(filter.join("/"));
    }
    let topic = |_| match rng.u8(..10) {
        0 => path(&mut rng).join("/"),
        _ => sources[rng.usize(..sources.len())].join("/"),
    };
    (distinct, (0..TOPICS).map(topic).collect())
}
