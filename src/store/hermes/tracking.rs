//! Follows a Hermes window from session to session. Nothing names its current one, but it ends
//! each that it leaves.

use chrono::{Local, NaiveDateTime};
use rusqlite::{OptionalExtension, params};

use super::live::{self, PROGRAM};
use super::{Database, Hermes};
use crate::session::{Result, Session, SessionId, Time};
use crate::store::process::Process;
use crate::store::sqlite::{self, number, text};
use crate::store::tracking::{Flags, Occupant, ProcessTable, Sequel, Tracking};

const FLAGS: Flags = Flags {
    resume: "-r --resume",
    obscure: "-c --continue",
    headless: "-q --query -z --oneshot acp dashboard serve",
};
/// How soon after it ends a session a window has begun the next.
const HANDOVER_SECONDS: f64 = 2.0;
const MOST_SWITCHES: usize = 500;

impl Tracking for Hermes {
    fn occupants(&self, table: &ProcessTable) -> Vec<Occupant> {
        let processes = table.find(&PROGRAM, &[], &self.environment);
        let registry = if processes.is_empty() { Vec::new() } else { live::registry(self) };
        let occupant = |process: Process| {
            let own = registry.iter().filter(|entry| entry.pid == i64::from(process.pid));
            let latest = own.max_by_key(|entry| entry.time);
            Occupant {
                recorded: latest.map(|it| (it.id.clone(), it.time.unwrap_or(process.started))),
                ..FLAGS.occupant(process)
            }
        };
        processes.into_iter().filter_map(|it| live::on_store(it, self)).map(occupant).collect()
    }

    fn sequel(&self, id: &SessionId, since: Time) -> Sequel {
        let followed = self.open(sqlite::open_to_read).and_then(|it| follow(&it, id, since));
        followed.unwrap_or_else(|_| Sequel::Left(id.clone()))
    }

    /// Its row waits for the first prompt, but its id has the second in which the window opened.
    fn made_at(&self, session: &Session) -> Option<Time> {
        let id = session.ids().next().filter(|_| session.source == "cli")?;
        let (local, _) = NaiveDateTime::parse_and_remainder(id.as_str(), "%Y%m%d_%H%M%S_").ok()?;
        let second = local.and_local_timezone(Local).single()?.timestamp() as f64;
        let is_plausible = second <= session.started_at.seconds();
        Some(Time::from_seconds(second + 1.0).filter(|_| is_plausible)?.min(session.started_at))
    }
}

fn follow(database: &Database<'_>, id: &SessionId, since: Time) -> Result<Sequel> {
    let columns = &database.schema.sessions;
    let ending = format!(
        "SELECT {} FROM sessions WHERE id = ?1",
        columns.select(&["ended_at", "end_reason", "source"])
    );
    // `/new` may name no parent, so only the moment ties the two together.
    let following = format!(
        "SELECT id FROM sessions WHERE id != ?1 AND {source} IS ?2
             AND CASE WHEN {parent} IS NULL THEN ?3 AND started_at BETWEEN ?4 AND ?4 + ?5
                 ELSE {parent} = ?1 AND started_at BETWEEN ?4 - ?5 AND ?4 + ?5 END",
        source = columns.or_null("source"),
        parent = columns.or_null("parent_session_id"),
    );
    let mut id = id.clone();
    for _ in 0..MOST_SWITCHES {
        let row = database.connection.query_row(&ending, [id.as_str()], |row| {
            Ok((number(row, 0), text(row, 1).map(String::from), text(row, 2).map(String::from)))
        });
        let (ended, reason, source) = row.optional()?.unwrap_or_default();
        let Some(ended) = ended.filter(|&ended| ended >= since.seconds()) else {
            return Ok(Sequel::Open(id));
        };
        let is_new = match reason.as_deref() {
            Some("new_session") => true,
            Some("branched" | "compression") => false,
            _ => break,
        };
        let mut statement = database.connection.prepare_cached(&following)?;
        let values = params![id.as_str(), source, is_new, ended, HANDOVER_SECONDS];
        let next = statement.query_map(values, |row| row.get::<_, String>(0))?;
        match &next.collect::<Result<Vec<_>, _>>()?[..] {
            [only] => id = only.as_str().into(),
            _ => break,
        }
    }
    Ok(Sequel::Left(id))
}
