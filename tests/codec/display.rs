//! What is printed. The summary of each packet type is pinned by the vectors.

use crate::check::*;

const HOSTILE: &str = "a\n\r\u{1B}[2J\u{85}\u{2028}\u{202E}\\\"é";

#[test]
fn text_is_escaped_when_printed() {
    let escaped = r#"a\n\r\u{1b}[2J\u{85}\u{2028}\u{202e}\\"#;
    for shown in
        [text(HOSTILE).to_string(), topic(HOSTILE).to_string(), filter(HOSTILE).to_string()]
    {
        assert_eq!(shown, format!("{escaped}\"é"));
    }
    assert_eq!(format!("{:?}", text(HOSTILE)), format!("\"{escaped}\\\"é\""));
    assert_eq!(format!("{:?}", Binary::new(b"a\n\xff").unwrap()), r#"b"a\n\xff""#);
}

#[test]
fn a_peers_text_cannot_break_out_of_a_summary() {
    let properties = properties(|p| {
        p.user_property(HOSTILE, HOSTILE)?
            .content_type(HOSTILE)?
            .correlation_data(HOSTILE.as_bytes())
    });
    let (will, filters) = (Will::new(HOSTILE, HOSTILE.as_bytes()).ok(), [filter(HOSTILE)]);
    for packet in [
        Packet::from(Connect { will, user_name: Some(text(HOSTILE)), ..connect(V5, HOSTILE) }),
        Publish { properties, ..publish(HOSTILE, HOSTILE.as_bytes()) }.into(),
        subscribe(1, HOSTILE, QoS::AtMostOnce).into(),
        Unsubscribe::new(id(1), &filters).into(),
    ] {
        let shown = format!("{packet} {packet:?}");
        assert!(
            !shown.contains(['\n', '\r', '\u{1B}', '\u{85}', '\u{2028}', '\u{202E}']),
            "{shown}"
        );
    }
}

#[test]
fn nothing_printed_depends_on_a_password_or_authentication_data() {
    let print_all = |secret: &[u8]| {
        let mut block = Block::default();
        block.authentication_method("m").unwrap().authentication_data(secret).unwrap();
        let (properties, password) = (block.as_properties(), Secret::new(secret).ok());
        let packets = [
            Packet::from(Connect { properties, password, ..connect(V5, "c") }),
            ConnAck { properties, ..ConnAck::new(ReasonCode::Success) }.into(),
            Auth { reason: ReasonCode::Reauthenticate, properties }.into(),
        ];
        let printed = packets.map(|packet| {
            let frame = Frame::new(&packet, V5).unwrap();
            format!("{packet} {packet:?} {packet:#x?} {frame} {frame:?}")
        });
        format!("{printed:?} {block:?} {:?} {password:?}", properties.iter())
    };
    assert_eq!(print_all(b"hunter2"), print_all(b"\xffanother"));
    assert!(print_all(b"hunter2").contains("password=<hidden>"));
}

#[test]
fn an_error_names_as_much_as_is_known() {
    assert_eq!(
        TopicFilter::new("a/b#").unwrap_err().to_string(),
        "topic filter at byte 3: # must be the whole last level [MQTT-4.7.1-1]",
    );
    let chat = Packet::from(subscribe(1, "t", SubscriptionOptions::CHAT));
    assert_eq!(
        chat.encoded_len(V3_1_1).unwrap_err().to_string(),
        "SUBSCRIBE subscription options: MQTT 3.1.1 cannot carry it",
    );
}
