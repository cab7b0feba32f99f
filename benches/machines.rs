//! Messages through the client and the broker: `cargo bench --bench machines`.
//!
//! Times are for one message with all its acknowledgements, in this thread's CPU time. The far end
//! is a few lines that answer at once.

#[path = "../tests/support/rig/mod.rs"]
mod rig;

use std::time::Duration;

use cpu_time::ThreadTime;
use criterion::{Bencher, Criterion};
use mqtt_machine::{Message, QoS};
use rig::{Batch, BrokerRig, ClientRig, Login, Way, device_id, publish, publishes};

const TOPIC: &str = "building/7/floor/3/power";

/// What is sent, and how. `window` messages go at once.
#[derive(Clone, Copy)]
struct Load {
    way: Way,
    qos: QoS,
    window: u16,
    payload: usize,
}

const USUAL: Load = Load { way: Way::Bytes, qos: QoS::AtLeastOnce, window: 32, payload: 64 };

fn main() {
    let mut criterion = Criterion::default()
        .warm_up_time(Duration::from_millis(200))
        .measurement_time(Duration::from_millis(500))
        .sample_size(20)
        .nresamples(10_000)
        .configure_from_args();
    by_qos(&mut criterion);
    by_way(&mut criterion);
    criterion.final_summary();
}

fn by_qos(criterion: &mut Criterion) {
    for qos in [QoS::AtMostOnce, QoS::AtLeastOnce, QoS::ExactlyOnce] {
        for window in [1, 32, u16::MAX] {
            let name = format!("qos{}/window-{window}", u8::from(qos));
            with_client(criterion, &name, Load { qos, window, ..USUAL });
        }
        for subscribers in [1, 50] {
            let name = format!("broker/qos{}/subscribers-{subscribers}", u8::from(qos));
            criterion.bench_function(&name, |it| route(it, Load { qos, ..USUAL }, subscribers));
        }
    }
}

fn by_way(criterion: &mut Criterion) {
    use Way::*;
    for way in [Bytes, Frames, Packets, Vectored, V311, ManualAcks, Deferring, Durable] {
        for (size, payload, window) in
            [("16B", 16, 32), ("1KiB", 1 << 10, 32), ("1MiB", 1 << 20, 1)]
        {
            let (name, load) = (format!("{way:?}/{size}"), Load { way, payload, window, ..USUAL });
            if way != Deferring {
                with_client(criterion, &name, load);
            }
            if way != ManualAcks {
                criterion.bench_function(&format!("broker/{name}"), |it| route(it, load, 1));
            }
        }
    }
}

fn with_client(criterion: &mut Criterion, name: &str, load: Load) {
    criterion.bench_function(&format!("client-publish/{name}"), |it| client_publish(it, load));
    criterion.bench_function(&format!("client-receive/{name}"), |it| client_receive(it, load));
}

/// Runs whole rounds of `count` messages. A round gives the number that have arrived so far.
fn per_message(bencher: &mut Bencher<'_>, count: usize, mut round: impl FnMut() -> usize) {
    bencher.iter_custom(|messages| {
        let (before, rounds) = (round(), (messages as usize).div_ceil(count));
        let start = ThreadTime::now();
        let after = (0..rounds).fold(before, |_, _| round());
        let time = start.elapsed();
        assert_eq!(after - before, rounds * count);
        time.mul_f64(messages as f64 / (rounds * count) as f64)
    });
}

fn client_publish(bencher: &mut Bencher<'_>, Load { way, qos, window, payload }: Load) {
    let (mut rig, payload) = (ClientRig::new(way, window, 0), vec![b'x'; payload]);
    per_message(bencher, window.into(), || {
        rig.publish((0..window).map(|_| Message::new(TOPIC, &payload).unwrap().with_qos(qos)));
        rig.published
    });
}

fn client_receive(bencher: &mut Bencher<'_>, Load { way, qos, window, payload }: Load) {
    let (mut rig, payload) = (ClientRig::new(way, window, 0), vec![b'x'; payload]);
    let batch = Batch::new(way, publishes(publish(TOPIC, &payload, qos), window));
    per_message(bencher, window.into(), || {
        rig.send_batch(&batch);
        rig.taken
    });
}

/// From one publisher to each of the subscribers; the time is for one delivery.
fn route(bencher: &mut Bencher<'_>, Load { way, qos, window, payload }: Load, subscribers: usize) {
    let (mut rig, payload) = (BrokerRig::new(way), vec![b'x'; payload]);
    for number in 0..subscribers {
        rig.subscriber(&device_id(number), Login::LASTING, "building/+/floor/#");
    }
    let publisher = rig.connect("publisher", Login::LASTING);
    let batch = Batch::new(way, publishes(publish(TOPIC, &payload, qos), window));
    per_message(bencher, usize::from(window) * subscribers, || {
        rig.log.clear();
        rig.send_batch(publisher, &batch);
        rig.remote.received
    });
}
