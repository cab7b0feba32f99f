use std::cell::{Cell, RefCell, RefMut};
use std::collections::VecDeque;

use mqtt_machine::broker::ConnectionId;
use mqtt_machine::wire::{PacketType, Role};

use super::*;

/// The far end of a transport. It sends only what it is told to, and reads only when it is asked
/// what came, so leaving it alone makes it a slow subscriber.
pub(crate) struct Peer<'a> {
    net: &'a Net,
    pub(crate) id: ConnectionId,
    pub(super) version: Version,
    unread: RefCell<VecDeque<Frame>>,
    next_id: Cell<PacketId>,
}

impl<'a> Peer<'a> {
    pub(super) fn new(net: &'a Net, id: ConnectionId, version: Version) -> Self {
        Self { net, id, version, unread: RefCell::default(), next_id: PacketId::MIN.into() }
    }

    pub(crate) fn send_bytes(&self, bytes: &[u8]) {
        self.net.broker().handle_input(self.net.now(), self.id, bytes);
    }

    pub(crate) fn send(&self, text: &str) {
        self.send_bytes(&hex(text));
    }

    /// Sends a [`packet`] in this peer's version.
    pub(crate) fn say(&self, text: &str) {
        self.send(&packet(self.version, text));
    }

    #[track_caller]
    fn send_packet(&self, packet: Packet<'_>) {
        self.send_bytes(Frame::new(&packet, self.version).unwrap().bytes());
    }

    /// Ends the transport without a word.
    pub(crate) fn cut(&self) {
        self.net.broker().handle_close(self.net.now(), self.id);
    }

    /// Sends a plain DISCONNECT and ends the transport.
    pub(crate) fn leave(&self) {
        self.send("e0 00");
        self.cut();
    }

    fn fresh_id(&self) -> PacketId {
        self.next_id.replace(self.next_id.get().next())
    }

    /// Sends a PUBLISH, and reads nothing.
    pub(crate) fn post(&self, line: &str) {
        self.send_packet(to_publish(&message(line), self.fresh_id()).into());
    }

    /// Publishes to the end of the exchange, and gives the code of the PUBACK or PUBREC, if one came.
    #[track_caller]
    pub(crate) fn publish(&self, line: &str) -> Option<u8> {
        let id = self.next_id.get();
        self.post(line);
        let answer = self.take(PacketType::PubAck).or_else(|| self.take(PacketType::PubRec))?;
        let (Packet::PubAck(ack) | Packet::PubRec(ack)) = answer.packet() else { unreachable!() };
        assert_eq!(ack.id, id);
        if matches!(answer.packet(), Packet::PubRec(_)) && ack.reason.is_success() {
            self.send_packet(Packet::PubRel(Ack::new(id)));
            let last = self.take(PacketType::PubComp).expect("no PUBCOMP");
            assert_eq!(last.packet(), Packet::PubComp(Ack::new(id)));
        }
        Some(ack.reason.code())
    }

    /// Subscribes with an options byte, and gives the code in the SUBACK.
    #[track_caller]
    pub(crate) fn subscribe(&self, filter: &str, options: u8) -> u8 {
        self.subscribe_with_id(filter, options, None)
    }

    #[track_caller]
    pub(crate) fn subscribe_with_id(&self, filter: &str, options: u8, id: Option<u32>) -> u8 {
        let mut properties = PropertiesBuf::new([0; 8]);
        if let Some(id) = id {
            properties.subscription_id(id).unwrap();
        }
        let options = SubscriptionOptions::from_byte(options, self.version).unwrap();
        let wanted = [Subscription::new(filter, options).unwrap()];
        let subscribe = Subscribe::new(self.fresh_id(), &wanted);
        self.send_packet(Subscribe { properties: properties.as_properties(), ..subscribe }.into());
        *self.take(PacketType::SubAck).expect("no SUBACK").bytes().last().unwrap()
    }

    #[track_caller]
    pub(crate) fn unsubscribe(&self, filter: &str) {
        let filters = [TopicFilter::new(filter).unwrap()];
        self.send_packet(Unsubscribe::new(self.fresh_id(), &filters).into());
        self.take(PacketType::UnsubAck).expect("no UNSUBACK");
    }

