//! Finds the secrets in one store's sessions.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::texts::{self, Source, Texts, ids_of};
use super::{FileKind, Keyring, json, windows};
use crate::session::secrets::{self, Finding, GIVEN, Handle, Redactor};
use crate::session::{Order, Result, Session};
use crate::store::{Reader, Store, reach};

/// One secret in one session. The catalog stores these by position, and without their values.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Found {
    pub rule: String,
    pub id: String,
    pub masked: String,
    /// Files from the store's folder, and columns of its databases.
    pub places: Vec<String>,
    #[serde(skip)]
    value: Option<String>,
}

pub struct Scanner<'a> {
    keyring: &'a Keyring,
    reader: Box<dyn Reader + 'a>,
    texts: Texts<'a>,
    /// What is in the files that sessions share, by the session's id. They are read once.
    shared: Option<Result<HashMap<String, Vec<Found>>>>,
    /// The same, of the texts that were given.
    shared_texts: Option<HashMap<String, Vec<Handle>>>,
}

impl Found {
    fn new(finding: &Finding, bytes: &[u8], place: String, keyring: &Keyring) -> Self {
        let value = finding.value(bytes);
        let (id, masked) = (keyring.id(&value), finding.masked(&value));
        Self { rule: finding.rule.into(), id, masked, places: vec![place], value: Some(value) }
    }

    pub fn handle(&self) -> Handle {
        Handle {
            rule: self.rule.clone(),
            id: self.id.clone(),
            clue: None,
            value: self.value.clone(),
        }
    }
}

/// Secrets in the order in which they were met, each once.
#[derive(Default)]
struct Distinct {
    found: Vec<Found>,
    positions: HashMap<String, usize>,
}

impl Distinct {
    fn add(&mut self, next: Found) {
        let at = *self.positions.entry(next.id.clone()).or_insert(self.found.len());
        let Some(known) = self.found.get_mut(at) else { return self.found.push(next) };
        for place in next.places {
            if !known.places.contains(&place) {
                known.places.push(place);
            }
        }
    }
}

impl<'a> Scanner<'a> {
    pub fn new(store: &'a dyn Store, keyring: &'a Keyring) -> Result<Self> {
        Ok(Self {
            keyring,
            reader: store.reader()?,
            texts: Texts::new(store),
            shared: None,
            shared_texts: None,
        })
    }

    /// It fails unless all of the session could be read.
    pub fn scan(&mut self, session: &Session) -> Result<Vec<Found>> {
        let (keyring, root, mut distinct) = (self.keyring, self.texts.root, Distinct::default());
        self.each(session, |source, bytes| {
            for finding in secrets::credentials(bytes) {
                distinct.add(Found::new(&finding, bytes, source.place(root), keyring));
            }
        })?;
        let read = self.shared.take().unwrap_or_else(|| self.scan_shared());
        let shared = self.shared.insert(read).as_ref().map_err(Clone::clone)?;
        ids_of(session)
            .filter_map(|id| shared.get(id))
            .flatten()
            .for_each(|it| distinct.add(it.clone()));
        Ok(distinct.found)
    }

    /// A handle for each of these texts that the session holds. They are the same in every call.
    pub fn find_texts(&mut self, session: &Session, texts: &[String]) -> Result<Vec<Handle>> {
        let (keyring, redactor) = (self.keyring, Redactor::new(texts.iter().map(String::as_str))?);
        let handles_in = |bytes: &[u8]| -> (Vec<usize>, Vec<Handle>) {
            let handle = |range: Range<usize>| {
                let (start, stored) = (range.start, &bytes[range]);
                let text = readings(stored).find(|it| texts.contains(it))?;
                let (rule, id, clue) =
                    (GIVEN.into(), keyring.id(&text), Some(keyring.clue(stored)));
                Some((start, Handle { rule, id, clue, value: Some(text) }))
            };
            redactor.each_alone(bytes).into_iter().filter_map(handle).unzip()
        };
        if self.shared_texts.is_none() {
            let mut by_owner = HashMap::<_, Vec<_>>::new();
            self.each_shared(|_, member, bytes| {
                let (starts, handles) = handles_in(bytes);
                for (owner, handle) in json::owners(bytes, &starts, member).into_iter().zip(handles)
                {
                    by_owner.entry(owner.unwrap_or_default()).or_default().push(handle);
                }
            })?;
            self.shared_texts = Some(by_owner);
        }
        let mut found = HashSet::new();
        self.each(session, |_, bytes| found.extend(handles_in(bytes).1))?;
        found.extend(
            ids_of(session).filter_map(|id| self.shared_texts.as_ref()?.get(id)).flatten().cloned(),
        );
        let mut found = Vec::from_iter(found);
        found.order_by(|a, b| a.id.cmp(&b.id));
        Ok(found)
    }

