//! What a server-side connection does with each packet from the client.

use super::peer::{Phase, Request};
use super::{CloseCause, Connection, Event};
use crate::packet::{Frame, Packet};
use crate::session::{Inbox, Receiver};
use crate::wire::{Error, Version};

impl Receiver for Connection {
    #[inline]
    fn inbox(&mut self) -> Option<&mut Inbox> {
        self.peer.open_inbox()
    }

    #[inline]
    fn format(&self) -> (Option<Version>, u32) {
        self.peer.format(&self.config)
    }

    #[inline]
    fn is_reading(&self) -> bool {
        self.wants_input() || (self.at_end && self.peer.phase == Phase::Open)
    }

    fn max_held_bytes(&self) -> usize {
        self.config.max_held_bytes
    }

    #[inline(always)]
    fn on_packet(&mut self, packet: &Packet<'_>, bytes: &[u8]) {
        if let Err(error) = self.receive(packet, bytes) {
            self.end(self.peer.violation(error, packet));
        }
    }

    fn on_error(&mut self, error: Error, _: &[u8]) {
        self.end(CloseCause::Violation(error));
    }

    fn on_overrun(&mut self) {
        self.end(CloseCause::Overrun);
    }
}

impl Connection {
    #[inline(always)]
    fn receive(&mut self, packet: &Packet<'_>, bytes: &[u8]) -> Result<(), Error> {
        let request = self.peer.receive(self.clock.now(), packet, &self.config)?;
        let frame = || Frame::new(packet, self.peer.link.version);
        let event = match (request, packet) {
            (Request::Close(cause), _) => {
                self.end(cause);
                return Ok(());
            }
            (Request::Authenticate(data), _) => Event::Authenticate(data),
            (_, Packet::Connect(connect)) => {
                self.may_resume = !connect.clean_start;
                self.needs_id = connect.client_id.is_empty() && connect.version.is_v5();
                self.wants_response_information =
                    connect.properties.request_response_information() == Some(true);
                Event::Connect(frame()?)
            }
            (_, Packet::Subscribe(_)) => Event::Subscribe(frame()?),
            (_, Packet::Unsubscribe(_)) => Event::Unsubscribe(frame()?),
            _ => return self.endpoint.on_packet(packet, bytes, &mut self.peer.link),
        };
        self.endpoint.events.push(event);
        Ok(())
    }
}
