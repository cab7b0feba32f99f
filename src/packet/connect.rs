use super::encode::Body;
use super::{Place, Properties};
use crate::topic::TopicName;
use crate::wire::{
    Binary, Error, ErrorKind, Field, Mode, PacketType, PropertyId, QoS, Reader, Secret, Sink, Text,
    Version,
};

const BRIDGE: u8 = 0x80;

const RESERVED: u8 = 1;
const CLEAN_START: u8 = 1 << 1;
const WILL: u8 = 1 << 2;
const WILL_QOS_SHIFT: u8 = 3;
const WILL_QOS: u8 = 0b11 << WILL_QOS_SHIFT;
const WILL_RETAIN: u8 = 1 << 5;
const PASSWORD: u8 = 1 << 6;
const USER_NAME: u8 = 1 << 7;

/// A CONNECT packet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Connect<'a> {
    /// The version of this packet and of all that follow it.
    pub version: Version,
    /// The top bit of the protocol level, by which a mosquitto bridge makes itself known before
    /// 5.0. It is outside the standards.
    pub bridge: bool,
    /// Whether to discard the session, if there is one. Before 5.0 this is Clean Session, which
    /// also ends the new session with the connection.
    pub clean_start: bool,
    /// The most seconds that the client stays silent, or 0 for no limit.
    pub keep_alive: u16,
    /// The session expiry, the client's limits, and more.
    pub properties: Properties<'a>,
    /// The session's name. If it is empty the server chooses one.
    pub client_id: Text<'a>,
    /// What to publish if the connection is lost.
    pub will: Option<Will<'a>>,
    /// Who is logging in.
    pub user_name: Option<Text<'a>>,
    /// The proof. Before 5.0 it needs a user name.
    pub password: Option<Secret<'a>>,
}

/// The message that a server publishes for a client that goes without a normal DISCONNECT.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Will<'a> {
    /// Where to publish it.
    pub topic: TopicName<'a>,
    /// What to publish.
    pub payload: Binary<'a>,
    /// The QoS to publish it at.
    pub qos: QoS,
    /// Whether to retain it.
    pub retain: bool,
    /// The will delay, and the message's properties.
    pub properties: Properties<'a>,
}

impl<'a> Will<'a> {
    /// A will at QoS 0, not retained and without properties.
    ///
    /// # Errors
    /// If the topic is not a [`TopicName`] or the payload is over 65,535 bytes.
    pub fn new(topic: &'a str, payload: &'a [u8]) -> Result<Self, Error> {
        Ok(Self {
            topic: TopicName::new(topic).map_err(|error| error.in_field(Field::WillTopic))?,
            payload: Binary::new(payload).map_err(|error| error.in_field(Field::WillPayload))?,
            qos: QoS::AtMostOnce,
            retain: false,
            properties: Properties::EMPTY,
        })
    }

    #[inline(always)]
    fn read<M: Mode<'a>>(flags: u8, reader: &mut Reader<'a, M>) -> Result<Self, M::Error> {
        Ok(Self {
            properties: Properties::read(reader, Place::Will)?,
            topic: TopicName::read(reader, Field::WillTopic)?,
            payload: reader.binary(Field::WillPayload)?,
            qos: QoS::from_bits(flags >> WILL_QOS_SHIFT),
            retain: flags & WILL_RETAIN != 0,
        })
    }
}

impl<'a> Connect<'a> {
    /// A clean start with a keep-alive of 60 seconds, and nothing else.
    ///
    /// # Errors
    /// If the client id is not [`Text`].
    #[inline]
    pub fn new(version: Version, client_id: &'a str) -> Result<Self, Error> {
        Ok(Self {
            version,
            bridge: false,
            clean_start: true,
            keep_alive: 60,
            properties: Properties::EMPTY,
            client_id: Text::new(client_id).map_err(|error| error.in_field(Field::ClientId))?,
            will: None,
            user_name: None,
            password: None,
        })
    }

