//! mqttrs: borrowed packets, 3.1.1 only.

use bytes::BytesMut;
use mqttrs::{Packet, Pid};

use super::lap::{Decoder, Encoder, Output, each_frame};
use super::values::Values;
use crate::workload::*;

#[derive(Default)]
pub struct V3;

impl Decoder for V3 {
    const NAME: &str = "mqttrs";
    type Packet<'a> = Packet<'a>;

    fn decode<'a>(&mut self, input: &'a mut BytesMut, mut each: impl FnMut(&Packet<'a>)) -> usize {
        // It does not say how many bytes a packet took.
        each_frame(input, |frame, _| match &mqttrs::decode_slice(frame) {
            Ok(Some(packet)) => each(packet),
            other => panic!("{other:?}"),
        })
    }

    fn read(packet: &Packet<'_>, values: &mut impl Values) {
        match packet {
            Packet::Publish(p) => {
                values.packet(PUBLISH, p.qospid.pid().map_or(0, Pid::get));
                values.message(p.topic_name, p.payload, p.qospid.qos() as u8, p.retain);
            }
            Packet::Puback(id) => values.packet(PUBACK, id.get()),
            Packet::Pubrec(id) => values.packet(PUBREC, id.get()),
            Packet::Pubrel(id) => values.packet(PUBREL, id.get()),
            Packet::Pubcomp(id) => values.packet(PUBCOMP, id.get()),
            Packet::Connect(p) => {
                values.connect(p.client_id.as_bytes(), p.keep_alive, p.clean_session);
                if let Some(will) = &p.last_will {
                    values.message(will.topic, will.message, will.qos as u8, will.retain);
                }
                values.credentials(p.username, p.password);
            }
            Packet::Subscribe(p) => {
                values.packet(SUBSCRIBE, p.pid.get());
                p.topics.iter().for_each(|f| values.filter(f.topic_path.as_bytes(), f.qos as u8));
            }
            other => unreachable!("no 3.1.1 stream holds {other:?}"),
        }
    }
}

impl Encoder for V3 {
    fn encode(&mut self, packets: &mut Vec<Packet<'_>>, out: &mut Output) {
        let mut at = 0;
        for packet in packets {
            at += mqttrs::encode_slice(packet, &mut out.fixed[at..]).unwrap();
        }
        out.filled = at;
    }
}
