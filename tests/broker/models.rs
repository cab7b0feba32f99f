//! The broker held against plain models, and under arbitrary use.

use std::collections::{BTreeMap, BTreeSet};

use mqtt_machine::TopicName;
use mqtt_machine::topic::FilterTree;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use crate::harness::*;
use crate::reference::matches;
use crate::seeded::seeded;

/// Levels that sort on either side of `$`, `/` and `0`, alone and after a common start.
const AWKWARD: &[&str] = &["", "a", "a!", "a.", "a0", "ab", "!", "$", "$a", "%", ".", "0", "é"];
const FEW: &[&str] = &["a", "b", "$s", ""];

fn topic(levels: &'static [&str]) -> impl Strategy<Value = String> {
    vec(select(levels), 1..4).prop_map(|it| it.join("/")).prop_filter("empty", |it| !it.is_empty())
}

fn filter(levels: &'static [&str]) -> impl Strategy<Value = String> {
    let level = prop_oneof![2 => select(levels), 1 => Just("+")];
    (vec(level, 0..4), any::<bool>())
        .prop_map(|(levels, rest)| [levels, Vec::from_iter(rest.then_some("#"))].concat().join("/"))
        .prop_filter("empty", |it| !it.is_empty())
}

#[derive(Clone, Debug)]
enum Step {
    Subscribe {
        client: usize,
        filter: String,
        options: u8,
        id: Option<u32>,
    },
    /// The subscription at this place among all that there are.
    Unsubscribe(usize),
    StartAnew(usize),
    Publish {
        client: usize,
        topic: String,
        qos: u8,
        retain: bool,
    },
}

const CLIENTS: [Version; 4] = [V5, V5, V5, V3_1_1];

fn step() -> impl Strategy<Value = Step> {
    let client = || 0..CLIENTS.len();
    let group = select(&["", "", "", "$share/g/", "$share/h/"][..]);
    let subscribe =
        (client(), group, filter(&FEW[..3]), 0..3u8, 0..4u8, proptest::option::of(1..4u32));
    prop_oneof![
        6 => subscribe.prop_map(|(client, group, filter, qos, flags, id)| {
            let (filter, is_v5) = (format!("{group}{filter}"), CLIENTS[client] == V5);
            let flags = (flags << 2) & if group.is_empty() { !0 } else { !NO_LOCAL };
            let options = if is_v5 { qos | flags | RETAINED_NEVER } else { qos };
            Step::Subscribe { client, filter, options, id: id.filter(|_| is_v5) }
        }),
        2 => any::<usize>().prop_map(Step::Unsubscribe),
        1 => client().prop_map(Step::StartAnew),
        8 => (client(), topic(FEW), 0..3u8, any::<bool>())
            .prop_map(|(client, topic, qos, retain)| Step::Publish { client, topic, qos, retain }),
    ]
}

/// A subscription's options and id.
type Wish = (u8, Option<u32>);

/// The line for the one copy that these subscriptions give.
fn copy(topic: &str, qos: u8, retain: bool, wishes: &[Wish]) -> Option<String> {
    let qos = wishes.iter().map(|(options, _)| options & 3).max()?.min(qos);
    let retain = retain && wishes.iter().any(|(options, _)| options & AS_PUBLISHED != 0);
    let mut ids: Vec<_> =
        wishes.iter().filter_map(|(_, id)| Some(id.as_ref()?.to_string())).collect();
    ids.sort();
    let ids = if ids.is_empty() { "".into() } else { format!(" ids={}", ids.join(",")) };
    let (qos, retain) = (["", " q1", " q2"][usize::from(qos)], if retain { " retain" } else { "" });
    Some(format!("{topic} x{qos}{retain}{ids}"))
}

/// Whether each group can be given exactly one of the copies, among those it may have sent.
fn deals_out(copies: &[(usize, String)], groups: &[Vec<(usize, String)>]) -> bool {
    let Some((group, groups)) = groups.split_first() else { return copies.is_empty() };
    (0..copies.len())
        .filter(|&at| group.contains(&copies[at]))
        .any(|at| deals_out(&[&copies[..at], &copies[at + 1..]].concat(), groups))
}

