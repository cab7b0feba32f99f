use std::io::{self, Write};

use serde_json::{Value, json};

use crate::run;

const V4: &str = "--protocol 3.1.1";
const V5: &str = "--protocol 5.0";
const PUBLISH: &str = "30 07 00 03 61 2F 62 6F 6B";
/// Client `c`, user `u`, password `ZZZZZZ`.
const LOGIN: &str = "10 18 0004 4D515454 04 C2 003C 0001 63 0001 75 0006 5A5A5A5A5A5A";
/// Method `m`, data `ZZZZZZ`.
const AUTH: &str = "F0 0F 18 0D 15 0001 6D 16 0006 5A5A5A5A5A5A";

/// The exit code, and standard output followed by standard error.
fn inspect(options: &str, input: impl AsRef<[u8]>) -> (u8, String) {
    let (mut out, mut err) = (Vec::new(), Vec::new());
    let arguments = ["inspect"].into_iter().chain(options.split_whitespace());
    let code = run(arguments, input.as_ref(), &mut out, &mut err);
    (code, String::from_utf8([out, err].concat()).unwrap())
}

#[track_caller]
fn says(options: &str, input: &str, code: u8, words: &str) {
    let (found, output) = inspect(options, input);
    assert!(found == code && output.contains(words), "exit {found}:\n{output}");
}

