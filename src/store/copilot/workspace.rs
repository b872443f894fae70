//! The file that has a session's name and folder. It is changed an entry at a time, so that the
//! others stay as they are. Copilot CLI does not resume a session if this is not valid YAML.

use std::collections::HashMap;
use std::path::Path;

use serde_json::Value;

use crate::disk;
use crate::session::{Error, Relocation, Result, TitleOrigin};
use crate::store::files::{self, Companion};
use crate::store::logs::{About, Item};
use crate::store::reach;
use crate::store::rewriting::Rewrite;

pub const FILE: &str = "workspace.yaml";
/// `/rename` takes no more.
const LONGEST_NAME: usize = 100;
const FOLDERS: [&str; 2] = ["cwd", "git_root"];

pub const COMPANION: Companion = Companion { name: FILE, title_lines, replace_title, is_valid };

/// A key of the top level, with the lines that belong to it.
struct Member<'a> {
    key: &'a str,
    start: usize,
    lines: &'a str,
}

fn entries(text: &str) -> Vec<Member<'_>> {
    let mut end = text.len() - text.trim_start_matches('\u{feff}').len();
    let mut entries: Vec<Member<'_>> = Vec::new();
    for line in text[end..].split_inclusive('\n') {
        let start = end;
        end += line.len();
        match entries.last_mut().filter(|_| line.starts_with([' ', '\t', '\r', '\n'])) {
            Some(last) => last.lines = &text[last.start..end],
            None => {
                let key = line.split_once(':').map_or("", |(key, _)| key);
                entries.push(Member { key, start, lines: line });
            }
        }
    }
    entries
}

impl Member<'_> {
    fn value(&self) -> Option<String> {
        let parsed: HashMap<String, Option<String>> = yaml_serde::from_str(self.lines).ok()?;
        parsed.into_values().next()?
    }
}

/// A JSON string is a YAML string too, but for a few characters that YAML wants escaped.
fn quoted(text: &str) -> String {
    let escape = |c: char| match c {
        '\u{7f}'..='\u{9f}' | '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}' => {
            format!("\\u{:04x}", u32::from(c))
        }
        _ => c.into(),
    };
    Value::from(text).to_string().chars().map(escape).collect()
}

pub fn read(text: &str) -> Vec<Item> {
    let entries = entries(text);
    let value = |key: &str| entries.iter().find(|entry| entry.key == key)?.value();
    let title = match value("name").or_else(|| value("summary")) {
        Some(name) if value("user_named").is_some_and(|it| it == "true") => {
            Some(Item::Title(name, TitleOrigin::User))
        }
        // Until it has made up a name, it keeps the start of the first prompt here.
        Some(name) if name.trim().contains('\n') || name.chars().count() > LONGEST_NAME => None,
        name => name.map(|name| Item::Title(name, TitleOrigin::Automatic)),
    };
    title.into_iter().chain(value("cwd").map(|cwd| Item::Moved(cwd.into()))).collect()
}

fn parse(text: &str) -> Option<yaml_serde::Value> {
    yaml_serde::from_str(text.trim_start_matches('\u{feff}')).ok()
}

fn is_valid(text: &str) -> bool {
    parse(text).is_some_and(|it| it["name"].is_string())
}

fn title_lines(title: Option<&str>) -> String {
    let name = title.map(|title| format!("name: {}\n", quoted(title))).unwrap_or_default();
    format!("{name}user_named: {}\n", title.is_some())
}

fn replace_title(text: &str, lines: &str) -> (String, String) {
    let (mut edited, mut old, mut new) = (String::new(), String::new(), Some(lines));
    edited.extend(text.chars().take_while(|&c| c == '\u{feff}'));
    for entry in entries(text) {
        // Earlier releases call the name that they made up a summary.
        if ["name", "user_named", "summary"].contains(&entry.key) {
            old += entry.lines;
            edited.extend(new.take());
        } else {
            edited += entry.lines;
        }
        for text in [&mut edited, &mut old].into_iter().filter(|it| !it.is_empty()) {
            text.extend((!text.ends_with('\n')).then_some('\n'));
        }
    }
    (edited + new.unwrap_or_default(), old)
}

/// That of a new session, without a title. Copilot CLI adds the repository when it resumes.
pub fn new(about: &About<'_>) -> String {
    let (id, cwd, now) = (about.id, quoted(&about.cwd.to_string_lossy()), about.now.rfc3339());
    format!("id: {id}\ncwd: {cwd}\nuser_named: false\ncreated_at: {now}\nupdated_at: {now}\n")
}

pub fn patch_folders(rewrite: &mut Rewrite, file: &Path, relocation: Relocation<'_>) -> Result<()> {
    let text = match disk::read(file) {
        Err(_) if !reach::may_exist(file) => return Ok(()),
        read => read.map_err(|cause| files::unreadable(file, &cause))?,
    };
    let text = String::from_utf8(text).map_err(|_| {
        Error::refused(format!("{} is not UTF-8 text", file.display())).hint("mend it first")
    })?;
    let (mut patched, mut copied) = (String::new(), 0);
    for entry in entries(&text).iter().filter(|entry| FOLDERS.contains(&entry.key)) {
        if let Some(new) = entry.value().and_then(|old| relocation.place(old)) {
            let old = entry.lines.trim_end();
            let new = format!("{}: {}", entry.key, quoted(&new.to_string_lossy()));
            rewrite.patch(file, entry.start as u64, old.as_bytes(), new.as_bytes());
            patched.extend([&text[copied..entry.start], &new]);
            copied = entry.start + old.len();
        }
    }
    // An entry may be laid out in a way that we miss, or hold an anchor that another one needs.
    let Some(mut wanted) = parse(&text) else { return Ok(()) };
    for key in FOLDERS {
        if let Some(new) = wanted[key].as_str().and_then(|old| relocation.place(old)) {
            wanted[key] = new.to_string_lossy().into();
        }
    }
    match parse(&(patched + &text[copied..])) == Some(wanted) {
        true => Ok(()),
        false => Err(files::cannot_edit(file).hint("give `cwd` and `git_root` a plain line each")),
    }
}
