//! What `doctor` says of a Hermes store.

use super::Hermes;
use crate::store::Finding;

pub fn examine(_store: &Hermes) -> Vec<Finding> {
    Vec::new()
}
