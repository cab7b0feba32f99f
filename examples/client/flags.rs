//! The command line. Flags that `mosquitto_pub` and `mosquitto_sub` have mean the same here.

use std::ffi::OsString;
use std::iter;
use std::num::{NonZeroUsize, ParseIntError};
use std::path::PathBuf;
use std::time::Duration;

use clap::{ArgAction, ArgGroup, Args, Parser, Subcommand};
use mqtt_machine::client::{Config, SessionMode};
use mqtt_machine::packet::{RetainHandling, SubscriptionOptions};
use mqtt_machine::{Message, QoS, Version};

use crate::Result;

/// An MQTT client that reconnects by itself
#[derive(Parser)]
#[command(name = "client", disable_help_flag = true, args_override_self = true)]
pub(crate) struct Flags {
    #[command(subcommand)]
    pub(crate) command: Command,
    /// Print help
    #[arg(long, global = true, action = ArgAction::Help)]
    help: (),
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Publish a message, or each line of the input
    Pub(Publish),
    /// Print the messages on some topics
    Sub(Subscribe),
    /// Print the messages that `sub --store` has committed, oldest first
    Stored {
        /// The store, which must not be in use
        #[arg(long, value_name = "PATH")]
        store: PathBuf,
        /// Print each message's topic before it
        #[arg(short, long)]
        verbose: bool,
    },
}

#[derive(Args)]
#[command(group = ArgGroup::new("source").args(["message", "stdin_line", "store"]).multiple(true).required(true))]
pub(crate) struct Publish {
    /// The topic to publish to
    #[arg(short, long)]
    pub(crate) topic: String,
    /// The message. With --store and neither -m nor -l, only what is stored is sent
    #[arg(short, long, allow_hyphen_values = true, conflicts_with = "stdin_line")]
    pub(crate) message: Option<OsString>,
    /// Publish each line of the input as it comes, without its LF or CRLF
    #[arg(short = 'l', long)]
    pub(crate) stdin_line: bool,
    /// Have the server keep the message for later subscribers
    #[arg(short, long)]
    pub(crate) retain: bool,
    /// After each commit, print how many messages this run has made safe
    #[arg(short, long, requires = "store")]
    pub(crate) verbose: bool,
    #[command(flatten)]
    pub(crate) common: Common,
}

#[derive(Args)]
pub(crate) struct Subscribe {
    /// A topic filter. Repeat it for more
    #[arg(short, long = "topic", value_name = "FILTER", required = true)]
    pub(crate) topics: Vec<String>,
    /// Exit after this many messages
    #[arg(short = 'C')]
    pub(crate) count: Option<NonZeroUsize>,
    /// Print each message's topic before it
    #[arg(short, long)]
    pub(crate) verbose: bool,
    /// Leave out what this client id published (5.0)
    #[arg(long)]
    no_local: bool,
    /// Keep the publisher's RETAIN flag (5.0)
    #[arg(long)]
    retain_as_published: bool,
    /// When to get retained messages: always, new (if the subscription is; 5.0) or never (5.0)
    #[arg(long, value_name = "WHEN", default_value = "always", value_parser = retain_handling)]
    retain_handling: RetainHandling,
    #[command(flatten)]
    pub(crate) common: Common,
}

