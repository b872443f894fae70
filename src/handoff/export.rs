//! Which messages go into an export, and what its header says of the rest.

use std::borrow::Cow;
use std::collections::HashSet;

use super::outline;
use super::shaping::{Shaper, Shaping};
use crate::session::{
    Branch, Dropped, Event, Extras, Measure, Message, Role, Session, SubAgent, Summary, Time,
    ToolCall, Transcript, format, prose, secrets, text,
};
use crate::store;

/// A reply of this many characters does not recur by chance.
const LONG_REPLY: usize = 80;

pub struct Export<'a> {
    pub session: &'a Session,
    pub transcript: &'a Transcript,
    pub shaping: Shaping,
    pub title: String,
    pub messages: Vec<Numbered<'a>>,
    /// Each kind with its count, those with none included.
    pub dropped: Vec<(&'static str, usize)>,
    pub masked: usize,
    /// The transcript with its tool calls, sub-agents and branches as they are exported.
    pub shaped: Cow<'a, Transcript>,
    /// How many of their texts were cut.
    cut_extras: usize,
}

/// An event of the timeline, as it is exported.
pub enum Item<'a> {
    Message(Numbered<'a>),
    Call(usize, &'a ToolCall),
    SubAgent(&'a SubAgent),
    Branch(usize, &'a Branch),
}

pub struct Numbered<'a> {
    /// Its place in the whole transcript, so that a citation holds however the export is shaped.
    pub number: usize,
    pub message: &'a Message,
    /// As exported: perhaps masked or cut.
    pub text: Cow<'a, str>,
    pub is_cut: bool,
    /// It is a sub-agent's, whose prompts come from its owner and not from the user.
    is_delegated: bool,
}

impl<'a> Export<'a> {
    pub fn new(session: &'a Session, transcript: &'a Transcript, shaping: Shaping) -> Self {
        let (mut repeated, mut compacted, mut masked) = (0, 0, 0);
        let mut mask = |text: &'a str| {
            let (text, count) = if shaping.redact { secrets::mask(text) } else { (text.into(), 0) };
            masked += count;
            text
        };
        let title = session.title.as_deref().filter(|_| !session.needs_label());
        let title = title.map(|title| text::excerpt(&mask(title), 200));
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
                let end = shaping.end_of(&text);
                if let Some(end) = end {
                    text.to_mut().truncate(end);
                }
                messages.push(Numbered {
                    number,
                    message,
                    text,
                    is_cut: end.is_some(),
                    is_delegated: false,
                });
            }
        }
        use Dropped::{Attachment, Blank, Injected, Replayed, Summary, Tool, Undone, Unreadable};
        let mut dropped: Vec<_> =
            [Tool, Summary, Replayed, Undone, Injected, Blank, Attachment, Unreadable]
                .map(|kind| (kind.name(), transcript.dropped.get(&kind).copied().unwrap_or(0)))
                .into();
        dropped.push(("repeated", repeated));
        dropped.extend(shaping.active_only.then_some(("compacted", compacted)));
        let title = title.unwrap_or_else(|| label(session, transcript));
        let (mut shaped, mut shaper) = (Cow::Borrowed(transcript), Shaper::new(shaping));
        if shaping.extras.any() && (shaping.redact || shaping.max_chars.is_some()) {
            shaper.shape(shaped.to_mut());
        }
        let (masked, cut_extras) = (masked + shaper.masked, shaper.cut);
        Self { session, transcript, shaping, title, messages, dropped, masked, shaped, cut_extras }
    }

    /// All that is exported, in order.
    pub fn items(&self) -> impl Iterator<Item = Item<'_>> {
        let mut messages = self.messages.iter().peekable();
        let timeline = self.shaped.timeline(self.shaping.extras).into_iter();
        timeline.filter_map(move |(position, event)| match event {
            Event::Message(number, _) => {
                let kept = messages.next_if(|next| next.number == number)?;
                Some(Item::Message(Numbered { text: Cow::Borrowed(&kept.text), ..*kept }))
            }
            extra => self.keeps_what_follows(position).then(|| Item::of(extra, false)),
        })
    }

    /// What follows a message is taken to have been compacted away with it.
    pub fn keeps_what_follows(&self, position: usize) -> bool {
        let before = self.transcript.messages.get(position.saturating_sub(1));
        !self.shaping.active_only || before.is_none_or(|message| message.active)
    }

    /// Why some of what was asked for is missing, if it is.
    pub fn gaps(&self) -> Vec<String> {
        let extras = self.shaping.extras;
        let mut gaps = gaps_in(self.transcript, extras);
        for sub_agent in self.transcript.sub_agents.iter().filter(|_| extras.tools) {
            let own = gaps_in(&sub_agent.transcript, extras).into_iter().next();
            gaps.extend(own.map(|gap| format!("in the sub-agent {}, {gap}", sub_agent.id)));
        }
        gaps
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
        let extras = self.shaping.extras;
        let dropped = self.dropped.iter().filter(|(kind, _)| !outline::is_shown(kind, extras));
        let dropped = dropped.map(|(kind, count)| format!("{count} {kind}"));
        let cut = self.shaping.max_chars.map(|most| {
            let mut cut = format::count(self.cut(), "message");
            let others = Some(self.cut_extras).filter(|&count| count > 0);
            cut.extend(others.map(|n| format!(" and {}", format::count(n, "other text"))));
            format!("{cut} cut at {most} characters")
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
        ];
        let manner = [
            ("Method", self.method().into()),
            ("Dropped", dropped.collect::<Vec<_>>().join(", ")),
            ("Numbering", if has_gaps { numbering.into() } else { String::new() }),
            ("Truncation", cut.unwrap_or_else(|| "none".into())),
            ("Masked", masked.unwrap_or_else(|| "nothing".into())),
            ("Incomplete", self.gaps().join("; ")),
        ];
        let all = fields.into_iter().chain(outline::fields(&self.shaped, extras)).chain(manner);
        let given = all.filter(|(_, value)| !value.is_empty());
        given.map(|(name, value)| (name, text::one_line(&value))).collect()
    }
}

