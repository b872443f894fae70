//! Each record follows an earlier one, so a log is a tree. The conversation is the path to the last
//! record, and what lies off that path is a branch that was left behind.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;

use serde_json::Value;

use super::facts::{parse, time_of};
use super::{Format, Item, Logs, Outcome};
use crate::disk;
use crate::session::{
    Branch, Depth, Dropped, Fingerprint, Message, Order, Result, Role, SessionId, SubAgent, Time,
    ToolCall, ToolKind, Transcript,
};
use crate::store::files::{self, Keep, Next, PartOfFile, Reading};
use crate::store::tools::{self, diff};
use crate::store::{Cursor, ReadOn};

pub const NEWER: &str = "it is in a newer format than librarian knows";

/// A record's place in its file: where its line ends, and its length.
pub type Place = (u64, usize);

#[derive(Default)]
struct Node {
    /// Always an earlier node, so there is no cycle.
    parent: Option<usize>,
    place: Place,
    steps: Vec<Step>,
}

enum Step {
    Message(Message),
    /// By its place in [`Tree::calls`].
    Call(usize),
    Outcome(usize),
    /// With the first node that the model still sees.
    Compaction(String, usize),
}

pub struct Tree<'a> {
    format: &'a dyn Format,
    depth: Depth,
    /// In the file's order. In a later part, the first stands for all that came before.
    nodes: Vec<Node>,
    /// Ids are kept as digests, which need no allocation.
    positions: HashMap<Fingerprint, usize>,
    last_id: Option<Fingerprint>,
    calls: Vec<ToolCall>,
    call_ids: HashMap<String, usize>,
    /// What each call that asks the user one question has asked.
    questions: HashMap<usize, String>,
    /// The calls since the user last spoke that have no result yet.
    waiting: HashSet<usize>,
    /// The id of the call that started each sub-agent.
    starters: HashMap<SessionId, String>,
    /// Sub-agents whose records are in this log.
    inner: Vec<(SessionId, Self)>,
    /// Only its counts are filled here.
    counts: Transcript,
    has_gap: bool,
    /// Whether a record has named something that may be in an earlier part.
    reaches_back: bool,
}

/// The session's transcript, with its sub-agents'.
pub fn of_session(store: &Logs, log: &Path, id: &SessionId, depth: Depth) -> Result<Transcript> {
    let format = &*store.format;
    let (tree, reading) = Tree::read(format, &store.root.path.join(log), depth, Keep::Text)?;
    let (mut whole, starters) = tree.assemble(&reading);
    let subs = format.sub_agents(&store.root, log, id);
    files::add_sub_agents(&mut whole, subs, depth, |file| of_file(format, file, depth));
    whole.sub_agents.iter_mut().for_each(|sub| sub.call = starters.get(&sub.id).copied());
    Ok(whole)
}

pub fn of_file(format: &dyn Format, file: &Path, depth: Depth) -> Result<Transcript> {
    let (tree, reading) = Tree::read(format, file, depth, Keep::Text)?;
    Ok(tree.assemble(&reading).0)
}

/// One part of a long log. It ends only where no call awaits its result.
pub fn part(format: &dyn Format, file: &Path, cursor: Cursor<'_>) -> Result<ReadOn> {
    let read = || {
        let Some((part, earlier)) = PartOfFile::open::<Option<Fingerprint>>(file, cursor)? else {
            return Ok(ReadOn::Changed);
        };
        let (mut tree, mut is_over) = (Tree::new(format, Depth::Said), false);
        earlier.into_iter().for_each(|last_id| tree.push(last_id, Node::default()));
        let reading = part.read(|line, end| {
            if !tree.add_line(line, end) {
                return Next::Unreadable;
            }
            is_over = part.may_end_at(end) && tree.waiting.is_empty() && !tree.nodes.is_empty();
            let must_go_back = earlier.is_some() && tree.reaches_back;
            if is_over || must_go_back { Next::Stop } else { Next::GoOn }
        })?;
        if earlier.is_some() && tree.reaches_back {
            return Ok(part.needs_earlier(&reading));
        }
        let (state, compacts) = (is_over.then_some(tree.last_id), tree.first_kept().is_some());
        part.into_part(tree.assemble(&reading).0, compacts, &reading, state)
    };
    read().map_err(|cause| files::unreadable(file, &cause))
}

