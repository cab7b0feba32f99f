//! Limits, packets and verdicts, drawn from ranges so small that they keep meeting.

use std::collections::VecDeque;
use std::time::Duration;

use arbitrary::{Result, Unstructured};
use mqtt_machine::broker::{AuthVerdict, Config, Login, Policy, Question, Verdict, WhenFull, Who};
use mqtt_machine::packet::*;
use mqtt_machine::session::AuthData;
use mqtt_machine::wire::PacketId;
use mqtt_machine::{Broker, Instant, Message, QoS, ReasonCode, TopicFilter, Version};

const WHEN_FULL: [WhenFull; 3] = [WhenFull::Refuse, WhenFull::DropOldest, WhenFull::DropNewest];
const TOPICS: [&str; 6] = ["a", "a/b", "a/bcd", "a/bcde", "b/b/b", "$s/a"];
const FILTERS: [&str; 8] =
    ["#", "a", "a/+", "+/b/#", "$s/#", "$share/g/#", "$share/g/a/#", "$share/h/#"];

/// One of `values` a quarter of the time.
fn rarely<T: Copy>(u: &mut Unstructured<'_>, values: &[T]) -> Result<Option<T>> {
    Ok(values.get(!usize::from(u.arbitrary::<u8>()?) % (4 * values.len())).copied())
}

pub(super) fn config(u: &mut Unstructured<'_>) -> Result<Config> {
    let mut config = Config::new(*u.choose(&WHEN_FULL)?);
    macro_rules! tighten {
        ($($($field:ident).+: $values:expr,)*) => {$(
            config.$($field).+ = rarely(u, &$values)?.unwrap_or(config.$($field).+);
        )*};
    }
    let times = [1, 4].map(Duration::from_secs);
    config.connection.queue.messages = *u.choose(&[1, 2, 4, 9, 100])?;
    tighten! {
        max_connections: [2, 4],
        max_pending_connections: [2, 4],
        max_sessions: [2, 3],
        max_session_expiry: times.map(Some),
        max_topic_depth: [2],
        max_subscriptions: [1, 3],
        max_retained_messages: [0, 2],
        max_retained_bytes: [30],
        max_queued_bytes: [0, 200, 600],
        queue_qos0: [true],
        stall_time: times,
        decision_timeout: times,
        default_message_expiry: times.map(Some),
        max_message_expiry: times.map(Some),
        connection.max_keep_alive: times.map(Some),
        connection.max_in_flight: [1, 3],
        connection.max_in_flight_before_v5: [1, 3],
        connection.queue.bytes: [1, 20, 100],
        connection.max_held_bytes: [0, 60],
        connection.limits.receive_maximum: [2, 8],
        connection.limits.max_packet_size: [48, 100],
        connection.limits.topic_alias_maximum: [0, 1],
    }
    if rarely(u, &[()])?.is_some() {
        tighten! {
            connection.serve_v3_1: [false],
            connection.limits.max_qos: [QoS::AtMostOnce, QoS::AtLeastOnce],
            connection.limits.retain: [false],
            connection.limits.wildcards: [false],
            connection.limits.shared_subscriptions: [false],
            connection.limits.subscription_ids: [false],
        }
    }
    Ok(config)
}

pub(super) fn some_bytes<'a>(u: &mut Unstructured<'a>) -> Result<&'a [u8]> {
    let len = u.int_in_range(0..=40)?;
    u.bytes(len.min(u.len()))
}

pub(super) fn client_id(u: &mut Unstructured<'_>) -> Result<&'static str> {
    u.choose(&["a", "b", "c", "d", ""]).copied()
}

pub(super) fn message(u: &mut Unstructured<'_>, may_expire: bool) -> Result<Message> {
    let payload = &[b'x'; 30][..*u.choose(&[1, 0, 5, 30])?];
    let message = Message::new(u.choose(&TOPICS)?, payload).unwrap();
    let message = message.with_qos(u.arbitrary()?).with_retain(rarely(u, &[()])?.is_some());
    Ok(match rarely(u, &[0, 1, 3])?.filter(|_| may_expire) {
        Some(secs) => message.with_expiry(Duration::from_secs(secs)),
        None => message,
    })
}

/// The properties that were drawn, if the version has properties.
fn properties<'a>(
    version: Version,
    drawn: impl IntoIterator<Item = Option<Property<'a>>>,
) -> PropertiesBuf<Vec<u8>> {
    let mut properties = PropertiesBuf::new(Vec::new());
    properties.push_all(drawn.into_iter().flatten().filter(|_| version == Version::V5)).unwrap();
    properties
}

