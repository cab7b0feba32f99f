//! What a field says, in words.

use mqtt_machine::wire::{Annotation, Field, PacketType, PropertyId, Value};
use mqtt_machine::{Packet, ReasonCode, Version};

use crate::reading::Reading;

/// How many characters of a text or payload are shown.
const SHOWN_CHARACTERS: usize = 64;

pub(crate) fn spaced_hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02X}")).collect::<Vec<_>>().join(" ")
}

pub(crate) fn describe(reading: &Reading<'_>, annotation: &Annotation<'_>) -> String {
    let (field, bytes) = (annotation.field, reading.bytes_of(annotation));
    match annotation.value {
        Value::Length(len) => length(field, len, bytes),
        Value::Number(number) if field == Field::FirstByte => first_byte(number as u8),
        Value::Number(value) => format!("{field}: {}", number(reading, field, value, bytes)),
        Value::Reason(reason) => format!("{field}: {}", reason_code(reading, reason, bytes[0])),
        Value::Text(text) if !bytes.is_ascii() => {
            let (text, len) = (text.as_str(), bytes.len());
            format!("{field}: {} ({} characters in {len} bytes)", quote(text), text.chars().count())
        }
        _ => format!("{field}: {}", content(bytes)),
    }
}

/// Bytes as escaped text if they are text, and abridged.
pub(crate) fn content(bytes: &[u8]) -> String {
    match str::from_utf8(bytes) {
        Ok(text) => quote(text),
        Err(_) => {
            let shown = &bytes[..bytes.len().min(SHOWN_CHARACTERS / 4)];
            let more = if shown.len() < bytes.len() { "..." } else { "" };
            format!("b\"{}\"{more} ({} bytes)", shown.escape_ascii(), bytes.len())
        }
    }
}

fn quote(text: &str) -> String {
    match text.char_indices().nth(SHOWN_CHARACTERS) {
        Some((end, _)) => format!("{:?}... ({} bytes)", &text[..end], text.len()),
        None => format!("{text:?}"),
    }
}

fn length(field: Field, len: usize, bytes: &[u8]) -> String {
    match (field, bytes) {
        (Field::RemainingLength, [_, .., 0]) => {
            format!("{field}: {len} (padded as if of fixed width, which 5.0 forbids)")
        }
        (Field::RemainingLength | Field::PropertyLength, _) => format!("{field}: {len}"),
        _ => format!("{field} length: {len}"),
    }
}

fn first_byte(byte: u8) -> String {
    match PacketType::from_first_byte(byte) {
        Some(PacketType::Publish) => {
            let qos = format!("PUBLISH, QoS {}", byte >> 1 & 3);
            list(&[(true, &qos), (byte & 8 != 0, "DUP"), (byte & 1 != 0, "retain")])
        }
        Some(packet) => format!("{packet}, flags {:04b}", byte & 0x0F),
        None => format!("packet type {}, flags {:04b}", byte >> 4, byte & 0x0F),
    }
}

fn number(reading: &Reading<'_>, field: Field, value: u32, bytes: &[u8]) -> String {
    let bit = |index: u32| value >> index & 1 != 0;
    match field {
        Field::ProtocolLevel => match Version::from_level(value as u8 & 0x7F) {
            Some(version) => list(&[(true, &format!("MQTT {version}")), (bit(7), "bridge")]),
            None => value.to_string(),
        },
        Field::ConnectFlags => list(&[
            (bit(7), "user name"),
            (bit(6), "password"),
            (bit(2), "will"),
            (bit(2) || bit(3) || bit(4), &format!("will QoS {}", value >> 3 & 3)),
            (bit(5), "will retain"),
            (bit(1), "clean start"),
            (bit(0), "reserved bit"),
        ]),
        Field::ConnAckFlags => list(&[(bit(0), "session present"), (value > 1, "reserved bits")]),
        Field::Options => list(&[
            (true, &format!("maximum QoS {}", value & 3)),
            (bit(2), "no local"),
            (bit(3), "retain as published"),
            (bit(4) || bit(5), &format!("retain handling {}", value >> 4 & 3)),
            (bit(6) || bit(7), "reserved bits"),
        ]),
        Field::PropertyId => u8::try_from(value)
            .ok()
            .and_then(PropertyId::from_code)
            .map_or("unknown".into(), |id| id.to_string()),
        Field::KeepAlive
        | Field::Property(
            PropertyId::MessageExpiry
            | PropertyId::SessionExpiry
            | PropertyId::ServerKeepAlive
            | PropertyId::WillDelay,
        ) => format!("{value} s"),
        // A PUBLISH without its id mostly decodes, with the start of its payload in the id's place.
        Field::PacketId
            if reading.packet_type() == Some(PacketType::Publish)
                && bytes.iter().all(|byte| matches!(byte, b' '..=b'~')) =>
        {
            format!("{value} (if {} is payload, the packet id is missing)", content(bytes))
        }
        _ => value.to_string(),
    }
}

fn reason_code(reading: &Reading<'_>, reason: ReasonCode, byte: u8) -> String {
    match (&reading.outcome, reason) {
        (Ok(Packet::SubAck(_)), ReasonCode::Success) => "granted QoS 0 (0x00)".into(),
        _ if reason.code() != byte => format!("return code {byte}, in 5.0 {reason}"),
        _ => reason.to_string(),
    }
}

/// The names of the flags that are set.
fn list(flags: &[(bool, &str)]) -> String {
    let names: Vec<_> = flags.iter().filter(|(set, _)| *set).map(|(_, name)| *name).collect();
    if names.is_empty() { "none".into() } else { names.join(", ") }
}
