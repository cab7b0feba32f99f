//! `pub`: publishes its input, and ends once every message has its outcome.

use std::collections::VecDeque;
use std::io::{self, BufRead, Read, Write};
use std::thread;

use mqtt_machine::client::Event;
use mqtt_machine::packet::MAX_PACKET_SIZE;
use mqtt_machine::session::{Failure, FailureCause, PublishError};
use mqtt_machine::{Instant, Message, QoS};
use tokio::sync::mpsc::{self, Receiver};

use crate::Result;
use crate::flags::Publish;
use crate::session::Session;
use crate::trace::note;

/// The most lines to read ahead, and so to store with one sync.
const BATCH: usize = 1024;

pub(crate) async fn run(session: &mut Session, flags: &Publish) -> Result<()> {
    if flags.common.store.is_some() && flags.common.qos == QoS::AtMostOnce {
        return Err("--store needs -q 1 or -q 2".into());
    }
    let message = |payload: &[u8]| {
        let message = Message::new(&flags.topic, payload);
        message.map(|it| it.with_qos(flags.common.qos).with_retain(flags.retain))
    };
    message(b"").map_err(|error| format!("-t: {error}"))?;
    let first = flags.message.as_ref().map(|text| message(text.as_encoded_bytes())).transpose()?;
    let mut waiting = VecDeque::from_iter(first);
    let mut input = flags.stdin_line.then(read_lines);
    let (mut accepted, mut reported) = (0, 0);
    let mut result = Ok(());

    loop {
        while let Some(message) = waiting.pop_front() {
            match session.client.publish(Instant::now(), message) {
                Ok(_) => accepted += 1,
                Err(PublishError::Full(message)) => {
                    waiting.push_front(message);
                    break;
                }
                // The input ends here, and what came before is still delivered.
                Err(error) => (input, waiting, result) = (None, [].into(), Err(error.into())),
            }
        }

        if let Some(event) = session.poll_event()? {
            let Event::Published { outcome: Err(failure), .. } = event else { continue };
            match failure {
                // At least once allows a repeat. Exactly once does not, so that is only reported.
                Failure { cause: FailureCause::Unknown, message: Some(message), .. }
                    if message.qos() == QoS::AtLeastOnce && flags.common.store.is_none() =>
                {
                    waiting.push_back(message);
                }
                Failure { cause: FailureCause::Unknown, .. } => {
                    note(format_args!("a message's fate is {failure}"));
                    result = result.and(Err("some messages may not have arrived".into()));
                }
                _ => {
                    session.commit(&[])?; // or the next run would report it again
                    return Err(format!("cannot publish: {failure}").into());
                }
            }
            continue;
        }

        if flags.verbose && reported < accepted {
            writeln!(io::stdout(), "{accepted}")?;
            reported = accepted;
        }
        if input.is_none() && waiting.is_empty() && session.client.pending().next().is_none() {
            return result;
        }

        let mut lines = Vec::new();
        let read = async { Some(input.as_mut()?.recv_many(&mut lines, BATCH).await) };
        tokio::select! {
            // While the client's queue is full no more is read, which holds the writer back.
            Some(count) = read, if waiting.is_empty() => input = input.filter(|_| count > 0),
            waited = session.wait() => waited?,
        }
        for line in lines {
            match line {
                Ok(line) => waiting.push_back(message(&line)?),
                Err(error) => result = Err(format!("cannot read the input: {error}").into()),
            }
        }
    }
}

/// The lines of the standard input, up to the first error. Reading blocks, so it has a thread.
fn read_lines() -> Receiver<io::Result<Vec<u8>>> {
    let (sender, receiver) = mpsc::channel(BATCH);
    thread::spawn(move || {
        let mut stdin = io::stdin().lock();
        while let Some(line) = read_line(&mut stdin).transpose() {
            let is_last = line.is_err();
            if sender.blocking_send(line).is_err() || is_last {
                break;
            }
        }
    });
    receiver
}

fn read_line(input: &mut impl BufRead) -> io::Result<Option<Vec<u8>>> {
    let (mut input, mut line) = (input.take(MAX_PACKET_SIZE.into()), Vec::new());
    if input.read_until(b'\n', &mut line)? == 0 {
        return Ok(None);
    }
    if input.limit() == 0 {
        return Err(io::Error::other("a line is too long for MQTT"));
    }
    if line.pop_if(|last| *last == b'\n').is_some() {
        line.pop_if(|last| *last == b'\r');
    }
    Ok(Some(line))
}
