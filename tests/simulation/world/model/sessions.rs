use mqtt_machine::broker::{ConnectionId, EndCause, Event, Policy};
use mqtt_machine::packet::RetainHandling;
use mqtt_machine::server::CloseCause;
use mqtt_machine::{Broker, QoS, ReasonCode};

use super::super::plan::{GROUP, HEARTBEAT, JOBS, KEPT, MOST_DEVICES, client_id, device_named};
use super::super::tally::Seen;
use super::debts::Debt;
use super::{MessageId, Model, Tick};

#[derive(Clone, Copy, Default)]
pub(super) struct Session {
    pub(super) name: Tick,
    link: usize,
    lifetime: u64,
    detached_at: Option<u64>,
    will: Option<MessageId>,
    /// Since when it has had its own filter, and the group's.
    subscribed: [Option<Tick>; 2],
    /// When it last asked for retained messages, if one was certain to be there.
    pub(super) asked_for_kept: Option<Tick>,
    /// Whether a CONNECT made it that a later one had overtaken. Its client cannot know.
    is_stray: bool,
}

impl Session {
    pub(super) fn subscribed_since(&self, topic: &str) -> Option<Tick> {
        self.subscribed[usize::from(topic == JOBS)]
    }
}

/// The state that a record stands for.
#[derive(Clone, Copy, Default)]
pub(crate) struct Checkpoint {
    tick: Tick,
    live: [Option<Session>; MOST_DEVICES],
    wills: usize,
    will_debts: usize,
}

#[derive(Default)]
pub(super) struct Sessions {
    pub(super) live: [Option<Session>; MOST_DEVICES],
    /// The wills that have fallen due. Nobody acknowledges one, so a crash can take it back.
    pub(super) wills: Vec<MessageId>,
    pub(super) will_debts: Vec<Debt>,
    stored: Checkpoint,
    begun: [u32; MOST_DEVICES],
    newest_link: [usize; MOST_DEVICES],
    last_crash: Tick,
    /// The last crash after which a member of the group ended with messages. The broker cannot
    /// know which of those it had sent, and so gives none at QoS 2 to a second member.
    pub(super) crash_before_loss: Tick,
}

