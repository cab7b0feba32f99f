//! What holds of the codec for any input. The property tests and the fuzz targets both run these.

use bytes::BytesMut;
use mqtt_machine::packet::Frame;
use mqtt_machine::wire::{Text, VarInt};
use mqtt_machine::{Decoder, Error, ErrorKind, Packet, TopicFilter, TopicName, Version};

use super::reference::{self, Flaw};

pub const VERSIONS: [Version; 3] = [Version::V3_1, Version::V3_1_1, Version::V5];

/// A first byte, the remaining length, and a body.
pub fn framed(first: u8, body: &[u8]) -> Vec<u8> {
    [&[first], VarInt::new(body.len() as u32).unwrap().encode(&mut [0; 4]), body].concat()
}

/// A text or binary field.
pub fn prefixed(bytes: &[u8]) -> Vec<u8> {
    [&u16::try_from(bytes.len()).unwrap().to_be_bytes(), bytes].concat()
}

/// Every way to encode gives the same bytes and touches no others, or the same error and writes
/// nothing. The bytes decode to an equal packet.
pub fn encode_every_way(packet: &Packet<'_>, version: Version) -> Result<Vec<u8>, Error> {
    const FILL: u8 = 0xA5;
    let size = packet.encoded_len(version);
    let len = size.unwrap_or(0);
    let (mut roomy, mut appended, mut head) = (vec![FILL; len + 160], vec![FILL], vec![FILL]);
    assert_eq!(packet.encode(version, &mut roomy), size);
    assert_eq!(packet.encode_to(version, &mut appended), size);
    let tail = packet.encode_vectored(version, &mut head);
    assert_eq!(tail.err(), size.err());

    let (bytes, beyond) = roomy.split_at(len);
    assert_eq!(beyond, [FILL; 160], "written past the end");
    assert_eq!(appended, [&[FILL], bytes].concat());
    assert_eq!(appended, [&head, tail.unwrap_or_default()].concat());
    let frame = Frame::new(packet, version);
    assert_eq!(frame.as_ref().map(|frame| &frame.bytes()[..]), size.as_ref().map(|_| bytes));
    size?;

    let mut exact = vec![FILL; len];
    let refusal = packet.encode(version, &mut exact[1..]).unwrap_err();
    assert_eq!(refusal.kind(), ErrorKind::BufferTooSmall(len as u32));
    assert_eq!(exact, vec![FILL; len], "written in spite of an error");
    assert_eq!(packet.encode(version, &mut exact), Ok(len));
    assert_eq!(exact, bytes);

    let mut input = bytes;
    assert_eq!(Decoder::new(version).decode(&mut input), Ok(Some(*packet)));
    assert!(input.is_empty());
    Ok(exact)
}

/// Every way to decode gives the same answer, and only a whole packet consumes input.
pub fn decode_every_way<'a>(
    decoder: &mut Decoder,
    input: &mut &'a [u8],
) -> Result<Option<Packet<'a>>, Error> {
    let (before, bytes) = (*decoder, *input);
    let result = decoder.decode(input);
    let len = bytes.len() - input.len();
    assert_eq!(before.missing(bytes) > 0, result == Ok(None));

    let (mut annotating, mut rest, mut covered) = (before, bytes, 0);
    let annotated = annotating.decode_annotated(&mut rest, |annotation| {
        assert_eq!(annotation.offset, covered, "a gap or an overlap at {annotation:?}");
        covered += annotation.len;
    });
    assert_eq!((annotated, annotating, rest), (result, *decoder, *input));
    assert!(covered <= bytes.len());

    let (mut framing, mut buffer) = (before, BytesMut::from(bytes));
    let frame = framing.decode_frame(&mut buffer);
    let lent = frame.as_ref().map(|frame| frame.as_ref().map(Frame::packet));
    assert_eq!((lent.map_err(|error| *error), framing, &buffer[..]), (result, *decoder, *input));

    if let Ok(Some(packet)) = result {
        assert_eq!(covered, len, "annotations must cover the packet");
        assert_eq!({ before }.decode(&mut &bytes[..len]), result, "later bytes mattered");
        assert!(!packet.to_string().contains(char::is_control));
    } else {
        assert_eq!((len, *decoder), (0, before));
    }
    if let Err(error) = result {
        assert!(error.field().is_some() && error.reason_code().is_failure(), "{error}");
        assert!(error.offset().is_some_and(|offset| offset <= bytes.len()), "{error}");
        let is_limit = matches!(error.kind(), ErrorKind::PacketTooLarge { .. });
        assert!(error.rule().is_some() || is_limit, "{error}");
    }
    result
}