fn method() -> Property<'static> {
    Property::AuthenticationMethod("m".try_into().unwrap())
}

pub(super) fn connect(u: &mut Unstructured<'_>, version: Version) -> Result<Frame> {
    let own = properties(
        version,
        [
            Some(Property::SessionExpiry(*u.choose(&[0, 2, 9, u32::MAX])?)),
            rarely(u, &[1, 2])?.map(|it| Property::ReceiveMaximum(it.try_into().unwrap())),
            rarely(u, &[5, 20, 30, 45])?
                .map(|it| Property::MaximumPacketSize(it.try_into().unwrap())),
            rarely(u, &[1, 2])?.map(Property::TopicAliasMaximum),
            rarely(u, &[method()])?,
        ],
    );
    let (will, delay) = (message(u, true)?, rarely(u, &[1, 5])?.map(Property::WillDelay));
    let of_will = properties(version, will.properties().iter().map(Some).chain([delay]));
    let will = Will {
        qos: will.qos(),
        retain: will.retain(),
        properties: of_will.as_properties(),
        ..Will::new(will.topic().as_str(), will.payload()).unwrap()
    };
    let connect = Connect {
        bridge: version != Version::V5 && rarely(u, &[()])?.is_some(),
        clean_start: rarely(u, &[()])?.is_some(),
        keep_alive: rarely(u, &[1, 4])?.unwrap_or(0),
        properties: own.as_properties(),
        will: u.arbitrary::<bool>()?.then_some(will),
        user_name: rarely(u, &["u", "v"])?.map(|name| name.try_into().unwrap()),
        ..Connect::new(version, client_id(u)?).unwrap()
    };
    frame(connect.into(), version)
}

/// A packet that a client may well send once it is logged in.
pub(super) fn request(u: &mut Unstructured<'_>, version: Version) -> Result<Frame> {
    let (id, is_v5) = (PacketId::new(u.int_in_range(1..=12)?).unwrap(), version == Version::V5);
    match u.int_in_range(0..=23)? {
        0..=10 => {
            let message = message(u, is_v5)?;
            let alias = rarely(u, &[1, 2])?.map(|it| Property::TopicAlias(it.try_into().unwrap()));
            let properties =
                properties(version, message.properties().iter().map(Some).chain([alias]));
            let omits_topic = is_v5 && alias.is_some() && rarely(u, &[()])?.is_some();
            let publish = Publish {
                topic: Some(message.topic()).filter(|_| !omits_topic),
                delivery: Delivery::new(message.qos(), id).with_dup(u.arbitrary()?),
                retain: message.retain(),
                properties: properties.as_properties(),
                payload: message.payload(),
            };
            frame(publish.into(), version)
        }
        11..=17 => {
            let mut wanted = Vec::new();
            for _ in 0..u.int_in_range(1..=2)? {
                let mut it = Subscription::new(u.choose(&FILTERS)?, u.arbitrary::<QoS>()?).unwrap();
                if is_v5 {
                    it.options = u.arbitrary()?;
                    it.options.no_local &= it.filter.share_name().is_none();
                }
                wanted.push(it);
            }
            let label = rarely(u, &[1, 200])?.map(|it| {
                Property::SubscriptionId(mqtt_machine::wire::SubscriptionId::new(it).unwrap())
            });
            let properties = properties(version, [label]);
            frame(
                Subscribe { properties: properties.as_properties(), ..Subscribe::new(id, &wanted) }
                    .into(),
                version,
            )
        }
        18..=19 => frame(
            Unsubscribe::new(id, &[TopicFilter::new(u.choose(&FILTERS)?).unwrap()]).into(),
            version,
        ),
        20 => {
            let ack = Ack {
                reason: *u.choose(&[ReasonCode::Success, ReasonCode::QuotaExceeded])?,
                ..Ack::new(id)
            };
            frame(
                u.choose(&[Packet::PubAck, Packet::PubRec, Packet::PubRel, Packet::PubComp])?(ack),
                version,
            )
        }
        21 => {
            let reason = *u.choose(&[ReasonCode::Success, ReasonCode::DisconnectWithWill])?;
            let properties =
                properties(version, [rarely(u, &[0, 3])?.map(Property::SessionExpiry)]);
            frame(Disconnect { reason, properties: properties.as_properties() }.into(), version)
        }
        22 => {
            let reason =
                *u.choose(&[ReasonCode::ContinueAuthentication, ReasonCode::Reauthenticate])?;
            frame(
                Packet::Auth(Auth {
                    reason,
                    properties: properties(version, [Some(method())]).as_properties(),
                }),
                version,
            )
        }
        _ => frame(Packet::PingReq, version),
    }
}

