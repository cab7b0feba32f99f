use std::fmt::Debug;
use std::time::Duration;

use mqtt_machine::broker::{self, WhenFull};
use mqtt_machine::client::{self, Credentials, SessionMode};
use mqtt_machine::packet::{Property, SubscriptionOptions};
use mqtt_machine::session::{Limits, QueueLimits};
use mqtt_machine::wire::{Binary, Text};
use mqtt_machine::{Message, QoS, ReasonCode, TopicName, Version, server};
use serde::Serialize;
use serde::de::DeserializeOwned;

#[track_caller]
fn round_trip<T: Serialize + DeserializeOwned + PartialEq + Debug>(value: T) {
    let table = std::collections::BTreeMap::from([("value".to_owned(), value)]);
    assert_eq!(table, serde_json::from_str(&serde_json::to_string(&table).unwrap()).unwrap());
    assert_eq!(table, toml::from_str(&toml::to_string(&table).unwrap()).unwrap());
    assert_eq!(table, postcard::from_bytes(&postcard::to_allocvec(&table).unwrap()).unwrap());
}

#[track_caller]
fn refuses<T: DeserializeOwned + Debug>(json: &str, cause: &str) {
    let error = serde_json::from_str::<T>(json).unwrap_err().to_string();
    assert!(error.contains(cause), "{error}");
}

fn message() -> Message {
    let properties = [
        Property::User(Text::new("b").unwrap(), Text::new("1").unwrap()),
        Property::CorrelationData(Binary::new(b"\xFF\0").unwrap()),
        Property::MessageExpiry(u32::MAX),
        Property::ResponseTopic(TopicName::new("reply").unwrap()),
        Property::ContentType(Text::new("text/plain").unwrap()),
        Property::PayloadIsUtf8(true),
        Property::User(Text::new("a").unwrap(), Text::new("2").unwrap()),
    ];
    let bare = Message::new("a/é", "x\n\0").unwrap().with_qos(QoS::ExactlyOnce).with_retain(true);
    properties.into_iter().try_fold(bare, Message::with_property).unwrap()
}

#[test]
fn values_come_back_from_text_and_binary_formats() {
    (0..=u8::MAX).filter_map(ReasonCode::from_code).for_each(round_trip);
    round_trip([Version::V3_1, Version::V3_1_1, Version::V5]);
    round_trip([SubscriptionOptions::BRIDGE, SubscriptionOptions::DEVICE]);
    round_trip((message(), Limits::NONE, QueueLimits::default(), server::Config::default()));
    for time in [Duration::from_nanos(1), Duration::from_nanos(u64::MAX), Duration::MAX] {
        let mut client = client::Config::new(Version::V5, "meter");
        (client.session, client.will) = (SessionMode::Adopt(time), Some(message()));
        (client.give_up_after, client.credentials.user_name) = (None, Some("ada".into()));
        round_trip(client);
        let mut broker = broker::Config::new(WhenFull::DropOldest);
        broker.max_session_expiry = Some(time);
        round_trip(broker);
    }
}

#[test]
fn missing_fields_take_the_defaults_of_their_place() {
    let mut broker = broker::Config::new(WhenFull::DropNewest);
    broker.connection.limits.retain = false;
    let written = "when_full = 'drop_newest'\nconnection.limits.retain = false";
    assert_eq!(toml::from_str(written), Ok(broker));

    let mut client = client::Config::new(Version::V3_1_1, "");
    client.server_limits.max_qos = QoS::AtLeastOnce;
    assert_eq!(toml::from_str("version = '3.1.1'\nserver_limits.max_qos = 1"), Ok(client));
}

#[test]
fn durations_are_read_as_people_write_them() {
    for (written, millis) in
        [("'250ms'", 250), ("'1h 30m'", 5_400_000), ("'7d'", 604_800_000), ("45", 45_000)]
    {
        let mode = toml::from_str(&format!("lasting = {written}"));
        assert_eq!(mode, Ok(SessionMode::Lasting(Duration::from_millis(millis))));
    }
    for written in [r#""-1s""#, "-1", r#""1 month""#, r#""soon""#] {
        refuses::<SessionMode>(&format!(r#"{{"lasting":{written}}}"#), "a duration such as");
    }
}

#[test]
fn bad_input_is_refused_with_its_cause() {
    refuses::<client::Config>("{}", "version is missing");
    refuses::<client::Config>(r#"{"version":5,"keepalive":1}"#, "unknown field `keepalive`");
    refuses::<client::Config>(r#"{"version":5,"keep_alive":"1d"}"#, "keep_alive must be at most");
    refuses::<client::Config>(r#"{"version":5,"give_up_after":0}"#, "above zero");
    refuses::<broker::Config>("{}", "when_full is missing");
    refuses::<broker::Config>(r#"{"when_full":"refuse","heartbeat":0}"#, "heartbeat must not");
    refuses::<server::Config>(r#"{"limits":{"receive_maximum":0}}"#, "receive_maximum must");
    refuses::<Limits>(r#"{"max_packet_size":0}"#, "max_packet_size must");
    refuses::<QueueLimits>(r#"{"bytes":0}"#, "at least one");
    refuses::<Credentials>(r#"{"user_name":"\u0000"}"#, "user name");
    refuses::<Message>(r#"{"topic":"a/#"}"#, "cannot contain + or #");
    refuses::<Message>(r#"{"topic":"a","retained":true}"#, "unknown field");
    refuses::<QoS>("3", "QoS");
    refuses::<Version>("3", "3.1.1");
    refuses::<ReasonCode>("3", "reason code");
    assert!(postcard::from_bytes::<Version>(&[6]).is_err());
}

#[test]
fn a_secret_is_read_but_never_written_or_quoted() {
    let login = Credentials::password("ada", "hunter2");
    assert_eq!(toml::from_str("user_name = 'ada'\npassword = 'hunter2'"), Ok(login.clone()));
    for credentials in [login, Credentials::enhanced("SCRAM", Some("hunter2".into()))] {
        let error = serde_json::to_string(&credentials).unwrap_err();
        assert!(error.to_string().contains("never serialised"));
    }
    let error = serde_json::from_str::<Credentials>(r#"{"password":271828}"#).unwrap_err();
    assert!(!error.to_string().contains("271828"), "{error}");
}
