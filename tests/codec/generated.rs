//! `Arbitrary`, and what holds for every packet that it makes.

use std::collections::BTreeSet;

use arbitrary::Unstructured;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;

use crate::check::*;

fn noise() -> impl Strategy<Value = Vec<u8>> {
    vec(any::<u64>(), 0..64)
        .prop_map(|words| words.into_iter().flat_map(u64::to_le_bytes).collect())
}

fn frame() -> impl Strategy<Value = Frame> {
    noise().prop_map(|bytes| Unstructured::new(&bytes).arbitrary().unwrap())
}

#[test]
fn every_packet_type_version_and_property_is_generated() {
    let (mut runner, strategy) = (TestRunner::new(seeded(1)), frame());
    let (mut kinds, mut ids) = (BTreeSet::new(), BTreeSet::new());
    for _ in 0..3000 {
        let frame = strategy.new_tree(&mut runner).unwrap().current();
        kinds.insert((frame.version(), frame.packet().packet_type()));
        ids.extend(frame.packet().properties().iter().map(|property| property.id()));
        if let Packet::Connect(Connect { will: Some(will), .. }) = frame.packet() {
            ids.extend(will.properties.iter().map(|property| property.id()));
        }
    }
    assert_eq!((kinds.len(), ids.len()), (14 + 14 + 15, 27));
}

#[test]
fn any_type_can_be_asked_for_even_with_no_input_or_the_longest_fields() {
    for input in [vec![], vec![0xFF; 70_000]] {
        for (version, number) in VERSIONS.into_iter().flat_map(|v| (1..=15).map(move |n| (v, n))) {
            let packet = PacketType::from_first_byte(number << 4).unwrap();
            let frame = Frame::arbitrary_of(&mut Unstructured::new(&input), version, packet);
            let expected = (number < 15 || version == V5).then_some((version, packet));
            assert_eq!(frame.ok().map(|f| (f.version(), f.packet().packet_type())), expected);
        }
    }
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn generated_strings_are_valid(pieces in vec("[a/+#$é\\x00-\\x09]|\\$share/", 0..40)) {
        let input = pieces.concat();
        let (text, topic, filter): (Text, TopicName, TopicFilter) =
            Unstructured::new(input.as_bytes()).arbitrary().unwrap();
        assert!(crate::reference::text(text.as_bytes()).is_ok());
        assert!(crate::reference::topic(topic.as_bytes()).is_ok());
        assert!(crate::reference::filter(filter.as_bytes(), V5).is_ok());
        check_match(filter, topic);
    }

    #[test]
    fn a_packet_round_trips_and_its_size_is_the_bytes_written(frame in frame()) {
        assert_eq!(*frame.bytes(), encode_every_way(&frame.packet(), frame.version()).unwrap());
        check_stream(Decoder::new(frame.version()), frame.bytes());
    }

    #[test]
    fn every_prefix_is_incomplete_and_never_asks_for_too_much(frame in frame()) {
        let (mut decoder, bytes) = (Decoder::new(frame.version()), frame.bytes());
        for len in 0..bytes.len() {
            assert_eq!(decode_every_way(&mut decoder, &mut &bytes[..len]), Ok(None));
            assert!(len + decoder.missing(&bytes[..len]) <= bytes.len());
        }
    }

    #[test]
    fn a_damaged_packet_gives_a_packet_or_a_full_error(frame in frame(), at: Index, byte: u8) {
        for byte in [byte, 0, 1, 0x80] {
            let mut bytes = frame.bytes().to_vec();
            *at.get_mut(&mut bytes) = byte;
            bytes.extend([byte; 100]);
            check_stream(Decoder::new(frame.version()), &bytes);
        }
    }
}

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn a_stream_gives_the_same_packets_for_every_split(noise in noise()) {
        let mut u = Unstructured::new(&noise);
        let version = u.arbitrary().unwrap();
        let mut frames = vec![Frame::arbitrary_of(&mut u, version, PacketType::Connect).unwrap()];
        frames.extend((0..3).map(|_| Frame::arbitrary_in(&mut u, version).unwrap()));
        let bytes: Vec<u8> = frames.iter().flat_map(|frame| frame.bytes().to_vec()).collect();
        let expected = (frames, None);
        for at in 0..=bytes.len() {
            assert_eq!(read_frames(Decoder::detect(), [&bytes[..at], &bytes[at..]]), expected);
        }
        assert_eq!(read_frames(Decoder::detect(), bytes.chunks(1)), expected);
    }
}
