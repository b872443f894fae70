//! This machine's note of where its vault is, whether it is on, and what it is called there.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::format::{Folder, Hash, MachineId};
use crate::disk;
use crate::session::{Environment, Error, Result};

const VERSION: u32 = 1;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Membership {
    version: u32,
    pub is_on: bool,
    /// Absent for the usual place, so that it moves with the data folder.
    chosen_folder: Option<PathBuf>,
    pub machine: MachineId,
    pub name: String,
    /// The home folder that it was made for.
    home: PathBuf,
}

fn path(environment: &Environment) -> PathBuf {
    environment.data.join("vault.json")
}

pub fn usual_folder(environment: &Environment) -> Folder {
    Folder(environment.data.join("vault"))
}

fn host_name() -> String {
    sysinfo::System::host_name().unwrap_or_default()
}

/// Tells this computer from others, which may have the same name.
pub fn host() -> String {
    let id = disk::read_text("/etc/machine-id".as_ref()).unwrap_or_default();
    format!("{} {:.8}", host_name(), Hash::of(id.as_bytes()).to_string())
}

impl Membership {
    pub fn new(environment: &Environment) -> Self {
        let host = host_name();
        let name = host.split('.').next().filter(|name| !name.is_empty()).unwrap_or("machine");
        Self {
            version: VERSION,
            is_on: false,
            chosen_folder: None,
            machine: MachineId(Hash(uuid::Uuid::new_v4().into_bytes())),
            name: name.to_lowercase(),
            home: environment.home.clone(),
        }
    }

    /// `None` if this machine has never had a vault.
    pub fn load(environment: &Environment) -> Result<Option<Self>> {
        let path = path(environment);
        let bytes = match disk::read(&path) {
            Err(cause) if cause.kind() == std::io::ErrorKind::NotFound => return Ok(None),
            read => read.map_err(|cause| Error::file("read", &path, &cause))?,
        };
        let text = String::from_utf8_lossy(&bytes);
        let json: serde_json::Value =
            serde_json::from_str(text.trim_start_matches('\u{feff}')).unwrap_or_default();
        if let Some(newer) = json["version"].as_u64().filter(|&it| it > VERSION.into()) {
            let message = format!(
                "a newer librarian wrote {} (format {newer}; this one reads {VERSION})",
                path.display()
            );
            return Err(Error::refused(message).hint("upgrade librarian"));
        }
        let mut own: Self = serde_json::from_value(json).map_err(|_| {
            Error::unreadable(format!("{} is damaged", path.display()))
                .hint("move it aside, and run `librarian vault on` with the vault's folder")
        })?;
        // In a copy of a home whose original is still there, the two must not share a log.
        let is_same = |a: &Path, b: &Path| a.canonicalize().ok() == b.canonicalize().ok();
        if own.home != environment.home
            && own.chosen_folder.is_some()
            && environment.data.starts_with(&environment.home)
            && own.home.exists()
            && !is_same(&own.home, &environment.home)
        {
            let seed = [&own.machine.0.0, environment.home.as_os_str().as_encoded_bytes()].concat();
            (own.machine, own.home) = (MachineId(Hash::of(&seed)), environment.home.clone());
        }
        Ok(Some(own))
    }

    pub fn save(&self, environment: &Environment) -> Result<()> {
        let json = serde_json::to_vec_pretty(self).map_err(|it| Error::failed(it.to_string()))?;
        disk::replace(&path(environment), &json)
    }

    pub fn folder(&self, environment: &Environment) -> Folder {
        self.chosen_folder.clone().map_or_else(|| usual_folder(environment), Folder)
    }

    pub fn set_folder(&mut self, environment: &Environment, folder: &Folder) {
        self.chosen_folder = (*folder != usual_folder(environment)).then(|| folder.0.clone());
    }
}
