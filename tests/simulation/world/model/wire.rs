use std::collections::VecDeque;

use mqtt_machine::packet::Publish;
use mqtt_machine::wire::PacketId;
use mqtt_machine::{Packet, QoS, Version};

use super::super::plan::WILLS;
use super::super::tally::Seen;
use super::{MessageId, Model, Tick};

/// What has been said on one link.
#[derive(Default)]
pub(super) struct Conversation {
    pub(super) device: usize,
    pub(super) will: Option<MessageId>,
    pub(super) starts_clean: bool,
    pub(super) is_intruder: bool,
    pub(super) said_goodbye: bool,
    pub(super) is_closed: bool,
    pub(super) logged_in: Tick,
    pub(super) session: Tick,
    /// When the subscriptions were made that have no SUBACK yet.
    pub(super) subscriptions: VecDeque<Tick>,
    /// Whether its CONNACK said that there was no session.
    is_known_new: bool,
    /// The SUBSCRIBE and UNSUBSCRIBE packets without an answer.
    requests: usize,
    up: Window,
    down: Window,
}

/// The exchanges that one side has begun on a link, and the other has not finished.
#[derive(Default)]
struct Window(Vec<(PacketId, MessageId)>);

impl Window {
    /// Tells whether that fills the window.
    fn open(&mut self, id: PacketId, message: MessageId, size: u16) -> bool {
        assert!(self.message(id).is_none(), "{message} takes an id that is in use");
        self.0.push((id, message));
        assert!(self.0.len() <= size.into(), "{message} exceeds a window of {size}");
        self.0.len() == size.into()
    }

    fn message(&self, id: PacketId) -> Option<MessageId> {
        self.0.iter().find(|(open, _)| *open == id).map(|&(_, message)| message)
    }

    fn on_answer(&mut self, packet: &Packet<'_>) {
        match packet {
            Packet::PubRec(ack) if ack.reason.is_success() => {}
            Packet::PubAck(ack) | Packet::PubRec(ack) | Packet::PubComp(ack) => {
                self.0.retain(|&(id, _)| id != ack.id);
            }
            _ => {}
        }
    }
}

