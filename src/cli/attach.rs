//! `attach`: the records of a store that has moved.

use std::path::PathBuf;

use clap::Args;
use serde_json::{Value, json};

use super::commit::Asking;
use super::{Context, Exit};
use crate::attach::{Absence, Missing};
use crate::session::Result;

#[derive(Args)]
#[command(after_help = "With no OLD, it lists the stores that are missing. No store is changed.")]
pub struct Arguments {
    /// The folder in which the store was
    old: Option<PathBuf>,
    /// Its folder now, if its agent has several stores
    new: Option<PathBuf>,
    /// Only stop warning that it is missing. Its records are kept
    #[arg(long, requires = "old", conflicts_with_all = ["new", "dry_run"])]
    dismiss: bool,
    #[command(flatten)]
    asking: Asking,
}

pub fn run(context: &Context, arguments: &Arguments) -> Result<Exit> {
    let Context { library, console } = context;
    let attachments = library.attachments();
    if let Some(old) = &arguments.old {
        let old = attachments.missing_store_at(old)?;
        let records = attachments.describe_records(&old)?;
        if arguments.dismiss {
            attachments.dismiss_store(&old)?;
            console.note(format!("Keeping {records}, with no more warnings."));
        } else {
            let new = attachments.successor_of(&old, arguments.new.as_deref())?;
            let what = format!("{records} to the store in {}", new.place());
            if arguments.asking.dry_run {
                console.note(format!("This would attach {what}."));
            } else {
                if !arguments.asking.yes {
                    console.confirm(&format!("Attach {what}?"), "add --yes")?;
                }
                attachments.attach(&old, &new)?;
                console.note(format!("Attached {what}."));
            }
        }
    }
    if console.json || arguments.old.is_none() {
        list(context)?;
    }
    Ok(Exit::Done)
}

fn list(Context { library, console }: &Context) -> Result<()> {
    let attachments = library.attachments();
    let missing = attachments.missing_stores()?;
    let state = |absence| match absence {
        Absence::OutOfView => "elsewhere",
        Absence::Gone => "gone",
        Absence::Dismissed => "dismissed",
    };
    if console.json {
        let form = |Missing { id, absence }: &Missing| json!({ "agent": id.agent(), "place": id.place(), "state": state(*absence) });
        console.document(&json!({ "missing": missing.iter().map(form).collect::<Value>() }));
        return Ok(());
    }
    if missing.is_empty() {
        console.line("Every store that the journal names was found.");
    }
    for Missing { id, absence } in &missing {
        console.line(format!("{:9}  {}", state(*absence), attachments.describe_records(id)?));
    }
    Ok(())
}
