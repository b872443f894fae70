//! Tidying, and amending what it proposes.

use super::{Driver, NARROW, Scene, WIDE};

impl Driver {
    /// Moves the plan's cursor to a session's row.
    pub(super) fn choose(&mut self, id: &str) -> &mut Self {
        let row = self.app.plan.rows.iter().position(|row| row.change.id.as_str() == id).unwrap();
        self.press("g").press(&"j ".repeat(row))
    }
}

#[test]
fn one_key_tidies_the_search_and_only_proposes() {
    let scene = Scene::usual().with_duplicates();
    let before = scene.hermes.dump();
    let mut driver = scene.open(WIDE);
    driver.search("sorce:cron").press("shift-c").shows("is not a filter");
    driver.search("churn").press("shift-c").shows("a tidy of 3 sessions");
    assert_eq!(driver.plan(), ["delete copy1", "delete copy2"]);
    driver.shows("Every message is the same").press("shift-c").shows("Nothing new");
    scene.hermes.assert_unchanged(&before);
}

#[test]
fn a_duplicate_is_shown_against_its_keeper_and_can_take_its_place() {
    let scene = Scene::usual().with_duplicates();
    let mut driver = scene.open(NARROW);
    driver.search("newsletter").press("shift-c v").shows("[-brings-]{+adds+}");
    driver.press("esc w v").shows("[-adds-]{+brings+}");
    assert_eq!(driver.plan(), ["archive final"]);
}

#[test]
fn rows_are_softened_and_dropped_singly_or_by_reason() {
    let scene = Scene::usual().with_duplicates();
    scene.hermes.session("empty").days_old(5);
    let mut driver = scene.open(WIDE);
    driver.search("newer:30d").press("shift-c").choose("copy1").press("a");
    assert_eq!(driver.plan(), ["archive copy1", "archive near", "delete copy2", "delete empty"]);
    driver.press("shift-a");
    assert_eq!(driver.plan(), ["archive copy1", "archive copy2", "archive near", "delete empty"]);
    driver.press("shift-x");
    assert_eq!(driver.plan(), ["archive near", "delete empty"]);
}

#[test]
fn escape_stops_a_task_and_drops_its_result() {
    let scene = Scene::usual();
    let mut driver = scene.open(WIDE);
    driver.type_ahead("shift-s").paint();
    driver.shows("Counting…").press("esc").shows("Stopped counting").lacks("Statistics");
}
