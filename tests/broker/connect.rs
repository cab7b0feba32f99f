//! CONNECT, CONNACK and the keep-alive.

use crate::harness::*;

const CONNECT_V3_1: &str = "10 0f 00 06 4d 51 49 73 64 70 03 02 00 3c 00 01 63";
const CONNECT_V3_1_1: &str = "10 0d 00 04 4d 51 54 54 04 02 00 3c 00 01 63";

/// A CONNECT with these flags and this payload.
fn connect(version: Version, flags: u8, payload: &str) -> String {
    let level = version.level();
    packet(version, &format!("10 00 04 4d 51 54 54 {level:02x} {flags:02x} 00 3c | {payload}"))
}

#[test]
fn a_valid_connect_is_acknowledged_with_success() {
    let net = Net::new();
    let peer = net.open(V3_1_1);
    peer.send("10 15 00 04 4D 51 54 54 04 02 00 3C 00 09 64 65 6D 6F 2D 61 31 62 32");
    peer.expect("20 02 00 00");
    peer.expect_alive();
}

#[test]
fn connack_announces_the_default_limits_and_nothing_unasked() {
    let net = Net::new();
    net.knock(hello(V5, "c")).expect("20 0e 00 00 0b 21 04 00 27 01 00 00 00 22 00 40");
}

#[test]
fn input_may_be_cut_anywhere() {
    let bytes = hex(&format!("{CONNECT_V3_1_1} 82 06 00 01 00 01 74 00 30 80 01 00 01 74 41×125"));
    for size in 1..bytes.len() {
        let net = Net::new();
        let peer = net.open(V3_1_1);
        bytes.chunks(size).for_each(|read| peer.send_bytes(read));
        peer.expect("20 02 00 00 90 03 00 01 00 30 80 01 00 01 74 41×125");
    }
}

#[test]
fn the_first_packet_must_be_connect() {
    for first in ["c0 00", "30 04 00 01 74 78", "82 06 00 01 00 01 74 00", "e0 00", "f0 00"] {
        let net = Net::new();
        let peer = net.open(V3_1_1);
        peer.send(&format!("{first} {CONNECT_V3_1_1}"));
        peer.expect_closed_silently();
        assert!(matches!(peer.cause(), Some(CloseCause::Violation(_))), "{first}");
    }
}

#[test]
fn a_second_connect_is_a_protocol_error_and_gets_no_second_connack() {
    for version in BOTH {
        let net = Net::new();
        let peer = net.connect(version, "c");
        peer.send(&connect(version, 0x02, "00 01 64"));
        peer.expect_closed(0x82);
        assert_eq!(net.counters().sessions, 0);
    }
}

#[test]
fn connect_must_be_complete_by_the_deadline() {
    let net = Net::new();
    let peer = net.open(V3_1_1);
    net.wait(9);
    peer.send("10 0d 00 04");
    assert!(peer.is_open());
    net.wait(1);
    peer.expect_closed_silently();
    assert_eq!(peer.cause(), Some(CloseCause::ConnectTimeout));
}

#[test]
fn another_protocol_name_is_closed_without_a_word() {
    for level in ["04", "05"] {
        let net = Net::new();
        let peer = net.open(V3_1_1);
        peer.send(&format!("10 0d 00 04 4d 51 54 58 {level} 02 00 3c 00 01 63"));
        peer.expect_closed_silently();
    }
}

#[test]
fn an_unknown_level_is_refused_in_the_words_of_3_1_1() {
    let mixed = "10 0f 00 06 4d 51 49 73 64 70 04 02 00 3c 00 01 63".to_string();
    let levels = ["00", "03", "06", "7f"]
        .map(|it| format!("10 0d 00 04 4d 51 54 54 {it} 02 00 3c 00 01 63"));
    for connect in levels.into_iter().chain([mixed]) {
        let net = Net::new();
        let peer = net.open(V3_1_1);
        peer.send(&connect);
        peer.expect_refused(0x01);
    }
}

#[test]
fn a_malformed_connect_is_refused_with_a_code_only_in_5_0() {
    let faults = [
        ("the reserved flag", 0x03, "00 01 63"),
        ("a will QoS without a will", 0x0a, "00 01 63"),
        ("will retain without a will", 0x22, "00 01 63"),
        ("will QoS 3", 0x1e, "00 01 63 | 00 01 77 00 00"),
        ("a will flag without a will", 0x06, "00 01 63"),
        ("a will without its flag", 0x02, "00 01 63 | 00 01 77 00 00"),
        ("a user name flag without the name", 0x82, "00 01 63"),
        ("a user name without its flag", 0x02, "00 01 63 00 01 75"),
        ("a password flag without the password", 0xc2, "00 01 63 00 01 75"),
        ("a password without its flag", 0x82, "00 01 63 00 01 75 00 01 70"),
        ("no client id", 0x02, ""),
        ("a client id that is not UTF-8", 0x02, "00 01 ff"),
        ("a client id with a null", 0x02, "00 01 00"),
        ("a will topic that is not UTF-8", 0x06, "00 01 63 | 00 01 ff 00 00"),
        ("a user name that is not UTF-8", 0x82, "00 01 63 00 01 ff"),
    ];
    for (version, (fault, flags, payload)) in BOTH.into_iter().flat_map(|v| faults.map(|f| (v, f)))
    {
        println!("{fault}");
        let net = Net::new();
        let peer = net.open(version);
        peer.send(&connect(version, flags, payload));
        if version == V5 {
            peer.expect_refused(0x81)
        } else {
            peer.expect_closed_silently()
        }
        assert_eq!(net.counters().sessions, 0);
    }
}

