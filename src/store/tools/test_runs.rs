//! The tests that a shell command ran, and the runner's own word on them.

use super::shell::{self, Step};
use crate::session::{Fact, Verdict, format, text};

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
    let output = text::uncoloured(output);
    let line = summary(&output).map(|(verdict, line)| (verdict, line.to_owned()));
    // One command may run several runners, and a failure of any is the result.
    let found = [go_packages(&output), line].into_iter().flatten();
    let (verdict, summary) = found.min_by_key(|(verdict, _)| *verdict != Verdict::Failed).unzip();
    Some(Fact::Tests { command, summary, verdict: verdict.unwrap_or(Verdict::Unknown) })
}

/// `go test` prints a line for each package, and no total.
fn go_packages(output: &str) -> Option<(Verdict, String)> {
    let packages = |mark: &'static str| {
        let lines = output.lines().filter_map(move |line| line.trim_start().strip_prefix(mark));
        lines.filter_map(|rest| rest.split_whitespace().next())
    };
    let failed: Vec<_> = packages("FAIL\t").collect();
    let passed = packages("ok  \t").count();
    let ok = format!("{} ok", format::count(passed, "package"));
    match (failed.len(), passed) {
        (0, 0 | 1) => None,
        (0, _) => Some((Verdict::Passed, format!("{ok} in the output"))),
        _ => Some((Verdict::Failed, format!("FAIL {}; {ok}", failed.join(", ")))),
    }
}

fn runs_tests(step: &Step) -> bool {
    let Some((program, rest)) = step.words.split_first() else { return false };
    let is_test = |it: &String| it.starts_with("test") || it.ends_with(":test") || it == "nextest";
    RUNNERS.contains(&&**program)
        || (BUILDERS.contains(&&**program) && rest.iter().take(3).any(is_test))
}

/// The line in which a test run sums up. Of several, the last that reports a failure wins.
fn summary(output: &str) -> Option<(Verdict, &str)> {
    // Cargo sums up each target, so its failure may be far from the end.
    let is_candidate =
        |&(back, line): &(usize, &str)| back < 400 || line.starts_with("test result:");
    let lines = output.lines().rev().enumerate().filter(is_candidate);
    let lines = lines.map(|(_, line)| line.trim_matches(['=', ' ', '\t']));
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
        let errors = passed.and(count(&["error", "errors"]));
        let has_failed = failed.max(errors) > Some(0) || (is_bare && line.contains("FAIL"));
        (is_bare || passed.or(failed).is_some()).then_some(((has_failed, passed), line))
    });
    let ((has_failed, _), line) = summaries.min_by_key(|&(rank, _)| std::cmp::Reverse(rank))?;
    Some((if has_failed { Verdict::Failed } else { Verdict::Passed }, line))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn result(command: &str, output: &str) -> (Verdict, String) {
        match fact(command, output) {
            Some(Fact::Tests { summary, verdict, .. }) => (verdict, summary.unwrap_or_default()),
            other => panic!("{other:?}"),
        }
    }

    #[test]
    fn no_package_or_target_hides_the_failure_of_another() {
        let later = "ok  \tkiln/glaze\t0.1s\n".repeat(500);
        let output = format!("FAIL\tkiln/fire [build failed]\n{later}FAIL\n");
        let failed = (Verdict::Failed, "FAIL kiln/fire; 500 packages ok".into());
        assert_eq!(result("go test ./...", &output), failed);
        let passed = (Verdict::Passed, "500 packages ok in the output".into());
        assert_eq!(result("make test", &later), passed);

        let first = "test result: FAILED. 1 passed; 1 failed";
        let output = format!("{first}\n{}test result: ok. 9 passed; 0 failed", "x\n".repeat(500));
        assert_eq!(result("cargo test", &output), (Verdict::Failed, first.into()));
        assert_eq!(result("pytest", "== 3 passed, 1 error in 1s ==").0, Verdict::Failed);
        assert_eq!(result("pytest --markers", "slow").0, Verdict::Unknown);
    }
}
