use std::collections::{BTreeMap, VecDeque};

use mqtt_machine::broker::{AuthVerdict, Login, Policy, Question, Who};
use mqtt_machine::session::AuthData;

use super::*;

/// A policy that allows all that a test has not ruled on.
#[derive(Default)]
pub(crate) struct Rules {
    /// By client id, topic or filter.
    pub(crate) verdicts: BTreeMap<&'static str, Verdict>,
    /// The answers to the coming steps of enhanced authentication.
    pub(crate) auth: VecDeque<AuthVerdict>,
    /// Client ids, each with a topic that it may not see.
    pub(crate) hidden: Vec<(&'static str, &'static str)>,
    /// By client id.
    pub(crate) when_full: BTreeMap<&'static str, WhenFull>,
    /// Whether to keep one user from another's session.
    pub(crate) guards_sessions: bool,
    /// The questions that were put off, oldest first.
    pub(crate) open: VecDeque<Question>,
    /// Every question, as a line.
    pub(crate) asked: Vec<String>,
}

impl Rules {
    fn judge(&mut self, question: Question, verb: &str, who: Who<'_>, subject: &str) -> Verdict {
        self.asked.push(format!("{} {verb} {subject}", who.user_name.unwrap_or(who.client_id)));
        let verdict = self.verdicts.get(subject).copied().unwrap_or(Verdict::Allow);
        self.open.extend((verdict == Verdict::Later).then_some(question));
        verdict
    }
}

impl Policy for Rules {
    fn login(&mut self, question: Question, login: &Login<'_>) -> Verdict {
        if self.guards_sessions && login.takes_anothers_session() {
            return Verdict::Deny(ReasonCode::ClientIdNotValid);
        }
        self.judge(question, "logs in as", login.who, login.who.client_id)
    }

    fn publish(&mut self, question: Question, who: Who<'_>, message: &Message) -> Verdict {
        self.judge(question, "publishes to", who, message.topic().as_str())
    }

    fn subscribe(&mut self, question: Question, who: Who<'_>, wanted: Subscription<'_>) -> Verdict {
        self.judge(question, "subscribes to", who, wanted.filter.as_str())
    }

    fn deliver(&mut self, who: Who<'_>, message: &Message) -> bool {
        !self.hidden.iter().any(|&(id, topic)| id == who.client_id && message.topic() == topic)
    }

    fn authenticate(
        &mut self,
        question: Question,
        _: Who<'_>,
        method: &str,
        data: &AuthData,
    ) -> AuthVerdict {
        self.asked.push(format!("{method} {}", data.as_bytes().escape_ascii()));
        let verdict = self.auth.pop_front().expect("a step of authentication too many");
        self.open.extend((verdict == AuthVerdict::Later).then_some(question));
        verdict
    }

    fn when_full(&mut self, who: Who<'_>) -> Option<WhenFull> {
        self.when_full.get(who.client_id).copied()
    }
}
