//! The program around a client. It commits what it does together with the client's next record,
//! so the model hears of nothing that a crash takes back.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::mem;

use mqtt_machine::client::{CloseCause, Event, SessionStatus};
use mqtt_machine::packet::Subscription;
use mqtt_machine::session::{AckError, Receipt, Ticket};
use mqtt_machine::{Client, ReasonCode, TopicFilter, Version};

use super::Scene;
use super::disk::Disk;
use super::host::Host;
use super::model::{Effect, MessageId};
use super::network::Link;
use super::plan::{GROUP, client_id};
use super::tally::Seen;

/// All that a crash takes.
struct Process {
    client: Client,
    /// The links whose `Closed` event is still to come. Events belong to the first.
    opened: VecDeque<usize>,
    unacknowledged: VecDeque<(Receipt, Effect)>,
    uncommitted: Vec<Effect>,
    /// The tickets of the requests to subscribe and unsubscribe that have no outcome.
    requests: BTreeSet<Ticket>,
}

pub(super) struct Device {
    index: usize,
    process: Option<Process>,
    pub(super) link: Option<usize>,
    disk: Disk<Vec<Effect>>,
    /// When it started, or will.
    booted: u64,
    connects_at: u64,
    tickets: BTreeMap<Ticket, MessageId>,
    wants_filter: bool,
    has_wavered: bool,
}

impl Device {
    pub(super) fn new(index: usize, scene: &mut Scene<'_>) -> Self {
        scene.model.tally.count(match scene.plan.devices[index].version {
            Version::V5 => Seen::Version5,
            Version::V3_1_1 => Seen::Version3_1_1,
            _ => Seen::Version3_1,
        });
        Self {
            index,
            process: None,
            link: None,
            disk: Disk::new(&mut scene.dice),
            booted: 0,
            connects_at: 0,
            tickets: BTreeMap::new(),
            wants_filter: true,
            has_wavered: false,
        }
    }

    pub(super) fn turn(&mut self, scene: &mut Scene<'_>, host: &mut Host) {
        if self.process.is_none() && scene.model.now >= self.booted {
            self.boot(scene);
        }
        let Some(mut process) = self.process.take() else { return };
        let (now, client) = (scene.clock(self.booted), &mut process.client);
        if let Some((number, effects)) = self.disk.sync(scene) {
            trace!(scene, "{}'s records are stored through {number}", client_id(self.index));
            scene.model.commit(self.index, effects.into_iter().flatten());
            client.handle_stored(now, number);
        }
        if client.poll_timeout().is_some_and(|deadline| deadline <= now) {
            client.handle_timeout(now);
        }
        match self.link {
            Some(link) => self.read(link, client, scene),
            None if host.is_up() && scene.model.now >= self.connects_at => {
                self.connect(&mut process, scene, host);
            }
            None => {}
        }
        if !scene.is_calm && scene.dice.one_in(scene.plan.publish_odds) {
            let is_flood = scene.dice.one_in(150);
            for _ in 0..if is_flood { 70 } else { scene.dice.pick(&[1, 1, 1, 4]) } {
                self.publish(is_flood, &mut process, scene);
            }
        }
        // Events are left unread at times, even from one connection to the next.
        while (scene.is_calm || !scene.dice.one_in(5))
            && let Some(event) = process.client.poll_event()
        {
            self.on_event(event, &mut process, scene);
            if scene.dice.one_in(4) {
                self.seal(&mut process, scene);
            }
        }
        process.acknowledge(scene);
        self.write(&mut process.client, scene);
        self.seal(&mut process, scene);
        self.process = Some(process);
    }

    fn boot(&mut self, scene: &mut Scene<'_>) {
        trace!(scene, "{} starts", client_id(self.index));
        let (plan, config) =
            (&scene.plan.devices[self.index], scene.plan.client_config(self.index));
        let client = if plan.is_durable {
            let (now, downtime) = (scene.clock(self.booted), self.disk.downtime(scene.model.now));
            Client::restore(config, &self.disk.load(), now, downtime).unwrap()
        } else {
            Client::new(config).unwrap()
        };
        let has = |filter: &str| client.subscriptions().any(|it| it.filter.as_str() == filter);
        // Requests are not recorded, so the program repeats those that the crash may have taken.
        let (needs_filter, needs_group) = (self.has_wavered || !has(plan.filter), !has(GROUP));
        let (opened, unacknowledged, uncommitted, requests) = Default::default();
        let mut process = Process { client, opened, unacknowledged, uncommitted, requests };
        if needs_filter {
            process.request(plan.filter, self.wants_filter.then_some(plan.qos));
        }
        if needs_group && plan.group_qos.is_some() {
            process.request(GROUP, plan.group_qos);
        }
        self.process = Some(process);
    }

