//! Codex's store.
