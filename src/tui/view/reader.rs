//! The reader: a transcript, with a bar beside the item that keys act on.

use ratatui::layout::Rect;

use super::Canvas;
use super::screens::{Setting, inside};
use crate::session::{format, text};
use crate::tui::app::{Needle, Reader, Sought};
use crate::tui::keys::Command;
use crate::tui::layout::{Document, Passages, Rich};

/// Longer lines are hard to read.
const READING_WIDTH: u16 = 120;

impl Setting<'_> {
    pub(super) fn reader(&self, reader: &mut Reader, area: Rect, canvas: &mut Canvas) {
        let (theme, mut room) = (self.theme, inside(area));
        let title = "Sub-agent of ".repeat(reader.within.len());
        let title = title + &text::excerpt(reader.session.label(), 200);
        let Some(pager) = &mut reader.pager else {
            self.border(&title, "", area, canvas);
            return canvas.line(room, &Rich::new("Reading…", theme.dim));
        };
        if let Some(warning) = pager.document().passages.transcript.all_warnings().next() {
            let warning = Rich::new(&format!("Warning: {warning}"), theme.warning);
            canvas.paragraph(&mut room, &warning, 2);
        }
        if pager.document().blocks() == 0 {
            canvas.line(room, &Rich::new("Nothing was said in this session.", theme.dim));
        }
        let window = pager.window(room.width.min(READING_WIDTH).into(), room.height.into());
        reader.drawn = window.blocks.iter().copied().zip(room.rows()).collect();
        self.border(&title, &self.whereabouts(reader, window.more_below), area, canvas);
        canvas.rows(room, &window.rows);

        let Some((conversation, block)) = reader.chosen() else { return };
        let chosen = conversation.passages.item(block);
        for (at, (row, &(block, place))) in window.rows.iter().zip(&reader.drawn).enumerate() {
            let sign = match window.current {
                Some(current) if current == at && row.has_match => "▸",
                _ if chosen.contains(&block) && !row.line.spans.is_empty() => "▎",
                _ => continue,
            };
            canvas.line(Rect { x: place.x - 1, width: 1, ..place }, &Rich::new(sign, theme.accent));
        }
    }

    fn whereabouts(&self, reader: &Reader, more_below: bool) -> String {
        let Some((conversation, block)) = reader.chosen() else { return "end".into() };
        let (passages, transcript) = (&conversation.passages, &conversation.passages.transcript);
        let total = transcript.earlier_messages + transcript.messages.len();
        let number = passages.messages_through(block).filter(|_| total > 0);
        let end = match (more_below, reader.session.is_live(self.environment.now())) {
            (true, false) => None,
            (true, true) => Some(format!("{} follows it", self.keymap.label(Command::Bottom))),
            (false, true) => Some("following".into()),
            (false, false) => Some("end".into()),
        };
        let notes = [
            reader.awaits_output().then(|| "reading the tools' output…".into()),
            reader.sought.as_ref().map(|sought| found(sought, passages)),
            number.map(|number| format!("{} of {total}", number.max(1))),
            end,
        ];
        notes.into_iter().flatten().collect::<Vec<_>>().join(" · ")
    }
}

fn found(Sought { needle, blocks }: &Sought, passages: &Passages) -> String {
    match needle {
        Needle::File(path) => {
            format!("{} of {}", format::count(blocks.len(), "edit"), text::clip_path(path, 24))
        }
        Needle::Text(typed) => {
            let messages = blocks.iter().map(|&block| passages.messages_through(block));
            let mut messages: Vec<_> = messages.collect();
            messages.dedup();
            let typed = text::excerpt(typed, 16);
            match messages.len() {
                0 => format!("\"{typed}\" not found"),
                count => format!("\"{typed}\" in {}", format::count(count, "message")),
            }
        }
    }
}
