//! What the host can do and see.

use mqtt_machine::broker::OpenError;

use crate::harness::*;

#[test]
fn the_host_publishes_past_the_policy_and_gets_a_refused_message_back() {
    let net = Net::with(|it| {
        (it.connection.queue.messages, it.connection.limits.max_packet_size) = (1, 30)
    });
    net.subscriber(hello(V5, "c").lasting(), "#", 1).cut();
    net.rule("t", Verdict::DENY);
    let publish = |line: &str| {
        let result = net.broker().publish(net.now(), message(line));
        result.inspect_err(|it| assert_eq!(it.message, message(line))).map_err(|it| it.reason)
    };
    assert_eq!(publish("$t x q1"), Ok(ReasonCode::NoMatchingSubscribers));
    assert_eq!(publish("t x q1"), Ok(ReasonCode::Success));
    assert_eq!(publish("t y q1"), Err(ReasonCode::QuotaExceeded));
    assert_eq!(publish(&format!("t {}", "x".repeat(25))), Err(ReasonCode::PacketTooLarge));
}

#[test]
fn the_host_disconnects_with_a_code_that_a_server_may_send_and_nothing_follows() {
    use ReasonCode::*;
    for version in BOTH {
        for (reason, code) in
            [(AdministrativeAction, 0x98), (Banned, 0x80), (DisconnectWithWill, 0x80)]
        {
            let net = Net::new();
            let peer = net.subscriber(hello(version, "c").lasting(), "t", 1);
            net.publish("t x q1");
            (0..2).for_each(|_| net.broker().disconnect(net.now(), peer.id, reason));
            peer.send("c0 00");
            peer.expect_closed(code);
            assert_eq!(peer.cause(), Some(CloseCause::ByHost(reason)));
            assert_eq!(net.resume(hello(version, "c").lasting()).messages(), ["t x q1"]);
        }
    }
}

#[test]
fn the_host_redirects_in_disconnect_or_before_the_login_in_connack() {
    let mut properties = PropertiesBuf::new(vec![]);
    properties.server_reference("b").unwrap();
    let moved =
        Disconnect { reason: ReasonCode::ServerMoved, properties: properties.as_properties() };
    let net = Net::new();
    net.rule("waiting", Verdict::Later);
    for (peer, answer) in [
        (net.connect(V5, "open"), "e0 06 9d 04 1c 00 01 62"),
        (net.knock(hello(V5, "waiting")), "20 07 00 9d 04 1c 00 01 62"),
        (net.knock(hello(V3_1_1, "waiting")), "20 02 00 03"),
        (net.open(V5), ""),
    ] {
        net.broker().disconnect(net.now(), peer.id, moved);
        peer.expect(answer);
        assert!(!peer.is_open());
    }
}

#[test]
fn a_servers_disconnect_never_carries_a_session_expiry() {
    let mut properties = PropertiesBuf::new(vec![]);
    properties.session_expiry(9).unwrap();
    let net = Net::new();
    let peer = net.join(hello(V5, "c").lasting());
    let disconnect =
        Disconnect { reason: ReasonCode::ServerBusy, properties: properties.as_properties() };
    net.broker().disconnect(net.now(), peer.id, disconnect);
    peer.expect_closed(0x89);
}

#[test]
fn a_closed_connection_keeps_its_last_packet_for_five_seconds() {
    let net = Net::new();
    let peer = net.connect(V5, "c");
    peer.send("c1 00");
    net.wait(4);
    assert!(peer.is_open() && !net.broker().wants_input(peer.id));
    net.wait(1);
    peer.expect_closed_silently();
}

#[test]
fn the_host_ends_a_session_connected_or_not() {
    let net = Net::new();
    let peers = [hello(V5, "a").lasting(), hello(V5, "b").lasting(), hello(V5, "c")]
        .map(|it| net.subscriber(it, "t", 1));
    peers[0].cut();
    let ended = ["a", "b", "c", "a"].map(|id| net.broker().end_session(net.now(), id));
    assert_eq!(ended, [true, true, true, false]);
    peers[1..].iter().for_each(|peer| peer.expect_closed(0x98));
    assert_eq!((net.counters().sessions, net.counters().subscriptions), (0, 0));
    let by_host =
        Event::SessionEnded { client_id: "b".into(), cause: EndCause::ByHost, undelivered: 0 };
    assert!(net.events().contains(&by_host));
}

