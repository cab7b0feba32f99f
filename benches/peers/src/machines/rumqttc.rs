//! rumqttc: it has no server, so a second `MqttState` receives and acknowledges.

use bytes::{Bytes, BytesMut};
use rumqttc::Outgoing;
use rumqttc::v5::mqttbytes::v5::{Packet, Publish};
use rumqttc::v5::{Event, MqttState, Request, mqttbytes};

use super::session::{self, Tally, WINDOW};
use crate::workload::Message;

pub struct Pair {
    client: MqttState,
    server: MqttState,
    up: BytesMut,
    down: BytesMut,
}

impl session::Pair for Pair {
    const NAME: &str = "rumqttc";

    fn connect() -> Self {
        let state = || MqttState::new(WINDOW, false);
        Self { client: state(), server: state(), up: BytesMut::new(), down: BytesMut::new() }
    }

    fn exchange(&mut self, window: &[Message], qos: u8, tally: &mut Tally) {
        let Self { client, server, up, down } = self;
        for message in window {
            // `Publish::new` would copy the topic twice.
            let publish = Publish {
                qos: mqttbytes::qos(qos).unwrap(),
                topic: Bytes::copy_from_slice(message.topic.as_bytes()),
                payload: Bytes::copy_from_slice(&message.payload),
                ..Publish::default()
            };
            let packet = client.handle_outgoing_packet(Request::Publish(publish)).unwrap();
            packet.unwrap().write(up, None).unwrap();
        }
        while !up.is_empty() {
            answer(server, up, down);
            while let Some(event) = server.events.pop_front() {
                if let Event::Incoming(Packet::Publish(publish)) = event {
                    tally.receive(&publish.topic, &publish.payload);
                }
            }
            answer(client, down, up);
        }
        while let Some(event) = client.events.pop_front() {
            tally.finished += usize::from(matches!(
                event,
                Event::Outgoing(Outgoing::Publish(0))
                    | Event::Incoming(Packet::PubAck(_) | Packet::PubComp(_))
            ));
        }
    }
}

fn answer(state: &mut MqttState, input: &mut BytesMut, output: &mut BytesMut) {
    while !input.is_empty() {
        if let Some(answer) =
            state.handle_incoming_packet(Packet::read(input, None).unwrap()).unwrap()
        {
            answer.write(output, None).unwrap();
        }
    }
}
