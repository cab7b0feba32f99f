//! Who is subscribed to what. Adding, replacing and removing one subscription take constant time.

use alloc::boxed::Box;
use alloc::collections::BTreeSet;
use alloc::sync::Arc;
use core::mem;

use hashbrown::HashTable;
use smallvec::SmallVec;

use super::arena::{Arena, Key};
use super::groups::GroupId;

use crate::packet::SubscriptionOptions;
use crate::seed::{KeyedHash, Seed, ShortHash};
use crate::topic::{FilterTree, TopicFilter};
use crate::wire::SubscriptionId;

/// A session's subscriptions, in no order.
pub(super) type SubscriptionKeys = SmallVec<[Key; 4]>;

pub(super) struct Subscription {
    pub(super) filter: Arc<str>,
    pub(super) wish: Wish,
    /// Its name in the records.
    pub(super) serial: u64,
    session: Key,
    hash: ShortHash,
    place_in_session: u32,
    /// Unused if it is shared.
    place_in_route: u32,
}

impl Subscription {
    pub(super) fn filter(&self) -> TopicFilter<'_> {
        TopicFilter(self.filter.as_bytes())
    }
}

/// What a subscription asks for, besides its filter.
#[derive(Clone, Copy)]
pub(super) struct Wish {
    pub(super) options: SubscriptionOptions,
    pub(super) id: Option<SubscriptionId>,
}

/// Everyone who wants one filter.
#[derive(Default)]
pub(super) struct Route {
    pub(super) subscribers: SmallVec<[Subscriber; 1]>,
    #[expect(clippy::box_collection, reason = "few routes have groups, and there may be millions")]
    pub(super) groups: Option<Box<BTreeSet<GroupId>>>,
}

/// All that routing needs of a subscription, side by side with the others of its filter.
#[derive(Clone, Copy)]
pub(super) struct Subscriber {
    pub(super) session: Key,
    pub(super) wish: Wish,
    subscription: Key,
}

pub(super) struct Routes {
    pub(super) tree: FilterTree<Route>,
    pub(super) subscriptions: Arena<Subscription>,
    /// The subscriptions, by session and filter.
    index: HashTable<Key>,
    hash: KeyedHash,
    seed: Seed,
    /// The most subscriptions that there have been since the tree was built.
    peak: usize,
}

impl Routes {
    pub(super) fn new(seed: Seed) -> Self {
        Self {
            tree: FilterTree::new(seed),
            subscriptions: Arena::default(),
            index: HashTable::new(),
            hash: KeyedHash::new(seed),
            seed,
            peak: 0,
        }
    }

    pub(super) fn find(&self, session: Key, filter: TopicFilter<'_>) -> Option<Key> {
        let is_it = |&key: &Key| {
            self.subscriptions[key].session == session && self.subscriptions[key].filter() == filter
        };
        self.index.find(self.hash.of(session, filter.as_bytes()).wide(), is_it).copied()
    }

    /// Adds a subscription that the session does not have. A shared one is routed by its group.
    pub(super) fn add(
        &mut self,
        session: Key,
        own: &mut SubscriptionKeys,
        filter: TopicFilter<'_>,
        wish: Wish,
        serial: u64,
    ) -> Key {
        let key = self.subscriptions.next_key();
        let hash = self.hash.of(session, filter.as_bytes());
        let mut place_in_route = 0;
        if filter.share_name().is_none() {
            let subscribers = &mut self.tree.get_or_insert_with(filter, Route::default).subscribers;
            place_in_route = subscribers.len() as u32;
            subscribers.push(Subscriber { session, wish, subscription: key });
        }
        let filter = filter.as_str().into();
        let place_in_session = own.len() as u32;
        self.subscriptions.insert(Subscription {
            filter,
            wish,
            serial,
            session,
            hash,
            place_in_session,
            place_in_route,
        });
        self.index.insert_unique(hash.wide(), key, |&key| self.subscriptions[key].hash.wide());
        self.peak = self.peak.max(self.subscriptions.len());
        own.push(key);
        key
    }

    pub(super) fn replace(&mut self, key: Key, wish: Wish) {
        let subscription = &mut self.subscriptions[key];
        subscription.wish = wish;
        let filter = subscription.filter();
        if filter.share_name().is_none()
            && let Some(route) = self.tree.get_mut(filter)
        {
            route.subscribers[subscription.place_in_route as usize].wish = wish;
        }
    }

    pub(super) fn remove(&mut self, key: Key, own: &mut SubscriptionKeys) -> Subscription {
        let subscription = self.subscriptions.remove(key);
        if let Ok(entry) = self.index.find_entry(subscription.hash.wide(), |&other| other == key) {
            entry.remove();
        }

        own.swap_remove(subscription.place_in_session as usize);
        if let Some(&moved) = own.get(subscription.place_in_session as usize) {
            self.subscriptions[moved].place_in_session = subscription.place_in_session;
        }
        let (filter, place) = (subscription.filter(), subscription.place_in_route);
        if filter.share_name().is_none()
            && let Some(route) = self.tree.get_mut(filter)
        {
            route.subscribers.swap_remove(place as usize);
            if let Some(moved) = route.subscribers.get(place as usize) {
                self.subscriptions[moved.subscription].place_in_route = place;
            }
            if route.subscribers.len() < route.subscribers.capacity() / 4 {
                route.subscribers.shrink_to_fit();
            }
            if route.is_unused() {
                self.tree.remove(filter);
            }
        }
        subscription
    }

    /// Moves to a smaller tree and index once most subscriptions have gone. Every group must have
    /// a member, since its route is found by that member's filter.
    pub(super) fn give_back_memory(&mut self) {
        if self.peak <= 8 * self.subscriptions.len().max(64) {
            return;
        }
        let mut old = mem::replace(&mut self.tree, FilterTree::new(self.seed));
        for (_, subscription) in self.subscriptions.iter() {
            if let Some(route) = old.get_mut(subscription.filter()).filter(|it| !it.is_unused()) {
                self.tree.insert(subscription.filter(), mem::take(route));
            }
        }
        self.index.shrink_to_fit(|&key| self.subscriptions[key].hash.wide());
        self.peak = self.subscriptions.len();
    }

    pub(super) fn add_group(&mut self, filter: TopicFilter<'_>, group: GroupId) {
        let route = self.tree.get_or_insert_with(filter, Route::default);
        route.groups.get_or_insert_default().insert(group);
    }

    pub(super) fn remove_group(&mut self, filter: TopicFilter<'_>, group: GroupId) {
        let Some(route) = self.tree.get_mut(filter) else { return };
        route.groups.take_if(|groups| groups.remove(&group) && groups.is_empty());
        if route.is_unused() {
            self.tree.remove(filter);
        }
    }
}

impl Route {
    fn is_unused(&self) -> bool {
        self.subscribers.is_empty() && self.groups.is_none()
    }
}
