//! The command line, and the configuration and policy that it stands for.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use clap::error::ErrorKind;
use clap::{CommandFactory, Parser, ValueEnum, value_parser};
use mqtt_machine::broker::{Config, Login, Policy, Question, Verdict, WhenFull, Who};
use mqtt_machine::packet::Subscription;
use mqtt_machine::wire::PacketType;
use mqtt_machine::{Message, ReasonCode, TopicFilter, Version};

/// A TCP broker for MQTT 3.1, 3.1.1 and 5.0. It has no passwords and no TLS.
#[derive(Debug, Parser)]
#[command(name = "broker")]
pub(crate) struct Options {
    /// Where to listen. Port 0 takes a free one
    #[arg(long, value_name = "IP:PORT", default_value = "127.0.0.1:1883")]
    pub(crate) listen: SocketAddr,

    /// Listen beyond loopback, although anyone there can then publish and subscribe
    #[arg(long)]
    allow_anonymous: bool,

    /// Keep lasting sessions and retained messages in this file, and acknowledge only what is in it
    #[arg(long, value_name = "PATH")]
    pub(crate) store: Option<PathBuf>,

    /// The keep-alive for 5.0 clients that ask for more, or for none
    #[arg(long, value_name = "SECONDS", value_parser = value_parser!(u16).range(1..))]
    max_keep_alive: Option<u16>,

    /// Refuse messages and wills whose topic matches. May be repeated
    #[arg(long, value_name = "FILTER", value_parser = filter)]
    deny: Vec<TopicFilter<'static>>,

    /// The reason code for --deny. A publisher before 5.0 is closed instead
    #[arg(long, value_name = "CODE", default_value = "0x87", value_parser = refusal, requires = "deny")]
    deny_code: ReasonCode,

    /// What to do with a QoS 1 or 2 message when a subscriber's queue is full
    #[arg(long, value_name = "ACTION", default_value = "refuse")]
    when_full: Overflow,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Overflow {
    Refuse,
    DropOldest,
    DropNewest,
}

impl Options {
    pub(crate) fn checked(self) -> Result<Self, clap::Error> {
        if self.allow_anonymous || self.listen.ip().to_canonical().is_loopback() {
            return Ok(self);
        }
        let text = format!(
            "{} is beyond loopback, and this broker admits anyone; pass --allow-anonymous to accept that",
            self.listen
        );
        Err(Self::command().error(ErrorKind::MissingRequiredArgument, text))
    }

    pub(crate) fn config(&self) -> Config {
        let mut config = Config::new(match self.when_full {
            Overflow::Refuse => WhenFull::Refuse,
            Overflow::DropOldest => WhenFull::DropOldest,
            Overflow::DropNewest => WhenFull::DropNewest,
        });
        config.connection.max_keep_alive =
            self.max_keep_alive.map(|seconds| Duration::from_secs(seconds.into()));
        config
    }

    pub(crate) fn policy(&self) -> DenyList {
        DenyList { filters: self.deny.clone(), reason: self.deny_code }
    }
}

/// Allows everything but messages to some topics.
pub(crate) struct DenyList {
    filters: Vec<TopicFilter<'static>>,
    reason: ReasonCode,
}

impl Policy for DenyList {
    fn login(&mut self, _: Question, _: &Login<'_>) -> Verdict {
        Verdict::Allow
    }

    fn publish(&mut self, _: Question, _: Who<'_>, message: &Message) -> Verdict {
        let is_denied = self.filters.iter().any(|filter| filter.matches(message.topic()));
        if is_denied { Verdict::Deny(self.reason) } else { Verdict::Allow }
    }

    fn subscribe(&mut self, _: Question, _: Who<'_>, _: Subscription<'_>) -> Verdict {
        Verdict::Allow
    }
}

fn filter(text: &str) -> Result<TopicFilter<'static>, mqtt_machine::Error> {
    // A filter borrows its text, and this one is needed until the program ends.
    TopicFilter::new(text.to_owned().leak())
}

fn refusal(text: &str) -> Result<ReasonCode, String> {
    let refusals = (0x80..=0xFF)
        .filter_map(ReasonCode::from_code)
        .filter(|reason| reason.is_valid_in(PacketType::PubAck, Version::V5));
    let code = match text.strip_prefix("0x") {
        Some(digits) => u8::from_str_radix(digits, 16),
        None => text.parse(),
    };
    refusals.clone().find(|reason| code == Ok(reason.code())).ok_or_else(|| {
        let names: Vec<_> = refusals.map(|reason| reason.to_string()).collect();
        format!("a PUBACK can refuse with {}", names.join(", "))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> Result<Options, String> {
        Options::try_parse_from(["broker"].into_iter().chain(line.split_whitespace()))
            .and_then(Options::checked)
            .map_err(|error| error.to_string())
    }

    #[test]
    fn the_defaults_stay_on_loopback_and_lose_nothing() {
        let options = parse("").unwrap();
        assert_eq!(options.listen.to_string(), "127.0.0.1:1883");
        assert_eq!(options.config(), Config::new(WhenFull::Refuse));
        assert_eq!(options.deny_code, ReasonCode::NotAuthorized);
    }

    #[test]
    fn listening_beyond_loopback_has_to_be_allowed() {
        for address in ["0.0.0.0:1", "[::]:1", "192.0.2.1:1", "[::ffff:192.0.2.1]:1"] {
            let error = parse(&format!("--listen {address}")).unwrap_err();
            assert!(error.contains("pass --allow-anonymous"), "{error}");
            parse(&format!("--listen {address} --allow-anonymous")).unwrap();
        }
        for address in ["127.0.0.2:1", "[::1]:1", "[::ffff:127.0.0.1]:1"] {
            parse(&format!("--listen {address}")).unwrap();
        }
    }

    #[test]
    fn flags_reach_the_configuration() {
        let config = parse("--when-full drop-oldest --max-keep-alive 30").unwrap().config();
        assert_eq!(config.when_full, WhenFull::DropOldest);
        assert_eq!(config.connection.max_keep_alive, Some(Duration::from_secs(30)));
        let config = parse("--when-full drop-newest").unwrap().config();
        assert_eq!(config.when_full, WhenFull::DropNewest);
        for code in ["0x97", "151"] {
            let policy =
                parse(&format!("--deny a --deny b/# --deny-code {code}")).unwrap().policy();
            assert_eq!((policy.filters.len(), policy.reason), (2, ReasonCode::QuotaExceeded));
        }
    }

    #[test]
    fn a_bad_flag_is_named_with_its_cause() {
        for (line, cause) in [
            ("--deny a/#/b", "invalid value 'a/#/b' for '--deny <FILTER>'"),
            ("--deny a --deny-code 0x10", "can refuse with unspecified error (0x80)"),
            ("--deny a --deny-code 0x8E", "can refuse with"),
            ("--deny-code 0x97", "--deny <FILTER>"),
            ("--max-keep-alive 0", "1..=65535"),
        ] {
            let error = parse(line).unwrap_err();
            assert!(error.contains(cause), "{error}");
        }
    }
}
