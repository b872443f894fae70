//! Reads what was said. A rollout holds each message up to three times, and only one stream counts:
//! the events that the screen showed.

use std::io::{self, Read};
use std::path::Path;

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::calls::Calls;
use super::lines::{self, Line};
use super::listing::Family;
use super::prompt;
use super::record::{Record, parse, parts};
use super::rollout::{Form, Meta, Name, Rollout};
use crate::session::{
    Depth, Dropped, Fingerprint, Message, Result, Role, SubAgent, ToolCall, ToolKind, Transcript,
};
use crate::store::files::{self, Keep, Next, Reading};
use crate::store::{attachments, tools};

/// A place between two records, at which a fork can begin.
#[derive(Clone, Copy, Default)]
pub struct Cut {
    /// A position in [`History::files`].
    pub file: usize,
    pub offset: u64,
    /// That of the record after it.
    pub ordinal: u64,
}

/// One thread's history, across the files that hold it.
pub struct History {
    pub transcript: Transcript,
    /// Oldest first.
    pub files: Vec<Name>,
    /// For each message, the place after it, or after its turn if it is the last of that.
    pub cuts: Vec<Cut>,
    pub end: Cut,
    /// Whether the file in which it begins is missing.
    pub is_broken: bool,
    depth: Depth,
    calls: Calls,
    /// The user's messages that began no turn, which a rollback does not count.
    within_turns: Vec<usize>,
    pub mode: Mode,
    /// The first call of the current turn.
    turn_start: usize,
    /// Whether a record has referred to something that was not read.
    pub reaches_back: bool,
    pub has_compaction: bool,
    /// Whether the last message's turn is still going, and whether the model's copy is yet to come.
    in_turn: bool,
    awaits_copy: bool,
}

/// What earlier records mean for later ones.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Mode {
    /// Of the objective that `/goal` last set. Codex repeats it with each change of status.
    goal: Fingerprint,
    /// Whether a review is going on, whose prompt is Codex's own.
    in_review: bool,
}

pub fn read(home: &Path, family: &Family, depth: Depth) -> Result<Transcript> {
    let mut history = History::of(home, family, depth)?;
    history.add_rewound(home, family, depth, Keep::Text);
    let History { mut transcript, calls, .. } = history;
    transcript.bytes = family.files().map(|file| file.state.bytes).sum();
    for files in family.threads.iter().skip(1).filter(|_| depth == Depth::Everything) {
        // What a sub-agent inherits is its owner's, and has been read.
        let own = Family { threads: vec![files.clone()], inherited: Vec::new() };
        let mut history = History::of(home, &own, depth)?;
        if history.is_broken {
            history.transcript.warnings.remove(0);
        }
        let Some(id) = own.thread_ids().pop() else { continue };
        let call = calls.spawned.get(id.as_str()).copied();
        transcript.sub_agents.push(SubAgent { id, call, transcript: history.transcript });
    }
    Ok(transcript)
}

impl History {
    pub fn new(depth: Depth) -> Self {
        Self {
            transcript: Transcript::default(),
            files: Vec::new(),
            cuts: Vec::new(),
            end: Cut::default(),
            is_broken: false,
            depth,
            calls: Calls::new(depth),
            within_turns: Vec::new(),
            mode: Mode::default(),
            turn_start: 0,
            reaches_back: false,
            has_compaction: false,
            in_turn: false,
            awaits_copy: false,
        }
    }

    pub fn of(home: &Path, family: &Family, depth: Depth) -> Result<Self> {
        let mut history = Self::inherited(home, family, depth, Keep::Text)?;
        if let Some(current) = family.current() {
            let reading =
                history.read_file(home, &current.name, current.meta.form, u64::MAX, Keep::Text)?;
            history.note_if_garbled(current, &reading);
        }
        history.close_calls();
        Ok(history)
    }

    /// All that comes before the current file.
    pub fn inherited(home: &Path, family: &Family, depth: Depth, keep: Keep) -> Result<Self> {
        let mut history = Self::new(depth);
        let mut chain: Vec<(&Name, Form, u64)> = Vec::new();
        let mut next = family.current().map(|file| (&file.name, file.meta.clone(), u64::MAX));
        while let Some((name, meta, limit)) = next.take() {
            chain.push((name, meta.form, limit));
            let Some(base) = meta.base else { break };
            let is_new = chain.iter().all(|(name, ..)| name.rollout() != base.rollout);
            let mut names = family.files().map(|file| &file.name).chain(&family.inherited);
            match names.find(|name| is_new && name.rollout() == base.rollout) {
                Some(name) => next = Some((name, Meta::read(home, name)?, base.end_byte_offset)),
                None => {
                    history.is_broken = true;
                    history.transcript.warnings.push(format!(
                        "its earlier messages are in the rollout {}, which is missing",
                        base.rollout
                    ));
                }
            }
        }
        for (name, form, limit) in chain.into_iter().skip(1).rev() {
            history.read_file(home, name, form, limit, keep)?;
        }
        Ok(history)
    }

