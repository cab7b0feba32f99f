use core::fmt;

macro_rules! property_ids {
    ($($code:literal $variant:ident $name:literal)*) => {
        /// Names one of the 27 properties of MQTT 5.0.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        #[repr(u8)]
        pub enum PropertyId {
            $(#[doc = concat!("`", stringify!($code), "`, ", $name, ".")] $variant = $code,)*
        }

        impl PropertyId {
            /// The property with this identifier on the wire.
            #[inline]
            pub const fn from_code(code: u8) -> Option<Self> {
                match code {
                    $($code => Some(Self::$variant),)*
                    _ => None,
                }
            }
        }

        impl fmt::Display for PropertyId {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(match self {
                    $(Self::$variant => $name,)*
                })
            }
        }
    };
}

property_ids! {
    0x01 PayloadIsUtf8 "payload format indicator"
    0x02 MessageExpiry "message expiry interval"
    0x03 ContentType "content type"
    0x08 ResponseTopic "response topic"
    0x09 CorrelationData "correlation data"
    0x0B SubscriptionId "subscription id"
    0x11 SessionExpiry "session expiry interval"
    0x12 AssignedClientId "assigned client id"
    0x13 ServerKeepAlive "server keep-alive"
    0x15 AuthenticationMethod "authentication method"
    0x16 AuthenticationData "authentication data"
    0x17 RequestProblemInformation "request problem information"
    0x18 WillDelay "will delay interval"
    0x19 RequestResponseInformation "request response information"
    0x1A ResponseInformation "response information"
    0x1C ServerReference "server reference"
    0x1F ReasonString "reason string"
    0x21 ReceiveMaximum "receive maximum"
    0x22 TopicAliasMaximum "topic alias maximum"
    0x23 TopicAlias "topic alias"
    0x24 MaximumQoS "maximum QoS"
    0x25 RetainAvailable "retain available"
    0x26 User "user property"
    0x27 MaximumPacketSize "maximum packet size"
    0x28 WildcardsAvailable "wildcard subscription available"
    0x29 SubscriptionIdsAvailable "subscription id available"
    0x2A SharedSubscriptionsAvailable "shared subscription available"
}

impl PropertyId {
    /// The identifier on the wire.
    #[inline]
    pub const fn code(self) -> u8 {
        self as u8
    }

    /// This property's place in a set of properties.
    #[inline]
    pub(crate) const fn bit(self) -> u64 {
        1 << self.code()
    }
}
