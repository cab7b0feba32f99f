//! What the one parser does besides parsing. Each mode is compiled on its own.

use super::{Annotation, Error};

pub(crate) trait Mode<'a>: Copy {
    /// What is kept of an error.
    type Error: From<Error> + Into<Option<Error>>;

    /// Whether the bytes were validated before, so that text need not be looked at.
    const TRUSTS: bool = false;

    #[inline(always)]
    fn note(self, _: Annotation<'a>) {}
}

/// An error with everything about it forgotten, so that the code to describe it is left out.
pub(crate) struct Refused;

impl From<Error> for Refused {
    #[inline(always)]
    fn from(_: Error) -> Self {
        Self
    }
}

impl From<Refused> for Option<Error> {
    #[inline(always)]
    fn from(_: Refused) -> Self {
        None
    }
}

/// Makes every check, and says what failed.
#[derive(Clone, Copy)]
pub(crate) struct Checking;

impl Mode<'_> for Checking {
    type Error = Error;
}

/// Makes every check, but says only that one failed. Values then stay in registers, which halves
/// the time for a valid packet. A bad one is read again, by [`Checking`].
#[derive(Clone, Copy)]
pub(crate) struct Screening;

impl Mode<'_> for Screening {
    type Error = Refused;
}

/// Finds the fields of bytes that are known to be valid.
#[derive(Clone, Copy)]
pub(crate) struct Trusting;

impl Mode<'_> for Trusting {
    type Error = Refused;

    const TRUSTS: bool = true;
}

/// Like [`Screening`], and reports each field.
#[derive(Clone, Copy)]
pub(crate) struct Annotating<'f, 'a>(pub(crate) &'f dyn Fn(Annotation<'a>));

impl<'a> Mode<'a> for Annotating<'_, 'a> {
    type Error = Refused;

    fn note(self, annotation: Annotation<'a>) {
        (self.0)(annotation);
    }
}
