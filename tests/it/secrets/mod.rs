//! Finding secrets and redacting them. Every key is made when a test runs.

mod erasing;
mod finding;
mod front_ends;
mod real;
mod redacting;

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use crate::support::{Home, Run, files_under};

pub const MARKER: &str = "[REDACTED]";
pub const PASSWORD: &str = "Plum4tree!x";
const ZSTD_MAGIC: [u8; 4] = [0x28, 0xb5, 0x2f, 0xfd];

pub fn key(seed: u64) -> String {
    let mut random = fastrand::Rng::with_seed(seed);
    ["gh", "p_", &std::iter::repeat_with(|| random.alphanumeric()).take(36).collect::<String>()]
        .concat()
}

/// The files that hold a secret's longest word, in either case, compressed or not.
pub fn holders(folder: &Path, secret: &str) -> Vec<PathBuf> {
    let word = secret.split(|c: char| !c.is_alphanumeric()).max_by_key(|it| it.len()).unwrap();
    let word = word.to_lowercase();
    let has =
        |bytes: &[u8]| memchr::memmem::find(&bytes.to_ascii_lowercase(), word.as_bytes()).is_some();
    let holds = |file: &PathBuf| {
        let bytes = fs::read(file).unwrap_or_default();
        let frame = |at: usize| {
            let (mut plain, decoder) = (Vec::new(), zstd::Decoder::new(&bytes[at..]));
            let _ = std::io::copy(&mut decoder.unwrap().single_frame(), &mut plain);
            plain
        };
        has(&bytes) || memchr::memmem::find_iter(&bytes, &ZSTD_MAGIC).any(|at| has(&frame(at)))
    };
    files_under(folder).into_iter().filter(holds).collect()
}

#[track_caller]
pub fn assert_nowhere(folder: &Path, secrets: &[&str]) {
    secrets.iter().for_each(|secret| {
        assert_eq!(holders(folder, secret), [""; 0].map(PathBuf::from), "{secret}")
    });
}

pub fn erase(home: &Home) -> Run {
    let emptied = home.run(&["trash", "empty", "--yes"]).exits(0);
    home.ok(&["compact", "--yes"]);
    emptied
}

fn redact_text(home: &Home, text: &str, arguments: &[&str]) -> Run {
    let input = tempfile::NamedTempFile::new().unwrap();
    fs::write(&input, text).unwrap();
    let mut command = home.command(&[&["redact", "--text", "-"], arguments].concat());
    Run::of(command.stdin(File::open(&input).unwrap()))
}
