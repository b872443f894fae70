//! A store's id. It names the store's real folder, so it is the same however that was reached. A
//! store that the journal knows keeps its id for as long as its old path leads to it.

use std::path::{Path, PathBuf};

use super::Access;
use crate::session::{Environment, Home, StoreId};

/// The id and standing of a store in `folder`: the agent's own, or a home that was added.
pub(super) fn identify(
    environment: &Environment,
    agent: &str,
    folder: &Path,
    added: Option<&Home>,
) -> (StoreId, Access) {
    let alias = added.map(|home| home.name.as_str());
    let is_read_only = added.is_some_and(|home| home.read_only);
    let access = if is_read_only { Access::ReadOnly } else { Access::Current };
    (id_of(environment, agent, folder, None, alias), access)
}

pub(super) fn id_of(
    environment: &Environment,
    agent: &str,
    folder: &Path,
    profile: Option<&str>,
    alias: Option<&str>,
) -> StoreId {
    let target = real(folder);
    let own = from_home(&real(&environment.home), &target);
    let known = || environment.known_stores.iter().filter(|id| id.agent() == agent);
    let known = known()
        .find(|id| id.place() == own)
        .or_else(|| known().find(|id| whereabouts(environment, id) == target));
    let (place, given) =
        (known.map_or(&*own, StoreId::place), from_home(&environment.home, folder));
    let link = Some(given.as_str()).filter(|given| *given != place);
    StoreId::new(agent, place, link.or(known.and_then(StoreId::link)), profile, alias)
}

/// Where the store with this id would be now, links followed. Nothing may be there.
pub fn whereabouts(environment: &Environment, id: &StoreId) -> PathBuf {
    let place = environment.expand(id.place());
    let link = id.link().filter(|_| !place.exists()).map(|link| environment.expand(link));
    real(&link.unwrap_or(place))
}

/// Links are followed even to what is not there, so that an unplugged store keeps its id.
fn real(path: &Path) -> PathBuf {
    const MOST_LINKS: usize = 40;
    let mut path = path.to_owned();
    for _ in 0..MOST_LINKS {
        let found =
            |start: &Path| Some((start.canonicalize().ok()?, path.strip_prefix(start).ok()?));
        let Some((start, rest)) = path.ancestors().find_map(found) else { break };
        let mut rest = rest.components();
        let Some(first) = rest.next() else { return start };
        let target = start.join(first).read_link().ok();
        let next = target.as_deref().unwrap_or(first.as_ref());
        path = start.join(next).components().chain(rest).collect();
        if target.is_none() {
            break;
        }
    }
    path
}

fn from_home(home: &Path, path: &Path) -> String {
    match path.strip_prefix(home) {
        Ok(rest) => format!("~/{}", rest.display()),
        Err(_) => path.display().to_string(),
    }
}
