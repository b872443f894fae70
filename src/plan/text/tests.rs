use proptest::prelude::*;

use super::*;
use crate::session::{Author, Error, Kind};

fn session(id: &str, title: Option<&str>) -> Arc<Session> {
    let key = Key { id: id.into(), ..Key::default() };
    Arc::new(Session { key, id: id.into(), title: title.map(Into::into), ..Session::default() })
}

fn edits<'a>(text: &'a PlanText, sessions: &[Arc<Session>], saved: &[u8]) -> Edits<'a> {
    let listed = |key: &Key| sessions.iter().find(|session| session.key == *key).cloned();
    let resolve = |_: &str| Err(Error::not_found("no such session"));
    text.edits(&Saved::new(saved), &Lookup { listed: &listed, resolve: &resolve })
}

fn every_action(words: &str) -> Vec<Action> {
    let some = || Some(words.to_owned());
    vec![
        Action::Rename { new_title: some() },
        Action::Rename { new_title: None },
        Action::Archive,
        Action::Unarchive,
        Action::Delete,
        Action::Restore { new_title: some() },
        Action::Restore { new_title: None },
        Action::Pin,
        Action::Unpin,
        Action::Tag { name: words.into() },
        Action::Untag { name: words.into() },
        Action::Park { model: some(), provider: None, cwd: None },
        Action::Fork { from: Key::default(), at: Some(3), focus: some() },
        Action::Unknown { action: words.into() },
    ]
}

const AWKWARD: &str = "(\\PC|[ \t\r\n#:\"'\0\u{1b}\u{85}\u{a0}\u{2028}\u{202e}\u{feff}é]|\ndelete b |# error: ){0,12}";

proptest! {
    #[test]
    fn text_that_is_only_saved_again_changes_nothing(
        ids in [AWKWARD, AWKWARD],
        title in proptest::option::of(AWKWARD),
        words in AWKWARD,
    ) {
        let sessions = [
            session(&ids[0], title.as_deref()),
            session(&ids[1], Some(&words)),
            session("b", title.as_deref()),
        ];
        let row = |action| Change { reason: Some(words.clone()), ..Change::new(&sessions[0], action) };
        let rows = every_action(&words).into_iter().map(row).collect();
        let text = PlanText::new(rows, &sessions, |_| None);
        prop_assert!(!text.text.contains(|c: char| c.is_control() && c != '\n'));
        let plain = &text.text;
        let utf16 = format!("\u{feff}{plain}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        let forms: [Vec<u8>; 5] = [
            plain.clone().into(),
            format!("\u{feff}{}", plain.replace('\n', " \t\r\n")).into(),
            plain.replace('\n', "\r").into(),
            plain.replace('\n', "\n\n\u{a0} ").into(),
            utf16,
        ];
        for saved in forms {
            let edits = edits(&text, &sessions, &saved);
            let is_idle = edits.wanted.is_empty() && edits.unwanted.is_empty();
            prop_assert!(is_idle && edits.problems.is_empty(), "{edits:?}");
        }
    }

    #[test]
    fn errors_that_are_written_in_change_no_line(bytes in any::<Vec<u8>>(), message in AWKWARD) {
        let saved = Saved::new(&[b"keep a\n", &bytes[..]].concat());
        let problems = [Problem { line: 0, error: Error::usage(message) }];
        prop_assert!(Saved::new(&saved.with_problems(&problems)).says_the_same(&saved));
    }
}

#[test]
fn another_verb_keeps_the_reason_and_the_keeper_but_not_the_force() {
    let sessions = [session("a", Some("Two\nlines"))];
    let row = Change {
        kind: Some(Kind::Near),
        reason: Some("nearly the same as b".into()),
        keeper: Some(Key::default()),
        author: Author::Tidy,
        force: true,
        ..Change::new(&sessions[0], Action::Archive)
    };
    let text = PlanText::new(vec![row.clone()], &[], |_| None);
    let edits = edits(&text, &sessions, b"Delete a Two lines\nrename a  Two   lines");
    let wanted: Vec<_> = edits.wanted.into_iter().map(|it| it.change).collect();
    assert_eq!(
        wanted,
        [Change { action: Action::Delete, author: Author::User, force: false, ..row }]
    );
}

#[test]
fn each_bad_line_has_its_own_error() {
    let sessions = [session("a", Some("Café"))];
    let text = PlanText::new(Vec::new(), &sessions, |_| None);
    for (saved, why) in [
        (&b"archive"[..], "VERB ID TITLE"),
        (b"drop a", "not a verb"),
        (b"tag a work", "tag:NAME"),
        (b"archive z", "no session has the id"),
        (b"rename a", "cannot be empty"),
        (b"fork a", "cannot be added"),
        (b"keep a Caf\xe9", "not UTF-8"),
        (b"pin a\nunpin a", "unpin contradicts its pin"),
        (b"delete a Another title", "delete contradicts its rename"),
        (b"keep a One\narchive a Other", "rename contradicts its rename"),
    ] {
        let problems = edits(&text, &sessions, saved).problems;
        assert!(
            matches!(&problems[..], [it] if it.error.to_string().contains(why)),
            "{problems:?}"
        );
    }
    assert!(edits(&text, &sessions, "keep a Cafe\u{301}".as_bytes()).wanted.is_empty());
}