#[test]
fn connect_properties_out_of_range_or_repeated_are_protocol_errors() {
    for properties in [
        "03 21 00 00",
        "05 27 00 00 00 00",
        "02 17 02",
        "02 19 02",
        "04 17 01 17 01",
        "04 16 00 01 78",
    ] {
        let net = Net::new();
        let peer = net.open(V5);
        peer.say(&format!("10 00 04 4d 51 54 54 05 02 00 3c {properties} 00 01 63"));
        peer.expect_refused(0x82);
    }
}

#[test]
fn a_password_needs_a_user_name_only_before_5_0() {
    let net = Net::new();
    let (old, new) = (net.open(V3_1_1), net.open(V5));
    old.send("10 11 00 04 4d 51 54 54 04 42 00 3c 00 01 63 00 02 ff 00");
    old.expect_closed_silently();
    new.send("10 12 00 04 4d 51 54 54 05 42 00 3c 00 00 01 63 00 02 ff 00");
    new.expect_accepted(false);
}

#[test]
fn client_ids_of_the_required_alphabet_and_beyond_are_accepted() {
    let ids = ["a", "0123456789abcdefghijklm", "nopqrstuvwxyzABCDEFGHIJ", "KLMNOPQRSTUVWXYZ"];
    for version in VERSIONS {
        let net = Net::new();
        for id in ids.into_iter().chain(["A", "é/+#", &"x".repeat(65_535)]) {
            net.connect(version, id);
        }
        assert_eq!(net.counters().sessions, 7);
    }
}

#[test]
fn an_empty_client_id_needs_a_clean_session_in_3_1_1_and_is_never_valid_in_3_1() {
    let net = Net::new();
    for (version, connect) in [
        (V3_1_1, "10 0c 00 04 4d 51 54 54 04 00 00 3c 00 00"),
        (V3_1, "10 0e 00 06 4d 51 49 73 64 70 03 02 00 3c 00 00"),
    ] {
        let peer = net.open(version);
        peer.send(connect);
        peer.expect_refused(0x02);
    }
}

#[test]
fn clients_with_empty_ids_get_sessions_of_their_own() {
    for version in BOTH {
        let net = Net::new();
        let peers = [(); 3].map(|()| net.subscriber(hello(version, ""), "t", 0));
        net.publish("t x");
        peers.iter().for_each(|peer| assert_eq!(peer.messages(), ["t x"]));
    }
}

#[test]
fn an_assigned_client_id_is_told_to_the_client_and_names_its_session() {
    let net = Net::new();
    let assigned = |peer: &Peer| {
        let connack = peer.expect_accepted(false);
        connack.packet().properties().assigned_client_id().unwrap().as_str().to_string()
    };
    let (first, second) = (net.knock(hello(V5, "").lasting()), net.open(V5));
    second.send("10 0d 00 04 4d 51 54 54 05 00 00 3c 00 00 00");
    let id = assigned(&first);
    assert_ne!(id, assigned(&second));
    assert!((1..=23).contains(&id.len()) && id.bytes().all(|it| it.is_ascii_alphanumeric()));
    first.cut();
    net.resume(hello(V5, &id).lasting());
}

#[test]
fn nothing_after_a_refused_connect_is_processed() {
    for (version, code) in [(V3_1_1, 0x05), (V5, 0x87)] {
        let net = Net::new();
        let (watcher, peer) = (net.watcher(), net.open(version));
        net.rule("c", Verdict::DENY);
        let rest = packet(version, "31 00 01 74 | 78");
        peer.send(&format!("{} {rest} c0 00", connect(version, 0x02, "00 01 63")));
        peer.send(&rest);
        peer.expect_refused(code);
        assert_eq!((watcher.messages().len(), net.counters().retained_messages), (0, 0));
    }
}

#[test]
fn connack_goes_before_the_disconnect_for_a_fault_in_the_same_read() {
    let net = Net::new();
    let peer = net.open(V5);
    peer.send(&format!("{} c1 00", connect(V5, 0x02, "00 01 63")));
    peer.expect_accepted(false);
    peer.expect_closed(0x81);
}

