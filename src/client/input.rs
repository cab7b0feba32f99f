//! What a client does with each packet from the server.

use super::connection::{Phase, unclosed};
use super::{Client, CloseCause, Event};
use crate::packet::{Frame, Packet};
use crate::session::{Authentication, Inbox, Receiver};
use crate::wire::{Error, ErrorKind, ReasonCode, Role, Version};

impl Receiver for Client {
    #[inline]
    fn inbox(&mut self) -> Option<&mut Inbox> {
        unclosed(&mut self.connection).map(|it| &mut it.inbox)
    }

    #[inline]
    fn format(&self) -> (Option<Version>, u32) {
        (Some(self.config.version), self.config.max_packet_size)
    }

    #[inline]
    fn is_reading(&self) -> bool {
        self.connection
            .as_ref()
            .is_some_and(|it| it.phase != Phase::Closing && (it.at_end || self.wants_input()))
    }

    fn max_held_bytes(&self) -> usize {
        self.config.max_unread_bytes.max(1 << 20)
    }

    #[inline(always)]
    fn on_packet(&mut self, packet: &Packet<'_>, bytes: &[u8]) {
        if let Err(error) = self.receive(packet, bytes) {
            self.violation(error.in_packet(Some(packet.packet_type()), Some(self.config.version)));
        }
    }

    fn on_error(&mut self, error: Error, input: &[u8]) {
        let is_connecting =
            self.connection.as_ref().is_some_and(|it| it.phase == Phase::Connecting);
        match *input {
            // A 5.0 CONNACK has at least three bytes after its header.
            [0x20, 2, _, code, ..] if is_connecting && self.config.version.is_v5() => {
                self.identity.on_no_session_made();
                self.close(CloseCause::OlderVersion { code }, None);
            }
            _ => self.violation(error),
        }
    }

    fn on_overrun(&mut self) {
        self.close(CloseCause::Overrun, self.farewell(ReasonCode::QuotaExceeded));
    }
}

impl Client {
    #[inline(always)]
    fn receive(&mut self, packet: &Packet<'_>, bytes: &[u8]) -> Result<(), Error> {
        let Some(connection) = &mut self.connection else { return Ok(()) };
        packet.check_sender(Role::Server, self.config.version)?;
        match (connection.phase, packet) {
            _ if connection.link.is_flooded() => self.on_overrun(),
            (Phase::Connecting, Packet::ConnAck(connack)) => self.on_connack(connack)?,
            (Phase::Connecting, Packet::Auth(auth)) if auth.reason == ReasonCode::Success => {
                return Err(ErrorKind::OutOfTurn.into());
            }
            (_, Packet::Auth(auth)) => {
                let data = Authentication::receive(connection.authentication.as_deref_mut(), auth)?;
                let is_over = auth.reason == ReasonCode::Success;
                self.endpoint.events.push(if is_over {
                    Event::Reauthenticated(data)
                } else {
                    Event::Challenge(data)
                });
            }
            (Phase::Connecting, _) => return Err(ErrorKind::ExpectedConnAck.into()),
            (_, Packet::ConnAck(_)) => return Err(ErrorKind::OutOfTurn.into()),
            (_, Packet::SubAck(answer) | Packet::UnsubAck(answer)) => {
                self.subscriptions.on_answer(packet, answer, &mut self.endpoint)?;
                self.note_renewals();
            }
            (_, Packet::Disconnect(disconnect)) => {
                let packet = Frame::new(packet, self.config.version)?;
                self.close(CloseCause::Disconnected { reason: disconnect.reason, packet }, None);
            }
            _ => {
                connection.brought_messages |= matches!(packet, Packet::Publish(it) if !it.retain);
                self.endpoint.on_packet(packet, bytes, &mut connection.link)?;
            }
        }
        Ok(())
    }
}
