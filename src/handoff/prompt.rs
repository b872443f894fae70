//! The restart prompt: the task, where it stopped, what is next, and what to read first.

use std::path::Path;

use super::router::{Entry, Router, Section};
use crate::session::{Role, restart, text};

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
    match &router.task {
        Some(task) => prompt += &format!("Task: {}\n", task.line()),
        None => unknown.push("the task"),
    }
    match &router.stop {
        Some((Role::Assistant, reply)) => prompt += &format!("Stopped at: {}\n", reply.line()),
        Some((Role::User, request)) => {
            prompt +=
                &format!("Stopped at this, from the user, with no reply: {}\n", request.line());
        }
        None => unknown.push("where it stopped"),
    }
    for (heading, section) in [
        ("Next", Section::Progress),
        ("Still open", Section::Open),
        ("Rules to keep", Section::Rules),
    ] {
        let entries: Vec<&Entry> = router.section(section).collect();
        let earlier = entries.len().saturating_sub(MOST);
        match earlier {
            _ if entries.is_empty() => {}
            0 => prompt += &format!("\n{heading}:\n"),
            _ => prompt += &format!("\n{heading} (the last {MOST} of {}):\n", entries.len()),
        }
        prompt.extend(entries[earlier..].iter().map(|entry| format!("- {}\n", entry.line())));
    }
    if router.section(Section::Progress).next().is_none() {
        unknown.push("the next step");
    }

    prompt += "\nRead first:\n";
    prompt.extend(reading.iter().map(|(path, what)| format!("- {} ({what})\n", shown(path))));
    let files =
        router.section(Section::Deliverables).filter(|file| file.text.contains("` (exists"));
    prompt.extend(files.rev().take(MOST).map(|file| format!("- {}\n", file.text)));
    if !reading.iter().any(|(path, _)| path.to_string_lossy().ends_with(super::bundle::TRANSCRIPT))
    {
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
