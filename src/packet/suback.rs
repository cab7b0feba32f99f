use super::encode::Body;
use super::{List, Place, Properties};
use crate::wire::{
    Error, ErrorKind, Field, Mode, PacketId, PacketType, Reader, ReasonCode, Sink, Version,
};

/// A SUBACK or UNSUBACK packet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SubAck<'a> {
    /// The id of the request.
    pub id: PacketId,
    /// A reason string and user properties.
    pub properties: Properties<'a>,
    /// One result for each filter of the request, in its order. An UNSUBACK has none before 5.0.
    pub results: List<'a, ReasonCode>,
}

#[inline]
fn has_results(packet: PacketType, version: Version) -> bool {
    packet == PacketType::SubAck || version.is_v5()
}

impl<'a> SubAck<'a> {
    /// An answer without properties.
    #[inline]
    pub fn new(id: PacketId, results: &'a [ReasonCode]) -> Self {
        Self { id, properties: Properties::EMPTY, results: results.into() }
    }

    #[inline(always)]
    pub(super) fn read<M: Mode<'a>>(
        packet: PacketType,
        reader: &mut Reader<'a, M>,
    ) -> Result<Self, M::Error> {
        Ok(Self {
            id: reader.packet_id()?,
            properties: Properties::read(reader, Place::Ack)?,
            results: if has_results(packet, reader.version) {
                List::read(reader, |reader| reader.reason(packet))?
            } else {
                List::default()
            },
        })
    }
}

impl Body for SubAck<'_> {
    #[inline]
    fn check(&self, packet: PacketType, version: Version) -> Result<(), Error> {
        self.properties.check(Place::Ack, version)?;
        if has_results(packet, version) {
            self.results.check_not_empty()?;
        } else if !self.results.is_empty() {
            return Err(ErrorKind::NotInVersion(version).in_field(Field::Reason));
        }
        self.results.iter().try_for_each(|result| result.check(packet, version))
    }

    #[inline(always)]
    fn write(&self, version: Version, sink: &mut impl Sink) {
        sink.u16(self.id.get());
        self.properties.write(version, sink);
        self.results.write(sink, |result, sink| sink.u8(result.code()));
    }
}
