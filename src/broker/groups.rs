//! Shared subscriptions. A group's messages wait in its own queue, and go in turn to the members
//! that are connected and have room.

use alloc::collections::{BTreeMap, BTreeSet};
use alloc::sync::Arc;
use alloc::vec::Vec;
use core::num::NonZeroU64;
use core::ops::Bound;

use super::arena::Key;
use super::backlog::Backlog;
use super::entry::{Entry, Terms};
use super::routing::QueueId;
use super::timers::{Alarm, Timer};
use super::{Broker, DropCause, Policy, Recipient, WhenFull};
use crate::server::CloseCause;
use crate::store::{Kind, Put};
use crate::topic::TopicFilter;

/// A group's serial number, which is never reused.
pub(super) type GroupId = NonZeroU64;

/// The most messages that a member is given ahead of its transport. The rest stay with the group,
/// for whoever is quickest.
const MOST_AHEAD: usize = 32;

pub(super) struct Group {
    pub(super) filter: Arc<str>,
    pub(super) backlog: Backlog,
    /// Each member's session, and its subscription.
    members: BTreeMap<Key, Key>,
    /// The connected members that are not known to be busy.
    available: BTreeSet<Key>,
    pub(super) connected: usize,
    last_served: Key,
    pub(super) alarm: Alarm,
}

#[derive(Default)]
pub(super) struct Groups {
    pub(super) all: BTreeMap<GroupId, Group>,
    by_filter: BTreeMap<Arc<str>, GroupId>,
    /// The groups that got messages back and have not dealt them out again.
    returned_to: BTreeSet<GroupId>,
}

impl Groups {
    pub(super) fn find(&self, filter: &str) -> Option<GroupId> {
        self.by_filter.get(filter).copied()
    }
}

impl Group {
    pub(super) fn has_members(&self) -> bool {
        !self.members.is_empty()
    }

    /// The available member that comes after `last`, going round.
    fn member_after(&self, last: Key) -> Option<Key> {
        let later = self.available.range((Bound::Excluded(last), Bound::Unbounded)).next();
        later.or(self.available.first()).copied()
    }
}

impl<P: Policy> Broker<P> {
    pub(super) fn add_group(&mut self, id: GroupId, filter: Arc<str>) {
        self.routes.add_group(TopicFilter(filter.as_bytes()), id);
        self.groups.by_filter.insert(filter.clone(), id);
        let group = Group {
            filter,
            backlog: Backlog::default(),
            members: BTreeMap::new(),
            available: BTreeSet::new(),
            connected: 0,
            last_served: Key::MAX,
            alarm: Alarm::OFF,
        };
        self.groups.all.insert(id, group);
    }

    /// Makes a session a member by its new shared subscription.
    pub(super) fn join_group(&mut self, key: Key, subscription: Key) {
        let filter = self.routes.subscriptions[subscription].filter.clone();
        let id = self.groups.find(&filter).unwrap_or_else(|| {
            let id = GroupId::new(self.journal.next_serial()).unwrap_or(GroupId::MIN);
            self.journal.put(Kind::Group.key(id.get()), |out| out.put_text(&*filter));
            self.add_group(id, filter);
            id
        });
        let Some(group) = self.groups.all.get_mut(&id) else { return };
        let session = &mut self.sessions[key];
        group.members.insert(key, subscription);
        session.extras.get_or_insert_default().groups.insert(id);
        if session.connection.is_some() {
            group.connected += 1;
            group.available.insert(key);
            self.dispatch(id);
        }
    }

    pub(super) fn leave_group(&mut self, key: Key, filter: &str) {
        let Some(id) = self.groups.find(filter) else { return };
        let Some(group) = self.groups.all.get_mut(&id) else { return };
        let session = &mut self.sessions[key];
        if let Some(extras) = &mut session.extras {
            extras.groups.remove(&id);
            extras.busy_in.retain(|&(_, other)| other != id);
        }
        group.members.remove(&key);
        group.available.remove(&key);
        group.connected -= usize::from(session.connection.is_some());
        if group.has_members() { self.dispatch(id) } else { self.end_group(id) }
    }

