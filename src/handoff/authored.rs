//! A router that an agent wrote: checked against the transcript and the disk, and labelled.

use std::path::Path;

use super::markdown::inline;
use super::router::{Router, Section};
use super::{Export, Folder, Handoff, files, prompt, secrets};
use crate::session::{Author, Environment, Error, Result, format, text};

const LONGEST: usize = 40_000;
const FAULTS_SHOWN: usize = 12;

pub struct Authored<'a> {
    /// From the first heading on: the title and the label are ours to write.
    body: &'a str,
    author: &'a Author,
}

impl<'a> Authored<'a> {
    pub fn check(router: &'a str, author: &'a Author, export: &Export<'_>) -> Result<Self> {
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
        Err(Error::refused(format!(
            "nothing was written, as the router has {count}: {}",
            faults.join("; ")
        ))
        .hint("mend it and call again, or leave it out to have one extracted"))
    }

    /// Adds the router and the prompt to a handoff that has its transcript.
    pub fn complete(
        &self,
        handoff: &mut Handoff,
        export: &Export<'_>,
        environment: &Environment,
    ) -> Result<()> {
        let missing = || Error::failed("the transcript was not written");
        let transcript = handoff.transcript.as_deref().ok_or_else(missing)?;
        let source = format!("`{}`", text::one_line(&transcript.to_string_lossy()));
        let extracted = Router::extract(export, &source, LONGEST, environment);
        let page = format!(
            "# Router: {}\n\n- Session: {}\n- Transcript: {}\n\
             - Written by the agent {}, from messages 1-{}. [#n] cites message n. Its sections, \
             paths and citation numbers were checked; its claims were not.\n\n{}\n",
            inline(&extracted.title),
            inline(&extracted.reference),
            inline(&source),
            inline(&self.author.to_string()),
            extracted.last,
            text::inert(self.body.trim_end()),
        );
        let folder = Folder::durable(transcript.parent().ok_or_else(missing)?)?;
        let mut draft = folder.draft()?;
        draft.write(&page)?;
        let router = draft.name(&files::stem(export.session), "router.md")?;
        let reading = [(&*router, "the router"), (transcript, "the transcript, which it cites")];
        let workspace = export.session.cwd.as_deref().filter(|folder| folder.is_absolute());
        handoff.prompt = Some(prompt::render(&extracted, workspace, &reading));
        handoff.router = Some(router);
        Ok(())
    }
}

fn missing_sections(body: &str) -> Vec<String> {
    let fault = |section: Section| {
        let heading = format!("## {}", section.heading());
        let mut lines = body.lines().map(str::trim).filter(|line| !line.is_empty());
        if !lines.any(|line| line.eq_ignore_ascii_case(&heading)) {
            return Some(format!("`{heading}` is missing"));
        }
        let under: Vec<_> = lines.take_while(|line| !line.starts_with("## ")).collect();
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
    let numbered = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let is_entry = ["- ", "* ", "+ "].iter().any(|bullet| line.starts_with(bullet))
        || numbered.starts_with(". ");
    if is_entry && cited.peek().is_none() {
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
