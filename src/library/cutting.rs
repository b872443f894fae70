//! Reads a session's passages for embedding. A long one is read in parts, and read on as it grows.

use std::collections::VecDeque;

use super::{Library, locked};
use crate::meaning::passages::{self, Cutter, Passage};
use crate::session::{Key, Progress, Result, Session};
use crate::store::{Cursor, PartReader};

/// Of a longer session only the last are embedded. So many take a quarter of an hour, and 12 MB.
const MOST_PASSAGES: usize = 20_000;
/// How many are held, of all live sessions together.
const MOST_HELD: usize = 3 * MOST_PASSAGES;

/// How far a session has been read.
#[derive(Default)]
pub(super) struct Cut {
    key: Key,
    reader: PartReader<Passed>,
    /// The last of the complete passages, and how many came before those.
    passages: VecDeque<Passage>,
    left_out: usize,
}

#[derive(Clone, Default)]
struct Passed {
    passages: usize,
    cutter: Cutter,
}

impl Library {
    /// The title is a passage of its own, and comes first.
    pub(super) fn passages(&self, session: &Session, progress: &Progress) -> Result<Vec<Passage>> {
        let own = locked(&self.cuts).extract_if(.., |cut| cut.key == session.key).last();
        let mut cut = own.unwrap_or_else(|| Cut { key: session.key.clone(), ..Cut::default() });
        let last = cut.read_on(self, session, MOST_PASSAGES, progress)?;
        let title = session.title.as_deref().and_then(passages::of_title);
        let all = title.into_iter().chain(cut.passages.iter().cloned()).chain(last).collect();
        if !cut.reader.checkpoints.is_empty() && session.is_live(self.now()) {
            let mut cuts = locked(&self.cuts);
            cuts.push(cut);
            while cuts.iter().map(Cut::weight).sum::<usize>() > MOST_HELD && cuts.len() > 1 {
                cuts.remove(0);
            }
        }
        Ok(all)
    }
}

impl Cut {
    /// Holds at most so many complete passages, and returns the one that is still open.
    fn read_on(
        &mut self,
        library: &Library,
        session: &Session,
        most: usize,
        progress: &Progress,
    ) -> Result<Option<Passage>> {
        let read = |cursor: Cursor<'_>| library.read_on(session, cursor);
        let passed = self.reader.read_to_end(read, progress, |passed, part| {
            self.left_out = self.left_out.min(passed.passages);
            self.passages.truncate(passed.passages - self.left_out);
            self.passages.extend(passed.cutter.add(&part.transcript.messages));
            self.left_out += self.passages.drain(..self.passages.len().saturating_sub(most)).len();
            passed.passages = self.left_out + self.passages.len();
        })?;
        Ok(passed.cutter.finish())
    }

    /// How many passages it holds. Each checkpoint holds an unfinished one.
    fn weight(&self) -> usize {
        self.passages.len() + self.reader.checkpoints.len()
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use serde_json::json;

    use super::*;
    use crate::library::Options;
    use crate::session::{Depth, Environment, Time};

    #[test]
    fn a_growing_session_is_read_on_and_only_its_last_passages_are_held() {
        let home = tempfile::tempdir().unwrap();
        let folder = home.path().join(".claude/projects/-app");
        fs::create_dir_all(&folder).unwrap();
        let environment = Environment::scratch(home.path(), Time(0));
        let library = Library::open(environment, Options::default()).unwrap();
        let line = |at: usize| {
            let (role, parent) = (["user", "assistant"][at % 2], at.checked_sub(1));
            let text = format!("Line {at} says little. ").repeat(1 + at % 30);
            let record = json!({
                "type": role, "uuid": at.to_string(), "parentUuid": parent.map(|it| it.to_string()),
                "message": {"id": at.to_string(), "content": text}, "notes": " ".repeat(20_000),
            });
            format!("{record}\n")
        };
        let save = |text: String| {
            fs::write(folder.join("00000000-0000-4000-8000-000000000001.jsonl"), text).unwrap();
            library.refresh().unwrap();
            library.view().unwrap().sessions[0].clone()
        };
        let read = |cut: &mut Cut, session: &Session, most| {
            let last = cut.read_on(&library, session, most, &Progress::default()).unwrap();
            cut.passages.iter().cloned().chain(last).collect::<Vec<_>>()
        };
        let (mut all, mut end) = (Cut::default(), Cut::default());
        // It grows twice, and is then cut short.
        for lines in [40, 41, 90, 60] {
            let session = save((0..lines).map(line).collect());
            let whole = passages::cut(&library.transcript(&session, Depth::Said).unwrap().messages);
            assert_eq!(read(&mut all, &session, usize::MAX), whole);
            assert_eq!(read(&mut end, &session, 20), whole[whole.len() - 21..]);
        }
        // Nobody edits a file's start in place, so this shows whether it is read twice.
        let session = save((0..61).map(line).collect::<String>().replace("Line 2 ", "Edit 2 "));
        let text: String =
            read(&mut all, &session, usize::MAX).into_iter().map(|it| it.text).collect();
        assert!(text.contains("Line 2 ") && text.contains("Line 60 "));
    }
}
