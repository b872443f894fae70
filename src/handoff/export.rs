//! Which messages go into an export, and what its header says of the rest.

use std::borrow::Cow;
use std::collections::HashSet;
use std::num::NonZeroUsize;

use super::{html, jsonl, markdown, secrets};
use crate::session::{Dropped, Message, Role, Session, Summary, Time, Transcript, format, text};
use crate::store;

/// A reply of this many characters does not recur by chance.
const LONG_REPLY: usize = 80;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Markdown,
    Jsonl,
    Html,
}

/// How an export departs from the transcript.
#[derive(Clone, Copy, Debug, Default)]
pub struct Shaping {
    pub redact: bool,
    pub active_only: bool,
    pub max_chars: Option<NonZeroUsize>,
    /// Keep a long reply that repeats an earlier one.
    pub repeats: bool,
}

pub struct Export<'a> {
    pub session: &'a Session,
    pub transcript: &'a Transcript,
    pub shaping: Shaping,
    pub title: String,
    pub messages: Vec<Numbered<'a>>,
    /// Each kind with its count, those with none included.
    pub dropped: Vec<(&'static str, usize)>,
    pub masked: usize,
}

pub struct Numbered<'a> {
    /// Its place in the whole transcript, so that a citation holds however the export is shaped.
    pub number: usize,
    pub message: &'a Message,
    /// As exported: perhaps masked or cut.
    pub text: Cow<'a, str>,
    pub is_cut: bool,
}

impl Format {
    pub fn extension(self) -> &'static str {
        match self {
            Self::Markdown => "md",
            Self::Jsonl => "jsonl",
            Self::Html => "html",
        }
    }

    /// No message's own text can make such a line.
    pub fn starts_message(self, line: &str) -> bool {
        match self {
            Self::Markdown => markdown::is_message_heading(line),
            Self::Jsonl => line.starts_with(jsonl::MESSAGE_START),
            Self::Html => line.starts_with(html::MESSAGE_START),
        }
    }
}

