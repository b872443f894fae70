//! The history that a fork into another agent starts with, and an account of what stays behind.

use super::outline::Outline;
use super::router::Router;
use super::{Export, Shaping, prompt};
use crate::session::{
    Action, Dropped, Environment, Fact, History, Message, Order, Role, Session, Summary, Time,
    ToolCall, Transcript, format, secrets, text,
};
use crate::store;

/// About 85,000 tokens. In a context of 128,000, that leaves room for the agent's instructions
/// and for some work.
const ROOM_BYTES: usize = 300_000;
/// What a router and the words around it may take of that.
const ROUTER_BYTES: usize = 22_000;
/// In a history that is too long, a longer message keeps this much: half from each end.
const MESSAGE_BYTES: usize = 100_000;
const CALL_COLUMNS: usize = 200;

const NO_PROMPT: &str = "[The conversation began with the reply that follows.]";

pub struct Carried {
    /// As [`History`] has them.
    pub messages: Vec<Message>,
    /// What is carried and what is not, on one line.
    pub account: String,
    /// What the user should hear besides.
    pub notes: Vec<String>,
}

/// One message of the original, or the lines for the tool calls that followed it.
struct Piece {
    message: Message,
    /// How many of the original's messages came before it.
    position: usize,
    /// Zero for a message.
    calls: usize,
    is_shortened: bool,
}

/// `transcript` is the whole of it, read with its tool traffic. `at` is the last message to carry.
pub fn carry(
    session: &Session,
    mut transcript: Transcript,
    at: Option<usize>,
    focus: Option<&str>,
    environment: &Environment,
) -> Carried {
    let later = at.map_or(0, |at| transcript.messages.len().saturating_sub(at));
    if let Some(at) = at.filter(|_| later > 0) {
        transcript.tool_calls.retain(|call| call.position < at);
        keep_first(&mut transcript, at);
    }
    let source = prompt::show(&text::one_line(&session.key.to_string()));
    let mut pieces = pieces(&transcript, store::title_of(&session.key.store));
    let early = fit(&mut pieces, &source);
    let (mut carried, left) =
        (describe(&pieces), left_behind(&transcript, &pieces, early, later).join(", "));
    let whole_messages = transcript.messages.len() - early;

    let mut notes = Vec::new();
    let gaps = Export::new(session, &transcript, Shaping::default()).gaps();
    notes.extend(gaps.iter().map(|gap| format!("the original is incomplete: {gap}")));
    let mut messages = Vec::new();
    if early > 0 {
        notes.push(format!(
            "it is too long for a model, so a summary replaces its first {}",
            format::count(early, "message")
        ));
        keep_first(&mut transcript, early);
        messages.push(said(Role::User, router(session, &transcript, &source, environment)));
        if pieces.first().is_some_and(|piece| piece.message.role == Role::User) {
            messages.push(said(Role::Assistant, format!("[Message {} follows.]", early + 1)));
        }
    }
    messages.extend(pieces.into_iter().map(|piece| piece.message));
    messages.extend(focus.map(|focus| said(Role::User, Action::brief(focus))));
    let mut messages = in_turns(messages);
    set_times(&mut messages, environment.now());
    if messages.len() < whole_messages {
        carried += &format!(", joined into {}", format::count(messages.len(), "message"));
    }

    let exposed = messages.iter().map(|message| secrets::find(&message.text).len()).sum();
    notes.extend((exposed > 0).then(|| {
        let exposed = format::count(exposed, "possible credential");
        format!("it holds {exposed}, which the new agent would send to its provider")
    }));
    Carried { messages, account: format!("{carried}; not carried: {left}"), notes }
}

fn said(role: Role, text: String) -> Message {
    Message { role, text, time: None, active: true }
}

/// Drops the later messages, and all that followed them.
fn keep_first(transcript: &mut Transcript, messages: usize) {
    transcript.messages.truncate(messages);
    transcript.tool_calls.retain(|call| call.position <= messages);
    transcript.compactions.retain(|compaction| compaction.position <= messages);
    transcript.branches.retain(|branch| branch.position <= messages);
    let calls = transcript.tool_calls.len();
    transcript.sub_agents.retain(|sub_agent| sub_agent.call.is_none_or(|call| call < calls));
}