    pub(super) fn end_group(&mut self, id: GroupId) {
        let Some(mut group) = self.groups.all.remove(&id) else { return };
        self.groups.by_filter.remove(&group.filter);
        self.routes.remove_group(TopicFilter(group.filter.as_bytes()), id);
        self.timers.cancel(Timer::Group(id), &mut group.alarm);
        self.journal.delete(Kind::Group.key(id.get()));
        group.backlog.relieve(&mut self.connections);
        while let Some(entry) = group.backlog.queue.pop() {
            self.report_drop(
                Recipient::Group(group.filter.clone()),
                entry.held,
                DropCause::GroupEnded,
            );
            self.held.remove_entry(entry, &mut self.journal);
        }
    }

    /// A session has a connection again.
    pub(super) fn rejoin_groups(&mut self, key: Key) {
        let Some(extras) = &mut self.sessions[key].extras else { return };
        for &id in &extras.groups {
            let Some(group) = self.groups.all.get_mut(&id) else { continue };
            group.connected += 1;
            extras.busy_in.insert((group.backlog.queue.front().map_or(0, |it| it.serial), id));
        }
        self.offer_room(key);
    }

    /// A session has lost its connection. What its groups gave it and it has not sent goes back.
    pub(super) fn withdraw_from_groups(&mut self, key: Key, was_connected: bool) {
        let session = &mut self.sessions[key];
        let Some(extras) = &mut session.extras else { return };
        extras.busy_in.clear();
        for id in &extras.groups {
            let Some(group) = self.groups.all.get_mut(id) else { continue };
            group.available.remove(&key);
            group.connected -= usize::from(was_connected);
            self.groups.returned_to.insert(*id);
        }
        let can_go_back = |entry: &Entry| {
            self.held.group(entry).is_some_and(|id| self.groups.all.contains_key(&id))
        };
        let unsent = self.sessions.traffic_mut(key).map(|it| it.backlog.queue.extract(can_go_back));
        for entry in unsent.into_iter().flatten().rev() {
            self.return_to_group(&entry);
            self.held.remove_entry(entry, &mut self.journal);
        }
        self.dispatch_returned();
    }

    /// Puts a member's message back at the front of its group's queue, if it has a group still.
    pub(super) fn return_to_group(&mut self, entry: &Entry) -> bool {
        let Some(id) = self.held.group(entry) else { return false };
        let Some(group) = self.groups.all.get_mut(&id) else { return false };
        let terms = Terms { qos: self.held.message(entry).qos(), ..Terms::PLAIN };
        let owner = Some(id).filter(|_| self.journal.is_on());
        let returned = self.held.add_entry(entry.held, &terms, owner, &mut self.journal);
        group.backlog.queue.push_front(returned);
        self.groups.returned_to.insert(id);
        true
    }

    pub(super) fn dispatch_returned(&mut self) {
        while let Some(id) = self.groups.returned_to.pop_first() {
            self.dispatch(id);
        }
    }

    /// Lets the groups that found a session busy give it messages again, if it has room now.
    #[inline]
    pub(super) fn offer_room(&mut self, key: Key) {
        while self.sessions[key].extras.as_ref().is_some_and(|it| !it.busy_in.is_empty())
            && self.has_room_for_shared(key)
            && let Some((_, id)) =
                self.sessions[key].extras.as_mut().and_then(|it| it.busy_in.pop_first())
        {
            if let Some(group) = self.groups.all.get_mut(&id) {
                group.available.insert(key);
            }
            self.dispatch(id);
        }
    }

    fn has_room_for_shared(&self, key: Key) -> bool {
        let session = &self.sessions[key];
        let limits = self.config.connection.queue;
        let Some(connection) = session.connection else { return false };
        let Some(traffic) = self.sessions.traffic(key) else { return true };
        let queue = &traffic.backlog.queue;
        let window = usize::from(self.connections[connection].peer.link.window);
        queue.len() < MOST_AHEAD.min(limits.messages.div_ceil(2))
            && queue.bytes() <= limits.bytes / 2
            && traffic.unfinished() < window
    }