impl<'a> Export<'a> {
    pub fn new(session: &'a Session, transcript: &'a Transcript, shaping: Shaping) -> Self {
        let (mut repeated, mut compacted, mut masked) = (0, 0, 0);
        let mut mask = |text: &'a str| {
            let (text, count) = if shaping.redact { secrets::mask(text) } else { (text.into(), 0) };
            masked += count;
            text
        };
        let title = session.title.as_deref().map(|title| text::excerpt(&mask(title), 200));
        let mut replies = HashSet::new();
        let mut messages = Vec::with_capacity(transcript.messages.len());
        for (number, message) in (1..).zip(&transcript.messages) {
            if shaping.active_only && !message.active {
                compacted += 1;
            } else if !shaping.repeats && long_reply(message).is_some_and(|r| !replies.insert(r)) {
                repeated += 1;
            } else {
                // Masking comes first, as half a credential would not be recognised.
                let mut text = mask(&message.text);
                let end = shaping.max_chars.and_then(|most| text.char_indices().nth(most.get()));
                if let Some((end, _)) = end {
                    text.to_mut().truncate(end);
                }
                messages.push(Numbered { number, message, text, is_cut: end.is_some() });
            }
        }
        use Dropped::{Attachment, Blank, Injected, Replayed, Summary, Tool, Undone, Unreadable};
        let mut dropped: Vec<_> =
            [Tool, Summary, Replayed, Undone, Injected, Blank, Attachment, Unreadable]
                .map(|kind| (kind.name(), transcript.dropped.get(&kind).copied().unwrap_or(0)))
                .into();
        dropped.push(("repeated", repeated));
        dropped.extend(shaping.active_only.then_some(("compacted", compacted)));
        let title = title.or_else(|| opening(transcript).map(|(_, said)| text::excerpt(&said, 80)));
        let title = title.unwrap_or_else(|| "Untitled".into());
        Self { session, transcript, shaping, title, messages, dropped, masked }
    }

    pub fn render(&self, format: Format) -> String {
        match format {
            Format::Markdown => markdown::render(self),
            Format::Jsonl => jsonl::render(self),
            Format::Html => html::render(self),
        }
    }

    /// Why some of the session is missing, if it is.
    pub fn gaps(&self) -> Vec<String> {
        let unreadable = self.transcript.dropped.get(&Dropped::Unreadable).filter(|&&n| n > 0);
        let unreadable =
            unreadable.map(|&n| format!("{} could not be read", format::count(n, "record")));
        unreadable.into_iter().chain(self.transcript.warnings.iter().take(5).cloned()).collect()
    }

    pub fn cut(&self) -> usize {
        self.messages.iter().filter(|message| message.is_cut).count()
    }

    /// The times of the first and last messages.
    pub fn span(&self) -> (Time, Time) {
        let times = || self.messages.iter().filter_map(|numbered| numbered.message.time);
        (
            times().min().unwrap_or(self.session.started_at),
            times().max().unwrap_or(self.session.last_active),
        )
    }

    pub fn method(&self) -> &'static str {
        match self.shaping.active_only {
            true => "read from the agent's store; the present context only",
            false => "read from the agent's store; compacted turns included",
        }
    }

    /// The header's fields, each on one line.
    pub fn header(&self) -> Vec<(&'static str, String)> {
        let session = self.session;
        let users = self.messages.iter().filter(|n| n.message.role == Role::User).count();
        let total = self.messages.len();
        let (first, last) = self.span();
        let source = [store::title_of(&session.key.store), &session.source];
        let dropped = self.dropped.iter().map(|(kind, count)| format!("{count} {kind}"));
        let cut = self.shaping.max_chars.map(|most| {
            format!("{} cut at {most} characters", format::count(self.cut(), "message"))
        });
        let masked = self.shaping.redact.then(|| format::count(self.masked, "credential"));
        let has_gaps = total < self.transcript.messages.len();
        let numbering = "as in the whole transcript, so dropped messages leave gaps";
        let fields = [
            ("Source", source.join(", ").trim_end_matches(", ").into()),
            ("Session", session.key.to_string()),
            ("Id", session.id.to_string()),
            ("Time", format!("{} to {}", moment(first), moment(last))),
            ("Messages", format!("{total} ({users} user, {} assistant)", total - users)),
            ("Method", self.method().into()),
            ("Dropped", dropped.collect::<Vec<_>>().join(", ")),
            ("Numbering", if has_gaps { numbering.into() } else { String::new() }),
            ("Truncation", cut.unwrap_or_else(|| "none".into())),
            ("Masked", masked.unwrap_or_else(|| "nothing".into())),
            ("Incomplete", self.gaps().join("; ")),
        ];
        let given = fields.into_iter().filter(|(_, value)| !value.is_empty());
        given.map(|(name, value)| (name, text::one_line(&value))).collect()
    }
}

impl Numbered<'_> {
    pub fn speaker(&self) -> &'static str {
        match self.message.role {
            Role::User => "User",
            Role::Assistant => "Assistant",
        }
    }
}

/// In UTC, since an export travels.
pub fn moment(time: Time) -> String {
    time.utc().format("%F %TZ").to_string()
}

/// The reply with its white space collapsed, if it is a long one.
fn long_reply(message: &Message) -> Option<String> {
    if message.role == Role::User || message.text.len() < LONG_REPLY {
        return None;
    }
    let mut words = String::with_capacity(message.text.len() + 1);
    message.text.split_whitespace().for_each(|word| words.extend([word, " "]));
    (words.chars().count() > LONG_REPLY).then_some(words)
}

/// The first request and its number. It is masked here, as it will be shortened.
pub fn opening(transcript: &Transcript) -> Option<(usize, String)> {
    let prompts = (1..).zip(&transcript.messages).filter(|(_, message)| message.role == Role::User);
    let masked = |(number, message): (usize, &Message)| {
        let head = &message.text[..message.text.floor_char_boundary(8192)];
        (number, Message { text: secrets::mask(head).0.into(), ..*message })
    };
    let (numbers, messages): (Vec<_>, Vec<_>) = prompts.take(3).map(masked).unzip();
    let start = Transcript { messages, ..Transcript::default() };
    let goal = Summary::goal(&start)?;
    let is_goal = |(_, said): &(usize, String)| said.starts_with(goal.trim_end_matches('…'));
    numbers.into_iter().zip(start.messages.iter().map(|m| text::one_line(&m.text))).find(is_goal)
}
