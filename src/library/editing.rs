//! Editing the plan as text, until it is good or the user gives up.

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::sync::Arc;

use super::{Edited, Library};
use crate::disk;
use crate::plan::Merge;
use crate::plan::text::{Lookup, PlanText, Saved, Wanted};
use crate::session::{Error, Key, Result, Session};

/// A script in place of an editor could save new mistakes for ever.
const MOST_ROUNDS: usize = 25;

impl Library {
    /// Has `edit` change a private file that holds the plan and a line for each of `others`, again
    /// while a line is bad, and then stages and unstages as the file says. After an error the plan
    /// is as it was; if the file holds edits, it is kept, and the error says where.
    pub fn edit_plan_text(
        &self,
        others: &[Arc<Session>],
        edit: impl FnMut(&Path) -> Result<()>,
    ) -> Result<Edited> {
        let view = self.view()?;
        let listed = |key: &Key| view.get(key).map(|(session, _)| session.clone());
        let text = PlanText::new(self.plan()?, others, listed);
        // A folder, so that the editor's swap and backup files are private too.
        let parent = self.environment.expand(self.environment.var("TMPDIR").unwrap_or("/tmp"));
        let folder = tempfile::Builder::new()
            .prefix("librarian-")
            .permissions(Permissions::from_mode(0o700))
            .tempdir_in(&parent)
            .map_err(|cause| Error::file("make a folder in", &parent, &cause))?;
        let path = folder.path().join("plan");
        disk::create(&path, text.text.as_bytes())?;
        self.edit_until_good(&text, &path, edit).map_err(|mut error| {
            error.message = format!("nothing was staged: {}", error.message);
            let is_worthless =
                |it: Saved| it.is_empty() || it.says_the_same(&Saved::new(text.text.as_bytes()));
            if path.exists() && !read(&path).is_ok_and(is_worthless) {
                let _kept = folder.keep();
                error.message += &format!("; your edits are kept in {}", path.display());
            }
            error
        })
    }

    fn edit_until_good(
        &self,
        text: &PlanText,
        path: &Path,
        mut edit: impl FnMut(&Path) -> Result<()>,
    ) -> Result<Edited> {
        let (mut rounds, mut refused) = (0, None::<Saved>);
        loop {
            edit(path)?;
            let saved = read(path)?;
            if saved.is_empty() {
                return Err(Error::refused("the file was emptied")
                    .hint("to unstage everything, leave its comments in"));
            }
            // The editor may have been open for long.
            self.refresh()?;
            let view = self.view()?;
            let listed = |key: &Key| view.get(key).map(|(session, _)| session.clone());
            let lookup = Lookup { listed: &listed, resolve: &|id| self.resolve(id) };
            let mut edits = text.edits(&saved, &lookup);
            // A restore that was added as a line has yet to name its copy in the vault.
            let added = edits.wanted.iter_mut().filter(|it| it.needs.is_none());
            for Wanted { change, .. } in added.filter(|it| it.change.action.adds_session()) {
                if let Some(session) = listed(&change.key) {
                    *change = self.restoring(&session, &[])?;
                }
            }
            let problems = match self.planner().merge(edits, listed)? {
                Merge::Done(edited) => return Ok(*edited),
                Merge::Refused(problems) => problems,
            };
            disk::replace(path, &saved.with_problems(&problems))?;
            rounds += 1;
            let is_stuck =
                rounds == MOST_ROUNDS || refused.is_some_and(|it| it.says_the_same(&saved));
            if let Some(first) = problems.into_iter().min_by_key(|it| it.line).filter(|_| is_stuck)
            {
                return Err(Error {
                    hint: first.error.hint,
                    ..Error::refused(first.error.message)
                });
            }
            refused = Some(saved);
        }
    }
}

fn read(path: &Path) -> Result<Saved> {
    Ok(Saved::new(&disk::read(path).map_err(|cause| Error::file("read", path, &cause))?))
}
