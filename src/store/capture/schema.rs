//! The statements that make an agent's database, as a capture keeps them.

use rusqlite::Connection;

use crate::session::{Order, Result};
use crate::store::rows;

/// The table in which a built database has its whole schema, of which it uses only a part.
pub const KEPT_SCHEMA: &str = "librarian_schema";

/// What a statement creates, in an order in which they can be run.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Table,
    Index,
    View,
    FullText,
    Trigger,
}

impl Kind {
    /// SQLite records each statement with its first words in just this form.
    pub fn of(sql: &str) -> Option<Self> {
        let rest = sql.strip_prefix("CREATE ")?;
        let before_columns =
            || Some(rest.split_once('(')?.0.split_whitespace().collect::<Vec<_>>());
        match rest.split(' ').next()? {
            // Anything more would be a query that fills the table, and might never end.
            "TABLE" => {
                matches!(before_columns()?[..], [_, name] if is_name(name)).then_some(Self::Table)
            }
            "VIRTUAL" => matches!(before_columns()?[..], [_, _, name, _, module]
                if is_name(name) && module.eq_ignore_ascii_case("fts5"))
            .then_some(Self::FullText),
            "INDEX" | "UNIQUE" => Some(Self::Index),
            "VIEW" => Some(Self::View),
            "TRIGGER" => Some(Self::Trigger),
            _ => None,
        }
    }
}

pub fn unquoted(name: &str) -> &str {
    name.trim_matches(['"', '\'', '`', '[', ']'])
}

fn is_name(name: &str) -> bool {
    unquoted(name).bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

/// The statements that make an empty database like this one, or like the one it was built from.
pub fn read(connection: &Connection) -> Result<Vec<String>> {
    let sql = match rows::columns(connection, KEPT_SCHEMA)?.is_empty() {
        false => format!("SELECT sql FROM {} ORDER BY rowid", KEPT_SCHEMA),
        // A full-text index makes its own tables.
        true => "SELECT sql FROM sqlite_schema
                 WHERE sql IS NOT NULL AND name NOT LIKE 'sqlite\\_%' ESCAPE '\\' AND tbl_name NOT IN
                     (SELECT name FROM pragma_table_list
                      WHERE type = 'shadow' OR name GLOB '*[^0-9A-Za-z_]*')
                 ORDER BY name"
            .into(),
    };
    let mut statement = connection.prepare(&sql)?;
    let mut schema: Vec<String> =
        statement.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?;
    schema.retain(|sql| Kind::of(sql).is_some());
    schema.order_by_key(|sql| Kind::of(sql));
    Ok(schema)
}
