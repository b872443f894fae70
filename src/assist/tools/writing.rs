//! `export` and `handoff`.

use std::path::PathBuf;

use rmcp::schemars::{self, JsonSchema};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Call, Tool, selector};
use crate::assist::reply::{self, ROOM};
use crate::handoff::places;
use crate::library::Purpose;
use crate::library::exporting::{Format, HandoffOptions, Part, Shaping};
use crate::session::{Error, Extras, Result};

#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum FormatName {
    #[default]
    #[serde(alias = "markdown")]
    Md,
    Jsonl,
    Html,
}

/// Save sessions as files, straight from the store: a backup before a delete, or something to
/// share. No file is overwritten. Report the absolute paths.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Export {
    /// The sessions, each by its `ref`, id or exact title
    #[serde(default)]
    refs: Vec<String>,
    /// In place of `refs`: every session that matches this search strictly
    query: Option<String>,
    /// md by default
    #[serde(default)]
    format: FormatName,
    /// A folder under the archive root or the sessions' workspace. Leave it out for the usual place
    out: Option<PathBuf>,
    /// Mask passwords, keys and tokens
    #[serde(default)]
    redact: bool,
    /// With tool calls and sub-agents
    #[serde(default)]
    tools: bool,
    /// With the branches that were rewound or left behind
    #[serde(default)]
    branches: bool,
}

impl Tool for Export {
    const NAME: &str = "export";

    fn run(self, call: &mut Call<'_>) -> Result<Value> {
        let library = call.library.clone();
        let selector = selector(&self.refs, self.query.as_deref())?;
        let sessions = call.select(&selector, Purpose::Read)?.sessions;
        let sessions: Vec<_> = sessions.iter().map(|session| &**session).collect();
        let folder = match &self.out {
            Some(out) => places::permitted_folder(library.environment(), out, &sessions)?,
            None => places::agent_exports_folder(library.environment()),
        };
        let format = match self.format {
            FormatName::Md => Format::Markdown,
            FormatName::Jsonl => Format::Jsonl,
            FormatName::Html => Format::Html,
        };
        let extras = Extras { tools: self.tools, branches: self.branches };
        let manner = (format, Shaping { redact: self.redact, extras, ..Shaping::default() });
        let exported = library.export_to_folder(&sessions, manner, &folder, &call.progress)?;
        call.warn(exported.failures.iter().map(ToString::to_string).chain(exported.warnings));
        let files =
            reply::page(exported.files.iter().map(|path| path.to_string_lossy().into()), ROOM);
        Ok(json!({
            "sessions": exported.sessions,
            "messages": exported.messages,
            "failed": exported.failures.len(),
            "folder": folder.to_string_lossy(),
            "files_not_listed": exported.files.len() - files.len(),
            "files": files,
        }))
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum PartName {
    Transcript,
    Router,
    Prompt,
}

/// Prepare a session, a running one too, to be carried on elsewhere: its transcript from the store,
/// a router (what a successor needs, citing the transcript) and a restart prompt. Report the
/// absolute paths, and end your answer with the prompt.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Handoff {
    /// The session: its `ref`, id or exact title. To find your own, search for is:live with words
    /// that the user has just said
    r#ref: String,
    /// Just this part, if the user said "only"
    only: Option<PartName>,
    /// A folder under the archive root or the session's workspace. Leave it out for the usual place
    out: Option<PathBuf>,
    /// Your own router, in place of one extracted by rule. Markdown, with these `## ` headings:
    /// Decisions, Rules, Checkpoints, Deliverables, Versions, Progress and next steps, Open issues,
    /// Lessons, Links. Under each, bullets that cite messages as [#12], numbered as `read` does, or
    /// "Nothing found." Files go in backticks, by absolute paths that exist. No credentials
    router: Option<String>,
    /// Mask passwords, keys and tokens in the transcript
    #[serde(default)]
    redact: bool,
}

impl Tool for Handoff {
    const NAME: &str = "handoff";

    fn run(self, call: &mut Call<'_>) -> Result<Value> {
        let (library, session) = (&call.library, call.session(&self.r#ref)?);
        let only = self.only.map(|part| match part {
            PartName::Transcript => Part::Transcript,
            PartName::Router => Part::Router,
            PartName::Prompt => Part::Prompt,
        });
        let out = self
            .out
            .map(|out| places::permitted_folder(library.environment(), &out, &[&session]))
            .transpose()?;
        if out.is_none() && only != Some(Part::Prompt) {
            places::check_handoff_folder(library.environment(), &session)?;
        }
        let shaping = Shaping { redact: self.redact, ..Shaping::default() };
        let options = HandoffOptions { only, out, shaping };
        let made = match &self.router {
            None => library.hand_off(&session, &options)?,
            Some(_) if matches!(only, Some(Part::Transcript | Part::Prompt)) => {
                return Err(
                    Error::usage("that part has no router").hint("leave out `only` or `router`")
                );
            }
            Some(router) => library.hand_off_with(&session, &options, router, &call.author)?,
        };
        let notes = made.notes.iter().map(|note| note.replace("--redact", "`redact`"));
        Ok(json!({
            "transcript": made.transcript.as_ref().map(|path| path.to_string_lossy()),
            "router": made.router.as_ref().map(|path| path.to_string_lossy()),
            "messages": made.messages,
            "notes": notes.collect::<Value>(),
            "prompt": made.prompt,
        }))
    }
}
