use core::fmt;

use super::{Error, ErrorKind};

/// Quality of service. Stronger guarantees compare greater.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum QoS {
    /// QoS 0: sent once and never acknowledged.
    #[default]
    AtMostOnce = 0,
    /// QoS 1: sent until acknowledged, so it may arrive twice.
    AtLeastOnce = 1,
    /// QoS 2: arrives once, at the price of four packets.
    ExactlyOnce = 2,
}

impl QoS {
    /// Reads the two lowest bits, which the caller has seen are not both set.
    #[inline]
    pub(crate) const fn from_bits(bits: u8) -> Self {
        // A `match` would become a branch, and QoS varies from packet to packet.
        [Self::AtMostOnce, Self::AtLeastOnce, Self::ExactlyOnce, Self::ExactlyOnce]
            [bits as usize & 3]
    }
}

impl TryFrom<u8> for QoS {
    type Error = Error;

    fn try_from(level: u8) -> Result<Self, Error> {
        match level {
            0..=2 => Ok(Self::from_bits(level)),
            _ => Err(ErrorKind::InvalidQoS(level).into()),
        }
    }
}

impl From<QoS> for u8 {
    #[inline]
    fn from(qos: QoS) -> Self {
        qos as u8
    }
}

impl fmt::Display for QoS {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        u8::from(*self).fmt(f)
    }
}
