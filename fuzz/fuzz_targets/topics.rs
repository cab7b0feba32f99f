//! Input: two lines. Each is judged as text, topic and filter; then the first is matched as a
//! filter against the second as a topic.

#![no_main]

use mqtt_machine::{TopicFilter, TopicName};
use mqtt_machine_fuzz::invariants::{check_match, check_string};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let data = &data[..data.len().min(u16::MAX.into())];
    let mut lines = data.splitn(2, |&byte| byte == b'\n');
    let (filter, topic) = (lines.next().unwrap_or_default(), lines.next().unwrap_or_default());
    check_string(filter, topic);
    check_string(topic, &[]);
    if let (Ok(filter), Ok(topic)) = (str::from_utf8(filter), str::from_utf8(topic))
        && let (Ok(filter), Ok(topic)) = (TopicFilter::new(filter), TopicName::new(topic))
    {
        check_match(filter, topic);
    }
});
