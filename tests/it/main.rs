//! Tests of the real binary, on homes that they build themselves.
#![cfg(test)]

mod bad_input;
mod changes;
mod deleting;
mod demo;
mod drift;
mod freshness;
mod json;
mod listing;
mod meaning;
mod moved;
mod odd_settings;
mod parents;
mod plan;
mod plan_rows;
mod profiles;
mod projects;
mod queries;
mod questions;
mod reach;
mod relevance;
mod samples;
mod screen;
mod shared_ids;
mod support;
mod unread;

mod assisting;
mod claude;
mod codex;
mod conformance;
mod exporting;
mod gemini;
mod opencode;
mod resuming;
mod runtime;
mod safety;
mod setup;
mod tidying;
mod transcripts;
mod trash;
mod work;
