//! What a shell command does, as far as its words show.

const RUNNERS: [&str; 12] = [
    "pytest", "jest", "vitest", "mocha", "rspec", "phpunit", "ctest", "tox", "nox", "unittest",
    "nextest", "bats",
];
/// Programs whose `test` subcommand or task runs tests.
const BUILDERS: [&str; 18] = [
    "cargo",
    "go",
    "npm",
    "pnpm",
    "yarn",
    "bun",
    "deno",
    "make",
    "just",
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
const WRAPPERS: [&str; 15] = [
    "bash", "sh", "zsh", "env", "sudo", "time", "timeout", "npx", "uv", "poetry", "bundle", "run",
    "exec", "python", "python3",
];

#[derive(Debug, Default, PartialEq)]
pub struct Effects {
    pub written: Vec<String>,
    pub commits: bool,
    /// The part that runs tests.
    pub tests: Option<String>,
}

pub fn effects(command: &str) -> Effects {
    let mut effects = Effects::default();
    let mut folder = String::new();
    for step in steps(command) {
        let words =
            shlex::split(step).unwrap_or_else(|| step.split_whitespace().map(Into::into).collect());
        let is_preamble = |word: &&str| {
            WRAPPERS.contains(&program(word))
                || word.starts_with('-')
                || word.contains('=')
                || word.parse::<u32>().is_ok()
        };
        let words: Vec<_> = words.iter().map(String::as_str).skip_while(is_preamble).collect();
        let Some((&first, rest)) = words.split_first() else { continue };
        let within = |path: &str| match path.starts_with(['/', '~', '$']) {
            true => path.to_owned(),
            false => format!("{folder}{path}"),
        };
        let is_test = |word: &&str| word.starts_with("test") || word.ends_with(":test");
        match program(first) {
            "cd" => folder = rest.first().map(|to| within(to) + "/").unwrap_or_default(),
            name => {
                effects.commits |= name == "git" && rest.contains(&"commit");
                if RUNNERS.contains(&name)
                    || (BUILDERS.contains(&name) && rest.iter().take(3).any(is_test))
                    || (name == "cargo" && rest.first() == Some(&"nextest"))
                {
                    effects.tests = Some(step.trim_end_matches("2>&1").trim().into());
                }
                let redirected = words.windows(2).filter(|pair| [">", ">>"].contains(&pair[0]));
                let teed = rest.iter().take_while(|word| !word.starts_with(['<', '>']));
                let targets = redirected.map(|pair| &pair[1]).chain(teed.filter(|_| name == "tee"));
                let is_file = |path: &&&str| {
                    !path.starts_with("/dev/")
                        && !path.starts_with(['-', '&'])
                        && !path.contains(['$', '*'])
                };
                effects.written.extend(targets.filter(is_file).map(|path| within(path)));
            }
        }
    }
    effects
}

fn program(word: &str) -> &str {
    word.rsplit('/').next().unwrap_or(word)
}

/// The simple commands, less the bodies of here-documents.
fn steps(command: &str) -> Vec<&str> {
    let (mut steps, mut start, mut quote) = (Vec::new(), 0, None);
    for (at, c) in command.char_indices() {
        let is_break = "|;\n".contains(c) || (c == '&' && !command[..at].ends_with('>'));
        match quote {
            _ if at < start => {}
            Some(open) => quote = (c != open).then_some(open),
            None if c == '"' || c == '\'' => quote = Some(c),
            None if is_break => {
                let step = command[start..at].trim();
                steps.push(step);
                start = at + 1;
                if let Some((_, rest)) = step.split_once("<<") {
                    let mut words = rest.split(|c: char| !c.is_alphanumeric() && c != '_');
                    let end = format!("\n{}", words.find(|word| !word.is_empty()).unwrap_or(""));
                    start =
                        command[at..].find(&end).map_or(command.len(), |to| at + to + end.len());
                }
            }
            None => {}
        }
    }
    steps.push(command[start..].trim());
    steps
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn only_what_a_command_runs_counts() {
        let script = "cd docs && cat > a.md <<'EOF'\ngit commit\nx > y\nEOF\nuv run pytest -q 2>&1 | tee log";
        let written = vec!["docs/a.md".into(), "docs/log".into()];
        let tests = Some("uv run pytest -q".into());
        assert_eq!(effects(script), Effects { written, commits: false, tests });
        assert_eq!(effects("grep 'git commit; pytest' a > /dev/null"), Effects::default());
        assert!(effects("bash -lc git add . && git commit -m 'a > b'").commits);
    }

    proptest! {
        #[test]
        fn any_command_is_read(command in "(<<|EOF|tee |cd |[\n'\"&|;> 定]|\\PC){0,20}") {
            prop_assert!(effects(&command).written.iter().all(|path| !path.starts_with("/dev/")));
        }
    }
}
