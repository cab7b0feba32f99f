use super::name::CHUNKS;
use super::{Levels, TopicName};
use crate::wire::scan::{self, MisplacedWildcard, NotPlainText, Wildcard};
use crate::wire::{Error, ErrorKind, Field, Flaw, Mode, Reader, Text, Version, text_type};

const SHARE: &[u8] = b"$share/";

/// What a subscription asks for: a topic in which `+` stands for one level, and a final `#` for
/// any number of them. `$share/group/filter` shares a filter's messages among a group.
///
/// ```
/// use mqtt_machine::{TopicFilter, TopicName};
///
/// let filter = TopicFilter::new("$share/billing/meter/+/#")?;
/// assert_eq!(filter.share_name().unwrap(), "billing");
/// assert!(filter.matches(TopicName::new("meter/12")?));
/// assert!(!TopicFilter::new("#")?.matches(TopicName::new("$SYS/uptime")?));
/// # Ok::<(), mqtt_machine::Error>(())
/// ```
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TopicFilter<'a>(pub(crate) &'a [u8]);

text_type!(TopicFilter);

impl<'a> TopicFilter<'a> {
    /// Checks a filter.
    ///
    /// # Errors
    /// If it is empty, has a misplaced wildcard, starts with `$share/` but is not a shared filter,
    /// or is refused by [`Text::new`].
    #[inline]
    pub fn new(filter: &'a str) -> Result<Self, Error> {
        Text::new(filter)
            .and_then(|text| Ok(check_form(text.0, text.0, Version::V5)?))
            .map_err(|error| error.in_field(Field::Filter))?;
        Ok(Self(filter.as_bytes()))
    }

    /// Whether a subscription with this filter receives messages published to `topic`.
    ///
    /// `a/#` matches `a` too. A filter that starts with a wildcard matches no topic that starts
    /// with `$`. A shared filter matches as its [`unshared`](Self::unshared) part does.
    pub fn matches(self, topic: TopicName<'_>) -> bool {
        let filter = self.unshared().0;
        if topic.is_reserved() && matches!(filter.first(), Some(b'+' | b'#')) {
            return false;
        }
        let mut levels = Levels::of(topic.0);
        for wanted in Levels::of(filter) {
            match (wanted, levels.next()) {
                (b"#", _) => return true,
                (b"+", Some(_)) => {}
                (_, level) if level == Some(wanted) => {}
                _ => return false,
            }
        }
        levels.next().is_none()
    }

    /// The group of a shared filter.
    #[inline]
    pub fn share_name(self) -> Option<Text<'a>> {
        self.share().map(|(name, _)| Text(name))
    }

    /// The filter without its `$share/group/`, if it has one.
    #[inline]
    #[must_use]
    pub fn unshared(self) -> Self {
        self.share().map_or(self, |(_, filter)| Self(filter))
    }

    /// Whether the filter has a `+` or a `#`.
    pub fn has_wildcards(self) -> bool {
        scan::find::<Wildcard>(self.0).is_some()
    }

    /// The parts between the slashes.
    pub fn levels(self) -> impl Iterator<Item = Text<'a>> + Clone {
        Levels::of(self.0).map(Text)
    }

    #[inline]
    fn share(self) -> Option<(&'a [u8], &'a [u8])> {
        split_share(self.0.strip_prefix(SHARE)?).ok()
    }

    /// Before 5.0 `$share/` means nothing, so a filter decoded there may be no good in 5.0.
    #[inline]
    pub(crate) fn check_share(self, version: Version) -> Result<(), Flaw> {
        match self.0.strip_prefix(SHARE) {
            Some(rest) if version.is_v5() => split_share(rest).map(drop),
            _ => Ok(()),
        }
    }

    #[inline(always)]
    pub(crate) fn read<M: Mode<'a>>(reader: &mut Reader<'a, M>) -> Result<Self, M::Error> {
        let version = reader.version;
        let text = reader.text_with(
            Field::Filter,
            #[inline(always)]
            |bytes, window| {
                if !scan::is_free_of::<NotPlainText, CHUNKS>(bytes, window) {
                    Text::check(bytes)?;
                }
                if bytes.is_empty() { Ok(()) } else { check_form(bytes, window, version) }
            },
        )?;
        if text.is_empty() {
            return Err(reader.reject(ErrorKind::Empty, Field::Filter, 2));
        }
        Ok(Self(text.0))
    }
}

/// Splits what follows `$share/` into the group and its filter.
fn split_share(rest: &[u8]) -> Result<(&[u8], &[u8]), Flaw> {
    let end = rest.iter().position(|byte| b"/+#".contains(byte)).unwrap_or(rest.len());
    let kind = match rest.split_at(end) {
        ([], [] | [b'/', ..]) => ErrorKind::EmptyShareName,
        (name, [b'/', filter @ ..]) if !filter.is_empty() => return Ok((name, filter)),
        _ => ErrorKind::InvalidShare,
    };
    Err(Flaw::new(kind, SHARE.len() + end))
}

#[inline(always)]
fn check_form(filter: &[u8], window: &[u8], version: Version) -> Result<(), Flaw> {
    if filter.is_empty() {
        return Err(Flaw::new(ErrorKind::Empty, 0));
    }
    TopicFilter(filter).check_share(version)?;
    if scan::is_free_of::<MisplacedWildcard, CHUNKS>(filter, window) {
        Ok(())
    } else {
        Err(misplaced_wildcard(filter))
    }
}

#[cold]
fn misplaced_wildcard(filter: &[u8]) -> Flaw {
    let at = scan::find::<MisplacedWildcard>(filter).unwrap_or_default();
    match filter[at..] {
        [b'+', ..] => Flaw::new(ErrorKind::MisplacedPlus, at),
        [b'#', ..] => Flaw::new(ErrorKind::MisplacedHash, at),
        [_, b'+', ..] => Flaw::new(ErrorKind::MisplacedPlus, at + 1),
        _ => Flaw::new(ErrorKind::MisplacedHash, at + 1),
    }
}

impl<'a> From<TopicName<'a>> for TopicFilter<'a> {
    fn from(topic: TopicName<'a>) -> Self {
        Self(topic.0)
    }
}

impl<'a> From<TopicFilter<'a>> for Text<'a> {
    fn from(filter: TopicFilter<'a>) -> Self {
        Self(filter.0)
    }
}
