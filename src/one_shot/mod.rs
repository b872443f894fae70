//! Puts prompts to the user's own agent, which has no tools and saves nothing.

pub mod process;
mod scratch;

use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::Duration;

use self::process::Ending;
use self::scratch::Scratch;
use crate::disk;
use crate::session::{Environment, Error, Progress, Result};
use crate::store::connecting::Setup;
use crate::store::one_shot::{Context, OneShot};
use crate::store::resuming::locate;
use crate::store::{Agent, Launch};

const ANSWER_TIMEOUT: Duration = Duration::from_secs(10 * 60);
/// For a command that only prints what the agent knows of itself.
const PROBE_TIMEOUT: Duration = Duration::from_secs(60);
/// From an ASCII sign to its full-width form.
const FULL_WIDTH: u32 = 0xFEE0;

/// An agent that is ready to be asked. Dropping it removes all that was written for it.
pub struct Asker {
    runner: Runner,
    one_shot: OneShot,
}

struct Runner {
    scratch: Scratch,
    /// Found from the user's folder, as the agent starts in another.
    program: PathBuf,
}

impl Asker {
    pub fn new(
        agent: &Agent,
        setup: &Setup,
        environment: &Environment,
        progress: &Progress,
    ) -> Result<Self> {
        let name = setup.program.first().map_or(agent.name, String::as_str);
        let program = locate(environment, &environment.cwd, name)
            .ok_or_else(|| Error::not_found(format!("`{name}` is not on your PATH")))?;
        let runner = Runner { scratch: Scratch::new(&environment.cache.join("scratch"))?, program };
        let one_shot = (agent.connector.one_shot)(&Context {
            environment,
            setup,
            scratch: runner.scratch.path(),
            prompt_file: &runner.file("prompt"),
            output_of: &|words| runner.run(&setup.command(words), "", PROBE_TIMEOUT, progress),
        })?;
        Ok(Self { runner, one_shot })
    }

    /// Each prompt starts a new conversation. Even with no tools, an agent reads into its prompt
    /// the file that follows an `@`, so such signs go in their full-width form.
    pub fn ask(&self, prompt: &str, progress: &Progress) -> Result<String> {
        let OneShot { launch, encode, sigils } = &self.one_shot;
        let with_wide = |&sign: &char| Some((sign, char::from_u32(sign as u32 + FULL_WIDTH)?));
        let signs = || sigils.iter().chain(&['@']).filter_map(with_wide);
        let swap = |text: String, from: char, to: char| text.replace(from, &to.to_string());
        let prompt = signs().fold(prompt.to_owned(), |text, (sign, wide)| swap(text, sign, wide));
        let answer = self.runner.run(launch, &encode(&prompt), ANSWER_TIMEOUT, progress)?;
        if answer.trim().is_empty() {
            return Err(Error::failed("it gave no answer"));
        }
        Ok(signs().fold(answer, |text, (sign, wide)| swap(text, wide, sign)))
    }
}

impl Runner {
    fn file(&self, name: &str) -> PathBuf {
        self.scratch.path().join(name)
    }

    /// Runs it in an empty folder, and returns its standard output.
    fn run(
        &self,
        launch: &Launch,
        input: &str,
        timeout: Duration,
        progress: &Progress,
    ) -> Result<String> {
        let [prompt, output, errors, work, temporary] =
            ["prompt", "output", "errors", "work", "tmp"].map(|name| self.file(name));
        [&work, &temporary].into_iter().try_for_each(|folder| disk::make_folder(folder))?;
        [&output, &errors].into_iter().try_for_each(|file| disk::remove(file))?;
        disk::replace(&prompt, input.as_bytes())?;
        let mut command = std::process::Command::new(&self.program);
        command.args(launch.argv.iter().skip(1)).envs(launch.env.iter().cloned());
        // After an error, Gemini CLI leaves the whole prompt in the temporary folder.
        command.current_dir(&work).env("PWD", &work).env("TMPDIR", &temporary);
        command.stdin(File::open(&prompt).map_err(|cause| Error::file("read", &prompt, &cause))?);
        command.stdout(disk::open_private(&output)?).stderr(disk::open_private(&errors)?);
        let ending = process::run(&mut command, timeout, &[&output, &errors], progress);
        let why = match ending.map_err(|cause| Error::file("run", &self.program, &cause))? {
            Ending::Exited(status) if status.success() => return read(&output),
            Ending::Exited(status) => {
                let cause = likely_cause(&[read(&output)?, read(&errors)?]);
                format!("it ended with {status}{cause}")
            }
            Ending::Cancelled => "it was interrupted".into(),
            Ending::TimedOut => format!("it did not finish in {} seconds", timeout.as_secs()),
            Ending::Flooded => "it printed far too much".into(),
        };
        Err(Error::failed(why))
    }
}

fn read(path: &Path) -> Result<String> {
    let bytes = disk::read(path).map_err(|cause| Error::file("read", path, &cause))?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// What an agent printed is never passed on, as a provider's error may quote the key.
fn likely_cause(printed: &[String]) -> &'static str {
    const CAUSES: [(&[&str], &str); 3] = [
        (
            &["unknown option", "unknown arg", "unexpected arg", "unrecognized", "unknown config"],
            ", and may be too old or too new for the options that keep its tools off",
        ),
        (
            &[
                "401",
                "api key",
                "api_key",
                "auth",
                "log in",
                "login",
                "sign in",
                "isn't configured",
            ],
            ", and may not be logged in",
        ),
        (&["429", "rate limit", "usage limit", "quota", "credit"], ", and may be at its limit"),
    ];
    let last =
        printed.iter().flat_map(|text| text.lines().rev().filter(|it| !it.is_empty()).take(4));
    // A long line is the prompt, which some agents print back.
    let last = last.filter(|line| line.len() < 1000).collect::<String>().to_lowercase();
    let found = CAUSES.iter().find(|(signs, _)| signs.iter().any(|sign| last.contains(sign)));
    found.map_or("", |(_, cause)| cause)
}
