//! Makes a label for a session that has no title: from its request, else from what was done.

mod credentials;
mod headline;
mod phrasing;
mod sentence;
pub mod twins;
mod unspaced;

use serde::{Deserialize, Serialize};

use super::prose::{self, vocabulary};
use super::{Fact, Role, Transcript, text};
pub use headline::asks;
use sentence::{Fit, Headline, file_named};

/// A label is no wider, but for a few columns more that let it end with its sentence.
pub const COLUMNS: usize = 60;
/// How much of a prompt's start or end may tell it from another.
const CLUE_BYTES: usize = 160;
/// A shorter prompt, such as "yes, commit it", starts no new task.
const REMARK_BYTES: usize = 40;
/// Edits are counted for this many files.
const FILES: usize = 8;

/// Branches whose names say nothing of a task.
const TRUNKS: [&str; 6] = ["main", "master", "develop", "dev", "trunk", "HEAD"];

/// What agents call a session until it has a title.
const PLACEHOLDERS: [&str; 17] = [
    "Untitled",
    "Untitled chat",
    "Untitled session",
    "Untitled conversation",
    "New chat",
    "New session",
    "New conversation",
    "New thread",
    "New task",
    "Neuer Chat",
    "Nouvelle conversation",
    "Nuevo chat",
    "Новый чат",
    "新对话",
    "新会话",
    "新しいチャット",
    "새 채팅",
];

/// Asked of every session that is listed, so it builds nothing.
pub fn is_placeholder(title: &str) -> bool {
    let stem = title.trim_end_matches(|c: char| c.is_ascii_digit() || c == ' ' || c == '#');
    PLACEHOLDERS.iter().any(|placeholder| placeholder.eq_ignore_ascii_case(stem))
}

/// Whether an agent keeps a plan of its own there, which is no part of the work.
pub fn is_plan_file(path: &str) -> bool {
    path.split_once("/plans/").is_some_and(|(above, _)| above.contains("/."))
}

/// What a session was asked, as [`prose::request`] gives it.
pub struct Asked<'a> {
    pub request: &'a str,
    /// These are only the words of a template or a command.
    pub is_template: bool,
    /// The start of the reply to it, or nothing.
    pub reply: &'a str,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Label {
    pub text: String,
    /// More of the session's words, a line for each source, to tell it from its [`twins`].
    pub clues: String,
}

/// The first of each thing that may help, among the parts so far.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct LabelDraft {
    /// The end of the first prompt, and the start of the second.
    prompts: Vec<String>,
    plan: Option<String>,
    commit: Option<String>,
    /// How many prompts, but for remarks, came before that commit.
    requests: usize,
    /// The names of the first files changed, and how often each was.
    files: Vec<(String, usize)>,
}

impl LabelDraft {
    pub fn add(&mut self, part: &Transcript) {
        let prompts = part.messages.iter().filter(|message| message.role == Role::User);
        for prompt in prompts.take(2 - self.prompts.len()) {
            self.prompts.push(match self.prompts.is_empty() {
                true => credentials::removed_from_end(&prompt.text, CLUE_BYTES),
                false => credentials::removed(&prompt.text, CLUE_BYTES / 2),
            });
        }
        let mut uncommitted = if self.commit.is_none() { &part.messages[..] } else { &[] };
        for call in &part.tool_calls {
            for fact in &call.facts {
                match fact {
                    Fact::Plan { text, .. } if self.plan.is_none() => {
                        self.plan = prose::heading(text).map(Into::into);
                    }
                    Fact::Commit(commit) if self.commit.is_none() => {
                        self.commit = Some(commit.subject.clone());
                        uncommitted = uncommitted.get(..call.position).unwrap_or(uncommitted);
                    }
                    Fact::Changed(path) if !is_plan_file(path) => self.count(text::file_name(path)),
                    _ => {}
                }
            }
        }
        let prompts = uncommitted.iter().filter(|message| message.role == Role::User);
        self.requests += prompts.filter(|prompt| prompt.text.len() > REMARK_BYTES).count();
    }

    fn count(&mut self, name: &str) {
        match self.files.iter().position(|(known, _)| known == name) {
            Some(at) => self.files[at].1 += 1,
            None if self.files.len() < FILES => self.files.push((name.into(), 1)),
            None => {}
        }
    }

    /// What the record calls the task, for a request that does not say.
    pub fn recorded_task(&self, asked: &Asked<'_>) -> Option<String> {
        self.recorded(asked, |_, _| true).map(Source::into_text)
    }

