//! The output for people: a row for each field, and a pointer at the byte at fault.

use std::io::{self, Write};

use mqtt_machine::wire::{Annotation, Field, Value};

use crate::meaning::{content, describe, spaced_hex};
use crate::reading::{Fault, Reading};

const BYTES_PER_LINE: usize = 8;
const BYTES_WIDTH: usize = 3 * BYTES_PER_LINE - 1;
/// How many lines of a long field are shown, besides the one with the fault.
const SHOWN_LINES: usize = 4;

struct Row<'a> {
    /// Counted from the start of the packet.
    offset: usize,
    bytes: &'a [u8],
    hidden: bool,
    meaning: String,
}

pub(crate) fn print(reading: &Reading<'_>, out: &mut dyn Write) -> io::Result<()> {
    if reading.start == 0 {
        line(out, "offset", "bytes", "meaning")?;
    }
    writeln!(out)?;
    let fields = reading.fields.iter().filter(|annotation| annotation.len > 0);
    let rows = fields.map(|annotation| field_row(reading, annotation)).chain(unread_row(reading));
    let fault = reading.outcome.as_ref().err();
    let mut pointed = false;
    for row in rows {
        pointed |= print_row(&row, reading.start, fault, out)?;
    }
    let Some(fault) = fault else { return Ok(()) };
    let offset = reading.start + fault.offset;
    if !pointed {
        let what = if fault.error.is_some() { "packet" } else { "input" };
        line(out, &offset.to_string(), "", &format!("(the {what} ends here)"))?;
        point(out, 0)?;
    }
    writeln!(out, "\nerror at byte {offset}: {}", fault.message)?;
    writeln!(out, "reason code: {}", fault.reason_code())?;
    fault.hints.iter().try_for_each(|hint| writeln!(out, "hint: {hint}"))
}

fn field_row<'a>(reading: &Reading<'a>, annotation: &Annotation<'_>) -> Row<'a> {
    let Annotation { field, offset, len, value, .. } = *annotation;
    let bytes = reading.bytes_of(annotation);
    let hidden = match value {
        Value::Secret => Some("hidden"),
        _ if field == Field::ProtocolName && len <= "MQIsdp".len() => None,
        Value::Text(_) | Value::Binary(_) if reading.may_misplace_secret() => Some(MAY_BE_SECRET),
        _ => None,
    };
    let meaning = match hidden {
        Some(why) => format!("{field}: {why}"),
        None => describe(reading, annotation),
    };
    Row { offset, bytes, hidden: hidden.is_some(), meaning }
}

const MAY_BE_SECRET: &str = "hidden, since a bad packet may have a secret here";

/// What the parser did not reach of a bad packet. Later packets, with their secrets, are left out.
fn unread_row<'a>(reading: &Reading<'a>) -> Option<Row<'a>> {
    let fault = reading.outcome.as_ref().err()?;
    let end = match reading.field(Field::RemainingLength) {
        Some(&Annotation { offset, len, value: Value::Length(remaining), .. }) => {
            offset + len + remaining
        }

        _ => fault.offset + 1,
    };
    let offset = reading.parsed_len();
    let bytes = reading.bytes.get(offset..end.min(reading.bytes.len()))?;
    let hidden = reading.may_misplace_secret() || reading.follows_secret;
    let meaning =
        format!("not read: {}", if hidden { MAY_BE_SECRET.into() } else { content(bytes) });
    (!bytes.is_empty()).then_some(Row { offset, bytes, hidden, meaning })
}

/// Returns whether the row holds the byte at fault.
fn print_row(
    row: &Row<'_>,
    start: usize,
    fault: Option<&Fault>,
    out: &mut dyn Write,
) -> io::Result<bool> {
    let at_fault = fault.and_then(|fault| fault.offset.checked_sub(row.offset));
    let at_fault = at_fault.filter(|&index| index < row.bytes.len());
    let mut skipping = false;
    for (index, chunk) in row.bytes.chunks(BYTES_PER_LINE).enumerate() {
        let column = at_fault.filter(|at| at / BYTES_PER_LINE == index);
        let shown = index < SHOWN_LINES || column.is_some();
        if shown {
            let offset = start + row.offset + index * BYTES_PER_LINE;
            let bytes =
                if row.hidden { vec!["**"; chunk.len()].join(" ") } else { spaced_hex(chunk) };
            line(out, &offset.to_string(), &bytes, if index == 0 { &row.meaning } else { "" })?;
        } else if !skipping {
            line(out, "", "...", "")?;
        }
        skipping = !shown;
        if let Some(at) = column {
            point(out, at % BYTES_PER_LINE)?;
        }
    }
    Ok(at_fault.is_some())
}

fn point(out: &mut dyn Write, column: usize) -> io::Result<()> {
    line(out, "", &format!("{}^^", "   ".repeat(column)), "")
}

fn line(out: &mut dyn Write, offset: &str, bytes: &str, meaning: &str) -> io::Result<()> {
    writeln!(out, "{}", format!("{offset:>6}  {bytes:BYTES_WIDTH$}  {meaning}").trim_end())
}
