//! `search`.

use std::borrow::Cow;

use rmcp::schemars::{self, JsonSchema};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Call, Tool, one_of};
use crate::assist::reply::{self, ROOM};
use crate::library::{OutOfView, Query, Sort, json};
use crate::session::secrets::{self, Redactor};
use crate::session::{Message, Result, Transcript, format};

const USUAL_HITS: usize = 10;
const MOST_HITS: usize = 50;
/// In bytes: of the message that matches, and of the one on either side.
const WINDOW: usize = 500;
const NEIGHBOUR: usize = 200;

/// Search the user's past sessions, of all their agents, by content and metadata together. Each
/// hit has its `ref` (the link to cite and to pass to other tools), goal, outcome and the messages
/// round the match. Ask a whole question to rank by relevance, or give a few keywords that must all
/// occur. A hit with `match: "fuzzy"` lacks some word, so check it before you rely on it.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Search {
    /// A question; or words, "a phrase", a OR b, -word. like:REF finds sessions about the same thing.
    /// Filters: agent:claude,codex source: model: tag: title: dir: project: branch: commit: file:
    /// older:60d newer:2w before:2026-06-01 after:yesterday during:"last week" messages:<3 cost:>1
    /// has:secret profile:* is:archived|pinned|parked|live|empty|untitled|fork|any. in:all adds tool output,
    /// sub-agents and branches. Archived sessions are left out unless asked for. Empty lists the latest.
    #[serde(default)]
    query: String,
    /// Only what a bulk change would select: every word, whole and as typed
    #[serde(default)]
    strict: bool,
    /// relevance (default), active, started, title, messages, size or cost
    sort: Option<String>,
    /// At most this many hits: 10 by default, 50 at most
    limit: Option<usize>,
    /// The `next_offset` of the page before
    #[serde(default)]
    offset: usize,
}

impl Tool for Search {
    const NAME: &str = "search";
    const READS_ONLY: bool = true;

    fn run(self, call: &mut Call<'_>) -> Result<Value> {
        let library = call.library.clone();
        let mut query = Query::parse(&self.query, library.environment())?;
        if self.strict && !self.query.trim().is_empty() {
            query = query.strict()?;
        }
        let sort = self.sort.map(|sort| one_of("sort", &sort, &Sort::ALL, Sort::name));
        let sort = sort.transpose()?.unwrap_or_default();
        let is_complete = !(query.needs_index() || sort.needs_index()) || call.try_index()?;
        let results = library.search(&query, sort, &call.progress)?;
        let query = &results.query;
        let limit = self.limit.unwrap_or(USUAL_HITS).clamp(1, MOST_HITS);
        let hits: Vec<_> = results.hits.iter().skip(self.offset).take(limit).collect();
        let sessions: Vec<_> = hits.iter().map(|hit| hit.session.clone()).collect();
        let described = library.describe(&sessions, &call.progress)?;
        let mut forms: Vec<Value> = described
            .iter()
            .map(|one| json::session(&one.session, &one.summary, library.now()))
            .collect();
        forms.iter_mut().zip(&hits).for_each(|(form, hit)| json::add_match(form, hit.matched));
        if query.has_words() {
            let take = |transcript: &Transcript| {
                let (secrets, mut transcript) =
                    (secrets::in_transcript(transcript), Cow::Borrowed(transcript));
                if !secrets.is_empty() {
                    Redactor::new(secrets.iter().map(String::as_str))?
                        .hide_in_transcript(transcript.to_mut());
                }
                Ok((query.snippet(&transcript), window(query, &transcript), secrets))
            };
            for (form, read) in forms.iter_mut().zip(library.read_matches(&hits, query, take)) {
                match read.flatten() {
                    Ok((snippet, window, secrets)) => {
                        call.secrets.extend(secrets);
                        (form["snippet"], form["window"]) = (snippet.into(), window.into())
                    }
                    Err(error) => call.warn([error.to_string()]),
                }
            }
        }

        let (shown, total) = (reply::page(forms, ROOM), results.hits.len());
        let next = reply::next(self.offset, shown.len(), total);
        let mut left_out = out_of_view(results.out_of_view);
        left_out.extend(next.map(|next| format!("{} more: use offset {next}", total - next)));
        if !is_complete {
            left_out.push(format!(
                "the text of {} is not indexed yet, so matches may be missing: search again shortly",
                format::count(results.unindexed, "session")
            ));
        }
        if (total == 0 || results.is_fallback) && query.has_words() && !query.is_deep() {
            left_out.push("tool output and sub-agents' transcripts: add in:all".into());
        }
        call.warn(results.notes.iter().cloned());
        Ok(json!({
            "total": total,
            "next_offset": next,
            "complete": is_complete && results.undecided.is_empty() && !call.refresh.unreadable,
            "corrected": results.corrected,
            "left_out": left_out,
            "sessions": shown,
        }))
    }
}

fn out_of_view(out: OutOfView) -> Vec<String> {
    let places = [
        (out.archived, "archived: add is:archived or is:any"),
        (out.hidden, "hidden: add is:hidden or is:any"),
        (out.other_profiles, "in other profiles: add profile:*"),
        (out.trash, "in the trash, which the user sees with `librarian trash`"),
    ];
    let some = places.iter().filter(|(count, _)| *count > 0);
    some.map(|(count, place)| format!("{count} {place}")).collect()
}

/// The best match, between the end of the message before it and the start of the one after.
fn window(query: &Query, transcript: &Transcript) -> Vec<Value> {
    let Some(spot) = query.best_spot(transcript) else { return Vec::new() };
    let best = spot.text;
    let part = |(at, message): (usize, &Message)| {
        let text = &message.text;
        let (start, length) = match at.cmp(&best) {
            std::cmp::Ordering::Less => (text.len().saturating_sub(NEIGHBOUR), NEIGHBOUR),
            std::cmp::Ordering::Equal => (spot.byte.saturating_sub(WINDOW / 3), WINDOW),
            std::cmp::Ordering::Greater => (0, NEIGHBOUR),
        };
        let (start, end) =
            (text.floor_char_boundary(start), text.ceil_char_boundary(start + length));
        let mark = |is_cut| if is_cut { "…" } else { "" };
        let text = format!("{}{}{}", mark(start > 0), &text[start..end], mark(end < text.len()));
        json!({ "number": transcript.earlier_messages + at + 1, "role": message.role.name(), "text": text })
    };
    let messages = transcript.messages.iter().enumerate();
    messages.take(best + 2).skip(best.saturating_sub(1)).map(part).collect()
}