    pub fn begin_file(&mut self, name: &Name) {
        self.end = Cut { file: self.files.len(), ..Cut::default() };
        self.files.push(name.clone());
    }

    pub fn read_file(
        &mut self,
        home: &Path,
        name: &Name,
        form: Form,
        limit: u64,
        keep: Keep,
    ) -> Result<Reading> {
        let path = home.join(name.path());
        let file = lines::open(&path).map_err(|cause| files::unreadable(&path, &cause))?;
        self.begin_file(name);
        let read = lines::read(file.take(limit), keep, |line| self.line(line, form));
        // What was read before a compressed file broke off is still shown.
        let reading = read.unwrap_or(Reading { skipped: 1, ..Reading::default() });
        files::count_unread(&mut self.transcript, &reading);
        Ok(reading)
    }

    /// With not one whole line, it must not pass for an empty session.
    pub fn note_if_garbled(&mut self, file: &Rollout, reading: &Reading) {
        let is_blank = self.end.offset == 0 && self.cuts.is_empty() && reading.skipped == 0;
        files::count_unreadable(
            &mut self.transcript,
            usize::from(is_blank && file.state.bytes > 0),
        );
    }

    /// Whether a later reading could take over here.
    pub fn is_settled(&self) -> bool {
        !self.calls.is_waiting(&self.transcript.tool_calls, self.turn_start)
    }

    pub fn close_calls(&mut self) {
        self.calls.close(&mut self.transcript.tool_calls);
        tools::close(&mut self.transcript.tool_calls);
    }

    /// A rewind begins a new file, and leaves the abandoned turns at the end of the old one.
    pub fn add_rewound(&mut self, home: &Path, family: &Family, depth: Depth, keep: Keep) {
        let mut own: Vec<&Rollout> = family.threads.first().into_iter().flatten().collect();
        own.dedup_by_key(|file| file.name.rollout());
        let place = |rollout: &str| self.files.iter().position(|name| name.rollout() == rollout);
        for file in own.iter().skip(1).rev() {
            let next = place(file.name.rollout()).and_then(|at| self.files.get(at + 1));
            let next =
                next.and_then(|name| own.iter().find(|it| it.name.rollout() == name.rollout()));
            // It leaves the history where the next file begins, or else where it began itself.
            let base = next.unwrap_or(file).meta.base.as_ref();
            let leaves = base.and_then(|base| Some((place(&base.rollout)?, base.end_byte_offset)));
            let start = next.and(base).map_or(0, |base| base.end_byte_offset);
            let mut branch = Self::new(depth);
            // No message of the conversation is missing if this cannot be read.
            let _ = lines::open(&home.join(file.name.path())).and_then(|mut source| {
                io::copy(&mut source.by_ref().take(start), &mut io::sink())?;
                lines::read(source, keep, |line| branch.line(line, file.meta.form))
            });
            branch.close_calls();
            let position = self.cuts.partition_point(|cut| Some((cut.file, cut.offset)) <= leaves);
            self.transcript.add_branch_at(position, branch.transcript);
        }
    }

    pub fn line(&mut self, line: &Line<'_>, form: Form) -> Next {
        if line.end > self.end.offset {
            self.end.offset = line.end;
            self.end.ordinal = line.ordinal.map_or(0, |ordinal| ordinal.saturating_add(1));
        }
        let record = |json| serde_json::from_str::<Record<'_>>(json).ok();
        let understood = match (&*line.kind, line.payload) {
            ("event_msg", Some(event)) => {
                record(event.get()).and_then(|it| self.event(&it, event, line, form))
            }
            ("response_item", Some(item)) => record(item.get()).map(|item| self.item(&item, line)),
            ("compacted", payload) => {
                self.note_summary(payload);
                self.transcript.count_dropped(Dropped::Summary);
                self.has_compaction = true;
                self.transcript.messages.iter_mut().for_each(|message| message.active = false);
                Some(())
            }
            ("message", None) => record(line.text).and_then(|item| self.bare_message(&item, line)),
            (_, None) => record(line.text).map(|item| self.item(&item, line)),
            _ => Some(()),
        };
        understood.map_or(Next::Unreadable, |()| Next::GoOn)
    }

