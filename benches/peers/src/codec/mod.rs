//! The `codec` command: every codec decodes and encodes the same streams.

mod lap;
mod mqtt_proto;
mod mqttrs;
mod mqute;
mod ours;
mod protocol_core;
mod rmqtt;
mod rumqttc;
mod stream;
mod values;

use std::ops::RangeInclusive;

use argh::FromArgs;

use self::lap::{Arrival, Use, decoding, encoding_ready_made};
use self::ours::{Source, Target};
use self::stream::Stream;
use crate::race::{Entrant, race};
use crate::workload::{Generator, Protocol, Sample, Shape};

/// Race the codecs. Prints: name, our ns, fastest peer, its ns, ratio.
#[derive(FromArgs)]
#[argh(subcommand, name = "codec")]
pub struct Options {
    /// the rows to run (default: all)
    #[argh(positional)]
    rows: Vec<String>,
    /// the seed of the streams (default: 1)
    #[argh(option, default = "1")]
    seed: u64,
    /// how many rounds each codec's best is taken from (default: 21)
    #[argh(option, default = "21")]
    rounds: u32,
    /// topic lengths in bytes (default: 10-70)
    #[argh(option, from_str_fn(range), default = "Shape::default().topic")]
    topics: RangeInclusive<usize>,
    /// payload lengths in bytes (default: 8-128)
    #[argh(option, from_str_fn(range), default = "Shape::default().payload")]
    payloads: RangeInclusive<usize>,
    /// put each packet's properties in an order of their own
    #[argh(switch)]
    shuffle: bool,
    /// decode each packet from a buffer that holds nothing else
    #[argh(switch)]
    singly: bool,
    /// what we encode into: slice, vec or bytes-mut (default: slice)
    #[argh(option, default = "Target::Slice")]
    target: Target,
    /// print both versions of a row, not only the worse
    #[argh(switch)]
    versions: bool,
    /// print every peer, not only the fastest
    #[argh(switch)]
    peers: bool,
}

fn range(text: &str) -> Result<RangeInclusive<usize>, String> {
    match text.split_once('-').map(|(least, most)| (least.parse(), most.parse())) {
        Some((Ok(least @ 1..), Ok(most))) if least <= most => Ok(least..=most),
        _ => Err("expected a range of positive lengths, such as 10-70".into()),
    }
}

#[derive(Clone, Copy)]
enum Work {
    Decode(Use),
    /// Decoding in reads the size of a TCP segment.
    DecodeSegments,
    /// Decoding to packets that outlive the buffer.
    DecodeOwned,
    Encode(Source),
    /// Encoding that may leave the payload where it is.
    EncodeVectored,
}

/// A name, the versions it runs in, how many packets of what kind, and the work done on them.
struct Row(&'static str, &'static [Protocol], usize, fn(&mut Generator) -> Sample, Work);

#[rustfmt::skip]
const ROWS: &[Row] = {
    use {Generator as G, Work::*};
    const V3: &[Protocol] = &[Protocol::V3];
    const V5: &[Protocol] = &[Protocol::V5];
    const BOTH: &[Protocol] = &[Protocol::V3, Protocol::V5];
    // Too many for a branch predictor to learn by heart.
    const MANY: usize = 16_384;
    const FEW: usize = 128;
    &[
        Row("decode-v3",         V3,   MANY, G::publish,                 Decode(Use::Drop)),
        Row("decode-v5",         V5,   MANY, G::publish,                 Decode(Use::Drop)),
        Row("decode-props",      V5,   MANY, G::publish_with_properties, Decode(Use::Drop)),
        Row("decode-props-read", V5,   MANY, G::publish_with_properties, Decode(Use::Read)),
        Row("decode-acks",       BOTH, MANY, G::ack,                     Decode(Use::Drop)),
        Row("decode-connect",    BOTH, MANY, G::connect,                 Decode(Use::Drop)),
        Row("decode-mixed",      V5,   MANY, G::any,                     DecodeSegments),
        Row("decode-subscribe",  BOTH, MANY, G::subscribe,               Decode(Use::Read)),
        Row("decode-64k",        BOTH, FEW,  G::publish_64k,             Decode(Use::Drop)),
        Row("decode-str",        BOTH, MANY, G::publish,                 Decode(Use::ReadStr)),
        Row("decode-owned",      BOTH, MANY, G::publish,                 DecodeOwned),
        Row("decode-non-ascii",  BOTH, MANY, G::publish_non_ascii,       Decode(Use::Drop)),
        Row("encode-v3",         V3,   MANY, G::publish,                 Encode(Source::Packets)),
        Row("encode-v5",         V5,   MANY, G::publish,                 Encode(Source::Packets)),
        Row("encode-acks",       BOTH, MANY, G::ack,                     Encode(Source::Packets)),
        Row("encode-props",      V5,   MANY, G::publish_with_properties, Encode(Source::Values)),
        Row("encode-forward",    V5,   MANY, G::publish_with_properties, Encode(Source::Packets)),
        Row("encode-64k",        BOTH, FEW,  G::publish_64k,             EncodeVectored),
        Row("encode-connect",    BOTH, MANY, G::connect,                 Encode(Source::Values)),
        Row("encode-subscribe",  BOTH, MANY, G::subscribe,               Encode(Source::Values)),
    ]
};

