//! The file and the row of a new thread: a parked one, or a fork.

use std::borrow::Cow;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};

use serde_json::{Value as Json, json};

use super::open_home::OpenHome;
use super::removal::Manifest;
use super::rollout::{Form, Meta, Name};
use super::state::THREADS;
use super::transcript::History;
use super::{Codex, lines, prompt, record};
use crate::disk;
use crate::session::{Action, Depth, Error, Message, Result, Role, SessionId, Time};
use crate::store::Refusal;
use crate::store::files::{self, Bundle};
use crate::store::operation::Creation;
use crate::store::rows::{SavedRow, Table, Value};

pub struct Draft {
    thread: SessionId,
    name: Name,
    now: Time,
    form: Form,
    cwd: PathBuf,
    git_branch: Option<String>,
    model: Option<String>,
    provider: String,
    origin: Option<Origin>,
    /// What it has beyond its origin: a brief, or the history from another agent.
    messages: Vec<Message>,
}

/// Where a fork's history ends.
struct Origin {
    thread: SessionId,
    file: Name,
    offset: u64,
    ordinal: u64,
    /// The rollouts that the fork needs.
    bases: Vec<String>,
    first_prompt: String,
}

impl Draft {
    pub fn new(
        open_home: &OpenHome<'_>,
        thread: &SessionId,
        creation: Creation<'_>,
    ) -> Result<Self> {
        let (store, thread) = (open_home.store, thread.clone());
        let now = Time(store.environment.now().0 / 1000 * 1000);
        let name = Name::new(&thread, now).ok_or_else(|| Error::refused("its id is not a UUID"))?;
        if !open_home.names_of(thread.as_str())?.is_empty() {
            return Err(Error::refused("the store has a session with that id"));
        }
        disk::require_writable(&store.home.join(name.path()))?;
        let is_paginated = open_home.state()?.is_some_and(|state| state.has("history_mode"));
        let mut draft = Self {
            thread,
            name,
            now,
            form: if is_paginated { Form::Paginated } else { Form::Legacy },
            cwd: store.environment.cwd.clone(),
            git_branch: None,
            model: None,
            provider: store.provider.clone(),
            origin: None,
            messages: Vec::new(),
        };
        match creation {
            Creation::Park { model, provider, cwd } => {
                draft.model = model.map(Into::into);
                draft.provider = provider.map_or(draft.provider, Into::into);
                draft.cwd = cwd.map_or(draft.cwd, Into::into);
            }
            Creation::Carry(history) => {
                draft.cwd = history.folder(&store.environment).into();
                draft.git_branch.clone_from(&history.branch);
                draft.messages =
                    history.messages_for(prompt::is_mistaken).map(Cow::into_owned).collect();
            }
            Creation::Fork { from, at, focus } => {
                let brief = |text| Message { role: Role::User, text, time: None, active: true };
                draft.messages.extend(focus.map(Action::brief).map(brief));
                draft.fork_from(open_home, from, at)?;
            }
        }
        Ok(draft)
    }

    fn fork_from(
        &mut self,
        open_home: &OpenHome<'_>,
        from: &SessionId,
        at: Option<usize>,
    ) -> Result<()> {
        let family = open_home.family(from)?.ok_or(Refusal::OriginalGone)?;
        let (meta, row) =
            (&family.current().ok_or(Refusal::OriginalGone)?.meta, open_home.row(from)?);
        if meta.form == Form::Bare {
            return Err(Error::refused(
                "an early Codex wrote it, in a form that today's cannot resume",
            )
            .hint("hand it off instead"));
        }
        let history = History::of(&open_home.store.home, &family, Depth::Said)?;
        if let Some(warning) = history.transcript.warnings.first().filter(|_| history.is_broken) {
            return Err(Error::refused(format!("a fork would be incomplete: {warning}")));
        }
        let carried = files::Draft::carried(at, history.cuts.len())?;
        let cut = if at.is_some() { history.cuts[carried - 1] } else { history.end };
        let bases = history.files.iter().take(cut.file + 1).map(|name| name.rollout().into());
        self.origin = Some(Origin {
            thread: from.clone(),
            file: history.files.get(cut.file).ok_or(Refusal::OriginalGone)?.clone(),
            offset: cut.offset,
            ordinal: cut.ordinal,
            bases: bases.filter(|_| meta.form == Form::Paginated).collect(),
            first_prompt: history.transcript.messages[0].text.clone(),
        });
        let (cwd, git_branch, model, provider) =
            row.map(|row| (row.cwd, row.branch, row.model, row.provider)).unwrap_or_default();
        self.cwd = cwd.or(meta.cwd.clone()).unwrap_or(self.cwd.clone());
        self.git_branch = git_branch.or(meta.branch.clone());
        self.provider = provider.or(meta.provider.clone()).unwrap_or(self.provider.clone());
        (self.form, self.model) = (meta.form, model);
        Ok(())
    }

