//! The query language: words, phrases, `OR`, negation and filters.

use std::collections::HashMap;
use std::sync::Arc;

use super::english;
use super::filter::{Filter, SessionState};
use super::query_text::{Place, Quoting, Text};
use super::topic::Topic;
use crate::catalog::Phrase;
use crate::meaning::passages::PassageHash;
use crate::session::{Environment, Error, Key, Result, Session, Time, Transcript, text};
use crate::store::AGENTS;

const LONGEST: usize = 4096;
const MOST_TERMS: usize = 100;
/// More words than this are a sentence, whatever they are.
const MOST_KEYWORDS: usize = 4;

#[derive(Clone, Debug, Default)]
pub struct Query {
    /// A session must satisfy one clause of every group.
    pub(super) groups: Vec<Vec<Clause>>,
    /// `in:all`.
    pub(super) deep: bool,
    /// Whole words only, and nothing fuzzy.
    pub(super) strict: bool,
    /// Archived sessions are in view.
    pub(super) with_archived: bool,
    /// A `-` or an `OR` with nothing to act on, as there is while typing.
    loose_end: Option<&'static str>,
    /// The REF after `like:`.
    like: Option<String>,
    /// What the results are ranked by, if it is by relevance. A search fills it in.
    pub(super) topic: Option<Arc<Topic>>,
    /// The passages that ranked its hits by meaning, with their cosines. A search fills these in too.
    pub(super) close_passages: Arc<foldhash::HashMap<PassageHash, f32>>,
}

#[derive(Clone, Debug)]
pub(super) struct Clause {
    pub negated: bool,
    pub term: Term,
}

#[derive(Clone, Debug)]
pub(super) enum Term {
    Text(Text),
    Filter(Filter),
}

struct Token<'a> {
    negated: bool,
    /// What stands before a colon, outside quotation marks.
    name: Option<&'a str>,
    value: &'a str,
    whole: &'a str,
    quoting: Quoting,
}

impl Query {
    pub fn parse(typed: &str, environment: &Environment) -> Result<Self> {
        if typed.chars().nth(LONGEST).is_some() {
            return Err(Error::usage(format!("the query is longer than {LONGEST} characters"))
                .hint("search for a part of it"));
        }
        let tokens = tokens(typed);
        if tokens.len() > MOST_TERMS {
            return Err(Error::usage(format!("the query has more than {MOST_TERMS} words"))
                .hint("keep the most telling, or put them in quotes"));
        }
        let mut query = Self::default();
        let (mut joins, mut excluded_list) = (false, false);
        for token in tokens {
            if token.whole == "OR" && !token.negated && !query.groups.is_empty() {
                query.loose_end = query.loose_end.or(joins.then_some("OR"));
                joins = true;
                continue;
            }
            let name = token.name.map(str::to_ascii_lowercase);
            let terms = match name.as_deref() {
                Some("in") if token.value.eq_ignore_ascii_case("all") && !token.negated => {
                    query.deep = true;
                    continue;
                }
                Some("in") => return Err(bad(&token, Error::usage("the only form is `in:all`"))),
                Some("like") if !token.value.trim().is_empty() => {
                    if token.negated || joins || query.like.replace(token.value.into()).is_some() {
                        let why = "it can be used once, and not with `-` or `OR`";
                        return Err(bad(&token, Error::usage(why)));
                    }
                    continue;
                }
                Some(name)
                    if ["title", "file"].contains(&name) || Filter::NAMES.contains(&name) =>
                {
                    filters(name, token.value, token.quoting, environment)
                        .map_err(|error| bad(&token, error))?
                }
                Some(_) => vec![Term::Text(Text::new(token.whole, Place::Anywhere, Quoting::Bare))],
                None if token.value.trim().is_empty() => {
                    query.loose_end = query.loose_end.or(token.negated.then_some("-"));
                    continue;
                }
                None => vec![Term::Text(Text::new(token.value, Place::Anywhere, token.quoting))],
            };
            // Excluding a list excludes each of its values, which no single group can say.
            let excludes_list = token.negated && terms.len() > 1;
            if joins && (excludes_list || excluded_list) {
                return Err(Error::usage("`OR` cannot join an excluded list")
                    .hint("exclude one value there"));
            }
            excluded_list = excludes_list;
            let clauses = terms.into_iter().map(|term| Clause { negated: token.negated, term });
            match query.groups.last_mut().filter(|_| std::mem::take(&mut joins)) {
                Some(group) => group.extend(clauses),
                None if excludes_list => query.groups.extend(clauses.map(|clause| vec![clause])),
                None => query.groups.push(clauses.collect()),
            }
        }
        query.loose_end = query.loose_end.or(joins.then_some("OR"));
        let last_text =
            query.groups.iter_mut().flatten().rev().find_map(|clause| match &mut clause.term {
                Term::Text(text) if !clause.negated => Some(text),
                _ => None,
            });
        if let Some(text) = last_text {
            text.open = text.quoting != Quoting::Closed;
        }
        Ok(query)
    }

