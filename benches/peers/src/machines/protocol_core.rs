//! mqtt-protocol-core: a client and a server `Connection` that acknowledge by themselves.

use mqtt_protocol_core::mqtt::common::Cursor;
use mqtt_protocol_core::mqtt::connection::Event;
use mqtt_protocol_core::mqtt::packet::{GenericPacketTrait, Packet, Qos, v5_0};
use mqtt_protocol_core::mqtt::result_code::ConnectReasonCode;
use mqtt_protocol_core::mqtt::role::{self, RoleType};
use mqtt_protocol_core::mqtt::{Connection, Version};

use super::session::{self, Tally};
use crate::workload::Message;

pub struct Pair {
    client: Connection<role::Client>,
    server: Connection<role::Server>,
    up: Vec<u8>,
    down: Vec<u8>,
}

impl session::Pair for Pair {
    const NAME: &str = "mqtt-protocol-core";

    fn connect() -> Self {
        let (mut client, mut server) =
            (Connection::new(Version::V5_0), Connection::new(Version::V5_0));
        client.set_auto_pub_response(true);
        server.set_auto_pub_response(true);
        let (mut up, mut down, tally) = (Vec::new(), Vec::new(), &mut Tally::default());
        let connect = v5_0::Connect::builder().client_id("racer").unwrap().build().unwrap();
        act(client.send(connect.into()), &mut up, tally);
        answer(&mut server, &mut up, &mut down, tally);
        let connack =
            v5_0::Connack::builder().session_present(false).reason_code(ConnectReasonCode::Success);
        act(server.send(connack.build().unwrap().into()), &mut down, tally);
        answer(&mut client, &mut down, &mut up, tally);
        Self { client, server, up, down }
    }

    fn exchange(&mut self, window: &[Message], qos: u8, tally: &mut Tally) {
        let Self { client, server, up, down } = self;
        for message in window {
            let publish = v5_0::Publish::builder().topic_name(&message.topic).unwrap();
            let mut publish =
                publish.qos(Qos::try_from(qos).unwrap()).payload(&message.payload[..]);
            match qos {
                0 => tally.finished += 1,
                _ => publish = publish.packet_id(client.acquire_packet_id().unwrap()),
            }
            act(client.send(publish.build().unwrap().into()), up, tally);
        }
        while !up.is_empty() {
            answer(server, up, down, tally);
            answer(client, down, up, tally);
        }
    }
}

fn answer(
    end: &mut Connection<impl RoleType>,
    input: &mut Vec<u8>,
    output: &mut Vec<u8>,
    tally: &mut Tally,
) {
    let mut cursor = Cursor::new(&input[..]);
    while cursor.position() < input.len() as u64 {
        act(end.recv(&mut cursor), output, tally);
    }
    input.clear();
}

fn act(events: Vec<Event>, output: &mut Vec<u8>, tally: &mut Tally) {
    for event in events {
        match event {
            Event::RequestSendPacket { packet, .. } => output.extend(packet.to_continuous_buffer()),
            Event::NotifyPacketReceived(Packet::V5_0Publish(publish)) => {
                tally.receive(publish.topic_name().as_bytes(), publish.payload().as_slice());
            }
            Event::NotifyPacketIdReleased(_) => tally.finished += 1,
            Event::NotifyError(error) => panic!("{error:?}"),
            _ => {}
        }
    }
}
