use std::cell::{Cell, RefCell, RefMut};
use std::collections::BTreeSet;

use mqtt_machine::Broker;
use mqtt_machine::broker::{ConnectionId, Counters};

use super::rules::Rules;
use super::*;

/// A broker and its clock. It is driven strictly by its contract: a connection is polled only
/// once it was named ready, and a timer runs only when it was asked for.
pub(crate) struct Net {
    broker: RefCell<Broker<Rules>>,
    now: Cell<Instant>,
    ready: RefCell<BTreeSet<ConnectionId>>,
    events: RefCell<Vec<Event>>,
}

impl Net {
    pub(crate) fn new() -> Self {
        Self::with(|_| {})
    }

    pub(crate) fn with(configure: impl FnOnce(&mut Config)) -> Self {
        let mut config = Config::new(WhenFull::Refuse);
        configure(&mut config);
        let broker = Broker::new(config, Rules::default(), Seed::new([7; 16])).unwrap();
        let (now, ready, events) = Default::default();
        Self { broker: broker.into(), now, ready, events }
    }

    /// A broker whose queues hold this many messages.
    pub(crate) fn with_queues(when_full: WhenFull, messages: usize) -> Self {
        Self::with(|config| {
            (config.when_full, config.connection.queue.messages) = (when_full, messages)
        })
    }

    pub(crate) fn broker(&self) -> RefMut<'_, Broker<Rules>> {
        self.broker.borrow_mut()
    }

    pub(crate) fn rules(&self) -> RefMut<'_, Rules> {
        RefMut::map(self.broker(), Broker::policy_mut)
    }

    /// Sets the policy's answer for a client id, topic or filter.
    pub(crate) fn rule(&self, subject: &'static str, verdict: Verdict) {
        self.rules().verdicts.insert(subject, verdict);
    }

    pub(crate) fn now(&self) -> Instant {
        self.now.get()
    }

    pub(crate) fn counters(&self) -> Counters {
        self.broker().counters()
    }

    pub(crate) fn wait(&self, seconds: u64) {
        self.pass(secs(seconds));
    }

    pub(crate) fn pass(&self, time: Duration) {
        let (end, mut broker) = (self.now() + time, self.broker());
        while let Some(deadline) = broker.poll_timeout().filter(|&deadline| deadline <= end) {
            broker.handle_timeout(deadline);
            assert_ne!(broker.poll_timeout(), Some(deadline), "a timer spins");
        }
        self.now.set(end);
    }

    /// Moves the clock and runs no timer, as a late host does.
    pub(crate) fn jump_to(&self, seconds: u64) {
        self.now.set(Instant::from_secs(seconds));
    }

    /// A transport that has sent nothing yet.
    pub(crate) fn open(&self, version: Version) -> Peer<'_> {
        let id = self.broker().handle_open(self.now()).unwrap();
        Peer::new(self, id, version)
    }

    /// A peer that has sent its CONNECT.
    pub(crate) fn knock(&self, hello: Hello) -> Peer<'_> {
        let peer = self.open(hello.version);
        peer.send_bytes(hello.frame().bytes());
        peer
    }

    /// A peer that is logged in, to a new session.
    #[track_caller]
    pub(crate) fn join(&self, hello: Hello) -> Peer<'_> {
        let peer = self.knock(hello);
        peer.expect_accepted(false);
        peer
    }

    /// A peer that is logged in, to a session that was there.
    #[track_caller]
    pub(crate) fn resume(&self, hello: Hello) -> Peer<'_> {
        let peer = self.knock(hello);
        peer.expect_accepted(true);
        peer
    }

    #[track_caller]
    pub(crate) fn connect(&self, version: Version, client_id: &str) -> Peer<'_> {
        self.join(hello(version, client_id))
    }

    /// A peer in a new session with one subscription, which was granted as asked.
    #[track_caller]
    pub(crate) fn subscriber(&self, hello: Hello, filter: &str, options: u8) -> Peer<'_> {
        let peer = self.join(hello);
        assert_eq!(peer.subscribe(filter, options), options & 3);
        peer
    }

    /// A 5.0 peer that sees all messages just as they were published.
    pub(crate) fn watcher(&self) -> Peer<'_> {
        self.subscriber(hello(V5, "watcher"), "#", 2 | AS_PUBLISHED)
    }

    /// Publishes as the host.
    #[track_caller]
    pub(crate) fn publish(&self, line: &str) {
        self.broker().publish(self.now(), message(line)).unwrap();
    }

    /// Publishes a [`series`] as the host.
    #[track_caller]
    pub(crate) fn publish_series(&self, pattern: &str, numbers: std::ops::Range<usize>) {
        series(pattern, numbers).iter().for_each(|line| self.publish(line));
    }

    /// Answers the oldest question that the policy put off.
    pub(crate) fn resolve(&self, verdict: Verdict) {
        let question = self.rules().open.pop_front().expect("no question is open");
        self.broker().resolve(self.now(), question, verdict);
    }

    /// All events so far.
    pub(crate) fn events(&self) -> Vec<Event> {
        self.events.borrow_mut().extend(std::iter::from_fn(|| self.broker().poll_event()));
        self.events.borrow().clone()
    }

    /// The payloads of all messages dropped so far, each of which must have had this cause.
    #[track_caller]
    pub(crate) fn dropped(&self, expected: DropCause) -> Vec<String> {
        let mut payloads = Vec::new();
        for event in self.events() {
            if let Event::Dropped { message, cause, .. } = event {
                assert_eq!(cause, expected);
                payloads.push(message.payload().escape_ascii().to_string());
            }
        }
        payloads
    }

    /// The packets for one connection.
    pub(super) fn output(&self, id: ConnectionId) -> Vec<Frame> {
        let (mut broker, mut ready) = (self.broker(), self.ready.borrow_mut());
        let mut frames = Vec::new();
        loop {
            ready.extend(std::iter::from_fn(|| broker.poll_ready()));
            if !ready.remove(&id) {
                return frames;
            }
            while let Some(transmit) = broker.poll_transmit(self.now(), id) {
                let mut bytes = bytes::BytesMut::new();
                transmit.write(&mut bytes);
                let frame = Decoder::new(transmit.version()).decode_frame(&mut bytes);
                frames.push(frame.unwrap().unwrap());
            }
        }
    }
}
