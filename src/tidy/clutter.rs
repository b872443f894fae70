//! Sessions that go on their own account: empty and trivial ones.

use super::proposer::{Proposer, proposal};
use super::{IndexedSession, Kind, identical};
use crate::session::prose::vocabulary;
use crate::session::{Action, Depth, Result, Role, TitleOrigin, Transcript, text};

/// Small talk is no longer than this, replies included.
const TRIVIAL_WORDS: usize = 200;

pub fn empty_and_trivial(proposer: &mut Proposer<'_>, empty: bool, trivial: bool) -> Result<()> {
    let suspects =
        proposer.staying(|IndexedSession { session, min_hash, goal }| match session.is_empty() {
            true => empty,
            false => {
                trivial
                    && min_hash.words <= TRIVIAL_WORDS
                    && min_hash.tool_calls == 0
                    && (session.title.is_none() || session.title_origin != TitleOrigin::User)
                    && goal.as_deref().is_some_and(vocabulary::is_small_talk)
            }
        });
    for (done, &at) in suspects.iter().enumerate() {
        proposer.step("reading short sessions", done, suspects.len())?;
        let session = proposer.session(at);
        let Some(transcript) = proposer.read(at, Depth::Everything) else { continue };
        let change = if session.is_empty() && transcript.messages.is_empty() {
            let remains = (!transcript.texts().is_empty())
                .then_some("it has tool calls or sub-agents")
                .or_else(|| identical::unseen(&transcript))
                .or_else(|| session.vaulted.is_some().then_some("it is only in the vault"))
                .or_else(|| (!session.tags.is_empty()).then_some("it has tags"));
            match remains {
                None => proposal(session, Action::Delete, Kind::Empty, "nothing was said in it"),
                Some(what) => {
                    let why = format!("no messages, but {what}");
                    proposal(session, Action::Archive, Kind::Empty, &why)
                }
            }
        } else if let Some(said) = small_talk(&transcript).filter(|_| trivial) {
            let why = format!("nothing was asked beyond {}", text::quoted(said));
            proposal(session, Action::Archive, Kind::Trivial, &why)
        } else {
            continue;
        };
        proposer.offer(at, change);
    }
    Ok(())
}

/// The first prompt, if all of them are small talk.
fn small_talk(transcript: &Transcript) -> Option<&str> {
    let mut prompts =
        transcript.messages.iter().filter(|m| m.role == Role::User).map(|m| m.text.as_str());
    (transcript.tool_calls.is_empty() && prompts.clone().all(vocabulary::is_small_talk))
        .then(|| prompts.next())?
}
