//! What outlasts a connection.

use crate::host::*;

const QOS_2: &str = "34 07 00 01 74 00 01 00 78";
const QOS_2_AGAIN: &str = "3c 07 00 01 74 00 01 00 78";

/// A was sent at QoS 1, and B at QoS 2 awaits its PUBCOMP.
fn interrupted() -> (Session, [Ticket; 2]) {
    let mut host = Host::serving(V5);
    let tickets = [host.send(1, "A"), host.send(2, "B")];
    host.output();
    host.hears("50 02 00 02");
    (host.connection.into_session(), tickets)
}

#[test]
fn a_resumed_session_replays_from_the_right_step_in_the_new_clients_version() {
    let (mut session, [a, b]) = interrupted();
    let c = session.publish(Instant::ZERO, message(0, "C"), &[]).unwrap();
    assert_eq!(session.pending().map(|it| it.ticket).collect::<Vec<_>>(), [a, b, c]);
    let mut host = Host::resuming(session, V3_1_1);
    host.says("62 02 00 02  3a 06 00 01 74 00 01 41  30 04 00 01 74 43");
    host.hears("40 02 00 01  70 02 00 02");
    assert_eq!(host.outcomes(), [(c, SENT), (a, ACKNOWLEDGED), (b, ACKNOWLEDGED)]);
}

#[test]
fn mqtt_3_1_resumes_without_saying_so() {
    let mut host = Host::asked(Config::default(), V3_1);
    host.resume(interrupted().0).unwrap();
    host.admit();
    host.says("20 02 00 00  62 02 00 02  3a 06 00 01 74 00 01 41");
}

#[test]
fn a_session_comes_back_unless_a_login_without_clean_start_is_waiting() {
    let clean = Host::asked(Config::default(), &V5.replace("05 00", "05 02"));
    let mut resumed = Host::asked(Config::default(), V5);
    resumed.resume(interrupted().0).unwrap();
    for mut host in [clean, resumed, Host::after(Config::default(), ""), Host::serving(V5)] {
        assert_eq!(host.resume(interrupted().0).unwrap_err().pending().count(), 2);
    }
}

#[test]
fn replay_keeps_within_the_new_clients_limits() {
    let (mut session, _) = interrupted();
    let large = session.publish(Instant::ZERO, message(1, &"C".repeat(20)), &[]).unwrap();
    let mut host = Host::resuming(session, &v5_with("21 00 01  27 00 00 00 10"));
    host.says("62 02 00 02");
    assert_eq!(
        host.outcomes(),
        [(large, Err(FailureCause::Unsupported(ReasonCode::PacketTooLarge)))]
    );
    host.hears("70 02 00 02");
    host.says("3a 07 00 01 74 00 01 00 41");
}

#[test]
fn a_queued_message_expires_while_the_client_is_away() {
    let mut session = Host::serving(V5).connection.into_session();
    let command = message(1, "A").with_expiry(Duration::from_secs(10));
    let expired = session.publish(Instant::ZERO, command, &[]).unwrap();
    session.publish(Instant::from_secs(10), message(1, "B"), &[]).unwrap();
    assert_eq!(outcomes(session.poll_event()), [(expired, Err(FailureCause::Expired))]);
}

#[test]
fn ending_a_session_gives_every_open_ticket_its_outcome() {
    use FailureCause::{Abandoned, Unknown};
    let (mut session, [a, b]) = interrupted();
    let c = session.publish(Instant::ZERO, message(1, "C"), &[]).unwrap();
    assert_eq!(
        outcomes(session.end()),
        [(a, Err(Unknown)), (b, Err(Unknown)), (c, Err(Abandoned))]
    );
}

#[test]
fn a_qos_2_message_that_was_left_in_the_session_is_delivered_once() {
    let mut host = Host::serving(V5);
    host.hears(QOS_2);
    let mut session = host.connection.into_session();
    let Some(Event::Message(received)) = session.poll_event() else { panic!() };
    session.ack(received.receipt.unwrap(), ReasonCode::Success).unwrap();
    let mut host = Host::resuming(session, V5);
    host.hears(QOS_2_AGAIN);
    host.says("50 02 00 01");
    assert_eq!(host.events(), []);
}

#[test]
fn a_qos_2_receipt_can_be_used_on_the_next_connection_and_a_qos_1_receipt_cannot() {
    let mut host = Host::serving(V5);
    host.hears(QOS_2);
    let lasting = host.receipt();
    host.hears("32 07 00 01 74 00 02 00 78");
    let stale = host.receipt();
    let mut host = Host::resuming(host.connection.into_session(), V5);
    host.hears(QOS_2_AGAIN);
    assert_eq!(host.ack(stale, ReasonCode::Success), Err(AckError::Stale));
    host.ack(lasting, ReasonCode::Success).unwrap();
    host.says("50 02 00 01");
}

#[test]
fn a_refused_qos_2_message_is_decided_anew_if_an_older_client_repeats_it() {
    let (first, again) = ("34 06 00 01 74 00 01 78", "3c 06 00 01 74 00 01 78");
    for (connect, publish) in [(V3_1_1, first), (V5, QOS_2)] {
        let mut host = Host::serving(connect);
        host.hears(publish);
        let receipt = host.receipt();
        host.handle_close(Instant::ZERO);
        host.ack(receipt, ReasonCode::QuotaExceeded).unwrap();
        let mut host = Host::resuming(host.connection.into_session(), V3_1_1);
        host.hears(again);
        let receipt = host.receipt();
        host.ack(receipt, ReasonCode::Success).unwrap();
        host.says("50 02 00 01");
    }
}
