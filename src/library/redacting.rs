//! Turns a choice of sessions and secrets into the rows that redact them.

use std::collections::hash_map::{Entry, HashMap};
use std::collections::{HashSet, VecDeque};
use std::sync::Arc;

use super::trash::some_of;
use super::{Library, Selection};
use crate::session::secrets::{self, GIVEN, Handle, Redactor, SHORTEST_TEXT};
use crate::session::{Action, Change, Error, Key, Progress, Result, Session, StoreId, text};
use crate::store::secrets::{Found, Keyring, Scanner};

/// Which secrets go. With no rule and no id, all that the rules find.
#[derive(Clone, Default)]
pub struct Choice {
    pub rules: Vec<String>,
    /// As `secrets` shows them.
    pub ids: Vec<String>,
    /// Those that the user has given go in any case.
    texts: Vec<String>,
}

#[derive(Default)]
pub struct Redactions {
    pub changes: Vec<Change>,
    pub warnings: Vec<String>,
}

impl Choice {
    pub fn new(rules: Vec<String>, ids: Vec<String>) -> Result<Self> {
        let known = secrets::rules();
        // What was given is not repeated, as it may be the secret itself.
        if let Some(rule) = rules.iter().find(|it| *it != GIVEN && !known.contains(&it.as_str())) {
            let nearest = known
                .iter()
                .min_by_key(|it| (!it.contains(rule.as_str()), strsim::levenshtein(it, rule)));
            return Err(Error::usage("there is no such rule").hint(format!(
                "did you mean {}? `librarian secrets` shows each secret's rule",
                nearest.unwrap_or(&GIVEN)
            )));
        }
        Ok(Self { rules, ids, texts: Vec::new() })
    }

    /// Adds each line of what the user has typed or piped, or the body of a private key.
    pub fn with_text(mut self, given: &str) -> Result<Self> {
        let bytes = given.as_bytes();
        let mut values = secrets::credentials(bytes).into_iter().map(|it| it.value(bytes));
        let key = values.find(|value| value.contains('\n'));
        let lines = key.as_deref().unwrap_or(given).lines().map(str::trim);
        self.texts = lines.filter(|line| !line.is_empty()).map(Into::into).collect();
        let is_short = |line: &String| line.chars().count() < SHORTEST_TEXT;
        if self.texts.is_empty() || self.texts.iter().any(is_short) {
            return Err(Error::refused("the text is too short to replace safely")
                .hint(format!("give at least {SHORTEST_TEXT} characters, with some of what surrounds it if need be")));
        }
        Ok(self)
    }

    fn takes(&self, found: &Found) -> bool {
        (self.rules.is_empty() && self.ids.is_empty())
            || self.rules.contains(&found.rule)
            || self.ids.contains(&found.id)
    }
}

/// A scanner for each store, opened when it is first needed.
struct Scanners<'a> {
    library: &'a Library,
    keyring: &'a Keyring,
    opened: HashMap<StoreId, Scanner<'a>>,
}

impl<'a> Scanners<'a> {
    fn of(&mut self, session: &Session) -> Result<&mut Scanner<'a>> {
        Ok(match self.opened.entry(session.key.store.clone()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                new.insert(Scanner::new(self.library.store(&session.key.store)?, self.keyring)?)
            }
        })
    }

    fn chosen(&mut self, session: &Session, choice: &Choice) -> Result<Vec<Handle>> {
        let scanner = self.of(session)?;
        let mut handles: Vec<_> = scanner
            .scan(session)?
            .iter()
            .filter(|it| choice.takes(it))
            .map(Found::handle)
            .collect();
        if !choice.texts.is_empty() {
            add(&mut handles, &scanner.find_texts(session, &choice.texts)?);
        }
        Ok(handles)
    }
}

/// Whether any was new.
fn add(handles: &mut Vec<Handle>, more: &[Handle]) -> bool {
    let (mut known, before): (HashSet<Handle>, _) =
        (handles.iter().cloned().collect(), handles.len());
    handles.extend(more.iter().filter(|&it| known.insert(it.clone())).cloned());
    handles.len() > before
}

