//! Replays a session's log, keeping the turns that compaction takes from the model.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use super::calls;
use super::said::{self, said};
use super::steps::{self, Record, Step};
use crate::session::{Depth, Dropped, Message, Result, Role, SessionId, ToolCall, Transcript};
use crate::store::files::{self, Keep};
use crate::store::{attachments, tools};

/// The only mark of a compaction: the reply that Gemini CLI puts after the summary.
pub const ACKNOWLEDGEMENT: &str = "Got it. Thanks for the additional context!";

struct ReplayedMessage {
    id: String,
    /// The step that first wrote it, counting from 1.
    step: usize,
    said: Result<Message, Dropped>,
    /// Its text, if it proved to be a compaction's summary and everything is read.
    summary: Option<String>,
    work: Calls,
    attachments: usize,
    /// The entry that a compaction copied this one from.
    original: Option<usize>,
    in_context: bool,
}

/// An entry's tool calls, and what came of them.
#[derive(Default)]
struct Calls {
    /// Each with the sub-agent that it started.
    calls: Vec<(ToolCall, Option<SessionId>)>,
    /// What the user replied to them, and the step that last wrote it.
    reply: Option<(Message, usize)>,
}

/// Where a fork ends that has a given message as its last.
#[derive(Clone, Copy)]
pub struct Cut {
    pub step: usize,
    /// That step's tool calls hold the next message.
    pub leaves_out_calls: bool,
}

#[derive(Default)]
pub struct Replay {
    /// What was rewound, each with how many entries stood before it.
    branches: Vec<(usize, Transcript)>,
    entries: Vec<ReplayedMessage>,
    positions: HashMap<String, usize>,
    steps: usize,
    /// How many entries there were after the last step that was not a message.
    settled: usize,
    transcript: Transcript,
}

impl Replay {
    pub fn read(path: &Path, depth: Depth) -> Result<Self> {
        let mut replay = Self::default();
        let failed = |cause| files::unreadable(path, &cause);
        let skipped = steps::read(path, Keep::Text, |step, _| replay.take(&step, depth));
        files::count_unreadable(&mut replay.transcript, skipped.map_err(failed)?);
        replay.transcript.bytes = path.metadata().map_err(failed)?.len();
        Ok(replay)
    }

    fn take(&mut self, step: &Step<'_>, depth: Depth) {
        self.steps += 1;
        match *step {
            Step::Message(message) => return self.add(message, depth),
            Step::Set(_) => {}
            Step::Reset => self.cut(0, Dropped::Replayed),
            Step::Rewind(id) => {
                self.cut(self.positions.get(id).copied().unwrap_or(0), Dropped::Undone);
            }
            Step::Patch(removed) => self.remove(&removed.iter().map(|id| &**id).collect()),
        }
        self.settled = self.entries.len();
    }

    fn add(&mut self, message: &Record<'_>, depth: Depth) {
        let id = message.id.as_deref().unwrap_or_default();
        let work = Calls::of(message, self.steps, depth);
        let mut said = said(message);
        // A record that is no message repeats what its call's result has.
        let results = message.tool_calls.iter().flatten().filter_map(|call| call.result);
        let holders = results.chain(message.content.filter(|_| said.is_ok()));
        let attachments = holders.map(|json| attachments::count(json.get())).sum();
        let known = self.positions.get(id).copied();
        // A record is written again as its tool calls end, with the thoughts that it had.
        if known.is_none() && depth == Depth::Everything {
            self.transcript.reasonings += usize::from(message.has_thoughts());
        }
        if let Some(entry) = known.map(|at| &mut self.entries[at]) {
            if !matches!(entry.said, Err(Dropped::Summary | Dropped::Replayed)) {
                (entry.said, entry.work, entry.attachments) = (said, work, attachments);
            }
            return;
        }
        if said.as_ref().is_ok_and(|s| s.role == Role::Assistant && s.text == ACKNOWLEDGEMENT)
            && let Some(summary) = self.entries.last_mut()
        {
            let written = std::mem::replace(&mut summary.said, Err(Dropped::Summary));
            summary.summary = written.ok().filter(|_| depth == Depth::Everything).map(|it| it.text);
            said = Err(Dropped::Summary);
        }
        self.positions.insert(id.into(), self.entries.len());
        let step = self.steps;
        self.entries.push(ReplayedMessage {
            id: id.into(),
            step,
            said,
            summary: None,
            work,
            attachments,
            original: None,
            in_context: true,
        });
    }

    fn cut(&mut self, from: usize, why: Dropped) {
        let mut branch = Transcript::default();
        for ReplayedMessage { id, mut said, mut work, original, .. } in self.entries.split_off(from)
        {
            self.positions.remove(&id);
            // To undo a copy is to undo its original.
            if original.is_some() {
                work = Calls::default();
            }
            if let Some(original) = original.and_then(|at| self.entries.get_mut(at)) {
                said = std::mem::replace(&mut original.said, Err(Dropped::Replayed));
                work = std::mem::take(&mut original.work);
            }
            match said {
                Ok(said) if why == Dropped::Undone => branch.messages.push(said),
                said => self.transcript.count_dropped(said.err().unwrap_or(why)),
            }
            if why == Dropped::Undone {
                work.add_to(&mut branch, false, &mut HashMap::new());
            }
        }
        tools::close(&mut branch.tool_calls);
        self.branches.iter_mut().for_each(|(before, _)| *before = from.min(*before));
        self.branches.push((from, branch));
    }

