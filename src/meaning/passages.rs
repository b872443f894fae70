//! Cuts a session into the passages that are embedded. A new message changes at most the last of
//! the old ones.

use std::mem;
use std::ops::Range;

use crate::session::Message;

/// In bytes. A vector of much more text is about nothing in particular.
const LONGEST: usize = 500;
/// A passage this long is ended early, if that keeps the next message whole.
const LONG_ENOUGH: usize = 250;

/// A hash of a passage's text, which tells it from the others of its session.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct PassageHash(pub [u8; 4]);

#[derive(Clone, Debug, PartialEq)]
pub struct Passage {
    pub text: String,
    pub fingerprint: PassageHash,
    /// The message that gave most of it, and which of its bytes. A title has none.
    pub main_part: Option<(usize, Range<usize>)>,
}

/// Cuts messages that come a few at a time, as it would if they came at once.
#[derive(Clone, Default)]
pub struct Cutter {
    open: Builder,
    messages: usize,
}

#[derive(Clone, Default)]
struct Builder {
    text: String,
    main_part: Option<(usize, Range<usize>)>,
}

impl Builder {
    fn push(&mut self, part: &str, start: Option<(usize, usize)>) {
        if self.main_part.as_ref().is_none_or(|(_, bytes)| part.len() > bytes.len()) {
            self.main_part = start.map(|(message, byte)| (message, byte..byte + part.len()));
        }
        self.text.extend([part.trim_end(), "\n"]);
    }

    fn finish(&mut self) -> Option<Passage> {
        let Self { text, main_part } = mem::take(self);
        let fingerprint = PassageHash(*blake3::hash(text.as_bytes()).as_bytes().first_chunk()?);
        (!text.trim().is_empty()).then_some(Passage { text, fingerprint, main_part })
    }
}

impl Cutter {
    /// The passages that these messages complete.
    pub fn add(&mut self, messages: &[Message]) -> Vec<Passage> {
        let (open, mut passages) = (&mut self.open, Vec::new());
        for (at, Message { text, .. }) in (self.messages..).zip(messages) {
            let mut rest = text.trim_start();
            if open.text.len() >= LONG_ENOUGH && open.text.len() + rest.len() > LONGEST {
                passages.extend(open.finish());
            }
            while !rest.is_empty() {
                let (part, after) = rest.split_at(end_of_part(rest, LONGEST - open.text.len()));
                open.push(part, Some((at, text.len() - rest.len())));
                rest = after.trim_start();
                if !rest.is_empty() {
                    passages.extend(open.finish());
                }
            }
        }
        self.messages += messages.len();
        passages
    }

    /// The last passage, which another message may change.
    pub fn finish(mut self) -> Option<Passage> {
        self.open.finish()
    }
}

pub fn of_title(title: &str) -> Option<Passage> {
    let mut open = Builder::default();
    open.push(&title[..title.floor_char_boundary(LONGEST)], None);
    open.finish()
}

pub fn cut(messages: &[Message]) -> Vec<Passage> {
    let mut cutter = Cutter::default();
    cutter.add(messages).into_iter().chain(cutter.finish()).collect()
}

/// At the end of a line or a sentence if one is near, or else of a word.
fn end_of_part(text: &str, room: usize) -> usize {
    if text.len() <= room {
        return text.len();
    }
    let fits = &text[..text.floor_char_boundary(room)];
    let after =
        |mark: &&str| fits.rfind(mark).map(|at| at + mark.len()).filter(|&at| at > room / 2);
    let sentence = ["\n", ". ", "? ", "! ", "。"].iter().filter_map(after).max();
    sentence.or_else(|| after(&" ")).unwrap_or(fits.len())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::session::Role;

    fn messages(texts: &[String]) -> Vec<Message> {
        let message = |text: &String| Message {
            role: Role::User,
            text: text.clone(),
            time: None,
            active: true,
        };
        texts.iter().map(message).collect()
    }

    proptest! {
        #[test]
        fn nothing_is_lost_and_a_new_message_changes_only_the_last_passage(
            texts in prop::collection::vec("([a-c語😀]{0,40}[ .\n。]{0,3}){0,30}", 1..8),
        ) {
            let passages = cut(&messages(&texts));
            let bare = |text: String| text.split_whitespace().collect::<String>();
            let all: String = passages.iter().map(|passage| passage.text.as_str()).collect();
            prop_assert_eq!(bare(all), bare(texts.concat()));
            for Passage { text, main_part, .. } in &passages {
                let (message, bytes) = main_part.clone().unwrap();
                prop_assert!(text.len() <= LONGEST + 1);
                prop_assert!(text.contains(texts[message][bytes].trim()));
            }
            let earlier = cut(&messages(&texts[..texts.len() - 1]));
            prop_assert!(passages.starts_with(&earlier[..earlier.len().saturating_sub(1)]));
        }
    }
}
