use core::fmt;
use core::ops::Range;

use super::{MAX_PACKET_SIZE, Place, Properties, Property};
use crate::wire::{Counter, Error, ErrorKind, Field, PropertyId, QoS, Text, VarInt, Writer};

/// Builds [`Properties`] in an array, a borrowed slice, or a `Vec` that grows.
///
/// Whether they suit a packet is checked when that packet is encoded.
///
/// ```
/// use mqtt_machine::packet::{PropertiesBuf, Publish};
///
/// let mut properties = PropertiesBuf::new([0; 64]);
/// properties.message_expiry(180)?.user_property("unit", "kW")?;
/// let publish = Publish { properties: properties.as_properties(), ..Publish::new("meter/12", b"42")? };
/// assert_eq!(publish.properties.message_expiry(), Some(180));
/// # Ok::<(), mqtt_machine::Error>(())
/// ```
#[derive(Clone, Default)]
pub struct PropertiesBuf<B> {
    storage: B,
    len: usize,
    present: u64,
}

impl<B: Storage> PropertiesBuf<B> {
    /// Starts with no properties, whatever `storage` holds.
    #[inline]
    pub const fn new(storage: B) -> Self {
        Self { storage, len: 0, present: 0 }
    }

    /// The properties so far.
    #[inline]
    pub fn as_properties(&self) -> Properties<'_> {
        Properties {
            bytes: self.storage.as_ref().get(..self.len).unwrap_or_default(),
            present: self.present,
        }
    }

    /// Forgets the properties and keeps the storage.
    #[inline]
    pub fn clear(&mut self) -> &mut Self {
        self.len = 0;
        self.present = 0;
        self
    }

    /// Appends a property. After an error the buffer is as it was.
    ///
    /// # Errors
    /// If the storage is full, if the property is there already and may not repeat, or for a
    /// maximum QoS of 2.
    #[inline(always)]
    pub fn push(&mut self, property: Property<'_>) -> Result<&mut Self, Error> {
        let id = property.id();
        if let Property::MaximumQoS(QoS::ExactlyOnce) = property {
            return Err(ErrorKind::OutOfRange(2).in_property(id));
        }
        let present = Properties::admit(self.present, id, Place::Publish.repeatable())
            .map_err(|kind| kind.in_property(id))?;
        let mut size = Counter(0);
        property.write(&mut size);
        let room = self.reserve(size.0 as usize).map_err(|kind| kind.in_property(id))?;
        property.write(&mut Writer(room));
        self.present = present;
        Ok(self)
    }

    /// Appends a user property.
    ///
    /// # Errors
    /// If [`Text::new`] refuses either string, or the storage is full.
    #[inline(always)]
    pub fn user_property(&mut self, name: &str, value: &str) -> Result<&mut Self, Error> {
        let place = |error: Error| error.in_field(Field::Property(PropertyId::User));
        self.push(Property::User(Text::new(name).map_err(place)?, Text::new(value).map_err(place)?))
    }

    /// Appends properties, such as those of another packet.
    ///
    /// # Errors
    /// As [`push`](Self::push), for the first that is refused. Those before it stay.
    pub fn push_all<'a>(
        &mut self,
        properties: impl IntoIterator<Item = Property<'a>>,
    ) -> Result<&mut Self, Error> {
        for property in properties {
            self.push(property)?;
        }
        Ok(self)
    }

    /// Replaces the content with `properties`, in one copy.
    ///
    /// # Errors
    /// If the storage is too small. The buffer is then empty.
    #[inline]
    pub fn copy_from(&mut self, properties: Properties<'_>) -> Result<&mut Self, Error> {
        self.clear().reserve(properties.bytes.len())?.copy_from_slice(properties.bytes);
        self.present = properties.present;
        Ok(self)
    }

    #[inline(always)]
    fn reserve(&mut self, len: usize) -> Result<&mut [u8], ErrorKind> {
        let end = self.len + len;
        if end > VarInt::MAX.get() as usize {
            return Err(ErrorKind::too_large(end, MAX_PACKET_SIZE));
        }
        let room = self.storage.room(self.len..end).ok_or(ErrorKind::BufferTooSmall(end as u32))?;
        self.len = end;
        Ok(room)
    }
}

impl<B: Storage> fmt::Debug for PropertiesBuf<B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_properties().fmt(f)
    }
}

/// Where a [`PropertiesBuf`] keeps its bytes: `[u8; N]`, `&mut [u8]` or `Vec<u8>`.
pub trait Storage: sealed::Room {}

impl<B: sealed::Room> Storage for B {}

mod sealed {
    use super::Range;

    pub trait Room: AsRef<[u8]> + AsMut<[u8]> {
        #[inline(always)]
        fn room(&mut self, range: Range<usize>) -> Option<&mut [u8]> {
            self.as_mut().get_mut(range)
        }
    }

    impl<const N: usize> Room for [u8; N] {}

    impl Room for &mut [u8] {}

    #[cfg(feature = "alloc")]
    impl Room for alloc::vec::Vec<u8> {
        #[inline(always)]
        fn room(&mut self, range: Range<usize>) -> Option<&mut [u8]> {
            if self.len() < range.end {
                self.resize(range.end, 0);
            }
            self.get_mut(range)
        }
    }
}
