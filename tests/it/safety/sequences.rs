//! Any sequence of commits, followed by its undos, restores the store.

use proptest::prelude::*;

use super::stores::{STRUCTURED, newer};
use crate::support::Home;

fn staging() -> impl Strategy<Value = Vec<&'static str>> {
    let id = || prop::sample::select(vec!["plain", "tip", "twig", "leaf", "shelved"]);
    let verb = prop::sample::select(vec!["archive", "unarchive", "pin", "unpin"]);
    let title = || prop::sample::select(vec!["Plain", "Chain", "Twig", "New"]);
    prop_oneof![
        3 => (verb, id()).prop_map(|(verb, id)| vec![verb, id]),
        3 => id().prop_map(|id| vec!["delete", id]),
        3 => (id(), title()).prop_map(|(id, title)| vec!["rename", id, title]),
        1 => id().prop_map(|id| vec!["tag", "x", id]),
        2 => id().prop_map(|id| vec!["trash", "restore", id]),
        1 => (id(), title()).prop_map(|(id, title)| vec!["trash", "restore", id, "--title", title]),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 16, max_shrink_time: 20_000, failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn undoing_everything_restores_the_store_and_the_list(
        is_newer: bool,
        commits in prop::collection::vec(prop::collection::vec(staging(), 1..5), 1..5),
    ) {
        let (home, hermes) = if is_newer { newer(3) } else { Home::with_hermes() };
        hermes.session("plain").title("Plain").user(STRUCTURED).usage(3, 0.1);
        hermes.session("root").title("Chain").user("q").continuation("tip").user("r").delegate("sub");
        hermes.edit("tip").branch("twig").title("Twig").branch("leaf");
        hermes.session("shelved").user("z").archived();
        let list = || home.json(&["list", "is:any"]);
        let before = (hermes.dump(), list());
        for commit in &commits {
            // Many of these are refused or blocked, which must be harmless too.
            for arguments in commit {
                prop_assert!(matches!(home.run(arguments).code, Some(0 | 1)));
            }
            prop_assert!(matches!(home.try_commit().code, Some(0 | 1)));
        }
        home.undo_all();
        hermes.assert_unchanged(&before.0);
        prop_assert_eq!(list(), before.1);
    }
}
