//! The top of the list, read without the rest, which takes no longer however long the list is.

use std::sync::Arc;

use super::{Described, Hit, Library, OutOfView, Query, Sort};
use crate::catalog::{Pace, StoreListing};
use crate::search::View;
use crate::session::{Progress, Result, Session};
use crate::store::Access;

/// How many sessions of each store are read for a first screen: more than the tallest terminal shows.
const NEWEST_ROWS: u32 = 200;

/// The first rows of the plain list, and its counts.
pub struct Top {
    pub rows: Vec<Described>,
    pub total: usize,
    pub out_of_view: OutOfView,
}

impl Library {
    /// For a first screen. It is empty for a query or an order that needs more than the top.
    pub fn first_rows(&self, query: &Query, sort: Sort) -> Result<Vec<Hit>> {
        if query.has_words() || query.needs_index() || !sort.is_by_activity() {
            return Ok(Vec::new());
        }
        Ok(self.leading(query, &self.newest(NEWEST_ROWS)?, NEWEST_ROWS)?.1)
    }

    /// The first `limit` rows of the plain list, if they and its counts can be had without reading
    /// the whole listing. Whatever stands in the way, a full search will deal with it.
    pub fn top(&self, query: &Query, sort: Sort, limit: usize) -> Option<Top> {
        let count = u32::try_from(limit).ok().filter(|&limit| limit <= NEWEST_ROWS)? * 2;
        if !query.is_plain() || !sort.is_by_activity() {
            return None;
        }
        let (mut total, mut out_of_view) = (0, OutOfView::default());
        for store in &self.stores {
            // The catalog's counts know nothing of our own marks.
            if self.marks(store.id()).ok()?.values().any(|mark| mark.archived) {
                return None;
            }
            let counts = self.catalog.counts(store.id()).ok()?;
            if store.access() == Access::OtherProfile {
                out_of_view.other_profiles += counts.listed + counts.archived + counts.hidden;
            } else {
                total += counts.listed;
                out_of_view.archived += counts.archived;
                out_of_view.hidden += counts.hidden;
            }
        }
        let read = || {
            let listings = self.newest(count).ok()?;
            let (view, mut hits) = self.leading(query, &listings, count).ok()?;
            hits.truncate(limit);
            (hits.len() == total.min(limit)).then_some((listings, view, hits))
        };
        let (listings, mut view, mut hits) = read()?;
        if !hits.iter().all(|hit| hit.session.is_indexed()) {
            let stores = self.stores.iter().map(|store| &**store).zip(&listings);
            let is_shown =
                |session: &Session| hits.iter().any(|hit| hit.session.key == session.key);
            self.catalog
                .index_listings(stores, is_shown, Pace::Urgent, &Progress::default())
                .ok()?;
            (_, view, hits) = read()?;
            hits.iter().all(|hit| hit.session.is_indexed()).then_some(())?;
        }
        let sessions: Vec<_> = hits.into_iter().map(|hit| hit.session).collect();
        Some(Top { rows: self.described_in(&view, &sessions).ok()?, total, out_of_view })
    }

    fn newest(&self, count: u32) -> Result<Vec<Arc<StoreListing>>> {
        self.stores
            .iter()
            .map(|store| self.catalog.newest(store.id(), count).map(Arc::new))
            .collect()
    }

    /// A view of each store's `count` newest sessions, and the hits in it that no other could precede.
    fn leading(
        &self,
        query: &Query,
        listings: &[Arc<StoreListing>],
        count: u32,
    ) -> Result<(View, Vec<Hit>)> {
        let cut_short = listings.iter().filter(|listing| listing.sessions.len() == count as usize);
        let floor = cut_short
            .filter_map(|listing| listing.sessions.iter().map(|session| session.last_active).min())
            .max();
        let view = View::new(self.layers(listings.to_vec()));
        let mut hits = self.searching(&view).run(query, Sort::Active, &Progress::default())?.hits;
        hits.retain(|hit| Some(hit.session.last_active) > floor);
        Ok((view, hits))
    }
}
