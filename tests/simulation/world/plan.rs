//! What a run fixes at its start: who takes part, with what limits, and how bad things get.

use std::time::Duration;

use mqtt_machine::broker::{self, WhenFull};
use mqtt_machine::client::{self, SessionMode};
use mqtt_machine::{Message, QoS, Version};

use super::Dice;

pub(super) const MOST_DEVICES: usize = 6;
pub(super) const LONGEST_SESSION: Duration = Duration::from_secs(3600);
pub(super) const HEARTBEAT: Duration = Duration::from_secs(1);
pub(super) const UNLIMITED: u32 = 1 << 20;

/// Always retained, at QoS 1 or 2, and never expires.
pub(super) const KEPT: &str = "t/kept";
/// Always retained, and always expires.
pub(super) const FADING: &str = "t/fading";
pub(super) const FLOOD: &str = "t/flood";
pub(super) const WILLS: &str = "t/will";
/// Only the shared subscription matches it.
pub(super) const JOBS: &str = "jobs/next";
pub(super) const GROUP: &str = "$share/workers/jobs/#";
pub(super) const TOPICS: &[&str] = &["t/a", "t/a", "t/b", "t/c/deep", JOBS, JOBS, KEPT, FADING];

#[derive(Debug)]
pub(super) struct Plan {
    pub(super) devices: Vec<DevicePlan>,
    pub(super) is_durable: bool,
    pub(super) when_full: WhenFull,
    pub(super) queue: usize,
    pub(super) receive_maximum: u16,
    pub(super) max_in_flight: u16,
    pub(super) max_packet_size: u32,
    aliases: u16,
    max_unstored_bytes: usize,
    /// After this time the retained value stays, so that no later one hides its loss.
    pub(super) kept_until: u64,
    /// These are odds: one in so many.
    pub(super) fault_odds: usize,
    pub(super) publish_odds: usize,
    pub(super) sync_odds: usize,
    pub(super) later_odds: usize,
}

#[derive(Debug)]
pub(super) struct DevicePlan {
    pub(super) version: Version,
    pub(super) is_durable: bool,
    pub(super) session: SessionMode,
    pub(super) filter: &'static str,
    pub(super) qos: QoS,
    /// The QoS at which it is a member of the group, if it is one.
    pub(super) group_qos: Option<QoS>,
    /// The seconds of its will's delay, if it leaves one.
    pub(super) will_delay: Option<u64>,
    pub(super) queue: usize,
    pub(super) receive_maximum: u16,
    pub(super) max_packet_size: u32,
    manual_acks: bool,
    aliases: u16,
    keep_alive: u64,
    max_backlog_bytes: usize,
}

pub(super) fn any_qos(dice: &mut Dice) -> QoS {
    use QoS::*;
    dice.pick(&[AtMostOnce, AtLeastOnce, AtLeastOnce, ExactlyOnce, ExactlyOnce, ExactlyOnce])
}

pub(super) fn client_id(device: usize) -> &'static str {
    ["c0", "c1", "c2", "c3", "c4", "c5"][device]
}

pub(super) fn device_named(id: &str) -> usize {
    (0..MOST_DEVICES).find(|&device| client_id(device) == id).expect("a known client id")
}

impl Plan {
    pub(super) fn draw(dice: &mut Dice) -> Self {
        use WhenFull::*;
        let devices = 2 + dice.below(MOST_DEVICES - 1);
        Self {
            devices: (0..devices).map(|_| DevicePlan::draw(dice)).collect(),
            is_durable: !dice.one_in(8),
            when_full: dice.pick(&[Refuse, Refuse, Refuse, DropOldest, DropNewest]),
            queue: dice.pick(&[2, 6, 20, 1000]),
            receive_maximum: dice.pick(&[1, 2, 5, 100]),
            max_in_flight: dice.pick(&[1, 3, 8, 100]),
            max_packet_size: dice.pick(&[140, UNLIMITED]),
            aliases: dice.pick(&[0, 1, 3, 16]),
            max_unstored_bytes: dice.pick(&[300, 2000, 1 << 20]),
            kept_until: dice.pick(&[1000, u64::MAX]),
            fault_odds: dice.pick(&[5, 10, 25]),
            publish_odds: devices * dice.pick(&[2, 3, 6]),
            sync_odds: dice.pick(&[1, 2, 2, 5]),
            later_odds: dice.pick(&[2, 8, 1000]),
        }
    }