/// Whatever decodes also encodes, and survives any other version that takes it.
pub fn check_stream(mut decoder: Decoder, mut input: &[u8]) {
    while let Ok(Some(packet)) = decode_every_way(&mut decoder, &mut input) {
        for version in VERSIONS {
            let encoded = encode_every_way(&packet, version);
            assert!(encoded.is_ok() || decoder.version() != Some(version), "{encoded:?}");
        }
    }
}

/// The frames in a series of reads, and the error that ends them.
pub fn read_frames<'a>(
    mut decoder: Decoder,
    reads: impl IntoIterator<Item = &'a [u8]>,
) -> (Vec<Frame>, Option<Error>) {
    let (mut frames, mut buffer) = (Vec::new(), BytesMut::new());
    for read in reads {
        buffer.extend_from_slice(read);
        while let Some(frame) = decoder.decode_frame(&mut buffer).transpose() {
            match frame {
                Ok(frame) => frames.push(frame),
                Err(error) => return (frames, Some(error)),
            }
        }
    }
    (frames, None)
}

/// The constructors and the decoder judge `bytes` as the reference does, as text, as a topic and
/// as a filter, when `following` comes after the packet in the buffer.
pub fn check_string(bytes: &[u8], following: &[u8]) {
    let field = prefixed(bytes);
    let judge = |version, first, before: &[u8], after: &[u8], expected: Result<&str, Flaw>| {
        let packet = framed(first, &[before, &field, after].concat());
        let start = packet.len() - after.len() - bytes.len();
        let found = Decoder::new(version).decode(&mut &[&packet, following].concat()[..]).map(drop);
        let expected = expected.map(drop).map_err(|(kind, at)| match kind {
            // With no content, it is the length that is at fault.
            ErrorKind::Empty => (kind, Some(start - 2)),
            _ => (kind, Some(start + at)),
        });
        let found = found.map_err(|error| (error.kind(), error.offset()));
        assert_eq!(found, expected, "{bytes:02x?} in {first:#04x}, {version}");
    };
    let (text, topic) = (reference::text(bytes), reference::topic(bytes));
    let filter = reference::filter(bytes, Version::V5);
    judge(Version::V3_1_1, 0x10, b"\0\x04MQTT\x04\x02\0\0", b"", text);
    judge(Version::V3_1_1, 0x30, b"", b"", topic);
    judge(Version::V5, 0x32, b"", b"\0\x01\0#", topic);
    judge(Version::V5, 0x82, b"\0\x01\0", b"\0", filter);
    judge(Version::V3_1_1, 0xA2, b"\0\x01", b"", reference::filter(bytes, Version::V3_1_1));

    if let Ok(string) = str::from_utf8(bytes) {
        let flaw = |error: Error| (error.kind(), error.offset().unwrap_or(0));
        assert_eq!(Text::new(string).map(Text::as_str).map_err(flaw), text);
        assert_eq!(TopicName::new(string).map(TopicName::as_str).map_err(flaw), topic);
        assert_eq!(TopicFilter::new(string).map(TopicFilter::as_str).map_err(flaw), filter);
    }
}

/// The matcher, and the splitting into levels, agree with the reference.
pub fn check_match(filter: TopicFilter<'_>, topic: TopicName<'_>) {
    let expected = reference::matches(filter.as_str(), topic.as_str());
    assert_eq!(filter.matches(topic), expected, "{filter:?} on {topic:?}");
    assert!(topic.levels().map(Text::as_str).eq(topic.as_str().split('/')));
    assert!(filter.levels().map(Text::as_str).eq(filter.as_str().split('/')));
    assert_eq!(filter.has_wildcards(), filter.as_str().contains(['+', '#']));
}
