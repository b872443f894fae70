//! The order in which jobs run, and what they run on.

use std::sync::{Arc, mpsc};

use super::Scene;
use crate::tui::events::Event;
use crate::tui::jobs::{Jobs, Lane};

#[test]
fn a_waiting_change_keeps_the_library_that_it_was_asked_of() {
    let (scene, (sender, events)) = (Scene::usual(), mpsc::channel());
    let mut jobs = Jobs::new(scene.library(), sender);
    let (first, (tell, told)) = (jobs.library.clone(), mpsc::channel());
    jobs.run(Lane::Change, |_, _| {}, |_, ()| {});
    jobs.run(Lane::Change, move |it, _| tell.send(std::ptr::eq(it, &*first)).unwrap(), |_, ()| {});
    jobs.library = Arc::new(scene.library());
    let Ok(Event::Done(done)) = events.recv() else { panic!("the first job did not end") };
    jobs.finish(done);
    assert!(told.recv().unwrap());
}
