//! The names that several agents give to what they keep for one working folder.

use std::path::Path;

/// The path with a dash for each character that is no ASCII letter or digit. Two folders can share
/// one.
pub fn slug(folder: &str) -> String {
    let plain = |unit| u8::try_from(unit).ok().filter(u8::is_ascii_alphanumeric);
    folder.encode_utf16().map(|unit| plain(unit).map_or('-', char::from)).collect()
}

/// The SHA-256 of the path, in hex.
pub fn hash(folder: &Path) -> String {
    let hash = ring::digest::digest(&ring::digest::SHA256, folder.as_os_str().as_encoded_bytes());
    hash.as_ref().iter().map(|byte| format!("{byte:02x}")).collect()
}
