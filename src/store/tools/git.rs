//! The git commits that a shell command made. Asking for one is not enough: hooks refuse them.

use super::shell::{self, Step};
use crate::session::{CallStatus, GitCommit};

const COMMITTING: [&str; 3] = ["commit", "cherry-pick", "revert"];

/// A quick test, which saves reading most commands' output.
pub fn may_commit(command: &str) -> bool {
    command.contains("git") && COMMITTING.iter().any(|verb| command.contains(verb))
}

pub fn commits(command: &str, status: CallStatus, output: &str) -> Vec<GitCommit> {
    let mut steps = if may_commit(command) { shell::steps(command) } else { Vec::new() };
    steps.retain(is_committing);
    if steps.is_empty() {
        return Vec::new();
    }
    // A later step may have failed, and the commit stands all the same.
    let announced: Vec<_> = output.lines().filter_map(announcement).collect();
    if !announced.is_empty() {
        return announced;
    }
    let unannounced = |step: &Step| {
        let subject = subject(step, command)?;
        let logged = |line: &str| {
            let (hash, rest) = line.trim().split_once(' ')?;
            (is_hash(hash) && rest.ends_with(&subject)).then(|| hash.to_owned())
        };
        let hash =
            output.lines().find_map(logged).filter(|_| !output.contains("nothing to commit"));
        let is_quiet = step.words.iter().any(|word| word == "--quiet" || has_flag(word, 'q'));
        let has_succeeded = is_quiet && step.is_required && status == CallStatus::Succeeded;
        (hash.is_some() || has_succeeded).then_some(GitCommit { hash, subject })
    };
    steps.iter().filter_map(unannounced).collect()
}

fn is_committing(step: &Step) -> bool {
    let mut words = step.words.iter().map(String::as_str);
    if words.next() != Some("git") || step.words.iter().any(|word| word == "--dry-run") {
        return false;
    }
    while let Some(word) = words.next() {
        match word {
            "-C" | "-c" | "--git-dir" | "--work-tree" => _ = words.next(),
            _ if word.starts_with('-') => {}
            verb => return COMMITTING.contains(&verb),
        }
    }
    false
}

/// From Git's "[main 4be91c2] Subject".
fn announcement(line: &str) -> Option<GitCommit> {
    let line = line.trim_start_matches("Output: ");
    let (place, subject) = line.strip_prefix('[')?.split_once("] ")?;
    let (_, hash) = place.rsplit_once(' ')?;
    is_hash(hash).then(|| GitCommit { hash: Some(hash.into()), subject: subject.trim().into() })
}

/// The first line of its `-m`, which may be in a here-document.
fn subject(step: &Step, command: &str) -> Option<String> {
    let flag = step.words.iter().position(|it| it == "--message" || has_flag(it, 'm'))?;
    let first = step.words.get(flag + 1)?.lines().next()?;
    let line = match first.contains("<<") {
        true => command.split_once(step.text.lines().next()?)?.1.lines().nth(1)?,
        false => first,
    };
    Some(line.trim().to_owned()).filter(|line| !line.is_empty())
}

/// Also among others, as in `-am`.
fn has_flag(word: &str, letter: char) -> bool {
    let letters = word.strip_prefix('-').unwrap_or_default();
    letters.contains(letter) && letters.chars().all(|c| c.is_ascii_alphabetic())
}

fn is_hash(word: &str) -> bool {
    (7..=64).contains(&word.len()) && word.chars().all(|c| c.is_ascii_hexdigit())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn made(command: &str, status: CallStatus, output: &str) -> Vec<String> {
        let shown = |it: GitCommit| format!("{} {}", it.hash.unwrap_or("?".into()), it.subject);
        commits(command, status, output).into_iter().map(shown).collect()
    }

    #[test]
    fn a_commit_is_found_anywhere_in_a_chain() {
        let chain = "(cd a && git add . && git -C b commit -m \"$(cat <<'EOF'\nDon't \"x\"\nEOF\n)\") && git push";
        let output = "[main (root-commit) 4be91c2] Don't \"x\"\n ! [rejected] main";
        assert_eq!(made(chain, CallStatus::Failed, output), ["4be91c2 Don't \"x\""]);
        let quiet = "git commit -qm \"$(cat <<'EOF'\nMend it\n\nWhy\nEOF\n)\" && git log --oneline";
        let log = "4be91c2 Mend it\n1234567 Older";
        assert_eq!(made(quiet, CallStatus::Succeeded, log), ["4be91c2 Mend it"]);
        assert_eq!(made("git commit -q -m Mend && ls", CallStatus::Succeeded, ""), ["? Mend"]);
    }

    #[test]
    fn what_was_only_asked_for_or_quoted_is_none() {
        let none = Vec::<String>::new();
        assert_eq!(made("git commit -q -m Mend || true", CallStatus::Succeeded, ""), none);
        assert_eq!(made("git commit -m Mend", CallStatus::Failed, "hook failed"), none);
        let quoting = "git log --grep commit; echo 'git commit'";
        assert_eq!(made(quoting, CallStatus::Succeeded, "[main 4be91c2] Old"), none);
    }
}