impl Library {
    /// The rows to stage. A session that was named must hold something that was chosen.
    pub fn redactions(
        &self,
        (sessions, selection): (&[Arc<Session>], Selection),
        choice: &Choice,
        progress: &Progress,
    ) -> Result<Redactions> {
        let keyring = Keyring::open(&self.environment.data)?;
        let mut scanners = Scanners { library: self, keyring: &keyring, opened: HashMap::new() };
        let (mut chosen, mut made) = (Vec::new(), Redactions::default());
        for (done, session) in sessions.iter().enumerate() {
            progress.report("scanning", done, sessions.len());
            if progress.is_cancelled() {
                return Err(Error::refused("nothing was staged, as the scan was cancelled"));
            }
            let handles =
                scanners.chosen(session, choice).and_then(|handles| match session.vaulted {
                    Some(_) if !handles.is_empty() => Err(only_in_vault(&session.key)),
                    _ => Ok(handles),
                });
            let about = |it: Error| Error {
                message: format!("cannot redact {}: {}", session.key, it.message),
                ..it
            };
            match handles.map_err(about) {
                Ok(handles) if handles.is_empty() => {}
                Ok(handles) => chosen.push((session.clone(), handles)),
                Err(error) if selection == Selection::Named => return Err(error),
                Err(error) => made.warnings.push(error.to_string()),
            }
        }
        require_found(&chosen, choice, &keyring)?;
        if selection == Selection::Named {
            let holders: HashSet<&Key> = chosen.iter().map(|(session, _)| &session.key).collect();
            let clean: Vec<&Session> =
                sessions.iter().map(|it| &**it).filter(|it| !holders.contains(&it.key)).collect();
            let message = format!("no such secret was found in {}", some_of(&clean));
            if chosen.is_empty() {
                return Err(Error::refused(message).hint("`librarian secrets` lists what the rules find, and `--text -` adds one that they miss"));
            }
            made.warnings.extend((!clean.is_empty()).then_some(message));
        }
        self.add_relatives(&mut chosen, &mut scanners)?;
        made.warnings.extend(self.other_holders(&chosen)?);
        let mut staged = HashMap::new();
        for Change { key, action, .. } in self.plan()? {
            if let Action::Redact { secrets } = action {
                staged.insert(key, secrets);
            }
        }
        for (session, mut handles) in chosen {
            // The new row takes the place of a staged one, whose secrets must still go.
            if let Some(mut earlier) = staged.remove(&session.key) {
                scanners.of(&session)?.reveal(&session, &mut earlier)?;
                earlier.retain(|handle| handle.value.is_some());
                add(&mut handles, &earlier);
            }
            let redactor = Redactor::new(secrets::values(&handles))?;
            let mut change = Change::new(&session, Action::Redact { secrets: handles });
            change.hide(&redactor);
            for words in change.title.iter_mut().chain([&mut change.label]) {
                secrets::mask_in_place(words);
            }
            made.changes.push(change);
        }
        Ok(made)
    }

    /// A fork may read its history from its original's file. Neither is then redacted alone.
    fn add_relatives(
        &self,
        chosen: &mut Vec<(Arc<Session>, Vec<Handle>)>,
        scanners: &mut Scanners<'_>,
    ) -> Result<()> {
        let view = self.view()?;
        let forks: Vec<_> =
            view.sessions.iter().filter(|it| it.parent.is_some() && it.vaulted.is_none()).collect();
        let mut waiting: VecDeque<usize> = (0..chosen.len()).collect();
        while let Some(at) = waiting.pop_front() {
            let (session, handles) = chosen[at].clone();
            for &fork in forks.iter().filter(|it| it.key.store == session.key.store) {
                let original =
                    fork.parent.clone().map(|id| Key { store: fork.key.store.clone(), id });
                let relative = match original.and_then(|key| view.get(&key)) {
                    Some((original, _))
                        if fork.key == session.key && original.vaulted.is_none() =>
                    {
                        original
                    }
                    Some((original, _)) if original.key == session.key => fork,
                    _ => continue,
                };
                let shared = scanners.of(fork)?.inherited(fork, &handles)?;
                if shared.is_empty() {
                    continue;
                }
                let position =
                    chosen.iter().position(|(it, _)| it.key == relative.key).unwrap_or_else(|| {
                        chosen.push((relative.clone(), Vec::new()));
                        chosen.len() - 1
                    });
                waiting.extend(add(&mut chosen[position].1, &shared).then_some(position));
            }
        }
        Ok(())
    }

    /// Names the other sessions in which the last scan found these secrets.
    fn other_holders(&self, chosen: &[(Arc<Session>, Vec<Handle>)]) -> Result<Option<String>> {
        let ids: HashSet<&String> =
            chosen.iter().flat_map(|(_, handles)| handles).map(|it| &it.id).collect();
        let keys: HashSet<&Key> = chosen.iter().map(|(session, _)| &session.key).collect();
        let (view, scanned) =
            (self.view()?, self.rebuilding_if_damaged(|| self.catalog.scanned())?);
        let holds = |number| {
            scanned.get(&number).is_some_and(|it| it.secrets.iter().any(|it| ids.contains(&it.id)))
        };
        let listed = view.get_all(&view.sessions).into_iter().flatten();
        let others: Vec<&Session> = listed
            .filter(|(it, number)| holds(*number) && !keys.contains(&it.key))
            .map(|(it, _)| &**it)
            .collect();
        Ok((!others.is_empty()).then(|| {
            format!("the same secret is in {}; `librarian secrets` lists them", some_of(&others))
        }))
    }
}

/// What was asked for by name must have been found.
fn require_found(
    chosen: &[(Arc<Session>, Vec<Handle>)],
    choice: &Choice,
    keyring: &Keyring,
) -> Result<()> {
    let found: HashSet<&String> =
        chosen.iter().flat_map(|(_, handles)| handles).map(|it| &it.id).collect();
    if choice.texts.iter().any(|it| !found.contains(&keyring.id(it))) {
        return Err(Error::refused("nothing was staged, as no chosen session holds that text")
            .hint("give it exactly, with its case"));
    }
    if choice.ids.iter().any(|id| !found.contains(id)) {
        return Err(Error::refused(
            "nothing was staged, as no chosen session holds a secret with that id",
        )
        .hint("`librarian secrets` shows the ids"));
    }
    Ok(())
}

fn only_in_vault(key: &Key) -> Error {
    let key = text::one_line(&key.to_string()).to_string();
    Error::refused("it is only in the vault, whose copies never change")
        .hint(format!("`librarian restore {key}`, redact it, and offload it again"))
}
