use std::fmt;
use std::ops::{Index, IndexMut};
use std::time::Duration;

use mqtt_machine::broker::{DropCause, Recipient, WhenFull};
use mqtt_machine::session::{Accepted, Failure, FailureCause};
use mqtt_machine::{Message, QoS, ReasonCode, Version};

use super::super::Dice;
use super::super::plan::{FADING, FLOOD, JOBS, KEPT, TOPICS, WILLS, any_qos, device_named};
use super::super::tally::Seen;
use super::{Model, Tick};

/// More than a PUBLISH adds to a message's own size.
const OVERHEAD: usize = 12;
const FORBIDDEN: u8 = b'!';

/// A payload starts with it, in five digits.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct MessageId(pub(super) usize);

impl MessageId {
    pub(super) fn of(payload: &[u8]) -> Self {
        Self(payload[..5].iter().fold(0, |id, digit| 10 * id + usize::from(digit - b'0')))
    }
}

impl fmt::Display for MessageId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "message {:05}", self.0)
    }
}

pub(crate) fn is_forbidden(message: &Message) -> bool {
    message.payload().ends_with(&[FORBIDDEN])
}

pub(crate) struct Publication {
    pub(super) publisher: usize,
    pub(super) topic: &'static str,
    pub(super) message: Message,
    made_at: u64,
    pub(super) history: History,
}

#[derive(Default)]
pub(super) struct History {
    /// Whether its ticket must get an outcome.
    pub(super) is_ticketed: bool,
    pub(super) outcomes: u32,
    pub(super) is_sent: bool,
    pub(super) is_abandoned: bool,
    /// Whether it had its id at a crash, and was first sent after that and past its expiry.
    pub(super) is_revived: bool,
    /// When the policy first and last allowed it.
    pub(super) first_allowed: Tick,
    pub(super) last_allowed: Tick,
    pub(super) last_allowed_at: u64,
    /// How often the broker took it, and how often it would not.
    pub(super) accepted: u32,
    pub(super) refused: u32,
    pub(super) is_acknowledged: bool,
    /// The publisher's sessions in which it came. A publisher that was never told of a loss
    /// repeats a QoS 2 message in the next session, which cannot know it.
    pub(super) came_in: Vec<Tick>,
    /// The sessions to which it went at QoS 2, by device.
    pub(super) went_to: Vec<(usize, Tick)>,
    /// The devices that rightly miss it, a bit for each.
    pub(super) excused: u8,
}

impl Publication {
    pub(super) fn is_excused(&self, device: usize) -> bool {
        self.history.excused & (1 << device) != 0
    }

    pub(super) fn excuse(&mut self, device: usize) {
        self.history.excused |= if self.topic == JOBS { u8::MAX } else { 1 << device };
    }

    pub(super) fn lifetime(&self) -> Option<u64> {
        self.message.properties().message_expiry().map(|secs| 1000 * u64::from(secs))
    }

    pub(super) fn has_expired(&self, now: u64) -> bool {
        self.lifetime().is_some_and(|lifetime| now >= self.made_at + lifetime)
    }

    fn may_exceed(&self, max_packet_size: u32) -> bool {
        self.message.size() + OVERHEAD > max_packet_size as usize
    }
}

impl Index<MessageId> for Model<'_> {
    type Output = Publication;

    fn index(&self, id: MessageId) -> &Publication {
        &self.messages[id.0]
    }
}

impl IndexMut<MessageId> for Model<'_> {
    fn index_mut(&mut self, id: MessageId) -> &mut Publication {
        &mut self.messages[id.0]
    }
}

