//! Tests of the real binary, on homes that they build themselves.
#![cfg(test)]

mod screen;
mod support;
