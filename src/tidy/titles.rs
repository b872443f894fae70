//! Which sessions need a title, and a title for each that no other has.

use std::collections::{HashMap, HashSet};

use super::headline::{self, Word};
use super::survey::{Survey, proposal};
use super::{Kind, group_runs, vocabulary};
use crate::session::{
    Action, Depth, Key, Result, Role, Session, StoreId, TitleOrigin, Transcript, text,
};

/// How many messages, and how much of each, are searched for a title.
const MESSAGES: usize = 8;
const MESSAGE_BYTES: usize = 16 * 1024;
/// Room for what sets a title apart, and for the rest of it.
const DISTINCTION_COLUMNS: usize = 30;
const LONGEST: usize = 64;

/// The later, the more it is the user's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Naming {
    Lacking,
    Automatic,
    /// The store does not say who wrote it, so the user may have.
    Unknown,
    Chosen,
}

pub fn naming(session: &Session) -> Naming {
    let Some(title) = &session.title else { return Naming::Lacking };
    match session.title_origin {
        TitleOrigin::User => Naming::Chosen,
        _ if vocabulary::is_placeholder(title) => Naming::Lacking,
        TitleOrigin::Automatic if vocabulary::is_vague(title) => Naming::Lacking,
        TitleOrigin::Unknown if session.job.is_none() => Naming::Unknown,
        _ => Naming::Automatic,
    }
}

/// By store, the titles in use, in lower case. "Notes #2" takes "Notes" too, as it would answer to it.
#[derive(Default)]
struct Taken<'a>(HashSet<(&'a StoreId, String)>);

impl<'a> Taken<'a> {
    fn add(&mut self, store: &'a StoreId, title: &str) {
        let title = title.to_lowercase();
        self.0.extend(title.match_indices(" #").map(|(at, _)| (store, title[..at].to_owned())));
        self.0.insert((store, title));
    }

    fn has(&self, store: &'a StoreId, title: &str) -> bool {
        self.0.contains(&(store, title.to_lowercase()))
    }
}

pub(super) fn propose(survey: &mut Survey<'_>) -> Result<()> {
    let around = survey.around;
    let renames = around.plan.iter().filter(|c| matches!(c.action, Action::Rename { .. }));
    let renamed: HashSet<&Key> = renames.map(|change| &change.key).collect();
    let lacking = survey.staying(|entry| {
        naming(&entry.session) == Naming::Lacking && !renamed.contains(&entry.session.key)
    });
    let mut drafts = Vec::new();
    for (done, &at) in lacking.iter().enumerate() {
        survey.step("writing titles", done, lacking.len())?;
        let Some(goal) = &survey.entries[at].goal else { continue };
        let draft = headline::of(goal).or_else(|| from_later(&survey.read(at, Depth::Said)?));
        drafts.extend(draft.filter(|draft| !vocabulary::is_placeholder(draft)).map(|d| (at, d)));
    }
    if drafts.is_empty() {
        return Ok(());
    }

    let mut taken = Taken::default();
    for session in around.library {
        session.titles().for_each(|title| taken.add(&session.key.store, title));
    }
    for change in around.plan {
        change.action.new_title().inspect(|title| taken.add(&change.key.store, title));
    }
    let mut done = 0;
    for group in group_runs(drafts.iter().map(|(_, draft)| Some(draft.to_lowercase()))) {
        let members: Vec<usize> = group.iter().map(|&draft| drafts[draft].0).collect();
        let distinctions = distinctions(survey, &members, (done, drafts.len()))?;
        done += group.len();
        for (&draft, distinction) in group.iter().zip(distinctions) {
            let (at, draft) = &drafts[draft];
            let session = survey.session(*at);
            let is_shared = distinction.is_none() && group.len() > 1;
            let draft = match distinction {
                Some(first) => format!("{first}: {draft}"),
                None => draft.clone(),
            };
            let title = variants(session, &shortened(&draft))
                .skip(usize::from(is_shared || session.job.is_some()))
                .find(|title| !taken.has(&session.key.store, title));
            let Some(title) = title else { continue };
            taken.add(&session.key.store, &title);
            let why = match &session.title {
                Some(old) => format!("{} says nothing of it", text::quoted(old)),
                None => "it has none".into(),
            };
            let rename = Action::Rename { new_title: Some(title) };
            survey.offer(*at, proposal(session, rename, Kind::Title, &why));
        }
    }
    Ok(())
}

fn shortened(draft: &str) -> String {
    match text::width(draft) > LONGEST || draft.chars().count() > LONGEST {
        true => headline::fitted(&headline::split(draft), LONGEST).chars().take(LONGEST).collect(),
        false => draft.into(),
    }
}

/// The title alone, then with ever more to tell it from others.
fn variants(session: &Session, title: &str) -> impl Iterator<Item = String> {
    let started = session.started_at.local();
    let dated = ["%b %d", "%b %d %H:%M", "%Y-%m-%d %H:%M:%S"]
        .into_iter()
        .map(move |form| started.format(form).to_string());
    let id = session.id.as_str();
    let tail = id[id.ceil_char_boundary(id.len().saturating_sub(24))..].replace(['#', ' '], "");
    let marked = dated.chain([tail]).map(move |mark| format!("{title} · {mark}"));
    [title.to_owned()].into_iter().chain(marked)
}

fn opening(transcript: &Transcript, role: Role) -> impl Iterator<Item = &str> {
    let messages = transcript.messages.iter().take(MESSAGES).filter(move |m| m.role == role);
    messages.map(|message| &message.text[..message.text.floor_char_boundary(MESSAGE_BYTES)])
}

/// Where the opening request says too little, a later one may say more, or else the answer.
fn from_later(transcript: &Transcript) -> Option<String> {
    let requests =
        || opening(transcript, Role::User).filter(|text| !vocabulary::is_small_talk(text));
    requests().next()?;
    (requests().find_map(headline::of))
        .or_else(|| requests().find_map(headline::of_little))
        .or_else(|| opening(transcript, Role::Assistant).find_map(headline::of))
}

/// For sessions that would get one title, as those from one template do, the first words of each
/// that most of the others lack. The runs of a job are told apart by their dates instead.
fn distinctions(
    survey: &mut Survey<'_>,
    members: &[usize],
    (before, total): (usize, usize),
) -> Result<Vec<Option<String>>> {
    let mut prompts: Vec<Vec<Word>> = Vec::new();
    let mut holders: HashMap<String, usize> = HashMap::new();
    for (done, &at) in members.iter().enumerate() {
        survey.step("telling titles apart", before + done, total)?;
        let is_wanted = members.len() > 1 && survey.session(at).job.is_none();
        let transcript = is_wanted.then(|| survey.read(at, Depth::Said)).flatten();
        let words: Vec<Word> = (transcript.iter())
            .flat_map(|transcript| opening(transcript, Role::User))
            .flat_map(headline::split)
            .collect();
        for word in words.iter().map(|word| &word.folded).collect::<HashSet<_>>() {
            *holders.entry(word.clone()).or_default() += 1;
        }
        prompts.push(words);
    }
    let distinction = |words: &Vec<Word>| {
        let is_own = |word: &Word| word.is_telling() && holders[&word.folded] * 2 <= members.len();
        let rest = &words[words.iter().position(is_own)?..];
        let end = rest.iter().take(6).rposition(is_own)?;
        Some(headline::fitted(&rest[..=end], DISTINCTION_COLUMNS))
    };
    Ok(prompts.iter().map(distinction).collect())
}
