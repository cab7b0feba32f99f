//! mqute-codec: owned packets whose getters clone.

use bytes::BytesMut;
use mqute_codec::Error;
use mqute_codec::codec::{PacketCodec, RawPacket};
use mqute_codec::protocol::{v4 as v3, v5};

use super::lap::{Decoder, Encoder, Output};
use super::values::{Field, Values};
use crate::workload::*;

/// The two versions have separate types with the same getters.
macro_rules! read {
    (publish $p:ident, $values:ident) => {
        $values.packet(PUBLISH, $p.packet_id().unwrap_or(0));
        $values.message($p.topic(), &$p.payload(), $p.flags().qos as u8, $p.flags().retain);
    };
    (connect $p:ident, $values:ident) => {
        let keep_alive = $p.keep_alive().as_secs() as u16;
        $values.connect($p.client_id().as_bytes(), keep_alive, $p.clean_session());
        if let Some(will) = $p.will() {
            $values.message(&will.topic, &will.payload, will.qos as u8, will.retain);
        }
        if let Some(login) = $p.credentials() {
            $values.credentials(Some(login.username()), login.password());
        }
    };
    (subscribe $p:ident, $values:ident) => {
        $values.packet(SUBSCRIBE, $p.packet_id());
        $p.filters().into_iter().for_each(|f| $values.filter(f.topic.as_bytes(), f.qos as u8));
    };
}

#[derive(Default)]
pub struct V3;

impl Decoder for V3 {
    const NAME: &str = "mqute-codec";
    type Packet<'a> = v3::Packet;

    fn decode<'a>(
        &mut self,
        input: &'a mut BytesMut,
        each: impl FnMut(&Self::Packet<'a>),
    ) -> usize {
        decode(input, v3::Packet::decode, each)
    }

    fn read(packet: &v3::Packet, values: &mut impl Values) {
        match packet {
            v3::Packet::Publish(p) => {
                read!(publish p, values);
            }
            v3::Packet::Connect(p) => {
                read!(connect p, values);
            }
            v3::Packet::Subscribe(p) => {
                read!(subscribe p, values);
            }
            v3::Packet::PubAck(p) => values.packet(PUBACK, p.packet_id()),
            v3::Packet::PubRec(p) => values.packet(PUBREC, p.packet_id()),
            v3::Packet::PubRel(p) => values.packet(PUBREL, p.packet_id()),
            v3::Packet::PubComp(p) => values.packet(PUBCOMP, p.packet_id()),
            _ => unreachable!("no 3.1.1 stream holds this packet"),
        }
    }
}

impl Encoder for V3 {
    fn encode(&mut self, packets: &mut Vec<v3::Packet>, out: &mut Output) {
        packets.iter().for_each(|packet| packet.encode(&mut out.growing).unwrap());
    }
}

#[derive(Default)]
pub struct V5;

impl Decoder for V5 {
    const NAME: &str = "mqute-codec";
    type Packet<'a> = v5::Packet;

    fn decode<'a>(
        &mut self,
        input: &'a mut BytesMut,
        each: impl FnMut(&Self::Packet<'a>),
    ) -> usize {
        decode(input, v5::Packet::decode, each)
    }

    fn read(packet: &v5::Packet, values: &mut impl Values) {
        match packet {
            v5::Packet::Publish(p) => {
                read!(publish p, values);
                if let Some(p) = p.properties() {
                    values.number(
                        Field::MessageExpiry,
                        p.message_expiry_interval.map(|d| d.as_secs()),
                    );
                    values.number(Field::TopicAlias, p.topic_alias);
                    values.bytes(Field::ContentType, p.content_type);
                    values.bytes(Field::ResponseTopic, p.response_topic);
                    values.bytes(Field::Correlation, p.correlation_data);
                    values.pairs(p.user_properties);
                }
            }
            v5::Packet::Connect(p) => {
                read!(connect p, values);
                if let Some(p) = p.properties() {
                    values.number(
                        Field::SessionExpiry,
                        p.session_expiry_interval.map(|d| d.as_secs()),
                    );
                    values.number(Field::ReceiveMaximum, p.receive_maximum);
                    values.number(Field::MaximumPacketSize, p.maximum_packet_size);
                    values.pairs(p.user_properties);
                }
            }
            v5::Packet::Subscribe(p) => {
                read!(subscribe p, values);
            }
            v5::Packet::PubAck(p) => values.packet(PUBACK, p.packet_id()),
            v5::Packet::PubRec(p) => values.packet(PUBREC, p.packet_id()),
            v5::Packet::PubRel(p) => values.packet(PUBREL, p.packet_id()),
            v5::Packet::PubComp(p) => values.packet(PUBCOMP, p.packet_id()),
            v5::Packet::ConnAck(_) => values.packet(CONNACK, 0),
            v5::Packet::SubAck(p) => values.packet(SUBACK, p.packet_id()),
            v5::Packet::Unsubscribe(p) => values.packet(UNSUBSCRIBE, p.packet_id()),
            v5::Packet::UnsubAck(p) => values.packet(UNSUBACK, p.packet_id()),
            v5::Packet::PingReq(_) => values.packet(PINGREQ, 0),
            v5::Packet::PingResp(_) => values.packet(PINGRESP, 0),
            v5::Packet::Disconnect(_) => values.packet(DISCONNECT, 0),
            v5::Packet::Auth(_) => values.packet(AUTH, 0),
        }
    }
}

impl Encoder for V5 {
    fn encode(&mut self, packets: &mut Vec<v5::Packet>, out: &mut Output) {
        packets.iter().for_each(|packet| packet.encode(&mut out.growing).unwrap());
    }
}

fn decode<P>(
    input: &mut BytesMut,
    parse: impl Fn(RawPacket) -> Result<P, Error>,
    mut each: impl FnMut(&P),
) -> usize {
    let codec = PacketCodec::new(None, None);
    loop {
        match &codec.try_decode(input).and_then(&parse) {
            Ok(packet) => each(packet),
            Err(Error::NotEnoughBytes(_)) => return 0,
            Err(error) => panic!("{error}"),
        }
    }
}
