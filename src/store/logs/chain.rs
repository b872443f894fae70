//! Links each new record to the one before it. An agent sends the model only the path to the last
//! record, so one wrong link would cut the history off.

use std::path::Path;

use serde_json::Value;

use super::facts::{Facts, parse};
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

/// What has been read of a log.
#[derive(Clone, Default)]
struct Read {
    /// The ids of its last two records.
    ends: [Value; 2],
    facts: Facts,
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

    /// Adds the record that `make` gives. If the agent wrote between our read and our write, its
    /// record would be cut out of the history, so ours is added again, linked to the agent's.
    pub fn append(mut self, file: &Path, make: impl FnOnce(Facts) -> Option<Value>) -> Result<()> {
        let mut read = self.read_on(file, Progress::default())?;
        let Some(record) = make(read.facts.facts.clone()) else { return Ok(()) };
        self.last = read.facts.ends[1].clone();
        for _ in 0..TRIES {
            let parent = self.last.clone();
            disk::fail_point("record-linked");
            files::append(file, &[self.link(record.clone())])?;
            read = self.read_on(file, read)?;
            let [before, last] = &read.facts.ends;
            if *last != self.last || *before == parent || !self.format.is_linked(&record) {
                return Ok(());
            }
            self.last = before.clone();
        }
        Err(Error::failed("its agent keeps writing to it").hint("try again when it is idle"))
    }

    fn read_on(&self, file: &Path, from: Progress<Read>) -> Result<Progress<Read>> {
        from.read_on(file, |Read { ends, facts }, line| {
            let Some(record) = parse(line) else { return false };
            let own = self.format.shape().links[0];
            if self.format.is_linked(&record) && record[own].is_string() {
                *ends = [ends[1].take(), record[own].clone()];
            }
            facts.add(self.format, record);
            true
        })
    }
}
