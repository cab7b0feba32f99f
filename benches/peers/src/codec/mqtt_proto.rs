//! mqtt-proto: owned packets, through `decode_buffer`, which skips its async reader.

use std::fmt::Debug;

use bytes::BytesMut;
use mqtt_proto::{Pid, PollHeader, v3, v5};

use super::lap::{Decoder, Encoder, Output, each_frame};
use super::values::{Field, Values};
use crate::workload::*;

#[derive(Default)]
pub struct V3;

impl Decoder for V3 {
    const NAME: &str = "mqtt-proto";
    type Packet<'a> = v3::Packet;

    fn decode<'a>(
        &mut self,
        input: &'a mut BytesMut,
        each: impl FnMut(&Self::Packet<'a>),
    ) -> usize {
        decode::<v3::Header>(input, each)
    }

    fn read(packet: &v3::Packet, values: &mut impl Values) {
        match packet {
            v3::Packet::Publish(p) => {
                values.packet(PUBLISH, p.qos_pid.pid().map_or(0, Pid::value));
                values.message(&*p.topic_name, &p.payload, p.qos_pid.qos() as u8, p.retain);
            }
            v3::Packet::Puback(id) => values.packet(PUBACK, id.value()),
            v3::Packet::Pubrec(id) => values.packet(PUBREC, id.value()),
            v3::Packet::Pubrel(id) => values.packet(PUBREL, id.value()),
            v3::Packet::Pubcomp(id) => values.packet(PUBCOMP, id.value()),
            v3::Packet::Connect(p) => {
                values.connect(p.client_id.as_bytes(), p.keep_alive, p.clean_session);
                if let Some(will) = &p.last_will {
                    values.message(&*will.topic_name, &will.message, will.qos as u8, will.retain);
                }
                values.credentials(p.username.as_deref(), p.password.as_ref());
            }
            v3::Packet::Subscribe(p) => {
                values.packet(SUBSCRIBE, p.pid.value());
                p.topics.iter().for_each(|(f, qos)| values.filter(f.as_bytes(), *qos as u8));
            }
            other => unreachable!("no 3.1.1 stream holds {other:?}"),
        }
    }
}

impl Encoder for V3 {
    fn encode(&mut self, packets: &mut Vec<v3::Packet>, out: &mut Output) {
        packets.iter().for_each(|packet| out.hand_over(packet.encode().unwrap().as_ref()));
    }
}

#[derive(Default)]
pub struct V5;

impl Decoder for V5 {
    const NAME: &str = "mqtt-proto";
    type Packet<'a> = v5::Packet;

    fn decode<'a>(
        &mut self,
        input: &'a mut BytesMut,
        each: impl FnMut(&Self::Packet<'a>),
    ) -> usize {
        decode::<v5::Header>(input, each)
    }

    fn read(packet: &v5::Packet, values: &mut impl Values) {
        match packet {
            v5::Packet::Publish(p) => {
                values.packet(PUBLISH, p.qos_pid.pid().map_or(0, Pid::value));
                values.message(&*p.topic_name, &p.payload, p.qos_pid.qos() as u8, p.retain);
                let p = &p.properties;
                values.number(Field::MessageExpiry, p.message_expiry_interval);
                values.number(Field::TopicAlias, p.topic_alias);
                values.bytes(Field::ContentType, p.content_type.as_deref());
                values.bytes(Field::ResponseTopic, p.response_topic.as_deref());
                values.bytes(Field::Correlation, p.correlation_data.as_ref());
                values.pairs(p.user_properties.iter().map(|pair| (&*pair.name, &*pair.value)));
            }
            v5::Packet::Puback(p) => values.packet(PUBACK, p.pid.value()),
            v5::Packet::Pubrec(p) => values.packet(PUBREC, p.pid.value()),
            v5::Packet::Pubrel(p) => values.packet(PUBREL, p.pid.value()),
            v5::Packet::Pubcomp(p) => values.packet(PUBCOMP, p.pid.value()),
            v5::Packet::Connect(p) => {
                values.connect(p.client_id.as_bytes(), p.keep_alive, p.clean_start);
                if let Some(will) = &p.last_will {
                    values.message(&*will.topic_name, &will.payload, will.qos as u8, will.retain);
                }
                values.credentials(p.username.as_deref(), p.password.as_ref());
                let p = &p.properties;
                values.number(Field::SessionExpiry, p.session_expiry_interval);
                values.number(Field::ReceiveMaximum, p.receive_max);
                values.number(Field::MaximumPacketSize, p.max_packet_size);
                values.pairs(p.user_properties.iter().map(|pair| (&*pair.name, &*pair.value)));
            }
            v5::Packet::Subscribe(p) => {
                values.packet(SUBSCRIBE, p.pid.value());
                p.topics.iter().for_each(|(f, o)| values.filter(f.as_bytes(), o.max_qos as u8));
            }
            v5::Packet::Connack(_) => values.packet(CONNACK, 0),
            v5::Packet::Suback(p) => values.packet(SUBACK, p.pid.value()),
            v5::Packet::Unsubscribe(p) => values.packet(UNSUBSCRIBE, p.pid.value()),
            v5::Packet::Unsuback(p) => values.packet(UNSUBACK, p.pid.value()),
            v5::Packet::Pingreq => values.packet(PINGREQ, 0),
            v5::Packet::Pingresp => values.packet(PINGRESP, 0),
            v5::Packet::Disconnect(_) => values.packet(DISCONNECT, 0),
            v5::Packet::Auth(_) => values.packet(AUTH, 0),
        }
    }
}

impl Encoder for V5 {
    fn encode(&mut self, packets: &mut Vec<v5::Packet>, out: &mut Output) {
        packets.iter().for_each(|packet| out.hand_over(packet.encode().unwrap().as_ref()));
    }
}

fn decode<H: PollHeader<Error: Debug>>(input: &[u8], mut each: impl FnMut(&H::Packet)) -> usize {
    each_frame(input, |frame, header_size| {
        let body = &frame[header_size..];
        let header = H::new_with(frame[0], body.len() as u32, frame.len() as u32).unwrap();
        match &header.build_empty_packet() {
            Some(packet) => each(packet),
            None => each(header.decode_buffer(body, &mut 0).as_ref().unwrap()),
        }
    })
}
