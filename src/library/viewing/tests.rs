//! Reading on must give what reading afresh gives, whatever happens to the file.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use proptest::prelude::*;
use serde_json::{Value, json};

use crate::library::{Library, Options};
use crate::search::{Query, Sort};
use crate::session::{Depth, Environment, Measure, Progress, Summary, Time};

const ID: &str = "00000000-0000-4000-8000-000000000001";

#[derive(Clone, Copy, Debug)]
enum Event {
    Prompt,
    Reply,
    Call,
    Result,
    /// Enough bytes for a part to end.
    Bulk,
    Compaction,
    Rewind(usize),
    /// Claude Code's oddities: a queued prompt, a stale parent and a parent that was never written.
    Queued,
    Stale(usize),
    Gap,
    Damage,
    Cut(usize),
    /// The same length, with other words.
    Rewrite,
    Replace,
    Look,
}

fn event() -> impl Strategy<Value = Event> {
    use Event::*;
    prop_oneof![
        12 => prop::sample::select(vec![Prompt, Reply, Call, Result]),
        8 => prop::sample::select(vec![Bulk, Look]),
        3 => prop::sample::select(vec![Compaction, Queued, Gap, Damage, Rewrite, Replace]),
        3 => (1..6_usize).prop_flat_map(|n| prop::sample::select(vec![Rewind(n), Stale(n), Cut(n)])),
    ]
}

struct Log {
    is_codex: bool,
    path: PathBuf,
    lines: Vec<String>,
    count: usize,
    parent: Value,
    call: usize,
    writes: u64,
}

impl Log {
    fn new(home: &Path, is_codex: bool) -> Self {
        let path = home.join(match is_codex {
            true => format!(".codex/sessions/2026/01/01/rollout-2026-01-01T00-00-00-{ID}.jsonl"),
            false => format!(".claude/projects/-app/{ID}.jsonl"),
        });
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        let (lines, parent) = (Vec::new(), Value::Null);
        let mut log = Self { is_codex, path, lines, count: 0, parent, call: 0, writes: 0 };
        if is_codex {
            log.codex("session_meta", json!({"id": ID, "cwd": "/app", "source": "cli"}));
        }
        log.apply(Event::Prompt);
        log
    }

    fn codex(&mut self, kind: &str, payload: Value) {
        let line = json!({"timestamp": "2026-01-01T00:00:00Z", "type": kind, "payload": payload});
        self.lines.push(line.to_string());
    }

    fn claude(&mut self, mut record: Value) {
        record["uuid"] = format!("r{}", self.count).into();
        record["parentUuid"] = std::mem::replace(&mut self.parent, record["uuid"].clone());
        self.lines.push(record.to_string());
    }

    fn apply(&mut self, event: Event) {
        self.count += 1;
        let word = format!("wa{}x", self.count);
        if let Event::Call = event {
            self.call = self.count;
        }
        let (call, command) = (format!("c{}", self.call), format!("git commit -m {word}"));
        let made = format!("[main abcdef{}] {word}", self.count);
        let bulk = " ".repeat(140_000);
        let earlier =
            |back: usize| json!(format!("r{}", self.count.saturating_sub(3 * back).max(1)));
        let said = |role: &str, content: Value| json!({"type": role, "message": {"id": (role == "assistant").then_some(&word), "content": content}});
        match (event, self.is_codex) {
            (Event::Prompt, true) => self.codex("event_msg", json!({"type": "user_message", "message": word})),
            (Event::Reply, true) => self.codex("event_msg", json!({"type": "agent_message", "message": word})),
            (Event::Call, true) => {
                let arguments = json!({"cmd": command}).to_string();
                self.codex("response_item", json!({"type": "function_call", "name": "exec_command", "call_id": call, "arguments": arguments}));
            }
            (Event::Result, true) => self.codex("response_item", json!({"type": "function_call_output", "call_id": call, "output": made})),
            (Event::Bulk, true) => self.codex("turn_context", json!({"notes": bulk})),
            (Event::Compaction, true) => self.codex("compacted", json!({})),
            (Event::Rewind(turns), true) => self.codex("event_msg", json!({"type": "thread_rolled_back", "num_turns": turns})),
            (Event::Queued | Event::Stale(_) | Event::Gap, true) | (Event::Look, _) => {}

            (Event::Prompt, false) => self.claude(said("user", json!(word))),
            (Event::Reply, false) => self.claude(said("assistant", json!(word))),
            (Event::Call, false) => self.claude(said("assistant", json!([{"type": "tool_use", "id": call, "name": "Bash", "input": {"command": command}}]))),
            (Event::Result, false) => self.claude(said("user", json!([{"type": "tool_result", "tool_use_id": call, "content": made}]))),
            (Event::Bulk, false) => self.claude(json!({"type": "attachment", "notes": bulk})),
            (Event::Compaction, false) => self.claude(json!({"type": "system", "subtype": "compact_boundary"})),
            (Event::Rewind(back), false) => self.parent = earlier(back),
            (Event::Gap, false) => self.parent = json!("never written"),
            (Event::Stale(back), false) => {
                self.parent = earlier(back);
                self.claude(json!({"type": "progress"}));
            }
            (Event::Queued, false) => self.lines.extend(["enqueue", "remove"].map(|operation| {
                json!({"type": "queue-operation", "operation": operation, "content": word}).to_string()
            })),

            (Event::Damage, _) => self.lines.push("{\"cut".into()),
            (Event::Cut(lines), _) => self.lines.truncate(self.lines.len().saturating_sub(lines).max(2)),
            (Event::Rewrite | Event::Replace, _) => {
                self.lines.iter_mut().for_each(|line| *line = line.replacen("wa", "wb", 1));
                // Kept, so that the new file cannot be given its number.
                if let Event::Replace = event {
                    let _ = fs::rename(&self.path, self.path.with_extension(format!("{}", self.count)));
                }
            }
        }
    }

