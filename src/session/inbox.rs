use alloc::vec::Vec;
use core::mem;

use crate::packet::{Decoder, Packet};
use crate::wire::{Error, Version};

/// Received bytes that could not be handled yet: half a packet, or what came during a pause.
#[derive(Default)]
pub(crate) struct Inbox {
    bytes: Vec<u8>,
    /// How many of them have been handled.
    start: usize,
}

impl Inbox {
    #[inline]
    fn unread(&self) -> &[u8] {
        &self.bytes[self.start..]
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.bytes.is_empty()
    }

    #[inline]
    fn push(&mut self, bytes: &[u8]) {
        if self.start > self.bytes.len() / 2 {
            self.bytes.drain(..mem::take(&mut self.start));
        }
        self.bytes.extend_from_slice(bytes);
    }

    /// Moves in just the bytes that its first packet lacks, so the rest is decoded where it lies.
    fn top_up(&mut self, decoder: &Decoder, fresh: &mut &[u8]) {
        while let len @ 1.. = decoder.missing(self.unread()).min(fresh.len()) {
            self.push(fresh.split_off(..len).unwrap_or_default());
        }
    }

    /// Marks all but the last `len` bytes as handled.
    fn keep_last(&mut self, len: usize) {
        const KEPT: usize = 4 << 10;
        self.start = self.bytes.len() - len;
        if len == 0 {
            self.start = 0;
            self.bytes.clear();
            if self.bytes.capacity() > KEPT {
                self.bytes = Vec::new();
            }
        }
    }
}

/// One connection of a machine, as the taker of its input.
pub(crate) trait Receiver {
    /// `None` once the connection is closed.
    fn inbox(&mut self) -> Option<&mut Inbox>;

    /// The version, if it is known, and the size limit.
    fn format(&self) -> (Option<Version>, u32);

    /// Whether the connection is open and takes a packet now.
    fn is_reading(&self) -> bool;

    /// How many bytes may pile up while it does not.
    fn max_held_bytes(&self) -> usize;

    /// `bytes` are the packet's, or empty if it did not come as bytes.
    fn on_packet(&mut self, packet: &Packet<'_>, bytes: &[u8]);

    /// `input` starts with the packet at fault, if that came as bytes.
    fn on_error(&mut self, error: Error, input: &[u8]);

    /// The peer sends much more than is being taken.
    fn on_overrun(&mut self);

    /// Handles the whole packets in what was kept and in `fresh`, and keeps the rest.
    #[inline]
    fn feed(&mut self, mut fresh: &[u8]) {
        let Some(mut inbox) = self.inbox().map(mem::take) else { return };
        if !fresh.is_empty()
            && !self.is_reading()
            && inbox.unread().len() + fresh.len() > self.max_held_bytes()
        {
            return self.on_overrun();
        }
        while !(fresh.is_empty() && inbox.is_empty()) && self.is_reading() {
            let (version, limit) = self.format();
            let mut decoder =
                version.map_or(Decoder::detect(), Decoder::new).with_max_packet_size(limit);
            let from_inbox = !inbox.is_empty();
            if from_inbox {
                inbox.top_up(&decoder, &mut fresh);
            }
            let bytes = if from_inbox { inbox.unread() } else { fresh };
            let mut input = bytes;
            match &decoder.decode(&mut input) {
                Ok(Some(packet)) => self.on_packet(packet, &bytes[..bytes.len() - input.len()]),
                Ok(None) => break,
                Err(error) => return self.on_error(*error, input),
            }
            let left = input.len();
            if from_inbox { inbox.keep_last(left) } else { fresh = &fresh[fresh.len() - left..] }
        }
        if let Some(kept) = self.inbox() {
            if !fresh.is_empty() {
                inbox.push(fresh);
            }
            *kept = inbox;
        }
    }

    /// Handles a packet as if its bytes had come, but without them where that changes nothing.
    #[inline]
    fn feed_packet(&mut self, packet: &Packet<'_>) {
        let Some(is_next) = self.inbox().map(|inbox| inbox.is_empty()) else { return };
        let (known, limit) = self.format();
        let version = match packet {
            Packet::Connect(connect) => connect.version,
            _ => known.unwrap_or(Version::V5),
        };
        match packet.encoded_len(version) {
            Ok(len)
                if is_next
                    && known == Some(version)
                    && len <= limit as usize
                    && self.is_reading() =>
            {
                self.on_packet(packet, &[]);
            }
            _ => {
                let mut bytes = Vec::new();
                match packet.encode_to(version, &mut bytes) {
                    Ok(_) => self.feed(&bytes),
                    Err(error) => self.on_error(error, &[]),
                }
            }
        }
    }
}
