//! Gives a copy new ids, so that it can stand beside the session that has the old ones.

use std::collections::HashMap;

use super::rows::{Table, Value};

/// From each old id to its new one.
pub struct Renaming(pub HashMap<String, String>);

impl Renaming {
    pub fn id<'a>(&'a self, id: &'a str) -> &'a str {
        self.0.get(id).map_or(id, String::as_str)
    }

    /// Replaces each JSON string that is an old id. One that is quoted within a text stays.
    pub fn in_json(&self, json: &[u8]) -> Vec<u8> {
        let longest = self.0.keys().map(String::len).max().unwrap_or_default();
        let new = |piece: &[u8]| self.0.get(str::from_utf8(piece).ok()?);
        let pieces = json.split(|&byte| byte == b'"').map(|piece| {
            (piece.len() <= longest).then(|| new(piece)).flatten().map_or(piece, String::as_bytes)
        });
        pieces.collect::<Vec<_>>().join(&b'"')
    }

    /// The same, in each cell that is an id or JSON.
    pub fn in_table(&self, table: &mut Table) {
        for row in &mut table.rows {
            row.rowid = None;
            for cell in &mut row.values {
                if let Value::Text(text) = cell {
                    *text = self.in_json(text);
                }
            }
        }
    }
}