    /// Messages written just before a patch, where they repeat removed ones, are their copies.
    fn remove(&mut self, removed: &HashSet<&str>) {
        let mut gone = Vec::new();
        for (at, entry) in self.entries.iter_mut().enumerate() {
            if removed.contains(entry.id.as_str()) {
                entry.in_context = false;
                gone.push(entry.original.unwrap_or(at));
            }
        }
        let is_compaction = |entry: &ReplayedMessage| entry.said == Err(Dropped::Summary);
        let compaction = self.entries[self.settled..].iter().rposition(is_compaction);
        let first_copy = self.settled + compaction.map_or(0, |at| at + 1);
        for at in (first_copy..self.entries.len()).rev() {
            let ReplayedMessage { said: Ok(copy), in_context: true, .. } = &self.entries[at] else {
                continue;
            };
            let is_same = |&other: &usize| {
                let other = self.entries[other].said.as_ref();
                other.is_ok_and(|other| (other.role, &other.text) == (copy.role, &copy.text))
            };
            let original = gone.iter().rposition(is_same).map(|found| gone.remove(found));
            if original.is_some() || (compaction.is_some() && !gone.is_empty()) {
                (self.entries[at].said, self.entries[at].original) =
                    (Err(Dropped::Replayed), original);
            }
        }
    }

    /// For each message of the transcript.
    pub fn cuts(&self) -> Vec<Cut> {
        let cuts = |entry: &ReplayedMessage| {
            let reply = entry.work.reply.as_ref().filter(|_| entry.original.is_none());
            let own = Cut { step: entry.step, leaves_out_calls: reply.is_some() };
            let reply = reply.map(|&(_, step)| Cut { step, leaves_out_calls: false });
            entry.said.is_ok().then_some(own).into_iter().chain(reply)
        };
        self.entries.iter().flat_map(cuts).collect()
    }

    /// With the index of the call that started each sub-agent.
    pub fn into_transcript(self) -> (Transcript, HashMap<SessionId, usize>) {
        let in_context = self.entries.iter().filter(|entry| entry.in_context);
        let copied: HashSet<usize> = in_context.filter_map(|entry| entry.original).collect();
        let (mut transcript, mut started) = (self.transcript, HashMap::new());
        let mut branches = self.branches.into_iter().peekable();
        for (at, entry) in self.entries.into_iter().enumerate() {
            while let Some((_, branch)) = branches.next_if(|(before, _)| *before <= at) {
                transcript.add_branch(branch);
            }
            let active = entry.in_context || copied.contains(&at);
            if entry.said != Err(Dropped::Replayed) {
                transcript.count_attachments(entry.attachments);
            }
            transcript.add_compaction(&entry.summary.unwrap_or_default());
            match entry.said {
                Ok(message) => transcript.messages.push(Message { active, ..message }),
                Err(kind) => transcript.count_dropped(kind),
            }
            if entry.original.is_none() {
                entry.work.add_to(&mut transcript, active, &mut started);
            }
        }
        branches.for_each(|(_, branch)| transcript.add_branch(branch));
        tools::close(&mut transcript.tool_calls);
        (transcript, started)
    }
}

impl Calls {
    fn of(message: &Record<'_>, step: usize, depth: Depth) -> Self {
        let (mut work, time) = (Self::default(), steps::time(message.timestamp.as_ref()));
        for stored in message.tool_calls.iter().flatten() {
            let (call, reply) = calls::read(stored, time, depth);
            match (&mut work.reply, reply) {
                (Some((first, _)), Some(text)) => first.text.extend(["\n\n", &text]),
                (none, Some(text)) => {
                    let message = Message { role: Role::User, text, time: call.time, active: true };
                    *none = Some((message, step));
                }
                (_, None) => {}
            }
            work.calls.push((call, stored.agent_id.as_str().map(Into::into)));
        }
        let is_shell = message.speaker.as_deref() == Some("user")
            && message.content.is_some_and(|it| it.get().contains("I ran the following shell"));
        for note in is_shell.then(|| said::texts(message)).into_iter().flatten() {
            work.calls.extend(calls::user_shell(&note, time, depth).map(|call| (call, None)));
        }
        work
    }

    fn add_to(
        self,
        transcript: &mut Transcript,
        active: bool,
        started: &mut HashMap<SessionId, usize>,
    ) {
        for (call, sub_agent) in self.calls {
            let at = transcript.add_call(call);
            started.extend(sub_agent.map(|id| (id, at)));
        }
        transcript.messages.extend(self.reply.map(|(reply, _)| Message { active, ..reply }));
    }
}
