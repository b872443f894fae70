//! The search box, the agents, the arrangements of the list, expiry and the preview's overview.

use crossterm::event::{MouseButton, MouseEventKind};
use serde_json::json;

use super::{Driver, NARROW, Scene, WIDE};
use crate::session::text;
use crate::tui::app::Opening;

impl Scene {
    /// Adds a session of Claude Code in `/srv/shop`, whose agent makes these calls with these outputs.
    fn with_claude(
        self,
        id: &str,
        prompt: &str,
        calls: &[(&str, serde_json::Value, &str)],
    ) -> Self {
        let mut said = vec![("user", json!(prompt))];
        for (at, (name, input, output)) in calls.iter().enumerate() {
            let id = format!("call{at}");
            let call = json!({ "type": "tool_use", "id": id, "name": name, "input": input });
            let result = json!({ "type": "tool_result", "tool_use_id": id, "content": output });
            said.extend([("assistant", json!([call])), ("user", json!([result]))]);
        }
        said.push(("assistant", json!([{ "type": "text", "text": "It is done." }])));
        let record = |(at, (role, content)): (usize, &(&str, serde_json::Value))| {
            let record = json!({
                "type": role, "uuid": format!("u{at}"), "sessionId": id,
                "parentUuid": at.checked_sub(1).map(|before| format!("u{before}")),
                "cwd": "/srv/shop", "gitBranch": "fix/tax", "timestamp": "2026-07-15T12:00:00Z",
                "message": { "id": format!("m{at}"), "role": role, "model": "opus", "content": content },
            });
            format!("{record}\n")
        };
        let folder = self.home().join(".claude/projects/-srv-shop");
        std::fs::create_dir_all(&folder).unwrap();
        let records: String = said.iter().enumerate().map(record).collect();
        std::fs::write(folder.join(format!("{id}.jsonl")), records).unwrap();
        self
    }

    fn of_two_agents() -> Self {
        Self::usual().with_claude(CLAUDE, "Round the tax in the pricing table", &[])
    }
}

const CLAUDE: &str = "0b7c6a52-1d3e-4f60-9a8b-2c4d6e8f0a1b";

impl Driver {
    pub(super) fn click_on(&mut self, shown: &str) -> &mut Self {
        let screen = self.screen();
        let mut rows = (0..).zip(screen.lines());
        let found = rows.find_map(|(y, row)| Some((text::width(row.split_once(shown)?.0), y)));
        let (x, y) = found.unwrap_or_else(|| panic!("no {shown:?} in\n{screen}"));
        self.mouse(MouseEventKind::Down(MouseButton::Left), x.try_into().unwrap(), y)
    }

    /// The first of these that each row of the list shows, from the top.
    fn order<'a>(&self, sought: &[&'a str]) -> Vec<&'a str> {
        let screen = self.screen();
        let rows = screen.lines().skip(3).filter_map(|row| row.split("││").next());
        let rows = rows.filter(|row| row.starts_with('│'));
        rows.filter_map(|row| sought.iter().copied().find(|it| row.contains(it))).collect()
    }
}

#[test]
fn a_key_or_a_click_narrows_to_an_agent_and_the_others_keep_their_counts() {
    let scene = Scene::of_two_agents();
    for size in [WIDE, NARROW] {
        let mut driver = scene.open(size);
        driver.search("pricing").shows("All 4").shows("hermes 3").shows("claude 1");
        driver.press("left").shows("1 of 6").shows("All 4").shows("hermes 3").lacks("retro");
        driver.click_on("hermes 3").shows("3 of 6").shows("claude 1").lacks("Round the tax");
        driver.press("/ ctrl-t").paste(" tax").shows("agent:claude pricing tax").shows("hermes 0");
        assert_eq!(driver.press("enter right").app.list.text, "pricing tax");
    }
}

#[test]
fn marking_all_reaches_only_the_agent_in_view() {
    let scene = Scene::of_two_agents();
    let mut driver = scene.open(WIDE);
    driver.type_ahead("left * a").settle();
    assert_eq!(driver.plan(), [format!("archive {CLAUDE}")]);
}

#[test]
fn columns_give_way_to_the_label_in_a_fixed_order() {
    let scene = Scene::of_two_agents();
    let mut driver = scene.open(WIDE);
    let mut seen: Vec<Vec<&str>> = Vec::new();
    for width in (30..100).rev().chain([200]) {
        let screen = driver.resize((width, 24)).screen();
        let names = ["Agent", "Project", "Msgs", "Age"];
        seen.push(names.into_iter().filter(|name| screen.contains(name)).collect());
    }
    seen.dedup();
    let expected: [&[&str]; 4] = [
        &["Agent", "Project", "Age"],
        &["Agent", "Age"],
        &["Age"],
        &["Agent", "Project", "Msgs", "Age"],
    ];
    assert_eq!(seen, expected);
}

