use core::num::NonZeroU32;
use core::{fmt, mem};

use hashbrown::HashTable;
use slab::Slab;
use smallvec::SmallVec;

use super::steps::{Label, Step, steps};
use super::{TopicFilter, TopicName};
use crate::seed::{KeyedHash, Seed, ShortHash};

/// A map from topic filters to values, which finds the values whose filters match a topic.
///
/// A search costs in proportion to the filters that match the topic's first levels, however many
/// others there are. A shared filter stands for its [`unshared`](TopicFilter::unshared) part.
///
/// ```
/// use mqtt_machine::topic::{FilterTree, TopicFilter, TopicName};
/// use mqtt_machine::Seed;
///
/// let mut tree = FilterTree::new(Seed::random());
/// tree.insert(TopicFilter::new("meter/+/power")?, "billing");
/// tree.insert(TopicFilter::new("valve/#")?, "control");
/// assert!(tree.matches(TopicName::new("meter/12/power")?).eq([&"billing"]));
/// # Ok::<(), mqtt_machine::Error>(())
/// ```
#[derive(Clone)]
pub struct FilterTree<T> {
    nodes: Slab<Node>,
    values: Slab<T>,
    /// Every node that a literal level leads to, found by its parent and that level.
    literals: HashTable<Index>,
    hash: KeyedHash,
}

/// A place in a slab, with room for `None`.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Index(NonZeroU32);

const ROOT: Index = Index(NonZeroU32::MIN);

impl Index {
    fn new(key: usize) -> Self {
        Self(NonZeroU32::MIN.saturating_add(key as u32))
    }

    #[inline]
    fn key(self) -> usize {
        self.0.get() as usize - 1
    }
}

#[derive(Clone, Default)]
struct Node {
    parent: Option<Index>,
    level: Label,
    /// Of the whole path. A search works it out ahead of the loads, so their misses overlap.
    hash: ShortHash,
    literal_children: u32,
    plus: Option<Index>,
    /// The value of the filter that ends here.
    exact: Option<Index>,
    /// The value of the filter that goes on with `#`.
    rest: Option<Index>,
}

impl Node {
    fn value(&mut self, multi_level: bool) -> &mut Option<Index> {
        if multi_level { &mut self.rest } else { &mut self.exact }
    }

    fn is_unused(&self) -> bool {
        self.literal_children == 0
            && self.plus.is_none()
            && self.exact.is_none()
            && self.rest.is_none()
    }
}

#[inline]
fn hash_of_plus(parent: ShortHash) -> ShortHash {
    ShortHash((parent.wide() >> 32) as u32 ^ 1)
}

impl<T> FilterTree<T> {
    /// An empty tree.
    pub fn new(seed: Seed) -> Self {
        let nodes = Slab::from_iter([(ROOT.key(), Node::default())]);
        Self { nodes, values: Slab::new(), literals: HashTable::new(), hash: KeyedHash::new(seed) }
    }

    /// The number of filters.
    pub fn len(&self) -> usize {
        self.values.len()
    }

    /// Whether there are no filters.
    pub fn is_empty(&self) -> bool {
        self.values.is_empty()
    }

    /// The value of this very filter.
    pub fn get(&self, filter: TopicFilter<'_>) -> Option<&T> {
        self.values.get(self.find_value(filter)?.key())
    }

    /// The value of this very filter, to change.
    pub fn get_mut(&mut self, filter: TopicFilter<'_>) -> Option<&mut T> {
        let value = self.find_value(filter)?;
        self.values.get_mut(value.key())
    }

    /// Sets a filter's value and returns the one it had.
    pub fn insert(&mut self, filter: TopicFilter<'_>, value: T) -> Option<T> {
        let (node, multi_level) = self.grow_to(filter);
        match self.nodes[node.key()].value(multi_level) {
            Some(old) => Some(mem::replace(&mut self.values[old.key()], value)),
            vacant => {
                *vacant = Some(Index::new(self.values.insert(value)));
                None
            }
        }
    }

    /// A filter's value, after setting it to `make()` if it had none.
    pub fn get_or_insert_with(
        &mut self,
        filter: TopicFilter<'_>,
        make: impl FnOnce() -> T,
    ) -> &mut T {
        let (node, multi_level) = self.grow_to(filter);
        let value = self.nodes[node.key()].value(multi_level);
        let value = *value.get_or_insert_with(|| Index::new(self.values.insert(make())));
        &mut self.values[value.key()]
    }

    /// Takes a filter out, with the nodes that only it needed.
    pub fn remove(&mut self, filter: TopicFilter<'_>) -> Option<T> {
        let (node, multi_level) = self.find(filter)?;
        let value = self.nodes[node.key()].value(multi_level).take()?;
        let value = self.values.try_remove(value.key());
        self.prune(node);
        if self.values.is_empty() {
            self.nodes.shrink_to_fit();
            self.values = Slab::new();
            self.literals = HashTable::new();
        }
        value
    }