    pub fn notes(&self) -> Vec<String> {
        let is_tied = self.origin.as_ref().is_some_and(|origin| !origin.bases.is_empty());
        let note = "it reads its first messages from the original, which must then stay";
        is_tied.then(|| note.into()).into_iter().collect()
    }

    /// Writes the file into `folder`, from where it enters the store as a restored one would.
    pub fn save(
        &self,
        open_home: &OpenHome<'_>,
        title: Option<&str>,
        folder: &Path,
    ) -> Result<(Manifest, Vec<Table>)> {
        let home = &open_home.store.home;
        let bundle =
            Bundle::draft(self.name.path(), folder, self.now, |file| self.write(home, file))?;
        let state = open_home.state()?;
        let inherited = self.origin.as_ref().map(|origin| &origin.first_prompt);
        let prompt =
            inherited.or(self.messages.first().map(|first| &first.text)).map_or("", |it| it);
        let rows: Vec<Table> =
            state.map(|_| self.row(home, title.unwrap_or_default(), prompt)).into_iter().collect();
        let manifest = Manifest {
            threads: vec![self.thread.clone()],
            names: vec![self.name.clone()],
            bundle,
            bases: self.origin.iter().flat_map(|origin| origin.bases.clone()).collect(),
            last_active: self.now,
            with_rows: state.map(|_| self.thread.clone()).into_iter().collect(),
        };
        Ok((manifest, rows))
    }

    fn mode(&self) -> &'static str {
        if self.form == Form::Paginated { "paginated" } else { "legacy" }
    }

    fn write(&self, home: &Path, file: &mut dyn Write) -> io::Result<()> {
        let (is_paginated, time) = (self.form == Form::Paginated, self.now.rfc3339());
        let mut meta = json!({
            "session_id": self.thread, "id": self.thread, "timestamp": time,
            "cwd": self.cwd.to_string_lossy(), "originator": "librarian",
            "cli_version": env!("CARGO_PKG_VERSION"), "source": "cli", "thread_source": "user",
            "model_provider": self.provider, "history_mode": self.mode(),
        });
        if let Some(branch) = &self.git_branch {
            meta["git"] = json!({"branch": branch});
        }
        let mut ordinal = 0;
        if let Some(origin) = &self.origin {
            meta["forked_from_id"] = json!(origin.thread);
            if is_paginated {
                ordinal = origin.ordinal;
                meta["forked_from_ordinal_exclusive"] = json!(ordinal);
                meta["history_base"] = json!({
                    "thread_id": origin.file.rollout(),
                    "end_ordinal_exclusive": ordinal,
                    "end_byte_offset": origin.offset,
                });
            }
        }
        let mut add = |file: &mut dyn Write, time: Time, kind: &str, payload: Json| {
            let time = time.rfc3339();
            let line = match is_paginated {
                true => {
                    json!({"timestamp": time, "ordinal": ordinal, "type": kind, "payload": payload})
                }
                false => json!({"timestamp": time, "type": kind, "payload": payload}),
            };
            ordinal = ordinal.saturating_add(1);
            writeln!(file, "{line}")
        };
        add(file, self.now, "session_meta", meta)?;
        if let Some(origin) = self.origin.as_ref().filter(|_| !is_paginated) {
            let source = lines::open(&home.join(origin.file.path()))?;
            let mut source = BufReader::new(source.take(origin.offset));
            source.skip_until(b'\n')?;
            io::copy(&mut source, file)?;
        }
        for turn in self.messages.chunk_by(|_, next| next.role == Role::Assistant) {
            let mut records = self.turn(turn).into_iter();
            records.try_for_each(|(time, kind, payload)| add(file, time, kind, payload))?;
        }
        Ok(())
    }

    /// The records of a prompt and of its reply, if it has one. Each message is there twice: for
    /// the model, and for the screen.
    fn turn(&self, messages: &[Message]) -> Vec<(Time, &'static str, Json)> {
        let (turn, is_paginated) = (new_id(), self.form == Form::Paginated);
        let time_of =
            |message: Option<&Message>| message.and_then(|it| it.time).unwrap_or(self.now);
        let mut records = Vec::new();
        for message in messages {
            let (time, text) = (time_of(Some(message)), &message.text);
            let [part, event, item, item_part] = match message.role {
                Role::User => ["input_text", "user_message", "UserMessage", "text"],
                Role::Assistant => ["output_text", "agent_message", "AgentMessage", "Text"],
            };
            let seen = json!({"type": "message", "role": message.role.name(), "content": [{"type": part, "text": text}]});
            let shown = match is_paginated {
                true => json!({
                    "type": "item_completed", "thread_id": self.thread, "turn_id": turn,
                    "item": {"type": item, "id": new_id(), "content": [{"type": item_part, "text": text}]},
                    "started_at_ms": time.0 / 1000, "completed_at_ms": time.0 / 1000,
                }),
                false => json!({"type": event, "message": text}),
            };
            let (seen, shown) = ((time, "response_item", seen), (time, "event_msg", shown));
            // In Codex's own order, by which a later fork tells where a message ends.
            records.extend(if message.role == Role::User { [seen, shown] } else { [shown, seen] });
        }
        if is_paginated {
            let started =
                json!({"type": "task_started", "turn_id": turn, "model_context_window": null});
            let ended =
                json!({"type": "task_complete", "turn_id": turn, "last_agent_message": null});
            records.insert(0, (time_of(messages.first()), "event_msg", started));
            records.push((time_of(messages.last()), "event_msg", ended));
        }
        records
    }

    /// Columns that the store lacks are left out as it is inserted, and Codex fills in the rest.
    fn row(&self, home: &Path, title: &str, prompt: &str) -> Table {
        let (text, seconds) = (Value::text, Value::Integer(self.now.0 / 1_000_000));
        let is_named = |form| self.form == form && !title.is_empty();
        let cells = [
            ("id", text(self.thread.as_str())),
            ("rollout_path", text(&self.name.plain_path(home).to_string_lossy())),
            ("created_at", seconds.clone()),
            ("updated_at", seconds),
            ("source", text("cli")),
            ("thread_source", text("user")),
            ("model_provider", text(&self.provider)),
            ("model", self.model.as_deref().map_or(Value::Null, text)),
            ("cwd", text(&self.cwd.to_string_lossy())),
            ("git_branch", self.git_branch.as_deref().map_or(Value::Null, text)),
            ("sandbox_policy", text("")),
            ("approval_mode", text("")),
            ("history_mode", text(self.mode())),
            ("name", if is_named(Form::Paginated) { text(title) } else { Value::Null }),
            ("title", text(if is_named(Form::Legacy) { title } else { prompt })),
            ("first_user_message", text(prompt)),
            // The picker passes over a row with no preview.
            ("preview", text(if prompt.is_empty() { title } else { prompt })),
        ];
        let (columns, values) =
            cells.into_iter().map(|(name, value)| (name.to_owned(), value)).unzip();
        Table { name: THREADS.into(), columns, rows: vec![SavedRow { rowid: None, values }] }
    }
}

