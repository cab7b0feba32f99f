use super::Levels;
use crate::wire::scan::{self, NotPlainTopic, NotPrintableAscii, Wildcard};
use crate::wire::{Error, ErrorKind, Field, Flaw, Mode, Reader, Text, text_type};

/// Topics and filters of up to this many sixteens of bytes all take the same steps to check.
pub(super) const CHUNKS: usize = 5;

/// The topic that a message is published to: [`Text`] that is not empty and has no wildcard.
///
/// `Display` escapes it for logs. To build another topic from it, use [`as_str`](Self::as_str).
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TopicName<'a>(pub(crate) &'a [u8]);

text_type!(TopicName);

impl<'a> TopicName<'a> {
    /// Checks a topic name.
    ///
    /// # Errors
    /// [`ErrorKind::Empty`], [`ErrorKind::WildcardInTopic`], or what [`Text::new`] refuses.
    #[inline(always)]
    pub fn new(topic: &'a str) -> Result<Self, Error> {
        let bytes = topic.as_bytes();
        if !(1..=usize::from(u16::MAX)).contains(&bytes.len())
            || !scan::is_free_of::<NotPlainTopic, CHUNKS>(bytes, bytes)
        {
            Self::look_closer(topic).map_err(|error| error.in_field(Field::Topic))?;
        }
        Ok(Self(bytes))
    }

    fn look_closer(topic: &str) -> Result<(), Error> {
        if Text::new(topic)?.is_empty() {
            return Err(ErrorKind::Empty.into());
        }
        Ok(check_no_wildcard(topic.as_bytes())?)
    }

    /// The parts between the slashes.
    pub fn levels(self) -> impl Iterator<Item = Text<'a>> + Clone {
        Levels::of(self.0).map(Text)
    }

    /// Whether the topic has a control character or a Unicode non-character.
    ///
    /// These are legal, but a receiver may close the connection on them.
    #[inline]
    pub fn has_control_characters(self) -> bool {
        let is_non_character =
            |c: char| matches!(c, '\u{FDD0}'..='\u{FDEF}') || u32::from(c) & 0xFFFE == 0xFFFE;
        scan::find::<NotPrintableAscii>(self.0).is_some()
            && self.as_str().chars().any(|c| c.is_control() || is_non_character(c))
    }

    /// Whether a filter that starts with a wildcard passes this topic by.
    #[inline]
    pub(crate) fn is_reserved(self) -> bool {
        self.0.first() == Some(&b'$')
    }

    /// Reads a topic that may be empty, as one beside a topic alias is.
    #[inline(always)]
    pub(crate) fn read_optional<M: Mode<'a>>(
        reader: &mut Reader<'a, M>,
        field: Field,
    ) -> Result<Option<Self>, M::Error> {
        let text = reader.text_with(
            field,
            #[inline(always)]
            |bytes, window| {
                let is_plain = scan::is_free_of::<NotPlainTopic, CHUNKS>(bytes, window);
                if is_plain { Ok(()) } else { check(bytes) }
            },
        )?;
        Ok((!text.is_empty()).then_some(Self(text.0)))
    }

    #[inline(always)]
    pub(crate) fn read<M: Mode<'a>>(
        reader: &mut Reader<'a, M>,
        field: Field,
    ) -> Result<Self, M::Error> {
        Self::read_optional(reader, field)?.ok_or_else(|| reader.reject(ErrorKind::Empty, field, 2))
    }
}

#[inline(never)]
fn check(bytes: &[u8]) -> Result<(), Flaw> {
    Text::check(bytes)?;
    check_no_wildcard(bytes)
}

fn check_no_wildcard(bytes: &[u8]) -> Result<(), Flaw> {
    if scan::is_free_of::<Wildcard, CHUNKS>(bytes, bytes) {
        return Ok(());
    }
    match scan::find::<Wildcard>(bytes) {
        Some(at) => Err(Flaw::new(ErrorKind::WildcardInTopic, at)),
        None => Ok(()),
    }
}

impl<'a> From<TopicName<'a>> for Text<'a> {
    fn from(topic: TopicName<'a>) -> Self {
        Self(topic.0)
    }
}
