//! Answers a query from a view.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;

use super::filter::{Filter, State};
use super::fuzzy::Fuzzy;
use super::query::{Clause, Place, Query, Term, Text};
use super::rank::{Ranker, Sort};
use super::view::{Brief, Flags, View};
use crate::catalog::{Catalog, Field};
use crate::session::{
    Depth, Environment, Error, ErrorKind, Progress, Result, Session, Time, text, words,
};
use crate::store::{Reader, Store};

#[derive(Clone, Debug, Default)]
pub struct Results {
    pub hits: Vec<Hit>,
    /// How many sessions an empty query would list, or the hits if those are more.
    pub in_scope: usize,
    pub out_of_view: OutOfView,
    /// Sessions whose text is not yet in the index, so that matches may be missing.
    pub unindexed: usize,
    pub notes: Vec<String>,
    /// The near spelling that was searched for, as the query itself found nothing.
    pub corrected: Option<Query>,
}

/// Matches that the query did not ask to see.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct OutOfView {
    pub archived: usize,
    pub hidden: usize,
    pub other_profiles: usize,
    pub trash: usize,
}

#[derive(Clone, Debug)]
pub struct Hit {
    pub session: Arc<Session>,
    /// Absent when the query has no words.
    pub matched: Option<Match>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Match {
    Title,
    Content,
    Fuzzy,
}

impl Match {
    pub fn name(self) -> &'static str {
        match self {
            Self::Title => "title",
            Self::Content => "content",
            Self::Fuzzy => "fuzzy",
        }
    }
}

pub struct Search<'a> {
    pub view: &'a View,
    pub catalog: &'a Catalog,
    pub stores: &'a [Arc<dyn Store>],
    pub environment: &'a Environment,
}

/// Where one word or phrase occurs.
struct Occurrences {
    title: Vec<bool>,
    content: Option<Flags>,
}

impl Occurrences {
    fn anywhere(&self, at: usize) -> bool {
        self.title[at] || self.content.as_ref().is_some_and(|content| content[at])
    }
}

/// Which sessions a query lets into view.
struct Scope {
    archived: bool,
    hidden: bool,
    by_source: bool,
    other_profiles: bool,
}

impl Scope {
    fn of(query: &Query) -> Self {
        let any = query.asks_for(State::Any);
        Self {
            // An agent's sweep takes archived sessions too.
            archived: any
                || query.with_archived
                || query.asks_for(State::Archived)
                || query.asks_for(State::Expiring),
            hidden: any || query.asks_for(State::Hidden),
            by_source: query
                .filters()
                .any(|(negated, filter)| !negated && matches!(filter, Filter::Source(_))),
            other_profiles: query.names_a_profile(),
        }
    }

    /// The count that the session belongs to, if it is out of view.
    fn excludes<'c>(&self, session: &Brief, counts: &'c mut OutOfView) -> Option<&'c mut usize> {
        if !self.other_profiles && session.is_of_other_profile {
            Some(&mut counts.other_profiles)
        } else if session.archived && !self.archived {
            Some(&mut counts.archived)
        } else if session.hidden && !self.hidden && !(self.by_source && session.hidden_by_source) {
            Some(&mut counts.hidden)
        } else {
            None
        }
    }
}

impl Query {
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

    /// A warning for each exclusion by name that excludes nothing, as a misspelt one would.
    pub fn idle_exclusions(&self, view: &View, now: Time) -> Vec<String> {
        let idle = |filter: &Filter| {
            let typed = match filter {
                Filter::Source(name) => format!("source:{name}"),
                Filter::Tag(name) => format!("tag:{name}"),
                Filter::Model(name) => format!("model:{name}"),
                Filter::Job(name) => format!("job:{name}"),
                Filter::Id(name) => format!("id:{name}"),
                _ => return None,
            };
            (!view.sessions.iter().any(|session| filter.holds(session, now)))
                .then(|| format!("no session has {typed}, so `-{typed}` leaves nothing out"))
        };
        self.filters()
            .filter(|(negated, _)| *negated)
            .filter_map(|(_, filter)| idle(filter))
            .collect()
    }

    /// Tests a session that is not in the catalog. `folded` gives its text, if that is needed.
    pub fn matches<S: AsRef<str>>(
        &self,
        session: &Session,
        now: Time,
        folded: impl Fn() -> S,
    ) -> bool {
        let (title, content) = (std::cell::OnceCell::new(), std::cell::OnceCell::new());
        self.holds(session, now, |_, clause| {
            let Term::Text(text) = &clause.term else { return false };
            let title = title.get_or_init(|| words::fold_all(session.title.as_deref()));
            !text.words.is_empty()
                && ((text.place != Place::Files && title.contains(&text.needle(text.open)))
                    || (text.place != Place::Title
                        && content
                            .get_or_init(&folded)
                            .as_ref()
                            .contains(&text.needle(text.phrase().prefix))))
        })
    }
}

