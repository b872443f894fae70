//! What keys do, however fast they come and whatever changes meanwhile.

use crossterm::event::MouseEventKind;
use ratatui::backend::Backend;
use ratatui::style::Color;

use super::{Driver, NARROW, Scene, WIDE};
use crate::library::{Library, Options, Purpose, Selection, Selector};
use crate::session::{Action, Author, Change, Progress};
use crate::tui::app::Exit;

#[test]
fn only_a_y_pressed_after_the_dry_run_was_drawn_commits() {
    let scene = Scene::usual();
    let before = scene.hermes.dump();
    let mut driver = scene.open(WIDE);
    driver.press("j d").type_ahead("c y").settle().shows("Nothing was committed");
    driver.press("enter shift-y").paste("y").shows("Dry run");
    // Loaded, but in a terminal too small to show it.
    driver.press("esc").resize((60, 3)).press("c y").resize(WIDE);
    scene.hermes.assert_unchanged(&before);

    driver.press("y").shows("Applied 1 delete");
    assert!(!scene.hermes.ids().contains(&"price".to_owned()));
    driver.type_ahead("u y").settle().shows("Undoing it would");
    assert!(!scene.hermes.ids().contains(&"price".to_owned()));
    driver.press("y").shows("restored");
    scene.hermes.assert_unchanged(&before);
}

#[test]
fn keys_typed_ahead_of_a_search_act_on_its_rows() {
    let scene = Scene::usual();
    let mut driver = Driver::start(scene.library(), WIDE);
    driver.settle().type_ahead("/ r e t r o enter a / ctrl-u t r i p enter d").settle();
    assert_eq!(driver.plan(), ["archive retro", "delete trip"]);
}

#[test]
fn keys_typed_ahead_of_marking_act_on_the_marks() {
    let scene = Scene::usual();
    let mut driver = scene.open(WIDE);
    driver.search("pricing").type_ahead("* a").settle();
    assert_eq!(driver.plan(), ["archive draft", "archive price", "archive retro"]);
}

#[test]
fn fuzzy_matches_are_labelled_and_never_marked_in_bulk() {
    let scene = Scene::usual();
    let mut driver = scene.open(WIDE);
    driver.search("rdsdbg").shows("≈ Redis debug").shows("≈ fuzzy");
    driver.type_ahead("* d").settle().shows("Marked 0 sessions");
    assert_eq!(driver.plan(), [""; 0]);
}

#[test]
fn a_bulk_delete_names_what_it_spared() {
    let scene = Scene::usual();
    let mut driver = scene.open(WIDE);
    driver.press("j p c y esc").shows("★ pinned").press("* d").shows("Spared 2");
    assert_eq!(driver.plan(), ["delete draft", "delete retro", "delete trip"]);
    driver.press("!").shows("\"Q3 pricing\"").shows("pinned").shows("\"Redis debug\"");
}

#[test]
fn outside_changes_move_neither_the_cursor_nor_the_marks() {
    let scene = Scene::usual();
    let mut driver = scene.open(WIDE);
    driver.press("j space");
    scene.hermes.session("new").title("Just started").user("Hello").seconds_old(1);
    scene.hermes.edit("retro").user("One more thing");
    driver.look().shows("Just started").shows("One more thing");
    assert_eq!(driver.current(), "retro");
    driver.press("a");
    assert_eq!(driver.plan(), ["archive price"]);
}

#[test]
fn what_an_agent_stages_appears_and_is_not_committed_unseen() {
    let scene = Scene::usual();
    let mut driver = scene.open(WIDE);
    driver.press("j a c");
    let library = scene.library();
    let selector = Selector::Matching("retro".into());
    let selected = library.select(&selector, Purpose::Change, &Progress::default()).unwrap();
    let session = &selected.sessions[0];
    let change = Change {
        author: Author::Agent("hermes".into()),
        reason: Some("a duplicate".into()),
        ..Change::new(session, Action::Delete)
    };
    library.stage(vec![change], Selection::Named).unwrap();
    driver.look().press("y esc").shows("by hermes  a duplicate");
    assert_eq!(driver.plan(), ["delete retro"]);
    driver.press("backtab x");
    assert_eq!(driver.plan(), [""; 0]);
}

#[test]
fn a_rename_steps_through_the_marks() {
    let scene = Scene::usual();
    let mut driver = scene.open(NARROW);
    driver.press("j space space space r").shows("Rename 1 of 3  Q3 pricing");
    driver
        .paste(" v2")
        .press("enter enter")
        .shows("Rename 3 of 3")
        .paste("Email")
        .press("enter c y");
    let titles = "SELECT title FROM sessions WHERE id IN ('price', 'retro', 'draft') ORDER BY id";
    assert_eq!(
        scene.hermes.values::<String>(titles),
        ["Email", "Q3 pricing v2", "Q3 pricing retro"]
    );
}

#[test]
fn a_refused_title_stays_to_be_mended() {
    let scene = Scene::usual();
    let mut driver = scene.open(WIDE);
    driver
        .press("j space space r")
        .paste(&"!".repeat(200))
        .press("enter")
        .shows("✗")
        .shows("Rename 1 of 2");
    driver.type_ahead("ctrl-u a enter ctrl-u b enter").settle().shows("→ a").shows("→ b");
}

#[test]
fn tags_come_and_go() {
    let scene = Scene::usual();
    let mut driver = scene.open(WIDE);
    driver.press("j t").paste("#work").press("enter c y esc").shows("Q3 pricing #work");
    driver.press("shift-t enter c y esc").lacks("#work");
}

