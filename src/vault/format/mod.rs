//! The vault's files, as `docs/vault-format.md` describes them. Every later release must read
//! what this one writes, and all of it may come from another machine.

mod folder;
mod hash;
mod log;
mod manifest;
pub mod pack;
pub mod rows;
pub mod split;

pub use self::folder::{FileKind, Folder, MachineId, VaultFile};
pub use self::hash::Hash;
pub use self::log::{Copy, Line, Withdrawal, WithdrawalState, read_log};
pub use self::manifest::{
    DatabaseEntry, FileEntry, FileKindEntry, Manifest, Seen, Stored, Stream, TableEntry,
};
