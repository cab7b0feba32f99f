use core::fmt;

use super::Subscription;
use crate::topic::TopicFilter;
use crate::wire::{Error, ErrorKind, Field, Mode, PacketType, Reader, ReasonCode, Sink};

/// The filters or results of a packet: a view of decoded bytes, or of your own slice.
///
/// Make one with `From`: `(&filters).into()`.
#[derive(Clone, Copy)]
pub struct List<'a, T>(Source<'a, T>);

#[derive(Clone, Copy)]
enum Source<'a, T> {
    Wire { bytes: &'a [u8], len: u32 },
    Items(&'a [T]),
}

impl<'a, T: ListItem<'a>> List<'a, T> {
    /// How many items there are.
    #[inline]
    pub const fn len(&self) -> usize {
        match self.0 {
            Source::Wire { len, .. } => len as usize,
            Source::Items(items) => items.len(),
        }
    }

    /// Whether there are none.
    #[inline]
    pub const fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The items, in order.
    #[inline]
    pub fn iter(&self) -> ListIter<'a, T> {
        ListIter(*self)
    }

    /// Reads one item or more, up to the end of the packet.
    #[inline(always)]
    pub(super) fn read<M: Mode<'a>>(
        reader: &mut Reader<'a, M>,
        mut read_item: impl FnMut(&mut Reader<'a, M>) -> Result<T, M::Error>,
    ) -> Result<Self, M::Error> {
        let (bytes, start) = (reader.peek(), reader.offset());
        let mut len = 0;
        while !reader.is_empty() {
            read_item(reader)?;
            len += 1;
        }
        let list = Self(Source::Wire { bytes, len });
        list.check_not_empty().map_err(|error| error.at(start))?;
        Ok(list)
    }

    #[inline]
    pub(super) fn check_not_empty(&self) -> Result<(), Error> {
        if self.is_empty() { Err(ErrorKind::Empty.in_field(Field::Payload)) } else { Ok(()) }
    }

    /// Checks that there is an item, and that each passes.
    #[inline(always)]
    pub(super) fn check(&self, check_item: impl Fn(T) -> Result<(), Error>) -> Result<(), Error> {
        self.check_not_empty()?;
        match self.0 {
            Source::Wire { .. } => self.iter().try_for_each(check_item),
            Source::Items(items) => {
                for &item in items {
                    check_item(item)?;
                }
                Ok(())
            }
        }
    }

    #[inline(always)]
    pub(super) fn write<S: Sink>(&self, sink: &mut S, write_item: impl Fn(T, &mut S)) {
        match self.0 {
            Source::Wire { bytes, .. } => sink.put(bytes),
            Source::Items(items) => {
                for &item in items {
                    write_item(item, sink);
                }
            }
        }
    }
}

impl<T> Default for List<'_, T> {
    fn default() -> Self {
        Self(Source::Items(&[]))
    }
}

impl<'a, T, S: AsRef<[T]> + ?Sized> From<&'a S> for List<'a, T> {
    #[inline]
    fn from(items: &'a S) -> Self {
        Self(Source::Items(items.as_ref()))
    }
}

impl<'a, T: ListItem<'a>> PartialEq for List<'a, T> {
    fn eq(&self, other: &Self) -> bool {
        self.iter().eq(other.iter())
    }
}

impl<'a, T: ListItem<'a>> Eq for List<'a, T> {}

impl<'a, T: ListItem<'a>> fmt::Debug for List<'a, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.iter()).finish()
    }
}

impl<'a, T: ListItem<'a>> IntoIterator for List<'a, T> {
    type Item = T;
    type IntoIter = ListIter<'a, T>;

    #[inline]
    fn into_iter(self) -> ListIter<'a, T> {
        ListIter(self)
    }
}

/// The iterator over a [`List`].
#[derive(Clone, Debug)]
pub struct ListIter<'a, T: ListItem<'a>>(List<'a, T>);

impl<'a, T: ListItem<'a>> Iterator for ListIter<'a, T> {
    type Item = T;

    #[inline(always)]
    fn next(&mut self) -> Option<T> {
        match &mut self.0.0 {
            Source::Items(items) => items.split_off_first().copied(),
            Source::Wire { bytes, len } => {
                *len = len.checked_sub(1)?;
                T::reread(bytes)
            }
        }
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.0.len(), Some(self.0.len()))
    }
}

impl<'a, T: ListItem<'a>> ExactSizeIterator for ListIter<'a, T> {}

/// What a [`List`] can hold: [`Subscription`], [`TopicFilter`] or [`ReasonCode`].
pub trait ListItem<'a>: sealed::Reread<'a> + Copy + Eq + fmt::Debug + 'a {}

mod sealed {
    pub trait Reread<'a>: Sized {
        /// Takes an item from the front of validated bytes.
        fn reread(bytes: &mut &'a [u8]) -> Option<Self>;
    }
}

macro_rules! list_items {
    ($($type:ty => $read:expr;)*) => {$(
        impl<'a> ListItem<'a> for $type {}

        impl<'a> sealed::Reread<'a> for $type {
            #[inline(always)]
            fn reread(bytes: &mut &'a [u8]) -> Option<Self> {
                let mut reader = Reader::trusting(bytes);
                let item = $read(&mut reader).ok()?;
                *bytes = reader.peek();
                Some(item)
            }
        }
    )*};
}

list_items! {
    Subscription<'a> => Subscription::read;
    TopicFilter<'a> => TopicFilter::read;
    ReasonCode => |reader| Reader::reason(reader, PacketType::SubAck);
}
