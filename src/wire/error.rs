use core::fmt;

use super::{ErrorKind, Field, PacketType, PropertyId, ReasonCode, Version, rule};

/// A breach of the protocol: in bytes received, in a packet to send, or in a value for one.
///
/// ```
/// use mqtt_machine::{Decoder, ReasonCode, Version};
///
/// let error = Decoder::new(Version::V3_1_1).decode(&mut &b"\x30\x06\x00\x03a+bx"[..]).unwrap_err();
/// assert_eq!(error.offset(), Some(5));
/// assert_eq!(error.reason_code(), ReasonCode::ProtocolError);
/// assert_eq!(
///     error.to_string(),
///     "PUBLISH topic at byte 5: a topic name cannot contain + or # [MQTT-3.3.2-2]",
/// );
/// # assert!(format!("{:?}", mqtt_machine::TopicName::new("")).contains("offset: None"));
/// ```
#[derive(Clone, Copy, PartialEq, Eq, Hash, thiserror::Error)]
pub struct Error {
    kind: ErrorKind,
    offset: u32,
    field: Option<Field>,
    packet: Option<PacketType>,
    version: Option<Version>,
    valid_as_v3_1_1: bool,
}

/// The offset of an error that has none.
const NOWHERE: u32 = u32::MAX;

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Error")
            .field("kind", &self.kind)
            .field("offset", &self.offset())
            .field("field", &self.field)
            .field("packet", &self.packet)
            .field("version", &self.version)
            .field("valid_as_v3_1_1", &self.valid_as_v3_1_1)
            .finish()
    }
}

impl Error {
    /// What is wrong.
    pub const fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The packet it is wrong in.
    pub const fn packet_type(&self) -> Option<PacketType> {
        self.packet
    }

    /// The field it is wrong in.
    pub const fn field(&self) -> Option<Field> {
        self.field
    }

    /// The byte at fault, counted from the start of the decoded packet or the checked string.
    pub const fn offset(&self) -> Option<usize> {
        if self.offset == NOWHERE { None } else { Some(self.offset as usize) }
    }

    /// The version whose rules were applied.
    pub const fn version(&self) -> Option<Version> {
        self.version
    }

