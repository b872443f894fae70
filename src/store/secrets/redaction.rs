//! Describes the replacement of secrets in one session, for every agent alike.

use std::collections::BTreeSet;
use std::collections::hash_map::{Entry, HashMap};
use std::ops::Range;
use std::path::{Path, PathBuf};

use memchr::memmem;

use super::json::{self, Edit, Editor};
use super::texts::{Source, Texts, ids_of};
use super::{FileKind, windows};
use crate::session::secrets::{self, Handle, Redactor};
use crate::session::{Error, Result, Session, format};
use crate::store::capture::Capture;
use crate::store::rewriting::{Rewrite, RowName};
use crate::store::rows::{SavedRow, Table, Value};
use crate::store::{Store, reach, sqlite};

/// The members in which model providers return reasoning that only they can read.
const ENCRYPTED: [&str; 4] = [
    r#""encrypted_content":""#,
    r#""thoughtSignature":""#,
    r#""redacted_thinking""#,
    r#""signature":""#,
];

struct Redaction<'a> {
    redactor: &'a Redactor,
    root: &'a Path,
    editor: Editor,
    rewrite: Rewrite,
    rows: Vec<RowName>,
    /// By database and table, the columns of the primary key.
    keys: HashMap<(PathBuf, String), Vec<String>>,
    is_inherited: bool,
    has_encrypted: bool,
}

/// The rewrite, and the rows that it changes.
pub fn describe(
    store: &dyn Store,
    (session, capture): (&Session, &Capture),
    handles: &[Handle],
) -> Result<(Rewrite, Vec<RowName>)> {
    let redactor = &Redactor::new(secrets::values(handles))?;
    let folder = session.cwd.iter().map(|cwd| cwd.as_os_str().as_encoded_bytes());
    if ids_of(session).map(str::as_bytes).chain(folder).any(|name| redactor.is_in(name)) {
        return Err(json::part_of_the_structure("its id or its folder's name"));
    }
    let mut texts = Texts::new(store);
    let mut work = Redaction {
        redactor,
        root: texts.root,
        editor: Editor { keeps_offsets: texts.traces.keeps_offsets, ..Editor::default() },
        rewrite: Rewrite::default(),
        rows: Vec::new(),
        keys: HashMap::new(),
        is_inherited: false,
        has_encrypted: false,
    };
    texts.each(session, capture, &mut |source, bytes| {
        work.has_encrypted = work.has_encrypted
            || ENCRYPTED.iter().any(|it| memmem::find(bytes, it.as_bytes()).is_some());
        work.replace(source, bytes, &redactor.find(bytes))
    })?;
    let (mut shared, mut left) = (BTreeSet::new(), Vec::new());
    for (path, &kind) in texts.traces.files.iter().filter(|(path, _)| reach::may_exist(path)) {
        let (before, name) =
            (work.editor.replaced, || Source::File { path, offset: 0 }.place(texts.root));
        if kind == FileKind::Foreign {
            left.extend(windows::file_holds(path, redactor).is_ok_and(|holds| holds).then(name));
        } else {
            work.replace_shared(session, path, kind)?;
            shared.extend((work.editor.replaced > before).then(name));
        }
    }
    let Redaction { mut rewrite, editor, rows, is_inherited, has_encrypted, .. } = work;
    if rewrite.is_empty() && !is_inherited {
        return Err(Error::refused("it no longer holds those secrets").hint("drop this row"));
    }
    let shared = Vec::from_iter(shared).join(", ");
    let notes = [
        (editor.replaced > 0, format!("replaced in {}", format::count(editor.replaced, "place"))),
        (!shared.is_empty(), format!("also in {shared}")),
        (
            editor.unsigned > 0,
            format!(
                "signed reasoning cannot be edited, so the model loses {} of it",
                format::count(editor.unsigned, "block")
            ),
        ),
        (
            is_inherited,
            "what it reads from the session it was forked from goes when that is redacted".into(),
        ),
        (
            has_encrypted,
            "reasoning that its provider encrypted cannot be searched, and stays".into(),
        ),
        (
            !left.is_empty(),
            format!("it stays in {}, which is no part of the session", left.join(", ")),
        ),
    ];
    notes.into_iter().filter(|(applies, _)| *applies).for_each(|(_, note)| rewrite.note(note));
    Ok((rewrite, rows))
}