impl Model<'_> {
    pub(crate) fn on_link(&mut self, device: usize) {
        self.links.push(Conversation { device, ..Conversation::default() });
    }

    pub(crate) fn on_intruder(&mut self, link: usize) {
        self.tally.count(Seen::Intruder);
        (self.links[link].is_intruder, self.links[link].starts_clean) = (true, true);
    }

    pub(crate) fn is_closed(&self, link: usize) -> bool {
        self.links[link].is_closed
    }

    pub(crate) fn is_idle(&self, link: usize) -> bool {
        let Conversation { is_closed, requests, up, down, .. } = &self.links[link];
        !is_closed && *requests == 0 && up.0.is_empty() && down.0.is_empty()
    }

    pub(crate) fn describe(&self, link: usize, arrow: &str, packet: &Packet<'_>) -> String {
        let line = format!("c{} {arrow} broker, link {link}: {packet}", self.links[link].device);
        match packet {
            Packet::Publish(publish) => format!("{line} ({})", MessageId::of(publish.payload)),
            _ => line,
        }
    }

    fn on_packet(&mut self, link: usize, packet: &Packet<'_>, max_packet_size: u32) {
        self.next_tick();
        self.tally.count(Seen::Packet);
        if let Packet::Publish(publish) = packet {
            let size = packet.encoded_len(self.plan.devices[self.links[link].device].version);
            assert!(size.unwrap() <= max_packet_size as usize, "{packet} is too large");
            self.tally.count_if(publish.topic.is_none(), Seen::Alias);
            self.tally.count_if(publish.delivery.is_dup(), Seen::Replay);
        }
    }

    pub(crate) fn on_client_sends(&mut self, link: usize, packet: &Packet<'_>) {
        self.on_packet(link, packet, self.plan.max_packet_size);
        let is_request = matches!(packet, Packet::Subscribe(_) | Packet::Publish(_));
        if is_request && self.links[link].is_known_new {
            self.on_started_over(link);
        }
        let conversation = &mut self.links[link];
        conversation.down.on_answer(packet);
        match packet {
            Packet::Connect(connect) => conversation.starts_clean = connect.clean_start,
            Packet::Disconnect(_) => conversation.said_goodbye = true,
            Packet::Subscribe(_) | Packet::Unsubscribe(_) => conversation.requests += 1,
            Packet::PubComp(ack) => self.on_id_freed(link, ack.id),
            Packet::Publish(publish) => self.on_client_publishes(link, publish),
            _ => {}
        }
    }

    fn on_client_publishes(&mut self, link: usize, publish: &Publish<'_>) {
        let (id, conversation) = (MessageId::of(publish.payload), &mut self.links[link]);
        if let Some(packet_id) = publish.delivery.id() {
            conversation.up.open(packet_id, id, self.plan.receive_maximum);
        }
        let may_repeat = match publish.delivery.qos() {
            QoS::AtMostOnce => false,
            QoS::AtLeastOnce => true,
            QoS::ExactlyOnce => publish.delivery.is_dup() && !conversation.is_known_new,
        };
        let is_overdue = publish.delivery.is_dup() && self[id].has_expired(self.now);
        let history = &mut self[id].history;
        history.is_revived |= is_overdue && !history.is_sent;
        assert!(may_repeat || !history.is_sent, "{id} is sent again as if it were new");
        assert_eq!(history.outcomes, 0, "{id} is sent after its outcome");
        history.is_sent = true;
    }

    pub(crate) fn on_broker_sends(&mut self, link: usize, packet: &Packet<'_>) {
        let plan = &self.plan.devices[self.links[link].device];
        self.on_packet(link, packet, plan.max_packet_size);
        let conversation = &mut self.links[link];
        let is_lasting = plan.lifetime() > 0 && !conversation.is_intruder;
        let mut confirmed = None;
        match packet {
            Packet::ConnAck(connack) if connack.reason.is_success() => {
                let is_new = conversation.session == conversation.logged_in;
                conversation.is_known_new = is_new && plan.version != Version::V3_1;
                assert_eq!(
                    connack.session_present,
                    !is_new && plan.version != Version::V3_1 && !conversation.is_intruder
                );
                confirmed = Some(conversation.logged_in);
            }
            Packet::SubAck(_) => {
                conversation.requests -= 1;
                confirmed = conversation.subscriptions.pop_front();
            }
            Packet::UnsubAck(_) => conversation.requests -= 1,
            Packet::PubAck(ack) | Packet::PubRec(ack) if ack.reason.is_success() => {
                let id = conversation.up.message(ack.id).expect("an ack answers a PUBLISH");
                self.on_acknowledged(id);
            }
            Packet::Publish(publish) => self.on_broker_publishes(link, publish),
            _ => {}
        }
        if confirmed.is_some()
            && (self.links[link].is_known_new || matches!(packet, Packet::SubAck(_)))
        {
            self.just_begun = Some(self.links[link].device);
        }
        let is_early = is_lasting && confirmed.is_some_and(|change| !self.is_stored(change));
        assert!(!is_early, "{packet} confirms what is not stored");
        self.links[link].up.on_answer(packet);
    }

    fn on_broker_publishes(&mut self, link: usize, publish: &Publish<'_>) {
        let (id, device) = (MessageId::of(publish.payload), self.links[link].device);
        let (it, plan) = (&self[id], &self.plan.devices[device]);
        let is_published = match it.topic {
            WILLS => self.sessions.wills.contains(&id),
            _ => it.history.accepted > 0,
        };
        assert!(is_published, "{id} is sent on, but was refused, or is a will that is not due");
        let qos = plan.qos_for(it.topic).map(|qos| qos.min(it.message.qos()));
        assert_eq!(Some(publish.delivery.qos()), qos, "the QoS of {id} for c{device}");
        if let Some(lifetime) = it.lifetime().filter(|_| plan.version == Version::V5) {
            let most = (it.history.last_allowed_at + lifetime).saturating_sub(self.now);
            let left = publish.properties.message_expiry().expect("it expires");
            assert!(u64::from(left) <= most.div_ceil(1000), "{id} has not aged as it should");
        }
        let Some(packet_id) = publish.delivery.id() else { return };
        let size = plan.receive_maximum.min(self.plan.max_in_flight);
        let is_full = self.links[link].down.open(packet_id, id, size);
        self.tally.count_if(is_full, Seen::FullWindow);
        if publish.delivery.qos() == QoS::ExactlyOnce {
            self.on_id_taken(link, packet_id, id);
        }
    }
}
