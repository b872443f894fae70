//! What the vault holds, in figures.

use std::collections::BTreeMap;
use std::ops::Deref;
use std::path::PathBuf;

use super::Vault;
use super::lineages::{Head, heads};
use super::membership::usual_folder;
use crate::session::{Error, Order, Result, Session, Time, text};

pub struct Status {
    pub is_on: bool,
    pub folder: PathBuf,
    /// This machine's name in it, if it has ever had a vault.
    pub machine: Option<String>,
    /// Why it cannot be used. The figures are then those last seen.
    pub problem: Option<Error>,
    /// On the disk.
    pub bytes: u64,
    pub machines: Vec<MachineStatus>,
}

#[derive(Default)]
pub struct MachineStatus {
    pub name: String,
    pub is_this: bool,
    /// Those with a whole copy, and their size in their stores.
    pub sessions: usize,
    pub session_bytes: u64,
    /// Those whose latest copy is damaged, or has not all arrived.
    pub incomplete: usize,
    pub last_active: Time,
}

impl Vault {
    /// Those of these that it is not keeping: all of them while it is off or out of reach.
    pub fn unkept<S: Deref<Target = Session>>(&self, mut sessions: Vec<S>) -> Vec<S> {
        if sessions.is_empty() || self.require_on().is_err() {
            return sessions;
        }
        if let Ok(vault) = self.open()
            && let Ok(hidden) = vault.hidden()
        {
            let is_kept = |head: &Head| vault.is_local(&head.copy) && head.copy.is_whole;
            sessions.retain(|it| {
                !vault.heads_of(&it.key, &hidden).is_ok_and(|heads| heads.iter().any(is_kept))
            });
        }
        sessions
    }

    pub fn status(&self) -> Result<Status> {
        let problem = self.look().err();
        let folder = usual_folder(&self.environment).0;
        let mut status =
            Status { is_on: false, folder, machine: None, problem, bytes: 0, machines: vec![] };
        let Ok(vault) = self.open() else { return Ok(status) };
        let (copies, files) =
            self.index.read(|tables| Ok((tables.all_copies()?, tables.files()?)))?;
        let (hidden, mut machines) = (vault.hidden()?, BTreeMap::new());
        for head in heads(copies).iter().filter(|head| !hidden.hides(&head.copy)) {
            let (it, copy) = (&head.copy, &head.copy.copy);
            let machine = machines.entry(it.machine).or_insert_with(|| MachineStatus {
                name: match it.machine == vault.membership.machine {
                    true => vault.membership.name.clone(),
                    false => text::one_line(&copy.machine),
                },
                is_this: it.machine == vault.membership.machine,
                ..MachineStatus::default()
            });
            machine.incomplete += usize::from(head.is_behind);
            if it.is_whole {
                machine.sessions += 1;
                machine.session_bytes = machine.session_bytes.saturating_add(copy.bytes);
                machine.last_active = machine.last_active.max(copy.last_active);
            }
        }
        status.bytes = files.keys().map(|file| file.bytes).sum();
        status.machines = machines.into_values().collect();
        status.machines.order_by_key(|machine| (!machine.is_this, machine.name.clone()));
        (status.is_on, status.machine) =
            (vault.membership.is_on, Some(vault.membership.name.clone()));
        Ok(Status { folder: vault.folder.0, ..status })
    }
}
