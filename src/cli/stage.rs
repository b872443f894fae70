//! The commands that stage changes.

use std::collections::HashSet;
use std::sync::Arc;

use clap::Args;
use serde_json::json;

use super::{Context, Exit, commit};
use crate::library::{Query, Row, Selection, Staged, json, tally};
use crate::session::{Action, Change, Error, Key, Result, Session, format, text};

#[derive(Args)]
pub struct Chosen {
    #[arg(value_name = "REF", required_unless_present = "query", conflicts_with = "query")]
    pub references: Vec<String>,
    /// Every session that matches strictly: whole words, nothing fuzzy
    #[arg(long = "where", value_name = "QUERY", allow_hyphen_values = true)]
    pub query: Option<String>,
}

#[derive(Args)]
pub struct Manner {
    /// Why, for the plan and the log
    #[arg(long)]
    pub reason: Option<String>,
    /// Commit just this at once, and leave the plan alone
    #[arg(long)]
    pub now: bool,
}

#[derive(Args)]
pub struct Targets {
    #[command(flatten)]
    chosen: Chosen,
    #[command(flatten)]
    manner: Manner,
    /// With --where, take sessions that are perhaps open: just used, or in a running agent's reach
    #[arg(long)]
    force: bool,
}

#[derive(Args)]
pub struct Delete {
    #[command(flatten)]
    chosen: Chosen,
    /// Why, for the plan and the log
    #[arg(long)]
    reason: Option<String>,
    /// Go ahead although a session is perhaps open: just used, or in a running agent's reach
    #[arg(long)]
    force: bool,
}

#[derive(Args)]
pub struct Rename {
    /// The session, then its new title. With --where, only the title
    #[arg(value_names = ["REF", "TITLE"], num_args = 1.., required = true)]
    words: Vec<String>,
    /// The one session that matches strictly
    #[arg(long = "where", value_name = "QUERY", allow_hyphen_values = true)]
    query: Option<String>,
    #[command(flatten)]
    manner: Manner,
}

impl Chosen {
    /// Spares a change that is committed at once the look at every session.
    fn sessions_for(
        &self,
        context: &Context,
        manner: &Manner,
        adjust: impl Fn(Query) -> Query,
    ) -> Result<(Vec<Arc<Session>>, Selection)> {
        if let ([reference], true) = (&self.references[..], manner.now)
            && let Some(session) = context.library.listed_under_id(reference)
        {
            return Ok((vec![session], Selection::Named));
        }
        self.sessions(context, adjust)
    }

    /// Each session once. `adjust` may widen a query's scope.
    pub fn sessions(
        &self,
        context: &Context,
        adjust: impl Fn(Query) -> Query,
    ) -> Result<(Vec<Arc<Session>>, Selection)> {
        let Context { library, console } = context;
        let query = self
            .query
            .as_ref()
            .map(|typed| Query::parse(typed, library.environment())?.strict())
            .transpose()?;
        let refresh = context.refresh()?;
        if let Some(query) = query {
            if refresh.unreadable {
                return Err(Error::unreadable(
                    "nothing was selected, as a store could not be read",
                ));
            }
            library.doubts(&query)?.iter().for_each(|doubt| console.warn(doubt));
            return Ok((library.select(&adjust(query), &console.progress())?, Selection::Bulk));
        }
        let named = self
            .references
            .iter()
            .map(|reference| library.resolve(reference).map_err(|error| refresh.excuse(error)));
        let mut named = named.collect::<Result<Vec<_>>>()?;
        let mut seen = HashSet::new();
        named.retain(|session| seen.insert(session.key.clone()));
        // An untitled session goes by its first prompt in the plan.
        if named.iter().any(|session| session.title.is_none()) {
            named = library
                .describe(&named, &console.progress())?
                .into_iter()
                .map(|found| found.session)
                .collect();
        }
        Ok((named, Selection::Named))
    }
}

pub fn run(context: &Context, targets: &Targets, action: &Action) -> Result<Exit> {
    // These are mostly meant for sessions that a plain query would leave out.
    let adjust = |query: Query| {
        if *action == Action::Unarchive { query.including_archived() } else { query }
    };
    let (sessions, selection) = targets.chosen.sessions_for(context, &targets.manner, adjust)?;
    let changes = sessions
        .iter()
        .map(|session| Change { force: targets.force, ..Change::new(session, action.clone()) });
    submit(context, changes.collect(), selection, &targets.manner)
}

