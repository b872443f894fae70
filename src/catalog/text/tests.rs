//! The index against FTS5, which is asked the same of the same chunks.

use std::collections::{BTreeSet, HashSet};

use proptest::prelude::*;
use rusqlite::Connection;

use super::chunk::PARTS;
use super::*;
use crate::catalog::Catalog;

const WORD: &str = "(a|ab|abc|b|ba|c|桂|林|x[a-z])";

/// For each chunk and each of its parts, some texts.
type Chunks = Vec<[Vec<String>; PARTS]>;

#[derive(Clone, Debug)]
enum Step {
    /// Each session, whether it counts as new, and its text.
    Save(Vec<(i64, bool, Chunks)>),
    /// Adds a chunk to what the session has.
    Grow(i64, [Vec<String>; PARTS]),
    Remove(i64),
    Purge,
}

fn step() -> impl Strategy<Value = Step> {
    let text = || prop::collection::vec(WORD, 1..14).prop_map(|words| words.join(" "));
    let chunk = move || [(); PARTS].map(|()| prop::collection::vec(text(), 0..3));
    let session = || 1..12_i64;
    let texts = (any::<bool>(), prop::collection::vec(chunk(), 0..3));
    let saved = prop::collection::btree_map(session(), texts, 1..3)
        .prop_map(|all| all.into_iter().map(|(at, (new, chunks))| (at, new, chunks)).collect());
    prop_oneof![
        6 => saved.prop_map(Step::Save),
        6 => (session(), chunk()).prop_map(|(session, chunk)| Step::Grow(session, chunk)),
        2 => session().prop_map(Step::Remove),
        1 => Just(Step::Purge),
    ]
}

fn phrase() -> impl Strategy<Value = Phrase> {
    (prop::collection::vec(WORD, 1..4), any::<bool>())
        .prop_map(|(words, prefix)| Phrase { words: words.join(" "), prefix })
}

fn chunk(parts: &[Vec<String>; PARTS]) -> Chunk {
    let mut chunk = Chunk::default();
    for (part, texts) in parts.iter().enumerate() {
        texts.iter().for_each(|text| _ = chunk.add(part, text));
    }
    chunk
}

fn save(catalog: &Catalog, sessions: &[(i64, bool, Chunks)]) {
    let mut batch = TextBatch::default();
    for (session, is_new, chunks) in sessions {
        let chunks = chunks.iter().map(chunk).collect();
        match is_new {
            true => batch.add_new(SessionNumber(*session), chunks),
            false => batch.add_changed(SessionNumber(*session), 0, chunks),
        }
    }
    let listed = sessions.iter().map(|(session, ..)| SessionNumber(*session)).collect();
    catalog.write(|connection| batch.finish().save(connection, &listed)).unwrap();
}

fn said(session: i64, text: &str) -> (i64, bool, Chunks) {
    (session, true, vec![[Vec::new(), vec![text.into()], Vec::new()]])
}

fn having(catalog: &Catalog, words: &str) -> Result<Vec<SessionNumber>> {
    catalog.containing(&Phrase { words: words.into(), prefix: false }, Field::Anywhere)
}

