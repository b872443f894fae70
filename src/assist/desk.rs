//! What the server keeps between calls, and what each call is handed.

use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use serde_json::Value;

use super::reply;
use crate::library::{Library, Refresh, json};
use crate::session::{Author, Error, ErrorKind, Progress, Result, Session};

/// How long a call waits for the index: one that can do with part of it, and one that cannot.
const PATIENCE: Duration = Duration::from_secs(4);
const LONG_PATIENCE: Duration = Duration::from_secs(20);
const GLANCE: Duration = Duration::from_millis(1);
const WARNINGS_ROOM: usize = 2_000;

pub struct Desk {
    library: Arc<Library>,
    /// It goes on after the call that started it has been answered.
    indexing: Option<JoinHandle<Result<()>>>,
}

pub struct Call<'a> {
    pub library: Arc<Library>,
    pub author: Author,
    pub progress: Progress,
    /// Its warnings go into the reply.
    pub refresh: Refresh,
    indexing: &'a mut Option<JoinHandle<Result<()>>>,
}

impl Desk {
    pub fn new(library: Library) -> Self {
        Self { library: Arc::new(library), indexing: None }
    }

    pub fn answer(
        &mut self,
        author: Author,
        progress: Progress,
        tool: impl FnOnce(&mut Call<'_>) -> Result<Value>,
    ) -> Result<Value> {
        // An agent may make its store only after it has started us.
        let anew = self.library.reopened()?;
        if !anew.is_set_up_like(&self.library) {
            self.library = Arc::new(anew);
        }
        let library = self.library.clone();
        let refresh = library.refresh()?;
        let mut call = Call { library, author, progress, refresh, indexing: &mut self.indexing };
        let mut answer = tool(&mut call)?;
        let warnings = call.refresh.warnings;
        if !warnings.is_empty() {
            let total = warnings.len();
            let mut shown = reply::page(warnings.into_iter().map(Value::from), WARNINGS_ROOM);
            shown.extend((total > shown.len()).then(|| format!("{total} in all").into()));
            answer["warnings"] = shown.into();
        }
        Ok(answer)
    }
}

impl Call<'_> {
    pub fn warn(&mut self, warnings: impl IntoIterator<Item = String>) {
        self.refresh.warnings.extend(warnings);
    }

    pub fn session(&self, reference: &str) -> Result<Arc<Session>> {
        let session = self.library.resolve(reference).map_err(|error| match error.kind {
            ErrorKind::NotFound if self.refresh.unreadable => {
                Error::unreadable(format!("{}, but {}", error.message, self.unread()))
            }
            ErrorKind::NotFound if self.library.resolve_trashed(reference).is_err() => {
                error.hint("find it with the search tool, and pass its `ref`")
            }
            _ => error,
        })?;
        if session.title.is_some() {
            return Ok(session);
        }
        // An untitled session goes by its first prompt.
        let mut described =
            self.library.describe(std::slice::from_ref(&session), &self.progress)?;
        Ok(described.pop().map_or(session, |found| found.session))
    }

    pub fn sessions(&self, references: &[String]) -> Result<Vec<Arc<Session>>> {
        let mut seen = std::collections::HashSet::new();
        let named = references.iter().map(|reference| self.session(reference));
        let mut named = named.collect::<Result<Vec<_>>>()?;
        named.retain(|session| seen.insert(session.key.clone()));
        Ok(named)
    }

    /// The session in its JSON form.
    pub fn form(&self, session: Arc<Session>) -> Result<Value> {
        let described = self.library.describe(&[session], &self.progress)?.pop();
        let form =
            described.map(|one| json::session(&one.session, &one.summary, self.library.now()));
        Ok(reply::bounded(form.unwrap_or_default()))
    }

    /// Fills the index for a while, and says whether that was enough.
    pub fn try_index(&mut self) -> Result<bool> {
        self.index(PATIENCE)
    }

    /// For choosing sessions by a query, which part of the library could get wrong.
    pub fn require_everything(&mut self) -> Result<()> {
        if self.refresh.unreadable {
            return Err(Error::unreadable(format!("nothing was done, as {}", self.unread())));
        }
        match self.index(LONG_PATIENCE)? {
            true => Ok(()),
            false => Err(Error::refused("nothing was done, as the index is still being filled")
                .hint("call again; it carries on meanwhile")),
        }
    }

    fn unread(&self) -> String {
        format!("a store could not be read: {}", self.refresh.warnings.join("; "))
    }

    fn index(&mut self, patience: Duration) -> Result<bool> {
        let deadline = Instant::now() + patience;
        loop {
            // A run that was under way knows nothing of what has changed since it began.
            let is_fresh = self.indexing.is_none();
            let library = self.library.clone();
            let start = || std::thread::spawn(move || library.index(&Progress::default()));
            let run = self.indexing.take().unwrap_or_else(start);
            while !run.is_finished() {
                if Instant::now() > deadline || self.progress.is_cancelled() {
                    *self.indexing = Some(run);
                    return Ok(false);
                }
                std::thread::sleep(GLANCE);
            }
            let ended = run.join().unwrap_or_else(|_| Err(Error::failed("indexing broke off")));
            if is_fresh {
                return ended.map(|()| true);
            }
        }
    }
}
