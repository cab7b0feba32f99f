//! Everyday use, with mosquitto's own tools at the other end.

use std::io::{self, BufRead, BufReader};

use super::*;

#[test]
fn messages_go_both_ways_at_each_qos_in_each_version() {
    let broker = mosquitto(&[]);
    for (version, qos) in ["31", "311", "5"].into_iter().flat_map(|it| [0, 1, 2].map(|q| (it, q))) {
        let topic = format!("both/{version}/{qos}");
        let flags = format!("-t {topic} -q {qos} -V mqttv{version}");

        client(broker.address(), &format!("pub {flags} -r -m -40")).succeeds();
        let mut theirs = mosquitto_sub(broker.address(), &format!("{flags} -C 1 -F %q,%p"));
        assert_eq!(theirs.succeeds(), format!("{qos},-40\n"));

        mosquitto_pub(broker.address(), &format!("{flags} -r -m 21")).succeeds();
        let flags = format!("{flags} -t unused -v -C 1");
        assert_eq!(client(broker.address(), &format!("sub {flags}")).succeeds(), topic + " 21\n");
    }
}

#[test]
fn lines_go_out_as_they_come_whatever_their_ending_and_encoding() {
    let broker = mosquitto(&[]);
    let mut ours = client(broker.address(), "sub -t lines/# -C 5");
    let mut theirs = mosquitto_sub(broker.address(), "-t lines/a -C 5 -F %l:%x");
    await_subscription(&broker, "lines/#");
    await_subscription(&broker, "lines/a");

    let mut publisher = client(broker.address(), "pub -t lines/a -l");
    publisher.write("a\r\n");
    theirs.await_line("1:61");
    publisher.write(b"\n\xff\x00\x1b\nb\rc\nd").succeeds();
    assert_eq!(theirs.succeeds(), "1:61\n0:\n3:ff001b\n3:620d63\n1:64\n");
    ours.succeeds();
    assert_eq!(ours.stdout_bytes(), b"a\n\n\xff\x00\x1b\nb\rc\nd\n");
}

#[test]
fn a_lasting_session_keeps_what_was_not_printed() {
    for version in VERSIONS {
        let broker = mosquitto(&[]);
        let command = format!("sub -t kept -q 1 -c -i reader -V {version}");
        let closed = Some(io::pipe().unwrap().1.into());
        let mut unread = tool(example::binary("client"), broker.address(), &command, closed);
        await_subscription(&broker, "kept");
        client(broker.address(), "pub -t kept -q 1 -l").write("a\nb\nc\n").succeeds();
        unread.succeeds();
        assert_eq!(unread.stderr(), "");

        assert_eq!(client(broker.address(), &format!("{command} -C 1")).succeeds(), "a\n");
        assert_eq!(client(broker.address(), &format!("{command} -C 2")).succeeds(), "b\nc\n");
    }
}

#[test]
fn pings_go_on_while_the_output_is_not_read() {
    let broker = mosquitto(&[]);
    let (reader, writer) = io::pipe().unwrap();
    let arguments = "sub -t slow -k 3 -C 1 -d";
    let line = "x".repeat(1 << 20) + "\n";
    client(broker.address(), "pub -t slow -l -r -q 1").write(&line).succeeds();
    let mut slow =
        tool(example::binary("client"), broker.address(), arguments, Some(writer.into()));
    let has_pinged = |log: &str| log.contains("< PINGRESP");
    wait_until("a ping", || slow.stderr().split("< PUBLISH").skip(1).any(has_pinged));
    assert!(BufReader::new(reader).lines().next().unwrap().unwrap() + "\n" == line);
    slow.succeeds();
}

#[test]
fn the_will_goes_out_after_a_kill_and_not_after_an_exit() {
    for version in VERSIONS {
        let broker = mosquitto(&[]);
        let will = format!("-V {version} --will-topic will --will-retain --will-payload");
        let mut live = mosquitto_sub(broker.address(), "-t will -C 1");
        await_subscription(&broker, "will");

        client(broker.address(), &format!("pub -t a -m b {will} left")).succeeds();
        let mut doomed = client(broker.address(), &format!("sub -t doomed {will} killed"));
        await_subscription(&broker, "doomed");
        doomed.crash();
        assert_eq!(live.succeeds(), "killed\n");
        assert_eq!(client(broker.address(), "sub -t will -C 1").succeeds(), "killed\n");
    }
}

#[test]
fn debug_output_shows_the_flags_at_work_and_no_password() {
    let broker = mosquitto(&[]);
    let options = "--no-local --retain-as-published --retain-handling never";
    let flags = format!("sub -t d -q 2 -V 5 -i me -x 90 -k 30 -u ann -P hunter2 -d -C 1 {options}");
    client(broker.address(), "pub -t d -q 1 -m old -r").succeeds();
    let mut subscriber = client(broker.address(), &flags);
    await_subscription(&broker, "d");
    client(broker.address(), "pub -t d -m new -r").succeeds();
    assert_eq!(subscriber.succeeds(), "new\n");

    let log = subscriber.stderr();
    for words in [
        r#"client="me" keep-alive=30 clean user="ann" password=<hidden>"#,
        "SessionExpiry(90)",
        "qos=2 no-local retain-as-published retain-handling=2",
        r#"qos=0 retain payload=3B"#,
        "> DISCONNECT",
    ] {
        assert!(log.contains(words), "no {words:?}");
    }
    assert!(!log.contains("hunter2"));
}
