use crate::wire::{Error, ErrorKind, Field, QoS, Version};

const QOS: u8 = 0b11;
const NO_LOCAL: u8 = 1 << 2;
const RETAIN_AS_PUBLISHED: u8 = 1 << 3;
const RETAIN_HANDLING_SHIFT: u8 = 4;

/// When a subscription is sent the retained messages that match it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum RetainHandling {
    /// At every SUBSCRIBE.
    #[default]
    Always = 0,
    /// Only if the session does not have this very filter yet.
    IfNew = 1,
    /// Never. Later publications still arrive, retained or not.
    Never = 2,
}

/// How a subscription wants its messages. Everything but `qos` needs 5.0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct SubscriptionOptions {
    /// The highest QoS to deliver at.
    pub qos: QoS,
    /// Leave out what this client id published itself.
    pub no_local: bool,
    /// Keep the publisher's RETAIN flag on live messages, rather than clear it.
    pub retain_as_published: bool,
    /// When to send retained messages.
    pub retain_handling: RetainHandling,
}

impl SubscriptionOptions {
    /// Shows the last known values at once, then the changes.
    pub const DASHBOARD: Self = Self::new(QoS::AtLeastOnce);
    /// Hears the others but not itself. Set [`RetainHandling::Never`] to skip what is pinned.
    pub const CHAT: Self = Self { no_local: true, ..Self::DASHBOARD };
    /// Acts on new events only, never on a stored one.
    pub const ALERTING: Self = Self { retain_handling: RetainHandling::Never, ..Self::DASHBOARD };
    /// Has a lasting session, so it needs the stored values only once.
    pub const DEVICE: Self = Self { retain_handling: RetainHandling::IfNew, ..Self::DASHBOARD };
    /// Passes everything on unchanged, without a loop.
    pub const BRIDGE: Self =
        Self { no_local: true, retain_as_published: true, ..Self::new(QoS::ExactlyOnce) };

    /// Options that every version can carry.
    #[inline]
    pub const fn new(qos: QoS) -> Self {
        Self {
            qos,
            no_local: false,
            retain_as_published: false,
            retain_handling: RetainHandling::Always,
        }
    }

    /// Reads the options byte.
    ///
    /// # Errors
    /// For QoS 3, Retain Handling 3, or a bit that `version` reserves.
    #[inline]
    pub const fn from_byte(byte: u8, version: Version) -> Result<Self, Error> {
        let reserved = byte & if version.is_v5() { 0b1100_0000 } else { !QOS };
        if reserved != 0 {
            return refuse(ErrorKind::ReservedBits(reserved), version);
        }
        if byte & QOS == 3 {
            return refuse(ErrorKind::InvalidQoS(3), version);
        }
        let retain_handling = match byte >> RETAIN_HANDLING_SHIFT {
            0 => RetainHandling::Always,
            1 => RetainHandling::IfNew,
            2 => RetainHandling::Never,
            _ => return refuse(ErrorKind::InvalidRetainHandling, version),
        };
        Ok(Self {
            qos: QoS::from_bits(byte),
            no_local: byte & NO_LOCAL != 0,
            retain_as_published: byte & RETAIN_AS_PUBLISHED != 0,
            retain_handling,
        })
    }

    /// The options byte.
    #[inline]
    pub const fn to_byte(self) -> u8 {
        self.qos as u8
            | (self.no_local as u8 * NO_LOCAL)
            | (self.retain_as_published as u8 * RETAIN_AS_PUBLISHED)
            | ((self.retain_handling as u8) << RETAIN_HANDLING_SHIFT)
    }

    #[inline]
    pub(super) const fn check(self, version: Version) -> Result<(), Error> {
        if version.is_v5()
            || !(self.no_local | self.retain_as_published | (self.retain_handling as u8 != 0))
        {
            Ok(())
        } else {
            Err(ErrorKind::NotInVersion(version).in_field(Field::Options))
        }
    }
}

#[inline]
const fn refuse(kind: ErrorKind, version: Version) -> Result<SubscriptionOptions, Error> {
    Err(kind.in_field(Field::Options).in_packet(None, Some(version)))
}

impl From<QoS> for SubscriptionOptions {
    #[inline]
    fn from(qos: QoS) -> Self {
        Self::new(qos)
    }
}
