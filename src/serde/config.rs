//! A configuration is read as changes to its defaults, since those of a nested table depend on
//! where it stands and on the version.

use alloc::string::String;
use alloc::vec::Vec;
use core::num::NonZeroU32;
use core::time::Duration;

use serde::{Deserialize, Serialize};

use super::by_form;
use super::values::{CountOrNever, Hidden, Time};
use crate::broker::WhenFull;
use crate::client::{Credentials, SessionMode};
use crate::packet::{RetainHandling, SubscriptionOptions};
use crate::session::{ConfigError, Limits, Message, QueueLimits};
use crate::wire::{QoS, Version};
use crate::{broker, client, server};

/// How a field of type `T` is written, if at all.
trait Field<T>: Sized {
    fn write(field: &T) -> Option<Self>;
    fn read(self, field: &mut T);
}

impl<T: Clone> Field<T> for T {
    fn write(field: &T) -> Option<Self> {
        Some(field.clone())
    }

    fn read(self, field: &mut T) {
        *field = self;
    }
}

macro_rules! fields {
    ($($form:ty: $type:ty, $write:expr, |$read:ident| $value:expr;)*) => {$(
        impl Field<$type> for $form {
            fn write(field: &$type) -> Option<Self> {
                let write: fn($type) -> Option<Self> = $write;
                write(field.clone())
            }

            fn read(self, field: &mut $type) {
                let $read = self;
                *field = $value;
            }
        }
    )*};
}

fields! {
    Time: Duration, |duration| Some(Time(duration)), |time| time.0;
    Time: Option<Duration>, |duration| duration.map(Time), |time| Some(time.0);
    CountOrNever: Option<NonZeroU32>, |count| Some(CountOrNever(count)), |count| count.0;
    Hidden: Option<Vec<u8>>, |secret| secret.map(Hidden), |secret| Some(secret.0);
    String: Option<String>, |text| text, |text| Some(text);
    Message: Option<Message>, |will| will, |will| Some(will);
}

/// Defines a struct's form and implements both traits by it. A field left out does not compile.
macro_rules! table {
    (
        $form:ident for $($type:ident)::+ { $($field:ident: $field_form:ty,)* }
        from $defaults:expr,
        checked by $check:expr
    ) => {
        #[derive(Serialize, Deserialize)]
        #[serde(deny_unknown_fields, expecting = "a table of settings")]
        struct $form {
            $($field: Option<$field_form>,)*
        }

        impl $form {
            fn of($($type)::+ { $($field),* }: &$($type)::+) -> Self {
                Self { $($field: Field::write($field),)* }
            }
        }

        impl Field<$($type)::+> for $form {
            fn write(table: &$($type)::+) -> Option<Self> {
                Some(Self::of(table))
            }

            fn read(self, table: &mut $($type)::+) {
                $(if let Some(form) = self.$field {
                    form.read(&mut table.$field);
                })*
            }
        }

        by_form!($($type)::+, $form, $form::of, |form| {
            let defaults: fn(&$form) -> Result<Self, ConfigError> = $defaults;
            let check: fn(&Self) -> Result<(), ConfigError> = $check;
            let mut table = defaults(&form)?;
            form.read(&mut table);
            check(&table).map(|()| table)
        });
    };
}

fn required<T>(value: Option<T>, setting: &'static str) -> Result<T, ConfigError> {
    value.ok_or(ConfigError::Setting { setting, problem: "is missing, and has no default" })
}

table! {
    ClientForm for client::Config {
        version: Version,
        client_id: String,
        session: SessionMode,
        credentials: CredentialsForm,
        will: Message,
        will_delay: Time,
        keep_alive: Time,
        connect_timeout: Time,
        manual_acks: bool,
        queue: QueueForm,
        max_unread_bytes: usize,
        max_unstored_bytes: usize,
        give_up_after: CountOrNever,
        max_packet_size: u32,
        receive_maximum: u16,
        topic_alias_maximum: u16,
        server_limits: LimitsForm,
        request_response_information: bool,
        user_properties: Vec<(String, String)>,
    }
    from |form| Ok(Self::new(required(form.version, "version")?, "")),
    checked by Self::validate
}

table! {
    ServerForm for server::Config {
        limits: LimitsForm,
        max_connect_size: u32,
        connect_timeout: Time,
        max_keep_alive: Time,
        max_in_flight: u16,
        max_in_flight_before_v5: u16,
        queue: QueueForm,
        max_held_bytes: usize,
        serve_v3_1: bool,
    }
    from |_| Ok(Self::default()),
    checked by Self::validate
}

table! {
    BrokerForm for broker::Config {
        when_full: WhenFull,
        connection: ServerForm,
        max_connections: usize,
        max_pending_connections: usize,
        max_sessions: usize,
        max_session_expiry: Time,
        max_topic_depth: usize,
        max_subscriptions: usize,
        max_retained_messages: usize,
        max_retained_bytes: usize,
        max_queued_bytes: usize,
        queue_qos0: bool,
        stall_time: Time,
        decision_timeout: Time,
        default_message_expiry: Time,
        max_message_expiry: Time,
        max_unread_bytes: usize,
        max_unstored_bytes: usize,
        heartbeat: Time,
    }
    from |form| required(form.when_full, "when_full").map(Self::new),
    checked by Self::validate
}

table! {
    LimitsForm for Limits {
        receive_maximum: u16,
        max_packet_size: u32,
        topic_alias_maximum: u16,
        max_qos: QoS,
        retain: bool,
        wildcards: bool,
        shared_subscriptions: bool,
        subscription_ids: bool,
    }
    from |_| Ok(Self::NONE),
    checked by Self::validate
}

table! {
    QueueForm for QueueLimits {
        messages: usize,
        bytes: usize,
    }
    from |_| Ok(Self::default()),
    checked by |limits| limits.validate("queue")
}

table! {
    CredentialsForm for Credentials {
        user_name: String,
        password: Hidden,
        auth_method: String,
        auth_data: Hidden,
    }
    from |_| Ok(Self::default()),
    checked by |credentials| {
        let credentials = credentials.clone();
        client::Config { credentials, ..client::Config::new(Version::V5, "") }.validate()
    }
}

table! {
    OptionsForm for SubscriptionOptions {
        qos: QoS,
        no_local: bool,
        retain_as_published: bool,
        retain_handling: RetainHandling,
    }
    from |_| Ok(Self::default()),
    checked by |_| Ok(())
}

/// Defines an enum's form and implements both traits by it. A variant left out does not compile.
macro_rules! choice {
    ($form:ident for $type:ident { $($variant:ident $(($time:ident))?),* }) => {
        #[derive(Serialize, Deserialize)]
        #[serde(rename_all = "snake_case")]
        enum $form {
            $($variant $((choice!(@type $time)))?,)*
        }

        by_form!(
            $type,
            $form,
            |choice| match *choice {
                $(Self::$variant $(($time))? => $form::$variant $((Time($time)))?,)*
            },
            |form| Ok(match form {
                $($form::$variant $((Time($time)))? => Self::$variant $(($time))?,)*
            })
        );
    };
    (@type $time:ident) => { Time };
}

choice!(SessionForm for SessionMode { Clean, Lasting(time), Adopt(time), Replace(time) });
choice!(WhenFullForm for WhenFull { Refuse, DropOldest, DropNewest });
choice!(RetainForm for RetainHandling { Always, IfNew, Never });
