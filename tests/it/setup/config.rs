use crate::support::Home;

const FILE: &str = if cfg!(target_os = "macos") {
    "Library/Application Support/librarian/config.toml"
} else {
    ".config/librarian/config.toml"
};

pub fn configured(text: impl AsRef<[u8]>) -> Home {
    let (home, _) = Home::with_hermes();
    std::fs::create_dir_all(home.join(FILE).parent().unwrap()).unwrap();
    std::fs::write(home.join(FILE), text).unwrap();
    home
}

#[test]
fn what_config_prints_is_a_configuration_with_the_same_effect() {
    let home = configured(
        "stale_days = 9\narchive_root = \"~/notes\"\ncommands.hermes = \"uv run 'my hermes'\"\n",
    );
    let settings = home.json(&["config"])["settings"].take();
    assert_eq!(settings["stale_days"], 9);
    assert_eq!(settings["archive_root"], home.join("notes").to_str().unwrap());
    assert_eq!(settings["commands"]["hermes"], serde_json::json!(["uv", "run", "my hermes"]));
    let printed = home.run(&["config"]).exits(0).prints(FILE).stdout;
    assert_eq!(configured(printed).json(&["config"])["settings"], settings);
}

#[test]
fn a_byte_order_mark_and_crlf_change_nothing() {
    let settings = |text: &str| configured(text).json(&["config"])["settings"].take();
    assert_eq!(
        settings("\u{feff}stale_days = 9\r\nquery = \"a\"\r\n"),
        settings("stale_days = 9\nquery = \"a\"\n")
    );
}

#[test]
fn a_mistake_names_its_line_and_what_was_meant() {
    let mistakes: [(&[u8], &str, &str); 7] = [
        (b"query = \"\"\nstale_dyas = 9", "line 2", "`stale_days`"),
        (b"[[homes]]\nagent = \"codex\"\npath = \"/a\"\nreadonly = true", "line 4", "`read_only`"),
        (b"[[homes]]\nagent = \"cluade\"\npath = \"/a\"", "line 2", "`claude`"),
        (b"[commands]\n\nhermse = \"h\"", "line 3", "`hermes`"),
        (b"\nstale_days = \"soon\"", "line 2", "soon"),
        (b"\nquery = \"caf\xe9\"", "line 2", "UTF-8"),
        (b"version = 2\nfuture = true", "newer", "upgrade"),
    ];
    for (text, place, help) in mistakes {
        configured(text).run(&["list"]).exits(2).warns(place).warns(help);
    }
}

#[test]
fn two_actions_on_one_key_are_both_named() {
    let home = configured("[keys]\n\narchive = \"d\"");
    home.run(&["config"]).exits(2).warns("line 3").warns("archive").warns("delete");
}

#[test]
fn an_added_home_is_listed_and_can_be_read_only() {
    let home = configured(
        "[[homes]]\nagent = \"hermes\"\nname = \"laptop\"\npath = \"~/copy\"\nread_only = true",
    );
    let copy = crate::support::Hermes::create(&home.join("copy"));
    copy.session("a").title("From the laptop").user("walrus");
    let before = copy.dump();
    assert_eq!(home.json(&["list", "walrus"])["sessions"][0]["ref"], "hermes@laptop:a");
    crate::support::Hermes::open(&home.join(".hermes")).session("a").title("The original");
    assert_eq!(home.session("hermes:a")["title"], "The original");
    home.run(&["rename", "hermes@laptop:a", "New", "--now"]).exits(1).warns("read-only");
    copy.assert_unchanged(&before);
}
