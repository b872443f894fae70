//! The web addresses in the user's own words and in the agent's replies, outside code blocks.

use super::turns::Turn;
use super::{Entry, Section, Weight, quoting};
use crate::session::prose;

const PER_MESSAGE: usize = 5;
const LOCAL: [&str; 4] = ["//localhost", "//127.", "//0.0.0.0", "//[::1]"];

pub fn entries(turns: &[Turn<'_>]) -> Vec<Entry> {
    let mut found = Vec::new();
    let mut add = |text: &str, number, weight| {
        let links = prose::lines(text).flat_map(|line| links(line.text)).take(PER_MESSAGE);
        found.extend(links.map(|link| Entry::new(Section::Links, link, number, weight)));
    };
    for turn in turns {
        turn.prompt.inspect(|prompt| add(&turn.own_words, prompt.number, Weight::High));
        for reply in turn.replies.iter().filter(|reply| reply.text.contains("://")) {
            add(&quoting::masked(reply.text), reply.number, Weight::Low);
        }
    }
    found
}

fn links(line: &str) -> impl Iterator<Item = &str> {
    line.match_indices("http").filter_map(|(start, _)| {
        let is_part = |c: char| c.is_ascii_graphic() && !"<>\"`".contains(c);
        let link = line[start..].split(|c| !is_part(c)).next()?.split("](").next()?;
        let link = link.trim_end_matches(['.', ',', ';', ':', '!', '?', ')', '\'', '*']);
        (link.contains("://") && !LOCAL.iter().any(|host| link.contains(host))).then_some(link)
    })
}
