//! What ends the program, and what it then says.

use std::fs;
use std::io::{Read, Write};
use std::net::{Ipv4Addr, TcpListener};

use super::*;

/// Runs the example against a server that answers each of its packets with the next of `answers`.
fn against_script(arguments: &str, answers: &[&[u8]], words: &str) {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
    let mut process = client(listener.local_addr().unwrap(), arguments);
    let answers: Vec<_> = answers.iter().map(|it| it.to_vec()).collect();
    std::thread::spawn(move || {
        let (mut stream, _) = listener.accept().unwrap();
        for answer in answers {
            let mut header = [0; 2];
            stream.read_exact(&mut header).unwrap();
            stream.read_exact(&mut vec![0; header[1].into()]).unwrap();
            stream.write_all(&answer).unwrap();
        }
    });
    process.fails_with(words);
    assert_eq!(process.stderr().lines().count(), 1, "it tried again");
}

#[test]
fn a_refused_login_is_not_tried_again() {
    let broker = mosquitto(&["allow_anonymous false"]);
    for version in VERSIONS {
        let mut subscriber = client(broker.address(), &format!("sub -t a -V {version}"));
        subscriber.fails_with("refused the connection: not authorized");
        assert_eq!(subscriber.stderr().lines().count(), 1);
    }
}

#[test]
fn a_refused_publication_fails_with_the_reason() {
    let rules = tempfile::NamedTempFile::new().unwrap();
    fs::write(&rules, "topic readwrite open\n").unwrap();
    let acl = format!("acl_file {}", rules.path().display());
    let broker = mosquitto(&[&acl, "retain_available false"]);
    for (flags, words) in [
        ("-t shut -q 1", "refused: not authorized"),
        ("-t shut -q 2", "refused: not authorized"),
        ("-t open -r", "retain not supported"),
        ("-t open/#", "cannot contain + or #"),
    ] {
        client(broker.address(), &format!("pub -V 5 -m x {flags}")).fails_with(words);
    }
}

#[test]
fn a_refused_subscription_fails_with_its_filter_and_reason() {
    let v3: [&[u8]; 2] = [b"\x20\x02\0\0", b"\x90\x04\0\x01\0\x80"];
    against_script("sub -t a -t b", &v3, r#"cannot subscribe to "b": refused"#);
    let v5: [&[u8]; 2] = [b"\x20\x03\0\0\0", b"\x90\x04\0\x01\0\x87"];
    against_script("sub -t a -V 5 -i me", &v5, r#""a": refused: not authorized"#);
}

#[test]
fn an_announced_takeover_ends_it_and_the_servers_words_are_escaped() {
    let answers: [&[u8]; 2] = [b"\x20\x03\0\0\0", b"\xe0\x07\x8e\x05\x1f\0\x02\x1bc"];
    against_script("sub -t a -V 5 -i me", &answers, r#"session taken over (0x8E): "\u{1b}c""#);
}

#[test]
fn of_two_clients_with_one_id_one_gives_way_though_3_1_1_does_not_say_why() {
    let broker = mosquitto(&[]);
    let mut twins = [(); 2].map(|()| client(broker.address(), "sub -t a -i twin"));
    wait_until("one to end", || twins.iter_mut().any(Process::has_ended));
    let loser = usize::from(twins[1].has_ended());
    twins[loser].fails_with("another client may have this id");
}

#[test]
fn flags_that_do_not_fit_are_named() {
    let broker = mosquitto(&[]);
    for (arguments, words) in [
        ("sub -t a -x 5", "-x needs -V 5"),
        ("sub -t a -V 5 -x -1", "needs -i"),
        ("sub -t a/#/b", r#"-t "a/#/b""#),
        ("sub -t a --no-local", "3.1.1"),
        ("sub -t a -P secret", "user name"),
    ] {
        client(broker.address(), arguments).fails_with(words);
    }
}
