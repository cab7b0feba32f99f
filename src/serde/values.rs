//! Values that are one word, one number or a run of bytes.

use alloc::vec::Vec;
use core::fmt;
use core::marker::PhantomData;
use core::num::NonZeroU32;
use core::time::Duration;

use jiff::fmt::friendly::SpanPrinter;
use jiff::{Span, SpanRelativeTo};
use serde::de::{self, Unexpected, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer, ser};

use super::by_form;
use crate::wire::{QoS, ReasonCode, Version};

by_form!(QoS, u8, |&qos| qos.into(), |level| Ok(level.try_into()?));

/// A value that people write as a word or as a number.
trait Scalar: Sized {
    const EXPECTED: &str;
    fn from_word(word: &str) -> Option<Self>;
    fn from_number(number: u64) -> Option<Self>;
}

struct ScalarVisitor<T>(PhantomData<T>);

impl<T: Scalar> Visitor<'_> for ScalarVisitor<T> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(T::EXPECTED)
    }

    fn visit_str<E: de::Error>(self, word: &str) -> Result<T, E> {
        T::from_word(word).ok_or_else(|| E::invalid_value(Unexpected::Str(word), &self))
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<T, E> {
        T::from_number(number).ok_or_else(|| E::invalid_value(Unexpected::Unsigned(number), &self))
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<T, E> {
        let negative = |_| E::invalid_value(Unexpected::Signed(number), &T::EXPECTED);
        self.visit_u64(number.try_into().map_err(negative)?)
    }
}

/// Implements both traits for a [`Scalar`], which binary formats hold as `$compact`.
macro_rules! scalar {
    (
        $type:ty as $compact:ty,
        pack: $pack:expr,
        unpack: $unpack:expr,
        as text: |$value:pat_param, $out:ident| $write:expr,
    ) => {
        impl Serialize for $type {
            fn serialize<S: Serializer>(&self, $out: S) -> Result<S::Ok, S::Error> {
                let ($value, pack): (_, fn(Self) -> $compact) = (*self, $pack);
                if $out.is_human_readable() { $write } else { pack(*self).serialize($out) }
            }
        }

        impl<'de> Deserialize<'de> for $type {
            fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
                if input.is_human_readable() {
                    return input.deserialize_any(ScalarVisitor(PhantomData));
                }
                $unpack(<$compact>::deserialize(input)?).ok_or_else(|| {
                    de::Error::invalid_value(Unexpected::Other("number"), &Self::EXPECTED)
                })
            }
        }
    };
}

scalar! {
    Version as u8,
    pack: Version::level,
    unpack: Version::from_level,
    as text: |version, out| out.collect_str(&version),
}

impl Scalar for Version {
    const EXPECTED: &str = r#"the version "3.1", "3.1.1" or "5.0""#;

    fn from_word(word: &str) -> Option<Self> {
        match word {
            "3.1" => Some(Self::V3_1),
            "3.1.1" => Some(Self::V3_1_1),
            "5.0" | "5" => Some(Self::V5),
            _ => None,
        }
    }

    // A bare 3 could mean either of the others.
    fn from_number(number: u64) -> Option<Self> {
        (number == 5).then_some(Self::V5)
    }
}

scalar! {
    ReasonCode as u8,
    pack: ReasonCode::code,
    unpack: ReasonCode::from_code,
    as text: |reason, out| out.serialize_str(reason.name()),
}

impl Scalar for ReasonCode {
    const EXPECTED: &str = "the name or number of a reason code";

    fn from_word(word: &str) -> Option<Self> {
        (0..=u8::MAX).filter_map(Self::from_code).find(|reason| reason.name() == word)
    }

    fn from_number(number: u64) -> Option<Self> {
        Self::from_code(number.try_into().ok()?)
    }
}

#[derive(Clone, Copy)]
pub(super) struct Time(pub(super) Duration);

scalar! {
    Time as Duration,
    pack: |time| time.0,
    unpack: |duration| Some(Time(duration)),
    as text: |Time(duration), out| match u64::try_from(duration.as_nanos()) {
        Ok(_) => out.serialize_str(&SpanPrinter::new().unsigned_duration_to_string(&duration)),
        Err(_) => out.serialize_str("forever"),
    },
}

impl Scalar for Time {
    const EXPECTED: &str = r#"a duration such as "30s", "1h 30m", "7d" or "forever""#;

    fn from_word(word: &str) -> Option<Self> {
        if word == "forever" {
            return Some(Self(Duration::MAX));
        }
        let signed = word.parse::<Span>().ok()?.to_duration(SpanRelativeTo::days_are_24_hours());
        signed.ok()?.try_into().ok().map(Self)
    }

    fn from_number(seconds: u64) -> Option<Self> {
        Some(Self(Duration::from_secs(seconds)))
    }
}

/// TOML has no null with which to turn off a count that is on by default.
#[derive(Clone, Copy)]
pub(super) struct CountOrNever(pub(super) Option<NonZeroU32>);

scalar! {
    CountOrNever as Option<NonZeroU32>,
    pack: |count| count.0,
    unpack: |count| Some(CountOrNever(count)),
    as text: |CountOrNever(count), out| match count {
        Some(count) => count.serialize(out),
        None => out.serialize_str("never"),
    },
}

impl Scalar for CountOrNever {
    const EXPECTED: &str = r#"a count above zero, or "never""#;

    fn from_word(word: &str) -> Option<Self> {
        (word == "never").then_some(Self(None))
    }

    fn from_number(count: u64) -> Option<Self> {
        Some(Self(Some(NonZeroU32::new(count.try_into().ok()?)?)))
    }
}

/// Bytes, which a text format shows as a string if they are UTF-8.
#[derive(Default, Deserialize)]
#[serde(transparent)]
pub(super) struct Data(#[serde(with = "serde_bytes")] pub(super) Vec<u8>);

impl Serialize for Data {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        match (out.is_human_readable(), str::from_utf8(&self.0)) {
            (true, Ok(text)) => out.serialize_str(text),
            (true, Err(_)) => self.0.serialize(out),
            (false, _) => out.serialize_bytes(&self.0),
        }
    }
}

/// Bytes that can be read but not written.
pub(super) struct Hidden(pub(super) Vec<u8>);

impl Serialize for Hidden {
    fn serialize<S: Serializer>(&self, _: S) -> Result<S::Ok, S::Error> {
        Err(ser::Error::custom("a secret is never serialised: take out password and auth_data"))
    }
}

impl<'de> Deserialize<'de> for Hidden {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        // The format's own error would quote the value.
        let unquoted = |_| de::Error::custom("a secret must be a string or bytes");
        Data::deserialize(input).map(|Data(bytes)| Self(bytes)).map_err(unquoted)
    }
}
