//! Proposing changes, looking at the plan and the log, and the one direct rename.

use std::collections::HashSet;
use std::sync::Arc;

use rmcp::schemars::{self, JsonSchema};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Call, Tool, one_of, selector};
use crate::assist::reply::{self, ROOM};
use crate::library::tidying::{Find, Rules};
use crate::library::{
    Among, Choice, Commit, Force, Purpose, Row, Selected, Selection, Staged, Status, json, tally,
};
use crate::session::{Action, Author, Change, Error, Result, Session};

const WHO_COMMITS: &str = "Nothing in the plan has been applied. Show it to the user, who commits \
    it in `librarian` (c, then y) or with `librarian commit`.";
const ROWS_OF_A_LISTED_COMMIT: usize = 1_500;

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Verb {
    Archive,
    Unarchive,
    Delete,
    Rename,
    Pin,
    Unpin,
    Tag,
    Untag,
    Redact,
    Offload,
    Restore,
}

/// Propose one kind of change for some sessions. It only adds rows to the plan; nothing happens
/// until the user commits. Prefer archive, which hides a session and keeps it, to delete. The
/// user's own rows are never replaced, and live or pinned sessions are not deleted. With the vault
/// on, offload frees a session's disk space and keeps it listed; restore gives one that is only in
/// the vault (`is:vaulted`) back to its agent.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Stage {
    action: Verb,
    /// The sessions, each by its `ref`, id or exact title
    #[serde(default)]
    refs: Vec<String>,
    /// In place of `refs`: every session that matches this search strictly, by whole words
    query: Option<String>,
    /// Why, in a few words. The user reads it beside each row
    reason: String,
    /// For rename: the new title, for one session
    title: Option<String>,
    /// For tag and untag: one word
    tag: Option<String>,
    /// For redact: only the secrets with these ids, from the secrets tool; else all
    #[serde(default)]
    secrets: Vec<String>,
    /// For duplicates: the session that is kept. A delete is blocked if that one goes too
    keeper: Option<String>,
}

impl Stage {
    fn action(&self) -> Result<Action> {
        let needs = |given: &Option<String>, name| {
            given.clone().ok_or_else(|| Error::usage(format!("that action needs `{name}`")))
        };
        Ok(match self.action {
            Verb::Archive => Action::Archive,
            Verb::Unarchive => Action::Unarchive,
            Verb::Delete => Action::Delete,
            Verb::Rename => Action::Rename { new_title: Some(needs(&self.title, "title")?) },
            Verb::Redact => Action::Redact { secrets: Vec::new() },
            Verb::Offload => Action::Offload,
            Verb::Restore => Action::Restore { new_title: None },
            Verb::Pin => Action::Pin,
            Verb::Unpin => Action::Unpin,
            Verb::Tag => Action::Tag { name: needs(&self.tag, "tag")? },
            Verb::Untag => Action::Untag { name: needs(&self.tag, "tag")? },
        })
    }
}

impl Tool for Stage {
    const NAME: &str = "stage";

    fn run(self, call: &mut Call<'_>) -> Result<Value> {
        let (library, action) = (call.library.clone(), self.action()?);
        if self.reason.trim().is_empty() {
            return Err(Error::usage("`reason` is blank").hint("say why, for the user to judge"));
        }
        let Selected { mut sessions, selection, .. } =
            call.select(&selector(&self.refs, self.query.as_deref())?, Purpose::of(&action))?;
        if self.action == Verb::Rename && sessions.len() > 1 {
            return Err(Error::usage("a title is for one session").hint("call once for each"));
        }
        if self.action == Verb::Redact {
            let choice = Choice::new(Vec::new(), self.secrets)?;
            let made = library.redactions((&sessions, selection), &choice, &call.progress)?;
            call.warn(made.warnings);
            let sign = |it| Change {
                reason: Some(self.reason.clone()),
                author: call.author.clone(),
                ..it
            };
            return outcome(
                call,
                &library.stage(made.changes.into_iter().map(sign).collect(), selection)?,
            );
        }
        let keeper = self.keeper.map(|keeper| call.session(&keeper)).transpose()?;
        let change = |session: &_| Change {
            reason: Some(self.reason.clone()),
            author: call.author.clone(),
            keeper: keeper.as_ref().map(|keeper| keeper.key.clone()),
            keeper_id: keeper.as_ref().map(|keeper| keeper.id.clone()),
            ..Change::new(session, action.clone())
        };
        let kept = sessions.extract_if(.., |one| keeper.as_ref().is_some_and(|k| k.key == one.key));
        let kept: Vec<_> = kept.map(|one| (change(&one), "it is the keeper".to_owned())).collect();
        if self.action == Verb::Restore && selection == Selection::Bulk {
            sessions.retain(|one| one.vaulted.is_some());
        }
        let whole =
            |one: &Arc<Session>| match self.action {
                Verb::Restore => library
                    .restoring(one, &[])
                    .map(|Change { key, vault, .. }| Change { key, vault, ..change(one) }),
                _ => Ok(change(one)),
            };
        let mut staged =
            library.stage(sessions.iter().map(whole).collect::<Result<_>>()?, selection)?;
        staged.spared.extend(kept);
        outcome(call, &staged)
    }
}