fn pieces(transcript: &Transcript, agent: &str) -> Vec<Piece> {
    let piece = |message, position, calls| Piece { message, position, calls, is_shortened: false };
    let messages = transcript.messages.iter().enumerate();
    let mut pieces: Vec<_> =
        messages.map(|(at, it)| piece(Message { active: true, ..it.clone() }, at, 0)).collect();
    for run in transcript.tool_calls.chunk_by(|a, b| a.position == b.position) {
        let mut lines: Vec<_> = run.iter().map(|call| line(call, agent)).collect();
        // The next agent cannot go on with a plan of which it has only the heading.
        lines.extend(run.iter().flat_map(|call| &call.facts).filter_map(|fact| match fact {
            Fact::Plan { text, is_approved: true } => Some(format!("\n{}", text.trim())),
            _ => None,
        }));
        let message = Message { time: run[0].time, ..said(Role::Assistant, lines.join("\n")) };
        pieces.push(piece(message, run[0].position, run.len()));
    }
    pieces.order_by_key(|piece| (piece.position, piece.calls == 0));
    pieces
}

fn line(call: &ToolCall, agent: &str) -> String {
    let Outline { subject, ending, results, .. } = Outline::of(call);
    let mut line = text::excerpt(&call.name, CALL_COLUMNS);
    if !subject.is_empty() {
        line += &format!(": {}", text::excerpt(&subject, CALL_COLUMNS));
    }
    let results: Vec<_> = results.iter().map(|(name, value)| format!("{name}: {value}")).collect();
    let results = Some(text::excerpt(&results.join("; "), CALL_COLUMNS));
    for part in ending.into_iter().chain(results.as_deref()).filter(|part| !part.is_empty()) {
        line += &format!("; {part}");
    }
    History::call_line(agent, &line)
}

/// Shortens huge pieces and then drops the earliest, as far as it must. Returns how many messages
/// it dropped.
fn fit(pieces: &mut Vec<Piece>, source: &str) -> usize {
    // Each is set off from the next by a blank line.
    let bytes = |piece: &Piece| piece.message.text.len() + 2;
    let fits = |pieces: &[Piece]| pieces.iter().map(bytes).sum::<usize>() <= ROOM_BYTES;
    if fits(pieces) {
        return 0;
    }
    pieces.iter_mut().for_each(|piece| piece.shorten(source));
    if fits(pieces) {
        return 0;
    }
    let mut total = 0;
    let overflows = |piece: &Piece| {
        total += bytes(piece);
        total > ROOM_BYTES - ROUTER_BYTES
    };
    let first_message = pieces.iter().position(|piece| piece.calls == 0);
    let last_left_out = pieces.iter().rposition(overflows).max(first_message).unwrap_or_default();
    // Tool calls go with the message before them.
    let calls = pieces[last_left_out + 1..].iter().take_while(|piece| piece.calls > 0).count();
    pieces.drain(..=last_left_out + calls).filter(|piece| piece.calls == 0).count()
}

impl Piece {
    fn shorten(&mut self, source: &str) {
        let text = &mut self.message.text;
        if text.len() > MESSAGE_BYTES {
            let half = MESSAGE_BYTES / 2;
            let middle = text.floor_char_boundary(half)..text.ceil_char_boundary(text.len() - half);
            let size = format::size(middle.len() as u64);
            let note = format!("\n[{size} is left out here for its length. It is in {source}.]\n");
            text.replace_range(middle, &note);
            self.is_shortened = true;
        }
    }
}

fn router(
    session: &Session,
    early: &Transcript,
    source: &str,
    environment: &Environment,
) -> String {
    let export = Export::new(session, early, Shaping::default());
    format!(
        "{}\n\n[This conversation began in {}, and is too long to carry whole. The router below \
         stands for its first {}. Where that ends, the rest goes on.]\n\n{}",
        Summary::of(early).goal.unwrap_or_else(|| session.label().into()),
        store::title_of(&session.key.store),
        format::count(early.messages.len(), "message"),
        Router::extract(&export, source, ROOM_BYTES, environment).page().trim_end(),
    )
}