    pub(super) fn crash(&mut self, scene: &mut Scene<'_>) {
        if self.process.take_if(|_| scene.plan.devices[self.index].is_durable).is_none() {
            return;
        }
        let (survivors, name) = (self.disk.crash(scene), client_id(self.index));
        trace!(scene, "FAULT {name} crashes; {} more records were written", survivors.len());
        scene.model.commit(self.index, survivors.into_iter().flatten());
        scene.model.on_client_crash(self.index);
        if let Some(link) = self.link.take() {
            scene.links[link].cut(scene.dice.one_in(2), false, &mut scene.dice);
        }
        self.booted = scene.model.now + scene.downtime();
    }

    fn connect(&mut self, process: &mut Process, scene: &mut Scene<'_>, host: &mut Host) {
        let link = scene.add_link(self.index, Link::default());
        trace!(scene, "{} opens link {link}", client_id(self.index));
        if scene.plan.devices[self.index].will_delay.is_some() {
            process.client.set_will(Some(scene.model.compose_will(link))).unwrap();
        }
        process.client.handle_open(scene.clock(self.booted));
        process.opened.push_back(link);
        self.link = Some(link);
        host.accept(link, scene);
    }

    fn read(&mut self, link: usize, client: &mut Client, scene: &mut Scene<'_>) {
        let (now, pipe) = (scene.clock(self.booted), &mut scene.links[link].down);
        if pipe.is_at_end() {
            client.handle_close(now);
        } else if !client.wants_input() {
            scene.model.tally.count(Seen::Congestion);
        } else if let Some((bytes, _)) = pipe.read(scene.model.now, &mut scene.dice) {
            trace!(scene, "{} reads {} bytes", client_id(self.index), bytes.len());
            client.handle_input(now, &bytes);
        }
    }

    fn write(&mut self, client: &mut Client, scene: &mut Scene<'_>) {
        let Some(link) = self.link else { return };
        while scene.links[link].up.has_room()
            && let Some(transmit) = client.poll_transmit(scene.clock(self.booted))
        {
            trace!(scene, "{}", scene.model.describe(link, "->", &transmit.packet()));
            scene.model.on_client_sends(link, &transmit.packet());
            scene.links[link].up.write(&transmit);
        }
        if !client.is_open() {
            scene.links[link].up.end();
            self.link = None;
            self.connects_at = scene.model.now + if scene.is_calm { 0 } else { scene.downtime() };
        }
    }

    fn publish(&mut self, is_flood: bool, process: &mut Process, scene: &mut Scene<'_>) {
        let (id, message) = match is_flood {
            true => scene.model.compose_flood(self.index),
            false => scene.model.compose(self.index, &mut scene.dice),
        };
        let qos = message.qos();
        if let Ok(ticket) = process.client.publish(scene.clock(self.booted), message) {
            trace!(scene, "{} publishes {id} at {qos:?} as {ticket}", client_id(self.index));
            self.tickets.insert(ticket, id);
            process.uncommitted.push(Effect::Published(id));
            let most =
                scene.plan.devices[self.index].queue + usize::from(scene.plan.receive_maximum);
            assert!(process.client.pending().count() <= most, "a client's queue is over its limit");
        }
    }

    /// Disconnects, gives up a message, or subscribes or unsubscribes.
    pub(super) fn change_mind(&mut self, scene: &mut Scene<'_>) {
        let Some(mut process) = self.process.take() else { return };
        let (plan, name) = (&scene.plan.devices[self.index], client_id(self.index));
        let pending = process.client.pending().nth(scene.dice.below(3)).map(|it| it.ticket);
        match (scene.dice.below(3), pending) {
            (0, Some(ticket)) => self.abandon(ticket, &mut process.client, scene),
            (1, _) => {
                (self.wants_filter, self.has_wavered) = (!self.wants_filter, true);
                trace!(scene, "{name} wants its filter: {}", self.wants_filter);
                process.request(plan.filter, self.wants_filter.then_some(plan.qos));
            }
            _ => process.client.disconnect(scene.clock(self.booted), ReasonCode::Success).unwrap(),
        }
        self.process = Some(process);
    }

    fn abandon(&self, ticket: Ticket, client: &mut Client, scene: &mut Scene<'_>) {
        trace!(scene, "{} abandons {ticket}", client_id(self.index));
        scene.model.on_abandon(self.tickets[&ticket]);
        assert!(client.abandon(ticket), "a pending ticket cannot be abandoned");
    }

