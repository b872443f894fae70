//! The project that a session belongs to, and what its agent recorded of that.

use compact_str::CompactString;
use serde::{Deserialize, Serialize};

/// The repository that a folder belongs to, worktrees included; else the folder.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Project {
    /// The path of the main working tree. It may be gone, or on another machine.
    pub root: String,
    /// The last part of the root, with as many before it as tell it from other projects.
    pub name: CompactString,
}

/// An agent's own note of the git repository that a session ran in.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Repository {
    Root(String),
    Remote(Remote),
}

/// A remote's host and path, which are the same however it is reached: "github.com/acme/shop".
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Remote(String);

impl Project {
    /// Whether its root ends with these whole parts, which are in lower case.
    pub fn is_named(&self, parts: &str) -> bool {
        let root = self.root.to_lowercase().replace('\\', "/");
        let before = root.strip_suffix(parts);
        before.is_some_and(|before| before.is_empty() || before.ends_with('/'))
            || self.name.to_lowercase() == parts
    }
}

impl Remote {
    /// Leaves out the user and password that a URL may hold.
    pub fn parse(url: &str) -> Option<Self> {
        let url = url.trim().to_lowercase();
        let (host, path) = match url.split_once("://") {
            Some((_, rest)) => rest.split_once('/')?,
            None => url.split_once(':')?,
        };
        let host = host.rsplit('@').next()?.split(':').next()?;
        let path = path.split(['?', '#']).next()?.trim_matches('/').trim_end_matches(".git");
        (!host.is_empty() && !path.is_empty()).then(|| Self(format!("{host}/{path}")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_remote_is_the_same_by_any_protocol_and_keeps_no_password() {
        for url in [
            "git@example.org:Acme/shop.git",
            "https://me:hunter2@example.org/acme/shop/",
            "ssh://git@example.org:2222/acme/shop.git",
        ] {
            assert_eq!(Remote::parse(url), Some(Remote("example.org/acme/shop".into())));
        }
        assert_eq!(Remote::parse("../shop"), None);
    }
}
