//! Scanning sessions for secrets, and remembering what was found until they change.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};

use super::reading::unreadable;
use super::{Library, Query, Sort};
use crate::catalog::Scanned;
use crate::search::View;
use crate::session::secrets::{self, Redactor};
use crate::session::{Error, Fingerprint, Key, Progress, Result, Session, format};
use crate::store::Store;
use crate::store::secrets::{Found, Keyring, Scanner};
use crate::threads;

/// Fewer sessions are not worth another thread.
const SESSIONS_A_THREAD: usize = 8;
const REASONS_SHOWN: usize = 3;

/// The secrets of some sessions.
#[derive(Default)]
pub struct Secrets {
    /// The sessions that hold any, most recently active first.
    pub holders: Vec<Holder>,
    /// How many were scanned in full, with those that hold none.
    pub scanned: usize,
    /// Those that were not, and why. They may hold any.
    pub unscanned: Vec<(Arc<Session>, Error)>,
    /// The profiles, other than the one in use, that have a holder.
    other_profiles: BTreeSet<String>,
}

pub struct Holder {
    pub session: Arc<Session>,
    /// The session's, with no secret in it.
    pub label: String,
    pub secrets: Vec<Found>,
}

impl Secrets {
    /// Each distinct secret, as each of its sessions has it.
    pub fn distinct(&self) -> Vec<Vec<(&Holder, &Found)>> {
        let (mut groups, mut positions) = (Vec::<Vec<_>>::new(), HashMap::new());
        for holder in &self.holders {
            for found in &holder.secrets {
                let at = *positions.entry(&found.id).or_insert(groups.len());
                groups.resize_with(groups.len().max(at + 1), Vec::new);
                groups[at].push((holder, found));
            }
        }
        groups
    }

    pub fn forms(&self) -> Vec<Value> {
        let form = |(holder, found): (&Holder, &Found)| {
            json!({
                "ref": holder.session.key.to_string(),
                "label": holder.label,
                "id": found.id,
                "rule": found.rule,
                "masked": found.masked,
                "place": found.places.first(),
                "places": found.places,
            })
        };
        self.distinct().into_iter().flatten().map(form).collect()
    }

    pub fn warnings(&self) -> Vec<String> {
        let mut all = warnings(self.unscanned.iter().map(|(session, why)| (&session.key, why)));
        all.extend(self.other_profiles.iter().map(|name| {
            format!("the profile {name} holds secrets; redacting them needs `-p {name}`")
        }));
        all
    }
}

fn warnings<'a>(mut unscanned: impl Iterator<Item = (&'a Key, &'a Error)>) -> Vec<String> {
    let first = unscanned.by_ref().take(REASONS_SHOWN);
    let mut all: Vec<_> =
        first.map(|(key, why)| format!("{key} could not be scanned for secrets: {why}")).collect();
    if let more @ 1.. = unscanned.count() {
        all.push(format!("nor could {}", format::count(more, "more session")));
    }
    all
}

impl Library {
    /// Of the sessions that match strictly, or of the one that a REF names. Archived and hidden
    /// sessions count too, and so do other profiles.
    pub fn secrets(&self, typed: &str, progress: &Progress) -> Result<Secrets> {
        let is_named = |it: &Arc<Session>| typed == it.id.as_str() || typed == it.key.to_string();
        if let Some(named) = self.view()?.sessions.iter().find(|it| is_named(it)) {
            return self.secrets_of(std::slice::from_ref(named), progress);
        }
        let query = match typed.trim() {
            "" => Query::default(),
            typed => Query::parse(typed, &self.environment)?.strict()?,
        };
        let query = query.and("is", "any", &self.environment)?;
        let results =
            self.find(&query.and("profile", "*", &self.environment)?, Sort::Active, progress)?;
        let sessions = results.hits.into_iter().map(|hit| hit.session).chain(results.undecided);
        self.secrets_of(&sessions.collect::<Vec<_>>(), progress)
    }

    pub fn secrets_of(&self, sessions: &[Arc<Session>], progress: &Progress) -> Result<Secrets> {
        let (mut all, mut holding) = (Secrets::default(), Vec::new());
        let outcomes =
            self.rebuilding_if_damaged(|| self.scan(&*self.view()?, sessions, progress))?;
        for (session, outcome) in sessions.iter().cloned().zip(outcomes) {
            match outcome {
                Ok(found) if found.secrets.is_empty() => all.scanned += 1,
                Ok(found) => holding.push((session, found)),
                Err(error) => all.unscanned.push((session, error)),
            }
        }
        all.scanned += holding.len();
        // An untitled session goes by its first prompt, which may have to be read.
        let untitled = holding.iter().map(|(session, _)| session).filter(|it| it.needs_label());
        let described = self.describe(&untitled.cloned().collect::<Vec<_>>(), progress)?;
        let labelled: HashMap<_, _> =
            described.iter().map(|it| (&it.session.key, it.session.label())).collect();
        let view = self.view()?;
        let elsewhere = holding.iter().filter(|(session, _)| view.is_of_other_profile(session));
        all.other_profiles
            .extend(elsewhere.filter_map(|(it, _)| it.key.store.profile()).map(str::to_owned));
        for (session, Scanned { secrets, title, .. }) in holding {
            let label = title.as_deref().or(labelled.get(&session.key).copied());
            let label = secrets::mask(label.unwrap_or(session.label())).0.into_owned();
            all.holders.push(Holder { session, label, secrets });
        }
        Ok(all)
    }

