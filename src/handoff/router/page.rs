//! The router as a file, and what must be kept of one that is already there.

use super::{Entry, Router, Section};
use crate::handoff::markdown::inline;

const NOTES: &str = "## Notes";
const SEAL: &str = "<!-- Yours below; kept on update. ";
/// In bytes. A short session's router needs some room, and a long one's must stay readable.
const ROOM: (usize, usize) = (12_000, 20_000);
/// Kept free for the lines that count what was left out, and that cite what followed the decisions.
pub const LATE_LINES: usize = 200;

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
        let (page, notes) = (self.page(), existing.map_or("", |existing| &existing.notes));
        format!("{page}\n{NOTES}\n{SEAL}{} -->\n{notes}", digest(&page))
    }

    /// Without the place for the user's notes.
    pub fn page(&self) -> String {
        let mut page = format!(
            "# Router: {}\n\n{}\n- Transcript: {}\n\
             - Extracted by rule from {}, with no model. [#n] cites message n. A later message \
             may overrule an earlier one.\n",
            inline(&self.title),
            session_line(&self.reference),
            inline(&self.source),
            if self.last == 0 { "no messages".into() } else { format!("messages 1-{}", self.last) },
        );
        page.extend(self.branch.iter().map(|name| format!("- Branch: {}\n", inline(name))));
        page.extend(self.task.iter().map(|task| format!("- Task: {}\n", inline(&task.line()))));
        if !self.left_out.is_empty() {
            page += &format!("- Left out for length: {}\n", self.left_out.len());
        }
        for section in Section::ALL {
            page += &format!("\n## {}\n", section.heading());
            page.extend(self.section(section).map(bullet));
            if self.section(section).next().is_none() {
                page += &self.instead_of(section);
            } else if section == Section::Decisions && !self.since_decisions.is_empty() {
                let later = &self.since_decisions;
                page += &format!("\nOldest first. Later messages may revise these: {later}.\n");
            }
        }
        page
    }

    /// What an empty section says.
    fn instead_of(&self, section: Section) -> String {
        let (whose, cited) = match section {
            _ if self.left_out.contains(&section) => return "No room.\n".into(),
            Section::Links => return "Nothing found.\n".into(),
            Section::Decisions | Section::Rules | Section::Versions => ("user's", &self.prompts),
            Section::Checkpoints
            | Section::Deliverables
            | Section::Progress
            | Section::Open
            | Section::Lessons => ("agent's", &self.reports),
        };
        match cited.is_empty() {
            true => "Nothing established.\n".into(),
            false => format!("Nothing established. Read the {whose} words in {cited}.\n"),
        }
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