#[test]
fn a_3_1_client_is_served_with_no_session_present_bit_and_may_set_dup() {
    let net = Net::new();
    net.subscriber(hello(V3_1, "c").lasting(), "t", 1).cut();
    net.publish("t x q1");
    let peer = net.knock(hello(V3_1, "c").lasting());
    peer.expect("20 02 00 00 32 06 00 01 74 00 01 78");
    peer.send("8a 06 00 02 00 01 75 00  aa 05 00 03 00 01 75  6a 02 00 04");
    peer.expect("90 03 00 02 00  b0 02 00 03  70 02 00 04");
}

#[test]
fn version_3_1_can_be_turned_off() {
    for (served, answer) in [(true, "20 02 00 00"), (false, "20 02 00 01")] {
        let net = Net::with(|config| config.connection.serve_v3_1 = served);
        let peer = net.open(V3_1);
        peer.send(CONNECT_V3_1);
        peer.expect(answer);
        assert_eq!(peer.is_open(), served);
    }
}

#[test]
fn a_bridge_gets_no_local_and_retain_as_published() {
    for (version, connect) in [
        (V3_1_1, "10 0d 00 04 4d 51 54 54 84 00 00 3c 00 01 62"),
        (V3_1, "10 0f 00 06 4d 51 49 73 64 70 83 00 00 3c 00 01 62"),
    ] {
        let net = Net::new();
        let bridge = net.open(version);
        bridge.send(connect);
        bridge.expect("20 02 00 00");
        bridge.subscribe("#", 0);
        bridge.publish("own x retain");
        net.publish("other y retain");
        assert_eq!(bridge.messages(), ["other y retain"]);
    }
}

#[test]
fn silence_closes_at_one_and_a_half_keep_alives_from_the_last_packet() {
    for version in VERSIONS {
        let net = Net::new();
        let peer = net.subscriber(hello(version, "c").keep_alive(10), "t", 0);
        net.wait(14);
        peer.expect_alive();
        net.wait(14);
        peer.publish("u x");
        net.pass(Duration::from_millis(14_999));
        net.publish("t outbound-traffic-does-not-count");
        assert_eq!((peer.messages().len(), peer.is_open()), (1, true));
        net.pass(Duration::from_millis(1));
        peer.expect_closed(0x8d);
        assert_eq!(peer.cause(), Some(CloseCause::KeepAliveTimeout));
    }
}

#[test]
fn a_keep_alive_of_zero_sets_no_timer() {
    let net = Net::new();
    let peer = net.open(V3_1_1);
    peer.send("10 0d 00 04 4d 51 54 54 04 02 00 00 00 01 63");
    peer.expect("20 02 00 00");
    assert_eq!(net.broker().poll_timeout(), None);
    net.wait(1_000_000);
    peer.expect_alive();
}

#[test]
fn a_keep_alive_cap_holds_only_for_those_who_are_told() {
    for (version, asked, told, closed_at) in [
        (V5, 0, Some(20), 30),
        (V5, 60, Some(20), 30),
        (V5, 20, None, 30),
        (V5, 10, None, 15),
        (V3_1_1, 60, None, 90),
    ] {
        let net = Net::with(|config| config.connection.max_keep_alive = Some(secs(20)));
        let peer = net.knock(hello(version, "c").keep_alive(asked));
        assert_eq!(peer.expect_accepted(false).packet().properties().server_keep_alive(), told);
        net.wait(closed_at - 1);
        assert!(peer.is_open());
        net.wait(1);
        peer.expect_closed(0x8d);
    }
}

#[test]
fn a_clock_that_steps_back_shortens_no_keep_alive() {
    let net = Net::new();
    net.jump_to(100);
    let peer = net.join(hello(V5, "c").keep_alive(10));
    for time in [101, 50] {
        net.jump_to(time);
        peer.expect_alive();
    }
    net.wait(65);
    assert!(peer.is_open());
    net.wait(1);
    peer.expect_closed(0x8d);
}

#[test]
fn every_ping_is_answered() {
    for version in VERSIONS {
        let net = Net::new();
        let peer = net.connect(version, "c");
        peer.send("c0 00 c0 00 c0 00");
        peer.expect("d0 00 d0 00 d0 00");
    }
}

#[test]
fn after_a_clients_disconnect_nothing_is_read_or_sent() {
    for version in VERSIONS {
        let net = Net::new();
        let (watcher, peer) = (net.watcher(), net.subscriber(hello(version, "c"), "t", 0));
        peer.send(&format!("e0 00 {} c0 00", packet(version, "30 00 01 74 | 78")));
        net.publish("t y");
        peer.expect_closed_silently();
        assert_eq!(watcher.messages(), ["t y"]);
    }
}
