use super::{Field, ReasonCode, Text};

/// One field as the parser read it; see
/// [`Decoder::decode_annotated`](crate::Decoder::decode_annotated).
///
/// A text or binary field gives two annotations: its length, then its content.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Annotation<'a> {
    /// Which field this is.
    pub field: Field,
    /// Where it starts, counted from the packet's first byte.
    pub offset: usize,
    /// How many bytes it takes.
    pub len: usize,
    /// What those bytes say.
    pub value: Value<'a>,
}

/// What the bytes of an [`Annotation`] say.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Value<'a> {
    /// An integer, or a byte of flags.
    Number(u32),
    /// How many bytes follow.
    Length(usize),
    /// A reason code or return code.
    Reason(ReasonCode),
    /// Valid text.
    Text(Text<'a>),
    /// Bytes with no meaning to MQTT.
    Binary(&'a [u8]),
    /// A password or authentication data. Do not print its bytes.
    Secret,
}
