//! A whole transcript, full screen.

mod files;
mod finding;
mod moving;
mod reading;

use std::sync::Arc;

use ratatui::layout::Rect;

pub use self::finding::{Needle, Sought};
pub use self::moving::Stop;
use super::prompt::Purpose;
use super::{App, Screen, Tone};
use crate::library::{Library, Query};
use crate::session::{Depth, Progress, Session, SessionId};
use crate::tui::jobs::Lane;
use crate::tui::layout::{Calls, Conversation, Manner, Pager, Passages};

pub struct Reader {
    pub session: Arc<Session>,
    /// The sub-agents that lead to the one that is shown. Empty for the session itself.
    pub within: Vec<SessionId>,
    /// Absent until the store has answered.
    pub pager: Option<Pager<Conversation>>,
    pub sought: Option<Sought>,
    /// Where each row was last drawn, with its block.
    pub drawn: Vec<(usize, Rect)>,
    query: Arc<Query>,
    /// How deeply the transcript has been read, and how deeply it is to be.
    depth: Depth,
    wanted_depth: Depth,
    /// The library has changed since the transcript was read.
    is_outdated: bool,
}

impl Reader {
    fn new(session: Arc<Session>, query: Arc<Query>, depth: Depth) -> Self {
        Self {
            session,
            within: Vec::new(),
            pager: None,
            sought: None,
            drawn: Vec::new(),
            query,
            depth,
            wanted_depth: depth,
            is_outdated: false,
        }
    }

    /// Whether the tools' output is still to come.
    pub fn awaits_output(&self) -> bool {
        self.depth != self.wanted_depth
    }

    /// The conversation, and the first block of the item that keys act on.
    pub fn chosen(&self) -> Option<(&Conversation, usize)> {
        let pager = self.pager.as_ref()?;
        let (conversation, block) = (pager.document(), pager.block());
        conversation.passages.messages_through(block)?;
        Some((conversation, conversation.passages.item(block).start))
    }
}

impl App {
    pub(super) fn toggle_markdown(&mut self) {
        if let Some(pager) = self.reader_pager() {
            pager.edit(|it| {
                it.manner =
                    if it.manner == Manner::Full { Manner::AsWritten } else { Manner::Full };
            });
        }
    }

    pub(super) fn cycle_calls(&mut self) {
        let Some(pager) = self.reader_pager() else { return };
        let (calls, words) = match pager.document().calls {
            Calls::All => (Calls::Lasting, "Showing only the calls that edit or commit"),
            Calls::Lasting => (Calls::None, "Hiding the tool calls"),
            Calls::None => (Calls::All, "Showing every tool call"),
        };
        pager.edit(|it| it.calls = calls);
        self.say(Tone::Plain, words);
        self.find_again();
    }

    pub(super) fn toggle_branches(&mut self) {
        let Some(Reader { pager: Some(pager), query, .. }) = self.reader() else { return };
        let (shown, query) = (Arc::clone(&pager.document().passages), Arc::clone(query));
        if shown.transcript.branches.is_empty() {
            return self.say(Tone::Warning, "This session has no branches");
        }
        self.cancel_following();
        let work = move |_: &Library, _: &Progress| {
            Passages::new(Arc::clone(&shown.transcript), &query, !shown.has_branches)
        };
        self.run_for_reader(Lane::Reader, work, |app, passages| {
            let Some(pager) = app.reader_pager() else { return };
            pager.show_passages(Arc::new(passages));
            let passages = &pager.document().passages;
            if let Some(block) =
                passages.branch_near(pager.block()).filter(|_| passages.has_branches)
            {
                pager.jump(block);
            }
            app.find_again();
        });
    }

    pub(super) fn ask_fork_here(&mut self) {
        if let Some((session, at)) = self.fork_point() {
            self.ask(Purpose::Fork(session, at), "");
        }
    }

    /// The session that is being read, and the chosen message. If there is none, it says why.
    pub(super) fn fork_point(&mut self) -> Option<(Arc<Session>, Option<usize>)> {
        let reader = self.reader()?;
        let through = reader.chosen().and_then(|(it, block)| it.passages.messages_through(block));
        let why = match through.filter(|&count| count > 0) {
            _ if !reader.within.is_empty() => {
                "A sub-agent cannot be forked; go back to its session"
            }
            Some(at) => return Some((Arc::clone(&reader.session), Some(at))),
            None => "Choose the last message that the fork should carry",
        };
        self.say(Tone::Warning, why);
        None
    }

    pub(super) fn colour_reader(&mut self) {
        let is_busy = self.jobs.is_pending(Lane::Colour);
        let highlighter = self.reader_pager().map(|pager| &pager.document().highlighter);
        let Some(highlighter) = highlighter.filter(|it| !is_busy && it.has_work()).cloned() else {
            return;
        };
        let work = move |_: &Library, _: &_| highlighter.work();
        self.jobs.run(Lane::Colour, work, |app, ()| {
            app.readers().flat_map(|reader| &mut reader.pager).for_each(|it| it.edit(|_| {}));
        });
    }

    /// `then` runs only if the same transcript is still being read.
    fn run_for_reader<T: Send + 'static>(
        &mut self,
        lane: Lane,
        work: impl FnOnce(&Library, &Progress) -> T + Send + 'static,
        then: impl FnOnce(&mut Self, T) + Send + 'static,
    ) {
        let shown =
            |app: &mut Self| app.reader().map(|it| (it.session.key.clone(), it.within.clone()));
        let asked = shown(self);
        self.jobs.run(lane, work, move |app, answer| {
            if shown(app) == asked {
                then(app, answer);
            }
        });
    }

    /// The topmost first: a sub-agent's lies over its session's.
    fn readers(&mut self) -> impl Iterator<Item = &mut Reader> {
        self.screens.iter_mut().rev().filter_map(|screen| match screen {
            Screen::Reader(reader) => Some(&mut **reader),
            _ => None,
        })
    }

    pub(super) fn reader(&mut self) -> Option<&mut Reader> {
        self.readers().next()
    }

    fn reader_pager(&mut self) -> Option<&mut Pager<Conversation>> {
        self.reader()?.pager.as_mut()
    }
}
