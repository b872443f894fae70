//! From a query to ranked sessions.

pub mod asides;
mod bm25;
mod closeness;
mod commits;
mod dates;
mod english;
mod filter;
mod find;
mod fuzzy;
mod highlight;
mod occurrences;
mod passage;
mod query;
mod rank;
mod relevance;
mod scan;
mod spelling;
mod topic;
mod trashed;
mod values;
mod view;
pub mod vocabulary;
mod weighing;

pub use closeness::{Closeness, Comparison};
pub use find::{Hit, How, Match, OutOfView, Results, Search};
pub use query::Query;
pub use rank::Sort;
pub use view::{Layer, View};
