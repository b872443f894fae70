//! Scores the router on the sessions in `tests/handoffs`. Run with `--nocapture` for the figures.

use std::fs;
use std::path::Path;

use serde_json::json;

use super::{entries, read};
use crate::support::hermes::Session;
use crate::support::{Home, files_under};

#[derive(Debug, Default)]
struct Score {
    facts: usize,
    held: usize,
    /// Held, and under the heading that the label names.
    placed: usize,
    entries: usize,
    /// Entries that hold some labelled fact.
    wanted: usize,
    /// Entries shown as superseded that no label says are.
    wrongly_superseded: usize,
    router_bytes: usize,
    transcript_bytes: usize,
    largest_share: f64,
}

/// Adds one step of a script.
fn play(session: Session, step: &str, workspace: &Path) -> Session {
    let (verb, rest) = step.split_once([' ', '\n']).unwrap();
    match verb {
        "user" | "assistant" => session.message(verb, rest),
        "write" => {
            let path = workspace.join(rest);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(&path, "text").unwrap();
            session.tool("write_file", json!({"path": rest, "content": "text"}), "ok")
        }
        "run" => {
            let (command, output) = rest.split_once('\n').unwrap();
            let reply = json!({"output": output, "exit_code": 0}).to_string();
            session.tool("terminal", json!({"command": command}), &reply)
        }
        "todo" => {
            let item = |line: &str| {
                let status = match &line[..3] {
                    "[x]" => "completed",
                    "[>]" => "in_progress",
                    _ => "pending",
                };
                json!({"content": line[4..], "status": status})
            };
            session.tool("todo", json!({"todos": rest.lines().map(item).collect::<Vec<_>>()}), "ok")
        }
        _ => panic!("unknown step {verb}"),
    }
}

/// Letters and digits alone, so that markup and spacing do not count.
fn bare(text: &str) -> String {
    text.chars().filter(|c| c.is_alphanumeric()).collect()
}

/// A quotation must be in the message that it cites, and tool evidence in the script.
fn assert_was_said(heading: &str, entry: &str, transcript: &str, script: &str, workspace: &str) {
    let entry =
        entry.strip_prefix("Superseded by ").map_or(entry, |e| e.split_once(": ").unwrap().1);
    let (words, citation) = entry.split_once(" [#").unwrap();
    let number = citation.split_once(']').unwrap().0;
    let is_cited = |message: &&str| message.split(' ').nth(1) == Some(number);
    let message = transcript.split("\n## ").skip(1).find(is_cited).unwrap();
    let words = words.replace(&format!("{workspace}/"), "");
    let evidence = ["Commit ", "In progress: ", "To do: ", "Done: "];
    let is_true = match evidence.iter().find_map(|label| words.strip_prefix(label)) {
        Some(evidence) => bare(script).contains(&bare(evidence)),
        None if heading == "Deliverables" => script.contains(words.split('`').nth(1).unwrap()),
        None if words.starts_with('`') && words.contains("`: ") => {
            bare(script).contains(&bare(words.split_once("`: ").unwrap().1))
        }
        None => words.split("[REDACTED]").all(|part| bare(message).contains(&bare(part))),
    };
    assert!(is_true, "not said: {entry}");
}

fn score(set: &str) -> Score {
    let mut score = Score::default();
    for file in files_under(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/handoffs").join(set))
    {
        let name = file.file_stem().unwrap().to_str().unwrap();
        let text = fs::read_to_string(&file).unwrap();
        let (script, facts) = text.split_once("\n@facts\n").unwrap();
        let (home, hermes) = Home::with_hermes();
        let workspace = home.join("work");
        let steps = script.strip_prefix('@').unwrap().split("\n@");
        let session = hermes.session("20260602_100003_1add85").title(name).cwd(&workspace);
        steps.fold(session, |session, step| play(session, step, &workspace));

        let handoff = home.json(&["handoff", name]);
        let (transcript, router) = (read(&handoff, "transcript"), read(&handoff, "router"));
        let entries = entries(&router);
        for (heading, entry) in &entries {
            assert_was_said(heading, entry, &transcript, script, workspace.to_str().unwrap());
        }
        let mut wanted = vec![false; entries.len()];
        for (label, phrases) in facts.lines().map(|fact| fact.split_once(": ").unwrap()) {
            if label == "secret" {
                assert!(
                    !router.contains(phrases) && !handoff["prompt"].to_string().contains(phrases)
                );
                continue;
            }
            let holds = |&at: &usize| {
                let entry = entries[at].1.to_lowercase();
                entry.starts_with("superseded") == (label == "superseded")
                    && phrases.split(" & ").all(|phrase| entry.contains(&phrase.to_lowercase()))
            };
            let holders: Vec<_> = (0..entries.len()).filter(holds).collect();
            holders.iter().for_each(|&at| wanted[at] = true);
            let is_placed = |&at: &usize| {
                label == "superseded" || entries[at].0.to_lowercase().starts_with(label)
            };
            score.facts += 1;
            score.held += usize::from(!holders.is_empty());
            score.placed += usize::from(holders.iter().any(is_placed));
            if holders.is_empty() && set == "tuning" {
                println!("{name} misses {label}: {phrases}");
            }
        }
        score.entries += entries.len();
        let unwanted = entries.iter().zip(&wanted).filter(|(_, is_wanted)| !**is_wanted);
        score.wrongly_superseded +=
            unwanted.filter(|((_, entry), _)| entry.starts_with("Superseded")).count();
        score.wanted += wanted.iter().filter(|&&is_wanted| is_wanted).count();
        score.router_bytes += router.len();
        score.transcript_bytes += transcript.len();
        score.largest_share =
            score.largest_share.max(router.len() as f64 / transcript.len() as f64);
    }
    println!("{set}: {score:?}");
    score
}

#[test]
fn the_router_holds_the_facts_that_it_was_tuned_on() {
    let score = score("tuning");
    assert!(score.held * 10 >= score.facts * 9, "{score:?}");
}

/// Misses are not printed here, so that nobody tunes on them by accident.
#[test]
fn the_router_holds_held_out_facts_in_a_fifth_of_the_length() {
    let score = score("held-out");
    assert!(score.held * 5 >= score.facts * 4 && score.largest_share <= 0.2, "{score:?}");
}
