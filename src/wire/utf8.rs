//! Recognises MQTT text, which is UTF-8 without U+0000, with no branch on the content.
//!
//! A state is a bit offset. Each byte's row packs the next state for every present one, so a
//! step is one load and one shift.

const REJECT: u64 = 0;
const ACCEPT: u64 = 6;
const NEED_1: u64 = 12;
const NEED_2: u64 = 18;
const NEED_3: u64 = 24;
// These leads narrow the next byte, against overlong forms, surrogates and values past U+10FFFF.
const AFTER_E0: u64 = 30;
const AFTER_ED: u64 = 36;
const AFTER_F0: u64 = 42;
const AFTER_F4: u64 = 48;

const fn step(state: u64, byte: u8) -> u64 {
    match (state, byte) {
        (ACCEPT, 0x01..=0x7F) | (NEED_1, 0x80..=0xBF) => ACCEPT,
        (ACCEPT, 0xE0) => AFTER_E0,
        (ACCEPT, 0xED) => AFTER_ED,
        (ACCEPT, 0xF0) => AFTER_F0,
        (ACCEPT, 0xF4) => AFTER_F4,
        (ACCEPT, 0xC2..=0xDF)
        | (NEED_2, 0x80..=0xBF)
        | (AFTER_E0, 0xA0..=0xBF)
        | (AFTER_ED, 0x80..=0x9F) => NEED_1,
        (ACCEPT, 0xE1..=0xEF)
        | (NEED_3, 0x80..=0xBF)
        | (AFTER_F0, 0x90..=0xBF)
        | (AFTER_F4, 0x80..=0x8F) => NEED_2,
        (ACCEPT, 0xF1..=0xF3) => NEED_3,
        _ => REJECT,
    }
}

static ROWS: [u64; 256] = {
    let mut rows = [0; 256];
    let mut cell = 0;
    while cell < 256 * 9 {
        let (byte, state) = (cell / 9, 6 * (cell % 9) as u64);
        rows[byte] |= step(state, byte as u8) << state;
        cell += 1;
    }
    rows
};

#[inline]
pub(super) fn is_text(bytes: &[u8]) -> bool {
    bytes.iter().fold(ACCEPT, |state, &byte| ROWS[usize::from(byte)] >> (state & 63)) & 63 == ACCEPT
}
