//! The client machine, tested through its public API on virtual time.

#[expect(unreachable_pub, reason = "the fuzz package exports it")]
#[path = "../support/drive/client.rs"]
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

mod story;

mod aliases;
mod authentication;
mod closing;
mod connecting;
mod durability;
mod keep_alive;
mod limits;
mod publishing;
mod receiving;
mod resuming;
mod subscribing;

#[test]
fn any_calls_and_input_give_valid_output_one_outcome_each_and_no_stall() {
    noise::on_noise(800, drive::drive_client);
}
