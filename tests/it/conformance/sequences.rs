//! Any sequence of commits and undos does what its log says, and can be undone.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::TestRunner;

use super::scene::Scene;
use super::{Agent, cases};
use crate::support::faults::UNDO;

#[derive(Clone, Debug)]
enum Step {
    /// Runs these commands, and commits what they have staged.
    Commit(Vec<Vec<String>>),
    Undo,
    /// Undoes a commit, and then that undo.
    Redo,
}

fn command(agent: &dyn Agent) -> impl Strategy<Value = Vec<String>> + use<> {
    let forms = [
        "delete ID",
        "delete ID",
        "trash restore ID",
        "trash restore ID --title TITLE",
        "rename ID TITLE",
        "rename ID TITLE",
        "archive ID",
        "unarchive ID",
        "pin ID",
        "unpin ID",
        "tag keep ID",
        "untag keep ID",
        "fork ID --title TITLE",
        "park TITLE --no-verify",
    ];
    let ids = [1, 1, 2, 3, 4].map(|number| agent.id(number));
    let titles = select(vec!["Kiln", "Ferries", "New", "Other"]);
    (select(forms.to_vec()), select(ids.to_vec()), titles).prop_map(|(form, id, title)| {
        form.replace("ID", &id).replace("TITLE", title).split(' ').map(Into::into).collect()
    })
}

pub fn any_sequence_of_changes_is_undone(agent: &dyn Agent) {
    let step = prop_oneof![
        5 => prop::collection::vec(command(agent), 1..6).prop_map(Step::Commit),
        1 => Just(Step::Undo),
        1 => Just(Step::Redo),
    ];
    let scene = Scene::new(agent);
    let (home, start) = (&scene.home, scene.save());
    let settings = ProptestConfig {
        cases: cases(5),
        max_shrink_time: 20_000,
        failure_persistence: None,
        ..ProptestConfig::default()
    };
    // Many commands are refused or blocked, which must be harmless too.
    let run = |arguments: &[&str]| {
        let run = home.run(arguments);
        assert!(matches!(run.code, Some(0 | 1)) && !run.stdout.contains("failed"), "{run:#?}");
        run
    };
    let outcome = TestRunner::new(settings).run(&prop::collection::vec(step, 3..9), |steps| {
        scene.rewind(&start);
        for step in &steps {
            match step {
                Step::Commit(commands) => {
                    for command in commands {
                        run(&command.iter().map(String::as_str).collect::<Vec<_>>());
                    }
                    run(&["commit", "--dry-run"]);
                    run(&["commit", "--yes"]);
                }
                Step::Undo => drop(run(UNDO)),
                Step::Redo if run(UNDO).code == Some(0) => {
                    let undo = home.json(&["log"])["commits"][0]["commit"].to_string();
                    home.ok(&["undo", &undo, "--yes"]);
                }
                Step::Redo => {}
            }
        }
        scene.assert_consistent();
        scene.assert_undone();
        Ok(())
    });
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
}
