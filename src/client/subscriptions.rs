//! The subscriptions that a client has, and its requests to change them.

use alloc::boxed::Box;
use alloc::collections::{BTreeMap, VecDeque};
use alloc::vec::Vec;
use core::{iter, mem};

use bytes::BufMut;

use super::Event;
use crate::packet::{
    Frame, Packet, PropertiesBuf, RetainHandling, SubAck, Subscribe, Subscription,
    SubscriptionOptions, Unsubscribe,
};
use crate::session::{Endpoint, FailureCause, Link, PeerLimits, Ticket, frame_within};
use crate::store::{Journal, Kind, Put, Saved, StoreError};
use crate::topic::TopicFilter;
use crate::wire::{Error, ErrorKind, PacketId, QoS, ReasonCode, SubscriptionId};

#[derive(Default)]
pub(super) struct Subscriptions {
    granted: BTreeMap<Box<[u8]>, Granted>,
    waiting: VecDeque<Request>,
    sent: BTreeMap<PacketId, Request>,
    /// How many of the requests renew a subscription.
    renewals: usize,
}

struct Granted {
    serial: u64,
    options: SubscriptionOptions,
    id: Option<SubscriptionId>,
}

struct Request {
    ticket: Ticket,
    /// A SUBSCRIBE or UNSUBSCRIBE, whose packet id is chosen at each sending.
    frame: Frame,
    /// Whether the client made it itself, to renew one subscription.
    renews: bool,
}

impl Subscriptions {
    /// The number of requests that have no answer.
    pub(super) fn open_requests(&self) -> usize {
        self.waiting.len() + self.sent.len()
    }

    #[inline]
    pub(super) fn has_waiting(&self) -> bool {
        !self.waiting.is_empty()
    }

    pub(super) fn is_renewing(&self) -> bool {
        self.renewals > 0
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = Subscription<'_>> {
        self.granted.iter().map(|(filter, granted)| Subscription {
            filter: TopicFilter(filter),
            options: granted.options,
        })
    }

    pub(super) fn request(
        &mut self,
        packet: &Packet<'_>,
        endpoint: &mut Endpoint<Event>,
    ) -> Result<Ticket, Error> {
        let frame = frame(packet, &endpoint.peer)?;
        let ticket = Ticket(endpoint.journal.next_serial());
        self.waiting.push_back(Request { ticket, frame, renews: false });
        Ok(ticket)
    }

    /// Asks for every subscription again, before any other request.
    ///
    /// Where the server may still have them, 5.0 can spare the retained messages.
    pub(super) fn renew(&mut self, may_exist: bool, endpoint: &mut Endpoint<Event>) {
        let version = endpoint.peer.version;
        let mut unfit = Vec::new();
        for (filter, Granted { serial, options, id }) in self.granted.iter().rev() {
            let mut subscription = Subscription { filter: TopicFilter(filter), options: *options };
            if may_exist && version.is_v5() && options.retain_handling == RetainHandling::Always {
                subscription.options.retain_handling = RetainHandling::IfNew;
            }
            let mut properties = PropertiesBuf::new([0; 5]);
            let written = id.map_or(Ok(()), |id| properties.subscription_id(id.get()).map(drop));
            let subscriptions = [subscription];
            let subscribe = Subscribe {
                properties: properties.as_properties(),
                ..Subscribe::new(PacketId::MIN, &subscriptions)
            };
            match written.and_then(|()| Frame::new(&subscribe.into(), version)) {
                Ok(frame) => self.waiting.push_front(Request {
                    ticket: Ticket(*serial),
                    frame,
                    renews: true,
                }),
                Err(error) => unfit.push((filter.clone(), error.reason_code())),
            }
        }
        self.renewals = self.granted.len() - unfit.len();
        for (filter, reason) in unfit {
            let result = Err(FailureCause::Unsupported(reason));
            self.report_renewal(TopicFilter(&filter), result, endpoint);
        }
    }

    /// Gives waiting requests their packet ids and queues them, as far as ids are free.
    pub(super) fn send(&mut self, link: &mut Link, endpoint: &mut Endpoint<Event>) {
        // The link takes a long queue of control packets for a peer that does not read.
        const MOST_SENT: usize = 1024;
        while self.has_waiting()
            && self.sent.len() < MOST_SENT
            && let Some(id) = endpoint.outbound.reserve_id()
            && let Some(request) = self.waiting.pop_front()
        {
            let packet = match request.frame.packet() {
                Packet::Subscribe(subscribe) => Packet::Subscribe(Subscribe { id, ..subscribe }),
                Packet::Unsubscribe(unsubscribe) => {
                    Packet::Unsubscribe(Unsubscribe { id, ..unsubscribe })
                }
                other => other,
            };
            match frame(&packet, &endpoint.peer) {
                Ok(frame) => {
                    link.control.push_frame(frame);
                    self.sent.insert(id, request);
                }
                Err(error) => {
                    endpoint.outbound.remove(id, &mut endpoint.journal);
                    self.fail(&request, FailureCause::Unsupported(error.reason_code()), endpoint);
                }
            }
        }
    }

