//! What a large broker takes, and what it keeps once the load has gone.

use mqtt_machine::QoS;

use crate::Row;
use crate::rig::{BrokerRig, Login, Way, device_id, device_topic, publish};

const fn row(name: &'static str, unit: &'static str, round: fn(usize) -> f64) -> Row {
    Row { name, unit, sizes: &[1_000_000], rounds: 1, round }
}

/// The resident size comes first, while the process has no freed memory to use again.
pub(crate) const ROWS: &[Row] = &[
    row("memory-resident", "MiB in the process", resident),
    row("memory-idle", "heap bytes per session", |size| per_session(size, false)),
    row("memory-after-traffic", "heap bytes per session", |size| per_session(size, true)),
    row("memory-broadcast", "heap bytes per session, at the peak", broadcast),
    row("memory-after-churn", "heap KiB", after_churn),
];

/// With traffic, each device takes one message and publishes one, at QoS 1.
fn fill(rig: &mut BrokerRig, size: usize, has_traffic: bool) {
    let devices = rig.fleet(size);
    if has_traffic {
        for (number, &device) in devices.iter().enumerate() {
            rig.send(device, publish(&device_topic(number), b"now", QoS::AtLeastOnce));
        }
        assert_eq!(rig.remote.received, size);
    }
    assert_eq!(rig.broker.counters().subscriptions, size);
}

fn resident(size: usize) -> f64 {
    let mut rig = BrokerRig::new(Way::Bytes);
    fill(&mut rig, size, true);
    memory_stats::memory_stats().expect("the system tells").physical_mem as f64 / f64::from(1 << 20)
}

fn per_session(size: usize, has_traffic: bool) -> f64 {
    let mut rig = BrokerRig::new(Way::Bytes);
    let heap = allocation_counter::measure(|| fill(&mut rig, size, has_traffic));
    heap.bytes_current as f64 / size as f64
}

/// One message at QoS 1 waits for every session at once.
fn broadcast(size: usize) -> f64 {
    let mut rig = BrokerRig::new(Way::Bytes);
    let heap = allocation_counter::measure(|| {
        let join = |number| rig.subscriber(&device_id(number), Login::LASTING, "fleet/all");
        let last = (0..size).map(join).reduce(|_, later| later).unwrap();
        rig.send(last, publish("fleet/all", b"now", QoS::AtLeastOnce));
    });
    assert_eq!(rig.remote.received, size);
    heap.bytes_max as f64 / size as f64
}

/// Sessions, filters and retained values come and go, while one client stays.
fn after_churn(size: usize) -> f64 {
    let mut rig = BrokerRig::new(Way::Bytes);
    let heap = allocation_counter::measure(|| rig.churn(size));
    heap.bytes_current as f64 / 1024.0
}