pub fn run(options: &Options) -> Result<(), String> {
    let names: Vec<_> = ROWS.iter().map(|row| row.0).collect();
    if let Some(unknown) = options.rows.iter().find(|name| !names.contains(&name.as_str())) {
        return Err(format!("no row is called {unknown:?}; there are {}", names.join(", ")));
    }
    if *options.topics.end() > 256 {
        return Err("mqttrs holds filters of at most 256 bytes".into());
    }
    let shape = Shape {
        topic: options.topics.clone(),
        payload: options.payloads.clone(),
        shuffled: options.shuffle,
    };
    let peers = if options.peers { usize::MAX } else { 1 };
    for &Row(name, protocols, count, draw, work) in ROWS {
        if !options.rows.is_empty() && !options.rows.iter().any(|row| row == name) {
            continue;
        }
        let results = protocols.iter().map(|&protocol| {
            let mut generator = Generator::new(options.seed, protocol, shape.clone());
            let stream = Stream::new(protocol, (0..count).map(|_| draw(&mut generator)).collect());
            (protocol, race(entrants(&stream, work, options), count, options.rounds))
        });
        if options.versions {
            results.for_each(|(protocol, result)| {
                result.print(&format!("{name}/{protocol:?}"), peers)
            });
        } else if let Some((_, worse)) = results.min_by(|a, b| a.1.ratio().total_cmp(&b.1.ratio()))
        {
            worse.print(name, peers);
        }
    }
    Ok(())
}

fn entrants<'a>(stream: &'a Stream, work: Work, options: &Options) -> Vec<Entrant<'a>> {
    let arrival = match work {
        Work::DecodeSegments => Arrival::Reads(1460),
        _ if options.singly => Arrival::Singly,
        _ => Arrival::Whole,
    };
    let usage = if let Work::Decode(usage) = work { usage } else { Use::Drop };
    macro_rules! field {
        ($version:ident: $($peer:ident),*) => {{
            type Ours = ours::$version;
            let mut field = vec![match work {
                Work::Decode(_) | Work::DecodeSegments => decoding::<Ours>(stream, arrival, usage),
                Work::DecodeOwned => decoding::<ours::Owned<Ours>>(stream, arrival, usage),
                Work::Encode(source) => Ours::encoding(stream, source, options.target),
                Work::EncodeVectored => Ours::encoding_vectored(stream),
            }];
            $(field.push(match work {
                Work::Encode(_) => encoding_ready_made::<$peer::$version, Ours>(stream, false),
                Work::EncodeVectored => encoding_ready_made::<$peer::$version, Ours>(stream, true),
                _ => decoding::<$peer::$version>(stream, arrival, usage),
            });)*
            field
        }};
    }
    match (stream.protocol, work) {
        // The packets of mqttrs only borrow.
        (Protocol::V3, Work::DecodeOwned) => {
            field!(V3: rumqttc, rmqtt, mqute, mqtt_proto, protocol_core)
        }
        (Protocol::V3, _) => field!(V3: mqttrs, rumqttc, rmqtt, mqute, mqtt_proto, protocol_core),
        (Protocol::V5, _) => field!(V5: rumqttc, rmqtt, mqute, mqtt_proto, protocol_core),
    }
}
