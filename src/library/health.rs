//! What `doctor` reports.
