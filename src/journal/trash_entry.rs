//! What the trash shows and searches of a session, beside the store's own record of it.

use std::collections::{HashMap, HashSet};
use std::hash::Hash;

use rusqlite::Connection;
use serde::{Deserialize, Serialize};

use super::log::StepId;
use super::{Journal, to_json};
use crate::session::secrets::{MASK, is_redaction_of};
use crate::session::{
    Depth, Error, Fingerprint, Measure, Result, Segment, Session, ToolCall, Transcript, words,
};
use crate::store::Reader;

/// A deleted session's listing and text. Each text is compressed.
pub struct TrashEntry {
    session: Session,
    /// Folded: what the catalog indexes of a session.
    words: Vec<u8>,
    /// Folded: the paths that its tool calls touched.
    files: Vec<u8>,
    /// [`Texts`], as JSON.
    texts: Vec<u8>,
}

/// Every text of a session and its sub-agents, word for word. Never rename a field.
#[derive(Default, Serialize, Deserialize)]
pub struct Texts<S = String> {
    pub said: Vec<S>,
    /// The arguments and output of tool calls.
    pub tools: Vec<S>,
    /// Messages that were rewound, and that the store still has.
    pub undone: Vec<S>,
}

impl Texts {
    pub fn borrowed(&self) -> Texts<&str> {
        let [said, tools, undone] = [&self.said, &self.tools, &self.undone]
            .map(|it| it.iter().map(String::as_str).collect());
        Texts { said, tools, undone }
    }
}

impl<S: Hash + Eq> Texts<S> {
    /// Whether every earlier text is still here, as often as it was. A rewind takes tool calls
    /// out of a transcript and leaves them in the store, so they are not missed after one.
    pub fn include(&self, earlier: &Self) -> bool {
        includes(self.said.iter().chain(&self.undone), earlier.said.iter().chain(&earlier.undone))
            && (self.undone.len() > earlier.undone.len()
                || includes(self.tools.iter(), earlier.tools.iter()))
    }
}

impl<'a> Texts<&'a str> {
    pub fn of(transcript: &'a Transcript) -> Self {
        let mut texts = Self::default();
        texts.add(transcript);
        texts.tools.retain(|text| !text.is_empty());
        texts
    }

    fn add(&mut self, transcript: &'a Transcript) {
        self.said.extend(transcript.messages.iter().map(|message| message.text.as_str()));
        let undone = transcript.branches.iter().flat_map(|branch| &branch.transcript.messages);
        self.undone.extend(undone.map(|message| message.text.as_str()));
        self.tools.extend(transcript.tool_calls.iter().flat_map(ToolCall::texts));
        transcript.sub_agents.iter().for_each(|sub| self.add(&sub.transcript));
    }

    /// With each text that `later` has only with markers in it, as `later` has it. Losing a secret
    /// is not losing history.
    pub fn redacted_as(mut self, later: &Self) -> Self {
        let all = || later.said.iter().chain(&later.tools).chain(&later.undone).copied();
        let own: HashSet<&str> =
            self.said.iter().chain(&self.tools).chain(&self.undone).copied().collect();
        let mut marked: Vec<&str> =
            all().filter(|it| it.contains(MASK) && !own.contains(it)).collect();
        let kept: HashSet<&str> = all().take_while(|_| !marked.is_empty()).collect();
        for text in self.said.iter_mut().chain(&mut self.tools).chain(&mut self.undone) {
            if !kept.contains(text)
                && let Some(at) = marked.iter().position(|it| is_redaction_of(it, text))
            {
                *text = marked.remove(at);
            }
        }
        self
    }

    pub fn hashed(&self) -> Texts<Fingerprint> {
        let [said, tools, undone] = [&self.said, &self.tools, &self.undone]
            .map(|texts| texts.iter().map(Fingerprint::of).collect());
        Texts { said, tools, undone }
    }

