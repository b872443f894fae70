//! What the stores that are folders of files have in common.
