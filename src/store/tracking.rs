//! What a store can tell of which session each of its agent's processes has open.

use sysinfo::System;

use super::process::{self, Process, Program};
use crate::session::{Activity, Environment, Session, SessionId, Time};

pub trait Tracking {
    /// The agent's processes on this store. Unlike `Store::windows` it may miss one, so it never
    /// shows that a session is closed.
    fn occupants(&self, table: &ProcessTable) -> Vec<Occupant>;

    /// What became of a session that a process had open at `since`.
    fn sequel(&self, _id: &SessionId, _since: Time) -> Sequel {
        Sequel::Unknown
    }

    /// When the session was made, if its agent makes one as soon as it starts on a terminal.
    fn made_at(&self, _session: &Session) -> Option<Time> {
        None
    }

    /// Whether a process cannot change its session without running its hook.
    fn hook_tells_every_switch(&self) -> bool {
        false
    }
}

/// One of an agent's processes, and what the agent says of it.
pub struct Occupant {
    pub process: Process,
    /// The sessions that it surely has open now.
    pub holds: Vec<SessionId>,
    pub activity: Option<Activity>,
    pub start: Start,
    /// A session that the agent's own records say it had open, and when.
    pub recorded: Option<(SessionId, Time)>,
    /// It takes no input from a terminal, even if it runs on one.
    pub is_headless: bool,
}

/// What a command line asks for.
#[derive(Clone, Debug, PartialEq)]
pub enum Start {
    NewSession,
    /// By a word that may be an id, a title or a place in a list.
    Resume(String),
    Unknown,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Sequel {
    /// The agent does not record that a process leaves a session.
    Unknown,
    /// It is still open, or the process went on to this one, which is.
    Open(SessionId),
    /// The process left it. This is the last that it is known to have had.
    Left(SessionId),
}

/// An agent's arguments, each list between spaces.
pub struct Flags {
    /// Those whose value is a session to resume.
    pub resume: &'static str,
    /// Those with which we cannot tell what it opens.
    pub obscure: &'static str,
    pub headless: &'static str,
}

impl Flags {
    pub fn occupant(&self, process: Process) -> Occupant {
        Occupant {
            holds: Vec::new(),
            activity: None,
            start: self.start(&process.arguments),
            recorded: None,
            is_headless: position(self.headless, &process.arguments).is_some(),
            process,
        }
    }

    fn start(&self, arguments: &[String]) -> Start {
        if position(self.obscure, arguments).is_some() {
            return Start::Unknown;
        }
        let Some(at) = position(self.resume, arguments) else { return Start::NewSession };
        let joined = arguments[at].split_once('=').map(|(_, value)| value);
        let value = joined.or(arguments.get(at + 1).map(String::as_str));
        value.map_or(Start::Unknown, |value| Start::Resume(value.into()))
    }
}

fn position(flags: &str, arguments: &[String]) -> Option<usize> {
    let is_flag = |word: &str| flags.split_whitespace().any(|flag| flag == word);
    arguments.iter().position(|word| is_flag(word.split_once('=').map_or(word, |(flag, _)| flag)))
}

/// The command lines of the user's own processes, read once for all agents.
pub struct ProcessTable(Vec<(u32, Vec<String>)>);

impl ProcessTable {
    pub fn read() -> Self {
        Self(crate::system::command_lines())
    }

    /// The program's processes, and the `registered` ones whatever they are called.
    pub(super) fn find(
        &self,
        program: &Program,
        registered: &[u32],
        ours: &Environment,
    ) -> Vec<Process> {
        let is_wanted = |(pid, words): &&(u32, Vec<String>)| {
            registered.contains(pid) || program.arguments("", words).is_some()
        };
        let wanted = self.0.iter().filter(is_wanted);
        let pids: Vec<_> = wanted.map(|(pid, _)| sysinfo::Pid::from_u32(*pid)).collect();
        let Some(mut system) = (!pids.is_empty()).then(System::new).and_then(Result::ok) else {
            return Vec::new();
        };
        process::describe(&mut system, &pids, ours, |found| {
            let arguments = program.arguments("", &process::command_line(found));
            arguments.or_else(|| registered.contains(&found.pid().as_u32()).then(Vec::new))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_line_says_what_it_opens() {
        let flags = Flags { resume: "-r --resume", obscure: "--fork", headless: "" };
        for (line, expected) in [
            ("--model m", Start::NewSession),
            ("--model m -r a", Start::Resume("a".into())),
            ("--resume=a b", Start::Resume("a".into())),
            ("--resume", Start::Unknown),
            ("-r a --fork", Start::Unknown),
        ] {
            let arguments: Vec<String> = line.split(' ').map(Into::into).collect();
            assert_eq!(flags.start(&arguments), expected, "{line}");
        }
    }
}
