//! Titles for forks, and the ticket keys that a session can be split by.

use regex::Regex;

use crate::session::{Session, Transcript, text};

/// Leaves room for a suffix within the shortest limit that an agent has.
const STEM: usize = 80;
/// Written like a ticket key, and not one.
const NOT_PROJECTS: [&str; 18] = [
    "AES", "AGPL", "BSD", "COVID", "CRC", "CVE", "ECMA", "GLM", "GPL", "GPT", "IEEE", "ISO",
    "LGPL", "PEP", "RFC", "SHA", "UTC", "UTF",
];

/// "Pricing (fork)", then "Pricing (fork 2)" and so on.
pub fn for_fork(original: &str) -> impl Iterator<Item = String> {
    // Hermes opens "Pricing #2 …" when it is asked for "Pricing".
    let stem = shortened(&text::one_line(original).replace(" #", " "), STEM);
    (1..).map(move |number: u32| match number {
        1 => format!("{stem} (fork)"),
        _ => format!("{stem} (fork {number})"),
    })
}

/// A session's label, less the number of its segment: "Pricing" where "Pricing #3" continues that.
pub fn unnumbered(session: &Session) -> &str {
    // What tells it from its twins in the list is no part of its name.
    let label = session.opening().filter(|_| session.needs_label()).unwrap_or(session.label());
    let numbered = label.rsplit_once(" #").filter(|(stem, number)| {
        number.parse::<u32>().is_ok() && session.titles().any(|title| title == *stem)
    });
    numbered.map_or(label, |(stem, _)| stem)
}

/// "ENG-7", then "ENG-7 (fork)" and so on.
pub fn for_item(item: &str) -> impl Iterator<Item = String> {
    [shortened(&text::one_line(item), STEM)].into_iter().chain(for_fork(item))
}

fn shortened(title: &str, characters: usize) -> String {
    match title.char_indices().nth(characters) {
        Some((end, _)) => format!("{}…", title[..end].trim_end()),
        None => title.into(),
    }
}

/// Keys such as `ENG-142`, once each, in the order in which they were first said.
pub fn tickets(transcript: &Transcript) -> Vec<String> {
    let Ok(key) = Regex::new(r"(?-u)\b([A-Z][A-Z0-9]{1,9})-[0-9]{1,7}\b") else {
        return Vec::new();
    };
    let mut seen = std::collections::HashSet::new();
    (transcript.messages.iter())
        .flat_map(|message| key.captures_iter(&message.text))
        .filter(|found| !NOT_PROJECTS.contains(&&found[1]))
        .map(|found| found[0].to_owned())
        .filter(|ticket| seen.insert(ticket.clone()))
        .collect()
}
