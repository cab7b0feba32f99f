//! What guides to MQTT promise, acted out by real clients.

use mqtt_machine::client::{self, SessionMode, SessionStatus};
use mqtt_machine::session::Accepted::Acknowledged;
use mqtt_machine::session::FailureCause;

use crate::harness::*;

const HOUR: u64 = 3600;

fn lasting(version: Version, client_id: &str, lifetime: u64) -> client::Config {
    let mut config = client::Config::new(version, client_id);
    config.session = SessionMode::Lasting(secs(lifetime));
    config
}

/// What a dashboard that starts now is shown.
fn dashboard(net: &Net) -> Vec<String> {
    let mut dashboard = App::start(net, V5, "dashboard");
    dashboard.subscribe("#", SubscriptionOptions::DASHBOARD);
    dashboard.messages()
}

fn gateway(net: &Net, mut config: client::Config, will_delay: u64) -> App<'_> {
    (config.will, config.will_delay) = (Some(message("status offline retain")), secs(will_delay));
    let mut gateway = App::start_with(net, config);
    gateway.publish("status online retain");
    gateway
}

#[test]
fn a_reading_with_an_expiry_is_fresh_after_a_minute_and_gone_by_morning() {
    let net = Net::new();
    let mut meter = App::start(&net, V5, "meter");
    meter.publish("power 42kW retain expiry=180");
    meter.cut();
    net.wait(60);
    assert_eq!(dashboard(&net), ["power 42kW retain expiry=120"]);
    net.wait(14 * HOUR);
    assert_eq!(dashboard(&net), NOTHING);
}

#[test]
fn the_operator_sets_an_expiry_for_old_meters_and_reads_each_values_age() {
    let net = Net::with(|config| config.default_message_expiry = Some(secs(180)));
    App::start(&net, V3_1_1, "meter").publish("power 42kW retain");
    net.wait(60);
    assert!(net.broker().retained(net.now()).eq([(&message("power 42kW retain"), secs(60))]));
    assert_eq!(dashboard(&net), ["power 42kW retain expiry=120"]);
    net.wait(120);
    assert_eq!(dashboard(&net), NOTHING);
}

#[test]
fn a_puback_is_not_always_a_yes() {
    let net = Net::with_queues(WhenFull::Refuse, 1);
    net.rule("secret", Verdict::DENY);
    net.subscriber(hello(V5, "away").lasting(), "t", 1).cut();
    let mut app = App::start(&net, V5, "c");
    ["t x q1", "nobody x q1", "secret x q1", "t y q1"].iter().for_each(|line| app.publish(line));
    assert_eq!(
        app.outcomes(),
        [
            Ok(Acknowledged(ReasonCode::Success)),
            Ok(Acknowledged(ReasonCode::NoMatchingSubscribers)),
            Err(FailureCause::Refused(ReasonCode::NotAuthorized)),
            Err(FailureCause::Refused(ReasonCode::QuotaExceeded)),
        ]
    );
}

#[test]
fn a_status_topic_reads_offline_after_a_cut_link_or_a_missed_keep_alive() {
    for version in VERSIONS {
        let net = Net::new();
        let mut gateway = gateway(&net, client::Config::new(version, "gateway"), 0);
        assert_eq!(dashboard(&net), ["status online retain"]);
        gateway.cut();
        assert_eq!(dashboard(&net), ["status offline retain"]);
        gateway.reconnect();
        gateway.publish("status online retain");
        net.wait(89);
        assert_eq!(dashboard(&net), ["status online retain"]);
        net.wait(1);
        assert_eq!(dashboard(&net), ["status offline retain"]);
    }
}

#[test]
fn before_a_planned_stop_a_gateway_must_retain_offline_itself() {
    let net = Net::new();
    let mut gateway = gateway(&net, client::Config::new(V5, "gateway"), 0);
    gateway.stop();
    assert_eq!(dashboard(&net), ["status online retain"]);
    gateway.reconnect();
    gateway.publish("status offline retain");
    gateway.stop();
    assert_eq!(dashboard(&net), ["status offline retain"]);
}

#[test]
fn a_will_delay_hides_a_short_outage_only_if_the_session_lasts() {
    let net = Net::new();
    let mut patient = gateway(&net, lasting(V5, "gateway", 30), 30);
    patient.cut();
    net.wait(29);
    assert_eq!(patient.reconnect(), SessionStatus::Resumed);
    net.wait(30);
    assert_eq!(dashboard(&net), ["status online retain"]);
    patient.stop();
    gateway(&net, client::Config::new(V5, "gateway"), 30).cut();
    assert_eq!(dashboard(&net), ["status offline retain"]);
}

#[test]
fn a_lasting_session_keeps_commands_for_a_day_unless_they_expire() {
    let net = Net::new();
    let mut device = App::start_with(&net, lasting(V5, "device", 24 * HOUR));
    device.subscribe("command", QoS::ExactlyOnce);
    device.cut();
    let mut office = App::start(&net, V5, "office");
    for line in ["command a q1", "command b", "command c q1 expiry=60", "command d q2"] {
        office.publish(line);
    }
    net.wait(23 * HOUR);
    assert_eq!(device.reconnect(), SessionStatus::Resumed);
    assert_eq!(device.messages(), ["command a q1", "command d q2"]);
    device.cut();
    net.wait(24 * HOUR);
    assert_eq!(device.reconnect(), SessionStatus::Lost);
}

#[test]
fn a_lost_answer_repeats_a_reading_at_qos_1_but_not_at_qos_2() {
    for version in BOTH {
        for (reading, copies) in [("reading 1 q1", 2), ("reading 1 q2", 1)] {
            let net = Net::new();
            let (watcher, mut gateway) =
                (net.watcher(), App::start_with(&net, lasting(version, "gateway", HOUR)));
            gateway.publish_and_cut(reading);
            gateway.publish("reading offline q1");
            assert_eq!(gateway.outcomes(), []);
            gateway.reconnect();
            assert_eq!(gateway.outcomes(), [Ok(Acknowledged(ReasonCode::Success)); 2]);
            assert_eq!(
                watcher.messages(),
                [vec![reading; copies], vec!["reading offline q1"]].concat()
            );
        }
    }
}

#[test]
fn each_role_sees_what_its_options_promise() {
    let (stored, own, other) = ("t stored q1 retain", "t own q1", "t other q1");
    for (role, expected) in [
        (SubscriptionOptions::DASHBOARD, &[stored, stored, own, other][..]),
        (SubscriptionOptions::CHAT, &[stored, stored, other]),
        (SubscriptionOptions::ALERTING, &[own, other]),
        (SubscriptionOptions::DEVICE, &[stored, own, other]),
        (SubscriptionOptions::BRIDGE, &[stored, stored, "t other q2 retain"]),
    ] {
        let net = Net::new();
        net.publish(stored);
        let mut app = App::start(&net, V5, "c");
        app.subscribe("t", role);
        app.subscribe("t", role);
        app.publish(own);
        net.publish("t other q2 retain");
        assert_eq!(app.messages(), expected, "{role:?}");
    }
}

#[test]
fn more_topics_than_aliases_all_arrive_under_their_own_names() {
    let net = Net::with(|config| config.connection.limits.topic_alias_maximum = 3);
    let mut app = App::start(&net, V5, "c");
    app.subscribe("#", QoS::AtLeastOnce);
    // The busy topics change over time, so aliases are given anew in both directions.
    let lines = series("sensor/{} x q1", (0..1200).map(|it| it / 300 * 3 + it % 5));
    lines.iter().for_each(|line| app.publish(line));
    assert_eq!(app.messages(), lines);
}
