//! The one list of commands. Key dispatch, the help and the footer are all made from it.

use crokey::{KeyCombination, KeyCombinationFormat};
use crossterm::event::KeyCode;

use crate::session::{Error, Result};

/// Where a key is heard. A screen's own keys come before those that work everywhere.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    List,
    /// The plan pane, which hears the list's keys too.
    Plan,
    Field,
    Reader,
    DryRun,
    Undo,
    Report,
    Handoff,
    Compact,
    Log,
    Trash,
    Choices,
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
    ($($command:ident $name:literal [$($key:literal),*] in $($scope:ident)|+: $description:literal;)+) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Command { $(#[doc = $description] $command),+ }

        /// Each binding, with its default keys still as text. As data it compiles far quicker than as code.
        const DEFAULTS: &[(Binding, &[&str])] = &[$((
            Binding {
                command: Command::$command,
                name: $name,
                scopes: &[$(Scope::$scope),+],
                description: $description,
                keys: Vec::new(),
            },
            &[$($key),*],
        )),+];
    };
}

// The help lists a command under the first of its scopes, in this order.
commands! {
    Search "search" ["/"] in List | Trash: "Search as you type";
    Palette "palette" [":"] in List | Reader | Log | Trash: "Find an action by name, and run it";
    Resume "resume" ["enter"] in List: "Resume the session in its agent, or go to the pane that has it open";
    OpenWindow "open_window" ["o"] in List: "Resume it in a new tmux window, and stay open";
    Reopen "reopen" ["shift-o"] in List: "Reopen the sessions that were open when tmux or the machine stopped";
    Read "read" ["v"] in List: "Read the transcript full screen";
    Expand "expand" ["e"] in List: "Open or close a group of scheduled runs";
    ThisFolder "this_folder" ["."] in List: "Show only this folder's sessions, or all again";
    Similar "similar" ["~"] in List: "Show the sessions about the same thing";
    ShowArchived "show_archived" ["shift-a"] in List: "Show the archived sessions, or the others again";
    Sort "sort" ["s"] in List: "Change the sort order";
    NextAgent "next_agent" ["right", "ctrl-t"] in List | Field: "Narrow to the next agent; a click on its name does too";
    PreviousAgent "previous_agent" ["left"] in List: "Narrow to the previous agent";
    ByProject "by_project" ["b"] in List: "Group the sessions by project, or stop";
    Families "forks_under_parents" ["shift-f"] in List: "Show forks and handoffs under their parents, or stop";
    Mark "mark" ["space"] in List: "Mark or unmark; staging keys act on the marks";
    MarkAll "mark_all" ["*"] in List: "Mark every strict match of the search";
    Clear "clear" ["esc"] in List: "Stop slow work, else clear the marks, else the search";
    Rename "rename" ["r"] in List: "Stage a rename, stepping through the marks";
    Archive "archive" ["a"] in List: "Stage an archive or unarchive, also in place of a delete";
    Delete "delete" ["d"] in List: "Stage a delete";
    Pin "pin" ["p"] in List: "Stage a pin, or an unpin";
    KeepExpiring "keep_expiring" ["shift-k"] in List: "Save the sessions that their agent may delete within 7 days, in the vault or with a pin";
    Offload "offload" ["shift-u"] in List: "Stage an offload: out of the agent's store, and listed from the vault";
    RestoreVaulted "restore_vaulted" ["shift-i"] in List: "Stage a restore from the vault into the agent's store";
    Vault "vault" ["shift-v"] in List: "Show the vault, and what can be done with it";
    VaultOn "vault_on" [] in List: "Turn the vault on: keep every session from now on";
    VaultOff "vault_off" [] in List: "Turn the vault off; what it holds stays";
    VaultSync "vault_sync" [] in List: "Bring the vault up to date now";
    VaultVerify "vault_verify" [] in List: "Check every byte of the vault";
    Compact "compact" [] in List: "Give the free pages of the agents' databases back to the disk";
    Tag "tag" ["t"] in List: "Stage a tag";
    Untag "untag" ["shift-t"] in List: "Stage the removal of a tag";
    Move "move" ["shift-m"] in List: "Stage moving a folder's sessions to its new place";
    Secrets "secrets" ["shift-r"] in List: "Show the session's secrets, to stage a redaction";
    Unstage "unstage" ["x"] in List | Trash: "Unstage, in the list or in the plan";
    TakeBack "take_back" ["z"] in List | Trash | DryRun: "Take back the last staging or unstaging; again for the one before";
    EditPlan "edit_plan" ["shift-e"] in List: "Edit the plan as text, with a line for each mark or match";
    FilterPlan "filter_plan" ["&"] in List: "Filter the plan";
    Tidy "tidy" ["shift-c"] in List: "Tidy: stage a cleanup of what the search finds";
    TidyWith "tidy_with" ["alt-c"] in List: "Tidy, and have your agent propose the titles";
    Review "review" ["c"] in List | Report | Trash: "Show the dry run of the plan, to commit it";
    Undo "undo" ["u"] in List | Report: "Show the last commit, to undo it";
    Log "log" ["shift-l"] in List: "Show the log of commits, to undo any of them";
    Trash "trash" ["shift-d"] in List: "Show the trash, to restore deleted sessions";
    Stats "stats" ["shift-s"] in List: "Statistics: where the space and the money go";
    Park "park" ["n"] in List: "Park a new session: reserve a title for later";
    Fork "fork" ["f"] in List: "Fork the session into a follow-up with its history";
    ForkInto "fork_into" ["i"] in List | Reader: "Fork it into another agent; in the reader, from this message";
    HandOff "handoff" ["shift-h"] in List: "Hand off: save its transcript and a summary, and show a restart prompt";
    Split "split" ["|"] in List: "Split: stage a fork for each of several topics";
    Export "export" ["shift-w"] in List | Reader: "Export as Markdown, a web page or JSON lines";
    CopyMenu "copy_menu" ["shift-y"] in List | Reader: "Copy the resume command or the link; in the reader, a message or code too";
    Ask "ask" ["@"] in List: "Ask your connected agent, in plain language";
    NextPane "next_pane" ["tab"] in List: "Next pane: list, preview, plan";
    PreviousPane "previous_pane" ["backtab"] in List: "Previous pane";
    SwitchProfile "switch_profile" ["shift-p"] in List: "Switch to the next profile";
    Messages "messages" ["!"] in List: "Show warnings, and which sessions were spared";

    Swap "swap" ["w"] in Plan: "Keep this duplicate in place of its keeper";
    UnstageReason "unstage_reason" ["shift-x"] in Plan: "Unstage every row with this reason";
    ArchiveReason "archive_reason" ["shift-a"] in Plan: "Turn every delete with this reason into an archive";

    Accept "accept" ["enter"] in Field: "Keep what was typed; ctrl-u clears it";
    Cancel "cancel" ["esc"] in Field: "Drop what was typed";
    Complete "complete" ["tab"] in Field: "Complete a filter or its value; again for the next";
    OlderQuery "older_query" ["ctrl-r"] in Field: "An earlier search with what was typed in it";
    NewerQuery "newer_query" ["ctrl-s"] in Field: "A later one";

    Find "find" ["/"] in Reader: "Find text in the transcript";
    NextMatch "next_match" ["n"] in Reader: "Next match";
    PreviousMatch "previous_match" ["shift-n"] in Reader: "Previous match";
    OpenCall "open_call" ["enter", "space"] in Reader: "Open or close a tool call, or go into a sub-agent; so does a click";
    NextItem "next_item" ["tab"] in Reader: "Next message or tool call";
    PreviousItem "previous_item" ["backtab"] in Reader: "Previous message or tool call";
    NextPrompt "next_prompt" ["shift-j"] in Reader: "Next prompt";
    PreviousPrompt "previous_prompt" ["shift-k"] in Reader: "Previous prompt";
    NextCall "next_call" ["]"] in Reader: "Next tool call";
    PreviousCall "previous_call" ["["] in Reader: "Previous tool call";
    NextEdit "next_edit" ["}"] in Reader: "Next edit";
    PreviousEdit "previous_edit" ["{"] in Reader: "Previous edit";
    NextTest "next_test" [")"] in Reader: "Next run of tests";
    PreviousTest "previous_test" ["("] in Reader: "Previous run of tests; from the end, the last one";
    NextSubAgent "next_sub_agent" [">"] in Reader: "Next sub-agent";
    PreviousSubAgent "previous_sub_agent" ["<"] in Reader: "Previous sub-agent";
    Files "files" ["shift-f"] in Reader: "List the files that were changed, to see their edits";
    ForkHere "fork_here" ["f"] in Reader: "Fork from this message";
    CycleCalls "cycle_calls" ["t"] in Reader: "Show all tool calls, only edits and commits, or none";
    ToggleMarkdown "toggle_markdown" ["m"] in Reader: "Switch between Markdown and the text as written";
    ToggleBranches "toggle_branches" ["b"] in Reader: "Show or hide the branches that were rewound or left behind";

    Commit "commit" ["y"] in DryRun | Undo | Compact: "Commit what is shown as ready, or undo";
    ArchiveInstead "archive_instead" ["a"] in DryRun: "Turn the deletes of real content into archives";
    ToggleBackup "toggle_backup" ["b"] in DryRun: "Save what will be deleted as Markdown first";
    Force "force" ["f"] in DryRun | Undo: "Include sessions that may be open";
    DropBlocked "drop_blocked" ["x"] in DryRun: "Unstage the blocked changes";
    FilterReview "filter_review" ["/", "&"] in DryRun | Undo: "Filter the rows; a commit shows them all again first";
    DropRow "drop_row" ["backspace", "delete"] in DryRun: "Unstage this row";
    DropGroup "drop_group" ["shift-x"] in DryRun: "Unstage this row's group";
    SoftenGroup "soften_group" ["shift-a"] in DryRun: "Turn this group of deletes into archives";
    Decline "decline" ["n"] in DryRun | Undo | Compact: "Go back, changing nothing";
    Older "older_commit" ["left", "h"] in Undo: "Show the commit before";
    Newer "newer_commit" ["right", "l"] in Undo: "Show the commit after";

    UndoChosen "undo_chosen" ["enter", "u"] in Log: "Show what undoing this commit would do";
    Restore "restore" ["enter", "r"] in Trash: "Stage a restore from the trash";

    Copy "copy" ["c"] in Handoff: "Copy the restart prompt";
    StartAgent "start_agent" ["o"] in Handoff: "Start an agent on the prompt";
    RouterWith "router_with" ["w"] in Handoff: "Have your agent write the summary";

    Choose "choose" ["enter", "space"] in Choices: "Choose";

    Down "down" ["j", "down", "ctrl-n"] in Everywhere: "Down; the wheel and a click move too";
    Up "up" ["k", "up", "ctrl-p"] in Everywhere: "Up";
    PageDown "page_down" ["pagedown", "ctrl-f"] in Everywhere: "A page down";
    PageUp "page_up" ["pageup", "ctrl-b"] in Everywhere: "A page up";
    Top "top" ["g", "home"] in Everywhere: "To the top";
    Bottom "bottom" ["shift-g", "end"] in Everywhere: "To the bottom";
    Back "back" ["esc", "q"] in Page | Reader | DryRun | Undo | Report | Handoff | Compact | Log | Trash | Choices: "Back; during a commit, stop it";
    Help "help" ["?", "f1"] in Everywhere: "This help";
    Repaint "repaint" ["ctrl-l"] in Everywhere: "Draw the screen again";
    Suspend "suspend" ["ctrl-z"] in Everywhere: "Suspend to the shell";
    Quit "quit" ["q", "ctrl-c"] in Everywhere: "Quit, keeping the plan";
}