    /// Deals out a group's messages as far as its members have room.
    pub(super) fn dispatch(&mut self, id: GroupId) {
        let now = self.clock.now();
        let limits = self.config.connection.queue;
        while let Some(member) = self.choose_member(id) {
            let Some(group) = self.groups.all.get_mut(&id) else { return };
            let Some(entry) = group.backlog.queue.pop() else { return };
            group.backlog.on_progress(now, self.config.stall_time, limits, &mut self.connections);
            match member {
                Ok((key, subscription)) => {
                    group.last_served = key;
                    self.hand_over(id, &entry, key, subscription);
                    self.held.remove_entry(entry, &mut self.journal);
                }
                Err(cause) => self.drop_entry(QueueId::Group(id), entry, cause),
            }
        }
        let Some(group) = self.groups.all.get_mut(&id) else { return };
        if group.connected == 0 {
            group.backlog.relieve(&mut self.connections);
        } else if self.config.when_full == WhenFull::Refuse {
            group.backlog.watch(now, &self.config, &mut self.connections);
        }
        self.timers.advance(Timer::Group(id), &mut group.alarm, group.backlog.deadline());
    }

    /// The session and subscription that get the group's first message, or why none ever will.
    /// It gives `None` if there is no message, or it has to wait.
    fn choose_member(&mut self, id: GroupId) -> Option<Result<(Key, Key), DropCause>> {
        let group = self.groups.all.get(&id)?;
        let entry = group.backlog.queue.front()?;
        if entry.expires.is_due(self.clock.now()) {
            return Some(Err(DropCause::Expired));
        }
        let message = self.held.message(entry);
        let turn = (entry.serial, id);
        let (mut candidate, mut any_denied) = (group.last_served, false);
        for _ in 0..group.available.len() {
            candidate = self.groups.all.get(&id)?.member_after(candidate)?;
            if !self.has_room_for_shared(candidate) {
                self.groups.all.get_mut(&id)?.available.remove(&candidate);
                self.sessions[candidate].extras.get_or_insert_default().busy_in.insert(turn);
            } else if self.policy.deliver(self.sessions[candidate].who(), message) {
                return Some(Ok((candidate, *self.groups.all.get(&id)?.members.get(&candidate)?)));
            } else {
                any_denied = true;
            }
        }
        let mut members = self.groups.all.get(&id)?.members.keys();
        let is_hopeless = any_denied
            && !members.any(|&key| self.policy.deliver(self.sessions[key].who(), message));
        is_hopeless.then_some(Err(DropCause::Denied))
    }

    fn hand_over(&mut self, id: GroupId, entry: &Entry, key: Key, subscription: Key) {
        let mut terms = Terms::PLAIN;
        terms.details.group = Some(id);
        terms.include(self.routes.subscriptions[subscription].wish, self.held.message(entry));
        // Even a session that is not durable must give the message back after a crash.
        let (session, traffic) = self.sessions.active(key);
        let owner = NonZeroU64::new(session.serial).filter(|_| self.journal.is_on());
        let handed = self.held.add_entry(entry.held, &terms, owner, &mut self.journal);
        traffic.backlog.queue.push(handed);
        self.timers.advance(Timer::Session(key), &mut session.alarm, entry.expires);
        if let Some(connection) = session.connection {
            self.connections.wake(connection);
        }
    }

    pub(super) fn on_group_timer(&mut self, id: GroupId) {
        let now = self.clock.now();
        let expired = self.groups.all.get_mut(&id).map(|group| group.backlog.queue.sweep(now));
        for entry in expired.into_iter().flatten() {
            self.drop_entry(QueueId::Group(id), entry, DropCause::Expired);
        }
        self.dispatch(id);
        let Some(group) = self.groups.all.get_mut(&id) else { return };
        group.backlog.relieve_if_short(self.config.connection.queue, &mut self.connections);
        let mut stalled = Vec::new();
        if group.backlog.stalls_at().is_due(now) {
            group.backlog.relieve(&mut self.connections);
            let busy = group.members.keys().filter(|key| !group.available.contains(key));
            stalled.extend(busy.filter_map(|&key| self.sessions[key].connection));
        }
        self.timers.set(Timer::Group(id), &mut group.alarm, group.backlog.deadline());
        for connection in stalled {
            self.evict(connection, CloseCause::Stalled);
        }
    }
}
