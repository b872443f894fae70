//! A session's row in the catalog: its id, and how it is decoded.

use serde::{Deserialize, Serialize};

use crate::session::{Error, ErrorKind, Fingerprint, Key, Result, Session, StoreId};

/// What [`decode`] reads.
pub(super) const COLUMNS: &str = "number, id, listing, measure, digest, distinct_label";

/// A session's row id in the catalog. Ids are not reused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct SessionNumber(pub i64);

pub(super) fn decode(row: &rusqlite::Row<'_>, store: &StoreId) -> Result<Session> {
    try_decode(row, store).ok_or_else(|| Error::new(ErrorKind::Damaged, "a row cannot be decoded"))
}

fn try_decode(row: &rusqlite::Row<'_>, store: &StoreId) -> Option<Session> {
    let mut session: Session = postcard::from_bytes(row.get_ref(2).ok()?.as_blob().ok()?).ok()?;
    session.key = Key { store: store.clone(), id: row.get_ref(1).ok()?.as_str().ok()?.into() };
    session.digest = Fingerprint(row.get(4).ok()?);
    if let Some(measure) = row.get_ref(3).ok()?.as_blob_or_null().ok()? {
        session.measure = Some(postcard::from_bytes(measure).ok()?);
    }
    session.distinct_label = row.get(5).ok()?;
    Some(session)
}
