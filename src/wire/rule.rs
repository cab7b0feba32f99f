//! Which rule of the standards each error breaks.

use super::{ErrorKind, Field, PacketType, PropertyId, Role};

/// The rule in 3.1.1 and in 5.0, each empty where that standard has none.
pub(super) fn broken_by(
    kind: ErrorKind,
    packet: Option<PacketType>,
    field: Option<Field>,
) -> [&'static str; 2] {
    use ErrorKind::*;
    use PacketType::*;
    let property = match field {
        Some(Field::Property(id)) => Some(id),
        _ => None,
    };
    match (kind, packet, field) {
        (ReservedType(_), ..) => ["§2.2.1", "§2.1.2"],
        (WrongFlags { .. }, Some(PubRel), _) => ["MQTT-3.6.1-1"; 2],
        (WrongFlags { .. }, Some(Subscribe), _) => ["MQTT-3.8.1-1"; 2],
        (WrongFlags { .. }, Some(Unsubscribe), _) => ["MQTT-3.10.1-1"; 2],
        (WrongFlags { .. }, Some(Disconnect), _) => ["MQTT-3.14.1-1"; 2],
        (WrongFlags { .. }, Some(Auth), _) => ["", "MQTT-3.15.1-1"],
        (WrongFlags { .. }, ..) => ["MQTT-2.2.2-1", "MQTT-2.1.3-1"],
        (ReservedBits(_), Some(Connect), _) => ["MQTT-3.1.2-3"; 2],
        (ReservedBits(_), Some(ConnAck), _) => ["§3.2.2.1", "MQTT-3.2.2-1"],
        (ReservedBits(_), ..) => ["MQTT-3.8.3-4", "MQTT-3.8.3-5"],
        (VarIntTooLong, ..) => ["§2.2.3", "§1.5.5"],
        (VarIntPadded, ..) => ["", "MQTT-1.5.5-1"],

        (Truncated { .. }, _, Some(Field::ClientId)) => ["MQTT-3.1.3-3"; 2],
        (Truncated { .. }, _, Some(Field::WillTopic | Field::WillPayload)) => ["MQTT-3.1.2-9"; 2],
        (Truncated { .. }, _, Some(Field::UserName)) => ["MQTT-3.1.2-19", "MQTT-3.1.2-17"],
        (Truncated { .. }, _, Some(Field::Password)) => ["MQTT-3.1.2-21", "MQTT-3.1.2-19"],
        (Truncated { .. }, _, Some(Field::Topic)) => ["MQTT-3.3.2-1"; 2],
        (Truncated { .. }, _, Some(Field::PacketId)) => ["MQTT-2.3.1-1", "§2.2.1"],
        (Truncated { .. }, _, Some(Field::PropertyLength)) => ["", "MQTT-2.2.2-1"],
        (Truncated { .. }, _, Some(Field::Property(_))) => ["", "§2.2.2.2"],
        (Truncated { .. } | TrailingBytes(_), Some(Connect), _) => ["MQTT-3.1.4-1"; 2],
        (Truncated { .. } | TrailingBytes(_), ..) => ["§2.2.3", "§2.1.4"],

        (InvalidUtf8, ..) => ["MQTT-1.5.3-1", "MQTT-1.5.4-1"],
        (NullCharacter, ..) => ["MQTT-1.5.3-2", "MQTT-1.5.4-2"],
        (TooLong | ControlCharacter, ..) => ["§1.5.3", "§1.5.4"],
        (Empty, Some(Subscribe), Some(Field::Payload)) => ["MQTT-3.8.3-3", "MQTT-3.8.3-2"],
        (Empty, Some(Unsubscribe), Some(Field::Payload)) => ["MQTT-3.10.3-2"; 2],
        (Empty, Some(SubAck), _) => ["MQTT-3.8.4-5", "MQTT-3.8.4-6"],
        (Empty, Some(UnsubAck), _) => ["", "MQTT-3.11.3-2"],
        (Empty, _, Some(Field::ClientId)) => ["MQTT-3.1.3-8", ""],
        (Empty, ..) => ["MQTT-4.7.3-1"; 2],
        (Zero, Some(PubAck | PubRec | PubRel | PubComp), _) => ["MQTT-2.3.1-6", "MQTT-2.2.1-5"],
        (Zero, Some(SubAck | UnsubAck), _) => ["MQTT-2.3.1-7", "MQTT-2.2.1-6"],
        (Zero, _, Some(Field::PacketId)) => ["MQTT-2.3.1-1", "MQTT-2.2.1-3"],
        (Zero, _, Some(Field::Property(PropertyId::TopicAlias))) => ["", "MQTT-3.3.2-8"],
        (Zero | OutOfRange(_) | RepeatedProperty, ..) => {
            ["", property.map_or("§1.5.5", property_rule)]
        }
        (InvalidQoS(_), Some(Connect), _) => ["MQTT-3.1.2-14", "MQTT-3.1.2-12"],
        (InvalidQoS(_), _, Some(Field::Options)) | (InvalidRetainHandling, ..) => {
            ["MQTT-3.8.3-4", "§3.8.3.1"]
        }
        (InvalidQoS(_), ..) => ["MQTT-3.3.1-4"; 2],
        (DupAtQoS0, ..) => ["MQTT-3.3.1-2"; 2],

        (WildcardInTopic, _, Some(Field::Property(_))) => ["", "MQTT-3.3.2-14"],
        (WildcardInTopic, Some(Publish), _) => ["MQTT-3.3.2-2"; 2],
        (WildcardInTopic, ..) => ["MQTT-4.7.1-1", "MQTT-4.7.0-1"],
        (MisplacedHash, ..) => ["MQTT-4.7.1-2", "MQTT-4.7.1-1"],
        (MisplacedPlus, ..) => ["MQTT-4.7.1-3", "MQTT-4.7.1-2"],
        (EmptyShareName, ..) => ["", "MQTT-4.8.2-1"],
        (InvalidShare, ..) => ["", "MQTT-4.8.2-2"],
        (NoLocalOnShare, ..) => ["", "MQTT-3.8.3-4"],

        (NotMqtt, ..) => ["MQTT-3.1.2-1"; 2],
        (UnsupportedLevel(_), ..) => ["MQTT-3.1.2-2"; 2],
        (WillQoSWithoutWill, ..) => ["MQTT-3.1.2-13", "MQTT-3.1.2-11"],
        (WillRetainWithoutWill, ..) => ["MQTT-3.1.2-15", "MQTT-3.1.2-13"],
        (PasswordWithoutUserName, ..) => ["MQTT-3.1.2-22", ""],
        (SessionPresentOnRefusal, ..) => ["MQTT-3.2.2-4", "MQTT-3.2.2-6"],
        (InvalidReason(_), packet, _) | (WrongSender(_), packet, Some(Field::Reason)) => {
            reason_rule(packet)
        }
        (UnknownProperty(_) | MisplacedProperty, ..) => ["", "§2.2.2.2"],
        (MissingProperty, Some(Connect), _) => ["", "§3.1.2.11.10"],
        (MissingProperty, _, Some(Field::Property(PropertyId::AssignedClientId))) => {
            ["", "MQTT-3.2.2-16"]
        }
        (MissingProperty, ..) => ["", "§3.15.2.2.2"],
        (PacketTooLarge { .. }, ..) => ["", "§3.1.2.11.4"],
        (NotInVersion(_) | BufferTooSmall(_), ..) => [""; 2],

        (ExpectedConnect, ..) => ["MQTT-3.1.0-1"; 2],
        (ExpectedConnAck, ..) => ["MQTT-3.2.0-1"; 2],
        (OutOfTurn, Some(Connect), _) => ["MQTT-3.1.0-2"; 2],
        (OutOfTurn, Some(ConnAck), Some(Field::ConnAckFlags)) => ["MQTT-3.2.2-1", "MQTT-3.2.2-2"],
        (OutOfTurn, Some(ConnAck), _) => ["§3.2", "MQTT-3.2.0-2"],
        (OutOfTurn, Some(Auth), _) => ["", "§4.12"],
        (OutOfTurn, None, _) => [""; 2],
        (OutOfTurn, ..) => ["", "MQTT-3.1.2-30"],
        (WrongSender(Role::Client), _, Some(Field::Property(_))) => ["", "MQTT-3.3.4-6"],
        (WrongSender(Role::Server), _, Some(Field::Property(_))) => ["", "MQTT-3.14.2-2"],
        (WrongSender(_), ..) => ["§2.2.1", "§2.1.2"],
        (WrongAck(_), Some(SubAck), _) => ["MQTT-3.8.4-5", "MQTT-3.8.4-6"],
        (WrongAck(_), Some(UnsubAck), _) => ["MQTT-2.3.1-7", "MQTT-3.11.3-2"],
        (WrongAck(_), ..) => ["MQTT-3.3.4-1"; 2],
        (ReceiveMaximumExceeded(_), ..) => ["", "MQTT-4.9.0-2"],
        (AliasOutOfRange(_) | UnknownAlias(_), ..) => ["", "§3.3.4"],
        (WrongAuthenticationMethod, ..) => ["", "MQTT-4.12.0-5"],
        (SessionExtended, ..) => ["", "§3.14.2.2.2"],
        (QoSNotSupported(_), Some(Connect), _) => ["", "MQTT-3.2.2-12"],
        (QoSNotSupported(_), ..) => ["", "MQTT-3.2.2-11"],
        (RetainNotSupported, Some(Connect), _) => ["", "MQTT-3.2.2-13"],
        (RetainNotSupported, ..) => ["", "MQTT-3.2.2-14"],
        (WildcardsNotSupported, ..) => ["MQTT-3.8.3-2", "§3.2.2.3.11"],
        (SubscriptionIdsNotSupported, ..) => ["", "§3.2.2.3.12"],
        (SharedSubscriptionsNotSupported, ..) => ["", "§3.2.2.3.13"],
    }
}

