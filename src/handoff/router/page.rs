//! The router as a file, and what must be kept of one that is already there.

use super::{Entry, Router, Section};
use crate::handoff::markdown::inline;

const NOTES: &str = "## Notes";
const SEAL: &str = "<!-- Yours below; kept on update. ";
/// In bytes. A short session's router needs some room, and a long one's must stay readable.
const ROOM: (usize, usize) = (2_000, 20_000);

pub fn room(transcript_size: usize) -> usize {
    (transcript_size / 5).clamp(ROOM.0, ROOM.1)
}

pub fn bullet(entry: &Entry) -> String {
    let line = entry.line();
    let escape =
        if line.starts_with(['#', '>', '~', '[']) || line.starts_with("```") { "\\" } else { "" };
    format!("- {escape}{}\n", inline(&line))
}

fn session_line(reference: &str) -> String {
    format!("- Session: {}", inline(reference))
}

/// A digest of our part of the file, which shows whether anyone has edited it. White space is
/// left out, as editors change it unasked.
fn digest(ours: &str) -> String {
    let bare: String = ours.split_whitespace().collect();
    blake3::hash(bare.as_bytes()).to_hex()[..8].into()
}

impl Router {
    pub fn render(&self, existing: Option<&Existing>) -> String {
        let mut page = format!(
            "# Router: {}\n\n{}\n- Transcript: {}\n\
             - Extracted by rule from {}, with no model. [#n] cites message n.\n",
            inline(&self.title),
            session_line(&self.reference),
            inline(&self.source),
            if self.last == 0 { "no messages".into() } else { format!("messages 1-{}", self.last) },
        );
        if !self.left_out.is_empty() {
            page += &format!("- Left out for length: {}\n", self.left_out.len());
        }
        for section in Section::ALL {
            page += &format!("\n## {}\n", section.heading());
            page.extend(self.section(section).map(bullet));
            if self.section(section).next().is_none() {
                let is_crowded_out = self.left_out.contains(&section);
                page += if is_crowded_out { "No room.\n" } else { "Nothing found.\n" };
            }
        }
        let notes = existing.map_or("", |existing| &existing.notes);
        format!("{page}\n{NOTES}\n{SEAL}{} -->\n{notes}", digest(&page))
    }
}

/// A router that was written earlier.
pub struct Existing {
    notes: String,
    /// We wrote all that is outside its notes, so that replacing it loses nothing.
    pub is_ours: bool,
}

impl Existing {
    /// `None` unless the file is a router of this session.
    pub fn read(bytes: &[u8], reference: &str) -> Option<Self> {
        let page = String::from_utf8_lossy(bytes);
        let page = page.trim_start_matches('\u{feff}');
        let wanted = session_line(reference);
        let mut lines = page.split_inclusive('\n');
        lines.clone().take(12).find(|line| line.trim_end() == wanted)?;
        let ours: String = lines.by_ref().take_while(|line| line.trim_end() != NOTES).collect();
        let (seals, notes): (Vec<_>, Vec<_>) =
            lines.partition(|line| line.starts_with(SEAL) && line.trim_end().ends_with("-->"));
        let is_sealed = matches!(seals[..], [seal] if seal.contains(&digest(&ours)));
        Some(Self { notes: notes.concat(), is_ours: is_sealed && str::from_utf8(bytes).is_ok() })
    }
}