impl<'a> Item<'a> {
    /// The items within a sub-agent or a branch, which are shaped already.
    pub fn nested(&self, extras: Extras) -> impl Iterator<Item = Self> {
        let (timeline, is_delegated) = match *self {
            Self::SubAgent(sub_agent) => (sub_agent.transcript.timeline(extras), true),
            Self::Branch(_, branch) => (branch.transcript.timeline(extras), false),
            Self::Message(_) | Self::Call(..) => (Vec::new(), false),
        };
        timeline.into_iter().map(move |(_, event)| Self::of(event, is_delegated))
    }

    fn of(event: Event<'a>, is_delegated: bool) -> Self {
        match event {
            Event::Message(number, message) => {
                let text = message.text.as_str().into();
                Self::Message(Numbered { number, message, text, is_cut: false, is_delegated })
            }
            Event::Call(number, call) => Self::Call(number, call),
            Event::SubAgent(sub_agent) => Self::SubAgent(sub_agent),
            Event::Branch(number, branch) => Self::Branch(number, branch),
        }
    }
}

impl Numbered<'_> {
    pub fn speaker(&self) -> &'static str {
        match self.message.role {
            Role::User if self.is_delegated => "Prompt",
            Role::User => "User",
            Role::Assistant => "Assistant",
        }
    }
}

fn gaps_in(transcript: &Transcript, extras: Extras) -> Vec<String> {
    let unreadable = transcript.dropped.get(&Dropped::Unreadable).filter(|&&n| n > 0);
    let unreadable =
        unreadable.map(|&n| format!("{} could not be read", format::count(n, "record")));
    let of_tools = transcript.tool_warnings.iter().filter(|_| extras.tools);
    unreadable
        .into_iter()
        .chain(transcript.warnings.iter().chain(of_tools).take(5).cloned())
        .collect()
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

/// The name of a session with no title, masked.
fn label(session: &Session, transcript: &Transcript) -> String {
    // A label is cut short, and half a credential would not be recognised.
    let is_safe = first_prompts(transcript).all(|(_, head)| secrets::find(head).is_empty());
    let made = || Measure::of(session, transcript).opening;
    let label = is_safe.then(|| session.made_label().map(Into::into).or_else(made)).flatten();
    let label = label.or_else(|| Some(opening(transcript)?.1));
    label.map_or("Untitled".into(), |label| text::excerpt(&secrets::mask(&label).0, 80))
}

/// The first request without its lead-in, and its number. It is masked here, as it will be shortened.
pub fn opening(transcript: &Transcript) -> Option<(usize, String)> {
    let masked = |(number, head)| {
        let text = secrets::mask(head).0.into();
        (number, Message { role: Role::User, text, time: None, active: true })
    };
    let (numbers, messages): (Vec<_>, Vec<_>) = first_prompts(transcript).map(masked).unzip();
    let start = Transcript { messages, ..Transcript::default() };
    let at = Summary::sources(&start).goal? - 1;
    let prompt = &start.messages.get(at)?.text;
    let request = Some(prose::request(prompt)).filter(|request| !request.is_empty());
    Some((*numbers.get(at)?, request.unwrap_or_else(|| prose::without_input(prompt))))
}

/// The start of each prompt that a goal or a label may come from, with its number.
fn first_prompts(transcript: &Transcript) -> impl Iterator<Item = (usize, &str)> {
    let prompts = (1..).zip(&transcript.messages).filter(|(_, message)| message.role == Role::User);
    prompts.take(8).map(|(number, message)| (number, prose::head(&message.text, 24 * 1024)))
}
