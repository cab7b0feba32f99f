use super::{
    Annotation, Binary, Error, ErrorKind, Field, Flaw, PacketId, PacketType, ReasonCode, Secret,
    Text, Value, VarInt, Version,
};

/// What the one parser does besides parsing. Each mode is compiled on its own.
pub(crate) trait Mode<'a> {
    /// Whether the bytes were validated before, so that text need not be looked at.
    const TRUSTS: bool = false;

    #[inline(always)]
    fn note(&mut self, _: Annotation<'a>) {}
}

pub(crate) struct Checking;

impl Mode<'_> for Checking {}

pub(crate) struct Trusting;

impl Mode<'_> for Trusting {
    const TRUSTS: bool = true;
}

pub(crate) struct Annotating<'f, 'a>(pub(crate) &'f mut dyn FnMut(Annotation<'a>));

impl<'a> Mode<'a> for Annotating<'_, 'a> {
    fn note(&mut self, annotation: Annotation<'a>) {
        (self.0)(annotation);
    }
}

/// Reads the fields of one packet, and never past its end.
pub(crate) struct Reader<'a, M> {
    /// From the packet's first byte on. What lies past `end` only pads the text scans.
    input: &'a [u8],
    at: usize,
    end: usize,
    pub(crate) version: Version,
    mode: M,
}

impl<'a> Reader<'a, Trusting> {
    /// Reads again a part of a packet that was validated.
    #[inline(always)]
    pub(crate) fn trusting(input: &'a [u8]) -> Self {
        Self::new(input, 0, input.len(), Version::V5, Trusting)
    }
}

