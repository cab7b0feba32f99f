//! SUBSCRIBE and UNSUBSCRIBE.

use alloc::vec::Vec;

use bytes::BufMut;

use super::arena::Key;
use super::cursor::Cursor;
use super::hearing::{Subject, refusal};
use super::routes::Wish;
use super::{Broker, Event, Policy, Question, Verdict};
use crate::packet::{Frame, RetainHandling, Subscribe, Subscription, Unsubscribe};
use crate::server::CloseCause;
use crate::store::{Kind, Put};
use crate::topic::TopicFilter;
use crate::wire::{Error, PacketId, PacketType, ReasonCode, SubscriptionId, Version};

impl<P: Policy> Broker<P> {
    pub(super) fn on_subscribe(
        &mut self,
        connection: Key,
        session: Key,
        subscribe: &Subscribe<'_>,
    ) -> Result<(), Error> {
        let question = self.connections[connection].next_question();
        let verdicts = subscribe.subscriptions.iter().enumerate().map(|(part, subscription)| {
            match self.objection_to(subscription.filter) {
                Some(reason) => Verdict::Deny(reason),
                None => self.policy.subscribe(
                    Question { part, ..question },
                    self.sessions[session].who(),
                    subscription,
                ),
            }
        });
        let verdicts: Vec<_> = verdicts.collect();
        if verdicts.contains(&Verdict::Later) {
            let frame =
                Frame::new(&(*subscribe).into(), self.connections[connection].peer.link.version)?;
            self.adjourn(connection, Subject::subscribe(frame, verdicts));
        } else {
            self.conclude_subscribe(connection, session, subscribe, &verdicts);
        }
        Ok(())
    }

    fn objection_to(&self, filter: TopicFilter<'_>) -> Option<ReasonCode> {
        if filter.check_share(Version::V5).is_err()
            || self.is_too_deep(filter.unshared().as_bytes())
        {
            return Some(ReasonCode::TopicFilterInvalid);
        }
        self.config.connection.limits.check_filter(filter).err().map(|error| error.reason_code())
    }

    pub(super) fn conclude_subscribe(
        &mut self,
        connection: Key,
        session: Key,
        subscribe: &Subscribe<'_>,
        verdicts: &[Verdict],
    ) {
        let id = subscribe.properties.subscription_id();
        let is_bridge = self.connections[connection].is_bridge;
        let results =
            subscribe.subscriptions.iter().zip(verdicts).map(|(mut subscription, verdict)| {
                let Subscription { filter, options } = &mut subscription;
                options.qos = options.qos.min(self.config.connection.limits.max_qos);
                // Without these, two brokers would pass each message back and forth.
                options.no_local |= is_bridge && filter.share_name().is_none();
                options.retain_as_published |= is_bridge;
                match *verdict {
                    Verdict::Deny(reason) => refusal(reason, PacketType::SubAck),
                    _ => self.subscribe(session, subscription, id),
                }
            });
        let results: Vec<_> = results.collect();
        self.answer(connection, PacketType::SubAck, subscribe.id, &results);
    }

    fn subscribe(
        &mut self,
        key: Key,
        Subscription { filter, options }: Subscription<'_>,
        id: Option<SubscriptionId>,
    ) -> ReasonCode {
        let existing = self.routes.find(key, filter);
        let session = &mut self.sessions[key];
        let wish = Wish { options, id };
        let cursors = session.extras.as_ref().map_or(0, |extras| extras.cursors.len());
        let is_one_too_many =
            existing.is_none() && session.subscriptions.len() >= self.config.max_subscriptions;
        if is_one_too_many || cursors / 2 >= self.config.max_subscriptions {
            return ReasonCode::QuotaExceeded;
        }
        let serial = self.journal.next_serial();
        let subscription = match existing {
            Some(existing) => {
                self.routes.replace(existing, wish);
                existing
            }
            None => self.routes.add(key, &mut session.subscriptions, filter, wish, serial),
        };
        let stored = &self.routes.subscriptions[subscription];
        if session.is_durable {
            self.journal.put(Kind::Subscription.key(stored.serial), |out| {
                out.put_u64(session.serial);
                out.put_u8(options.to_byte());
                out.put_subscription_id(id);
                out.put_text(filter);
            });
        }
        self.events.push(Event::Subscribed {
            client_id: session.client_id.clone(),
            filter: stored.filter.clone(),
            options,
        });

        let wants_retained = match options.retain_handling {
            RetainHandling::Always => true,
            RetainHandling::IfNew => existing.is_none(),
            RetainHandling::Never => false,
        };
        if filter.share_name().is_some() {
            if existing.is_none() {
                self.join_group(key, subscription);
            }
        } else if wants_retained {
            let mut from = Vec::new();
            if self.retained.seek(filter, &mut from).is_some() {
                let cursor = Cursor {
                    serial,
                    filter: stored.filter.clone(),
                    from,
                    owner: session.record_key(),
                };
                cursor.save(&mut self.journal);
                session.extras.get_or_insert_default().cursors.push_back(cursor);
            }
        }
        ReasonCode::granted(options.qos)
    }

    pub(super) fn on_unsubscribe(
        &mut self,
        connection: Key,
        session: Key,
        unsubscribe: &Unsubscribe<'_>,
    ) {
        let results = unsubscribe.filters.iter().map(|filter| {
            let Some(subscription) = self.routes.find(session, filter) else {
                return ReasonCode::NoSubscriptionExisted;
            };
            let client_id = self.sessions[session].client_id.clone();
            let filter = self.routes.subscriptions[subscription].filter.clone();
            self.events.push(Event::Unsubscribed { client_id, filter });
            self.remove_subscription(session, subscription);
            ReasonCode::Success
        });
        let results: Vec<_> = results.collect();
        self.answer(connection, PacketType::UnsubAck, unsubscribe.id, &results);
    }

    pub(super) fn remove_subscription(&mut self, key: Key, subscription: Key) {
        let session = &mut self.sessions[key];
        let subscription = self.routes.remove(subscription, &mut session.subscriptions);
        if session.is_durable {
            self.journal.delete(Kind::Subscription.key(subscription.serial));
        }
        if subscription.filter().share_name().is_some() {
            self.leave_group(key, &subscription.filter);
        }
        self.routes.give_back_memory();
    }

    /// Queues a SUBACK or UNSUBACK, or closes a connection that cannot be sent one.
    fn answer(&mut self, key: Key, packet: PacketType, id: PacketId, results: &[ReasonCode]) {
        let connection = &mut self.connections[key];
        let is_durable =
            connection.session.is_some_and(|session| self.sessions[session].is_durable);
        let answer = match connection.peer.unspeakable(packet, results) {
            Some(refusal) => Err(refusal),
            None => {
                connection.peer.answer(packet, id, results).map_err(|error| error.reason_code())
            }
        };
        let after = if is_durable { self.journal.latest() } else { 0 };
        match answer {
            Ok(answer) => connection.peer.link.control.push_frame_after(answer, after),
            Err(reason) => self.close(key, CloseCause::Refused(reason)),
        }
    }
}
