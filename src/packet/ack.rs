use super::encode::Body;
use super::{Place, Properties};
use crate::wire::{Error, Mode, PacketId, PacketType, Reader, ReasonCode, Sink, Version};

/// A PUBACK, PUBREC, PUBREL or PUBCOMP packet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ack<'a> {
    /// The id of the PUBLISH.
    pub id: PacketId,
    /// The result. Before 5.0 it can only be success.
    pub reason: ReasonCode,
    /// A reason string and user properties.
    pub properties: Properties<'a>,
}

impl<'a> Ack<'a> {
    /// A plain success.
    #[inline]
    pub const fn new(id: PacketId) -> Self {
        Self { id, reason: ReasonCode::Success, properties: Properties::EMPTY }
    }

    #[inline(always)]
    pub(super) fn read<M: Mode<'a>>(
        packet: PacketType,
        reader: &mut Reader<'a, M>,
    ) -> Result<Self, M::Error> {
        let id = reader.packet_id()?;
        if reader.is_empty() {
            return Ok(Self::new(id));
        }
        let (reason, properties) = read_tail(packet, Place::Ack, reader)?;
        Ok(Self { id, reason, properties })
    }
}

/// The body of a plain success, whose size is known when compiling.
impl Body for PacketId {
    #[inline(always)]
    fn check(&self, _: PacketType, _: Version) -> Result<(), Error> {
        Ok(())
    }

    #[inline(always)]
    fn write(&self, _: Version, sink: &mut impl Sink) {
        sink.u16(self.get());
    }
}

impl Body for Ack<'_> {
    #[inline(always)]
    fn check(&self, packet: PacketType, version: Version) -> Result<(), Error> {
        self.reason.check(packet, version)?;
        self.properties.check(Place::Ack, version)
    }

    #[inline(always)]
    fn write(&self, version: Version, sink: &mut impl Sink) {
        sink.u16(self.id.get());
        write_tail(self.reason, self.properties, version, sink);
    }
}

/// Whether the reason and the properties can both be left out.
#[inline(always)]
pub(super) fn is_plain(reason: ReasonCode, properties: Properties<'_>) -> bool {
    reason == ReasonCode::Success && properties.is_empty()
}

/// Reads a reason and properties, of which the second or both may be left out.
#[inline(always)]
pub(super) fn read_tail<'a, M: Mode<'a>>(
    packet: PacketType,
    place: Place,
    reader: &mut Reader<'a, M>,
) -> Result<(ReasonCode, Properties<'a>), M::Error> {
    if reader.is_empty() || !reader.version.is_v5() {
        return Ok((ReasonCode::Success, Properties::EMPTY));
    }
    let reason = reader.reason(packet)?;
    // AUTH alone has no form with a reason and no property length.
    if reader.is_empty() && packet != PacketType::Auth {
        return Ok((reason, Properties::EMPTY));
    }
    Ok((reason, Properties::read(reader, place)?))
}

/// Writes both or neither: a reason alone is legal, but some decoders refuse it.
#[inline(always)]
pub(super) fn write_tail(
    reason: ReasonCode,
    properties: Properties<'_>,
    version: Version,
    sink: &mut impl Sink,
) {
    if !is_plain(reason, properties) {
        sink.u8(reason.code());
        properties.write(version, sink);
    }
}
