//! The last run of each test, and the failures that no later run has answered.

use super::evidence::Evidence;
use super::quoting::brief;
use super::{Entry, Section, Weight};
use crate::session::{CallStatus, Fact, Verdict};

/// Of the runs that are not open, only the last few say how things stand.
const SHOWN: usize = 4;
/// No earlier runs are compared.
const COMPARED: usize = 200;
/// Flags that change what a run prints, and not what it runs.
const DISPLAY_FLAGS: [&str; 10] =
    ["-v", "-vv", "-q", "-s", "-x", "-xvs", "--verbose", "--quiet", "--nocapture", "--"];

struct Run<'a> {
    command: &'a str,
    summary: Option<&'a str>,
    verdict: Verdict,
    evidence: &'a Evidence<'a>,
    /// How many changes to files came after it.
    changes_since: usize,
    /// It has taken the place of an earlier run that had a result.
    replaces: bool,
}

pub fn entries(evidence: &[Evidence<'_>]) -> Vec<Entry> {
    let standing = standing(evidence);
    let mut found = Vec::new();
    for (at, run) in standing.iter().enumerate() {
        // A wide run is often mended by passing the one test that failed in it, or by starting the
        // runner in another way. That leaves the failure unproven.
        let may_be_mended = standing[..at].iter().any(|later| {
            later.verdict == Verdict::Passed
                && (later.changes_since < run.changes_since || later.program() != run.program())
        });
        let is_shown = match run.verdict {
            Verdict::Failed => true,
            Verdict::Passed => {
                let newest = standing.iter().find(|it| it.verdict != Verdict::Unknown);
                newest.is_some_and(|newest| newest.changes_since == run.changes_since)
            }
            Verdict::Unknown => run.replaces || at == 0,
        };
        if run.verdict == Verdict::Failed && !may_be_mended {
            found.push(run.entry(Section::Open, "Failed when last run"));
        } else if is_shown && at < SHOWN {
            found.push(run.entry(Section::Checkpoints, "Tests"));
        }
    }
    found.reverse();
    found
}

/// The runs that no later one covers, newest first.
fn standing<'a>(evidence: &'a [Evidence<'a>]) -> Vec<Run<'a>> {
    let (mut standing, mut changes_since) = (Vec::<Run<'a>>::new(), 0);
    for evidence in evidence.iter().rev() {
        changes_since += usize::from(matches!(evidence.fact, Fact::Changed(_)));
        let Fact::Tests { command, summary, verdict } = evidence.fact else { continue };
        if standing.len() == COMPARED {
            break;
        }
        match standing.iter_mut().find(|later| covers(later.command, command)) {
            Some(later) => later.replaces |= summary.is_some(),
            None => standing.push(Run {
                command,
                summary: summary.as_deref(),
                verdict: *verdict,
                evidence,
                changes_since,
                replaces: false,
            }),
        }
    }
    standing
}

impl Run<'_> {
    fn program(&self) -> Option<&str> {
        self.command.split_whitespace().next()
    }

    fn entry(&self, section: Section, label: &str) -> Entry {
        let result = match (self.summary, self.evidence.call.status == CallStatus::Failed) {
            (Some(summary), true) if self.verdict == Verdict::Passed => {
                brief(summary, 160) + ", but the command failed"
            }
            (Some(summary), _) => brief(summary, 160),
            (None, true) => "the command failed, with no summary".into(),
            (None, false) => "ran, with no summary in its output".into(),
        };
        let since = if self.changes_since > 0 { " (files changed since)" } else { "" };
        let text = format!("{label}: `{}`: {result}{since}", brief(self.command, 160));
        Entry::new(section, text, self.evidence.number, Weight::High)
    }
}

/// Whether the later command runs all that the earlier did: each of its words is one of the
/// earlier's, or a wider form of one.
fn covers(later: &str, earlier: &str) -> bool {
    let earlier = selectors(earlier);
    selectors(later).iter().all(|wide| earlier.iter().any(|narrow| includes(wide, narrow)))
}

fn selectors(command: &str) -> Vec<&str> {
    let is_noise = |word: &&str| {
        DISPLAY_FLAGS.contains(word)
            || ["--tb", "-count", "2>"].iter().any(|it| word.starts_with(it))
    };
    let words = command.split_whitespace().filter(|word| !is_noise(word));
    words.map(|word| word.trim_matches(['"', '\'']).trim_start_matches("./")).collect()
}

/// `tests` includes `tests/a.py::b`, and one file may be named from different folders.
fn includes(wide: &str, narrow: &str) -> bool {
    let wide = wide.trim_end_matches("...").trim_end_matches('/');
    let file = narrow.split("::").next().unwrap_or(narrow).trim_end_matches('/');
    let is_below = |rest: &str| rest.is_empty() || rest.starts_with('/') || rest.starts_with("::");
    let ends_in =
        |long: &str, short: &str| long.strip_suffix(short).is_some_and(|it| it.ends_with('/'));
    ["", "."].contains(&wide)
        || narrow.strip_prefix(wide).is_some_and(is_below)
        || ends_in(wide, file)
        || ends_in(file, wide)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_covers_those_that_it_includes() {
        for (later, earlier) in [
            ("pytest", "pytest -k cone tests/a.py"),
            ("pytest tests/ -q", "pytest tests/a.py::b -v"),
            ("pytest /app/tests/a.py", "pytest tests/a.py"),
            ("go test ./...", "go test ./kiln -run TestFire"),
        ] {
            assert!(covers(later, earlier), "{later}");
        }
        for (later, earlier) in [
            ("pytest tests/a.py", "pytest"),
            ("pytest tests/a.py::b", "pytest tests/a.py"),
            ("pytest tests/a", "pytest tests/ab"),
            ("npm run test", "npm run test:e2e"),
            ("cargo test", "pytest"),
        ] {
            assert!(!covers(later, earlier), "{later}");
        }
    }
}
