//! A home written by three releases of the real Codex.

use super::fixture::Codex;
use crate::opencode::samples::{assert_shows, change_all_and_undo, copy};

#[test]
#[ignore = "needs LIBRARIAN_SAMPLES"]
fn the_sample_is_read_and_every_change_is_undone_exactly() {
    let (home, conversations) = copy("codex");
    assert_shows(&home, &conversations);
    let codex = Codex::open(&home.join(".codex"));
    let before = codex.snapshot();
    change_all_and_undo(&home);
    assert_eq!(codex.snapshot(), before);
}