    /// Reads the protocol name and level: the version, and the bridge bit.
    #[inline(always)]
    pub(super) fn read_protocol<M: Mode<'a>>(
        reader: &mut Reader<'a, M>,
        expected: Option<Version>,
    ) -> Result<(Version, bool), M::Error> {
        let name = reader.binary(Field::ProtocolName)?.as_bytes();
        let is_v3_1 = match name {
            b"MQTT" => false,
            b"MQIsdp" => true,
            _ => {
                return Err(reader.reject(ErrorKind::NotMqtt, Field::ProtocolName, name.len() + 2));
            }
        };
        let level = reader.u8(Field::ProtocolLevel)?;
        let bridge = level & BRIDGE != 0;
        let version = match (is_v3_1, level & !BRIDGE, bridge) {
            (true, 3, _) => Some(Version::V3_1),
            (false, 4, _) => Some(Version::V3_1_1),
            (false, 5, false) => Some(Version::V5),
            _ => None,
        };
        match version {
            Some(version) if expected.is_none_or(|expected| expected == version) => {
                Ok((version, bridge))
            }
            _ => Err(reader.reject(ErrorKind::UnsupportedLevel(level), Field::ProtocolLevel, 1)),
        }
    }

    /// Reads what follows the protocol level.
    #[inline(always)]
    pub(super) fn read<M: Mode<'a>>(
        bridge: bool,
        reader: &mut Reader<'a, M>,
    ) -> Result<Self, M::Error> {
        let flags = reader.u8(Field::ConnectFlags)?;
        check_flags(flags, reader.version)
            .map_err(|kind| reader.reject(kind, Field::ConnectFlags, 1))?;
        let keep_alive = reader.u16(Field::KeepAlive)?;
        let properties_at = reader.offset();
        let properties = Properties::read(reader, Place::Connect)?;
        check_authentication(properties).map_err(|error| error.at(properties_at))?;
        Ok(Self {
            version: reader.version,
            bridge,
            clean_start: flags & CLEAN_START != 0,
            keep_alive,
            properties,
            client_id: reader.text(Field::ClientId)?,
            will: if flags & WILL != 0 { Some(Will::read(flags, reader)?) } else { None },
            user_name: if flags & USER_NAME != 0 {
                Some(reader.text(Field::UserName)?)
            } else {
                None
            },
            password: if flags & PASSWORD != 0 {
                Some(reader.secret(Field::Password)?)
            } else {
                None
            },
        })
    }

    #[inline(always)]
    fn connect_flags(&self) -> u8 {
        let will = self.will.as_ref().map_or(0, |will| {
            WILL | (u8::from(will.qos) << WILL_QOS_SHIFT) | (u8::from(will.retain) * WILL_RETAIN)
        });
        will | (u8::from(self.clean_start) * CLEAN_START)
            | (u8::from(self.user_name.is_some()) * USER_NAME)
            | (u8::from(self.password.is_some()) * PASSWORD)
    }
}

#[inline(always)]
fn check_flags(flags: u8, version: Version) -> Result<(), ErrorKind> {
    if flags & RESERVED != 0 {
        Err(ErrorKind::ReservedBits(RESERVED))
    } else if flags & WILL_QOS == WILL_QOS {
        Err(ErrorKind::InvalidQoS(3))
    } else if (flags & WILL == 0) & (flags & WILL_QOS != 0) {
        Err(ErrorKind::WillQoSWithoutWill)
    } else if flags & (WILL | WILL_RETAIN) == WILL_RETAIN {
        Err(ErrorKind::WillRetainWithoutWill)
    } else {
        check_credentials(flags, version)
    }
}

/// The one rule for the flags that a [`Connect`] is able to break.
#[inline(always)]
fn check_credentials(flags: u8, version: Version) -> Result<(), ErrorKind> {
    if flags & (USER_NAME | PASSWORD) == PASSWORD && !version.is_v5() {
        return Err(ErrorKind::PasswordWithoutUserName);
    }
    Ok(())
}

#[inline(always)]
fn check_authentication(properties: Properties<'_>) -> Result<(), Error> {
    if properties.contains(PropertyId::AuthenticationData)
        && !properties.contains(PropertyId::AuthenticationMethod)
    {
        return Err(ErrorKind::MissingProperty.in_property(PropertyId::AuthenticationMethod));
    }
    Ok(())
}

impl Body for Connect<'_> {
    #[inline(always)]
    fn check(&self, _: PacketType, version: Version) -> Result<(), Error> {
        if self.version != version || (self.bridge && version.is_v5()) {
            return Err(ErrorKind::NotInVersion(version).in_field(Field::ProtocolLevel));
        }
        check_credentials(self.connect_flags(), version)
            .map_err(|kind| kind.in_field(Field::ConnectFlags))?;
        self.properties.check(Place::Connect, version)?;
        check_authentication(self.properties)?;
        match &self.will {
            Some(will) => will.properties.check(Place::Will, version),
            None => Ok(()),
        }
    }

    #[inline(always)]
    fn write(&self, version: Version, sink: &mut impl Sink) {
        match version {
            Version::V3_1 => sink.put(b"\0\x06MQIsdp"),
            _ => sink.put(b"\0\x04MQTT"),
        }
        sink.u8(version.level() | (u8::from(self.bridge) * BRIDGE));
        sink.u8(self.connect_flags());
        sink.u16(self.keep_alive);
        self.properties.write(version, sink);
        sink.prefixed(self.client_id.as_bytes());
        if let Some(will) = &self.will {
            will.properties.write(version, sink);
            sink.topic(will.topic.as_bytes());
            sink.prefixed_by::<16, 9>(will.payload.as_bytes());
        }
        if let Some(user_name) = self.user_name {
            sink.prefixed(user_name.as_bytes());
        }
        if let Some(password) = self.password {
            sink.prefixed(password.as_bytes());
        }
    }
}
