//! These fail by not compiling.

use std::error::Error;
use std::fmt::Debug;
use std::hash::Hash;

use mqtt_machine::{Broker, Client, Message, broker, client, packet, server, session, store, wire};

macro_rules! assert_all {
    ([$($bound:tt)*]: $($type:ty),* $(,)?) => {{
        fn holds<T: $($bound)*>() {}
        $(holds::<$type>();)*
    }};
}

#[test]
fn machines_and_what_they_yield_can_cross_threads() {
    assert_all!([Send + Sync + Debug + 'static]:
        Client, Broker<broker::AllowEveryone>, server::Connection, server::Session, packet::Frame,
        Message, client::Event, server::Event, broker::Event, store::Record, store::Saved,
    );
}

#[test]
fn errors_can_be_boxed_sent_and_compared() {
    assert_all!([Error + Send + Sync + Clone + Eq + 'static]:
        wire::Error, wire::ErrorKind, session::AckError, session::ConfigError, session::Failure,
        session::FailureCause, session::PublishError, session::RestoreError, client::CloseCause,
        client::RequestError, server::CloseCause, broker::OpenError, broker::Refused,
        store::StoreError,
    );
}

#[test]
fn handles_and_small_values_can_be_keys() {
    assert_all!([Copy + Eq + Hash + Debug]:
        broker::ConnectionId, broker::Question, session::Receipt, session::Ticket, wire::PacketId,
        wire::QoS, wire::ReasonCode, wire::Version, packet::SubscriptionOptions,
        mqtt_machine::Instant, mqtt_machine::TopicFilter<'_>, mqtt_machine::TopicName<'_>,
    );
}
