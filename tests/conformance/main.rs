//! The conformance pages, and the rules that no other test would catch a breach of.

#[path = "../support/hex.rs"]
mod hex;
#[allow(dead_code, reason = "it is shared, and only a part is needed")]
#[path = "../support/messages.rs"]
mod messages;

#[allow(dead_code, unused_imports, reason = "it is shared, and only a part is needed")]
#[path = "../broker/harness/mod.rs"]
mod harness;
#[allow(dead_code, unused_imports, reason = "it is shared, and only a part is needed")]
#[path = "../server/host.rs"]
mod host;
#[allow(dead_code, unused_imports, reason = "it is shared, and only a part is needed")]
#[path = "../client/story.rs"]
mod story;

mod broker;
mod client;
mod pages;
mod server;
