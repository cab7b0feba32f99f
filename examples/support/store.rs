//! `--store PATH`: a machine's records in a redb file. The `broker` and `client` examples share it.

use std::error::Error;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use mqtt_machine::store::{Change, Record, Saved};
use redb::backends::{FileBackend, InMemoryBackend};
use redb::{
    Database, DatabaseError, ReadTransaction, ReadableDatabase, ReadableTable, StorageBackend,
    TableDefinition, WriteTransaction,
};

const ENTRIES: TableDefinition<&[u8], &[u8]> = TableDefinition::new("entries");
/// Nanoseconds since 1970.
const LAST_COMMIT: TableDefinition<(), u128> = TableDefinition::new("last commit");
const CACHE_BYTES: usize = 64 << 20;

type AnyResult<T> = Result<T, Box<dyn Error>>;

/// A store that no other process has open.
pub(crate) struct Store {
    /// Begin a read here to see tables of your own.
    pub(crate) database: Database,
    path: PathBuf,
}

impl Store {
    /// Opens or creates a store, and calls `restore` with what it holds and the time since its last
    /// commit. Nothing is written unless that succeeds, so a damaged, newer or foreign store stays
    /// as it is.
    pub(crate) fn open<M, E: Error + 'static>(
        path: &Path,
        restore: impl FnOnce(&Saved, Duration) -> Result<M, E>,
    ) -> io::Result<(Self, M)> {
        let open = || -> AnyResult<_> {
            let file = open_for_owner(path)?;
            let (saved, downtime) = match file.metadata()?.len() {
                0 => Default::default(),
                _ => read_untouched(path)?,
            };
            let machine = restore(&saved, downtime)?;
            let database = Database::builder()
                .set_cache_size(CACHE_BYTES)
                .create_with_backend(FileBackend::new(file))?;
            Ok((Self { database, path: path.into() }, machine))
        };
        open().map_err(|cause| failure("open", path, &*cause))
    }

    /// Stores `records` and what `also` writes, durably and all or nothing. Then report the last
    /// record's number to the machine. After an error, report nothing and end the program.
    pub(crate) fn commit(
        &self,
        records: &[Record],
        also: impl FnOnce(&WriteTransaction) -> Result<(), redb::Error>,
    ) -> io::Result<()> {
        let commit = || -> AnyResult<()> {
            let mut transaction = self.database.begin_write()?;
            // Otherwise damage to the last commit passes for a crash in it, and is silently undone.
            transaction.set_two_phase_commit(true);
            let mut entries = transaction.open_table(ENTRIES)?;
            for change in records.iter().flat_map(Record::changes) {
                match change {
                    Change::Put { key, value } => entries.insert(key, value)?,
                    Change::Delete { key } => entries.remove(key)?,
                };
            }
            drop(entries);
            transaction.open_table(LAST_COMMIT)?.insert((), wall_clock())?;
            also(&transaction)?;
            Ok(transaction.commit()?)
        };
        commit().map_err(|cause| failure("write", &self.path, &*cause))
    }
}

/// The file holds messages, so only its owner may read a new one.
fn open_for_owner(path: &Path) -> io::Result<File> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let file = options.read(true).write(true).create(true).truncate(false).open(path)?;
    // A new file's name survives a power cut only once its folder is synced.
    #[cfg(unix)]
    File::open(fs::canonicalize(path)?.with_file_name(""))?.sync_all()?;
    Ok(file)
}

fn read_untouched(path: &Path) -> AnyResult<(Saved, Duration)> {
    let mut builder = Database::builder();
    builder.set_cache_size(CACHE_BYTES).set_check_integrity_on_open(true);
    match builder.open_read_only(path) {
        // After a crash redb must write before it can read, so give it a copy.
        Err(DatabaseError::RepairAborted) => {
            let (bytes, copy) = (fs::read(path)?, InMemoryBackend::new());
            copy.set_len(bytes.len() as u64)?;
            copy.write(0, &bytes)?;
            drop(bytes);
            read(&builder.create_with_backend(copy)?.begin_read()?)
        }
        database => read(&database?.begin_read()?),
    }
}

fn read(transaction: &ReadTransaction) -> AnyResult<(Saved, Duration)> {
    if transaction.list_tables()?.next().is_none() {
        return Ok(Default::default());
    }
    let mut saved = Saved::new();
    for entry in transaction.open_table(ENTRIES)?.iter()? {
        let (key, value) = entry?;
        saved.insert(key.value(), value.value())?;
    }
    let last_commit = transaction.open_table(LAST_COMMIT)?.get(())?.map(|time| time.value());
    let downtime = wall_clock().saturating_sub(last_commit.ok_or("it has no commit time")?);
    Ok((saved, Duration::from_nanos(downtime.try_into()?)))
}

fn wall_clock() -> u128 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos()
}

fn failure(verb: &str, path: &Path, cause: &dyn Error) -> io::Error {
    io::Error::other(format!("cannot {verb} the store {}: {cause}", path.display()))
}