impl<'a> Tree<'a> {
    fn new(format: &'a dyn Format, depth: Depth) -> Self {
        Self {
            format,
            depth,
            nodes: Vec::new(),
            positions: HashMap::new(),
            last_id: None,
            calls: Vec::new(),
            call_ids: HashMap::new(),
            questions: HashMap::new(),
            waiting: HashSet::new(),
            starters: HashMap::new(),
            inner: Vec::new(),
            counts: Transcript::default(),
            has_gap: false,
            reaches_back: false,
        }
    }

    pub fn read(
        format: &'a dyn Format,
        file: &Path,
        depth: Depth,
        keep: Keep,
    ) -> Result<(Self, Reading)> {
        let mut tree = Self::new(format, depth);
        let visit = |line: &str, end| Next::if_read(tree.add_line(line, end));
        let read = disk::open_plain(file).and_then(|file| files::read_records(file, keep, visit));
        Ok((tree, read.map_err(|cause| files::unreadable(file, &cause))?))
    }

    fn add_line(&mut self, line: &str, end: u64) -> bool {
        let Some(record) = parse(line) else { return false };
        if self.format.is_linked(&record) {
            let id = record[self.format.shape().links[0]].as_str().map(Fingerprint::of);
            let (parent, time) = (self.parent_of(&record, id), time_of(&record));
            self.push(id, Node { parent, place: (end, line.len()), steps: Vec::new() });
            self.add_items(self.format.read(record), time);
        } else {
            let items = self.format.read(record).into_iter();
            items
                .filter(|it| matches!(it, Item::Version(_)))
                .for_each(|it| _ = self.steps(it, None));
        }
        true
    }

    fn parent_of(&mut self, record: &Value, id: Option<Fingerprint>) -> Option<usize> {
        let (shape, previous) = (self.format.shape(), self.nodes.len().checked_sub(1));
        // One reply may be written as several records with one id.
        if !shape.branches || (id.is_some() && id == self.last_id) {
            return previous;
        }
        match record.get(shape.links[1]) {
            Some(Value::Null) if self.last_id.is_some() => {
                self.reaches_back = true;
                None
            }
            Some(Value::String(parent)) => {
                let found = self.positions.get(&Fingerprint::of(parent.as_str())).copied();
                self.reaches_back |= found.is_none();
                self.has_gap |= found.is_none();
                found.or(previous)
            }
            _ => previous,
        }
    }

    fn push(&mut self, id: Option<Fingerprint>, node: Node) {
        self.positions.extend(id.map(|id| (id, self.nodes.len())));
        self.last_id = id;
        self.nodes.push(node);
    }

    /// Gives them to the last node.
    fn add_items(&mut self, mut items: Vec<Item>, time: Option<Time>) {
        let Some(Item::Within(id)) = items.first() else {
            let steps: Vec<_> = items.into_iter().flat_map(|it| self.steps(it, time)).collect();
            if let Some(node) = self.nodes.last_mut() {
                node.steps = steps;
            }
            return;
        };
        self.counts.count_dropped(Dropped::Tool);
        if self.depth == Depth::Everything {
            let at = self.inner.iter().position(|(known, _)| known == id).unwrap_or_else(|| {
                self.inner.push((id.clone(), Self::new(self.format, self.depth)));
                self.inner.len() - 1
            });
            let tree = &mut self.inner[at].1;
            tree.push(None, Node { parent: tree.nodes.len().checked_sub(1), ..Node::default() });
            tree.add_items(items.split_off(1), time);
        }
    }