    /// For choosing sessions to change. It refuses what could select more than was meant.
    pub fn strict(&self) -> Result<Self> {
        if self.like.is_some() {
            return Err(Error::usage("`like:` is a guess, so it selects nothing")
                .hint("list what it finds, and name those sessions"));
        }
        if self.groups.is_empty() {
            return Err(Error::usage("an empty query would select every session")
                .hint("say `is:any` if that is what you mean"));
        }
        if let Some(loose) = self.loose_end {
            return Err(Error::usage(format!("the query has a stray `{loose}`"))
                .hint("write `-word` with no space, and `OR` between two terms"));
        }
        for text in self.texts().map(|(_, text)| text).filter(|text| text.place == Place::Anywhere)
        {
            let name =
                text.typed.split_once(':').map(|(name, _)| name).filter(|name| is_name(name));
            let is_link = |name: &&str| AGENTS.iter().any(|agent| agent.name == *name);
            if let Some(name) = name.filter(|name| text.quoting == Quoting::Bare && !is_link(name))
            {
                let known = Filter::NAMES.iter().chain(&["title", "file"]);
                let nearest = known.min_by_key(|known| strsim::damerau_levenshtein(known, name));
                let hint = format!(
                    "did you mean `{}:`? To search for that text, put it in quotes",
                    nearest.unwrap_or(&"is")
                );
                return Err(
                    Error::usage(format!("`{}:` is not a filter", text::one_line(name))).hint(hint)
                );
            }
            if text.words.is_empty() {
                return Err(Error::usage(format!(
                    "`{}` has no letter or digit to select by",
                    text::one_line(&text.typed)
                )));
            }
        }
        Ok(self.whole_words())
    }

    /// The same query with no prefixes and nothing fuzzy.
    pub(super) fn whole_words(&self) -> Self {
        let mut query = Self { strict: true, ..self.clone() };
        for clause in query.groups.iter_mut().flatten() {
            if let Term::Text(text) = &mut clause.term {
                text.open = false;
            }
        }
        query
    }

    /// Adds a filter, as a flag on the command line does.
    pub fn and(mut self, name: &str, value: &str, environment: &Environment) -> Result<Self> {
        let terms = filters(name, value, Quoting::Bare, environment)?;
        self.groups.push(terms.into_iter().map(|term| Clause { negated: false, term }).collect());
        Ok(self)
    }

    /// The REF after `like:`, whose session `about` must be given before a search.
    pub fn like(&self) -> Option<&str> {
        self.like.as_deref()
    }

    pub fn about(&self, session: &Session, transcript: &Transcript) -> Self {
        Self { topic: Some(Arc::new(Topic::of_session(session, transcript))), ..self.clone() }
    }

    #[must_use]
    pub fn including_archived(self) -> Self {
        Self { with_archived: true, ..self }
    }

    /// Whether it asks for the usual list and nothing else.
    pub fn is_plain(&self) -> bool {
        self.groups.is_empty() && !self.with_archived && self.like.is_none()
    }

    /// Whether it is a sentence or a question, as opposed to a few keywords.
    pub fn is_sentence(&self) -> bool {
        let texts: Vec<&Text> =
            self.wanted().filter(|text| text.place == Place::Anywhere).collect();
        let bare =
            texts.iter().filter(|text| text.quoting == Quoting::Bare && !text.words.is_empty());
        let asks = texts.first().is_some_and(|text| english::is_question_word(&text.words))
            || texts.last().is_some_and(|text| text.typed.ends_with(['?', '？']));
        let is_long = match bare.clone().count() {
            0..=2 => false,
            3 => asks,
            4..=MOST_KEYWORDS => asks || bare.clone().any(|text| text.is_stop_word()),
            _ => true,
        };
        is_long && !self.has_alternatives()
    }

