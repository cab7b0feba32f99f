//! Guesses at the encoder bug behind a fault, mostly by undoing it and decoding again.
//!
//! A missing property length needs no guess here: the library's error names it.

use mqtt_machine::wire::{Annotation, Field, PacketType, Value, VarInt};
use mqtt_machine::{Decoder, ErrorKind};

use crate::reading::{Fault, Reading};

/// Judges the bytes that a repair gives.
type Proof = fn(Decoder, &[u8]) -> bool;

pub(crate) fn for_fault(
    reading: &Reading<'_>,
    fault: &Fault,
    previous: Option<&Reading<'_>>,
) -> Vec<String> {
    if let Some(hint) = wrong_flags(reading, fault) {
        // Stray bytes mostly look like wrong flags, so the packet before is the likelier cause.
        return vec![previous.and_then(short_length).unwrap_or(hint)];
    }
    let hints = [
        fixed_width_length(reading, first_decodes),
        length_in_characters(reading, first_decodes),
        missing_packet_id(reading, fault),
        previous.and_then(short_length),
    ];
    hints.into_iter().flatten().collect()
}

/// A packet with too short a length can pass, and leave its tail to be read as the next one.
fn short_length(reading: &Reading<'_>) -> Option<String> {
    let hint = fixed_width_length(reading, all_decode)
        .or_else(|| length_in_characters(reading, all_decode))?;
    Some(format!("in the packet before, {hint}"))
}

/// Whether a packet decodes, and what follows it could begin another.
fn first_decodes(mut decoder: Decoder, mut bytes: &[u8]) -> bool {
    matches!(decoder.decode(&mut bytes), Ok(Some(_)))
        && decoder.decode(&mut &bytes[..bytes.len().min(1)]).is_ok()
}

fn all_decode(mut decoder: Decoder, mut bytes: &[u8]) -> bool {
    while let Ok(Some(_)) = decoder.decode(&mut bytes) {}
    bytes.is_empty()
}

fn varint(value: usize) -> Option<Vec<u8>> {
    Some(VarInt::new(value.try_into().ok()?).ok()?.encode(&mut [0; 4]).to_vec())
}

fn fixed_width_length(reading: &Reading<'_>, proof: Proof) -> Option<String> {
    let (&[first, a, b], body) = reading.bytes.split_first_chunk()?;
    let padded = (a >= 0x80 && b == 0).then_some(u16::from(a & 0x7F));
    let lengths = [Some(u16::from_be_bytes([a, b])), Some(u16::from_le_bytes([a, b])), padded];
    lengths.into_iter().flatten().find_map(|length| {
        let right = varint(length.into())?;
        proof(reading.decoder, &[&[first], &right[..], body].concat()).then(|| {
            format!(
                "the remaining length looks like a fixed two-byte field. It is a variable byte \
                 integer: write {length} as {}",
                crate::meaning::spaced_hex(&right)
            )
        })
    })
}

fn length_in_characters(reading: &Reading<'_>, proof: Proof) -> Option<String> {
    let header = reading.field(Field::RemainingLength)?;
    let (Value::Length(remaining), body_start) = (header.value, header.offset + header.len) else {
        return None;
    };
    // The latest strings are the suspects, and a bound keeps a huge packet quick.
    reading.fields.iter().rev().take(32).find_map(
        |&Annotation { field, offset, len, value, .. }| {
            let Value::Length(count @ 1..) = value else { return None };
            if len != 2 || matches!(field, Field::RemainingLength | Field::PropertyLength) {
                return None;
            }
            let after = &reading.bytes[offset + len..];
            let text = after.utf8_chunks().next()?.valid();
            let (last, character) = text.char_indices().nth(count - 1)?;
            let size = Some(last + character.len_utf8()).filter(|&size| size > count)?;
            let prefix = u16::try_from(size).ok()?.to_be_bytes();
            // The remaining length may or may not share the mistake.
            let mut lengths = [remaining, remaining + size - count].into_iter().filter_map(varint);
            let repaired = lengths.any(|length| {
                let before = &reading.bytes[body_start..offset];
                proof(
                    reading.decoder,
                    &[&reading.bytes[..1], &length, before, &prefix, after].concat(),
                )
            });
            (repaired || reading.outcome.is_err() && !text.is_char_boundary(count)).then(|| {
                format!(
                    "the {field} length at byte {} seems to count characters, not bytes: \
                 {count} characters take {size} bytes here",
                    reading.start + offset
                )
            })
        },
    )
}

fn missing_packet_id(reading: &Reading<'_>, fault: &Fault) -> Option<String> {
    let suspect = match fault.error?.field()? {
        Field::PacketId => true,
        // Any small id would pass as an empty property block, so it must not look like one.
        Field::PropertyLength | Field::PropertyId => {
            matches!(reading.field(Field::PacketId)?.value, Value::Number(0x20..))
        }
        _ => false,
    };
    let at_qos_0 = [&[reading.bytes[0] & 0xF1], &reading.bytes[1..]].concat();
    (suspect
        && reading.packet_type() == Some(PacketType::Publish)
        && first_decodes(reading.decoder, &at_qos_0))
    .then(|| {
        "these bytes are valid at QoS 0, so the packet id may be missing. At QoS 1 and 2, a \
         two-byte id other than 0 follows the topic"
            .into()
    })
}

fn wrong_flags(reading: &Reading<'_>, fault: &Fault) -> Option<String> {
    let ErrorKind::WrongFlags { expected, .. } = fault.error?.kind() else { return None };
    let right = reading.bytes[0] & 0xF0 | expected;
    Some(format!("the first byte of {} is always {right:02X}", reading.packet_type()?))
}