    fn steps(&mut self, item: Item, time: Option<Time>) -> Vec<Step> {
        let message = |role, text| Step::Message(Message { role, text, time, active: true });
        match item {
            Item::Said(_, text) if text.trim().is_empty() => {
                self.counts.count_dropped(Dropped::Blank)
            }
            Item::Said(role, text) => {
                self.waiting.retain(|_| role == Role::Assistant);
                return vec![message(role, text)];
            }
            Item::Call { id, name, kind, arguments } => {
                let at = self.calls.len();
                let question = arguments["question"].as_str().or(arguments["message"].as_str());
                let question = question.filter(|_| kind == ToolKind::Question);
                self.questions.extend(question.map(|question| (at, question.into())));
                self.calls.push(tools::start(&name, kind, arguments, time, self.depth));
                self.call_ids.insert(id, at);
                self.waiting.insert(at);
                return vec![Step::Call(at)];
            }
            Item::Outcome(Outcome { call, status, output, hunks, answers }) => {
                self.counts.count_dropped(Dropped::Tool);
                let Some(&at) = self.call_ids.get(&call) else {
                    self.reaches_back = true;
                    return Vec::new();
                };
                self.waiting.remove(&at);
                let call = &mut self.calls[at];
                let recorded =
                    hunks.filter(|it| self.depth == Depth::Everything && it.contains("@@"));
                if let Some((hunks, path)) = recorded.zip(call.paths.first()) {
                    call.diff = Some(diff::of_hunks(path, path, &hunks));
                }
                let in_full = |(question, answer): (String, String)| match &*question {
                    "" => Some((self.questions.get(&at)?.clone(), answer)),
                    _ => Some((question, answer)),
                };
                let answers = answers.into_iter().filter_map(in_full).collect();
                let reply = tools::answered(call, answers).map(|text| message(Role::User, text));
                tools::finish(call, status, self.depth, || output);
                return [Step::Outcome(at)].into_iter().chain(reply).collect();
            }
            Item::Compaction { summary, first_kept } => {
                self.counts.count_dropped(Dropped::Summary);
                let kept =
                    first_kept.map(|id| self.positions.get(&Fingerprint::of(id.as_str())).copied());
                self.reaches_back |= matches!(kept, Some(None | Some(0)));
                let summary = if self.depth == Depth::Everything { summary } else { String::new() };
                return vec![Step::Compaction(
                    summary,
                    kept.flatten().unwrap_or(self.nodes.len() - 1),
                )];
            }
            Item::Delegated { call, agent } => _ = self.starters.insert(agent, call),
            Item::Reasoning => {
                self.counts.reasonings += usize::from(self.depth == Depth::Everything)
            }
            Item::Dropped(kind) => self.counts.count_dropped(kind),
            Item::Version(version) if version > self.format.latest_version() => {
                self.counts.warnings.push(format!("{NEWER}, so something may be missing"));
            }
            Item::Id(_)
            | Item::Version(_)
            | Item::Folder(_)
            | Item::Moved(_)
            | Item::Parent(_)
            | Item::Title(..)
            | Item::Model(_)
            | Item::GitBranch(_)
            | Item::Usage { .. }
            | Item::Within(_) => {}
        }
        Vec::new()
    }

    /// The nodes of the conversation, in order.
    fn path(&self) -> Vec<usize> {
        let last = self.nodes.len().checked_sub(1);
        let mut path = Vec::from_iter(std::iter::successors(last, |&at| self.nodes[at].parent));
        path.reverse();
        path
    }

    /// The first node that the model still sees, if the conversation has been compacted.
    fn first_kept(&self) -> Option<usize> {
        let mut steps = self.path().into_iter().flat_map(|at| &self.nodes[at].steps).rev();
        steps.find_map(|step| if let Step::Compaction(_, kept) = step { Some(*kept) } else { None })
    }

    pub fn message_count(&self) -> usize {
        self.path().into_iter().map(|at| self.nodes[at].messages()).sum()
    }

