use super::{ConnectionId, WhenFull};
use crate::packet::{Connect, Subscription};
use crate::session::{AuthData, Message};
use crate::wire::ReasonCode;

/// Who may do what. A broker has no default; see [`AllowEveryone`].
///
/// A method that is given a [`Question`] may keep it and answer "later". That one connection
/// then waits, in order, until you pass the question to [`resolve`](super::Broker::resolve).
///
/// ```
/// use mqtt_machine::broker::*;
/// use mqtt_machine::{packet::Subscription, Instant, Message, Seed, TopicFilter};
///
/// /// Passwords are checked elsewhere. Each user has the topics under their own name.
/// struct Tenants { to_check: Vec<(Question, String, Vec<u8>)> }
///
/// fn owns(who: Who<'_>, filter: TopicFilter<'_>) -> Verdict {
///     let root = filter.unshared().levels().next();
///     let root = root.filter(|it| *it != "+" && *it != "#");
///     Verdict::allow_if(root.zip(who.user_name).is_some_and(|(root, user)| root == user))
/// }
///
/// impl Policy for Tenants {
///     fn login(&mut self, question: Question, login: &Login<'_>) -> Verdict {
///         match (login.who.user_name, login.connect.password) {
///             (Some(user), Some(password)) if !login.takes_anothers_session() => {
///                 self.to_check.push((question, user.into(), password.as_bytes().into()));
///                 Verdict::Later
///             }
///             _ => Verdict::DENY,
///         }
///     }
///
///     fn publish(&mut self, _: Question, who: Who<'_>, message: &Message) -> Verdict {
///         owns(who, message.topic().into())
///     }
///
///     fn subscribe(&mut self, _: Question, who: Who<'_>, wanted: Subscription<'_>) -> Verdict {
///         owns(who, wanted.filter)
///     }
/// }
///
/// let (now, policy) = (Instant::ZERO, Tenants { to_check: Vec::new() });
/// let mut broker = Broker::new(Config::new(WhenFull::Refuse), policy, Seed::random())?;
/// let ann = broker.handle_open(now)?;
/// broker.handle_input(now, ann, b"\x10\x16\0\x04MQTT\x04\xc2\0\0\0\x01c\0\x03ann\0\x02pw");
/// broker.handle_input(now, ann, b"\x82\x0e\0\x01\0\x05ann/#\0\0\x01#\0"); // `ann/#` and `#`
/// assert!(broker.poll_transmit(now, ann).is_none());
///
/// // A real host has a thread or a task check a password hash, and resolves when that is done.
/// while let Some((question, user, password)) = broker.policy_mut().to_check.pop() {
///     broker.resolve(now, question, Verdict::allow_if(user == "ann" && password == b"pw"));
/// }
/// let mut sent = Vec::new();
/// while let Some(packet) = broker.poll_transmit(now, ann) { packet.write(&mut sent) }
/// assert_eq!(sent, b"\x20\x02\0\0\x90\x04\0\x01\x00\x80"); // logged in; granted, refused
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub trait Policy {
    /// Whether to accept a CONNECT. Nothing happens to an existing session until this allows it.
    fn login(&mut self, question: Question, login: &Login<'_>) -> Verdict;

    /// Whether a client may publish a message.
    fn publish(&mut self, question: Question, who: Who<'_>, message: &Message) -> Verdict;

    /// Whether a client may have a subscription. It is asked for each filter of a SUBSCRIBE.
    fn subscribe(
        &mut self,
        question: Question,
        who: Who<'_>,
        subscription: Subscription<'_>,
    ) -> Verdict;

    /// Whether a client may leave a will; if not, its login is refused. By default this asks
    /// [`publish`](Self::publish).
    fn will(&mut self, question: Question, who: Who<'_>, will: &Message) -> Verdict {
        self.publish(question, who, will)
    }

    /// Whether a subscriber may see a message that matches its subscription. By default it may.
    #[inline]
    fn deliver(&mut self, _who: Who<'_>, _message: &Message) -> bool {
        true
    }

    /// The next step of enhanced authentication, which comes before [`login`](Self::login) and
    /// again at each re-authentication. By default no method is known.
    fn authenticate(
        &mut self,
        _question: Question,
        _who: Who<'_>,
        _method: &str,
        _data: &AuthData,
    ) -> AuthVerdict {
        AuthVerdict::Deny(ReasonCode::BadAuthenticationMethod)
    }

    /// What to do when this client's queue is full, in place of the broker's choice. It is asked
    /// at each login.
    fn when_full(&mut self, _who: Who<'_>) -> Option<WhenFull> {
        None
    }
}

/// The policy with no rules: anyone may log in as anyone, and publish and subscribe to anything.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct AllowEveryone;

impl Policy for AllowEveryone {
    fn login(&mut self, _: Question, _: &Login<'_>) -> Verdict {
        Verdict::Allow
    }

    #[inline]
    fn publish(&mut self, _: Question, _: Who<'_>, _: &Message) -> Verdict {
        Verdict::Allow
    }

    fn subscribe(&mut self, _: Question, _: Who<'_>, _: Subscription<'_>) -> Verdict {
        Verdict::Allow
    }
}

/// A policy's answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// Yes.
    Allow,
    /// No, for this reason. One that is no refusal in the answer becomes "not authorized".
    Deny(ReasonCode),
    /// The answer will come through [`resolve`](super::Broker::resolve).
    Later,
}

impl Verdict {
    /// No, as "not authorized".
    pub const DENY: Self = Self::Deny(ReasonCode::NotAuthorized);

    /// [`Allow`](Self::Allow) or [`DENY`](Self::DENY).
    pub const fn allow_if(allowed: bool) -> Self {
        if allowed { Self::Allow } else { Self::DENY }
    }
}

/// A policy's answer to a step of enhanced authentication.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum AuthVerdict {
    /// The client has proved itself. The data, unless empty, is sent with the acceptance.
    Accept(AuthData),
    /// Send this to the client and ask again with its reply.
    Challenge(AuthData),
    /// Close the connection for this reason.
    Deny(ReasonCode),
    /// The answer will come through [`resolve_auth`](super::Broker::resolve_auth).
    Later,
}

/// Names one call of a policy, so that it can be answered later.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Question {
    pub(super) connection: ConnectionId,
    /// Counts the connection's packets that were asked about.
    pub(super) round: u64,
    /// Which filter of a SUBSCRIBE.
    pub(super) part: usize,
}

impl Question {
    /// The connection that it is about.
    pub const fn connection(&self) -> ConnectionId {
        self.connection
    }
}

/// The client that a policy is asked about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Who<'a> {
    /// Its id, as sent or as assigned.
    pub client_id: &'a str,
    /// The user name in its CONNECT, or the one given to [`identify`](super::Broker::identify).
    pub user_name: Option<&'a str>,
}

/// A CONNECT that awaits its answer.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Login<'a> {
    /// Who asks.
    pub who: Who<'a>,
    /// The packet, with its password.
    pub connect: &'a Connect<'a>,
    /// Who last logged in to the session that has this client id, if there is one. Accepting
    /// takes that session over or discards it. If it changes hands during a "later", the policy is
    /// asked again.
    pub session_owner: Option<Who<'a>>,
}

impl Login<'_> {
    /// Whether the client id has a session, and a different user name last logged in to it.
    pub fn takes_anothers_session(&self) -> bool {
        self.session_owner.is_some_and(|owner| owner.user_name != self.who.user_name)
    }
}