impl<'a, M: Mode<'a>> Reader<'a, M> {
    #[inline(always)]
    pub(crate) fn new(input: &'a [u8], at: usize, end: usize, version: Version, mode: M) -> Self {
        Self { input, at, end, version, mode }
    }

    #[inline(always)]
    pub(crate) fn offset(&self) -> usize {
        self.at
    }

    #[inline(always)]
    pub(crate) fn left(&self) -> usize {
        self.end - self.at
    }

    #[inline(always)]
    pub(crate) fn is_empty(&self) -> bool {
        self.at == self.end
    }

    /// The bytes that are left, without reading them.
    #[inline(always)]
    pub(crate) fn peek(&self) -> &'a [u8] {
        self.input.get(self.at..self.end).unwrap_or_default()
    }

    /// Reports that the last `len` bytes were `field`.
    #[inline(always)]
    pub(crate) fn note(&mut self, field: Field, len: usize, value: Value<'a>) {
        self.mode.note(Annotation { field, offset: self.at - len, len, value });
    }

    /// An error in the field of `len` bytes that was just read.
    #[inline(always)]
    pub(crate) fn reject(&self, kind: ErrorKind, field: Field, len: usize) -> Error {
        kind.in_field(field).at(self.at - len)
    }

    #[inline(always)]
    fn truncated(&self, field: Field, needed: usize) -> Error {
        self.reject(
            ErrorKind::Truncated { needed: needed as u32, left: self.left() as u32 },
            field,
            0,
        )
    }

    #[inline(always)]
    fn take(&mut self, field: Field, len: usize) -> Result<&'a [u8], Error> {
        let bytes = self.peek().get(..len).ok_or_else(|| self.truncated(field, len))?;
        self.at += len;
        Ok(bytes)
    }

    #[inline(always)]
    fn array<const N: usize>(&mut self, field: Field) -> Result<[u8; N], Error> {
        let bytes = self.peek().first_chunk().ok_or_else(|| self.truncated(field, N))?;
        self.at += N;
        Ok(*bytes)
    }

    #[inline(always)]
    pub(crate) fn u8(&mut self, field: Field) -> Result<u8, Error> {
        let [value] = self.array(field)?;
        self.note(field, 1, Value::Number(value.into()));
        Ok(value)
    }

    #[inline(always)]
    pub(crate) fn u16(&mut self, field: Field) -> Result<u16, Error> {
        let value = u16::from_be_bytes(self.array(field)?);
        self.note(field, 2, Value::Number(value.into()));
        Ok(value)
    }

    #[inline(always)]
    pub(crate) fn u32(&mut self, field: Field) -> Result<u32, Error> {
        let value = u32::from_be_bytes(self.array(field)?);
        self.note(field, 4, Value::Number(value));
        Ok(value)
    }

    #[inline(always)]
    pub(crate) fn varint(
        &mut self,
        field: Field,
        meaning: fn(u32) -> Value<'a>,
    ) -> Result<VarInt, Error> {
        let (value, len) = match VarInt::decode_padded(self.peek()) {
            Ok(Some(found)) => found,
            Ok(None) => return Err(self.truncated(field, self.left() + 1)),
            Err(kind) => return Err(self.reject(kind, field, 0)),
        };
        self.at += len;
        self.note(field, len, meaning(value.get()));
        if len > 1 && len != value.encoded_len() {
            return Err(self.reject(ErrorKind::VarIntPadded, field, len));
        }
        Ok(value)
    }

    #[inline(always)]
    pub(crate) fn packet_id(&mut self) -> Result<PacketId, Error> {
        PacketId::new(self.u16(Field::PacketId)?).map_err(|error| error.at(self.at - 2))
    }

    /// A packet id if `present`. QoS varies from packet to packet, so this does not branch on it.
    #[inline(always)]
    pub(crate) fn packet_id_if(&mut self, present: bool) -> Result<Option<PacketId>, Error> {
        let len = 2 * usize::from(present);
        let word = self
            .input
            .get(self.at..)
            .and_then(<[u8]>::first_chunk)
            .map_or(0, |w| u16::from_be_bytes(*w));
        let id = word & u16::from(present).wrapping_neg();
        if self.left() < len || (id != 0) != present {
            return self.packet_id().map(Some);
        }
        self.at += len;
        if present {
            self.note(Field::PacketId, 2, Value::Number(id.into()));
        }
        Ok(PacketId::new(id).ok())
    }

    #[inline(always)]
    pub(crate) fn reason(&mut self, packet: PacketType) -> Result<ReasonCode, Error> {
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
    fn prefixed(&mut self, field: Field) -> Result<&'a [u8], Error> {
        let len = usize::from(u16::from_be_bytes(self.array(field)?));
        self.note(field, 2, Value::Length(len));
        self.take(field, len)
    }

    #[inline(always)]
    pub(crate) fn binary(&mut self, field: Field) -> Result<Binary<'a>, Error> {
        let bytes = self.prefixed(field)?;
        self.note(field, bytes.len(), Value::Binary(bytes));
        Ok(Binary(bytes))
    }

    #[inline(always)]
    pub(crate) fn secret(&mut self, field: Field) -> Result<Secret<'a>, Error> {
        let bytes = self.prefixed(field)?;
        self.note(field, bytes.len(), Value::Secret);
        Ok(Secret(bytes))
    }

    #[inline(always)]
    pub(crate) fn text(&mut self, field: Field) -> Result<Text<'a>, Error> {
        self.text_with(field, Text::check_window)
    }

    /// Text that passes `check`, which is given the input from the text on, and its length.
    #[inline(always)]
    pub(crate) fn text_with(
        &mut self,
        field: Field,
        check: impl FnOnce(&[u8], usize) -> Result<(), Flaw>,
    ) -> Result<Text<'a>, Error> {
        let bytes = self.prefixed(field)?;
        let start = self.at - bytes.len();
        if !M::TRUSTS {
            check(self.input.get(start..).unwrap_or(bytes), bytes.len())
                .map_err(|flaw| flaw.kind.in_field(field).at(start + flaw.at))?;
        }
        self.note(field, bytes.len(), Value::Text(Text(bytes)));
        Ok(Text(bytes))
    }

    #[inline(always)]
    pub(crate) fn payload(&mut self) -> &'a [u8] {
        let bytes = self.peek();
        self.at = self.end;
        self.note(Field::Payload, bytes.len(), Value::Binary(bytes));
        bytes
    }

    /// Runs `read`, which takes all there is, on the next `len` bytes alone.
    #[inline(always)]
    pub(crate) fn within<T>(
        &mut self,
        field: Field,
        len: usize,
        read: impl FnOnce(&mut Self) -> Result<T, Error>,
    ) -> Result<T, Error> {
        if len > self.left() {
            return Err(self.truncated(field, len));
        }
        let end = core::mem::replace(&mut self.end, self.at + len);
        let value = read(self)?;
        self.end = end;
        Ok(value)
    }

    #[inline(always)]
    pub(crate) fn finish(&self) -> Result<(), Error> {
        match self.left() {
            0 => Ok(()),
            left => Err(self.reject(ErrorKind::TrailingBytes(left as u32), Field::End, 0)),
        }
    }
}
