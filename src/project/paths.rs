//! Recorded paths as text. They may come from another system, so `std::path` cannot split them.

/// With single forward slashes and none at the end, so that equal folders compare equal.
pub fn normal(path: &str) -> String {
    let path = path.strip_prefix(r"\\?\").unwrap_or(path);
    let separators: &[char] =
        if has_drive(path) || path.starts_with('\\') { &['/', '\\'] } else { &['/'] };
    let start = match path.chars().next() {
        Some('/') => "/",
        Some('\\') => "//",
        _ => "",
    };
    let parts: Vec<_> = path.split(separators).filter(|part| !["", "."].contains(part)).collect();
    let mut normal = format!("{start}{}", parts.join("/"));
    if has_drive(&normal) {
        normal[..1].make_ascii_uppercase();
    }
    normal
}

/// A normal path as its own system writes it.
pub fn native(path: &str) -> String {
    if has_drive(path) || path.starts_with("//") { path.replace('/', "\\") } else { path.into() }
}

fn has_drive(path: &str) -> bool {
    matches!(path.as_bytes(), [letter, b':'] | [letter, b':', b'/' | b'\\', ..] if letter.is_ascii_alphabetic())
}

/// The last `count` parts of a normal path, or all of it.
pub fn tail(path: &str, count: usize) -> &str {
    let start = path.rmatch_indices('/').nth(count - 1).map_or(0, |(at, _)| at + 1);
    if start < path.len() { &path[start..] } else { path }
}

/// The folders above a normal path, the nearest first.
pub fn above(path: &str) -> impl Iterator<Item = &str> {
    path.rmatch_indices('/').map(|(at, _)| &path[..at])
}

/// Whether it is someone's home or lies above one, and so holds unrelated things.
pub fn is_home_or_above(path: &str, home: &str) -> bool {
    let parts: Vec<_> = path.split('/').collect();
    let parts = match &parts[..] {
        ["", "mnt", drive, rest @ ..] if drive.len() == 1 => rest,
        [start, rest @ ..] if start.is_empty() || has_drive(start) => rest,
        relative => return relative.is_empty(),
    };
    matches!(parts, [] | ["" | "root" | "tmp"] | ["home" | "Users"] | ["home" | "Users", _])
        || path == home
        || above(home).any(|folder| folder == path)
}
