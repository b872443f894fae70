//! What `doctor` reports. To add a section, write a function and name it in [`SECTIONS`].

use std::collections::HashMap;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::Arc;

use serde_json::{Value, json};

use crate::attach::{Absence, Missing};
use crate::disk::bytes_under;
use crate::library::vault::wording;
use crate::library::{Library, Query, tally};
use crate::meaning::MODEL_NAME;
use crate::session::{Action, Error, Fingerprint, Result, Session, format};
pub use crate::store::Finding;
use crate::store::{self, Access, Store};
use crate::threads;

const SECTIONS: &[fn(&Library) -> Vec<Section>] =
    &[stores, releases, catalog, meaning, journal, vault, connections];

pub struct Health {
    pub sections: Vec<Section>,
}

pub struct Section {
    pub name: String,
    /// The file or folder that it is about.
    pub path: Option<String>,
    pub findings: Vec<Finding>,
}

/// Looks at everything, and reports a fault rather than failing on it.
pub fn examine(library: &Library) -> Health {
    Health { sections: SECTIONS.iter().flat_map(|section| section(library)).collect() }
}

fn section_at(
    library: &Library,
    name: impl Into<String>,
    path: &Path,
    findings: Vec<Finding>,
) -> Section {
    Section { name: name.into(), path: Some(library.environment().abbreviate(path)), findings }
}

impl Health {
    pub fn problems(&self) -> usize {
        let findings = self.sections.iter().flat_map(|section| &section.findings);
        findings.filter(|finding| finding.advice.is_some()).count()
    }

    pub fn json(&self) -> Value {
        let finding = |Finding { topic, text, advice }: &Finding| json!({ "topic": topic, "text": text, "advice": advice });
        let section = |Section { name, path, findings }: &Section| json!({ "name": name, "path": path, "findings": findings.iter().map(finding).collect::<Value>() });
        json!({ "problems": self.problems(), "sections": self.sections.iter().map(section).collect::<Value>() })
    }
}

fn fact(topic: &'static str, text: impl Into<String>) -> Finding {
    Finding { topic, text: text.into(), advice: None }
}

fn problem(topic: &'static str, text: impl Into<String>, advice: impl Into<String>) -> Finding {
    Finding { topic, text: text.into(), advice: Some(advice.into()) }
}

/// `advice` is for an error that brings none.
fn fault(topic: &'static str, error: Error, advice: &str) -> Finding {
    problem(topic, error.message, error.hint.unwrap_or_else(|| advice.into()))
}

fn connections(library: &Library) -> Vec<Section> {
    let section = || Section {
        name: "connected".into(),
        path: None,
        findings: library.connections().findings(),
    };
    (!library.is_demo()).then(section).into_iter().collect()
}

fn releases(library: &Library) -> Vec<Section> {
    if library.is_demo() {
        return Vec::new();
    }
    let environment = library.environment();
    // Each may take seconds to answer.
    let ask = |at: usize| store::releases::examine(&store::AGENTS[at], environment);
    let findings = threads::each(store::AGENTS.len(), ask);
    vec![Section { name: "versions".into(), path: None, findings }]
}

fn stores(library: &Library) -> Vec<Section> {
    let section = |store: &dyn Store| {
        let mut findings = listing(library, store).unwrap_or_else(|error| {
            vec![fault("reading", error, "check that its agent can open it")]
        });
        findings.extend(store.examine());
        section_at(library, store.id().to_string(), store.path(), findings)
    };
    let mut sections: Vec<_> = library.stores().map(section).collect();
    let absent = store::AGENTS
        .iter()
        .filter(|agent| !library.stores().any(|store| store.id().agent() == agent.name));
    let mut findings: Vec<_> = absent
        .map(|agent| {
            let place =
                library.environment().abbreviate(&(agent.usual_place)(library.environment()));
            fact(agent.name, format!("no store at {place}"))
        })
        .collect();
    if sections.is_empty() {
        let advice =
            "use an agent once, add its home to the configuration, or try `librarian --demo`";
        findings.push(problem("stores", "none was found", advice));
    }
    if !findings.is_empty() && !library.is_demo() {
        sections.push(Section { name: "not found".into(), path: None, findings });
    }
    sections
}

