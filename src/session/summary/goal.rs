//! Finds a session's first request.

use serde::{Deserialize, Serialize};

use super::{COLUMNS, Quote};
use crate::session::label::{self, Asked};
use crate::session::prose::{self, LineKind, vocabulary};
use crate::session::{Message, Role, text};

/// No later prompt is looked at.
const PROMPTS: usize = 8;
const REPLY_BYTES: usize = 400;
/// What was announced has at least this many telling words.
const ANNOUNCED: usize = 4;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct GoalDraft {
    prompts: usize,
    /// The best so far, and how much it says.
    request: Option<(Content, Quote)>,
    /// The start of the reply to it.
    reply: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
enum Content {
    /// "hi"
    Bare,
    /// A command or a template, with nothing added.
    LeadIn,
    /// "commit this"
    General,
    /// "Here is the review:", sent without it.
    Announcement,
    Specific,
}

impl GoalDraft {
    pub fn add(&mut self, before: usize, messages: &[Message]) {
        self.find_request(before, messages);
        let next = self.request.as_ref().and_then(|(_, it)| it.number.checked_sub(before));
        if let Some(reply) =
            next.and_then(|at| messages.get(at)).filter(|it| it.role == Role::Assistant)
        {
            // Whole words only, as the start of a credential might pass for harmless.
            let start = prose::head(&reply.text, REPLY_BYTES);
            let is_cut = start.len() < reply.text.len();
            self.reply = start.trim_end_matches(|c: char| is_cut && c.is_ascii_graphic()).into();
        }
    }

    fn find_request(&mut self, before: usize, messages: &[Message]) {
        let prompts = (before + 1..).zip(messages).filter(|(_, it)| it.role == Role::User);
        for (number, prompt) in prompts {
            let best = self.request.as_ref().map(|(content, _)| *content);
            if self.prompts == PROMPTS || best == Some(Content::Specific) {
                return;
            }
            self.prompts += 1;
            let (content, text) = match prose::request(&prompt.text) {
                request if request.is_empty() => {
                    (Content::LeadIn, prose::without_input(&prompt.text))
                }
                request if prose::is_bare(&request) => (Content::Bare, request),
                request => {
                    let content = match vocabulary::substance(prose::head(&request, 200)) {
                        0 => Content::General,
                        words if words < ANNOUNCED && best == Some(Content::Announcement) => {
                            Content::General
                        }
                        words
                            if words < ANNOUNCED
                                && prompt.text.trim_end().ends_with([':', '：']) =>
                        {
                            Content::Announcement
                        }
                        _ => Content::Specific,
                    };
                    (content, request)
                }
            };
            if best < Some(content) {
                self.request = Some((content, Quote { number, text }));
                self.reply.clear();
            }
        }
    }

    pub fn asked(&self) -> Option<Asked<'_>> {
        let (content, request) = self.request.as_ref()?;
        let is_template = *content == Content::LeadIn;
        Some(Asked { request: &request.text, is_template, reply: &self.reply })
    }

    /// Whether the request could be said of any task.
    pub fn is_general(&self) -> bool {
        matches!(self.request, Some((Content::General | Content::Announcement, _)))
    }

    pub fn finish(&self) -> Option<Quote> {
        let (_, Quote { number, text: request }) = self.request.as_ref()?;
        let mut goal = String::new();
        let mut keeps_headings = false;
        let is_plan = prose::heading(request).is_some();
        for (at, line) in prose::lines(request).filter(|it| it.kind != LineKind::Row).enumerate() {
            if goal.len() > COLUMNS * 5 {
                break;
            }
            if line.kind != LineKind::Heading || goal.is_empty() {
                let said = prose::sentences(line.text).filter(|it| !prose::is_bare(it));
                prose::join(&mut goal, line.kind, said);
            } else if keeps_headings || (is_plan && at == 1 && !prose::is_section(&line)) {
                keeps_headings = true;
                // A plan may open with what it turned down.
                prose::join(&mut goal, line.kind, [line.text.trim_end_matches(':')].into_iter());
                goal.push(':');
            }
        }
        let text = match is_plan {
            _ if goal.is_empty() => request.clone(),
            true => goal,
            false => abridged(&goal).unwrap_or(goal),
        };
        Some(Quote { number: *number, text })
    }
}

/// With less of its background, if that would leave no room for what is asked.
fn abridged(goal: &str) -> Option<String> {
    if goal.len() <= COLUMNS {
        return None;
    }
    let (background, _) = goal.split_once(prose::sentences(goal).find(|it| label::asks(it))?)?;
    let start = text::clip(background, COLUMNS / 2);
    (start != background).then(|| format!("{start} {}", &goal[background.len()..]))
}
