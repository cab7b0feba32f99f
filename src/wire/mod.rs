//! The protocol's vocabulary: its numbers, its data types and the ways they can be wrong.

mod annotation;
mod binary;
mod cover;
mod error;
mod error_kind;
mod field;
mod ids;
mod mode;
mod packet_type;
mod property_id;
mod qos;
mod reader;
mod reason;
mod rule;
pub(crate) mod scan;
mod text;
mod utf8;
mod varint;
mod version;
mod writer;

pub use annotation::{Annotation, Value};
pub use binary::{Binary, Secret};
pub use error::Error;
pub use error_kind::ErrorKind;
pub use field::Field;
pub use ids::{PacketId, SubscriptionId};
pub use packet_type::{PacketType, Role};
pub use property_id::PropertyId;
pub use qos::QoS;
pub use reason::ReasonCode;
pub use text::Text;
pub use varint::VarInt;
pub use version::Version;

pub(crate) use error::Flaw;
pub(crate) use mode::{Annotating, Checking, Mode, Screening, Trusting};
pub(crate) use reader::Reader;
pub(crate) use text::text_type;
#[cfg(feature = "alloc")]
pub(crate) use writer::Appender;
pub(crate) use writer::{Counter, Sink, Writer};
