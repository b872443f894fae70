//! Claude Code: one file of JSON lines for each session, in a folder for each project.

mod calls;
mod capture;
mod connect;
mod continuation;
mod creation;
mod demo;
mod facts;
mod inventory;
mod layout;
mod listing;
mod live;
mod locator;
mod one_shot;
mod parts;
mod queue;
mod record;
mod redaction;
mod relocation;
mod resuming;
mod summaries;
mod sweep;
mod transcript;
mod tree;
mod typed;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use unicode_normalization::UnicodeNormalization;

use self::sweep::Sweep;
use super::files::{self, FileWriter, Root};
use super::folder_names::slug;
use super::window::Window;
use super::{Access, Agent, Finding, Known, Reader, Scan, Store, Watched, Writer, reach};
use crate::session::{Environment, Fingerprint, Result, Session, SessionId, StoreId};

pub const AGENT: Agent = Agent {
    name: "claude",
    title: "Claude Code",
    tested: &["2.1.358"],
    usual_place: root,
    find: |environment, _| {
        let root = Root::new(environment, AGENT.name, root(environment), None);
        Ok(Vec::from_iter(reach::may_be_folder(&root.path).then(|| Arc::new(Claude(root)) as _)))
    },
    at: |environment, home| {
        Ok(Arc::new(Claude(Root::new(environment, AGENT.name, home.path.clone(), Some(home)))))
    },
    files: |session| locator::projects_of(session).count(),
    connector: connect::CONNECTOR,
    unpacking: capture::UNPACKING,
    demo: Some(demo::DEMO),
};

const ROOT_VARIABLE: &str = "CLAUDE_CONFIG_DIR";
const PROJECTS: &str = "projects";
/// The log of typed prompts.
const HISTORY: &str = "history.jsonl";

struct Claude(Root);

fn root(environment: &Environment) -> PathBuf {
    environment.expand(environment.var(ROOT_VARIABLE).unwrap_or("~/.claude"))
}

/// Past this length Claude Code cuts a slug and adds a hash.
const LONGEST_SLUG: usize = 200;

/// The project folder in which Claude Code, started in `cwd`, files a session.
fn project_of(cwd: &str) -> String {
    let cwd: String = cwd.nfc().collect();
    let slug = slug(&cwd);
    if slug.len() <= LONGEST_SLUG {
        return slug;
    }
    let step = |hash: i32, unit: u16| hash.wrapping_mul(31).wrapping_add(unit.into());
    let hash = cwd.encode_utf16().fold(0, step).unsigned_abs();
    let rests = std::iter::successors(Some(hash), |rest| Some(rest / 36).filter(|&it| it > 0));
    let digits: Vec<char> = rests.filter_map(|rest| char::from_digit(rest % 36, 36)).collect();
    format!("{}-{}", &slug[..LONGEST_SLUG], String::from_iter(digits.iter().rev()))
}

/// Whether Claude Code, started in `cwd`, looks in this project folder.
fn is_project_of(project: &str, cwd: &str) -> bool {
    let slug = slug(cwd);
    slug == project || (slug.len() > LONGEST_SLUG && project.starts_with(&slug[..LONGEST_SLUG]))
}

impl Store for Claude {
    fn id(&self) -> &StoreId {
        &self.0.id
    }

    fn path(&self) -> &Path {
        &self.0.path
    }

    fn access(&self) -> Access {
        self.0.access
    }

    fn watched(&self) -> Vec<Watched> {
        let mut watched = self.0.watched(PROJECTS);
        let folder = self.0.path.join(live::FOLDER);
        watched.push(Watched { folder, recursive: false, matters: files::is_json });
        watched
    }

    fn folders(&self) -> Vec<super::SessionFolder> {
        let is_session = |file: &Path| {
            file.iter().count() == 2 && file.extension().is_some_and(|it| it == "jsonl")
        };
        let side = layout::SCRATCH.iter().chain(&["uploads", "debug", "todos"]);
        let side = side.map(|name| super::SessionFolder::of_side_files(self.0.path.join(name)));
        side.chain([super::SessionFolder { path: self.0.path.join(PROJECTS), is_session }])
            .collect()
    }

    fn stamp(&self) -> Option<Fingerprint> {
        // No folder's time tells that a file in it has grown.
        None
    }

    fn scan(&self, known: &dyn Known) -> Result<Scan> {
        listing::scan(&self.0, known)
    }

    fn require_reach(&self, session: &Session) -> Result<()> {
        listing::require_reach(&self.0, session)
    }

    fn reader(&self) -> Result<Box<dyn Reader + '_>> {
        Ok(Box::new(listing::Visit::new(&self.0)))
    }

    fn live_signs(&self) -> Result<HashMap<SessionId, String>> {
        Ok(live::REGISTRY.signs(&self.0))
    }

    fn windows(&self) -> Result<Vec<Window>> {
        live::REGISTRY.windows(&self.0)
    }

    fn clean_title(&self, title: &str) -> Result<String> {
        files::clean_title(title)
    }

    fn examine(&self) -> Vec<Finding> {
        let mut findings = Vec::from_iter(self.0.examine_access(PROJECTS));
        findings.push(Sweep::of(&self.0).finding());
        findings.extend(sweep::unread_settings(&self.0));
        let is_session = |name: &str| name.strip_suffix(".jsonl").is_some_and(files::is_uuid);
        findings.extend(record::TYPES.examine(&self.0.path.join(PROJECTS), is_session));
        findings.extend(files::examine_long_lines(&self.0.path.join(PROJECTS)));
        findings
    }

    fn needs_safety_copy(&self, session: &Session) -> bool {
        session.expires_at.is_some()
    }

    fn traces(&self) -> super::secrets::Traces {
        redaction::traces(&self.0)
    }

    fn writer(&self) -> Result<Box<dyn Writer + '_>> {
        FileWriter::open(self, layout::Files::new(&self.0), self.0.environment.now())
    }
}
