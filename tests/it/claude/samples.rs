//! A home written by real releases of Claude Code.

#[test]
#[ignore = "needs LIBRARIAN_SAMPLES"]
fn the_sample_is_read_forked_deleted_and_restored_exactly() {
    super::common::check_sample("claude-code", ".claude");
}
