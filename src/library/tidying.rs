//! Tidying and statistics.