fn reason_rule(packet: Option<PacketType>) -> [&'static str; 2] {
    match packet {
        Some(PacketType::ConnAck) => ["§3.2.2.3", "MQTT-3.2.2-8"],
        Some(PacketType::PubAck) => ["", "MQTT-3.4.2-1"],
        Some(PacketType::PubRec) => ["", "MQTT-3.5.2-1"],
        Some(PacketType::PubRel) => ["", "MQTT-3.6.2-1"],
        Some(PacketType::PubComp) => ["", "MQTT-3.7.2-1"],
        Some(PacketType::SubAck) => ["MQTT-3.9.3-2"; 2],
        Some(PacketType::UnsubAck) => ["", "MQTT-3.11.3-2"],
        Some(PacketType::Disconnect) => ["", "MQTT-3.14.2-1"],
        Some(PacketType::Auth) => ["", "MQTT-3.15.2-1"],
        _ => ["", "§2.4"],
    }
}

/// The first place where 5.0 gives a property's values and forbids its repetition.
fn property_rule(id: PropertyId) -> &'static str {
    use PropertyId::*;
    match id {
        SessionExpiry => "§3.1.2.11.2",
        ReceiveMaximum => "§3.1.2.11.3",
        MaximumPacketSize => "§3.1.2.11.4",
        TopicAliasMaximum => "§3.1.2.11.5",
        RequestResponseInformation => "§3.1.2.11.6",
        RequestProblemInformation => "§3.1.2.11.7",
        User => "§3.1.2.11.8",
        AuthenticationMethod => "§3.1.2.11.9",
        AuthenticationData => "§3.1.2.11.10",
        WillDelay => "§3.1.3.2.2",
        PayloadIsUtf8 => "§3.1.3.2.3",
        MessageExpiry => "§3.1.3.2.4",
        ContentType => "§3.1.3.2.5",
        ResponseTopic => "§3.1.3.2.6",
        CorrelationData => "§3.1.3.2.7",
        MaximumQoS => "§3.2.2.3.4",
        RetainAvailable => "§3.2.2.3.5",
        AssignedClientId => "§3.2.2.3.7",
        ReasonString => "§3.2.2.3.9",
        WildcardsAvailable => "§3.2.2.3.11",
        SubscriptionIdsAvailable => "§3.2.2.3.12",
        SharedSubscriptionsAvailable => "§3.2.2.3.13",
        ServerKeepAlive => "§3.2.2.3.14",
        ResponseInformation => "§3.2.2.3.15",
        ServerReference => "§3.2.2.3.16",
        TopicAlias => "§3.3.2.3.4",
        SubscriptionId => "§3.8.2.1.2",
    }
}
