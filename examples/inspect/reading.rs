//! Runs the library's parser over the input, and keeps what it saw of each packet.

use mqtt_machine::wire::{Annotation, Field, PacketType, Value};
use mqtt_machine::{Decoder, Error, Packet, ReasonCode, Version};

use crate::hints;

/// One packet, good or bad.
#[derive(Clone)]
pub(crate) struct Reading<'a> {
    /// Where the packet starts in the input.
    pub(crate) start: usize,
    /// The input from there on, later packets included.
    pub(crate) bytes: &'a [u8],
    /// The decoder as it stood before the packet.
    pub(crate) decoder: Decoder,
    pub(crate) fields: Vec<Annotation<'a>>,
    pub(crate) outcome: Result<Packet<'a>, Fault>,
    /// Whether the packet before ended in a secret, whose tail a wrong length would leave here.
    pub(crate) follows_secret: bool,
}

/// Why a packet could not be read.
#[derive(Clone)]
pub(crate) struct Fault {
    /// The library's error. A packet that is merely cut off has none.
    pub(crate) error: Option<Error>,
    /// The byte at fault, counted from the start of the packet.
    pub(crate) offset: usize,
    pub(crate) message: String,
    pub(crate) hints: Vec<String>,
}

impl Fault {
    fn broken(error: Error) -> Self {
        // The error's own text counts bytes from the packet's start, and we from the input's.
        let offset = error.offset().unwrap_or(0);
        let message = error.to_string().replacen(&format!(" at byte {offset}"), "", 1);
        Self { error: Some(error), offset, message, hints: Vec::new() }
    }

    fn cut_off(present: usize, missing: usize) -> Self {
        let message = format!("the packet is cut off: it needs at least {missing} more byte(s)");
        Self { error: None, offset: present, message, hints: Vec::new() }
    }

    pub(crate) fn reason_code(&self) -> ReasonCode {
        self.error.map_or(ReasonCode::MalformedPacket, |error| error.reason_code())
    }
}

impl<'a> Reading<'a> {
    pub(crate) fn packet_type(&self) -> Option<PacketType> {
        PacketType::from_first_byte(self.bytes[0])
    }

    pub(crate) fn field(&self, field: Field) -> Option<&Annotation<'a>> {
        self.fields.iter().find(|annotation| annotation.field == field)
    }

    pub(crate) fn bytes_of(&self, annotation: &Annotation<'_>) -> &'a [u8] {
        &self.bytes[annotation.offset..][..annotation.len]
    }

    /// How many bytes the parser has made sense of.
    pub(crate) fn parsed_len(&self) -> usize {
        self.fields.last().map_or(0, |last| last.offset + last.len)
    }

    /// Whether a secret may lie anywhere in the packet: once a length is wrong, it can be read as
    /// a part of any other field.
    pub(crate) fn may_misplace_secret(&self) -> bool {
        self.outcome.is_err()
            && match self.packet_type() {
                Some(PacketType::Connect | PacketType::Auth) | None => true,
                Some(PacketType::ConnAck) => self.decoder.version() == Some(Version::V5),
                _ => false,
            }
    }
}

/// The packets of an input, up to and including the first bad one.
pub(crate) struct Readings<'a> {
    decoder: Decoder,
    input_len: usize,
    unread: &'a [u8],
    previous: Option<Reading<'a>>,
}

impl<'a> Readings<'a> {
    pub(crate) fn new(decoder: Decoder, input: &'a [u8]) -> Self {
        Self { decoder, input_len: input.len(), unread: input, previous: None }
    }
}

impl<'a> Iterator for Readings<'a> {
    type Item = Reading<'a>;

    fn next(&mut self) -> Option<Reading<'a>> {
        let (decoder, bytes) = (self.decoder, self.unread);
        if bytes.is_empty() {
            return None;
        }
        let mut fields = Vec::new();
        let outcome = match self.decoder.decode_annotated(&mut self.unread, |a| fields.push(a)) {
            Ok(Some(packet)) => Ok(packet),
            Ok(None) => Err(Fault::cut_off(bytes.len(), decoder.missing(bytes))),
            Err(error) => Err(Fault::broken(error)),
        };
        let previous = self.previous.take();
        let follows_secret = previous.as_ref().is_some_and(|previous| {
            previous.fields.last().is_some_and(|last| last.value == Value::Secret)
        });
        let start = self.input_len - bytes.len();
        let mut reading = Reading { start, bytes, decoder, fields, outcome, follows_secret };
        if let Err(fault) = &reading.outcome {
            let hints = hints::for_fault(&reading, fault, previous.as_ref());
            reading.outcome = Err(Fault { hints, ..fault.clone() });
            self.unread = &[];
        }
        self.previous = Some(reading.clone());
        Some(reading)
    }
}