    /// Whether `OR` joins a word to something.
    pub(super) fn has_alternatives(&self) -> bool {
        let is_word = |clause: &Clause| matches!(&clause.term, Term::Text(text) if text.place != Place::Files);
        self.groups.iter().any(|group| group.len() > 1 && group.iter().any(is_word))
    }

    /// Whether a search has ranked by relevance to it.
    pub fn is_ranked(&self) -> bool {
        self.topic.is_some()
    }

    /// Whether `other` highlights the same, and knows all the passages that this does.
    pub fn highlights_as(&self, other: &Self) -> bool {
        let terms = |query: &'_ Self| {
            query
                .topic
                .as_ref()
                .map(|topic| topic.terms.iter().map(|(term, _)| term.clone()).collect::<Vec<_>>())
        };
        let has_passages =
            self.close_passages.keys().all(|it| other.close_passages.contains_key(it));
        self.words() == other.words() && terms(self) == terms(other) && has_passages
    }

    pub fn is_strict(&self) -> bool {
        self.strict
    }

    /// Its words and phrases, in the form in which the index looks them up.
    pub fn phrases(&self) -> Vec<Phrase> {
        self.wanted()
            .filter(|text| !text.is_stop_word() || self.topic.is_none())
            .map(Text::phrase)
            .collect()
    }

    pub fn is_deep(&self) -> bool {
        self.deep
    }

    pub fn has_words(&self) -> bool {
        self.wanted().next().is_some() || self.like.is_some()
    }

    /// Whether the answer depends on transcripts having been read.
    pub fn needs_index(&self) -> bool {
        self.like.is_some()
            || self.groups.iter().flatten().any(|clause| match &clause.term {
                Term::Text(text) => text.place != Place::Title,
                Term::Filter(filter) => filter.needs_measure(),
            })
    }

    pub fn asks_about_secrets(&self) -> bool {
        self.filters().any(|(_, filter)| matches!(filter, Filter::HasSecret(_)))
    }

    /// `known` says, for each session that has been scanned, whether it has a secret.
    pub fn learn_secrets(&mut self, known: &Arc<HashMap<Key, bool>>) {
        for clause in self.groups.iter_mut().flatten() {
            if let Term::Filter(Filter::HasSecret(own)) = &mut clause.term {
                *own = known.clone();
            }
        }
    }

    pub fn names_a_profile(&self) -> bool {
        self.filters().any(|(_, filter)| matches!(filter, Filter::Profile(_)))
    }

    pub(super) fn asks_for(&self, state: SessionState) -> bool {
        self.filters().any(|(negated, filter)| !negated && *filter == Filter::Is(state))
    }

    /// Each filter, and whether it is negated.
    pub(super) fn filters(&self) -> impl Iterator<Item = (bool, &Filter)> {
        self.groups.iter().flatten().filter_map(|clause| match &clause.term {
            Term::Filter(filter) => Some((clause.negated, filter)),
            Term::Text(_) => None,
        })
    }

    /// Each word or phrase, and whether it is negated.
    pub(super) fn texts(&self) -> impl Iterator<Item = (bool, &Text)> {
        self.groups.iter().flatten().filter_map(|clause| match &clause.term {
            Term::Text(text) => Some((clause.negated, text)),
            Term::Filter(_) => None,
        })
    }

    /// The words and phrases that a match has.
    pub(super) fn wanted(&self) -> impl Iterator<Item = &Text> {
        self.texts().filter(|(negated, _)| !negated).map(|(_, text)| text)
    }

    /// Whether the session satisfies the query, given whether it has the text at each position
    /// among the query's texts.
    pub(super) fn holds(
        &self,
        session: &Session,
        now: Time,
        mut has: impl FnMut(usize, &Clause) -> bool,
    ) -> bool {
        let mut texts = 0;
        self.groups.iter().all(|group| {
            group.iter().fold(false, |satisfied, clause| {
                let holds = match &clause.term {
                    // One that could not be scanned is not known to have a secret, or to have none.
                    Term::Filter(Filter::HasSecret(known)) if !known.contains_key(&session.key) => {
                        clause.negated
                    }
                    Term::Filter(filter) => filter.holds(session, now),
                    Term::Text(_) => {
                        texts += 1;
                        has(texts - 1, clause)
                    }
                };
                satisfied || holds != clause.negated
            })
        })
    }
}

