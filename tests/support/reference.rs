//! The rules for text, topics and filters, written plainly, to hold the fast checks against.

use mqtt_machine::{ErrorKind, Version};

/// What is wrong with a string, and at which byte.
pub type Flaw = (ErrorKind, usize);

pub fn text(bytes: &[u8]) -> Result<&str, Flaw> {
    let text = str::from_utf8(bytes).map_err(|error| error.valid_up_to());
    let well_formed = &bytes[..text.err().unwrap_or(bytes.len())];
    match well_formed.iter().position(|&byte| byte == 0) {
        Some(at) => Err((ErrorKind::NullCharacter, at)),
        None => text.map_err(|at| (ErrorKind::InvalidUtf8, at)),
    }
}

pub fn topic(bytes: &[u8]) -> Result<&str, Flaw> {
    match text(bytes)? {
        "" => Err((ErrorKind::Empty, 0)),
        topic => {
            topic.find(['+', '#']).map_or(Ok(topic), |at| Err((ErrorKind::WildcardInTopic, at)))
        }
    }
}

pub fn filter(bytes: &[u8], version: Version) -> Result<&str, Flaw> {
    let filter = text(bytes)?;
    if filter.is_empty() {
        return Err((ErrorKind::Empty, 0));
    }
    if let (Some(rest), Version::V5) = (filter.strip_prefix("$share/"), version) {
        let (group, shared) = rest.split_once('/').unwrap_or((rest, ""));
        let wildcard = group.find(['+', '#']);
        if group.is_empty() {
            return Err((ErrorKind::EmptyShareName, 7));
        } else if wildcard.is_some() || shared.is_empty() {
            return Err((ErrorKind::InvalidShare, 7 + wildcard.unwrap_or(group.len())));
        }
    }
    let mut start = 0;
    for level in filter.split('/') {
        let is_last = start + level.len() == filter.len();
        match level.find(['+', '#']) {
            None => {}
            Some(_) if level == "+" || (level == "#" && is_last) => {}
            Some(at) if level[at..].starts_with('+') => {
                return Err((ErrorKind::MisplacedPlus, start + at));
            }
            Some(at) => return Err((ErrorKind::MisplacedHash, start + at)),
        }
        start += level.len() + 1;
    }
    Ok(filter)
}

/// Whether a valid filter matches a valid topic.
pub fn matches(filter: &str, topic: &str) -> bool {
    fn levels_match(filter: &[&str], topic: &[&str]) -> bool {
        match (filter, topic) {
            (["#"], _) | ([], []) => true,
            ([wanted, filter @ ..], [level, topic @ ..]) => {
                (*wanted == "+" || wanted == level) && levels_match(filter, topic)
            }
            _ => false,
        }
    }
    let (filter, topic): (Vec<_>, Vec<_>) =
        (filter.split('/').collect(), topic.split('/').collect());
    let filter = match &filter[..] {
        ["$share", _, shared @ ..] => shared,
        whole => whole,
    };
    !(topic[0].starts_with('$') && ["+", "#"].contains(&filter[0])) && levels_match(filter, &topic)
}
