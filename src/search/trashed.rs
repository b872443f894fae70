//! Looks words up in the trash, whose text is in the journal and has no index.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use memchr::memmem::Finder;

use super::found::Found;
use crate::catalog::Field;
use crate::journal::{Journal, StepId};
use crate::session::Result;

/// How much text is kept in memory between searches.
const CACHED_BYTES: usize = 16 * 1024 * 1024;
const CACHED_ANSWERS: usize = 64;

pub struct TrashedTexts {
    /// In step with the view's sessions.
    pub steps: Vec<StepId>,
    cache: Mutex<Cache>,
}

#[derive(Default)]
struct Cache {
    texts: HashMap<(StepId, Field), Option<Arc<str>>>,
    bytes: usize,
    /// Oldest first.
    answers: Vec<(String, Field, Found)>,
}

impl TrashedTexts {
    pub fn new(steps: Vec<StepId>) -> Self {
        Self { steps, cache: Mutex::default() }
    }

    /// The copies whose folded text has `needle`.
    pub fn containing(&self, journal: &Journal, needle: &str, field: Field) -> Result<Found> {
        let mut cache = self.cache.lock().unwrap_or_else(PoisonError::into_inner);
        // While a word is typed, only the copies that had its start are read again.
        let parts =
            cache.answers.iter().filter(|(old, of, _)| *of == field && needle.contains(old));
        let earlier = match parts.max_by_key(|(old, ..)| old.len()) {
            Some((old, _, found)) if old == needle => return Ok(found.clone()),
            other => other.map(|(.., found)| found.clone()),
        };
        let finder = Finder::new(needle);
        let mut answers = Vec::with_capacity(self.steps.len());
        for (at, &step) in self.steps.iter().enumerate() {
            let mut has = |field| -> Result<_> {
                let text = cache.text(journal, step, field)?;
                Ok(text.map(|text| finder.find(text.as_bytes()).is_some()))
            };
            answers.push(match &earlier {
                Some(earlier) if earlier.at(at) == Some(false) => Some(false),
                _ => match has(field)? {
                    // The paths are among the words, so what is not in those is in no path.
                    None if field == Field::Files => has(Field::Anywhere)?.filter(|has| !has),
                    known => known,
                },
            });
        }
        let found = Found::of(&answers);
        if cache.answers.len() >= CACHED_ANSWERS {
            cache.answers.remove(0);
        }
        cache.answers.push((needle.into(), field, found.clone()));
        Ok(found)
    }
}

impl Cache {
    fn text(&mut self, journal: &Journal, step: StepId, field: Field) -> Result<Option<Arc<str>>> {
        if let Some(text) = self.texts.get(&(step, field)) {
            return Ok(text.clone());
        }
        let text = match field {
            Field::Files => journal.trashed_files(step)?,
            Field::Anywhere | Field::Opening => journal.trashed_words(step)?,
        };
        let text = text.map(Arc::<str>::from);
        if self.bytes < CACHED_BYTES {
            self.bytes += text.as_ref().map_or(0, |text| text.len());
            self.texts.insert((step, field), text.clone());
        }
        Ok(text)
    }
}
