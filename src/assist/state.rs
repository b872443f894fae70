//! What the server keeps between calls, and what each call is handed.

use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use serde_json::Value;

use super::reply;
use crate::create::SKIP_VERIFYING;
use crate::library::{FIND_IT, Library, Purpose, Refresh, Selected, Selector, json};
use crate::session::{Author, Error, Progress, Result, Session, secrets};

/// How long a call waits for the index: one that can do with part of it, and one that cannot.
const PATIENCE: Duration = Duration::from_secs(4);
const LONG_PATIENCE: Duration = Duration::from_secs(20);
const POLL_INTERVAL: Duration = Duration::from_millis(1);
const WARNINGS_ROOM: usize = 2_000;

pub struct ServerState {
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
    /// Those that the tool has come across. They are hidden wherever the reply repeats them.
    pub secrets: Vec<String>,
    indexing: &'a mut Option<JoinHandle<Result<()>>>,
}

impl ServerState {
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
        let mut call = Call {
            library,
            author,
            progress,
            refresh,
            secrets: Vec::new(),
            indexing: &mut self.indexing,
        };
        let mut answer = tool(&mut call).map_err(for_agents)?;
        let warnings = call.refresh.warnings;
        if !warnings.is_empty() {
            let total = warnings.len();
            let mut shown = reply::page(warnings.into_iter().map(Value::from), WARNINGS_ROOM);
            shown.extend((total > shown.len()).then(|| format!("{total} in all").into()));
            answer["warnings"] = shown.into();
        }
        secrets::hide_in_json(&mut answer, &call.secrets).map(|()| answer)
    }
}

impl Call<'_> {
    pub fn warn(&mut self, warnings: impl IntoIterator<Item = String>) {
        self.refresh.warnings.extend(warnings);
    }

    pub fn session(&self, reference: &str) -> Result<Arc<Session>> {
        self.library.select_one(reference, &self.progress)
    }

    /// Fails rather than select from part of the library, which an agent might not notice.
    pub fn select(&mut self, selector: &Selector, purpose: Purpose) -> Result<Selected> {
        if !matches!(selector, Selector::Named(_)) {
            self.require_index()?;
        }
        let selected = self.library.select(selector, purpose, &self.progress)?;
        if selected.is_partial {
            let why = self.refresh.warnings.join("; ");
            let message = format!("nothing was done, as a store could not be read: {why}");
            return Err(Error::unreadable(message));
        }
        self.warn(selected.warnings.clone());
        Ok(selected)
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

    /// For choosing sessions by a query. A call cannot wait for as long as a command can.
    pub fn require_index(&mut self) -> Result<()> {
        match self.index(LONG_PATIENCE)? {
            true => Ok(()),
            false => Err(Error::refused("nothing was done, as the index is still being filled")
                .hint("call again; it carries on meanwhile")),
        }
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
                std::thread::sleep(POLL_INTERVAL);
            }
            let ended = run.join().expect("a panic ends the program");
            if is_fresh {
                return ended.map(|()| true);
            }
        }
    }
}

/// Puts the advice that names a command or a flag in terms of the tools.
fn for_agents(error: Error) -> Error {
    match error.hint.as_deref() {
        Some(FIND_IT) => error.hint("find it with the search tool, and pass its `ref`"),
        Some(SKIP_VERIFYING) => error.hint("set `no_verify` to take the model on trust"),
        _ => error,
    }
}
