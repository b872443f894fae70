//! The conversation is the path to the last record of the tree. What lies off that path is a branch
//! that was left behind, or a sub-agent.

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::path::Path;

use super::tree::{NodeKind, Tree};
use crate::session::{
    Branch, Depth, Dropped, Fingerprint, Message, Order, Result, SubAgent, ToolCall, ToolKind,
    Transcript,
};
use crate::store::files::{self, Keep, Next, Reading, SubAgentFile};
use crate::store::tools;

/// One record on the path, as a fork needs it.
pub enum Step {
    Record {
        id: Fingerprint,
        is_message: bool,
        /// It belongs with the last message before it.
        is_template: bool,
        /// The parent that its line names is not the one that we took.
        may_be_stale: bool,
    },
    /// A prompt that has no record in the tree.
    Queued(Message),
}

fn read_tree(path: &Path, depth: Depth) -> Result<(Tree, Reading)> {
    let mut tree = Tree::new(depth, None);
    let visit = |line: &str, end| Next::if_read(tree.add_line(line, end));
    let read = File::open(path).and_then(|file| files::read_records(file, Keep::Text, visit));
    let reading = read.map_err(|cause| files::unreadable(path, &cause))?;
    Ok((tree, reading))
}

pub fn read(path: &Path, sub_agents: Vec<SubAgentFile>, depth: Depth) -> Result<Transcript> {
    let (mut tree, reading) = read_tree(path, depth)?;
    for sub in sub_agents.iter().filter(|_| depth == Depth::Everything) {
        let about = files::read_json::<serde_json::Value>(&sub.path.with_extension("meta.json"));
        if let Some(call) = about.unwrap_or_default()["toolUseId"].as_str() {
            tree.calls.note_starter(agent_of(sub.id.as_str()), call);
        }
    }
    let (mut whole, places) = assemble(&mut tree, &reading, depth);
    // A sub-agent's own file has more than the progress records that passed it on.
    whole.sub_agents.retain(|inline| sub_agents.iter().all(|file| file.id != inline.id));
    files::add_sub_agents(&mut whole, sub_agents, depth, |path| read(path, Vec::new(), depth));
    for sub in &mut whole.sub_agents {
        let named = tree.calls.starter(agent_of(sub.id.as_str()));
        let prompt = sub.transcript.messages.first().map(|first| first.text.as_str());
        let gave_prompt = |call: &ToolCall| {
            call.kind == ToolKind::Delegate && call.arguments["prompt"].as_str() == prompt
        };
        sub.call = named
            .and_then(|named| places.iter().position(|&at| at == named))
            .or_else(|| prompt.and_then(|_| whole.tool_calls.iter().position(gave_prompt)));
    }
    Ok(whole)
}

fn agent_of(id: &str) -> &str {
    id.strip_prefix("agent-").unwrap_or(id)
}

pub fn outline(path: &Path) -> Result<Vec<Step>> {
    let (tree, _) = read_tree(path, Depth::Said)?;
    let step = |at: usize| match (&tree.nodes[at], &tree.nodes[at].said) {
        (node, said) if node.kind == NodeKind::Queued => said.clone().ok().map(Step::Queued),
        (node, said) => Some(Step::Record {
            id: node.id,
            is_message: said.is_ok(),
            is_template: node.is_template,
            may_be_stale: node.kind == NodeKind::Incidental,
        }),
    };
    let (path, _) = path_of(&tree);
    Ok(path.into_iter().filter_map(step).collect())
}

/// The nodes that were not abandoned, in order, and whether a message may be missing among them.
fn path_of(tree: &Tree) -> (Vec<usize>, bool) {
    let nodes = &tree.nodes;
    let (mut chain, mut on_chain) = (Vec::new(), vec![false; nodes.len()]);
    let (mut next, mut has_gap) = (tree.last, false);
    while let Some(at) = next {
        chain.push(at);
        on_chain[at] = true;
        let node = &nodes[at];
        let Some(parent) = node.parent else { break };
        next = tree.positions.get(&parent).copied().filter(|&to| !on_chain[to]).or_else(|| {
            let follows = |&to: &usize| {
                !on_chain[to]
                    && nodes[to].is_sidechain == node.is_sidechain
                    && nodes[to].kind != NodeKind::Queued
            };
            // Claude Code links its bookkeeping to records that it never writes.
            let is_turn = matches!(node.kind, NodeKind::Turn | NodeKind::Result);
            (0..at).rev().find(follows).inspect(|_| has_gap |= is_turn)
        });
    }
    let mut ranks = vec![None; nodes.len()];
    chain.iter().rev().enumerate().for_each(|(rank, &at)| ranks[at] = Some(rank + 1));
    // The reply that each record is or follows. Its tools may answer before all its calls are written.
    let (mut replies, mut reply_ranks) = (vec![None; nodes.len()], HashMap::new());
    for (at, node) in nodes.iter().enumerate() {
        let parent = node.parent.and_then(|id| tree.positions.get(&id)).copied();
        let before = parent.and_then(|parent| replies[parent]);
        let goes_with_parent;
        (replies[at], goes_with_parent) = match node.kind {
            NodeKind::Turn => (node.reply, node.reply.is_some() && node.reply == before),
            NodeKind::Result | NodeKind::Incidental | NodeKind::Queued => (before, true),
            NodeKind::Compaction(_) | NodeKind::Other => (None, false),
        };
        if !on_chain[at] {
            let earliest = node.reply.and_then(|reply| reply_ranks.get(&reply)).copied();
            ranks[at] = match parent {
                Some(parent) if goes_with_parent => ranks[parent].and(ranks[parent].max(earliest)),
                Some(_) => None,
                None => (node.kind == NodeKind::Queued).then_some(0),
            };
        }
        reply_ranks.extend(node.reply.zip(ranks[at]));
    }
    let mut path: Vec<usize> = (0..ranks.len()).filter(|&at| ranks[at].is_some()).collect();
    path.order_by_key(|&at| (ranks[at], !on_chain[at]));
    (path, has_gap)
}

