//! The one list of commands. Key dispatch, the help and the footer are all made from it.

use crokey::{KeyCombination, KeyCombinationFormat};

use crate::session::{Error, Result};

/// Where a key is heard. A screen's own keys come before those that work everywhere.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    List,
    Field,
    Reader,
    DryRun,
    Undo,
    Report,
    Page,
    Everywhere,
}

pub struct Binding {
    pub command: Command,
    pub name: &'static str,
    pub scopes: &'static [Scope],
    pub description: &'static str,
    pub keys: Vec<KeyCombination>,
}

macro_rules! commands {
    ($($command:ident $name:literal [$($key:literal),+] in $($scope:ident)|+: $description:literal;)+) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Command { $(#[doc = $description] $command),+ }

        fn default_bindings() -> Result<Vec<Binding>> {
            Ok(vec![$(Binding {
                command: Command::$command,
                name: $name,
                scopes: &[$(Scope::$scope),+],
                description: $description,
                keys: Vec::new(),
            }.bound_to(&[$($key),+])?),+])
        }
    };
}

// The help lists a command under the first of its scopes, in this order.
commands! {
    Search "search" ["/"] in List: "Search as you type";
    Resume "resume" ["enter"] in List: "Resume the session in its agent";
    Read "read" ["v"] in List: "Read the transcript full screen";
    Mark "mark" ["space"] in List: "Mark or unmark; staging keys act on the marks";
    MarkAll "mark_all" ["*"] in List: "Mark every strict match of the search";
    Clear "clear" ["esc"] in List: "Clear the marks, else the search";
    Rename "rename" ["r"] in List: "Stage a rename, stepping through the marks";
    Archive "archive" ["a"] in List: "Stage an archive, or an unarchive";
    Delete "delete" ["d"] in List: "Stage a delete";
    Pin "pin" ["p"] in List: "Stage a pin, or an unpin";
    Tag "tag" ["t"] in List: "Stage a tag";
    Untag "untag" ["shift-t"] in List: "Stage the removal of a tag";
    Unstage "unstage" ["x"] in List: "Unstage, in the list or in the plan";
    Review "review" ["c"] in List | Report: "Show the dry run of the plan, to commit it";
    Undo "undo" ["u"] in List | Report: "Show the last commit, to undo it";
    NextPane "next_pane" ["tab"] in List | Field: "Next pane: list, preview, plan";
    PreviousPane "previous_pane" ["backtab"] in List: "Previous pane";
    SwitchProfile "switch_profile" ["shift-p"] in List: "Switch to the next profile";
    Messages "messages" ["!"] in List: "Show warnings, and which sessions were spared";

    Accept "accept" ["enter"] in Field: "Keep what was typed; ctrl-u clears it";
    Cancel "cancel" ["esc"] in Field: "Drop what was typed";

    Find "find" ["/"] in Reader: "Find text in the transcript";
    NextMatch "next_match" ["n"] in Reader: "Next match";
    PreviousMatch "previous_match" ["shift-n"] in Reader: "Previous match";
    ToggleMarkdown "toggle_markdown" ["m"] in Reader: "Switch between Markdown and the text as written";

    Commit "commit" ["y"] in DryRun | Undo: "Commit what is shown as ready, or undo";
    ArchiveInstead "archive_instead" ["a"] in DryRun: "Turn the deletes of real content into archives";
    ToggleBackup "toggle_backup" ["b"] in DryRun: "Save what will be deleted as Markdown first";
    Force "force" ["f"] in DryRun: "Delete sessions that are only guessed to be live";
    DropBlocked "drop_blocked" ["x"] in DryRun: "Unstage the blocked changes";
    Decline "decline" ["n"] in DryRun | Undo: "Go back, changing nothing";
    Older "older_commit" ["left", "h"] in Undo: "Show the commit before";
    Newer "newer_commit" ["right", "l"] in Undo: "Show the commit after";

    Down "down" ["j", "down", "ctrl-n"] in Everywhere: "Down; the wheel and a click move too";
    Up "up" ["k", "up", "ctrl-p"] in Everywhere: "Up";
    PageDown "page_down" ["pagedown", "ctrl-f"] in Everywhere: "A page down";
    PageUp "page_up" ["pageup", "ctrl-b"] in Everywhere: "A page up";
    Top "top" ["g", "home"] in Everywhere: "To the top";
    Bottom "bottom" ["shift-g", "end"] in Everywhere: "To the bottom";
    Back "back" ["esc", "q"] in Page | Reader | DryRun | Undo | Report: "Back to the list; during a commit, stop it";
    Help "help" ["?", "f1"] in Everywhere: "This help";
    Repaint "repaint" ["ctrl-l"] in Everywhere: "Draw the screen again";
    Suspend "suspend" ["ctrl-z"] in Everywhere: "Suspend to the shell";
    Quit "quit" ["q", "ctrl-c"] in Everywhere: "Quit, keeping the plan";
}

impl Binding {
    /// `keys` are written as in "ctrl-n" and "shift-g".
    fn bound_to(self, keys: &[&str]) -> Result<Self> {
        let keys = keys.iter().map(|key| crokey::parse(key)).collect::<Result<_, _>>();
        let keys = keys.map_err(|cause| Error::usage(format!("{}: {cause}", self.name)))?;
        Ok(Self { keys, ..self })
    }
}

impl Scope {
    /// The heading under which the help lists the scope's commands.
    pub fn heading(self) -> &'static str {
        match self {
            Self::List => "Sessions",
            Self::Field => "While typing",
            Self::Reader => "Reader",
            Self::DryRun | Self::Undo | Self::Report => "Dry run and undo",
            Self::Page | Self::Everywhere => "Everywhere",
        }
    }
}

pub struct Keymap {
    pub bindings: Vec<Binding>,
}

impl Keymap {
    pub fn new() -> Result<Self> {
        Ok(Self { bindings: default_bindings()? })
    }

    pub fn command(&self, scope: Scope, key: KeyCombination) -> Option<Command> {
        let within = |scope| {
            self.bindings.iter().find(|b| b.scopes.contains(&scope) && b.keys.contains(&key))
        };
        within(scope).or_else(|| within(Scope::Everywhere)).map(|binding| binding.command)
    }

    pub fn keys(&self, command: Command) -> impl Iterator<Item = KeyCombination> {
        let bindings = self.bindings.iter().filter(move |binding| binding.command == command);
        bindings.flat_map(|binding| binding.keys.iter().copied())
    }

    /// The command's first key, as a hint shows it.
    pub fn label(&self, command: Command) -> String {
        self.keys(command).next().map(label).unwrap_or_default()
    }
}

pub fn label(key: KeyCombination) -> String {
    let name = KeyCombinationFormat::default().with_implicit_shift().to_string(key);
    match name.as_str() {
        "Left" => "←".into(),
        "Right" => "→".into(),
        "Up" => "↑".into(),
        "Down" => "↓".into(),
        "PageUp" => "pgup".into(),
        "PageDown" => "pgdn".into(),
        "BackTab" => "shift-tab".into(),
        _ if name.len() == 1 => name,
        _ => name.to_lowercase(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_two_commands_share_a_name_or_a_key_in_one_scope() {
        let bindings = Keymap::new().unwrap().bindings;
        for (index, a) in bindings.iter().enumerate() {
            for b in &bindings[..index] {
                assert_ne!(a.name, b.name);
                let same_scope = a.scopes.iter().any(|scope| b.scopes.contains(scope));
                let same_key = a.keys.iter().any(|key| b.keys.contains(key));
                assert!(!(same_scope && same_key), "{} and {}", a.name, b.name);
            }
        }
    }
}