    fn event(
        &mut self,
        event: &Record<'_>,
        json: &RawValue,
        line: &Line<'_>,
        form: Form,
    ) -> Option<()> {
        match (&*event.kind, form == Form::Paginated) {
            ("user_message", false) => {
                let lists = [event.images, event.local_images].map(parse::<Vec<IgnoredAny>>);
                self.transcript.count_attachments(lists.iter().flatten().map(Vec::len).sum());
                self.prompt(parse(event.message)?, line);
            }
            ("agent_message", false) => self.say(Role::Assistant, parse(event.message)?, line),
            ("item_completed", _) => {
                let item = parse(event.item).filter(|it: &Record<'_>| it.item.is_none())?;
                return self.event(&item, event.item?, line, form);
            }
            ("UserMessage", true) => {
                self.note_attachments(event.content);
                self.prompt(parts(event.content)?.join("\n"), line);
            }
            ("AgentMessage", true) => {
                self.say(Role::Assistant, parts(event.content)?.concat(), line)
            }
            ("Plan", _) => {
                let plan: String = parse(event.message)?;
                self.calls.propose(&mut self.transcript, &plan, line.time());
                self.say(Role::Assistant, plan, line);
            }
            ("HookPrompt", _) => self.transcript.count_dropped(Dropped::Injected),
            ("CommandExecution" | "FileChange" | "exec_command_end" | "patch_apply_end", _) => {
                let id = event.call_id.as_str().or(event.id.as_str()).unwrap_or_default();
                self.calls.shown(&mut self.transcript, id, json.get(), line.time());
            }
            ("SubAgentActivity" | "sub_agent_activity", _) => {
                let id = event.event_id.as_str().or(event.id.as_str());
                if let Some((id, thread)) = id.zip(event.agent_thread_id.as_str()) {
                    self.calls.note_sub_agent(id, thread);
                }
            }
            ("thread_goal_updated", _) => {
                self.set_goal(event.goal["objective"].as_str().unwrap_or_default(), line);
            }
            ("EnteredReviewMode", true) | ("entered_review_mode", false) => {
                let words = event.target["instructions"].as_str().unwrap_or_default();
                self.say(Role::User, format!("/review {words}").trim_end().into(), line);
                self.mode.in_review = true;
            }
            ("ExitedReviewMode" | "exited_review_mode", _) => self.mode.in_review = false,
            ("task_complete" | "turn_aborted", _) => {
                if std::mem::take(&mut self.in_turn) {
                    self.move_last_cut();
                }
                (self.awaits_copy, self.mode.in_review) = (false, false);
            }
            ("thread_rolled_back", _) => self.roll_back(event.num_turns.as_u64()?),
            _ => {}
        }
        Some(())
    }

    fn bare_message(&mut self, item: &Record<'_>, line: &Line<'_>) -> Option<()> {
        let mut texts = parts(item.content)?;
        self.note_attachments(item.content);
        let is_user = item.role == "user";
        texts.retain(|text| !is_user || !prompt::opens_injected(text));
        match item.role.as_str() {
            Some("user") if !texts.is_empty() => self.prompt(texts.join("\n"), line),
            Some("assistant") => self.say(Role::Assistant, texts.concat(), line),
            _ => self.transcript.count_dropped(Dropped::Injected),
        }
        Some(())
    }

    /// What the model saw. Only its tool traffic is not among the events.
    fn item(&mut self, item: &Record<'_>, line: &Line<'_>) {
        match &*item.kind {
            "message" if item.role == "developer" => {
                self.transcript.count_dropped(Dropped::Injected)
            }
            "message" if item.role == "assistant" && std::mem::take(&mut self.awaits_copy) => {
                self.move_last_cut();
            }
            "message"
                if item.content.is_some_and(|it| it.get().contains("<user_shell_command>")) =>
            {
                let notes = parts(item.content.filter(|_| item.role == "user")).unwrap_or_default();
                for call in notes.iter().filter_map(|it| self.calls.user_shell(it, line.time())) {
                    self.transcript.count_dropped(Dropped::Tool);
                    self.transcript.add_call(call);
                }
            }
            "reasoning" => {
                self.transcript.reasonings += usize::from(self.depth == Depth::Everything)
            }
            "function_call" | "custom_tool_call" | "local_shell_call" | "web_search_call"
            | "tool_search_call" => {
                self.transcript.count_dropped(Dropped::Tool);
                self.calls.begin(&mut self.transcript, item, line.time());
            }
            "function_call_output" | "custom_tool_call_output" | "tool_search_output" => {
                self.transcript.count_dropped(Dropped::Tool);
                self.note_attachments(item.output);
                self.reaches_back |= !self.calls.is_awaited(item);
                if let Some(answers) = self.calls.end(&mut self.transcript.tool_calls, item) {
                    self.say_within_turn(answers, line);
                }
            }
            _ => {}
        }
    }

    /// A summary that the provider made is encrypted, and leaves no text here.
    fn note_summary(&mut self, payload: Option<&RawValue>) {
        let record = parse::<Record<'_>>(payload.filter(|_| self.depth == Depth::Everything));
        let text: String = record.and_then(|record| parse(record.message)).unwrap_or_default();
        let summary = match text.starts_with("Another language model started") {
            true => text.split_once('\n').unwrap_or_default().1,
            false => &text,
        };
        self.transcript.add_compaction(summary);
    }

    fn note_attachments(&mut self, parts: Option<&RawValue>) {
        self.transcript.count_attachments(parts.map_or(0, |parts| attachments::count(parts.get())));
    }

    fn prompt(&mut self, text: String, line: &Line<'_>) {
        if self.mode.in_review || prompt::is_injected(&text) {
            return self.transcript.count_dropped(Dropped::Injected);
        }
        let (text, calls) = (prompt::without_context(text), &mut self.transcript.tool_calls);
        self.turn_start = calls.len();
        self.calls.note_prompt(calls, &text);
        let answered = prompt::answers(&text).and_then(|answers| {
            let asked = calls.iter_mut().rfind(|call| call.kind == ToolKind::Question);
            tools::answered(asked.unwrap_or(&mut ToolCall::default()), answers)
        });
        self.say(Role::User, answered.unwrap_or(text), line);
    }

    fn set_goal(&mut self, objective: &str, line: &Line<'_>) {
        if objective.is_empty() {
            return;
        }
        let is_new =
            std::mem::replace(&mut self.mode.goal, Fingerprint::of(objective)) != self.mode.goal;
        // The model can set a goal too, and the user can set one in a prompt.
        let is_said =
            self.transcript.messages.last().is_some_and(|it| it.text.ends_with(objective));
        self.reaches_back |= is_new && self.transcript.messages.is_empty();
        if is_new && !is_said && !self.calls.awaits(&self.transcript.tool_calls, "create_goal") {
            self.say_within_turn(format!("/goal {objective}"), line);
        }
    }

    fn say_within_turn(&mut self, text: String, line: &Line<'_>) {
        self.within_turns.push(self.transcript.messages.len());
        self.say(Role::User, text, line);
    }

    fn say(&mut self, role: Role, mut text: String, line: &Line<'_>) {
        if text.trim().is_empty() {
            // A prompt may be a picture alone, and a rollback counts it as a turn.
            if role == Role::Assistant {
                return self.transcript.count_dropped(Dropped::Blank);
            }
            text = attachments::PLACEHOLDER.into();
        }
        self.transcript.messages.push(Message { role, text, time: line.time(), active: true });
        self.cuts.push(self.end);
        (self.in_turn, self.awaits_copy) = (true, role == Role::Assistant);
    }

    fn move_last_cut(&mut self) {
        if let Some(cut) = self.cuts.last_mut() {
            *cut = self.end;
        }
    }

    fn roll_back(&mut self, turns: u64) {
        let (messages, turns) = (&self.transcript.messages, turns as usize);
        let is_prompt =
            |at: &usize| messages[*at].role == Role::User && !self.within_turns.contains(at);
        let Some(last) = turns.checked_sub(1) else { return };
        let standing = (0..messages.len()).rev().filter(is_prompt).nth(last);
        self.reaches_back |= standing.is_none();
        let standing = standing.unwrap_or(0);
        self.calls.close(&mut self.transcript.tool_calls);
        tools::rewind(&mut self.transcript, standing);
        self.calls.spawned.retain(|_, at| *at < self.transcript.tool_calls.len());
        self.cuts.truncate(standing);
        self.turn_start = self.transcript.tool_calls.len();
        self.within_turns.retain(|&at| at < standing);
        (self.in_turn, self.awaits_copy) = (false, false);
    }
}
