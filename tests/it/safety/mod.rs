//! Commits beside a writer, through faults, and on every schema.
