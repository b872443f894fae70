//! Forking a session into another agent: the choice of one, and the dry run.

use std::sync::Arc;

use super::{App, MenuItem, Tone};
use crate::create::{self, Fork, Proposal};
use crate::library::Library;
use crate::session::{Author, Session, text};

impl App {
    /// In the reader, the fork ends at the chosen message.
    pub(super) fn offer_fork_targets(&mut self) {
        let original = match self.reader() {
            Some(_) => self.fork_point(),
            None => self.single().map(|session| (session, None)),
        };
        let Some((original, at)) = original else { return };
        let targets = create::fork_targets(&self.jobs.library, &original);
        if targets.is_empty() {
            return self.say(Tone::Warning, "No other agent has a store here; run one once first");
        }
        let entry = |store| {
            let original = Arc::clone(&original);
            let fork = Fork { at, to: Some(format!("{store}")), ..Fork::default() };
            let chosen =
                move |app: &mut Self| app.propose_fork(Arc::clone(&original), fork.clone());
            MenuItem::doing(&create::store_name(store), "", chosen)
        };
        let from = at.map(|at| format!(", up to message {at}")).unwrap_or_default();
        self.offer("Fork into which agent?", targets.iter().map(entry).collect(), Vec::new());
        if let Some(menu) = self.menu() {
            menu.intro = vec![format!("{}{from}", text::quoted(original.label()))];
        }
    }

    fn propose_fork(&mut self, original: Arc<Session>, fork: Fork) {
        let work = move |library: &Library, _: &_| {
            let proposal = create::propose_fork(library, &original, &fork, &Author::User)?;
            let agent = proposal.dry_run.rows[0].change.key.store.agent();
            let can_start =
                library.connections().installed_agents().is_ok_and(|all| all.contains(&agent));
            Ok((Arc::new(proposal), can_start))
        };
        self.start_task("Reading", work, |app, (proposal, can_start)| {
            app.show_proposal(&proposal, can_start);
        });
    }

    fn show_proposal(&mut self, proposal: &Arc<Proposal>, can_start: bool) {
        let entry = |name: &str, then: fn(&mut Self, Arc<Session>)| {
            let proposal = Arc::clone(proposal);
            MenuItem::doing(name, "", move |app| app.make_proposed(Arc::clone(&proposal), then))
        };
        let agent = create::store_name(&proposal.dry_run.rows[0].change.key.store);
        let start = format!("Make it, and start {agent} on it");
        let mut entries = vec![entry("Make it", |_, _| {})];
        entries.extend(can_start.then(|| entry(&start, Self::start_here)));
        let notes = Some(proposal.notes.join("; ")).filter(|notes| !notes.is_empty());
        // Keys that were typed ahead are no answer to this.
        self.held.clear();
        let notes = notes.map(|notes| format!("Note: {notes}."));
        self.offer("Fork · nothing has changed yet", entries, Vec::from_iter(notes));
        if let Some(menu) = self.menu() {
            menu.intro = vec![format!("Would make {}.", proposal.summary())];
        }
    }

    fn make_proposed(&mut self, proposal: Arc<Proposal>, then: fn(&mut Self, Arc<Session>)) {
        let shown = proposal.notes.clone();
        let make = move |library: &Library| create::make_fork(library, &proposal);
        self.edit_plan(make, move |app, mut made| {
            let session = Arc::new(create::unused(&made.session));
            // The dry run has said these, at more length than a line holds.
            made.detail.clear();
            made.notes.retain(|note| !shown.contains(note));
            app.show_made("Made the fork", made);
            then(app, session);
        });
    }
}
