//! `export` and `handoff`.

mod export;
