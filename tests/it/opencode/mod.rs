//! OpenCode's store.
