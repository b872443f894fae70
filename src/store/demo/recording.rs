//! A file of JSON lines in the making, with the times, ids and tokens that the text leaves out.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;
use std::time::{Duration, UNIX_EPOCH};

use serde_json::Value;

use crate::session::{Error, Result, Time};

/// The system prompt and tool definitions, sent with the first request.
const PROMPT_TOKENS: u64 = 14_200;

pub struct Recording {
    pub records: Vec<Value>,
    pub clock: Time,
    pub total: Usage,
    random: fastrand::Rng,
    /// The tokens that the model has seen, and those that it has yet to.
    seen: u64,
    unseen: u64,
}

#[derive(Clone, Copy, Default)]
pub struct Usage {
    pub fresh: u64,
    pub cached: u64,
    pub output: u64,
}

impl Recording {
    pub fn new(clock: Time, random: fastrand::Rng) -> Self {
        let (records, total) = Default::default();
        Self { records, clock, total, random, seen: 0, unseen: PROMPT_TOKENS }
    }

    /// Another file, which begins now.
    pub fn beside(&mut self) -> Self {
        Self::new(self.clock, self.random.fork())
    }

    pub fn uuid(&mut self) -> String {
        uuid::Builder::from_random_bytes(self.random.u128(..).to_le_bytes()).into_uuid().to_string()
    }

    /// An id such as `call_3fa9…`.
    pub fn id(&mut self, prefix: &str) -> String {
        format!("{prefix}_{:016x}", self.random.u64(..))
    }

    /// Lets the user type this.
    pub fn user_types(&mut self, text: &str) {
        self.pass(20_000..150_000);
        self.unseen += tokens(text);
    }

    /// Lets a tool print this.
    pub fn tool_prints(&mut self, text: &str) {
        self.pass(200..6_000);
        self.unseen += tokens(text) + self.random.u64(100..1_500);
    }

    /// Lets the model think, and write this.
    pub fn model_writes(&mut self, text: &str) -> Usage {
        self.pass(2_000..20_000);
        let output = tokens(text) + self.random.u64(20..400);
        let usage = Usage { fresh: self.unseen, cached: self.seen, output };
        (self.seen, self.unseen) = (self.seen + self.unseen, output);
        self.total.fresh += usage.fresh;
        self.total.cached += usage.cached;
        self.total.output += usage.output;
        usage
    }

    fn pass(&mut self, milliseconds: std::ops::Range<u64>) {
        self.clock = self.clock.plus(Duration::from_millis(self.random.u64(milliseconds)));
    }

    /// The file gets the time of its last record, since an agent's sweep goes by that.
    pub fn save(&self, path: &Path) -> Result<()> {
        let text: String = self.records.iter().map(|record| format!("{record}\n")).collect();
        let write = || {
            fs::create_dir_all(crate::disk::folder_of(path))?;
            let mut file = File::create_new(path)?;
            file.write_all(text.as_bytes())?;
            file.set_modified(UNIX_EPOCH + self.clock.since(Time(0)))
        };
        write().map_err(|cause| Error::file("write", path, &cause))
    }
}

fn tokens(text: &str) -> u64 {
    text.len() as u64 / 3
}
