//! Keep-alive, and the ways that a connection ends.

use crate::host::*;

#[test]
fn a_client_has_one_and_a_half_intervals_for_each_packet() {
    for (connect, last) in [(V3_1_1, ""), (V5, "e0 02 8d 00")] {
        let mut host = Host::serving(connect);
        host.wait(89);
        host.hears("c0 00");
        host.says("d0 00");
        host.wait(89);
        host.hears("30");
        assert!(host.wants_input());
        host.wait(1);
        let cause = host.ends(last);
        assert_eq!((cause, cause.discards_will()), (CloseCause::KeepAliveTimeout, false));
    }
}

#[test]
fn a_keep_alive_of_zero_sets_no_timer() {
    for connect in [V3_1_1, V5] {
        assert_eq!(Host::serving(&connect.replace("00 3c", "00 00")).poll_timeout(), None);
    }
}

#[test]
fn a_cap_holds_only_for_clients_that_are_told_of_it() {
    let capped = config(|it| it.max_keep_alive = Some(Duration::from_secs(10)));
    for (connect, asked, is_told, deadline) in [
        (V5, "3c", true, 15),
        (V5, "00", true, 15),
        (V5, "04", false, 6),
        (V3_1_1, "3c", false, 90),
    ] {
        let mut host = Host::asked(capped.clone(), &connect.replace("3c", asked));
        host.admit();
        assert_eq!(host.output().ends_with(&[0x13, 0, 10]), is_told);
        assert_eq!(host.poll_timeout(), Some(Instant::from_secs(deadline)));
    }
}

#[test]
fn only_a_normal_disconnect_discards_the_will() {
    for (last_word, discards) in [
        ("e0 00", true),
        ("e0 01 04", false),
        ("e0 01 80", false),
        ("e0 01 f0", false),
        ("", false),
    ] {
        let mut host = Host::serving(V5);
        host.hears(last_word);
        host.handle_close(Instant::ZERO);
        host.handle_close(Instant::ZERO);
        let [Event::Closed(cause)] = host.events()[..] else { panic!("{last_word}") };
        assert_eq!(cause.discards_will(), discards, "{last_word}");
    }
}

#[test]
fn nothing_is_taken_or_published_after_the_clients_disconnect() {
    let mut host = Host::serving(V3_1_1);
    host.send(1, "A");
    host.hears("e0 00  c0 00  30 04 00 01 74 78");
    host.says("");
    assert!(matches!(host.events()[..], [Event::Closed(_)]));
}

#[test]
fn disconnect_can_change_the_lifetime_only_of_a_session_that_has_one() {
    let nine_seconds = "e0 07 00 05 11 00 00 00 09";
    let mut host = Host::serving(&v5_with("11 00 00 00 01"));
    host.hears(nine_seconds);
    let changed = CloseCause::Disconnected { reason: ReasonCode::Success, session_expiry: Some(9) };
    assert_eq!(host.ends(""), changed);
    let mut host = Host::serving(V5);
    host.hears(nine_seconds);
    assert_eq!(host.objects("e0 02 82 00"), ErrorKind::SessionExtended);
}

#[test]
fn the_hosts_close_is_the_last_packet_and_has_a_reason_that_a_server_may_send() {
    use ReasonCode::*;
    for (connect, reason, last) in [
        (V5, SessionTakenOver, "e0 02 8e 00"),
        (V5, DisconnectWithWill, "e0 02 80 00"),
        (V5, Banned, "e0 02 80 00"),
        (V3_1_1, SessionTakenOver, ""),
        (V3_1_1, Success, ""),
    ] {
        let mut host = Host::serving(connect);
        host.hears("c0 00");
        host.send(1, "A");
        host.close(Instant::ZERO, reason);
        assert_eq!(host.ends(&format!("d0 00 {last}")), CloseCause::ByHost(reason));
    }
}

#[test]
fn a_transport_that_does_not_take_the_last_packet_is_given_up_after_a_while() {
    let mut host = Host::serving(V5);
    host.close(Instant::ZERO, ReasonCode::ServerBusy);
    host.wait(4);
    assert!(host.is_open());
    host.wait(1);
    host.ends("");
}

#[test]
fn a_malformed_packet_and_one_that_only_servers_send_have_their_own_reasons() {
    for (packet, reason) in
        [("80 07 00 01 00 00 01 74 00", "81"), ("e1 00", "81"), ("d0 00", "82"), ("e0 01 8e", "82")]
    {
        let mut host = Host::serving(V5);
        host.hears(packet);
        host.objects(&format!("e0 02 {reason} 00"));
    }
}

#[test]
fn what_came_during_a_pause_is_still_handled_when_the_transport_ends() {
    let mut host = Host::serving_with(config(|it| it.max_held_bytes = 1), V3_1_1);
    host.hears("30 04 00 01 74 41  30 04 00 01 74 42  e0 00");
    host.handle_close(Instant::ZERO);
    let [Event::Message(_), Event::Message(_), Event::Closed(cause)] = host.events()[..] else {
        panic!()
    };
    assert!(cause.discards_will());
}

#[test]
fn a_client_that_never_reads_its_answers_cannot_grow_memory_without_bound() {
    let mut host = Host::serving(V3_1_1);
    host.handle_input(Instant::ZERO, &[0x62, 2, 0, 1].repeat(200_000));
    assert_eq!(host.events(), [Event::Closed(CloseCause::Overrun)]);
}