    fn read(&self) -> RefMut<'_, VecDeque<Frame>> {
        let mut unread = self.unread.borrow_mut();
        for frame in self.net.output(self.id) {
            assert_eq!(frame.packet().check_sender(Role::Server, self.version), Ok(()));
            unread.push_back(frame);
        }
        unread
    }

    /// The first packet of a type, if one has come.
    pub(crate) fn take(&self, wanted: PacketType) -> Option<Frame> {
        let mut unread = self.read();
        let at = unread.iter().position(|frame| frame.packet().packet_type() == wanted)?;
        unread.remove(at)
    }

    /// The messages that have come. None is acknowledged.
    pub(crate) fn glance(&self) -> Vec<String> {
        let frames = std::iter::from_fn(|| self.take(PacketType::Publish));
        frames.map(|frame| line(&publish_in(&frame))).collect()
    }

    /// The messages that come while each is acknowledged to the end of its exchange.
    pub(crate) fn messages(&self) -> Vec<String> {
        let mut lines = Vec::new();
        loop {
            if let Some(frame) = self.take(PacketType::PubRel) {
                self.send_packet(Packet::PubComp(Ack::new(frame.packet().id().unwrap())));
                continue;
            }
            let Some(frame) = self.take(PacketType::Publish) else { return lines };
            let publish = publish_in(&frame);
            lines.push(line(&publish));
            match (publish.delivery.qos(), publish.delivery.id()) {
                (QoS::ExactlyOnce, Some(id)) => self.send_packet(Packet::PubRec(Ack::new(id))),
                (_, Some(id)) => self.send_packet(Packet::PubAck(Ack::new(id))),
                _ => {}
            }
        }
    }

    /// Asserts that exactly these bytes have come.
    #[track_caller]
    pub(crate) fn expect(&self, text: &str) {
        let frames: Vec<_> = self.read().drain(..).collect();
        let bytes: Vec<u8> = frames.iter().flat_map(|frame| frame.bytes().to_vec()).collect();
        let (found, version) = (format!("{bytes:02x?}"), self.version);
        assert_eq!(found, format!("{:02x?}", hex(text)), "in {version}, {frames:?}");
    }

    /// Asserts that exactly these [`packet`]s have come, in this peer's version.
    #[track_caller]
    pub(crate) fn hear<const N: usize>(&self, packets: [&str; N]) {
        self.expect(&packets.map(|text| packet(self.version, text)).join(" "));
    }

    #[track_caller]
    pub(crate) fn expect_accepted(&self, session_present: bool) -> Frame {
        let frame = self.read().pop_front().expect("no CONNACK");
        let Packet::ConnAck(connack) = frame.packet() else { panic!("{frame} came first") };
        assert_eq!(
            (connack.reason, connack.session_present),
            (ReasonCode::Success, session_present)
        );
        frame
    }

    /// Asserts a CONNACK with this code, in the peer's own version, and then the close.
    #[track_caller]
    pub(crate) fn expect_refused(&self, code: u8) {
        self.hear([&format!("20 00 {code:02x} |")]);
        assert!(!self.is_open());
    }

    /// Asserts the close, after a DISCONNECT with this code in 5.0 and without a word before it.
    #[track_caller]
    pub(crate) fn expect_closed(&self, code: u8) {
        self.expect(&if self.version == V5 { format!("e0 02 {code:02x} 00") } else { "".into() });
        assert!(!self.is_open(), "still open in {}", self.version);
    }

    #[track_caller]
    pub(crate) fn expect_closed_silently(&self) {
        self.expect("");
        assert!(!self.is_open(), "still open in {}", self.version);
    }

    /// Asserts that nothing has come, and that a ping is answered.
    #[track_caller]
    pub(crate) fn expect_alive(&self) {
        self.send("c0 00");
        self.expect("d0 00");
    }

    pub(crate) fn is_open(&self) -> bool {
        self.net.broker().is_open(self.id)
    }

    /// The cause in this connection's one close event, if it has had that.
    #[track_caller]
    pub(crate) fn cause(&self) -> Option<CloseCause> {
        let mut causes = self.net.events().into_iter().filter_map(|event| match event {
            Event::Closed { connection, cause, .. } if connection == self.id => Some(cause),
            _ => None,
        });
        let cause = causes.next();
        assert_eq!(causes.next(), None, "closed twice");
        cause
    }
}

fn publish_in(frame: &Frame) -> Publish<'_> {
    let Packet::Publish(publish) = frame.packet() else { unreachable!() };
    publish
}
