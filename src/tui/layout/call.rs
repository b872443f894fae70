//! A tool call: one line, which opens to what the tool was given and what it gave back.

use super::{Conversation, Rich, TextRow};
use crate::library::exporting::outline::{self, Block, DiffLine, Outline};
use crate::session::{CallStatus, Fact, SubAgent, ToolCall, ToolKind, text};

/// Stands left of all that an open call shows, so that none of it can pass for a message.
const MARGIN: &str = "│ ";
const MARGIN_WIDTH: usize = 2;
const NAME_WIDTH: usize = 24;

impl Conversation {
    /// Its line and, if it is open, all but its diff and its output, which may be long.
    pub(super) fn call(&self, call: &ToolCall, is_open: bool, width: usize) -> Vec<TextRow> {
        let (theme, outline) = (&self.theme, Outline::of(call));
        let line = self.highlighted(self.call_line(call, &outline, is_open, width));
        let mut rows = Vec::new();
        let room = width.saturating_sub(MARGIN_WIDTH);
        let plain = |text: &str, style| self.highlighted(Rich::new(text, style)).wrap(room);
        if !is_open {
            return vec![line.first_row()];
        }
        let is_on_line = |text: &str| line.text().contains(text);
        let paths = call.paths.iter().filter(|path| !is_on_line(self.within_folder(path)));
        rows.extend(paths.flat_map(|path| plain(path, theme.dim)));
        for (block, text) in &outline.blocks {
            let text = text.trim_end();
            rows.extend(match block {
                Block::Diff | Block::Output => continue,
                Block::Command if call.kind == ToolKind::Shell => {
                    let command = self.highlighter.code("sh", text, theme);
                    self.highlighted(command).hang(&Rich::new("$ ", theme.dim), room)
                }
                Block::Plan => self.markdown(text, room),
                Block::Arguments => plain(text, theme.dim),
                Block::Command | Block::Todos | Block::Answers => plain(text, theme.plain),
            });
        }
        let results = outline.results.iter().filter(|(_, result)| !is_on_line(result));
        rows.extend(results.flat_map(|(name, it)| plain(&format!("{name}: {it}"), theme.dim)));
        [vec![line.first_row()], self.within_margin(rows)].concat()
    }

    /// The subject gives way, so that how the call ended is always seen.
    fn call_line(&self, call: &ToolCall, outline: &Outline, is_open: bool, width: usize) -> Rich {
        let theme = &self.theme;
        let name = match call.kind {
            ToolKind::Other => text::excerpt(&call.name, NAME_WIDTH),
            _ => outline.label.to_owned(),
        };
        let style = match call.kind {
            _ if call.status.has_failed() => theme.danger,
            ToolKind::Edit => theme.warning,
            _ => theme.accent,
        };
        let lead = Rich::new(if is_open { "▾ " } else { "▸ " }, theme.dim);
        let mut line = lead.and(&format!("{name:4} "), style);
        let ending = self.ending(call, outline, width / 3);
        let paths: Vec<_> = call.paths.iter().map(|path| self.within_folder(path)).collect();
        let subject = match (outline.telling(call), paths.join(", ")) {
            (telling, paths) if telling.is_empty() || paths.is_empty() => {
                format!("{telling}{paths}")
            }
            (telling, paths) if paths == "." => telling.into(),
            (telling, paths) => format!("{telling} in {paths}"),
        };
        let room = width.saturating_sub(line.width() + ending.width());
        let subject = match call.kind {
            ToolKind::Read | ToolKind::Edit if text::width(&subject) > room => {
                text::clip_path(&subject, room)
            }
            _ => text::excerpt(&subject, room),
        };
        line.push(&subject, if is_open { theme.strong } else { theme.dim });
        line.append(&ending);
        line
    }

