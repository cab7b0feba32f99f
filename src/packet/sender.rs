use super::{Ack, Auth, Disconnect, Packet};
use crate::wire::{Error, ErrorKind, Field, PropertyId, ReasonCode, Role, Version};

impl Packet<'_> {
    /// Applies the rules that depend on which end sends the packet, which a decoder cannot know.
    ///
    /// # Errors
    /// [`ErrorKind::WrongSender`] for a packet type, reason code or property that only the other
    /// end may send.
    #[inline]
    pub fn check_sender(&self, sender: Role, version: Version) -> Result<(), Error> {
        let packet = self.packet_type();
        let field = match (self, sender) {
            (Self::Publish(publish), Role::Client)
                if publish.properties.contains(PropertyId::SubscriptionId) =>
            {
                Field::Property(PropertyId::SubscriptionId)
            }
            (
                Self::ConnAck(_) | Self::SubAck(_) | Self::UnsubAck(_) | Self::PingResp,
                Role::Client,
            )
            | (
                Self::Connect(_) | Self::Subscribe(_) | Self::Unsubscribe(_) | Self::PingReq,
                Role::Server,
            ) => Field::FirstByte,
            (Self::Disconnect(_), Role::Server) if !version.is_v5() => Field::FirstByte,
            (Self::Disconnect(Disconnect { properties, .. }), Role::Server)
                if properties.contains(PropertyId::SessionExpiry) =>
            {
                Field::Property(PropertyId::SessionExpiry)
            }
            (Self::PubAck(Ack { reason, .. }) | Self::PubRec(Ack { reason, .. }), _)
                if *reason == ReasonCode::Success =>
            {
                return Ok(());
            }
            (
                Self::PubAck(Ack { reason, .. })
                | Self::PubRec(Ack { reason, .. })
                | Self::Disconnect(Disconnect { reason, .. })
                | Self::Auth(Auth { reason, .. }),
                _,
            ) if !reason.may_come_from(sender, packet) => Field::Reason,
            _ => return Ok(()),
        };
        Err(ErrorKind::WrongSender(sender).in_field(field).in_packet(Some(packet), Some(version)))
    }
}