fn default_bindings() -> Result<Vec<Binding>> {
    DEFAULTS.iter().map(|(binding, keys)| binding.bound_to(keys)).collect()
}

impl Binding {
    /// `keys` are written as in "ctrl-n" and "shift-g".
    fn bound_to(&self, keys: &[&str]) -> Result<Self> {
        let keys = keys.iter().map(|key| crokey::parse(key)).collect::<Result<_, _>>();
        let keys = keys.map_err(|cause| Error::usage(format!("{}: {cause}", self.name)))?;
        Ok(Self { keys, ..*self })
    }

    pub fn labels(&self) -> Vec<String> {
        self.keys.iter().copied().map(label).collect()
    }

    pub fn is_heard_in(&self, scope: Scope) -> bool {
        self.scopes.iter().any(|&own| scope.layers().any(|heard| heard == own))
    }

    /// Whether some screen hears both.
    pub fn is_heard_with(&self, other: &Self) -> bool {
        let hears = |a: &Self, b: &Self| a.scopes.iter().any(|&scope| b.is_heard_in(scope));
        hears(self, other) || hears(other, self)
    }
}

impl Scope {
    /// The scopes whose keys are heard here, the first before the others.
    fn layers(self) -> impl Iterator<Item = Self> {
        [Some(self), (self == Self::Plan).then_some(Self::List), Some(Self::Everywhere)]
            .into_iter()
            .flatten()
    }

