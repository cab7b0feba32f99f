//! A storing client is killed ten times in the middle of QoS 2 traffic.

use std::net::{Ipv4Addr, TcpListener};
use std::thread::sleep;
use std::time::Duration;

use tempfile::{TempDir, tempdir};

use super::*;

const KILLS: usize = 10;
const LINES_PER_LIFE: usize = 400;

fn store_flag(folder: &TempDir) -> String {
    format!("--store {}", folder.path().join("store").display())
}

fn lines_of_life(life: usize) -> Range<usize> {
    life * LINES_PER_LIFE..(life + 1) * LINES_PER_LIFE
}

/// Feeds `publisher` a life's lines, a few at a time, and returns soon after `subscriber` has
/// printed a random one of the early ones.
fn stir(life: usize, publisher: &mut Process, subscriber: &Process, random: &mut fastrand::Rng) {
    let lines = lines_of_life(life);
    let awaited = lines.start + random.usize(..LINES_PER_LIFE / 2);
    let mut next = lines.start;
    wait_until("traffic", || {
        let end = lines.end.min(next + random.usize(..100));
        publisher.write(numbered_lines(next..end));
        next = end;
        subscriber.has_printed(&awaited.to_string())
    });
    publisher.write(numbered_lines(next..lines.end));
    // Or every kill would fall at the same point of the commit that follows printing.
    sleep(Duration::from_micros(random.u64(..30_000)));
}

fn kill_a_publisher(version: &str, seed: u64) {
    let (broker, folder) = (mosquitto(&[]), tempdir().unwrap());
    let witness = mosquitto_sub(broker.address(), "-t crash -q 2");
    await_subscription(&broker, "crash");
    let command = format!("pub -t crash -q 2 -i gateway -V {version} {}", store_flag(&folder));
    let mut random = fastrand::Rng::with_seed(seed);

    let (mut stored, mut kills_with_a_backlog) = (Vec::new(), 0);
    for life in 0..KILLS {
        let mut publisher = client(broker.address(), &format!("{command} -l -v"));
        stir(life, &mut publisher, &witness, &mut random);
        publisher.crash();
        let count: usize = publisher.stdout().lines().last().unwrap().parse().unwrap();
        let last = lines_of_life(life).start + count - 1;
        kills_with_a_backlog += usize::from(!witness.has_printed(&last.to_string()));
        stored.push(count);
    }
    client(broker.address(), &format!("{command} -m end")).succeeds();
    witness.await_line("end");

    // A kill between a commit and its report leaves more stored than was said.
    let output = witness.stdout();
    let mut expected = String::new();
    for (life, stored) in stored.into_iter().enumerate() {
        let lines = lines_of_life(life);
        let arrived = output.lines().filter(|it| it.parse().is_ok_and(|n| lines.contains(&n)));
        expected += &numbered_lines(lines.start..lines.start + stored.max(arrived.count()));
    }
    assert_same_lines(&output, &(expected + "end\n"));
    assert!(kills_with_a_backlog > 0);
}

fn kill_a_subscriber(version: &str, seed: u64) {
    let (broker, folder) = (mosquitto(&[]), tempdir().unwrap());
    let command = format!("sub -t crash -q 2 -i ledger -V {version} {}", store_flag(&folder));
    let mut publisher = client(broker.address(), "pub -t crash -q 2 -l");
    let mut random = fastrand::Rng::with_seed(seed);

    for life in 0..KILLS {
        let mut subscriber = client(broker.address(), &command);
        await_subscription(&broker, "crash");
        stir(life, &mut publisher, &subscriber, &mut random);
        subscriber.crash();
    }
    // A message is committed before a later one that was published afterwards is printed.
    let mut subscriber = client(broker.address(), &command);
    for line in ["end", "later"] {
        publisher.write(format!("{line}\n"));
        subscriber.await_line(line);
    }
    subscriber.crash();

    let committed =
        start(example::binary("client"), &format!("stored {}", store_flag(&folder)), None)
            .succeeds();
    let expected = numbered_lines(0..KILLS * LINES_PER_LIFE) + "end\n";
    assert_same_lines(committed.trim_end_matches("later\n"), &expected);
}

#[test]
fn a_killed_publisher_loses_and_repeats_nothing_in_3_1_1() {
    kill_a_publisher("311", 1);
}

#[test]
fn a_killed_publisher_loses_and_repeats_nothing_in_5_0() {
    kill_a_publisher("5", 2);
}

#[test]
fn a_killed_subscriber_commits_each_message_once_in_3_1_1() {
    kill_a_subscriber("311", 3);
}

#[test]
fn a_killed_subscriber_commits_each_message_once_in_5_0() {
    kill_a_subscriber("5", 4);
}

#[test]
fn what_was_stored_with_no_server_goes_out_in_a_later_run() {
    let (broker, folder) = (mosquitto(&[]), tempdir().unwrap());
    let command = format!("pub -t late -q 1 -i gateway {}", store_flag(&folder));
    let silent = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
    let mut publisher = client(silent.local_addr().unwrap(), &format!("{command} -l -v"));
    publisher.write("a\nb\n").await_line("2");
    publisher.crash();

    let mut witness = mosquitto_sub(broker.address(), "-t late -q 1 -C 2");
    await_subscription(&broker, "late");
    client(broker.address(), &command).succeeds();
    assert_eq!(witness.succeeds(), "a\nb\n");
}