    /// [`Self::include`] against folded words, which are all that the first release kept.
    pub fn include_words(&self, earlier: &str) -> bool {
        let all = self.said.iter().chain(&self.undone).chain(&self.tools);
        let folded = words::fold_all(all.copied());
        let earlier = earlier.split(words::BREAK_MARK).map(str::trim);
        includes(
            folded.split(words::BREAK_MARK).map(str::trim),
            earlier.filter(|text| !text.is_empty()),
        )
    }
}

fn includes<T: Hash + Eq>(
    all: impl Iterator<Item = T>,
    mut wanted: impl Iterator<Item = T>,
) -> bool {
    let mut counts: HashMap<T, isize> = HashMap::new();
    all.for_each(|text| *counts.entry(text).or_default() += 1);
    wanted.all(|text| {
        let left = counts.entry(text).or_default();
        *left -= 1;
        *left >= 0
    })
}

impl TrashEntry {
    /// The transcript is of all that goes, read at `Depth::Everything`.
    pub fn of(reader: &mut dyn Reader, session: &Session, transcript: &Transcript) -> Result<Self> {
        let (mut measure, mut parts) = (Measure::of(session, transcript), Vec::new());
        for Session { id, title, earlier, .. } in reader.taken_with(session)? {
            parts.extend(earlier.into_iter().chain([Segment { id, title }]));
        }
        // It keeps the label that it had in the list.
        if !parts.is_empty() {
            measure.opening =
                Measure::of(session, &reader.transcript(session, Depth::Said)?).opening;
        }
        let compress = |text: String| {
            zstd::bulk::compress(text.as_bytes(), 1).map_err(|e| Error::failed(e.to_string()))
        };
        let calls = || transcript.tool_calls.iter();
        let paths = || calls().flat_map(|call| &call.paths).map(String::as_str);
        let commands = calls().filter_map(|call| call.command.as_deref());
        let messages = transcript.messages.iter().map(|message| message.text.as_str());
        Ok(Self {
            session: Session { measure: Some(measure), parts, ..session.clone() },
            words: compress(words::fold_all(messages.chain(commands).chain(paths())))?,
            files: compress(words::fold_all(paths()))?,
            texts: compress(to_json(&Texts::of(transcript))?)?,
        })
    }

    pub fn bytes(&self) -> usize {
        self.words.len() + self.files.len() + self.texts.len()
    }

    pub(super) fn insert(&self, connection: &Connection, step: StepId) -> Result<()> {
        let sql = "INSERT INTO remains (step, listing, measure, words, files, texts)
                   VALUES (?, ?, ?, ?, ?, ?)";
        let (listing, measure) = (to_json(&self.session)?, to_json(&self.session.measure)?);
        let values = (step.0, listing, measure, &self.words, &self.files, &self.texts);
        Ok(connection.prepare_cached(sql)?.execute(values).map(drop)?)
    }
}

/// Each answer is `None` if the text is not known: the first release did not keep it, it is
/// damaged, or the copy has just been forgotten.
impl Journal {
    pub fn trashed_words(&self, step: StepId) -> Result<Option<String>> {
        self.trashed_column("words", step)
    }

    pub fn trashed_files(&self, step: StepId) -> Result<Option<String>> {
        self.trashed_column("files", step)
    }

    pub fn trashed_texts(&self, step: StepId) -> Result<Option<Texts>> {
        Ok(self.trashed_column("texts", step)?.and_then(|json| serde_json::from_str(&json).ok()))
    }

    fn trashed_column(&self, column: &str, step: StepId) -> Result<Option<String>> {
        let sql = format!("SELECT (SELECT {column} FROM remains WHERE step = ?)");
        let stored: Option<Vec<u8>> = self.read(|connection| {
            let read = connection
                .prepare_cached(&sql)?
                .query_row([step.0], |row| Ok(row.get_ref(0)?.as_blob().ok().map(<[u8]>::to_vec)));
            Ok(read?)
        })?;
        Ok(stored.and_then(|bytes| decompress(&bytes)))
    }
}

fn decompress(bytes: &[u8]) -> Option<String> {
    String::from_utf8(zstd::decode_all(bytes).ok()?).ok().filter(|text| !text.is_empty())
}
