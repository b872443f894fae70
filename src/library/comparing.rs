//! Compares a query with the sessions' vectors, first embedding the best matches that lack them.

use std::sync::Arc;

use foldhash::HashMap;
use parking_lot::Mutex;

use super::{Library, Query, Results};
use crate::meaning::{Embedder, KeyHash, Probe, Record, Vector};
use crate::search::{Closeness, Comparison, View};
use crate::session::{Order, Progress, Result, Session, format};
use crate::threads;

/// A search embeds at most so many passages of a session, and reads none that is larger than this.
const MOST_PASSAGES: usize = 8;
const MOST_BYTES: u64 = 50_000_000;

impl Library {
    /// Starts to load the model if the query is sure to need it.
    pub fn prepare_for(&self, query: &Query) {
        if query.is_sentence() && !query.is_strict() && self.has_model() {
            self.meaning.preload();
        }
    }

    /// Whether meaning could change these results of a search by words.
    pub fn can_refine(&self, results: &Results) -> bool {
        let query = &results.query;
        (query.is_ranked() || (results.hits.is_empty() && query.has_words())) && self.has_model()
    }

    /// `source` is the session that `like:` names, and `leaders` are positions in the view.
    pub(super) fn compare_by_meaning(
        &self,
        view: &View,
        query: &Query,
        source: Option<&Arc<Session>>,
        leaders: &[usize],
        progress: &Progress,
    ) -> Result<Comparison> {
        let leaders = leaders.iter().map(|&at| &view.sessions[at]);
        self.embed_best_passages(leaders.chain(source), query, progress)?;
        let positions = || -> HashMap<_, _> {
            view.sessions.iter().enumerate().map(|(at, it)| (KeyHash::of(&it.key), at)).collect()
        };
        let (vector, positions) = threads::beside(|| self.vector_of(query, source), positions);
        let probe = Probe::of(&vector?);
        let closest = self.meaning.vectors.read(None, |record| {
            let at = *positions.get(&record.key)?;
            let (all, among) = (record.passages(), record.passages().count());
            let all = all.map(|(passage, signs)| Closeness {
                cosine: probe.cosine(signs),
                passage,
                among,
            });
            let closest = all.max_by(|a, b| a.cosine.total_cmp(&b.cosine));
            Some((at, closest, record.is_all_of(&view.sessions[at])))
        })?;
        let (mut closeness, mut lacking) = (vec![None; view.sessions.len()], view.sessions.len());
        for (at, closest, is_whole) in closest {
            closeness[at] = closest;
            lacking = lacking.saturating_sub(is_whole.into());
        }
        // A few are always behind, while agents run.
        let note = (lacking > view.sessions.len() / 10).then(|| {
            let lacking = format::count(lacking, "session");
            format!("{lacking} still to be embedded for search by meaning; see `librarian meaning`")
        });
        Ok(Comparison { closeness, note })
    }

    fn vector_of(&self, query: &Query, source: Option<&Arc<Session>>) -> Result<Vector> {
        let Some(source) = source else {
            return Embedder::new(&self.meaning)?.embed(&query.words());
        };
        let mean =
            |record: Record<'_>| Some(Vector::mean_of_signs(record.passages().map(|it| it.1)));
        let mean = self.meaning.vectors.read(Some(&source.key), mean)?.pop();
        Ok(mean.unwrap_or_else(|| Vector::mean([].into_iter())))
    }

    /// Of each session, embeds the passages with the most of the query's words.
    fn embed_best_passages<'a>(
        &self,
        sessions: impl Iterator<Item = &'a Arc<Session>>,
        query: &Query,
        progress: &Progress,
    ) -> Result<()> {
        let (vectors, mut lacking) = (&self.meaning.vectors, Vec::new());
        for session in sessions {
            let is_huge = session.measure.as_ref().is_some_and(|it| it.bytes > MOST_BYTES);
            let is_whole = |record: Record<'_>| Some(record.is_all_of(session));
            if !is_huge && vectors.read(Some(&session.key), is_whole)? != [true] {
                lacking.push(session);
            }
        }
        let total = lacking.len();
        let queue = Mutex::new(lacking.into_iter().enumerate());
        let next = || queue.lock().next().filter(|_| !progress.is_cancelled());
        let work = || {
            while let Some((done, session)) = next() {
                progress.report("embedding the best matches", done, total);
                // The search by words says which sessions cannot be read.
                let Ok(all) = self.passages(session, progress) else { continue };
                let mut best: Vec<_> =
                    all.iter().map(|it| (query.weight_in(&it.text), it)).collect();
                best.order_by(|a, b| b.0.total_cmp(&a.0));
                let best = best.into_iter().take(MOST_PASSAGES).map(|(_, passage)| passage);
                Embedder::new(&self.meaning)?.update(session, &all, best, progress)?;
            }
            Ok(())
        };
        threads::up_to(total, work).into_iter().collect()
    }
}