#[test]
fn a_shutdown_closes_each_connection_once_it_is_done_or_at_the_deadline() {
    for version in BOTH {
        let net = Net::new();
        let [busy, stuck] = ["busy", "stuck"].map(|id| net.subscriber(hello(version, id), "t", 2));
        let (idle, publisher) = (net.connect(version, "idle"), net.connect(version, "p"));
        publisher.post("t x q2");
        net.broker().shut_down(Instant::from_secs(5));
        assert_eq!(net.broker().handle_open(net.now()), Err(OpenError::ShuttingDown));
        idle.expect_closed(0x8b);
        assert_eq!(busy.messages(), ["t x q2"]);
        busy.expect_closed(0x8b);
        publisher.expect("50 02 00 01");
        publisher.send("62 02 00 01");
        assert!(publisher.take(mqtt_machine::wire::PacketType::PubComp).is_some());
        publisher.expect_closed(0x8b);
        assert_eq!(stuck.glance(), ["t x q2"]);
        net.wait(4);
        assert!(stuck.is_open());
        net.wait(1);
        stuck.expect_closed(0x8b);
        [busy, stuck, idle, publisher].iter().for_each(Peer::cut);
        assert_eq!((net.counters().connections, net.counters().timers), (0, 0));
    }
}

#[test]
fn a_shutdown_waits_for_the_stored_values_that_a_subscriber_is_owed() {
    let net = Net::new();
    net.publish_series("{} x q1 retain", 0..3);
    let peer = net.subscriber(hello(V5, "c").receive_maximum(1), "#", 1);
    net.broker().shut_down(Instant::from_secs(5));
    assert_eq!(peer.messages(), series("{} x q1 retain", 0..3));
    peer.expect_closed(0x8b);
}

#[test]
fn the_host_sees_connections_sessions_and_subscriptions() {
    let net = Net::new();
    let (silent, peer) = (net.open(V5), net.join(hello(V5, "c").user("u").receive_maximum(1)));
    peer.subscribe_with_id("a/#", 1 | NO_LOCAL, Some(7));
    net.subscriber(hello(V5, "away").expiry(60), "b", 1).cut();
    net.publish_series("a {} q1", 0..3);
    peer.glance();

    let broker = net.broker();
    let connections = broker
        .connections()
        .map(|it| (it.id, it.version, it.who.map(|who| (who.client_id, who.user_name))));
    assert_eq!(
        Vec::from_iter(connections),
        [(silent.id, None, None), (peer.id, Some(V5), Some(("c", Some("u"))))]
    );
    let sessions = broker.sessions().map(|it| {
        (it.who.client_id, it.connection, it.expires_at, [it.queued, it.queued_bytes, it.in_flight])
    });
    assert_eq!(
        Vec::from_iter(sessions),
        [
            ("c", Some(peer.id), None, [2, 4, 1]),
            ("away", None, Some(Instant::from_secs(60)), [0; 3])
        ]
    );
    let subscriptions = broker.subscriptions("c").map(|(it, id)| (it, id.map(|id| id.get())));
    assert_eq!(
        Vec::from_iter(subscriptions),
        [(Subscription::new("a/#", SubscriptionOptions::CHAT).unwrap(), Some(7))]
    );
    assert_eq!(broker.subscriptions("nobody").count(), 0);
}

#[test]
fn events_and_counters_tell_the_story() {
    let net = Net::new();
    net.rule("s", Verdict::DENY);
    let peer = net.subscriber(hello(V5, "c"), "t", 1);
    ["t a q1", "s b"].iter().for_each(|line| peer.post(line));
    peer.unsubscribe("t");
    peer.leave();

    let (connection, c, reason) = (peer.id, || "c".into(), ReasonCode::Success);
    assert_eq!(
        net.events(),
        [
            Event::Connected { connection, client_id: c(), resumed: false },
            Event::Subscribed {
                client_id: c(),
                filter: "t".into(),
                options: QoS::AtLeastOnce.into()
            },
            Event::Refused {
                client_id: c(),
                message: message("s b"),
                reason: ReasonCode::NotAuthorized
            },
            Event::Unsubscribed { client_id: c(), filter: "t".into() },
            Event::Closed {
                connection,
                client_id: Some(c()),
                cause: CloseCause::Disconnected { reason, session_expiry: None }
            },
            Event::SessionEnded { client_id: c(), cause: EndCause::Expired, undelivered: 1 },
        ]
    );
    let counters = net.counters();
    assert_eq!(
        [counters.accepted, counters.refused, counters.sent, counters.dropped],
        [1, 1, 1, 0]
    );
}
