//! A table's rows as lines of JSON: for each, a list of its rowid and then its cells.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use crate::session::{Error, Result};
use crate::store::capture::{SavedRow, Value};

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Cell<'a> {
    Null,
    Integer(i64),
    Text(Cow<'a, str>),
    /// In a string, since not every reader of JSON keeps each bit of a number.
    Real {
        real: String,
    },
    Blob {
        blob: String,
    },
    /// Text that is not UTF-8.
    Bytes {
        text: String,
    },
}

pub fn encode(rows: &[SavedRow]) -> Result<Vec<u8>> {
    let mut lines = Vec::with_capacity(rows.iter().map(SavedRow::bytes).sum::<usize>() * 5 / 4);
    for row in rows {
        let rowid = row.rowid.map_or(Cell::Null, Cell::Integer);
        let cells: Vec<_> = [rowid].into_iter().chain(row.values.iter().map(Cell::of)).collect();
        serde_json::to_writer(&mut lines, &cells).map_err(|it| Error::failed(it.to_string()))?;
        lines.push(b'\n');
    }
    Ok(lines)
}

/// `None` unless each row has that many columns.
pub fn decode(lines: &[u8], columns: usize) -> Option<Vec<SavedRow>> {
    let row = |cells: serde_json::Result<Vec<Cell<'_>>>| {
        let mut cells = cells.ok().filter(|cells| cells.len() == columns + 1)?.into_iter();
        let rowid = if let Cell::Integer(rowid) = cells.next()? { Some(rowid) } else { None };
        Some(SavedRow { rowid, values: cells.map(Cell::value).collect::<Option<_>>()? })
    };
    serde_json::Deserializer::from_slice(lines).into_iter().map(row).collect()
}

impl<'a> Cell<'a> {
    fn of(value: &'a Value) -> Self {
        match value {
            Value::Null => Self::Null,
            Value::Integer(number) => Self::Integer(*number),
            Value::Real(number) => Self::Real { real: format!("{number:?}") },
            Value::Blob(bytes) => Self::Blob { blob: hex::encode(bytes) },
            Value::Text(bytes) => match str::from_utf8(bytes) {
                Ok(text) => Self::Text(text.into()),
                Err(_) => Self::Bytes { text: hex::encode(bytes) },
            },
        }
    }

    fn value(self) -> Option<Value> {
        Some(match self {
            Self::Null => Value::Null,
            Self::Integer(number) => Value::Integer(number),
            Self::Text(text) => Value::Text(text.into_owned().into()),
            Self::Real { real } => Value::Real(real.parse().ok()?),
            Self::Blob { blob } => Value::Blob(hex::decode(blob).ok()?),
            Self::Bytes { text } => Value::Text(hex::decode(text).ok()?),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_cell_keeps_its_type_and_its_bits() {
        let values = vec![
            Value::Null,
            Value::Integer(i64::MIN),
            Value::Real(1.0),
            Value::Real(1_712_345_678.123_456_7),
            Value::Real(f64::INFINITY),
            Value::text("a\0\n\"b"),
            Value::Text(vec![0xff, b'a']),
            Value::Blob(Vec::new()),
        ];
        let rows = [Some(7), None].map(|rowid| SavedRow { rowid, values: values.clone() });
        let lines = encode(&rows).unwrap();
        assert_eq!(decode(&lines, values.len()).unwrap(), rows);
        assert_eq!(decode(&lines, values.len() + 1), None);
    }
}