/// One for each value of a list such as `claude,codex`. Quotes keep a comma in a value.
fn filters(
    name: &str,
    value: &str,
    quoting: Quoting,
    environment: &Environment,
) -> Result<Vec<Term>> {
    const LISTS: [&str; 14] = [
        "agent", "profile", "source", "model", "tag", "id", "job", "dir", "is", "project",
        "branch", "commit", "machine", "file",
    ];
    let is_folder = || value.starts_with(['/', '~', '.']) && environment.expand(value).is_dir();
    let is_list = quoting == Quoting::Bare
        && LISTS.contains(&name)
        && value.contains(',')
        && value.contains(|c| c != ',')
        && !is_folder();
    let mut values: Vec<&str> = value.split(',').filter(|it| is_list && !it.is_empty()).collect();
    // A tag or a folder can have a comma in its name, and an exclusion must still protect it.
    if !is_list || ["tag", "dir"].contains(&name) {
        values.push(value);
    }
    let term = |value| {
        let place = match name {
            "title" => Place::Title,
            "file" => Place::Files,
            _ => return Filter::parse(name, value, environment).map(Term::Filter),
        };
        let text = Some(Text::new(value, place, quoting)).filter(|text| !text.words.is_empty());
        text.map(Term::Text).ok_or_else(|| Error::usage("it needs a word after the colon"))
    };
    values.into_iter().map(term).collect()
}

fn bad(token: &Token<'_>, error: Error) -> Error {
    Error {
        message: format!("bad filter `{}`: {}", text::excerpt(token.whole, 60), error.message),
        ..error
    }
}

fn is_name(name: &str) -> bool {
    name.starts_with(char::is_alphabetic)
        && name.chars().all(|c| c.is_alphanumeric() || "_-".contains(c))
}

fn tokens(typed: &str) -> Vec<Token<'_>> {
    const QUOTES: [char; 3] = ['"', '“', '”'];
    let mut tokens = Vec::new();
    let mut rest = typed.trim_start();
    while !rest.is_empty() {
        // `--force` and `->` are things that people search for.
        let negated = rest.strip_prefix('-').filter(|after| !after.starts_with(['-', '>']));
        let start = negated.unwrap_or(rest);
        let word = start.split(char::is_whitespace).next().unwrap_or_default();
        let name = word.split_once(':').map(|(name, _)| name).filter(|name| is_name(name));
        let value = &start[name.map_or(0, |name| name.len() + 1)..];
        let (value, quoting, after) =
            match value.strip_prefix(QUOTES).map(|inner| (inner, inner.split_once(QUOTES))) {
                Some((_, Some((inner, after)))) => (inner, Quoting::Closed, after),
                Some((inner, None)) => (inner, Quoting::Unclosed, ""),
                None => (
                    &value[..value.len() + word.len() - start.len()],
                    Quoting::Bare,
                    &start[word.len()..],
                ),
            };
        tokens.push(Token {
            negated: negated.is_some(),
            name,
            value,
            whole: &start[..start.len() - after.len()],
            quoting,
        });
        rest = after.trim_start();
    }
    tokens
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use proptest::prelude::*;

    use super::*;
    use crate::session::Time;

    proptest! {
        #[test]
        fn no_text_makes_the_parser_panic(
            parts in prop::collection::vec(prop_oneof![
                any::<String>(),
                "[-\" :<>=.*,]|OR|like:|tag:|last|march|ago|is:|older:|during:|size:|before:|dir:|title:|[0-9]{1,25}|2026-0?[0-9]{1,2}|y|mb",
            ], 0..12),
        ) {
            let environment = Environment::scratch(Path::new("/home/demo"), Time(0));
            if let Ok(query) = Query::parse(&parts.concat(), &environment) {
                let _ = query.strict();
                let text = parts.join(" ");
                prop_assert!(query.highlights(&text).into_iter().all(|range| text.get(range).is_some()));
            }
        }
    }
}
