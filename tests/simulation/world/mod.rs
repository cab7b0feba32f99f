//! One run: a storm of traffic and faults, a calm in which all must settle, and a long silence
//! after which nothing may be left.

macro_rules! trace {
    ($scene:expr, $($words:tt)*) => {
        if $scene.is_traced {
            eprintln!("{:>7} ms  {}", $scene.model.now, format_args!($($words)*));
        }
    };
}

mod device;
mod dice;
mod disk;
mod host;
mod model;
mod network;
mod plan;
mod tally;

use mqtt_machine::packet::Connect;
use mqtt_machine::{Instant, Packet, Version};

use device::Device;
pub(crate) use dice::Dice;
use host::Host;
use model::Model;
use network::Link;
use plan::{LONGEST_SESSION, Plan, client_id};
use tally::Seen;
pub(crate) use tally::Tally;

const STORM_STEPS: usize = 200;
/// The milliseconds within which all must settle once the faults stop.
const PATIENCE: u64 = 300_000;

/// What the devices and the broker's host all have around them.
struct Scene<'a> {
    plan: &'a Plan,
    dice: Dice,
    model: Model<'a>,
    links: Vec<Link>,
    is_calm: bool,
    is_traced: bool,
}

impl Scene<'_> {
    /// The time on the monotonic clock of a machine that started at `booted`.
    fn clock(&self, booted: u64) -> Instant {
        Instant::from_millis(self.model.now - booted)
    }

    fn add_link(&mut self, device: usize, link: Link) -> usize {
        self.model.on_link(device);
        self.links.push(link);
        self.links.len() - 1
    }

    fn downtime(&mut self) -> u64 {
        let longest = self.dice.pick(&[1, 100, 100, 5000]);
        self.dice.millis(longest)
    }
}

struct World<'a> {
    scene: Scene<'a>,
    host: Host,
    devices: Vec<Device>,
}

/// Panics if a promise is broken.
pub(crate) fn run(mut dice: Dice, is_traced: bool) -> Tally {
    let plan = &Plan::draw(&mut dice);
    let mut scene =
        Scene { plan, dice, model: Model::new(plan), links: Vec::new(), is_calm: false, is_traced };
    trace!(scene, "{plan:#?}");
    let host = Host::new(&mut scene);
    let devices = (0..plan.devices.len()).map(|index| Device::new(index, &mut scene)).collect();
    let mut world = World { scene, host, devices };
    world.storm();
    world.calm();
    world.silence();
    world.scene.model.tally
}

impl World<'_> {
    fn storm(&mut self) {
        for _ in 0..STORM_STEPS {
            let longest = if self.scene.dice.one_in(50) { 2500 } else { 40 };
            let millis = self.scene.dice.millis(longest);
            self.step(millis);
            if self.scene.dice.one_in(self.scene.plan.fault_odds) {
                self.strike();
            }
            // A crash matters most just after a session or a subscription has begun.
            if let Some(device) = self.scene.model.just_begun
                && self.scene.dice.one_in(2)
            {
                self.scene.model.just_begun = None;
                match self.scene.dice.below(12) {
                    0 => self.host.crash(&mut self.scene),
                    1 | 2 => self.devices[device].crash(&mut self.scene),
                    _ => {}
                }
            }
        }
    }

    fn calm(&mut self) {
        trace!(self.scene, "the faults stop");
        self.scene.is_calm = true;
        self.scene.dice.drop_script();
        // The last packets may have left an event to be taken, and committed.
        for _ in 0..2 {
            self.step(1);
            self.settle(|world| {
                world.host.is_settled(&world.scene)
                    && world.devices.iter().all(|device| device.is_settled(&world.scene))
            });
        }
        self.scene.model.check_all_is_delivered();
        self.host.check_holdings(&self.scene);
        self.devices.iter_mut().for_each(|device| device.check_holdings(&self.scene));
    }

    fn silence(&mut self) {
        trace!(self.scene, "the clients leave");
        for mut device in self.devices.drain(..) {
            device.leave(&mut self.scene);
        }
        self.settle(|world| world.host.is_deserted());
        self.step(LONGEST_SESSION.as_millis() as u64);
        self.host.check_nothing_is_left(&mut self.scene);
    }

    fn settle(&mut self, is_settled: impl Fn(&Self) -> bool) {
        let (deadline, mut pause) = (self.scene.model.now + PATIENCE, 1);
        while !is_settled(self) {
            if self.scene.model.now >= deadline {
                let devices = self.devices.iter().map(|device| device.is_settled(&self.scene));
                let (devices, broker): (Vec<_>, _) = (devices.collect(), self.host.describe());
                panic!("no progress without faults; clients settled: {devices:?}; {broker}");
            }
            let before = self.scene.model.tick;
            self.step(pause);
            pause = if self.scene.model.tick == before { (2 * pause).min(256) } else { 4 };
        }
    }

    fn step(&mut self, millis: u64) {
        let Self { scene, host, devices } = self;
        scene.model.now += millis;
        host.keep_time(scene);
        for device in devices {
            device.turn(scene, host);
        }
        host.turn(scene);
    }

    fn strike(&mut self) {
        let Self { scene, host, devices } = self;
        let victim = scene.dice.below(devices.len());
        let (device, name) = (&mut devices[victim], client_id(victim));
        match (scene.dice.below(24), device.link) {
            (0..4, _) => host.crash(scene),
            (4..9, _) => device.crash(scene),
            (9..13, Some(link)) => {
                trace!(scene, "FAULT link {link} is cut");
                scene.links[link].cut(true, true, &mut scene.dice);
                scene.model.tally.count(Seen::Cut);
            }
            (13..16, Some(link)) => {
                trace!(scene, "FAULT link {link} is half open");
                let (broker, client) =
                    scene.dice.pick(&[(false, false), (false, true), (false, true), (true, false)]);
                scene.links[link].cut(broker, client, &mut scene.dice);
                scene.model.tally.count(Seen::HalfOpen);
            }
            (16..19, Some(link)) => {
                let until = scene.model.now + scene.dice.millis(4000);
                trace!(scene, "FAULT a reader of link {link} stalls until {until}");
                let Link { up, down } = &mut scene.links[link];
                (if scene.dice.one_in(3) { up } else { down }).stalled_until = until;
                scene.model.tally.count(Seen::StalledReader);
            }
            (19, _) if scene.dice.one_in(2) => host.end_session(victim, scene),
            (19, _) if host.is_up() => {
                trace!(scene, "FAULT an intruder takes the id {name}, with a clean start");
                let connect = Connect::new(Version::V3_1_1, name).unwrap();
                let connect = Packet::Connect(Connect { clean_start: true, ..connect });
                let mut bytes = Vec::new();
                connect.encode_to(Version::V3_1_1, &mut bytes).unwrap();
                let link = scene.add_link(victim, Link::carrying(bytes));
                scene.model.on_intruder(link);
                host.accept(link, scene);
            }
            _ => device.change_mind(scene),
        }
    }
}
