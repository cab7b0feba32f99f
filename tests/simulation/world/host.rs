//! The program around the broker.

use std::collections::BTreeMap;
use std::mem;

use mqtt_machine::broker::{ConnectionId, Login, Policy, Question, Verdict, Who};
use mqtt_machine::packet::Subscription;
use mqtt_machine::{Broker, Message, Seed};

use super::disk::Disk;
use super::model::Checkpoint;
use super::plan::{KEPT, client_id};
use super::tally::Seen;
use super::{Dice, Scene};

/// Answers some questions late, and reports the publications that it judged.
struct Judge {
    dice: Dice,
    later_odds: usize,
    put_off: Vec<(Question, Option<Message>)>,
    allowed: Vec<(ConnectionId, Message)>,
}

impl Judge {
    fn consider(&mut self, question: Question, message: Option<&Message>) -> Verdict {
        if self.dice.one_in(self.later_odds) {
            self.put_off.push((question, message.cloned()));
            return Verdict::Later;
        }
        self.decide(question, message)
    }

    fn decide(&mut self, question: Question, message: Option<&Message>) -> Verdict {
        if message.is_some_and(super::model::is_forbidden) {
            return Verdict::DENY;
        }
        self.allowed.extend(message.map(|message| (question.connection(), message.clone())));
        Verdict::Allow
    }
}

impl Policy for Judge {
    fn login(&mut self, question: Question, _: &Login<'_>) -> Verdict {
        self.consider(question, None)
    }

    fn publish(&mut self, question: Question, _: Who<'_>, message: &Message) -> Verdict {
        self.consider(question, Some(message))
    }

    fn subscribe(&mut self, question: Question, _: Who<'_>, _: Subscription<'_>) -> Verdict {
        self.consider(question, None)
    }

    fn will(&mut self, question: Question, _: Who<'_>, _: &Message) -> Verdict {
        self.consider(question, None)
    }
}

struct Socket {
    connection: ConnectionId,
    link: usize,
    /// Only `poll_ready` sets it, so a wake-up that the broker forgets shows as no progress.
    is_ready: bool,
}

/// All that a crash takes.
struct Process {
    broker: Broker<Judge>,
    sockets: Vec<Socket>,
    links: BTreeMap<ConnectionId, usize>,
}

pub(super) struct Host {
    process: Option<Process>,
    disk: Disk<Checkpoint>,
    /// When it started, or will.
    booted: u64,
}

impl Host {
    pub(super) fn new(scene: &mut Scene<'_>) -> Self {
        Self { process: None, disk: Disk::new(&mut scene.dice), booted: 0 }
    }

    pub(super) fn is_up(&self) -> bool {
        self.process.is_some()
    }

    /// Starts the broker if it is time to, and runs its timers.
    pub(super) fn keep_time(&mut self, scene: &mut Scene<'_>) {
        if !self.is_up() && scene.model.now >= self.booted {
            self.boot(scene);
        }
        let Some(process) = &mut self.process else { return };
        let now = scene.clock(self.booted);
        scene.model.on_time();
        if process.broker.poll_timeout().is_some_and(|deadline| deadline <= now) {
            process.broker.handle_timeout(now);
        }
        process.report(&mut self.disk, self.booted, scene);
        scene.model.check_sessions(&process.broker);
    }

    fn boot(&mut self, scene: &mut Scene<'_>) {
        trace!(scene, "the broker starts");
        let (config, seed) = (scene.plan.broker_config(), Seed::new([1; 16]));
        let judge = Judge {
            dice: Dice::seeded(scene.dice.millis(1 << 30)),
            later_odds: scene.plan.later_odds,
            put_off: Vec::new(),
            allowed: Vec::new(),
        };
        let broker = if scene.plan.is_durable {
            let (now, downtime) = (scene.clock(self.booted), self.disk.downtime(scene.model.now));
            Broker::restore(config, judge, seed, &self.disk.load(), now, downtime).unwrap()
        } else {
            Broker::new(config, judge, seed).unwrap()
        };
        scene.model.on_restart(self.disk.last_record_at);
        self.process = Some(Process { broker, sockets: Vec::new(), links: BTreeMap::new() });
    }

