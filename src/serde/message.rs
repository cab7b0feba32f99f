use alloc::string::String;
use alloc::vec::Vec;
use core::time::Duration;

use serde::{Deserialize, Serialize};

use super::by_form;
use super::values::{Data, Time};
use crate::packet::{PropertiesBuf, Property};
use crate::session::{Message, whole_seconds};
use crate::topic::TopicName;
use crate::wire::{Error, QoS};

#[derive(Serialize, Deserialize)]
#[serde(rename = "Message", deny_unknown_fields)]
struct MessageForm {
    topic: String,
    #[serde(default)]
    payload: Data,
    #[serde(default)]
    qos: QoS,
    #[serde(default)]
    retain: bool,
    #[serde(default)]
    properties: Vec<PropertyForm>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename = "Property", rename_all = "snake_case")]
enum PropertyForm {
    PayloadIsUtf8(bool),
    MessageExpiry(Time),
    ContentType(String),
    ResponseTopic(String),
    CorrelationData(Data),
    User(String, String),
}

by_form!(Message, MessageForm, MessageForm::of, |form| Ok(form.build()?));

impl MessageForm {
    fn of(message: &Message) -> Self {
        Self {
            topic: message.topic().as_str().into(),
            payload: Data(message.payload().into()),
            qos: message.qos(),
            retain: message.retain(),
            properties: message.properties().iter().filter_map(PropertyForm::of).collect(),
        }
    }

    fn build(self) -> Result<Message, Error> {
        let mut properties = PropertiesBuf::new(Vec::new());
        for property in &self.properties {
            match property {
                PropertyForm::PayloadIsUtf8(is_utf8) => properties.payload_is_utf8(*is_utf8),
                PropertyForm::MessageExpiry(time) => {
                    properties.message_expiry(whole_seconds(time.0))
                }
                PropertyForm::ContentType(text) => properties.content_type(text),
                PropertyForm::ResponseTopic(topic) => properties.response_topic(topic),
                PropertyForm::CorrelationData(data) => properties.correlation_data(&data.0),
                PropertyForm::User(name, value) => properties.user_property(name, value),
            }?;
        }
        let topic = TopicName::new(&self.topic)?;
        let message = Message::from_parts(topic, properties.as_properties(), &self.payload.0)?;
        Ok(message.with_qos(self.qos).with_retain(self.retain))
    }
}

impl PropertyForm {
    /// `None` for those that no message has.
    fn of(property: Property<'_>) -> Option<Self> {
        Some(match property {
            Property::PayloadIsUtf8(is_utf8) => Self::PayloadIsUtf8(is_utf8),
            Property::MessageExpiry(secs) => {
                Self::MessageExpiry(Time(Duration::from_secs(secs.into())))
            }
            Property::ContentType(text) => Self::ContentType(text.as_str().into()),
            Property::ResponseTopic(topic) => Self::ResponseTopic(topic.as_str().into()),
            Property::CorrelationData(data) => Self::CorrelationData(Data(data.as_bytes().into())),
            Property::User(name, value) => Self::User(name.as_str().into(), value.as_str().into()),
            _ => return None,
        })
    }
}
