//! What both ends of a connection share: messages, their outcomes, and the QoS 1 and 2 exchanges.
//!
//! Inside, state that lasts as long as a session (`Queue`, `Outbound`, `Inbound`) is kept apart
//! from state that dies with its connection (`Link` and `Inbox`).

mod aliases;
mod auth;
mod config_error;
mod control;
mod endpoint;
mod flight;
mod hop;
mod id_map;
mod id_set;
mod inbound;
mod inbox;
mod limits;
mod link;
mod message;
mod outbound;
mod outbox;
mod outcome;
mod queue;
mod received;
mod source;
mod transmit;
mod unread;

pub use auth::AuthData;
pub use config_error::{ConfigError, RestoreError};
pub use limits::{Limits, QueueLimits};
pub use message::Message;
pub use outcome::{Accepted, Failure, FailureCause, Pending, PublishError, Ticket};
pub use received::{AckError, Receipt, Received};
pub use transmit::Transmit;

pub(crate) use auth::Authentication;
pub(crate) use config_error::require;
pub(crate) use control::Control;
pub(crate) use endpoint::{Endpoint, EndpointEvent, ONLY_SESSION};
pub(crate) use hop::{Hop, frame_within};
pub(crate) use inbound::Inbound;
pub(crate) use inbox::{Inbox, Receiver};
pub(crate) use link::{LINGER, Link};
pub(crate) use message::whole_seconds;
pub(crate) use outbound::{Acked, Outbound, Window};
pub(crate) use outbox::PeerLimits;
pub(crate) use outcome::Outcome;
pub(crate) use queue::{Queue, Queued, give_back_memory};
pub(crate) use received::SubscriptionIds;
pub(crate) use source::{Cargo, Source};
pub(crate) use transmit::Stage;