    pub(super) fn crash(&mut self, scene: &mut Scene<'_>) {
        let Some(process) = self.process.take_if(|_| scene.plan.is_durable) else { return };
        let survivors = self.disk.crash(scene);
        trace!(scene, "FAULT the broker crashes; {} more records were written", survivors.len());
        survivors.into_iter().for_each(|checkpoint| scene.model.on_stored(checkpoint));
        scene.model.on_broker_crash();
        for Socket { link, .. } in process.sockets {
            scene.links[link].cut(false, !scene.dice.one_in(8), &mut scene.dice);
        }
        self.booted = scene.model.now + scene.downtime();
    }

    pub(super) fn accept(&mut self, link: usize, scene: &Scene<'_>) {
        let process = self.process.as_mut().expect("the broker is up");
        let connection = process.broker.handle_open(scene.clock(self.booted)).unwrap();
        process.sockets.push(Socket { connection, link, is_ready: false });
        process.links.insert(connection, link);
    }

    pub(super) fn end_session(&mut self, device: usize, scene: &mut Scene<'_>) {
        let Some(process) = &mut self.process else { return };
        trace!(scene, "FAULT the host ends the session of {}", client_id(device));
        process.broker.end_session(scene.clock(self.booted), client_id(device));
        process.report(&mut self.disk, self.booted, scene);
    }

    pub(super) fn turn(&mut self, scene: &mut Scene<'_>) {
        let Self { process: Some(process), disk, booted } = self else { return };
        let now = scene.clock(*booted);
        if let Some((number, checkpoints)) = disk.sync(scene) {
            trace!(scene, "the broker's records are stored through {number}");
            checkpoints.into_iter().for_each(|checkpoint| scene.model.on_stored(checkpoint));
            process.broker.handle_stored(now, number);
            process.report(disk, *booted, scene);
        }
        for (question, message) in mem::take(&mut process.broker.policy_mut().put_off) {
            let judge = process.broker.policy_mut();
            if scene.dice.one_in(2) {
                judge.put_off.push((question, message));
                continue;
            }
            let is_open = !scene.model.is_closed(process.links[&question.connection()]);
            let verdict = judge.decide(question, message.as_ref().filter(|_| is_open));
            process.broker.resolve(now, question, verdict);
            scene.model.tally.count(Seen::LateVerdict);
            process.report(disk, *booted, scene);
        }
        for index in 0..process.sockets.len() {
            let Socket { connection, link, .. } = process.sockets[index];
            if !process.broker.wants_input(connection) {
                continue;
            }
            if let Some((bytes, is_part)) =
                scene.links[link].up.read(scene.model.now, &mut scene.dice)
            {
                trace!(scene, "the broker reads {} bytes from link {link}", bytes.len());
                scene.model.tally.count_if(is_part, Seen::SplitRead);
                process.broker.handle_input(now, connection, &bytes);
                process.report(disk, *booted, scene);
            }
        }
        while let Some(ready) = process.broker.poll_ready() {
            let named = process.sockets.iter_mut().filter(|socket| socket.connection == ready);
            named.for_each(|socket| socket.is_ready = true);
        }
        for mut socket in mem::take(&mut process.sockets) {
            if socket.write(&mut process.broker, *booted, scene) {
                process.sockets.push(socket);
            } else {
                scene.links[socket.link].down.end();
                process.broker.handle_close(now, socket.connection);
            }
            process.report(disk, *booted, scene);
        }
        process.seal(disk, *booted, scene);
    }

