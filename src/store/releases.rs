//! Which release of an agent is installed, and which we have run. Only `doctor` asks.

use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process_group};

use super::files::read_json;
use super::resuming::locate;
use super::{Agent, Finding, hermes};
use crate::disk;
use crate::session::Environment;

const PATIENCE: Duration = Duration::from_secs(8);
const POLL: Duration = Duration::from_millis(10);

/// A newer release is no problem in itself, so this has no advice.
pub fn examine(agent: &Agent, environment: &Environment) -> Finding {
    let run = || agent.tested.iter().copied();
    let all = run().collect::<Vec<_>>().join(" and ");
    let text = match installed(agent, environment) {
        Ok(installed) => {
            let is_same_line = |run: &&str| numbers(run).first() == numbers(&installed).first();
            let run = run().find(is_same_line).or(run().next_back()).unwrap_or_default();
            let is_newer = numbers(&installed) > numbers(run);
            let remark = if is_newer { ", so this one is newer" } else { "" };
            format!("{installed} is installed; librarian was tested with {run}{remark}")
        }
        Err(why) => format!("{why}; librarian was tested with {all}"),
    };
    Finding { topic: agent.name, text, advice: None }
}

fn installed(agent: &Agent, environment: &Environment) -> Result<String, &'static str> {
    let argv = environment.command(agent.name);
    let program = argv.first().and_then(|program| locate(environment, &environment.cwd, program));
    let program = program.ok_or("not on your PATH")?;
    let on_file = match agent.name == hermes::AGENT.name {
        true => hermes::installed_version(environment),
        // Any other program, such as `npx`, has a version of its own.
        false => program.ends_with(agent.name).then(|| npm_version(&program)).flatten(),
    };
    if let Some(version) = on_file.as_deref().and_then(version_in) {
        return Ok(version);
    }
    let said = ask(&program, &argv[1..], environment).map_err(|cause| match cause.kind() {
        std::io::ErrorKind::TimedOut => "installed, but did not give its version in time",
        _ => "installed, but could not be asked for its version",
    })?;
    version_in(&said).ok_or("installed, but gave no version")
}

/// That of the npm package which holds the program. Gemini CLI takes seconds to say its own.
fn npm_version(program: &Path) -> Option<String> {
    let program = program.canonicalize().ok()?;
    let folders = program.ancestors().skip(1).take_while(|it| !it.ends_with("node_modules"));
    let is_installed = program.iter().any(|part| part == "node_modules");
    let read = |folder: &Path| read_json::<serde_json::Value>(&folder.join("package.json"));
    let manifest = folders.filter(|_| is_installed).filter_map(read).last()?;
    manifest["version"].as_str().map(Into::into)
}

/// Runs `--version` in an empty home, as some agents set theirs up whatever they are asked.
fn ask(program: &Path, arguments: &[String], environment: &Environment) -> std::io::Result<String> {
    let home = tempfile::tempdir()?;
    // A pipe could be held open by something that it starts.
    let answer = home.path().join("version");
    let mut command = Command::new(program);
    command.args(arguments).arg("--version").current_dir(home.path());
    command.env_clear().env("HOME", home.path()).env("TMPDIR", home.path());
    command.envs(environment.var("PATH").map(|path| ("PATH", path)));
    command.stdin(Stdio::null()).stdout(std::fs::File::create(&answer)?).stderr(Stdio::null());
    let (mut child, started) = (command.process_group(0).spawn()?, Instant::now());
    let status = loop {
        match child.try_wait() {
            Ok(None) if started.elapsed() < PATIENCE => std::thread::sleep(POLL),
            status => break status,
        }
    };
    let _ = kill_process_group(Pid::from_child(&child), Signal::KILL);
    let _ = child.wait();
    let status = status?.ok_or(std::io::ErrorKind::TimedOut)?;
    Ok(disk::read_text(&answer).filter(|_| status.success()).unwrap_or_default())
}

/// The first word that is like `1.2` or `v1.2.3-beta`.
fn version_in(text: &str) -> Option<String> {
    let words = text.split(|c: char| !(c.is_ascii_alphanumeric() || ".-+".contains(c)));
    let mut words = words.map(|word| word.trim_start_matches('v').trim_end_matches('.'));
    words.find(|word| word.len() <= 40 && numbers(word).len() >= 2).map(Into::into)
}

fn numbers(version: &str) -> Vec<u64> {
    version.split(['.', '-', '+']).take(3).map_while(|part| part.parse().ok()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_releases_are_those_that_the_tests_pin() {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join(".ci/agents");
        let pins = ["requirements.txt", "packages.txt"].map(|name| folder.join(name));
        let pins = pins.map(|file| std::fs::read_to_string(file).unwrap()).concat();
        let agents = crate::store::AGENTS.iter();
        let run = Vec::from_iter(agents.flat_map(|it| it.tested.iter().map(|run| (it.name, *run))));
        for &(agent, release) in &run {
            let is_its =
                |pin: &str| pin.contains(agent) && pin.rsplit(['@', '=']).next() == Some(release);
            assert!(pins.lines().any(is_its), "{agent} {release} is not pinned");
        }
        assert_eq!(pins.lines().count(), run.len());
    }
}
