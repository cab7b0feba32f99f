//! Seeded, varied traffic as plain values that belong to no library.

use std::ops::RangeInclusive;

use fastrand::Rng;

pub const CONNECT: u8 = 1;
pub const CONNACK: u8 = 2;
pub const PUBLISH: u8 = 3;
pub const PUBACK: u8 = 4;
pub const PUBREC: u8 = 5;
pub const PUBREL: u8 = 6;
pub const PUBCOMP: u8 = 7;
pub const SUBSCRIBE: u8 = 8;
pub const SUBACK: u8 = 9;
pub const UNSUBSCRIBE: u8 = 10;
pub const UNSUBACK: u8 = 11;
pub const PINGREQ: u8 = 12;
pub const PINGRESP: u8 = 13;
pub const DISCONNECT: u8 = 14;
pub const AUTH: u8 = 15;

/// MQTT 3.1.1 or 5.0.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Protocol {
    V3,
    V5,
}

/// One packet.
pub enum Sample {
    Connect(Login),
    Publish {
        id: u16,
        message: Message,
    },
    Subscribe {
        id: u16,
        filters: Vec<(String, u8)>,
    },
    Unsubscribe {
        id: u16,
        filter: String,
    },
    /// A packet that reports success or says nothing. `id` is 0 where the type has none.
    Plain {
        kind: u8,
        id: u16,
    },
}

pub struct Message {
    pub topic: String,
    pub payload: Vec<u8>,
    pub qos: u8,
    pub retain: bool,
    pub properties: Vec<Property>,
}

pub struct Login {
    pub client_id: String,
    pub keep_alive: u16,
    pub clean: bool,
    pub will: Option<Message>,
    pub credentials: Option<(String, String)>,
    pub properties: Vec<Property>,
}

pub enum Property {
    MessageExpiry(u32),
    ContentType(String),
    ResponseTopic(String),
    CorrelationData(Vec<u8>),
    TopicAlias(u16),
    User(String, String),
    SessionExpiry(u32),
    ReceiveMaximum(u16),
    MaximumPacketSize(u32),
}

/// How traffic varies. Lengths are in bytes, and are drawn uniformly.
#[derive(Clone)]
pub struct Shape {
    pub topic: RangeInclusive<usize>,
    pub payload: RangeInclusive<usize>,
    /// Whether each packet has its properties in an order of its own. One sender keeps one order.
    pub shuffled: bool,
}

impl Default for Shape {
    fn default() -> Self {
        Self { topic: 10..=70, payload: 8..=128, shuffled: false }
    }
}

/// Draws samples. The same seed gives the same samples.
pub struct Generator {
    rng: Rng,
    protocol: Protocol,
    shape: Shape,
}

impl Generator {
    pub fn new(seed: u64, protocol: Protocol, shape: Shape) -> Self {
        Self { rng: Rng::with_seed(seed), protocol, shape }
    }

    /// A small PUBLISH at QoS 0 or 1.
    pub fn publish(&mut self) -> Sample {
        self.publish_with(|_, _| ())
    }

    /// A small PUBLISH with three to six properties.
    pub fn publish_with_properties(&mut self) -> Sample {
        self.publish_with(|this, message| {
            let all = vec![
                Property::MessageExpiry(this.rng.u32(1..86_400)),
                Property::ContentType(this.word(8..=24)),
                Property::ResponseTopic(this.topic()),
                Property::CorrelationData(this.bytes(4..=16)),
                Property::TopicAlias(this.rng.u16(1..100)),
                this.user_property(),
                this.user_property(),
            ];
            message.properties = this.some_of(all, 3..=6);
        })
    }

    /// A small PUBLISH whose topic has levels in several scripts.
    pub fn publish_non_ascii(&mut self) -> Sample {
        const SCRIPTS: [RangeInclusive<char>; 5] =
            ['a'..='z', 'à'..='ö', 'а'..='я', '一'..='龥', '🌀'..='🗿'];
        self.publish_with(|this, message| {
            let length = message.topic.len();
            let mut script = this.rng.usize(1..SCRIPTS.len());
            message.topic.clear();
            while message.topic.len() < length {
                message.topic.push(this.rng.char(SCRIPTS[script].clone()));
                if this.rng.u8(..5) == 0 {
                    message.topic.push('/');
                    script = this.rng.usize(..SCRIPTS.len());
                }
            }
        })
    }

    /// A PUBLISH with a payload of about 64 KiB.
    pub fn publish_64k(&mut self) -> Sample {
        self.publish_with(|this, message| message.payload = this.bytes(63 << 10..=65 << 10))
    }