    /// "+3 −1", "4 passed", "✗ failed".
    fn ending(&self, call: &ToolCall, outline: &Outline, room: usize) -> Rich {
        let (theme, mut ending) = (&self.theme, Rich::default());
        if let Some(diff) = call.diff.as_ref().filter(|_| !call.status.has_failed()) {
            let (added, removed) = outline::lines_changed(diff);
            ending.push(&format!("  +{added}"), theme.good);
            ending.push(&format!(" −{removed}"), theme.danger);
        }
        let result = call.facts.iter().rev().find_map(|fact| match fact {
            Fact::Commit(commit) => Some(format!("commit {}", outline::commit(commit))),
            Fact::Tests { summary, .. } => summary.clone(),
            Fact::Plan { .. } | Fact::Todos(_) => outline.results.last().map(|it| it.1.clone()),
            Fact::Answer { answer, .. } => Some(answer.clone()),
            Fact::Changed(_) | Fact::Removed(_) | Fact::Branch { .. } => None,
        });
        if let Some(result) = result {
            ending.push(&format!("  {}", text::excerpt(&result, room)), theme.plain);
        }
        match (call.status, outline.ending) {
            (_, None) => ending,
            (CallStatus::NoResult, Some(words)) => ending.and(&format!("  {words}"), theme.dim),
            (_, Some(words)) => ending.and(&format!("  ✗ {words}"), theme.danger),
        }
    }

    /// A piece of the call's diff. Where nothing is removed, as in a new file, the signs alone are
    /// green and the code has its own colours.
    pub(super) fn diff(&self, call: &ToolCall, piece: &str, width: usize) -> Vec<TextRow> {
        let (theme, room) = (&self.theme, width.saturating_sub(MARGIN_WIDTH));
        let lines: Vec<_> = outline::diff_lines(piece).collect();
        let added = lines.iter().filter(|(kind, _)| *kind == DiffLine::Added);
        let added: String = added.flat_map(|(_, line)| [&line[1..], "\n"]).collect();
        let language = match &call.paths[..] {
            [path] if lines.iter().all(|(kind, _)| *kind != DiffLine::Removed) => {
                path.rsplit(['.', '/']).next()
            }
            _ => None,
        };
        let coloured = language.and_then(|it| self.highlighter.lines(it, &added, theme));
        let (mut coloured, mut rows) = (coloured.into_iter().flatten(), Vec::new());
        for (kind, line) in lines {
            let (sign, code) = line.split_at(line.ceil_char_boundary(1));
            let (style, own) = match kind {
                // The call's line has named the file.
                DiffLine::Header if call.paths.len() == 1 && sign != "@" => continue,
                DiffLine::Header if line == "@@" && rows.is_empty() => continue,
                DiffLine::Header => {
                    rows.extend(self.highlighted(Rich::new(line, theme.dim)).wrap(room));
                    continue;
                }
                DiffLine::Added => (theme.good, coloured.next()),
                DiffLine::Removed => (theme.danger, None),
                DiffLine::Context => (theme.plain, None),
            };
            let code = self.highlighted(own.unwrap_or_else(|| Rich::new(code, style)));
            rows.extend(code.hang(&Rich::new(sign, style), room));
        }
        self.within_margin(rows)
    }

    /// Below a diff it is dim, so as not to pass for more of the file.
    pub(super) fn output(&self, call: &ToolCall, piece: &str, width: usize) -> Vec<TextRow> {
        let style = match call.diff {
            Some(_) if !call.status.has_failed() => self.theme.dim,
            _ => self.theme.plain,
        };
        let output = Rich::new(&text::uncoloured(piece), style);
        self.within_margin(self.highlighted(output).wrap(width.saturating_sub(MARGIN_WIDTH)))
    }

    pub(super) fn sub_agent(&self, sub_agent: &SubAgent, width: usize) -> Vec<TextRow> {
        let (theme, transcript) = (&self.theme, &sub_agent.transcript);
        let line = Rich::new("→ ", theme.dim).and("sub-agent ", theme.accent);
        let request = transcript.messages.first().map_or(sub_agent.id.as_str(), |it| &it.text);
        let about = format!("{} · {}", outline::length(transcript), text::excerpt(request, width));
        let room = width.saturating_sub(line.width());
        vec![line.and(&text::excerpt(&about, room), theme.dim).first_row()]
    }

    pub fn within_folder<'a>(&self, path: &'a str) -> &'a str {
        let folder = self.folder.as_deref().and_then(|folder| folder.to_str());
        match folder.and_then(|folder| path.strip_prefix(folder)) {
            Some("") => ".",
            rest => rest.and_then(|rest| rest.strip_prefix('/')).unwrap_or(path),
        }
    }

    fn within_margin(&self, mut rows: Vec<TextRow>) -> Vec<TextRow> {
        let margin = Rich::new(MARGIN, self.theme.dim);
        TextRow::indent(&mut rows, &margin, &margin);
        rows
    }
}
