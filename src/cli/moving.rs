//! `move`, and what `resume` offers for a session whose folder has moved.

use std::path::PathBuf;
use std::sync::Arc;

use clap::Args;

use super::{Context, Exit, commit, stage};
use crate::library::Status;
use crate::library::moving::{Move, Stranded};
use crate::session::{Result, Session, format};

#[derive(Args)]
pub struct Arguments {
    /// Where the folder was
    old: PathBuf,
    /// Where it is now
    new: PathBuf,
    /// Why, for the plan and the log
    #[arg(long)]
    reason: Option<String>,
    /// Include sessions that may be open: recently active, or their agent is running
    #[arg(long)]
    force: bool,
}

pub fn run(context: &Context, Arguments { old, new, reason, force }: Arguments) -> Result<Exit> {
    context.refresh()?;
    let (staged, warnings) =
        context.library.stage_move(&Move { reason, force, ..Move::new(old, new) })?;
    warnings.iter().for_each(|warning| context.console.warn(warning));
    stage::print_staged(context, &staged)
}

/// If the session's folder has clearly moved, shows the dry run of following it, and asks. Returns
/// the session as it then is.
pub fn offer(context: &Context, session: Arc<Session>) -> Result<Arc<Session>> {
    let Context { library, console } = context;
    let Some(Stranded { from, found: Some((to, why)) }) = library.stranded(&session) else {
        return Ok(session);
    };
    let Ok(dry_run) = library.move_dry_run(&Move::new(&from, &to)) else { return Ok(session) };
    if !dry_run.rows.iter().any(|row| row.change.key == session.key && row.status == Status::Ready)
    {
        return Ok(session);
    }
    let [from, to] = [from, to].map(|folder| library.environment().abbreviate(&folder));
    console.note(format!("{from} is gone, and seems to be {to} now, as {why}"));
    commit::print_dry_run(context, &dry_run);
    let question = format!("Move {} there? [y/N]", format::count(dry_run.ready(), "session"));
    if !matches!(console.ask(&question).as_deref(), Some("y" | "yes")) {
        return Ok(session);
    }
    commit::apply(context, &dry_run, None)?;
    Ok(library.session(&session.key)?.unwrap_or(session))
}