    /// A PUBACK, PUBREC, PUBREL or PUBCOMP.
    pub fn ack(&mut self) -> Sample {
        Sample::Plain { kind: self.rng.u8(PUBACK..=PUBCOMP), id: self.id() }
    }

    /// A CONNECT. Half have a will, three in four have credentials, and in 5.0 each has one to
    /// four properties.
    pub fn connect(&mut self) -> Sample {
        let all = vec![
            Property::SessionExpiry(self.rng.u32(1..86_400)),
            Property::ReceiveMaximum(self.rng.u16(1..1000)),
            Property::MaximumPacketSize(self.rng.u32(1024..1 << 20)),
            self.user_property(),
        ];
        let properties =
            self.some_of(all, if self.protocol == Protocol::V5 { 1..=4 } else { 0..=0 });
        Sample::Connect(Login {
            client_id: self.word(8..=23),
            keep_alive: self.rng.u16(10..600),
            clean: self.rng.bool(),
            will: self.rng.bool().then(|| self.message()),
            credentials: (self.rng.u8(..4) > 0).then(|| (self.word(4..=16), self.word(8..=32))),
            properties,
        })
    }

    /// A SUBSCRIBE with one to four filters.
    pub fn subscribe(&mut self) -> Sample {
        let count = self.rng.usize(1..=4);
        let filters = (0..count).map(|_| (self.filter(), self.rng.u8(..=2))).collect();
        Sample::Subscribe { id: self.id(), filters }
    }

    /// Any 5.0 packet: half are PUBLISH, three in ten are its acks, and the other ten types share
    /// the rest.
    pub fn any(&mut self) -> Sample {
        match self.rng.u8(..50) {
            0..17 => self.publish(),
            17..25 => self.publish_with_properties(),
            25..40 => self.ack(),
            40 => self.connect(),
            41 => self.subscribe(),
            42 => Sample::Unsubscribe { id: self.id(), filter: self.filter() },
            43 => Sample::Plain { kind: SUBACK, id: self.id() },
            44 => Sample::Plain { kind: UNSUBACK, id: self.id() },
            45 => Sample::Plain { kind: CONNACK, id: 0 },
            rest => Sample::Plain { kind: PINGREQ + (rest - 46), id: 0 },
        }
    }

    /// A message at QoS 0 or 1 without properties.
    pub fn message(&mut self) -> Message {
        Message {
            topic: self.topic(),
            payload: self.bytes(self.shape.payload.clone()),
            qos: self.rng.u8(..=1),
            retain: self.rng.u8(..8) == 0,
            properties: Vec::new(),
        }
    }

    /// An ASCII topic name.
    pub fn topic(&mut self) -> String {
        let length = self.rng.usize(self.shape.topic.clone());
        let mut topic = self.word(3..=10);
        while topic.len() < length {
            topic = topic + "/" + &self.word(3..=10);
        }
        topic.truncate(length);
        topic
    }

    /// A topic filter. One level in six is `+`, and one filter in four ends in `#`.
    pub fn filter(&mut self) -> String {
        let topic = self.topic();
        let wild = |level| if self.rng.u8(..6) == 0 { "+" } else { level };
        let mut levels: Vec<_> = topic.split('/').map(wild).collect();
        if self.rng.u8(..4) == 0 {
            levels.pop();
            levels.push("#");
        }
        levels.join("/")
    }

    fn publish_with(&mut self, change: impl FnOnce(&mut Self, &mut Message)) -> Sample {
        let mut message = self.message();
        change(self, &mut message);
        Sample::Publish { id: if message.qos == 0 { 0 } else { self.id() }, message }
    }

    fn some_of(&mut self, mut all: Vec<Property>, count: RangeInclusive<usize>) -> Vec<Property> {
        for _ in self.rng.usize(count)..all.len() {
            all.remove(self.rng.usize(..all.len()));
        }
        if self.shape.shuffled {
            self.rng.shuffle(&mut all);
        }
        all
    }

    fn user_property(&mut self) -> Property {
        Property::User(self.word(3..=12), self.word(4..=24))
    }

    fn id(&mut self) -> u16 {
        self.rng.u16(1..)
    }

    fn word(&mut self, length: RangeInclusive<usize>) -> String {
        (0..self.rng.usize(length)).map(|_| self.rng.alphanumeric()).collect()
    }

    fn bytes(&mut self, length: RangeInclusive<usize>) -> Vec<u8> {
        let mut bytes = vec![0; self.rng.usize(length)];
        self.rng.fill(&mut bytes);
        bytes
    }
}
