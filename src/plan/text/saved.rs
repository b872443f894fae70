//! The lines of a file as an editor saved it, and the errors that are written in beside them.

use std::collections::HashMap;

use crate::session::{Error, text};

const ERROR: &str = "# error: ";

/// Without a BOM, line ends, or the errors that were written in. The lines stay bytes, so that
/// one in another encoding goes back to the editor as it came.
#[derive(Debug)]
pub struct Saved {
    lines: Vec<Vec<u8>>,
}

#[derive(Clone, Debug)]
pub struct Problem {
    /// A position among the saved lines.
    pub line: usize,
    pub error: Error,
}

impl Saved {
    pub fn new(bytes: &[u8]) -> Self {
        let converted = from_utf16(bytes);
        let bytes = converted.as_ref().map_or(bytes, String::as_bytes);
        let lines = bytes.split(|&byte| byte == b'\n');
        let lines = lines.flat_map(|line| line.trim_ascii_end().split(|&byte| byte == b'\r'));
        let lines = lines.map(|line| line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line));
        let lines = lines.filter(|line| !line.starts_with(ERROR.as_bytes()));
        let mut lines: Vec<_> = lines.map(<[u8]>::to_vec).collect();
        while lines.pop_if(|line| line.trim_ascii().is_empty()).is_some() {}
        Self { lines }
    }

    /// Not even a comment is left.
    pub fn is_empty(&self) -> bool {
        self.lines.is_empty()
    }

    /// Whether they differ in nothing but comments and blank lines.
    pub fn says_the_same(&self, other: &Self) -> bool {
        self.rows().map(|(_, row)| row).eq(other.rows().map(|(_, row)| row))
    }

    /// The lines that are neither blank nor comments, with their positions.
    pub(super) fn rows(&self) -> impl Iterator<Item = (usize, &[u8])> {
        let is_row = |line: &[u8]| {
            String::from_utf8_lossy(line).trim_start().chars().next().is_some_and(|c| c != '#')
        };
        let lines = self.lines.iter().map(|line| line.trim_ascii()).enumerate();
        lines.filter(move |(_, line)| is_row(line))
    }

    /// The file again, with each problem below its line and a notice at the top.
    pub fn with_problems(&self, problems: &[Problem]) -> Vec<u8> {
        let errors: HashMap<_, _> = problems.iter().rev().map(|it| (it.line, &it.error)).collect();
        // Lines count from 1, and the notice takes two.
        let first = errors.keys().min().map_or(0, |line| line + 3);
        let more = match errors.len() {
            0 | 1 => String::new(),
            all => format!(" and {} more", all - 1),
        };
        let mut file = format!(
            "{ERROR}nothing is staged yet. Mend line {first}{more}, marked ^ below.\n\
             {ERROR}To give up, quit without a change. This file is then kept.\n"
        )
        .into_bytes();
        for (at, line) in self.lines.iter().enumerate() {
            file.extend(line.iter().chain(b"\n"));
            if let Some(error) = errors.get(&at) {
                file.extend(format!("{ERROR}^ {}\n", text::one_line(&error.to_string())).bytes());
            }
        }
        file
    }
}

fn from_utf16(bytes: &[u8]) -> Option<String> {
    let (unit, rest): (fn([u8; 2]) -> u16, _) = match bytes {
        [0xff, 0xfe, rest @ ..] => (u16::from_le_bytes, rest),
        [0xfe, 0xff, rest @ ..] => (u16::from_be_bytes, rest),
        _ => return None,
    };
    String::from_utf16(&Vec::from_iter(rest.as_chunks().0.iter().copied().map(unit))).ok()
}
