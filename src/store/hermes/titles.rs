//! Hermes's rules for titles: how they are cleaned, that they are unique, and how they are looked up.

use std::collections::{HashMap, HashSet};

use rusqlite::OptionalExtension;

use super::cells::Cell;
use super::{Database, listing};
use crate::session::{Error, Result, Session, SessionId, text};
use crate::store::sqlite;

const LONGEST: usize = 100;

pub fn clean(title: &str) -> Result<String> {
    let is_removed = |c: char| {
        matches!(c, '\0'..='\x08' | '\x0b' | '\x0c' | '\x0e'..='\x1f' | '\x7f'
            | '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{2069}'
            | '\u{feff}' | '\u{fff9}'..='\u{fffc}')
    };
    let title = title.replace(is_removed, "").split_whitespace().collect::<Vec<_>>().join(" ");
    match title.chars().count() {
        0 => Err(Error::refused("a title cannot be empty")),
        1..=LONGEST => Ok(title),
        length => Err(Error::refused(format!(
            "that title has {length} characters, and Hermes allows {LONGEST}"
        ))
        .hint("shorten it")),
    }
}

pub fn require_free(database: &Database<'_>, title: &str) -> Result<()> {
    let mut statement =
        database.connection.prepare_cached("SELECT id FROM sessions WHERE title = ?")?;
    let holder = statement
        .query_row([title], |row| Ok(sqlite::text(row, 0).unwrap_or_default().into()))
        .optional()?;
    holder.map_or(Ok(()), |holder| Err(taken(database, title, &holder)))
}

/// Names the holder, and says why the user may not have seen it.
fn taken(database: &Database<'_>, title: &str, holder: &SessionId) -> Error {
    let about = match listing::holding(database, holder).ok().flatten().map(|it| it.session) {
        Some(owner) if owner.sub_agents.contains(holder) => {
            format!(" (a sub-agent of {})", owner.id)
        }
        Some(owner) if owner.id != *holder => format!(" (an earlier segment of {})", owner.id),
        Some(owner) if owner.archived => " (archived)".into(),
        Some(owner) if owner.hidden => " (hidden)".into(),
        _ => String::new(),
    };
    Error::refused(format!("the title {} is held by {holder}{about}", text::quoted(title)))
}

/// Who would hold each title as a commit goes along.
pub struct Titles<'a> {
    database: &'a Database<'a>,
    holders: HashMap<String, SessionId>,
    /// By name in lower case, the titles that go on from it with ` #`.
    numbered: HashMap<String, Vec<String>>,
}

