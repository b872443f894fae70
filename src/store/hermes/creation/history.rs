//! The messages that a fork starts with: each of its original's, once.
//!
//! What the model still sees is copied row by row, tool traffic included. What was compacted away
//! is carried as plain text and stays compacted, so the fork reads as the original does and costs
//! no more to continue. No message is later than the fork's start, which is how an undo knows them.

use std::collections::HashMap;

use crate::session::{Action, Depth, Error, Message, Result, Role, Session, SessionId, format};
use crate::store::hermes::{Database, content, nul_bytes, transcript};
use crate::store::rows::{self, SavedRow, Table, Value};

/// Hermes fills these in, or they tie a row to its own session or platform.
const NOT_COPIED: [&str; 4] = ["id", "display_order", "display_identity", "platform_message_id"];

pub struct History {
    pub messages: Table,
    /// The originals that the trigram index holds only up to a NUL.
    pub cut_at_nul: Vec<i64>,
    pub notes: Vec<String>,
    session: Value,
    now: f64,
}

impl History {
    pub fn empty(database: &Database<'_>, session: &SessionId, now: f64) -> Result<Self> {
        let mut columns = rows::columns(&database.connection, "messages")?;
        columns.retain(|column| !NOT_COPIED.contains(&column.as_str()));
        Ok(Self {
            messages: Table { name: "messages".into(), columns, rows: Vec::new() },
            cut_at_nul: Vec::new(),
            notes: Vec::new(),
            session: Value::text(session.as_str()),
            now,
        })
    }

    /// Takes the first `at` messages of the original's transcript, or all.
    pub fn carry(
        &mut self,
        database: &Database<'_>,
        original: &Session,
        at: Option<usize>,
    ) -> Result<()> {
        let (whole, sources) = transcript::read_segments(database, original.ids(), Depth::Said)?;
        let kept = whole.messages.get(..at.unwrap_or(whole.messages.len())).unwrap_or_default();
        let Some(last) = kept.last() else {
            let held = format::count(whole.messages.len(), "message");
            return Err(Error::refused(format!("its original has only {held}")));
        };
        self.notes.push(format!("{} of {}", format::count(kept.len(), "message"), original.id));
        if at.is_some() && !last.active {
            kept.iter().for_each(|message| self.say(message, true));
            self.notes.push("without tool calls, as that part has been compacted".into());
            return Ok(());
        }
        let mut context = context(database, &original.id, at.map(|at| sources[at - 1]))?;
        if let Some((last, next)) = at.and_then(|at| Some((sources[at - 1], *sources.get(at)?))) {
            end_before_reply(&mut context, last, next);
        }
        self.cut_at_nul = nul_bytes::find_cut(database, &context)?;
        let numbers: HashMap<i64, usize> = sources.into_iter().zip(0..).collect();
        if !database.schema.messages.has("active") {
            drop_undone(&mut context, &numbers);
        }
        let keeps_compacted = database.schema.messages.has("compacted");
        let mut compacted = kept.iter().enumerate().filter(|(_, said)| !said.active).peekable();
        if !keeps_compacted && compacted.by_ref().count() > 0 {
            self.notes.push("what has been compacted is carried only as its summary".into());
        }
        let places: Vec<_> =
            self.messages.columns.iter().map(|column| context.position(column)).collect();
        for mut row in context.rows {
            let number = row.rowid.and_then(|id| numbers.get(&id));
            while let Some((_, message)) = compacted.next_if(|(at, _)| Some(at) < number) {
                self.say(message, false);
            }
            let take = |at: usize| std::mem::replace(&mut row.values[at], Value::Null);
            let values = places.iter().flatten().copied().map(take).collect();
            self.push(values);
        }
        compacted.for_each(|(_, message)| self.say(message, false));
        Ok(())
    }

