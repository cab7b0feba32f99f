//! `defmt::Format`. All but numbers go through `Display` or `Debug`, so that secrets are hidden
//! and a peer's text is escaped in one place.

use defmt::{Debug2Format, Display2Format, Format, Formatter};

use crate::{packet, topic, wire};

macro_rules! format_as {
    (|$value:ident| $shown:expr; $($type:ty),* $(,)?) => {$(
        impl Format for $type {
            fn format(&self, f: Formatter<'_>) {
                let $value = self;
                $shown.format(f);
            }
        }
    )*};
}

format_as!(|qos| u8::from(*qos); wire::QoS);
format_as!(|number| number.get(); wire::PacketId, wire::SubscriptionId, wire::VarInt);

format_as! {
    |value| Display2Format(value);
    packet::Packet<'_>, topic::TopicFilter<'_>, topic::TopicName<'_>, wire::Error, wire::ErrorKind,
    wire::Field, wire::PacketType, wire::PropertyId, wire::ReasonCode, wire::Role, wire::Text<'_>,
    wire::Version,
}

format_as! {
    |value| Debug2Format(value);
    packet::Ack<'_>, packet::Auth<'_>, packet::ConnAck<'_>, packet::Connect<'_>, packet::Delivery,
    packet::Disconnect<'_>, packet::Properties<'_>, packet::Property<'_>, packet::Publish<'_>,
    packet::RetainHandling, packet::SubAck<'_>, packet::Subscribe<'_>, packet::Subscription<'_>,
    packet::SubscriptionOptions, packet::Unsubscribe<'_>, packet::Will<'_>, wire::Binary<'_>,
    wire::Secret<'_>,
}

#[cfg(feature = "alloc")]
mod machines {
    use super::{Debug2Format, Display2Format, Format, Formatter, packet};
    use crate::{Instant, broker, client, server, session, store};

    format_as! {
        |value| Display2Format(value);
        broker::ConnectionId, broker::OpenError, broker::Refused, client::CloseCause,
        client::RequestError, packet::Frame, server::CloseCause, session::AckError,
        session::ConfigError, session::Failure, session::FailureCause, session::PublishError,
        session::RestoreError, session::Ticket, session::Transmit<'_>, store::StoreError,
    }

    format_as! {
        |value| Debug2Format(value);
        Instant, broker::Event, client::Event, server::Event, session::Message,
    }
}
