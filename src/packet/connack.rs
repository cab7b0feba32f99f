use super::encode::Body;
use super::{Place, Properties};
use crate::wire::{Error, ErrorKind, Field, Mode, PacketType, Reader, ReasonCode, Sink, Version};

/// A CONNACK packet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ConnAck<'a> {
    /// Whether the server had a session for this client id. 3.1 cannot say.
    pub session_present: bool,
    /// The result. Before 5.0 it must have a [return code](ReasonCode::return_code).
    pub reason: ReasonCode,
    /// The server's limits, and more.
    pub properties: Properties<'a>,
}

impl<'a> ConnAck<'a> {
    /// A CONNACK with no session and no properties.
    #[inline]
    pub const fn new(reason: ReasonCode) -> Self {
        Self { session_present: false, reason, properties: Properties::EMPTY }
    }

    #[inline(always)]
    pub(super) fn read<M: Mode<'a>>(reader: &mut Reader<'a, M>) -> Result<Self, M::Error> {
        let start = reader.offset();
        let flags = reader.u8(Field::ConnAckFlags)?;
        let reserved = flags & !u8::from(reader.version != Version::V3_1);
        if reserved != 0 {
            return Err(reader.reject(ErrorKind::ReservedBits(reserved), Field::ConnAckFlags, 1));
        }
        let connack = Self {
            session_present: flags == 1,
            reason: reader.reason(PacketType::ConnAck)?,
            properties: Properties::read(reader, Place::ConnAck)?,
        };
        connack.check_session().map_err(|error| error.at(start))?;
        Ok(connack)
    }

    #[inline]
    fn check_session(&self) -> Result<(), Error> {
        if self.session_present && self.reason.is_failure() {
            return Err(ErrorKind::SessionPresentOnRefusal.in_field(Field::ConnAckFlags));
        }
        Ok(())
    }
}

impl Body for ConnAck<'_> {
    fn check(&self, packet: PacketType, version: Version) -> Result<(), Error> {
        if self.session_present && version == Version::V3_1 {
            return Err(ErrorKind::NotInVersion(version).in_field(Field::ConnAckFlags));
        }
        self.reason.check(packet, version)?;
        self.check_session()?;
        self.properties.check(Place::ConnAck, version)
    }

    fn write(&self, version: Version, sink: &mut impl Sink) {
        let return_code = if version.is_v5() { None } else { self.reason.return_code() };
        sink.u8(self.session_present.into());
        sink.u8(return_code.unwrap_or(self.reason.code()));
        self.properties.write(version, sink);
    }
}
