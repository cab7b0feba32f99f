//! rumqttc: owned packets cut from a `BytesMut`.

use bytes::{Buf, Bytes, BytesMut};
use rumqttc::mqttbytes::{self as v3_bytes, v4 as v3};
use rumqttc::v5::mqttbytes::{self as v5_bytes, v5};

use super::lap::{Decoder, Encoder, Output};
use super::values::{Field, Values};
use crate::workload::*;

#[derive(Default)]
pub struct V3;

impl Decoder for V3 {
    const NAME: &str = "rumqttc";
    type Packet<'a> = v3::Packet;

    fn decode<'a>(
        &mut self,
        input: &'a mut BytesMut,
        mut each: impl FnMut(&Self::Packet<'a>),
    ) -> usize {
        loop {
            match &v3::Packet::read(input, usize::MAX) {
                Ok(packet) => each(packet),
                Err(v3_bytes::Error::InsufficientBytes(_)) => return 0,
                Err(error) => panic!("{error}"),
            }
        }
    }

    fn read(packet: &v3::Packet, values: &mut impl Values) {
        match packet {
            v3::Packet::Publish(p) => {
                values.packet(PUBLISH, p.pkid);
                values.message(&p.topic, &p.payload, p.qos as u8, p.retain);
            }
            v3::Packet::PubAck(p) => values.packet(PUBACK, p.pkid),
            v3::Packet::PubRec(p) => values.packet(PUBREC, p.pkid),
            v3::Packet::PubRel(p) => values.packet(PUBREL, p.pkid),
            v3::Packet::PubComp(p) => values.packet(PUBCOMP, p.pkid),
            v3::Packet::Connect(p) => {
                values.connect(p.client_id.as_bytes(), p.keep_alive, p.clean_session);
                if let Some(will) = &p.last_will {
                    values.message(&will.topic, &will.message, will.qos as u8, will.retain);
                }
                if let Some(login) = &p.login {
                    values.credentials(Some(&login.username), Some(&login.password));
                }
            }
            v3::Packet::Subscribe(p) => {
                values.packet(SUBSCRIBE, p.pkid);
                p.filters.iter().for_each(|f| values.filter(f.path.as_bytes(), f.qos as u8));
            }
            other => unreachable!("no 3.1.1 stream holds {other:?}"),
        }
    }
}

impl Encoder for V3 {
    fn encode(&mut self, packets: &mut Vec<v3::Packet>, out: &mut Output) {
        for packet in packets {
            write_at_start(matches!(packet, v3::Packet::Connect(_)), out, |to| {
                packet.write(to, usize::MAX).unwrap()
            });
        }
    }
}

#[derive(Default)]
pub struct V5;

impl Decoder for V5 {
    const NAME: &str = "rumqttc";
    type Packet<'a> = v5::Packet;

    fn decode<'a>(
        &mut self,
        input: &'a mut BytesMut,
        mut each: impl FnMut(&Self::Packet<'a>),
    ) -> usize {
        loop {
            let auth = input.first() == Some(&(AUTH << 4));
            match &if auth { skip_auth(input) } else { v5::Packet::read(input, None) } {
                Ok(packet) => each(packet),
                Err(v5_bytes::Error::InsufficientBytes(_)) => return 0,
                Err(error) => panic!("{error}"),
            }
        }
    }

    fn read(packet: &v5::Packet, values: &mut impl Values) {
        match packet {
            v5::Packet::Publish(p) => {
                values.packet(PUBLISH, p.pkid);
                let topic = if values.wants_str() {
                    str::from_utf8(&p.topic).unwrap().as_bytes()
                } else {
                    &p.topic
                };
                values.message(topic, &p.payload, p.qos as u8, p.retain);
                if let Some(p) = &p.properties {
                    values.number(Field::MessageExpiry, p.message_expiry_interval);
                    values.number(Field::TopicAlias, p.topic_alias);
                    values.bytes(Field::ContentType, p.content_type.as_ref());
                    values.bytes(Field::ResponseTopic, p.response_topic.as_ref());
                    values.bytes(Field::Correlation, p.correlation_data.as_ref());
                    values.pairs(p.user_properties.iter().map(|(name, value)| (name, value)));
                }
            }
            v5::Packet::PubAck(p) => values.packet(PUBACK, p.pkid),
            v5::Packet::PubRec(p) => values.packet(PUBREC, p.pkid),
            v5::Packet::PubRel(p) => values.packet(PUBREL, p.pkid),
            v5::Packet::PubComp(p) => values.packet(PUBCOMP, p.pkid),
            v5::Packet::Connect(p, will, login) => {
                values.connect(p.client_id.as_bytes(), p.keep_alive, p.clean_start);
                if let Some(p) = &p.properties {
                    values.number(Field::SessionExpiry, p.session_expiry_interval);
                    values.number(Field::ReceiveMaximum, p.receive_maximum);
                    values.number(Field::MaximumPacketSize, p.max_packet_size);
                    values.pairs(p.user_properties.iter().map(|(name, value)| (name, value)));
                }
                if let Some(will) = will {
                    values.message(&will.topic, &will.message, will.qos as u8, will.retain);
                }
                if let Some(login) = login {
                    values.credentials(Some(&login.username), Some(&login.password));
                }
            }
            v5::Packet::Subscribe(p) => {
                values.packet(SUBSCRIBE, p.pkid);
                p.filters.iter().for_each(|f| values.filter(f.path.as_bytes(), f.qos as u8));
            }
            v5::Packet::ConnAck(_) => values.packet(CONNACK, 0),
            v5::Packet::SubAck(p) => values.packet(SUBACK, p.pkid),
            v5::Packet::Unsubscribe(p) => values.packet(UNSUBSCRIBE, p.pkid),
            v5::Packet::UnsubAck(p) => values.packet(UNSUBACK, p.pkid),
            v5::Packet::PingReq(_) => values.packet(PINGREQ, 0),
            v5::Packet::PingResp(_) => values.packet(PINGRESP, 0),
            v5::Packet::Disconnect(_) => values.packet(DISCONNECT, 0),
            v5::Packet::Auth(_) => values.packet(AUTH, 0),
        }
    }
}

/// It cannot parse an AUTH with properties, so to stay in the race it is given a bare one.
fn skip_auth(input: &mut BytesMut) -> Result<v5::Packet, v5_bytes::Error> {
    let header = v5::check(input.iter(), None)?;
    input.advance(header.frame_length());
    v5::Auth::read(header, Bytes::from_static(b"\xF0\x02\x18\0")).map(v5::Packet::Auth)
}

impl Encoder for V5 {
    fn encode(&mut self, packets: &mut Vec<v5::Packet>, out: &mut Output) {
        for packet in packets {
            write_at_start(matches!(packet, v5::Packet::Connect(..)), out, |to| {
                packet.write(to, None).unwrap()
            });
        }
    }
}

/// Its CONNECT comes out right only at the start of a buffer.
#[inline(always)]
fn write_at_start(needed: bool, out: &mut Output, write: impl FnOnce(&mut BytesMut) -> usize) {
    write(&mut out.growing);
    if needed {
        out.hand_over_growing();
    }
}