fn list(forms: Value) -> Vec<Value> {
    if let Value::Array(forms) = forms { forms } else { Vec::new() }
}

fn rows<'a>(rows: impl IntoIterator<Item = &'a Row>, room: usize) -> Vec<Value> {
    reply::page(rows.into_iter().flat_map(|row| list(json::rows([row]))), room)
}

fn spared(spared: &[(Change, String)], room: usize) -> Vec<Value> {
    reply::page(spared.chunks(1).flat_map(|one| list(json::spared(one))), room)
}

/// What was just staged, as the whole plan's dry run sees it.
pub fn outcome(call: &Call<'_>, staged: &Staged) -> Result<Value> {
    let new = call.library.staged_rows(staged)?;
    let (changes, passed) = (rows(&new, ROOM * 2 / 3), spared(&staged.spared, ROOM / 3));
    let left_out = [
        (staged.changes.len().saturating_sub(changes.len()), "staged: the plan tool lists them"),
        (staged.spared.len() - passed.len(), "spared"),
    ];
    let left_out = left_out.iter().filter(|(count, _)| *count > 0);
    Ok(json!({
        "staged": staged.changes.len(),
        "replaced": staged.replacing(),
        "plan": staged.plan,
        "next_step": (!staged.plan.is_empty()).then_some(WHO_COMMITS),
        "left_out": left_out.map(|(count, what)| format!("{count} more {what}")).collect::<Value>(),
        "changes": changes,
        "spared": passed,
    }))
}

/// Take proposed rows out of the plan. Rows that the user staged stay.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Unstage {
    /// The sessions whose rows should go, each by its `ref`
    #[serde(default)]
    refs: Vec<String>,
    /// In place of `refs`: every row that you staged
    #[serde(default)]
    all: bool,
}

impl Tool for Unstage {
    const NAME: &str = "unstage";

    fn run(self, call: &mut Call<'_>) -> Result<Value> {
        if self.refs.is_empty() != self.all {
            return Err(Error::usage("give either `refs` or `all`"));
        }
        let plan = call.library.plan()?;
        let among = Among::Changes { rows: &plan.iter().collect::<Vec<_>>(), place: "the plan" };
        let key = |reference: &String| call.library.key_among(reference, among);
        let keys = self.refs.iter().map(key).collect::<Result<HashSet<_>>>()?;
        let dropped = call.library.unstage(|row| match self.all {
            true => row.author == call.author,
            false => row.author != Author::User && keys.contains(&row.key),
        })?;
        let plan = call.library.plan()?;
        let stayed = plan.iter().filter(|row| keys.contains(&row.key));
        let stayed: Vec<_> = stayed.map(|row| (row.clone(), "the user staged it".into())).collect();
        Ok(
            json!({ "unstaged": dropped.len(), "plan": tally(&plan), "spared": spared(&stayed, ROOM) }),
        )
    }
}

/// Propose a cleanup by fixed rules, each row with its reason: duplicates, empty, trivial and stale
/// sessions, and missing titles. It only adds rows to the plan. Read them, and unstage what the
/// user would want to keep.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Tidy {
    /// Only the sessions that match this search strictly; else all that are not archived
    #[serde(default)]
    query: String,
    /// Look only for some of: duplicates, empty, trivial, stale, titles, large
    #[serde(default)]
    only: Vec<String>,
}

impl Tool for Tidy {
    const NAME: &str = "tidy";

