//! The server side of one connection, tested through its public API on virtual time.

#[expect(unreachable_pub, reason = "the fuzz package exports it")]
#[path = "../support/drive/server.rs"]
mod drive;
#[path = "../support/hex.rs"]
mod hex;
#[expect(unreachable_pub, reason = "the fuzz package exports it")]
#[path = "../support/drive/input.rs"]
mod input;
#[path = "../support/messages.rs"]
mod messages;
#[path = "../support/noise.rs"]
mod noise;
#[expect(unreachable_pub, reason = "the fuzz package exports it")]
#[path = "../support/peer.rs"]
mod peer;
#[path = "../support/seeded.rs"]
mod seeded;

mod host;

mod closing;
mod delivery;
mod login;
mod sessions;
mod subscribing;
mod with_client;

#[test]
fn any_calls_and_input_give_valid_output_one_outcome_each_and_no_stall() {
    noise::on_noise(1500, drive::drive_server);
}
