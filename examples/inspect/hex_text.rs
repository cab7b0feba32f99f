//! Hex as people paste and save it.

/// The bytes that `file` spells. An error gives a place, but no digits, which may be a password's.
pub(crate) fn parse(file: &[u8]) -> Result<Vec<u8>, String> {
    let (text, ..) = encoding_rs::UTF_8.decode(file);
    let mut bytes = Vec::new();
    for (line, number) in text.replace("\r\n", "\n").split(['\n', '\r']).zip(1..) {
        let code = line.split_once('#').map_or(line, |(code, _comment)| code);
        let mut column = 1;
        for word in code.split(is_separator) {
            bytes.extend(parse_word(word).map_err(|(index, problem)| {
                format!("line {number}, column {}: {problem}", column + index)
            })?);
            column += word.len() + 1;
        }
    }
    Ok(bytes)
}

fn is_separator(character: char) -> bool {
    character.is_whitespace() || matches!(character, ',' | ':' | ';' | '-')
}

fn parse_word(word: &str) -> Result<Vec<u8>, (usize, String)> {
    let digits = word.strip_prefix("0x").or(word.strip_prefix("0X")).unwrap_or(word);
    let prefix = word.len() - digits.len();
    if let Some((index, stray)) = digits.char_indices().find(|(_, c)| !c.is_ascii_hexdigit()) {
        let problem = format!("{stray:?} is not a hex digit (binary input needs --raw)");
        return Err((prefix + index, problem));
    }
    match (prefix, digits.len()) {
        (1.., 0) => return Err((0, "no digits follow 0x".into())),
        // `0x7` is plainly one byte, whereas a bare `7` may be half of one.
        (1.., 1) => hex::decode(format!("0{digits}")),
        _ => hex::decode(digits),
    }
    .map_err(|_| (0, format!("an odd number of hex digits ({}); a byte takes two", digits.len())))
}
