//! Short messages and outcomes, for the tests of both ends of a connection.

use mqtt_machine::session::{Accepted, FailureCause};
use mqtt_machine::{Message, QoS, ReasonCode};

/// An outcome without the message that a failure hands back.
pub(crate) type Outcome = Result<Accepted, FailureCause>;

pub(crate) const SENT: Outcome = Ok(Accepted::Sent);
pub(crate) const ACKNOWLEDGED: Outcome = Ok(Accepted::Acknowledged(ReasonCode::Success));

/// A message to the topic `t`, which is `00 01 74` on the wire.
pub(crate) fn message(qos: u8, payload: &str) -> Message {
    message_to("t", qos, payload)
}

pub(crate) fn message_to(topic: &str, qos: u8, payload: &str) -> Message {
    Message::new(topic, payload).unwrap().with_qos(QoS::try_from(qos).unwrap())
}

pub(crate) fn payload_of(message: &Message) -> String {
    String::from_utf8(message.payload().to_vec()).unwrap()
}

/// Compares bytes with their hex, and shows both as hex if they differ.
#[track_caller]
pub(crate) fn assert_bytes(found: &[u8], expected: &str) {
    assert_eq!(format!("{found:02x?}"), format!("{:02x?}", crate::hex::hex(expected)));
}
