//! The agent writes while we do, and loses no message.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use super::Agent;
use super::scene::Scene;
use crate::support::faults::{COMMIT, UNDO};

pub fn a_message_at_any_point_of_a_commit_or_an_undo_is_kept(agent: &dyn Agent) {
    let scene = Scene::new(agent);
    let (home, sessions) = (&scene.home, [1, 3]);
    let before = sessions.map(|number| home.said(&agent.id(number)));
    home.ok(&["delete", "--force", &agent.id(1)]);
    home.ok(&["rename", &agent.id(3), "Green"]);
    home.preview(COMMIT);
    for arguments in [COMMIT, UNDO] {
        let start = scene.save();
        for nth in 1.. {
            let Some(paused) = home.try_pause_at(&format!("any#{nth}"), arguments) else { break };
            let were_taken = sessions.map(|number| agent.say(home, number, "late"));
            let run = paused.resume();
            assert!(matches!(run.code, Some(0 | 1)), "{run:#?}");
            scene.undo_all();
            for ((number, said), was_taken) in sessions.iter().zip(&before).zip(were_taken) {
                let expected: Vec<_> =
                    said.iter().map(String::as_str).chain(was_taken.then_some("late")).collect();
                assert_eq!(home.said(&agent.id(*number)), expected, "at point {nth}: {run:#?}");
            }
            scene.rewind(&start);
        }
    }
}

pub fn a_busy_session_loses_no_message(agent: &dyn Agent) {
    let scene = Scene::new(agent);
    let (home, busy) = (&scene.home, &agent.id(2));
    for number in 10..40 {
        agent.add(home, number, None, &["Any spare?", "Spare."]);
    }
    let (mut said, listed) = (home.said(busy), home.find("is:any"));
    let done = AtomicBool::new(false);
    std::thread::scope(|scope| {
        let writer = scope.spawn(|| {
            let mut refusals = 0;
            while !done.load(Ordering::Relaxed) {
                let text = format!("more {}", said.len());
                if agent.say(home, 2, &text) {
                    said.push(text);
                    refusals = 0;
                }
                refusals += 1;
                assert!(refusals < 1500, "the agent cannot write");
                std::thread::sleep(Duration::from_millis(10));
            }
        });
        let librarian = scope.spawn(|| {
            // A rename is blocked if a message comes between its dry run and its commit.
            for title in ["Boats", "Ships", "Barges"] {
                assert!(matches!(home.run(&["rename", busy, title, "--now"]).code, Some(0 | 1)));
            }
            let report = home.apply(&["delete", "--where", "spare"]);
            assert_eq!(report["changes"].as_array().unwrap().len(), 30);
            home.undo();
        });
        let outcome = librarian.join();
        done.store(true, Ordering::Relaxed);
        outcome.and(writer.join()).unwrap();
    });
    assert!(said.len() > 3);
    assert_eq!((home.said(busy), home.find("is:any")), (said, listed));
}
