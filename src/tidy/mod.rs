//! Proposes a cleanup.
