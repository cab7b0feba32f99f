//! What a codec implements to enter a race, and the laps that all of them run.

use std::hint::black_box;
use std::time::Duration;

use bytes::{Buf, BytesMut};

use super::stream::{Stream, frame};
use super::values::{Digest, Tally, Values};
use crate::race::{Entrant, timed};

/// One library's decoder for one protocol version.
pub trait Decoder: Default + 'static {
    const NAME: &str;
    type Packet<'a>;

    /// Shows `each` every whole packet in `input`. Returns how many bytes at the front of `input`
    /// it has used but not removed.
    fn decode<'a>(&mut self, input: &'a mut BytesMut, each: impl FnMut(&Self::Packet<'a>))
    -> usize;

    fn read(packet: &Self::Packet<'_>, values: &mut impl Values);
}

/// The encoder that goes with a decoder.
pub trait Encoder: Decoder {
    fn encode(&mut self, packets: &mut Vec<Self::Packet<'_>>, out: &mut Output);
}

/// What happens to a packet once it is decoded.
#[derive(Clone, Copy)]
pub enum Use {
    /// It is complete in memory, and then dropped.
    Drop,
    /// Every field is read.
    Read,
    /// Every field is read, the topic as `&str`.
    ReadStr,
}

/// How a stream reaches the decoder.
#[derive(Clone, Copy)]
pub enum Arrival {
    /// In one buffer, which is filled before the clock starts.
    Whole,
    /// In reads of this many bytes, each appended to a buffer.
    Reads(usize),
    /// Each packet in a buffer that holds nothing else, filled before the clock starts.
    Singly,
}

/// Checks that `D` reads the stream's values, and enters it.
pub fn decoding<D: Decoder>(stream: &Stream, arrival: Arrival, usage: Use) -> Entrant<'_> {
    check::<D>(D::NAME, &stream.bytes, arrival, stream);
    fn read<D: Decoder, const STR: bool>(bytes: &[u8], arrival: Arrival) -> Duration {
        let mut tally = Tally::<STR>::default();
        let time = feed::<D>(bytes, arrival, |packet| D::read(packet, &mut tally));
        black_box(tally);
        time
    }
    Entrant::new(D::NAME, move || match usage {
        Use::Drop => feed::<D>(&stream.bytes, arrival, |packet| _ = black_box(packet)),
        Use::Read => read::<D, false>(&stream.bytes, arrival),
        Use::ReadStr => read::<D, true>(&stream.bytes, arrival),
    })
}

/// Panics unless `D` finds the values of `stream` in `bytes`, which came from `author`.
pub fn check<D: Decoder>(author: &str, bytes: &[u8], arrival: Arrival, stream: &Stream) {
    let mut digest = Digest::default();
    feed::<D>(bytes, arrival, |packet| D::read(packet, &mut digest));
    assert_eq!(digest, stream.digest, "{author} has other values in {:?}", stream.protocol);
}

fn feed<D: Decoder>(
    bytes: &[u8],
    arrival: Arrival,
    mut each: impl FnMut(&D::Packet<'_>),
) -> Duration {
    let mut decoder = D::default();
    let mut decode = |buffer: &mut BytesMut| decoder.decode(buffer, &mut each);
    // One copy of the loop serves every arrival, as in a program with one place that decodes.
    let decode: &mut dyn FnMut(&mut BytesMut) -> usize = black_box(&mut decode);
    match arrival {
        Arrival::Whole => {
            let mut buffer = BytesMut::from(bytes);
            // Otherwise the last packet to be dropped would free the buffer, on the clock.
            let _owner = buffer.split_to(0);
            timed(|| _ = decode(&mut buffer))
        }
        Arrival::Reads(size) => {
            let mut buffer = BytesMut::with_capacity(16 << 10);
            timed(|| {
                for read in bytes.chunks(size) {
                    buffer.extend_from_slice(read);
                    let used = decode(&mut buffer);
                    buffer.advance(used);
                }
            })
        }
        Arrival::Singly => {
            let (mut rest, mut buffers) = (BytesMut::from(bytes), Vec::new());
            each_frame(bytes, |frame, _| buffers.push(rest.split_to(frame.len())));
            timed(|| buffers.iter_mut().for_each(|buffer| _ = decode(buffer)))
        }
    }
}

/// Shows `each` every whole frame and the size of its header. Returns the bytes used.
#[inline(always)]
pub fn each_frame<'a>(input: &'a [u8], mut each: impl FnMut(&'a [u8], usize)) -> usize {
    let mut rest = input;
    while let Some((header_size, size)) = frame(rest) {
        each(&rest[..size], header_size);
        rest = &rest[size..];
    }
    input.len() - rest.len()
}

/// Room for a whole stream, in whichever form suits an encoder. It uses one of them.
pub struct Output {
    pub growing: BytesMut,
    pub vec: Vec<u8>,
    pub fixed: Vec<u8>,
    /// How much of `fixed` is written.
    pub filled: usize,
    /// Whether payloads are large, so that an encoder should avoid copying them if it can.
    pub vectored: bool,
    checking: bool,
}

impl Output {
    /// Takes bytes from an encoder that has a buffer of its own. They could go to a socket from
    /// there, so they are copied only for the check.
    #[inline(always)]
    pub fn hand_over(&mut self, bytes: &[u8]) {
        if self.checking {
            self.vec.extend_from_slice(bytes);
        }
        black_box(bytes);
    }

    /// Hands over what `growing` holds, and empties it.
    #[inline(always)]
    pub fn hand_over_growing(&mut self) {
        if self.checking {
            self.vec.extend_from_slice(&self.growing);
        }
        black_box(&mut self.growing).clear();
    }
}

/// Checks with `Judge` that `lap` writes the stream's values, and enters it.
pub fn encoding<'a, Judge: Decoder>(
    name: &'static str,
    stream: &Stream,
    vectored: bool,
    mut lap: impl FnMut(&mut Output) -> Duration + 'a,
) -> Entrant<'a> {
    let room = 2 * stream.bytes.len();
    let mut out = Output {
        growing: BytesMut::with_capacity(room),
        vec: Vec::with_capacity(room),
        fixed: vec![0; room],
        filled: 0,
        vectored,
        checking: true,
    };
    lap(&mut out);
    let written = [&out.growing, &out.vec[..], &out.fixed[..out.filled]].concat();
    check::<Judge>(name, &written, Arrival::Whole, stream);
    out.checking = false;
    Entrant::new(name, move || {
        out.growing.clear();
        out.vec.clear();
        out.filled = 0;
        lap(black_box(&mut out))
    })
}

/// Enters `E` with packets of its own type that are built before the clock starts.
pub fn encoding_ready_made<E, Judge>(stream: &Stream, vectored: bool) -> Entrant<'_>
where
    E: for<'a> Encoder<Packet<'a>: Clone>,
    Judge: Decoder,
{
    encoding::<Judge>(E::NAME, stream, vectored, |out| {
        let mut input = BytesMut::from(&stream.bytes[..]);
        let _owner = input.split_to(0);
        let mut packets = Vec::with_capacity(stream.samples.len());
        E::default().decode(&mut input, |packet| packets.push(packet.clone()));
        let mut encoder = E::default();
        timed(|| encoder.encode(&mut packets, out))
    })
}