impl Model<'_> {
    pub(crate) fn checkpoint(&self) -> Checkpoint {
        let Sessions { live, wills, will_debts, .. } = &self.sessions;
        Checkpoint {
            tick: self.tick,
            live: *live,
            wills: wills.len(),
            will_debts: will_debts.len(),
        }
    }

    pub(crate) fn on_stored(&mut self, checkpoint: Checkpoint) {
        self.sessions.stored = checkpoint;
    }

    pub(super) fn is_stored(&self, change: Tick) -> bool {
        !self.plan.is_durable || change <= self.sessions.stored.tick
    }

    pub(crate) fn on_broker_crash(&mut self) {
        self.tally.count(Seen::BrokerCrash);
        self.links.iter_mut().for_each(|link| link.is_closed = true);
        let (tick, sessions) = (self.next_tick(), &mut self.sessions);
        (sessions.live, sessions.last_crash) = (sessions.stored.live, tick);
        sessions.wills.truncate(sessions.stored.wills);
        sessions.will_debts.truncate(sessions.stored.will_debts);
    }

    /// Connections count as lost when the next heartbeat was due.
    pub(crate) fn on_restart(&mut self, last_record_at: u64) {
        let lost_at = self.now.min(last_record_at + HEARTBEAT.as_millis() as u64);
        for session in self.sessions.live.iter_mut().flatten() {
            session.detached_at.get_or_insert(lost_at);
        }
    }

    pub(crate) fn on_time(&mut self) {
        for (device, plan) in self.plan.devices.iter().enumerate() {
            let Some(Session { detached_at: Some(since), lifetime, .. }) =
                self.sessions.live[device]
            else {
                continue;
            };
            if self.now >= since + lifetime {
                self.tally.count_if(lifetime > 0, Seen::SessionExpired);
                self.end_session(device);
            } else if self.now >= since + 1000 * plan.will_delay.unwrap_or(0) {
                let will = self.session(device).will.take();
                self.publish_will(will);
            }
        }
    }

    fn session(&mut self, device: usize) -> &mut Session {
        self.sessions.live[device].as_mut().expect("the session is there")
    }

    fn end_session(&mut self, device: usize) {
        let will = self.sessions.live[device].take().and_then(|session| session.will);
        self.publish_will(will);
    }

    fn publish_will(&mut self, will: Option<MessageId>) {
        let Some(id) = will else { return };
        self[id].history.first_allowed = self.next_tick();
        let debts = self.debts_of(id);
        self.sessions.wills.push(id);
        self.sessions.will_debts.extend(debts);
    }

    pub(crate) fn on_broker_event(
        &mut self,
        event: &Event,
        link_of: impl Fn(ConnectionId) -> usize,
    ) {
        let tick = self.next_tick();
        match event {
            Event::Connected { connection, resumed, .. } => {
                self.on_login(link_of(*connection), *resumed);
            }
            Event::Closed { connection, cause, .. } => self.on_closed(link_of(*connection), cause),
            Event::Subscribed { client_id, filter, options } => {
                let (device, is_group) = (device_named(client_id), **filter == *GROUP);
                let gets_kept = self.plan.devices[device].qos_for(KEPT) > Some(QoS::AtMostOnce);
                let awaits_kept = !is_group && gets_kept && self.ledger.is_value_kept;
                let session = self.session(device);
                let is_new = *session.subscribed[usize::from(is_group)].get_or_insert(tick) == tick;
                if awaits_kept && (is_new || options.retain_handling == RetainHandling::Always) {
                    session.asked_for_kept = Some(tick);
                }
                let link = session.link;
                self.links[link].subscriptions.push_back(tick);
            }
            Event::Unsubscribed { client_id, .. } => {
                let session = self.session(device_named(client_id));
                (session.subscribed[0], session.asked_for_kept) = (None, None);
            }
            Event::SessionEnded { client_id, cause, undelivered } => {
                let device = device_named(client_id);
                if *undelivered > 0 && self.plan.devices[device].group_qos == Some(QoS::ExactlyOnce)
                {
                    self.sessions.crash_before_loss = self.sessions.last_crash;
                }
                // The model works out every other end for itself.
                if *cause == EndCause::ByHost {
                    self.tally.count(Seen::EndedByHost);
                    self.end_session(device);
                }
            }
            Event::Refused { message, reason, .. } => self.on_refused(message, *reason),
            Event::Dropped { recipient, message, cause } => {
                self.on_dropped(recipient, message, *cause);
            }
            _ => panic!("the broker reports {event:?}"),
        }
    }

    fn on_login(&mut self, link: usize, resumed: bool) {
        let (device, will) = (self.links[link].device, self.links[link].will);
        if self.links[link].starts_clean {
            self.end_session(device);
        }
        let (tick, sessions) = (self.next_tick(), &mut self.sessions);
        assert_eq!(resumed, sessions.live[device].is_some(), "whether c{device} has a session");
        let is_stray = link < sessions.newest_link[device];
        if !self.links[link].is_intruder {
            sessions.newest_link[device] = link.max(sessions.newest_link[device]);
        }
        sessions.begun[device] += u32::from(!resumed);
        let session = sessions.live[device].get_or_insert(Session {
            name: tick,
            is_stray,
            ..Session::default()
        });
        self.tally.count_if(session.will.is_some(), Seen::WillCancelled);
        let conversation = &mut self.links[link];
        let lifetime =
            if conversation.is_intruder { 0 } else { self.plan.devices[device].lifetime() };
        *session = Session { link, lifetime, will, detached_at: None, ..*session };
        (conversation.session, conversation.logged_in) = (session.name, tick);
    }

    fn on_closed(&mut self, link: usize, cause: &CloseCause) {
        let is_fault = matches!(cause, CloseCause::Violation(_) | CloseCause::Overrun);
        assert!(!is_fault, "the broker closed link {link}: {cause}");
        self.tally.count_if(*cause == CloseCause::TakenOver, Seen::Takeover);
        self.tally.count_if(*cause == CloseCause::KeepAliveTimeout, Seen::KeepAliveTimeout);
        self.tally.count_if(*cause == CloseCause::Stalled, Seen::StalledOut);
        let (now, conversation) = (self.now, &mut self.links[link]);
        assert!(!conversation.is_closed, "link {link} closes twice");
        conversation.is_closed = true;
        if conversation.logged_in == 0 {
            return;
        }
        let (device, said_goodbye) = (conversation.device, conversation.said_goodbye);
        self.session(device).detached_at = Some(now);
        if let CloseCause::Disconnected { reason: ReasonCode::Success, .. } = cause {
            assert!(said_goodbye, "no DISCONNECT was sent on link {link}");
            let will = self.session(device).will.take();
            self.tally.count_if(will.is_some(), Seen::WillDiscarded);
        }
        self.on_time();
    }

    pub(super) fn has_lost_a_session(&self, device: usize) -> bool {
        self.plan.devices[device].lifetime() == 0 || self.sessions.begun[device] > 1
    }

    pub(super) fn is_alive(&self, device: usize, session: Tick) -> bool {
        self.sessions.live[device].is_some_and(|it| it.name == session)
    }

    /// The broker has just the sessions that it should, and their queues are within the limits.
    pub(crate) fn check_sessions(&self, broker: &Broker<impl Policy>) {
        let reserve = self.plan.queue.min(self.sessions.wills.len());
        for device in 0..self.plan.devices.len() {
            let (found, expected) = (broker.session(client_id(device)), self.sessions.live[device]);
            assert_eq!(found.is_some(), expected.is_some(), "whether c{device} has a session");
            let Some(found) = found else { continue };
            assert!(found.queued <= self.plan.queue + reserve, "a queue is too long: {found:?}");
            assert!(found.in_flight <= self.plan.max_in_flight.into(), "too many sent: {found:?}");
        }
    }

    /// The subscriptions that a program asked for are there, whatever became of its sessions.
    pub(crate) fn check_subscriptions(&self, device: usize, wanted: [bool; 2]) {
        let session = self.sessions.live[device].expect("the session is there");
        let found = session.subscribed.map(|since| since.is_some());
        assert!(found == wanted || session.is_stray, "c{device} has {found:?}, wants {wanted:?}");
    }
}
