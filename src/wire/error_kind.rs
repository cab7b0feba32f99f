use super::{QoS, Role, Version};

/// What is wrong; the cause within an [`Error`](super::Error).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, thiserror::Error)]
#[non_exhaustive]
pub enum ErrorKind {
    /// Packet type 0, or 15 before 5.0.
    #[error("packet type {0} is reserved")]
    ReservedType(u8),
    /// The lower four bits of the first byte are not those of the packet's type.
    #[error("the flags are {found:04b} but must be {expected:04b}")]
    WrongFlags {
        /// The bits received.
        found: u8,
        /// The bits required.
        expected: u8,
    },
    /// These reserved bits are set.
    #[error("reserved bits are set ({0:08b})")]
    ReservedBits(u8),
    /// A variable byte integer goes on past four bytes.
    #[error("a variable byte integer has more than four bytes")]
    VarIntTooLong,
    /// A variable byte integer is not in its shortest form.
    #[error("a variable byte integer is longer than it needs to be")]
    VarIntPadded,
    /// A field runs past the end of its packet or property block.
    #[error("it needs {needed} byte(s) but {left} are left")]
    Truncated {
        /// The field's length.
        needed: u32,
        /// The bytes there are.
        left: u32,
    },
    /// This many bytes follow the packet's last field.
    #[error("{0} byte(s) follow the last field")]
    TrailingBytes(u32),
    /// Text is not well-formed UTF-8.
    #[error("the text is not UTF-8")]
    InvalidUtf8,
    /// Text contains U+0000.
    #[error("the text contains U+0000")]
    NullCharacter,
    /// A text or binary value is over 65,535 bytes.
    #[error("it is longer than 65,535 bytes")]
    TooLong,
    /// A topic, a filter or a list has nothing in it.
    #[error("it is empty")]
    Empty,
    /// A number that starts at 1 is 0.
    #[error("it must not be 0")]
    Zero,
    /// A number is above what its field allows.
    #[error("{0} is out of range")]
    OutOfRange(u32),
    /// A QoS above 2.
    #[error("QoS {0} does not exist")]
    InvalidQoS(u8),
    /// DUP is set at QoS 0.
    #[error("DUP is set at QoS 0")]
    DupAtQoS0,
    /// A topic name contains `+` or `#`.
    #[error("a topic name cannot contain + or #")]
    WildcardInTopic,
    /// In a filter, `+` shares its level with something else.
    #[error("+ must be a whole level")]
    MisplacedPlus,
    /// In a filter, `#` is not the whole last level.
    #[error("# must be the whole last level")]
    MisplacedHash,
    /// A `$share/` filter has no group name.
    #[error("$share/ must be followed by a group name")]
    EmptyShareName,
    /// A `$share/` filter has a wildcard in its group name, or no filter after it.
    #[error("a shared filter has the form $share/group/filter, with no wildcard in the group")]
    InvalidShare,
    /// No Local is set on a shared subscription.
    #[error("No Local cannot be set on a shared subscription")]
    NoLocalOnShare,
    /// Retain Handling is 3.
    #[error("Retain Handling 3 does not exist")]
    InvalidRetainHandling,
    /// The protocol name is neither `MQTT` nor `MQIsdp`.
    #[error("it is neither \"MQTT\" nor \"MQIsdp\"")]
    NotMqtt,
    /// The protocol level is unknown, does not go with the name, or is not the one in use.
    #[error("level {0} is not supported here")]
    UnsupportedLevel(u8),
    /// CONNECT has a will QoS but no will.
    #[error("a will QoS is set without a will")]
    WillQoSWithoutWill,
    /// CONNECT has will retain but no will.
    #[error("will retain is set without a will")]
    WillRetainWithoutWill,
    /// Before 5.0, CONNECT has a password but no user name.
    #[error("before 5.0, a password needs a user name")]
    PasswordWithoutUserName,
    /// A refusing CONNACK claims a session.
    #[error("Session Present is set on a refusal")]
    SessionPresentOnRefusal,
    /// The packet cannot carry this reason code.
    #[error("{0:#04X} is not one of this packet's codes")]
    InvalidReason(u8),
    /// No property has this identifier.
    #[error("{0:#04X} is not a property")]
    UnknownProperty(u8),
    /// The packet cannot carry this property.
    #[error("the property does not belong here")]
    MisplacedProperty,
    /// A property that may appear once appears again.
    #[error("the property appears more than once")]
    RepeatedProperty,
    /// A required property is absent.
    #[error("the property is required here")]
    MissingProperty,
    /// The version has no way to carry this content.
    #[error("MQTT {0} cannot carry it")]
    NotInVersion(Version),
    /// A packet is over a size limit.
    #[error("the packet has {size} bytes and the limit is {limit}")]
    PacketTooLarge {
        /// The whole packet's size.
        size: u32,
        /// The largest size allowed.
        limit: u32,
    },
    /// The output buffer cannot take this many bytes.
    #[error("the buffer has no room for {0} bytes")]
    BufferTooSmall(u32),
    /// The first packet on a connection is not CONNECT.
    #[error("the first packet must be CONNECT")]
    ExpectedConnect,
    /// The server's first packet is not CONNACK or AUTH.
    #[error("the first packet must be CONNACK")]
    ExpectedConnAck,
    /// The packet is valid, but not at this point of the conversation.
    #[error("the packet is out of turn")]
    OutOfTurn,
    /// Only the other end may send this.
    #[error("a {0} cannot send it")]
    WrongSender(Role),
    /// An acknowledgement does not fit the request that has its packet id.
    #[error("it does not answer the request with packet id {0}")]
    WrongAck(u16),
    /// More messages are unacknowledged than this Receive Maximum.
    #[error("more than {0} messages are unacknowledged")]
    ReceiveMaximumExceeded(u16),
    /// This topic alias is above the receiver's maximum.
    #[error("alias {0} is above the maximum")]
    AliasOutOfRange(u16),
    /// This topic alias has no topic on this connection.
    #[error("alias {0} has not been set")]
    UnknownAlias(u16),
    /// The authentication method is not the one in CONNECT.
    #[error("it is not the method that CONNECT named")]
    WrongAuthenticationMethod,
    /// DISCONNECT gives a lifetime to a session that had none.
    #[error("a session that ends with its connection cannot be extended")]
    SessionExtended,
    /// A topic contains a control character or a Unicode non-character.
    #[error("it contains a control character or non-character, on which strict peers close")]
    ControlCharacter,
    /// The QoS is above this maximum of the server's.
    #[error("the server's maximum QoS is {0}")]
    QoSNotSupported(QoS),
    /// The server keeps no retained messages.
    #[error("the server does not retain messages")]
    RetainNotSupported,
    /// The server takes no wildcard filters.
    #[error("the server does not take wildcard filters")]
    WildcardsNotSupported,
    /// The server has no shared subscriptions.
    #[error("the server does not have shared subscriptions")]
    SharedSubscriptionsNotSupported,
    /// The server has no subscription ids.
    #[error("the server does not have subscription ids")]
    SubscriptionIdsNotSupported,
}
