//! From a query to ranked sessions.

mod bm25;
mod by_meaning;
mod candidate;
mod closeness;
mod commits;
mod context;
mod dates;
mod english;
mod filter;
mod find;
mod found;
mod fuzzy;
mod highlight;
mod occurrences;
mod passage;
mod query;
mod query_text;
mod rank;
mod relevance;
mod results;
mod scan;
mod scope;
mod spelling;
pub mod tool_matches;
mod topic;
mod trashed;
mod values;
mod view;
pub mod vocabulary;
mod weighing;

pub use closeness::{Closeness, Comparison};
pub use context::Search;
pub use query::Query;
pub use rank::Sort;
pub use results::{Hit, How, Match, OutOfView, Results};
pub use view::{Layer, View};
