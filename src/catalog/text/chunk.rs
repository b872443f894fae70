//! A transcript is folded and cut into chunks, so that a new message in a long session costs one.

use crate::session::{Fingerprint, Role, Transcript, stems, words};

const CHUNK_BYTES: usize = 128 * 1024;

pub const OPENING: usize = 0;
pub const BODY: usize = 1;
pub const FILES: usize = 2;
pub const PARTS: usize = 3;

/// Starts a word that is a part of an identifier. No folded word has it, so only a lookup that asks
/// for such parts finds them.
pub const IDENTIFIER_PART: char = '^';

/// Folded text for each part.
#[derive(Clone, Debug, Default, Hash)]
pub struct Chunk(pub(super) [String; PARTS]);

impl Chunk {
    pub fn bytes(&self) -> usize {
        self.0.iter().map(String::len).sum()
    }

    pub fn stamp(&self) -> Fingerprint {
        Fingerprint::of(self)
    }

    /// Returns the text, folded.
    pub(super) fn add(&mut self, part: usize, text: &str) -> &str {
        let folded = &mut self.0[part];
        if !folded.is_empty() {
            folded.push_str(words::BREAK);
        }
        let start = folded.len();
        words::fold_into(text, folded);
        let end = folded.len();
        for part in stems::identifier_parts(text) {
            folded.push(IDENTIFIER_PART);
            folded.extend(text[part].chars().map(|c| c.to_ascii_lowercase()));
            folded.push(' ');
        }
        &folded[start..end]
    }
}

/// Of a part of a transcript that follows `before` messages. `each` hears every message, folded.
pub fn chunks(
    transcript: &Transcript,
    before: usize,
    mut each: impl FnMut(Role, &str),
) -> Vec<Chunk> {
    let (mut chunks, mut chunk) = (Vec::new(), Chunk::default());
    let mut calls = transcript.tool_calls.iter().peekable();
    for at in 0..=transcript.messages.len() {
        if chunk.bytes() >= CHUNK_BYTES {
            chunk.0.iter_mut().for_each(String::shrink_to_fit);
            chunks.push(std::mem::take(&mut chunk));
        }
        while let Some(call) =
            calls.next_if(|call| call.position <= at || at == transcript.messages.len())
        {
            call.command.iter().for_each(|command| _ = chunk.add(BODY, command));
            call.paths.iter().for_each(|path| _ = chunk.add(FILES, path));
        }
        if let Some(message) = transcript.messages.get(at) {
            each(
                message.role,
                chunk.add(if before + at == 0 { OPENING } else { BODY }, &message.text),
            );
        }
    }
    chunks.extend((chunk.bytes() > 0).then_some(chunk));
    chunks
}