impl<'a> Titles<'a> {
    pub fn read(database: &'a Database<'a>) -> Result<Self> {
        let mut titles = Self { database, holders: HashMap::new(), numbered: HashMap::new() };
        // Two indexes answer this between them, without the wide rows.
        let mut ids = database.connection.prepare("SELECT rowid, id FROM sessions")?;
        let named = |row: &rusqlite::Row<'_>| {
            Ok((row.get::<_, i64>(0)?, sqlite::text(row, 1).unwrap_or_default().into_owned()))
        };
        let mut ids: HashMap<_, _> = ids.query_map([], named)?.collect::<Result<_, _>>()?;
        let mut titled = database
            .connection
            .prepare("SELECT rowid, title FROM sessions WHERE title IS NOT NULL")?;
        for found in titled.query_map([], named)? {
            let (rowid, title) = found?;
            titles.claim(&title, &ids.remove(&rowid).unwrap_or_default().into());
        }
        Ok(titles)
    }

    /// Only the titles that could clash with this one, capture it, or be captured by it.
    pub fn around(database: &'a Database<'a>, title: Option<&str>) -> Result<Self> {
        let mut titles = Self { database, holders: HashMap::new(), numbered: HashMap::new() };
        let Some(stem) = title.and_then(|title| title.split(" #").next()) else {
            return Ok(titles);
        };
        let mut statement = database.connection.prepare(
            "SELECT title, id FROM sessions WHERE rowid IN (SELECT rowid FROM sessions
             WHERE title IS NOT NULL AND substr(title, 1, length(?1)) = ?1 COLLATE NOCASE)",
        )?;
        let mut rows = statement.query([stem])?;
        while let Some(row) = rows.next()? {
            let [title, id] = [0, 1].map(|column| sqlite::text(row, column).unwrap_or_default());
            titles.claim(&title, &id.into());
        }
        Ok(titles)
    }

    pub fn claim(&mut self, title: &str, row: &SessionId) {
        for (at, _) in title.match_indices(" #") {
            self.numbered.entry(title[..at].to_ascii_lowercase()).or_default().push(title.into());
        }
        self.holders.insert(title.into(), row.clone());
    }

    pub fn release(&mut self, title: &str) {
        self.holders.remove(title);
    }

    pub fn require_free(&self, title: &str) -> Result<()> {
        self.holders.get(title).map_or(Ok(()), |holder| Err(taken(self.database, title, holder)))
    }

    /// Blocks each of these renames that cannot have its title, given that the others let go of
    /// theirs, and records the rest.
    pub fn rename_together(&mut self, renames: &mut [Result<Vec<Cell>>]) {
        fn titles(cells: &[Cell]) -> impl Iterator<Item = &Cell> {
            cells.iter().filter(|cell| cell.is_title())
        }
        loop {
            let going = || renames.iter().flatten().flat_map(|cells| titles(cells));
            let released: HashSet<&str> = going().filter_map(|cell| cell.before.as_str()).collect();
            let mut claimed: HashMap<&str, &SessionId> = HashMap::new();
            let mut blocked = Vec::new();
            for (at, cells) in renames.iter().enumerate() {
                for cell in cells.iter().flat_map(|cells| titles(cells)) {
                    let Some(title) = cell.after.as_str() else { continue };
                    if let Some(Err(error)) =
                        (!released.contains(title)).then(|| self.require_free(title))
                    {
                        blocked
                            .push((at, error.hint("choose another, or rename that session too")));
                    } else if let Some(first) = claimed.get(title) {
                        let message = format!(
                            "the plan already gives the title {} to {first}",
                            text::quoted(title)
                        );
                        blocked.push((at, Error::refused(message).hint("choose another")));
                    } else {
                        claimed.insert(title, &cell.row);
                    }
                }
            }
            if blocked.is_empty() {
                break;
            }
            blocked.into_iter().for_each(|(at, error)| renames[at] = Err(error));
        }
        let going = || renames.iter().flatten().flat_map(|cells| titles(cells));
        going().filter_map(|cell| cell.before.as_str()).for_each(|title| self.release(title));
        going()
            .filter_map(|cell| cell.after.as_str().zip(Some(&cell.row)))
            .for_each(|(title, row)| self.claim(title, row));
    }

    /// `hermes -c NAME` prefers any title that starts `NAME #` to the title `NAME` itself.
    pub fn captures(&self, title: &str, session: &Session) -> Option<String> {
        let other = |title: &str| {
            self.holders.get(title).filter(|holder| !session.ids().any(|id| id == *holder))
        };
        let mut names = title.match_indices(" #").map(|(at, _)| &title[..at]);
        let captured = names.find_map(|name| {
            let mut held = self.holders.keys().filter(|held| held.eq_ignore_ascii_case(name));
            held.find_map(|held| Some((held, other(held)?)))
        });
        if let Some((name, holder)) = captured {
            return Some(format!(
                "`hermes -c {}` will open this session instead of {holder}",
                text::quoted(name)
            ));
        }
        let holder =
            self.numbered.get(&title.to_ascii_lowercase())?.iter().find_map(|held| other(held))?;
        Some(format!(
            "`hermes -c {}` will open {holder} instead of this session",
            text::quoted(title)
        ))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn cleaning_follows_hermes() {
        assert_eq!(clean(" a\u{200b}b\x1b\t\n c\u{a0}d ").unwrap(), "ab c d");
        assert!(clean(&"界".repeat(100)).is_ok() && clean(&"界".repeat(101)).is_err());
    }

    proptest! {
        #[test]
        fn a_clean_title_stays_as_it_is(title in any::<String>()) {
            if let Ok(cleaned) = clean(&title) {
                prop_assert_eq!(clean(&cleaned).unwrap(), cleaned);
            }
        }
    }
}
