//! The tests that a shell command ran, and the runner's own word on them.

use super::shell::{self, Step};
use crate::session::Fact;

const RUNNERS: [&str; 12] = [
    "pytest", "jest", "vitest", "mocha", "rspec", "phpunit", "ctest", "tox", "nox", "unittest",
    "nextest", "bats",
];
/// Programs whose `test` subcommand or task runs tests.
const BUILDERS: [&str; 19] = [
    "cargo",
    "go",
    "npm",
    "pnpm",
    "yarn",
    "bun",
    "deno",
    "make",
    "just",
    "mise",
    "mvn",
    "gradle",
    "gradlew",
    "dotnet",
    "swift",
    "mix",
    "flutter",
    "playwright",
    "manage.py",
];

pub fn fact(command: &str, output: &str) -> Option<Fact> {
    let step = shell::steps(command).into_iter().rfind(runs_tests)?;
    let command = step.text.trim_end_matches("2>&1").trim().into();
    Some(Fact::Tests { command, summary: summary(output).map(Into::into) })
}

fn runs_tests(step: &Step) -> bool {
    let Some((program, rest)) = step.words.split_first() else { return false };
    let is_test = |it: &String| it.starts_with("test") || it.ends_with(":test") || it == "nextest";
    RUNNERS.contains(&&**program)
        || (BUILDERS.contains(&&**program) && rest.iter().take(3).any(is_test))
}

/// The line in which a test run sums up. Of several, the last that reports a failure wins.
fn summary(output: &str) -> Option<&str> {
    let lines = output.lines().rev().take(400).map(|line| line.trim_matches(['=', ' ', '\t']));
    let summaries = lines.filter_map(|line| {
        let lower = line.to_lowercase();
        let words: Vec<_> =
            lower.split(|c: char| !c.is_alphanumeric()).filter(|w| !w.is_empty()).collect();
        let count = |names: &[&str]| -> Option<u32> {
            let at = words.iter().rposition(|word| names.contains(word))?;
            let beside = if lower.contains(&format!("{}: ", words[at])) {
                at + 1
            } else {
                at.checked_sub(1)?
            };
            let number = |at: usize| words.get(at)?.parse().ok();
            number(beside).or_else(|| number(beside.checked_sub(1)?))
        };
        let (passed, failed) =
            (count(&["passed", "passing"]), count(&["failed", "failing", "failures"]));
        let is_bare = ["OK", "PASS", "FAIL"].contains(&line)
            || ["ok  ", "FAIL\t", "FAILED (", "BUILD "].iter().any(|start| line.starts_with(start));
        let has_failed = failed.is_some_and(|n| n > 0) || (is_bare && line.contains("FAIL"));
        (is_bare || passed.or(failed).is_some()).then_some(((has_failed, passed), line))
    });
    summaries.min_by_key(|&(rank, _)| std::cmp::Reverse(rank)).map(|(_, line)| line)
}
