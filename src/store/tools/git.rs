//! The git commits that a shell command made, and the branch that it left checked out. Asking is
//! not enough: hooks refuse commits.

use super::shell::{self, Step};
use crate::session::{CallStatus, Fact, GitCommit};

const COMMITTING: [&str; 3] = ["commit", "cherry-pick", "revert"];

/// A quick test, which saves reading most commands' output.
pub fn may_commit(command: &str) -> bool {
    command.contains("git") && COMMITTING.iter().any(|verb| command.contains(verb))
}

pub fn commits(command: &str, status: CallStatus, output: &str) -> Vec<GitCommit> {
    let steps = if may_commit(command) { shell::steps(command) } else { Vec::new() };
    let committing = (0..steps.len()).filter(|&at| is_committing(&steps[at]));
    // A later step may have failed, and the commit stands all the same.
    let announced: Vec<_> = output.lines().filter_map(announcement).collect();
    let Some(last) = committing.clone().next_back() else { return Vec::new() };
    if !announced.is_empty() {
        return announced;
    }
    let log: Vec<_> = output.lines().filter_map(log_line).collect();
    let unannounced = |at: usize| {
        let (step, subject) = (&steps[at], subject(&steps[at], command));
        let is_quiet = step.words.iter().any(|word| word == "--quiet" || flags(word).contains('q'));
        let has_succeeded = is_quiet && step.is_required && status == CallStatus::Succeeded;
        // Only as many of the log's lines are new as commits were asked for.
        let mut newest = log.iter().take(committing.clone().count());
        let logged = match &subject {
            _ if output.contains("nothing to commit") => None,
            Some(subject) => newest.find(|logged| logged.subject == *subject),
            None => newest.next().filter(|_| has_succeeded && at == last),
        };
        let unlogged = || GitCommit { hash: None, subject: subject.unwrap_or_default() };
        logged.cloned().or_else(|| has_succeeded.then(unlogged))
    };
    committing.clone().filter_map(unannounced).collect()
}

/// From Git's own words, also when a script ran it. `folder` is where the command started.
pub fn branch(command: &str, folder: &str, output: &str) -> Option<Fact> {
    let named = |line: &str| {
        let line = line.trim_start_matches("Output: ");
        let switched = ["Switched to a new branch '", "Switched to branch '"]
            .iter()
            .find_map(|start| line.strip_prefix(start)?.strip_suffix('\''));
        let name = switched.or_else(|| line.strip_prefix("On branch "))?;
        (!name.is_empty() && !name.contains(' ')).then(|| name.to_owned())
    };
    let name = output.lines().rev().find_map(named)?;
    let (mut folder, mut runs_git) = (folder.to_owned(), false);
    for Step { text, words, .. } in shell::steps(command) {
        match &Vec::from_iter(words.iter().map(String::as_str))[..] {
            ["cd" | "pushd", to, ..] => folder = shell::within(&folder, to),
            ["git", "-C", to, ..] => (folder, runs_git) = (shell::within(&folder, to), true),
            ["git" | "gh", ..] => runs_git = true,
            // A script is run by its path. `cat` and its like only show what Git once said.
            _ => runs_git |= text.split(' ').next().is_some_and(|it| it.contains('/')),
        }
    }
    runs_git.then_some(Fact::Branch { name, folder })
}

/// From "4be91c2 (HEAD -> main) Subject".
fn log_line(line: &str) -> Option<GitCommit> {
    let (hash, rest) = line.trim().split_once(' ')?;
    let decorated = rest.strip_prefix("(HEAD").and_then(|rest| rest.split_once(") "));
    let subject = decorated.map_or(rest, |(_, subject)| subject).into();
    is_hash(hash).then(|| GitCommit { hash: Some(hash.into()), subject })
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
    let message = step.words.iter().enumerate().find_map(|(at, word)| {
        let short = || flags(word).ends_with('m').then(|| &word[1 + flags(word).len()..]);
        let joined =
            word.strip_prefix("--message").map(|it| it.trim_start_matches('=')).or_else(short)?;
        if joined.is_empty() { step.words.get(at + 1).map(String::as_str) } else { Some(joined) }
    });
    let first = message?.lines().next()?;
    let line = match first.contains("<<") {
        true => command.split_once(step.text.lines().next()?)?.1.lines().nth(1)?,
        false => first,
    };
    Some(line.trim().to_owned()).filter(|line| !line.is_empty())
}

/// The letters of short flags, as in `-am`. What follows an `m` is its message.
fn flags(word: &str) -> &str {
    let letters = word.strip_prefix('-').filter(|it| !it.starts_with('-')).unwrap_or_default();
    &letters[..letters.find('m').map_or(letters.len(), |at| at + 1)]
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
        assert_eq!(made("git commit -qm'Mend it'", CallStatus::Succeeded, ""), ["? Mend it"]);
        let amended = "git commit -q --amend --no-edit && git log --oneline";
        assert_eq!(made(amended, CallStatus::Succeeded, log), ["4be91c2 Mend it"]);
        let nested = "bash -c 'cd a/b && git commit -m Mend'";
        assert_eq!(made(nested, CallStatus::Succeeded, "[x 4be91c2] Mend"), ["4be91c2 Mend"]);
    }

    #[test]
    fn what_was_only_asked_for_or_quoted_is_none() {
        let none = Vec::<String>::new();
        assert_eq!(made("git commit -q -m Mend || true", CallStatus::Succeeded, ""), none);
        assert_eq!(made("git commit -m Mend", CallStatus::Failed, "hook failed"), none);
        let refused = "git commit -m Mend | tail -1; git log --oneline";
        assert_eq!(made(refused, CallStatus::Succeeded, "4be91c2 Do Mend\n1234567 Mend"), none);
        let quoting = "git log --grep commit; echo 'git commit'";
        assert_eq!(made(quoting, CallStatus::Succeeded, "[main 4be91c2] Old"), none);
    }
}