    pub fn finish(&self, asked: &Asked<'_>, branch: Option<&str>) -> Option<Label> {
        let request = credentials::removed(asked.request, 1000);
        let file =
            self.files.iter().rev().max_by_key(|(name, edits)| (*edits, !name.ends_with(".md")));
        let file = file.map(|(name, _)| credentials::removed(name, 100));
        let branch = branch.filter(|branch| !TRUNKS.contains(branch));
        let branch = branch.map(|branch| credentials::removed(branch, 100));
        let text = match self.headline(&Asked { request: &request, ..*asked })? {
            Source::Title(title) => title.text,
            Source::Request(headline) => {
                // A branch is named for its task, but may also be a long way from it.
                let is_vague = asked.is_template || headline.substance == 0;
                // A file that was named and then left alone is not what the work was about.
                let was_changed = |name: &&str| {
                    self.files.is_empty() || self.files.iter().any(|(it, _)| it == name)
                };
                let places = [
                    branch.as_deref().filter(|_| is_vague),
                    file_named(&request).filter(|_| !asked.is_template).filter(was_changed),
                    file.as_deref(),
                ];
                placed(headline, places.into_iter().flatten())
            }
        };
        let clues = [prose::head(&request, CLUE_BYTES)].into_iter();
        let clues =
            clues.chain(self.prompts.iter().chain(&branch).chain(&file).map(String::as_str));
        Some(Label { text: unlike_a_flag(text), clues: clues.collect::<Vec<_>>().join("\n") })
    }

    fn headline(&self, asked: &Asked<'_>) -> Option<Source> {
        let heading = prose::heading(asked.request).filter(|_| !asked.is_template);
        if let Some(heading) = heading.and_then(title) {
            // A heading that only names a feature does not say what that is.
            let commit = self.commit.as_deref().filter(|_| heading.substance < 3).and_then(title);
            let is_fuller = |it: &Headline| {
                it.substance > heading.substance && vocabulary::shared(&heading.text, &it.text) > 0
            };
            return Some(Source::Title(commit.filter(is_fuller).unwrap_or(heading)));
        }
        let Some(own) = headline::of_request(asked.request) else {
            return self.recorded(asked, |_, _| true);
        };
        // A session may do something else first, so the better the request reads, the more words
        // a title must share with it.
        let needed = match &own {
            it if asked.is_template || it.substance < 2 => 0,
            it if it.points || it.fit == Fit::Word => 1,
            it if it.fit == Fit::Phrase || it.substance < 3 || !it.is_task => 2,
            _ => return Some(Source::Request(own)),
        };
        let is_clear = own.is_task && own.substance > 2 && !asked.is_template;
        let is_better = |it: &Headline, origin| {
            let shares = |text, words| vocabulary::shared(&it.text, text) >= words;
            match origin {
                Origin::Plan => !own.is_task || shares(asked.request, needed.min(1)),
                Origin::Commit if self.requests <= 1 => shares(asked.request, needed.min(1)),
                Origin::Commit => shares(if is_clear { &own.text } else { asked.request }, needed),
                Origin::Reply => {
                    let says_more = it.substance > own.substance || asked.is_template;
                    says_more && !is_clear && shares(asked.request, needed.min(1))
                }
            }
        };
        self.recorded(asked, is_better).or(Some(Source::Request(own)))
    }

    /// The first of the record's names for the task that passes the test.
    fn recorded(
        &self,
        asked: &Asked<'_>,
        passes: impl Fn(&Headline, Origin) -> bool,
    ) -> Option<Source> {
        let titled = |text: &Option<String>, origin| {
            title(text.as_ref()?).filter(|it| passes(it, origin)).map(Source::Title)
        };
        let restated = || {
            let reply = headline::of_reply(asked.reply).filter(|it| it.substance > 1);
            reply.filter(|it| passes(it, Origin::Reply)).map(Source::Request)
        };
        titled(&self.plan, Origin::Plan)
            .or_else(|| titled(&self.commit, Origin::Commit))
            .or_else(restated)
    }
}

/// A command line would take a name that starts with a dash for an option.
fn unlike_a_flag(label: String) -> String {
    if !label.starts_with('-') {
        return label;
    }
    let end = label.find(|c: char| !c.is_ascii_graphic() || ",:".contains(c));
    let (flag, rest) = label.split_at(end.unwrap_or(label.len()));
    text::clip(&format!("'{flag}'{rest}"), COLUMNS + sentence::LEEWAY).into_owned()
}

fn title(text: &str) -> Option<Headline> {
    headline::of_title(&credentials::removed(text, 300)).filter(|it| it.substance > 1)
}

#[derive(Clone, Copy)]
enum Origin {
    Plan,
    Commit,
    Reply,
}

enum Source {
    /// Somebody wrote it as a title.
    Title(Headline),
    /// It is cut from a sentence.
    Request(Headline),
}

impl Source {
    fn into_text(self) -> String {
        let (Self::Title(headline) | Self::Request(headline)) = self;
        headline.text
    }
}

/// With the first of these files or branches that fits, if it says little alone.
fn placed<'a>(headline: Headline, mut places: impl Iterator<Item = &'a str>) -> String {
    let Headline { text, substance, points, .. } = headline;
    let room = COLUMNS.saturating_sub(text::width(&text) + 3);
    let needs_place = (substance < 3 || points) && file_named(&text).is_none();
    match places.find(|place| needs_place && (1..=room).contains(&text::width(place.trim()))) {
        Some(place) => format!("{text} ({})", text::one_line(place).replace(" #", " ")),
        None => text,
    }
}

#[cfg(test)]
mod tests;
