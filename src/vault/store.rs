//! An agent's store together with the sessions of it that only the vault has. To all that reads,
//! they are one store. Its writer is the agent's alone.

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use foldhash::HashSet;
use serde::{Deserialize, Serialize};

use super::Vault;
use super::lineages::hashes_of;
use super::missing::MissingWriter;
use super::reader::VaultReader;
use crate::session::{Action, Depth, Fingerprint, Result, Session, SessionId, StoreId, Time};
use crate::store::compacting::Database;
use crate::store::resuming::Offer;
use crate::store::window::Window;
use crate::store::{
    Access, Finding, Known, Launch, Occupant, ProcessTable, Reader, Resuming, Scan, Sequel,
    SessionFolder, Store, Tracking, Watched, Writer, require_files,
};

/// So many changed sessions are looked up one by one, to see that none of them is new.
const FEW_CHANGES: usize = 3;

pub struct WithVault {
    pub(super) agent: Arc<dyn Store>,
    pub(super) vault: Arc<Vault>,
    /// The agent's store was there when it was looked for.
    pub(super) was_found: bool,
}

/// What a scan leaves for the next. The agent's own memo follows it.
#[derive(Default, Serialize, Deserialize)]
struct Memo {
    /// The vault's fingerprint when the other fields were worked out.
    fingerprint: Option<Fingerprint>,
    in_store: usize,
    vaulted: Vec<Fingerprint>,
    warnings: Vec<String>,
}

/// The last listing, less the sessions that only the vault has.
struct KnownInStore<'a> {
    all: &'a dyn Known,
    has_vaulted: bool,
    memo: &'a [u8],
    sessions: OnceLock<Vec<Arc<Session>>>,
}

impl Known for KnownInStore<'_> {
    fn has(&self, digest: Fingerprint) -> bool {
        self.all.has(digest)
    }

    fn has_in_store(&self, id: &SessionId) -> bool {
        self.all.has_in_store(id)
    }

    fn memo(&self) -> &[u8] {
        self.memo
    }

    fn sessions(&self) -> &[Arc<Session>] {
        let in_store = || self.all.sessions().iter().filter(|it| it.vaulted.is_none()).cloned();
        match self.has_vaulted {
            true => self.sessions.get_or_init(|| in_store().collect()),
            false => self.all.sessions(),
        }
    }
}

impl WithVault {
    /// The agent's store, unless it is known only from the vault and is still not there.
    fn present(&self) -> Option<&dyn Store> {
        (self.was_found || self.agent.path().exists()).then_some(&*self.agent)
    }

    fn add_vaulted(
        &self,
        scan: &mut Scan,
        known: &KnownInStore<'_>,
        memo: &mut Memo,
    ) -> Result<()> {
        let unchanged: HashSet<Fingerprint> = scan.unchanged.iter().copied().collect();
        let before = if unchanged.is_empty() { &[] } else { known.sessions() };
        let before = before.iter().map(|it| &**it).filter(|it| unchanged.contains(&it.digest));
        let mut present = HashMap::new();
        for session in before.chain(&scan.sessions) {
            let segments = session.ids().filter(|_| !session.has_suffixed_key());
            present.extend(segments.map(|id| (id, session)));
            present.insert(&session.key.id, session);
        }
        let read = |session: &Session| {
            Ok(hashes_of(&self.agent.reader()?.transcript(session, Depth::Everything)?))
        };
        let listing = self.vault.open()?.listing(self.id(), &present, &read)?;
        memo.vaulted = listing.sessions.iter().map(|session| session.digest).collect();
        memo.warnings = listing.warnings;
        for session in listing.sessions {
            match known.has(session.digest) {
                true => scan.unchanged.push(session.digest),
                false => scan.sessions.push(session),
            }
        }
        Ok(())
    }
}

#[deny(clippy::missing_trait_methods)]
impl Store for WithVault {
    fn id(&self) -> &StoreId {
        self.agent.id()
    }

    fn path(&self) -> &Path {
        self.agent.path()
    }

    fn access(&self) -> Access {
        self.agent.access()
    }

    fn watched(&self) -> Vec<Watched> {
        self.agent.watched()
    }

    fn stamp(&self) -> Option<Fingerprint> {
        let own = self.present().map_or(Some(Fingerprint::default()), Store::stamp)?;
        Some(Fingerprint::of(&(own, self.vault.fingerprint().ok()?)))
    }

