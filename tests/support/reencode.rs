//! The round trip that recorded traffic must survive.

use mqtt_machine::Decoder;
use mqtt_machine::wire::PacketType;

/// Asserts that every packet of `stream` decodes and re-encodes to an equal packet, and lists them.
pub(crate) fn reencode(name: &str, mut decoder: Decoder, mut stream: &[u8]) -> Vec<PacketType> {
    let mut types = Vec::new();
    while let Some(packet) = decoder.decode(&mut stream).unwrap_or_else(|e| panic!("{name}: {e}")) {
        let mut bytes = Vec::new();
        packet
            .encode_to(decoder.version().unwrap(), &mut bytes)
            .unwrap_or_else(|error| panic!("{name}: {error}"));
        let mut unread = &bytes[..];
        assert_eq!(decoder.decode(&mut unread), Ok(Some(packet)), "{name}");
        assert!(unread.is_empty(), "{name}: bytes follow the re-encoded {packet}");
        types.push(packet.packet_type());
    }
    assert!(stream.is_empty(), "{name} is cut off");
    types
}
