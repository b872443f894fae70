//! Links each new record to the one before it. An agent sends the model only the path to the last
//! record, so one wrong link would cut the history off.

use std::path::Path;

use serde_json::Value;

use super::facts::parse;
use super::{Format, Writing};
use crate::disk;
use crate::session::{Error, Result};
use crate::store::files::{self, Progress};

const TRIES: usize = 20;

pub struct Chain<'a> {
    format: &'a dyn Format,
    writing: &'a dyn Writing,
    last: Value,
}

impl<'a> Chain<'a> {
    pub fn new(format: &'a dyn Format, writing: &'a dyn Writing) -> Self {
        Self { format, writing, last: Value::Null }
    }

    /// A record that has an id keeps it.
    pub fn link(&mut self, mut record: Value) -> Value {
        let [own, parent] = self.format.shape().links;
        if self.format.is_linked(&record) {
            if !record[own].is_string() {
                record[own] = self.writing.new_link().into();
            }
            // Records that share an id are one, and share their parent too.
            if record[own] != self.last {
                record[parent] = std::mem::replace(&mut self.last, record[own].clone());
            }
        }
        record
    }

    /// Adds a record to a log that its agent may be adding to as well. If the agent got in between
    /// our reading and our writing, its record is off our path, so ours is added again after it.
    pub fn append(mut self, file: &Path, record: &Value) -> Result<()> {
        let mut ends = self.read_on(file, Progress::default())?;
        self.last = ends.facts[1].clone();
        for _ in 0..TRIES {
            let parent = self.last.clone();
            disk::fail_point("record-linked");
            files::append(file, &[self.link(record.clone())])?;
            ends = self.read_on(file, ends)?;
            let [before, last] = &ends.facts;
            if *last != self.last || *before == parent || !self.format.is_linked(record) {
                return Ok(());
            }
            self.last = before.clone();
        }
        Err(Error::failed("its agent keeps writing to it").hint("try again when it is idle"))
    }

    /// The ids of the last two records.
    fn read_on(&self, file: &Path, from: Progress<[Value; 2]>) -> Result<Progress<[Value; 2]>> {
        from.read_on(file, |ends, line| {
            let Some(mut record) = parse(line) else { return false };
            let own = self.format.shape().links[0];
            if self.format.is_linked(&record) && record[own].is_string() {
                *ends = [ends[1].take(), record[own].take()];
            }
            true
        })
    }
}