    /// The rule that is broken: a numbered statement such as `MQTT-3.3.2-2`, or a section such
    /// as `§2.2.2.2` where the standard numbers none.
    ///
    /// It is cited from 3.1.1 if [`version`](Self::version) is before 5.0, and else from 5.0.
    pub fn rule(&self) -> Option<&'static str> {
        let [older, v5] = rule::broken_by(self.kind, self.packet, self.field);
        let rule = if self.version.is_none_or(Version::is_v5) { v5 } else { older };
        if rule.is_empty() { None } else { Some(rule) }
    }

    /// The code to put in the CONNACK or DISCONNECT that answers it.
    pub const fn reason_code(&self) -> ReasonCode {
        use ErrorKind::*;
        match (self.kind, self.field) {
            (InvalidQoS(_), Some(Field::Options)) => ReasonCode::ProtocolError,
            (Zero, Some(Field::Property(PropertyId::TopicAlias))) | (AliasOutOfRange(_), _) => {
                ReasonCode::TopicAliasInvalid
            }
            (
                ReservedType(_)
                | WrongFlags { .. }
                | ReservedBits(_)
                | VarIntTooLong
                | VarIntPadded
                | Truncated { .. }
                | TrailingBytes(_)
                | InvalidUtf8
                | NullCharacter
                | TooLong
                | InvalidQoS(_)
                | DupAtQoS0
                | WillQoSWithoutWill
                | WillRetainWithoutWill
                | PasswordWithoutUserName
                | UnknownProperty(_)
                | MisplacedProperty,
                _,
            ) => ReasonCode::MalformedPacket,
            (Empty, Some(Field::ClientId)) => ReasonCode::ClientIdNotValid,
            (NotMqtt | UnsupportedLevel(_), _) => ReasonCode::UnsupportedProtocolVersion,
            (PacketTooLarge { .. }, _) => ReasonCode::PacketTooLarge,
            (BufferTooSmall(_), _) => ReasonCode::ImplementationSpecificError,
            (ReceiveMaximumExceeded(_), _) => ReasonCode::ReceiveMaximumExceeded,
            (ControlCharacter, _) => ReasonCode::TopicNameInvalid,
            (QoSNotSupported(_), _) => ReasonCode::QoSNotSupported,
            (RetainNotSupported, _) => ReasonCode::RetainNotSupported,
            (WildcardsNotSupported, _) => ReasonCode::WildcardSubscriptionsNotSupported,
            (SharedSubscriptionsNotSupported, _) => ReasonCode::SharedSubscriptionsNotSupported,
            (SubscriptionIdsNotSupported, _) => ReasonCode::SubscriptionIdsNotSupported,
            _ => ReasonCode::ProtocolError,
        }
    }

    /// Whether bytes refused as 5.0 are a valid 3.1.1 packet. Their sender has then most likely
    /// left out the property length.
    pub const fn is_valid_as_v3_1_1(&self) -> bool {
        self.valid_as_v3_1_1
    }

    #[inline]
    pub(crate) const fn new(kind: ErrorKind) -> Self {
        Self {
            kind,
            offset: NOWHERE,
            field: None,
            packet: None,
            version: None,
            valid_as_v3_1_1: false,
        }
    }

    #[inline]
    pub(crate) const fn in_field(self, field: Field) -> Self {
        Self { field: Some(field), ..self }
    }

    #[inline]
    pub(crate) const fn at(self, offset: usize) -> Self {
        Self { offset: offset as u32, ..self }
    }

    #[inline]
    pub(crate) const fn in_packet(
        self,
        packet: Option<PacketType>,
        version: Option<Version>,
    ) -> Self {
        Self { packet, version, ..self }
    }

    pub(crate) const fn valid_as_v3_1_1(self, valid_as_v3_1_1: bool) -> Self {
        Self { valid_as_v3_1_1, ..self }
    }
}

impl ErrorKind {
    #[inline]
    pub(crate) const fn in_field(self, field: Field) -> Error {
        Error::new(self).in_field(field)
    }

    #[inline]
    pub(crate) const fn in_property(self, id: PropertyId) -> Error {
        self.in_field(Field::Property(id))
    }

    #[inline]
    pub(crate) fn too_large(size: usize, limit: u32) -> Self {
        Self::PacketTooLarge { size: size.try_into().unwrap_or(u32::MAX), limit }
    }
}

impl From<ErrorKind> for Error {
    #[inline]
    fn from(kind: ErrorKind) -> Self {
        Self::new(kind)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.packet, self.field) {
            (Some(packet), Some(field)) => write!(f, "{packet} {field}")?,
            (Some(packet), None) => write!(f, "{packet}")?,
            (None, Some(field)) => write!(f, "{field}")?,
            (None, None) => f.write_str("invalid value")?,
        }
        if let Some(offset) = self.offset() {
            write!(f, " at byte {offset}")?;
        }
        write!(f, ": {}", self.kind)?;
        if let Some(rule) = self.rule() {
            write!(f, " [{rule}]")?;
        }
        if self.valid_as_v3_1_1 {
            f.write_str(
                "; these bytes are valid as 3.1.1, so the 5.0 property length may be missing",
            )?;
        }
        Ok(())
    }
}

/// What is wrong with a string, and at which of its bytes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Flaw {
    pub(crate) kind: ErrorKind,
    pub(crate) at: usize,
}

impl Flaw {
    #[inline]
    pub(crate) const fn new(kind: ErrorKind, at: usize) -> Self {
        Self { kind, at }
    }
}

impl From<Flaw> for Error {
    fn from(flaw: Flaw) -> Self {
        Self::new(flaw.kind).at(flaw.at)
    }
}
