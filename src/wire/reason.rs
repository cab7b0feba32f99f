use core::fmt;

use super::{Error, ErrorKind, Field, PacketType, QoS, Role, Version};

macro_rules! reason_codes {
    ($($code:literal $variant:ident $name:literal [$($packet:ident)*])*) => {
        /// The result that an acknowledgement, DISCONNECT or AUTH carries.
        ///
        /// The return codes of 3.1.1 are read and written as their 5.0 equivalents; see
        /// [`return_code`](Self::return_code).
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        #[repr(u8)]
        pub enum ReasonCode {
            $(
                #[doc = concat!("`", stringify!($code), "`, ", $name, ". In:")]
                $(#[doc = concat!("[`", stringify!($packet), "`](PacketType::", stringify!($packet), ")")])*
                $variant = $code,
            )*
        }

        impl ReasonCode {
            /// The reason with this 5.0 code.
            #[inline]
            pub const fn from_code(code: u8) -> Option<Self> {
                match code {
                    $($code => Some(Self::$variant),)*
                    _ => None,
                }
            }

            pub(crate) const fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }

            #[inline]
            const fn packets(self) -> u16 {
                match self {
                    $(Self::$variant => const { 0 $(| PacketType::$packet.bit())* },)*
                }
            }
        }
    };
}

reason_codes! {
    0x00 Success "success" [ConnAck PubAck PubRec PubRel PubComp SubAck UnsubAck Disconnect Auth]
    0x01 GrantedQoS1 "granted QoS 1" [SubAck]
    0x02 GrantedQoS2 "granted QoS 2" [SubAck]
    0x04 DisconnectWithWill "disconnect with will" [Disconnect]
    0x10 NoMatchingSubscribers "no matching subscribers" [PubAck PubRec]
    0x11 NoSubscriptionExisted "no subscription existed" [UnsubAck]
    0x18 ContinueAuthentication "continue authentication" [Auth]
    0x19 Reauthenticate "re-authenticate" [Auth]
    0x80 UnspecifiedError "unspecified error" [ConnAck PubAck PubRec SubAck UnsubAck Disconnect]
    0x81 MalformedPacket "malformed packet" [ConnAck Disconnect]
    0x82 ProtocolError "protocol error" [ConnAck Disconnect]
    0x83 ImplementationSpecificError "implementation specific error" [ConnAck PubAck PubRec SubAck UnsubAck Disconnect]
    0x84 UnsupportedProtocolVersion "unsupported protocol version" [ConnAck]
    0x85 ClientIdNotValid "client id not valid" [ConnAck]
    0x86 BadUserNameOrPassword "bad user name or password" [ConnAck]
    0x87 NotAuthorized "not authorized" [ConnAck PubAck PubRec SubAck UnsubAck Disconnect]
    0x88 ServerUnavailable "server unavailable" [ConnAck]
    0x89 ServerBusy "server busy" [ConnAck Disconnect]
    0x8A Banned "banned" [ConnAck]
    0x8B ServerShuttingDown "server shutting down" [Disconnect]
    0x8C BadAuthenticationMethod "bad authentication method" [ConnAck Disconnect]
    0x8D KeepAliveTimeout "keep-alive timeout" [Disconnect]
    0x8E SessionTakenOver "session taken over" [Disconnect]
    0x8F TopicFilterInvalid "topic filter invalid" [SubAck UnsubAck Disconnect]
    0x90 TopicNameInvalid "topic name invalid" [ConnAck PubAck PubRec Disconnect]
    0x91 PacketIdInUse "packet id in use" [PubAck PubRec SubAck UnsubAck]
    0x92 PacketIdNotFound "packet id not found" [PubRel PubComp]
    0x93 ReceiveMaximumExceeded "receive maximum exceeded" [Disconnect]
    0x94 TopicAliasInvalid "topic alias invalid" [Disconnect]
    0x95 PacketTooLarge "packet too large" [ConnAck Disconnect]
    0x96 MessageRateTooHigh "message rate too high" [Disconnect]
    0x97 QuotaExceeded "quota exceeded" [ConnAck PubAck PubRec SubAck Disconnect]
    0x98 AdministrativeAction "administrative action" [Disconnect]
    0x99 PayloadFormatInvalid "payload format invalid" [ConnAck PubAck PubRec Disconnect]
    0x9A RetainNotSupported "retain not supported" [ConnAck Disconnect]
    0x9B QoSNotSupported "QoS not supported" [ConnAck Disconnect]
    0x9C UseAnotherServer "use another server" [ConnAck Disconnect]
    0x9D ServerMoved "server moved" [ConnAck Disconnect]
    0x9E SharedSubscriptionsNotSupported "shared subscriptions not supported" [SubAck Disconnect]
    0x9F ConnectionRateExceeded "connection rate exceeded" [ConnAck Disconnect]
    0xA0 MaximumConnectTime "maximum connect time" [Disconnect]
    0xA1 SubscriptionIdsNotSupported "subscription ids not supported" [SubAck Disconnect]
    0xA2 WildcardSubscriptionsNotSupported "wildcard subscriptions not supported" [SubAck Disconnect]
}

