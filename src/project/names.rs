//! Short names that tell projects apart.

use std::collections::{HashMap, HashSet};

use super::paths;
use crate::session::Project;

/// The projects of these roots, in step with them.
pub fn name_all(roots: &[String], home: &str) -> Vec<Project> {
    let home = paths::normal(home);
    let mut unnamed: HashSet<&str> = roots.iter().map(String::as_str).collect();
    unnamed.remove(&*home);
    let mut names: HashMap<&str, &str> = HashMap::from([(&*home, "~")]);
    let mut length = 0;
    while !unnamed.is_empty() {
        length += 1;
        let mut sharers: HashMap<String, Vec<&str>> = HashMap::new();
        for &root in &unnamed {
            sharers.entry(paths::tail(root, length).to_lowercase()).or_default().push(root);
        }
        for roots in sharers.into_values() {
            for &root in &roots {
                let name = paths::tail(root, length);
                if (roots.len() == 1 && says_something(name)) || name == root {
                    names.insert(root, name);
                    unnamed.remove(root);
                }
            }
        }
    }
    let project =
        |root: &String| Project { root: paths::native(root), name: names[root.as_str()].into() };
    roots.iter().map(project).collect()
}

/// The project of a folder of which nothing else is known yet.
pub fn alone(folder: &str) -> Project {
    let root = paths::normal(folder);
    Project { name: paths::tail(&root, 1).into(), root: paths::native(&root) }
}

/// A bare number, as in `wt/2`, needs the folder above it.
fn says_something(name: &str) -> bool {
    name.contains(|c: char| !c.is_ascii_digit())
}