    /// Tells a query with `has:secret` which sessions have one. Returns those of which that is not
    /// known, and warnings that say why.
    pub(super) fn answer_has_secret(
        &self,
        view: &View,
        query: &mut Query,
        progress: &Progress,
    ) -> Result<(Vec<Arc<Session>>, Vec<String>)> {
        let is_in_view =
            |it: &&Arc<Session>| query.names_a_profile() || !view.is_of_other_profile(it);
        let sessions: Vec<_> = view.sessions.iter().filter(is_in_view).cloned().collect();
        let outcomes = self.scan(view, &sessions, progress)?;
        let each = || sessions.iter().zip(&outcomes);
        let known = each().filter_map(|(it, found)| {
            Some((it.key.clone(), !found.as_ref().ok()?.secrets.is_empty()))
        });
        query.learn_secrets(&Arc::new(known.collect()));
        let unknown = || each().filter_map(|(it, found)| Some((it, found.as_ref().err()?)));
        Ok((
            unknown().map(|(it, _)| it.clone()).collect(),
            warnings(unknown().map(|(it, why)| (&it.key, why))),
        ))
    }

    /// One outcome for each session. Only those that have changed are read.
    fn scan(
        &self,
        view: &View,
        sessions: &[Arc<Session>],
        progress: &Progress,
    ) -> Result<Vec<Result<Scanned>>> {
        let (keyring, mut known) =
            (Keyring::open(&self.environment.data)?, self.catalog.scanned()?);
        let numbers: Vec<_> =
            view.get_all(sessions).into_iter().map(|it| it.map(|(_, number)| number)).collect();
        let key_stamp = keyring.stamp();
        let stamp =
            |session: &Session| Fingerprint::of(&(key_stamp, session.stamp, &session.title));
        let remembered = |(session, number): (&Arc<Session>, &Option<_>)| {
            known.remove(number.as_ref()?).filter(|it| it.stamp == stamp(session)).map(Ok)
        };
        let mut outcomes: Vec<Option<Result<Scanned>>> =
            sessions.iter().zip(&numbers).map(remembered).collect();
        let stale: Vec<usize> = (0..sessions.len()).filter(|&at| outcomes[at].is_none()).collect();
        let done = AtomicUsize::new(0);
        for store in &self.stores {
            let own: Vec<usize> =
                stale.iter().copied().filter(|&at| sessions[at].key.store == *store.id()).collect();
            let next = AtomicUsize::new(0);
            let work = || {
                let (mut scanner, mut found) = (None, Vec::new());
                while let Some(&at) = own
                    .get(next.fetch_add(1, Ordering::Relaxed))
                    .filter(|_| !progress.is_cancelled())
                {
                    progress.report("scanning", done.fetch_add(1, Ordering::Relaxed), stale.len());
                    let scanner = scanner.get_or_insert_with(|| Scanner::new(&**store, &keyring));
                    found.push((
                        at,
                        scan_one(&**store, scanner, &sessions[at], stamp(&sessions[at])),
                    ));
                }
                found
            };
            for (at, outcome) in
                threads::up_to(own.len().div_ceil(SESSIONS_A_THREAD), work).into_iter().flatten()
            {
                outcomes[at] = Some(outcome);
            }
        }
        if !stale.is_empty() {
            let fresh = stale
                .iter()
                .filter_map(|&at| numbers[at].zip(outcomes[at].as_ref()?.as_ref().ok()));
            self.catalog.save_scanned(fresh)?;
        }
        let cancelled = || Err(Error::refused("the scan was cancelled before it"));
        Ok(outcomes.into_iter().map(|it| it.unwrap_or_else(cancelled)).collect())
    }
}

fn scan_one(
    store: &dyn Store,
    scanner: &mut Result<Scanner<'_>>,
    session: &Session,
    stamp: Fingerprint,
) -> Result<Scanned> {
    let scanner = scanner.as_mut().map_err(|error| unreadable(store, error.clone()))?;
    let found = scanner.scan(session)?;
    let mut title = None;
    if let Some(own) = session.title.as_deref().filter(|_| !found.is_empty()) {
        let handles: Vec<_> = found.iter().map(Found::handle).collect();
        let hidden = Redactor::new(secrets::values(&handles))?.hide(own);
        title = (hidden != own).then(|| hidden.into_owned());
    }
    Ok(Scanned { stamp, secrets: found, title })
}
