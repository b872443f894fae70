//! The one matcher: answers a query from a view of the list or of the trash.

use std::sync::Arc;

use super::candidate::Admission;
use super::context::Search;
use super::filter::Filter;
use super::fuzzy::Fuzzy;
use super::occurrences::Occurrences;
use super::query::{Clause, Query, Term};
use super::query_text::{Place, Quoting};
use super::rank::{Ranker, Sort};
use super::results::{Hit, How, Match, OutOfView, Results};
use super::scope::Scope;
use super::topic::Topic;
use super::view::{Brief, View};
use crate::session::{Error, Order, Progress, Result, Session, Time, text};
use crate::threads;

impl Query {
    /// A warning for each exclusion by name that excludes nothing, as a misspelt one would.
    pub fn idle_exclusions(&self, views: &[&View], now: Time) -> Vec<String> {
        let idle = |filter: &Filter| {
            let typed = match filter {
                Filter::Source(name) => format!("source:{name}"),
                Filter::Tag(name) if !name.contains(',') => format!("tag:{name}"),
                Filter::Model(name) => format!("model:{name}"),
                Filter::ProjectNamed(name) => format!("project:{name}"),
                Filter::Branch(name) => format!("branch:{name}"),
                Filter::Machine(name) => format!("machine:{name}"),
                Filter::Job(name) => format!("job:{name}"),
                Filter::Id(name) => format!("id:{name}"),
                _ => return None,
            };
            (!views
                .iter()
                .flat_map(|view| &view.sessions)
                .any(|session| filter.holds(session, now)))
            .then(|| format!("no session has {typed}, so `-{typed}` leaves nothing out"))
        };
        self.filters()
            .filter(|(negated, _)| *negated)
            .filter_map(|(_, filter)| idle(filter))
            .collect()
    }

    /// Whether the answer for the session at this position depends on something unknown.
    fn is_undecided(&self, session: &Session, now: Time, found: &[Occurrences], at: usize) -> bool {
        let supposing = |favours: bool| {
            self.holds(session, now, |text, clause| {
                let unknown = found[text].in_content(at).is_none();
                found[text].anywhere(at) || (unknown && favours != clause.negated)
            })
        };
        supposing(true) != supposing(false)
    }

    /// Whether the answer for a session that was read in part could differ if the rest were read.
    fn hangs_on_the_rest(
        &self,
        session: &Session,
        now: Time,
        found: &[Occurrences],
        at: usize,
    ) -> bool {
        let supposing = |favours: bool| {
            self.holds(session, now, |text, clause| {
                found[text].anywhere(at)
                    || (found[text].content.is_some() && favours != clause.negated)
            })
        };
        let counts_messages = self.filters().any(|(_, filter)| filter.counts_messages());
        supposing(true) && (counts_messages || !supposing(false))
    }
}

