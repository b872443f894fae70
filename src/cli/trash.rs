//! `trash`: listing, restoring and emptying.

use std::path::Path;

use clap::{Args, Subcommand};
use crossterm::style::{ContentStyle, Stylize};
use serde_json::{Value, json};

use super::commit::Asking;
use super::stage::{self, Chosen, Manner};
use super::table::{Fit, Table};
use super::{Context, Exit, changes, list};
use crate::library::tidying::group_runs;
use crate::library::{
    ChangeGroup, CopyKind, Emptying, Preview, Purpose, Query, Selector, Trashed, Why, json,
};
use crate::session::secrets::hidden;
use crate::session::{Action, Change, Error, Result, Summary, format, text};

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
        /// Only these, even if one is the only copy of a pinned session
        #[arg(value_name = "REF", conflicts_with = "query")]
        references: Vec<String>,
        /// Only those that match strictly
        #[arg(long = "where", value_name = "QUERY", allow_hyphen_values = true)]
        query: Option<String>,
        #[command(flatten)]
        asking: Asking,
    },
}

pub fn run(context: &Context, arguments: Arguments) -> Result<Exit> {
    let Context { library, console } = context;
    match arguments.command {
        None => {
            let mut warnings = context.refresh()?.warnings;
            let query = Query::parse(&arguments.query.join(" "), library.environment())?;
            let listing = library.trash(&query)?;
            listing.warnings.iter().for_each(|warning| console.warn(warning));
            warnings.extend(listing.warnings);
            if console.json {
                console.document(&document(context, &listing.copies, &warnings));
            } else {
                print_table(context, &listing.copies);
                let count = format::count(listing.copies.len(), "session");
                console.line(format!("{count} in the trash"));
                if let redactions @ 1.. = library.redactions_in_trash()? {
                    let count = format::count(redactions, "redaction");
                    console.line(format!(
                        "It also holds the secrets of {count}, until it is emptied."
                    ));
                }
            }
        }
        Some(Command::Restore { chosen, title, manner }) => {
            let selected = chosen.select(context, Purpose::Restore)?;
            let restore = Action::Restore { new_title: title };
            let changes = selected.sessions.iter().map(|it| Change::new(it, restore.clone()));
            return stage::submit(context, changes.collect(), selected.selection, &manner);
        }
        Some(Command::Empty { references, query, asking }) => {
            let selector = match query {
                Some(typed) => Selector::Matching(typed),
                None if references.is_empty() => Selector::Listed(String::new()),
                None => Selector::Named(references),
            };
            empty(context, &selector, &asking)?;
        }
    }
    Ok(Exit::Done)
}

fn empty(context: &Context, selector: &Selector, asking: &Asking) -> Result<()> {
    let Context { library, console } = context;
    let refresh = context.refresh()?;
    let emptying = library.emptying(selector)?;
    emptying.warnings.iter().for_each(|warning| console.warn(warning));
    if asking.yes {
        library.answer_preview(Preview::EmptyTrash, &emptying.digest())?;
    }
    let what = describe(&emptying);
    let has_redactions = emptying.erasure.changes().len() > 0;
    let has_any = !emptying.copies.is_empty() || has_redactions;
    let is_asked = !asking.yes && !asking.dry_run && has_any;
    if !console.json {
        print_emptying(context, &emptying);
    }
    for (Trashed { session, .. }, why) in &emptying.spared {
        console.note(format!(
            "spared {}: {why}; `librarian trash empty {}` forgets it",
            text::quoted(&hidden(session.label())),
            session.key
        ));
    }
    if asking.dry_run {
        library.note_preview(Preview::EmptyTrash, &emptying.digest());
    } else {
        if is_asked {
            let refused = |error: Error| Error {
                message: format!("{}; the trash is as it was", error.message),
                ..error
            };
            let question = format!("Forget {what} for good? This cannot be undone.");
            console.confirm(&question, "run `librarian trash empty --yes`").map_err(refused)?;
        }
        library.empty_trash(&emptying)?;
    }
    if console.json {
        let warnings = [refresh.warnings, emptying.warnings.clone()].concat();
        console.document(&emptying_document(context, &emptying, &warnings));
    } else if !asking.dry_run && has_any {
        console.line(format!("Forgot {what} for good."));
        if has_redactions {
            console.advise("An agent's database may keep old text in its free pages and its search index until `librarian compact`. Sessions that were not redacted, in any profile, keep what they hold: `librarian secrets` lists them.");
        }
    }
    Ok(())
}

/// "2 sessions, and the secrets of 1 redaction".
fn describe(emptying: &Emptying) -> String {
    let secrets = |count| format!("the secrets of {}", format::count(count, "redaction"));
    match emptying.erasure.changes().len() {
        0 => describe_copies(emptying),
        count if emptying.copies.is_empty() => secrets(count),
        count => format!("{}, and {}", describe_copies(emptying), secrets(count)),
    }
}

