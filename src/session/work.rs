//! The work that an agent did through its tools, as its store recorded it.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Time;
use super::text::strings_in;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ToolCall {
    pub name: String,
    pub kind: ToolKind,
    /// How many messages came before it.
    pub position: usize,
    pub time: Option<Time>,
    pub status: CallStatus,
    pub command: Option<String>,
    pub paths: Vec<String>,
    /// Only changed files, commits and a plan's heading, unless read at [`super::Depth::Everything`].
    pub facts: Vec<Fact>,
    /// Null unless read at [`super::Depth::Everything`]. Arguments that were not JSON are a string.
    pub arguments: Value,
    /// Empty unless read at [`super::Depth::Everything`].
    pub output: String,
    /// Of an edit read at [`super::Depth::Everything`], in the unified form. Unknown line numbers
    /// leave a bare `@@`, and unknown old text leaves no `---` line.
    pub diff: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum ToolKind {
    Read,
    Edit,
    /// Its command is a shell's.
    Shell,
    /// Its command is the source of a program.
    Program,
    Search,
    Delegate,
    /// Keeps the agent's to-do list.
    Todos,
    /// Asks the user to approve a plan.
    Plan,
    /// Asks the user a question.
    Question,
    #[default]
    Other,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum CallStatus {
    /// No result was recorded: it is still running, or the agent stopped first.
    #[default]
    NoResult,
    Succeeded,
    Failed,
    /// The user did not allow it.
    Refused,
}

/// Something that the record of a call proves.
#[derive(Clone, Debug, PartialEq)]
pub enum Fact {
    /// A file was written, moved or removed. A relative path starts at the session's folder.
    Changed(String),
    /// A file was deleted, or a folder with all that it held.
    Removed(String),
    /// Git said that this branch is checked out, in the folder that the command started in or
    /// named. An empty folder is the session's.
    Branch {
        name: String,
        folder: String,
    },
    Commit(GitCommit),
    /// Tests were run. The summary is the runner's own line, or a count of its lines for packages.
    Tests {
        command: String,
        summary: Option<String>,
        verdict: Verdict,
    },
    /// A plan was put to the user.
    Plan {
        text: String,
        is_approved: bool,
    },
    /// The whole to-do list, as the call left it.
    Todos(Vec<Todo>),
    Answer {
        question: String,
        answer: String,
    },
}

/// How a test run ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Passed,
    Failed,
    /// Its output has no summary that we know.
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct GitCommit {
    /// As short as Git printed it. A quiet commit has none.
    pub hash: Option<String>,
    pub subject: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Todo {
    pub text: String,
    pub status: TodoStatus,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TodoStatus {
    Pending,
    InProgress,
    Blocked,
    Done,
    Cancelled,
}

/// What lasts of some calls.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Work {
    pub commits: Vec<GitCommit>,
    pub files_changed: BTreeSet<String>,
}

impl Work {
    pub fn add(&mut self, calls: &[ToolCall]) {
        for fact in calls.iter().flat_map(|call| &call.facts) {
            match fact {
                Fact::Changed(path) => _ = self.files_changed.insert(path.clone()),
                Fact::Commit(commit) => self.commits.push(commit.clone()),
                _ => {}
            }
        }
    }
}

impl ToolCall {
    /// Its command, paths, arguments and output.
    pub fn texts(&self) -> impl Iterator<Item = &str> {
        let named = self.command.iter().chain(&self.paths).map(String::as_str);
        named.chain(strings_in(&self.arguments)).chain([self.output.as_str()])
    }
}

impl ToolKind {
    /// As scripts see it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Read => "read",
            Self::Edit => "edit",
            Self::Shell | Self::Program => "run",
            Self::Search => "search",
            Self::Delegate => "delegate",
            Self::Todos | Self::Plan | Self::Question | Self::Other => "other",
        }
    }
}

impl CallStatus {
    pub fn of(has_succeeded: bool) -> Self {
        if has_succeeded { Self::Succeeded } else { Self::Failed }
    }

    pub fn has_failed(self) -> bool {
        matches!(self, Self::Failed | Self::Refused)
    }
}
