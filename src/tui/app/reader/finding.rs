//! Finding text in the transcript, and going from match to match.

use super::{Reader, files};
use crate::library::Library;
use crate::session::{Progress, text};
use crate::tui::app::{App, Tone};
use crate::tui::jobs::Lane;
use crate::tui::keys::Command;
use crate::tui::layout::{Direction, Finder};

/// What is being looked for, and the blocks that hold it.
pub struct Sought {
    pub needle: Needle,
    pub blocks: Vec<usize>,
}

pub enum Needle {
    Text(String),
    /// The edits of this file.
    File(String),
}

impl App {
    pub(in crate::tui::app) fn find(&mut self, typed: &str) {
        self.cancel_following();
        self.jobs.cancel(Lane::Rematch);
        let Some(pager) = self.reader_pager() else { return };
        let (mut conversation, typed) = (pager.document().clone(), typed.to_owned());
        let work = move |_: &Library, progress: &Progress| {
            conversation.finder = Finder::text(&typed);
            let blocks = conversation.matching().take_while(|_| !progress.is_cancelled());
            (blocks.collect::<Vec<_>>(), conversation.finder.clone(), typed)
        };
        self.run_for_reader(Lane::Reader, work, |app, (blocks, finder, typed)| {
            if let Some(Reader { pager: Some(pager), sought, .. }) = app.reader() {
                pager.edit(|conversation| conversation.finder = finder);
                pager.forget_match();
                pager.seek(&blocks, Direction::Forward);
                *sought =
                    (!typed.is_empty()).then_some(Sought { needle: Needle::Text(typed), blocks });
            }
        });
    }

    /// Brings the matches up to date with what is now in sight.
    pub(super) fn find_again(&mut self) {
        let Some(Reader { pager: Some(pager), sought: Some(sought), .. }) = self.reader() else {
            return;
        };
        let conversation = pager.document().clone();
        if let Needle::File(path) = &sought.needle {
            return sought.blocks = files::edits_of(&conversation, path);
        }
        // The old numbers may be of other blocks by now.
        sought.blocks.retain(|&block| conversation.passages.messages_through(block).is_some());
        let work = move |_: &Library, _: &Progress| conversation.matching().collect();
        self.run_for_reader(Lane::Rematch, work, |app, blocks| {
            if let Some(Reader { sought: Some(sought), .. }) = app.reader() {
                sought.blocks = blocks;
            }
        });
    }

    pub(in crate::tui::app) fn seek(&mut self, direction: Direction) {
        let key = self.keymap.label(Command::Find);
        let Some(Reader { pager: Some(pager), sought, .. }) = self.reader() else { return };
        let complaint = match sought {
            Some(Sought { blocks, .. }) if !blocks.is_empty() => {
                return pager.seek(blocks, direction);
            }
            Some(Sought { needle: Needle::Text(typed) | Needle::File(typed), .. }) => {
                format!("{} is not in this transcript", text::quoted(typed))
            }
            None => format!("Press {key} to say what to find"),
        };
        self.say(Tone::Warning, complaint);
    }
}
