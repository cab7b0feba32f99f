//! Bytes written as hex.

/// Reads bytes separated by white space. `41×125` is the byte `41`, 125 times.
#[track_caller]
pub(crate) fn hex(text: &str) -> Vec<u8> {
    let mut bytes = Vec::new();
    for word in text.split_whitespace() {
        let (byte, count) = word.split_once('×').unwrap_or((word, "1"));
        match (byte.len(), u8::from_str_radix(byte, 16), count.parse::<usize>()) {
            (2, Ok(byte), Ok(count)) => bytes.resize(bytes.len() + count, byte),
            _ => panic!("{word:?} is not a byte in hex"),
        }
    }
    bytes
}
