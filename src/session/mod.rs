//! Plain data and pure functions: sessions, transcripts, changes and text.

mod change;
mod environment;
mod error;
pub mod format;
mod key;
mod listing;
mod measure;
mod progress;
mod project;
mod reason;
pub mod restart;
mod settings;
pub mod stems;
mod summary;
pub mod text;
mod time;
mod transcript;
mod window;
pub mod words;
mod work;

pub use change::{Action, Author, Change, RowId};
pub use environment::Environment;
pub use error::{Error, ErrorKind, Result};
pub use key::{CopyId, Key, SessionId, Stamp, StoreId};
pub use listing::{Liveness, Segment, Session, TitleOrigin};
pub use measure::{Measure, MeasureDraft};
pub use progress::Progress;
pub use project::{Project, Remote, Repository};
pub use reason::Kind;
pub use settings::{Home, Setting, Settings};
pub use summary::{Summary, SummaryDraft};
pub use time::{DAY, HOUR, MINUTE, Time};
pub use transcript::{Branch, Depth, Dropped, Message, Role, SubAgent, Transcript};
pub use window::{Picker, Window};
pub use work::{CallStatus, Fact, GitCommit, Todo, TodoStatus, ToolCall, ToolKind, Work};
