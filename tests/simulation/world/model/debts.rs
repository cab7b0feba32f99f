use std::collections::BTreeMap;

use mqtt_machine::wire::PacketId;
use mqtt_machine::{Message, QoS};

use super::super::plan::{JOBS, KEPT, MOST_DEVICES, WILLS};
use super::super::tally::Seen;
use super::messages::History;
use super::{MessageId, Model, Tick};

/// What a device's program does. It counts once it is committed.
#[derive(Clone, Copy)]
pub(crate) enum Effect {
    Published(MessageId),
    Concluded(MessageId),
    Received {
        link: usize,
        id: MessageId,
        qos: QoS,
        is_retained: bool,
    },
    /// It learned that the session of this link is a new one.
    StartedOver(usize),
}

/// A message that a session must get, as long as it lives. For a job, any member will do.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Debt {
    id: MessageId,
    device: usize,
    session: Tick,
}

/// A session, a publisher and a QoS. MQTT orders the messages within one.
type Stream = (Tick, usize, QoS);

#[derive(Default)]
pub(super) struct Ledger {
    debts: Vec<Debt>,
    /// How often each session got each message, but for retained copies.
    received: BTreeMap<Debt, usize>,
    latest: BTreeMap<Stream, MessageId>,
    /// How often each job was done at QoS 2. One done only at QoS 1 is there with 0.
    jobs: BTreeMap<MessageId, usize>,
    pub(super) is_value_kept: bool,
    /// When each session last got a value of that topic.
    got_kept: BTreeMap<Tick, Tick>,
    /// The QoS 2 ids that each device may be holding, and the session that sent them.
    held_ids: [BTreeMap<PacketId, Tick>; MOST_DEVICES],
    /// The last session that each device took part in.
    last_met: [Tick; MOST_DEVICES],
}

