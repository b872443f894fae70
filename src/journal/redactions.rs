//! Redactions that can still be undone. Each keeps its secrets in its folder of the trash, so that
//! emptying that can find them in our other files.

use serde::{Deserialize, Serialize};

use super::log::{self, Step};
use super::{Journal, damaged, to_json};
use crate::disk;
use crate::session::{Action, Error, Key, Result};

const FILE: &str = "secrets.json";
const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Secrets {
    version: u32,
    #[serde(default)]
    secrets: Vec<String>,
}

impl Journal {
    /// `folder` is the redaction's.
    pub fn save_secrets<'a>(
        &self,
        folder: &str,
        secrets: impl Iterator<Item = &'a str>,
    ) -> Result<()> {
        let saved = Secrets { version: VERSION, secrets: secrets.map(Into::into).collect() };
        disk::replace(&self.folder(folder).join(FILE), to_json(&saved)?.as_bytes())
    }

    /// None if the file has gone.
    pub fn secrets_of(&self, redaction: &Step) -> Result<Vec<String>> {
        let path = self.folder(&redaction.folder).join(FILE);
        let bytes = match disk::read(&path) {
            Err(cause) if cause.kind() == std::io::ErrorKind::NotFound => return Ok(Vec::new()),
            read => read.map_err(|cause| Error::file("read", &path, &cause))?,
        };
        match serde_json::from_slice(&bytes) {
            Ok(Secrets { version: ..=VERSION, secrets }) => Ok(secrets),
            Ok(_) => {
                Err(Error::refused("a newer librarian made a redaction").hint("upgrade librarian"))
            }
            Err(_) => Err(damaged(&path.display().to_string()).hint("remove it, and try again")),
        }
    }

    /// Those that stand and have their records, oldest first.
    pub fn redactions(&self) -> Result<Vec<Step>> {
        let filter = r#"instr(change, '"action":"redact"') AND status = 'applied' AND means = 'store'
            AND NOT EXISTS (
                SELECT 1 FROM steps later WHERE later.chain = coalesce(steps.chain, steps.id)
                    AND later.id > steps.id AND later.status = 'applied'
            )"#;
        let mut steps = self.read(|connection| log::steps(connection, filter, []))?;
        steps.retain(|step| matches!(step.change.action, Action::Redact { .. }));
        Ok(steps)
    }

    /// The session's steps that have a record, other than those of a copy in the trash.
    pub fn recorded_steps(&self, key: &Key) -> Result<Vec<Step>> {
        let filter = "session = ? AND store = ? AND id IN (SELECT step FROM records)
                      AND coalesce(chain, id) NOT IN (SELECT step FROM remains)
                      AND id NOT IN (SELECT step FROM remains)";
        self.read(|it| log::steps(it, filter, (key.id.as_str(), key.store.token())))
    }
}
