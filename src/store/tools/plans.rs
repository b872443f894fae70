//! The text of a plan that an agent writes to a file, and then asks the user to approve.

use serde_json::Value;

use crate::session::{CallStatus, Fact, ToolCall, ToolKind, prose};

const FILES: [&str; 2] = ["plan_filename", "plan_path"];

/// All that is kept of a plan when arguments are not: enough for its session's label.
pub fn heading_alone(arguments: &Value) -> Option<Fact> {
    let heading = prose::heading(arguments["plan"].as_str()?)?;
    Some(Fact::Plan { text: format!("# {heading}"), is_approved: false })
}

/// Gives each request for approval that lacks its plan the text that it was called with, or else
/// that of the plan's file at that time.
pub fn follow(calls: &mut [ToolCall]) {
    for at in 0..calls.len() {
        let (before, rest) = calls.split_at_mut(at);
        let call = &mut rest[0];
        let has_plan = call.facts.iter().any(|fact| matches!(fact, Fact::Plan { .. }));
        if call.kind == ToolKind::Plan && !has_plan {
            let file = FILES.iter().find_map(|name| call.arguments[name].as_str());
            let is_approved = call.status == CallStatus::Succeeded;
            let given = call.arguments["plan"].as_str().map(String::from);
            let text = given.or_else(|| written(before, file));
            call.facts.extend(text.map(|text| Fact::Plan { text, is_approved }));
        }
    }
}

/// What the edits made of the file with this name, or else of the last in a folder `plans`.
fn written(calls: &[ToolCall], file: Option<&str>) -> Option<String> {
    let name = |path: &str| path.rsplit(['/', '\\']).next().map(str::to_owned);
    let is_plan = |path: &&String| match file {
        Some(file) => name(path) == name(file),
        None => path.split(['/', '\\']).any(|folder| folder == "plans"),
    };
    let is_edit = |it: &&ToolCall| it.kind == ToolKind::Edit && it.status == CallStatus::Succeeded;
    let edits = || calls.iter().filter(is_edit);
    let path = edits().rev().find_map(|edit| edit.paths.iter().find(is_plan))?;
    edits().filter(|edit| edit.paths.contains(path)).fold(None, |text: Option<String>, edit| {
        let first = |names: [&str; 2]| names.iter().find_map(|name| edit.arguments[name].as_str());
        match (first(["old_string", "oldString"]), first(["new_string", "newString"])) {
            (Some(old), Some(new)) => text.map(|text| text.replacen(old, new, 1)),
            _ => edit.arguments["content"].as_str().map(Into::into),
        }
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::session::Depth;
    use crate::store::tools::start;

    #[test]
    fn a_plan_is_its_file_as_it_stood_when_the_user_was_asked() {
        let call = |kind, arguments, status| ToolCall {
            status,
            ..start("tool", kind, arguments, None, Depth::Everything)
        };
        let edit = |arguments| call(ToolKind::Edit, arguments, CallStatus::Succeeded);
        let mut calls = [
            edit(json!({"file_path": "/x/plans/a.md", "content": "Fire slowly"})),
            edit(json!({"file_path": "/x/b.md", "content": "Other"})),
            call(ToolKind::Plan, json!({"plan_filename": "a.md"}), CallStatus::Refused),
            edit(json!({"file_path": "/x/plans/a.md", "oldString": "slowly", "newString": "fast"})),
            call(ToolKind::Plan, json!({}), CallStatus::Succeeded),
        ];
        follow(&mut calls);
        assert_eq!(calls[2].facts, [Fact::Plan { text: "Fire slowly".into(), is_approved: false }]);
        assert_eq!(calls[4].facts, [Fact::Plan { text: "Fire fast".into(), is_approved: true }]);
    }
}
