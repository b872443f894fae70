//! The diff of an edit, in the unified form, from whatever its tool was given.

use std::fmt::Write;
use std::ops::Range;
use std::time::Duration;

use serde_json::Value;
use similar::DiffOp;

use crate::session::diff;

const OLD: [&str; 5] = ["old_string", "oldString", "old_str", "old_text", "oldText"];
const NEW: [&str; 9] = [
    "new_string",
    "newString",
    "new_str",
    "new_text",
    "newText",
    "new_source",
    "content",
    "contents",
    "file_text",
];
/// After this, a correct but longer diff will do.
const PATIENCE: Duration = Duration::from_secs(1);
const CONTEXT_LINES: usize = 3;

/// From a replacement, a list of them, or a whole file's new text.
pub(super) fn of_arguments(path: Option<&String>, arguments: &Value) -> Option<String> {
    let edits = arguments["edits"].as_array().map_or(std::slice::from_ref(arguments), |it| it);
    let (mut hunks, mut knows_old) = (String::new(), false);
    for edit in edits {
        let first = |names: &[&str]| names.iter().find_map(|name| edit[name].as_str());
        let Some(new) = first(&NEW) else { continue };
        knows_old |= first(&OLD).is_some();
        hunks += "@@\n";
        // A replacement may end in the middle of a line.
        let [old, new] =
            [first(&OLD).unwrap_or_default(), new].map(|it| Vec::from_iter(it.lines()));
        write_lines(&mut hunks, &diff::edits(&old, &new, Some(PATIENCE)), &old, &new);
    }
    let path = path.map_or("", String::as_str);
    (!hunks.is_empty()).then(|| header(knows_old.then_some(path), path) + &hunks)
}

/// From a file's whole text before and after. `None` is a file that is not there.
pub fn of_texts(path: &str, old: Option<&str>, new: Option<&str>) -> String {
    let [from, to] = [old, new].map(|text| text.map_or("/dev/null", |_| path));
    let [old, new] =
        [old, new].map(|text| Vec::from_iter(text.unwrap_or_default().split_inclusive('\n')));
    let mut hunks = header(Some(from), to);
    for hunk in similar::group_diff_ops(diff::edits(&old, &new, Some(PATIENCE)), CONTEXT_LINES) {
        let Some((first, last)) = hunk.first().zip(hunk.last()) else { continue };
        let removed = line_range(first.old_range().start..last.old_range().end);
        let added = line_range(first.new_range().start..last.new_range().end);
        let _ = writeln!(hunks, "@@ -{removed} +{added} @@");
        write_lines(&mut hunks, &hunk, &old, &new);
    }
    hunks
}

/// As a hunk's header gives it: lines count from 1, and an empty range names the line before it.
fn line_range(lines: Range<usize>) -> String {
    match lines.len() {
        0 => format!("{},0", lines.start),
        1 => lines.end.to_string(),
        count => format!("{},{count}", lines.start + 1),
    }
}

fn write_lines(hunks: &mut String, edits: &[DiffOp], old: &[&str], new: &[&str]) {
    for line in edits.iter().flat_map(|edit| edit.iter_changes(old, new)) {
        let _ = writeln!(hunks, "{}{}", line.tag(), line.value().trim_end_matches('\n'));
    }
}

/// From a diff of one file that an agent recorded, whatever header it gave it.
pub fn of_hunks(old: &str, new: &str, recorded: &str) -> String {
    let hunks = recorded.lines().skip_while(|line| !line.starts_with("@@"));
    header(Some(old), new) + &hunks.flat_map(|line| [line, "\n"]).collect::<String>()
}

pub fn header(old: Option<&str>, new: &str) -> String {
    old.map(|old| format!("--- {old}\n")).unwrap_or_default() + &format!("+++ {new}\n")
}

/// Whether this holds a patch of the `*** Update File:` kind.
pub(super) fn is_patch(text: &str) -> bool {
    patched_files(text).next().is_some()
}

pub(super) fn patched_files(patch: &str) -> impl Iterator<Item = &str> {
    patch.lines().filter_map(|line| {
        let (action, path) = line.strip_prefix("*** ")?.split_once(": ")?;
        (action.ends_with(" File") || action == "Move to").then_some(path)
    })
}

pub(super) fn deleted_files(diff: &str) -> impl Iterator<Item = String> {
    let pairs = diff.lines().zip(diff.lines().skip(1));
    let deleted = pairs.filter(|(_, new)| *new == "+++ /dev/null");
    deleted.filter_map(|(old, _)| old.strip_prefix("--- ").map(Into::into))
}

pub(super) fn of_patch(patch: &str) -> String {
    let lines = patch.lines().skip_while(|line| !line.starts_with("*** "));
    let mut lines = lines.take_while(|line| *line != "*** End Patch").peekable();
    let mut diff = String::new();
    while let Some(line) = lines.next() {
        match line.strip_prefix("*** ").map(|mark| mark.split_once(": ")) {
            Some(Some(("Add File", path))) => diff += &(header(Some("/dev/null"), path) + "@@\n"),
            Some(Some(("Delete File", path))) => diff += &header(Some(path), "/dev/null"),
            Some(Some((_, path))) => {
                const MOVE: &str = "*** Move to: ";
                let moved = lines.next_if(|next| next.starts_with(MOVE));
                diff += &header(Some(path), moved.map_or(path, |line| &line[MOVE.len()..]));
            }
            Some(None) => {}
            None => diff.extend([line, "\n"]),
        }
    }
    diff
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_edit_is_shown_as_far_as_it_is_known() {
        let diff = |arguments| of_arguments(Some(&"a".into()), &arguments);
        let replaced = diff(json!({"edits": [{"old_string": "x\ny", "new_string": "x\nz"}]}));
        assert_eq!(replaced.unwrap(), "--- a\n+++ a\n@@\n x\n-y\n+z\n");
        assert_eq!(diff(json!({"new_string": "z"})).unwrap(), "+++ a\n@@\n+z\n");
        assert_eq!(diff(json!("not json")), None);
    }

    #[test]
    fn whole_texts_give_hunks_with_context() {
        let [old, new] = ["1\n2\n3\n4\n5\n6", "1\n2\n3\n4\n5\nsix\n"].map(Some);
        assert_eq!(
            of_texts("a", old, new),
            "--- a\n+++ a\n@@ -3,4 +3,4 @@\n 3\n 4\n 5\n-6\n+six\n"
        );
        assert_eq!(of_texts("a", old, old), "--- a\n+++ a\n");
        assert_eq!(of_texts("a", None, Some("x\n")), "--- /dev/null\n+++ a\n@@ -0,0 +1 @@\n+x\n");
    }

    #[test]
    fn a_patch_becomes_a_diff() {
        let patch = "*** Begin Patch\n*** Update File: a\n*** Move to: b\n@@ fn f\n-x\n+y\n\
                     *** Delete File: c\n*** End Patch\nEOF";
        assert_eq!(of_patch(patch), "--- a\n+++ b\n@@ fn f\n-x\n+y\n--- c\n+++ /dev/null\n");
    }
}
