//! Resuming, parking, forking and splitting.