    fn on_event(&mut self, event: Event, process: &mut Process, scene: &mut Scene<'_>) {
        trace!(scene, "{}: {event:?}", client_id(self.index));
        match event {
            Event::Connected { session: SessionStatus::New | SessionStatus::Lost, .. } => {
                process.uncommitted.push(Effect::StartedOver(process.opened[0]));
            }
            Event::Connected { .. } => scene.model.on_client_resumes(process.opened[0]),
            Event::Message(received) => {
                let effect = scene.model.receipt(process.opened[0], &received.message);
                match received.receipt {
                    Some(receipt) => process.unacknowledged.push_back((receipt, effect)),
                    None => process.uncommitted.push(effect),
                }
            }
            Event::Published { ticket, outcome } => {
                let id = self.tickets[&ticket];
                scene.model.check_outcome(id, &outcome);
                process.uncommitted.push(Effect::Concluded(id));
            }
            Event::Subscribed { ticket, .. } | Event::Unsubscribed { ticket, .. } => {
                assert!(process.requests.remove(&ticket), "{ticket} has a second outcome");
            }
            Event::Closed(cause) => {
                use CloseCause::*;
                let is_fault = matches!(cause, Violation { .. } | Overrun | UnexpectedSession);
                assert!(!is_fault, "a client closed its connection: {cause}");
                process.opened.pop_front().expect("a connection closes once");
                // Before 5.0 a refusal is a close. A client whose own queue is the full one may
                // never get to acknowledge anything, unless it gives the message up.
                let tickets: Vec<_> = process.client.pending().map(|it| it.ticket).collect();
                for ticket in tickets {
                    if scene.model.is_refused_again_and_again(self.tickets[&ticket]) {
                        self.abandon(ticket, &mut process.client, scene);
                    }
                }
            }
            _ => {}
        }
    }

    fn seal(&mut self, process: &mut Process, scene: &mut Scene<'_>) {
        let effects = mem::take(&mut process.uncommitted);
        if let Some(record) = process.client.poll_record(scene.clock(self.booted)) {
            trace!(scene, "{} makes record {}", client_id(self.index), record.number());
            self.disk.submit(record, scene.model.now, effects);
        } else if let Some(earlier) = self.disk.last_companion() {
            earlier.extend(effects);
        } else {
            scene.model.commit(self.index, effects);
        }
    }

    pub(super) fn is_settled(&self, scene: &Scene<'_>) -> bool {
        let (Some(process), Some(link)) = (&self.process, self.link) else { return false };
        let Link { up, down } = &scene.links[link];
        process.client.is_connected()
            && scene.model.is_idle(link)
            && (scene.links[link].is_sound() && up.is_empty() && down.is_empty())
            && (process.requests.is_empty() && process.unacknowledged.is_empty())
            && self.disk.is_idle()
            && process.client.pending().next().is_none()
    }

    pub(super) fn check_holdings(&mut self, scene: &Scene<'_>) {
        let plan = &scene.plan.devices[self.index];
        scene.model.check_subscriptions(self.index, [self.wants_filter, plan.group_qos.is_some()]);
        let client = &self.process.as_ref().expect("it is settled").client;
        // Beside its clock and its identity.
        let most = 2 + client.subscriptions().count() + scene.model.stale_ids(self.index);
        assert!(self.disk.load().len() <= most, "c{}'s store holds too much", self.index);
    }

    pub(super) fn leave(&mut self, scene: &mut Scene<'_>) {
        let mut client = self.process.take().expect("it is settled").client;
        client.disconnect(scene.clock(self.booted), ReasonCode::Success).unwrap();
        self.write(&mut client, scene);
    }
}

impl Process {
    /// Subscribes at a QoS, or without one unsubscribes.
    fn request(&mut self, filter: &str, qos: Option<mqtt_machine::QoS>) {
        let ticket = match qos {
            Some(qos) => self.client.subscribe(&[Subscription::new(filter, qos).unwrap()]),
            None => self.client.unsubscribe(&[TopicFilter::new(filter).unwrap()]),
        };
        self.requests.insert(ticket.unwrap());
    }

    /// Acts on some of the messages whose acknowledgement is manual.
    fn acknowledge(&mut self, scene: &mut Scene<'_>) {
        while !self.unacknowledged.is_empty()
            && (scene.is_calm || !scene.dice.one_in(3))
            && let Some((receipt, effect)) = self.unacknowledged.pop_front()
        {
            match self.client.ack(receipt, ReasonCode::Success) {
                Ok(()) => self.uncommitted.push(effect),
                Err(error) => assert_eq!(error, AckError::Stale),
            }
        }
    }
}
