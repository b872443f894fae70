//! A vault of format 1 must open in every later release. `format-1.tar.gz` is never made again.
//!
//! It holds the vault of a machine called laptop, and in `original` the files of its Claude Code
//! session. That was synced twice. Its Hermes store was the one in `safety/format-1`, of which
//! `torn` was then deleted.

use std::fs;

use crate::support::{Home, Run, files_under};

const ARCHIVE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/it/vault/format-1.tar.gz");

#[test]
fn the_first_format_is_verified_listed_and_restored() {
    let home = Home::new();
    Run::of(home.program("tar").args(["-xzf", ARCHIVE])).exits(0);
    home.ok(&["vault", "on", "vault"]);
    home.ok(&["vault", "verify"]);
    let listed = home.find("is:any machine:laptop");
    assert!(listed.contains(&"kept".into()) && !listed.contains(&"torn".into()), "{listed:?}");
    let said: Vec<_> = listed.iter().map(|id| home.said(id)).collect();
    assert!(said.iter().flatten().any(|text| text == "And the glaze?"));

    home.apply(&["restore", "--where", "is:any machine:laptop"]);
    assert_eq!(home.find("is:any -is:vaulted"), listed);
    assert_eq!(listed.iter().map(|id| home.said(id)).collect::<Vec<_>>(), said);
    let originals = files_under(&home.join("original"));
    assert_eq!(originals.len(), 2);
    for file in originals {
        let restored = home.join(".claude").join(file.strip_prefix(home.join("original")).unwrap());
        assert_eq!(fs::read(restored).unwrap(), fs::read(file).unwrap());
    }
}
