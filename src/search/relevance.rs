//! Ranks sessions by relevance to a topic, with no word required.

use std::sync::Arc;

use super::bm25::{self, Passages};
use super::candidate::{Admission, Candidate};
use super::closeness::Closeness;
use super::context::Search;
use super::query::Query;
use super::results::{Hit, How, Match, Results};
use super::scope::Scope;
use super::topic::{self, Topic};
use super::weighing::Located;
use crate::catalog::Term;
use crate::session::{DAY, Fingerprint, Result};

/// What is added to the score of a text, which is at most 1: for a title that has every term, for
/// one that has every word as typed, and for a session that was active just now.
const TITLE: f32 = 0.6;
const EXACT_TITLE: f32 = 0.3;
const RECENT: f32 = 0.02;
const RECENCY_HALVES_AFTER_DAYS: f32 = 90.0;
/// A term counts for more in a title that is shorter than this, and for less in a longer one.
const USUAL_TITLE_WORDS: f32 = 4.0;
/// What another form of a typed word counts for in a title.
const OTHER_FORM: f32 = 0.5;
/// A guess is shown if it has this share of the best score, and only so many are.
const FLOOR: f32 = 0.35;
const MOST_GUESSES: usize = 100;
/// Hits with this share of the best score are its rivals.
const RIVAL: f32 = 0.75;

/// What one session has of a topic.
#[derive(Clone, Copy, Default)]
pub(super) struct Evidence {
    whole: f32,
    passage: f32,
    chunk: Option<usize>,
    /// Weights of terms.
    in_title: f32,
    anywhere: f32,
    /// It has a term other than a word for deciding.
    has_subject: bool,
}

