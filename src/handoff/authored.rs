//! A router that an agent wrote: checked against the transcript and the disk, and labelled.

use std::path::Path;

use super::markdown::inline;
use super::router::Section;
use super::{Export, Folder, Handoff, export, files};
use crate::session::{Author, Error, Result, format, restart, secrets, text};

const LONGEST: usize = 40_000;
const FAULTS_SHOWN: usize = 12;
/// How many entries of a section the prompt repeats, and how much of each, in columns.
const ENTRIES_IN_PROMPT: usize = 5;
const ENTRY_COLUMNS: usize = 600;
const TASK_COLUMNS: usize = 280;

pub struct Authored<'a> {
    /// From the first heading on: the title and the label are ours to write.
    body: &'a str,
    author: &'a Author,
}

impl<'a> Authored<'a> {
    /// The error counts and names the faults.
    pub fn check(router: &'a str, author: &'a Author, export: &Export<'_>) -> Result<Self, String> {
        let preamble = router.split_inclusive('\n').take_while(|line| !line.starts_with("## "));
        let (preamble, body) = router.split_at(preamble.map(str::len).sum());
        let mut faults = Vec::new();
        if router.len() > LONGEST {
            faults.push(format!(
                "it is over {}; point to the transcript instead",
                format::size(LONGEST as u64)
            ));
        } else {
            let last = export.messages.last().map_or(0, |numbered| numbered.number);
            faults.extend(missing_sections(body));
            // Nothing is quoted from a router that has a credential in it.
            let credentials = secrets::find(router);
            let line_at = |at: usize| router[..at].matches('\n').count() + 1;
            faults.extend(
                credentials
                    .iter()
                    .map(|found| format!("line {} has a credential", line_at(found.start))),
            );
            for (number, line) in (1..).zip(router.lines()).filter(|_| credentials.is_empty()) {
                let is_preamble = number <= preamble.lines().count();
                let mut found = [bad_citations(line, last), bad_paths(line)].concat();
                if is_preamble && !line.trim().is_empty() && !line.starts_with("# ") {
                    found = vec!["is under no heading".into()];
                }
                faults.extend(found.iter().map(|fault| format!("line {number} {fault}")));
            }
        }
        if faults.is_empty() {
            return Ok(Self { body, author });
        }
        let count = format::count(faults.len(), "fault");
        faults.truncate(FAULTS_SHOWN);
        Err(format!("{count}: {}", faults.join("; ")))
    }

    pub fn cites_anything(&self) -> bool {
        self.body.contains("[#")
    }

    /// Adds the router and the prompt to a handoff that has its transcript.
    pub fn complete(&self, handoff: &mut Handoff, export: &Export<'_>) -> Result<()> {
        let missing = || Error::failed("the transcript was not written");
        let transcript = handoff.transcript.as_deref().ok_or_else(missing)?;
        let page = format!(
            "# Router: {}\n\n- Session: {}\n- Transcript: {}\n\
             - Written by the agent {}, from messages 1-{}. [#n] cites message n. Its sections, \
             paths and citation numbers were checked; its claims were not.\n\n{}\n",
            inline(&secrets::mask(&export.title).0),
            inline(&text::one_line(&export.session.key.to_string())),
            inline(&format!("`{}`", text::one_line(&transcript.to_string_lossy()))),
            inline(&self.author.to_string()),
            export.messages.last().map_or(0, |numbered| numbered.number),
            text::inert(self.body.trim_end()),
        );
        let folder = Folder::durable(transcript.parent().ok_or_else(missing)?)?;
        let mut draft = folder.draft()?;
        draft.write(&page)?;
        let router = draft.name(&files::stem(export.session), "router.md")?;
        handoff.prompt = Some(self.prompt(export, &router, transcript));
        handoff.router = Some(router);
        Ok(())
    }

    /// Its entries come from this router, so that the two cannot disagree.
    fn prompt(&self, export: &Export<'_>, router: &Path, transcript: &Path) -> String {
        let shown = |path: &Path| text::inert(&path.to_string_lossy()).into_owned();
        let reference = text::one_line(&export.session.key.to_string());
        let mut prompt = format!(
            "{} The lists below are from a router that the agent {} wrote; [#n] is message n of \
             the transcript.\n\n",
            restart::opening(&secrets::mask(&export.title).0, &reference),
            text::one_line(&self.author.to_string()),
        );
        if let Some(folder) = export.session.cwd.as_deref().filter(|folder| folder.is_absolute()) {
            let state = if folder.is_dir() { "" } else { " (no such folder now)" };
            prompt += &format!("Workspace: {}{state}\n", shown(folder));
        }
        if let Some((number, task)) = export::opening(export.transcript) {
            prompt += &format!("Task: {} [#{number}]\n", text::excerpt(&task, TASK_COLUMNS));
        }
        for section in [Section::Progress, Section::Open, Section::Rules] {
            let lines = lines_under(self.body, section).unwrap_or_default();
            let entries: Vec<_> = lines.into_iter().filter(|line| line.contains("[#")).collect();
            let heading = section.heading();
            match entries.len() {
                0 => {}
                1..=ENTRIES_IN_PROMPT => prompt += &format!("\n{heading}:\n"),
                all => {
                    prompt += &format!("\n{heading} (the first {ENTRIES_IN_PROMPT} of {all}):\n")
                }
            }
            for entry in entries.into_iter().take(ENTRIES_IN_PROMPT) {
                let entry = without_bullet(entry).unwrap_or(entry);
                prompt += &format!("- {}\n", text::excerpt(entry, ENTRY_COLUMNS));
            }
        }
        format!(
            "{}\n\nRead first:\n- {} (the router)\n- {} (the transcript, which it cites)",
            prompt.trim_end(),
            shown(router),
            shown(transcript)
        )
    }
}