#[test]
fn days_head_the_list_only_while_it_is_by_time() {
    let scene = Scene::usual();
    let mut driver = scene.open(WIDE);
    let rows = ["Today", "Redis debug", "Earlier in July", "retro", "June", "Draft the"];
    assert_eq!(driver.order(&rows), rows);
    driver.search("pricing").lacks("June").press("s").shows("June").press("s s").lacks("June");
}

#[test]
fn the_heading_that_has_scrolled_away_stays_at_the_top() {
    let scene = Scene::usual();
    for id in 0..40 {
        scene
            .hermes
            .session(&format!("s{id}"))
            .title(&format!("Old {id}"))
            .user("Hi")
            .days_old(400);
    }
    scene.open(WIDE).press("shift-g").shows("June 2025").lacks("Today");
}

#[test]
fn sessions_are_grouped_by_project_and_the_cursor_keeps_its_session() {
    let scene = Scene::empty();
    for (days, (title, folder)) in (1..).zip([("One", "a"), ("Two", "b"), ("Three", "a")]) {
        let session = scene.hermes.session(title).title(title).cwd(format!("/srv/{folder}"));
        session.user("Hi").days_old(days);
    }
    let mut driver = scene.open(WIDE);
    let rows = ["/srv/a", "One", "Three", "/srv/b", "Two"];
    assert_eq!(driver.press("j b").shows("by project").order(&rows), rows);
    assert_eq!(driver.current(), "Two");
    assert_eq!(driver.press("b").order(&rows), ["One", "Two", "Three"]);
}

#[test]
fn a_fork_is_shown_under_its_parent() {
    let scene = Scene::usual();
    let mut driver = scene.open(WIDE);
    driver.press("shift-f").shows("No session here is a fork");
    scene.hermes.edit("retro").branch("next").title("Next launch").user("More").days_old(2);
    let rows = ["Redis debug", "Q3 pricing retro", "└ Next launch", "Q3 pricing"];
    assert_eq!(driver.look().order(&rows), rows);
    driver.click_on("Next launch").shows("From     Q3 pricing retro").press("a");
    assert_eq!(driver.plan(), ["archive next"]);
}

#[test]
fn expiry_is_said_once_and_one_key_pins_what_the_vault_leaves_out() {
    let scene = Scene::usual();
    for (id, days) in [("Nearly", 88), ("Later", 84), ("Safe", 70), ("Doomed", 85)] {
        scene.hermes.session(id).title(id).user("Hi").ended("cli_close").days_old(days);
    }
    scene.hermes.file("config.yaml", "sessions:\n  auto_prune: true\n  retention_days: 90\n");
    scene.configure("vault_exclude = 'older:80d'");
    let mut driver = scene.open(WIDE);
    driver
        .press("shift-k")
        .shows("3 sessions expire within 7 days · K pins them")
        .shows("! Nearly");
    driver.lacks("! Later").search("doomed").press("d").search("redis").press("shift-k");
    assert_eq!(driver.plan(), ["delete Doomed", "pin Later", "pin Nearly"]);
    driver.press("c y esc").lacks("expire");
}

#[test]
fn the_preview_opens_with_the_facts_and_the_work() {
    let write = json!({ "file_path": "/srv/shop/src/tax.py", "content": "RATE = 19" });
    let commit = json!({ "command": "git commit -am 'Round the tax'" });
    let calls = [
        ("Write", write, "File created successfully at: /srv/shop/src/tax.py"),
        ("Bash", commit, "[fix/tax 1a2b3c4] Round the tax\n 1 file changed"),
    ];
    let scene = Scene::empty().with_claude(CLAUDE, "Mend the rounding", &calls);
    let mut driver = scene.open(WIDE);
    driver.shows("claude · 2026-07-1").shows("shop").shows("fix/tax").shows("opus");
    driver
        .shows("Changed  1 file · tax.py")
        .shows("Commits  1 · 1a2b3c4 Round the tax")
        .shows(CLAUDE);
}

#[test]
fn the_screen_can_open_ready_to_type() {
    let scene = Scene::usual();
    let opening = Opening::Browse { query: "pricing", is_typing: true };
    let mut driver = Driver::start_as(scene.library(), opening, WIDE);
    assert_eq!(driver.type_ahead("d r a f t").settle().app.list.text, "pricing draft");
    scene.configure("start = 'search'");
    let mut driver = scene.open(WIDE);
    assert_eq!(driver.press("t r i p").current(), "trip");
    assert_eq!(driver.plan(), [""; 0]);
}

#[test]
fn a_small_window_keeps_ten_rows_for_the_list_and_says_how_to_stage() {
    let scene = Scene::empty();
    for id in 0..20 {
        scene.hermes.session(&format!("s{id}")).title(&format!("Row {id}")).user("Hi").days_old(id);
    }
    let mut driver = scene.open(NARROW);
    driver.shows("Search").shows("Plan · r a d stage");
    assert_eq!(driver.screen().matches("Row ").count(), 10);
}
