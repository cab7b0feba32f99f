//! Pings, dead links, and a clock that misbehaves.

use crate::story::*;

const PING: &str = "c0 00";
const MESSAGE: &str = "30 04 00 01 74 78";

fn every_ten_seconds() -> Config {
    with(lasting(V3_1_1), |it| it.keep_alive = secs(10))
}

/// The first ping has just been written, at 10 s.
fn pinged(config: Config) -> Story {
    let mut story = Story::online(config);
    story.wait(secs(10));
    story.says(PING);
    story
}

#[test]
fn an_idle_client_pings_once_in_each_interval() {
    let mut story = Story::online(every_ten_seconds());
    for _ in 0..5 {
        story.wait(secs(9));
        story.is_silent();
        story.wait(secs(1));
        story.says(PING);
        story.hears("d0 00");
    }
    assert_eq!(story.events(), []);
}

#[test]
fn traffic_in_both_directions_needs_no_ping() {
    let mut story = Story::online(every_ten_seconds());
    for _ in 0..5 {
        story.wait(secs(9));
        story.hears(MESSAGE);
        story.publish(0, "x");
        story.says(MESSAGE);
    }
}

#[test]
fn a_client_that_only_listens_still_pings() {
    let mut story = Story::online(every_ten_seconds());
    for second in 1..=30 {
        story.hears(MESSAGE);
        story.wait(secs(1));
        story.says(if second % 10 == 0 { PING } else { "" });
    }
}

#[test]
fn a_client_that_only_sends_notices_a_dead_link() {
    let mut story = Story::online(every_ten_seconds());
    for second in 1..=20 {
        assert!(story.is_connected());
        story.publish(0, "x");
        story.says(MESSAGE);
        story.wait(secs(1));
        story.says(if second == 10 { PING } else { "" });
    }
    assert_eq!(story.closed(), CloseCause::KeepAliveTimeout);
}

#[test]
fn a_slow_link_that_still_delivers_is_not_given_up() {
    let mut story = Story::online(every_ten_seconds());
    story.hears("30 3f 00 01 74");
    for second in 1..=60 {
        story.wait(secs(1));
        story.says(if second % 10 == 0 { PING } else { "" });
        story.hears("41");
    }
    story.hears(&"d0 00 ".repeat(6));
    assert_eq!(story.payloads(), ["A".repeat(60)]);
    assert!(story.is_connected());
}

#[test]
fn the_answer_is_timed_from_when_the_ping_was_written() {
    let mut story = Story::online(every_ten_seconds());
    story.wait(secs(25));
    story.says(PING);
    story.wait(secs(9));
    assert!(story.is_connected());
    story.wait(secs(1));
    assert_eq!(story.closed(), CloseCause::KeepAliveTimeout);
}

#[test]
fn a_transport_that_takes_no_ping_for_three_intervals_is_dead() {
    let mut story = Story::online(every_ten_seconds());
    story.wait(secs(39));
    assert!(story.is_connected());
    story.wait(secs(1));
    assert_eq!(story.closed(), CloseCause::KeepAliveTimeout);
}

#[test]
fn while_reading_is_paused_pings_go_on_and_no_answer_is_due() {
    let mut story = Story::online(with(every_ten_seconds(), |it| it.max_unread_bytes = 0));
    story.hears(MESSAGE);
    for _ in 0..6 {
        story.wait(secs(10));
        story.says(PING);
    }
    story.wait(secs(9));
    assert_eq!(story.payloads(), ["x"]);
    story.wait(secs(9));
    assert!(story.is_connected());
    story.wait(secs(11));
    assert_eq!(story.closed(), CloseCause::KeepAliveTimeout);
}

#[test]
fn a_pause_that_no_input_caused_stops_the_timer_too() {
    let mut story = pinged(with(every_ten_seconds(), |it| it.max_unread_bytes = 0));
    let ticket = story.subscribe_to("t").unwrap();
    story.abandon(ticket);
    assert!(!story.wants_input());
    story.wait(secs(100));
    assert!(story.is_connected());
}

#[test]
fn the_servers_keep_alive_replaces_the_clients() {
    for own in [0, 2, 60] {
        let mut story = Story::offline(with(clean(V5), |it| it.keep_alive = secs(own)));
        story.connect_with(false, "13 00 05");
        assert_eq!(story.poll_timeout(), Some(Instant::from_secs(5)));
        story.wait(secs(5));
        story.says(PING);
        story.wait(secs(5));
        assert_eq!(story.closed(), CloseCause::KeepAliveTimeout);
    }
    assert_eq!(Story::announced("13 00 00").poll_timeout(), None);
}

#[test]
fn a_keep_alive_of_zero_sets_no_timer() {
    let mut story = Story::offline(with(clean(V3_1_1), |it| it.keep_alive = Duration::ZERO));
    assert_bytes(&story.open(), "10 0d 00 04 4d 51 54 54 04 02 00 00 00 01 63");
    story.hears("20 02 00 00");
    assert_eq!(story.poll_timeout(), None);
}

#[test]
fn a_step_back_in_time_counts_as_no_time() {
    let mut story = Story::offline(every_ten_seconds());
    story.now = Instant::from_secs(100);
    story.connect(false);
    for (now, deadline) in [(101, 111), (50, 111), (102, 112)] {
        story.now = Instant::from_secs(now);
        story.handle_timeout(Instant::from_secs(now.min(101)));
        story.hears(MESSAGE);
        story.publish(0, "x");
        story.says(MESSAGE);
        assert_eq!(story.poll_timeout(), Some(Instant::from_secs(deadline)));
    }
}

#[test]
fn deadlines_saturate_at_the_end_of_time() {
    let mut story = Story::offline(with(clean(V5), |it| it.connect_timeout = Duration::MAX));
    story.now = Instant::from_nanos(u64::MAX - 1);
    story.try_publish(message(0, "x").with_expiry(Duration::MAX)).unwrap();
    story.connect(false);
    story.handle_timeout(Instant::from_nanos(u64::MAX));
    assert_eq!((story.is_connected(), story.poll_timeout()), (true, None));
}

#[test]
fn timers_start_anew_with_each_connection() {
    let mut story = pinged(every_ten_seconds());
    story.wait(secs(9));
    story.resume();
    assert_eq!(story.poll_timeout(), Some(Instant::from_secs(29)));
}
