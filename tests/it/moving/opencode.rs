//! OpenCode's picker goes by a session's project, and by its path within that.

use super::{folder, repository};
use crate::opencode::fixture::{self, OpenCode};
use crate::opencode::fixture_two;

fn place(store: &OpenCode, table: &str) -> [String; 3] {
    let sql = format!(
        "SELECT project_id, worktree, path FROM {table} JOIN project p ON p.id = project_id"
    );
    store.db.query_row(&sql, [], |row| Ok([0, 1, 2].map(|at| row.get(at).unwrap()))).unwrap()
}

#[test]
fn a_repository_keeps_its_project_and_that_follows() {
    let (home, store) = fixture::home();
    store.session("ses_a", "Kiln", &["hello"]);
    store.sql(
        "ALTER TABLE session ADD path; INSERT INTO project VALUES ('noted', '/w/app');
         UPDATE session SET project_id = 'noted', directory = '/w/app/src', path = 'src'",
    );
    let (new, before) =
        (repository(&home, "new", Some("git@example.com:Acme/Shop.git")), store.dump());
    folder(&home, "new/src");
    std::fs::write(home.join("new/.git/opencode"), "noted").unwrap();
    home.apply(&["move", "/w/app", &new]);
    assert_eq!(place(&store, "session"), ["noted", &new, "src"]);
    home.undo();
    assert_eq!(store.dump(), before);

    // Out of its repository.
    let plain = folder(&home, "plain");
    home.apply(&["move", "/w/app/src", &plain]);
    assert_eq!(place(&store, "session"), ["global", "/", &plain[1..]]);
    store.message("ses_a", serde_json::json!({"role": "user"}), &[fixture::text("more")]);
    home.undo();
    assert_eq!(place(&store, "session"), ["noted", "/w/app", "src"]);
}

#[test]
fn a_project_that_is_made_for_a_move_stays_while_any_session_has_it() {
    let (home, store) = fixture_two::fresh();
    store.new_session("ses_a", None, &["hello"]);
    store.sql("ALTER TABLE session_v2 ADD path; UPDATE session_v2 SET directory = '/w/app'");
    let (new, before) = (folder(&home, "new"), store.dump());
    home.apply(&["move", "/w/app", &new]);
    let [project, worktree, path] = place(&store, "session_v2");
    assert_eq!((project.len(), worktree, path), (40, new.clone(), String::new()));
    home.undo();
    assert_eq!(store.dump(), before);

    home.apply(&["move", "/w/app", &new]);
    store.new_session("ses_b", None, &["later"]);
    store.sql(&format!("UPDATE session_v2 SET project_id = '{project}'"));
    home.undo();
    assert_eq!(home.said("ses_b"), ["later"]);
}
