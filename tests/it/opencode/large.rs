//! A session too large for one hold of the write lock. OpenCode sees all of it or nothing.

use super::fixture::{OpenCode, home};
use crate::support::Home;
use crate::support::faults::{COMMIT, UNDO};

fn large(is_upgraded: bool) -> (Home, OpenCode) {
    let (home, store) = home();
    let long = "stop ".repeat(100_000);
    store.session("ses_a", "Ferries", &[long.as_str(); 8]);
    store.session("ses_b", "Kiln", &["Fire it", "Fired."]);
    store.sql("INSERT INTO todo VALUES ('ses_a', 'count', 0)");
    if is_upgraded {
        store.upgrade();
        store.sql(
            "INSERT INTO blob VALUES ('own', 'photo'), ('both', 'logo');
             INSERT INTO blob_ref VALUES ('ses_a', 'm', 'own'), ('ses_a', 'm', 'both'), ('ses_b', 'n', 'both')",
        );
    }
    (home, store)
}

#[test]
fn a_kill_between_slices_leaves_it_whole_or_gone() {
    for is_upgraded in [false, true] {
        let (home, store) = large(is_upgraded);
        let shown = || store.count(if is_upgraded { "session_v2" } else { "session" });
        let whole = store.dump();
        home.ok(&["delete", "ses_a"]);
        home.preview(COMMIT);
        home.die_at("store-committed#2", COMMIT);
        assert_eq!(shown(), 1);
        assert!(store.count("part WHERE session_id = 'ses_a'") > 0);
        home.run(&["log"]).warns("it applied 1 change");
        let gone = store.dump();
        assert!(!gone.iter().any(|row| row.contains("ses_a") || row.contains("photo")));
        assert_eq!(store.count("pragma_foreign_key_check"), 0);

        home.preview(UNDO);
        home.die_at("store-committed#3", UNDO);
        assert_eq!(shown(), 1);
        assert!(store.dump() != gone);
        home.run(&["log"]).warns("it applied 0 changes");
        assert!(store.dump() == gone);
        home.undo();
        assert!(store.dump() == whole);
    }
}

#[test]
fn an_id_that_is_made_again_between_slices_stops_the_restore() {
    let (home, store) = large(true);
    home.apply(&["delete", "ses_a"]);
    home.preview(UNDO);
    let paused = home.pause_at("store-committed", UNDO);
    store.new_session("ses_a", None, &[]);
    paused.resume().exits(1).mentions("again");
    assert_eq!(store.count("session_v2"), 2);
    assert_eq!(store.count("pragma_foreign_key_check"), 0);
    assert_eq!(store.count("session_message WHERE session_id = 'ses_a'"), 0);
}