    /// Ends the history with what the fork is for, in the user's words. Whatever is last gets the
    /// present time, by which Hermes sorts and ages sessions.
    pub fn close(&mut self, focus: Option<&str>) {
        if let Some(focus) = focus {
            let text = Action::brief(focus);
            self.say(&Message { role: Role::User, text, time: None, active: true }, true);
        }
        if let Some((at, last)) =
            self.messages.position("timestamp").zip(self.messages.rows.last_mut())
        {
            last.values[at] = Value::Real(self.now);
        }
    }

    /// The active rows and their tool calls, which Hermes keeps count of.
    pub fn counts(&self) -> (i64, i64) {
        let table = &self.messages;
        let active =
            table.rows.iter().filter(|row| *table.cell(row, "active") != Value::Integer(0));
        active.fold((0, 0), |(rows, calls), row| {
            let own: Option<Vec<serde::de::IgnoredAny>> = table
                .cell(row, "tool_calls")
                .as_str()
                .and_then(|own| serde_json::from_str(own).ok());
            (rows + 1, calls + own.map_or(0, |own| own.len() as i64))
        })
    }

    pub fn say(&mut self, message: &Message, active: bool) {
        let cell = |column: &String| match column.as_str() {
            "role" => Value::text(message.role.name()),
            "content" => Value::text(&message.text.replace('\0', "")),
            "timestamp" => message.time.map_or(Value::Null, |time| Value::Real(time.seconds())),
            "active" => Value::Integer(active.into()),
            "compacted" => Value::Integer((!active).into()),
            "observed" | "_compressed_summary" => Value::Integer(0),
            _ => Value::Null,
        };
        self.push(self.messages.columns.iter().map(cell).collect());
    }

    fn push(&mut self, mut values: Vec<Value>) {
        for (column, value) in self.messages.columns.iter().zip(&mut values) {
            *value = match (column.as_str(), &*value) {
                ("session_id", _) => self.session.clone(),
                ("timestamp", Value::Real(time)) => Value::Real(time.min(self.now)),
                ("timestamp", _) => Value::Real(self.now),
                ("active", Value::Null) => Value::Integer(1),
                _ => continue,
            };
        }
        self.messages.rows.push(SavedRow { rowid: None, values });
    }
}

/// The rows that the model sees, up to the row `last` and the tool results that answer it.
fn context(database: &Database<'_>, tip: &SessionId, last: Option<i64>) -> Result<Table> {
    let id = [Value::text(tip.as_str())];
    let mut table = Table::read(&database.connection, "messages", "session_id", &id)?;
    let mut rows = std::mem::take(&mut table.rows);
    rows.retain(|row| *table.cell(row, "active") != Value::Integer(0));
    let is_past = |row: &SavedRow| {
        last.is_some() && row.rowid > last && table.cell(row, "role").as_str() != Some("tool")
    };
    rows.truncate(rows.iter().position(is_past).unwrap_or(rows.len()));
    Ok(Table { rows, ..table })
}

/// If the result of a call in the row `last` holds the user's next message, the calls stay behind.
fn end_before_reply(context: &mut Table, last: i64, next: i64) {
    let place = |id| context.rows.iter().position(|row| row.rowid == Some(id));
    let is_caller =
        |&at: &usize| context.cell(&context.rows[at], "role").as_str() == Some("assistant");
    let caller = place(next).and(place(last)).filter(is_caller);
    if let Some((at, calls)) = caller.zip(context.position("tool_calls")) {
        context.rows.truncate(at + 1);
        context.rows[at].values[calls] = Value::Null;
    }
}

/// Hermes 0.13 leaves undone turns unmarked. They are those whose prompt is not among `said`.
fn drop_undone(context: &mut Table, said: &HashMap<i64, usize>) {
    let (mut rows, mut is_undone) = (std::mem::take(&mut context.rows), false);
    rows.retain(|row| {
        if row.rowid.is_some_and(|id| said.contains_key(&id)) {
            is_undone = false;
        } else if context.cell(row, "role").as_str() == Some("user") {
            let text = content::decode(context.cell(row, "content").as_str().unwrap_or_default());
            is_undone =
                content::beside_summary(&text, false).is_none() && content::typed(&text).is_some();
        }
        !is_undone
    });
    context.rows = rows;
}
