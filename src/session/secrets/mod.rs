//! The one set of rules for finding credentials. They read plain text and stored bytes alike, as
//! they see through JSON's escapes at any depth.

mod cursor;
mod ending;
mod forms;
mod handle;
mod hiding;
mod masking;
mod named;
mod replacing;
mod shapes;
mod spelling;
#[cfg(test)]
mod tests;
mod triggers;

use std::ops::Range;

use self::cursor::unescaped;
pub use self::forms::takes_password;
pub use self::handle::{Clue, GIVEN, Handle, values};
pub use self::hiding::{hidden, hide_in_json, in_transcript};
pub use self::masking::{find, mask, mask_in_place, mask_json};
pub use self::named::{Name, name_ending};
pub use self::replacing::{Redactor, SHORTEST_TEXT, is_redaction_of};
pub use self::shapes::has_key_prefix;
use self::triggers::Trigger;

pub const MASK: &str = "[REDACTED]";
/// No credential is longer, with what names it.
pub const LONGEST: usize = 32 * 1024;

/// A credential in some bytes.
#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
    pub range: Range<usize>,
    pub rule: &'static str,
    evidence: Evidence,
}

/// How a credential is known, the weakest way first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Evidence {
    /// It stands where a credential would, but reads as code, a word or an example. An export
    /// masks it, since that loses little, and it is not reported.
    Position,
    /// It stands where a credential would, and is spelt like one.
    Context,
    /// Its issuer's format.
    Shape,
}

impl Evidence {
    fn context(is_convincing: bool) -> Self {
        if is_convincing { Self::Context } else { Self::Position }
    }
}

impl Finding {
    /// The credential without escapes. Of a private key, the lines of its body.
    pub fn value(&self, bytes: &[u8]) -> String {
        let found = &bytes[self.range.clone()];
        match self.rule {
            forms::PRIVATE_KEY => forms::key_body(found).0.join("\n"),
            _ => unescaped(found),
        }
    }

    /// Enough of its value to tell which key it is, and nothing of a password.
    pub fn masked(&self, value: &str) -> String {
        const SHOWN: usize = 4;
        if self.evidence != Evidence::Shape
            || self.rule == forms::PRIVATE_KEY
            || value.len() < 20
            || !value.is_ascii()
        {
            return "********".into();
        }
        let end = value.trim_end_matches('=');
        let shown = if value.len() < 32 { SHOWN / 2 } else { SHOWN };
        format!("{}…{}", shapes::prefix_of(value), &end[end.len().saturating_sub(shown)..])
    }
}

/// The credentials that are worth reporting, in order and apart.
pub fn credentials(bytes: &[u8]) -> Vec<Finding> {
    let mut found: Vec<Finding> = Vec::new();
    for next in candidates(bytes).into_iter().filter(|it| it.evidence > Evidence::Position) {
        match found.last_mut().filter(|last| next.range.start < last.range.end) {
            Some(last) if next.evidence > last.evidence => *last = next,
            Some(_) => {}
            None => found.push(next),
        }
    }
    found
}

/// The name of every rule.
pub fn rules() -> Vec<&'static str> {
    let shaped = shapes::SHAPES.iter().map(|shape| shape.rule);
    let mut all: Vec<_> = shaped.chain(forms::RULES).chain(named::RULES).collect();
    all.sort_unstable();
    all.dedup();
    all
}

/// All that any rule finds, by where it starts.
fn candidates(bytes: &[u8]) -> Vec<Finding> {
    let mut found = Vec::new();
    // Long values are not read again for each trigger within them.
    let (mut shapes_from, mut names_from) = (0, 0);
    triggers::each(bytes, |start, end, trigger| match trigger {
        Trigger::Shape(shape) if start >= shapes_from => {
            let (finding, read_to) = shape.read(bytes, start, end);
            found.extend(finding.iter().filter_map(|key| forms::aws_secret_after(bytes, key)));
            found.extend(finding);
            shapes_from = read_to;
        }
        Trigger::Name(name) if start >= names_from => {
            let (finding, read_to) = named::read(bytes, start..end, name);
            found.extend(finding);
            names_from = read_to;
        }
        Trigger::Form(read) => found.extend(read(bytes, start..end)),
        Trigger::Shape(_) | Trigger::Name(_) => {}
    });
    found.sort_by_key(|finding| finding.range.start);
    found
}

/// In order, with those that overlap or touch as one.
fn merged(mut ranges: Vec<Range<usize>>) -> Vec<Range<usize>> {
    ranges.sort_by_key(|range| range.start);
    ranges.dedup_by(|next, kept| {
        let overlaps = next.start <= kept.end;
        kept.end = if overlaps { kept.end.max(next.end) } else { kept.end };
        overlaps
    });
    ranges
}
