//! `trash`: listing, restoring and emptying.

use clap::{Args, Subcommand};
use serde_json::{Value, json};

use super::commit::Asking;
use super::stage::{self, Chosen, Manner};
use super::table::{Fit, Table};
use super::{Context, Exit, list};
use crate::library::{Preview, Query, Selection, Trashed, json};
use crate::session::{Action, Change, Error, Key, Result, Summary, format};

#[derive(Args)]
pub struct Arguments {
    /// Only the deleted sessions that match
    query: Vec<String>,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    /// Stage bringing deleted sessions back
    Restore {
        #[command(flatten)]
        chosen: Chosen,
        /// Restore under this title, if the old one has been taken
        #[arg(long)]
        title: Option<String>,
        #[command(flatten)]
        manner: Manner,
    },
    /// Forget deleted sessions for good. This cannot be undone
    Empty {
        /// Only those that match strictly
        #[arg(long = "where", value_name = "QUERY", allow_hyphen_values = true)]
        query: Option<String>,
        #[command(flatten)]
        asking: Asking,
    },
}

pub fn run(context: &Context, arguments: Arguments) -> Result<Exit> {
    let library = &context.library;
    let parse = |typed: &str| Query::parse(typed, library.environment());
    let select = |typed: &str| library.trash(&parse(typed)?.strict()?);
    context.refresh()?;
    match arguments.command {
        None => print(context, &library.trash(&parse(&arguments.query.join(" "))?)?),
        Some(Command::Restore { chosen, title, manner }) => {
            let mut sessions = chosen
                .references
                .iter()
                .map(|name| library.resolve_trashed(name))
                .collect::<Result<Vec<_>>>()?;
            sessions.extend(
                chosen
                    .query
                    .as_deref()
                    .map(select)
                    .transpose()?
                    .into_iter()
                    .flatten()
                    .map(|copy| copy.session),
            );
            let changes = sessions
                .iter()
                .map(|session| Change::new(session, Action::Restore { new_title: title.clone() }));
            return stage::submit(context, changes.collect(), Selection::Named, &manner);
        }
        Some(Command::Empty { query, asking }) => {
            let mut doomed =
                query.as_deref().map_or_else(|| library.trash(&Query::default()), select)?;
            let keys: Vec<Key> = if query.is_some() {
                doomed.iter().map(|copy| copy.session.key.clone()).collect()
            } else {
                library.kept_copies()?
            };
            let going: std::collections::HashSet<&Key> = keys.iter().collect();
            doomed.retain(|copy| going.contains(&copy.session.key));
            empty(context, &doomed, &keys, &asking)?;
        }
    }
    Ok(Exit::Done)
}

fn empty(context: &Context, doomed: &[Trashed], keys: &[Key], asking: &Asking) -> Result<()> {
    let Context { library, console } = context;
    library.require_unneeded(keys.iter())?;
    let spare = keys.len().saturating_sub(doomed.len());
    let mut what = format::count(doomed.len(), "session");
    if spare > 0 {
        what += &format!(" and the spare copies of {spare} restored");
    }
    if !console.json || asking.dry_run {
        print(context, doomed);
    }
    let shown: Vec<_> = doomed.iter().map(|copy| (&copy.session.key, copy.commit)).collect();
    if asking.dry_run {
        library.note_preview(Preview::EmptyTrash, &shown);
        return Ok(());
    }
    if asking.yes {
        library.answer_preview(Preview::EmptyTrash, &shown)?;
    }
    if !asking.yes && !keys.is_empty() {
        let refused = |error: Error| Error {
            message: format!("{}; the trash is as it was", error.message),
            ..error
        };
        console
            .confirm(
                &format!("Forget {what} for good? This cannot be undone."),
                "run `librarian trash empty --yes`",
            )
            .map_err(refused)?;
    }
    library.empty_trash(keys)?;
    if console.json {
        print(context, doomed);
    } else if !keys.is_empty() {
        console.line(format!("Forgot {what} for good."));
    }
    Ok(())
}

fn print(context: &Context, trashed: &[Trashed]) {
    let (console, now) = (&context.console, context.library.now());
    if console.json {
        let session = |copy: &Trashed| {
            let mut value = json::session(&copy.session, &Summary::default(), now);
            (value["live"], value["deleted_at"], value["commit"]) = (
                false.into(),
                copy.deleted_at.rfc3339().into(),
                copy.commit.map(|number| number.0).into(),
            );
            value
        };
        let sessions: Value = trashed.iter().map(session).collect();
        return console
            .document(&json!({ "total": trashed.len(), "sessions": sessions, "warnings": [] }));
    }
    let mut table = Table::new([
        ("Title", Fit::Elastic),
        ("Msgs", Fit::Number),
        ("Deleted", Fit::Whole),
        ("Commit", Fit::Number),
        ("ID", Fit::Whole),
    ]);
    for Trashed { session, deleted_at, commit } in trashed {
        let messages = session.messages().unwrap_or_default().to_string();
        table.add(
            [
                list::title(session),
                messages,
                commit.map_or("swept by its agent".into(), |_| format::ago(*deleted_at, now)),
                commit.map(|number| number.to_string()).unwrap_or_default(),
                session.id.to_string(),
            ],
            None,
        );
    }
    table.print(console);
    console.line(format!("{} in the trash", format::count(trashed.len(), "session")));
}