    fn run(self, call: &mut Call<'_>) -> Result<Value> {
        let library = call.library.clone();
        let mut rules = Rules::usual(&library.environment().settings);
        if !self.only.is_empty() {
            let finds = self.only.iter().map(|name| one_of("only", name, &Find::ALL, Find::name));
            rules.finds = finds.collect::<Result<_>>()?;
        }
        call.require_index()?;
        let tidied = library.tidy(&self.query, &rules, &call.progress)?;
        call.warn(tidied.warnings);
        // The user should see who asked for these rows.
        let signed = |change| Change { author: call.author.clone(), ..change };
        let changes = tidied.staged.changes.into_iter().map(signed).collect();
        let mut staged = library.stage(changes, Selection::Bulk)?;
        staged.spared.extend(tidied.staged.spared);
        let mut answer = outcome(call, &staged)?;
        answer["examined"] = tidied.examined.into();
        Ok(answer)
    }
}

/// Show the pending plan with its dry run: who staged each row, whether it is ready or blocked, and
/// what else it touches.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Plan {
    /// The `next_offset` of the page before
    #[serde(default)]
    offset: usize,
}

impl Tool for Plan {
    const NAME: &str = "plan";
    const READS_ONLY: bool = true;

    fn run(self, call: &mut Call<'_>) -> Result<Value> {
        let dry_run = call.library.dry_run(Force::No)?;
        let (shown, total) =
            (rows(dry_run.rows.iter().skip(self.offset), ROOM), dry_run.rows.len());
        Ok(json!({
            "total": total,
            "ready": dry_run.ready(),
            "plan": tally(dry_run.rows.iter().map(|row| &row.change)),
            "deletes_content": dry_run.deletes_content(),
            "next_step": (total > 0).then_some(WHO_COMMITS),
            "next_offset": reply::next(self.offset, shown.len(), total),
            "changes": shown,
        }))
    }
}

/// Show the commits, newest first: what was applied and what was skipped. The user takes one back
/// with `librarian undo N`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Log {
    /// Show all the rows of this commit
    commit: Option<i64>,
    /// The `next_offset` of the page before
    #[serde(default)]
    offset: usize,
}

impl Tool for Log {
    const NAME: &str = "log";
    const READS_ONLY: bool = true;

    fn run(self, call: &mut Call<'_>) -> Result<Value> {
        let log = call.library.log()?;
        let form = |commit: &Commit, offset, room| {
            let (authors, rows_of) = (commit.authors.clone(), &commit.rows);
            let mut form = json::commit(&Commit { authors, rows: Vec::new(), ..*commit });
            let shown = rows(rows_of.iter().skip(offset), room);
            let applied = rows_of.iter().filter(|row| row.status == Status::Applied);
            form["applied"] = tally(applied.map(|row| &row.change)).into();
            form["total"] = rows_of.len().into();
            form["next_offset"] = reply::next(offset, shown.len(), rows_of.len()).into();
            form["changes"] = shown.into();
            form
        };
        if let Some(number) = self.commit {
            let found = log.iter().find(|commit| commit.number.0 == number);
            return found.map(|commit| form(commit, self.offset, ROOM)).ok_or_else(|| {
                Error::not_found(format!("there is no commit {number}"))
                    .hint("leave out `commit` to list them")
            });
        }
        let listed =
            log.iter().skip(self.offset).map(|commit| form(commit, 0, ROWS_OF_A_LISTED_COMMIT));
        let shown = reply::page(listed, ROOM);
        let next = reply::next(self.offset, shown.len(), log.len());
        Ok(json!({ "total": log.len(), "next_offset": next, "commits": shown }))
    }
}

/// Rename one session at once. Use it only when the user has named the session and dictated the
/// title; titles of your own go through `stage`. It is logged, and the user can undo it.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Rename {
    /// The session: its `ref`, id or exact title
    r#ref: String,
    /// The title, as the user gave it
    title: String,
}

impl Tool for Rename {
    const NAME: &str = "rename";

    fn run(self, call: &mut Call<'_>) -> Result<Value> {
        let session = call.session(&self.r#ref)?;
        let report = call.library.rename_now(&session, &self.title, &call.author)?;
        let mut answer = json::report(&report);
        answer["undo"] = report.commit.map(|number| format!("librarian undo {number}")).into();
        call.warn(report.warnings);
        Ok(reply::bounded(answer))
    }
}
