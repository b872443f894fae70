//! Hangs the records of one log from the end of another, so that they form one conversation.

use std::collections::HashSet;

use serde::Deserialize;
use serde_json::Value;

/// A record of the conversation's tree.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Link {
    uuid: String,
    #[serde(default)]
    is_sidechain: bool,
}

/// A window that stayed open has linked its next record to the last one already. A log that was
/// begun anew or cut short starts from nothing, or from the middle.
pub fn lines(earlier: &[u8], later: &[&[u8]]) -> Vec<Vec<u8>> {
    let link = |line: &[u8]| serde_json::from_slice::<Link>(line).ok();
    let links: Vec<Link> = earlier.split(|&byte| byte == b'\n').filter_map(link).collect();
    let known: HashSet<&str> = links.iter().map(|link| link.uuid.as_str()).collect();
    // In a sub-agent's own file every record is on a side chain.
    let mut last = links.iter().rfind(|link| !link.is_sidechain).or(links.last());
    let continued = |line: &&[u8]| {
        let Some(own) = link(line) else { return Some(line.to_vec()) };
        if known.contains(own.uuid.as_str()) {
            return None;
        }
        let parent = last.take_if(|last| last.is_sidechain == own.is_sidechain);
        Some(parent.and_then(|parent| relinked(line, &parent.uuid)).unwrap_or(line.to_vec()))
    };
    later.iter().filter_map(continued).collect()
}

/// `None` if it has that parent already.
fn relinked(line: &[u8], parent: &str) -> Option<Vec<u8>> {
    let mut record: Value = serde_json::from_slice(line).ok()?;
    let is_compaction = record["subtype"] == "compact_boundary";
    let field = if is_compaction { "logicalParentUuid" } else { "parentUuid" };
    let old = record.as_object_mut()?.insert(field.into(), parent.into());
    old.is_none_or(|old| old != parent).then(|| record.to_string().into_bytes())
}
