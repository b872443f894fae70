//! Tests of the real binary, on homes that they build themselves.
#![cfg(test)]

mod screen;
mod support;

mod assisting;
mod claude;
mod codex;
mod exporting;
mod gemini;
mod opencode;
mod resuming;
mod safety;
mod setup;
mod tidying;
