//! The steps of a shell command, as far as its words show. Nothing is expanded or run.

use std::borrow::Cow;

/// Words that may stand before the program that does the work.
const WRAPPERS: [&str; 21] = [
    "bash", "sh", "zsh", "env", "sudo", "time", "timeout", "npx", "uv", "poetry", "bundle", "run",
    "exec", "python", "python3", "command", "if", "then", "else", "do", "{",
];

/// One simple command.
pub struct Step {
    pub text: String,
    /// From its program on, which is given without its folder.
    pub words: Vec<String>,
    /// Whether the whole command can only succeed if this step does.
    pub is_required: bool,
}

pub fn steps(command: &str) -> Vec<Step> {
    let command = without_here_documents(command);
    let (mut steps, mut start, mut quote) = (Vec::<Step>::new(), 0, None);
    let mut characters = command.char_indices().chain([(command.len(), '\n')]);
    // Whether the last step was followed by anything but `&&`.
    let mut was_cut_off = false;
    while let Some((at, c)) = characters.next() {
        let (before, rest) = command.split_at(at);
        let is_redirection = c == '&' && (before.ends_with('>') || rest.starts_with("&>"));
        match (quote.filter(|_| !rest.is_empty()), c) {
            (None | Some('"'), '\\') if rest.len() > 1 => _ = characters.next(),
            (Some(open), _) => quote = (c != open).then_some(open),
            (None, '"' | '\'') => quote = Some(c),
            (None, '#') if before[start..].trim().is_empty() => {
                start = characters.find(|&(_, c)| c == '\n').map_or(at, |(end, _)| end);
            }
            (None, '|' | ';' | '\n' | '&' | '(' | ')') if !is_redirection => {
                let text = before[start..].trim();
                start = command.len().min(at + 1);
                if !text.is_empty() {
                    if std::mem::take(&mut was_cut_off) {
                        steps.iter_mut().for_each(|step| step.is_required = false);
                    }
                    steps.extend(simple_commands(text));
                    was_cut_off = !rest.starts_with("&&");
                }
            }
            (None, _) => {}
        }
    }
    steps
}

/// One, unless it hands a script to another shell.
fn simple_commands(text: &str) -> Vec<Step> {
    let split = || text.split_whitespace().map(Into::into).collect();
    let words: Vec<String> = shlex::split(text).unwrap_or_else(split);
    match &words[..] {
        [shell, flag, script] if shell.ends_with("sh") && ["-c", "-lc"].contains(&&**flag) => {
            steps(script)
        }
        _ => vec![Step { text: text.into(), words: from_program(words), is_required: true }],
    }
}

fn from_program(words: Vec<String>) -> Vec<String> {
    let program = |word: &str| word.rsplit('/').next().unwrap_or(word).to_owned();
    let is_preamble = |word: &String| {
        WRAPPERS.contains(&&*program(word))
            || word.starts_with('-')
            || word.contains('=')
            || word.parse::<u32>().is_ok()
    };
    let mut words = words.into_iter().skip_while(is_preamble);
    words.next().map(|first| program(&first)).into_iter().chain(words).collect()
}

/// The body of a here-document is data, whatever quotes and commands it holds.
fn without_here_documents(command: &str) -> Cow<'_, str> {
    if !command.contains("<<") {
        return command.into();
    }
    let (mut kept, mut lines) = (String::new(), command.lines());
    while let Some(line) = lines.next() {
        kept.extend([line, "\n"]);
        let Some((_, after)) = line.split_once("<<") else { continue };
        let mut names = after.split(|c: char| !c.is_alphanumeric() && c != '_');
        let Some(end) = names.find(|name| !name.is_empty()) else { continue };
        let mut beyond = lines.clone();
        if beyond.any(|line| line.trim() == end) {
            lines = beyond;
        }
    }
    kept.into()
}

pub fn applies_patch(command: &str) -> bool {
    command.contains("apply_patch")
        && steps(command)
            .iter()
            .any(|step| step.words.first().is_some_and(|it| it == "apply_patch"))
}

/// The files that its redirections and `tee` write to.
pub fn written_files(command: &str) -> Vec<String> {
    if !command.contains("> ") && !command.contains("tee ") {
        return Vec::new();
    }
    let (mut written, mut folder) = (Vec::new(), String::new());
    for Step { text, words, .. } in steps(command) {
        let Some((program, rest)) = words.split_first() else { continue };
        if program == "cd" {
            folder = rest.first().map(|to| within(&folder, to)).unwrap_or_default();
        }
        // In a test, or in quotes, `>` is no redirection.
        if program.starts_with('[') || text.contains("'>'") || text.contains("\">\"") {
            continue;
        }
        let redirected = words.windows(2).filter(|pair| [">", ">>"].contains(&&*pair[0]));
        let teed = rest.iter().take_while(|word| program == "tee" && !word.contains(['<', '>']));
        let targets = redirected.map(|pair| &pair[1]).chain(teed);
        let targets =
            targets.filter(|it| !it.starts_with(['-', '&'])).map(|it| within(&folder, it));
        written.extend(targets.filter(|it| !it.starts_with("/dev/") && !it.contains(['$', '*'])));
    }
    written
}

/// What it must have deleted if it succeeded.
pub fn removed_files(command: &str) -> Vec<String> {
    if !command.contains("rm ") {
        return Vec::new();
    }
    let (mut removed, mut folder) = (Vec::new(), String::new());
    for Step { words, is_required, .. } in steps(command) {
        let words: Vec<&str> = words.iter().map(String::as_str).collect();
        let keeps = words.iter().any(|word| ["--cached", "--dry-run", "-n", "-i"].contains(word));
        match &words[..] {
            ["cd", to, ..] => folder = within(&folder, to),
            ["rm", rest @ ..] | ["git", "rm", rest @ ..] if is_required && !keeps => {
                let named = rest.iter().take_while(|word| !word.contains(['<', '>']));
                let paths = named.filter(|word| !word.is_empty() && !word.starts_with('-'));
                removed.extend(paths.map(|path| within(&folder, path)));
            }
            _ => {}
        }
    }
    removed
}

/// A path that may start at `folder`.
pub fn within(folder: &str, path: &str) -> String {
    match folder.is_empty() || folder == "." || path.starts_with(['/', '~', '$']) {
        true => path.into(),
        false => format!("{}/{path}", folder.trim_end_matches('/')),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn only_what_a_command_runs_counts() {
        let script =
            "cd docs && cat > a.md <<'EOF'\ndon't\nx > y\nEOF\n# it's > z\nls 2>&1 | tee log";
        assert_eq!(written_files(script), ["docs/a.md", "docs/log"]);
        assert!(written_files("grep 'a > b' c > /dev/null; [[ 2 > 1 ]]").is_empty());
    }

    #[test]
    fn a_step_is_required_if_only_ands_follow_it() {
        let required = |command| Vec::from_iter(steps(command).iter().map(|it| it.is_required));
        assert_eq!(required("a; b &&\n c\n"), [false, true, true]);
        assert_eq!(required("a || true"), [false, true]);
    }

    proptest! {
        #[test]
        fn any_command_is_read(command in "(<<|EOF|tee |cd |[\n'\"&|;>#\\\\() 定]|\\PC){0,20}") {
            prop_assert!(written_files(&command).iter().all(|path| !path.starts_with("/dev/")));
        }
    }
}
