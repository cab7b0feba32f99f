//! An evening on a solar farm, in MQTT packets: `cargo run --example tour`.
//!
//! Clients and a broker are wired together in memory. There is no socket, and the clock is a
//! variable. `Farm::exchange` is all the I/O that the machines need.

use std::collections::BTreeMap;
use std::error::Error;
use std::io::{self, Write};
use std::time::Duration;

use mqtt_machine::broker::{self, AllowEveryone, ConnectionId, WhenFull};
use mqtt_machine::client::{self, SessionMode};
use mqtt_machine::packet::{ConnAck, Properties, Subscription, SubscriptionOptions};
use mqtt_machine::wire::PacketType;
use mqtt_machine::{Broker, Client, Instant, Message, Packet, QoS, Seed, Version};

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

const MINUTE: Duration = Duration::from_secs(60);

fn main() -> Outcome {
    Ok(io::stdout().write_all(story()?.as_bytes())?)
}

fn story() -> Outcome<String> {
    let mut farm = Farm::new()?;
    farm.page.text += "An evening on a solar farm, as told by five MQTT clients and a broker.\n";
    a_reading_expires(&mut farm)?;
    nobody_hears_an_echo(&mut farm)?;
    a_command_arrives_once(&mut farm)?;
    a_will_is_read(&mut farm)?;
    farm.say(
        "Those nine minutes took no socket, no thread and no sleep. See how: examples/tour.rs",
    );
    Ok(farm.page.text)
}

fn a_reading_expires(farm: &mut Farm) -> Outcome {
    farm.page.heading("1. A retained reading that expires");
    farm.say("The meter leaves a reading with the broker. It is good for three minutes.");
    farm.join(config("meter"))?;
    let reading = Message::new("power", "42 kW")?.with_retain(true).with_expiry(3 * MINUTE);
    farm.publish("meter", reading)?;

    farm.say("A minute later the office subscribes, and gets it with two minutes left.");
    farm.wait(MINUTE);
    farm.join(config("office"))?;
    farm.subscribe("office", "power", QoS::AtMostOnce)?;

    farm.say(
        "The reading runs out before the van asks. It gets nothing, rather than a stale value.",
    );
    farm.wait(4 * MINUTE);
    farm.join(config("van"))?;
    farm.subscribe("van", "power", QoS::AtMostOnce)
}

fn nobody_hears_an_echo(farm: &mut Farm) -> Outcome {
    farm.page.heading("2. No Local");
    farm.say("The office and the van share a topic, and neither wants its own words back.");
    let options = SubscriptionOptions { no_local: true, ..SubscriptionOptions::default() };
    farm.subscribe("office", "chat", options)?;
    farm.subscribe("van", "chat", options)?;
    farm.publish("van", Message::new("chat", "Storm coming")?)
}

fn a_command_arrives_once(farm: &mut Farm) -> Outcome {
    farm.page.heading("3. QoS 2 across a cut link");
    farm.say("The motor that tilts the panels has a session that outlives its connection.");
    let mut motor = config("motor");
    motor.session = SessionMode::Lasting(60 * MINUTE);
    farm.join(motor)?;
    farm.subscribe("motor", "tilt", QoS::ExactlyOnce)?;

    farm.say("The office sends it a command. The link fails just as the motor answers.");
    farm.device("motor").cut_at = Some(PacketType::PubRec);
    farm.publish("office", Message::new("tilt", "down 30°")?.with_qos(QoS::ExactlyOnce))?;

    farm.say("The broker has to send it again, but the panels do not tilt twice.");
    farm.wait(MINUTE);
    farm.connect("motor")
}

