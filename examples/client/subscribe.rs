//! `sub`: prints messages, and acknowledges each only once it is printed and stored.

use std::num::NonZeroUsize;

use mqtt_machine::ReasonCode;
use mqtt_machine::client::Event;
use mqtt_machine::packet::Subscription;
use tokio::io::AsyncWriteExt;

use crate::Result;
use crate::flags::Subscribe;
use crate::print::Format;
use crate::session::Session;

pub(crate) async fn run(session: &mut Session, flags: &Subscribe) -> Result<()> {
    let mut subscriptions = Vec::new();
    for filter in &flags.topics {
        let subscription = Subscription::new(filter, flags.options())
            .map_err(|error| format!("-t {filter:?}: {error}"))?;
        // Asking again for one that the store has would bring its retained messages again.
        if !session.client.subscriptions().any(|granted| granted == subscription) {
            subscriptions.push(subscription);
        }
    }
    if !subscriptions.is_empty() {
        session.client.subscribe(&subscriptions)?;
    }

    let (format, mut stdout) = (Format::for_stdout(flags.verbose), tokio::io::stdout());
    let mut left = flags.count.map_or(usize::MAX, NonZeroUsize::get);
    while left > 0 {
        // What came before an error is still printed.
        let mut batch = Vec::new();
        let mut take_batch = || -> Result<()> {
            while batch.len() < left
                && let Some(event) = session.poll_event()?
            {
                match event {
                    Event::Message(received) => batch.push(received),
                    event => check_granted(event, &subscriptions)?,
                }
            }
            Ok(())
        };
        let taken = take_batch();
        if batch.is_empty() {
            taken?;
            session.wait().await?;
            continue;
        }

        let mut text = Vec::new();
        for received in &batch {
            format.line(received.message.topic().as_str(), received.message.payload(), &mut text);
        }
        let print = async {
            stdout.write_all(&text).await?;
            stdout.flush().await
        };
        session.during(print).await??;

        for receipt in batch.iter().filter_map(|received| received.receipt) {
            // A receipt is stale if its connection has ended, and then the message comes again.
            let _ = session.client.ack(receipt, ReasonCode::Success);
        }
        // The acknowledgements wait for a record, which is stored together with their messages.
        // So a crash leaves both or neither, and at QoS 2 each message is stored exactly once.
        session.commit(&batch)?;
        left -= batch.len();
        taken?;
    }
    Ok(())
}

fn check_granted(event: Event, asked: &[Subscription<'_>]) -> Result<()> {
    let refusal = match event {
        Event::Subscribed { results, .. } => (asked.iter().zip(results))
            .find_map(|(asked, result)| Some((asked.filter.as_str().to_owned(), result.err()?))),
        Event::Resubscribed { filter, result: Err(cause) } => Some((filter, cause)),
        _ => None,
    };
    refusal.map_or(Ok(()), |(filter, cause)| {
        Err(format!("cannot subscribe to {filter:?}: {cause}").into())
    })
}
