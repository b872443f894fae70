//! The manual's examples work: each `sh` block on the demo, and each `toml` block as the configuration.

use std::path::{Path, PathBuf};

use super::config::configured;
use crate::support::{BINARY, Home, Run};

fn pages() -> Vec<(PathBuf, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let docs = root.join("docs").read_dir().unwrap().map(|entry| entry.unwrap().path());
    let read = |path: PathBuf| (path.clone(), std::fs::read_to_string(path).unwrap());
    docs.chain([root.join("README.md")]).map(read).collect()
}

fn blocks<'a>(page: &'a str, language: &str) -> Vec<&'a str> {
    let fenced = page.split("```").skip(1).step_by(2);
    fenced.filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n')).collect()
}

#[test]
fn every_shell_example_succeeds_on_the_demo() {
    let mut count = 0;
    for (path, page) in pages() {
        for block in blocks(&page, "sh") {
            let script = format!("librarian() {{ '{BINARY}' --demo \"$@\"; }}\n{block}");
            let run = Run::of(Home::new().program("bash").args(["-exc", &script]));
            assert_eq!(run.code, Some(0), "{}: {}", path.display(), run.stderr);
            count += 1;
        }
    }
    assert!(count >= 5);
}

#[test]
fn every_other_example_is_a_command_line_that_parses() {
    let home = Home::new();
    for (path, page) in pages() {
        let lines = blocks(&page, "console").into_iter().flat_map(str::lines);
        for line in lines.filter_map(|line| line.strip_prefix("$ librarian ")) {
            let words = shlex::split(line).unwrap();
            let words = words
                .iter()
                .map(String::as_str)
                .take_while(|word| !["--", "|", ">"].contains(word));
            let run = home.run(&words.chain(["--help"]).collect::<Vec<_>>());
            assert_eq!(run.code, Some(0), "{}: {line}: {}", path.display(), run.stderr);
        }
    }
}

#[test]
fn the_example_configuration_is_accepted() {
    let page = include_str!("../../../docs/configuration.md");
    assert_eq!(configured(blocks(page, "toml")[0]).json(&["config"])["settings"]["stale_days"], 90);
}

#[test]
fn every_link_leads_to_a_file() {
    for (path, page) in pages() {
        let targets = page.split("](").skip(1).filter_map(|rest| rest.split([')', '#']).next());
        for target in targets.filter(|target| !target.contains("://")) {
            assert!(path.with_file_name("").join(target).exists(), "{}: {target}", path.display());
        }
    }
}