/// The CONNACK results of 3.1 and 3.1.1, by return code.
const RETURN_CODES: [ReasonCode; 6] = [
    ReasonCode::Success,
    ReasonCode::UnsupportedProtocolVersion,
    ReasonCode::ClientIdNotValid,
    ReasonCode::ServerUnavailable,
    ReasonCode::BadUserNameOrPassword,
    ReasonCode::NotAuthorized,
];

impl ReasonCode {
    /// The 5.0 code.
    #[inline]
    pub const fn code(self) -> u8 {
        self as u8
    }

    /// Whether the request was accepted. Several codes besides 0 mean that it was.
    #[inline]
    pub const fn is_success(self) -> bool {
        self.code() < 0x80
    }

    /// Whether the request was refused.
    #[inline]
    pub const fn is_failure(self) -> bool {
        !self.is_success()
    }

    /// The SUBACK result that grants `qos`.
    #[inline]
    pub const fn granted(qos: QoS) -> Self {
        match qos {
            QoS::AtMostOnce => Self::Success,
            QoS::AtLeastOnce => Self::GrantedQoS1,
            QoS::ExactlyOnce => Self::GrantedQoS2,
        }
    }

    /// The QoS that this SUBACK result grants, or `None` for a refusal.
    pub const fn granted_qos(self) -> Option<QoS> {
        if self.code() <= 2 { Some(QoS::from_bits(self.code())) } else { None }
    }

    /// The 3.1.1 CONNACK return code with this meaning, if there is one.
    pub fn return_code(self) -> Option<u8> {
        RETURN_CODES.iter().position(|&reason| reason == self).map(|code| code as u8)
    }

    /// The meaning of a 3.1.1 CONNACK return code.
    #[inline]
    pub fn from_return_code(code: u8) -> Option<Self> {
        RETURN_CODES.get(usize::from(code)).copied()
    }

    /// Whether `packet` can carry this reason under `version`.
    #[inline(always)]
    pub fn is_valid_in(self, packet: PacketType, version: Version) -> bool {
        let listed = self.packets() & packet.bit() != 0;
        match (version, packet) {
            (Version::V5, _) => listed,
            (_, PacketType::ConnAck) => self.return_code().is_some(),
            (Version::V3_1_1, PacketType::SubAck) if self == Self::UnspecifiedError => true,
            (_, PacketType::SubAck) => self.granted_qos().is_some(),
            _ => listed && self == Self::Success,
        }
    }

    #[inline]
    pub(crate) fn check(self, packet: PacketType, version: Version) -> Result<(), Error> {
        if self.is_valid_in(packet, version) {
            Ok(())
        } else {
            Err(ErrorKind::InvalidReason(self.code()).in_field(Field::Reason))
        }
    }

    /// Whether `role` may put this reason in `packet`, given that someone may.
    pub(crate) fn may_come_from(self, role: Role, packet: PacketType) -> bool {
        match (role, packet, self.code()) {
            (Role::Client, PacketType::Disconnect, code) => {
                // The table gives 0x9B to the server alone, but §3.3.4 has a client send it.
                matches!(code, 0x00 | 0x04 | 0x80..=0x83 | 0x8C | 0x90 | 0x93..=0x99 | 0x9B)
            }
            (Role::Client, PacketType::Auth, _) => self != Self::Success,
            (Role::Client, ..) => self != Self::NoMatchingSubscribers,
            (Role::Server, ..) => !matches!(self, Self::DisconnectWithWill | Self::Reauthenticate),
        }
    }
}

impl fmt::Display for ReasonCode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({:#04X})", self.name(), self.code())
    }
}