/// A section's lines that are not blank. `None` if it is missing.
fn lines_under(body: &str, section: Section) -> Option<Vec<&str>> {
    let heading = format!("## {}", section.heading());
    let mut lines = body.lines().map(str::trim).filter(|line| !line.is_empty());
    lines.find(|line| line.eq_ignore_ascii_case(&heading))?;
    Some(lines.take_while(|line| !line.starts_with("## ")).collect())
}

/// `None` unless the line is an item of a list.
fn without_bullet(line: &str) -> Option<&str> {
    let numbered = || line.trim_start_matches(|c: char| c.is_ascii_digit()).strip_prefix(". ");
    ["- ", "* ", "+ "].iter().find_map(|bullet| line.strip_prefix(bullet)).or_else(numbered)
}

fn missing_sections(body: &str) -> Vec<String> {
    let fault = |section: Section| {
        let heading = format!("## {}", section.heading());
        let Some(under) = lines_under(body, section) else {
            return Some(format!("`{heading}` is missing"));
        };
        match under[..] {
            [line] if line.starts_with("Nothing") => None,
            _ if under.iter().any(|line| line.contains("[#")) => None,
            _ => Some(format!("`{heading}` needs cited entries, or \"Nothing found.\"")),
        }
    };
    Section::ALL.into_iter().filter_map(fault).collect()
}

fn bad_citations(line: &str, last: usize) -> Vec<String> {
    let cited = line.split("[#").skip(1).map(|rest| rest.split(']').next().unwrap_or_default());
    let mut cited = cited.peekable();
    if without_bullet(line).is_some() && cited.peek().is_none() {
        return vec!["cites no message; end it like [#12]".into()];
    }
    let is_message =
        |number: &&str| number.parse().is_ok_and(|number| (1..=last).contains(&number));
    let fault =
        |number| format!("cites [#{}], which is not one of 1 to {last}", text::excerpt(number, 20));
    cited.filter(|number| !is_message(number)).map(fault).collect()
}

fn bad_paths(line: &str) -> Vec<String> {
    let mut words = Vec::new();
    for (at, part) in line.split('`').enumerate() {
        // In backticks, a path may have spaces in it.
        if at % 2 == 1 && part.starts_with('/') && Path::new(part).exists() {
            continue;
        }
        let marks = |c: char| c.is_whitespace() || "()[]<>\"',;，。；（）".contains(c);
        let is_command = at % 2 == 1 && part.contains(' ');
        words.extend(part.split(marks).map(|word| (word.trim_end_matches(['.', ':']), is_command)));
    }
    let fault = |(word, is_command): (&str, bool)| {
        // A line number may follow the name.
        let name = word.split(':').next().unwrap_or_default();
        let (path, shown) = (Path::new(name), text::quoted(word));
        let has_extension = path.extension().and_then(|it| it.to_str()).is_some_and(|extension| {
            extension.len() <= 5 && extension.starts_with(|c: char| c.is_ascii_alphabetic())
        });
        if name.starts_with('/') {
            // `/api/users` is a route, not a file.
            let top = path.ancestors().filter(|above| above.parent().is_some()).last();
            let is_file = has_extension || top.is_some_and(Path::exists);
            return (is_file && !path.exists())
                .then(|| format!("names {shown}, which does not exist"));
        }
        let is_relative = ["./", "../"].iter().any(|start| name.starts_with(start))
            || name.split_once('/').is_some_and(|(top, _)| has_extension && !top.contains('.'));
        let is_home = ["~/", "$HOME/"].iter().any(|start| name.starts_with(start));
        (is_home || (is_relative && !is_command))
            .then(|| format!("names {shown}, which is not an absolute path"))
    };
    words.into_iter().filter_map(fault).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_only_looks_like_a_path_passes() {
        let line =
            "- `GET /api/users` and/or 3/4.5, https://a.example/b.html, `pytest tests/a.py`, /";
        assert_eq!(bad_paths(line), [""; 0]);
    }

    #[test]
    fn a_path_must_be_absolute_and_there() {
        for line in
            ["see src/a.rs:12", "`~/notes`", "(./run)", "`/no/such/file.md`", "/usr/no-such."]
        {
            assert_eq!(bad_paths(line).len(), 1, "{line}");
        }
    }
}
