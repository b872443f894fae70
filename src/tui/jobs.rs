//! Runs the library's work off the drawing thread.
//!
//! A job is a pair of closures: the work, and what the app then does with its result. Each lane
//! runs one job at a time, so a slow transcript never holds up a search.

use std::collections::{HashMap, VecDeque};
use std::sync::mpsc::Sender;
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use super::app::App;
use super::events::Event;
use crate::library::Library;
use crate::panics;
use crate::session::Progress;

const PROGRESS_INTERVAL: Duration = Duration::from_millis(100);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Lane {
    Search,
    /// Waits for a pause in typing, and readies the search by meaning.
    Refine,
    /// The other agents' matches, while the search is narrowed to one.
    Count,
    Preview,
    Snippets,
    Reader,
    /// Keeps the reader up to date.
    Follow,
    /// Finds the reader's matches again, after what it shows has changed.
    Rematch,
    Colour,
    Compare,
    Menu,
    Vocabulary,
    /// Slow work that the user asked for, waits for and can stop.
    Task,
    DryRun,
    Refresh,
    Index,
    /// Search by meaning: embeds sessions at the lowest priority.
    Embed,
    /// Brings the vault up to date.
    Sync,
    /// The plan and the journal. Its jobs all run, in the order asked, even when quitting.
    Change,
}

/// How far a job is.
#[derive(Clone)]
pub struct Step {
    pub done: usize,
    pub total: usize,
}

pub type Reply = Box<dyn FnOnce(&mut App) + Send>;

type Work = Box<dyn FnOnce(&Library, &Progress) -> Reply + Send>;

pub struct Done {
    pub lane: Lane,
    number: u64,
    reply: Reply,
}

struct Job {
    number: u64,
    progress: Progress,
    /// The one in use when it was asked for. The user may switch profile before it runs.
    library: Arc<Library>,
    work: Work,
}

#[derive(Default)]
struct Queue {
    running: Option<(Progress, JoinHandle<()>)>,
    waiting: VecDeque<Job>,
    step: Option<Step>,
    /// The number of the newest job, and of the newest whose reply is no longer wanted.
    newest: u64,
    stale: u64,
}

pub struct Jobs {
    pub library: Arc<Library>,
    pub events: Sender<Event>,
    queues: HashMap<Lane, Queue>,
}

impl Jobs {
    pub fn new(library: Library, events: Sender<Event>) -> Self {
        Self { library: Arc::new(library), events, queues: HashMap::new() }
    }

    pub fn run<T: Send + 'static>(
        &mut self,
        lane: Lane,
        work: impl FnOnce(&Library, &Progress) -> T + Send + 'static,
        then: impl FnOnce(&mut App, T) + Send + 'static,
    ) {
        let work = move |library: &Library, progress: &Progress| -> Reply {
            let result = work(library, progress);
            Box::new(move |app| then(app, result))
        };
        self.enqueue(lane, Box::new(work));
    }

    fn enqueue(&mut self, lane: Lane, work: Work) {
        match lane {
            Lane::Change => {}
            // The running job's work still counts; one more after it catches up.
            Lane::Refresh | Lane::Index | Lane::Embed | Lane::Sync => {
                self.queue(lane).waiting.clear()
            }
            _ => self.cancel(lane),
        }
        let (library, progress) = (self.library.clone(), self.progress(lane));
        let queue = self.queue(lane);
        queue.newest += 1;
        queue.waiting.push_back(Job { number: queue.newest, progress, library, work });
        self.start_next(lane);
    }

    /// Frees the lane, and gives the reply unless it is stale.
    pub fn finish(&mut self, done: Done) -> Option<Reply> {
        let queue = self.queue(done.lane);
        (queue.running, queue.step) = (None, None);
        let fresh = done.number > queue.stale;
        self.start_next(done.lane);
        fresh.then_some(done.reply)
    }

    /// Asks the lane's jobs to stop early. Their replies still come.
    pub fn interrupt(&mut self, lane: Lane) {
        let queue = self.queue(lane);
        queue.running.iter().for_each(|(progress, _)| progress.cancel());
        queue.waiting.iter().for_each(|job| job.progress.cancel());
    }

    /// Stops the lane's jobs and drops their replies.
    pub fn cancel(&mut self, lane: Lane) {
        self.interrupt(lane);
        let queue = self.queue(lane);
        queue.waiting.clear();
        queue.stale = queue.newest;
    }

    /// Cancels everything but changes.
    pub fn cancel_reading(&mut self) {
        let lanes: Vec<Lane> = self.queues.keys().copied().collect();
        lanes.into_iter().filter(|&lane| lane != Lane::Change).for_each(|lane| self.cancel(lane));
    }

    /// Whether a reply that is still wanted is on its way.
    pub fn is_pending(&self, lane: Lane) -> bool {
        self.queues.get(&lane).is_some_and(|q| q.running.is_some() && q.newest > q.stale)
    }

    pub fn is_idle(&self) -> bool {
        self.queues.values().all(|queue| queue.running.is_none())
    }

    pub fn step(&self, lane: Lane) -> Option<&Step> {
        self.queues.get(&lane)?.step.as_ref()
    }

    pub fn note_step(&mut self, lane: Lane, step: Step) {
        self.queue(lane).step = Some(step);
    }

    fn queue(&mut self, lane: Lane) -> &mut Queue {
        self.queues.entry(lane).or_default()
    }

    /// Work that ends within one interval shows no progress at all.
    fn progress(&self, lane: Lane) -> Progress {
        let (events, last) = (self.events.clone(), Mutex::new(Instant::now()));
        Progress::new(move |_, done, total| {
            if let Ok(mut last) = last.try_lock()
                && last.elapsed() >= PROGRESS_INTERVAL
            {
                *last = Instant::now();
                let _ = events.send(Event::Progress(lane, Step { done, total }));
            }
        })
    }

    fn start_next(&mut self, lane: Lane) {
        let events = self.events.clone();
        let queue = self.queue(lane);
        if queue.running.is_none()
            && let Some(Job { number, progress, library, work }) = queue.waiting.pop_front()
        {
            let handle = progress.clone();
            let thread = thread::spawn(move || {
                let reply = match lane == Lane::Change {
                    true => panics::shield(&progress, || work(&library, &progress)),
                    false => work(&library, &progress),
                };
                let _ = events.send(Event::Done(Done { lane, number, reply }));
            });
            queue.running = Some((handle, thread));
        }
    }
}

impl Drop for Jobs {
    /// Lets a commit stop between two changes.
    fn drop(&mut self) {
        self.cancel_reading();
        self.interrupt(Lane::Change);
        if let Some((_, thread)) = self.queue(Lane::Change).running.take() {
            let _ = thread.join();
        }
    }
}
