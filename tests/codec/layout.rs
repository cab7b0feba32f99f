//! Packets built from random values, against bytes laid out by a second, plain encoder.
//!
//! A round trip alone would miss a mistake that the encoder and the decoder share.

use proptest::collection::vec;
use proptest::prelude::*;

use crate::check::*;

fn varint(value: usize) -> Vec<u8> {
    match value {
        0..128 => vec![value as u8],
        _ => [vec![(value % 128 + 128) as u8], varint(value / 128)].concat(),
    }
}

/// User properties, if the version has any, and their bytes from the property length on.
fn user_properties(version: Version, pairs: &[(String, String)]) -> (Properties<'static>, Vec<u8>) {
    if version != V5 {
        return (Properties::EMPTY, Vec::new());
    }
    let built =
        properties(|p| pairs.iter().try_fold(p, |p, (name, value)| p.user_property(name, value)));
    let laid_out = pairs.iter().flat_map(|(name, value)| {
        [vec![0x26], prefixed(name.as_bytes()), prefixed(value.as_bytes())]
    });
    let bytes: Vec<u8> = laid_out.flatten().collect();
    (built, [varint(bytes.len()), bytes].concat())
}

#[track_caller]
fn laid_out(version: Version, packet: Packet<'_>, first: u8, fields: &[&[u8]]) {
    let body = fields.concat();
    let bytes = [vec![first], varint(body.len()), body].concat();
    assert_eq!(encode_every_way(&packet, version), Ok(bytes));
}

fn version() -> impl Strategy<Value = Version> {
    prop::sample::select(&VERSIONS[..])
}

fn word() -> impl Strategy<Value = String> {
    let character = prop::sample::select(&['a', 'b', 'c', 'x', 'y', 'z', '0', '/', 'é', '😀'][..]);
    vec(character, 1..60).prop_map(String::from_iter)
}

fn pairs() -> impl Strategy<Value = Vec<(String, String)>> {
    vec((word(), word()), 0..3)
}

proptest! {
    #![proptest_config(seeded(128))]

    #[test]
    fn a_variable_byte_integer_is_seven_bits_a_byte_lowest_first(bits in 0..1u32 << 28, shift in 0..28) {
        let value = VarInt::new(bits >> shift).unwrap();
        let bytes = varint(value.get() as usize);
        assert_eq!((value.encode(&mut [0; 4]), value.encoded_len()), (&bytes[..], bytes.len()));
        assert_eq!(VarInt::decode(&bytes), Ok(Some((value, bytes.len()))));
    }

    #[test]
    fn publish_is_topic_id_properties_payload(
        (version, name, pairs) in (version(), word(), pairs()),
        (qos, number, dup, retain) in (0..3u8, 1..=u16::MAX, any::<bool>(), any::<bool>()),
        payload in vec(any::<u8>(), 0..150),
    ) {
        let (properties, block) = user_properties(version, &pairs);
        let delivery = Delivery::new(qos.try_into().unwrap(), id(number)).with_dup(dup);
        let packet = Publish { delivery, retain, properties, ..publish(&name, &payload) };
        let first = 0x30 + 8 * u8::from(dup && qos > 0) + 2 * qos + u8::from(retain);
        let number = &number.to_be_bytes()[..if qos > 0 { 2 } else { 0 }];
        laid_out(version, packet.into(), first, &[&prefixed(name.as_bytes()), number, &block, &payload]);
    }

    #[test]
    fn connect_is_client_id_will_user_name_password(
        (version, keep_alive, own, wills) in (version(), any::<u16>(), pairs(), pairs()),
        words in prop::array::uniform5(word()),
    ) {
        let ((properties, block), (will_properties, will_block)) =
            (user_properties(version, &own), user_properties(version, &wills));
        let will = Will::new(&words[1], words[2].as_bytes()).unwrap();
        let packet = Connect {
            keep_alive,
            properties,
            will: Some(Will { properties: will_properties, ..will }),
            user_name: Some(text(&words[3])),
            password: Secret::new(words[4].as_bytes()).ok(),
            ..connect(version, &words[0])
        };
        let name = prefixed(if version == V3_1 { b"MQIsdp" } else { b"MQTT" });
        let head = [&name[..], &[version.level(), 0xC6], &keep_alive.to_be_bytes(), &block].concat();
        let fields = words.each_ref().map(|word| prefixed(word.as_bytes()));
        laid_out(version, packet.into(), 0x10, &[&head, &fields[0], &will_block, &fields[1..].concat()]);
    }

    #[test]
    fn requests_are_id_properties_filters(
        (version, number, pairs) in (version(), 1..=u16::MAX, pairs()),
        wanted in vec((word(), 0..3u8), 1..5),
    ) {
        let (properties, block) = user_properties(version, &pairs);
        let (mut subscriptions, mut filters, mut with_qos, mut bare) = (vec![], vec![], vec![], vec![]);
        for (name, qos) in &wanted {
            subscriptions.push(Subscription::new(name, QoS::try_from(*qos).unwrap()).unwrap());
            with_qos.extend([prefixed(name.as_bytes()), vec![*qos]].concat());
            filters.push(filter(name));
            bare.extend(prefixed(name.as_bytes()));
        }
        let subscribe = Subscribe { properties, ..Subscribe::new(id(number), &subscriptions) };
        laid_out(version, subscribe.into(), 0x82, &[&number.to_be_bytes(), &block, &with_qos]);
        let unsubscribe = Unsubscribe { properties, ..Unsubscribe::new(id(number), &filters) };
        laid_out(version, unsubscribe.into(), 0xA2, &[&number.to_be_bytes(), &block, &bare]);
    }
}