pub fn delete(context: &Context, Delete { chosen, reason, force }: Delete) -> Result<Exit> {
    run(context, &Targets { chosen, manner: Manner { reason, now: false }, force }, &Action::Delete)
}

pub fn rename(context: &Context, Rename { mut words, query, manner }: Rename) -> Result<Exit> {
    let title = words.split_off(usize::from(query.is_none()));
    if title.is_empty() {
        return Err(Error::usage("a rename needs a session and a title")
            .hint("librarian rename REF \"New title\""));
    }
    let (sessions, _) =
        Chosen { references: words, query }.sessions_for(context, &manner, |query| query)?;
    let [session] = &sessions[..] else {
        let matched = format::count(sessions.len(), "session");
        return Err(Error::refused(format!("the query matches {matched}, and a title is for one"))
            .hint("name it by its id"));
    };
    let change = Change::new(session, Action::Rename { new_title: Some(title.join(" ")) });
    submit(context, vec![change], Selection::Named, &manner)
}

/// Stages the changes, or with `--now` commits them.
pub fn submit(
    context: &Context,
    mut changes: Vec<Change>,
    selection: Selection,
    manner: &Manner,
) -> Result<Exit> {
    let Context { library, console } = context;
    changes.iter_mut().for_each(|change| change.reason.clone_from(&manner.reason));
    if changes.is_empty() {
        console.note("no session matches");
    }
    if manner.now {
        let (report, spared) = library.commit_now(changes, selection, &console.progress())?;
        print_spared(context, &spared);
        return Ok(commit::conclude(console, &report));
    }
    print_staged(context, &library.stage(changes, selection)?)
}

/// Shows what was just staged, as the whole plan's dry run sees it.
pub fn print_staged(context: &Context, staged: &Staged) -> Result<Exit> {
    let Context { library, console } = context;
    let dry_run = library.dry_run()?;
    let new: HashSet<&Change> = staged.changes.iter().collect();
    let rows: Vec<Row> = dry_run
        .staged()
        .filter(|(change, _)| new.contains(change))
        .map(|(_, row)| row.clone())
        .collect();
    if console.json {
        console.document(
            &json!({ "changes": json::rows(&rows), "spared": json::spared(&staged.spared) }),
        );
    } else {
        commit::print_grouped(context, &rows);
    }
    print_spared(context, &staged.spared);
    if !rows.is_empty() && !console.json {
        let plan = tally(dry_run.rows.iter().map(|row| &row.change));
        console.note(format!("Staged; nothing has changed yet. The plan holds {plan}: `librarian commit` shows the dry run and asks."));
    }
    Ok(Exit::Done)
}

fn print_spared(context: &Context, spared: &[(Change, String)]) {
    for (change, why) in spared {
        context.console.note(format!(
            "spared {} ({}): {why}",
            text::quoted(&change.label),
            change.id
        ));
    }
}

/// The key that a REF names among some changes, whose sessions may no longer be in a store.
pub fn key_among<'a>(
    context: &Context,
    reference: &str,
    changes: impl Iterator<Item = &'a Change>,
    place: &str,
) -> Result<Key> {
    let changes: Vec<&Change> = changes.collect();
    let names = |change: &&&Change| {
        [
            Some(change.id.as_str()),
            Some(change.key.id.as_str()),
            Some(&change.key.to_string()),
            change.title.as_deref(),
        ]
        .contains(&Some(reference))
    };
    let keys: HashSet<&Key> = changes.iter().filter(names).map(|change| &change.key).collect();
    if let [key] = keys.into_iter().collect::<Vec<_>>()[..] {
        return Ok(key.clone());
    }
    context.refresh()?;
    let session = context
        .library
        .resolve(reference)
        .or_else(|error| context.library.resolve_trashed(reference).map_err(|_| error))?;
    if !changes.iter().any(|change| change.key == session.key) {
        return Err(Error::not_found(format!(
            "{place} has no change to {}",
            text::quoted(reference)
        )));
    }
    Ok(session.key.clone())
}
