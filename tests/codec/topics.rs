//! Topic names, filters and matching.

use crate::check::*;

/// The filter is refused when built, and in a SUBSCRIBE under each of `rules`.
#[track_caller]
fn filter_refused(filter: &str, kind: ErrorKind, at: usize, rules: &[(Version, &str)]) {
    let error = TopicFilter::new(filter).unwrap_err();
    assert_eq!((error.kind(), error.offset()), (kind, Some(at)), "{filter}");
    for &(version, rule) in rules {
        let head = hex(if version == V5 { "00 01 00" } else { "00 01" });
        let bytes = framed(0x82, &[&head[..], &prefixed(filter.as_bytes()), &[0]].concat());
        let expected = (kind, Field::Filter, 4 + head.len() + at, rule, PROTOCOL_ERROR);
        assert_eq!(decode(version, &bytes).map_err(fault), Err(expected));
    }
}

#[track_caller]
fn matching(pattern: &str, hits: &[&str], misses: &[&str]) {
    for name in hits.iter().chain(misses) {
        assert_eq!(
            filter(pattern).matches(topic(name)),
            hits.contains(name),
            "{pattern} on {name}"
        );
    }
}

#[test]
fn a_topic_name_has_no_wildcards() {
    for (name, at) in [("#", 0), ("a/+", 2), ("é#", 2)] {
        let expected = (WildcardInTopic, Field::Topic, at, "MQTT-4.7.0-1", PROTOCOL_ERROR);
        assert_eq!(TopicName::new(name).map_err(fault), Err(expected));
    }
}

#[test]
fn topics_and_filters_are_never_empty() {
    assert_eq!(TopicName::new("").unwrap_err().rule(), Some("MQTT-4.7.3-1"));
    assert_eq!(TopicFilter::new("").unwrap_err().rule(), Some("MQTT-4.7.3-1"));
    let empty = |at| (Empty, Field::Filter, at, "MQTT-4.7.3-1", PROTOCOL_ERROR);
    refused(V3_1_1, "82 05 00 01 00 00 00", empty(4));
    refused(V5, "a2 05 00 01 00 00 00", empty(5));
}

#[test]
fn a_hash_is_the_whole_last_level() {
    for (filter, at) in [("a#", 1), ("#a", 0), ("#/", 0), ("a/#/b", 2), ("##", 0)] {
        filter_refused(
            filter,
            MisplacedHash,
            at,
            &[(V3_1_1, "MQTT-4.7.1-2"), (V5, "MQTT-4.7.1-1")],
        );
    }
}

#[test]
fn a_plus_is_a_whole_level() {
    for (filter, at) in [("a+", 1), ("+a", 0), ("++", 0), ("+/+/b+", 5), ("+#", 0)] {
        filter_refused(
            filter,
            MisplacedPlus,
            at,
            &[(V3_1_1, "MQTT-4.7.1-3"), (V5, "MQTT-4.7.1-2")],
        );
    }
}

#[test]
fn a_share_name_is_never_empty() {
    for filter in ["$share/", "$share//a"] {
        filter_refused(filter, EmptyShareName, 7, &[(V5, "MQTT-4.8.2-1")]);
    }
}

#[test]
fn a_share_name_has_no_wildcard_and_is_followed_by_a_filter() {
    for (filter, at) in [("$share/g", 8), ("$share/g/", 8), ("$share/+/a", 7), ("$share/g#/a", 8)] {
        filter_refused(filter, InvalidShare, at, &[(V5, "MQTT-4.8.2-2")]);
    }
}

#[test]
fn a_shared_filter_splits_into_group_and_filter() {
    for (whole, group, rest) in [
        ("$share/g/a/+", Some("g"), "a/+"),
        ("$share/g//", Some("g"), "/"),
        ("$share", None, "$share"),
        ("$SHARE/g/a", None, "$SHARE/g/a"),
    ] {
        assert_eq!(
            (filter(whole).share_name(), filter(whole).unshared()),
            (group.map(text), filter(rest))
        );
    }
    matching("$share/g/a/+", &["a/b"], &["a", "$share/g/a/b"]);
}

#[test]
fn a_hash_matches_its_parent_and_everything_below() {
    matching("a/#", &["a", "a/", "a/b", "a/b/c"], &["ab", "b/a", "/a"]);
    matching("#", &["a", "/", "a/$b"], &[]);
}

#[test]
fn a_plus_matches_one_level_even_an_empty_one() {
    matching("a/+", &["a/b", "a/", "a/$b"], &["a", "a/b/c"]);
    matching("+", &["a"], &["/a", "a/"]);
    matching("+/+", &["/a", "/"], &["a"]);
}

#[test]
fn a_leading_wildcard_does_not_match_a_dollar_topic() {
    for pattern in ["#", "+/x", "+/#", "$share/g/#"] {
        matching(pattern, &["s/x"], &["$s/x"]);
    }
    matching("$s/#", &["$s/x", "$s"], &["s/x"]);
}

#[test]
fn matching_normalises_nothing() {
    matching("é/a", &["é/a"], &["e\u{301}/a", "É/a", "é/a ", "é/a/", "/é/a", "é//a"]);
}

/// Every string of one to `longest` of these pieces.
fn words(pieces: &[&str], longest: usize) -> Vec<String> {
    let mut words = vec![String::new()];
    for _ in 0..longest {
        let longer =
            words.iter().flat_map(|word| pieces.iter().map(move |piece| format!("{word}{piece}")));
        words = [String::new()].into_iter().chain(longer).collect();
    }
    words.split_off(1)
}

#[test]
fn every_short_filter_is_judged_as_the_reference_does() {
    for word in words(&["a", "/", "+", "#", "$share/"], 4) {
        check_string(word.as_bytes(), &[b'/'; 96]);
    }
}

#[test]
fn every_short_filter_matches_as_the_reference_does() {
    let topics = words(&["a", "$", "/", "longer-than-one-chunk/"], 3);
    for word in words(&["a", "$", "/", "+", "#", "$share/g/", "longer-than-one-chunk/"], 3) {
        if let Ok(filter) = TopicFilter::new(&word) {
            topics.iter().for_each(|name| check_match(filter, topic(name)));
        }
    }
}
