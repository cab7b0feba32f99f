//! A host cannot make its connection break a rule.

use mqtt_machine::packet::{Disconnect, Property};

use crate::host::*;

fn only(property: Property<'_>) -> PropertiesBuf<Vec<u8>> {
    let mut properties = PropertiesBuf::new(Vec::new());
    properties.push(property).unwrap();
    properties
}

#[test]
fn a_refusal_has_no_method_or_response_information_that_was_not_asked_for() {
    let text = "m".try_into().unwrap();
    for unasked in [Property::AuthenticationMethod(text), Property::ResponseInformation(text)] {
        let (mut host, properties) = (Host::asked(Config::default(), V5), only(unasked));
        let (reason, properties) = (ReasonCode::NotAuthorized, properties.as_properties());
        host.close(Instant::ZERO, Disconnect { reason, properties });
        host.ends("20 03 00 87 00");
    }
}

#[test]
fn connack_announces_no_limit_but_those_that_are_enforced() {
    let plain = config(|it| {
        it.limits = mqtt_machine::session::Limits::NONE;
        it.limits.topic_alias_maximum = 0;
    });
    let mut host = Host::asked(plain, V5);
    for limit in [
        Property::ReceiveMaximum(1.try_into().unwrap()),
        Property::MaximumPacketSize(99.try_into().unwrap()),
        Property::TopicAliasMaximum(9),
        Property::MaximumQoS(QoS::AtMostOnce),
        Property::RetainAvailable(false),
        Property::WildcardsAvailable(false),
        Property::SharedSubscriptionsAvailable(false),
        Property::SubscriptionIdsAvailable(false),
    ] {
        let refusal = host.accept(Instant::ZERO, only(limit).as_properties());
        assert_eq!(refusal.map_err(|it| it.kind()), Err(ErrorKind::MisplacedProperty), "{limit:?}");
    }
    host.admit();
    host.says("20 03 00 00 00");
}

#[test]
fn connack_has_no_reason_string_or_user_property_that_would_not_fit() {
    let text = "welcome".try_into().unwrap();
    for extra in [Property::ReasonString(text), Property::User(text, text)] {
        let mut host = Host::asked(Config::default(), &v5_with("27 00 00 00 10"));
        let refusal = host.accept(Instant::ZERO, only(extra).as_properties()).unwrap_err();
        assert!(matches!(refusal.kind(), ErrorKind::PacketTooLarge { limit: 16, .. }));
        host.admit();
        assert_eq!(host.output().len(), 16);
    }
}

#[test]
fn a_filter_that_the_limits_rule_out_cannot_be_granted_to_an_older_client() {
    let plain = config(|it| (it.limits.wildcards, it.limits.shared_subscriptions) = (false, false));
    for (subscribe, kind) in [
        ("82 06 00 01 00 01 23 00", ErrorKind::WildcardsNotSupported),
        (
            "82 0f 00 01 00 0a 24 73 68 61 72 65 2f 67 2f 74 00",
            ErrorKind::SharedSubscriptionsNotSupported,
        ),
    ] {
        let mut host = Host::serving_with(plain.clone(), V3_1_1);
        host.hears(subscribe);
        let Some(Event::Subscribe(request)) = host.poll_event() else { panic!("{subscribe}") };
        let granted = host.answer(&request, &[ReasonCode::Success]);
        assert_eq!(granted.map_err(|it| it.kind()), Err(kind));
        host.answer(&request, &[ReasonCode::UnspecifiedError]).unwrap();
        host.says("90 03 00 01 80");
    }
}

#[test]
fn a_hosts_mistake_cites_the_rule_that_it_would_break() {
    let mut host = Host::asked(Config::default(), "10 0d 00 04 4d 51 54 54 05 00 00 3c 00 00 00");
    let without_id = host.accept(Instant::ZERO, Properties::EMPTY).unwrap_err();
    assert_eq!(without_id.rule(), Some("MQTT-3.2.2-16"));
    assert_eq!(host.challenge(b"").unwrap_err().rule(), Some("§4.12"));
}
