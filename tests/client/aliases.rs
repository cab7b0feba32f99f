//! Topic aliases, in both directions.

use crate::story::*;

fn publish_to(story: &mut Story, topic: &str, qos: u8) {
    story.try_publish(message_to(topic, qos, "x")).unwrap();
}

fn topics(story: &mut Story) -> Vec<String> {
    story.received().iter().map(|it| it.message.topic().as_str().into()).collect()
}

#[test]
fn a_topic_is_sent_once_and_then_named_by_an_alias_from_1_up_to_the_maximum() {
    let mut story = Story::announced("22 00 02");
    for (topic, bytes) in [
        ("aaaa", "30 0b 00 04 61×4 03 23 00 01 78"),
        ("bbbb", "30 0b 00 04 62×4 03 23 00 02 78"),
        ("cccc", "30 08 00 04 63×4 00 78"),
        ("aaaa", "30 07 00 00 03 23 00 01 78"),
        ("bbbb", "30 07 00 00 03 23 00 02 78"),
    ] {
        publish_to(&mut story, topic, 0);
        story.says(bytes);
    }
}

#[test]
fn no_alias_is_sent_to_a_server_that_allows_none() {
    for announced in ["", "22 00 00"] {
        let mut story = Story::announced(announced);
        for _ in 0..2 {
            publish_to(&mut story, "aaaa", 0);
            story.says("30 08 00 04 61×4 00 78");
        }
    }
}

#[test]
fn an_alias_that_fell_out_of_use_goes_to_a_busier_topic() {
    let mut story = Story::announced("22 00 01");
    publish_to(&mut story, "aaaa", 0);
    (0..100).for_each(|_| publish_to(&mut story, "bbbb", 0));
    publish_to(&mut story, "aaaa", 0);
    let (sent, reassigned) = (story.output(), hex("30 0b 00 04 62×4 03 23 00 01 78"));
    assert_eq!(sent.windows(reassigned.len()).filter(|it| *it == reassigned).count(), 1);
    assert!(sent.ends_with(&hex("30 07 00 00 03 23 00 01 78  30 08 00 04 61×4 00 78")));
}

#[test]
fn an_alias_never_pushes_a_packet_over_the_size_limit() {
    let mut story = Story::announced("22 00 01 27 00 00 00 0a");
    publish_to(&mut story, "aaaa", 0);
    story.says("30 08 00 04 61×4 00 78");
}

#[test]
fn a_replay_has_its_whole_topic_and_only_the_new_connections_aliases() {
    let mut story = Story::announced("22 00 01");
    publish_to(&mut story, "aaaa", 0);
    publish_to(&mut story, "aaaa", 1);
    story.output();
    for (announced, replay) in [
        ("22 00 01", "3a 0d 00 04 61×4 00 01 03 23 00 01 78"),
        ("", "3a 0a 00 04 61×4 00 01 00 78"),
    ] {
        story.cut();
        story.connect_with(true, announced);
        story.says(replay);
    }
}

#[test]
fn every_alias_up_to_the_announced_maximum_is_accepted() {
    let mut story = Story::online(with(clean(V5), |it| it.topic_alias_maximum = 300));
    let aliases =
        || (1..=300).map(|n: u16| (format!("{:02x} {:02x}", n >> 8, n & 255), 97 + n % 26));
    for (alias, letter) in aliases() {
        story.hears(&format!("30 07 00 01 {letter:02x} 03 23 {alias}"));
    }
    let named = topics(&mut story);
    aliases().for_each(|(alias, _)| story.hears(&format!("30 06 00 00 03 23 {alias}")));
    assert_eq!((named.len(), topics(&mut story)), (300, named));
}

#[test]
fn the_server_can_point_an_alias_at_another_topic() {
    let mut story = Story::online(clean(V5));
    story.hears("30 07 00 01 61 03 23 00 01  30 07 00 01 62 03 23 00 01  30 06 00 00 03 23 00 01");
    assert_eq!(topics(&mut story), ["a", "b", "b"]);
}

#[test]
fn a_repeat_that_is_not_delivered_still_sets_its_alias() {
    let mut story = Story::online(lasting(V5));
    story.hears("34 06 00 01 61 00 01 00");
    story.received();
    story.resume();
    story.hears("3c 09 00 01 61 00 01 03 23 00 01  30 06 00 00 03 23 00 01");
    assert_eq!(topics(&mut story), ["a"]);
}

#[test]
fn an_alias_of_zero_or_above_the_maximum_is_invalid() {
    for alias in ["00 00", "00 41"] {
        let mut story = Story::online(clean(V5));
        story.hears(&format!("30 07 00 01 61 03 23 {alias}"));
        story.objects("e0 02 94 00");
    }
}

#[test]
fn the_servers_aliases_end_with_their_connection() {
    let mut story = Story::online(lasting(V5));
    story.hears("30 07 00 01 61 03 23 00 01");
    story.resume();
    story.hears("30 06 00 00 03 23 00 01");
    assert_eq!(story.objects("e0 02 82 00").kind(), ErrorKind::UnknownAlias(1));
}
