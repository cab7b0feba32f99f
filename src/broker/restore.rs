//! From a store's entries back to a broker.

use alloc::boxed::Box;
use alloc::collections::BTreeMap;
use alloc::vec::Vec;
use core::time::Duration;

use super::arena::Key;
use super::cursor::Cursor;
use super::entry::{Details, Terms};
use super::groups::GroupId;
use super::retained::Retained;
use super::routes::Wish;
use super::sessions::Will;
use super::timers::Alarm;
use super::{Broker, Config, Policy, WhenFull};
use crate::server::CloseCause;
use crate::session::{Message, Queued, RestoreError};
use crate::store::{Fields, Journal, Kind, Machine, Saved, StoreError};
use crate::wire::QoS;
use crate::{Instant, Seed};

const DANGLING: StoreError = StoreError::Damaged("an entry refers to one that is missing");
const REPEATED: StoreError = StoreError::Damaged("two entries describe one thing");

/// Where the things with these serial numbers now are, in rising order.
#[derive(Default)]
struct Places(Vec<(u64, Key)>);

impl Places {
    fn find(&self, serial: u64) -> Result<Key, StoreError> {
        let at = self.0.binary_search_by_key(&serial, |&(serial, _)| serial).or(Err(DANGLING))?;
        Ok(self.0[at].1)
    }
}

impl<P: Policy> Broker<P> {
    /// A durable broker, as `saved` left it; see [`store`](crate::store). `downtime` is the time
    /// since the last record was stored, by the wall clock, and counts towards every expiry.
    ///
    /// The connections that it had are lost, so their wills are due.
    ///
    /// # Errors
    /// As [`Config::validate`], or if the store is damaged or another machine's.
    pub fn restore(
        config: Config,
        policy: P,
        seed: Seed,
        saved: &Saved,
        now: Instant,
        downtime: Duration,
    ) -> Result<Self, RestoreError> {
        let resumed =
            Journal::resume(Machine::Broker, saved, now, downtime, config.max_unstored_bytes)?;
        let mut broker = Self::new(config, policy, seed)?;
        broker.journal = resumed.journal;
        broker.clock = resumed.clock;
        let sessions = broker.load(saved)?;

        // The crash came after the last record and before the heartbeat that would have followed.
        let crashed_at = broker.clock.now().min(resumed.last_record_at + broker.config.heartbeat);
        let groups: Vec<_> =
            broker.groups.all.iter().map(|(&id, group)| (id, group.has_members())).collect();
        for (id, has_members) in groups {
            if has_members { broker.dispatch(id) } else { broker.end_group(id) }
        }
        for (_, key) in sessions.0 {
            match broker.sessions[key].detached_at {
                Instant::NEVER => broker.detach(key, &CloseCause::TransportClosed, crashed_at),
                _ => broker.set_session_timer(key),
            }
        }
        broker.handle_timeout(now);
        Ok(broker)
    }

    fn load(&mut self, saved: &Saved) -> Result<Places, StoreError> {
        let (mut messages, mut sessions) = (Places::default(), Places::default());
        for (key, fields) in saved.all(Kind::Message) {
            let (message, expires) = Message::load_recorded(fields)?;
            messages.0.push((key.serial(), self.held.insert(message, expires, key.serial())));
        }
        for (key, fields) in saved.all(Kind::Session) {
            sessions.0.push((key.serial(), self.load_session(key.serial(), fields)?));
        }
        for (key, mut fields) in saved.all(Kind::Will) {
            let will = Will { delay: fields.u32()?, message: Message::load(fields)? };
            self.sessions[sessions.find(key.serial())?].will = Some(Box::new(will));
        }
        for (key, _) in saved.all(Kind::Received) {
            self.sessions.active_traffic(sessions.find(key.serial())?).inbound.restore(key)?;
        }
        self.load_subscriptions(saved, &sessions)?;
        self.load_retained(saved, &messages)?;
        self.load_queues(saved, &messages, &sessions)?;
        for (_, held) in messages.0 {
            self.held.unpin(held);
        }
        Ok(sessions)
    }

    fn load_session(&mut self, serial: u64, mut fields: Fields<'_>) -> Result<Key, StoreError> {
        let is_durable = fields.bool()?;
        let choices = [WhenFull::Refuse, WhenFull::DropOldest, WhenFull::DropNewest];
        let when_full = Fields::valid(choices.get(usize::from(fields.u8()?)).ok_or(()))?;
        let (expiry, detached_at, client_id) = (fields.u32()?, fields.instant()?, fields.text()?);
        if self.sessions.find(client_id).is_some() {
            return Err(REPEATED);
        }
        let key = self.sessions.insert(client_id.into(), serial, is_durable);
        let expiry = self.cap_session_expiry(expiry);
        let session = &mut self.sessions[key];
        session.when_full = *when_full;
        session.expiry = expiry;
        session.detached_at = detached_at;
        session.user_name = fields.optional_text()?.map(Into::into);
        Ok(key)
    }

