//! A broker under arbitrary use. The property test and the fuzz target both run this.

mod choices;
mod remote;

use std::collections::BTreeMap;
use std::time::Duration;

use arbitrary::{Result, Unstructured};
use mqtt_machine::broker::{Config, ConnectionId, Counters, Event};
use mqtt_machine::packet::Frame;
use mqtt_machine::{Broker, Instant, Message, ReasonCode, Seed};

use choices::Whims;
use remote::Remote;

/// Runs the story that `data` tells, checks every step, and gives the last counters.
pub fn run(data: &[u8]) -> Counters {
    let mut u = Unstructured::new(data);
    let config = choices::config(&mut u).unwrap();
    let broker = Broker::new(config.clone(), Whims::default(), Seed::new([0; 16])).unwrap();
    let mut storm =
        Storm { broker, config, now: Instant::ZERO, remotes: Vec::new(), closes: BTreeMap::new() };
    while !u.is_empty() && storm.step(&mut u).is_ok() {
        storm.check_bounds();
    }
    storm.calm_down();
    storm.clear_up()
}

struct Storm {
    broker: Broker<Whims>,
    config: Config,
    now: Instant,
    /// Every connection that was opened. Ended ones stay, for calls with a dead handle.
    remotes: Vec<Remote>,
    closes: BTreeMap<ConnectionId, usize>,
}

impl Storm {
    fn step(&mut self, u: &mut Unstructured<'_>) -> Result<()> {
        let (now, broker, action) = (self.now, &mut self.broker, u.int_in_range(0..=127)?);
        let recent = self.remotes.len().saturating_sub(8);
        let candidates =
            self.remotes[recent..].iter_mut().filter(|it| action % 8 == 0 || broker.is_open(it.id));
        let mut candidates: Vec<_> = candidates.collect();
        if (59..=63).contains(&action) || candidates.is_empty() {
            return self.open(u);
        }
        let remote = candidates.swap_remove(u.choose_index(candidates.len())?);
        match action {
            0..=24 | 64..=103 => {
                remote.send(broker, now, &choices::request(u, remote.peer.version)?, u.arbitrary()?)
            }
            25..=29 => remote.read(broker, now, u.int_in_range(1..=8)?),
            30..=34 => remote.answer(broker, now, u.int_in_range(1..=4)?),
            35..=36 => drop(self.pump()),
            104.. => while self.pump() {},
            37 => remote.send(
                broker,
                now,
                &Frame::arbitrary_in(u, remote.peer.version)?,
                u.arbitrary()?,
            ),
            38 => remote.garble(broker, now, choices::some_bytes(u)?),
            39..=41 => broker.handle_close(now, remote.id),
            42..=43 => broker.policy_mut().make_up_mind(u)?,
            44..=46 => choices::resolve(u, broker, now)?,
            47..=50 => self.pass(Duration::from_millis(250 * u.int_in_range(0..=12)?)),
            // The host is late with its timers, or its clock steps back.
            51 => {
                self.now = Instant::from_nanos(
                    (now.as_nanos() + u.int_in_range(0..=4)? * SECOND).saturating_sub(SECOND),
                )
            }
            52..=55 => drop(broker.publish(now, choices::message(u, true)?)),
            56 => broker.disconnect(now, remote.id, u.arbitrary::<ReasonCode>()?),
            57 => drop(broker.end_session(now, choices::client_id(u)?)),
            _ if u.ratio(1, 16)? => broker.shut_down(now + Duration::from_secs(2)),
            _ => broker.identify(remote.id, u.arbitrary()?),
        }
        Ok(())
    }

    fn open(&mut self, u: &mut Unstructured<'_>) -> Result<()> {
        let version = u.arbitrary()?;
        let Ok(id) = self.broker.handle_open(self.now) else {
            self.hang_up_closed();
            return Ok(());
        };
        assert_eq!(self.closes.insert(id, 0), None, "a handle was reused");
        self.remotes.push(Remote::new(id, version));
        let (broker, remote) = (&mut self.broker, self.remotes.last_mut().unwrap());
        match u.int_in_range(0..=15)? {
            14 => remote.garble(broker, self.now, choices::some_bytes(u)?),
            15 => remote.send(broker, self.now, &Frame::arbitrary_in(u, version)?, u.arbitrary()?),
            _ => remote.send(broker, self.now, &choices::connect(u, version)?, u.arbitrary()?),
        }
        Ok(())
    }

