//! The messages that a storing subscriber has received: a table of its own in the store.

use std::convert::Infallible;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use mqtt_machine::session::Received;
use redb::{ReadableDatabase, ReadableTable, TableDefinition, TableError, WriteTransaction};

use crate::Result;
use crate::print::Format;
use crate::store::Store;

/// Topics and payloads, numbered in order of arrival.
const MESSAGES: TableDefinition<u64, (&str, &[u8])> = TableDefinition::new("messages");

pub(crate) fn append(
    transaction: &WriteTransaction,
    batch: &[Received],
) -> Result<(), redb::Error> {
    if batch.is_empty() {
        return Ok(());
    }
    let mut table = transaction.open_table(MESSAGES)?;
    let next = table.last()?.map_or(0, |(number, _)| number.value() + 1);
    for (number, Received { message, .. }) in (next..).zip(batch) {
        table.insert(number, (message.topic().as_str(), message.payload()))?;
    }
    Ok(())
}

pub(crate) fn print(path: &Path, format: Format) -> Result<()> {
    if !path.try_exists()? {
        return Err(format!("there is no store at {}", path.display()).into());
    }
    let (store, ()) = Store::open(path, |_, _| Ok::<_, Infallible>(()))?;
    let table = match store.database.begin_read()?.open_table(MESSAGES) {
        Err(TableError::TableDoesNotExist(_)) => return Ok(()),
        table => table?,
    };
    let mut stdout = BufWriter::new(io::stdout());
    for entry in table.iter()? {
        let ((_, message), mut line) = (entry?, Vec::new());
        let (topic, payload) = message.value();
        format.line(topic, payload, &mut line);
        stdout.write_all(&line)?;
    }
    Ok(stdout.flush()?)
}
