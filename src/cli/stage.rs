//! The commands that stage changes.

use std::sync::Arc;

use clap::Args;
use serde_json::json;

use super::changes::{self, Runs};
use super::{Context, Exit, commit};
use crate::library::{Purpose, Selected, Selection, Selector, Staged, json};
use crate::session::{Action, Change, Error, Result, Session, format, text};

#[derive(Args)]
pub struct Chosen {
    #[arg(value_name = "REF", required_unless_present = "query", conflicts_with = "query")]
    references: Vec<String>,
    /// Every session that matches strictly: whole words, nothing fuzzy
    #[arg(long = "where", value_name = "QUERY", allow_hyphen_values = true)]
    query: Option<String>,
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
    /// With --where, include sessions that may be open: recently active, or their agent is running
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
    /// Include sessions that may be open: recently active, or their agent is running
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
    fn select_for(
        &self,
        context: &Context,
        manner: &Manner,
        purpose: Purpose,
    ) -> Result<(Vec<Arc<Session>>, Selection)> {
        if let ([reference], true) = (&self.references[..], manner.now)
            && let Some(session) = context.library.listed_under_id(reference)
        {
            return Ok((vec![session], Selection::Named));
        }
        self.select(context, purpose).map(|selected| (selected.sessions, selected.selection))
    }

    pub fn select(&self, context: &Context, purpose: Purpose) -> Result<Selected> {
        let Context { library, console } = context;
        let selector = match &self.query {
            Some(typed) => Selector::Matching(typed.clone()),
            None => Selector::Named(self.references.clone()),
        };
        context.refresh()?;
        let selected = library.select(&selector, purpose, &console.progress())?;
        selected.warnings.iter().for_each(|warning| console.warn(warning));
        Ok(selected)
    }
}

pub fn run(context: &Context, targets: &Targets, action: &Action) -> Result<Exit> {
    let (sessions, selection) =
        targets.chosen.select_for(context, &targets.manner, Purpose::of(action))?;
    let changes = sessions
        .iter()
        .map(|session| Change { force: targets.force, ..Change::new(session, action.clone()) });
    submit(context, changes.collect(), selection, &targets.manner)
}

pub fn remove(
    context: &Context,
    Delete { chosen, reason, force }: Delete,
    action: &Action,
) -> Result<Exit> {
    run(context, &Targets { chosen, manner: Manner { reason, now: false }, force }, action)
}

pub fn rename(context: &Context, Rename { mut words, query, manner }: Rename) -> Result<Exit> {
    let title = words.split_off(usize::from(query.is_none()));
    if title.is_empty() {
        return Err(Error::usage("a rename needs a session and a title")
            .hint("librarian rename REF \"New title\""));
    }
    let (sessions, _) =
        Chosen { references: words, query }.select_for(context, &manner, Purpose::Change)?;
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
    let rows = library.staged_rows(staged)?;
    if console.json {
        console.document(
            &json!({ "changes": json::rows(&rows), "spared": json::spared(&staged.spared) }),
        );
    } else {
        changes::print(context, &rows, Runs::Grouped);
    }
    print_spared(context, &staged.spared);
    staged
        .replacing()
        .into_iter()
        .for_each(|note| console.warn(&format!("that was staged {note}")));
    if !rows.is_empty() && !console.json {
        let plan = &staged.plan;
        console.advise(&format!("Staged; nothing has changed yet. The plan holds {plan}: `librarian commit` shows the dry run and asks."));
    }
    Ok(Exit::Done)
}

const MOST_SPARED_SHOWN: usize = 30;

pub fn print_spared(context: &Context, spared: &[(Change, String)]) {
    // On a terminal, thousands would push the plan out of sight.
    let most = if context.console.columns.is_some() { MOST_SPARED_SHOWN } else { usize::MAX };
    if let more @ 1.. = spared.len().saturating_sub(most) {
        context.console.note(format!("spared these, and {more} more that --json lists:"));
    }
    for (change, why) in spared.iter().take(most) {
        context.console.note(format!(
            "spared {} ({}): {why}",
            text::quoted(&change.shown_label()),
            change.id
        ));
    }
}