impl Model<'_> {
    pub(super) fn on_acknowledged(&mut self, id: MessageId) {
        let history = &mut self[id].history;
        assert!(history.accepted > 0, "{id} is acknowledged, but was never accepted");
        if !std::mem::replace(&mut history.is_acknowledged, true) {
            let debts = self.debts_of(id);
            self.ledger.debts.extend(debts);
            self.ledger.is_value_kept |= self[id].topic == KEPT;
        }
    }

    /// To the sessions that have been subscribed, above QoS 0, since before the message came.
    pub(super) fn debts_of(&self, id: MessageId) -> Vec<Debt> {
        let debt = |device: usize| {
            let session = self.sessions.live[device]?;
            let is_owed = self.plan.devices[device].qos_for(self[id].topic)? > QoS::AtMostOnce
                && session.subscribed_since(self[id].topic)? < self[id].history.first_allowed;
            is_owed.then_some(Debt { id, device, session: session.name })
        };
        (0..self.plan.devices.len()).filter_map(debt).collect()
    }

    /// A client that missed the CONNACK of a new session still holds the ids of the old one, and
    /// must take the first message under each for a repeat. So must every 3.1 client.
    pub(super) fn on_id_taken(&mut self, link: usize, packet_id: PacketId, id: MessageId) {
        let (device, session) = (self.links[link].device, self.links[link].session);
        self[id].history.went_to.push((device, session));
        if self.ledger.held_ids[device].insert(packet_id, session).is_some_and(|it| it != session) {
            self[id].excuse(device);
        }
    }

    pub(super) fn on_id_freed(&mut self, link: usize, packet_id: PacketId) {
        let (device, session) = (self.links[link].device, self.links[link].session);
        if self.ledger.held_ids[device].get(&packet_id) == Some(&session) {
            self.ledger.held_ids[device].remove(&packet_id);
        }
    }

    /// From here on no crash may bring back the ids of the sessions before this link's.
    pub(super) fn on_started_over(&mut self, link: usize) {
        let (device, session) = (self.links[link].device, self.links[link].session);
        self.ledger.held_ids[device].retain(|_, &mut sender| sender >= session);
        self.ledger.last_met[device] = session;
    }

    pub(crate) fn stale_ids(&self, device: usize) -> usize {
        self.ledger.held_ids[device].values().filter(|&&it| !self.is_alive(device, it)).count()
    }

    pub(crate) fn on_client_resumes(&mut self, link: usize) {
        let (device, session) = (self.links[link].device, self.links[link].session);
        let before = std::mem::replace(&mut self.ledger.last_met[device], session);
        self.tally.count_if(before != 0 && before != session, Seen::LossUnnoticed);
    }

    pub(crate) fn receipt(&self, link: usize, message: &Message) -> Effect {
        let (id, qos, is_retained) = (self.identify(message), message.qos(), message.retain());
        assert!(!is_retained || self[id].message.retain(), "{id} was not retained");
        Effect::Received { link, id, qos, is_retained }
    }

    pub(crate) fn commit(&mut self, device: usize, effects: impl IntoIterator<Item = Effect>) {
        for effect in effects {
            match effect {
                Effect::Published(id) => self[id].history.is_ticketed = true,
                Effect::Concluded(id) => {
                    self[id].history.outcomes += 1;
                    assert_eq!(self[id].history.outcomes, 1, "{id} has a second outcome");
                }
                Effect::StartedOver(link) => self.on_started_over(link),
                Effect::Received { link, id, qos, is_retained } => {
                    let session = self.links[link].session;
                    if self[id].topic == KEPT {
                        self.ledger.got_kept.insert(session, self.tick);
                    }
                    self.tally.count_if(is_retained, Seen::ReceivedRetained);
                    if !is_retained {
                        self.on_received(Debt { id, device, session }, qos);
                    }
                }
            }
        }
    }

    fn on_received(&mut self, debt @ Debt { id, device, .. }: Debt, qos: QoS) {
        let it = &self.messages[id.0];
        self.tally
            .count([Seen::ReceivedQoS0, Seen::ReceivedQoS1, Seen::ReceivedQoS2][qos as usize]);
        self.tally.count_if(it.topic == JOBS, Seen::ReceivedShared);
        self.tally.count_if(it.topic == WILLS, Seen::ReceivedWill);
        let copies = if it.topic == JOBS {
            let copies = self.ledger.jobs.entry(id).or_default();
            *copies += usize::from(qos == QoS::ExactlyOnce);
            *copies
        } else {
            *self.ledger.received.entry(debt).and_modify(|copies| *copies += 1).or_insert(1)
        };
        let most = match qos {
            QoS::ExactlyOnce => it.history.came_in.len().max(1),
            QoS::AtMostOnce if it.topic != WILLS => it.history.accepted as usize,
            _ => usize::MAX,
        };
        assert!(copies <= most, "{id} reached c{device} {copies} times at {qos:?}");

        let Some(stream) = self.stream_of(debt).filter(|_| copies == 1) else { return };
        let latest = self.ledger.latest.entry(stream).or_insert(id);
        *latest = id.max(*latest);
        // Where its first copy need not have come, a second may well follow later messages.
        let (latest, is_first_copy) = (*latest, it.history.accepted == 1);
        let is_late = latest > id && (is_first_copy || self.ledger.debts.contains(&debt));
        assert!(!is_late || it.is_excused(device), "{id} reached c{device} after {latest}");
    }

    /// A message takes a new place if it is sent after a refusal, or after a crash has taken back
    /// that it was abandoned or had expired.
    fn stream_of(&self, Debt { id, session, .. }: Debt) -> Option<Stream> {
        let it = &self[id];
        let History { refused, is_abandoned, is_revived, .. } = it.history;
        let has_moved = refused > 0 || is_abandoned || is_revived;
        let is_ordered = it.topic != JOBS && it.topic != WILLS && !has_moved;
        is_ordered.then_some((session, it.publisher, it.message.qos()))
    }

    fn is_paid(&self, debt @ Debt { id, device, session }: Debt) -> bool {
        let it = &self[id];
        if it.topic != JOBS {
            // Even a session that has ended must not have skipped it.
            let latest = self.stream_of(debt).and_then(|stream| self.ledger.latest.get(&stream));
            return self.ledger.received.contains_key(&debt)
                || (!self.is_alive(device, session) && latest < Some(&id));
        }
        let mut members = it.history.went_to.iter();
        let ended_with_member = members.any(|&(member, session)| !self.is_alive(member, session))
            || (it.message.qos() == QoS::ExactlyOnce
                && it.history.first_allowed < self.sessions.crash_before_loss);
        self.ledger.jobs.contains_key(&id) || !self.is_alive(device, session) || ended_with_member
    }

    pub(crate) fn check_all_is_delivered(&mut self) {
        for &debt in self.ledger.debts.iter().chain(&self.sessions.will_debts) {
            let Debt { id, device, session } = debt;
            assert!(
                self[id].is_excused(device) || self.is_paid(debt),
                "{id} never reached c{device}"
            );
            self.tally.count_if(self.is_alive(device, session), Seen::DebtChecked);
        }
        for (id, it) in self.messages.iter().enumerate() {
            let is_open = it.history.is_ticketed && it.history.outcomes == 0;
            assert!(!is_open, "{} has no outcome", MessageId(id));
        }
        for (device, session) in self.sessions.live.iter().enumerate() {
            let Some(session) = session else { continue };
            let is_excused =
                self.messages.iter().any(|it| it.topic == KEPT && it.is_excused(device));
            let has_it = self.ledger.got_kept.get(&session.name).copied() >= session.asked_for_kept;
            assert!(has_it || is_excused, "c{device} never got the retained value");
        }
    }
}