struct Listed<'a> {
    sessions: &'a [Arc<Session>],
    by_digest: HashMap<Fingerprint, &'a Session>,
}

impl store::Known for Listed<'_> {
    fn has(&self, digest: Fingerprint) -> bool {
        self.by_digest.contains_key(&digest)
    }

    fn sessions(&self) -> &[Arc<Session>] {
        self.sessions
    }
}

/// What can be said of any agent's store. It is scanned anew, as the catalog may be at fault.
fn listing(library: &Library, store: &dyn Store) -> Result<Vec<Finding>> {
    let listing = library.own_files().catalog.listing(store.id()).unwrap_or_default();
    let by_digest = listing.sessions.iter().map(|session| (session.digest, &**session)).collect();
    let known = Listed { sessions: &listing.sessions, by_digest };
    let scan = store.scan(&known)?;
    let unchanged = scan.unchanged.iter().filter_map(|digest| known.by_digest.get(digest).copied());
    let sessions: Vec<_> = unchanged.chain(&scan.sessions).collect();
    let mut findings = vec![fact("sessions", sessions.len().to_string()), changes(store)];
    if let Some(first) = scan.warnings.first() {
        let text = format!(
            "{} in reading it, such as: {first}",
            format::count(scan.warnings.len(), "warning")
        );
        findings.push(problem(
            "records",
            text,
            "the rest is listed; see whether its agent can open these",
        ));
    }
    let marks = library.own_files().journal.marks(store.id()).unwrap_or_default();
    let at_risk = sessions.iter().filter(|session| {
        session.is_expiring(library.now())
            && !marks.get(&session.key.id).is_some_and(|mark| mark.pinned)
    });
    // No agent sweeps the demo.
    if let count @ 1.. = library
        .own_files()
        .vault
        .unkept(at_risk.filter(|_| !library.is_demo()).copied().collect())
        .len()
    {
        let (agent, count) = (store::title_of(store.id()), format::count(count, "session"));
        let advice = match library.is_vault_on() {
            true => {
                "run `librarian vault sync`, and pin those of `librarian list is:expiring is:any` that it leaves out"
            }
            false => {
                "run `librarian vault on`; or see `librarian list is:expiring is:any`, and pin those to keep"
            }
        };
        findings.push(problem(
            "expiring",
            format!("{agent} may soon delete {count} by itself"),
            advice,
        ));
    }
    Ok(findings)
}

fn changes(store: &dyn Store) -> Finding {
    let writer = match store.access() {
        Access::Current => store.writer(),
        Access::OtherProfile => {
            return fact("changes", "none from here; choose its profile with -p");
        }
        Access::ReadOnly => return fact("changes", "none; the configuration marks it read-only"),
    };
    let writer = match writer {
        Ok(writer) => writer,
        Err(error) => return fault("changes", error, "check its permissions"),
    };
    let actions = [
        Action::Rename { new_title: None },
        Action::Archive,
        Action::Pin,
        Action::Tag { name: String::new() },
    ];
    let groups = [(true, "in the store"), (false, "in librarian alone")].map(|(held, place)| {
        let names: Vec<_> = actions
            .iter()
            .filter(|action| writer.holds(action, None) == Ok(held))
            .map(Action::name)
            .collect();
        (!names.is_empty()).then(|| format!("{} {place}", names.join(", ")))
    });
    fact("changes", groups.into_iter().flatten().collect::<Vec<_>>().join("; "))
}

fn catalog(library: &Library) -> Vec<Section> {
    let folder = &library.environment().cache;
    let index = match library.refresh().and_then(|_| library.view()) {
        Ok(view) => {
            let indexed = view.sessions.iter().filter(|session| session.is_indexed()).count();
            let all = format::count(view.sessions.len(), "session");
            let rest =
                if indexed < view.sessions.len() { "; the next search reads the rest" } else { "" };
            fact("index", format!("{indexed} of {all}{rest}"))
        }
        Err(error) => fault("index", error, "delete this folder, which loses nothing"),
    };
    let findings = [index, fact("size", format::size(bytes_under(folder)))];
    let findings = findings.into_iter().chain(exposure(folder)).collect();
    vec![section_at(library, "catalog", folder, findings)]
}

