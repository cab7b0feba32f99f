use mqtt_machine::packet::{Connect, PropertiesBuf, Publish};
use mqtt_machine::wire::{PacketId, Secret};
use mqtt_machine::{Decoder, Packet, Version};

/// The bytes that would go to the probe.
fn logged(value: impl defmt::Format) -> Vec<u8> {
    defmt::export::fetch_bytes();
    defmt::export::fmt(&value);
    defmt::export::fetch_bytes()
}

fn text(value: impl defmt::Format) -> String {
    String::from_utf8_lossy(&logged(value)).into()
}

#[test]
fn secrets_never_reach_the_log() {
    let mut properties = PropertiesBuf::new([0; 64]);
    properties.authentication_method("SCRAM").unwrap().authentication_data(b"hunter3").unwrap();
    let connect = Connect {
        password: Some(Secret::new(b"hunter2").unwrap()),
        properties: properties.as_properties(),
        ..Connect::new(Version::V5, "meter").unwrap()
    };
    for log in [text(connect), text(Packet::from(connect))] {
        assert!(log.contains("meter") && !log.contains("hunter"), "{log}");
    }
    assert!(text(connect.password).contains("<hidden>"));
}

#[test]
fn a_peers_text_is_escaped() {
    let publish = Publish::new("a\n\u{1b}[2J", b"").unwrap();
    for log in [text(publish), text(Packet::from(publish)), text(publish.topic)] {
        assert!(log.contains(r"a\n\u{1b}[2J"), "{log}");
    }
}

#[test]
fn an_error_names_its_rule() {
    let error = Decoder::new(Version::V3_1_1).decode(&mut &b"\x30\x05\x00\x03a+b"[..]).unwrap_err();
    assert!(text(error).contains("[MQTT-3.3.2-2]"));
}

#[test]
fn a_number_goes_as_its_bytes() {
    let log = logged(PacketId::new(0x1234).unwrap());
    assert!(log.windows(2).any(|pair| pair == [0x34, 0x12]), "{log:?}");
}
