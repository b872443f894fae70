//! A log and its side files, as the writer for files wants them.

use std::fs::File;
use std::path::{Path, PathBuf};

use super::chain::Chain;
use super::facts::Facts;
use super::listing::require_known_format;
use super::{About, Logs, creation, file_of, files_of, tree};
use crate::disk;
use crate::session::{Change, Depth, Order, Relocation, Result, Session, SessionId, Transcript};
use crate::store::files::{Companion, Draft, FindOriginal, Layout, Moving, SharedDatabase, State};
use crate::store::operation::{Creation, Flag};
use crate::store::rewriting::Rewrite;

pub struct Files<'a>(pub &'a Logs);

impl Files<'_> {
    /// Each file's present and wanted place, the log's first. `file` is a whole path, as these are.
    fn archiving(&self, file: &Path, archived: bool) -> Vec<[PathBuf; 2]> {
        let Logs { root, format } = self.0;
        let log = file.strip_prefix(&root.path).unwrap_or(file);
        let places = format.writing().map(|it| it.archive_places(log)).unwrap_or_default();
        let ordered =
            |[out, inside]: [PathBuf; 2]| if archived { [out, inside] } else { [inside, out] };
        places.into_iter().map(|places| ordered(places).map(|it| root.path.join(it))).collect()
    }

    fn is_archived(&self, file: &Path) -> bool {
        file.strip_prefix(&self.0.root.path).is_ok_and(|log| self.0.format.is_archived(log))
    }
}

impl Layout for Files<'_> {
    fn main_file(&self, session: &Session) -> PathBuf {
        file_of(session)
    }

    fn side_files(&self, session: &Session) -> Vec<PathBuf> {
        let (Logs { root, format }, logs) = (self.0, files_of(session));
        let mut paths = Vec::from_iter(logs.iter().skip(1).cloned());
        paths.extend(logs.iter().flat_map(|log| format.side_files(root, log, session)));
        paths.order();
        paths.dedup();
        paths
    }

    fn is_rewritten(&self, side_file: &Path) -> bool {
        self.0.format.is_rewritten(side_file)
    }

    fn is_authored(&self, side_file: &Path) -> bool {
        self.0.format.is_authored(side_file)
    }

    fn rewinds_by_cutting(&self) -> bool {
        !self.0.shape().branches
    }

    fn prompt_history(&self, session: &Session) -> Option<PathBuf> {
        self.0.format.prompt_history(&self.0.root, session)
    }

    fn session_member(&self) -> &'static str {
        self.0.shape().session_member
    }

    fn shared_database(&self) -> Option<&'static SharedDatabase> {
        self.0.format.shared_database()
    }

    fn companion(&self) -> Option<&'static Companion> {
        self.0.shape().companion
    }

    fn new_companion(&self, file: &Path, id: &SessionId) -> Result<String> {
        let cwd = Facts::of(&*self.0.format, file)?.cwd.unwrap_or_default();
        Ok(self.0.writing()?.new_companion(&About::new(&self.0.root, id, &cwd)))
    }

    fn hold(&self, id: &SessionId) -> Result<Option<File>> {
        self.0.writing()?.hold(&self.0.root, id)
    }

    fn state(&self, file: &Path) -> Result<State> {
        let title = Facts::of(&*self.0.format, file)?.title;
        Ok(State { title, archived: self.is_archived(file) })
    }

    fn transcript(&self, file: &Path) -> Result<Transcript> {
        tree::of_file(&*self.0.format, file, Depth::Said)
    }

    fn set_title(&self, file: &Path, id: &SessionId, title: Option<&str>) -> Result<()> {
        let (Logs { root, format }, writing) = (self.0, self.0.writing()?);
        Chain::new(&**format, writing).append(file, |facts| {
            let cwd = facts.with_companion(&**format, file).cwd.unwrap_or_default();
            writing.titled(title.unwrap_or_default(), &About::new(root, id, &cwd))
        })
    }

    fn require_known_format(&self, session: &Session) -> Result<()> {
        require_known_format(self.0, session)
    }

    fn require_renamable(&self, id: &SessionId) -> Result<()> {
        self.0.writing()?.require_appendable(&self.0.root, id)
    }

    fn flag_note(&self, flag: Flag) -> Option<&'static str> {
        match flag {
            Flag::Archived => self.0.format.writing()?.archive_note(),
            Flag::Pinned => None,
        }
    }

    fn place_when(&self, file: &Path, archived: bool) -> PathBuf {
        self.archiving(file, archived).into_iter().next().map_or(file.into(), |[_, to]| to)
    }

    fn set_archived(&self, file: &Path, archived: bool) -> Result<()> {
        let to = self.place_when(file, archived);
        if to == file { Ok(()) } else { disk::rename(file, &to) }
    }

    /// Moving the log decides a change of archive, and its side files then follow.
    fn finish_setting(&self, file: &Path) -> Result<()> {
        let moves = self.archiving(file, self.is_archived(file)).into_iter().skip(1);
        let is_due = |[from, to]: &[PathBuf; 2]| {
            file.exists() && from.symlink_metadata().is_ok() && to.symlink_metadata().is_err()
        };
        moves.filter(is_due).try_for_each(|[from, to]| disk::rename(&from, &to))
    }

    fn relocation(
        &self,
        moving: &mut Moving,
        session: &Session,
        relocation: Relocation<'_>,
    ) -> Result<Rewrite> {
        require_known_format(self.0, session)?;
        self.0.writing()?.relocation(&self.0.root, moving, session, relocation)
    }

    fn draft(
        &self,
        change: &Change,
        creation: Creation<'_>,
        original: &mut FindOriginal<'_>,
    ) -> Result<Draft> {
        creation::draft(self.0, change, creation, original)
    }
}
