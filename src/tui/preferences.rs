//! The screen's share of the configuration: keys, theme, sort order and where it starts.

use crokey::KeyCombination;
use crossterm::event::KeyCode;

use super::app::Field;
use super::keys::{self, Binding, Command, Keymap, Scope};
use super::theme;
use crate::library::Sort;
use crate::session::{Environment, Error, Order, Result, Setting};

/// Without a key for each of these, the user could be trapped on a screen.
const ESSENTIAL: [Command; 6] = [
    Command::Quit,
    Command::Back,
    Command::Accept,
    Command::Cancel,
    Command::Commit,
    Command::Help,
];
/// Newer than the first release, so a configuration may already use their keys, and keeps them.
const YIELDING: &[Command] = &[
    Command::Similar,
    Command::NextAgent,
    Command::PreviousAgent,
    Command::ByProject,
    Command::Families,
    Command::KeepExpiring,
    Command::Offload,
    Command::RestoreVaulted,
    Command::Vault,
    Command::TakeBack,
    Command::EditPlan,
    Command::FilterPlan,
    Command::TidyWith,
    Command::Move,
    Command::Secrets,
    Command::Split,
    Command::Export,
    Command::CopyMenu,
    Command::OpenCall,
    Command::NextItem,
    Command::PreviousItem,
    Command::NextPrompt,
    Command::PreviousPrompt,
    Command::NextCall,
    Command::PreviousCall,
    Command::NextEdit,
    Command::PreviousEdit,
    Command::NextTest,
    Command::PreviousTest,
    Command::NextSubAgent,
    Command::PreviousSubAgent,
    Command::Reopen,
    Command::Files,
    Command::ForkHere,
    Command::ForkInto,
    Command::CycleCalls,
    Command::ToggleBranches,
    Command::FilterReview,
    Command::DropRow,
    Command::DropGroup,
    Command::SoftenGroup,
    Command::StartAgent,
    Command::RouterWith,
    Command::Choose,
];
const STARTS: [&str; 2] = ["list", "search"];

/// What is in force.
pub struct Preferences {
    /// Each binding has its action's `name`, and `labels` that the configuration would take.
    pub keymap: Keymap,
    pub theme: &'static str,
    pub sort: Sort,
    /// What has focus when the screen opens: "list" or "search".
    pub start: &'static str,
}

impl Preferences {
    /// Refuses a setting that is misspelt or that clashes, naming its line.
    pub fn of(environment: &Environment) -> Result<Self> {
        Ok(Self {
            keymap: keymap(environment)?,
            theme: theme::name(environment)?,
            sort: sort(environment)?,
            start: start(environment)?,
        })
    }
}

fn sort(environment: &Environment) -> Result<Sort> {
    let Some(Setting { value, line }) = &environment.settings.sort else {
        return Ok(Sort::default());
    };
    let found = Sort::ALL.into_iter().find(|sort| sort.name() == value);
    found
        .ok_or_else(|| environment.unknown_setting(*line, "sort", value, Sort::ALL.map(Sort::name)))
}

fn start(environment: &Environment) -> Result<&'static str> {
    let Some(Setting { value, line }) = &environment.settings.start else { return Ok(STARTS[0]) };
    let found = STARTS.into_iter().find(|start| start == value);
    found.ok_or_else(|| environment.unknown_setting(*line, "start", value, STARTS))
}

fn keymap(environment: &Environment) -> Result<Keymap> {
    let (defaults, mut keymap) = (Keymap::new()?, Keymap::new()?);
    let mut changed = Vec::new();
    for (name, Setting { value, line }) in &environment.settings.keys {
        let names = || defaults.bindings.iter().map(|binding| binding.name);
        let at = names().position(|known| known == name);
        let at = at.ok_or_else(|| environment.unknown_setting(*line, "action", name, names()))?;
        let binding = &mut keymap.bindings[at];
        let parse =
            |key: &String| keys::parse(key).ok_or_else(|| unknown_key(environment, *line, key));
        binding.keys = value.iter().map(parse).collect::<Result<_>>()?;
        if let Some(problem) = unfit(binding) {
            return Err(environment.bad_setting(*line, &problem));
        }
        changed.push((*line, at));
    }
    for at in 0..keymap.bindings.len() {
        let binding = &keymap.bindings[at];
        if YIELDING.contains(&binding.command) && changed.iter().all(|&(_, it)| it != at) {
            let set = changed.iter().map(|&(_, it)| &keymap.bindings[it]);
            let rivals = set.filter(|other| other.is_heard_with(binding));
            let taken: Vec<_> = rivals.flat_map(|other| other.keys.clone()).collect();
            keymap.bindings[at].keys.retain(|key| !taken.contains(key));
        }
    }
    // Of two lines that clash, the later is blamed.
    changed.order();
    for &(line, at) in changed.iter().rev() {
        let binding = &keymap.bindings[at];
        for (other_at, other) in keymap.bindings.iter().enumerate().filter(|(it, _)| *it != at) {
            // The defaults let a screen's own key stand before one that works everywhere.
            let is_meant =
                |key| [at, other_at].iter().all(|&it| defaults.bindings[it].keys.contains(key));
            let shared =
                binding.keys.iter().find(|&key| other.keys.contains(key) && !is_meant(key));
            let Some(&key) = shared.filter(|_| binding.is_heard_with(other)) else { continue };
            let set_at = changed.iter().find(|(_, it)| *it == other_at);
            let origin = set_at.map_or("by default".into(), |(line, _)| format!("on line {line}"));
            let (key, name, other) = (keys::label(key), binding.name, other.name);
            let problem = format!("`{key}` is bound to `{name}` here, and to `{other}` {origin}");
            let hint = format!("choose another key, or give `{other}` one");
            return Err(environment.bad_setting(line, &problem).hint(hint));
        }
    }
    Ok(keymap)
}

fn unfit(Binding { command, name, scopes, keys, .. }: &Binding) -> Option<String> {
    // A terminal sends Enter as Ctrl-M, and a line feed as Ctrl-J.
    let is_enter = |key: &KeyCombination| {
        *key.codes.first() == KeyCode::Enter
            || ["ctrl-j", "ctrl-m"].contains(&keys::label(*key).as_str())
    };
    if keys.is_empty() && ESSENTIAL.contains(command) {
        Some(format!("`{name}` needs a key"))
    } else if *command == Command::Commit && keys.iter().any(is_enter) {
        Some("`commit` cannot be bound to Enter, which is too easily pressed unread".into())
    } else {
        let typed =
            keys.iter().find(|&&key| *scopes == [Scope::Field] && Field::takes(key.into()))?;
        Some(format!("`{}` edits text, so it cannot be `{name}` while typing", keys::label(*typed)))
    }
}

fn unknown_key(environment: &Environment, line: usize, written: &str) -> Error {
    let last = written.rsplit(['-', '+']).next().unwrap_or_default().to_lowercase();
    let mut known: Vec<String> = keys::NAMED.map(str::to_owned).into();
    known.extend(keys::parse(&last).map(|_| last));
    let modifiers = ["", "ctrl-", "alt-", "shift-"].iter();
    let known: Vec<String> =
        modifiers.flat_map(|held| known.iter().map(move |key| format!("{held}{key}"))).collect();
    environment.unknown_setting(line, "key", written, known.iter().map(String::as_str))
}
