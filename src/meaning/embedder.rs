//! Embeds passages on one core, and saves their vectors.

use std::sync::Arc;

use foldhash::HashSet;
use rten::ThreadPool;

use super::Meaning;
use super::model::Model;
use super::passages::{Passage, PassageHash};
use super::vector::Vector;
use crate::session::{Progress, Result, Session};
use crate::system;

/// How many passages are saved at once, and so the most that a kill can lose.
const BATCH: usize = 64;

pub struct Embedder<'a> {
    meaning: &'a Meaning,
    model: Arc<Model>,
    /// Without one, the model would spread over every core.
    pool: Arc<ThreadPool>,
}

impl<'a> Embedder<'a> {
    pub fn new(meaning: &'a Meaning) -> Result<Self> {
        Ok(Self { meaning, model: meaning.model()?, pool: ThreadPool::with_num_threads(1).into() })
    }

    /// Gives this thread, and the model's, the lowest priority for good.
    pub fn lower_priority(&self) {
        system::lower_priority();
        self.pool.run(system::lower_priority);
    }

    pub fn embed(&self, text: &str) -> Result<Vector> {
        self.model.embed(text, &self.pool)
    }

    /// Embeds those of the `wanted` passages that have no vector yet. `all` are the session's.
    pub fn update<'p>(
        &self,
        session: &Session,
        all: &[Passage],
        wanted: impl IntoIterator<Item = &'p Passage>,
        progress: &Progress,
    ) -> Result<()> {
        let vectors = &self.meaning.vectors;
        let current: HashSet<PassageHash> = all.iter().map(|passage| passage.fingerprint).collect();
        let known = vectors.read(Some(&session.key), |record| {
            Some(record.passages().map(|(fingerprint, _)| fingerprint).collect())
        });
        let mut known: HashSet<PassageHash> = known?.pop().unwrap_or_default();
        let mut lacking = (wanted.into_iter())
            .filter(|passage| known.insert(passage.fingerprint))
            .take_while(|_| !progress.is_cancelled());
        loop {
            let embed = |it: &Passage| Ok((it.fingerprint, self.embed(&it.text)?.signs()));
            let new = lacking.by_ref().take(BATCH).map(embed).collect::<Result<Vec<_>>>()?;
            // Another librarian may have turned it off meanwhile.
            self.meaning.require_on()?;
            vectors.save(session, &current, &new)?;
            if new.len() < BATCH {
                return Ok(());
            }
        }
    }
}
