//! Pairs each redundant session with its keeper.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;
use std::sync::Arc;

use super::identical::Contents;
use super::likeness::{Likeness, Wording};
use super::proposer::{Fate, Proposer, proposal};
use super::{Kind, Rules, candidates, group_runs};
use crate::session::{Action, Change, Depth, Key, Result, Session, Transcript, format, text};

/// How many words of transcripts are held at once.
const HELD_WORDS: usize = 1_000_000;
const DEEPEST_FORK: usize = 1000;

struct Search<'s, 'a> {
    proposer: &'s mut Proposer<'a>,
    rules: &'s Rules,
    forks: Forks,
    wordings: HashMap<usize, Rc<Wording>>,
    held: usize,
}

/// Who was forked from whom, where the store records it.
struct Forks {
    /// By their REFs, as a parent may be another agent's.
    parents: HashMap<String, String>,
    forked: HashSet<String>,
}

pub(super) fn find(proposer: &mut Proposer<'_>, rules: &Rules) -> Result<()> {
    let entries = proposer.entries;
    // Candidates do not depend on the plan, so that a second tidy finds no others than the first.
    let twins = group_runs(entries.iter().map(|entry| {
        let session = &entry.session;
        // A copy in the vault is another machine's, or the last one: it is no duplicate, and no keeper.
        (session.messages() != Some(0) && session.vaulted.is_none()).then_some((
            &session.key.store,
            &session.job,
            entry.min_hash.said,
        ))
    }));
    let forks = Forks::new(proposer.around.library);
    let mut search = Search { proposer, rules, forks, wordings: HashMap::new(), held: 0 };
    let mut done = 0;
    for group in &twins {
        if group.len() > 1 {
            search.among_twins(group, done)?;
        }
        done += group.len();
    }
    // Two runs of a job that say different things are two reports, however alike.
    let is_conversation = |group: &&Vec<usize>| {
        let session = &entries[group[0]].session;
        session.job.is_none() && session.messages() != Some(0) && session.vaulted.is_none()
    };
    let twins: Vec<&Vec<usize>> = twins.iter().filter(is_conversation).collect();
    for store in group_runs(twins.iter().map(|group| Some(&entries[group[0]].session.key.store))) {
        let min_hashes: Vec<_> = store.iter().map(|&at| &entries[twins[at][0]].min_hash).collect();
        for (done, keepers) in candidates::find(&min_hashes).into_iter().enumerate() {
            search.proposer.step("comparing", done, store.len())?;
            for &at in twins[store[done]].iter().filter(|_| !keepers.is_empty()) {
                let staying = |&group: &usize| {
                    twins[store[group]].iter().copied().find(|&twin| search.proposer.stays(twin))
                };
                let keepers: Vec<usize> = keepers.iter().filter_map(staying).collect();
                let _ = keepers.into_iter().any(|keeper| search.near(at, keeper));
            }
        }
    }
    Ok(())
}

impl Search<'_, '_> {
    /// Sessions with the same words, which may still differ in what their tools returned.
    fn among_twins(&mut self, group: &[usize], before: usize) -> Result<()> {
        let group: Vec<usize> =
            group.iter().copied().filter(|&at| self.proposer.stays(at)).collect();
        if group.len() < 2 {
            return Ok(());
        }
        let mut firsts: HashMap<blake3::Hash, (usize, Contents)> = HashMap::new();
        let mut unmatched = Vec::new();
        for (done, &at) in group.iter().enumerate() {
            self.proposer.step(
                "verifying duplicates",
                before + done,
                self.proposer.entries.len(),
            )?;
            let Some(transcript) = self.proposer.read(at, Depth::Everything) else { continue };
            self.hold(at, &transcript);
            let (ours, session) = (Contents::of(&transcript), self.proposer.session(at));
            let Some((keeper, theirs)) = firsts.get(&ours.digest) else {
                firsts.insert(ours.digest, (at, ours));
                unmatched.push(at);
                continue;
            };
            let kept = self.proposer.session(*keeper);
            if self.compare(at, *keeper).is_some() {
                let own = ours.own(session, theirs, kept).or_else(|| self.forks.own(session));
                self.offer(at, *keeper, exact(session, kept, own));
            }
        }
        for &at in unmatched.iter().skip(1) {
            if !self.is_stale_run(at) {
                self.near(at, unmatched[0]);
            }
        }
        Ok(())
    }

    /// It goes with its job's other stale runs, so that none of them is left behind as a keeper.
    fn is_stale_run(&self, at: usize) -> bool {
        let session = self.proposer.session(at);
        session.job.is_some()
            && self.rules.finds_stale()
            && self.rules.is_stale(session.last_active, self.proposer.around.now)
    }

    fn near(&mut self, at: usize, keeper: usize) -> bool {
        self.proposer.fates[at] == Fate::Open
            && self.compare(at, keeper).is_some_and(|likeness| {
                let change =
                    alike(self.proposer.session(at), self.proposer.session(keeper), &likeness);
                self.offer(at, keeper, change);
                true
            })
    }