/// Whether the path holds a compaction, which takes all that came before the tree out of context.
pub fn has_compaction(tree: &Tree) -> bool {
    let is_compaction = |&at: &usize| matches!(tree.nodes[at].kind, NodeKind::Compaction(_));
    (0..tree.nodes.len()).any(|at| is_compaction(&at)) && path_of(tree).0.iter().any(is_compaction)
}

/// With the place that each of its calls had in the tree.
pub fn assemble(tree: &mut Tree, reading: &Reading, depth: Depth) -> (Transcript, Vec<usize>) {
    let (path, has_gap) = path_of(tree);
    let mut whole = Transcript { bytes: reading.consumed, ..std::mem::take(&mut tree.transcript) };
    if has_gap {
        whole.warnings.push(files::GAP.into());
    }
    let odd = tree.nodes.iter_mut().filter(|node| node.said == Err(Some(Dropped::Unreadable)));
    let odd = odd.map(|node| node.said = Err(None)).count();
    files::count_unread(&mut whole, &Reading { skipped: reading.skipped + odd, ..reading.clone() });

    let compaction = |(rank, &at): (usize, &usize)| match tree.nodes[at].kind {
        NodeKind::Compaction(preserved) => Some((rank, preserved)),
        _ => None,
    };
    let first_active =
        path.iter().enumerate().rev().find_map(compaction).map_or(0, |(rank, kept)| {
            path.iter().position(|&at| Some(tree.nodes[at].id) == kept).unwrap_or(rank)
        });
    // For each node on the path, how many messages there are up to it.
    let (mut counts, mut places) = (vec![None; tree.nodes.len()], Vec::new());
    for (rank, &at) in path.iter().enumerate() {
        places.extend(take_node(tree, at, rank >= first_active, &mut whole));
        counts[at] = Some(whole.messages.len());
    }
    tools::close(&mut whole.tool_calls);
    add_side_trees(tree, &counts, depth, &mut whole);
    tree.unsent.push((tree.last, tree.queue.abandon()));
    for (after, messages) in tree.unsent.drain(..) {
        let position = after.and_then(|at| counts[at]).unwrap_or(whole.messages.len());
        add_branch(&mut whole, position, Transcript { messages, ..Transcript::default() });
    }
    whole.branches.order_by_key(|branch| branch.position);
    (whole, places)
}

/// Moves a node's message and calls to the transcript, and returns the places that the calls had.
fn take_node(tree: &mut Tree, at: usize, active: bool, to: &mut Transcript) -> Vec<usize> {
    let node = &mut tree.nodes[at];
    match std::mem::replace(&mut node.said, Err(None)) {
        Ok(said) => to.messages.push(Message { active, ..said }),
        Err(kind) => kind.into_iter().for_each(|kind| to.count_dropped(kind)),
    }
    to.add_compaction(&node.summary.take().unwrap_or_default());
    let mut places = std::mem::take(&mut node.calls);
    places.retain(|&place| {
        let call = tree.calls.take(place).map(|it| ToolCall { position: to.messages.len(), ..it });
        call.map(|call| to.tool_calls.push(call)).is_some()
    });
    places
}

fn add_side_trees(tree: &mut Tree, counts: &[Option<usize>], depth: Depth, whole: &mut Transcript) {
    let parent_of = |tree: &Tree, at: usize| {
        tree.positions.get(&tree.nodes[at].parent?).copied().filter(|&parent| parent < at)
    };
    // Each by its first node.
    let mut side_trees = BTreeMap::<usize, Transcript>::new();
    let mut roots = vec![None; counts.len()];
    for at in (0..counts.len()).filter(|&at| counts[at].is_none()) {
        let root = parent_of(tree, at).and_then(|parent| roots[parent]).unwrap_or(at);
        roots[at] = Some(root);
        take_node(tree, at, tree.nodes[at].is_sidechain, side_trees.entry(root).or_default());
    }
    for (root, mut side) in side_trees {
        tools::close(&mut side.tool_calls);
        let relayed = tree.relayed.iter().find(|(_, (first, _))| *first == root);
        for (kind, count) in std::mem::take(&mut side.dropped) {
            *whole.dropped.entry(kind).or_default() += count;
        }
        if !tree.nodes[root].is_sidechain {
            let position = parent_of(tree, root).and_then(|parent| counts[parent]);
            add_branch(whole, position.unwrap_or(0), side);
            continue;
        }
        if relayed.is_none() {
            side.messages.iter().for_each(|_| whole.count_dropped(Dropped::Tool));
        }
        if depth == Depth::Everything && !(side.messages.is_empty() && side.tool_calls.is_empty()) {
            let number = whole.sub_agents.len() + 1;
            let id = relayed.map_or(format!("sidechain-{number}"), |(id, _)| format!("agent-{id}"));
            whole.sub_agents.push(SubAgent { id: id.into(), call: None, transcript: side });
        }
    }
}

fn add_branch(whole: &mut Transcript, position: usize, transcript: Transcript) {
    if !(transcript.messages.is_empty() && transcript.tool_calls.is_empty()) {
        transcript.messages.iter().for_each(|_| whole.count_dropped(Dropped::Undone));
        whole.branches.push(Branch { position, transcript });
    }
}