fn check_routing(steps: Vec<Step>) {
    let net = Net::new();
    let join = |client: usize| net.connect(CLIENTS[client], &client.to_string());
    let mut peers: Vec<_> = (0..CLIENTS.len()).map(join).collect();
    let mut model = BTreeMap::<(usize, String), Wish>::new();
    for step in steps {
        match step {
            Step::Subscribe { client, filter, options, id } => {
                assert_eq!(peers[client].subscribe_with_id(&filter, options, id), options & 3);
                // Stored values have a test of their own.
                peers[client].messages();
                model.insert((client, filter), (options, id));
            }
            Step::Unsubscribe(at) => {
                let Some(key) = model.keys().nth(at % model.len().max(1)).cloned() else {
                    continue;
                };
                peers[key.0].unsubscribe(&key.1);
                model.remove(&key);
            }
            Step::StartAnew(client) => {
                peers[client] = join(client);
                model.retain(|key, _| key.0 != client);
            }
            Step::Publish { client: publisher, topic, qos, retain } => {
                let (mut own, mut groups) =
                    (BTreeMap::<_, Vec<_>>::new(), BTreeMap::<_, Vec<_>>::new());
                for ((client, filter), &wish) in
                    model.iter().filter(|(key, _)| matches(&key.1, &topic))
                {
                    if filter.starts_with("$share/") {
                        groups
                            .entry(filter)
                            .or_default()
                            .push((*client, copy(&topic, qos, retain, &[wish]).unwrap()));
                    } else if *client != publisher || wish.0 & NO_LOCAL == 0 {
                        own.entry(*client).or_default().push(wish);
                    }
                }
                let own = own.iter().map(|(&client, wishes)| {
                    vec![(client, copy(&topic, qos, retain, wishes).unwrap())]
                });
                let expected: Vec<_> = own.chain(groups.into_values()).collect();

                let code = peers[publisher]
                    .publish(&copy(&topic, qos, retain, &[(2 | AS_PUBLISHED, None)]).unwrap());
                let is_told_of_nobody = expected.is_empty() && CLIENTS[publisher] == V5;
                assert_eq!(code, (qos > 0).then_some(if is_told_of_nobody { 0x10 } else { 0 }));
                let copies: Vec<_> = (0..peers.len())
                    .flat_map(|at| peers[at].messages().into_iter().map(move |line| (at, line)))
                    .collect();
                assert!(
                    deals_out(&copies, &expected),
                    "{copies:?} is not one each of {expected:?}"
                );
            }
        }
        assert_eq!(net.counters().subscriptions, model.len());
    }
}

/// Three lasting subscribers with small windows come and go while numbers are published.
fn check_conservation(when_full: WhenFull, room: usize, steps: Vec<(u8, usize)>) {
    // Each with its subscription id. A message thus makes two plain copies and one for the group.
    const FILTERS: [&[(&str, u32)]; 3] =
        [&[("t", 1)], &[("t", 2), ("$share/g/#", 9)], &[("$share/g/#", 9)]];
    let net = Net::with_queues(when_full, room);
    let lasting = |at: usize| hello(V5, &at.to_string()).lasting().receive_maximum(1 + at as u16);
    let mut peers = [0, 1, 2].map(|at| net.join(lasting(at)));
    for (peer, filters) in peers.iter().zip(FILTERS) {
        filters
            .iter()
            .for_each(|&(filter, id)| assert_eq!(peer.subscribe_with_id(filter, 2, Some(id)), 2));
    }
    let (mut accepted, mut arrived) = (Vec::new(), BTreeSet::new());
    let last_steps = [0, 1].into_iter().flat_map(|action| (0..3).map(move |at| (action, at)));
    for (number, (action, at)) in steps.into_iter().chain(last_steps).enumerate() {
        let mut lines = Vec::new();
        match action {
            0 => peers[at] = net.resume(lasting(at)),
            1 => lines = peers[at].messages(),
            2 => lines = peers[at].glance(),
            3 => peers[at].cut(),
            4 => net.wait(20),
            _ => {
                let routed = net
                    .broker()
                    .publish(net.now(), message(&format!("t {number} q{}", 1 + at % 2)));
                accepted.extend(routed.ok().map(|_| number.to_string()));
            }
        }
        for line in lines {
            let is_new = arrived.insert((line.replace(" dup", ""), at));
            assert!(is_new || line.contains("dup"), "{line} came twice");
        }
    }
    let dropped = net.dropped(DropCause::Full);
    assert!(when_full != WhenFull::Refuse || dropped.is_empty());
    let payloads = arrived.iter().map(|(line, _)| line.split(' ').nth(1).unwrap().to_string());
    let (mut accounted, mut owed) =
        (Vec::from_iter(payloads.chain(dropped)), [&accepted[..]; 3].concat());
    accounted.sort();
    owed.sort();
    assert_eq!(accounted, owed);
}

