//! Decodes and encodes every packet type, small and large: `cargo bench --bench codec`.
//!
//! One packet over and over suits the branch predictor, so these times are for comparing a change
//! with what came before. `benches/peers` has those for varied traffic.

use std::hint::black_box;
use std::time::Duration;

use bytes::BytesMut;
use criterion::{BatchSize, BenchmarkId, Criterion};
use mqtt_machine::packet::{
    Ack, Auth, ConnAck, Connect, Delivery, Disconnect, Properties, PropertiesBuf, Publish, SubAck,
    Subscribe, Subscription, Unsubscribe, Will,
};
use mqtt_machine::wire::{PacketId, Secret, Text};
use mqtt_machine::{Decoder, Error, Packet, QoS, ReasonCode, TopicFilter, Version};

/// How much a packet holds.
struct Size {
    name: &'static str,
    versions: &'static [Version],
    topic_levels: usize,
    payload: usize,
    filters: usize,
    user_properties: usize,
}

const SMALL: Size = Size {
    name: "small",
    versions: &[Version::V3_1_1, Version::V5],
    topic_levels: 3,
    payload: 32,
    filters: 1,
    user_properties: 0,
};

/// Most packets can only grow by their properties, which need 5.0.
const LARGE: Size = Size {
    name: "large",
    versions: &[Version::V5],
    topic_levels: 24,
    payload: 65_535,
    filters: 64,
    user_properties: 16,
};

fn main() -> Result<(), Error> {
    let mut criterion = Criterion::default()
        .warm_up_time(Duration::from_millis(200))
        .measurement_time(Duration::from_millis(500))
        .nresamples(10_000)
        .configure_from_args();
    for size in [SMALL, LARGE] {
        for &version in size.versions {
            every_type(&mut criterion, &size, version)?;
        }
    }
    criterion.final_summary();
    Ok(())
}

fn every_type(criterion: &mut Criterion, size: &Size, version: Version) -> Result<(), Error> {
    let id = PacketId::new(4711)?;
    let topic = vec!["building"; size.topic_levels].join("/");
    let filter = format!("+/{topic}/#");
    let payload = vec![0xA5; size.payload];
    let subscriptions = vec![Subscription::new(&filter, QoS::AtLeastOnce)?; size.filters];
    let filters = vec![TopicFilter::new(&filter)?; size.filters];
    let results = vec![ReasonCode::Success; size.filters];

    let mut user = PropertiesBuf::new(Vec::new());
    for index in 0..size.user_properties {
        user.user_property(&format!("name-{index}"), "a value of some length")?;
    }
    let properties = user.as_properties();
    let mut authentication = user.clone();
    authentication.authentication_method("SCRAM-SHA-256")?.authentication_data(&payload)?;

    let ack = Ack { properties, ..Ack::new(id) };
    let suback = SubAck { properties, ..SubAck::new(id, &results) };
    let mut packets = vec![
        Packet::Connect(Connect {
            properties,
            will: Some(Will::new(&topic, &payload)?),
            user_name: Some(Text::new("meter")?),
            password: Some(Secret::new(b"correct horse")?),
            ..Connect::new(version, "meter-0012")?
        }),
        Packet::ConnAck(ConnAck { properties, ..ConnAck::new(ReasonCode::Success) }),
        Packet::Publish(Publish {
            delivery: Delivery::new(QoS::AtLeastOnce, id),
            properties,
            ..Publish::new(&topic, &payload)?
        }),
        Packet::PubAck(ack),
        Packet::PubRec(ack),
        Packet::PubRel(ack),
        Packet::PubComp(ack),
        Packet::Subscribe(Subscribe { properties, ..Subscribe::new(id, &subscriptions) }),
        Packet::SubAck(suback),
        Packet::Unsubscribe(Unsubscribe { properties, ..Unsubscribe::new(id, &filters) }),
        Packet::UnsubAck(if version == Version::V5 { suback } else { SubAck::new(id, &[]) }),
        Packet::Disconnect(Disconnect { reason: ReasonCode::Success, properties }),
    ];
    if version == Version::V5 {
        let properties = authentication.as_properties();
        packets.push(Packet::Auth(Auth { reason: ReasonCode::ContinueAuthentication, properties }));
    }
    // A ping has only one size.
    if properties == Properties::EMPTY {
        packets.extend([Packet::PingReq, Packet::PingResp]);
    }
    packets.iter().try_for_each(|packet| both_ways(criterion, packet, size, version))
}

fn both_ways(
    criterion: &mut Criterion,
    packet: &Packet<'_>,
    size: &Size,
    version: Version,
) -> Result<(), Error> {
    let mut bytes = Vec::new();
    packet.encode_to(version, &mut bytes)?;
    let mut decoder = Decoder::new(black_box(version));
    assert_eq!(decoder.decode(&mut &bytes[..])?, Some(*packet));

    let mut group = criterion.benchmark_group(packet.packet_type().to_string());
    let name = |work| BenchmarkId::new(work, format!("{}-{version}", size.name));
    let mut buffer = bytes.clone();
    group.bench_function(name("decode"), |bencher| {
        bencher.iter(|| _ = black_box(&decoder.decode(&mut black_box(&bytes[..]))));
    });
    group.bench_function(name("encode"), |bencher| {
        bencher.iter(|| black_box(packet).encode(black_box(version), black_box(&mut buffer)));
    });
    if let Packet::Publish(_) = packet {
        group.bench_function(name("decode-owned"), |bencher| {
            let fill = || BytesMut::from(&bytes[..]).split();
            let decode = |buffer: &mut BytesMut| decoder.decode_frame(buffer);
            bencher.iter_batched_ref(fill, decode, BatchSize::NumIterations(64));
        });
        group.bench_function(name("encode-vectored"), |bencher| {
            bencher.iter(|| {
                buffer.clear();
                black_box(packet).encode_vectored(black_box(version), black_box(&mut buffer))
            });
        });
    }
    group.finish();
    Ok(())
}
