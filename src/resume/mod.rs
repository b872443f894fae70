//! Getting back into the right session, and making new ones.

pub mod acknowledgement;
mod breadcrumbs;
pub mod hook;
pub mod jump;
pub mod models;
mod terminal;
pub mod titles;
pub mod tmux;

pub use breadcrumbs::Breadcrumbs;
pub use terminal::Terminal;
