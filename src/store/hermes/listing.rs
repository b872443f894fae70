//! Reads rows of `sessions` and lists them as Hermes does.

use std::collections::HashSet;

use compact_str::CompactString;
use foldhash::HashMap;
use rusqlite::Params;

use super::expiry::Sweep;
use super::lineage::{Cost, Forest, Lineage, Markers, Row};
use super::receipts::Receipts;
use super::{Database, cells};
use crate::session::{
    Fingerprint, Key, Repository, Result, Segment, Session, SessionId, Time, TitleOrigin,
};
use crate::store::sqlite::{flag, number, text};

const COLUMNS: [&str; 29] = [
    "id",
    "parent_session_id",
    "source",
    "created_source",
    "started_at",
    "ended_at",
    "end_reason",
    "model_config",
    "session_key",
    "title",
    "title_source",
    "model",
    "cwd",
    "archived",
    "pinned",
    "hidden",
    "input_tokens",
    "output_tokens",
    "actual_cost_usd",
    "estimated_cost_usd",
    "last_activity_at",
    "message_count",
    "rewind_count",
    "transcript_revision",
    "cache_write_tokens",
    "cache_read_tokens",
    "cost_status",
    "git_branch",
    "git_repo_root",
];

/// One session with the ids of all its rows, parents first.
pub struct Family {
    pub session: Session,
    pub ids: Vec<SessionId>,
}

/// The newest message's time, and a stamp of all messages of one row.
pub type Activity = HashMap<SessionId, (Option<Time>, Fingerprint)>;

/// The session that starts at the row `id`, reading only its relatives.
pub fn family(database: &Database<'_>, id: &SessionId) -> Result<Option<Family>> {
    let read = |filter, id: &SessionId| read_rows(database, filter, [id.as_str()], &mut Vec::new());
    let mut rows = read("WHERE id = ?", id)?;
    let mut seen: HashSet<SessionId> = [id.clone()].into();
    let mut owned = if rows.is_empty() { return Ok(None) } else { vec![0] };
    while let Some(at) = owned.pop() {
        let activity = read_activity(database, "WHERE session_id = ?", [rows[at].id.as_str()])?;
        add_activity(&mut rows[at], &activity);
        for child in read("WHERE parent_session_id = ?", &rows[at].id)? {
            if child.belongs_to(&rows[at]) && seen.insert(child.id.clone()) {
                owned.push(rows.len());
                rows.push(child);
            }
        }
    }
    let mut above = rows[0].parent.clone();
    while let Some(id) = above.take().filter(|id| seen.insert(id.clone())) {
        rows.extend(read("WHERE id = ?", &id)?.pop().inspect(|row| above.clone_from(&row.parent)));
    }
    let forest = Forest::new(rows);
    Ok(forest.lineage(0).map(|lineage| Family {
        session: session(database, &forest, &lineage),
        ids: lineage
            .segments
            .iter()
            .chain(&lineage.owned)
            .map(|&at| forest.rows[at].id.clone())
            .collect(),
    }))
}

/// When this sweep may first take any of these segments.
pub fn expiry(database: &Database<'_>, sweep: Sweep, ids: &[SessionId]) -> Result<Option<Time>> {
    let mut rows = Vec::new();
    for id in ids.iter().map(SessionId::as_str) {
        let activity = read_activity(database, "WHERE session_id = ?", [id])?;
        let row = read_rows(database, "WHERE id = ?", [id], &mut Vec::new())?.pop();
        rows.extend(row.map(|mut row| {
            add_activity(&mut row, &activity);
            row
        }));
    }
    Ok(sweep.takes(&Vec::from_iter(&rows)))
}

/// The session that has this row as a segment or a sub-agent.
pub fn holding(database: &Database<'_>, row: &SessionId) -> Result<Option<Family>> {
    let (mut at, mut seen) = (Some(row.clone()), HashSet::new());
    while let Some(id) = at.filter(|id| seen.insert(id.clone())) {
        if let Some(family) = family(database, &id)? {
            return Ok(Some(family));
        }
        let parent = cells::read(database, &id, "parent_session_id")?;
        at = parent.and_then(|(_, parent)| parent.as_str().map(Into::into));
    }
    Ok(None)
}

