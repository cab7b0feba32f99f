//! mqtt-protocol-core: each packet type's `parse`, which skips the copy its `PacketBuilder` makes.

use bytes::BytesMut;
use mqtt_protocol_core::mqtt::packet::{
    GenericPacketTrait, Packet, Property, v3_1_1 as v3, v5_0 as v5,
};

use super::lap::{Decoder, Encoder, Output, each_frame};
use super::values::{Field, Values};
use crate::workload::*;

/// The two versions have separate types with the same getters.
macro_rules! read {
    (publish $p:ident, $values:ident) => {{
        $values.packet(PUBLISH, $p.packet_id().unwrap_or(0));
        $values.message($p.topic_name(), $p.payload().as_slice(), $p.qos() as u8, $p.retain());
    }};
    (connect $p:ident, $values:ident) => {{
        $values.connect($p.client_id().as_bytes(), $p.keep_alive(), $p.clean_start());
        if let Some((topic, payload)) = $p.will_topic().zip($p.will_payload()) {
            $values.message(topic, payload, $p.will_qos() as u8, $p.will_retain());
        }
        $values.credentials($p.user_name(), $p.password());
    }};
    (subscribe $p:ident, $values:ident) => {{
        $values.packet(SUBSCRIBE, $p.packet_id());
        for entry in $p.entries() {
            $values.filter(entry.topic_filter().as_bytes(), entry.sub_opts().qos() as u8);
        }
    }};
}

pub type V3 = Core<false>;
pub type V5 = Core<true>;

#[derive(Default)]
pub struct Core<const FIVE: bool>;

impl<const FIVE: bool> Decoder for Core<FIVE> {
    const NAME: &str = "mqtt-protocol-core";
    type Packet<'a> = Packet;

    fn decode<'a>(
        &mut self,
        input: &'a mut BytesMut,
        mut each: impl FnMut(&Self::Packet<'a>),
    ) -> usize {
        each_frame(input, |frame, header_size| {
            let (flags, body) = (frame[0] & 0x0F, &frame[header_size..]);
            each(&match (FIVE, frame[0] >> 4) {
                (false, PUBLISH) => v3::Publish::parse(flags, body.into()).unwrap().0.into(),
                (false, PUBACK) => v3::Puback::parse(body).unwrap().0.into(),
                (false, PUBREC) => v3::Pubrec::parse(body).unwrap().0.into(),
                (false, PUBREL) => v3::Pubrel::parse(body).unwrap().0.into(),
                (false, PUBCOMP) => v3::Pubcomp::parse(body).unwrap().0.into(),
                (false, CONNECT) => v3::Connect::parse(body).unwrap().0.into(),
                (false, SUBSCRIBE) => v3::Subscribe::parse(body).unwrap().0.into(),
                (true, PUBLISH) => v5::Publish::parse(flags, body.into()).unwrap().0.into(),
                (true, PUBACK) => v5::Puback::parse(body).unwrap().0.into(),
                (true, PUBREC) => v5::Pubrec::parse(body).unwrap().0.into(),
                (true, PUBREL) => v5::Pubrel::parse(body).unwrap().0.into(),
                (true, PUBCOMP) => v5::Pubcomp::parse(body).unwrap().0.into(),
                (true, CONNECT) => v5::Connect::parse(body).unwrap().0.into(),
                (true, CONNACK) => v5::Connack::parse(body).unwrap().0.into(),
                (true, SUBSCRIBE) => v5::Subscribe::parse(body).unwrap().0.into(),
                (true, SUBACK) => v5::Suback::parse(body).unwrap().0.into(),
                (true, UNSUBSCRIBE) => v5::Unsubscribe::parse(body).unwrap().0.into(),
                (true, UNSUBACK) => v5::Unsuback::parse(body).unwrap().0.into(),
                (true, PINGREQ) => v5::Pingreq::parse(body).unwrap().0.into(),
                (true, PINGRESP) => v5::Pingresp::parse(body).unwrap().0.into(),
                (true, DISCONNECT) => v5::Disconnect::parse(body).unwrap().0.into(),
                (true, AUTH) => v5::Auth::parse(body).unwrap().0.into(),
                (_, kind) => unreachable!("no stream holds packet type {kind}"),
            });
        })
    }

    fn read(packet: &Packet, values: &mut impl Values) {
        match packet {
            Packet::V3_1_1Publish(p) => read!(publish p, values),
            Packet::V3_1_1Connect(p) => read!(connect p, values),
            Packet::V3_1_1Subscribe(p) => read!(subscribe p, values),
            Packet::V3_1_1Puback(p) => values.packet(PUBACK, p.packet_id()),
            Packet::V3_1_1Pubrec(p) => values.packet(PUBREC, p.packet_id()),
            Packet::V3_1_1Pubrel(p) => values.packet(PUBREL, p.packet_id()),
            Packet::V3_1_1Pubcomp(p) => values.packet(PUBCOMP, p.packet_id()),
            Packet::V5_0Publish(p) => {
                read!(publish p, values);
                read_properties(p.props(), values);
            }
            Packet::V5_0Connect(p) => {
                read!(connect p, values);
                read_properties(p.props(), values);
            }
            Packet::V5_0Subscribe(p) => read!(subscribe p, values),
            Packet::V5_0Puback(p) => values.packet(PUBACK, p.packet_id()),
            Packet::V5_0Pubrec(p) => values.packet(PUBREC, p.packet_id()),
            Packet::V5_0Pubrel(p) => values.packet(PUBREL, p.packet_id()),
            Packet::V5_0Pubcomp(p) => values.packet(PUBCOMP, p.packet_id()),
            Packet::V5_0Suback(p) => values.packet(SUBACK, p.packet_id()),
            Packet::V5_0Unsubscribe(p) => values.packet(UNSUBSCRIBE, p.packet_id()),
            Packet::V5_0Unsuback(p) => values.packet(UNSUBACK, p.packet_id()),
            other => values.packet(other.packet_type() as u8, 0),
        }
    }
}

impl<const FIVE: bool> Encoder for Core<FIVE> {
    fn encode(&mut self, packets: &mut Vec<Packet>, out: &mut Output) {
        for packet in packets {
            if out.vectored {
                packet.to_buffers().iter().for_each(|part| out.hand_over(part));
            } else {
                out.hand_over(&packet.to_continuous_buffer());
            }
        }
    }
}

fn read_properties(properties: &[Property], values: &mut impl Values) {
    for property in properties {
        match property {
            Property::MessageExpiryInterval(p) => {
                values.number(Field::MessageExpiry, Some(p.val()))
            }
            Property::TopicAlias(p) => values.number(Field::TopicAlias, Some(p.val())),
            Property::ContentType(p) => values.bytes(Field::ContentType, Some(p.val())),
            Property::ResponseTopic(p) => values.bytes(Field::ResponseTopic, Some(p.val())),
            Property::CorrelationData(p) => values.bytes(Field::Correlation, Some(p.val())),
            Property::UserProperty(p) => values.pairs([(p.key(), p.val())]),
            Property::SessionExpiryInterval(p) => {
                values.number(Field::SessionExpiry, Some(p.val()))
            }
            Property::ReceiveMaximum(p) => values.number(Field::ReceiveMaximum, Some(p.val())),
            Property::MaximumPacketSize(p) => {
                values.number(Field::MaximumPacketSize, Some(p.val()))
            }
            other => unreachable!("no stream holds {other:?}"),
        }
    }
}