fn meaning(library: &Library) -> Vec<Section> {
    if !library.meaning().is_on() {
        let findings = vec![fact("model", "none; `librarian meaning on` adds search by meaning")];
        return vec![Section { name: "meaning".into(), path: None, findings }];
    }
    let model = library.meaning().verify().map(|()| fact("model", MODEL_NAME));
    let vectors = library.coverage().map(|coverage| fact("vectors", coverage.to_string()));
    let findings = [("model", model), ("vectors", vectors)].map(|(topic, found)| {
        found.unwrap_or_else(|error| fault(topic, error, "run `librarian meaning off`, then `on`"))
    });
    vec![section_at(library, "meaning", &library.meaning().folder, findings.into())]
}

fn vault(library: &Library) -> Vec<Section> {
    let advice = "see `librarian vault verify`";
    let findings = match library.vault_status() {
        Ok(status) => {
            let lines = wording::status(&status, library.environment()).into_iter().enumerate();
            let mut findings: Vec<_> = lines
                .map(|(at, line)| fact(if at == 0 { "state" } else { "machine" }, line.trim()))
                .collect();
            findings.extend(status.problem.map(|error| fault("folder", error, advice)));
            if let count @ 1.. = status.machines.iter().map(|it| it.incomplete).sum() {
                let text =
                    format!("the latest copy of {} is not whole", format::count(count, "session"));
                findings.push(problem("copies", text, advice));
            }
            findings
        }
        Err(error) => vec![fault("state", error, advice)],
    };
    vec![Section { name: "vault".into(), path: None, findings }]
}

fn journal(library: &Library) -> Vec<Section> {
    let mut findings = record(library)
        .unwrap_or_else(|error| vec![fault("journal", error, "restore it from a backup")]);
    findings.push(match library.plan() {
        Ok(changes) if changes.is_empty() => fact("plan", "empty"),
        Ok(changes) => fact("plan", tally(&changes)),
        Err(error) => fault("plan", error, "move it aside to start a new plan"),
    });
    findings.extend(exposure(&library.environment().data));
    vec![section_at(library, "journal", &library.environment().data, findings)]
}

fn record(library: &Library) -> Result<Vec<Finding>> {
    let journal = library.own_files().journal;
    journal.verify()?;
    let mut findings = vec![fact("log", format::count(journal.entries()?.len(), "commit"))];
    let (notes, attachments) = (library.recover()?, library.attachments());
    for Missing { id, absence } in attachments.missing_stores()? {
        let records = attachments.describe_records(&id)?;
        findings.push(match absence {
            Absence::Gone => fault("missing", attachments.complaint(&id)?, ""),
            Absence::Dismissed => fact("missing", format!("{records}, which has gone")),
            Absence::OutOfView => {
                fact("elsewhere", format!("{records}, which is not in use; see `librarian attach`"))
            }
        });
    }
    findings.push(match journal.unfinished()?.len() {
        0 => fact("recovery", "nothing is pending"),
        _ if notes.is_empty() => fact("recovery", "another librarian is committing"),
        _ => {
            let advice = "put that right and run librarian again; keep the journal, which may hold the only whole copy";
            problem("recovery", notes.join("; "), advice)
        }
    });
    if let [first, rest @ ..] = &journal.with_fuller_copies()?[..] {
        let count = format::count(rest.len() + 1, "session");
        let text = format!("the trash has history that is missing from {count}, such as {first}");
        let advice = "`librarian trash restore REF` brings it back; `trash empty REF` forgets it";
        findings.push(problem("lost", text, advice));
    }
    let size = format::size(bytes_under(journal.path()) + bytes_under(&journal.folder("")));
    // Without a catalog the trash cannot be listed, and that has been reported above.
    if let Ok(trashed) = library.trash(&Query::default()) {
        let sessions = format::count(trashed.copies.len(), "session");
        findings.push(fact("trash", format!("{sessions}; {size} with the log and spare copies")));
    }
    Ok(findings)
}

fn exposure(folder: &Path) -> Option<Finding> {
    let is_open = folder.metadata().is_ok_and(|found| found.mode() & 0o077 != 0);
    is_open
        .then(|| problem("privacy", "other users can look into this folder", "set its mode to 700"))
}
