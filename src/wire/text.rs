use core::fmt;

use super::scan::{self, NotPlainText, Null};
use super::{Error, ErrorKind, Flaw, binary, utf8};

/// A string as MQTT allows it: up to 65,535 bytes of UTF-8, without U+0000.
///
/// It is kept as its validated bytes and compares with `&str` directly. `Display` and `Debug`
/// escape control characters and backslashes, so a peer's text is safe in a log; use
/// [`as_str`](Self::as_str) for the text itself.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Text<'a>(pub(crate) &'a [u8]);

impl<'a> Text<'a> {
    /// Checks a string.
    ///
    /// # Errors
    /// [`ErrorKind::TooLong`] or [`ErrorKind::NullCharacter`].
    #[inline(always)]
    pub fn new(text: &'a str) -> Result<Self, Error> {
        let bytes = text.as_bytes();
        if !scan::is_short_and_free_of::<Null>(bytes) {
            Self::check_any_length(bytes)?;
        }
        Ok(Self(bytes))
    }

    #[inline(never)]
    fn check_any_length(bytes: &[u8]) -> Result<(), Error> {
        binary::check_len(bytes)?;
        let is_valid = scan::is_free_of::<Null, 5>(bytes, bytes);
        if is_valid { Ok(()) } else { Err(first_flaw(bytes).into()) }
    }

    /// Whether the text has no bytes.
    #[inline]
    pub const fn is_empty(self) -> bool {
        self.0.is_empty()
    }

    /// Checks `bytes`, with which `window` starts.
    pub(crate) fn check_window(bytes: &[u8], window: &[u8]) -> Result<(), Flaw> {
        if scan::is_free_of::<NotPlainText, 5>(bytes, window) { Ok(()) } else { Self::check(bytes) }
    }

    pub(crate) fn check(bytes: &[u8]) -> Result<(), Flaw> {
        if utf8::is_text(bytes) { Ok(()) } else { Err(first_flaw(bytes)) }
    }

    #[inline]
    pub(crate) fn to_str(bytes: &[u8]) -> &str {
        match ascii::AsciiStr::from_ascii(bytes) {
            Ok(ascii) => ascii.as_str(),
            Err(_) => str::from_utf8(bytes).unwrap_or_default(),
        }
    }

    pub(crate) fn escape(text: &str, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const QUOTES: [char; 2] = ['\'', '"'];
        text.split_inclusive(QUOTES).try_for_each(|piece| {
            let (plain, quote) = piece.split_at(piece.trim_end_matches(QUOTES).len());
            write!(f, "{}{quote}", plain.escape_debug())
        })
    }
}

#[cold]
fn first_flaw(bytes: &[u8]) -> Flaw {
    let valid = bytes.utf8_chunks().next().map_or("", |chunk| chunk.valid());
    match valid.find('\0') {
        Some(at) => Flaw::new(ErrorKind::NullCharacter, at),
        None => Flaw::new(ErrorKind::InvalidUtf8, valid.len()),
    }
}

/// What text, topic names and topic filters have in common.
macro_rules! text_type {
    ($name:ident) => {
        impl<'a> $name<'a> {
            /// The UTF-8 bytes, at no cost.
            #[inline]
            pub const fn as_bytes(self) -> &'a [u8] {
                self.0
            }

            /// The string. This takes a pass over the bytes.
            #[inline]
            pub fn as_str(self) -> &'a str {
                $crate::wire::Text::to_str(self.0)
            }
        }

        impl<'a> TryFrom<&'a str> for $name<'a> {
            type Error = $crate::wire::Error;

            #[inline]
            fn try_from(text: &'a str) -> Result<Self, Self::Error> {
                Self::new(text)
            }
        }

        impl AsRef<[u8]> for $name<'_> {
            #[inline]
            fn as_ref(&self) -> &[u8] {
                self.0
            }
        }

        impl PartialEq<str> for $name<'_> {
            #[inline]
            fn eq(&self, other: &str) -> bool {
                self.0 == other.as_bytes()
            }
        }

        impl PartialEq<&str> for $name<'_> {
            #[inline]
            fn eq(&self, other: &&str) -> bool {
                self == *other
            }
        }

        impl core::fmt::Debug for $name<'_> {
            fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
                core::fmt::Debug::fmt(self.as_str(), f)
            }
        }

        impl core::fmt::Display for $name<'_> {
            fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
                $crate::wire::Text::escape(self.as_str(), f)
            }
        }
    };
}
pub(crate) use text_type;

text_type!(Text);
