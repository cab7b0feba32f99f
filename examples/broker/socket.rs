//! A non-blocking stream that remembers what it is ready for, since mio says so only once.

use std::io::{ErrorKind, Read, Write};
use std::mem;
use std::net::Shutdown;

use mio::event::Event;
use mio::net::TcpStream;
use mqtt_machine::Message;

pub(crate) struct Socket {
    stream: TcpStream,
    unsent: Option<Box<Unsent>>,
    readable: bool,
    writable: bool,
    /// Whether the input is known to end, so that reading must go on until it does.
    hung_up: bool,
    finished: bool,
}

/// A `send` that did not fit.
struct Unsent {
    bytes: Vec<u8>,
    large: Option<Message>,
    written: usize,
}

impl Socket {
    pub(crate) fn new(stream: TcpStream) -> Self {
        Self {
            stream,
            unsent: None,
            readable: false,
            writable: true,
            hung_up: false,
            finished: false,
        }
    }

    pub(crate) fn note(&mut self, event: &Event) {
        self.hung_up |= event.is_read_closed() || event.is_error();
        self.readable |= event.is_readable();
        self.writable |= event.is_writable();
    }

    pub(crate) fn is_readable(&self) -> bool {
        self.readable || self.hung_up
    }

    /// Reads once. It gives the bytes, which may be none, or `None` at the end of the input.
    pub(crate) fn receive<'a>(&mut self, buffer: &'a mut [u8]) -> Option<&'a [u8]> {
        match self.stream.read(buffer) {
            Ok(len @ 1..) => {
                // On Unix a short read has taken all there is, which saves asking again.
                self.readable = len == buffer.len() || !cfg!(unix);
                return Some(&buffer[..len]);
            }
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(error) if error.kind() == ErrorKind::WouldBlock && !self.hung_up => {
                self.readable = false;
            }
            _ => return None,
        }
        Some(&[])
    }

    /// Writes what was left over, and tells whether there is room for more.
    pub(crate) fn flush(&mut self) -> bool {
        if let Some(mut unsent) = self.unsent.take() {
            let is_done = self.write(&unsent.bytes, unsent.large.as_ref(), &mut unsent.written);
            self.unsent = (!is_done).then_some(unsent);
        }
        self.writable
    }

    /// Writes `bytes` and then the payload of `large`, and keeps what does not fit. Call it only
    /// when `flush` has found room.
    pub(crate) fn send(&mut self, bytes: &[u8], large: Option<Message>) {
        let mut written = 0;
        if !self.write(bytes, large.as_ref(), &mut written) {
            self.unsent = Some(Box::new(Unsent { bytes: bytes.to_vec(), large, written }));
        }
    }

    /// Tells the peer that nothing more will come, if all before that is written.
    pub(crate) fn finish(&mut self) {
        if self.unsent.is_none() && !mem::replace(&mut self.finished, true) {
            // This fails only if the peer has gone, which the next read reports.
            let _ = self.stream.shutdown(Shutdown::Write);
        }
    }

    /// Goes on from `written`, and tells whether it got to the end.
    fn write(&mut self, bytes: &[u8], large: Option<&Message>, written: &mut usize) -> bool {
        let payload = large.map_or(&[][..], Message::payload);
        let end = bytes.len() + payload.len();
        while self.writable && *written < end {
            let rest = match written.checked_sub(bytes.len()) {
                None => &bytes[*written..],
                Some(at) => &payload[at..],
            };
            match self.stream.write(rest) {
                Ok(len @ 1..) => *written += len,
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) if error.kind() == ErrorKind::WouldBlock => self.writable = false,
                // The peer has gone, but its last packets may still be there to read.
                _ => (self.writable, self.hung_up) = (false, true),
            }
        }
        *written == end
    }
}