    fn load_subscriptions(&mut self, saved: &Saved, sessions: &Places) -> Result<(), StoreError> {
        for (key, mut fields) in saved.all(Kind::Group) {
            let id = GroupId::new(key.serial()).ok_or(DANGLING)?;
            let filter = fields.filter()?;
            if filter.share_name().is_none() || self.groups.find(filter.as_str()).is_some() {
                return Err(REPEATED);
            }
            self.add_group(id, filter.as_str().into());
        }
        for (key, mut fields) in saved.all(Kind::Subscription) {
            let session = sessions.find(fields.u64()?)?;
            let wish = Wish { options: fields.options()?, id: fields.subscription_id()? };
            let filter = fields.filter()?;
            if self.routes.find(session, filter).is_some() {
                return Err(REPEATED);
            }
            let own = &mut self.sessions[session].subscriptions;
            let subscription = self.routes.add(session, own, filter, wish, key.serial());
            if filter.share_name().is_some() {
                self.join_group(session, subscription);
            }
        }
        for (key, mut fields) in saved.all(Kind::Cursor) {
            let session = &mut self.sessions[sessions.find(fields.u64()?)?];
            let filter = fields.filter()?.as_str().into();
            let owner = session.record_key();
            let cursor = Cursor { serial: key.serial(), filter, from: fields.0.into(), owner };
            session.extras.get_or_insert_default().cursors.push_back(cursor);
        }
        Ok(())
    }

    fn load_retained(&mut self, saved: &Saved, messages: &Places) -> Result<(), StoreError> {
        for (key, mut fields) in saved.all(Kind::Retained) {
            let held = messages.find(key.serial())?;
            let before = self.retained.len();
            let (since, publisher) = (fields.instant()?, fields.optional_text()?.map(Into::into));
            self.held.restore_recorded_user(held);
            self.keep_retained(Retained { held, since, publisher, alarm: Alarm::OFF });
            if self.retained.len() == before {
                return Err(REPEATED);
            }
        }
        Ok(())
    }

    fn load_queues(
        &mut self,
        saved: &Saved,
        messages: &Places,
        sessions: &Places,
    ) -> Result<(), StoreError> {
        let (mut in_flight, mut in_groups) = (BTreeMap::new(), Vec::new());
        for (key, mut fields) in saved.all(Kind::Queued) {
            let owner = fields.u64()?;
            let message = fields.u64()?;
            let group = GroupId::new(fields.u64()?);
            let mut terms = Terms {
                qos: fields.qos()?.max(QoS::AtLeastOnce),
                retain: fields.bool()?,
                details: Details { group, ..Details::NONE },
            };
            while !fields.0.is_empty() {
                terms.details.subscription_ids.extend(fields.subscription_id()?);
            }
            let entry = self.held.restore_entry(messages.find(message)?, key.serial(), &terms);
            match sessions.find(owner) {
                Ok(_) if saved.get(Kind::Flight.key(key.serial())).is_some() => {
                    in_flight.insert(key.serial(), entry);
                }
                Ok(session) => {
                    let (session, traffic) = self.sessions.active(session);
                    if group.is_some() {
                        session.extras.get_or_insert_default();
                    }
                    traffic.backlog.queue.push(entry);
                }
                Err(_) => in_groups.push((message, GroupId::new(owner).ok_or(DANGLING)?, entry)),
            }
        }
        // A message that a member gave back has a late entry, but keeps its place.
        in_groups.sort_by_key(|&(message, ..)| message);
        for (_, id, entry) in in_groups {
            self.groups.all.get_mut(&id).ok_or(DANGLING)?.backlog.queue.push(entry);
        }
        for (key, mut fields) in saved.all(Kind::Flight) {
            let session = sessions.find(fields.u64()?)?;
            let entry = in_flight.remove(&key.serial());
            let size = entry.as_ref().map_or(0, Queued::size);
            let outbound = &mut self.sessions.active_traffic(session).outbound;
            let taken_over = outbound.restore(key.serial(), fields, entry, size)?;
            if let Some(entry) = taken_over.and_then(Option::take) {
                self.held.remove_entry(entry, &mut self.journal);
            }
        }
        Ok(())
    }
}
