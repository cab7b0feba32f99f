//! How a message is printed.

use std::io::{self, IsTerminal};

#[derive(Clone, Copy)]
pub(crate) struct Format {
    with_topic: bool,
    /// A terminal would obey a stranger's control characters. A pipe or file gets the exact bytes.
    escaped: bool,
}

impl Format {
    pub(crate) fn for_stdout(with_topic: bool) -> Self {
        Self { with_topic, escaped: io::stdout().is_terminal() }
    }

    pub(crate) fn line(self, topic: &str, payload: &[u8], out: &mut Vec<u8>) {
        if self.with_topic {
            self.text(topic.as_bytes(), out);
            out.push(b' ');
        }
        self.text(payload, out);
        out.push(b'\n');
    }

    fn text(self, bytes: &[u8], out: &mut Vec<u8>) {
        if !self.escaped {
            return out.extend_from_slice(bytes);
        }
        for chunk in bytes.utf8_chunks() {
            // Quotes are harmless, and JSON is full of them.
            let escaped = chunk.valid().escape_debug().to_string();
            out.extend(escaped.replace("\\\"", "\"").replace("\\'", "'").bytes());
            out.extend(chunk.invalid().escape_ascii());
        }
    }
}

#[test]
fn a_terminal_gets_no_control_characters() {
    let payload = ["{\"é\": '\\\"'}\x1b[2J\u{9b}\u{202e}\r\n".as_bytes(), b"\xff"].concat();
    let mut line = Vec::new();
    Format { with_topic: true, escaped: true }.line("a\x07", &payload, &mut line);
    let expected = r#"a\u{7} {"é": '\\"'}\u{1b}[2J\u{9b}\u{202e}\r\n\xff"#;
    assert_eq!(String::from_utf8(line).unwrap(), format!("{expected}\n"));
}
