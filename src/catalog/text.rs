//! The text index: how a transcript becomes FTS5 rows, and how a phrase is looked up.
//!
//! A transcript is cut into chunks, so that a new message in a long session costs one chunk.

use rusqlite::{Connection, OptionalExtension};

use super::{Catalog, Number};
use crate::session::{Result, Role, Stamp, Transcript, words};

const CHUNK_BYTES: usize = 128 * 1024;
/// A session's first chunk has the session's number as its rowid. Later ones lie above this.
const LATER_CHUNKS: i64 = 1 << 48;
const CHUNK_BITS: u32 = 16;

// A word in any column but the first costs two more bytes, so the bulk goes there.
const BODY: usize = 0;
const OPENING: usize = 1;
const FILES: usize = 2;

/// Folded text for each column.
#[derive(Default, Hash)]
pub struct Chunk([String; 3]);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Field {
    Anywhere,
    /// The first message.
    Opening,
    /// Paths that tool calls touched.
    Files,
}

/// Folded words in a row.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Phrase {
    pub words: String,
    /// The last word may go on.
    pub prefix: bool,
}

impl Chunk {
    pub fn bytes(&self) -> usize {
        self.0.iter().map(String::len).sum()
    }

    /// Returns the text, folded.
    fn add(&mut self, column: usize, text: &str) -> &str {
        if !self.0[column].is_empty() {
            self.0[column].push_str(words::BREAK);
        }
        let start = self.0[column].len();
        words::fold_into(text, &mut self.0[column]);
        &self.0[column][start..]
    }
}

/// `each` hears every message, folded.
pub fn chunks(transcript: &Transcript, mut each: impl FnMut(Role, &str)) -> Vec<Chunk> {
    let (mut chunks, mut chunk) = (Vec::new(), Chunk::default());
    let mut calls = transcript.tool_calls.iter().peekable();
    for at in 0..=transcript.messages.len() {
        if chunk.bytes() >= CHUNK_BYTES && chunks.len() + 1 < 1 << CHUNK_BITS {
            chunks.push(std::mem::take(&mut chunk));
        }
        while let Some(call) =
            calls.next_if(|call| call.position <= at || at == transcript.messages.len())
        {
            call.command.iter().for_each(|command| _ = chunk.add(BODY, command));
            call.paths.iter().for_each(|path| _ = chunk.add(FILES, path));
        }
        if let Some(message) = transcript.messages.get(at) {
            each(message.role, chunk.add(if at == 0 { OPENING } else { BODY }, &message.text));
        }
    }
    chunks.extend((chunk.bytes() > 0).then_some(chunk));
    chunks.iter_mut().flat_map(|chunk| &mut chunk.0).for_each(String::shrink_to_fit);
    chunks
}

fn rowid(number: Number, chunk: usize) -> i64 {
    if chunk == 0 { number.0 } else { LATER_CHUNKS + (number.0 << CHUNK_BITS) + chunk as i64 }
}

fn number(rowid: i64) -> Number {
    Number(if rowid < LATER_CHUNKS { rowid } else { (rowid - LATER_CHUNKS) >> CHUNK_BITS })
}

/// Makes the index hold these chunks for each session, touching only those that differ.
pub fn replace<'a>(
    connection: &Connection,
    sessions: impl Iterator<Item = (Number, &'a [Chunk])>,
) -> Result<()> {
    let mut edits = Vec::new();
    for (number, chunks) in sessions {
        let mut select = connection.prepare_cached("SELECT stamps FROM chunks WHERE number = ?")?;
        let old: Vec<u8> =
            select.query_row([number.0], |row| row.get(0)).optional()?.unwrap_or_default();
        let old = old.as_chunks::<8>().0;
        let new: Vec<[u8; 8]> =
            chunks.iter().map(|chunk| Stamp::of(chunk).0.to_le_bytes()).collect();
        let differing = (0..old.len().max(new.len())).filter(|&at| old.get(at) != new.get(at));
        edits.extend(differing.map(|at| (rowid(number, at), at < old.len(), chunks.get(at))));
        if new.is_empty() {
            connection
                .prepare_cached("DELETE FROM chunks WHERE number = ?")?
                .execute([number.0])?;
        } else {
            connection
                .prepare_cached("REPLACE INTO chunks VALUES (?, ?)")?
                .execute((number.0, new.as_flattened()))?;
        }
    }
    // FTS5 writes out what it holds whenever a rowid falls.
    edits.sort_by_key(|&(rowid, ..)| rowid);
    let mut delete = connection.prepare_cached("DELETE FROM text WHERE rowid = ?")?;
    let mut insert = connection
        .prepare_cached("INSERT INTO text (rowid, body, opening, files) VALUES (?, ?, ?, ?)")?;
    for (rowid, existed, chunk) in edits {
        if existed {
            delete.execute([rowid])?;
        }
        if let Some(Chunk([body, opening, files])) = chunk {
            insert.execute((rowid, body, opening, files))?;
        }
    }
    Ok(())
}

pub fn remove(connection: &Connection, numbers: &[Number]) -> Result<()> {
    replace(connection, numbers.iter().map(|&number| (number, &[][..])))
}

impl Phrase {
    /// Folded words hold no quotation mark, so nothing in them is FTS5's syntax.
    fn expression(&self) -> String {
        format!("\"{}\"{}", self.words.replace('"', " "), if self.prefix { "*" } else { "" })
    }
}

impl Catalog {
    /// The sessions whose text has the phrase. One may come more than once.
    pub fn containing(&self, phrase: &Phrase, field: Field) -> Result<Vec<Number>> {
        let column = match field {
            Field::Anywhere => "",
            Field::Opening => "opening: ",
            Field::Files => "files: ",
        };
        self.matching(&format!("{column}{}", phrase.expression()))
    }

    /// The sessions that have all the phrases within a few words of each other.
    pub fn containing_together(&self, phrases: &[Phrase]) -> Result<Vec<Number>> {
        let phrases: Vec<String> = phrases.iter().map(Phrase::expression).collect();
        self.matching(&format!("NEAR({}, 8)", phrases.join(" ")))
    }

    /// For each folded word, whether some session has it.
    pub fn has_words(&self, words: &[String]) -> Result<Vec<bool>> {
        self.read(|connection| {
            let mut statement =
                connection.prepare_cached("SELECT 1 FROM text WHERE text MATCH ? LIMIT 1")?;
            let has = |word: &String| {
                Ok(statement
                    .exists([Phrase { words: word.clone(), prefix: false }.expression()])?)
            };
            words.iter().map(has).collect()
        })
    }

    fn matching(&self, expression: &str) -> Result<Vec<Number>> {
        self.read(|connection| {
            let mut statement =
                connection.prepare_cached("SELECT rowid FROM text WHERE text MATCH ?")?;
            Ok(statement
                .query_map([expression], |row| row.get(0).map(number))?
                .collect::<Result<_, _>>()?)
        })
    }
}
