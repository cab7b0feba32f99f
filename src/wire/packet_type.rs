use core::fmt;

/// One end of a connection.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    /// The end that sends CONNECT.
    Client,
    /// The end that answers it.
    Server,
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Client => "client",
            Self::Server => "server",
        })
    }
}

macro_rules! packet_types {
    ($($number:literal $variant:ident $name:literal)*) => {
        /// The kind of a control packet. `Display` gives the standard's name, such as `PUBLISH`.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum PacketType {
            $(#[doc = concat!($name, ", type ", $number, ".")] $variant = $number,)*
        }

        impl PacketType {
            /// The type in the upper four bits of a packet's first byte. Type 0 is reserved.
            #[inline]
            pub const fn from_first_byte(byte: u8) -> Option<Self> {
                match byte >> 4 {
                    $($number => Some(Self::$variant),)*
                    _ => None,
                }
            }
        }

        impl fmt::Display for PacketType {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(match self {
                    $(Self::$variant => $name,)*
                })
            }
        }
    };
}

packet_types! {
    1 Connect "CONNECT"
    2 ConnAck "CONNACK"
    3 Publish "PUBLISH"
    4 PubAck "PUBACK"
    5 PubRec "PUBREC"
    6 PubRel "PUBREL"
    7 PubComp "PUBCOMP"
    8 Subscribe "SUBSCRIBE"
    9 SubAck "SUBACK"
    10 Unsubscribe "UNSUBSCRIBE"
    11 UnsubAck "UNSUBACK"
    12 PingReq "PINGREQ"
    13 PingResp "PINGRESP"
    14 Disconnect "DISCONNECT"
    15 Auth "AUTH"
}

impl PacketType {
    /// The lower four bits of the first byte. Only PUBLISH may vary them.
    #[inline]
    pub(crate) const fn fixed_flags(self) -> u8 {
        match self {
            Self::PubRel | Self::Subscribe | Self::Unsubscribe => 0b0010,
            _ => 0,
        }
    }

    #[inline]
    pub(crate) const fn first_byte(self) -> u8 {
        ((self as u8) << 4) | self.fixed_flags()
    }

    /// This type's place in a set of types.
    #[inline]
    pub(crate) const fn bit(self) -> u16 {
        1 << self as u8
    }
}
