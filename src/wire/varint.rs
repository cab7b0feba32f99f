use core::fmt;

use super::{Error, ErrorKind};

const MORE: u8 = 0x80;

/// The variable byte integer: 0 to 268,435,455, in one to four bytes of seven bits each.
///
/// ```
/// use mqtt_machine::wire::VarInt;
///
/// let mut buffer = [0; 4];
/// assert_eq!(VarInt::new(321)?.encode(&mut buffer), [0xC1, 0x02]);
/// assert_eq!(VarInt::decode(&[0xC1, 0x02, 0xFF])?, Some((VarInt::new(321)?, 2)));
/// assert_eq!(VarInt::decode(&[0xC1])?, None);
/// # Ok::<(), mqtt_machine::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct VarInt(u32);

impl VarInt {
    /// The largest value, 268,435,455.
    pub const MAX: Self = Self((1 << 28) - 1);

    /// Checks a value.
    ///
    /// # Errors
    /// [`ErrorKind::OutOfRange`] above [`VarInt::MAX`].
    #[inline]
    pub const fn new(value: u32) -> Result<Self, Error> {
        if value <= Self::MAX.0 {
            Ok(Self(value))
        } else {
            Err(Error::new(ErrorKind::OutOfRange(value)))
        }
    }

    /// The value as a number.
    #[inline]
    pub const fn get(self) -> u32 {
        self.0
    }

    /// The length of the shortest form, which is the only one written.
    #[inline]
    pub const fn encoded_len(self) -> usize {
        Self::width(self.0 as usize)
    }

    /// Writes the shortest form and returns the part of `buffer` that holds it.
    #[inline]
    pub fn encode(self, buffer: &mut [u8; 4]) -> &[u8] {
        *buffer = Self::spread(self.0 as usize);
        &buffer[..self.encoded_len()]
    }

    /// Reads a value and its length from the front of `input`, or `None` if it is incomplete.
    ///
    /// # Errors
    /// [`ErrorKind::VarIntTooLong`], or [`ErrorKind::VarIntPadded`] if a shorter form exists.
    pub fn decode(input: &[u8]) -> Result<Option<(Self, usize)>, Error> {
        match Self::decode_padded(input)? {
            Some((value, len)) if value.is_padded_to(len) => Err(ErrorKind::VarIntPadded.into()),
            found => Ok(found),
        }
    }

    /// Like [`decode`](Self::decode), but allows padding, as versions before 5.0 do.
    #[inline(always)]
    pub(crate) fn decode_padded(input: &[u8]) -> Result<Option<(Self, usize)>, ErrorKind> {
        let mut value = 0;
        for index in 0..4 {
            let Some(&byte) = input.get(index) else { return Ok(None) };
            value |= u32::from(byte & !MORE) << (7 * index);
            if byte & MORE == 0 {
                return Ok(Some((Self(value), index + 1)));
            }
        }
        Err(ErrorKind::VarIntTooLong)
    }

    /// Reads a value below 16,384 in its shortest form, with no branch on whether it takes one
    /// byte or two. Anything else is left to [`decode_padded`](Self::decode_padded).
    #[inline(always)]
    pub(crate) fn decode_short(input: &[u8]) -> Option<(usize, usize)> {
        let &[low, high] = input.first_chunk()?;
        let (low, high) = (usize::from(low), usize::from(high));
        let more = low >> 7;
        let high = high & more.wrapping_neg();
        (high.wrapping_sub(more) < 0x7F).then_some(((low & 0x7F) | (high << 7), 1 + more))
    }

    /// The counterpart of [`decode_short`](Self::decode_short): the bytes, and how many count.
    #[inline(always)]
    pub(crate) fn encode_short(value: usize) -> Option<([u8; 2], usize)> {
        let more = usize::from(value > 0x7F);
        let word = (value & 0x7F) | (more << 7) | (value >> 7 << 8);
        (value < 1 << 14).then_some(((word as u16).to_le_bytes(), 1 + more))
    }

    /// Whether a form of `len` bytes is longer than the shortest.
    #[inline(always)]
    pub(crate) const fn is_padded_to(self, len: usize) -> bool {
        len > 1 && self.0 >> (7 * (len - 1)) == 0
    }

    #[inline(always)]
    pub(crate) const fn width(value: usize) -> usize {
        if value < 1 << 14 {
            1 + (value >= 1 << 7) as usize
        } else {
            3 + (value >= 1 << 21) as usize
        }
    }

    /// The encoding of `value` in the first [`width`](Self::width) bytes, without a branch.
    #[inline]
    pub(crate) const fn spread(value: usize) -> [u8; 4] {
        let bits = value as u32;
        let digits = (bits & 0x7F)
            | ((bits << 1) & 0x7F00)
            | ((bits << 2) & 0x7F_0000)
            | ((bits << 3) & 0x7F00_0000);
        let more = 0x0080_8080 >> (8 * (4 - Self::width(value)));
        (digits | more).to_le_bytes()
    }
}

impl fmt::Display for VarInt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
