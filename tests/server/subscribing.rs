//! Answering SUBSCRIBE and UNSUBSCRIBE.

use mqtt_machine::ReasonCode::*;
use mqtt_machine::packet::Frame;

use crate::host::*;

fn asking(connect: &str, request: &str) -> (Host, Frame) {
    let mut host = Host::serving(connect);
    host.hears(request);
    let Some(Event::Subscribe(frame) | Event::Unsubscribe(frame)) = host.poll_event() else {
        panic!("{request}")
    };
    (host, frame)
}

#[test]
fn the_answer_has_the_requests_id_and_a_result_for_each_filter_in_the_versions_words() {
    for (connect, request, results, answer) in [
        (
            V5,
            "82 0b 00 07 00 00 01 61 01 00 01 62 02",
            [GrantedQoS1, NotAuthorized],
            "90 05 00 07 00 01 87",
        ),
        (
            V3_1_1,
            "82 0a 00 07 00 01 61 01 00 01 62 02",
            [GrantedQoS1, NotAuthorized],
            "90 04 00 07 01 80",
        ),
        (
            V5,
            "a2 09 00 07 00 00 01 61 00 01 62",
            [NoSubscriptionExisted, Success],
            "b0 05 00 07 00 11 00",
        ),
        (V3_1_1, "a2 08 00 07 00 01 61 00 01 62", [NoSubscriptionExisted, Success], "b0 02 00 07"),
    ] {
        let (mut host, frame) = asking(connect, request);
        assert!(host.answer(&frame, &results[..1]).is_err());
        host.says("");
        host.answer(&frame, &results).unwrap();
        host.says(answer);
    }
}

#[test]
fn a_result_from_another_packets_table_is_an_error() {
    let (mut host, frame) = asking(V5, "82 07 00 07 00 00 01 61 01");
    assert_eq!(host.answer(&frame, &[Banned]).unwrap_err().kind(), ErrorKind::InvalidReason(0x8a));
    host.says("");
}

#[test]
fn a_refusal_that_the_version_cannot_express_closes_the_connection() {
    for (connect, request) in [(V3_1, "82 06 00 07 00 01 61 01"), (V3_1_1, "a2 05 00 07 00 01 61")]
    {
        let (mut host, frame) = asking(connect, request);
        host.answer(&frame, &[NotAuthorized]).unwrap();
        assert_eq!(host.ends(""), CloseCause::Refused(NotAuthorized));
        assert!(host.answer(&frame, &[Success]).is_err());
    }
}

#[test]
fn a_5_0_client_that_uses_a_feature_announced_as_off_is_disconnected() {
    let plain = config(|it| {
        let it = &mut it.limits;
        (it.wildcards, it.shared_subscriptions, it.subscription_ids) = (false, false, false);
    });
    for (subscribe, reason) in [
        ("82 07 00 01 00 00 01 23 00", "a2"),
        ("82 09 00 01 02 0b 01 00 01 74 00", "a1"),
        ("82 10 00 01 00 00 0a 24 73 68 61 72 65 2f 67 2f 74 00", "9e"),
    ] {
        let mut host = Host::serving_with(plain.clone(), V5);
        host.hears(subscribe);
        host.objects(&format!("e0 02 {reason} 00"));
    }
}
