//! Stores that are cut, damaged, newer or another machine's.

use mqtt_machine::broker::AllowEveryone;
use mqtt_machine::session::RestoreError;
use mqtt_machine::store::{Change, FORMAT_VERSION, Record, Saved, StoreError};
use mqtt_machine::{Broker, Client, Instant, Seed, Version, client};

use crate::fixture::{BROKER, CLIENT};
use crate::records;
use crate::site::{config, secs};

fn records_of(mut log: &[u8]) -> Vec<Record> {
    std::iter::from_fn(|| Record::read(&mut log).unwrap()).collect()
}

fn saved(log: &[u8]) -> Saved {
    Saved::from_log(log).unwrap().0
}

/// The keys and values that a key-value store would hold.
fn entries(log: &[u8]) -> Vec<(Vec<u8>, Vec<u8>)> {
    let mut table = std::collections::BTreeMap::new();
    for record in records_of(log) {
        record.changes().for_each(|change| match change {
            Change::Put { key, value } => drop(table.insert(key.to_vec(), value.to_vec())),
            Change::Delete { key } => drop(table.remove(key)),
        });
    }
    table.into_iter().collect()
}

fn from_entries<'a>(entries: impl Iterator<Item = &'a (Vec<u8>, Vec<u8>)>) -> Saved {
    let mut saved = Saved::new();
    entries.for_each(|(key, value)| saved.insert(key, value).unwrap());
    saved
}

fn broker_error(saved: &Saved) -> Option<RestoreError> {
    let seed = Seed::new([0; 16]);
    Broker::restore(config(), AllowEveryone, seed, saved, Instant::ZERO, secs(0)).err()
}

fn client_error(client_id: &str, saved: &Saved) -> Option<RestoreError> {
    let config = client::Config::new(Version::V5, client_id);
    Client::restore(config, saved, Instant::ZERO, secs(0)).err()
}

#[test]
fn every_prefix_of_the_records_restores_and_runs() {
    for log in [BROKER, CLIENT] {
        let mut saved = Saved::new();
        for record in records_of(log) {
            saved.apply(&record).unwrap();
            assert_eq!(records::drive(&saved), [log == BROKER, log == CLIENT]);
        }
    }
}

#[test]
fn a_log_cut_at_any_byte_gives_its_whole_records() {
    let mut ends = vec![0];
    records_of(CLIENT).iter().for_each(|it| ends.push(ends[ends.len() - 1] + it.as_bytes().len()));
    for cut in 0..=CLIENT.len() {
        let whole = *ends.iter().rfind(|&&end| end <= cut).unwrap();
        assert_eq!(Saved::from_log(&CLIENT[..cut]), Ok((saved(&CLIENT[..whole]), whole)));
    }
}

#[test]
fn a_log_a_table_and_a_snapshot_give_the_same_state() {
    for log in [BROKER, CLIENT] {
        assert_eq!(from_entries(entries(log).iter().rev()), saved(log));
        let records = records_of(log);
        let (early, late) = records.split_at(records.len() / 2);
        let bytes =
            |records: &[Record]| records.iter().map(Record::as_bytes).collect::<Vec<_>>().concat();
        let compacted = [saved(&bytes(early)).snapshot().as_bytes(), &bytes(late)].concat();
        assert_eq!(saved(&compacted), saved(log));
    }
}

#[test]
fn any_damaged_byte_of_a_record_is_reported() {
    for record in [BROKER, CLIENT].into_iter().flat_map(records_of) {
        for at in 0..record.as_bytes().len() {
            let mut bytes = record.as_bytes().to_vec();
            bytes[at] ^= 1 << (at % 8);
            let mut log = &bytes[..];
            let error = Record::read(&mut log).unwrap_err();
            assert!(error.to_string().starts_with("the store is damaged: "), "{at}: {error}");
            assert_eq!(log.len(), bytes.len());
        }
    }
}

