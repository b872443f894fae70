//! Turns the vault on and off, and moves it. Whoever calls this holds the commit lock.

use std::path::Path;

use super::Vault;
use super::format::Folder;
use super::index::Indexed;
use super::looking::Changes;
use super::membership::{Membership, usual_folder};
use crate::disk;
use crate::session::{Error, Result, text};

const LONGEST_NAME: usize = 40;

impl Vault {
    /// In `place`, or else where it was. Returns what the user should hear.
    pub fn turn_on(&self, place: Option<&Path>, name: Option<&str>) -> Result<Vec<String>> {
        let (environment, mut notes) = (&self.environment, Vec::new());
        let known = Membership::load(environment)?;
        let old = known.as_ref().map(|known| known.folder(environment));
        let mut own = known.unwrap_or_else(|| Membership::new(environment));
        let folder = place.map_or_else(|| own.folder(environment), |place| Folder(place.into()));
        let name = name.map(checked_name).transpose()?;
        if !folder.is_made()? {
            if place.is_none() && folder != usual_folder(environment) {
                folder.require_reach()?;
            }
            if !folder.is_free() {
                return Err(Error::refused(format!("{} holds other files", folder.0.display()))
                    .hint("name a vault, or a new or empty folder"));
            }
            folder.make()?;
        }
        let is_same = |old: &Folder| old.0.canonicalize().ok() == folder.0.canonicalize().ok();
        let old = old.filter(|old| !is_same(old));
        let (mut is_carried, mut is_whole) = (false, false);
        if let Some(old) = &old {
            is_carried = old.is_made()?;
            if is_carried {
                is_whole = carry(old, &folder)?;
            } else if !folder.files()?.iter().any(|file| file.machine == own.machine) {
                notes.push(format!(
                    "the vault in {} cannot be reached, so what only it has is not listed; when it is back, copy what it holds into the new one",
                    old.0.display()
                ));
            }
        }
        own.set_folder(environment, &folder);
        let vault = self.open_as(own.clone());
        vault.look(Changes::ByAnyone)?;
        let copies = self.index.read(|tables| tables.all_copies())?;
        // This machine may have been here before, and lost its data folder. But a second computer
        // made from the same image looks the same, so only the user can say.
        let is_alike = |it: &&Indexed| {
            it.machine != own.machine
                && (&it.copy.host, &it.copy.home) == (&*self.host, &environment.home)
        };
        let alike: Vec<&Indexed> = copies.iter().filter(is_alike).collect();
        if let Some(it) = alike.iter().find(|it| Some(&it.copy.machine) == name.as_ref()) {
            folder.merge_machines(own.machine, it.machine)?;
            (own.machine, own.name) = (it.machine, it.copy.machine.clone());
        } else if let Some(it) = alike.first().filter(|_| !own.is_on) {
            let earlier = text::one_line(&it.copy.machine);
            notes.push(format!(
                "the machine {earlier} in this vault looks like this one; if it is, `librarian vault on --machine {earlier}` makes its copies this machine's again"
            ));
        }
        let is_taken = |name: &String| {
            copies.iter().any(|it| it.machine != own.machine && it.copy.machine == *name)
        };
        if let Some(name) = name.as_ref().filter(|name| **name != own.name && is_taken(name)) {
            return Err(Error::refused(format!("another machine in this vault is called {name}"))
                .hint("choose another name"));
        }
        let numbered = (2..).map(|number| format!("{}-{number}", own.name));
        let free = [own.name.clone()].into_iter().chain(numbered).find(|name| !is_taken(name));
        (own.is_on, own.name) = (true, name.or(free).unwrap_or_default());
        own.save(environment)?;
        match old.filter(|_| is_carried) {
            Some(old) if is_whole && old == usual_folder(environment) && !folder.0.starts_with(&old.0) => {
                disk::remove(&old.0)?;
            }
            Some(old) => notes.push(format!(
                "all that {} holds has been copied; it is no longer used, and nothing is forgotten there",
                old.0.display()
            )),
            None => {}
        }
        self.look().map(|()| notes)
    }

    /// What it holds stays, and stays listed.
    pub fn turn_off(&self) -> Result<()> {
        let Some(mut own) = Membership::load(&self.environment)? else { return Ok(()) };
        own.is_on = false;
        own.save(&self.environment)?;
        // It need not be within reach for this.
        let _ = self.look();
        Ok(())
    }

    /// Makes a vault that is off, unless there is one. A pin's copy needs it.
    pub fn make_for_pins(&self) -> Result<()> {
        let known = Membership::load(&self.environment)?;
        let own = known.clone().unwrap_or_else(|| Membership::new(&self.environment));
        // The usual place is on our own disk, so a vault that is not there has been removed.
        if own.folder(&self.environment) == usual_folder(&self.environment) {
            usual_folder(&self.environment).make()?;
        }
        if known.is_none() {
            own.save(&self.environment)?;
        }
        self.look()
    }
}

/// Copies each file that `to` lacks or has damaged. Says whether `to` then has them all, sound.
fn carry(from: &Folder, to: &Folder) -> Result<bool> {
    let mut is_whole = true;
    for file in &from.files()? {
        if to.has_sound(file)? {
            continue;
        }
        let (is_sound, new) = (from.has_sound(file)?, to.path_of(file));
        if is_sound || !new.exists() {
            disk::copy_over(&from.path_of(file), &new)?;
        }
        if is_sound && !to.has_sound(file)? {
            return Err(Error::failed(format!("{} is not as it was written", new.display()))
                .hint("check that disk; the vault stays where it was"));
        }
        is_whole &= is_sound;
    }
    Ok(is_whole)
}

fn checked_name(name: &str) -> Result<String> {
    let is_plain = name.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c));
    if name.is_empty() || name.len() > LONGEST_NAME || !is_plain {
        return Err(Error::usage(format!("{} cannot name a machine", text::quoted(name)))
            .hint("use one short word of letters, digits and hyphens"));
    }
    Ok(name.to_lowercase())
}