fn a_will_is_read(farm: &mut Farm) -> Outcome {
    farm.page.heading("4. A will");
    farm.say("The weather mast leaves its last words, and promises a sign of life every minute.");
    let mut mast = config("mast");
    mast.will = Some(Message::new("alarm", "The mast is down")?);
    mast.keep_alive = MINUTE;
    farm.join(mast)?;
    farm.subscribe("office", "alarm", QoS::AtMostOnce)?;
    farm.wait(MINUTE);

    farm.say("Lightning strikes. The broker waits a minute and a half, then speaks for the mast.");
    farm.devices.remove("mast");
    farm.wait(2 * MINUTE);
    Ok(())
}

/// A client with no pings and no topic aliases, to keep the story short.
fn config(name: &str) -> client::Config {
    let mut config = client::Config::new(Version::V5, name);
    config.keep_alive = Duration::ZERO;
    config.topic_alias_maximum = 0;
    config.server_limits.topic_alias_maximum = 0;
    config
}

struct Farm {
    now: Instant,
    broker: Broker<AllowEveryone>,
    devices: BTreeMap<String, Device>,
    page: Page,
}

struct Device {
    client: Client,
    link: Option<ConnectionId>,
    /// The link fails when the client next sends a packet of this type.
    cut_at: Option<PacketType>,
}

impl Farm {
    fn new() -> Outcome<Self> {
        let config = broker::Config::new(WhenFull::Refuse);
        let broker = Broker::new(config, AllowEveryone, Seed::random())?;
        let now = Instant::from_secs(18 * 3600);
        Ok(Self { now, broker, devices: BTreeMap::new(), page: Page::default() })
    }

    fn say(&mut self, words: &str) {
        self.page.text += &format!("\n{words}\n\n");
    }

    fn device(&mut self, name: &str) -> &mut Device {
        self.devices.get_mut(name).expect("the story names only devices that have joined")
    }

    fn join(&mut self, config: client::Config) -> Outcome {
        let name = config.client_id.clone();
        let device = Device { client: Client::new(config)?, link: None, cut_at: None };
        self.devices.insert(name.clone(), device);
        self.connect(&name)
    }

    fn connect(&mut self, name: &str) -> Outcome {
        let now = self.now;
        self.device(name).link = Some(self.broker.handle_open(now)?);
        self.device(name).client.handle_open(now);
        self.exchange();
        Ok(())
    }

    fn subscribe(
        &mut self,
        name: &str,
        filter: &str,
        how: impl Into<SubscriptionOptions>,
    ) -> Outcome {
        self.device(name).client.subscribe(&[Subscription::new(filter, how)?])?;
        self.exchange();
        Ok(())
    }

    fn publish(&mut self, name: &str, message: Message) -> Outcome {
        let now = self.now;
        self.device(name).client.publish(now, message)?;
        self.exchange();
        Ok(())
    }

    /// Moves the clock on, and stops at each deadline that a machine asks for.
    fn wait(&mut self, time: Duration) {
        let end = self.now + time;
        while self.now < end {
            let clients = self.devices.values().filter_map(|device| device.client.poll_timeout());
            self.now = clients.chain(self.broker.poll_timeout()).fold(end, Instant::min);
            self.broker.handle_timeout(self.now);
            for device in self.devices.values_mut() {
                device.client.handle_timeout(self.now);
            }
            self.exchange();
        }
    }

    /// Carries bytes both ways until no machine has any left.
    fn exchange(&mut self) {
        let Self { now, broker, devices, page } = self;
        let (now, mut is_moving) = (*now, true);
        while std::mem::take(&mut is_moving) {
            while let Some(event) = broker.poll_event() {
                page.broker_event(now, &event);
            }
            for (name, device) in devices.iter_mut() {
                let Some(link) = device.link else { continue };
                while let Some(packet) = broker.poll_transmit(now, link) {
                    let mut bytes = Vec::new();
                    packet.write(&mut bytes);
                    page.packet(now, name, "◀── broker", packet.packet());
                    device.client.handle_input(now, &bytes);
                }
                while let Some(event) = device.client.poll_event() {
                    page.client_event(now, name, &event);
                }
                while let Some(packet) = device.client.poll_transmit(now) {
                    is_moving = true;
                    if device.cut_at == Some(packet.packet().packet_type()) {
                        page.packet(now, name, "─╳  (lost)", packet.packet());
                        (device.link, device.cut_at) = (None, None);
                        device.client.handle_close(now);
                        broker.handle_close(now, link);
                        break;
                    }
                    let mut bytes = Vec::new();
                    packet.write(&mut bytes);
                    page.packet(now, name, "──▶ broker", packet.packet());
                    broker.handle_input(now, link, &bytes);
                }
            }
        }
    }
}