/// Some providers refuse a history unless the two sides take turns, from a prompt to a reply. So
/// this joins what one side said in a row, and fills the gap at either end.
fn in_turns(messages: Vec<Message>) -> Vec<Message> {
    let mut turns: Vec<Message> = Vec::new();
    for mut message in messages {
        message.text.retain(|c| c != '\0');
        match turns.last_mut() {
            _ if message.text.trim().is_empty() => {}
            Some(last) if last.role == message.role => last.text.extend(["\n\n", &message.text]),
            Some(_) | None => turns.push(message),
        }
    }
    if turns.first().is_none_or(|first| first.role == Role::Assistant) {
        turns.insert(0, said(Role::User, NO_PROMPT.into()));
    }
    if turns.last().is_some_and(|last| last.role == Role::User) {
        turns.push(said(Role::Assistant, History::NO_REPLY.into()));
    }
    turns
}

/// Some agents sort messages by their times. The last gets the present, so that the fork is listed
/// as new. The others keep their own, unless that is missing or out of order.
fn set_times(messages: &mut [Message], now: Time) {
    let mut latest = now.0 / 1000;
    for (from_end, message) in messages.iter_mut().rev().enumerate() {
        // A time that is too near 1970 is damage, and would leave no room before it.
        let own = message.time.map(|time| time.0 / 1000).filter(|&own| own > 1_000_000_000);
        let millis = own.filter(|_| from_end > 0).map_or(latest, |own| own.min(latest));
        (message.time, latest) = (Some(Time(millis * 1000)), millis - 1);
    }
}

fn counted(count: usize, noun: &str) -> Option<String> {
    (count > 0).then(|| format::count(count, noun))
}

fn describe(pieces: &[Piece]) -> String {
    let messages = format::count(pieces.iter().filter(|it| it.calls == 0).count(), "message");
    match counted(pieces.iter().map(|piece| piece.calls).sum(), "tool call") {
        Some(calls) => format!("{messages}, and {calls} as text"),
        None => messages,
    }
}

fn left_behind(
    transcript: &Transcript,
    pieces: &[Piece],
    early: usize,
    later: usize,
) -> Vec<String> {
    let outputs = transcript.tool_calls.iter().filter(|call| !call.output.trim().is_empty());
    let shortened = pieces.iter().filter(|piece| piece.is_shortened).count();
    // Where in the transcript these were is not recorded.
    let at_most = if later > 0 { "up to " } else { "" };
    let unplaced = |count, noun| counted(count, noun).map(|it| format!("{at_most}{it}"));
    let attachments = transcript.dropped.get(&Dropped::Attachment).copied().unwrap_or(0);
    let undone = transcript.branches.iter().map(|it| it.transcript.messages.len()).sum();
    let left = [
        counted(early, "message").map(|it| format!("the first {it}")),
        counted(later, "later message"),
        counted(shortened, "long text").map(|it| format!("the middle of {it}")),
        unplaced(transcript.reasonings, "reasoning step").or(Some("any reasoning".into())),
        counted(outputs.count(), "tool output"),
        unplaced(attachments, "attachment"),
        counted(transcript.sub_agents.len(), "sub-agent"),
        counted(undone, "message").map(|it| format!("{it} in branches")),
    ];
    left.into_iter().flatten().collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn any_messages_come_out_in_turns_and_in_order(
            given in prop::collection::vec((any::<bool>(), "[a \0]{0,3}", any::<Option<i64>>()), 0..12),
        ) {
            let message = |(is_user, text, time): &(bool, String, Option<i64>)| Message {
                time: time.map(Time),
                ..said(if *is_user { Role::User } else { Role::Assistant }, text.clone())
            };
            let now = Time(1_800_000_000_000_000);
            let mut turns = in_turns(given.iter().map(message).collect());
            set_times(&mut turns, now);
            for pair in turns.chunks(2) {
                prop_assert_eq!((pair[0].role, pair[1].role), (Role::User, Role::Assistant));
            }
            prop_assert!(turns.iter().all(|it| !it.text.trim().is_empty() && !it.text.contains('\0')));
            prop_assert!(turns.is_sorted_by(|a, b| Some(Time(0)) < a.time && a.time < b.time));
            prop_assert_eq!(turns.last().unwrap().time, Some(now));
            let own = turns.iter().filter(|it| ![NO_PROMPT, History::NO_REPLY].contains(&&*it.text));
            prop_assert_eq!(
                own.map(|it| it.text.matches('a').count()).sum::<usize>(),
                given.iter().map(|it| it.1.matches('a').count()).sum::<usize>()
            );
        }
    }
}
