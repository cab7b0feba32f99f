//! The far end of one of the broker's connections.

use mqtt_machine::broker::ConnectionId;
use mqtt_machine::packet::{Frame, Properties};
use mqtt_machine::wire::Role;
use mqtt_machine::{Instant, Packet, ReasonCode, Version};

use crate::peer::Peer;

type Broker = mqtt_machine::Broker<super::Whims>;

pub(super) struct Remote {
    pub(super) id: ConnectionId,
    pub(super) peer: Peer,
    /// Whether it sent bytes that may not be whole packets.
    pub(super) is_garbled: bool,
}

impl Remote {
    pub(super) fn new(id: ConnectionId, version: Version) -> Self {
        Self { id, peer: Peer::new(Role::Server, version), is_garbled: false }
    }

    /// Sends a packet: decoded if `read_size` is odd, and else in reads of about that size.
    pub(super) fn send(&mut self, broker: &mut Broker, now: Instant, frame: &Frame, read_size: u8) {
        self.peer.was_held |= !broker.wants_input(self.id);
        if read_size % 2 == 1 && self.peer.greeting.is_some() && !self.is_garbled {
            broker.handle_frame(now, self.id, frame);
        } else {
            let reads = frame.bytes().chunks(usize::from(!read_size).max(1));
            reads.for_each(|read| broker.handle_input(now, self.id, read));
        }
        self.peer.said(frame.bytes());
    }

    pub(super) fn garble(&mut self, broker: &mut Broker, now: Instant, bytes: &[u8]) {
        self.peer.was_held |= !broker.wants_input(self.id);
        broker.handle_input(now, self.id, bytes);
        self.peer.was_held |= !broker.wants_input(self.id);
        self.is_garbled = true;
        self.peer.said(bytes);
    }

    /// Sends some of the acknowledgements that it owes.
    pub(super) fn answer(&mut self, broker: &mut Broker, now: Instant, most: usize) {
        let owed = &mut self.peer.owed;
        for ack in owed.drain(..most.min(owed.len())).collect::<Vec<_>>() {
            self.send(broker, now, &ack, 0);
        }
    }

    pub(super) fn read(&mut self, broker: &mut Broker, now: Instant, most: usize) {
        for _ in 0..most {
            let Some(transmit) = broker.poll_transmit(now, self.id) else { break };
            self.peer.hear(transmit);
            self.check_method(&transmit.packet());
        }
        assert!(!self.peer.has_left || !broker.is_open(self.id), "open after its last word");
    }

    /// AUTH and an accepting CONNACK name the authentication method of CONNECT.
    fn check_method(&self, packet: &Packet<'_>) {
        let connect = self.peer.greeting.as_ref();
        let asked = connect.map_or(Properties::EMPTY, |it| it.packet().properties());
        match packet {
            Packet::ConnAck(connack) if connack.reason == ReasonCode::Success => {}
            Packet::Auth(_) => assert!(asked.authentication_method().is_some()),
            _ => return,
        }
        assert_eq!(packet.properties().authentication_method(), asked.authentication_method());
    }
}