fn objects(options: &str, input: &str) -> Vec<Value> {
    let (_, output) = inspect(&format!("--json {options}"), input);
    output.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn explains_each_field() {
    let table = r#"offset  bytes                    meaning

     0  30                       PUBLISH, QoS 0
     1  07                       remaining length: 7
     2  00 03                    topic length: 3
     4  61 2F 62                 topic: "a/b"
     7  6F 6B                    payload: "ok"
"#;
    assert_eq!(inspect(V4, PUBLISH), (0, table.into()));
}

#[test]
fn spells_out_flags() {
    says("", LOGIN, 0, "connect flags: user name, password, clean start");
    says(V4, "3B 05 0001 61 0001", 0, "PUBLISH, QoS 1, DUP, retain");
    let options = "maximum QoS 1, no local, retain as published, retain handling 2";
    says(V5, "82 07 0001 00 0001 61 2D", 0, options);
}

#[test]
fn points_at_the_byte_at_fault_counting_from_the_start_of_the_input() {
    let input = "C0 00 30 06 0003 612B62 78";
    says(V4, input, 1, "     6  61 2B 62 78              not read: \"a+bx\"\n           ^^\n");
    says(V4, input, 1, "error at byte 7: PUBLISH topic: a topic name cannot contain + or #");
}

#[test]
fn finds_a_two_byte_remaining_length() {
    for header in ["30 00 07", "30 07 00"] {
        says(V4, &format!("{header} 0003 612F62 6F6B"), 1, "fixed two-byte field");
    }
    says(V4, &format!("30 01 41 0001 61 {}", "78".repeat(318)), 1, "write 321 as C1 02");
    says(V4, "C0 00 00", 1, "in the packet before, the remaining length");
    says(V4, "30 87 00 0003 612F62 6F6B", 0, "padded as if of fixed width");
    says(V5, "30 88 00 0003 612F62 00 6F6B", 1, "write 8 as 08");
}

#[test]
fn finds_a_length_counted_in_characters() {
    let hint = "4 characters take 5 bytes";
    says(V4, "30 09 0004 636166C3A9 6F6B", 1, hint);
    says(V4, "82 0A 0001 0004 C3A9746174 00", 1, hint);
    says("", "10 11 0004 4D515454 04 02 003C 0004 C3A9746174", 1, hint);
    says(V4, "30 08 0004 C3A9746174 6F6B", 1, hint);
    says(V4, "30 09 0004 C3A9746174 6F6B", 0, "\"éta\" (3 characters in 4 bytes)");
}

#[test]
fn finds_a_missing_packet_id() {
    says(V4, "32 09 0003 612F62 32312E35", 0, "if \"21\" is payload, the packet id is missing");
    says(V4, "32 05 0003 612F62", 1, "the packet id may be missing");
    says(V5, "34 0A 0003 612F62 00 32312E35", 1, "the packet id may be missing");
}

#[test]
fn finds_wrong_reserved_flags() {
    says(V4, "80 06 0001 0001 61 00", 1, "the first byte of SUBSCRIBE is always 82");
    says(V5, "60 02 0001", 1, "the first byte of PUBREL is always 62");
}

#[test]
fn finds_a_missing_property_length() {
    says(V5, PUBLISH, 1, "valid as 3.1.1, so the 5.0 property length may be missing");
}

#[test]
fn other_faults_get_no_hint() {
    for input in ["40 02 0000 C0 00", "30 06 0003 612B62 78", "82 09 0001 0004 C3A92F61 03"] {
        let (code, output) = inspect(V4, input);
        assert!(code == 1 && !output.contains("hint"), "{output}");
    }
}

#[test]
fn json_has_an_object_for_each_packet_and_then_the_fault() {
    let lines = objects(V5, "33 0F 0001 61 0007 07 26 0001 6B 0001 76 FF00  60 02 0001");
    let publish = json!({
        "type": "PUBLISH", "offset": 0, "length": 17, "packet_id": 7, "topic": "a", "qos": 1,
        "retain": true, "dup": false, "payload_length": 2, "payload_hex": "ff00",
        "properties": {"user_properties": [["k", "v"]]},
    });
    assert_eq!((lines.len(), &lines[0]), (2, &publish));
    assert_eq!(lines[1]["error"]["reason_code"], 129);
    assert_eq!(lines[1]["error"]["offset"], 17);
}

#[test]
fn a_cut_off_packet_is_a_fault() {
    says(V4, "30 07 00 03 61", 1, "error at byte 5: the packet is cut off: it needs at least 4");
    assert_eq!(objects(V4, "C0 00 30")[1]["error"]["offset"], 3);
}

#[test]
fn bad_usage_names_its_cause() {
    says("", PUBLISH, 2, "add --protocol");
    says("--protocol 4", PUBLISH, 2, "the versions are 3.1, 3.1.1 and 5.0");
    says("no-such-file", "", 2, "cannot read \"no-such-file\"");
    says(V4, "# nothing", 2, "no bytes");
    says(V4, "C0 00\r\nC0 0", 2, "line 2, column 4: an odd number of hex digits");
    says(V4, "C0 0xO0", 2, "line 1, column 6: 'O' is not a hex digit");
    says("--help", "", 0, "--raw");
}

#[test]
fn reads_hex_as_people_paste_and_save_it() {
    let expected = inspect(V4, PUBLISH);
    for form in [
        "30070003612f626f6b",
        "30:07:00:03:61:2f:62:6f:6b\n",
        "0x30, 0x7, 0x0, 0X03,\n\t0x61,0x2F,0x62,0x6f,0x6b,",
        "\u{FEFF}# café\r\n3007 0003 # header\r61\u{A0}2F-62 6F6B\r\n",
    ] {
        assert_eq!(inspect(V4, form), expected, "{form:?}");
    }
    let marked = format!("\u{FEFF}{PUBLISH}");
    let utf16: Vec<_> = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(inspect(V4, utf16), expected);
    assert_eq!(inspect("--raw --protocol 3.1.1 -", b"\x30\x07\0\x03a/bok"), expected);
}

#[test]
fn secrets_stay_hidden_wherever_a_packet_is_damaged_or_cut() {
    for (options, packet) in [("", LOGIN), (V5, AUTH)] {
        says(options, packet, 0, "** ** ** ** ** **");
        let bytes = crate::hex_text::parse(packet.as_bytes()).unwrap();
        // The type stays: as a PUBLISH, the same bytes would be a payload.
        for index in 1..bytes.len() {
            let damaged = (0..0x20)
                .chain([0x80, 0xFF])
                .map(|byte| [&bytes[..index], &[byte], &bytes[index + 1..]].concat());
            for input in damaged.chain([bytes[..index].to_vec()]) {
                for format in ["", "--json"] {
                    let (code, output) = inspect(&format!("--raw {options} {format}"), &input);
                    let shown = ["ZZZ", "5A 5A 5A", "5a5a5a"].iter().any(|s| output.contains(s));
                    // Some damage gives a valid packet in which these bytes are no secret.
                    let renamed = code == 0
                        && !output.contains("hidden")
                        && (output.contains("will")
                            || output.contains("reason_string")
                            || output.contains("reason string"));
                    assert!(!shown || renamed, "{input:02X?}\n{output}");
                }
            }
        }
    }
}

#[test]
fn a_peers_text_is_escaped() {
    // ESC, U+009B and U+202E, as topic and as payload.
    let input = "30 0E 0006 1B C29B E280AE 1B C29B E280AE";
    assert!(inspect(V4, input).1.chars().all(|c| matches!(c, ' '..='~' | '\n')));
    says("--json --protocol 3.1.1", input, 0, r#""topic":"\u001b\u009b\u202e""#);
}

#[test]
fn a_long_payload_is_abridged() {
    let (_, output) = inspect(V4, format!("30 EB07 0001 61 {}", "78".repeat(1000)));
    assert!(output.contains("... (1000 bytes)") && output.len() < 600, "{output}");
}

#[test]
fn a_closed_pipe_leaves_the_verdict_as_it_is() {
    let (reader, mut closed) = io::pipe().unwrap();
    drop(reader);
    assert!(closed.write_all(b"x").is_err());
    for (input, code) in [("C0 00", 0), ("C0 00 C1 00", 1)] {
        let mut errors = Vec::new();
        let arguments = ["inspect", "--protocol", "5.0"];
        assert_eq!(run(arguments, input.as_bytes(), &mut closed, &mut errors), code);
        assert_eq!(errors, b"");
    }
}
