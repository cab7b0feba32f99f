use std::hint::black_box;

use mqtt_machine::broker::{ConnectionId, Policy};
use mqtt_machine::packet::{Ack, Delivery, Frame, Publish};
use mqtt_machine::session::Transmit;
use mqtt_machine::wire::PacketId;
use mqtt_machine::{Broker, Client, Instant, Packet, QoS, Version, server};

/// How a machine is used. Each differs from `Bytes` in one thing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Way {
    Bytes,
    Frames,
    Packets,
    Vectored,
    V311,
    ManualAcks,
    Deferring,
    Durable,
}

impl Way {
    pub(crate) fn version(self) -> Version {
        if self == Self::V311 { Version::V3_1_1 } else { Version::V5 }
    }
}

/// One connection of a machine.
pub(crate) trait Port {
    fn bytes(&mut self, now: Instant, bytes: &[u8]);
    fn frame(&mut self, now: Instant, frame: &Frame);
    fn packet(&mut self, now: Instant, packet: &Packet<'_>);
    fn poll(&mut self, now: Instant) -> Option<Transmit<'_>>;
}

macro_rules! port {
    ([$($generics:tt)*] $machine:ty $(, $inner:tt, $connection:tt)?) => {
        impl<$($generics)*> Port for $machine {
            fn bytes(&mut self, now: Instant, bytes: &[u8]) {
                self$(.$inner)?.handle_input(now, $(self.$connection,)? bytes);
            }

            fn frame(&mut self, now: Instant, frame: &Frame) {
                self$(.$inner)?.handle_frame(now, $(self.$connection,)? frame);
            }

            fn packet(&mut self, now: Instant, packet: &Packet<'_>) {
                self$(.$inner)?.handle_packet(now, $(self.$connection,)? packet);
            }

            fn poll(&mut self, now: Instant) -> Option<Transmit<'_>> {
                self$(.$inner)?.poll_transmit(now $(, self.$connection)?)
            }
        }
    };
}

port!([] Client);
port!([] server::Connection);
port!([P: Policy] (&mut Broker<P>, ConnectionId), 0, 1);

pub(crate) fn publish<'a>(topic: &'a str, payload: &'a [u8], qos: QoS) -> Publish<'a> {
    Publish { delivery: Delivery::new(qos, PacketId::MIN), ..Publish::new(topic, payload).unwrap() }
}

/// Copies of a PUBLISH, with the ids from 1 to `count`.
pub(crate) fn publishes(publish: Publish<'_>, count: u16) -> impl Iterator<Item = Packet<'_>> {
    let delivery = move |id| Delivery::new(publish.delivery.qos(), PacketId::new(id).unwrap());
    (1..=count).map(move |id| Publish { delivery: delivery(id), ..publish }.into())
}

/// Input that is ready in every form.
pub(crate) struct Batch<'a> {
    packets: Vec<Packet<'a>>,
    frames: Vec<Frame>,
    pub(crate) bytes: Vec<u8>,
}

impl<'a> Batch<'a> {
    pub(crate) fn new(way: Way, packets: impl IntoIterator<Item = Packet<'a>>) -> Self {
        let packets = Vec::from_iter(packets);
        let frames: Vec<_> =
            packets.iter().map(|packet| Frame::new(packet, way.version()).unwrap()).collect();
        let bytes = frames.iter().map(|frame| &frame.bytes()[..]).collect::<Vec<_>>().concat();
        Self { packets, frames, bytes }
    }
}

/// The far end of any number of connections. It acknowledges whatever it is sent.
pub(crate) struct Remote {
    pub(crate) way: Way,
    pub(crate) now: Instant,
    /// The PUBLISH packets that it has been sent.
    pub(crate) received: usize,
    sent_to_it: Vec<u8>,
    to_send: Vec<u8>,
}

impl Remote {
    pub(crate) fn new(way: Way) -> Self {
        Self { way, now: Instant::ZERO, received: 0, sent_to_it: Vec::new(), to_send: Vec::new() }
    }

    pub(crate) fn send(&mut self, port: &mut impl Port, packet: &Packet<'_>) {
        packet.encode_to(self.way.version(), &mut self.to_send).unwrap();
        self.flush(port);
    }

    pub(crate) fn send_batch(&self, port: &mut impl Port, batch: &Batch<'_>) {
        match self.way {
            Way::Frames => batch.frames.iter().for_each(|frame| port.frame(self.now, frame)),
            Way::Packets => batch.packets.iter().for_each(|packet| port.packet(self.now, packet)),
            _ => port.bytes(self.now, &batch.bytes),
        }
    }

    /// Takes all output and then answers it, as bytes. Tells whether there was any.
    pub(crate) fn answer(&mut self, port: &mut impl Port) -> bool {
        let mut any = false;
        while let Some(transmit) = port.poll(self.now) {
            any = true;
            self.sent_to_it.clear();
            match self.way {
                Way::Packets => {}
                Way::Vectored => _ = black_box(transmit.write_vectored(&mut self.sent_to_it)),
                _ => transmit.write(&mut self.sent_to_it),
            }
            black_box((&transmit, &self.sent_to_it));
            let packet = transmit.packet();
            self.received += usize::from(matches!(packet, Packet::Publish(_)));
            if let Some(answer) = answer_to(&packet) {
                answer.encode_to(self.way.version(), &mut self.to_send).unwrap();
            }
        }
        self.flush(port);
        any
    }

    fn flush(&mut self, port: &mut impl Port) {
        if !self.to_send.is_empty() {
            port.bytes(self.now, &self.to_send);
            self.to_send.clear();
        }
    }
}

#[inline]
fn answer_to(packet: &Packet<'_>) -> Option<Packet<'static>> {
    match packet {
        Packet::Publish(Publish { delivery, .. }) if delivery.qos() == QoS::ExactlyOnce => {
            Some(Packet::PubRec(Ack::new(delivery.id()?)))
        }
        Packet::Publish(publish) => Some(Packet::PubAck(Ack::new(publish.delivery.id()?))),
        Packet::PubRec(ack) => Some(Packet::PubRel(Ack::new(ack.id))),
        Packet::PubRel(ack) => Some(Packet::PubComp(Ack::new(ack.id))),
        _ => None,
    }
}
