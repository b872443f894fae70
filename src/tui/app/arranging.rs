//! The list by project, or with forks and handoffs under their parents. Either way a set of
//! sessions stands where the first of them stood.

use foldhash::{HashMap, HashMapExt};

use crate::library::{Hit, Sort};
use crate::session::{Session, StoreId, Time};

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Arrangement {
    #[default]
    Flat,
    Families,
    Projects,
}

/// A hit's place in its family.
#[derive(Clone, Copy)]
pub struct Nesting {
    /// How many of its ancestors are listed above it.
    pub depth: usize,
    /// Of the member that gave the family its place.
    pub time: Time,
}

/// The time that a list in this order is headed by.
pub fn time_of(session: &Session, sort: Sort) -> Time {
    if sort == Sort::Started { session.started_at } else { session.last_active }
}

impl Arrangement {
    /// Reorders the hits. For families, it gives each one's nesting too.
    pub(super) fn apply(self, hits: &mut Vec<Hit>, sort: Sort) -> Vec<Nesting> {
        let (order, nestings) = match self {
            Self::Flat => return Vec::new(),
            Self::Projects => (by_project(hits), Vec::new()),
            Self::Families => by_family(hits, sort),
        };
        let mut unplaced: Vec<_> = hits.drain(..).map(Some).collect();
        hits.extend(order.into_iter().filter_map(|at| unplaced[at].take()));
        nestings
    }
}

fn by_project(hits: &[Hit]) -> Vec<usize> {
    let (mut places, mut projects) = (HashMap::new(), Vec::<Vec<usize>>::new());
    for (at, hit) in hits.iter().enumerate() {
        let root = hit.session.project.as_ref().map(|project| project.root.as_str());
        let place = *places.entry(root).or_insert_with(|| {
            projects.push(Vec::new());
            projects.len() - 1
        });
        projects[place].push(at);
    }
    projects.concat()
}

fn by_family(hits: &[Hit], sort: Sort) -> (Vec<usize>, Vec<Nesting>) {
    let children = children(hits);
    let parents: HashMap<usize, usize> = (children.iter())
        .flat_map(|(&parent, children)| children.iter().map(move |&child| (child, parent)))
        .collect();
    let (mut order, mut nestings, mut waiting) = (Vec::new(), Vec::new(), Vec::new());
    // Damaged records can make a session its own ancestor, so each is climbed and placed once.
    let (mut is_climbed, mut is_placed) = (vec![false; hits.len()], vec![false; hits.len()]);
    for first in 0..hits.len() {
        if is_placed[first] {
            continue;
        }
        let (mut root, time) = (first, time_of(&hits[first].session, sort));
        while !std::mem::replace(&mut is_climbed[root], true) {
            root = parents.get(&root).copied().unwrap_or(root);
        }
        waiting.push((root, 0));
        while let Some((at, depth)) = waiting.pop() {
            if !std::mem::replace(&mut is_placed[at], true) {
                order.push(at);
                nestings.push(Nesting { depth, time });
                let below = children.get(&at).into_iter().flatten();
                waiting.extend(below.rev().map(|&child| (child, depth + 1)));
            }
        }
    }
    (order, nestings)
}

/// By the place of each listed parent, those of its children. Scheduled runs are folded into their
/// job's row, so they are neither.
fn children(hits: &[Hit]) -> HashMap<usize, Vec<usize>> {
    let sessions =
        || hits.iter().map(|it| &*it.session).enumerate().filter(|it| it.1.job.is_none());
    let mut by_link: HashMap<String, Vec<usize>> = HashMap::new();
    for (at, parent) in sessions().filter_map(|(at, it)| Some((at, it.parent_ref()?))) {
        by_link.entry(parent).or_default().push(at);
    }
    let (mut prefixes, mut link) = (HashMap::<&StoreId, String>::new(), String::new());
    let mut children = HashMap::new();
    for (at, Session { key, .. }) in sessions() {
        if by_link.is_empty() {
            break;
        }
        link.clone_from(prefixes.entry(&key.store).or_insert_with(|| key.store.link_prefix()));
        link.push_str(key.id.as_str());
        children.extend(by_link.remove(&link).map(|found| (at, found)));
    }
    children
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::session::Key;

    /// Each is an id and its parent's.
    fn nested(sessions: &[(&str, &str)]) -> Vec<String> {
        let hit = |&(id, parent): &(&str, &str)| {
            let key = Key { id: id.into(), ..Key::default() };
            let parent = (!parent.is_empty()).then(|| parent.into());
            let session = Arc::new(Session { key, parent, ..Session::default() });
            Hit { session, matched: None, chunk: None, is_likely: false }
        };
        let mut hits = sessions.iter().map(hit).collect();
        let nestings = Arrangement::Families.apply(&mut hits, Sort::Active);
        let row = |(hit, nesting): (&Hit, Nesting)| {
            format!("{}{}", "-".repeat(nesting.depth), hit.session.key.id)
        };
        hits.iter().zip(nestings).map(row).collect()
    }

    #[test]
    fn a_family_stands_where_its_first_member_did() {
        let sessions = [("c", "b"), ("x", "gone"), ("b", "a"), ("d", "a"), ("a", "")];
        assert_eq!(nested(&sessions), ["a", "-b", "--c", "-d", "x"]);
    }

    #[test]
    fn a_circle_of_parents_loses_no_session() {
        let sessions = [("c", "a"), ("a", "b"), ("b", "a"), ("s", "s")];
        assert_eq!(nested(&sessions), ["a", "-c", "-b", "s"]);
    }
}