    /// The heading under which the help lists the scope's commands.
    pub fn heading(self) -> &'static str {
        match self {
            Self::List => "Sessions",
            Self::Plan => "In the plan pane",
            Self::Field => "While typing",
            Self::Reader => "Reader",
            Self::DryRun | Self::Undo | Self::Report | Self::Compact => "Dry run and undo",
            Self::Handoff => "Handoff",
            Self::Log | Self::Trash => "Log and trash",
            Self::Choices => "In a menu",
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
        scope.layers().find_map(within).map(|binding| binding.command)
    }

    pub fn keys(&self, command: Command) -> impl Iterator<Item = KeyCombination> {
        let bindings = self.bindings.iter().filter(move |binding| binding.command == command);
        bindings.flat_map(|binding| binding.keys.iter().copied())
    }

    /// The command's first key, as a hint shows it. One with no key is reached by its name.
    pub fn label(&self, command: Command) -> String {
        let binding = self.bindings.iter().find(|binding| binding.command == command);
        let by_name = || binding.map(|it| format!(":{}", it.name)).unwrap_or_default();
        self.keys(command).next().map_or_else(by_name, label)
    }
}

/// The keys that have names, for putting a misspelt one right.
pub const NAMED: [&str; 15] = [
    "enter",
    "esc",
    "tab",
    "space",
    "backspace",
    "delete",
    "insert",
    "home",
    "end",
    "pageup",
    "pagedown",
    "up",
    "down",
    "left",
    "right",
];

