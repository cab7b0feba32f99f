use core::fmt;

use super::{Error, ErrorKind};

macro_rules! binary_type {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
        pub struct $name<'a>(pub(crate) &'a [u8]);

        impl<'a> $name<'a> {
            /// Checks the length.
            ///
            /// # Errors
            /// [`ErrorKind::TooLong`] above 65,535 bytes.
            #[inline]
            pub const fn new(bytes: &'a [u8]) -> Result<Self, Error> {
                match check_len(bytes) {
                    Ok(()) => Ok(Self(bytes)),
                    Err(kind) => Err(Error::new(kind)),
                }
            }

            /// The bytes.
            #[inline]
            pub const fn as_bytes(self) -> &'a [u8] {
                self.0
            }
        }

        impl<'a> TryFrom<&'a [u8]> for $name<'a> {
            type Error = Error;

            fn try_from(bytes: &'a [u8]) -> Result<Self, Error> {
                Self::new(bytes)
            }
        }
    };
}

binary_type! {
    /// Up to 65,535 bytes of any value.
    Binary
}

binary_type! {
    /// A password or authentication data: up to 65,535 bytes that are never printed.
    Secret
}

impl fmt::Debug for Binary<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "b\"{}\"", self.0.escape_ascii())
    }
}

impl fmt::Debug for Secret<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("<hidden>")
    }
}

/// Text and binary fields have a two-byte length.
#[inline]
pub(super) const fn check_len(bytes: &[u8]) -> Result<(), ErrorKind> {
    if bytes.len() <= u16::MAX as usize { Ok(()) } else { Err(ErrorKind::TooLong) }
}
