//! The configuration's keys, theme, query and sort.

use ratatui::style::Color;

use super::{Driver, Scene, WIDE};
use crate::library::{Library, Options};
use crate::tui::Preferences;
use crate::tui::keys::Command;

#[test]
fn keys_query_and_sort_are_taken_from_the_configuration() {
    let scene = Scene::usual();
    scene.configure(
        "query = 'pricing'\nsort = 'title'\n[keys]\ndelete = 'Z'\narchive = ['d']\npin = []\nquit = ['q', 'ctrl-q']",
    );
    let mut driver = scene.open(WIDE);
    driver.shows("› pricing ").shows("by title").shows("d archive").shows("Z delete");
    driver.press("g a p shift-z j d j : p i n enter");
    assert_eq!(driver.plan(), ["archive price", "delete draft", "pin retro"]);
}

#[test]
fn a_newer_action_gives_up_a_key_that_the_configuration_uses() {
    let scene = Scene::usual();
    scene.configure("[keys]\narchive = '~'");
    let mut driver = scene.open(WIDE);
    driver.press("~");
    assert_eq!(driver.plan().len(), 1);

    // Only where both would be heard.
    scene.configure("[keys]\nolder_commit = 'left'\ntag = 'b'");
    let keymap = Preferences::of(scene.library().environment()).unwrap().keymap;
    assert_eq!(keymap.label(Command::PreviousAgent), "←");
    assert_eq!(keymap.label(Command::ByProject), ":by_project");
}

#[test]
fn a_bad_setting_names_its_line_and_what_was_meant() {
    for (toml, expected) in [
        ("\ntheme = 'ligth'", "line 2: there is no theme `ligth`; did you mean `light`?"),
        ("start = 'serch'", "line 1: there is no start `serch`; did you mean `search`?"),
        ("sort = 'titel'", "line 1: there is no sort `titel`; did you mean `title`?"),
        ("[keys]\narchve = 'z'", "line 2: there is no action `archve`; did you mean `archive`?"),
        ("[keys]\narchive = 'ctlr-z'", "line 2: there is no key `ctlr-z`; did you mean `ctrl-z`?"),
        ("[keys]\narchive = 'spcae'", "did you mean `space`?"),
        (
            "[keys]\narchive = 'd'",
            "line 2: `d` is bound to `archive` here, and to `delete` by default",
        ),
        ("[keys]\narchive = 'j'", "and to `down` by default"),
        ("[keys]\ndown = 'y'", "and to `commit` by default"),
        (
            "[keys]\ntag = 'z'\npin = 'z'",
            "line 3: `z` is bound to `pin` here, and to `tag` on line 2",
        ),
        ("[keys]\ncommit = ['y', 'Enter']", "line 2: `commit` cannot be bound to Enter"),
        ("[keys]\ncommit = 'ctrl-j'", "cannot be bound to Enter"),
        ("[keys]\nquit = []", "`quit` needs a key"),
        ("[keys]\naccept = 'z'", "`z` edits text"),
    ] {
        let scene = Scene::empty();
        scene.configure(toml);
        let error = Preferences::of(scene.library().environment()).err().expect(toml).to_string();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn a_terminal_with_16_colours_gets_no_others() {
    let scene = Scene::usual();
    for theme in ["auto", "light"] {
        scene.configure(&format!("theme = '{theme}'"));
        for (term, expected) in [("xterm", false), ("xterm-256color", true)] {
            let mut environment = scene.environment();
            environment.vars.insert("TERM".into(), term.into());
            let mut driver =
                Driver::start(Library::open(environment, Options::default()).unwrap(), WIDE);
            let cells = &driver.settle().buffer().content;
            assert_eq!(cells.iter().any(|cell| matches!(cell.fg, Color::Indexed(_))), expected);
        }
    }
}