    /// Takes a SUBACK or UNSUBACK.
    pub(super) fn on_answer(
        &mut self,
        packet: &Packet<'_>,
        answer: &SubAck<'_>,
        endpoint: &mut Endpoint<Event>,
    ) -> Result<(), Error> {
        let id = answer.id;
        if !endpoint.outbound.is_in_use(id) {
            endpoint.events.push(Event::SpareAck { packet: packet.packet_type(), id });
            return Ok(());
        }
        let fits = match (self.sent.get(&id).map(|request| request.frame.packet()), packet) {
            (Some(Packet::Subscribe(asked)), Packet::SubAck(_)) => {
                asked.subscriptions.len() == answer.results.len()
            }
            (Some(Packet::Unsubscribe(asked)), Packet::UnsubAck(_)) => {
                answer.results.is_empty() || asked.filters.len() == answer.results.len()
            }
            _ => false,
        };
        let Some(request) = (if fits { self.sent.remove(&id) } else { None }) else {
            return Err(ErrorKind::WrongAck(id.get()).into());
        };
        endpoint.outbound.remove(id, &mut endpoint.journal);
        // Before 5.0 an UNSUBACK has no results, and means success.
        let codes = answer.results.iter().chain(iter::repeat(ReasonCode::Success));
        let results = codes.map(|code| match code {
            _ if code.is_success() => Ok(code),
            _ => Err(FailureCause::Refused(code)),
        });
        self.settle(&request, results, endpoint);
        Ok(())
    }

    /// Puts unanswered requests back in line for the next connection, and returns the oldest.
    pub(super) fn disconnect(&mut self, endpoint: &mut Endpoint<Event>) -> Option<Ticket> {
        let mut unanswered = Vec::new();
        for (id, request) in mem::take(&mut self.sent) {
            endpoint.outbound.remove(id, &mut endpoint.journal);
            unanswered.push(request);
        }
        unanswered.sort_by_key(|request| (!request.renews, request.ticket));
        let oldest = unanswered.first().map(|request| request.ticket);
        for request in unanswered.into_iter().rev() {
            self.waiting.push_front(request);
        }
        oldest
    }

    /// Drops the renewals of a connection that has ended. The next one starts them over.
    pub(super) fn cancel_renewals(&mut self) {
        self.waiting.retain(|request| !request.renews);
        self.renewals = 0;
    }

    /// Whether a request with this ticket was waiting.
    pub(super) fn abandon(&mut self, ticket: Ticket, endpoint: &mut Endpoint<Event>) -> bool {
        let index = self.waiting.iter().position(|request| request.ticket == ticket);
        let Some(request) = index.and_then(|index| self.waiting.remove(index)) else {
            return false;
        };
        self.fail(&request, FailureCause::Abandoned, endpoint);
        true
    }

    pub(super) fn restore(&mut self, saved: &Saved) -> Result<(), StoreError> {
        for (key, mut fields) in saved.all(Kind::Subscription) {
            let granted = Granted {
                serial: key.serial(),
                options: fields.options()?,
                id: fields.subscription_id()?,
            };
            self.granted.insert(fields.filter()?.as_bytes().into(), granted);
        }
        Ok(())
    }

    fn fail(&mut self, request: &Request, cause: FailureCause, endpoint: &mut Endpoint<Event>) {
        self.settle(request, iter::repeat(Err(cause)), endpoint);
    }

    fn settle(
        &mut self,
        &Request { ticket, ref frame, renews }: &Request,
        results: impl Iterator<Item = Result<ReasonCode, FailureCause>>,
        endpoint: &mut Endpoint<Event>,
    ) {
        match frame.packet() {
            Packet::Subscribe(asked) => {
                let granted =
                    results.map(|result| result.map(|code| code.granted_qos().unwrap_or_default()));
                let results: Vec<_> = granted.take(asked.subscriptions.len()).collect();
                for (subscription, &result) in asked.subscriptions.iter().zip(&results) {
                    if renews {
                        self.renewals -= 1;
                        return self.report_renewal(subscription.filter, result, endpoint);
                    } else if result.is_ok() {
                        let id = asked.properties.subscription_id();
                        self.remember(subscription, id, &mut endpoint.journal);
                    }
                }
                endpoint.events.push(Event::Subscribed { ticket, results });
            }
            Packet::Unsubscribe(asked) => {
                let results: Vec<_> = results.take(asked.filters.len()).collect();
                for (filter, result) in asked.filters.iter().zip(&results) {
                    if result.is_ok() {
                        self.forget(filter, &mut endpoint.journal);
                    }
                }
                endpoint.events.push(Event::Unsubscribed { ticket, results });
            }
            _ => {}
        }
    }

    fn report_renewal(
        &mut self,
        filter: TopicFilter<'_>,
        result: Result<QoS, FailureCause>,
        endpoint: &mut Endpoint<Event>,
    ) {
        if result.is_err() {
            self.forget(filter, &mut endpoint.journal);
        }
        endpoint.events.push(Event::Resubscribed { filter: filter.as_str().into(), result });
    }

    fn remember(
        &mut self,
        Subscription { filter, options }: Subscription<'_>,
        id: Option<SubscriptionId>,
        journal: &mut Journal,
    ) {
        self.forget(filter, journal);
        let serial = journal.next_serial();
        journal.put(Kind::Subscription.key(serial), |out| {
            out.put_u8(options.to_byte());
            out.put_subscription_id(id);
            out.put_text(filter);
        });
        self.granted.insert(filter.as_bytes().into(), Granted { serial, options, id });
    }

    fn forget(&mut self, filter: TopicFilter<'_>, journal: &mut Journal) {
        if let Some(granted) = self.granted.remove(filter.as_bytes()) {
            journal.delete(Kind::Subscription.key(granted.serial));
        }
    }
}

/// Encodes a request, if the server takes it.
fn frame(packet: &Packet<'_>, server: &PeerLimits) -> Result<Frame, Error> {
    if let Packet::Subscribe(subscribe) = packet {
        server.limits.check_subscribe(subscribe)?;
        // A 3.1.1 decoder lets a broken `$share/` through, but no server would share it.
        for subscription in subscribe.subscriptions {
            TopicFilter::new(subscription.filter.as_str())?;
        }
    }
    frame_within(packet, server.version, server.limits.max_packet_size)
}
