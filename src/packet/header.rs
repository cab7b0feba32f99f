//! The fixed header, which is all that it takes to cut a frame or to refuse one early.

use super::publish::{DUP, Publish};
use crate::wire::{Error, ErrorKind, Field, PacketType, VarInt, Version};

#[derive(Clone, Copy)]
pub(super) struct Header {
    pub(super) first: u8,
    pub(super) packet: PacketType,
    /// The header's own length, 2 to 5.
    pub(super) len: usize,
    /// The length of all that follows it.
    pub(super) remaining: usize,
    /// Whether the remaining length has a shorter form.
    padded: bool,
}

impl Header {
    /// Reads the header, or `None` if it is incomplete. Without a version, only CONNECT passes.
    #[inline(always)]
    pub(super) fn read<E: From<Error>>(
        input: &[u8],
        version: Option<Version>,
    ) -> Result<Option<Self>, E> {
        let Some((&first, rest)) = input.split_first() else { return Ok(None) };
        let Some(packet) = FIRST_BYTES[table_of(version)][usize::from(first)] else {
            return Err(refuse_first_byte(first, version).into());
        };
        let header = |remaining: usize, width, padded| {
            Ok(Some(Self { first, packet, len: 1 + width, remaining, padded }))
        };
        // Most sizes straddle 128 at random. An ack's is predictable, and a branch is then faster.
        if !matches!(first, 0x40..0x80)
            && let Some((remaining, width)) = VarInt::decode_short(rest)
        {
            return header(remaining, width, false);
        }
        match VarInt::decode_padded(rest) {
            Ok(Some((remaining, width))) => {
                header(remaining.get() as usize, width, remaining.is_padded_to(width))
            }
            Ok(None) => Ok(None),
            Err(kind) => Err(kind.in_field(Field::RemainingLength).at(4).into()),
        }
    }

    /// The whole packet's length.
    #[inline(always)]
    pub(super) fn size(self) -> usize {
        self.len + self.remaining
    }

    /// 5.0 forbids a padded length; the versions before it do not.
    #[inline(always)]
    pub(super) fn check_padding(self, version: Option<Version>) -> Result<(), Error> {
        if self.padded && matches!(version, Some(Version::V5)) {
            return Err(ErrorKind::VarIntPadded.in_field(Field::RemainingLength).at(1));
        }
        Ok(())
    }

    #[inline(always)]
    pub(super) fn check_size(self, limit: u32) -> Result<(), Error> {
        if self.size() > limit as usize {
            return Err(ErrorKind::too_large(self.size(), limit)
                .in_field(Field::RemainingLength)
                .at(1));
        }
        Ok(())
    }
}

const fn check_first_byte(byte: u8, version: Option<Version>) -> Result<PacketType, ErrorKind> {
    let found = byte & 0x0F;
    let packet = match (PacketType::from_first_byte(byte), version) {
        (Some(PacketType::Connect), None) => PacketType::Connect,
        (_, None) => return Err(ErrorKind::ExpectedConnect),
        (None, _) | (Some(PacketType::Auth), Some(Version::V3_1 | Version::V3_1_1)) => {
            return Err(ErrorKind::ReservedType(byte >> 4));
        }
        (Some(PacketType::Publish), _) => {
            return match Publish::check_flags(found) {
                Ok(()) => Ok(PacketType::Publish),
                Err(kind) => Err(kind),
            };
        }
        (Some(packet), _) => packet,
    };
    let expected = packet.fixed_flags();
    // 3.1 thinks of these flags as QoS 1, and so lets a repeat set DUP.
    let repeat = matches!(version, Some(Version::V3_1)) && expected != 0 && found == expected | DUP;
    if found == expected || repeat {
        Ok(packet)
    } else {
        Err(ErrorKind::WrongFlags { found, expected })
    }
}

#[cold]
#[inline]
fn refuse_first_byte(byte: u8, version: Option<Version>) -> Error {
    let kind = check_first_byte(byte, version).err().unwrap_or(ErrorKind::ExpectedConnect);
    kind.in_field(Field::FirstByte).at(0)
}

#[inline(always)]
const fn table_of(version: Option<Version>) -> usize {
    match version {
        None => 0,
        Some(version) => version.level() as usize - 2,
    }
}

/// [`check_first_byte`], worked out for every byte in every version.
static FIRST_BYTES: [[Option<PacketType>; 256]; 4] = {
    let mut tables = [[None; 256]; 4];
    let mut cell = 0;
    while cell < 4 * 256 {
        let version = Version::from_level(2 + (cell / 256) as u8);
        if let Ok(packet) = check_first_byte(cell as u8, version) {
            tables[table_of(version)][cell % 256] = Some(packet);
        }
        cell += 1;
    }
    tables
};