#[derive(Args)]
pub(crate) struct Common {
    /// The server
    #[arg(short, long, default_value = "localhost")]
    pub(crate) host: String,
    /// Its port [default: 1883, or 8883 with --cafile]
    #[arg(short, long)]
    pub(crate) port: Option<u16>,
    /// Use TLS, and trust the PEM certificates in this file
    #[arg(long, value_name = "PATH")]
    pub(crate) cafile: Option<PathBuf>,
    /// 0, 1 or 2
    #[arg(short, long, default_value = "0", value_parser = qos)]
    pub(crate) qos: QoS,
    /// 5, 311 or 31, with or without "mqttv" before it
    #[arg(short = 'V', long, value_name = "VERSION", default_value = "311", value_parser = version)]
    protocol_version: Version,
    /// The client id [default: a random one, or in 5.0 the server's choice]
    #[arg(short, long)]
    id: Option<String>,
    /// Go on with the session that the server has, and have it kept afterwards
    #[arg(short = 'c', long, requires = "id")]
    disable_clean_session: bool,
    /// How long the session outlives a connection, or -1 for ever (5.0) [default: -1 with -c, or 0]
    #[arg(short = 'x', value_name = "SECONDS", allow_negative_numbers = true, value_parser = expiry)]
    session_expiry: Option<u32>,
    /// The longest silence before a ping
    #[arg(short, long, value_name = "SECONDS", default_value_t = 60)]
    keepalive: u16,
    /// The user name
    #[arg(short, long)]
    username: Option<String>,
    /// The password
    #[arg(short = 'P', long = "pw", allow_hyphen_values = true)]
    password: Option<OsString>,
    /// Where the server publishes a will if the connection is lost
    #[arg(long, value_name = "TOPIC")]
    will_topic: Option<String>,
    /// The will's message [default: empty]
    #[arg(long, value_name = "MESSAGE", requires = "will_topic", allow_hyphen_values = true)]
    will_payload: Option<OsString>,
    /// The will's QoS
    #[arg(long, value_name = "QOS", requires = "will_topic", default_value = "0", value_parser = qos)]
    will_qos: QoS,
    /// Have the will retained
    #[arg(long, requires = "will_topic")]
    will_retain: bool,
    /// Keep the session and its messages in this file, safe from a crash. It implies -c
    #[arg(long, value_name = "PATH", requires = "id")]
    pub(crate) store: Option<PathBuf>,
    /// Show each packet on the standard error stream
    #[arg(short, long)]
    pub(crate) debug: bool,
}

impl Subscribe {
    pub(crate) fn options(&self) -> SubscriptionOptions {
        let Self { no_local, retain_as_published, retain_handling, .. } = *self;
        SubscriptionOptions { qos: self.common.qos, no_local, retain_as_published, retain_handling }
    }
}

impl Common {
    pub(crate) fn config(&self) -> Result<Config> {
        let id = self.id.clone().unwrap_or_else(|| match self.protocol_version {
            Version::V5 => String::new(),
            _ => iter::repeat_with(fastrand::alphanumeric).take(23).collect(),
        });
        let mut config = Config::new(self.protocol_version, id);
        config.session = self.session()?;
        config.keep_alive = Duration::from_secs(self.keepalive.into());
        config.credentials.user_name = self.username.clone();
        config.credentials.password = self.password.clone().map(OsString::into_encoded_bytes);
        config.manual_acks = true;
        // A bad link must not cost a message or a subscription. `Retry` ends a hopeless run.
        config.give_up_after = None;
        if let Some(topic) = &self.will_topic {
            let payload = self.will_payload.as_deref().unwrap_or_default().as_encoded_bytes();
            let will = Message::new(topic, payload).map_err(|it| format!("--will-topic: {it}"))?;
            config.will = Some(will.with_qos(self.will_qos).with_retain(self.will_retain));
        }
        config.validate()?;
        Ok(config)
    }

    fn session(&self) -> Result<SessionMode> {
        let resumes = self.disable_clean_session || self.store.is_some();
        let seconds = |count: u32| Duration::from_secs(count.into());
        Ok(match self.session_expiry {
            Some(_) if self.protocol_version != Version::V5 => Err("-x needs -V 5")?,
            Some(u32::MAX) if self.id.is_none() => Err("a session that never expires needs -i")?,
            Some(0) if resumes => Err("-c and --store need a session that lasts, but -x is 0")?,
            expiry if resumes => SessionMode::Adopt(seconds(expiry.unwrap_or(u32::MAX))),
            None | Some(0) => SessionMode::Clean,
            Some(expiry) => SessionMode::Replace(seconds(expiry)),
        })
    }
}

fn qos(text: &str) -> Result<QoS, &'static str> {
    text.parse::<u8>().ok().and_then(|it| it.try_into().ok()).ok_or("it must be 0, 1 or 2")
}

fn version(text: &str) -> Result<Version, &'static str> {
    match text.strip_prefix("mqttv").unwrap_or(text) {
        "5" => Ok(Version::V5),
        "311" => Ok(Version::V3_1_1),
        "31" => Ok(Version::V3_1),
        _ => Err("it must be 5, 311 or 31"),
    }
}

fn expiry(text: &str) -> Result<u32, ParseIntError> {
    if matches!(text, "-1" | "∞") { Ok(u32::MAX) } else { text.parse() }
}

fn retain_handling(text: &str) -> Result<RetainHandling, &'static str> {
    match text {
        "always" => Ok(RetainHandling::Always),
        "new" => Ok(RetainHandling::IfNew),
        "never" => Ok(RetainHandling::Never),
        _ => Err("it must be always, new or never"),
    }
}