proptest! {
    #![proptest_config(seeded(128))]

    #[test]
    fn routing_agrees_with_a_naive_model(steps in vec(step(), 1..60)) {
        check_routing(steps);
    }

    #[test]
    fn every_copy_of_an_accepted_message_arrives_or_is_reported(
        when_full in select(&[WhenFull::Refuse, WhenFull::DropOldest, WhenFull::DropNewest][..]),
        room in 1..6usize,
        steps in vec((0..9u8, 0..3usize), 1..80),
    ) {
        check_conservation(when_full, room, steps);
    }

    #[test]
    fn the_filter_tree_agrees_with_the_plain_matcher(
        filters in vec(filter(FEW), 1..20),
        changes in vec((any::<usize>(), any::<bool>(), topic(FEW)), 1..60),
    ) {
        let (mut tree, mut model) = (FilterTree::new(Seed::new([1; 16])), BTreeMap::new());
        for (value, (at, inserts, topic)) in changes.into_iter().enumerate() {
            let text = &filters[at % filters.len()];
            let filter = TopicFilter::new(text).unwrap();
            if inserts {
                assert_eq!(tree.insert(filter, value), model.insert(text, value));
            } else {
                assert_eq!(tree.remove(filter), model.remove(text));
            }
            assert_eq!((tree.get(filter), tree.len()), (model.get(text), model.len()));
            let mut found: Vec<_> = tree.matches(TopicName::new(&topic).unwrap()).collect();
            found.sort();
            let expected = model.iter().filter(|(filter, _)| matches(filter, &topic));
            assert_eq!(found, Vec::from_iter(BTreeSet::from_iter(expected.map(|it| it.1))));
        }
    }

    #[test]
    fn the_search_for_stored_values_agrees_with_the_plain_matcher(
        topics in vec(topic(AWKWARD), 0..120),
        filters in vec(filter(AWKWARD), 1..30),
    ) {
        let (net, topics) = (Net::new(), BTreeSet::from_iter(topics));
        topics.iter().for_each(|topic| net.publish(&format!("{topic} x retain")));
        let peer = net.connect(V5, "c");
        for filter in filters {
            peer.subscribe(&filter, 0);
            let expected = topics.iter().filter(|topic| matches(&filter, topic));
            assert_eq!(peer.messages(), Vec::from_iter(expected.map(|it| format!("{it} x retain"))), "{filter}");
        }
    }
}

#[cfg(feature = "arbitrary")]
#[test]
fn arbitrary_use_gives_only_valid_output_and_leaves_nothing_behind() {
    let (mut sent, mut refused, mut dropped) = (0, 0, 0);
    for seed in 0..150 {
        let mut data = [0; 2000];
        fastrand::Rng::with_seed(seed).fill(&mut data);
        println!("seed {seed}");
        let counters = crate::storm::run(&data);
        (sent, refused, dropped) =
            (sent + counters.sent, refused + counters.refused, dropped + counters.dropped);
    }
    assert!(
        sent > 1000 && refused > 150 && dropped > 150,
        "too tame: {sent}, {refused}, {dropped}"
    );
}
