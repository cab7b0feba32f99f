//! A non-blocking stream that remembers what it is ready for, since mio says so only once.

use std::collections::VecDeque;
use std::io::{ErrorKind, Read, Write};
use std::mem;
use std::net::Shutdown;

use mio::event::Event;
use mio::net::TcpStream;

pub(crate) struct Socket {
    stream: TcpStream,
    /// What the last `send` could not write. It has no memory while it is empty.
    unsent: VecDeque<u8>,
    readable: bool,
    writable: bool,
    /// Whether the input is known to end, so that reading must go on until it does.
    hung_up: bool,
    finished: bool,
}

impl Socket {
    pub(crate) fn new(stream: TcpStream) -> Self {
        let unsent = VecDeque::new();
        Self { stream, unsent, readable: false, writable: true, hung_up: false, finished: false }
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
        if self.writable && !self.unsent.is_empty() {
            let mut unsent = mem::take(&mut self.unsent);
            let written = self.write(unsent.make_contiguous());
            if written < unsent.len() {
                unsent.drain(..written);
                self.unsent = unsent;
            }
        }
        self.writable
    }

    /// Writes `bytes`, and keeps what does not fit. Call it only when `flush` has found room.
    pub(crate) fn send(&mut self, bytes: &[u8]) {
        let written = self.write(bytes);
        self.unsent.extend(&bytes[written..]);
    }

    /// Tells the peer that nothing more will come, if all before that is written.
    pub(crate) fn finish(&mut self) {
        if self.unsent.is_empty() && !mem::replace(&mut self.finished, true) {
            // This fails only if the peer has gone, which the next read reports.
            let _ = self.stream.shutdown(Shutdown::Write);
        }
    }

    fn write(&mut self, bytes: &[u8]) -> usize {
        let mut written = 0;
        while self.writable && written < bytes.len() {
            match self.stream.write(&bytes[written..]) {
                Ok(len @ 1..) => written += len,
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) if error.kind() == ErrorKind::WouldBlock => self.writable = false,
                // The peer has gone, but its last packets may still be there to read.
                _ => (self.writable, self.hung_up) = (false, true),
            }
        }
        written
    }
}
