//! What goes to the standard error stream: notes, and under `-d` a line for each packet.

use std::fmt::Display;
use std::io::{self, Write};

use bytes::BytesMut;
use mqtt_machine::session::Transmit;
use mqtt_machine::{Decoder, Version};

/// Like `eprintln!`, which would panic if the stream were closed.
pub(crate) fn note(text: impl Display) {
    let _ = io::stderr().write_all(format!("{text}\n").as_bytes());
}

/// Shows one connection's packets. Their `Display` escapes text and hides passwords.
pub(crate) struct Trace {
    decoder: Decoder,
    input: BytesMut,
}

impl Trace {
    pub(crate) fn new(version: Version) -> Self {
        Self { decoder: Decoder::new(version), input: BytesMut::new() }
    }

    pub(crate) fn sent(&self, packet: &Transmit<'_>) {
        note(format_args!("> {packet}"));
    }

    /// A broken packet is left for the client to report.
    pub(crate) fn received(&mut self, bytes: &[u8]) {
        self.input.extend_from_slice(bytes);
        while let Ok(Some(frame)) = self.decoder.decode_frame(&mut self.input) {
            note(format_args!("< {}", frame.packet()));
        }
    }
}
