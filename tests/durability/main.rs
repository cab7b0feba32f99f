//! What a durable broker keeps, what waits for its records, and how stores are read.

mod fixture;
mod reading;
#[path = "../support/drive/records.rs"]
mod records;
mod restoring;
mod site;
mod size;
mod waiting;
