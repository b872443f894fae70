//! All that differs between Linux and macOS. Each has a file with the same functions.

#[cfg(target_os = "linux")]
mod linux;
// Most of it is portable, so the tests on Linux run that too.
#[cfg(any(test, not(target_os = "linux")))]
#[cfg_attr(target_os = "linux", expect(dead_code))]
mod macos;
mod process;

#[cfg(target_os = "linux")]
use self::linux as native;
#[cfg(not(target_os = "linux"))]
use self::macos as native;
pub use self::native::{
    HIDES_COMMAND_LINES, command_lines, give_back_free_memory, give_back_large_blocks, has_open,
    holders, is_later_process, is_remote, lower_priority, pid_namespace, root_of, written_files,
};
pub use self::process::{ProcessId, Running};

pub const IS_MACOS: bool = cfg!(target_os = "macos");

/// The other processes that have some files open.
#[derive(Default)]
pub struct Holders {
    /// Each one's id and name.
    pub known: Vec<(u32, String)>,
    /// The processes whose files we may not see, each with its user.
    pub hidden: Vec<(u32, u32)>,
}

/// What tells a file from every other, by whatever path it is reached.
pub fn identity(path: &std::path::Path) -> std::io::Result<(u64, u64)> {
    use std::os::unix::fs::MetadataExt;
    path.metadata().map(|found| (found.dev(), found.ino()))
}
