//! rmqtt-codec: owned packets through tokio's codec traits.

use std::fmt::Debug;
use std::num::{NonZeroU16, NonZeroU32};

use bytes::BytesMut;
use rmqtt_codec::types::Publish;
use rmqtt_codec::{v3, v5};
use tokio_util::codec;

use super::lap::{Decoder, Encoder, Output};
use super::values::{Field, Values};
use crate::workload::*;

#[derive(Default)]
pub struct V3(v3::Codec);

impl Decoder for V3 {
    const NAME: &str = "rmqtt-codec";
    type Packet<'a> = v3::Packet;

    fn decode<'a>(
        &mut self,
        input: &'a mut BytesMut,
        each: impl FnMut(&Self::Packet<'a>),
    ) -> usize {
        decode(&mut self.0, input, each)
    }

    fn read(packet: &v3::Packet, values: &mut impl Values) {
        match packet {
            v3::Packet::Publish(p) => read_publish(p, values),
            v3::Packet::PublishAck { packet_id } => values.packet(PUBACK, packet_id.get()),
            v3::Packet::PublishReceived { packet_id } => values.packet(PUBREC, packet_id.get()),
            v3::Packet::PublishRelease { packet_id } => values.packet(PUBREL, packet_id.get()),
            v3::Packet::PublishComplete { packet_id } => values.packet(PUBCOMP, packet_id.get()),
            v3::Packet::Connect(p) => {
                values.connect(p.client_id.as_bytes(), p.keep_alive, p.clean_session);
                if let Some(will) = &p.last_will {
                    values.message(&will.topic, &will.message, will.qos as u8, will.retain);
                }
                values.credentials(p.username.as_ref(), p.password.as_ref());
            }
            v3::Packet::Subscribe { packet_id, topic_filters } => {
                values.packet(SUBSCRIBE, packet_id.get());
                topic_filters.iter().for_each(|(f, qos)| values.filter(f.as_bytes(), *qos as u8));
            }
            other => unreachable!("no 3.1.1 stream holds {other:?}"),
        }
    }
}

impl Encoder for V3 {
    fn encode(&mut self, packets: &mut Vec<v3::Packet>, out: &mut Output) {
        encode(&mut self.0, packets, out);
    }
}

#[derive(Default)]
pub struct V5(v5::Codec);

impl Decoder for V5 {
    const NAME: &str = "rmqtt-codec";
    type Packet<'a> = v5::Packet;

    fn decode<'a>(
        &mut self,
        input: &'a mut BytesMut,
        each: impl FnMut(&Self::Packet<'a>),
    ) -> usize {
        decode(&mut self.0, input, each)
    }

    fn read(packet: &v5::Packet, values: &mut impl Values) {
        match packet {
            v5::Packet::Publish(p) => read_publish(p, values),
            v5::Packet::PublishAck(p) => values.packet(PUBACK, p.packet_id.get()),
            v5::Packet::PublishReceived(p) => values.packet(PUBREC, p.packet_id.get()),
            v5::Packet::PublishRelease(p) => values.packet(PUBREL, p.packet_id.get()),
            v5::Packet::PublishComplete(p) => values.packet(PUBCOMP, p.packet_id.get()),
            v5::Packet::Connect(p) => {
                values.connect(p.client_id.as_bytes(), p.keep_alive, p.clean_start);
                values.number(Field::SessionExpiry, Some(p.session_expiry_interval_secs));
                values.number(Field::ReceiveMaximum, p.receive_max.map(NonZeroU16::get));
                values.number(Field::MaximumPacketSize, p.max_packet_size.map(NonZeroU32::get));
                values.pairs(p.user_properties.iter().map(|(name, value)| (name, value)));
                if let Some(will) = &p.last_will {
                    values.message(&will.topic, &will.message, will.qos as u8, will.retain);
                }
                values.credentials(p.username.as_ref(), p.password.as_ref());
            }
            v5::Packet::Subscribe(p) => {
                values.packet(SUBSCRIBE, p.packet_id.get());
                p.topic_filters.iter().for_each(|(f, o)| values.filter(f.as_bytes(), o.qos as u8));
            }
            v5::Packet::ConnectAck(_) => values.packet(CONNACK, 0),
            v5::Packet::SubscribeAck(p) => values.packet(SUBACK, p.packet_id.get()),
            v5::Packet::Unsubscribe(p) => values.packet(UNSUBSCRIBE, p.packet_id.get()),
            v5::Packet::UnsubscribeAck(p) => values.packet(UNSUBACK, p.packet_id.get()),
            v5::Packet::PingRequest => values.packet(PINGREQ, 0),
            v5::Packet::PingResponse => values.packet(PINGRESP, 0),
            v5::Packet::Disconnect(_) => values.packet(DISCONNECT, 0),
            v5::Packet::Auth(_) => values.packet(AUTH, 0),
        }
    }
}

impl Encoder for V5 {
    fn encode(&mut self, packets: &mut Vec<v5::Packet>, out: &mut Output) {
        encode(&mut self.0, packets, out);
    }
}

fn decode<P>(
    codec: &mut impl codec::Decoder<Item = (P, u32), Error: Debug>,
    input: &mut BytesMut,
    mut each: impl FnMut(&P),
) -> usize {
    loop {
        match &codec.decode(input) {
            Ok(Some((packet, _))) => each(packet),
            Ok(None) => return 0,
            Err(error) => panic!("{error:?}"),
        }
    }
}

/// Its encoder takes packets by value, so freeing them is part of its time.
fn encode<P>(
    codec: &mut impl codec::Encoder<P, Error: Debug>,
    packets: &mut Vec<P>,
    out: &mut Output,
) {
    for packet in packets.drain(..) {
        codec.encode(packet, &mut out.growing).unwrap();
    }
}

fn read_publish(p: &Publish, values: &mut impl Values) {
    values.packet(PUBLISH, p.packet_id.map_or(0, NonZeroU16::get));
    values.message(&p.topic, &p.payload, p.qos as u8, p.retain);
    if let Some(p) = &p.properties {
        values.number(Field::MessageExpiry, p.message_expiry_interval.map(NonZeroU32::get));
        values.number(Field::TopicAlias, p.topic_alias.map(NonZeroU16::get));
        values.bytes(Field::ContentType, p.content_type.as_ref());
        values.bytes(Field::ResponseTopic, p.response_topic.as_ref());
        values.bytes(Field::Correlation, p.correlation_data.as_ref());
        values.pairs(p.user_properties.iter().map(|(name, value)| (name, value)));
    }
}
