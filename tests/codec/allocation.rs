//! The codec needs no allocator.

use std::hint::black_box;

use bytes::BytesMut;

use crate::check::*;

#[track_caller]
fn never_allocates(run: impl FnOnce()) {
    assert_eq!(allocation_counter::measure(run).count_total, 0);
}

#[test]
fn the_counter_sees_an_allocation() {
    assert_eq!(allocation_counter::measure(|| drop(black_box(vec![1]))).count_total, 1);
}

#[test]
fn decoding_reading_and_encoding_allocate_nothing() {
    let mut buffer = [0; 512];
    for vector in crate::vectors::all() {
        never_allocates(|| {
            if let Ok(Some(packet)) = Decoder::new(vector.version).decode(&mut &vector.bytes[..]) {
                black_box(packet.properties().iter().count());
                packet.encode(vector.version, &mut buffer).unwrap();
            }
        });
    }
}

#[test]
fn building_and_matching_allocate_nothing() {
    never_allocates(|| {
        let mut block = PropertiesBuf::new([0; 32]);
        let properties =
            block.content_type("é").unwrap().user_property("k", "v").unwrap().as_properties();
        let packet = Packet::from(Publish { properties, ..publish("a/b", b"x") });
        assert_eq!(packet.encode(V5, &mut [0; 64]), Ok(21));
        assert!(filter("$share/g/+/#").matches(topic("a/b")));
    });
}

#[test]
fn a_claimed_length_allocates_nothing() {
    let mut buffer = BytesMut::from(&hex("30 ff ff ff 7f 00 01 74")[..]);
    never_allocates(|| assert_eq!(Decoder::new(V5).decode_frame(&mut buffer), Ok(None)));
}