    /// Gives its value to each handle whose secret the session holds.
    pub fn reveal(&mut self, session: &Session, handles: &mut [Handle]) -> Result<()> {
        if handles.iter().any(|it| it.value.is_none() && it.clue.is_none()) {
            for Found { id, value, .. } in self.scan(session)? {
                handles
                    .iter_mut()
                    .filter(|it| it.id == id)
                    .for_each(|it| it.value.clone_from(&value));
            }
        }
        let keyring = self.keyring;
        if handles.iter().any(|it| it.value.is_none() && it.clue.is_some()) {
            self.each_and_shared(session, |_, bytes| {
                for Handle { id, clue, value, .. } in
                    handles.iter_mut().filter(|it| it.value.is_none())
                {
                    let fitting = clue.iter().flat_map(|&clue| keyring.fitting(bytes, clue));
                    *value = fitting.flat_map(readings).find(|it| keyring.id(it) == *id);
                }
            })?;
        }
        Ok(())
    }

    pub fn holds(&mut self, session: &Session, secrets: &Redactor) -> Result<bool> {
        let mut holds = false;
        self.each(session, |_, bytes| holds = holds || secrets.is_in(bytes)).map(|()| holds)
    }

    /// Those of these secrets that are in what the session reads from another's file.
    pub fn inherited(&mut self, session: &Session, handles: &[Handle]) -> Result<Vec<Handle>> {
        let (capture, mut found) = (self.reader.capture(session)?, Vec::new());
        let inherited: Vec<&[u8]> = capture.files.iter().filter_map(texts::inherited).collect();
        for handle in handles.iter().filter(|_| !inherited.is_empty()) {
            let redactor = Redactor::new(handle.value.as_deref())?;
            found.extend(inherited.iter().any(|it| redactor.is_in(it)).then(|| handle.clone()));
        }
        Ok(found)
    }

    fn each(&mut self, session: &Session, mut visit: impl FnMut(Source<'_>, &[u8])) -> Result<()> {
        let capture = self.reader.capture(session)?;
        self.texts.each(session, &capture, &mut |source, bytes| {
            visit(source, bytes);
            Ok(())
        })
    }

    /// With the records of every session in the files that they share.
    fn each_and_shared(
        &mut self,
        session: &Session,
        mut visit: impl FnMut(Source<'_>, &[u8]),
    ) -> Result<()> {
        self.each(session, &mut visit)?;
        self.each_shared(|source, _, bytes| visit(source, bytes))
    }

    fn each_shared(&self, mut visit: impl FnMut(Source<'_>, &str, &[u8])) -> Result<()> {
        for (path, kind) in &self.texts.traces.files {
            if let FileKind::Owned(member) = kind
                && reach::may_exist(path)
            {
                windows::each(path, &mut Vec::new(), |offset, bytes| {
                    visit(Source::File { path, offset }, member, bytes);
                    Ok(())
                })?;
            }
        }
        Ok(())
    }

    fn scan_shared(&self) -> Result<HashMap<String, Vec<Found>>> {
        let mut by_owner = HashMap::<_, Vec<_>>::new();
        self.each_shared(|source, member, bytes| {
            let findings = secrets::credentials(bytes);
            let starts: Vec<usize> = findings.iter().map(|it| it.range.start).collect();
            for (finding, owner) in findings.iter().zip(json::owners(bytes, &starts, member)) {
                let found = Found::new(finding, bytes, source.place(self.texts.root), self.keyring);
                by_owner.entry(owner.unwrap_or_default()).or_default().push(found);
            }
        })?;
        Ok(by_owner)
    }
}

/// The bytes as they are, and without each layer of JSON's escapes.
fn readings(stored: &[u8]) -> impl Iterator<Item = String> + use<> {
    std::iter::successors(String::from_utf8(stored.into()).ok(), |text| {
        serde_json::from_str(&format!("\"{text}\"")).ok().filter(|plainer| plainer != text)
    })
}
