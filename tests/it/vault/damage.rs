//! A vault that is damaged, hostile, or of a later format.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use super::{files, kept, mentions, sweep};
use crate::claude::Chat;
use crate::claude::common::{ago, snapshot, write};
use crate::support::{Home, Run, strings};

fn flip(file: &Path, at: impl Fn(usize) -> usize) {
    let mut bytes = fs::read(file).unwrap();
    let at = at(bytes.len());
    bytes[at] ^= 1;
    fs::write(file, bytes).unwrap();
}

#[test]
fn verify_names_only_what_is_touched_and_a_sync_mends_it() {
    for (extension, tenth) in [("pack", 0), ("pack", 1), ("pack", 9), ("log", 0), ("log", 9)] {
        let (home, chat) = kept();
        let damaged = files(&home.data("vault"), extension).remove(0);
        Chat::new(&home, 2).user("something else");
        home.ok(&["vault", "sync"]);
        home.ok(&["vault", "verify"]);
        flip(&damaged, |length| length * tenth / 10);
        let found = home.run(&["--json", "vault", "verify"]).exits(1).json();
        assert_eq!(strings(&found["damaged_sessions"], "ref"), [format!("claude:{}", chat.id)]);
        home.ok(&["vault", "sync"]);
        home.ok(&["vault", "verify"]);
        sweep(&chat);
        assert_eq!(home.find("kiln"), [chat.id.as_str()], "{extension} {tenth}");
    }
}

#[test]
fn an_offload_does_not_rely_on_a_copy_that_has_rotted_unseen() {
    let (home, chat) = kept();
    let before = snapshot(&home.join(".claude"));
    flip(&files(&home.data("vault"), "pack")[0], |length| length / 4);
    home.apply(&["offload", &chat.id]);
    home.forget_catalog();
    home.undo();
    assert_eq!(snapshot(&home.join(".claude")), before);
}

#[test]
fn a_damaged_copy_is_never_restored_and_a_damaged_index_is_made_anew() {
    let (home, chat) = kept();
    sweep(&chat);
    write(&home.join(".cache/librarian/vault.db"), "not a database".repeat(100));
    assert_eq!(home.said(&chat.id).len(), 2);
    home.ok(&["restore", &chat.id]);
    flip(&files(&home.data("vault"), "pack")[0], |length| length / 4);
    home.try_commit().exits(1).mentions("vault verify");
    assert!(!chat.log.path.exists());
}

#[test]
fn a_later_format_is_refused_and_left_alone() {
    let (home, _chat) = kept();
    write(&home.data("vault/format"), "librarian vault 2\n");
    Chat::begun(&home, 2);
    home.run(&["list"]).exits(0).warns("upgrade librarian");
    home.run(&["vault", "sync"]).exits(1).warns("format 2");
    assert_eq!(files(&home.data("vault"), "log").len(), 1);
}

fn hash(bytes: &[u8]) -> String {
    blake3::hash(bytes).to_hex()[..32].into()
}

