//! The data types of properties. Each admits only the values that its properties may have.

use core::num::{NonZeroU16, NonZeroU32};

use crate::topic::TopicName;
use crate::wire::{
    Binary, Error, ErrorKind, Field, Mode, QoS, Reader, Secret, Sink, SubscriptionId, Text, Value,
};

pub(super) trait PropertyValue<'a>: Sized {
    /// What a setter takes.
    type Plain;

    fn check(plain: Self::Plain) -> Result<Self, Error>;
    fn read<M: Mode<'a>>(reader: &mut Reader<'a, M>, field: Field) -> Result<Self, M::Error>;
    fn write(self, sink: &mut impl Sink);
}

macro_rules! property_values {
    ($($type:ty: $plain:ty {
        check: $check:expr,
        read: |$reader:ident, $field:ident| $read:expr,
        write: |$value:ident, $sink:ident| $write:expr,
    })*) => {$(
        impl<'a> PropertyValue<'a> for $type {
            type Plain = $plain;

            #[inline(always)]
            fn check(plain: $plain) -> Result<Self, Error> {
                $check(plain)
            }

            #[inline(always)]
            fn read<M: Mode<'a>>(
                $reader: &mut Reader<'a, M>,
                $field: Field,
            ) -> Result<Self, M::Error> {
                $read
            }

            #[inline(always)]
            fn write(self, $sink: &mut impl Sink) {
                let $value = self;
                $write
            }
        }
    )*};
}

property_values! {
    bool: bool {
        check: Ok,
        read: |reader, field| match reader.u8(field)? {
            value @ 0..=1 => Ok(value == 1),
            value => Err(reader.reject(ErrorKind::OutOfRange(value.into()), field, 1)),
        },
        write: |value, sink| sink.u8(value.into()),
    }
    QoS: QoS {
        check: Ok,
        read: |reader, field| bool::read(reader, field).map(|one| QoS::from_bits(one.into())),
        write: |value, sink| sink.u8(value.into()),
    }
    u16: u16 {
        check: Ok,
        read: |reader, field| reader.u16(field),
        write: |value, sink| sink.u16(value),
    }
    u32: u32 {
        check: Ok,
        read: |reader, field| reader.u32(field),
        write: |value, sink| sink.u32(value),
    }
    NonZeroU16: u16 {
        check: |value| NonZeroU16::new(value).ok_or(Error::new(ErrorKind::Zero)),
        read: |reader, field| {
            Self::new(reader.u16(field)?).ok_or_else(|| reader.reject(ErrorKind::Zero, field, 2))
        },
        write: |value, sink| sink.u16(value.get()),
    }
    NonZeroU32: u32 {
        check: |value| NonZeroU32::new(value).ok_or(Error::new(ErrorKind::Zero)),
        read: |reader, field| {
            Self::new(reader.u32(field)?).ok_or_else(|| reader.reject(ErrorKind::Zero, field, 4))
        },
        write: |value, sink| sink.u32(value.get()),
    }
    SubscriptionId: u32 {
        check: SubscriptionId::new,
        read: |reader, field| {
            let id = reader.varint(field, Value::Number)?;
            Self::new(id.get()).map_err(|error| reader.reject(error.kind(), field, 1))
        },
        write: |value, sink| sink.varint(value.get() as usize),
    }
    Text<'a>: &'a str {
        check: Text::new,
        read: |reader, field| reader.text(field),
        write: |value, sink| sink.prefixed(value.as_bytes()),
    }
    TopicName<'a>: &'a str {
        check: TopicName::new,
        read: |reader, field| TopicName::read(reader, field),
        write: |value, sink| sink.topic(value.as_bytes()),
    }
    Binary<'a>: &'a [u8] {
        check: Binary::new,
        read: |reader, field| reader.binary(field),
        write: |value, sink| sink.prefixed(value.as_bytes()),
    }
    Secret<'a>: &'a [u8] {
        check: Secret::new,
        read: |reader, field| reader.secret(field),
        write: |value, sink| sink.prefixed(value.as_bytes()),
    }
}
