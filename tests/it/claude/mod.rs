//! Claude Code's store.
