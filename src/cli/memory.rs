//! Keeps a librarian that stays open small.

/// Has large blocks go back to the system when they are freed. Left to itself, glibc learns to keep
/// them for each thread, and building the index then takes half as much memory again.
pub fn give_back_large_blocks() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    #[expect(unsafe_code)]
    // SAFETY: it takes two integers, and locks what it changes.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 256 * 1024);
    }
}