    /// The values of all filters that match `topic`, each once, in an order that depends on the
    /// filters alone.
    #[inline]
    pub fn matches(&self, topic: TopicName<'_>) -> impl Iterator<Item = &T> + use<'_, T> {
        let mut found = SmallVec::new();
        self.search(topic, &mut found);
        found.into_iter().filter_map(|value| self.values.get(value.key()))
    }

    /// Takes all matching nodes down one level at a time, so that their cache misses overlap.
    fn search(&self, topic: TopicName<'_>, found: &mut SmallVec<[Index; 16]>) {
        let (mut here, mut below) = (SmallVec::<[_; 16]>::new(), SmallVec::new());
        let (mut here, mut below) = (&mut here, &mut below);
        here.push((ROOT, ShortHash::default()));
        let mut wildcards = !topic.is_reserved();
        for level in steps(topic.as_bytes()) {
            for &(index, hash) in here.iter() {
                let node = &self.nodes[index.key()];
                if node.literal_children > 0 {
                    let hash = level.hash(hash, &self.hash);
                    if let Some(child) = self.literal_child(index, hash, level) {
                        below.push((child, hash));
                    }
                }
                if wildcards && let Some(plus) = node.plus {
                    below.push((plus, hash_of_plus(hash)));
                }
                if wildcards && let Some(rest) = node.rest {
                    found.push(rest);
                }
            }
            if below.is_empty() {
                return;
            }
            here.clear();
            mem::swap(&mut here, &mut below);
            wildcards = true;
        }
        for (index, _) in here {
            let node = &self.nodes[index.key()];
            node.exact.into_iter().chain(node.rest).for_each(|value| found.push(value));
        }
    }

    #[inline(always)]
    fn literal_child(&self, parent: Index, hash: ShortHash, level: Step<'_>) -> Option<Index> {
        let is_child = |child: &Index| {
            self.nodes
                .get(child.key())
                .is_some_and(|node| node.parent == Some(parent) && node.level.is(level))
        };
        self.literals.find(hash.wide(), is_child).copied()
    }

    /// The child for a filter's level, if there is one, and the hash that it has or would have.
    fn child(&self, parent: Index, level: Step<'_>) -> (Option<Index>, ShortHash) {
        let node = &self.nodes[parent.key()];
        if level.bytes == b"+" {
            return (node.plus, hash_of_plus(node.hash));
        }
        let hash = level.hash(node.hash, &self.hash);
        (self.literal_child(parent, hash, level), hash)
    }

    /// The node where a filter ends, and whether it ends in `#`.
    fn find(&self, filter: TopicFilter<'_>) -> Option<(Index, bool)> {
        let mut node = ROOT;
        for level in steps(filter.unshared().as_bytes()) {
            if level.bytes == b"#" {
                return Some((node, true));
            }
            node = self.child(node, level).0?;
        }
        Some((node, false))
    }

    fn find_value(&self, filter: TopicFilter<'_>) -> Option<Index> {
        let (node, multi_level) = self.find(filter)?;
        let node = &self.nodes[node.key()];
        if multi_level { node.rest } else { node.exact }
    }

    /// Like [`find`](Self::find), and adds the nodes that are missing.
    fn grow_to(&mut self, filter: TopicFilter<'_>) -> (Index, bool) {
        let mut node = ROOT;
        for level in steps(filter.unshared().as_bytes()) {
            if level.bytes == b"#" {
                return (node, true);
            }
            node = match self.child(node, level) {
                (Some(child), _) => child,
                (None, hash) => self.add_child(node, hash, level),
            };
        }
        (node, false)
    }

    fn add_child(&mut self, parent: Index, hash: ShortHash, level: Step<'_>) -> Index {
        let node = Node { parent: Some(parent), level: Label::of(level), hash, ..Node::default() };
        let child = Index::new(self.nodes.insert(node));
        if level.bytes == b"+" {
            self.nodes[parent.key()].plus = Some(child);
        } else {
            self.nodes[parent.key()].literal_children += 1;
            self.literals
                .insert_unique(hash.wide(), child, |child| self.nodes[child.key()].hash.wide());
        }
        child
    }

    /// Removes a node and its ancestors, as far as nothing else needs them.
    fn prune(&mut self, mut index: Index) {
        while self.nodes[index.key()].is_unused()
            && let Some(parent) = self.nodes[index.key()].parent
        {
            let hash = self.nodes.remove(index.key()).hash;
            match self.literals.find_entry(hash.wide(), |&child| child == index) {
                Ok(entry) => {
                    entry.remove();
                    self.nodes[parent.key()].literal_children -= 1;
                }
                Err(_) => self.nodes[parent.key()].plus = None,
            }
            index = parent;
        }
    }

    /// The number of nodes besides the root.
    pub(crate) fn node_count(&self) -> usize {
        self.nodes.len() - 1
    }
}

impl<T: fmt::Debug> fmt::Debug for FilterTree<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.values.iter().map(|(_, value)| value)).finish()
    }
}
