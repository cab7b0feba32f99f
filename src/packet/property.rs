//! The property table: each property's type, where it may appear, and its getter and setter.

use core::num::{NonZeroU16, NonZeroU32};

use super::property_value::PropertyValue;
use super::{Properties, PropertiesBuf, Storage};
use crate::topic::TopicName;
use crate::wire::{
    Binary, Error, Field, Mode, PropertyId, QoS, Reader, Secret, Sink, SubscriptionId, Text,
};

/// Somewhere that a block of properties can stand.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Place {
    Connect,
    Will,
    ConnAck,
    Publish,
    /// Any packet that acknowledges another, CONNACK aside.
    Ack,
    Subscribe,
    Unsubscribe,
    Disconnect,
    Auth,
}

impl Place {
    /// The properties that may appear here more than once.
    #[inline(always)]
    pub(super) const fn repeatable(self) -> u64 {
        match self {
            Self::Publish => PropertyId::User.bit() | PropertyId::SubscriptionId.bit(),
            _ => PropertyId::User.bit(),
        }
    }
}

macro_rules! properties {
    ($(
        $(#[$doc:meta])*
        $variant:ident $name:ident: $type:ty = $plain:ty, in $($place:ident)|+;
    )*) => {
        /// One property with its value.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub enum Property<'a> {
            $($(#[$doc])* $variant($type),)*
            /// A name and a value of the application's own. It may repeat, in any packet.
            User(Text<'a>, Text<'a>),
        }

        impl<'a> Property<'a> {
            /// Which property this is.
            #[inline]
            pub const fn id(&self) -> PropertyId {
                match self {
                    $(Self::$variant(_) => PropertyId::$variant,)*
                    Self::User(..) => PropertyId::User,
                }
            }

            #[inline(always)]
            pub(super) fn read<M: Mode<'a>>(
                id: PropertyId,
                reader: &mut Reader<'a, M>,
            ) -> Result<Self, M::Error> {
                let field = Field::Property(id);
                Ok(match id {
                    $(PropertyId::$variant => Self::$variant(PropertyValue::read(reader, field)?),)*
                    PropertyId::User => Self::User(reader.text(field)?, reader.text(field)?),
                })
            }

            #[inline(always)]
            pub(super) fn write(self, sink: &mut impl Sink) {
                sink.u8(self.id().code());
                match self {
                    $(Self::$variant(value) => value.write(sink),)*
                    Self::User(name, value) => {
                        name.write(sink);
                        value.write(sink);
                    }
                }
            }
        }

        impl Place {
            /// The properties that may appear here.
            #[inline(always)]
            pub(super) const fn allowed(self) -> u64 {
                let mut allowed = PropertyId::User.bit();
                $(if matches!(self, $(Self::$place)|+) {
                    allowed |= PropertyId::$variant.bit();
                })*
                allowed
            }
        }

        impl<'a> Properties<'a> {$(
            $(#[$doc])*
            #[inline]
            pub fn $name(self) -> Option<$type> {
                let id = PropertyId::$variant;
                PropertyValue::read(&mut self.seek(id)?, Field::Property(id)).ok()
            }
        )*}

        impl<'a, B: Storage> PropertiesBuf<B> {$(
            $(#[$doc])*
            ///
            /// # Errors
            /// If the property cannot have this value, or [`push`](Self::push) refuses it.
            #[inline(always)]
            pub fn $name(&mut self, value: $plain) -> Result<&mut Self, Error> {
                let value = <$type as PropertyValue>::check(value)
                    .map_err(|error| error.in_field(Field::Property(PropertyId::$variant)))?;
                self.push(Property::$variant(value))
            }
        )*}
    };
}

// Each row: the variant, its getter and setter, the type read = the type set, and its places.
properties! {
    /// Whether the payload is UTF-8 text: the payload format indicator.
    PayloadIsUtf8 payload_is_utf8: bool = bool, in Publish | Will;
    /// The seconds for which a message is worth delivering.
    MessageExpiry message_expiry: u32 = u32, in Publish | Will;
    /// What the payload is, often as a MIME type.
    ContentType content_type: Text<'a> = &'a str, in Publish | Will;
    /// Where to publish the answer to this message.
    ResponseTopic response_topic: TopicName<'a> = &'a str, in Publish | Will;
    /// What ties an answer to its request.
    CorrelationData correlation_data: Binary<'a> = &'a [u8], in Publish | Will;
    /// A subscription's label. A PUBLISH may have several: see [`Properties::subscription_ids`].
    SubscriptionId subscription_id: SubscriptionId = u32, in Publish | Subscribe;
    /// The seconds for which a session outlives its connection; `u32::MAX` is for ever.
    SessionExpiry session_expiry: u32 = u32, in Connect | ConnAck | Disconnect;
    /// The id that the server chose for a client that sent none.
    AssignedClientId assigned_client_id: Text<'a> = &'a str, in ConnAck;
    /// The keep-alive, in seconds, that replaces the client's.
    ServerKeepAlive server_keep_alive: u16 = u16, in ConnAck;
    /// The name of the enhanced authentication in use.
    AuthenticationMethod authentication_method: Text<'a> = &'a str, in Connect | ConnAck | Auth;
    /// One step of enhanced authentication.
    AuthenticationData authentication_data: Secret<'a> = &'a [u8], in Connect | ConnAck | Auth;
    /// Whether acknowledgements may carry a reason string and user properties.
    RequestProblemInformation request_problem_information: bool = bool, in Connect;
    /// The seconds between the loss of a connection and the publication of its will.
    WillDelay will_delay: u32 = u32, in Will;
    /// Whether the client wants response information in CONNACK.
    RequestResponseInformation request_response_information: bool = bool, in Connect;
    /// What the client may build its response topics from.
    ResponseInformation response_information: Text<'a> = &'a str, in ConnAck;
    /// Other servers to use, separated by spaces.
    ServerReference server_reference: Text<'a> = &'a str, in ConnAck | Disconnect;
    /// A reason in words, for people.
    ReasonString reason_string: Text<'a> = &'a str, in ConnAck | Ack | Disconnect | Auth;
    /// How many unacknowledged QoS 1 and 2 messages the sender of this property takes.
    ReceiveMaximum receive_maximum: NonZeroU16 = u16, in Connect | ConnAck;
    /// The highest topic alias that the sender of this property takes.
    TopicAliasMaximum topic_alias_maximum: u16 = u16, in Connect | ConnAck;
    /// A number that stands for a topic on this connection.
    TopicAlias topic_alias: NonZeroU16 = u16, in Publish;
    /// The highest QoS that the server takes: 0 or 1, since its absence says 2.
    MaximumQoS maximum_qos: QoS = QoS, in ConnAck;
    /// Whether the server retains messages.
    RetainAvailable retain_available: bool = bool, in ConnAck;
    /// The size of the largest packet that the sender of this property takes.
    MaximumPacketSize maximum_packet_size: NonZeroU32 = u32, in Connect | ConnAck;
    /// Whether the server takes filters with wildcards.
    WildcardsAvailable wildcards_available: bool = bool, in ConnAck;
    /// Whether the server takes subscription ids.
    SubscriptionIdsAvailable subscription_ids_available: bool = bool, in ConnAck;
    /// Whether the server takes shared subscriptions.
    SharedSubscriptionsAvailable shared_subscriptions_available: bool = bool, in ConnAck;
}
