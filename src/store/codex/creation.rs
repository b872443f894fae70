//! The file and the row of a new thread: a parked one, or a fork.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};

use serde_json::{Value as Json, json};

use super::removal::Manifest;
use super::rollout::{Form, Meta, Name};
use super::state::THREADS;
use super::survey::Survey;
use super::transcript::History;
use super::{Codex, lines, record};
use crate::disk;
use crate::session::{Action, Depth, Error, Result, SessionId, Time};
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
    model: Option<String>,
    provider: String,
    origin: Option<Origin>,
    focus: Option<String>,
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
    pub fn new(survey: &Survey<'_>, thread: &SessionId, creation: Creation<'_>) -> Result<Self> {
        let (store, thread) = (survey.store, thread.clone());
        let now = Time(store.environment.now().0 / 1000 * 1000);
        let name = Name::new(&thread, now).ok_or_else(|| Error::refused("its id is not a UUID"))?;
        if !survey.names_of(thread.as_str())?.is_empty() {
            return Err(Error::refused("the store has a session with that id"));
        }
        disk::require_writable(&store.home.join(name.path()))?;
        let is_paginated = survey.state()?.is_some_and(|state| state.has("history_mode"));
        let mut draft = Self {
            thread,
            name,
            now,
            form: if is_paginated { Form::Paginated } else { Form::Legacy },
            cwd: store.environment.cwd.clone(),
            model: None,
            provider: store.provider.clone(),
            origin: None,
            focus: None,
        };
        match creation {
            Creation::Park { model, provider, cwd } => {
                draft.model = model.map(Into::into);
                draft.provider = provider.map_or(draft.provider, Into::into);
                draft.cwd = cwd.map_or(draft.cwd, Into::into);
            }
            Creation::Carry(_) => {
                return Err(Error::refused("this agent cannot take over another's session"));
            }
            Creation::Fork { from, at, focus } => {
                draft.focus = focus.map(Into::into);
                draft.branch(survey, from, at)?;
            }
        }
        Ok(draft)
    }

    fn branch(&mut self, survey: &Survey<'_>, from: &SessionId, at: Option<usize>) -> Result<()> {
        let family = survey.family(from)?.ok_or(Refusal::OriginalGone)?;
        let (meta, row) = (&family.current().ok_or(Refusal::OriginalGone)?.meta, survey.row(from)?);
        if meta.form == Form::Bare {
            return Err(Error::refused(
                "an early Codex wrote it, in a form that today's cannot resume",
            )
            .hint("hand it off instead"));
        }
        let history = History::of(&survey.store.home, &family, Depth::Said)?;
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
        let (cwd, model, provider) =
            row.map(|row| (row.cwd, row.model, row.provider)).unwrap_or_default();
        self.cwd = cwd.or(meta.cwd.clone()).unwrap_or(self.cwd.clone());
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
        survey: &Survey<'_>,
        title: Option<&str>,
        folder: &Path,
    ) -> Result<(Manifest, Vec<Table>)> {
        let home = &survey.store.home;
        let bundle =
            Bundle::draft(self.name.path(), folder, self.now, |file| self.write(home, file))?;
        let state = survey.state()?;
        let prompt = self.origin.as_ref().map_or("", |origin| &origin.first_prompt);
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
        let mut add = |file: &mut dyn Write, kind: &str, payload: Json| {
            let line = match is_paginated {
                true => {
                    json!({"timestamp": time, "ordinal": ordinal, "type": kind, "payload": payload})
                }
                false => json!({"timestamp": time, "type": kind, "payload": payload}),
            };
            ordinal = ordinal.saturating_add(1);
            writeln!(file, "{line}")
        };
        add(file, "session_meta", meta)?;
        if let Some(origin) = self.origin.as_ref().filter(|_| !is_paginated) {
            let source = lines::open(&home.join(origin.file.path()))?;
            let mut source = BufReader::new(source.take(origin.offset));
            source.skip_until(b'\n')?;
            io::copy(&mut source, file)?;
        }
        self.brief().into_iter().try_for_each(|(kind, payload)| add(file, kind, payload))
    }

    /// A turn with no reply, which says what the fork is for: once for the model, once for the screen.
    fn brief(&self) -> Vec<(&'static str, Json)> {
        let Some(focus) = &self.focus else { return Vec::new() };
        let text = Action::brief(focus);
        let seen = json!({"type": "message", "role": "user", "content": [{"type": "input_text", "text": text}]});
        if self.form != Form::Paginated {
            return vec![
                ("response_item", seen),
                ("event_msg", json!({"type": "user_message", "message": text})),
            ];
        }
        let [turn, item] = [(); 2].map(|()| uuid::Uuid::now_v7().to_string());
        let shown = json!({
            "type": "item_completed", "thread_id": self.thread, "turn_id": turn,
            "item": {"type": "UserMessage", "id": item, "content": [{"type": "text", "text": text}]},
            "started_at_ms": self.now.0 / 1000, "completed_at_ms": self.now.0 / 1000,
        });
        vec![
            (
                "event_msg",
                json!({"type": "task_started", "turn_id": turn, "model_context_window": null}),
            ),
            ("response_item", seen),
            ("event_msg", shown),
            (
                "event_msg",
                json!({"type": "task_complete", "turn_id": turn, "last_agent_message": null}),
            ),
        ]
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
        model: None,
        provider: meta.provider.unwrap_or_else(|| store.provider.clone()),
        origin: None,
        focus: None,
    };
    let mut row = draft.row(&store.home, "", &prompt.unwrap_or_default());
    row.set(0, "created_at", Value::Integer(meta.started_at.unwrap_or(last_active).0 / 1_000_000));
    row.set(0, "source", Value::text(meta.source.as_deref().unwrap_or("cli")));
    row.columns.push("archived".into());
    row.rows[0].values.push(Value::Integer(name.is_archived().into()));
    Some(row)
}