pub fn session(database: &Database<'_>, forest: &Forest, lineage: &Lineage) -> Session {
    let segments: Vec<&Row> = lineage.segments.iter().map(|&at| &forest.rows[at]).collect();
    let owned = || lineage.owned.iter().map(|&at| &forest.rows[at]);
    let (root, tip) = (segments[0], segments[segments.len() - 1]);
    // Versions that record who wrote a title also show the root's when the tip has none.
    let titled = if tip.title.is_none() && database.schema.sessions.has("title_source") {
        root
    } else {
        tip
    };
    let stamps: Vec<_> =
        segments.iter().copied().chain(owned()).map(|row| (&row.id, row.stamp)).collect();
    let is_unlisted = root.hidden || !lineage.listed || tip.is_superseded();
    let earlier = &segments[..segments.len() - 1];
    Session {
        key: Key { store: database.store.id.clone(), id: root.id.clone() },
        id: tip.id.clone(),
        title: titled.title.clone(),
        title_origin: titled.title_origin,
        earlier: earlier
            .iter()
            .map(|row| Segment { id: row.id.clone(), title: row.title.clone() })
            .collect(),
        sub_agents: owned().map(|row| row.id.clone()).collect(),
        parent: forest.origin(lineage.segments[0]).map(|row| row.id.clone()),
        source: root.source.clone(),
        model: segments.iter().rev().find_map(|row| row.model.clone()),
        cwd: segments.iter().rev().find_map(|row| row.cwd.clone()),
        job: job(root),
        started_at: root.started_at,
        // The messages that a branch is made with keep their old times.
        last_active: match tip.markers.branch {
            true => tip.last_active().max(tip.started_at),
            false => tip.last_active(),
        },
        archived: root.archived,
        pinned: segments.iter().any(|row| row.pinned),
        hidden: is_unlisted || root.source == "tool",
        hidden_by_source: root.source == "tool" && !is_unlisted,
        tokens: segments.iter().fold(0, |sum, row| row.tokens.saturating_add(sum)),
        cached_tokens: segments.iter().fold(0, |sum, row| row.cached_tokens.saturating_add(sum)),
        cost: segments.iter().filter_map(|row| Some(row.cost?.0)).reduce(|a, b| a + b),
        branch: segments.iter().rev().find_map(|row| row.branch.clone()),
        repository: segments
            .iter()
            .rev()
            .find_map(|row| Some(Repository::Root(row.repository.as_deref()?.into()))),
        expires_at: database.sweep().and_then(|sweep| sweep.takes(&segments)),
        stamp: Fingerprint::of(&stamps),
        ..Session::default()
    }
}

/// A scheduled run's id is `cron_<job>_<date>_<time>`.
fn job(root: &Row) -> Option<CompactString> {
    root.id.as_str().strip_prefix("cron_")?.rsplitn(3, '_').nth(2).map(Into::into)
}

pub fn read_rows(
    database: &Database<'_>,
    filter: &str,
    values: impl Params,
    warnings: &mut Vec<String>,
) -> Result<Vec<Row>> {
    let sql =
        format!("SELECT {} FROM sessions {filter}", database.schema.sessions.select(&COLUMNS));
    let receipts = database.receipts()?;
    let mut statement = database.connection.prepare_cached(&sql)?;
    let mut found = statement.query(values)?;
    let mut rows = Vec::new();
    while let Some(row) = found.next()? {
        rows.extend(parse_row(row, receipts, warnings));
    }
    Ok(rows)
}