#[test]
fn any_damaged_byte_of_an_entry_is_reported() {
    for (key, value) in [BROKER, CLIENT].into_iter().flat_map(entries) {
        for at in 0..key.len() + value.len() {
            let (mut bytes, mut saved) = ([&key[..], &value].concat(), Saved::new());
            bytes[at] ^= 1 << (at % 8);
            let result = saved.insert(&bytes[..key.len()], &bytes[key.len()..]);
            assert_eq!(result, Err(StoreError::Damaged("a checksum does not match")));
            assert!(saved.is_empty());
        }
        for len in 0..value.len() {
            assert!(matches!(
                Saved::new().insert(&key, &value[..len]),
                Err(StoreError::Damaged(_))
            ));
        }
    }
}

#[test]
fn a_missing_or_repeated_record_is_reported() {
    let records = records_of(BROKER);
    for (second, found) in [(0, 1), (2, 3)] {
        let log = [records[0].as_bytes(), records[second].as_bytes()].concat();
        assert_eq!(Saved::from_log(&log), Err(StoreError::OutOfSequence { expected: 2, found }));
    }
}

#[test]
fn a_table_that_lacks_an_entry_that_others_need_is_reported() {
    let (entries, dangling) = (entries(BROKER), "an entry refers to one that is missing");
    for (kind, words) in [(0, "its clock entry is missing"), (1, dangling), (3, dangling)] {
        let saved = from_entries(entries.iter().filter(|(key, _)| key[0] != kind));
        assert_eq!(broker_error(&saved), Some(StoreError::Damaged(words).into()));
    }
}

#[test]
fn a_newer_format_is_named() {
    let newer = FORMAT_VERSION + 1;
    let mut log = BROKER.to_vec();
    log[0] = newer;
    let checksum = crc32fast::hash(&log[..18]);
    log[18..22].copy_from_slice(&checksum.to_be_bytes());
    let error = Saved::from_log(&log).unwrap_err();
    assert_eq!(error, StoreError::NewerFormat(newer));
    assert!(error.to_string().starts_with(&format!("the store has format version {newer},")));

    let key = b"a key of a later shape";
    assert_eq!(Saved::new().insert(key, &records::value(key, newer, b"")), Err(error));
}

#[test]
fn another_machines_store_is_refused() {
    let words = |error: Option<RestoreError>| error.unwrap().to_string();
    assert_eq!(words(broker_error(&saved(CLIENT))), "the store belongs to a client");
    assert_eq!(words(client_error("c", &saved(BROKER))), "the store belongs to a broker");
    assert_eq!(words(client_error("c", &saved(CLIENT))), "the store belongs to another client id");
    assert!(matches!(Saved::from_log(&[b'x'; 64]), Err(StoreError::Damaged(_))));
}

/// A store in the form that [`records::run`] reads.
fn as_input(log: &[u8]) -> Vec<u8> {
    let entries = entries(log).into_iter().map(|(key, value)| {
        let body = &value[2..value.len() - 4];
        [&[key[0], key[8], key[10], body.len() as u8], body].concat()
    });
    entries.flatten().collect()
}

#[test]
fn nonsense_under_valid_checksums_is_refused_or_runs() {
    let (mut dice, mut restored) = (fastrand::Rng::with_seed(1883), 0);
    for sound in [BROKER, CLIENT].map(as_input) {
        assert!(records::run(&sound).contains(&true));
        for _ in 0..1000 {
            let mut input = sound.clone();
            for _ in 0..dice.usize(1..=3) {
                let byte = &mut input[dice.usize(..sound.len())];
                *byte = [0, 1, 0xff, byte.wrapping_add(1), dice.u8(..32)][dice.usize(..5)];
            }
            restored += usize::from(records::run(&input).contains(&true));
        }
    }
    assert!((200..1800).contains(&restored), "{restored} of 2,000 were restored");
}
