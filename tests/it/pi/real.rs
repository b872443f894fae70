//! Pi itself.
