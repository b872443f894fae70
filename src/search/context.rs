//! What a search has to work with. Each stage adds its methods in its own file.

use std::sync::Arc;

use super::closeness::Compare;
use super::view::View;
use crate::catalog::Catalog;
use crate::journal::Journal;
use crate::session::Environment;
use crate::store::Store;

pub struct Search<'a> {
    pub view: &'a View,
    pub catalog: &'a Catalog,
    pub journal: &'a Journal,
    pub stores: &'a [Arc<dyn Store>],
    pub environment: &'a Environment,
    /// Present if ranking goes by meaning too.
    pub compare: Option<&'a Compare<'a>>,
}
