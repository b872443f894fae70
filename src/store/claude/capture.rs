//! Claude Code's part in restoring a copy from the vault.

use std::sync::Arc;

use super::layout::Files;
use super::{AGENT, Claude, PROJECTS, root};
use crate::disk;
use crate::store::files::{self, Root};
use crate::store::unpacked::Unpacking;

pub const UNPACKING: Unpacking = Unpacking {
    open: |environment, home| (AGENT.at)(environment, home),
    own_store: |environment, _| {
        Some(Arc::new(Claude(Root::new(environment, AGENT.name, root(environment), None))))
    },
    as_deleted: |copy, _, folder| {
        let root = Root::of_copy(copy);
        let layout = Files::new(&root);
        files::as_deleted(
            copy,
            files::kept_bundle(&root.path, &layout, &copy.session, vec![], folder)?,
        )
    },
    establish: |_, target| disk::make_folder(&target.path().join(PROJECTS)),
    lay_out_deleted: Some(|_, _, saved, _, folder| files::lay_out_deleted(saved, folder).map(drop)),
};