    pub(super) fn is_settled(&self, scene: &Scene<'_>) -> bool {
        self.process.as_ref().is_some_and(|Process { broker, .. }| {
            let counters = broker.counters();
            self.disk.is_idle()
                && broker.policy().put_off.is_empty()
                && counters.connections == scene.plan.devices.len()
                && counters.queued_bytes == 0
                && broker.sessions().all(|it| it.in_flight == 0 && it.connection.is_some())
        })
    }

    pub(super) fn describe(&self) -> String {
        let broker = &self.process.as_ref().expect("the broker is up").broker;
        format!("{broker:#?} {:#?}", broker.sessions().collect::<Vec<_>>())
    }

    pub(super) fn is_deserted(&self) -> bool {
        self.process.as_ref().is_some_and(|it| it.broker.counters().connections == 0)
    }

    pub(super) fn check_holdings(&self, scene: &Scene<'_>) {
        let broker = &self.process.as_ref().expect("the broker is up").broker;
        let mut retained = broker.retained(scene.clock(self.booted)).map(|(message, _)| message);
        scene.model.check_kept_value(retained.find(|message| message.topic() == KEPT));
    }

    pub(super) fn check_nothing_is_left(&mut self, scene: &mut Scene<'_>) {
        let process = self.process.as_mut().expect("the broker is up");
        while let Some((number, _)) = self.disk.sync(scene) {
            process.broker.handle_stored(scene.clock(self.booted), number);
        }
        let erasure = Message::new(KEPT, "").unwrap().with_retain(true);
        process.broker.publish(scene.clock(self.booted), erasure).unwrap();
        process.seal(&mut self.disk, self.booted, scene);
        while self.disk.sync(scene).is_some() {}
        let left = process.broker.counters();
        let things = [left.sessions, left.subscriptions, left.groups, left.filter_nodes];
        let messages = [left.retained_bytes, left.held_messages, left.queued_bytes];
        assert_eq!((things, messages, left.timers), ([0; 4], [0; 3], 0), "state is left: {left:?}");
        assert!(self.disk.load().len() <= 1, "the broker's store holds more than its clock");
    }
}

impl Socket {
    /// Sends what the link has room for, and tells whether the socket stays open.
    fn write(&mut self, broker: &mut Broker<Judge>, booted: u64, scene: &mut Scene<'_>) -> bool {
        let (link, mut is_open) = (self.link, true);
        while self.is_ready && scene.links[link].down.has_room() {
            let Some(transmit) = broker.poll_transmit(scene.clock(booted), self.connection) else {
                (self.is_ready, is_open) = (false, broker.is_open(self.connection));
                break;
            };
            trace!(scene, "{}", scene.model.describe(link, "<-", &transmit.packet()));
            scene.model.on_broker_sends(link, &transmit.packet());
            scene.links[link].down.write(&transmit);
        }
        let is_stuck = self.is_ready && !broker.is_open(self.connection);
        is_open && !is_stuck && !scene.links[link].up.is_at_end()
    }
}

impl Process {
    /// Tells the model what the broker did. A record may end after any call.
    fn report(&mut self, disk: &mut Disk<Checkpoint>, booted: u64, scene: &mut Scene<'_>) {
        for (connection, message) in self.broker.policy_mut().allowed.drain(..) {
            scene.model.on_allowed(self.links[&connection], &message);
        }
        while let Some(event) = self.broker.poll_event() {
            trace!(scene, "broker: {event:?}");
            scene.model.on_broker_event(&event, |connection| self.links[&connection]);
        }
        if scene.dice.one_in(4) {
            self.seal(disk, booted, scene);
        }
    }

    fn seal(&mut self, disk: &mut Disk<Checkpoint>, booted: u64, scene: &mut Scene<'_>) {
        if let Some(record) = self.broker.poll_record(scene.clock(booted)) {
            trace!(scene, "the broker makes record {}", record.number());
            disk.submit(record, scene.model.now, scene.model.checkpoint());
        }
    }
}
