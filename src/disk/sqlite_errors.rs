//! Puts SQLite's errors in the user's words, for every database that we open.

use crate::session::{Error, ErrorKind};

impl From<rusqlite::Error> for Error {
    fn from(cause: rusqlite::Error) -> Self {
        use rusqlite::ErrorCode as Code;
        match cause.sqlite_error_code() {
            Some(Code::DatabaseBusy | Code::DatabaseLocked) => {
                Self::failed("it is locked by another program").hint("try again in a moment")
            }
            Some(Code::DiskFull) => {
                Self::failed("the disk is full").hint("free some space and try again")
            }
            Some(Code::ReadOnly) => Self::failed("it is read-only").hint("check its permissions"),
            Some(Code::CannotOpen | Code::PermissionDenied) => {
                Self::failed("it cannot be opened").hint("check its permissions and its folder's")
            }
            Some(Code::SystemIoFailure) => Self::failed("the disk refused a read or write")
                .hint("check that it is not full, and try again"),
            Some(Code::NotADatabase) => {
                Self::new(ErrorKind::Damaged, "it is not a SQLite database")
            }
            Some(Code::DatabaseCorrupt) => {
                Self::new(ErrorKind::Damaged, "it is truncated or damaged")
            }
            _ => Self::failed(cause.to_string()),
        }
    }
}
