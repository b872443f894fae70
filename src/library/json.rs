//! The JSON forms of sessions and changes, which scripts and agents depend on.

use serde_json::{Value, json};

use super::vault::VaultStatus;
use super::{Commit, How, Match, Report, Row};
pub use crate::handoff::json::{call, dropped, joined, message, transcript, work};
use crate::session::secrets::hidden;
use crate::session::{Activity, Change, Error, Kind, OpenIn, Session, Summary, Time};
use crate::tidy::stats::DiskUse;

pub fn session(session: &Session, summary: &Summary, now: Time) -> Value {
    json!({
        "ref": session.key.to_string(),
        "id": session.id,
        "agent": session.key.store.agent(),
        "profile": session.key.store.profile(),
        "title": session.title,
        "label": session.label(),
        "source": Some(&session.source).filter(|source| !source.is_empty()),
        "model": session.model,
        "cwd": session.cwd.as_ref().map(|cwd| cwd.to_string_lossy()),
        "project": session.project.as_ref().map(|project| &project.root),
        "branch": session.branch,
        "parent": session.parent_ref(),
        "started_at": session.started_at.rfc3339(),
        "last_active": session.last_active.rfc3339(),
        "messages": session.messages(),
        "tokens": session.tokens,
        "cached_tokens": session.cached_tokens,
        "cost": session.cost,
        "archived": session.archived,
        "pinned": session.pinned,
        "hidden": session.hidden,
        "vaulted": session.vaulted.is_some(),
        "machine": session.vaulted.as_ref().map(|vaulted| &vaulted.machine),
        "live": session.is_live(now),
        "pane": session.open_in.as_ref().and_then(|place| Some(&place.pane.as_ref()?.id)),
        "open_in": session.open_in.as_deref().map(open_in),
        "expires_at": session.expires_at.map(Time::rfc3339),
        "tags": session.tags,
        "goal": summary.goal,
        "outcome": summary.outcome,
    })
}

pub fn disk_use(found: &DiskUse) -> Value {
    let kinds = found
        .0
        .iter()
        .map(|it| json!({ "owner": it.owner, "kind": it.kind.name(), "bytes": it.bytes }));
    json!({ "bytes": found.total(), "compactable": found.free_pages(), "by_kind": kinds.collect::<Value>() })
}

fn open_in(place: &OpenIn) -> Value {
    json!({
        "pid": place.pid,
        "terminal": place.terminal,
        "socket": place.pane.as_ref().map(|pane| pane.socket.to_string_lossy()),
        "name": place.pane.as_ref().map(|pane| &pane.name),
        "activity": place.activity.map(Activity::name),
    })
}

/// Adds to a session's form how a search found it.
pub fn add_match(form: &mut Value, matched: Option<Match>) {
    if let Some(matched) = matched {
        form["match"] = matched.name().into();
    }
    form["how"] = matched.and_then(Match::how).map(How::name).into();
}

pub fn change(change: &Change, status: &str, detail: &str) -> Value {
    json!({
        "action": change.action.name(),
        "ref": change.key.to_string(),
        "id": change.id,
        "title": change.title.as_deref().map(hidden),
        "label": change.shown_label(),
        "new_title": change.action.new_title().map(hidden),
        "tag": change.action.tag(),
        "from": change.action.relocation().map(|it| it.from.to_string_lossy()),
        "to": change.action.relocation().map(|it| it.to.to_string_lossy()),
        "secrets": change.action.secrets().iter().map(|it| json!({ "id": it.id, "rule": it.rule })).collect::<Value>(),
        "kind": change.kind.map(Kind::name),
        "reason": change.reason.as_deref().map(hidden),
        "keeper": change.keeper.as_ref().map(|keeper| change.keeper_id.as_ref().unwrap_or(&keeper.id)),
        "author": change.author.to_string(),
        "status": status,
        "detail": Some(detail).filter(|detail| !detail.is_empty()).map(hidden),
    })
}

pub fn rows<'a>(rows: impl IntoIterator<Item = &'a Row>) -> Value {
    rows.into_iter().map(|row| change(&row.change, row.status.name(), &row.detail)).collect()
}

pub fn spared(spared: &[(Change, String)]) -> Value {
    spared.iter().map(|(spared, why)| change(spared, "spared", why)).collect()
}

pub fn report(report: &Report) -> Value {
    let exported: Vec<_> = report.exported.iter().map(|path| path.to_string_lossy()).collect();
    json!({ "commit": report.commit.map(|number| number.0), "changes": rows(&report.rows), "exported": exported, "advice": report.advice() })
}

pub fn commit(commit: &Commit) -> Value {
    json!({
        "commit": commit.number.0,
        "time": commit.time.rfc3339(),
        "authors": commit.authors.iter().map(ToString::to_string).collect::<Vec<_>>(),
        "undoes": commit.undoes.map(|number| number.0),
        "undone": commit.undone,
        "changes": rows(&commit.rows),
    })
}

pub fn vault(status: &VaultStatus) -> Value {
    let machines = status.machines.iter().map(|it| {
        json!({
            "name": it.name, "this": it.is_this, "sessions": it.sessions,
            "session_bytes": it.session_bytes, "incomplete": it.incomplete,
            "last_active": it.last_active.rfc3339(),
        })
    });
    json!({
        "on": status.is_on,
        "folder": status.folder.to_string_lossy(),
        "machine": status.machine,
        "sessions": status.machines.iter().map(|it| it.sessions).sum::<usize>(),
        "bytes": status.bytes,
        "machines": machines.collect::<Value>(),
        "warnings": Vec::from_iter(status.problem.as_ref().map(Error::to_string)),
    })
}