    fn write(&mut self) {
        let text: String = self.lines.iter().flat_map(|line| [line, "\n"]).collect();
        if fs::read_to_string(&self.path).is_ok_and(|old| old == text) {
            return;
        }
        fs::write(&self.path, text).unwrap();
        self.writes += 1;
        let time = SystemTime::UNIX_EPOCH + Duration::from_secs(1_700_000_000 + self.writes);
        fs::File::open(&self.path).unwrap().set_modified(time).unwrap();
    }
}

fn check(library: &Library, log: &mut Log) {
    log.write();
    let (progress, parse) =
        (Progress::default(), |text: &str| Query::parse(text, library.environment()).unwrap());
    library.refresh().unwrap();
    library.index(&progress).unwrap();
    let session = library.view().unwrap().sessions[0].clone();
    let whole = library.transcript(&session, Depth::Said).unwrap();

    let (shown, summary) = library.transcript_to_show(&session, &parse(""), &progress).unwrap();
    assert_eq!((&shown.messages, &shown.tool_calls), (&whole.messages, &whole.tool_calls));
    assert_eq!(summary, Summary::of(&whole));
    let [mut indexed, mut afresh] =
        [session.measure.clone().unwrap(), Measure::of(&session, &whole)];
    indexed.commits.sort();
    afresh.commits.sort();
    assert_eq!(indexed, afresh);
    assert_eq!(library.describe(&[session], &progress).unwrap()[0].summary, summary);

    for word in (1..=log.count).flat_map(|at| [format!("wa{at}x"), format!("wb{at}x")]) {
        let commands = whole.tool_calls.iter().filter_map(|call| call.command.as_ref());
        let mut texts = whole.messages.iter().map(|message| &message.text).chain(commands);
        let query = parse(&word).strict().unwrap();
        let hits = library.find(&query, Sort::default(), &progress).unwrap().hits;
        assert_eq!(hits.len(), usize::from(texts.any(|text| text.contains(&word))), "{word}");
        for snippet in library.snippets(&Vec::from_iter(&hits), &query) {
            assert!(snippet.unwrap().contains(&word));
        }
    }
}

fn open(home: &Path) -> Library {
    Library::open(Environment::scratch(home, Time(0)), Options::default()).unwrap()
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(16))]

    #[test]
    fn reading_on_is_reading_afresh(is_codex: bool, events in prop::collection::vec(event(), 20..50)) {
        let home = tempfile::tempdir().unwrap();
        let mut log = Log::new(home.path(), is_codex);
        let library = open(home.path());
        for event in events {
            // A change in place is only noticed if the file has not grown as well.
            let is_in_place = matches!(event, Event::Rewrite | Event::Cut(_));
            if is_in_place {
                check(&library, &mut log);
            }
            log.apply(event);
            if is_in_place || matches!(event, Event::Look) {
                check(&library, &mut log);
            }
        }
        check(&library, &mut log);
    }
}

#[test]
fn what_was_read_is_not_read_again_when_the_file_grows() {
    for is_codex in [false, true] {
        let home = tempfile::tempdir().unwrap();
        let mut log = Log::new(home.path(), is_codex);
        let library = open(home.path());
        for event in [Event::Bulk, Event::Bulk, Event::Reply, Event::Prompt] {
            log.apply(event);
        }
        check(&library, &mut log);
        // Nobody edits a file's start in place, so this shows whether it is read twice.
        log.lines.iter_mut().for_each(|line| *line = line.replace("wa1x", "wb1x"));
        log.apply(Event::Reply);
        log.write();
        library.refresh().unwrap();
        let query = Query::parse("wa1x wa6x", library.environment()).unwrap().strict().unwrap();
        let found = library.find(&query, Sort::default(), &Progress::default()).unwrap();
        assert_eq!(found.hits.len(), 1);
    }
}
