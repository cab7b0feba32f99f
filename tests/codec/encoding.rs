//! Output buffers. Every packet in the other modules also goes through `encode_every_way`.

use bytes::{BufMut, BytesMut};

use crate::check::*;

#[test]
fn a_buffer_that_is_too_small_is_left_untouched() {
    let packet = Packet::from(publish_at(1, 1, b"payload"));
    for len in 0..15 {
        let mut buffer = vec![0xA5; len];
        assert_eq!(packet.encode(V5, &mut buffer).unwrap_err().kind(), BufferTooSmall(15));
        assert_eq!(
            packet.encode_to(V5, &mut &mut buffer[..]).unwrap_err().kind(),
            BufferTooSmall(15)
        );
        assert_eq!(buffer, vec![0xA5; len]);
    }
}

#[test]
fn fields_of_every_size_are_copied_whole_with_nothing_past_the_returned_length() {
    // Bytes that differ from their neighbours, so that a misplaced copy shows.
    let name: String = ('0'..='z').cycle().take(300).collect();
    let payload: Vec<u8> = (0..=250).cycle().take(300).collect();
    for len in 0..300 {
        encode_every_way(&connect(V3_1_1, &name[..len]).into(), V3_1_1).unwrap();
        for (topic_len, payload_len) in [(1 + len, 0), (1 + len, len % 9), (1, len), (17, len)] {
            for (version, qos) in [(V3_1_1, QoS::AtMostOnce), (V5, QoS::AtLeastOnce)] {
                let delivery = Delivery::new(qos, id(0x0102));
                let packet =
                    Publish { delivery, ..publish(&name[..topic_len], &payload[..payload_len]) };
                encode_every_way(&packet.into(), version).unwrap();
            }
        }
    }
}

#[test]
fn a_packet_may_span_the_chunks_of_a_buffer() {
    let (packet, bytes) = (Packet::from(publish("a/b", b"ok")), hex("30 07 00 03 61 2f 62 6f 6b"));
    for at in 0..=bytes.len() {
        let mut buffer = vec![0; bytes.len()];
        let (front, back) = buffer.split_at_mut(at);
        assert_eq!(packet.encode_to(V3_1_1, &mut front.chain_mut(back)), Ok(bytes.len()));
        assert_eq!(buffer, bytes);
    }
}

#[test]
fn a_vectored_encode_leaves_the_payload_uncopied() {
    let (payload, mut head) = (vec![7; 65_536], [0; 8]);
    let packet = Packet::from(publish("t", &payload));
    let tail = packet.encode_vectored(V5, &mut &mut head[..]).unwrap();
    assert!(std::ptr::eq(tail, &payload[..]));
    assert_eq!(head[..], hex("30 84 80 04 00 01 74 00"));
    assert_eq!(
        packet.encode_vectored(V5, &mut &mut head[1..]).unwrap_err().kind(),
        BufferTooSmall(8)
    );
}

#[test]
fn a_vectored_encode_writes_any_other_packet_whole() {
    let mut head = BytesMut::new();
    assert_eq!(Packet::PingReq.encode_vectored(V5, &mut head).map(<[u8]>::len), Ok(0));
    assert_eq!(head, hex("c0 00"));
}

#[test]
fn the_largest_packet_is_written_and_one_byte_more_is_refused() {
    // Zeroed pages that are never touched cost nothing.
    let payload = vec![0; 268_435_453];
    let mut head = Vec::new();
    let largest = Packet::from(publish("t", &payload[1..]));
    assert_eq!(largest.encoded_len(V3_1_1), Ok(MAX_PACKET_SIZE as usize));
    largest.encode_vectored(V3_1_1, &mut head).unwrap();
    let error = Packet::from(publish("t", &payload)).encode_vectored(V3_1_1, &mut head).err();
    assert_eq!(
        error.map(|error| error.kind()),
        Some(PacketTooLarge { size: 268_435_461, limit: 268_435_460 })
    );
    assert_eq!(head, hex("30 ff ff ff 7f 00 01 74"));
}

#[test]
fn auth_and_disconnect_reasons_need_5_0() {
    for version in [V3_1, V3_1_1] {
        let auth = Auth { reason: ReasonCode::Success, properties: Properties::EMPTY };
        assert_eq!(
            encode_every_way(&auth.into(), version).unwrap_err().kind(),
            NotInVersion(version)
        );
        let with_will = Disconnect::new(ReasonCode::DisconnectWithWill);
        unwritable(version, with_will, InvalidReason(0x04), Field::Reason);
    }
}

#[test]
fn a_decoded_list_is_checked_again_for_another_version() {
    let no_local = decode(V5, &hex("82 0b 00 01 00 00 01 61 00 00 01 62 04")).unwrap();
    unwritable(V3_1_1, no_local, NotInVersion(V3_1_1), Field::Options);
    let refusal = decode(V5, &hex("90 05 00 01 00 00 87")).unwrap();
    unwritable(V3_1_1, refusal, InvalidReason(0x87), Field::Reason);
}