#[derive(Default)]
struct Page {
    text: String,
}

impl Page {
    fn heading(&mut self, title: &str) {
        self.text += &format!("\n{:━<88}\n", format!("━━ {title} "));
    }

    fn line(&mut self, now: Instant, who: &str, what: &str) {
        let seconds = now.duration_since(Instant::ZERO).as_secs();
        let (hour, minute, second) = (seconds / 3600, seconds / 60 % 60, seconds % 60);
        self.text += &format!("  {hour:02}:{minute:02}:{second:02} {who:>7} {what}\n");
    }

    fn packet(&mut self, now: Instant, name: &str, arrow: &str, mut packet: Packet<'_>) {
        // Both ends announce their limits as properties, which are no part of this story.
        match &mut packet {
            Packet::Connect(connect) => connect.properties = Properties::EMPTY,
            Packet::ConnAck(ConnAck { properties, .. }) => *properties = Properties::EMPTY,
            _ => {}
        }
        self.line(now, name, &format!("{arrow}  {packet}"));
    }

    fn client_event(&mut self, now: Instant, name: &str, event: &client::Event) {
        if let client::Event::Message(received) = event {
            let payload = String::from_utf8_lossy(received.message.payload());
            self.line(now, name, &format!(" ★  receives {payload:?}"));
        }
    }

    fn broker_event(&mut self, now: Instant, event: &broker::Event) {
        match event {
            broker::Event::Closed { client_id: Some(name), cause, .. } => {
                self.line(now, "broker", &format!(" ★  closes {name:?}: {cause}"));
            }
            broker::Event::Dropped { message, cause, .. } => {
                self.line(now, "broker", &format!(" ★  drops {:?} ({cause:?})", message.topic()));
            }
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::story;

    #[test]
    fn each_message_arrives_where_and_when_the_story_says() {
        let story = story().unwrap();
        let moments: Vec<_> = story.lines().filter(|it| it.contains('★')).map(str::trim).collect();
        assert_eq!(
            moments,
            [
                r#"18:01:00  office  ★  receives "42 kW""#,
                r#"18:03:00  broker  ★  drops "power" (Expired)"#,
                r#"18:05:00  office  ★  receives "Storm coming""#,
                r#"18:05:00   motor  ★  receives "down 30°""#,
                r#"18:05:00  broker  ★  closes "motor": the connection was lost"#,
                r#"18:08:30  broker  ★  closes "mast": the client was silent for one and a half keep-alive intervals"#,
                r#"18:08:30  office  ★  receives "The mast is down""#,
            ]
        );
    }

    #[test]
    fn the_packets_bear_the_story_out() {
        let story = story().unwrap();
        let mut lines = story.lines();
        for packet in [
            r#"office ◀── broker  PUBLISH topic="power" qos=0 retain payload=5B [MessageExpiry(120)]"#,
            r#"van ──▶ broker  SUBSCRIBE id=2 "chat" qos=0 no-local"#,
            "motor ─╳  (lost)  PUBREC id=1",
            "motor ◀── broker  CONNACK success (0x00) session-present",
            r#"motor ◀── broker  PUBLISH id=1 topic="tilt" qos=2 dup payload=9B"#,
            "motor ──▶ broker  PUBCOMP id=1",
            "18:07:00    mast ──▶ broker  PINGREQ",
        ] {
            assert!(lines.any(|line| line.ends_with(packet)), "no {packet} in turn in:\n{story}");
        }
    }
}
