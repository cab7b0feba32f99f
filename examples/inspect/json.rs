//! The output for programs: one JSON object a line.

use std::io::{self, Write};

use mqtt_machine::packet::{Ack, Auth, Connect, Disconnect, Properties, Subscription};
use mqtt_machine::wire::{self, Annotation, Field, PropertyId};
use mqtt_machine::{Packet, ReasonCode};
use serde_json::{Value, json};

use crate::reading::Reading;

pub(crate) fn print(reading: &Reading<'_>, out: &mut dyn Write) -> io::Result<()> {
    let object = match &reading.outcome {
        Ok(packet) => packet_object(reading, packet),
        Err(fault) => json!({"error": {
            "reason_code": fault.reason_code().code(),
            "offset": reading.start + fault.offset,
            "message": fault.message,
            "packet_offset": reading.start,
            "rule": fault.error.and_then(|error| error.rule()),
            "hints": fault.hints,
        }}),
    };
    writeln!(out, "{}", escape_unprintable(&object.to_string()))
}

/// JSON lets through characters that steer a terminal, such as U+009B and U+202E.
fn escape_unprintable(json: &str) -> String {
    let mut escaped = String::new();
    for character in json.chars() {
        if character < '\x7F' || character.escape_debug().len() == 1 {
            escaped.push(character);
        } else {
            let mut units = [0; 2];
            let units = character.encode_utf16(&mut units).iter();
            escaped.extend(units.map(|unit| format!("\\u{unit:04x}")));
        }
    }
    escaped
}

fn packet_object(reading: &Reading<'_>, packet: &Packet<'_>) -> Value {
    let mut object = json!({
        "type": packet.packet_type().to_string(),
        "offset": reading.start,
        "length": reading.parsed_len(),
    });
    if let Some(id) = packet.id() {
        object["packet_id"] = id.get().into();
    }
    // In CONNECT, the properties after the client id are the will's.
    let client_id = reading.fields.iter().position(|field| field.field == Field::ClientId);
    let (own, of_will) = reading.fields.split_at(client_id.unwrap_or(reading.fields.len()));
    match packet {
        Packet::Connect(connect) => add_connect(&mut object, connect, of_will),
        Packet::ConnAck(ack) => {
            object["session_present"] = ack.session_present.into();
            object["reason_code"] = ack.reason.code().into();
            if reading.field(Field::PropertyLength).is_none() {
                object["return_code"] = ack.reason.return_code().into();
            }
        }
        Packet::Publish(publish) => {
            object["topic"] = publish.topic.map_or("", |topic| topic.as_str()).into();
            object["qos"] = u8::from(publish.delivery.qos()).into();
            object["retain"] = publish.retain.into();
            object["dup"] = publish.delivery.is_dup().into();
            add_payload(&mut object, publish.payload);
        }
        Packet::PubAck(Ack { reason, .. })
        | Packet::PubRec(Ack { reason, .. })
        | Packet::PubRel(Ack { reason, .. })
        | Packet::PubComp(Ack { reason, .. })
        | Packet::Disconnect(Disconnect { reason, .. })
        | Packet::Auth(Auth { reason, .. }) => object["reason_code"] = reason.code().into(),
        Packet::Subscribe(request) => {
            object["subscriptions"] = request.subscriptions.iter().map(subscription).collect();
        }
        Packet::Unsubscribe(request) => {
            object["filters"] = request.filters.iter().map(|filter| filter.as_str()).collect();
        }
        Packet::SubAck(ack) | Packet::UnsubAck(ack) => {
            object["reason_codes"] = ack.results.iter().map(ReasonCode::code).collect();
        }
        Packet::PingReq | Packet::PingResp => {}
    }
    add_properties(&mut object, packet.properties(), own);
    object
}

fn add_connect(object: &mut Value, connect: &Connect<'_>, will_fields: &[Annotation<'_>]) {
    object["protocol"] = connect.version.to_string().into();
    object["bridge"] = connect.bridge.into();
    object["client_id"] = connect.client_id.as_str().into();
    object["clean_start"] = connect.clean_start.into();
    object["keep_alive"] = connect.keep_alive.into();
    if let Some(will) = connect.will {
        object["will"] =
            json!({"topic": will.topic.as_str(), "qos": u8::from(will.qos), "retain": will.retain});
        add_payload(&mut object["will"], will.payload.as_bytes());
        add_properties(&mut object["will"], will.properties, will_fields);
    }
    if let Some(user_name) = connect.user_name {
        object["user_name"] = user_name.as_str().into();
    }
    object["has_password"] = connect.password.is_some().into();
}

fn add_payload(object: &mut Value, payload: &[u8]) {
    object["payload_length"] = payload.len().into();
    match str::from_utf8(payload) {
        Ok(text) => object["payload"] = text.into(),
        Err(_) => object["payload_hex"] = hex::encode(payload).into(),
    }
}

fn subscription(Subscription { filter, options }: Subscription<'_>) -> Value {
    json!({
        "filter": filter.as_str(),
        "qos": u8::from(options.qos),
        "no_local": options.no_local,
        "retain_as_published": options.retain_as_published,
        "retain_handling": options.retain_handling as u8,
    })
}

fn add_properties(object: &mut Value, properties: Properties<'_>, fields: &[Annotation<'_>]) {
    for annotation in fields {
        let Field::Property(id) = annotation.field else { continue };
        let value = match (id, annotation.value) {
            (PropertyId::User | PropertyId::SubscriptionId, _) => continue,
            (_, wire::Value::Number(number)) => number.into(),
            (_, wire::Value::Text(text)) => text.as_str().into(),
            (_, wire::Value::Binary(bytes)) => hex::encode(bytes).into(),
            (_, wire::Value::Secret) => "<hidden>".into(),
            _ => continue,
        };
        object["properties"][id.to_string().to_lowercase().replace([' ', '-'], "_")] = value;
    }
    if properties.contains(PropertyId::SubscriptionId) {
        object["properties"]["subscription_ids"] =
            properties.subscription_ids().map(|id| id.get()).collect();
    }
    if properties.contains(PropertyId::User) {
        let pairs = properties.user_properties();
        object["properties"]["user_properties"] =
            pairs.map(|(name, value)| json!([name.as_str(), value.as_str()])).collect();
    }
}
