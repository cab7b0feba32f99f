use core::fmt;

use super::{Place, Property};
use crate::wire::{
    Error, ErrorKind, Field, Mode, PropertyId, Reader, Sink, SubscriptionId, Text, Trusting, Value,
    Version,
};

/// No property has the id 0, so its bit says that a subscription id repeats.
const SEVERAL_SUBSCRIPTION_IDS: u64 = 1;

/// The properties of a packet or a will, kept as their validated bytes and in their order.
///
/// Read them through the getters or by iterating; build them with
/// [`PropertiesBuf`](super::PropertiesBuf). A getter costs nothing if its property is absent.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Properties<'a> {
    pub(crate) bytes: &'a [u8],
    /// One bit for each id in `bytes`.
    pub(crate) present: u64,
}

impl<'a> Properties<'a> {
    /// No properties, which is all that versions before 5.0 can carry.
    pub const EMPTY: Self = Self { bytes: &[], present: 0 };

    /// Whether there are none.
    #[inline]
    pub const fn is_empty(self) -> bool {
        self.present == 0
    }

    /// Whether this property is among them.
    #[inline]
    pub const fn contains(self, id: PropertyId) -> bool {
        self.present & id.bit() != 0
    }

    /// All of them, in order.
    #[inline]
    pub fn iter(self) -> PropertyIter<'a> {
        PropertyIter(self.bytes)
    }

    /// The names and values of the user properties, in order.
    #[inline]
    pub fn user_properties(self) -> impl Iterator<Item = (Text<'a>, Text<'a>)> + Clone {
        self.iter_if_any(PropertyId::User).filter_map(|property| match property {
            Property::User(name, value) => Some((name, value)),
            _ => None,
        })
    }

    /// The ids of all the subscriptions that a PUBLISH matched.
    #[inline]
    pub fn subscription_ids(self) -> impl Iterator<Item = SubscriptionId> + Clone {
        self.iter_if_any(PropertyId::SubscriptionId).filter_map(|property| match property {
            Property::SubscriptionId(id) => Some(id),
            _ => None,
        })
    }

    #[inline]
    fn iter_if_any(self, id: PropertyId) -> PropertyIter<'a> {
        PropertyIter(if self.contains(id) { self.bytes } else { &[] })
    }

    /// A reader at the value of the first property with this id.
    #[inline]
    pub(super) fn seek(self, id: PropertyId) -> Option<Reader<'a, Trusting>> {
        if !self.contains(id) {
            return None;
        }
        self.iter().skip_to(id).map(Reader::trusting)
    }

    /// Adds `id` to the set `present`, unless it is there and not `repeatable`.
    #[inline(always)]
    pub(super) fn admit(present: u64, id: PropertyId, repeatable: u64) -> Result<u64, ErrorKind> {
        if present & id.bit() & !repeatable != 0 {
            return Err(ErrorKind::RepeatedProperty);
        }
        if id == PropertyId::SubscriptionId && present & id.bit() != 0 {
            return Ok(present | SEVERAL_SUBSCRIPTION_IDS);
        }
        Ok(present | id.bit())
    }

    /// Reads the property length and the properties, if the version has them.
    #[inline(always)]
    pub(crate) fn read<M: Mode<'a>>(
        reader: &mut Reader<'a, M>,
        place: Place,
    ) -> Result<Self, M::Error> {
        if !reader.version.is_v5() {
            return Ok(Self::EMPTY);
        }
        match reader.varint(Field::PropertyLength, |len| Value::Length(len as usize))?.get() {
            0 => Ok(Self::EMPTY),
            len => {
                let block = reader.split(Field::PropertyLength, len as usize)?;
                let bytes = block.peek();
                let present = Self::check_block(block, place.allowed(), place.repeatable())?;
                Ok(Self { bytes, present })
            }
        }
    }

    /// Reads all there is, and gives the set of ids. One copy serves every kind of packet.
    #[inline(never)]
    fn check_block<M: Mode<'a>>(
        block: Reader<'a, M>,
        allowed: u64,
        repeatable: u64,
    ) -> Result<u64, M::Error> {
        // A local of its own stays in registers, where the argument would stay in memory.
        let mut reader = block;
        let mut present = 0;
        while !reader.is_empty() {
            let code = reader.u8(Field::PropertyId)?;
            let Some(id) = PropertyId::from_code(code) else {
                return Err(reader.reject(ErrorKind::UnknownProperty(code), Field::PropertyId, 1));
            };
            if allowed & id.bit() == 0 {
                return Err(reader.reject(ErrorKind::MisplacedProperty, Field::Property(id), 1));
            }
            present = Self::admit(present, id, repeatable)
                .map_err(|kind| reader.reject(kind, Field::Property(id), 1))?;
            Property::read(id, &mut reader)?;
        }
        Ok(present)
    }

    /// Whether these may be written at `place`.
    #[inline(always)]
    pub(crate) fn check(self, place: Place, version: Version) -> Result<(), Error> {
        let several = if place == Place::Publish { SEVERAL_SUBSCRIPTION_IDS } else { 0 };
        let allowed = if version.is_v5() { place.allowed() | several } else { 0 };
        match self.present & !allowed {
            0 => Ok(()),
            refused => Err(refusal(refused, version)),
        }
    }

    #[inline(always)]
    pub(crate) fn write(self, version: Version, sink: &mut impl Sink) {
        if !version.is_v5() {
            return;
        }
        if self.is_empty() {
            sink.u8(0);
        } else {
            sink.varint(self.bytes.len());
            sink.block(self.bytes);
        }
    }
}

#[cold]
fn refusal(refused: u64, version: Version) -> Error {
    match PropertyId::from_code(refused.ilog2() as u8) {
        Some(id) if version.is_v5() => ErrorKind::MisplacedProperty.in_property(id),
        Some(id) => ErrorKind::NotInVersion(version).in_property(id),
        None => ErrorKind::RepeatedProperty.in_property(PropertyId::SubscriptionId),
    }
}

impl fmt::Debug for Properties<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(*self).finish()
    }
}

impl<'a> IntoIterator for Properties<'a> {
    type Item = Property<'a>;
    type IntoIter = PropertyIter<'a>;

    #[inline]
    fn into_iter(self) -> PropertyIter<'a> {
        self.iter()
    }
}

/// The iterator over [`Properties`].
#[derive(Clone)]
pub struct PropertyIter<'a>(&'a [u8]);

impl<'a> PropertyIter<'a> {
    /// The bytes from the value of the next property with this id on.
    fn skip_to(mut self, id: PropertyId) -> Option<&'a [u8]> {
        loop {
            match self.0.split_first()? {
                (&code, value) if code == id.code() => return Some(value),
                _ => self.next()?,
            };
        }
    }
}

impl<'a> Iterator for PropertyIter<'a> {
    type Item = Property<'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<Property<'a>> {
        let (&code, value) = self.0.split_first()?;
        let mut reader = Reader::trusting(value);
        let property = Property::read(PropertyId::from_code(code)?, &mut reader).ok()?;
        self.0 = reader.peek();
        Some(property)
    }
}

impl fmt::Debug for PropertyIter<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.clone()).finish()
    }
}