impl Search<'_> {
    pub fn run(&self, query: &Query, sort: Sort, progress: &Progress) -> Result<Results> {
        self.require_profiles(query)?;
        let (view, now) = (self.view, self.environment.now());
        let mut results = Results::default();
        let mut found = query
            .texts()
            .map(|(_, text)| self.occurrences(text, query))
            .collect::<Result<Vec<_>>>()?;
        if query.deep {
            self.scan(query, &mut found, progress, &mut results.notes)?;
        } else if let Some((_, text)) = query.texts().find(|(_, text)| text.words.is_empty()) {
            let typed = text::one_line(&text.typed);
            results.notes.push(format!("`{typed}` is not a word, so only titles were searched for it; add in:all to search everything"));
        }

        let (scope, usual) = (Scope::of(query), Scope::of(&Query::default()));
        let (has_words, fuzzy) = (query.has_words(), Fuzzy::of(query));
        let mut ranked = Vec::new();
        for (at, (session, brief)) in view.sessions.iter().zip(view.briefs()).enumerate() {
            results.in_scope +=
                usize::from(usual.excludes(brief, &mut OutOfView::default()).is_none());
            results.unindexed += usize::from(!brief.is_indexed);
            let excluded = scope.excludes(brief, &mut results.out_of_view);
            if query.holds(session, now, |text, _| found[text].anywhere(at)) {
                let in_title = |text: usize, clause: &Clause| {
                    if clause.negated { found[text].anywhere(at) } else { found[text].title[at] }
                };
                let matched = || {
                    if query.holds(session, now, in_title) { Match::Title } else { Match::Content }
                };
                match excluded {
                    Some(count) => *count += 1,
                    None => ranked.push((at, has_words.then(matched), 0)),
                }
            } else if let Some(fuzzy) = fuzzy.as_ref().filter(|_| excluded.is_none())
                && let Some(score) = fuzzy.score(view.titles().get(at))
                && query
                    .holds(session, now, |text, clause| !clause.negated || found[text].anywhere(at))
            {
                ranked.push((at, Some(Match::Fuzzy), score));
            }
        }
        if sort == Sort::Relevance && has_words && ranked.len() > 1 {
            Ranker::new(self, query, ranked.len())?.sort(&mut ranked);
        }
        results.hits = ranked
            .into_iter()
            .map(|(at, matched, _)| Hit { session: view.sessions[at].clone(), matched })
            .collect();
        sort.apply(&mut results.hits);
        results.in_scope = results.in_scope.max(results.hits.len());
        Ok(results)
    }

    /// Tries near spellings of a query that found nothing. All that they find is a guess.
    pub fn retry(&self, query: &Query, sort: Sort, progress: &Progress) -> Result<Option<Results>> {
        let Some(respelt) = self.respelt(query)? else { return Ok(None) };
        let mut results = self.run(&respelt, sort, progress)?;
        results.hits.iter_mut().for_each(|hit| hit.matched = Some(Match::Fuzzy));
        let (typed, meant) = (text::quoted(&query.words()), text::quoted(&respelt.words()));
        results.notes.insert(0, format!("nothing has {typed}; showing {meant} instead"));
        Ok((!results.hits.is_empty()).then_some(Results { corrected: Some(respelt), ..results }))
    }

    fn require_profiles(&self, query: &Query) -> Result<()> {
        let known: Vec<&str> = self.view.stores().filter_map(|store| store.profile()).collect();
        for (_, filter) in query.filters() {
            if let Filter::Profile(Some(name)) = filter
                && !known.contains(&name.as_str())
            {
                let message = format!(
                    "bad filter `profile:{}`: no such profile has sessions",
                    text::one_line(name)
                );
                return Err(Error::usage(message)
                    .hint(format!("use one of {}", [&known[..], &["*"]].concat().join(", "))));
            }
        }
        Ok(())
    }

    fn occurrences(&self, text: &Text, query: &Query) -> Result<Occurrences> {
        let (view, sessions) = (self.view, self.view.sessions.iter());
        if text.words.is_empty() {
            let title = sessions.map(|session| {
                session.title.as_ref().is_some_and(|title| title.contains(&text.typed))
            });
            return Ok(Occurrences { title: title.collect(), content: None });
        }
        let mut title = match text.place {
            Place::Files => vec![false; view.sessions.len()],
            _ => view.titles().containing(&text.needle(text.open)),
        };
        // People paste ids and links into the search box.
        let id = text.typed.rsplit(['/', ':']).next().unwrap_or_default();
        let is_id = text.place == Place::Anywhere
            && id.len() >= 6
            && id.contains(|c: char| c.is_ascii_digit());
        let names =
            |own: &str| own == id || (!query.strict && (own.starts_with(id) || own.ends_with(id)));
        let (needle, by_old_titles) =
            (text.needle(text.open), text.place != Place::Files && !query.strict);
        let all = title.iter_mut().zip(sessions.zip(view.briefs()));
        for (flag, (session, brief)) in all.filter(|(flag, _)| !**flag) {
            let old_titles = || {
                words::fold_all(
                    session.earlier.iter().filter_map(|segment| segment.title.as_deref()),
                )
            };
            *flag = (is_id && session.ids().any(|own| names(own.as_str())))
                || (by_old_titles && brief.has_earlier && old_titles().contains(&needle));
        }
        let content = match text.place {
            Place::Title => None,
            Place::Files => Some(view.containing(self.catalog, &text.phrase(), Field::Files)?),
            Place::Anywhere => {
                Some(view.containing(self.catalog, &text.phrase(), Field::Anywhere)?)
            }
        };
        Ok(Occurrences { title, content })
    }

    /// Reads every session that could match, tool output and sub-agents included.
    fn scan(
        &self,
        query: &Query,
        found: &mut [Occurrences],
        progress: &Progress,
        notes: &mut Vec<String>,
    ) -> Result<()> {
        let (now, sessions) = (self.environment.now(), &self.view.sessions);
        let texts: Vec<(usize, &Text)> = query
            .texts()
            .map(|(_, text)| text)
            .enumerate()
            .filter(|(_, t)| t.place == Place::Anywhere)
            .collect();
        let could_match = |&at: &usize| {
            !texts.is_empty() && query.holds(&sessions[at], now, |_, clause| !clause.negated)
        };
        let candidates: Vec<usize> = (0..sessions.len()).filter(could_match).collect();
        let done = AtomicUsize::new(0);
        let look = |reader: &mut dyn Reader, at: usize| -> Result<Vec<(usize, usize)>> {
            let transcript = reader.transcript(&sessions[at], Depth::Everything)?;
            let raw = transcript.texts();
            let readable: Vec<_> =
                raw.iter().map(|text| super::highlight::unescaped(text)).collect();
            let folded = words::fold_all(readable.iter().map(AsRef::as_ref));
            let has = |text: &Text| match text.words.is_empty() {
                true => raw.iter().any(|raw| raw.contains(&text.typed)),
                false => folded.contains(&text.needle(text.phrase().prefix)),
            };
            Ok(texts.iter().filter(|(_, text)| has(text)).map(|&(text, _)| (text, at)).collect())
        };
        let mut flags = vec![vec![false; sessions.len()]; found.len()];
        for store in self.stores {
            let own: Vec<usize> = candidates
                .iter()
                .copied()
                .filter(|&at| sessions[at].key.store == *store.id())
                .collect();
            let looks = own.par_chunks(200).flat_map_iter(|chunk| {
                let mut reader = store.reader();
                progress.report(
                    "searching everything",
                    done.fetch_add(chunk.len(), Ordering::Relaxed),
                    candidates.len(),
                );
                let wanted = chunk.iter().take_while(|_| !progress.is_cancelled());
                wanted
                    .map(|&at| look(&mut **reader.as_mut().map_err(|error| error.clone())?, at))
                    .collect::<Vec<_>>()
            });
            let mut unread = Vec::new();
            for look in looks.collect::<Vec<_>>() {
                match look {
                    Ok(pairs) => pairs.into_iter().for_each(|(text, at)| flags[text][at] = true),
                    Err(error) => {
                        unread.extend((error.kind != ErrorKind::NotFound).then_some(error))
                    }
                }
            }
            if let Some(error) = unread.first() {
                let message = format!(
                    "cannot search {} of {}: {error}",
                    crate::session::format::count(unread.len(), "session"),
                    store.id()
                );
                if query.strict {
                    return Err(Error::unreadable(message));
                }
                notes.push(message);
            }
        }
        if progress.is_cancelled() {
            return Err(Error::refused("the search was cancelled"));
        }
        for &(text, _) in &texts {
            found[text].content = Some(Arc::new(std::mem::take(&mut flags[text])));
        }
        Ok(())
    }
}