fn ask(catalog: &Catalog, sql: &str) -> i64 {
    catalog.read(|connection| Ok(connection.query_row(sql, [], |row| row.get(0))?)).unwrap()
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(48))]

    #[test]
    fn it_answers_as_fts5_does(
        steps in prop::collection::vec(step(), 1..40),
        phrases in prop::collection::vec(phrase(), 12),
    ) {
        let folder = tempfile::tempdir().unwrap();
        let catalog = Catalog::new(folder.path());
        let mut held: BTreeMap<i64, Chunks> = BTreeMap::new();
        for step in steps {
            match step {
                Step::Save(sessions) => {
                    save(&catalog, &sessions);
                    held.extend(sessions.into_iter().map(|(session, _, chunks)| (session, chunks)));
                }
                Step::Grow(session, chunk) => {
                    held.entry(session).or_default().push(chunk);
                    save(&catalog, &[(session, false, held[&session].clone())]);
                }
                Step::Remove(session) => {
                    held.remove(&session);
                    catalog.write(|connection| remove(connection, &[SessionNumber(session)])).unwrap();
                }
                Step::Purge => catalog.write(|connection| purge(connection)).unwrap(),
            }
        }

        let peer = Connection::open_in_memory().unwrap();
        let create = "CREATE VIRTUAL TABLE t USING fts5 (session UNINDEXED, opening, body, files, tokenize = ascii)";
        peer.execute(create, []).unwrap();
        for (session, chunks) in &held {
            for Chunk([opening, body, files]) in chunks.iter().map(chunk) {
                peer.execute("INSERT INTO t VALUES (?, ?, ?, ?)", (session, opening, body, files)).unwrap();
            }
        }
        let theirs = |expression: &str| -> BTreeSet<i64> {
            let mut select = peer.prepare("SELECT session FROM t WHERE t MATCH ?").unwrap();
            select.query_map([expression], |row| row.get(0)).unwrap().map(Result::unwrap).collect()
        };
        let ours = |found: Result<Vec<SessionNumber>>| found.unwrap().iter().map(|number| number.0).collect::<BTreeSet<_>>();
        let quoted = |phrase: &Phrase| format!("\"{}\"{}", phrase.words, if phrase.prefix { "*" } else { "" });
        for phrase in &phrases {
            for (field, column) in [(Field::Anywhere, ""), (Field::Opening, "opening: "), (Field::Files, "files: ")] {
                let expression = format!("{column}{}", quoted(phrase));
                prop_assert_eq!(ours(catalog.containing(phrase, field)), theirs(&expression), "{}", expression);
            }
        }
        for together in phrases.windows(2).chain(phrases.windows(3)) {
            let expression = format!("NEAR({}, 8)", together.iter().map(quoted).collect::<Vec<_>>().join(" "));
            prop_assert_eq!(ours(catalog.containing_together(together)), theirs(&expression), "{}", expression);
        }
        catalog.write(|connection| purge(connection)).unwrap();
        let words: Vec<String> = ('a'..='z').rev().flat_map(|c| [format!("x{c}"), format!("a{c}")]).collect();
        let expected: Vec<bool> = words.iter().map(|word| !theirs(word).is_empty()).collect();
        prop_assert_eq!(catalog.may_have_words(&words).unwrap(), expected);
    }

    #[test]
    fn bytes_that_we_did_not_write_are_damage_and_no_panic(
        junk in prop::collection::vec(prop_oneof![0..4_u8, any::<u8>()], 0..40),
        target in prop::sample::select(&["pages SET body", "volumes SET spans"]),
    ) {
        let folder = tempfile::tempdir().unwrap();
        let catalog = Catalog::new(folder.path());
        save(&catalog, &[said(1, "one two"), said(2, "two three")]);
        catalog.write(|connection| remove(connection, &[SessionNumber(1)])).unwrap();
        catalog.write(|connection| Ok(connection.execute(&format!("UPDATE {target} = ?"), [&junk])?)).unwrap();
        let outcomes = [having(&catalog, "two three").map(drop), catalog.write(|connection| purge(connection))];
        for error in outcomes.into_iter().filter_map(Result::err) {
            prop_assert_eq!(error.kind, crate::session::ErrorKind::Damaged);
        }
    }
}

#[test]
fn words_are_found_on_every_page_and_a_prefix_across_pages() {
    let folder = tempfile::tempdir().unwrap();
    let catalog = Catalog::new(folder.path());
    let long = "z".repeat(20_000);
    let text = |session| format!("w{session:04} {} {long}", "common ".repeat(20));
    let sessions: Vec<_> = (1..=1500).map(|session| said(session, &text(session))).collect();
    save(&catalog, &sessions);
    assert!(ask(&catalog, "SELECT count(*) FROM pages") > 4);
    for session in 1..=1500 {
        assert_eq!(
            having(&catalog, &format!("w{session:04} common")).unwrap(),
            [SessionNumber(session)]
        );
    }
    let begun = catalog.containing(&Phrase { words: "w".into(), prefix: true }, Field::Anywhere);
    assert_eq!(begun.unwrap().len(), 1500);
    assert_eq!(having(&catalog, &long).unwrap().len(), 1500);
    assert_eq!(having(&catalog, &long[1..]).unwrap(), []);
    let asked = ["w1500", "w0001", "w1501", "zzz", "w0700"].map(String::from);
    assert_eq!(catalog.may_have_words(&asked).unwrap(), [true, true, false, false, true]);
}

#[test]
fn many_small_saves_leave_few_volumes() {
    let folder = tempfile::tempdir().unwrap();
    let catalog = Catalog::new(folder.path());
    (1..=300).for_each(|session| save(&catalog, &[said(session, "one more message")]));
    assert!(ask(&catalog, "SELECT count(*) FROM volumes") < 20);
    assert_eq!(having(&catalog, "more message").unwrap().len(), 300);
}

#[test]
fn a_session_that_left_the_listing_while_it_was_read_is_not_indexed() {
    let folder = tempfile::tempdir().unwrap();
    let catalog = Catalog::new(folder.path());
    let mut batch = TextBatch::default();
    for session in [1, 2] {
        batch.add_new(SessionNumber(session), said(session, "word").2.iter().map(chunk).collect());
    }
    let listed = HashSet::from([SessionNumber(2)]);
    catalog.write(|connection| batch.finish().save(connection, &listed)).unwrap();
    assert_eq!(having(&catalog, "word").unwrap(), [SessionNumber(2)]);
}