fn new_id() -> String {
    uuid::Uuid::now_v7().to_string()
}

/// A row for a rollout that comes from a home without a database. `None` if Codex could not use it.
pub fn row_of(
    store: &Codex,
    name: &Name,
    file: io::Result<Box<dyn Read>>,
    last_active: Time,
) -> Option<Table> {
    let (mut meta, mut prompt) = (None, None);
    let visit = |line: &lines::Line<'_>| {
        meta.get_or_insert_with(|| Meta::of(line));
        let event: Json = record::parse(line.payload).unwrap_or_default();
        let item = Some(&event["item"]).filter(|item| item["type"] == "UserMessage");
        let text = match event["type"].as_str() {
            Some("user_message") => Some(&event["message"]),
            _ => item.map(|item| &item["content"][0]["text"]),
        };
        prompt = text.and_then(Json::as_str).map(String::from);
        if prompt.is_some() { files::Next::Stop } else { files::Next::GoOn }
    };
    lines::read(file.ok()?, files::Keep::Text, visit).ok()?;
    let meta = meta.filter(|meta| meta.form != Form::Bare && meta.owner.is_none())?;
    let draft = Draft {
        thread: name.thread().into(),
        name: name.clone(),
        now: last_active,
        form: meta.form,
        cwd: meta.cwd?,
        git_branch: meta.branch,
        model: None,
        provider: meta.provider.unwrap_or_else(|| store.provider.clone()),
        origin: None,
        messages: Vec::new(),
    };
    let mut row = draft.row(&store.home, "", &prompt.unwrap_or_default());
    row.set(0, "created_at", Value::Integer(meta.started_at.unwrap_or(last_active).0 / 1_000_000));
    row.set(0, "source", Value::text(meta.source.as_deref().unwrap_or("cli")));
    row.columns.push("archived".into());
    row.rows[0].values.push(Value::Integer(name.is_archived().into()));
    Some(row)
}