    fn hang_up_closed(&mut self) {
        for remote in &self.remotes {
            if !self.broker.is_open(remote.id) {
                self.broker.handle_close(self.now, remote.id);
            }
        }
    }

    fn pass(&mut self, time: Duration) {
        self.now += time;
        if self.broker.poll_timeout().is_some_and(|deadline| deadline <= self.now) {
            self.broker.handle_timeout(self.now);
            assert!(self.broker.poll_timeout().is_none_or(|it| it > self.now), "a timer spins");
        }
    }

    /// Reads and answers on one ready connection, and tells whether there was one.
    fn pump(&mut self) -> bool {
        let Some(id) = self.broker.poll_ready() else { return false };
        let remote = self.remotes.iter_mut().rfind(|it| it.id == id).unwrap();
        remote.read(&mut self.broker, self.now, usize::MAX);
        remote.answer(&mut self.broker, self.now, usize::MAX);
        true
    }

    fn check_bounds(&mut self) {
        let (counters, config) = (self.broker.counters(), &self.config);
        assert!(counters.sessions <= config.max_sessions);
        assert!(counters.subscriptions <= counters.sessions * config.max_subscriptions);
        // Wills have a reserve as large again as each limit.
        assert!(counters.retained_messages <= 2 * config.max_retained_messages);
        assert!(counters.retained_bytes <= 2 * config.max_retained_bytes);
        assert!(self.broker.sessions().all(|it| it.queued <= 2 * config.connection.queue.messages));
        assert!(
            self.broker.connections().filter(|it| it.who.is_some()).count()
                <= config.max_connections
        );
        while let Some(event) = self.broker.poll_event() {
            if let Event::Closed { connection, .. } = event {
                *self.closes.get_mut(&connection).unwrap() += 1;
            }
        }
    }

    /// Once the policy and the peers answer all that they are asked, nothing stays stuck.
    fn calm_down(&mut self) {
        choices::allow_all(&mut self.broker, self.now);
        self.remotes.iter_mut().for_each(|it| it.answer(&mut self.broker, self.now, usize::MAX));
        while self.pump() {}
        for remote in self.remotes.iter().filter(|it| !it.is_garbled) {
            if let Some(session) =
                self.broker.sessions().find(|it| it.connection == Some(remote.id))
            {
                assert_eq!((session.queued, session.in_flight), (0, 0), "stuck: {session:?}");
            }
        }
    }

    /// Once all has ended or expired, the broker holds nothing.
    fn clear_up(mut self) -> Counters {
        self.remotes.iter().for_each(|remote| self.broker.handle_close(self.now, remote.id));
        while let Some(deadline) = self.broker.poll_timeout() {
            self.pass(deadline.duration_since(self.now));
        }
        // What is left has no expiry.
        assert!(
            self.broker.sessions().all(|it| it.expires_at.is_none() && it.connection.is_none())
        );
        let ids: Vec<String> = self.broker.sessions().map(|it| it.who.client_id.into()).collect();
        ids.iter().for_each(|id| assert!(self.broker.end_session(self.now, id)));
        let erase = |(kept, _): (&Message, _)| Message::new(kept.topic().as_str(), "").unwrap();
        for empty in self.broker.retained(self.now).map(erase).collect::<Vec<_>>() {
            self.broker.publish(self.now, empty.with_retain(true)).unwrap();
        }
        self.broker.handle_timeout(self.now + Duration::from_secs(1));
        self.check_bounds();
        assert!(self.closes.values().all(|&count| count == 1), "closes: {:?}", self.closes);

        let (counters, mut nothing) = (self.broker.counters(), Counters::default());
        Counters {
            accepted: nothing.accepted,
            refused: nothing.refused,
            sent: nothing.sent,
            dropped: nothing.dropped,
            ..
        } = counters;
        assert_eq!(counters, nothing);
        counters
    }
}

const SECOND: u64 = 1_000_000_000;
