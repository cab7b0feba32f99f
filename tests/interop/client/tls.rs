//! TLS, with certificates that `openssl` makes for the test.

use std::path::Path;

use super::*;

/// Makes `NAME.pem` and `NAME.key` in `folder`.
fn certify(folder: &Path, name: &str, flags: &str) {
    let path = folder.join(name);
    let path = path.display();
    let request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2";
    let files = format!("-subj /CN={name} -out {path}.pem -keyout {path}.key");
    start("openssl", &format!("{request} {files} {flags}"), None).succeeds();
}

fn secured(folder: &Path, subject: &str) -> Mosquitto {
    let path = folder.display();
    certify(folder, "ca", "");
    let leaf = format!("-addext basicConstraints=CA:FALSE -addext subjectAltName={subject}");
    certify(folder, "server", &format!("-CA {path}/ca.pem -CAkey {path}/ca.key {leaf}"));
    mosquitto(&[&format!("certfile {path}/server.pem"), &format!("keyfile {path}/server.key")])
}

#[test]
fn small_and_large_messages_cross_tls() {
    let folder = tempfile::tempdir().unwrap();
    let broker = secured(folder.path(), "IP:127.0.0.1");
    let lines = numbered_lines(0..500) + &"x".repeat(3 << 20) + "\n";
    for (version, qos) in [("311", 0), ("311", 2), ("5", 0), ("5", 2)] {
        let (topic, path) = (format!("tls/{version}/{qos}"), folder.path().display());
        let flags = format!("-t {topic} -q {qos} -V {version} --cafile {path}/ca.pem");
        let mut subscriber = client(broker.address(), &format!("sub -C 501 {flags}"));
        await_subscription(&broker, &topic);
        client(broker.address(), &format!("pub -l {flags}")).write(&lines).succeeds();
        assert!(subscriber.succeeds() == lines, "{topic}");
    }
}

#[test]
fn a_certificate_from_another_issuer_or_for_another_name_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let broker = secured(folder.path(), "DNS:other.example");
    certify(folder.path(), "stranger", "");
    for (cafile, words) in [
        ("stranger.pem", "UnknownIssuer"),
        ("ca.pem", "not valid for name"),
        ("ca.key", "no PEM certificate"),
    ] {
        let flags = format!("pub -t a -m b --cafile {}/{cafile}", folder.path().display());
        client(broker.address(), &flags).fails_with(words);
    }
}
