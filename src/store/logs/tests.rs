use std::path::PathBuf;

use proptest::prelude::*;
use serde_json::{Value, json};

use super::*;
use crate::session::{CallStatus, Change, Depth, Role, Time, ToolKind, Transcript};
use crate::store::files::RecordTypes;
use crate::store::{PartReader, Request};

/// The least that an agent must supply. It has no writer.
#[derive(Default)]
struct Kite;

const SHAPE: Shape = Shape {
    name: "kite",
    title: "Kite",
    tested: &[],
    root: |environment| environment.home.clone(),
    folder: "logs",
    logs: &["logs/*.jsonl"],
    is_log: files::is_json,
    companion: None,
    types: RecordTypes { of: RecordTypes::member_type, said: "said", others: "" },
    links: ["id", "after"],
    branches: true,
    session_member: "session",
    hook_tells_every_switch: false,
};

impl Format for Kite {
    fn shape(&self) -> &'static Shape {
        &SHAPE
    }

    fn id_in(&self, log: &Path) -> Option<SessionId> {
        Some(log.file_stem()?.to_str()?.into())
    }

    fn read(&self, mut record: Value) -> Vec<Item> {
        let (id, other) = (string(&mut record["id"]), string(&mut record["other"]));
        let (kind, arguments, status) = (ToolKind::Read, Value::Null, CallStatus::Failed);
        vec![match &*string(&mut record["type"]) {
            "call" => Item::Call { name: id.clone(), id, kind, arguments },
            "result" => Item::Outcome(Outcome { call: other, status, ..Outcome::default() }),
            "compaction" => Item::Compaction { summary: id, first_kept: Some(other) },
            _ => Item::Said(Role::User, id),
        }]
    }

    fn launch(&self, root: &Root, _: &Session) -> Result<Launch> {
        Ok(root.command(SHAPE.name, &[], "", None))
    }

    fn windows(&self, _: &Root) -> Result<Vec<Window>> {
        Ok(Vec::new())
    }

    fn occupants(&self, _: &Root, _: &ProcessTable) -> Vec<Occupant> {
        Vec::new()
    }
}

fn store_with(home: &Path, records: &[Value]) -> (Logs, Session) {
    let text: String = records.iter().map(|record| format!("{record}\n")).collect();
    disk::replace(&PathBuf::from_iter([home, "logs/a.jsonl".as_ref()]), text.as_bytes()).unwrap();
    let store = Logs::at::<Kite>(&Environment::scratch(home, Time(0)), None);
    let session = store.reader().unwrap().session(&"a".into(), None).unwrap().unwrap();
    (store, session)
}

#[test]
fn with_no_writer_a_session_is_read_captured_and_marked_and_never_changed() {
    let home = tempfile::tempdir().unwrap();
    let (store, session) = store_with(home.path(), &[json!({"id": "hello"})]);
    let (mut reader, mut writer) = (store.reader().unwrap(), store.writer().unwrap());
    assert_eq!(reader.transcript(&session, Depth::Said).unwrap().messages[0].text, "hello");
    assert_eq!(reader.capture(&session).unwrap().files.len(), 1);
    for mark in [Action::Archive, Action::Pin, Action::Tag { name: "x".into() }] {
        assert!(!writer.holds(&mark, Some(&session)).unwrap());
    }
    let change = Change::new(&session, Action::Delete);
    let request = Request { change: &change, session: Some(&session), reverts: None };
    assert!(writer.holds(&change.action, Some(&session)).unwrap());
    assert!(
        writer.check(&[request]).unwrap()[0].as_ref().unwrap_err().message.contains("only read")
    );
    assert!(writer.prepare(&request, home.path()).is_err());
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(48))]

    /// Each step is a record's type, and how far back its parent and the other record that it names are.
    #[test]
    fn reading_in_parts_gives_what_reading_whole_does(
        steps in prop::collection::vec((0..8usize, prop_oneof![6 => Just(1usize), 1 => 1..12usize], 1..6usize), 1..24),
    ) {
        let record = |(at, &(kind, parent, other)): (usize, &(usize, usize, usize))| {
            let back = |steps| at.checked_sub(steps).map(|it| it.to_string());
            let kind = ["call", "result", "compaction"].get(kind).unwrap_or(&"said");
            let padding = " ".repeat(90_000);
            json!({"type": kind, "id": at.to_string(), "after": back(parent), "other": back(other), "padding": padding})
        };
        let home = tempfile::tempdir().unwrap();
        let (store, session) = store_with(home.path(), &Vec::from_iter(steps.iter().enumerate().map(record)));
        let (mut reader, mut parts) = (store.reader().unwrap(), PartReader::<Transcript>::default());
        let joined = loop {
            let (mut earlier, part) = parts.next(|cursor| reader.read_on(&session, cursor)).unwrap();
            earlier.messages.iter_mut().for_each(|message| message.active &= !part.compacts);
            let joined = earlier.followed_by(part.transcript);
            let Some(bookmark) = part.next else { break joined };
            parts.pass(bookmark, joined);
        };
        prop_assert_eq!(joined, reader.transcript(&session, Depth::Said).unwrap());
    }
}
