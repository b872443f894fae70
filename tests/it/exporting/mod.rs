//! Exports and handoffs.