impl Search<'_> {
    /// The query's topic, and what each session has of it.
    pub(super) fn gather(
        &self,
        query: &Query,
        results: &mut Results,
    ) -> Result<(Topic, Vec<Evidence>)> {
        let (topic, located) = self.weigh(query, results)?;
        let evidence = self.evidence(&topic, &located)?;
        Ok((topic, evidence))
    }

    /// Fills in the hits. `exact` says how each session matches the query as it was typed.
    pub(super) fn by_relevance(
        &self,
        (topic, evidence): (Topic, Vec<Evidence>),
        exact: &[Option<Match>],
        admissions: &[Admission],
        results: &mut Results,
    ) {
        let mut candidates = self.by_words(&topic, &evidence, exact, admissions);
        results.query.topic = Some(Arc::new(topic));
        self.add_meaning(&mut candidates, admissions, results);
        self.put_in_order(candidates, admissions, results);
    }

    /// Every admitted session that has a term, or matches exactly, with its score by words.
    fn by_words(
        &self,
        topic: &Topic,
        evidence: &[Evidence],
        exact: &[Option<Match>],
        admissions: &[Admission],
    ) -> Vec<Candidate> {
        let has_subject = !topic.terms.iter().all(|(term, _)| topic::is_deciding(term));
        let is_on_topic = |own: &Evidence| own.has_subject || (own.anywhere > 0.0 && !has_subject);
        let admitted = evidence.iter().enumerate().filter(|&(at, evidence)| {
            admissions[at] != Admission::Refused && (is_on_topic(evidence) || exact[at].is_some())
        });
        let top = |of: fn(&Evidence) -> f32| best(admitted.clone().map(|(_, own)| of(own)));
        let (whole, passage) = (top(|own| own.whole), top(|own| own.passage));
        let total = topic.terms.iter().map(|(_, weight)| weight).sum::<f32>().max(f32::EPSILON);
        let (briefs, now) = (self.view.briefs(), self.environment.now());
        let here = Fingerprint::of(&Some(self.environment.cwd.as_os_str()));
        let candidate = |(at, own): (usize, &Evidence)| {
            // A session of this folder counts as half its age.
            let days = now.since(briefs[at].last_active).div_duration_f32(DAY)
                / if briefs[at].cwd == here { 2.0 } else { 1.0 };
            let score = (own.whole / whole + own.passage / passage) / 2.0
                + TITLE * own.in_title / total
                + if exact[at] == Some(Match::Title) { EXACT_TITLE } else { 0.0 }
                + RECENT / (1.0 + days / RECENCY_HALVES_AFTER_DAYS);
            let how = if topic.source.is_some() { How::Similar } else { How::Partial };
            let matched = exact[at].unwrap_or(Match::Fuzzy(how));
            Candidate {
                at,
                matched,
                score,
                coverage: own.anywhere / total,
                chunk: own.chunk,
                closeness: None,
            }
        };
        let mut candidates: Vec<Candidate> = admitted.map(candidate).collect();
        let top = best_listed(&candidates, admissions);
        candidates.iter_mut().for_each(|own| own.score = (own.score / top).min(1.0));
        candidates
    }

    /// In step with the view's sessions.
    fn evidence(&self, topic: &Topic, located: &[Located]) -> Result<Vec<Evidence>> {
        let (view, lengths) = (self.view, self.view.lengths(self.catalog)?);
        let indexed = lengths.iter().filter(|&&length| length > 0).count().max(1);
        let mean = (lengths.iter().sum::<usize>() / indexed).max(1) as f32;
        let terms = topic.terms.iter().map(|(term, weight)| (Some(term), *weight));
        let all = terms.chain(topic.pairs.iter().map(|(_, weight)| (None, *weight)));
        let (mut evidence, mut places) = (vec![Evidence::default(); lengths.len()], Vec::new());
        for ((term, weight), Located { postings, plain_weight }) in all.zip(located) {
            let mut counts = vec![0; lengths.len()];
            for ((number, chunk), offsets) in postings.chunks() {
                let Some(at) = view.position(number) else { continue };
                counts[at] += offsets.len();
                places.push(((number, chunk), at, offsets, weight));
            }
            for at in term.map(|term| self.titles_with(term)).unwrap_or_default() {
                let title = view.titles().get(at);
                let words = title.split_ascii_whitespace().count() as f32;
                let brevity = bm25::share(1, words / USUAL_TITLE_WORDS) / bm25::share(1, 1.0);
                let as_typed = term.is_some_and(|term| topic.is_as_typed(term, title));
                evidence[at].in_title += weight * brevity * if as_typed { 1.0 } else { OTHER_FORM };
                counts[at] += 1;
            }
            let having = counts.iter().filter(|&&count| count > 0).count();
            let in_whole = plain_weight * bm25::rarity_among_sessions(indexed, having);
            for (at, count) in counts.into_iter().enumerate().filter(|(_, count)| *count > 0) {
                evidence[at].whole += in_whole * bm25::share(count, lengths[at] as f32 / mean);
                evidence[at].anywhere += term.map_or(0.0, |_| weight);
                evidence[at].has_subject |= term.is_some_and(|term| !topic::is_deciding(term));
            }
        }
        places.sort_by_key(|(chunk, ..)| *chunk);
        let mut passages = Passages::default();
        for in_chunk in places.chunk_by(|a, b| a.0 == b.0) {
            in_chunk.iter().for_each(|&(.., offsets, weight)| passages.add(offsets, weight));
            let ((_, chunk), at, ..) = in_chunk[0];
            if let Some((_, score)) = passages.take_best().filter(|it| it.1 > evidence[at].passage)
            {
                (evidence[at].passage, evidence[at].chunk) = (score, Some(chunk));
            }
        }
        Ok(evidence)
    }

    pub(super) fn titles_with(&self, term: &Term) -> Vec<usize> {
        let titles = self.view.titles();
        let has = |at: usize| {
            let words: Vec<&str> = titles.get(at).split_ascii_whitespace().collect();
            (0..words.len())
                .any(|from| topic::length_at(term, words[from..].iter().copied()).is_some())
        };
        let flags = titles.containing(&format!(" {}", topic::start_of(term)));
        (0..flags.len()).filter(|&at| flags[at] && has(at)).collect()
    }

    /// The best first. Exact matches are all kept, and guesses only if they come near the best.
    fn put_in_order(
        &self,
        mut candidates: Vec<Candidate>,
        admissions: &[Admission],
        results: &mut Results,
    ) {
        candidates.sort_by(|a, b| b.score.total_cmp(&a.score).then(a.at.cmp(&b.at)));
        let (top, mut guesses) = (best_listed(&candidates, admissions), 0);
        let scope = Scope::of(&results.query);
        for Candidate { at, matched, score, coverage, chunk, closeness } in candidates {
            let (session, is_guess) = (&self.view.sessions[at], matches!(matched, Match::Fuzzy(_)));
            if is_guess && (score < FLOOR * top || guesses >= MOST_GUESSES) {
                continue;
            }
            match scope.excludes(&self.view.briefs()[at], &mut results.out_of_view) {
                Some(count) => *count += 1,
                None => {
                    // The runs of a job share one row, so they do not use up the room.
                    guesses += usize::from(is_guess && session.job.is_none());
                    let has_most =
                        coverage >= 0.5 || closeness.is_some_and(Closeness::is_very_close);
                    let is_likely = score >= RIVAL * top && (!is_guess || has_most);
                    closeness.into_iter().for_each(|found| results.query.note_passage(found));
                    results.hits.push(Hit {
                        session: session.clone(),
                        matched: Some(matched),
                        chunk,
                        is_likely,
                    });
                }
            }
        }
    }
}

/// Never 0, so that it can be divided by.
fn best(scores: impl Iterator<Item = f32>) -> f32 {
    scores.fold(f32::EPSILON, f32::max)
}

/// The best score among the candidates in view, if there are any.
fn best_listed(candidates: &[Candidate], admissions: &[Admission]) -> f32 {
    let is_listed = |own: &&Candidate| admissions[own.at] == Admission::Listed;
    let any = candidates.iter().any(|own| is_listed(&own));
    best(candidates.iter().filter(|own| !any || is_listed(own)).map(|own| own.score))
}
