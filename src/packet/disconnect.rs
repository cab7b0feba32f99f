use super::encode::Body;
use super::{Place, Properties, ack};
use crate::wire::{Error, Mode, PacketType, Reader, ReasonCode, Sink, Version};
#[cfg(feature = "alloc")]
use crate::wire::{ErrorKind, PropertyId};

/// A DISCONNECT packet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Disconnect<'a> {
    /// Why. Only success, the one reason before 5.0, discards the will.
    pub reason: ReasonCode,
    /// A new session expiry, a server reference, a reason string and user properties.
    pub properties: Properties<'a>,
}

impl<'a> Disconnect<'a> {
    /// A DISCONNECT without properties.
    #[inline]
    pub const fn new(reason: ReasonCode) -> Self {
        Self { reason, properties: Properties::EMPTY }
    }

    #[inline(always)]
    pub(super) fn read<M: Mode<'a>>(reader: &mut Reader<'a, M>) -> Result<Self, M::Error> {
        let (reason, properties) =
            ack::read_tail(PacketType::Disconnect, Place::Disconnect, reader)?;
        Ok(Self { reason, properties })
    }
}

#[cfg(feature = "alloc")]
impl Disconnect<'_> {
    /// Refuses to give a lifetime to a session unless its CONNECT `asked_to_last`.
    pub(crate) fn check_session_expiry(&self, asked_to_last: bool) -> Result<(), Error> {
        if !asked_to_last && self.properties.session_expiry().unwrap_or(0) > 0 {
            return Err(ErrorKind::SessionExtended.in_property(PropertyId::SessionExpiry));
        }
        Ok(())
    }
}

impl From<ReasonCode> for Disconnect<'_> {
    fn from(reason: ReasonCode) -> Self {
        Self::new(reason)
    }
}

impl Body for Disconnect<'_> {
    fn check(&self, packet: PacketType, version: Version) -> Result<(), Error> {
        self.reason.check(packet, version)?;
        self.properties.check(Place::Disconnect, version)
    }

    fn write(&self, version: Version, sink: &mut impl Sink) {
        ack::write_tail(self.reason, self.properties, version, sink);
    }
}
