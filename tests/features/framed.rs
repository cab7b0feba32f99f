use bytes::BytesMut;
use mqtt_machine::framed::{Codec, CodecError};
use mqtt_machine::packet::{Connect, Frame, Publish};
use mqtt_machine::{Decoder, Packet, Version};
use tokio_util::codec::{Decoder as _, Encoder as _};

fn connect(version: Version) -> Packet<'static> {
    Connect::new(version, "meter").unwrap().into()
}

fn publish() -> Packet<'static> {
    Publish::new("a", b"!").unwrap().into()
}

#[test]
fn both_ends_learn_the_version_from_connect() {
    for version in [Version::V3_1, Version::V3_1_1, Version::V5] {
        let [mut client, mut server] = [Decoder::detect(); 2].map(Codec::new);
        let (mut sent, mut arrived, mut frames) = (BytesMut::new(), BytesMut::new(), Vec::new());
        client.encode(connect(version), &mut sent).unwrap();
        client.encode(publish(), &mut sent).unwrap();
        for byte in sent {
            arrived.extend([byte]);
            frames.extend(server.decode(&mut arrived).unwrap());
        }
        assert!(frames.iter().map(Frame::packet).eq([connect(version), publish()]));
        assert_eq!([client.version(), server.version()], [Some(version); 2]);
        assert!(server.decode_eof(&mut arrived).unwrap().is_none());
    }
}

#[test]
fn nothing_is_written_before_the_version_is_known() {
    let mut out = BytesMut::new();
    let refusal = Codec::new(Decoder::detect()).encode(publish(), &mut out);
    assert!(matches!(refusal, Err(CodecError::UnknownVersion)) && out.is_empty());
}

#[test]
fn a_frame_goes_out_in_the_codecs_version() {
    for version in [Version::V3_1_1, Version::V5] {
        let (frame, mut out) = (Frame::new(&publish(), version).unwrap(), BytesMut::new());
        Codec::new(Decoder::new(Version::V3_1_1)).encode(frame, &mut out).unwrap();
        assert_eq!(out, b"\x30\x04\x00\x01a!"[..]);
    }
}

#[test]
fn a_stream_that_ends_inside_a_packet_is_an_error() {
    let mut buffer = BytesMut::from(&b"\xC0\x00\x30\x04\x00"[..]);
    let mut codec = Codec::new(Decoder::new(Version::V3_1_1));
    assert_eq!(codec.decode_eof(&mut buffer).unwrap().unwrap().packet(), Packet::PingReq);
    let end = codec.decode_eof(&mut buffer);
    assert!(matches!(end, Err(CodecError::CutOff { received: 3, missing: 3, .. })));
}

#[test]
fn a_claimed_length_reserves_nothing() {
    let mut buffer = BytesMut::from(&b"\x30\xFF\xFF\xFF\x7F"[..]);
    assert!(Codec::new(Decoder::new(Version::V5)).decode(&mut buffer).unwrap().is_none());
    assert_eq!(buffer.capacity(), 5);
}

#[test]
fn the_size_limit_outlasts_learning_the_version() {
    let mut codec = Codec::new(Decoder::detect().with_max_packet_size(100));
    codec.encode(connect(Version::V5), &mut BytesMut::new()).unwrap();
    assert!(matches!(codec.decode(&mut b"\x30\x7F"[..].into()), Err(CodecError::Packet(_))));
}
