use core::fmt;
use core::num::{NonZeroU16, NonZeroU32};

use super::{Error, ErrorKind, Field, PropertyId, VarInt};

/// Pairs a packet with its acknowledgement on one hop: 1 to 65,535.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PacketId(NonZeroU16);

impl PacketId {
    /// The id 1.
    pub const MIN: Self = Self(NonZeroU16::MIN);

    /// Checks an id.
    ///
    /// # Errors
    /// [`ErrorKind::Zero`] for 0.
    #[inline]
    pub const fn new(id: u16) -> Result<Self, Error> {
        match NonZeroU16::new(id) {
            Some(id) => Ok(Self(id)),
            None => Err(ErrorKind::Zero.in_field(Field::PacketId)),
        }
    }

    /// The id as a number.
    #[inline]
    pub const fn get(self) -> u16 {
        self.0.get()
    }

    /// The id after this one, where 1 follows 65,535.
    #[inline]
    #[must_use]
    pub const fn next(self) -> Self {
        match self.0.checked_add(1) {
            Some(id) => Self(id),
            None => Self::MIN,
        }
    }
}

impl fmt::Display for PacketId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// A subscriber's own label for a subscription, echoed in its messages: 1 to 268,435,455.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SubscriptionId(NonZeroU32);

impl SubscriptionId {
    /// Checks an id.
    ///
    /// # Errors
    /// [`ErrorKind::Zero`] or [`ErrorKind::OutOfRange`].
    #[inline]
    pub const fn new(id: u32) -> Result<Self, Error> {
        let kind = match NonZeroU32::new(id) {
            Some(id) if id.get() <= VarInt::MAX.get() => return Ok(Self(id)),
            Some(_) => ErrorKind::OutOfRange(id),
            None => ErrorKind::Zero,
        };
        Err(kind.in_property(PropertyId::SubscriptionId))
    }

    /// The id as a number.
    #[inline]
    pub const fn get(self) -> u32 {
        self.0.get()
    }
}

impl fmt::Display for SubscriptionId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
