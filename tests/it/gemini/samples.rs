//! A home written by Gemini CLI.

#[test]
#[ignore = "needs LIBRARIAN_SAMPLES"]
fn the_sample_is_read_forked_deleted_and_restored_exactly() {
    crate::claude::common::check_sample("gemini-cli", ".gemini");
}
