//! Homes written by real releases of Hermes, against what those releases reported.
//!
//! `LIBRARIAN_SAMPLES` names the folder that holds them. Run with `-- --ignored samples::`.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::support::{Hermes, Home, files_under, strings};

/// A copy of one profile of one sample, made the active profile.
struct Sample {
    name: String,
    home: Home,
    hermes: Hermes,
    expected: Value,
}

fn samples() -> Vec<Sample> {
    let folder = std::env::var_os("LIBRARIAN_SAMPLES").expect("set LIBRARIAN_SAMPLES");
    let mut samples = Vec::new();
    let folders = [PathBuf::from(&folder), Path::new(&folder).join("newer")];
    for entry in folders.iter().flat_map(|it| fs::read_dir(it).unwrap()).map(Result::unwrap) {
        if entry.file_name().to_string_lossy().starts_with("hermes-") {
            let files = files_under(&entry.path());
            let reports = files.iter().filter(|file| file.ends_with("expected.json"));
            samples.extend(reports.map(|report| copy(&entry.path(), &files, report)));
        }
    }
    assert!(!samples.is_empty(), "LIBRARIAN_SAMPLES holds no Hermes home");
    samples
}

fn copy(root: &Path, files: &[PathBuf], report: &Path) -> Sample {
    let mut home = Home::new();
    let target = home.join(".hermes");
    let copied = |file: &Path| target.join(file.strip_prefix(root).unwrap());
    for file in files {
        fs::create_dir_all(copied(file).parent().unwrap()).unwrap();
        // Not `fs::copy`, which would keep the originals' read-only mode.
        fs::write(copied(file), fs::read(file).unwrap()).unwrap();
    }
    let hermes = Hermes::open(copied(report).parent().unwrap());
    home.set("HERMES_HOME", &hermes.home);
    let expected = serde_json::from_slice(&fs::read(report).unwrap()).unwrap();
    Sample { name: report.display().to_string(), home, hermes, expected }
}

impl Sample {
    fn conversations(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.expected["conversations"].as_object().unwrap().iter()
    }
}

/// Every entry of both indexes. An older SQLite wrote them, and stopped at a NUL byte, so our
/// SQLite's own check rejects even an untouched sample.
fn postings(hermes: &Hermes) -> [String; 2] {
    let db = hermes.connect();
    ["messages_fts", "messages_fts_trigram"].map(|index| {
        let table = format!("temp.{index}_entries");
        let create =
            format!("CREATE VIRTUAL TABLE {table} USING fts5vocab(main, {index}, instance)");
        db.execute_batch(&create).unwrap();
        let entries =
            format!("SELECT group_concat(hex(term) || ' ' || doc || ' ' || offset) FROM {table}");
        db.query_row(&entries, [], |row| row.get(0)).unwrap()
    })
}

/// Some fields of each object in an array.
fn project(array: &Value, fields: &[&str]) -> Vec<Vec<Value>> {
    let row = |item: &Value| fields.iter().map(|field| item[field].clone()).collect();
    array.as_array().unwrap().iter().map(row).collect()
}

#[test]
#[ignore = "needs LIBRARIAN_SAMPLES"]
fn the_list_is_hermess_own() {
    for Sample { name, home, expected, .. } in samples() {
        for (report, order, query) in [
            ("listed_without_tool_source", "started", ""),
            ("listed", "started", "is:any -is:archived"),
            ("listed_by_last_active", "active", "is:any -is:archived"),
            ("listed_with_archived", "started", "is:any"),
        ] {
            let list = home.json(&["list", "--all", "--sort", order, "--", query]);
            let wanted = Some(&expected[report]).filter(|rows| !rows.is_null());
            assert_eq!(
                project(&list["sessions"], &["id", "title"]),
                project(wanted.unwrap_or(&expected["listed"]), &["id", "title"]),
                "{report} of {name}"
            );
            assert_eq!(list["warnings"], json!([]), "{name}");
        }
    }
}

#[test]
#[ignore = "needs LIBRARIAN_SAMPLES"]
fn each_session_has_its_facts_and_its_whole_transcript() {
    for sample in samples() {
        for (id, expected) in sample.conversations() {
            let place = format!("{} in {}", expected["key"], sample.name);
            let shown = sample.home.json(&["show", id]);
            let visible = expected.get("stored_visible").unwrap_or(&expected["visible"]);
            let fields = ["role", "text"];
            let said = project(&shown["messages"], &fields);
            assert_eq!(said, project(visible, &fields), "{place}");

            let session = &shown["session"];
            for field in ["title", "source", "archived"] {
                assert_eq!(session[field], expected[field], "{field} of {place}");
            }
            for field in ["started_at", "last_active"] {
                let time = chrono::DateTime::parse_from_rfc3339(session[field].as_str().unwrap());
                let seconds = time.unwrap().timestamp_millis() as f64 / 1e3;
                let error = seconds - expected[field].as_f64().unwrap();
                assert!(error.abs() < 1.0, "{field} of {place}");
            }
            for segment in expected["lineage"].as_array().unwrap() {
                assert_eq!(&sample.home.session(segment.as_str().unwrap())["id"], id, "{place}");
            }
        }
    }
}

#[test]
#[ignore = "needs LIBRARIAN_SAMPLES"]
fn each_session_is_found_by_its_first_words_and_not_by_undone_ones() {
    for sample in samples() {
        let finds = |id: &String, message: &Value| {
            let words = message["text"].as_str().unwrap().replace('"', " ");
            sample.home.list(&format!("is:any \"{words}\"")).contains(id)
        };
        for (id, expected) in sample.conversations() {
            let place = format!("{} in {}", expected["key"], sample.name);
            if let Some(first) = expected["visible"].get(0) {
                assert!(finds(id, first), "{place}");
            }
            let undone = expected["undone"].as_array().unwrap();
            assert!(!undone.iter().any(|message| finds(id, message)), "{place}");
        }
    }
}

#[test]
#[ignore = "needs LIBRARIAN_SAMPLES"]
fn every_change_is_undone_exactly() {
    for sample in samples() {
        let Sample { name, home, hermes, expected } = &sample;
        let ids: Vec<_> = sample.conversations().map(|(id, _)| id.as_str()).collect();
        let side_files = || files_under(&hermes.home.join("sessions"));
        let (before, files, indexed) = (hermes.dump(), side_files(), postings(hermes));

        for id in &ids {
            home.ok(&["rename", id, &format!("Renamed {id}")]);
        }
        for (id, _) in sample.conversations().filter(|(_, it)| it["pinned"] == true) {
            home.ok(&["unpin", id]);
        }
        let listed = strings(&expected["listed"], "id");
        let listed: Vec<_> = listed.iter().map(String::as_str).collect();
        home.apply(&[&["archive"], &listed[..]].concat());
        assert_eq!(home.list("is:any is:archived title:renamed").len(), ids.len(), "{name}");

        home.apply(&[&["delete", "--force"], &ids[..]].concat());
        assert_eq!(hermes.value::<i64>("SELECT count(*) FROM sessions"), 0, "{name}");
        hermes.check_indexes();

        home.undo();
        home.undo();
        hermes.assert_same_rows(&before);
        assert!(postings(hermes) == indexed, "the indexes of {name} differ");
        assert_eq!(side_files(), files, "{name}");
    }
}

#[test]
#[ignore = "needs LIBRARIAN_SAMPLES"]
fn every_table_and_role_is_known() {
    for Sample { name, home, .. } in samples() {
        let report = home.run(&["doctor"]).prints("schema").stdout;
        assert!(!report.contains("does not know"), "{name}: {report}");
    }
}
