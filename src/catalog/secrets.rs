//! What was found when sessions were last scanned for secrets. It holds none of them.

use std::collections::HashMap;

use rusqlite::TransactionBehavior;
use serde::{Deserialize, Serialize};

use super::{Catalog, SessionNumber, database};
use crate::session::{Fingerprint, Result};
use crate::store::secrets::Found;

/// Stored by position: raise the catalog's version when a field or a rule changes.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Scanned {
    /// A fingerprint of the session, and of the key that the secrets' ids were made with.
    pub stamp: Fingerprint,
    pub secrets: Vec<Found>,
    /// Its title without them, if that has any.
    pub title: Option<String>,
}

impl Catalog {
    pub fn scanned(&self) -> Result<HashMap<SessionNumber, Scanned>> {
        self.read(|connection| {
            let mut statement = connection.prepare_cached("SELECT number, found FROM secrets")?;
            let (mut rows, mut all) = (statement.query([])?, HashMap::new());
            while let Some(row) = rows.next()? {
                let scanned =
                    row.get_ref(1)?.as_blob().ok().and_then(|it| postcard::from_bytes(it).ok());
                all.extend(Some(SessionNumber(row.get(0)?)).zip(scanned));
            }
            Ok(all)
        })
    }

    pub fn save_scanned<'a>(
        &self,
        scanned: impl Iterator<Item = (SessionNumber, &'a Scanned)>,
    ) -> Result<()> {
        self.write(|connection| {
            let transaction =
                connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            // A session that has been redacted meanwhile has another number by now.
            let sql = "REPLACE INTO secrets SELECT number, ? FROM sessions WHERE number = ?";
            for (number, found) in scanned {
                transaction.prepare_cached(sql)?.execute((database::encode(found)?, number.0))?;
            }
            Ok(transaction.commit()?)
        })
    }
}