/// Short forms for the screen, which the configuration takes too.
const SHORT: [(&str, &str); 7] = [
    ("left", "←"),
    ("right", "→"),
    ("up", "↑"),
    ("down", "↓"),
    ("pageup", "pgup"),
    ("pagedown", "pgdn"),
    ("backtab", "shift-tab"),
];

/// One key, as in "ctrl-n", "G" or "shift-g".
pub fn parse(written: &str) -> Option<KeyCombination> {
    let mut letters = written.chars();
    match (SHORT.iter().find(|(_, short)| *short == written), letters.next(), letters.next()) {
        (Some((name, _)), ..) => crokey::parse(name).ok(),
        (_, Some(only), None) => Some(KeyCombination::from(KeyCode::Char(only)).normalized()),
        _ => crokey::parse(written).ok().filter(|key| key.is_ansi_compatible()),
    }
}

pub fn label(key: KeyCombination) -> String {
    let name = KeyCombinationFormat::default().with_implicit_shift().to_string(key);
    if name.chars().count() == 1 {
        return name;
    }
    let name = name.to_lowercase();
    let short = SHORT.iter().find(|(long, _)| *long == name);
    short.map_or(name, |(_, short)| (*short).to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_can_be_configured_as_it_is_shown() {
        for key in Keymap::new().unwrap().bindings.into_iter().flat_map(|binding| binding.keys) {
            assert_eq!(parse(&label(key)), Some(key));
        }
    }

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
