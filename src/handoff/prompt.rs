//! The restart prompt: the task, where it stopped, what is next, and what to read first.

use std::path::Path;

use super::files::TRANSCRIPT;
use super::router::{Entry, Router, Section};
use crate::session::{restart, text};

/// The prompt points to the router, and does not repeat it.
const MOST: usize = 4;

/// `reading` holds each file to read first, with what it is.
pub fn render(router: &Router, workspace: Option<&Path>, reading: &[(&Path, &str)]) -> String {
    let shown = |path: &Path| text::inert(&path.to_string_lossy()).into_owned();
    let mut unknown = Vec::new();
    let mut prompt = format!(
        "{} What follows is quoted from it; [#n] is message n of its transcript.\n\n",
        restart::opening(&router.title, &router.reference)
    );
    match workspace {
        Some(folder) => {
            let state = if folder.is_dir() { "" } else { " (no such folder now)" };
            prompt += &format!("Workspace: {}{state}\n", shown(folder));
        }
        None => unknown.push("the workspace"),
    }
    prompt.extend(router.branch.iter().map(|name| format!("Branch: {name}\n")));
    match &router.task {
        Some(task) => prompt += &format!("Task: {}\n", task.line()),
        None => unknown.push("the task"),
    }
    match &router.stop {
        Some(stop) => prompt += &format!("{stop}\n"),
        None => unknown.push("where it stopped"),
    }
    match router.uncommitted {
        0 => {}
        1 => prompt += "No commit is recorded after the change to 1 file.\n",
        files => prompt += &format!("No commit is recorded after the changes to {files} files.\n"),
    }
    let next: Vec<_> = router.entries.iter().filter(|entry| entry.is_next).collect();
    let [checkpoints, open, rules] = [Section::Checkpoints, Section::Open, Section::Rules]
        .map(|section| router.section(section).collect::<Vec<&Entry>>());
    if next.is_empty() {
        unknown.push("the next step");
    }
    for (heading, entries) in [
        ("Checkpoints", &checkpoints),
        ("Next", &next),
        ("Still open", &open),
        ("Rules to keep", &rules),
    ] {
        // What is to be done comes in order, and of the rest the latest matters most.
        let is_to_do = matches!(heading, "Next" | "Still open");
        let skipped = if is_to_do { 0 } else { entries.len().saturating_sub(MOST) };
        match entries.len() {
            0 => {}
            1..=MOST => prompt += &format!("\n{heading}:\n"),
            all => {
                let which = if is_to_do { "first" } else { "last" };
                prompt += &format!("\n{heading} (the {which} {MOST} of {all}):\n");
            }
        }
        let shown = entries[skipped..].iter().take(MOST);
        prompt.extend(shown.map(|entry| format!("- {}\n", entry.line())));
    }
    if !router.prompts.is_empty() {
        prompt += &format!("\nWhat the user said may hold rules: read {}.\n", router.prompts);
    }

    prompt += "\nRead first:\n";
    prompt.extend(reading.iter().map(|(path, what)| format!("- {} ({what})\n", shown(path))));
    let files =
        router.section(Section::Deliverables).filter(|file| file.text.contains("` (exists"));
    prompt.extend(files.rev().take(MOST).map(|file| format!("- {}\n", file.text)));
    if !reading.iter().any(|(path, _)| path.to_string_lossy().ends_with(TRANSCRIPT)) {
        prompt += &format!("- {} (no up-to-date transcript is saved)\n", show(&router.reference));
    }
    if !unknown.is_empty() {
        prompt += &format!("\nCould not establish: {}. Ask before assuming.\n", unknown.join(", "));
    }
    prompt.trim_end().into()
}

/// Where to read a session that has no transcript file.
pub fn show(reference: &str) -> String {
    format!("the output of `librarian show {}`", shlex::try_quote(reference).unwrap_or_default())
}