/// Replaces the manifest of the vault's one copy, going by `docs/vault-format.md` alone.
fn forge(vault: &Path, edit: impl Fn(&mut Value)) {
    let (pack, log) = (files(vault, "pack").remove(0), files(vault, "log").remove(0));
    let content = zstd::decode_all(&fs::read(&pack).unwrap()[..]).unwrap();
    let start = memchr::memmem::rfind(&content, br#"{"id":""#).unwrap();
    let mut manifest: Value = serde_json::from_slice(&content[start..]).unwrap();
    edit(&mut manifest);
    let manifest = manifest.to_string().into_bytes();
    let frame = zstd::encode_all(&manifest[..], 1).unwrap();
    let [magic, header, packed, length] =
        [0x184D_2A5C, 24, frame.len() as u32, manifest.len() as u32].map(u32::to_le_bytes);
    let block =
        [&magic[..], &header, &packed, &blake3::hash(&manifest).as_bytes()[..16], &length, &frame]
            .concat();
    write(&pack.with_file_name(format!("{}.pack", hash(&block))), block);
    let mut line: Value = serde_json::from_str(&fs::read_to_string(&log).unwrap()[33..]).unwrap();
    (line["copy"]["manifest"], line["copy"]["number"]) = (hash(&manifest).into(), 2.into());
    let line = format!("{} {line}\n", hash(line.to_string().as_bytes()));
    write(&log.with_file_name(format!("{}.log", hash(line.as_bytes()))), line);
}

#[test]
fn no_path_leads_out_of_the_store_or_into_its_settings() {
    let outside = Home::new();
    let escape = outside.join("escaped");
    let up = format!("{}{}", "../".repeat(12), escape.display());
    for path in [escape.to_str().unwrap(), &up, "link/escaped", "settings.json"] {
        let (home, chat) = kept();
        sweep(&chat);
        forge(&home.data("vault"), |manifest| {
            let mut file = manifest["files"][0].clone();
            let mut link = file.clone();
            (link["kind"], link["path"]) = ("link".into(), "link".into());
            (link["target"], file["path"]) = (outside.path().to_str().into(), path.into());
            manifest["files"].as_array_mut().unwrap().extend([link, file]);
        });
        let restore = home.run(&["restore", &chat.id, "--now"]);
        if path == "settings.json" {
            restore.exits(0)
        } else {
            restore.exits(1).mentions("outside its store")
        };
        assert!(!escape.exists() && !home.join(".claude/settings.json").exists(), "{path}");
    }
}

fn copy_over(home: &Home, from: &str, to: &str) {
    Run::of(home.program("cp").arg("-a").arg(format!("{from}/.")).arg(to)).exits(0);
}

#[test]
fn moving_onto_a_damaged_copy_of_the_vault_mends_that() {
    let (home, chat) = kept();
    home.apply(&["offload", &chat.id]);
    copy_over(&home, home.data("vault").to_str().unwrap(), "usb");
    files(&home.join("usb"), "pack").iter().for_each(|pack| flip(pack, |length| length / 4));
    home.ok(&["vault", "on", "usb"]);
    home.ok(&["vault", "verify"]);
    assert_eq!(home.said(&chat.id).len(), 2);
}

#[test]
fn a_copy_whose_log_is_missing_is_named_and_outlasts_forgetting_another() {
    let (home, chat) = kept();
    let (mut other, before) = (Chat::new(&home, 2), files(&home.data("vault"), "log"));
    other.user("only in the vault");
    home.apply(&["offload", &other.id]);
    let log =
        files(&home.data("vault"), "log").into_iter().find(|it| !before.contains(it)).unwrap();
    fs::rename(&log, home.join("aside")).unwrap();
    home.run(&["vault", "verify"]).exits(1).prints(&other.id);
    home.apply(&["delete", &chat.id]);
    home.ok(&["trash", "empty", "--yes"]);
    fs::rename(home.join("aside"), &log).unwrap();
    assert_eq!(home.said(&other.id), ["only in the vault"]);
    home.ok(&["vault", "verify"]);
}

#[test]
fn work_on_an_older_vault_does_not_replace_what_the_newer_had() {
    let home = Home::new();
    let mut chat = Chat::begun(&home, 1);
    home.ok(&["vault", "on", "vault"]);
    copy_over(&home, "vault", "older");
    let fork = chat.last.clone();
    let said = |text: &str, days| json!({"type": "user", "message": {"content": text}, "timestamp": ago(days)});
    chat.record(said("celadon", 1));
    home.apply(&["offload", &chat.id]);
    fs::rename(home.join("vault"), home.join("newer")).unwrap();
    fs::rename(home.join("older"), home.join("vault")).unwrap();
    home.try_undo(&[]).exits(1).mentions("only an older copy");

    home.apply(&["restore", &chat.id]);
    chat.last = fork;
    for text in ["tenmoku", "shino"] {
        chat.record(said(text, 0));
        home.ok(&["vault", "sync"]);
    }
    copy_over(&home, "newer", "vault");
    home.ok(&["vault", "sync"]);
    assert_eq!((home.find("celadon").len(), home.find("kiln").len()), (1, 2));
    home.ok(&["vault", "verify"]);
}

#[test]
fn a_machine_that_has_lost_its_data_folder_can_still_forget() {
    let home = Home::new();
    let chat = Chat::begun(&home, 1);
    home.ok(&["vault", "on", "vault", "--machine", "laptop"]);
    fs::remove_dir_all(home.join(".local")).unwrap();
    home.run(&["vault", "on", "vault"]).exits(0).warns("--machine laptop");
    assert_eq!(
        strings(&home.json(&["vault", "on", "--machine", "laptop"])["machines"], "name"),
        ["laptop"]
    );
    home.apply(&["delete", &chat.id]);
    assert_eq!(home.run(&["trash", "empty", "--yes"]).exits(0).stderr, "");
    assert!(!mentions(&home.join("vault"), "kiln"));
}