/// The numbers are positions in [`COLUMNS`].
fn parse_row(
    row: &rusqlite::Row<'_>,
    receipts: &Receipts,
    warnings: &mut Vec<String>,
) -> Option<Row> {
    let word = |column| text(row, column).filter(|text| !text.is_empty()).map(CompactString::from);
    let time = |column| number(row, column).and_then(Time::from_seconds);
    let count = |column| number(row, column).unwrap_or_default() as u64;
    let Some(id) = row.get_ref(0).ok().and_then(|id| id.as_str().ok()).map(SessionId::from) else {
        warnings.push("a session whose id is not text was skipped".into());
        return None;
    };
    let started_at = time(4).unwrap_or_else(|| {
        warnings.push(format!("session {id} has no valid start time"));
        Time::default()
    });
    let source = word(2).filter(|source| source != "local").or_else(|| word(3)).or_else(|| word(2));
    let title_origin = match word(10).as_deref() {
        None => TitleOrigin::Unknown,
        Some("user") => TitleOrigin::User,
        Some(_) => TitleOrigin::Automatic,
    };
    let stamp = Fingerprint::of(&(started_at, count(21), count(22), count(23)));
    let stamp =
        receipts.unfinished.get(&id).map_or(stamp, |turns| Fingerprint::of(&(stamp, turns)));
    // Hermes writes 0 for a model whose price it does not know.
    let is_priced = || word(26).is_some_and(|status| status != "unknown");
    let costs = [18, 19].map(|column| number(row, column)).into_iter().flatten();
    let cost = costs.clone().find(|&cost| cost > 0.0).or(costs.last().filter(|_| is_priced()));
    Some(Row {
        successor: receipts.successors.get(&id).cloned(),
        id,
        parent: text(row, 1).map(Into::into),
        source: source.unwrap_or_else(|| "unknown".into()),
        started_at,
        ended_at: time(5),
        end_reason: word(6),
        markers: text(row, 7).map(|config| markers(&config)).unwrap_or_default(),
        session_key: word(8),
        title: word(9).filter(|title| !title.trim().is_empty()).map(Into::into),
        title_origin,
        model: word(11),
        cwd: word(12).map(|cwd| cwd.as_str().into()),
        archived: flag(row, 13),
        pinned: flag(row, 14),
        hidden: flag(row, 15),
        branch: word(27),
        repository: word(28),
        tokens: count(16).saturating_add(count(17)).saturating_add(count(24)),
        cached_tokens: count(25),
        cost: cost.map(Cost),
        last_activity: time(20),
        stamp,
    })
}

fn markers(config: &str) -> Markers {
    let config = config.contains("_from").then(|| serde_json::from_str(config).ok()).flatten();
    let config: serde_json::Value = config.unwrap_or_default();
    let has = |marker: &str| !config[marker].is_null();
    Markers {
        branch: has("_branched_from"),
        reset: has("_reset_from"),
        delegate: has("_delegate_from"),
    }
}

/// Answered from an index alone. An undo changes `active` on old rows, so ids would not be enough.
pub fn read_activity(
    database: &Database<'_>,
    filter: &str,
    values: impl Params,
) -> Result<Activity> {
    let sql = format!(
        "SELECT session_id, max(timestamp) FILTER (WHERE timestamp BETWEEN 0 AND 4200000000),
                count(*), max(id), total(id * {})
         FROM messages {filter} GROUP BY session_id",
        database.schema.messages.or_null("active"),
    );
    let mut statement = database.connection.prepare_cached(&sql)?;
    let found = statement.query_map(values, |row| {
        let stamp =
            Fingerprint::of(&[1, 2, 3, 4].map(|column| number(row, column).map(f64::to_bits)));
        Ok((
            text(row, 0).unwrap_or_default().into(),
            (number(row, 1).and_then(Time::from_seconds), stamp),
        ))
    })?;
    Ok(found.collect::<Result<_, _>>()?)
}

pub fn add_activity(row: &mut Row, activity: &Activity) {
    if let Some(&(newest, stamp)) = activity.get(&row.id) {
        row.last_activity = row.last_activity.max(newest);
        row.stamp = Fingerprint::of(&(row.stamp, stamp));
    }
}
