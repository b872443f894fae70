//! Ids that are short enough to leave a title its room.

use std::collections::HashMap;

use crate::session::{Key, SessionId};

/// An id up to this long is worth more whole, as it may start with its date.
const LONGEST_WHOLE: usize = 24;
/// Where the groups of a UUID end.
const CUTS: [usize; 3] = [8, 13, 18];

/// For each session, a start of its id that tells it from the others here, else its link.
pub fn short_ids(sessions: &[(&Key, &SessionId)]) -> Vec<String> {
    let mut owners: HashMap<&str, Option<&Key>> = HashMap::new();
    for &(key, id) in sessions {
        for start in starts(id.as_str()) {
            let owner = owners.entry(start).or_insert(Some(key));
            *owner = owner.filter(|owner| *owner == key);
        }
    }
    let shortest = |&(key, id): &(&Key, &SessionId)| {
        let own = starts(id.as_str()).find(|start| owners[start].is_some());
        own.map_or_else(|| key.to_string(), Into::into)
    };
    sessions.iter().map(shortest).collect()
}

fn starts(id: &str) -> impl Iterator<Item = &str> {
    let cuts = CUTS.into_iter().filter(move |_| id.len() > LONGEST_WHOLE);
    cuts.filter_map(move |cut| id.get(..cut)).chain([id])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_is_cut_only_as_far_as_it_stays_its_own() {
        let ids = [
            "0199aaaa-1111-7000-8000-000000000001",
            "0199aaaa-2222-7000-8000-000000000002",
            "5f00bbbb-1111-4000-8000-000000000003",
            "20260601_120000_abcdef",
            "5f00bbbb-1111-4000-8000-000000000003",
        ];
        let keys = ids.map(|id| Key { id: id.into(), ..Key::default() });
        let short = short_ids(&Vec::from_iter(keys.iter().map(|key| (key, &key.id))));
        assert_eq!(short, ["0199aaaa-1111", "0199aaaa-2222", "5f00bbbb", ids[3], "5f00bbbb"]);
    }
}
