//! Finds, from their MinHashes alone, the few sessions that might hold all of another.

use std::cmp::Reverse;

use crate::catalog::{Feature, MinHash, Sample};
use crate::session::Order;
use crate::threads;

/// How many holders of one feature are looked at, and of how many features. Whatever a template
/// makes common is passed over for what is rare, so no session costs more than their product.
const HOLDERS: usize = 12;
const FEATURES: usize = 8;
/// How many candidates are worth reading for one session.
const CANDIDATES: usize = 4;

/// For each session, earlier ones that seem to hold it, the likeliest first.
pub fn find(min_hashes: &[&MinHash]) -> Vec<Vec<usize>> {
    let mut holders: Vec<(Feature, u32)> = min_hashes
        .iter()
        .zip(0..)
        .flat_map(|(min_hash, at)| min_hash.features().map(move |feature| (feature, at)))
        .collect();
    holders.sort_unstable();
    holders.dedup();
    // Most features have one holder, and lead nowhere.
    let shared: Vec<&[(Feature, u32)]> =
        holders.chunk_by(|a, b| a.0 == b.0).filter(|holders| holders.len() > 1).collect();
    let features: Vec<Feature> = shared.iter().map(|holders| holders[0].0).collect();
    let candidates = |(at, min_hash): (usize, &&MinHash)| {
        let own = min_hash
            .messages
            .iter()
            .chain(&min_hash.prompts.lowest)
            .chain(&min_hash.replies.lowest);
        let mut lists: Vec<_> =
            own.filter_map(|feature| Some(shared[features.binary_search(feature).ok()?])).collect();
        lists.order_by_key(|holders| holders.len());
        let earlier = lists.into_iter().take(FEATURES).flat_map(|holders| {
            let holders = holders.iter().take(HOLDERS).map(|&(_, holder)| holder as usize);
            holders.take_while(|&holder| holder < at)
        });
        let mut earlier: Vec<usize> = earlier.collect();
        earlier.sort_unstable();
        earlier.dedup();
        let scored = |other: usize| Some((Reverse(score(min_hash, min_hashes[other])?), other));
        let mut scored: Vec<_> = earlier.into_iter().filter_map(scored).collect();
        scored.sort_unstable();
        scored.into_iter().take(CANDIDATES).map(|(_, other)| other).collect()
    };
    threads::map(min_hashes.iter().enumerate(), 1, candidates)
}

/// Higher the more of `part` is in `whole`; nothing if that is too little for a duplicate.
fn score(part: &MinHash, whole: &MinHash) -> Option<usize> {
    if part.messages.len() > whole.messages.len() {
        return None;
    }
    let sampled = |part: &Sample, whole: &Sample| {
        let found = part.lowest.iter().filter(|own| whole.has(own));
        Some(found.count()).filter(|found| found * 4 >= part.lowest.len())
    };
    let is_held = |own: &Feature| whole.messages.contains(own);
    if part.messages.iter().all(is_held) {
        return Some(usize::MAX);
    }
    // Most pairs end here, before their messages are counted.
    let runs = sampled(&part.replies, &whole.replies)? + sampled(&part.prompts, &whole.prompts)?;
    Some(runs + part.messages.iter().filter(|own| is_held(own)).count())
}
