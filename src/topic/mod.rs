//! Topic names, topic filters and the matching of one against the other.

mod filter;
mod name;
#[cfg(feature = "alloc")]
mod steps;
#[cfg(feature = "alloc")]
mod tree;

pub use filter::TopicFilter;
pub use name::TopicName;
#[cfg(feature = "alloc")]
pub use tree::FilterTree;

use crate::wire::scan::{self, Slash};

/// The levels of a topic name or filter. There is always at least one.
#[derive(Clone)]
pub(crate) struct Levels<'a>(Option<&'a [u8]>);

impl<'a> Levels<'a> {
    #[inline]
    pub(crate) fn of(path: &'a [u8]) -> Self {
        Self(Some(path))
    }
}

impl<'a> Iterator for Levels<'a> {
    type Item = &'a [u8];

    #[inline]
    fn next(&mut self) -> Option<&'a [u8]> {
        let rest = self.0?;
        let end = scan::find::<Slash>(rest).unwrap_or(rest.len());
        self.0 = rest.get(end + 1..);
        rest.get(..end)
    }
}
