//! From a query to ranked sessions.

pub mod asides;
mod commits;
mod filter;
mod find;
mod fuzzy;
mod highlight;
mod query;
mod rank;
mod scan;
mod spelling;
mod trashed;
mod values;
mod view;
pub mod vocabulary;

pub use find::{Hit, Match, OutOfView, Results, Search};
pub use query::Query;
pub use rank::Sort;
pub use view::{Layer, View};