    fn scan(&self, known: &dyn Known) -> Result<Scan> {
        let (mut memo, own): (Memo, _) =
            postcard::take_from_bytes(known.memo()).unwrap_or_default();
        let has_vaulted = !memo.vaulted.is_empty();
        let in_store =
            KnownInStore { all: known, has_vaulted, memo: own, sessions: OnceLock::new() };
        let mut scan = self.present().map_or(Ok(Scan::default()), |it| it.scan(&in_store))?;
        let count = scan.sessions.len() + scan.unchanged.len();
        // Mostly a session has only grown, and then the whole listing need not be loaded.
        let has_same_keys = || {
            count == memo.in_store
                && scan.sessions.len() <= FEW_CHANGES
                && scan.sessions.iter().all(|session| known.has_in_store(&session.key.id))
        };
        match self.vault.fingerprint() {
            Ok(None) => memo = Memo::default(),
            Ok(now) if now == memo.fingerprint && has_same_keys() => {
                scan.unchanged.extend(&memo.vaulted);
            }
            now => {
                let added = now.and_then(|now| {
                    self.add_vaulted(&mut scan, &in_store, &mut memo).map(|()| now)
                });
                (memo.in_store, memo.fingerprint) = (count, added.clone().unwrap_or_default());
                // What cannot be read just now has not gone.
                if let Err(error) = added {
                    let is_back = |old: &Session| scan.sessions.iter().any(|it| it.key == old.key);
                    let last =
                        known.sessions().iter().filter(|it| it.vaulted.is_some() && !is_back(it));
                    memo.vaulted = last.map(|session| session.digest).collect();
                    memo.warnings = vec![format!(
                        "the vault's sessions are shown as they were last seen: {error}"
                    )];
                    memo.warnings.retain(|_| has_vaulted);
                    scan.unchanged.extend(&memo.vaulted);
                }
            }
        }
        scan.warnings.extend(memo.warnings.iter().cloned());
        scan.memo = [postcard::to_stdvec(&memo).unwrap_or_default(), scan.memo].concat();
        Ok(scan)
    }

    fn require_reach(&self, session: &Session) -> Result<()> {
        let Some(vaulted) = &session.vaulted else { return self.agent.require_reach(session) };
        let vault = self.vault.open()?;
        vault.folder.require_reach()?;
        // It may be listed from the vault only because its own folder is on an unplugged disk.
        let copy = vault.head_named(&session.vault_key(), &vaulted.lineage)?;
        match copy.copy.file.as_ref().filter(|_| vault.is_local(&copy) && self.path().is_dir()) {
            Some(file) => require_files(self.path(), [file]),
            None => Ok(()),
        }
    }

    fn reader(&self) -> Result<Box<dyn Reader + '_>> {
        let agent = self.present().map(Store::reader).transpose()?;
        Ok(Box::new(VaultReader::new(&self.vault, self.id(), agent)))
    }

    fn live_signs(&self) -> Result<HashMap<SessionId, String>> {
        self.present().map_or(Ok(HashMap::new()), Store::live_signs)
    }

    fn windows(&self) -> Result<Vec<Window>> {
        self.present().map_or(Ok(Vec::new()), Store::windows)
    }

    fn clean_title(&self, title: &str) -> Result<String> {
        self.agent.clean_title(title)
    }

    fn examine(&self) -> Vec<Finding> {
        self.present().map(Store::examine).unwrap_or_default()
    }

    fn folders(&self) -> Vec<SessionFolder> {
        self.agent.folders()
    }

    fn databases(&self) -> Vec<Database> {
        self.present().map(Store::databases).unwrap_or_default()
    }

    fn needs_safety_copy(&self, session: &Session) -> bool {
        session.vaulted.is_none() && self.agent.needs_safety_copy(session)
    }

    fn traces(&self) -> crate::store::secrets::Traces {
        self.agent.traces()
    }

    fn writer(&self) -> Result<Box<dyn Writer + '_>> {
        self.present().map_or_else(|| Ok(Box::new(MissingWriter(self.path())) as _), Store::writer)
    }
}

#[deny(clippy::missing_trait_methods)]
impl Resuming for WithVault {
    fn launch(&self, session: &Session) -> Result<Launch> {
        session.require_in_store()?;
        self.agent.launch(session)
    }

    fn new_id(&self, action: &Action) -> Result<SessionId> {
        self.agent.new_id(action)
    }

    fn is_scheduled(&self, session: &Session) -> bool {
        self.agent.is_scheduled(session)
    }

    fn needs_unique_titles(&self) -> bool {
        self.agent.needs_unique_titles()
    }

    fn configured_model(&self) -> Option<String> {
        self.agent.configured_model()
    }

    fn models(&self, provider: Option<&str>) -> Result<Offer> {
        self.agent.models(provider)
    }

    fn turn_without_tools(&self, session: &Session, prompt: &str) -> Result<Launch> {
        self.agent.turn_without_tools(session, prompt)
    }

    fn after_turn_without_tools(&self, session: &Session) -> Result<()> {
        self.agent.after_turn_without_tools(session)
    }

    fn breadcrumb(&self, terminal: &str) -> Option<(SessionId, Time)> {
        self.agent.breadcrumb(terminal)
    }

    fn leave_breadcrumb(&self, terminal: &str, session: &Session) -> Result<()> {
        self.agent.leave_breadcrumb(terminal, session)
    }
}

#[deny(clippy::missing_trait_methods)]
impl Tracking for WithVault {
    fn occupants(&self, table: &ProcessTable) -> Vec<Occupant> {
        self.present().map(|store| store.occupants(table)).unwrap_or_default()
    }

    fn sequel(&self, id: &SessionId, since: Time) -> Sequel {
        self.agent.sequel(id, since)
    }

    fn made_at(&self, session: &Session) -> Option<Time> {
        self.agent.made_at(session).filter(|_| session.vaulted.is_none())
    }

    fn hook_tells_every_switch(&self) -> bool {
        self.agent.hook_tells_every_switch()
    }
}
