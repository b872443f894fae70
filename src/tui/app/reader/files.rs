//! The files that a session changed, and the way to their edits.

use std::collections::{BTreeMap, BTreeSet};

use super::{Needle, Reader, Sought};
use crate::library::exporting::outline;
use crate::session::{Fact, format};
use crate::tui::app::{App, MenuItem, Tone};
use crate::tui::jobs::Lane;
use crate::tui::keys::Command;
use crate::tui::layout::{Conversation, Document, Part};

#[derive(Default)]
struct Changes {
    edits: usize,
    by_sub_agent: bool,
    /// Added and removed, if every edit has a diff of this file alone.
    lines: Option<(usize, usize)>,
}

/// The first block of each call and sub-agent that changed something, with what it changed.
fn edits(conversation: &Conversation) -> impl Iterator<Item = (usize, Part, BTreeSet<String>)> {
    let (passages, transcript) = (&conversation.passages, &conversation.passages.transcript);
    let changed =
        |fact: &Fact| if let Fact::Changed(path) = fact { Some(path.clone()) } else { None };
    passages.items(0..conversation.blocks()).filter_map(move |(block, part)| {
        let paths = match part {
            Part::Call(at) => transcript.tool_calls[at].facts.iter().filter_map(changed).collect(),
            Part::SubAgent(at) => transcript.sub_agents[at].transcript.work().files_changed,
            Part::Message(_) | Part::ToolMatch(_) | Part::Diff(_) | Part::Output(_) => return None,
        };
        let paths = paths.iter().map(|path| conversation.within_folder(path).to_owned());
        Some((block, part, paths.collect()))
    })
}

pub(super) fn edits_of(conversation: &Conversation, path: &str) -> Vec<usize> {
    edits(conversation)
        .filter(|(.., paths)| paths.contains(path))
        .map(|(block, ..)| block)
        .collect()
}

fn entries(conversation: &Conversation) -> Vec<MenuItem> {
    let mut files = BTreeMap::<String, Changes>::new();
    for (_, part, paths) in edits(conversation) {
        let diff = match part {
            Part::Call(at) => conversation.passages.transcript.tool_calls[at].diff.as_deref(),
            _ => None,
        };
        let lines = diff.filter(|_| paths.len() == 1).map(outline::lines_changed);
        for path in paths {
            let file = files.entry(path).or_default();
            let so_far = if file.edits == 0 { Some((0, 0)) } else { file.lines };
            file.lines = so_far.zip(lines).map(|(a, b)| (a.0 + b.0, a.1 + b.1));
            file.edits += 1;
            file.by_sub_agent |= matches!(part, Part::SubAgent(_));
        }
    }
    let entry = |(path, Changes { edits, by_sub_agent, lines }): (String, Changes)| {
        let about = match (by_sub_agent, lines) {
            (true, _) if edits == 1 => "by a sub-agent".to_owned(),
            (true, _) => "also by a sub-agent".to_owned(),
            (false, None) => format::count(edits, "edit"),
            (false, Some((added, removed))) => {
                format!("+{added} −{removed} in {}", format::count(edits, "edit"))
            }
        };
        MenuItem::doing(&path.clone(), &about, move |app| app.show_edits(&path))
    };
    files.into_iter().map(entry).collect()
}

impl App {
    pub(in crate::tui::app) fn list_files(&mut self) {
        let Some(pager) = self.reader_pager() else { return };
        let conversation = pager.document().clone();
        let work = move |_: &_, _: &_| {
            let all = conversation.passages.transcript.work().files_changed;
            let all: BTreeSet<_> =
                all.iter().map(|path| conversation.within_folder(path)).collect();
            let entries = entries(&conversation);
            (all.len().saturating_sub(entries.len()), entries)
        };
        self.run_for_reader(Lane::Reader, work, |app, (in_branches, entries)| {
            let note = (in_branches > 0).then(|| {
                format!("Rewound branches changed {} besides", format::count(in_branches, "file"))
            });
            if entries.is_empty() {
                return app.say(Tone::Plain, note.unwrap_or("No tool call changed a file".into()));
            }
            let title = format!("{} changed", format::count(entries.len(), "file"));
            app.offer(&title, entries, note.into_iter().collect());
        });
    }

    /// Opens every edit of a file, and goes to the first.
    fn show_edits(&mut self, path: &str) {
        let key = self.keymap.label(Command::NextMatch);
        self.jobs.cancel(Lane::Rematch);
        let Some(Reader { pager: Some(pager), sought, .. }) = self.reader() else { return };
        let blocks = edits_of(pager.document(), path);
        pager.edit(|it| blocks.iter().for_each(|&block| it.set_open(block, true)));
        blocks.first().inspect(|&&first| pager.jump(first));
        let has_more = blocks.len() > 1;
        *sought = Some(Sought { needle: Needle::File(path.into()), blocks });
        if has_more {
            self.say(Tone::Plain, format!("{key} goes to this file's next edit"));
        }
        self.ask_for_output();
    }
}
