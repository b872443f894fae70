//! Help with looking around: completions, the agents here and what they will delete.

use std::sync::Arc;

use super::Library;
pub use crate::search::tool_matches::{Origin, ToolMatch};
pub use crate::search::vocabulary::Vocabulary;
use crate::session::{Key, Result, Session};
use crate::store::Access;

impl Library {
    /// The agents that have a store here, in their usual order.
    pub fn present_agents(&self) -> Vec<&'static str> {
        let is_present = |name: &&str| self.current().any(|store| store.id().agent() == *name);
        Self::agents().filter(is_present).collect()
    }

    /// The sessions that a pin would save from their agent's coming sweep, archived and hidden ones
    /// too. If the listing cannot be read there are none, and a search says why.
    pub fn expiring(&self) -> Vec<Arc<Session>> {
        let (Ok(view), now) = (self.view(), self.now()) else { return Vec::new() };
        let stores = self.stores.iter().filter(|store| store.access() == Access::Current);
        let stores: Vec<_> = stores.map(|store| store.id()).collect();
        let is_at_risk = |session: &&Arc<Session>| {
            session.is_expiring(now) && !session.pinned && stores.contains(&&session.key.store)
        };
        self.vault.unkept(view.sessions.iter().filter(is_at_risk).cloned().collect())
    }

    pub fn sessions<'a>(
        &self,
        keys: impl IntoIterator<Item = &'a Key>,
    ) -> Result<Vec<Option<Arc<Session>>>> {
        let view = self.view()?;
        Ok(keys.into_iter().map(|key| view.get(key).map(|(it, _)| Arc::clone(it))).collect())
    }

    /// The label of the session's parent, or its REF if it is gone.
    pub fn parent_label(&self, session: &Session) -> Option<String> {
        let (link, view) = (session.parent_ref()?, self.view().ok()?);
        let is_parent = |Session { key, .. }: &Session| {
            link.strip_suffix(key.id.as_str()).is_some_and(|it| it == key.store.link_prefix())
        };
        let parent = view.sessions.iter().find(|session| is_parent(session));
        Some(parent.map_or(link, |parent| parent.label().to_owned()))
    }

    pub fn vocabulary(&self) -> Result<Vocabulary> {
        Ok(Vocabulary::of(&self.view()?.sessions))
    }
}