impl Model<'_> {
    pub(crate) fn compose(&mut self, device: usize, dice: &mut Dice) -> (MessageId, Message) {
        let is_v5 = self.plan.devices[device].version == Version::V5;
        let topic = match dice.pick(TOPICS) {
            FADING if !is_v5 => "t/b",
            KEPT if self.now > self.plan.kept_until => "t/a",
            topic => topic,
        };
        let qos = any_qos(dice).max(if topic == KEPT { QoS::AtLeastOnce } else { QoS::AtMostOnce });
        let len = if topic != KEPT && dice.one_in(8) { 90 + dice.below(50) } else { dice.below(9) };
        let filler = if is_v5 && dice.one_in(25) { FORBIDDEN } else { b'a' + dice.below(26) as u8 };
        let mut message = self.draft(topic, filler, len).with_qos(qos);
        if topic == FADING || (is_v5 && topic != KEPT && dice.one_in(5)) {
            message = message.with_expiry(Duration::from_secs(dice.pick(&[1, 2, 6])));
        }
        self.register(device, topic, message.with_retain(topic == KEPT || topic == FADING))
    }

    /// One of so many on a new topic that they take over another topic's alias.
    pub(crate) fn compose_flood(&mut self, device: usize) -> (MessageId, Message) {
        self.register(device, FLOOD, self.draft(FLOOD, b'f', 0))
    }

    pub(crate) fn compose_will(&mut self, link: usize) -> Message {
        let qos = if link.is_multiple_of(4) { QoS::AtLeastOnce } else { QoS::ExactlyOnce };
        let will = self.draft(WILLS, b'w', 1).with_qos(qos);
        let (id, will) = self.register(self.links[link].device, WILLS, will);
        self.links[link].will = Some(id);
        will
    }

    fn draft(&self, topic: &str, filler: u8, len: usize) -> Message {
        let mut payload = format!("{:05}", self.messages.len()).into_bytes();
        payload.resize(5 + len, filler);
        Message::new(topic, payload).unwrap()
    }

    fn register(
        &mut self,
        publisher: usize,
        topic: &'static str,
        message: Message,
    ) -> (MessageId, Message) {
        let (made_at, history) = (self.now, History::default());
        self.messages.push(Publication {
            publisher,
            topic,
            message: message.clone(),
            made_at,
            history,
        });
        (MessageId(self.messages.len() - 1), message)
    }

    /// Which message this is. It must be as it was published.
    pub(super) fn identify(&self, message: &Message) -> MessageId {
        let id = MessageId::of(message.payload());
        assert_eq!(message.topic(), self[id].topic, "{id} has changed its topic");
        assert_eq!(message.payload(), self[id].message.payload(), "{id} has changed its payload");
        id
    }

    pub(crate) fn is_refused_again_and_again(&self, id: MessageId) -> bool {
        self[id].history.refused >= 5
    }

    pub(crate) fn on_abandon(&mut self, id: MessageId) {
        self[id].history.is_abandoned = true;
    }

    pub(crate) fn on_allowed(&mut self, link: usize, message: &Message) {
        let (id, tick, now) = (self.identify(message), self.next_tick(), self.now);
        let session = self.links[link].session;
        let history = &mut self[id].history;
        if history.first_allowed == 0 {
            history.first_allowed = tick;
        }
        (history.last_allowed, history.last_allowed_at) = (tick, now);
        history.accepted += 1;
        if !history.came_in.contains(&session) {
            history.came_in.push(session);
        }
    }

    pub(super) fn on_refused(&mut self, message: &Message, reason: ReasonCode) {
        let id = self.identify(message);
        self.tally.count(Seen::Refusal);
        self[id].history.refused += 1;
        if !is_forbidden(message) {
            let is_right =
                (reason, self.plan.when_full) == (ReasonCode::QuotaExceeded, WhenFull::Refuse);
            assert!(is_right, "{id} is refused with {reason}");
            self[id].history.accepted -= 1;
        }
    }

    pub(super) fn on_dropped(&mut self, from: &Recipient, message: &Message, cause: DropCause) {
        let id = self.identify(message);
        let device =
            if let Recipient::Session(name) = from { Some(device_named(name)) } else { None };
        let (it, plan) = (&self[id], device.map(|device| &self.plan.devices[device]));
        let is_right = match cause {
            DropCause::Expired => it.has_expired(self.now),
            DropCause::TooLarge => plan.is_some_and(|plan| it.may_exceed(plan.max_packet_size)),
            DropCause::Full => {
                self.plan.when_full != WhenFull::Refuse
                    || it.topic == WILLS
                    || message.qos() == QoS::AtMostOnce
                    || plan.is_some_and(|plan| plan.qos_for(it.topic) == Some(QoS::AtMostOnce))
            }
            // That excuses nothing: only members who stay are owed a job.
            DropCause::GroupEnded => return,
            _ => false,
        };
        assert!(is_right, "{id} is dropped for {from:?} as {cause:?}, without cause");
        self.tally.count(match cause {
            DropCause::Expired => Seen::ExpiredInBroker,
            DropCause::TooLarge => Seen::DroppedTooLarge,
            _ => Seen::DroppedFull,
        });
        if *from != Recipient::Retained {
            self[id].excuse(device.unwrap_or(0));
        }
    }

    pub(crate) fn check_outcome(&mut self, id: MessageId, outcome: &Result<Accepted, Failure>) {
        let it @ Publication { history, publisher, .. } = &self[id];
        let cause = outcome.as_ref().map_err(|failure| failure.cause);
        let is_true = match cause {
            Ok(Accepted::Sent) => history.is_sent && it.message.qos() == QoS::AtMostOnce,
            Ok(Accepted::Acknowledged(_)) => history.is_acknowledged,
            Err(FailureCause::Refused(_)) => history.refused > 0,
            Err(FailureCause::Unsupported(_)) => it.may_exceed(self.plan.max_packet_size),
            Err(FailureCause::Expired) => it.has_expired(self.now),
            Err(FailureCause::Abandoned) => history.is_abandoned,
            Err(_) => self.has_lost_a_session(*publisher),
        };
        assert!(is_true, "{id} has the outcome {cause:?}, which is not so");
        self.tally.count_if(cause == Err(FailureCause::Expired), Seen::ExpiredInClient);
        self.tally.count_if(cause == Err(FailureCause::Abandoned), Seen::Abandoned);
    }

    /// QoS 0 is not recorded, so its tickets end with the process.
    pub(crate) fn on_client_crash(&mut self, device: usize) {
        self.tally.count(Seen::ClientCrash);
        for it in self.messages.iter_mut().filter(|it| it.publisher == device) {
            it.history.is_ticketed &= it.message.qos() != QoS::AtMostOnce;
        }
    }

    /// No acknowledged value may have come after the one that is retained.
    pub(crate) fn check_kept_value(&self, value: Option<&Message>) {
        let since = value.map_or(0, |value| self[self.identify(value)].history.last_allowed);
        let later = self.messages.iter().position(|Publication { topic, history, .. }| {
            *topic == KEPT && history.is_acknowledged && history.first_allowed > since
        });
        assert_eq!(later, None, "an acknowledged message is not retained, but {value:?} is");
    }
}