    /// `None` if the keeper cannot replace the session.
    fn compare(&mut self, at: usize, keeper: usize) -> Option<Likeness> {
        let (session, kept) = (self.proposer.session(at), self.proposer.session(keeper));
        let is_shown = |session: &Session| !session.archived && !session.hidden;
        if keeper > at
            || !self.proposer.stays(keeper)
            || (is_shown(session) && !is_shown(kept))
            || self.forks.origin(&session.key) == self.forks.origin(&kept.key)
        {
            return None;
        }
        let (ours, theirs) = (self.wording(at)?, self.wording(keeper)?);
        let likeness = ours.within(&theirs, is_same_folder(session, kept))?;
        // Where a fork records no parent, it still has its parent's first message, with its time.
        let is_fork = ours.opened.is_some()
            && ours.opened == theirs.opened
            && ours.opens_as(&theirs)
            && (likeness.further > 0 || session.started_at != kept.started_at);
        (!is_fork && !is_titled_as_fork(session, kept) && !is_titled_as_fork(kept, session))
            .then_some(likeness)
    }

    fn offer(&mut self, at: usize, keeper: usize, change: Change) {
        let keeper_active = self.proposer.session(keeper).last_active;
        if self.proposer.offer_unless_kept(at, change, Some(keeper_active)) {
            self.proposer.fates[keeper] = Fate::Kept;
        }
    }

    fn wording(&mut self, at: usize) -> Option<Rc<Wording>> {
        if let Some(wording) = self.wordings.get(&at) {
            return Some(wording.clone());
        }
        let transcript = self.proposer.read(at, Depth::Said)?;
        Some(self.hold(at, &transcript))
    }

    fn hold(&mut self, at: usize, transcript: &Transcript) -> Rc<Wording> {
        if self.held > HELD_WORDS {
            (self.wordings, self.held) = Default::default();
        }
        let wording = Rc::new(Wording::of(transcript));
        self.held += wording.len();
        self.wordings.insert(at, wording.clone());
        wording
    }
}

impl Forks {
    fn new(library: &[Arc<Session>]) -> Self {
        let parent =
            |it: &Arc<Session>| it.forked_from().map(|parent| (it.key.to_string(), parent));
        let parents: HashMap<_, _> = library.iter().filter_map(parent).collect();
        Self { forked: parents.values().cloned().collect(), parents }
    }

    fn origin(&self, key: &Key) -> Option<String> {
        let parent = |link: &String| self.parents.get(link).cloned();
        std::iter::successors(Some(key.to_string()), parent).take(DEEPEST_FORK).last()
    }

    fn own(&self, session: &Session) -> Option<&'static str> {
        let is_parent = self.forked.contains(&session.key.to_string());
        is_parent.then_some("other sessions were forked from it")
    }
}

fn is_same_folder(session: &Session, keeper: &Session) -> bool {
    session.cwd.as_ref().zip(keeper.cwd.as_ref()).is_none_or(|(ours, theirs)| ours == theirs)
}

/// "Notes (fork #1)" of "Notes".
fn is_titled_as_fork(fork: &Session, parent: &Session) -> bool {
    let rest = || fork.title.as_deref()?.strip_prefix(parent.title.as_deref()?);
    rest()
        .map(str::to_lowercase)
        .is_some_and(|r| r.starts_with(" (fork") || r.starts_with(" (branch"))
}

/// The change that puts `session` aside for a keeper that the user chose. Both transcripts are whole.
pub fn against(
    (session, ours): (&Session, &Transcript),
    (keeper, theirs): (&Session, &Transcript),
    library: &[Arc<Session>],
) -> Change {
    let (our_print, their_print) = (Contents::of(ours), Contents::of(theirs));
    if our_print.digest == their_print.digest {
        let own = our_print.own(session, &their_print, keeper);
        return exact(session, keeper, own.or_else(|| Forks::new(library).own(session)));
    }
    match Wording::of(ours).within(&Wording::of(theirs), is_same_folder(session, keeper)) {
        Some(likeness) => alike(session, keeper, &likeness),
        None => paired(session, keeper, Action::Archive, Kind::Swapped, ", which lacks some of it"),
    }
}

fn exact(session: &Session, keeper: &Session, own: Option<&str>) -> Change {
    match own {
        None => paired(session, keeper, Action::Delete, Kind::Duplicate, ""),
        Some(own) => {
            paired(session, keeper, Action::Archive, Kind::Duplicate, &format!(", but {own}"))
        }
    }
}

fn alike(session: &Session, keeper: &Session, &Likeness { percent, further }: &Likeness) -> Change {
    let more = format::count(further, "more message");
    let (kind, how) = match (percent, further) {
        (100, 0) => (Kind::Near, " (100% alike in words; their tools differ)".into()),
        (_, 0) => (Kind::Near, format!(" ({percent}% alike)")),
        (100, _) => (Kind::Contained, format!(" (100% alike; that has {more})")),
        _ => (Kind::Near, format!(" ({percent}% alike; that has {more})")),
    };
    paired(session, keeper, Action::Archive, kind, &how)
}

fn paired(session: &Session, keeper: &Session, action: Action, kind: Kind, how: &str) -> Change {
    let mut name = text::quoted(keeper.label());
    // Duplicates often share a label, and the row would seem to name itself.
    if name == text::quoted(session.label()) {
        name += &keeper.started_at.local().format(" from %b %d %H:%M").to_string();
    }
    Change {
        keeper: Some(keeper.key.clone()),
        keeper_id: Some(keeper.id.clone()),
        ..proposal(session, action, kind, &format!("{name}{how}"))
    }
}
