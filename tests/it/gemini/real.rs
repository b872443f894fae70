//! Gemini CLI itself lists, resumes and sweeps what we changed.

use serde_json::json;

use crate::claude::common::{Log, Provider, ago, fork, id, resumed, write};
use crate::support::{Home, Run, files_under};

#[test]
#[ignore = "needs LIBRARIAN_AGENTS and LIBRARIAN_TOOLS"]
fn it_resumes_a_session_that_was_renamed_swept_deleted_restored_and_forked() {
    let (mut home, id) = (Home::new(), id(1));
    let provider = Provider::start(&mut home);
    home.set("GOOGLE_GEMINI_BASE_URL", &provider.url);
    home.set("GEMINI_API_KEY", "made-up-key");
    home.set("GEMINI_MODEL", "gemini-2.5-flash");
    let settings = json!({
        "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
        "privacy": {"usageStatisticsEnabled": false},
        "security": {"auth": {"selectedType": "gemini-api-key"}, "folderTrust": {"enabled": false}},
    });
    write(&home.join(".gemini/settings.json"), settings.to_string());
    let gemini = |arguments: &[&str]| Run::of(home.program("gemini").args(arguments)).exits(0);

    gemini(&["-p", "apples", "--session-id", &id]);
    assert_eq!(home.said(&id), ["apples", "Noted: apples"]);
    home.apply(&["rename", &id, "Orchard"]);
    home.apply(&["delete", "--force", &id]);
    home.undo();
    home.apply(&["pin", &id]);

    let mut files = files_under(&home.join(".gemini/tmp")).into_iter();
    let log =
        Log::new(files.find(|file| file.to_string_lossy().ends_with("00000001.jsonl")).unwrap());
    log.add(&json!({"$set": {"lastUpdated": ago(40)}}));
    assert_eq!(home.list("is:expiring"), [id.as_str()]);
    gemini(&["-p", "sweep"]);
    assert_eq!(home.list("apples is:vaulted"), [id.as_str()]);
    home.apply(&["trash", "restore", &id]);
    gemini(&["-p", "sweep again"]);
    Run::of(&mut resumed(&home, "Orchard", &["-p", "pears"])).exits(0);
    assert_eq!(provider.heard(["Noted: apples"]), [1]);

    let made = fork(&home, &id, &["--at", "2", "--focus", "cider", "--title", "Press"]);
    gemini(&["--list-sessions"]).mentions("Orchard").mentions("Press");
    Run::of(&mut resumed(&home, "Press", &["-p", "plums"])).exits(0);
    assert_eq!(provider.heard(["Noted: apples", "pears", "on this: cider"]), [1, 0, 1]);
    let said =
        ["apples", "Noted: apples", "From here on, focus on this: cider", "plums", "Noted: plums"];
    assert_eq!(home.said(&made), said);
}