/// A ping stands in for what the version cannot carry.
fn frame(packet: Packet<'_>, version: Version) -> Result<Frame> {
    Ok(Frame::new(&packet, version).or_else(|_| Frame::new(&Packet::PingReq, version)).unwrap())
}

/// A policy that gives the verdicts lined up for it, and otherwise allows.
#[derive(Default)]
pub(super) struct Whims {
    coming: VecDeque<Verdict>,
    /// Never emptied, so that questions are also answered twice or too late.
    put_off: Vec<Question>,
    hides_some: bool,
    when_full: Option<WhenFull>,
}

fn verdict(u: &mut Unstructured<'_>) -> Result<Verdict> {
    let denial = Verdict::Deny(u.arbitrary()?);
    u.choose(&[Verdict::Allow, Verdict::Later, Verdict::Allow, Verdict::Later, denial]).copied()
}

fn for_authentication(verdict: Verdict) -> AuthVerdict {
    match verdict {
        Verdict::Allow => AuthVerdict::Accept("proof".into()),
        Verdict::Deny(reason) if reason.code() % 2 == 0 => AuthVerdict::Challenge("nonce".into()),
        Verdict::Deny(reason) => AuthVerdict::Deny(reason),
        Verdict::Later => AuthVerdict::Later,
    }
}

pub(super) fn resolve(
    u: &mut Unstructured<'_>,
    broker: &mut Broker<Whims>,
    now: Instant,
) -> Result<()> {
    if let Some(&question) = broker.policy().put_off.iter().nth_back(u.int_in_range(0..=2)?) {
        broker.resolve(now, question, verdict(u)?);
        broker.resolve_auth(now, question, for_authentication(verdict(u)?));
    }
    Ok(())
}

pub(super) fn allow_all(broker: &mut Broker<Whims>, now: Instant) {
    broker.policy_mut().coming.clear();
    for question in broker.policy().put_off.clone() {
        broker.resolve(now, question, Verdict::Allow);
        broker.resolve_auth(now, question, for_authentication(Verdict::Allow));
    }
}

impl Whims {
    pub(super) fn make_up_mind(&mut self, u: &mut Unstructured<'_>) -> Result<()> {
        self.coming.extend([verdict(u)?, verdict(u)?]);
        (self.hides_some, self.when_full) = (rarely(u, &[()])?.is_some(), rarely(u, &WHEN_FULL)?);
        Ok(())
    }

    fn judge(&mut self, question: Question) -> Verdict {
        let verdict = self.coming.pop_front().unwrap_or(Verdict::Allow);
        self.put_off.extend((verdict == Verdict::Later).then_some(question));
        verdict
    }
}

impl Policy for Whims {
    fn login(&mut self, question: Question, _: &Login<'_>) -> Verdict {
        self.judge(question)
    }

    fn publish(&mut self, question: Question, _: Who<'_>, _: &Message) -> Verdict {
        self.judge(question)
    }

    fn subscribe(&mut self, question: Question, _: Who<'_>, _: Subscription<'_>) -> Verdict {
        self.judge(question)
    }

    fn deliver(&mut self, who: Who<'_>, message: &Message) -> bool {
        !(self.hides_some && who.client_id < "c" && message.topic() != "a")
    }

    fn authenticate(
        &mut self,
        question: Question,
        _: Who<'_>,
        _: &str,
        _: &AuthData,
    ) -> AuthVerdict {
        for_authentication(self.judge(question))
    }

    fn when_full(&mut self, _: Who<'_>) -> Option<WhenFull> {
        self.when_full
    }
}
