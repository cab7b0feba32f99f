use core::hint::select_unpredictable;

use super::scan::{self, NotPlainText};
use super::{
    Annotation, Binary, ErrorKind, Field, Flaw, Mode, PacketId, PacketType, ReasonCode, Secret,
    Text, Trusting, Value, VarInt, Version,
};

/// Reads the fields of one packet, and never past its end.
pub(crate) struct Reader<'a, M> {
    /// From the packet's first byte on. What lies past `end` only pads the text scans.
    input: &'a [u8],
    /// What is yet to be read, which stops at `end` in `input`.
    unread: &'a [u8],
    end: usize,
    pub(crate) version: Version,
    mode: M,
}

impl<'a> Reader<'a, Trusting> {
    /// Reads again a part of a packet that was validated.
    #[inline(always)]
    pub(crate) fn trusting(input: &'a [u8]) -> Self {
        Self { input, unread: input, end: input.len(), version: Version::V5, mode: Trusting }
    }
}

impl<'a, M: Mode<'a>> Reader<'a, M> {
    /// Reads `len` bytes from `at` on, if `input` has them.
    #[inline(always)]
    pub(crate) fn new(
        input: &'a [u8],
        at: usize,
        len: usize,
        version: Version,
        mode: M,
    ) -> Option<Self> {
        Some(Self { input, unread: input.get(at..)?.get(..len)?, end: at + len, version, mode })
    }

    #[inline(always)]
    pub(crate) fn offset(&self) -> usize {
        self.end - self.left()
    }

    #[inline(always)]
    pub(crate) fn left(&self) -> usize {
        self.unread.len()
    }

    #[inline(always)]
    pub(crate) fn is_empty(&self) -> bool {
        self.unread.is_empty()
    }

    /// The bytes that are left, without reading them.
    #[inline(always)]
    pub(crate) fn peek(&self) -> &'a [u8] {
        self.unread
    }

    /// Reports that the last `len` bytes were `field`.
    #[inline(always)]
    pub(crate) fn note(&mut self, field: Field, len: usize, value: Value<'a>) {
        self.mode.note(Annotation { field, offset: self.offset() - len, len, value });
    }

    /// An error in the field of `len` bytes that was just read.
    #[inline(always)]
    pub(crate) fn reject(&self, kind: ErrorKind, field: Field, len: usize) -> M::Error {
        kind.in_field(field).at(self.offset() - len).into()
    }

    #[inline(always)]
    fn truncated(&self, field: Field, needed: usize) -> M::Error {
        let kind = ErrorKind::Truncated { needed: needed as u32, left: self.left() as u32 };
        self.reject(kind, field, 0)
    }

    #[inline(always)]
    fn take(&mut self, field: Field, len: usize) -> Result<&'a [u8], M::Error> {
        let Some((bytes, rest)) = self.unread.split_at_checked(len) else {
            return Err(self.truncated(field, len));
        };
        self.unread = rest;
        Ok(bytes)
    }

    #[inline(always)]
    fn array<const N: usize>(&mut self, field: Field) -> Result<[u8; N], M::Error> {
        let Some((bytes, rest)) = self.unread.split_first_chunk() else {
            return Err(self.truncated(field, N));
        };
        self.unread = rest;
        Ok(*bytes)
    }

    #[inline(always)]
    pub(crate) fn u8(&mut self, field: Field) -> Result<u8, M::Error> {
        let [value] = self.array(field)?;
        self.note(field, 1, Value::Number(value.into()));
        Ok(value)
    }

    #[inline(always)]
    pub(crate) fn u16(&mut self, field: Field) -> Result<u16, M::Error> {
        let value = u16::from_be_bytes(self.array(field)?);
        self.note(field, 2, Value::Number(value.into()));
        Ok(value)
    }

    #[inline(always)]
    pub(crate) fn u32(&mut self, field: Field) -> Result<u32, M::Error> {
        let value = u32::from_be_bytes(self.array(field)?);
        self.note(field, 4, Value::Number(value));
        Ok(value)
    }

    #[inline(always)]
    pub(crate) fn varint(
        &mut self,
        field: Field,
        meaning: fn(u32) -> Value<'a>,
    ) -> Result<VarInt, M::Error> {
        let (value, len) = match VarInt::decode_padded(self.peek()) {
            Ok(Some(found)) => found,
            Ok(None) => return Err(self.truncated(field, self.left() + 1)),
            Err(kind) => return Err(self.reject(kind, field, 0)),
        };
        self.take(field, len)?;
        self.note(field, len, meaning(value.get()));
        if value.is_padded_to(len) {
            return Err(self.reject(ErrorKind::VarIntPadded, field, len));
        }
        Ok(value)
    }

    #[inline(always)]
    pub(crate) fn packet_id(&mut self) -> Result<PacketId, M::Error> {
        let id = self.u16(Field::PacketId)?;
        Ok(PacketId::new(id).map_err(|error| error.at(self.offset() - 2))?)
    }

    /// A packet id if `present`. QoS varies from packet to packet, so this does not branch on it.
    #[inline(always)]
    pub(crate) fn packet_id_if(&mut self, present: bool) -> Result<Option<PacketId>, M::Error> {
        let Some(word @ 1..) = self.unread.first_chunk().map(|word| u16::from_be_bytes(*word))
        else {
            return if present { self.packet_id().map(Some) } else { Ok(None) };
        };
        let id = select_unpredictable(present, word, 0);
        self.take(Field::PacketId, 2 * usize::from(present))?;
        if present {
            self.note(Field::PacketId, 2, Value::Number(id.into()));
        }
        Ok(PacketId::new(id).ok())
    }

    #[inline(always)]
    pub(crate) fn reason(&mut self, packet: PacketType) -> Result<ReasonCode, M::Error> {
        let [code] = self.array(Field::Reason)?;
        let reason = match packet {
            PacketType::ConnAck if !self.version.is_v5() => ReasonCode::from_return_code(code),
            _ => ReasonCode::from_code(code)
                .filter(|reason| M::TRUSTS || reason.is_valid_in(packet, self.version)),
        };
        self.note(Field::Reason, 1, reason.map_or(Value::Number(code.into()), Value::Reason));
        reason.ok_or_else(|| self.reject(ErrorKind::InvalidReason(code), Field::Reason, 1))
    }

    #[inline(always)]
    fn prefixed(&mut self, field: Field) -> Result<&'a [u8], M::Error> {
        let len = usize::from(u16::from_be_bytes(self.array(field)?));
        self.note(field, 2, Value::Length(len));
        self.take(field, len)
    }

    #[inline(always)]
    pub(crate) fn binary(&mut self, field: Field) -> Result<Binary<'a>, M::Error> {
        let bytes = self.prefixed(field)?;
        self.note(field, bytes.len(), Value::Binary(bytes));
        Ok(Binary(bytes))
    }

    #[inline(always)]
    pub(crate) fn secret(&mut self, field: Field) -> Result<Secret<'a>, M::Error> {
        let bytes = self.prefixed(field)?;
        self.note(field, bytes.len(), Value::Secret);
        Ok(Secret(bytes))
    }

    #[inline(always)]
    pub(crate) fn text(&mut self, field: Field) -> Result<Text<'a>, M::Error> {
        self.text_with(
            field,
            #[inline(always)]
            |bytes, window| {
                let is_plain = bytes.len() <= scan::free_prefix::<NotPlainText>(window);
                if is_plain { Ok(()) } else { Text::check_window(bytes, window) }
            },
        )
    }

    /// Text that passes `check`, which is given the text and the input from the text on.
    #[inline(always)]
    pub(crate) fn text_with(
        &mut self,
        field: Field,
        check: impl FnOnce(&[u8], &[u8]) -> Result<(), Flaw>,
    ) -> Result<Text<'a>, M::Error> {
        let bytes = self.prefixed(field)?;
        let start = self.offset() - bytes.len();
        if !M::TRUSTS {
            let window = self.input.get(start..).ok_or_else(|| self.truncated(field, 0))?;
            check(bytes, window).map_err(|flaw| flaw.kind.in_field(field).at(start + flaw.at))?;
        }
        self.note(field, bytes.len(), Value::Text(Text(bytes)));
        Ok(Text(bytes))
    }

    #[inline(always)]
    pub(crate) fn payload(&mut self) -> &'a [u8] {
        let bytes = self.peek();
        self.unread = &[];
        self.note(Field::Payload, bytes.len(), Value::Binary(bytes));
        bytes
    }

    /// Takes the next `len` bytes, as a reader of their own.
    #[inline(always)]
    pub(crate) fn split(&mut self, field: Field, len: usize) -> Result<Self, M::Error> {
        let unread = self.take(field, len)?;
        Ok(Self { unread, end: self.offset(), ..*self })
    }

    #[inline(always)]
    pub(crate) fn finish(&self) -> Result<(), M::Error> {
        match self.left() {
            0 => Ok(()),
            left => Err(self.reject(ErrorKind::TrailingBytes(left as u32), Field::End, 0)),
        }
    }
}