    /// The records of the conversation up to this message, and the results of that message's calls,
    /// as no provider takes a call without one.
    pub fn records_until(&self, message: usize) -> HashSet<Place> {
        let is_whole = message >= self.message_count();
        let (mut places, mut count, mut waiting) = (HashSet::new(), 0, HashSet::new());
        for node in self.path().into_iter().map(|at| &self.nodes[at]) {
            if !is_whole && count >= message && (waiting.is_empty() || node.messages() > 0) {
                break;
            }
            for step in &node.steps {
                match step {
                    Step::Message(_) => waiting.clear(),
                    Step::Call(at) => _ = waiting.insert(at),
                    Step::Outcome(at) => _ = waiting.remove(at),
                    Step::Compaction(..) => {}
                }
            }
            count += node.messages();
            places.insert(node.place);
        }
        places
    }

    /// With the call that started each sub-agent, as an index into the transcript's calls.
    fn assemble(mut self, reading: &Reading) -> (Transcript, HashMap<SessionId, usize>) {
        let mut whole = Transcript { bytes: reading.consumed, ..std::mem::take(&mut self.counts) };
        let odd = whole.dropped.remove(&Dropped::Unreadable).unwrap_or_default();
        files::count_unread(
            &mut whole,
            &Reading { skipped: reading.skipped + odd, ..reading.clone() },
        );
        if self.has_gap {
            whole.warnings.push(files::GAP.into());
        }
        // For each node on the path, how many messages there are up to it.
        let (mut counts, mut indices) = (vec![None; self.nodes.len()], HashMap::new());
        let first_kept = self.first_kept().unwrap_or_default();
        for at in self.path() {
            indices.extend(self.take(at, at >= first_kept, &mut whole));
            counts[at] = Some(whole.messages.len());
        }
        tools::close(&mut whole.tool_calls);
        self.add_branches(&counts, &mut whole);
        let index = |(agent, call)| Some((agent, *indices.get(self.call_ids.get(&call)?)?));
        let starters = self.starters.into_iter().filter_map(index).collect();
        for (id, tree) in self.inner {
            let (transcript, _) = tree.assemble(&Reading::default());
            whole.sub_agents.push(SubAgent { id, call: None, transcript });
        }
        (whole, starters)
    }

    /// Moves a node's steps to a transcript. Returns each call's place here and its index there.
    fn take(&mut self, at: usize, active: bool, to: &mut Transcript) -> Vec<(usize, usize)> {
        let mut calls = Vec::new();
        for step in std::mem::take(&mut self.nodes[at].steps) {
            match step {
                Step::Message(message) => to.messages.push(Message { active, ..message }),
                Step::Call(at) => {
                    calls.push((at, to.add_call(std::mem::take(&mut self.calls[at]))))
                }
                Step::Compaction(summary, _) => to.add_compaction(&summary),
                Step::Outcome(_) => {}
            }
        }
        calls
    }

    fn add_branches(&mut self, counts: &[Option<usize>], whole: &mut Transcript) {
        // Each by its first node.
        let (mut branches, mut firsts) = (BTreeMap::new(), vec![None; counts.len()]);
        for at in (0..counts.len()).filter(|&at| counts[at].is_none()) {
            let first = self.nodes[at].parent.and_then(|parent| firsts[parent]).unwrap_or(at);
            firsts[at] = Some(first);
            self.take(at, false, branches.entry(first).or_default());
        }
        for (first, mut transcript) in branches {
            if !(transcript.messages.is_empty() && transcript.tool_calls.is_empty()) {
                tools::close(&mut transcript.tool_calls);
                transcript.messages.iter().for_each(|_| whole.count_dropped(Dropped::Undone));
                let position = self.nodes[first].parent.and_then(|parent| counts[parent]);
                whole.branches.push(Branch { position: position.unwrap_or(0), transcript });
            }
        }
        whole.branches.order_by_key(|branch| branch.position);
    }
}

impl Node {
    fn messages(&self) -> usize {
        self.steps.iter().filter(|step| matches!(step, Step::Message(_))).count()
    }
}
