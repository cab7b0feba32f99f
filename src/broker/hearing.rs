//! The policy's "later": a packet that waits for its verdict, and what follows from that.

use alloc::boxed::Box;
use alloc::vec::Vec;

use super::arena::Key;
use super::timers::Timer;
use super::{AuthVerdict, Broker, Policy, Question, Verdict};
use crate::Instant;
use crate::packet::{Delivery, Frame, Packet};
use crate::server::Phase;
use crate::session::Message;
use crate::wire::{PacketType, ReasonCode, Version};

/// While a connection has one of these, its further input waits.
pub(super) struct Hearing {
    subject: Subject,
    pub(super) deadline: Instant,
}

pub(super) enum Subject {
    Authentication,
    Login,
    Will,
    Publish(Message, Delivery),
    Subscribe { frame: Frame, verdicts: Vec<Verdict>, open: usize },
}

impl Subject {
    pub(super) fn subscribe(frame: Frame, verdicts: Vec<Verdict>) -> Self {
        let open = verdicts.iter().filter(|&&it| it == Verdict::Later).count();
        Self::Subscribe { frame, verdicts, open }
    }
}

/// A policy's reason if that is a refusal in `packet`, and else "not authorized".
pub(super) fn refusal(reason: ReasonCode, packet: PacketType) -> ReasonCode {
    if reason.is_failure() && reason.is_valid_in(packet, Version::V5) {
        reason
    } else {
        ReasonCode::NotAuthorized
    }
}

impl<P: Policy> Broker<P> {
    /// Answers a question that the policy put off, and goes on with that connection's input.
    ///
    /// It does nothing if the question has its answer or its connection has ended, or for
    /// [`Verdict::Later`].
    pub fn resolve(&mut self, now: Instant, question: Question, verdict: Verdict) {
        self.clock.advance(now);
        if verdict == Verdict::Later {
            return;
        }
        let Some(subject) = self.subject_of(question) else { return };
        let is_complete = match subject {
            Subject::Authentication => false,
            Subject::Subscribe { verdicts, open, .. } => {
                if let Some(slot @ Verdict::Later) = verdicts.get_mut(question.part) {
                    *slot = verdict;
                    *open -= 1;
                }
                *open == 0
            }
            _ => true,
        };
        if is_complete {
            self.reconvene(question, |broker, key, subject| broker.conclude(key, subject, verdict));
        }
    }

    /// Like [`resolve`](Self::resolve), for a step of enhanced authentication.
    pub fn resolve_auth(&mut self, now: Instant, question: Question, verdict: AuthVerdict) {
        self.clock.advance(now);
        let subject = self.subject_of(question);
        if matches!(subject, Some(Subject::Authentication)) && verdict != AuthVerdict::Later {
            self.reconvene(question, |broker, key, _| broker.conclude_authentication(key, verdict));
        }
    }

    /// What a question is about, while it awaits its answer.
    fn subject_of(&mut self, question: Question) -> Option<&mut Subject> {
        let connection = self.connections.get_mut(question.connection)?;
        if !connection.is_current(question) {
            return None;
        }
        Some(&mut connection.hearing.as_mut()?.subject)
    }

    /// Makes a connection wait for the policy.
    pub(super) fn adjourn(&mut self, key: Key, subject: Subject) {
        let deadline = self.clock.now() + self.config.decision_timeout;
        let connection = &mut self.connections[key];
        connection.hearing = Some(Box::new(Hearing { subject, deadline }));
        if connection.peer.phase == Phase::Open {
            self.timers.advance(Timer::Connection(key), &mut connection.alarm, deadline);
        }
    }

    /// Ends the wait, has `conclude` act on the answer, and goes on with the connection's input.
    fn reconvene(&mut self, question: Question, conclude: impl FnOnce(&mut Self, Key, Subject)) {
        let key = question.connection.key;
        let now = self.clock.now();
        let connection = &mut self.connections[key];
        let Some(hearing) = connection.hearing.take() else { return };
        // The wait was not the client's fault.
        connection.peer.restart_keep_alive(now);
        let deadline = connection.peer.deadline;
        self.timers.advance(Timer::Connection(key), &mut connection.alarm, deadline);
        conclude(self, key, hearing.subject);
        self.take_input(question.connection, |input| input.resume());
    }

    fn conclude(&mut self, key: Key, subject: Subject, verdict: Verdict) {
        match (subject, self.connections[key].session) {
            (Subject::Login, _) => self.conclude_login(key, verdict),
            (Subject::Will, _) => self.conclude_will(key, verdict),
            (Subject::Publish(message, delivery), Some(session)) => {
                self.conclude_publish(key, session, message, delivery, verdict);
            }
            (Subject::Subscribe { frame, verdicts, .. }, Some(session)) => {
                if let Packet::Subscribe(subscribe) = frame.packet() {
                    self.conclude_subscribe(key, session, &subscribe, &verdicts);
                }
            }
            _ => {}
        }
    }
}