#[test]
fn the_dry_run_turns_deletes_of_real_content_into_archives() {
    let scene = Scene::usual();
    scene.hermes.session("empty").days_old(200);
    let mut driver = scene.open(WIDE);
    driver.press("j d shift-g d c a").lacks("instead");
    assert_eq!(driver.plan(), ["archive price", "delete empty"]);
}

#[test]
fn the_dry_run_backs_up_and_forces() {
    let scene = Scene::usual();
    let mut driver = scene.open(WIDE);
    driver.press("d c").shows("blocked").press("y").shows("Nothing is ready");
    driver
        .press("f b")
        .shows("[x] back up to ~/data/exports")
        .press("y")
        .shows("Saved as Markdown");
    let saved = scene.home().join("data/exports").read_dir().unwrap().next().unwrap().unwrap();
    assert!(std::fs::read_to_string(saved.path()).unwrap().contains("The pool is too small."));
    assert!(!scene.hermes.ids().contains(&"live".to_owned()));
}

#[test]
fn an_older_commit_is_a_key_away() {
    let scene = Scene::usual();
    let mut driver = scene.open(WIDE);
    driver
        .press("j a c y esc p c y u")
        .shows("Commit 2 by you")
        .press("left")
        .shows("Commit 1 by you");
    driver.press("y").shows("unarchived").press("esc").shows("★ Q3 pricing retro");
}

#[test]
fn quitting_waits_for_a_commit_and_says_how_far_it_got() {
    let scene = Scene::usual();
    let mut driver = scene.open(WIDE);
    driver.press("j space space space d c").type_ahead("y ctrl-c");
    assert!(driver.app.take_exit().is_none());
    driver.settle();
    assert!(matches!(driver.app.take_exit(), Some(Exit::Quit)));
    let deleted = 6 - scene.hermes.ids().len();
    assert_eq!(deleted + driver.plan().len(), 3);
    assert_eq!(driver.app.farewell().unwrap().contains("To undo"), deleted > 0);
}

#[test]
fn the_first_screen_comes_from_the_catalog_and_says_so() {
    let scene = Scene::usual();
    drop(scene.open(WIDE));
    let mut driver = Driver::start(scene.library(), WIDE);
    // The stores' replies are left unheard.
    while driver.app.list.totals.is_none() {
        match driver.events.recv_timeout(std::time::Duration::from_secs(60)).unwrap() {
            super::Event::Done(done) if done.lane == crate::tui::jobs::Lane::Refresh => {}
            event => driver.app.handle(event),
        }
    }
    driver.paint();
    driver.shows("Q3 pricing retro").shows("checking");
}

#[test]
fn the_preview_opens_at_the_match() {
    let scene = Scene::empty();
    let filler = vec!["Nothing to see"; 60];
    scene
        .hermes
        .session("a")
        .title("Long")
        .chat(&filler)
        .user("我们下个月去桂林旅游")
        .chat(&filler);
    let mut driver = scene.open(WIDE);
    driver.search("桂林").shows("我们下个月去桂林旅游");
    assert_eq!(driver.highlighted(), "桂林");
    driver.resize(NARROW).shows("去桂林旅游");
    assert_eq!(driver.highlighted(), "桂林");
}

#[test]
fn the_reader_reaches_the_end_of_a_huge_message() {
    let scene = Scene::empty();
    let huge = format!("first needle\n{}last needle", "a line of a long log\n".repeat(50_000));
    scene.hermes.session("a").title("Huge").chat(&[&huge, "That was long."]);
    let mut driver = scene.open(NARROW);
    driver.type_ahead("v / n e e d l e enter n").settle().shows("▸  last needle");
    driver.press("n").shows("▸  first needle").press("shift-g").shows("That was long.");
}

#[test]
fn the_mouse_moves_the_cursor() {
    let scene = Scene::usual();
    let mut driver = scene.open(WIDE);
    assert_eq!(driver.click_on("Q3 pricing").current(), "price");
    assert_eq!(driver.mouse(MouseEventKind::ScrollDown, 10, 4).current(), "trip");
}

#[test]
fn profiles_are_switched_in_turn() {
    let scene = Scene::usual();
    scene.hermes.profile("work").session("w").title("Standup").user("Notes");
    let mut driver = scene.open(WIDE);
    driver.press("space shift-p").shows("hermes/work").shows("Standup").lacks("marked");
    driver.press("shift-p").shows("hermes/default").shows("Q3 pricing");
}

#[test]
fn a_store_that_cannot_be_read_is_not_an_empty_library() {
    let scene = Scene::empty();
    std::fs::write(scene.hermes.path(), "not a database, though long enough to be one").unwrap();
    scene.open(WIDE).shows("No sessions could be read").press("!").shows("not a SQLite database");
}

#[test]
fn no_color_leaves_no_colour() {
    let scene = Scene::usual();
    let mut environment = scene.environment();
    environment.vars.insert("NO_COLOR".into(), "1".into());
    let mut driver = Driver::start(Library::open(environment, Options::default()).unwrap(), WIDE);
    for keys in ["/ p r i enter d", "c", "esc v"] {
        let cells = &driver.settle().press(keys).buffer().content;
        assert!(cells.iter().all(|cell| (cell.fg, cell.bg) == (Color::Reset, Color::Reset)));
    }
}

#[test]
fn a_look_that_finds_nothing_writes_nothing() {
    let scene = Scene::usual();
    let mut driver = scene.open(WIDE);
    // Any frame that is written hides the cursor.
    driver.terminal.show_cursor().unwrap();
    assert!(driver.look().terminal.cursor_visible());
    assert!(!driver.press("j").terminal.cursor_visible());
}
