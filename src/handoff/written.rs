//! Finds the exports and handoffs of a session in a folder, by their names and their headers.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use super::{files, html, markdown};
use crate::disk;
use crate::session::{Error, Order, Result, Session, text};
use crate::store::reach::is_absent;

/// A header lies within this much of a file's start.
const HEAD_BYTES: u64 = 64 * 1024;
const MARKDOWN_HEAD_LINES: usize = 12;

/// The sessions to look for.
pub struct Wanted {
    /// Each link, by how its files' names start.
    links: HashMap<String, Vec<String>>,
    /// The line that names each in a web page.
    html_lines: HashSet<String>,
}

/// A file that holds a wanted session.
pub struct Written {
    pub path: PathBuf,
    /// For a page that holds other sessions too, the lines that name the wanted ones.
    shared: Option<HashSet<String>>,
}

impl Wanted {
    pub fn new<'a>(sessions: impl Iterator<Item = &'a &'a Session>) -> Self {
        let mut wanted = Self { links: HashMap::new(), html_lines: HashSet::new() };
        for session in sessions {
            let link = session.key.to_string();
            wanted.html_lines.insert(html::field("Session", &text::one_line(&link)));
            wanted.links.entry(files::id_part(session)).or_default().push(link);
        }
        wanted
    }

    /// Sorted. A folder that is not there holds none.
    pub fn find_in(&self, folder: &Path) -> Result<Vec<Written>> {
        let entries = match fs::read_dir(folder) {
            Err(cause) if is_absent(&cause) => return Ok(Vec::new()),
            listed => listed.map_err(|cause| Error::file("read", folder, &cause))?,
        };
        let mut found = Vec::new();
        for entry in entries {
            let entry = entry.map_err(|cause| Error::file("read", folder, &cause))?;
            let examined = entry.file_type().and_then(|kind| match kind.is_file() {
                true => self.examine(entry.path()),
                false => Ok(None),
            });
            found.extend(examined.map_err(|cause| Error::file("read", &entry.path(), &cause))?);
        }
        found.order_by(|a, b| a.path.cmp(&b.path));
        Ok(found)
    }

    fn examine(&self, path: PathBuf) -> io::Result<Option<Written>> {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let starts = name.match_indices(['-', '.']).map(|(end, _)| &name[..end]);
        let links: Vec<&String> = starts.filter_map(|it| self.links.get(it)).flatten().collect();
        if name.ends_with(".html") && (!links.is_empty() || name.starts_with("sessions-")) {
            return self.examine_page(path);
        }
        if links.is_empty() {
            return Ok(None);
        }
        let mut head = Vec::new();
        File::open(&path)?.take(HEAD_BYTES).read_to_end(&mut head)?;
        let head = String::from_utf8_lossy(&head);
        let first: serde_json::Value =
            serde_json::from_str(head.lines().next().unwrap_or_default()).unwrap_or_default();
        let is_of = |link: &&String| {
            let field = format!("- Session: {}", markdown::inline(&text::one_line(link)));
            first["ref"] == ***link
                || head.lines().take(MARKDOWN_HEAD_LINES).any(|line| line.trim_end() == field)
        };
        Ok(links.iter().any(is_of).then_some(Written { path, shared: None }))
    }

    fn examine_page(&self, path: PathBuf) -> io::Result<Option<Written>> {
        let (mut wanted, mut has_others) = (HashSet::new(), false);
        for line in BufReader::new(File::open(&path)?).split(b'\n') {
            let line = String::from_utf8_lossy(&line?).into_owned() + "\n";
            if self.html_lines.contains(&line) {
                wanted.insert(line);
            } else {
                has_others |= line.starts_with(html::SESSION_FIELD_START);
            }
        }
        Ok((!wanted.is_empty()).then(|| Written { path, shared: has_others.then_some(wanted) }))
    }
}

impl Written {
    /// Removes the file, or takes the wanted sessions out of a page that holds others too.
    pub fn forget(&self) -> Result<()> {
        let Some(lines) = &self.shared else { return disk::remove(&self.path) };
        let page = disk::read(&self.path).map_err(|e| Error::file("read", &self.path, &e))?;
        let rest = html::without(&String::from_utf8_lossy(&page), |line| lines.contains(line));
        disk::replace(&self.path, rest.as_bytes())
    }
}