/// "2 sessions and 1 spare copy".
fn describe_copies(emptying: &Emptying) -> String {
    let spare = emptying.copies.iter().filter(|copy| copy.kind == CopyKind::Spare).count();
    let sessions = emptying.copies.len() - spare;
    let copies = format!("{spare} spare {}", if spare == 1 { "copy" } else { "copies" });
    match (sessions, spare) {
        (_, 0) => format::count(sessions, "session"),
        (0, _) => copies,
        _ => format!("{} and {copies}", format::count(sessions, "session")),
    }
}

fn print_emptying(context: &Context, emptying: &Emptying) {
    let console = &context.console;
    print_table(context, &emptying.copies);
    let mut redactions =
        Table::new([("Redacted", Fit::Label), ("Secrets", Fit::Elastic), ("ID", Fit::Whole)]);
    for change in emptying.erasure.changes() {
        redactions.add(
            [
                change.shown_label().into(),
                change.action.argument().unwrap_or_default(),
                change.id.to_string(),
            ],
            None,
        );
    }
    redactions.print(console);
    console.line(format!("{} to forget", describe(emptying)));
    let print_files = |heading: &str, paths: Vec<&Path>| {
        if !paths.is_empty() {
            console.line(heading);
            paths.iter().for_each(|path| console.line(format!("  {}", path.display())));
        }
    };
    let ours = emptying.files.iter().map(|file| &*file.path);
    print_files("Their exports and handoffs in librarian's own folder go too:", ours.collect());
    let others = emptying.files_elsewhere.iter().map(|path| &**path);
    print_files("These were written elsewhere, and stay:", others.collect());
    let erasure = &emptying.erasure;
    let ours = erasure.files.iter().map(|path| &**path);
    print_files("The secrets are replaced in these exports and handoffs too:", ours.collect());
    let others = erasure.files_elsewhere.iter().map(|path| &**path);
    print_files("These were written elsewhere, and keep the secrets:", others.collect());
}

/// In groups by the reason for their delete, the group with the newest first.
fn print_table(context: &Context, copies: &[Trashed]) {
    let mut table = Table::new([
        ("Title", Fit::Label),
        ("Msgs", Fit::Number),
        ("Deleted", Fit::Whole),
        ("Commit", Fit::Optional(0)),
        ("ID", Fit::Whole),
    ]);
    let named: Vec<_> = copies.iter().map(|it| (&it.session.key, &it.session.id)).collect();
    let ids = changes::ids(&context.console, &named);
    let deleted: Vec<usize> =
        (0..copies.len()).filter(|&at| copies[at].remark().is_none()).collect();
    let mut whys = vec![&Why::Other; copies.len()];
    let by_reason = ChangeGroup::all(deleted.iter().map(|&at| copies[at].change()));
    for group in &by_reason {
        group.members.iter().for_each(|&member| whys[deleted[member]] = &group.why);
    }
    let has_reasons = whys.iter().any(|why| **why != Why::Other);
    for group in group_runs(whys.iter().map(Some)) {
        if has_reasons {
            let heading = whys[group[0]].after(&format::count(group.len(), "session"));
            table.section(heading, ContentStyle::new().bold());
        }
        for at in group {
            let copy @ Trashed { session, deleted_at, commit, .. } = &copies[at];
            let when = || format::ago(*deleted_at, context.library.now());
            let cells = [
                hidden(&list::title(session)).into(),
                session.messages().map_or("?".into(), |count| count.to_string()),
                copy.remark().map_or_else(when, Into::into),
                commit.map(|number| number.to_string()).unwrap_or_default(),
                ids[at].clone(),
            ];
            table.add(cells, None);
        }
    }
    table.print(&context.console);
}

fn form(context: &Context, copy: &Trashed) -> Value {
    let mut value = json::session(&copy.session, &Summary::default(), context.library.now());
    value["label"] = hidden(copy.session.label()).into();
    value["live"] = false.into();
    value["deleted_at"] = copy.deleted_at.rfc3339().into();
    value["commit"] = copy.commit.map(|number| number.0).into();
    value["copy"] = copy.kind.name().into();
    value
}

fn document(context: &Context, copies: &[Trashed], warnings: &[String]) -> Value {
    let sessions: Value = copies.iter().map(|copy| form(context, copy)).collect();
    json!({ "total": copies.len(), "sessions": sessions, "warnings": warnings })
}

fn emptying_document(context: &Context, emptying: &Emptying, warnings: &[String]) -> Value {
    let spared = |(copy, why): &(Trashed, String)| {
        let mut value = form(context, copy);
        value["detail"] = why.as_str().into();
        value
    };
    let mut value = document(context, &emptying.copies, warnings);
    value["spared"] = emptying.spared.iter().map(spared).collect();
    value["files"] = emptying.files.iter().map(|file| file.path.to_string_lossy()).collect();
    let erasure = &emptying.erasure;
    let elsewhere = emptying.files_elsewhere.iter().chain(&erasure.files_elsewhere);
    value["files_elsewhere"] = elsewhere.map(|path| path.to_string_lossy()).collect();
    value["redactions"] = erasure.changes().map(|it| json::change(it, "applied", "")).collect();
    value["files_redacted"] = erasure.files.iter().map(|path| path.to_string_lossy()).collect();
    value
}