    pub(super) fn broker_config(&self) -> broker::Config {
        let mut config = broker::Config::new(self.when_full);
        config.max_session_expiry = Some(LONGEST_SESSION);
        config.heartbeat = HEARTBEAT;
        config.stall_time = Duration::from_secs(2);
        config.decision_timeout = Duration::from_secs(3);
        config.max_unstored_bytes = self.max_unstored_bytes;
        let connection = &mut config.connection;
        connection.queue.messages = self.queue;
        connection.max_in_flight = self.max_in_flight;
        connection.max_in_flight_before_v5 = self.max_in_flight;
        connection.limits.receive_maximum = self.receive_maximum;
        connection.limits.max_packet_size = self.max_packet_size;
        connection.limits.topic_alias_maximum = self.aliases;
        config
    }

    pub(super) fn client_config(&self, device: usize) -> client::Config {
        let plan = &self.devices[device];
        let mut config = client::Config::new(plan.version, client_id(device));
        config.session = plan.session;
        config.manual_acks = plan.manual_acks;
        config.keep_alive = Duration::from_secs(plan.keep_alive);
        config.connect_timeout = Duration::from_secs(3);
        config.queue.messages = plan.queue;
        config.give_up_after = None;
        if let Some(delay) = plan.will_delay {
            // Each connection replaces it with a will of its own.
            config.will = Some(Message::new(WILLS, "").unwrap());
            config.will_delay = Duration::from_secs(delay);
        }
        config.max_unread_bytes = plan.max_backlog_bytes;
        config.max_unstored_bytes = plan.max_backlog_bytes;
        if plan.version == Version::V5 {
            config.receive_maximum = plan.receive_maximum;
            config.max_packet_size = plan.max_packet_size;
            config.topic_alias_maximum = plan.aliases;
        } else {
            // The broker cannot announce them.
            config.server_limits.receive_maximum = self.receive_maximum;
            config.server_limits.max_packet_size = self.max_packet_size;
        }
        config
    }
}

impl DevicePlan {
    fn draw(dice: &mut Dice) -> Self {
        use Version::*;
        let version = dice.pick(&[V3_1, V3_1_1, V3_1_1, V5, V5, V5, V5]);
        let is_v5 = version == V5;
        let short = Duration::from_secs(dice.pick(&[1, 4]));
        let session = match dice.below(8) {
            0 => SessionMode::Clean,
            1 if is_v5 => SessionMode::Lasting(short),
            2 if is_v5 => SessionMode::Replace(LONGEST_SESSION),
            _ => SessionMode::Lasting(LONGEST_SESSION),
        };
        Self {
            version,
            is_durable: !dice.one_in(4),
            session,
            filter: dice.pick(&["t/#", "t/#", "t/+", "+/a"]),
            qos: any_qos(dice),
            group_qos: dice.one_in(2).then(|| any_qos(dice).max(QoS::AtLeastOnce)),
            will_delay: dice.one_in(2).then(|| if is_v5 { dice.pick(&[0, 1, 3]) } else { 0 }),
            queue: dice.pick(&[1, 4, 100]),
            receive_maximum: if is_v5 { dice.pick(&[1, 2, 5, 100]) } else { u16::MAX },
            max_packet_size: if is_v5 { dice.pick(&[120, UNLIMITED]) } else { UNLIMITED },
            manual_acks: dice.one_in(3),
            aliases: dice.pick(&[0, 1, 3, 16]),
            keep_alive: dice.pick(&[2, 5]),
            max_backlog_bytes: dice.pick(&[300, 1 << 20]),
        }
    }

    /// The milliseconds that its session outlives a connection.
    pub(super) fn lifetime(&self) -> u64 {
        match self.session {
            SessionMode::Lasting(time) | SessionMode::Replace(time) => time.as_millis() as u64,
            _ => 0,
        }
    }

    /// The QoS at which it subscribes to a topic, if it does.
    pub(super) fn qos_for(&self, topic: &str) -> Option<QoS> {
        let matches = match self.filter {
            _ if topic == JOBS => return self.group_qos,
            "+/a" => topic == "t/a",
            "t/+" => topic != "t/c/deep",
            _ => true,
        };
        matches.then_some(self.qos)
    }
}
