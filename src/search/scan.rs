//! `in:all`: reads every session that could match, tool output, sub-agents and branches included.

use std::sync::atomic::{AtomicUsize, Ordering};

use super::context::Search;
use super::found::Found;
use super::highlight::unescaped;
use super::occurrences::Occurrences;
use super::query::Query;
use super::query_text::{Place, Text};
use crate::session::{Depth, Error, ErrorKind, Progress, Result, format, words};
use crate::threads;

const SESSIONS_FOR_A_READER: usize = 200;

/// A session's position in the view, and for each text whether the session has it, if that is known.
type Scanned = (usize, Vec<Option<bool>>);

impl Search<'_> {
    /// Adds to `found`. Of a session that cannot be read, what was not found before is unknown.
    pub(super) fn scan(
        &self,
        query: &Query,
        found: &mut [Occurrences],
        progress: &Progress,
        notes: &mut Vec<String>,
    ) -> Result<()> {
        let (now, sessions) = (self.environment.now(), &self.view.sessions);
        let all = query.texts().map(|(_, text)| text).enumerate();
        let (positions, texts): (Vec<usize>, Vec<&Text>) =
            all.filter(|(_, text)| text.place == Place::Anywhere).unzip();
        let could_match = |&at: &usize| {
            !texts.is_empty() && query.holds(&sessions[at], now, |_, clause| !clause.negated)
        };
        let candidates: Vec<usize> = (0..sessions.len()).filter(could_match).collect();
        let scanned = match &self.view.trash {
            None => self.scan_stores(query, &texts, &candidates, progress, notes)?,
            Some(trash) => {
                let scan = |&at: &usize| -> Result<_> {
                    Ok(self.journal.trashed_texts(trash.steps[at])?.map(|kept| {
                        let raw = kept.said.iter().chain(&kept.tools).map(String::as_str);
                        (at, occurring(&texts, &raw.collect::<Vec<_>>(), false))
                    }))
                };
                let scan = |at| if progress.is_cancelled() { None } else { scan(at).transpose() };
                threads::flat_map(&candidates, 1, scan).into_iter().collect::<Result<_>>()?
            }
        };
        if progress.is_cancelled() {
            return Err(Error::refused("the search was cancelled"));
        }
        for (column, &text) in positions.iter().enumerate() {
            let mut answers = vec![Some(false); sessions.len()];
            for &at in &candidates {
                answers[at] = found[text].in_content(at).filter(|&has| has);
            }
            scanned.iter().for_each(|(at, has)| answers[*at] = has[column]);
            found[text].content = Some(Found::of(&answers));
        }
        Ok(())
    }

    fn scan_stores(
        &self,
        query: &Query,
        texts: &[&Text],
        candidates: &[usize],
        progress: &Progress,
        notes: &mut Vec<String>,
    ) -> Result<Vec<Scanned>> {
        let (sessions, done) = (&self.view.sessions, AtomicUsize::new(0));
        let mut scanned = Vec::new();
        for store in self.stores {
            let is_own = |&at: &usize| sessions[at].key.store == *store.id();
            let own: Vec<usize> = candidates.iter().copied().filter(is_own).collect();
            let looks = threads::map(own.chunks(SESSIONS_FOR_A_READER), 1, |chunk| {
                let mut reader = store.reader();
                let done = done.fetch_add(chunk.len(), Ordering::Relaxed);
                progress.report("searching everything", done, candidates.len());
                let look = |&at: &usize| -> Result<Scanned> {
                    let reader = reader.as_mut().map_err(|error| error.clone())?;
                    let transcript = reader.transcript(&sessions[at], Depth::Everything)?;
                    Ok((at, occurring(texts, &transcript.texts(), transcript.is_partial())))
                };
                chunk.iter().take_while(|_| !progress.is_cancelled()).map(look).collect::<Vec<_>>()
            });
            let mut unread = Vec::new();
            for look in looks.into_iter().flatten() {
                match look {
                    Ok(session) => scanned.push(session),
                    Err(error) if error.kind == ErrorKind::NotFound => {}
                    Err(error) => unread.push(error),
                }
            }
            if let Some(error) = unread.first() {
                let count = format::count(unread.len(), "session");
                let message = format!("cannot search {count} of {}: {error}", store.id());
                if query.strict {
                    return Err(Error::unreadable(message));
                }
                notes.push(message);
            }
        }
        Ok(scanned)
    }
}

/// For each text of a query, whether it is in these texts of a session.
fn occurring(texts: &[&Text], raw: &[&str], is_partial: bool) -> Vec<Option<bool>> {
    let readable: Vec<_> = raw.iter().map(|text| unescaped(text)).collect();
    let folded = words::fold_all(readable.iter().map(AsRef::as_ref));
    let has = |text: &&Text| match text.words.is_empty() {
        true => raw.iter().any(|raw| raw.contains(&text.typed)),
        false => folded.contains(&text.needle(text.phrase().prefix)),
    };
    texts.iter().map(has).map(|has| (has || !is_partial).then_some(has)).collect()
}
