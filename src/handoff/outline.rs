//! What people are shown of a tool call, a sub-agent or a branch, in whatever format.

use std::borrow::Cow;

use serde_json::Value;

use crate::session::{
    Branch, CallStatus, Dropped, Extras, Fact, GitCommit, Order, SubAgent, Todo, TodoStatus,
    ToolCall, ToolKind, Transcript, Work, format, text,
};

/// The longest subject, in columns.
const SUBJECT: usize = 110;

pub struct Outline<'a> {
    /// What sort of call it is, in a word.
    pub label: &'static str,
    /// One line that tells it from other calls of its tool.
    pub subject: String,
    /// How it ended, unless it simply succeeded.
    pub ending: Option<&'static str>,
    /// What it is known to have done: each a name, and one line.
    pub results: Vec<(&'static str, String)>,
    pub blocks: Vec<(Block, Cow<'a, str>)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Block {
    Command,
    Arguments,
    Diff,
    /// In Markdown.
    Plan,
    Todos,
    Answers,
    Output,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DiffLine {
    Header,
    Added,
    Removed,
    Context,
}

impl Block {
    pub fn name(self) -> &'static str {
        match self {
            Self::Command => "Command",
            Self::Arguments => "Arguments",
            Self::Diff => "Diff",
            Self::Plan => "Plan",
            Self::Todos => "To-do list",
            Self::Answers => "Answers",
            Self::Output => "Output",
        }
    }
}

impl<'a> Outline<'a> {
    pub fn of(call: &'a ToolCall) -> Self {
        let label = match call.kind {
            ToolKind::Todos => "to-do",
            ToolKind::Plan => "plan",
            ToolKind::Question => "question",
            other => other.name(),
        };
        let ending = match call.status {
            CallStatus::Succeeded => None,
            CallStatus::NoResult => Some("no result"),
            CallStatus::Failed => Some("failed"),
            CallStatus::Refused => Some("refused"),
        };
        let mut outline =
            Self { label, subject: String::new(), ending, results: Vec::new(), blocks: Vec::new() };
        outline.blocks.extend(call.command.as_deref().map(|it| (Block::Command, it.into())));
        outline.blocks.push((Block::Arguments, other_arguments(call).into()));
        if let Some(diff) = &call.diff {
            let (added, removed) = lines_changed(diff);
            let lines = ("Lines", format!("+{added} −{removed}"));
            outline.results.extend((!call.status.has_failed()).then_some(lines));
            outline.blocks.push((Block::Diff, diff.into()));
        }
        call.facts.iter().for_each(|fact| outline.add(fact, call));
        outline.blocks.push((Block::Output, text::uncoloured(&call.output)));
        outline.blocks.retain(|(_, text)| !text.trim().is_empty());
        outline.subject = outline.subject(call);
        outline
    }

    fn add(&mut self, fact: &'a Fact, call: &ToolCall) {
        match fact {
            Fact::Changed(path) if call.paths.contains(path) => {}
            Fact::Changed(path) => self.results.push(("Changed", text::one_line(path))),
            // The command and its output say so.
            Fact::Removed(_) | Fact::Branch { .. } => {}
            Fact::Commit(made) => self.results.push(("Commit", commit(made))),
            Fact::Tests { summary, .. } => {
                let summary = summary.as_deref().unwrap_or("run, with no summary");
                self.results.push(("Tests", text::one_line(summary)));
            }
            Fact::Plan { text, is_approved } => {
                let verdict = if *is_approved { "approved" } else { "not approved" };
                self.results.push(("Plan", verdict.into()));
                self.blocks.push((Block::Plan, text.into()));
            }
            Fact::Todos(todos) => {
                let done = todos.iter().filter(|todo| todo.status == TodoStatus::Done).count();
                self.results.push(("Done", format!("{done} of {}", todos.len())));
                self.blocks.push((Block::Todos, todos.iter().map(todo).collect()));
            }
            Fact::Answer { question, answer } => {
                let exchange = format!("Q: {question}\nA: {answer}\n");
                match self.blocks.last_mut() {
                    Some((Block::Answers, earlier)) => earlier.to_mut().push_str(&exchange),
                    _ => self.blocks.push((Block::Answers, exchange.into())),
                }
            }
        }
    }

    fn subject(&self, call: &ToolCall) -> String {
        // Paths are given nowhere else, so they are not shortened.
        let paths = text::one_line(&call.paths.join(", "));
        format!("{paths}  {}", text::excerpt(self.telling(call), SUBJECT)).trim().into()
    }

    /// What tells the call from others, beside its paths.
    pub fn telling<'b>(&'b self, call: &'b ToolCall) -> &'b str {
        let text_of = |wanted: &[Block]| {
            self.blocks.iter().find(|(block, _)| wanted.contains(block)).map(|(_, text)| &**text)
        };
        let opening =
            text_of(&[Block::Plan, Block::Answers]).and_then(|it| it.trim().lines().next());
        let arguments = text_of(&[Block::Arguments]);
        let telling = match call.kind {
            _ if call.paths.is_empty() => call.command.as_deref().or(opening).or(arguments),
            ToolKind::Search => arguments.and_then(|it| it.lines().next()),
            _ => None,
        };
        telling.unwrap_or_default()
    }

    /// The blocks, less one that the subject gives in full.
    pub fn details(&self) -> impl Iterator<Item = (Block, &str)> {
        let blocks = self.blocks.iter().map(|(block, text)| (*block, text.trim_end()));
        blocks.filter(|&(block, text)| block == Block::Output || text != self.subject)
    }
}

/// The arguments that nothing else shows, one to a line, the long ones last.
fn other_arguments(call: &ToolCall) -> String {
    let has_list = call.facts.iter().any(|fact| matches!(fact, Fact::Todos(_)));
    let is_shown = |value: &str| {
        call.command.as_deref() == Some(value)
            || call.paths.iter().any(|path| path == value)
            || call.facts.iter().any(|it| matches!(it, Fact::Plan { text, .. } if text == value))
    };
    let line = |(name, value): (&String, &Value)| match value {
        Value::String(value) if is_shown(value) => None,
        Value::String(value) => Some(format!("{name}: {value}\n")),
        Value::Array(_) if has_list => None,
        value => Some(format!("{name}: {value}\n")),
    };
    match &call.arguments {
        _ if call.diff.is_some() => String::new(),
        Value::Null => String::new(),
        Value::Object(members) => {
            let mut lines: Vec<String> = members.iter().filter_map(line).collect();
            lines.order_by_key(|line| line.len() > SUBJECT);
            lines.concat()
        }
        Value::String(text) if is_shown(text) => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

fn todo(todo: &Todo) -> String {
    let (mark, state) = match todo.status {
        TodoStatus::Pending => (' ', ""),
        TodoStatus::InProgress => (' ', " (in progress)"),
        TodoStatus::Blocked => (' ', " (blocked)"),
        TodoStatus::Done => ('x', ""),
        TodoStatus::Cancelled => ('-', " (cancelled)"),
    };
    format!("[{mark}] {}{state}\n", text::one_line(&todo.text))
}

pub fn commit(commit: &GitCommit) -> String {
    text::one_line(&format!("{} {}", commit.hash.as_deref().unwrap_or_default(), commit.subject))
}

/// How many lines a diff adds, and how many it removes.
pub fn lines_changed(diff: &str) -> (usize, usize) {
    let count = |kind| diff_lines(diff).filter(|(found, _)| *found == kind).count();
    (count(DiffLine::Added), count(DiffLine::Removed))
}

pub fn diff_lines(diff: &str) -> impl Iterator<Item = (DiffLine, &str)> {
    let lines: Vec<&str> = diff.lines().collect();
    (0..lines.len()).map(move |at| {
        let starts = |at: usize, mark| lines.get(at).is_some_and(|line| line.starts_with(mark));
        // A removed SQL comment also starts with "--- ", so the neighbours decide.
        let names_new_file = |at: usize| {
            starts(at, "+++ ") && (at == 0 || starts(at - 1, "--- ") || starts(at + 1, "@@"))
        };
        let kind = match lines[at].chars().next() {
            _ if names_new_file(at) || (starts(at, "--- ") && names_new_file(at + 1)) => {
                DiffLine::Header
            }
            Some('@') => DiffLine::Header,
            Some('+') => DiffLine::Added,
            Some('-') => DiffLine::Removed,
            _ => DiffLine::Context,
        };
        (kind, lines[at])
    })
}

pub fn about_sub_agent(sub_agent: &SubAgent) -> String {
    let start = sub_agent.call.map(|at| format!("started by tool call {}", at + 1));
    let start = start.unwrap_or_else(|| "the call that started it is not known".into());
    format!("{start}; {}", length(&sub_agent.transcript))
}

pub fn about_branch(branch: &Branch) -> String {
    let start = match branch.position {
        0 => "at the start".into(),
        position => format!("after message {position}"),
    };
    format!("rewound or left behind {start}; {}", length(&branch.transcript))
}

pub fn length(transcript: &Transcript) -> String {
    let counts =
        [(transcript.messages.len(), "message"), (transcript.tool_calls.len(), "tool call")];
    let some = counts.iter().filter(|(count, _)| *count > 0);
    let length =
        some.map(|&(count, noun)| format::count(count, noun)).collect::<Vec<_>>().join(", ");
    if length.is_empty() { "empty".into() } else { length }
}

/// Whether records that are counted as dropped under this kind are shown after all.
pub fn is_shown(kind: &str, extras: Extras) -> bool {
    (extras.tools && kind == Dropped::Tool.name())
        || (extras.branches && kind == Dropped::Undone.name())
}

/// The fields that the extras add to a header. Those with nothing to say are empty.
pub fn fields(transcript: &Transcript, extras: Extras) -> Vec<(&'static str, String)> {
    let work = extras.tools.then(|| work_fields(transcript)).into_iter().flatten();
    let branches = extras.branches.then(|| ("Branches", transcript.branches.len().to_string()));
    work.chain(branches).collect()
}

fn work_fields(transcript: &Transcript) -> [(&'static str, String); 3] {
    let Work { commits, files_changed } = transcript.work();
    let failed = transcript.tool_calls.iter().filter(|call| call.status.has_failed()).count();
    let mut tools = format::count(transcript.tool_calls.len(), "call");
    tools.extend((failed > 0).then(|| format!(" ({failed} failed)")));
    let delegated = Some(transcript.sub_agents.len()).filter(|&count| count > 0);
    tools.extend(delegated.map(|count| format!(", {}", format::count(count, "sub-agent"))));
    [
        ("Tools", tools),
        ("Commits", commits.iter().map(commit).collect::<Vec<_>>().join("; ")),
        ("Changed", Vec::from_iter(files_changed).join(", ")),
    ]
}

#[cfg(test)]
mod tests {
    use super::DiffLine::{Added, Context, Header, Removed};
    use super::*;

    #[test]
    fn a_changed_line_that_looks_like_a_header_is_a_change() {
        let diff = "--- a\n+++ a\n@@\n--- a comment\n same\n+++ i\n--- b\n+++ /dev/null\n";
        let kinds: Vec<_> = diff_lines(diff).map(|(kind, _)| kind).collect();
        assert_eq!(kinds, [Header, Header, Header, Removed, Context, Added, Header, Header]);
    }
}
