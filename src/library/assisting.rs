//! Connecting agents, and asking them.
