use super::encode::Body;
use super::{Place, Properties, ack};
use crate::wire::{
    Error, ErrorKind, Mode, PacketType, PropertyId, Reader, ReasonCode, Sink, Version,
};

/// An AUTH packet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Auth<'a> {
    /// Success, continue, or re-authenticate.
    pub reason: ReasonCode,
    /// The authentication method, which only a bare success may omit, and its data.
    pub properties: Properties<'a>,
}

impl<'a> Auth<'a> {
    #[inline(always)]
    pub(super) fn read<M: Mode<'a>>(reader: &mut Reader<'a, M>) -> Result<Self, M::Error> {
        let start = reader.offset();
        let (reason, properties) = ack::read_tail(PacketType::Auth, Place::Auth, reader)?;
        let auth = Self { reason, properties };
        auth.check_method().map_err(|error| error.at(start + 1))?;
        Ok(auth)
    }

    #[inline]
    fn check_method(&self) -> Result<(), Error> {
        if ack::is_plain(self.reason, self.properties)
            || self.properties.contains(PropertyId::AuthenticationMethod)
        {
            Ok(())
        } else {
            Err(ErrorKind::MissingProperty.in_property(PropertyId::AuthenticationMethod))
        }
    }
}

impl Body for Auth<'_> {
    fn check(&self, packet: PacketType, version: Version) -> Result<(), Error> {
        if !version.is_v5() {
            return Err(ErrorKind::NotInVersion(version).into());
        }
        self.reason.check(packet, version)?;
        self.properties.check(Place::Auth, version)?;
        self.check_method()
    }

    fn write(&self, version: Version, sink: &mut impl Sink) {
        ack::write_tail(self.reason, self.properties, version, sink);
    }
}
