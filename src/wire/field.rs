use core::fmt;

use super::PropertyId;

macro_rules! fields {
    ($($variant:ident $name:literal)*) => {
        /// A part of a packet, as named by an [`Error`](super::Error) or an
        /// [`Annotation`](super::Annotation).
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Field {
            $(#[doc = concat!("The ", $name, ".")] $variant,)*
            /// The value of a property.
            Property(PropertyId),
        }

        impl fmt::Display for Field {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                match self {
                    $(Self::$variant => f.pad($name),)*
                    Self::Property(id) => id.fmt(f),
                }
            }
        }
    };
}

fields! {
    FirstByte "type and flags"
    RemainingLength "remaining length"
    ProtocolName "protocol name"
    ProtocolLevel "protocol level"
    ConnectFlags "connect flags"
    KeepAlive "keep-alive"
    ClientId "client id"
    WillTopic "will topic"
    WillPayload "will payload"
    UserName "user name"
    Password "password"
    ConnAckFlags "acknowledge flags"
    Topic "topic"
    PacketId "packet id"
    Payload "payload"
    Reason "reason code"
    Filter "topic filter"
    Options "subscription options"
    PropertyLength "property length"
    PropertyId "property id"
    End "end of the packet"
}
