//! What every store must do, tested through the real binary. To add a store, implement [`Agent`]
//! under `agents/`, and add a line at the end of this file.

mod agents;
mod carrying;
mod compacting;
mod formats;
mod full_disk;
mod kills;
mod marks;
mod moving;
mod redacting;
mod scene;
mod sequences;
mod snapshot;
mod vault;
mod writer;

use std::path::Path;

use crate::support::{Home, Run};

/// A word that only a furnished session's sub-agent and side files hold.
const OWNED: &str = "pelican";

/// Writes a store as its agent would. Sessions go by number.
trait Agent: Sync {
    /// As in `--agent`.
    fn name(&self) -> &'static str;

    /// The agent's folder, from the home.
    fn folder(&self) -> &'static str;

    /// A home with an empty store. If the agent sweeps, it does so only after years.
    fn home(&self) -> Home;

    fn id(&self, number: u32) -> String {
        crate::claude::common::id(number)
    }

    /// Adds an idle session, in which the user and the assistant take turns.
    fn add(&self, home: &Home, number: u32, title: Option<&str>, said: &[&str]);

    /// Gives a session a sub-agent and every kind of side file, each with the word [`OWNED`]. One
    /// file other than the session's own also holds `bulk`.
    fn furnish(&self, home: &Home, number: u32, bulk: &str);

    /// Adds a prompt, unless the session is not there or the store is locked.
    fn say(&self, home: &Home, number: u32, text: &str) -> bool;

    /// Puts a secret wherever the agent keeps its credentials.
    fn sign_in(&self, home: &Home, secret: &str) {
        for name in ["auth.json", ".env", ".credentials.json", "oauth_creds.json"] {
            std::fs::write(home.join(self.folder()).join(name), secret).unwrap();
        }
    }

    /// Removes a session as the agent's sweep would. False if no sweep takes a pinned session.
    fn sweep(&self, _home: &Home, _number: u32) -> bool {
        false
    }

    /// For a layout that no release has been frozen on: how an older one becomes it.
    fn upgrade(&self) -> Option<Upgrade> {
        None
    }

    /// Whether a session can be more than one file or row, and so be partly restored.
    fn has_side_files(&self) -> bool {
        true
    }

    fn can_park(&self) -> bool {
        true
    }

    /// Whether an undone change may leave this line at the end of this file.
    fn may_remain(&self, _file: &str, _line: &str) -> bool {
        false
    }

    /// Whether an undo gives this file its time and mode back, as well as its bytes.
    fn keeps_metadata(&self, _file: &str) -> bool {
        true
    }
}

/// What a release wrote must also be undone after its agent has migrated the store.
struct Upgrade {
    from: &'static str,
    apply: fn(&Home),
}

/// Copies what a folder holds, with times, modes and links.
fn copy(home: &Home, from: &Path, to: &Path) {
    std::fs::create_dir_all(to).unwrap();
    Run::of(home.program("cp").arg("-a").arg(from.join(".")).arg(to)).exits(0);
}

/// How many random cases to try: `PROPTEST_CASES`, else this many.
fn cases(usual: u32) -> u32 {
    std::env::var("PROPTEST_CASES").map_or(usual, |cases| cases.parse().unwrap())
}

macro_rules! tests {
    ($agent:expr; $($file:ident::$test:ident,)*) => {$(
        #[test]
        fn $test() {
            $file::$test(&$agent);
        }
    )*};
}

macro_rules! suite {
    ($($(#[$frozen:meta])? $store:ident: $agent:expr,)*) => {
        const STORES: &[(&str, &dyn Agent)] = &[$((stringify!($store), &$agent)),*];

        $(mod $store {
            use super::*;

            #[test]
            $(#[$frozen])?
            fn what_each_release_wrote_is_read_committed_and_undone() {
                formats::check_each_release(stringify!($store), &$agent);
            }

            tests! {
                $agent;
                sequences::any_sequence_of_changes_is_undone,
                kills::a_kill_at_each_point_of_a_commit,
                kills::a_kill_at_each_point_of_an_undo,
                kills::a_kill_at_each_point_of_a_recovery,
                kills::a_kill_at_each_point_of_emptying_the_trash,
                kills::kills_at_random_moments,
                writer::a_message_at_any_point_of_a_commit_or_an_undo_is_kept,
                writer::a_busy_session_loses_no_message,
                full_disk::a_full_disk_loses_nothing,
                full_disk::an_undo_that_runs_out_of_room_halfway_says_so_and_is_finished_later,
                compacting::compacting_leaves_no_deleted_text_and_the_delete_can_be_undone,
                compacting::a_kill_at_each_point_of_compacting,
                compacting::a_full_disk_while_compacting_loses_nothing,
                moving::a_move_is_undone_and_redone_and_takes_back_what_came_since,
                moving::a_move_is_committed_undone_and_redone_with_other_changes,
                moving::a_kill_at_each_point_of_a_move_and_of_its_undo,
                moving::a_full_disk_during_a_move_loses_nothing,
                moving::the_vault_follows_a_move_and_restores_to_another_folder,
                redacting::a_redaction_is_undone_or_else_erased,
                redacting::a_kill_at_each_point_of_a_redaction_its_undo_and_its_erasure,
                redacting::a_full_disk_leaves_a_redaction_whole_or_not_made,
                carrying::a_fork_from_another_agent_is_read_back_and_undone_and_survives_a_kill,
                marks::marks_go_through_the_trash_and_back,
                vault::swept_sessions_are_listed_read_and_restored_exactly,
                vault::a_store_is_made_on_a_machine_that_never_had_one,
                vault::a_session_continued_elsewhere_comes_back_and_overwrites_nothing,
                vault::an_offload_is_undone_exactly,
                vault::it_has_no_credential,
                vault::a_kill_at_each_point_of_a_sync,
                vault::a_kill_at_each_point_of_an_offload_and_of_its_restore,
                vault::a_kill_at_each_point_of_making_a_store,
                vault::a_full_disk_loses_nothing_from_the_vault,
            }
        })*
    };
}

suite! {
    hermes: agents::Hermes::Released,
    hermes_newer: agents::Hermes::Newer,
    hermes_runtime: agents::Hermes::Runtime,
    claude: agents::Claude,
    codex: agents::Codex,
    opencode: agents::OpenCode::One,
    #[ignore = "no release has written to it yet"]
    opencode_2: agents::OpenCode::Fresh,
    #[ignore = "no release has written to it yet"]
    opencode_upgraded: agents::OpenCode::Upgraded,
    gemini: agents::Gemini,
    #[ignore = "no release has written to it yet"]
    pi: agents::Pi,
    #[ignore = "no release has written to it yet"]
    copilot: agents::Copilot,
    #[ignore = "no release has written to it yet"]
    qwen: agents::Qwen,
}