impl Redaction<'_> {
    fn replace_shared(&mut self, session: &Session, path: &Path, kind: FileKind) -> Result<()> {
        windows::each(path, &mut Vec::new(), |offset, bytes| {
            let mut hits = self.redactor.find(bytes);
            if let FileKind::Owned(member) = kind {
                let starts: Vec<usize> = hits.iter().map(|hit| hit.start).collect();
                let mut owners = json::owners(bytes, &starts, member).into_iter();
                // A record that names no session may be this one's.
                let is_own = |owner: String| ids_of(session).any(|id| id == owner);
                hits.retain(|_| owners.next().flatten().is_none_or(is_own));
            }
            self.replace(Source::File { path, offset }, bytes, &hits)
        })
    }

    fn replace(&mut self, source: Source<'_>, bytes: &[u8], hits: &[Range<usize>]) -> Result<()> {
        if hits.is_empty() {
            return Ok(());
        }
        let root = self.root;
        let placed = |error: Error| Error {
            message: format!("in {}, {}", source.place(root), error.message),
            ..error
        };
        match source {
            Source::Inherited { .. } => self.is_inherited = true,
            Source::File { path, offset } => {
                for (range, new) in self.edits_of_file(path, bytes, hits).map_err(placed)? {
                    self.rewrite.patch(path, offset + range.start as u64, &bytes[range], &new);
                }
            }
            Source::Cell { database, table, row, column } => {
                json::require_free_text(column).map_err(placed)?;
                let edits = self.editor.edits(bytes, hits).map_err(placed)?;
                let patches: Vec<_> =
                    edits.iter().map(|(range, new)| (range.clone(), &new[..])).collect();
                let name = self.name_of(database, table, row)?;
                if name.key.iter().any(|(key, _)| key == column) {
                    return Err(placed(Error::refused("a secret is part of the name of a row")));
                }
                self.rewrite.patch_cell(&name, column, bytes, &patches)?;
                self.rows.push(name);
            }
        }
        Ok(())
    }

    /// The edits that leave a file of its kind sound.
    fn edits_of_file(
        &mut self,
        path: &Path,
        bytes: &[u8],
        hits: &[Range<usize>],
    ) -> Result<Vec<Edit>> {
        let name = path.to_string_lossy();
        if [".db-wal", ".db-journal"].iter().any(|ending| name.ends_with(ending)) {
            return Err(Error::refused("a write to a database has not been finished")
                .hint("resume the session and close it, and try again"));
        }
        // A small database that is the session's own. Patching its bytes reaches its free pages too.
        if name.ends_with(".db") {
            return Ok(self.editor.edits_in_place(hits));
        }
        let mut edits = self.editor.edits(bytes, hits)?;
        if name.ends_with(".yaml") || name.ends_with(".yml") {
            // A value that starts with a bracket would be read as a list.
            let starts_value = |(range, _): &&mut Edit| {
                let before = &bytes[..range.start];
                let word = before.trim_ascii_end();
                word.len() < before.len() && matches!(word.last(), Some(b':' | b'-'))
            };
            for byte in edits.iter_mut().filter(starts_value).flat_map(|(_, marker)| marker) {
                match byte {
                    b'[' => *byte = b'(',
                    b']' => *byte = b')',
                    _ => {}
                }
            }
        }
        Ok(edits)
    }

    /// By its primary key, as compacting may give it another `rowid` before an undo.
    fn name_of(&mut self, database: &Path, table: &Table, row: &SavedRow) -> Result<RowName> {
        let columns = match self.keys.entry((database.into(), table.name.clone())) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(unknown) => {
                let connection = sqlite::open_to_read(database)?;
                let mut select = connection
                    .prepare("SELECT name FROM pragma_table_info(?) WHERE pk ORDER BY pk")?;
                unknown.insert(
                    select.query_map([&table.name], |row| row.get(0))?.collect::<Result<_, _>>()?,
                )
            }
        };
        let mut key: Vec<_> =
            columns.iter().map(|it| (it.clone(), table.cell(row, it).clone())).collect();
        if key.is_empty() {
            key.push(("rowid".into(), row.rowid.map_or(Value::Null, Value::Integer)));
        }
        Ok(RowName { database: database.into(), table: table.name.clone(), key })
    }
}
