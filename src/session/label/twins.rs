//! Tells apart twins: sessions that would have the same label, as those from one template do.

use foldhash::{HashMap, HashSet};

use super::sentence::{Fit, LEEWAY, Sentence};
use super::{COLUMNS, unlike_a_flag};
use crate::session::prose;
use crate::session::prose::vocabulary::{self, Phrases, phrases};
use crate::session::{Session, text};

/// The most that is put before a label to set it apart.
const DIFFERENCE_COLUMNS: usize = 24;
const DATE_COLUMNS: usize = " · Jan 01 00:00".len();

/// What steers a conversation, and names nothing in it.
static STEERING: Phrases = phrases!(
    "hm, hmm, um, uh, no, nope, not, wait, actually, maybe, think, more, after, instead, first,
    second, third, last, other, option"
);

pub struct Twin<'a> {
    pub session: &'a Session,
    pub label: &'a str,
    pub clues: &'a str,
}

/// A label for each, in step, that no other has. It starts with the first words that most of the
/// others lack, or else ends with a date. The order of the twins makes no difference.
pub fn told_apart(twins: &[Twin<'_>]) -> Vec<String> {
    let clues: Vec<Vec<Sentence>> = twins.iter().map(Twin::sentences).collect();
    let mut holders: HashMap<&str, usize> = HashMap::default();
    for own in &clues {
        let words: HashSet<&str> = own.iter().flat_map(Sentence::folded).collect();
        words.into_iter().for_each(|word| *holders.entry(word).or_default() += 1);
    }
    let is_rare = |word: &str| {
        let is_number = word.contains(|c: char| c.is_ascii_digit());
        holders[word] * 2 <= twins.len() && (is_number || names_something(word))
    };
    let stems: Vec<(String, bool)> = (twins.iter().zip(&clues))
        .map(|(twin, own)| match own.iter().find_map(|it| difference(it, &is_rare)) {
            Some(difference) => {
                let label = leaving_room(twin.label, text::width(&difference) + 2, Fit::Word);
                (unlike_a_flag(format!("{difference}: {label}")), true)
            }
            None => (before_date(twin.label), false),
        })
        .collect();

    // Each takes the first of its variants that no other could take.
    let mut labels: Vec<Option<String>> = vec![None; twins.len()];
    for level in 0..VARIANTS {
        let open =
            (0..twins.len()).filter(|&at| labels[at].is_none() && (level > 0 || stems[at].1));
        let tried: Vec<_> =
            open.map(|at| (at, variant(twins[at].session, &stems[at].0, level))).collect();
        let mut takers: HashMap<String, usize> = HashMap::default();
        tried.iter().for_each(|(_, it)| *takers.entry(it.to_lowercase()).or_default() += 1);
        for (at, label) in tried {
            let is_own = takers[&label.to_lowercase()] == 1 || level + 1 == VARIANTS;
            labels[at] = is_own.then_some(label);
        }
    }
    labels.into_iter().flatten().collect()
}

impl Twin<'_> {
    /// The runs of a scheduled job differ by their dates.
    fn sentences(&self) -> Vec<Sentence> {
        let lines = prose::lines(self.clues).filter(|_| self.session.job.is_none());
        lines.flat_map(|line| prose::sentences(line.text)).map(Sentence::new).collect()
    }
}

fn names_something(word: &str) -> bool {
    word.split(' ').any(vocabulary::is_telling) && !STEERING.has(word) && !prose::is_bare(word)
}

fn difference(sentence: &Sentence, is_rare: &impl Fn(&str) -> bool) -> Option<String> {
    // A small number tells only with the word that it follows, as in "phase 2".
    let start = sentence.folded().enumerate().filter(|(_, word)| is_rare(word)).find_map(
        |(at, word)| match word.len() < 3 && word.bytes().all(|b| b.is_ascii_digit()) {
            true => at.checked_sub(1).filter(|&before| names_something(sentence.word(before))),
            false => Some(at),
        },
    )?;
    let mut used = 0;
    let fits = |(at, word): &(usize, &str)| {
        used += word.len() + 1;
        *at == start || used <= DIFFERENCE_COLUMNS
    };
    let near = sentence.folded().enumerate().skip(start).take_while(fits);
    let (last, _) = near.filter(|(_, word)| is_rare(word)).last()?;
    Some(sentence.fitted(start..last + 1, DIFFERENCE_COLUMNS)?.text)
}

fn before_date(label: &str) -> String {
    leaving_room(label, DATE_COLUMNS, Fit::Phrase)
}

/// Whether the session would be called this, were there twins enough to need so full a date.
pub fn is_dated_label(session: &Session, name: &str) -> bool {
    let label = session.made_label().and(session.opening()).filter(|_| name.contains(" · "));
    label.is_some_and(|label| variants(session, &before_date(label)).any(|it| it == name))
}

/// Cut so that this many columns can be added to it, if that takes no worse a cut than this.
fn leaving_room(label: &str, added: usize, worst: Fit) -> String {
    let room = COLUMNS.saturating_sub(added);
    let sentence = (text::width(label) > room + LEEWAY).then(|| Sentence::new(label));
    let shorter = sentence.and_then(|sentence| sentence.fitted(0..sentence.length(), room));
    shorter.filter(|it| it.fit <= worst).map_or_else(|| label.into(), |it| it.text)
}

const VARIANTS: usize = 6;

/// The name alone, then with ever more to tell it from others.
pub fn variants(session: &Session, name: &str) -> impl Iterator<Item = String> {
    (0..VARIANTS).map(move |level| variant(session, name, level))
}

fn variant(session: &Session, name: &str, level: usize) -> String {
    let dated = |form| format!("{name} · {}", session.started_at.local().format(form));
    match level {
        0 => name.into(),
        1 => dated("%b %d"),
        2 => dated("%b %d %H:%M"),
        3 => dated("%Y-%m-%d %H:%M:%S"),
        _ => {
            let id = session.key.id.as_str();
            let length = if level == 4 { 6 } else { 24 };
            let tail = &id[id.ceil_char_boundary(id.len().saturating_sub(length))..];
            format!("{name} · {}", text::one_line(tail).replace(['#', ' '], ""))
        }
    }
}