impl Search<'_> {
    pub fn run(&self, query: &Query, sort: Sort, progress: &Progress) -> Result<Results> {
        if query.like().is_some() && self.view.trash.is_some() {
            return Err(Error::usage("`like:` cannot search the trash").hint("search for words"));
        }
        let by_relevance = query.like().is_some() || (query.is_sentence() && self.can_rank(query));
        self.answer(query, by_relevance, sort, progress)
    }

    /// The best partial matches of keywords that found nothing.
    pub fn partial(
        &self,
        query: &Query,
        sort: Sort,
        progress: &Progress,
    ) -> Result<Option<Results>> {
        if query.deep || query.is_sentence() || !self.can_rank(query) {
            return Ok(None);
        }
        let mut results = self.answer(query, true, sort, progress)?;
        let typed = text::quoted(&query.words());
        results.notes.insert(0, format!("nothing has all of {typed}; showing partial matches"));
        Ok((!results.hits.is_empty()).then_some(results))
    }

    /// The trash has no index to rank by, and stop words alone are searched as they were typed.
    fn can_rank(&self, query: &Query) -> bool {
        !query.strict && self.view.trash.is_none() && !Topic::of(query.wanted()).terms.is_empty()
    }

    fn answer(
        &self,
        query: &Query,
        by_relevance: bool,
        sort: Sort,
        progress: &Progress,
    ) -> Result<Results> {
        self.require_profiles(query)?;
        if query.filters().any(|(_, filter)| filter.needs_marks()) {
            self.view.require_marks()?;
        }
        let (view, now) = (self.view, self.environment.now());
        let mut results = Results { query: query.clone(), ..Results::default() };
        let query = &*self.with_delegated_commits(query, progress, &mut results.notes);
        results.unindexed = view.briefs().iter().filter(|brief| !brief.is_indexed).count();
        let Self { catalog, journal, stores, environment, .. } = *self;
        let look_up = || {
            let search = Search { view, catalog, journal, stores, environment, compare: None };
            search.look_up(query, by_relevance && query.like().is_none())
        };
        // A question's stop words take as long to look up as its ranking does.
        let (gathered, found) = match by_relevance {
            true => threads::beside(|| self.gather(query, &mut results).map(Some), look_up),
            false => (Ok(None), look_up()),
        };
        let (gathered, mut found) = (gathered?, found?);
        if query.deep {
            self.scan(query, &mut found, progress, &mut results.notes)?;
        } else if let Some((_, text)) = query.texts().find(|(_, text)| text.words.is_empty())
            && !by_relevance
        {
            let typed = text::one_line(&text.typed);
            results.notes.push(format!("`{typed}` is not a word, so only titles were searched for it; add in:all to search everything"));
        }

        let scope = if view.trash.is_some() { Scope::ALL } else { Scope::of(query) };
        let usual = Scope::of(&Query::default());
        let has_unknowns = found.iter().flat_map(|it| &it.content).any(|it| it.unknown.is_some());
        // In the list a session is measured when it is indexed, and until then counts as unindexed.
        let needs_measure =
            view.trash.is_some() && query.filters().any(|(_, filter)| filter.needs_measure());
        let (has_words, fuzzy) = (query.has_words(), Fuzzy::of(query).filter(|_| !by_relevance));
        let mut ranked = Vec::new();
        for (at, (session, brief)) in view.sessions.iter().zip(view.briefs()).enumerate() {
            results.in_scope +=
                usize::from(usual.excludes(brief, &mut OutOfView::default()).is_none());
            let excluded = scope.excludes(brief, &mut results.out_of_view);
            let is_unknown = (has_unknowns && query.is_undecided(session, now, &found, at))
                || (needs_measure && session.measure.is_none());
            if is_unknown
                || (brief.is_partly_read && query.hangs_on_the_rest(session, now, &found, at))
            {
                results.undecided.extend(excluded.is_none().then(|| session.clone()));
                if is_unknown || query.strict {
                    continue;
                }
            }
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
                ranked.push((at, Some(Match::Fuzzy(How::Letters)), score));
            }
        }
        if let Some(gathered) = gathered {
            let mut exact = vec![None; view.sessions.len()];
            if query.like().is_some() {
                // The rest of the query only says which sessions may be compared.
                results.out_of_view = OutOfView::default();
            } else {
                ranked.into_iter().for_each(|(at, matched, _)| exact[at] = matched);
            }
            let admissions = self.admissions(query, &found, &mut results.notes);
            self.by_relevance(gathered, &exact, &admissions, &mut results);
            if sort != Sort::Relevance {
                results.hits.order_by_key(|hit| std::cmp::Reverse(hit.session.last_active));
            }
        } else {
            if sort == Sort::Relevance && has_words && ranked.len() > 1 {
                Ranker::new(self, query, ranked.len())?.sort(&mut ranked);
            }
            let hit = |(at, matched, _): (usize, _, _)| Hit {
                session: view.sessions[at].clone(),
                matched,
                chunk: None,
                is_likely: true,
            };
            results.hits = ranked.into_iter().map(hit).collect();
        }
        sort.apply(&mut results.hits);
        results.in_scope = results.in_scope.max(results.hits.len());
        Ok(results)
    }

    /// Which sessions may be ranked. Filters and exclusions hold, and so do quotes if any session
    /// in view allows that.
    fn admissions(
        &self,
        query: &Query,
        found: &[Occurrences],
        notes: &mut Vec<String>,
    ) -> Vec<Admission> {
        let (scope, now) = (Scope::of(query), self.environment.now());
        let source = query.topic.as_ref().and_then(|topic| topic.source.as_ref());
        let admit = |keeps_quotes: bool| -> Vec<_> {
            let is_optional = |clause: &Clause| {
                !clause.negated
                    && source.is_none()
                    && matches!(&clause.term, Term::Text(text) if text.place == Place::Anywhere
                        && !(keeps_quotes && text.quoting == Quoting::Closed))
            };
            let admission = |(at, (session, brief)): (usize, (&Arc<Session>, &Brief))| {
                let has = |text: usize, _: &Clause| found[text].anywhere(at);
                if source == Some(&session.key)
                    || !query.holds(session, now, |text, clause| {
                        is_optional(clause) || has(text, clause)
                    })
                {
                    Admission::Refused
                } else if scope.excludes(brief, &mut OutOfView::default()).is_none() {
                    Admission::Listed
                } else if source.is_none() && query.holds(session, now, has) {
                    // It has been counted as an exact match.
                    Admission::Refused
                } else {
                    Admission::OutOfView
                }
            };
            self.view.sessions.iter().zip(self.view.briefs()).enumerate().map(admission).collect()
        };
        let with_quotes = admit(true);
        if with_quotes.contains(&Admission::Listed) {
            return with_quotes;
        }
        let without = admit(false);
        if without.contains(&Admission::Listed) {
            notes.push("no session has what is quoted, so its words were looked for apart".into());
        }
        without
    }

    /// Tries near spellings of a query that found nothing. All that they find is a guess.
    pub fn retry(&self, query: &Query, sort: Sort, progress: &Progress) -> Result<Option<Results>> {
        let Some(respelt) = self.respelt(query)? else { return Ok(None) };
        // Ranking knows every ending of a word, and among several words it chooses better.
        if query.wanted().count() > 2
            && Topic::of(respelt.wanted()).terms == Topic::of(query.wanted()).terms
        {
            return Ok(None);
        }
        let mut results = self.run(&respelt, sort, progress)?;
        results.hits.iter_mut().for_each(|hit| hit.matched = Some(Match::Fuzzy(How::Spelling)));
        let (typed, meant) = (text::quoted(&query.words()), text::quoted(&respelt.words()));
        results.notes.insert(0, format!("nothing has {typed}; showing {meant} instead"));
        Ok((!results.hits.is_empty())
            .then_some(Results { corrected: Some(respelt.words()), ..results }))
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
}
